// A streaming multiprocessor. Within a quantum it touches nothing that another SM writes.
#pragma once

#include "sim/memory/l1.h"
#include "sim/sm/warp_scheduler.h"

enum {
    BYTES_PER_STEP = 16,
    FETCH_STEPS = 8, // instructions in a line of the instruction cache
    SETTLED_LINES = 256,
};

typedef struct Chip Chip;

// A block that the dispatcher has given the SM, and that starts in its next quantum.
typedef struct {
    Grid *grid;
    uint64_t number, start;
    Cluster *cluster;
    uint32_t rank;
    uint32_t followers; // see SmBlock
} Arrival;

// What the dispatcher has yet to give out.
typedef struct {
    uint32_t warps, blocks, registers, shared_bytes;
} Room;

// The blocks that the SM holds, and those that come and go.
typedef struct {
    uint64_t vacancies[SM_WARPS]; // when warps' slots were freed in this quantum, in order
    uint64_t latest_grid;
    uint64_t next_start; // of a timed block, at the earliest
    uint64_t used_slots;
    VECTOR(Arrival) arrivals;
    Room room;
    uint32_t vacancy_count;
    uint32_t slot_end, block_end; // no warp, and no block, has used a slot from here on
    bool is_shared;               // between grids, since it was last empty
    bool has_warpgroups;          // or has had since then
} Residency;

// What the SM leaves for the chip at a quantum's end.
typedef struct {
    uint64_t next_event; // NEVER when it holds nothing that can move
    uint64_t waking;     // warps that are held until the quantum ends
    uint64_t serving;    // and those among them that wait for a service
    bool has_traffic, is_active;
    bool has_parcels; // see sim/memory/parcels.h
    bool has_slipped; // see sim/observe/check/slips.c
} SmStatus;

// The host thread that runs the SM in this quantum. No result depends on which one that is.
typedef struct {
    MemoryView *view;
    struct Prefetcher *prefetcher;
    uint64_t work; // instructions in this quantum
    uint32_t worker;
    bool l1_is_prefetched;
} SmHost;

typedef struct {
    struct CodeCaches *caches;
    uint64_t port_free; // through which they are filled
    bool has_fills;     // in this quantum
    // For each line, how many from it on have arrived and cannot be evicted.
    uint8_t settled[SETTLED_LINES + 1];
} Fetcher;

// The first warp that faulted. sim/observe/fault.c puts its Fault into words.
typedef struct {
    const SmWarp *warp;
    uint64_t cycle;
} SmFault;

// Running totals, for sampling.
typedef struct {
    uint64_t instructions;
    uint64_t slot_cycles; // for which slots that are free again were held
    uint64_t last_end;    // of a block
} Usage;

// From Residency.used_slots to Fetcher.settled lies what every quantum reads.
struct Sm {
    WarpScheduler schedulers[SM_SCHEDULERS];
    Residency residency;
    SmStatus status;
    Traffic traffic;
    SmHost host;

    Chip *chip;
    const GpuModel *model;
    Arena *arena;
    uint32_t index;
    bool timed;
    bool is_checked, has_unchecked_blocks; // the first if it holds any that is checked
    uint64_t now, quantum_start;
    uint64_t horizon;     // at which untimed warps stop
    uint64_t paced_until; // the end of the cycles that have been estimated for it
    Usage usage;
    SmWarp *warps;
    SmBlock *blocks;
    SmFault fault;
    struct Recorder *recorder; // while this SM is recorded in full
    void *observer_state;      // if the user has an observer
    struct FiberSm *fibers;    // once it has run a fiber kernel
    // These are NULL until they are needed.
    struct Waiters *waiters; // at mbarriers
    struct CopyEngine *engine;

    IssueStage issue;
    L1 l1;
    Fetcher fetcher;
    ConstantCache constants;
    struct Remedies *remedies;   // see sim/remedy/
    struct SmShadow *shadow;     // see sim/observe/check/shadow.h
    struct Sorter *sorters;      // see sim/sm/reorder.c
    struct Regrouper *regrouper; // see sim/regroup/; NULL unless the run regroups threads
    struct BulkUnit *bulk;       // see sim/sm/bulk.c
    struct Parcels *parcels;
};

static inline Counters *sm_counters(const Sm *sm, const Grid *grid) {
    return grid->counters[sm->host.worker];
}

static inline WarpScheduler *sm_scheduler(Sm *sm, const SmWarp *warp) {
    uint32_t count = sm->model->schedulers;
    return &sm->schedulers[count == SM_SCHEDULERS ? warp->exec.slot % SM_SCHEDULERS
                                                  : warp->exec.slot % count];
}

// For a step that has changed WarpScheduler.pipe_free of a pipe that may not be its own.
static inline void sm_note_pipes(Sm *sm, const WarpScheduler *scheduler, const Step *step,
                                 Unit pipe) {
    if (step->pipe != pipe) sm->issue.rescheduled |= 1U << (scheduler - sm->schedulers);
}

// One of the block's warps.
static inline SmWarp *sm_warp(const Sm *sm, const SmBlock *block, uint32_t index) {
    return &sm->warps[block->slots[index]];
}

// sim/sm/sm.c

// An SM costs the host nothing until it is opened, for its first block.
PER_LEVEL void sm_open(Sm *sm);
// Takes L2's answers, wakes the warps that waited for the quantum's end, and starts new blocks.
PER_LEVEL void sm_begin_quantum(Sm *sm);
// Returns the latest cycle that an untimed warp's own clock reached, or 0.
PER_LEVEL uint64_t sm_run_quantum(Sm *sm);
// Makes the calls that warps wait for, between quanta.
PER_LEVEL void sm_serve(Sm *sm);
PER_LEVEL void sm_hold_for_quantum(Sm *sm, SmWarp *warp, Stall reason);
// Holds a warp that has faulted. The SM's other warps finish the quantum, as those of other SMs do.
PER_LEVEL void sm_stop_warp(Sm *sm, SmWarp *warp);
// Does that for a fault that sim/exec/ does not find itself.
PER_LEVEL void sm_fault(Sm *sm, SmWarp *warp, uint32_t lane, Fault fault);

// sim/sm/issue.c and sim/sm/functional.c: the two ways of running a quantum.
PER_LEVEL void sm_run_timed(Sm *sm, uint64_t end);
PER_LEVEL uint64_t sm_run_functional(Sm *sm);

// sim/sm/warp_scheduler.c: a scheduler's warps coming, going and waking.
PER_LEVEL void sm_open_schedulers(Sm *sm);
PER_LEVEL void sm_note_warpgroups(Sm *sm, bool has_any);
PER_LEVEL void sm_admit_warp(Sm *sm, SmWarp *warp, uint64_t start);
// The part of that which a timed SM needs.
PER_LEVEL void sm_enlist_warp(Sm *sm, SmWarp *warp, uint64_t born);
PER_LEVEL void sm_dismiss_warp(Sm *sm, SmWarp *warp);
// Works out anew when the warp can issue, after something that it waited for has changed.
PER_LEVEL void sm_schedule(Sm *sm, SmWarp *warp);
// Ends a hold, from `cycle`.
PER_LEVEL void sm_wake(Sm *sm, SmWarp *warp, uint64_t cycle);

// sim/sm/fetch.c. A warp fetches when its pc enters another line of code.
void fetch_open(Sm *sm);
void fetch_flush(Sm *sm);
void sm_fetch(Sm *sm, SmWarp *warp);
// Between quanta, for an SM that has fills.
void fetch_end_quantum(Sm *sm);
bool kernel_overflows_icache(const HdKernel *kernel, const GpuModel *model);
// Gives a kernel its place in the instruction caches.
void fetch_place(Chip *chip, HdKernel *kernel);

// sim/sm/block.c: blocks arriving and leaving.
SmBlock *sm_start_block(Sm *sm, const Arrival *arrival);
// Puts a block's first follower in its place, once it has no live warps.
void sm_follow_block(Sm *sm, SmBlock *block);
void sm_retire_warp(Sm *sm, SmWarp *warp);
// L1 and the constant cache do not outlive a launch, and L1's size follows from the launch.
void sm_prepare_caches(Sm *sm, const Grid *grid);

// sim/sm/pacing.c, between quanta.

// With the resident blocks' slots counted up to `cycle`.
Usage sm_usage(const Sm *sm, uint64_t cycle);
// The resident block that began first after `last`, which may be NULL.
SmBlock *sm_next_oldest(const Sm *sm, const SmBlock *last);
// Computes and counts the steps that have only been timed.
void sm_compute_deferred(Sm *sm);
// No step may be deferred.
void sm_set_timed(Sm *sm, bool is_timed);
// Makes so many untimed cycles last `dilated`, and moves all that comes after them.
void sm_dilate(Sm *sm, uint64_t from, uint64_t cycles, uint64_t dilated);

// Whether the SM has something to do in a quantum that ends at `end`.
static inline bool sm_is_due(const Sm *sm, uint64_t end) {
    return sm->status.has_traffic || sm->status.has_parcels || sm->status.waking ||
           sm->residency.arrivals.count || sm->status.next_event < end;
}

static inline void warp_delay(const Sm *sm, SmWarp *warp, uint32_t cycles, Stall reason) {
    if (!sm->timed) return;
    warp->stalled_until += cycles;
    warp->stall_reason = (uint8_t)reason;
}

static inline void warp_stall_until(SmWarp *warp, uint64_t cycle, Stall reason) {
    if (cycle <= warp->stalled_until) return;
    warp->stalled_until = cycle;
    warp->stall_reason = (uint8_t)reason;
}
