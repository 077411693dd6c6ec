// A launch that is queued or running.
#pragma once

#include "device/shape.h"
#include "sim/kernel.h"

#define NEVER UINT64_MAX

typedef struct Census Census;
typedef struct Cluster Cluster;
typedef struct Counters Counters;
typedef struct GridSampling GridSampling;

// What a block takes of an SM, and how many fit.
typedef struct {
    uint32_t warps, warp_registers, shared_bytes; // what one block takes
    uint32_t block_slots;                         // 1, unless a remedy merges blocks
    uint32_t by_registers, by_shared, by_warps, by_blocks;
    uint32_t blocks;         // the least of those limits
    uint32_t most_blocks;    // once exited warps have freed their slots and registers
    uint32_t carveout_bytes; // of shared memory, where the program chose it; otherwise 0
} Occupancy;

// Where a remedy shares a warp's work among more warps: the shares of it that stay with the warp,
// with its warp scheduler and with its SM. Zeros for none.
typedef struct {
    double own, scheduler, sm;
} Spreading;

// When an SM held blocks of the grid.
typedef struct {
    uint64_t cycles, until;
} Activity;

typedef struct {
    Arena *arena; // holds all of this
    HdLaunch launch;
    const HdKernel *kernel;
    const GpuModel *model;
    uint64_t index;
    bool timed;
    Occupancy occupancy;
    uint32_t threads, shared_bytes;
    uint64_t block_count, next_block;
    uint64_t checked_blocks;   // at its start, which are followed step by step, as is then its last
    struct GridShadow *shadow; // if there are any
    uint32_t launch_cycles;    // from its start to its first block
    uint64_t retired_blocks;
    double retired_at; // when the dispatcher has dealt with their ends
    double dispatch_interval;
    Spreading spread; // of the blocks from the next on
    uint64_t first_spread_block;
    uint64_t start, first_dispatch;
    const uint32_t *pace; // what untimed warps run at; see HdKernel.even_pace
    uint8_t mark;         // that they leave on lines; see sim/exec/marks.h
    uint32_t end_gap;     // their cycles between the ends of an SM's blocks, or 0 if none ends
    uint64_t steps_run;   // untimed
    Row *constants;
    const uint8_t *bank;
    Row *thread_index;      // x, y and z for each warp of a block
    Counters **counters;    // for each host thread
    Activity *activity;     // for each SM
    const Census *census;   // that the recorder is to take as it starts
    GridSampling *sampling; // once the run is long
    bool will_repeat; // it repeats an earlier launch, so later ones are likely to take its results
    bool is_skipped;  // as an exact repeat
    bool is_sampled;  // its timing is an estimate
    double cycles_error; // which is likely to be off by this share
    HdDim cluster_shape;
    uint32_t cluster_size; // in blocks; 0 if its blocks have nothing to do with each other
    uint32_t quantum;      // the longest that its clusters allow
    Cluster *spare_clusters;
    HdAddress workspace; // of a cooperative launch, for its grid's barrier
    uint32_t depth;      // 0 if the host launched it
    struct Task *task;   // if a kernel launched it, or it has called the runtime API
} Grid;

// Takes the values of the arguments, of constant memory and of the threads' indices.
void grid_fill_rows(Grid *grid, const uint8_t *bank);

// A special register that is the same in the whole launch.
uint32_t grid_special(const Grid *grid, Special special);
// One that is the same in the whole of a block, which has this index, and this rank in its cluster.
uint32_t block_special(const Grid *grid, HdDim index, uint32_t rank, Special special);

// The cluster that a block of the grid is in, and the block that has a rank in a cluster.
uint64_t cluster_of_block(const Grid *grid, uint64_t block);
uint64_t block_of_cluster(const Grid *grid, uint64_t cluster, uint32_t rank);

// Whether more blocks fit once some warps of the others have exited.
static inline bool grid_frees_warps(const Grid *grid) {
    return grid->occupancy.most_blocks > grid->occupancy.blocks && !grid->cluster_size;
}
