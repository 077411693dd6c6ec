// What the wavefront scheduler's kernels and its host loop share.
#pragma once

#include <stdint.h>

enum {
    WAVEFRONT_THREADS = 128, // of the kernels that run subroutines and move frames
    GROUP_THREADS = 256,     // of those that build queues
    GROUP_WARPS = GROUP_THREADS / 32,
    GROUP_STEPS = 4, // slots for each thread
    GROUP_TILE = GROUP_THREADS * GROUP_STEPS,
};

// Indices for hd_constant.
enum { WAVEFRONT_LAYOUT, WAVEFRONT_TOKEN };

#ifdef __CUDACC__
typedef unsigned *DeviceWords;
#else
typedef uint64_t DeviceWords;
#endif

typedef struct {
    DeviceWords frames, tokens;
    DeviceWords queue; // of slots; where it is null, the slots are those from `first_slot` on
    uint32_t count, first_slot, first_id;
} WavefrontRun;

typedef struct {
    DeviceWords tokens;
    DeviceWords queues;  // token t's begins at t * capacity
    DeviceWords lengths; // for each token
    // Sorting: each token's count in each block. Counting: the next round's lengths, to be cleared.
    DeviceWords other;
    uint32_t capacity, extent; // no slot from `extent` on is in use
    uint32_t block_slots;      // a multiple of GROUP_TILE
} WavefrontGroup;

typedef struct {
    DeviceWords frames, tokens;
    DeviceWords holes;    // free slots below `live`
    DeviceWords counters; // holes found and holes filled, both 0 at first
    uint32_t live, extent;
} WavefrontCompact;
