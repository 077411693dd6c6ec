// The warp schedulers of a timed SM: who issues in each cycle, and why the others wait.
//
// Most steps are arithmetic, which concerns nothing outside its own warp and scheduler. So the
// schedulers take turns in order of cycle only for the other steps, and between those each runs
// ahead by itself. It times the arithmetic at once, and computes it when the warp next does
// something else, in one go, while the registers are in the host's cache.
#include <stddef.h>
#include <string.h>

#include "sim/chip.h"
#include "sim/shorts.h"
#include "sim/trace.h"
#include "sim/waits.h"

// A key orders a scheduler's warps. From the top, it has the cycle from the quantum's start, a bit
// for a warp that the policy does not prefer, and the position. Scheduler.wake has just the cycle.
enum { KEY_POSITIONS = 15, KEY_PASSED_OVER = 16, KEY_SHIFT = 5, KEY_CYCLES = 1023 };

enum { ALL_SCOREBOARDS = (1 << (SCOREBOARDS + 1)) - 1 };

static const uint16_t positions[SHORTS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// What a scheduler's turn keeps in the host's registers.
typedef struct {
    Shorts wake, unit;
    Scheduler *scheduler;
    const uint16_t *preferences; // by position less the last one that issued
    uint64_t origin, end;        // of the quantum
    uint32_t last;
} Picker;

// Of a cycle that is not before the quantum's start.
static inline uint32_t key_of(uint64_t origin, uint64_t cycle) {
    return (uint32_t)MIN(cycle - origin, KEY_CYCLES) << KEY_SHIFT;
}

static inline uint32_t first_key(const Picker *picker) {
    Shorts ranks = shorts_or(shorts_at(picker->preferences - picker->last), shorts_at(positions));
    return shorts_least(shorts_or(picker->wake, ranks));
}

// The two policies that are cheap enough to try on every cycle.
static const uint16_t *preferences_of(const GpuModel *model) {
#define NO KEY_PASSED_OVER
#define EIGHT_NO NO, NO, NO, NO, NO, NO, NO, NO
    static const uint16_t greedy[2 * SHORTS + 1] = {EIGHT_NO, EIGHT_NO, 0, EIGHT_NO, EIGHT_NO};
    static const uint16_t rotating[2 * SHORTS + 1] = {EIGHT_NO, EIGHT_NO, NO};
    return (model->warp_scheduler == WARP_SCHEDULER_LRR ? rotating : greedy) + SHORTS;
}

// Other warps issue before this one does again, which gives the host time to fetch its registers.
static inline void prefetch_rows(Scheduler *scheduler, uint32_t position, const Warp *warp) {
    uint64_t *prefetched = &scheduler->prefetched[position];
    uint64_t rows = warp->steps[warp->pc - warp->deferred].rows_ahead & ~*prefetched;
    *prefetched |= rows;
    for (; rows; rows &= rows - 1)
        prefetch_bytes(&warp->file.registers[__builtin_ctzll(rows)], sizeof(Row));
}

static inline uint64_t await_scoreboards(Warp *warp, uint32_t waits, uint64_t ready) {
    EACH_LANE (i, waits) {
        bool is_later = warp->scoreboards[i] > ready, is_long = warp->long_scoreboards >> i & 1;
        uint8_t reason = is_long ? STALL_LONG_SCOREBOARD : STALL_SHORT_SCOREBOARD;
        warp->reason = is_later ? reason : warp->reason;
        ready = MAX(ready, warp->scoreboards[i]);
    }
    return waits & warp->unanswered_mask ? NEVER : ready;
}

// A bit for each of the pieces of code from `index` on that needs no fetching.
static inline uint64_t settled_from(const Sm *sm, const Warp *warp, uint32_t index) {
    uint32_t piece = (warp->first_piece + index) % SETTLED_PIECES;
    uint64_t bits;
    memcpy(&bits, &sm->fetcher.settled[piece / 8], sizeof bits);
    return bits >> piece % 8;
}

static inline uint32_t find_private_end(const Sm *sm, const Warp *warp, const Step *step) {
    uint32_t index = warp->pc / FETCH_STEPS;
    uint32_t settled = (uint32_t)__builtin_ctzll(~settled_from(sm, warp, index + 1) | 1ULL << 56);
    uint32_t end = MIN(warp->pc + step->straight, (index + settled + 1) * FETCH_STEPS - 1);
    return index == warp->fetched ? end : 0;
}

static inline void schedule(Sm *sm, Scheduler *scheduler, Warp *warp) {
    const Step *step = &warp->steps[warp->pc];
    bool drains =
        step->action == ACTION_EXIT && warp_guarded(warp, &step->inst, warp->mask) == warp->live;
    uint64_t ready =
        await_scoreboards(warp, drains ? ALL_SCOREBOARDS : step->inst.waits, warp->stalled_until);
    if (drains) warp->reason = STALL_DRAIN;
    warp->ready = scheduler->ready[warp->position] = warp->is_held ? NEVER : ready;
    scheduler->held = (scheduler->held & ~(1ULL << warp->slot)) | (uint64_t)warp->is_held
                                                                      << warp->slot;
    warp->private_end = find_private_end(sm, warp, step);
}

void sm_schedule(Sm *sm, Warp *warp) {
    // A fiber may end before its loads into shared rows are answered.
    if (!sm->timed || !warp->live) return;
    Scheduler *scheduler = sm_scheduler(sm, warp);
    schedule(sm, scheduler, warp);
    scheduler->unit[warp->position] = warp->steps[warp->pc].pipe;
    sm->rescheduled |= 1U << (scheduler - sm->schedulers);
}

void sm_wake(Sm *sm, Warp *warp, uint64_t cycle) {
    warp->is_held = warp->has_faulted;
    warp->stalled_until = MAX(warp->stalled_until, cycle);
    sm_schedule(sm, warp);
}

void sm_admit_warp(Sm *sm, Warp *warp, uint64_t start) {
    warp->tally = sm_tally(sm, warp->grid);
    warp->issued = start;
    warp->stalled_until = start + sm->model->warp_start_cycles;
    warp->stall_reason = STALL_NO_INSTRUCTION;
    if (!sm->timed) return;
    warp->first_piece = warp->grid->kernel->first_piece;
    warp->fetched = NONE - 1;
    warp_fetch(sm, warp);

    Scheduler *scheduler = sm_scheduler(sm, warp);
    HdWarps *warps = &scheduler->warps;
    warp->position = (uint8_t)warps->count;
    warps->slot[warp->position] = warp->slot;
    warps->born[warp->position] = start;
    if (warps->last == warps->count++) warps->last++;
    if (sm->policy && sm->policy->started) sm->policy->started(scheduler->policy_state, warp->slot);
    sm_schedule(sm, warp);
}

void sm_dismiss_warp(Sm *sm, Warp *warp) {
    if (!sm->timed) return;
    Scheduler *scheduler = sm_scheduler(sm, warp);
    HdWarps *warps = &scheduler->warps;
    warps->last = --warps->count;
    for (uint32_t i = warp->position; i < warps->count; i++) {
        scheduler->unit[i] = scheduler->unit[i + 1];
        scheduler->ready[i] = scheduler->ready[i + 1];
        warps->born[i] = warps->born[i + 1];
        warps->slot[i] = warps->slot[i + 1];
        sm->warps[warps->slot[i]].position = (uint8_t)i;
    }
    scheduler->held &= ~(1ULL << warp->slot);
    sm->rescheduled |= 1U << (scheduler - sm->schedulers);
}

// Shares out the cycles since the warp last issued, and takes its pipe.
static inline void take_slot(Scheduler *scheduler, Warp *warp, const Step *step, uint64_t now) {
    Tally *tally = warp->tally;
    Waits waits = warp_waits(scheduler, warp, step, now);
    for (uint32_t i = 0; i < WAIT_PARTS; i++)
        tally->counts.stalls[waits.reasons[i]] += waits.cycles[i];
    tally->steps[warp->pc].warp_cycles += now + 1 - warp->issued;
    scheduler->pipe_free[step->pipe] = now + step->interval;
    scheduler->free = warp->issued = now + 1;
    warp->stalled_until = now + step->inst.stall;
    warp->stall_reason = STALL_WAIT;
}

// No warp that needs the pipe can issue before the cycle of `key`, and no other before `others`.
static inline void hold_pipe(Picker *picker, uint32_t pipe, uint32_t key, uint32_t others) {
    picker->wake = shorts_max(picker->wake, shorts_select(picker->unit, shorts_of(pipe),
                                                          shorts_of(key), shorts_of(others)));
}

static inline void line_up(Picker *picker, uint32_t position, uint32_t pipe, uint32_t key) {
    Shorts chosen = shorts_of(position), all = shorts_at(positions);
    picker->wake = shorts_select(all, chosen, shorts_of(key), picker->wake);
    picker->unit = shorts_select(all, chosen, shorts_of(pipe), picker->unit);
}

// Issues private steps up to the cycle of `limit`, and returns the key of what is left.
static inline uint32_t issue_private(Warp *warps, Picker *picker, uint32_t limit) {
    Scheduler *scheduler = picker->scheduler;
    for (;;) {
        uint32_t key = first_key(picker), position = key & KEY_POSITIONS;
        if (key >= limit) return key;
        Warp *warp = &warps[scheduler->warps.slot[position]];
        uint32_t pc = warp->pc;
        if (pc >= warp->private_end) return key;
        const Step *step = &warp->steps[pc];
        uint64_t now = picker->origin + (key >> KEY_SHIFT);
        uint32_t pipe = step->pipe, this_cycle = key >> KEY_SHIFT << KEY_SHIFT;
        if (__builtin_expect(scheduler->pipe_free[pipe] > now, 0)) {
            hold_pipe(picker, pipe, key_of(picker->origin, scheduler->pipe_free[pipe]), 0);
            continue;
        }

        take_slot(scheduler, warp, step, now);
        uint64_t ready = now + step->inst.stall;
        uint32_t wake = this_cycle + ((uint32_t)step->inst.stall << KEY_SHIFT);
        if (step->has_scoreboards) {
            if (step->inst.scoreboard != NO_SCOREBOARD)
                warp_expect(warp, &step->inst, now + step->latency, false);
            ready = await_scoreboards(warp, step[1].inst.waits, ready);
            wake = key_of(picker->origin, ready);
        }
        line_up(picker, position, step[1].pipe, wake);
        hold_pipe(picker, pipe, this_cycle + ((uint32_t)step->interval << KEY_SHIFT),
                  this_cycle + (1 << KEY_SHIFT));
        picker->last = position;
        warp->ready = scheduler->ready[position] = ready;
        warp->pc = ++pc;
        warp->deferred++;
        uint32_t entered = -(uint32_t)(pc % FETCH_STEPS == 0);
        warp->fetched_at ^= (warp->fetched_at ^ (uint32_t)(now + 1)) & entered;
    }
}

// Out of line, the loop above has the host's registers to itself.
OUT_OF_LINE static uint32_t run_ahead(Warp *warps, Scheduler *scheduler,
                                      const uint16_t *preferences, uint64_t origin,
                                      uint32_t limit) {
    Picker picker = {
        shorts_at(scheduler->wake),   shorts_at(scheduler->unit), scheduler, preferences, origin,
        .last = scheduler->warps.last};
    uint32_t key = issue_private(warps, &picker, limit);
    shorts_store(scheduler->wake, picker.wake);
    shorts_store(scheduler->unit, picker.unit);
    scheduler->warps.last = picker.last;
    return key;
}

void sm_count_deferred(Sm *sm) {
    for (uint64_t rest = sm->used_slots; rest; rest &= rest - 1) {
        Warp *warp = &sm->warps[__builtin_ctzll(rest)];
        if (warp->deferred) tally_run(warp->tally, warp->pc - warp->deferred, warp->pc, warp->mask);
        warp->deferred = 0;
    }
}

// Computes the deferred steps, and counts them with the one at the warp's pc.
static inline void catch_up(Sm *sm, Warp *warp, const Step *step) {
    uint32_t deferred = warp->deferred, pc = warp->pc;
    warp->fetched = deferred ? pc / FETCH_STEPS : warp->fetched;
    warp->deferred = 0;
    sm->work += deferred + 1;
    tally_run(warp->tally, pc - deferred, pc + 1, warp->mask);
    warp_compute(warp, step - deferred, step);
}

static inline void enter_piece(Sm *sm, Warp *warp) {
    uint32_t index = warp->pc / FETCH_STEPS;
    bool is_new = index != warp->fetched;
    if (is_new & !(settled_from(sm, warp, index) & 1)) {
        warp_fetch(sm, warp);
        return;
    }
    warp->fetched_at = is_new ? (uint32_t)warp->issued : warp->fetched_at;
    warp->fetched = index;
}

// Issues any step, in the SM's order.
static inline void issue(Sm *sm, Picker *picker, uint32_t position) {
    Scheduler *scheduler = picker->scheduler;
    Warp *warp = &sm->warps[scheduler->warps.slot[position]];
    const Step *step = &warp->steps[warp->pc];
    catch_up(sm, warp, step);
    if (__builtin_expect(sm->recorder != NULL, 0)) trace_issue(sm, scheduler, warp);
    take_slot(scheduler, warp, step, sm->now);
    scheduler->warps.last = position;
    warp_step(sm, warp, step);
    picker->wake = shorts_at(scheduler->wake);
    picker->unit = shorts_at(scheduler->unit);
    if (!warp->live) return;
    enter_piece(sm, warp);
    schedule(sm, scheduler, warp);
    if (sm->is_cold && warp->ready < picker->end) prefetch_rows(scheduler, position, warp);
    uint32_t pipe = warp->steps[warp->pc].pipe;
    line_up(picker, warp->position, pipe,
            key_of(picker->origin, MAX(warp->ready, scheduler->pipe_free[pipe])));
    // A fiber that must wait for a row has given the pipe back.
    uint64_t held = MIN(sm->now + step->interval, scheduler->pipe_free[step->pipe]);
    hold_pipe(picker, step->pipe, key_of(picker->origin, MAX(held, scheduler->free)),
              key_of(picker->origin, scheduler->free));
}

static inline uint64_t unit_free(const Sm *sm, const Scheduler *scheduler, uint32_t unit) {
    uint64_t free = scheduler->pipe_free[unit], queue = sm->model->l1_queue_cycles;
    return MAX(free + queue, unit == UNIT_MEMORY ? sm->data_path_free : 0) - queue;
}

// The choice of any other policy, or of a seed. `position` is that of the built-in policy.
OUT_OF_LINE static uint32_t consult(Sm *sm, Scheduler *scheduler, uint32_t position) {
    HdWarps *warps = &scheduler->warps;
    uint32_t ready = 0, waiting = 0;
    for (uint32_t i = 0; i < warps->count; i++) {
        const Warp *warp = &sm->warps[warps->slot[i]];
        uint64_t free = unit_free(sm, scheduler, scheduler->unit[i]);
        ready |= (uint32_t)(MAX(warp->ready, free) <= sm->now) << i;
        bool is_long = warp->ready == NEVER || warp->reason == STALL_LONG_SCOREBOARD;
        waiting |= (uint32_t)(is_long && warp->ready > sm->now) << i;
    }
    if (sm->is_perturbed) {
        uint64_t chance = scramble(sm->chip->options.seed + scramble(sm->now * 1024 + sm->index));
        uint32_t some = ready & (uint32_t)chance & (uint32_t)(chance >> 16);
        if (chance >> 62 == 0 && some) return first_lane(some);
    }
    if (!sm->policy) return position;
    warps->cycle = sm->now;
    warps->waiting_on_memory = waiting;
    uint32_t picked = sm->policy->pick(scheduler->policy_state, warps, ready);
    if (picked == HD_POLICY_NONE || (picked < warps->count && ready >> picked & 1)) return picked;
    Warp *blamed = &sm->warps[warps->slot[first_lane(ready)]];
    sm_fault(sm, blamed, 0,
             (SmFault){.kind = HD_FAULT_TRAP,
                       .detail = "the warp scheduler picked a warp that is not ready"});
    sm_schedule(sm, blamed);
    return HD_POLICY_NONE;
}

// Works out `wake` from the warps alone. A busy pipe is found when a warp tries it.
static inline uint32_t rebase(const Sm *sm, Scheduler *scheduler, const uint16_t *preferences) {
    uint64_t floor = MAX(sm->now, scheduler->free), origin = sm->quantum_start;
    for (uint32_t i = 0; i < SHORTS; i++) {
        uint64_t ready = i < scheduler->warps.count ? scheduler->ready[i] : NEVER;
        scheduler->wake[i] = (uint16_t)key_of(origin, MAX(ready, floor));
    }
    return first_key(&(Picker){.wake = shorts_at(scheduler->wake),
                               .preferences = preferences,
                               .last = scheduler->warps.last});
}

// Tries the warp at `position`, then runs ahead. Returns the scheduler's next key.
static inline uint32_t take_turn(Sm *sm, Picker *picker, uint32_t position, bool in_lockstep) {
    Scheduler *scheduler = picker->scheduler;
    uint32_t pipe = scheduler->unit[position];
    uint64_t free = unit_free(sm, scheduler, pipe);
    if (free <= sm->now && (sm->policy || sm->is_perturbed))
        position = consult(sm, scheduler, position);
    if (free <= sm->now && position != HD_POLICY_NONE) {
        issue(sm, picker, position);
    } else {
        picker->wake = shorts_at(scheduler->wake);
        picker->unit = shorts_at(scheduler->unit);
        if (free <= sm->now) scheduler->free = sm->now + 1;
        uint64_t floor = MAX(scheduler->free, sm->now);
        hold_pipe(picker, pipe, key_of(picker->origin, MAX(free, floor)),
                  key_of(picker->origin, floor));
    }
    // Another scheduler may release a barrier now, at the soonest.
    uint64_t limit = picker->end;
    if (scheduler->held) limit = MIN(limit, sm->now + sm->model->barrier_latency);
    bool waits = in_lockstep || sm->rescheduled >> (scheduler - sm->schedulers) & 1;
    shorts_store(scheduler->wake, picker->wake);
    shorts_store(scheduler->unit, picker->unit);
    return run_ahead(sm->warps, scheduler, picker->preferences, picker->origin,
                     waits ? 0 : key_of(picker->origin, limit));
}

// Orders the schedulers' keys by cycle, then by scheduler.
static inline uint32_t sm_key(uint32_t key, uint32_t index) {
    return key >> KEY_SHIFT << 6 | index << 4 | (key & KEY_POSITIONS);
}

// Fetching an SM's state at once beats missing line by line.
OUT_OF_LINE void sm_prefetch(Sm *sm) {
    prefetch_bytes(sm->schedulers, sizeof sm->schedulers);
    for (uint64_t rest = sm->used_slots; rest; rest &= rest - 1)
        prefetch_bytes(&sm->warps[__builtin_ctzll(rest)], offsetof(Warp, paths));
    sm->l1_is_prefetched = sm->l1_lookups > sm->l1_sets;
    if (sm->l1_is_prefetched) prefetch_bytes(sm->l1, sm->l1_sets * sizeof *sm->l1);
}

OUT_OF_LINE static void prefetch_first_rows(Sm *sm, uint64_t end) {
    // A backlog in the data path lets few of the warps that wait for it through.
    bool is_throttled = sm->data_path_free > sm->now + sm->model->l1_queue_cycles;
    for (Scheduler *scheduler = sm->schedulers; scheduler < sm->schedulers + SM_SCHEDULERS;
         scheduler++) {
        memset(scheduler->prefetched, 0, sizeof scheduler->prefetched);
        for (uint32_t i = 0; i < scheduler->warps.count; i++)
            if (scheduler->ready[i] < end && !(is_throttled && scheduler->unit[i] == UNIT_MEMORY))
                prefetch_rows(scheduler, i, &sm->warps[scheduler->warps.slot[i]]);
    }
}

static uint64_t next_event(const Sm *sm) {
    uint64_t next = NEVER;
    for (const Scheduler *scheduler = sm->schedulers; scheduler < sm->schedulers + SM_SCHEDULERS;
         scheduler++)
        for (uint32_t i = 0; i < SHORTS; i++)
            next = MIN(next, i < scheduler->warps.count ? scheduler->ready[i] : NEVER);
    return next;
}

OUT_OF_LINE void sm_run_timed(Sm *sm, uint64_t end) {
    Picker picker = {
        .preferences = preferences_of(sm->model), .origin = sm->quantum_start, .end = end};
    // Fibers wake each other sooner than a barrier would.
    bool in_lockstep = sm->policy || sm->is_perturbed || sm->recorder || sm->fibers;
    uint32_t keys[SM_SCHEDULERS] = {0};
    sm->l1_lookups = 0;
    sm->rescheduled = (1U << SM_SCHEDULERS) - 1;
    if (sm->is_cold) prefetch_first_rows(sm, end);
    for (;;) {
        EACH_LANE (i, sm->rescheduled)
            keys[i] = sm_key(rebase(sm, &sm->schedulers[i], picker.preferences), i);
        sm->rescheduled = 0;
        uint32_t key = MIN(MIN(keys[0], keys[1]), MIN(keys[2], keys[3])), index = key >> 4 & 3;
        if (picker.origin + (key >> 6) >= end) break;
        sm->now = picker.origin + (key >> 6);
        picker.scheduler = &sm->schedulers[index];
        keys[index] = sm_key(take_turn(sm, &picker, key & KEY_POSITIONS, in_lockstep), index);
    }
    sm->now = end;
    sm->next_event = next_event(sm);
}
