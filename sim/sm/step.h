// Running one step of a warp: sim/exec/ does it, and then the SM counts and times what it did.
#pragma once

#include "isa/swap_loop.h"
#include "sim/exec/control.h"
#include "sim/memory/banks.h"
#include "sim/sm/sm.h"

// sim/sm/step.c

// Runs an instruction that sm_step leaves to it, in the lanes of `mask`, which may be empty. It
// moves the warp on, and may push back SmWarp.stalled_until.
PER_LEVEL void sm_execute(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask);
// Handles joins, after the running path has come to another instruction or has ended.
PER_LEVEL void sm_settle(Sm *sm, SmWarp *warp);

// sim/sm/barrier.c

// All of the warp's lanes are parked at its barrier.
PER_LEVEL void sm_arrive(Sm *sm, SmWarp *warp);
// They all reach a plain one now.
PER_LEVEL void sm_arrive_together(Sm *sm, SmWarp *warp);
// Opens the barriers that waited only for a warp that has now exited.
PER_LEVEL void sm_check_barriers(Sm *sm, SmBlock *block);

// sim/sm/access.c

// A load, a store or an atomic. Returns false if it has faulted, or must be issued again.
PER_LEVEL bool sm_access(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask);
// The same, where something other than the step's scoreboard waits for its data.
PER_LEVEL bool sm_access_into(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask,
                              Completion completion);
// If it must wait, holds the warp so that it issues its step again in the next quantum, but only
// once.
PER_LEVEL bool sm_replays_if(Sm *sm, SmWarp *warp, bool must_wait);
// Whether a global access must first wait for its SM's atomics. If so, the warp is now held.
PER_LEVEL bool sm_waits_for_atomics(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask);
PER_LEVEL void count_shared(const SmWarp *warp, AccessKind kind, Passes passes);
PER_LEVEL void count_global_sectors(const SmWarp *warp, AccessKind kind, uint32_t sectors,
                                    uint32_t bytes);
PER_LEVEL void count_global(const SmWarp *warp, const Access *access);

// sim/sm/scattered.c. What sm_access does without timing, for lanes that are likely to have no
// pattern. Returns false, and has done nothing, unless the access is of the plainest kind.
PER_LEVEL bool sm_access_scattered(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask);

// sim/sm/swaps.c. Times another try of an atomic that is a loop, and returns when it ends. Returns
// 0 if the step needs no more tries.
PER_LEVEL uint64_t sm_try_swap(Sm *sm, SmWarp *warp, const Step *step);

// Whether the step would be such a loop in shared memory.
static inline bool takes_tries(const Step *step) {
    return is_swap_loop(step->inst.form) && step->remedy != FINDING_ATOMICS;
}

// sim/sm/prefetches.c
void sm_prefetch(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask);

// sim/sm/copy.c. Returns false as sm_access does.
PER_LEVEL bool sm_copy(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask);

// sim/sm/texture.c. An instruction of isa/texture.h. Returns false if it has faulted.
bool sm_texture(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask);

// sim/sm/copy_groups.c

// The group that the warp's next copy joins.
Completion copy_open_group(Sm *sm, SmWarp *warp);
void copy_commit_group(Sm *sm, SmWarp *warp);
// Stalls the warp until only so many of its groups are in flight.
void copy_await_groups(Sm *sm, SmWarp *warp, uint32_t left);
Progress *copy_group_progress(Sm *sm, SmWarp *warp, uint32_t group);
void copy_group_answered(SmWarp *warp, uint32_t group, uint64_t cycle);
// Makes other work await the warp's copies so far.
void copy_hand_on(Sm *sm, SmWarp *warp, Progress *heir);

// sim/sm/bulk.c. Returns false as sm_access does.
bool sm_bulk(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask);

// sim/sm/matrix.c

// An instruction of sim/exec/matrix.h, at the warp's pc.
PER_LEVEL void sm_matrix(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask);
// A product from registers, of this interval, keeps the warp's scheduler from issuing anything.
PER_LEVEL void sm_hold_issue(Sm *sm, const SmWarp *warp, uint32_t interval);
// Returns when passes that the data path could start at `start` can go between it and the warp's
// sub-core, which is slower.
PER_LEVEL uint64_t sm_use_matrix_port(Sm *sm, const SmWarp *warp, uint64_t start, uint32_t passes);

// Takes a pass through the data path that is no access to memory. Returns when it starts.
static inline uint64_t sm_other_passes(Sm *sm, const SmWarp *warp, uint32_t passes) {
    Counts *counts = &warp->counters->total;
    counts->other_wavefronts += passes;
    return sm->timed ? sm_use_data_path(sm, counts, passes) : sm->now;
}

// The step at the warp's pc will be issued again, so this cycle has issued nothing after all.
static inline void sm_take_back_step(SmWarp *warp, Stall reason) {
    step_counts(warp)->instructions--;
    step_counts(warp)->lanes -= lane_count(warp->exec.mask);
    warp->counters->total.stalls[reason]++;
}

// An access that no lane makes still passes through the data path.
static inline void sm_idle_access(Sm *sm, SmWarp *warp, const Step *step) {
    if (!sm->timed) return;
    uint64_t start =
        step->pipe == UNIT_MEMORY ? sm_use_data_path(sm, &warp->counters->total, 1) : sm->now;
    scoreboard_expect(warp, step->inst.scoreboard, start + step->latency, false);
}

// Moves the running path on to another instruction.
static inline void sm_advance(Sm *sm, SmWarp *warp, uint32_t pc) {
    warp->exec.pc = pc;
    if (warp->exec.steps[pc].is_join & (warp->exec.join_count != 0)) sm_settle(sm, warp);
}

// Runs any instruction. The commonest need none of sm_execute.
static inline void sm_step(Sm *sm, SmWarp *warp, const Step *step) {
    const MachineInst *inst = &step->inst;
    uint32_t mask = warp_guarded(&warp->exec, inst, warp->exec.mask), next = warp->exec.pc + 1;
    if (step->action == ACTION_MEMORY) {
        if (!mask)
            sm_idle_access(sm, warp, step);
        else if (!sm_access(sm, warp, step, mask))
            return;
    } else if (step->action == ACTION_COMPUTE) {
        step->compute(&warp->exec.file, inst, warp->exec.mask);
        if (inst->scoreboard != NO_SCOREBOARD)
            scoreboard_expect(warp, inst->scoreboard, sm->now + step->latency, false);
    } else if (step->is_plain_barrier && mask == warp->exec.live) {
        sm_arrive_together(sm, warp);
        return;
    } else if (step->action != ACTION_BRANCH ||
               (mask && (mask != warp->exec.mask || warp->exec.has_polled))) {
        sm_execute(sm, warp, step, mask);
        return;
    } else if (mask) {
        step_counts(warp)->guarded_lanes += lane_count(mask);
        warp_delay(sm, warp, sm->model->branch_cycles, STALL_BRANCH);
        next = inst->target;
    }
    sm_advance(sm, warp, next);
}
