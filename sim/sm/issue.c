// The warp schedulers of a timed SM: who issues in each cycle, and why the others wait.
//
// Most steps are arithmetic, which concerns nothing outside its own warp and scheduler. So the
// schedulers take turns in order of cycle only for the other steps, and between those each runs
// ahead by itself. It times the arithmetic at once, and computes it when the warp next does
// something else, in one go, while the registers are in the host's cache.
#include <stddef.h>
#include <string.h>

#include "isa/lanes/lane.h"
#include "sim/chip/chip.h"
#include "sim/host/prefetch.h"
#include "sim/observe/check.h"
#include "sim/observe/observer.h"
#include "sim/regroup/regroup.h"
#include "sim/remedy/remedy.h"
#include "sim/sm/picker.h"
#include "sim/sm/step.h"
#include "sim/sm/waits.h"
#include "sim/sm/warpgroup.h"

// Counts the warp's waits, and takes the scheduler's cycle and the step's pipe.
static inline void take_slot(WarpScheduler *scheduler, SmWarp *warp, const Step *step,
                             uint64_t now) {
    count_waits(scheduler, warp, step, now);
    scheduler->pipe_free[step->pipe] = now + step->interval;
    scheduler->free = now + step->issue;
    warp->issued = now + 1;
    warp->stalled_until = now + step->inst.stall;
    warp->stall_reason = STALL_WAIT;
}

// Times a private step of the picked warp, and leaves computing it for later.
INLINE void issue_private(Sm *sm, WarpScheduler *scheduler, Candidates *candidates, SmWarp *warp,
                          Pick pick) {
    prefetcher_advance(sm->host.prefetcher);
    const Step *step = warp->step++;
    Bytes chosen = (Bytes)((pick.place & KEY_POSITIONS) == bytes_numbers());
    Bytes ready = bytes_add(pick.cycle, candidates->stall);
    Bytes pipe = bytes_select(chosen, candidates->next_pipe, candidates->pipe);
    candidates->pipe_free = candidates_occupy(candidates, pick);
    candidates_set_step(candidates, chosen, step + 1);
    candidates->pipe = pipe;
    uint64_t now = sm->issue.window_start + (pick.key >> KEY_SHIFT);
    take_slot(scheduler, warp, step, now);
    warp->ready = warp->stalled_until;
    warp->exec.pc++;
    warp->deferred++;
    if (step->has_scoreboards) {
        if (step->inst.scoreboard != NO_SCOREBOARD)
            scoreboard_expect(warp, step->inst.scoreboard, now + step->latency, false);
        warp->ready = await_scoreboards(warp, step[1].inst.waits, warp->ready);
        ready = bytes_of(window_cycle(sm, warp->ready));
    }
    scheduler->ready[pick.key & KEY_POSITIONS] = warp->ready;
    candidates->ready = bytes_select(chosen, ready, candidates->ready);
}

// Issues private steps up to the cycle of `limit`, and returns the key of what is left.
INLINE uint32_t run_ahead(Sm *sm, WarpScheduler *scheduler, Candidates candidates, uint32_t limit) {
    candidates = candidates_now(sm, scheduler, candidates);
    for (size_t last = scheduler->warps.last, issued = 0;; issued++) {
        Pick pick = candidates_pick(sm, &candidates, last);
        size_t position = pick.key & KEY_POSITIONS;
        SmWarp *warp = scheduler->residents[position];
        if (pick.key >= limit || warp->exec.pc >= warp->private_end) {
            scheduler->candidates = candidates;
            scheduler->warps.last = (uint32_t)last;
            sm->host.work += issued;
            return pick.key;
        }
        last = position;
        issue_private(sm, scheduler, &candidates, warp, pick);
    }
}

// Computes the deferred steps, and counts them with the one at the warp's pc.
static inline void catch_up(Sm *sm, SmWarp *warp, const Step *step) {
    uint32_t deferred = warp->deferred, pc = warp->exec.pc;
    warp->fetched = deferred ? pc / FETCH_STEPS : warp->fetched;
    warp->deferred = 0;
    sm->host.work++;
    warp->timed_steps += deferred + 1;
    count_run(warp->counters, pc - deferred, pc + 1, warp->exec.mask);
    warp_compute(&warp->exec, step - deferred, step);
}

static inline void enter_code_line(Sm *sm, SmWarp *warp) {
    uint32_t index = warp->exec.pc / FETCH_STEPS;
    if (!settled_from(sm, warp, index) && index != warp->fetched) sm_fetch(sm, warp);
    warp->fetched = index;
}

// Out of line, running ahead has the host's registers to itself.
OUT_OF_LINE static uint32_t resume_turn(Sm *sm, WarpScheduler *scheduler, uint32_t limit) {
    return run_ahead(sm, scheduler, scheduler->candidates, limit);
}

// Lines up again the warp that has just issued, and runs ahead.
OUT_OF_LINE static uint32_t finish_turn(Sm *sm, WarpScheduler *scheduler, SmWarp *warp,
                                        uint32_t limit) {
    size_t position = scheduler->warps.last, pipe = warp->step->pipe;
    const Step *step = warp->step = &warp->exec.steps[warp->exec.pc];
    uint64_t ready = scheduler->ready[position] = warp_find_ready(scheduler, warp, step);
    warp->private_end = find_private_end(sm, warp, step);
    Candidates candidates = scheduler->candidates;
    candidates.ready = bytes_with(candidates.ready, position, bytes_of(window_cycle(sm, ready)));
    candidates_set_step(&candidates, bytes_only(position), step);
    candidates.pipe_free = bytes_with(candidates.pipe_free, pipe,
                                      bytes_of(window_cycle(sm, scheduler->pipe_free[pipe])));
    prefetch_unexpected(scheduler, position);
    return run_ahead(sm, scheduler, candidates, limit);
}

// A policy that only ever waits would take the watchdog's billions of cycles to find.
OUT_OF_LINE static uint32_t take_refusal(Sm *sm, WarpScheduler *scheduler, uint32_t picked) {
    enum { MOST_REFUSALS = 500000 };
    if (picked != HD_POLICY_NONE)
        policy_refuse(scheduler->policy_state, "picked a warp that is not ready");
    else if (++sm->issue.refusals == MOST_REFUSALS)
        policy_refuse(scheduler->policy_state,
                      "let no ready warp of an SM issue, %d times in a row", MOST_REFUSALS);
    return HD_POLICY_NONE;
}

// The choice of any other policy, or of a seed. `position` is that of the built-in policy.
INLINE uint32_t consult(Sm *sm, WarpScheduler *scheduler, const Candidates *candidates,
                        uint32_t position, Bytes now) {
    uint32_t ready = bytes_bits(bytes_at_most(candidates_cycles(candidates), now));
    if (sm->issue.is_perturbed) {
        uint64_t chance = scramble(sm->chip->options.seed + scramble(sm->now * 1024 + sm->index));
        uint32_t some = ready & (uint32_t)chance & (uint32_t)(chance >> 16);
        if (chance >> 62 == 0 && some) return first_lane(some);
    }
    if (!sm->issue.policy) return position;
    HdWarps *warps = &scheduler->warps;
    warps->cycle = sm->now;
    warps->waiting_on_memory =
        scheduler->long_waits & ~bytes_bits(bytes_at_most(candidates->ready, now));
    warps->at_memory =
        bytes_bits((Bytes)(candidates->pipe == bytes_of(UNIT_MEMORY))) & ((1U << warps->count) - 1);
    uint64_t *counters = scheduler->residents[position]->counters->total.policy;
    uint32_t picked =
        sm->issue.policy->pick(policy_counting(scheduler->policy_state, counters), warps, ready);
    if (picked >= HD_POLICY_WARPS || !(ready >> picked & 1))
        return take_refusal(sm, scheduler, picked);
    sm->issue.refusals = 0;
    return picked;
}

static inline Bytes window_cycles(const Sm *sm, const uint64_t cycles[BYTES]) {
    uint64_t start = sm->issue.window_start;
    Bytes bytes;
    uint8_t narrow[BYTES];
#pragma omp simd
    for (uint32_t i = 0; i < BYTES; i++)
        narrow[i] = (uint8_t)MIN(MAX(cycles[i], start) - start, WINDOW_CYCLES);
    memcpy(&bytes, narrow, sizeof bytes);
    return bytes;
}

// Orders the schedulers' keys by cycle, then by scheduler.
static inline uint32_t sm_key(uint32_t key, uint32_t index) {
    return key | index << KEY_SCHEDULER_SHIFT;
}

static inline uint32_t key_scheduler(uint32_t key) {
    return (key >> KEY_SCHEDULER_SHIFT) % SM_SCHEDULERS;
}

// Picks anew in every scheduler, after a step that concerned more than its own.
OUT_OF_LINE static void refresh(Sm *sm, uint32_t keys[SM_SCHEDULERS]) {
    EACH_LANE (i, sm->issue.rescheduled) {
        WarpScheduler *scheduler = &sm->schedulers[i];
        scheduler->candidates.ready = window_cycles(sm, scheduler->ready);
        scheduler->candidates.pipe_free = window_cycles(sm, scheduler->pipe_free);
    }
    sm->issue.rescheduled = 0;
    sm->issue.floor_cause = sm->l1.queue.opens;
    uint32_t opens = window_cycle(sm, MAX(sm->l1.queue.opens, sm->now));
    sm->issue.pipe_floor = bytes_with(bytes_of(0), UNIT_MEMORY, bytes_of(opens));
    for (uint32_t i = 0; i < SM_SCHEDULERS; i++) {
        const WarpScheduler *scheduler = &sm->schedulers[i];
        Candidates candidates = candidates_now(sm, scheduler, scheduler->candidates);
        keys[i] = sm_key(candidates_pick(sm, &candidates, scheduler->warps.last).key, i);
    }
}

static inline bool needs_refresh(const Sm *sm) {
    return sm->issue.rescheduled || sm->l1.queue.opens > MAX(sm->issue.floor_cause, sm->now);
}

static inline uint32_t least_key(const uint32_t keys[SM_SCHEDULERS]) {
    return MIN(MIN(keys[0], keys[1]), MIN(keys[2], keys[3]));
}

// A try takes the warp's turn, but is only a stall to whatever counts or watches steps.
OUT_OF_LINE static bool issue_try(Sm *sm, WarpScheduler *scheduler, uint32_t position) {
    SmWarp *warp = scheduler->residents[position];
    uint64_t end = sm_try_swap(sm, warp, warp->step);
    if (!end) return false;
    take_slot(scheduler, warp, warp->step, sm->now);
    scheduler->warps.last = position;
    sm_take_back_step(warp, STALL_SHORT_SCOREBOARD);
    warp_stall_until(warp, end, STALL_SHORT_SCOREBOARD);
    return true;
}

// Issues any step, in the SM's order.
INLINE void issue(Sm *sm, WarpScheduler *scheduler, uint32_t position, bool in_lockstep) {
    SmWarp *warp = scheduler->residents[position];
    const Step *step = warp->step;
    prefetcher_advance(sm->host.prefetcher);
    catch_up(sm, warp, step);
    if (step->access_kind == ACCESS_ATOMIC && issue_try(sm, scheduler, position)) return;
    if (in_lockstep && sm->recorder) trace_issue(sm, scheduler, warp);
    if (in_lockstep && sm->observer_state) observer_issue(sm, warp);
    if (in_lockstep && sm->is_checked) check_step(warp, step);
    take_slot(scheduler, warp, step, sm->now);
    if (in_lockstep && sm->now < scheduler->wgmma_end) tensor_crowd_out(sm, scheduler, step);
    scheduler->warps.last = position;
    bool regroups = in_lockstep && sm->regrouper;
    if (!regroups || !regroup_step(sm, warp, step)) sm_step(sm, warp, step);
    if (in_lockstep && sm->chip->skips_steps && warp->exec.live) remedy_skip(sm, warp, step);
    if (warp->exec.live) enter_code_line(sm, warp);
    if (regroups) regroup_after(sm, warp, step);
}

// Fibers wake each other sooner than a barrier would, and a wgmma slows the steps beside it.
static inline bool needs_each_step(const Sm *sm) {
    return sm_is_watched(sm) || sm->is_checked || sm->fibers || sm->residency.has_warpgroups ||
           sm->chip->skips_steps;
}

// A bit for each scheduler whose key has this cycle.
static inline uint32_t due_schedulers(const uint32_t keys[SM_SCHEDULERS], uint32_t cycle) {
    uint32_t due = 0;
    for (uint32_t i = 0; i < SM_SCHEDULERS; i++)
        due |= (uint32_t)(keys[i] >> KEY_SHIFT == cycle) << i;
    return due;
}

// Issues a step that is not deferred, and returns the scheduler's next key.
OUT_OF_LINE static uint32_t issue_in_lockstep(Sm *sm, WarpScheduler *scheduler, uint32_t position) {
    SmWarp *warp = scheduler->residents[position];
    issue(sm, scheduler, position, true);
    // A fiber that exits may be started again at once, and is then lined up already.
    if (scheduler->warps.last == scheduler->warps.count) return NONE;
    uint32_t key = finish_turn(sm, scheduler, warp, 0);
    if (sm->issue.policy) show_warp(scheduler, scheduler->warps.last, warp);
    return needs_refresh(sm) ? NONE : key;
}

// Gives a scheduler the cycle of its key. Returns its next key, or NONE if all are out of date.
OUT_OF_LINE static uint32_t take_turn(Sm *sm, WarpScheduler *scheduler, uint32_t key, Bytes now,
                                      bool may_defer) {
    Candidates *candidates = &scheduler->candidates;
    candidates->pipe_free = bytes_max(candidates->pipe_free, bytes_max(sm->issue.pipe_floor, now));
    uint32_t position = consult(sm, scheduler, candidates, key & KEY_POSITIONS, now);
    if (position == HD_POLICY_NONE) {
        scheduler->free = sm->now + 1;
        return resume_turn(sm, scheduler, 0);
    }
    SmWarp *warp = scheduler->residents[position];
    if (!may_defer || warp->exec.pc >= warp->private_end)
        return issue_in_lockstep(sm, scheduler, position);
    scheduler->warps.last = position;
    sm->host.work++;
    issue_private(sm, scheduler, candidates, warp,
                  (Pick){(key & ~KEY_POSITIONS) | position, now, bytes_of(position)});
    show_wait(scheduler, position, warp);
    return candidates_pick(sm, candidates, position).key;
}

// Every step is issued in the SM's order. Unless something needs to see each, private ones are
// still only timed. A cycle's schedulers are listed first, so that the host can overlap their turns
// and need not wait for one's next key to learn whose turn follows.
OUT_OF_LINE static void run_in_lockstep(Sm *sm, uint32_t end) {
    bool may_defer = !needs_each_step(sm);
    uint32_t keys[SM_SCHEDULERS];
    refresh(sm, keys);
    for (uint32_t key; (key = least_key(keys)) < end;) {
        uint32_t cycle = key >> KEY_SHIFT;
        sm->now = sm->issue.window_start + cycle;
        EACH_LANE (index, due_schedulers(keys, cycle)) {
            key = take_turn(sm, &sm->schedulers[index], keys[index], bytes_of(cycle), may_defer);
            keys[index] = sm_key(key, index);
            if (key == NONE) refresh(sm, keys);
            if (key == NONE || key >> KEY_SHIFT == cycle) break;
        }
    }
}

// A warp that is held may be released by another scheduler's next step, at the soonest.
static inline uint32_t run_ahead_limit(const Sm *sm, const WarpScheduler *scheduler,
                                       const SmWarp *warp, uint32_t keys[SM_SCHEDULERS],
                                       uint32_t key, uint32_t end) {
    if (!scheduler->held && !warp->is_held) return end;
    keys[key_scheduler(key)] = end;
    uint32_t release = (least_key(keys) >> KEY_SHIFT) + sm->model->barrier_latency;
    return MIN(MAX(release, (key >> KEY_SHIFT) + 1) << KEY_SHIFT, end);
}

// `end` is the key of the window's end.
OUT_OF_LINE static void run_window(Sm *sm, uint32_t end) {
    uint32_t keys[SM_SCHEDULERS];
    refresh(sm, keys);
    for (uint32_t key; (key = least_key(keys)) < end;) {
        uint32_t index = key_scheduler(key);
        WarpScheduler *scheduler = &sm->schedulers[index];
        SmWarp *warp = scheduler->residents[key & KEY_POSITIONS];
        sm->now = sm->issue.window_start + (key >> KEY_SHIFT);
        if (warp->exec.pc < warp->private_end) {
            uint32_t limit = run_ahead_limit(sm, scheduler, warp, keys, key, end);
            keys[index] = sm_key(resume_turn(sm, scheduler, limit), index);
            continue;
        }
        issue(sm, scheduler, key & KEY_POSITIONS, false);
        if (needs_refresh(sm)) {
            if (warp->exec.live) finish_turn(sm, scheduler, warp, 0);
            refresh(sm, keys);
            continue;
        }
        uint32_t limit = run_ahead_limit(sm, scheduler, warp, keys, key, end);
        keys[index] = sm_key(finish_turn(sm, scheduler, warp, limit), index);
    }
}

static uint64_t next_event(const Sm *sm) {
    uint64_t next = NEVER;
    for (const WarpScheduler *scheduler = sm->schedulers;
         scheduler < sm->schedulers + SM_SCHEDULERS; scheduler++)
        for (uint32_t i = 0; i < HD_POLICY_WARPS; i++) next = MIN(next, scheduler->ready[i]);
    return next;
}

OUT_OF_LINE void sm_run_timed(Sm *sm, uint64_t end) {
    bool in_lockstep = sm->issue.policy || sm->issue.is_perturbed || needs_each_step(sm) ||
                       sm->chip->options.regrouping.kind;
    while (sm->now < end) {
        uint32_t cycles = (uint32_t)MIN(end - sm->now, WINDOW_CYCLES);
        sm->issue.window_start = sm->now;
        sm->issue.rescheduled = (1U << SM_SCHEDULERS) - 1;
        (in_lockstep ? run_in_lockstep : run_window)(sm, cycles << KEY_SHIFT);
        sm->now = sm->issue.window_start + cycles;
    }
    sm->status.next_event = next_event(sm);
}
