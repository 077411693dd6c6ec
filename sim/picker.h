// Picking a scheduler's next warp, for all of its warps at once and without a branch.
#pragma once

#include "sim/sm.h"

// A key orders a scheduler's warps. From the top, it has the cycle from the window's start, a bit
// for a warp that the policy does not prefer, and the position.
enum { KEY_POSITIONS = 15, KEY_PASSED_OVER = 16, KEY_SCHEDULER_SHIFT = 5, KEY_SHIFT = 8 };

// A scheduler's state while it takes a turn, which fits the host's registers.
typedef struct {
    Lineup lineup;
    Bytes floor; // no warp can issue sooner
    Bytes ranks; // the low bytes of the keys
} Picker;

typedef struct {
    uint32_t key;
    Bytes cycle, position; // in every byte
} Pick;

// A cycle that is not before the window's start, as a Lineup holds it.
static inline uint32_t window_cycle(const Sm *sm, uint64_t cycle) {
    return (uint32_t)MIN(cycle - sm->window_start, WINDOW_CYCLES);
}

// The two built-in policies prefer the warp that issued last, or those after it.
static inline Bytes picker_ranks(const Sm *sm, Bytes last) {
    SignedBytes after = (SignedBytes)(sm->preference.origins - last);
    return bytes_counting() | ((Bytes)(after > sm->preference.reach) & KEY_PASSED_OVER);
}

static inline Picker picker_open(const Sm *sm, const Scheduler *scheduler) {
    Picker picker = {scheduler->lineup, bytes_of(window_cycle(sm, MAX(sm->now, scheduler->free))),
                     picker_ranks(sm, bytes_of(scheduler->warps.last))};
    return picker;
}

static inline Pick picker_first(const Sm *sm, const Picker *picker) {
    const Lineup *lineup = &picker->lineup;
    Bytes pipes = bytes_look_up(bytes_max(lineup->pipe_free, sm->pipe_floor), lineup->pipe);
    BytePairs least =
        bytes_least(picker->ranks, bytes_max(bytes_max(lineup->ready, picker->floor), pipes));
    return (Pick){least[0], bytes_spread((Bytes)least, bytes_of(1)),
                  bytes_spread((Bytes)least, bytes_of(0)) & KEY_POSITIONS};
}

// `chosen` marks the position of a warp that has come to `step`.
static inline void lineup_set_step(Lineup *lineup, Bytes chosen, Bytes pipe, const Step *step) {
    lineup->pipe = bytes_select(chosen, pipe, lineup->pipe);
    lineup->interval = bytes_select(chosen, bytes_of(step->interval), lineup->interval);
    lineup->stall = bytes_select(chosen, bytes_of(step->inst.stall), lineup->stall);
    lineup->next_pipe = bytes_select(chosen, bytes_of(step->next_pipe), lineup->next_pipe);
}

static inline void lineup_hold_pipe(Lineup *lineup, Bytes pipe, Bytes until) {
    lineup->pipe_free = bytes_select((Bytes)(pipe == bytes_counting()), until, lineup->pipe_free);
}

// The picked warp issues, and goes on to `next`. Nothing that the next pick needs is read from
// memory here, so the host starts on that pick at once.
static inline void picker_advance(const Sm *sm, Picker *picker, Pick pick, const Step *next) {
    Lineup *lineup = &picker->lineup;
    Bytes chosen = (Bytes)(pick.position == bytes_counting());
    lineup_hold_pipe(lineup, bytes_spread(lineup->pipe, pick.position),
                     bytes_add(pick.cycle, bytes_spread(lineup->interval, pick.position)));
    lineup->ready = bytes_select(chosen, bytes_add(pick.cycle, lineup->stall), lineup->ready);
    lineup_set_step(lineup, chosen, lineup->next_pipe, next);
    picker->floor = pick.cycle + 1;
    picker->ranks = picker_ranks(sm, pick.position);
}

static inline void picker_set_ready(const Sm *sm, Picker *picker, Bytes position, uint64_t cycle) {
    picker->lineup.ready = bytes_select((Bytes)(position == bytes_counting()),
                                        bytes_of(window_cycle(sm, cycle)), picker->lineup.ready);
}
