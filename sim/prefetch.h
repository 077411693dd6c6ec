// Fetching an SM's state into the host's cache while the SM before it runs. A large chip's state
// does not stay there from one quantum to the next. None of this changes a result.
#pragma once

#include "sim/sm.h"

enum { PREFETCH_ROOM = 8192, PREFETCH_GROUP = 4 };

// Places of a row's size. Asked for all at once, they would stall the host as misses do.
struct Prefetcher {
    uint32_t done, count;
    uint32_t pace; // places for each call of prefetcher_advance
    const char *places[PREFETCH_ROOM + PREFETCH_GROUP];
};

// In this order, each reads what the one before has fetched. The last follows the SM's answers.
PER_LEVEL void prefetcher_add_schedulers(Prefetcher *prefetcher, const Sm *sm);
PER_LEVEL void prefetcher_add_warps(Prefetcher *prefetcher, const Sm *sm, uint64_t start);
PER_LEVEL void prefetcher_add_registers(Prefetcher *prefetcher, Sm *sm);

// Spreads the places over the quantum of `sm`, and asks for what is left after it.
PER_LEVEL void prefetcher_start(Prefetcher *prefetcher, const Sm *sm);
PER_LEVEL void prefetcher_finish(Prefetcher *prefetcher);

static inline void prefetcher_advance(Prefetcher *prefetcher) {
    uint32_t done = prefetcher->done, end = MIN(done + prefetcher->pace, prefetcher->count);
    for (; done < end; done += PREFETCH_GROUP)
        for (uint32_t i = 0; i < PREFETCH_GROUP; i++)
            prefetch_bytes(prefetcher->places[done + i], sizeof(Row));
    prefetcher->done = done;
}

// For a warp that issues in this quantum after all. Others come before it, which gives the host
// time.
static inline void prefetch_unexpected(Scheduler *scheduler, const Warp *warp) {
    if (scheduler->prefetched >> warp->position & 1) return;
    scheduler->prefetched |= 1U << warp->position;
    for (uint64_t rows = warp->steps[warp->pc].rows_ahead; rows; rows &= rows - 1)
        prefetch_bytes(&warp->file.registers[__builtin_ctzll(rows)], sizeof(Row));
}
