// What a launch counts as it runs.
#pragma once

#include "sim/grid.h"
#include "sim/policies.h"

// Why a warp is not issuing; in the order of the stall metrics.
typedef enum {
    STALL_SELECTED,
    STALL_NOT_SELECTED,
    STALL_WAIT,
    STALL_SHORT_SCOREBOARD,
    STALL_LONG_SCOREBOARD,
    STALL_MATH_PIPE,
    STALL_MEMORY_PIPE,
    STALL_GLOBAL_QUEUE,
    STALL_BARRIER,
    STALL_MEMBAR,
    STALL_BRANCH,
    STALL_NO_INSTRUCTION,
    STALL_SLEEPING,
    STALL_DRAIN,
    STALL_BUSY_ROW, // from here on, only fibers
    STALL_UNRELEASED_ROW,
    STALL_CROSSBAR,
    STALL_RESCALE,
    STALL_COUNT
} Stall;

typedef struct {
    uint64_t instructions, lanes, warp_cycles, divergent;
    uint64_t requests, sectors, wavefronts, accessing_lanes;
    uint64_t conflicts;     // wavefronts beyond those needed
    uint64_t guarded_lanes; // that passed the guard of arithmetic, a branch or an exit
} StepCounts;

// By a texture's fetch, or a surface's load or store.
typedef enum { TEXELS_FETCHED, TEXELS_LOADED, TEXELS_STORED, TEXEL_USES } TexelUse;

// Each host thread has its own. All members are sums, so the total does not depend on the threads.
typedef struct {
#define COUNTER(member) uint64_t member;
#define MEASURE(...)
#include "sim/observe/counters.def"
#undef COUNTER
#undef MEASURE
} Counts;

// Instructions and lanes are counted a run of steps at a time: added at its first step, and taken
// away after its last. counters_settle moves them to the steps' counters.
typedef uint64_t RunCounts __attribute__((vector_size(16)));

// Compiled code counts a whole path, or several like accesses, at once.
typedef struct {
    uint64_t times, lanes;
    uint64_t units, extra; // sectors and bytes, or passes and conflicts
} Tally;

typedef struct {
    bool is_path;
    Space space;     // of accesses. SPACE_GENERIC stands for other steps that use the data path.
    bool is_guarded; // it counts the lanes of arithmetic that pass its guard
    uint32_t next;   // the pc at which a path leaves the warp
    IndexVector steps;
} TallyKey;

struct TallyKeys {
    TallyKey *items;
    uint32_t count, capacity;
};

struct Counters {
    _Alignas(64) Counts total;
    RunCounts *runs;
    uint64_t *calls;        // see sim/observe/callers.h; NULL unless a coroutine calls functions
    uint64_t *fetch_cycles; // of the port that SMs share, for the code that each step asked for
    Tally *tallies;
    const TallyKeys *keys;                // of those
    uint64_t recent_steps, recent_misses; // untimed, until the compiler takes them; see Compiled
    uint64_t started_blocks;
    uint64_t last_cycle; // of any block's end or store's arrival
    StepCounts steps[];
};

static inline void count_run(Counters *counters, uint32_t first, uint32_t end, uint32_t mask) {
    RunCounts run = {1, (uint64_t)__builtin_popcount(mask)};
    counters->runs[first] += run;
    counters->runs[end] -= run;
}

static inline uint64_t all_kinds(const uint64_t by_kind[ACCESS_KINDS]) {
    return by_kind[ACCESS_LOAD] + by_kind[ACCESS_STORE] + by_kind[ACCESS_ATOMIC];
}

// Adds a struct of 64-bit counters to another, so many times.
void counters_add(void *sum, const void *part, size_t bytes, int64_t times);

Counters *counters_create(Arena *arena, const HdKernel *kernel);
// Adds counters that have been settled.
void counters_merge(Counters *sum, const Counters *part, const HdKernel *kernel);

// Makes room for the counters of each host thread.
void counters_open(Grid *grid, uint32_t workers);

// Makes room for the tallies of the kernel's present regions.
void counters_use_tallies(const Grid *grid, uint32_t workers);

// Brings the counters up to date with what was counted in runs and tallies, or follows from the
// rest.
void counters_settle(const Grid *grid, uint32_t workers);

// Adds every host thread's settled counters to the first's. A warp's wait is counted to the step
// that it issues next; this gives the waits at barriers back to the barriers.
void counters_close(Grid *grid, uint32_t workers);

static inline bool follows_barrier(const Step *steps, uint32_t pc) {
    return pc > 0 && (steps[pc - 1].action == ACTION_BARRIER ||
                      steps[pc - 1].action == ACTION_CLUSTER_BARRIER);
}

// sim/observe/measure.c. Tells the listener what the launch measured.
void grid_report(Grid *grid, const Policies *policies, const HdListener *listener, uint64_t end,
                 bool completed);

// Those that are looked up in L1.
static inline uint64_t l1_sectors(const Counts *counts) {
    uint64_t sectors = all_kinds(counts->global_sectors) + all_kinds(counts->local_sectors);
    for (TexelUse use = 0; use < TEXEL_USES; use++) sectors += counts->texel_sectors[use];
    return sectors;
}
