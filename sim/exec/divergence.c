// Independent thread scheduling. A warp runs one path until that waits. Lanes that parted at a
// branch wait for each other at its join, but give up when nothing else could move, or when the
// others seem to spin on something that the waiting lanes must do.
#include <string.h>

#include "sim/exec/control.h"

// Rounds of polling in which no lane reached a join, after which those waiting there move on.
enum { PATIENCE = 16 };

static void remove_path(Warp *warp, uint32_t index) {
    for (warp->path_count--; index < warp->path_count; index++)
        warp->paths[index] = warp->paths[index + 1];
}

static void remove_join(Warp *warp, uint32_t index) {
    for (warp->join_count--; index < warp->join_count; index++)
        warp->joins[index] = warp->joins[index + 1];
}

// Takes lanes out of a join. One that then lacks nobody lets its lanes go.
static void leave_join(Warp *warp, uint32_t index, uint32_t lanes) {
    Join *join = &warp->joins[index];
    join->members &= ~lanes;
    if (join->members != join->arrived) return;
    if (join->arrived)
        warp->paths[warp->path_count++] = (Path){join->pc, join->arrived, PATH_READY};
    remove_join(warp, index);
}

static void leave_joins_from(Warp *warp, uint32_t first, uint32_t lanes) {
    for (uint32_t i = warp->join_count; i-- > first;)
        if (warp->joins[i].members & lanes) leave_join(warp, i, lanes);
}

static uint32_t find_join(const Warp *warp, uint32_t pc) {
    for (uint32_t i = warp->join_count; i-- > 0;)
        if (warp->joins[i].pc == pc && warp->joins[i].members & warp->mask) return i;
    return NONE;
}

void warp_open_join(Warp *warp, uint32_t pc) {
    if (pc != NONE && find_join(warp, pc) == NONE && warp->join_count < WARP_SIZE)
        warp->joins[warp->join_count++] = (Join){pc, warp->mask, 0};
}

OUT_OF_LINE void warp_diverge(Warp *warp, const Path *targets, uint32_t count, uint32_t join) {
    warp_open_join(warp, join);
    // Lanes that go straight to a join wait there at once, which saves a change of path.
    uint32_t running = targets[0].pc == join ? 1 : 0;
    for (uint32_t i = count; i-- > 0;) {
        if (i == running) continue;
        warp->mask = targets[i].mask;
        uint32_t index = targets[i].pc == join ? find_join(warp, join) : NONE;
        if (index == NONE) {
            warp->paths[warp->path_count++] = targets[i];
            continue;
        }
        warp->joins[index].arrived |= targets[i].mask;
        warp->idle_polls = 0;
        leave_joins_from(warp, index + 1, targets[i].mask);
    }
    warp->pc = targets[running].pc;
    warp->mask = targets[running].mask;
}

static bool take_ready_path(Warp *warp) {
    for (uint32_t i = warp->path_count; i-- > 0;) {
        if (warp->paths[i].state != PATH_READY) continue;
        warp->pc = warp->paths[i].pc;
        warp->mask = warp->paths[i].mask;
        remove_path(warp, i);
        return true;
    }
    return false;
}

// Lets go the lanes that wait at the innermost join that has any.
static bool abandon_join(Warp *warp) {
    for (uint32_t i = warp->join_count; i-- > 0;) {
        Join *join = &warp->joins[i];
        if (!join->arrived) continue;
        warp->paths[warp->path_count++] = (Path){join->pc, join->arrived, PATH_READY};
        join->members &= ~join->arrived;
        join->arrived = 0;
        return true;
    }
    return false;
}

bool warp_switch(Warp *warp) {
    warp->mask = 0;
    return take_ready_path(warp) || (abandon_join(warp) && take_ready_path(warp));
}

bool warp_reach_join(Warp *warp) {
    uint32_t index = find_join(warp, warp->pc);
    if (index == NONE) return false;
    leave_joins_from(warp, index + 1, warp->mask);
    Join *join = &warp->joins[index];
    join->arrived |= warp->mask;
    warp->idle_polls = 0;
    if (join->arrived == join->members) {
        warp->mask = join->members;
        remove_join(warp, index);
    } else {
        warp_switch(warp);
    }
    return true;
}

void warp_exit_lanes(Warp *warp, uint32_t lanes) {
    warp->live &= ~lanes;
    warp->mask &= ~lanes;
    leave_joins_from(warp, 0, lanes);
}

void warp_park(Warp *warp, PathState state) {
    uint32_t mask = warp->mask;
    for (uint32_t i = warp->path_count; i-- > 0;) {
        if (warp->paths[i].state != state || warp->paths[i].pc != warp->pc) continue;
        mask |= warp->paths[i].mask;
        remove_path(warp, i);
    }
    // A path lies wholly inside a join or wholly outside it.
    for (uint32_t i = warp->join_count; i-- > 0;)
        if (warp->joins[i].members & mask && ~warp->joins[i].members & mask)
            leave_join(warp, i, mask);
    warp->paths[warp->path_count++] = (Path){warp->pc, mask, state};
    warp->mask = 0;
}

void warp_park_some(Warp *warp, uint32_t lanes, PathState state) {
    if (lanes != warp->mask)
        warp->paths[warp->path_count++] = (Path){warp->pc + 1, warp->mask & ~lanes, PATH_READY};
    warp->mask = lanes;
    warp_park(warp, state);
}

uint32_t warp_parked(const Warp *warp, PathState state) {
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < warp->path_count; i++)
        if (warp->paths[i].state == state) lanes |= warp->paths[i].mask;
    return lanes;
}

void warp_release(Warp *warp, PathState state) {
    for (Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (path->state == state) *path = (Path){path->pc + 1, path->mask, PATH_READY};
}

void warp_yield(Warp *warp, bool is_overdue) {
    if (++warp->idle_polls < PATIENCE && !is_overdue) return;
    warp->idle_polls = 0;
    abandon_join(warp);
    memmove(warp->paths + 1, warp->paths, warp->path_count++ * sizeof *warp->paths);
    warp->paths[0] = (Path){warp->pc, warp->mask, PATH_READY};
    take_ready_path(warp);
}
