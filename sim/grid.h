// A launch that is queued or running, and what it counts.
#pragma once

#include "sim/kernel.h"
#include "sim/occupancy.h"

#define NEVER UINT64_MAX

typedef struct Cluster Cluster;

// Why a warp is not issuing; in the order of the stall metrics.
typedef enum {
    STALL_SELECTED,
    STALL_NOT_SELECTED,
    STALL_WAIT,
    STALL_SHORT_SCOREBOARD,
    STALL_LONG_SCOREBOARD,
    STALL_MATH_PIPE,
    STALL_MEMORY_PIPE,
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
} StepTally;

typedef struct {
    uint64_t rescales, row_reads, row_writes, latched_rows, crossbar_rows, crossbar_wait_cycles;
    // What blocks held, summed over their cycles.
    uint64_t fiber_cycles, temporary_row_cycles, shared_row_cycles, full_row_cycles;
} FiberCounts;

// Each host thread has its own. All members are sums, so the total does not depend on the threads.
typedef struct {
    uint64_t stalls[STALL_COUNT];
    uint64_t global_requests[ACCESS_KINDS], global_sectors[ACCESS_KINDS],
        global_bytes[ACCESS_KINDS];
    uint64_t local_sectors[ACCESS_KINDS];
    uint64_t shared_requests[ACCESS_KINDS], shared_wavefronts[ACCESS_KINDS];
    uint64_t remote_requests[ACCESS_KINDS], remote_sectors[ACCESS_KINDS]; // to other blocks
    uint64_t bank_conflicts[ACCESS_KINDS], other_wavefronts;
    uint64_t copy_wavefronts, copy_conflicts, tensor_wavefronts;
    uint64_t l1_hits, l1_cycles, l2_sectors, l2_hits, l2_busy_hundredths;
    uint64_t dram_read_sectors, dram_write_sectors;
    uint64_t atomic_wait_cycles, finished_blocks;
    FiberCounts fibers;
} Counts;

// Instructions and lanes are counted a run of steps at a time: added at its first step, and taken
// away after its last. grid_settle moves them to the steps' tallies.
typedef uint64_t RunTally __attribute__((vector_size(16)));

typedef struct {
    _Alignas(64) Counts counts;
    RunTally *runs;
    uint64_t last_cycle; // of any block's end or store's arrival
    StepTally steps[];
} Tally;

static inline void tally_run(Tally *tally, uint32_t first, uint32_t end, uint32_t mask) {
    RunTally run = {1, (uint64_t)__builtin_popcount(mask)};
    tally->runs[first] += run;
    tally->runs[end] -= run;
}

// When an SM held blocks of the grid.
typedef struct {
    uint64_t cycles, until;
} Activity;

typedef struct {
    Arena *arena; // holds all of this
    HdLaunch launch;
    const HdKernel *kernel;
    uint64_t index;
    bool timed;
    Occupancy occupancy;
    uint32_t threads, shared_bytes;
    uint64_t block_count, next_block;
    uint32_t launch_cycles; // from its start to its first block
    uint64_t start, first_dispatch;
    Row *constants;
    const uint8_t *bank;
    Row *thread_index;  // x, y and z for each warp of a block
    Tally **tallies;    // for each host thread
    Activity *activity; // for each SM
    HdDim cluster_shape;
    uint32_t cluster_size; // in blocks; 0 if its blocks have nothing to do with each other
    uint32_t quantum;      // the longest that its clusters allow
    Cluster *spare_clusters;
} Grid;

Grid *grid_create(Arena *parent, const HdLaunch *launch, const GpuModel *model);

// Takes the values of constant memory, and makes room for counting.
void grid_prepare(Grid *grid, const Memory *memory, const GpuModel *model, uint32_t workers);

// Brings the tallies up to date with what was counted in runs, or follows from the rest.
void grid_settle(const Grid *grid, uint32_t workers);

// A special register that is the same in the whole launch.
uint32_t grid_special(const Grid *grid, const GpuModel *model, Special special);

HdDim unflatten(uint64_t index, HdDim shape);

// Tells the listener what the launch measured.
void grid_report(Grid *grid, const GpuModel *model, const HdListener *listener, uint32_t workers,
                 uint64_t end, bool completed);
