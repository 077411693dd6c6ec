// Where a warp's lanes go: branches, joins, collectives and barriers. What cannot go on leaves the
// warp with no running path, and what goes wrong is left in Warp.fault.
#pragma once

#include "sim/exec/warp.h"

// sim/exec/divergence.c

// The running lanes will wait for each other at `pc`, which may be NONE.
PER_LEVEL void warp_open_join(Warp *warp, uint32_t pc);

// Sends the running lanes to their targets; at least two differ. They meet again at `join`.
PER_LEVEL void warp_diverge(Warp *warp, const Path *targets, uint32_t count, uint32_t join);

// The running path is at an instruction where joins may be. Returns whether it changed.
PER_LEVEL bool warp_reach_join(Warp *warp);

PER_LEVEL void warp_exit_lanes(Warp *warp, uint32_t lanes);

// Sets the running path aside, with any others that wait at the same instruction.
PER_LEVEL void warp_park(Warp *warp, PathState state);

// Parks some of the running lanes. The rest will go on from the next instruction.
PER_LEVEL void warp_park_some(Warp *warp, uint32_t lanes, PathState state);

// Finds another running path. With none ready, lanes give up waiting at a join. Returns false if
// all lanes are parked.
PER_LEVEL bool warp_switch(Warp *warp);

// The running path has looped after polling. Lets the others, which it may wait for, run.
// Joins within the loop look like progress, so the caller must now and then say that it is overdue.
PER_LEVEL void warp_yield(Warp *warp, bool is_overdue);

// The lanes that are parked in this state.
PER_LEVEL uint32_t warp_parked(const Warp *warp, PathState state);

// Makes those lanes ready, at the instruction after the one that they wait at.
PER_LEVEL void warp_release(Warp *warp, PathState state);

// sim/exec/branch.c. These return whether the running lanes have parted.

// `taken` is not empty.
PER_LEVEL bool warp_branch(Warp *warp, const MachineInst *inst, uint32_t taken);
// A switch, call or return, in the lanes of `mask`.
PER_LEVEL bool warp_jump(Warp *warp, const MachineInst *inst, uint32_t mask);

// sim/exec/collective.c. Both leave the instructions of sim/exec/matrix.h to the caller.

// Runs a collective if all the lanes that it names are here. If not, parks the path.
PER_LEVEL bool warp_collective(Warp *warp, const MachineInst *inst);
// Runs one whose lanes are all parked, at one instruction or at several of the same kind. Returns
// a bit for each of those paths, which stay where they are, and gives the lanes that took part.
PER_LEVEL uint32_t warp_match_collectives(Warp *warp, uint32_t *lanes);

// sim/exec/barrier.c

// Parks the lanes of `mask` at the instruction's barrier.
PER_LEVEL void warp_reach_barrier(Warp *warp, const MachineInst *inst, uint32_t mask);
// All of the warp's lanes are parked there. Returns whether it waits for other warps.
PER_LEVEL bool warp_arrive(Warp *warp);
PER_LEVEL bool barrier_is_complete(const Block *block, const Barrier *barrier);
// Gives the warp the barrier's results, and a running path.
PER_LEVEL void warp_pass_barrier(Warp *warp, const Barrier *barrier);

// The usual case of warp_reach_barrier and warp_arrive: all live lanes are at a plain barrier.
static inline void warp_arrive_together(Warp *warp) {
    Barrier *barrier = warp->block->barriers;
    warp->paths[0] = (Path){warp->pc, warp->mask, PATH_AT_BARRIER};
    warp->path_count = 1;
    warp->mask = warp->barrier = warp->barrier_threads = barrier->threads = 0;
    warp->block->used_barriers |= 1;
    barrier->arrived |= 1U << warp->index;
    barrier->waiting |= 1U << warp->index;
}

// And of warp_pass_barrier. Returns false if this is not that case.
static inline bool warp_pass_together(Warp *warp) {
    if (warp->path_count != 1 || !warp->steps[warp->paths->pc].is_plain_barrier) return false;
    warp->pc = warp->paths->pc + 1;
    warp->mask = warp->live;
    warp->path_count = 0;
    return true;
}
