// A warp and a block as their SM holds them: what sim/exec/ knows of them, and their timing.
#pragma once

#include "sim/exec/warp.h"
#include "sim/observe/counters.h"

typedef struct {
    uint64_t barrier_free[BLOCK_BARRIERS]; // when each has counted the warps that have arrived
    uint64_t start;
    uint64_t end;        // of the warps that have exited
    uint32_t held_warps; // those that have not freed their slots
    uint32_t shared_capacity;
    uint32_t followers; // in a functional run, the grid's next blocks, which take its place in turn
    bool is_checked;    // step by step
    struct BlockShadow *shadow;              // once such a block has had the slot
    Cluster *cluster;                        // or NULL
    struct FiberBlock *fibers;               // once a fiber kernel has had the slot
    struct Mbarriers *mbarriers;             // and once one with an mbarrier has
    struct Warpgroups *warpgroups;           // or with warpgroups
    struct Hazards *spare_hazards, *hazards; // the second is NULL unless this block is guarded
    uint8_t slots[WARP_SIZE];                // of its warps
    Block exec;                              // has no grid while the slot is free
} SmBlock;

typedef struct {
    // These outlast the warp, for the next in its slot.
    struct CopyGroups *copies; // NULL until one uses cp.async
    uint32_t row_capacity, local_capacity;

    uint32_t unanswered[SCOREBOARDS + 1]; // requests that have yet to be timed
    uint32_t first_code_line;             // its kernel's
    uint32_t fetched;                     // the line of code that it last ran in
    uint32_t timed_steps;                 // since sampling last cleared this
    uint32_t swapped;                     // the lanes that have won its loop of swaps
    uint32_t pollers;         // the lanes that last looped on a poll, apart from the rest
    uint8_t own_polls, polls; // their rounds, and those of any lanes
    bool is_replaying;

    _Alignas(64) uint64_t
        scoreboards[SCOREBOARDS + 1]; // when each clears, once nothing is unanswered
    uint8_t long_scoreboards;         // a bit for each that global or local memory last set
    uint8_t unanswered_mask;
    bool is_held; // by a barrier, or until the quantum ends

    // Timing arithmetic touches little more than this line of the host's cache, which ends with the
    // pc and the mask.
    _Alignas(64) const Step *step; // at the pc, while the warp waits its turn in a timed SM
    Counters *counters;            // its grid's, on the host thread that runs its SM
    uint64_t issued, stalled_until, ready;
    uint32_t private_end; // the steps before this concern no other warp
    uint16_t deferred;    // steps before the pc that have issued, but have yet to be computed
    uint8_t reason;       // the Stall from `stalled_until` to `ready`
    uint8_t stall_reason; // and the one before that
    Warp exec;
} SmWarp;

static inline SmBlock *block_of(const SmWarp *warp) {
    return (SmBlock *)((char *)warp->exec.block - offsetof(SmBlock, exec));
}

// What is counted for the step at the warp's pc.
static inline StepCounts *step_counts(const SmWarp *warp) {
    return &warp->counters->steps[warp->exec.pc];
}
