// What SMs hand to L2 at the end of a quantum: requests to time, stores to apply, atomics to run.
#pragma once

#include "sim/cache.h"
#include "sim/grid.h"

enum { NO_WARP = 0xff };

// One lane's atomic.
typedef struct {
    uint8_t *target;
    uint64_t value, second; // `value` becomes what memory held
    uint32_t lane;
} AtomicLane;

// One line of a warp's access.
typedef struct {
    Line line;
    uint16_t cycle; // of issue, from the quantum's start
    uint8_t kind, sectors;
    uint8_t partial; // the sectors that a store only partly writes
    uint8_t repeats; // atomics beyond the first on the busiest word of each sector
    uint8_t warp, scoreboard;
    uint32_t delay;  // cycles that it spends inside its SM
    uint32_t answer; // cycles after issue until its data is back, or its store is taken
    uint32_t first_atomic, atomic_count;
    CacheWay *way; // in L1, that it fills
    const Step *step;
    const Grid *grid;
} Request;

// Stores to one line, which the rest of the chip does not see yet.
typedef struct {
    uint8_t data[LINE_BYTES];
    uint64_t written[2]; // a bit for each byte
    uint8_t *target;
    Line line;
    uint32_t atomic_words; // those on which an atomic is pending
} PendingLine;

// A hash table from lines to their pending stores.
typedef struct {
    VECTOR(PendingLine) lines;
    uint64_t *table; // a line above its index, or 0
    uint32_t table_size;
    uint64_t allocations; // a bit for each allocation's serial, modulo 64, that has any
    bool has_atomics;
} StoreBuffer;

PER_LEVEL PendingLine *store_buffer_find(const StoreBuffer *buffer, Line line);

// Finds a line, or adds it. Earlier lines may then move.
PER_LEVEL PendingLine *store_buffer_claim(Arena *arena, StoreBuffer *buffer, Line line,
                                          uint8_t *target);
PER_LEVEL void store_buffer_clear(StoreBuffer *buffer);

// A bit for each of an aligned access's bytes that is pending.
static inline uint64_t pending_bytes(const PendingLine *pending, uint32_t offset, uint32_t size) {
    return pending->written[offset / 64] >> offset % 64 & ((UINT64_C(1) << size) - 1);
}

// Lays a line's pending bytes from `offset` over a copy of those bytes.
PER_LEVEL void pending_overlay(const PendingLine *pending, uint32_t offset, uint32_t size,
                               uint8_t *bytes);
PER_LEVEL void pending_commit(const PendingLine *pending);

// An SM's traffic for the L2 slices of one host thread.
typedef struct {
    _Alignas(64) VECTOR(Request) requests;
    IndexVector stores; // of StoreBuffer.lines
} Outbox;
