// What a GPU gave for each probe that is legal PTX.
#pragma once

#include "tests/conformance/probe.h"

#define H100_RECORDING SOURCE_DIR "/tests/conformance/h100.recording"

typedef struct {
    const char *name;
    const Probe *probe; // NULL if the instruction table no longer gives this one
    uint32_t sources_digest;
    uint64_t results_digest;
    // Where Heddle may give other bits, the rows of the result themselves.
    uint32_t row_count;
    const uint32_t *rows;
} Recorded;

typedef struct {
    const char *device;
    VECTOR(Recorded) entries;
} Recording;

// Whether the results must match to the bit. Tensor cores need not, by PTX, but ours do.
bool probe_is_exact(const Probe *probe);

uint32_t digest_sources(const Probe *probe, const Sources *sources);
uint64_t digest_results(const Results *results);

// Where results disagree with the GPU's, or NULL. Approximate ones have the manual's bounds.
const char *recorded_disagreement(Arena *arena, const Recorded *entry, const Sources *sources,
                                  const Results *results);

void recording_add(Arena *arena, Recording *recording, const Probe *probe, const Sources *sources,
                   const Results *results);
void recording_write(const Recording *recording, const char *path);
Recording recording_read(Arena *arena, const char *path);
