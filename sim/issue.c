// The warp schedulers of a timed SM: who issues in each cycle, and why the others wait.
#include <stddef.h>

#include "sim/chip.h"
#include "sim/trace.h"

enum { ALL_SCOREBOARDS = (1 << (SCOREBOARDS + 1)) - 1 };

static inline int16_t relative(const Sm *sm, uint64_t cycle) {
    return (int16_t)(cycle <= sm->quantum_start ? 0 : MIN(cycle - sm->quantum_start, INT16_MAX));
}

// Other warps issue before this one does again, which gives the host time to fetch its registers.
static inline void prefetch_rows(const Warp *warp, const Step *step) {
    for (uint32_t i = 0; i < COUNT_OF(step->rows); i++) {
        const Row *row = &warp->file.registers[step->rows[i]];
        __builtin_prefetch(&row->lane[0]);
        __builtin_prefetch(&row->lane[WARP_SIZE / 2]);
    }
}

static inline void schedule(Sm *sm, Scheduler *scheduler, Warp *warp) {
    const Step *step = &warp->steps[warp->pc];
    uint64_t ready = warp->stalled_until;
    uint32_t waits = step->inst.waits;
    bool drains =
        step->action == ACTION_EXIT && warp_guarded(warp, &step->inst, warp->mask) == warp->live;
    if (drains) waits = ALL_SCOREBOARDS;
    EACH_LANE (i, waits) {
        if (warp->scoreboards[i] <= ready) continue;
        ready = warp->scoreboards[i];
        warp->reason =
            warp->long_scoreboards >> i & 1 ? STALL_LONG_SCOREBOARD : STALL_SHORT_SCOREBOARD;
    }
    if (drains) warp->reason = STALL_DRAIN;
    if (warp->is_held || waits & warp->unanswered_mask) ready = NEVER;
    warp->ready = scheduler->ready[warp->position] = ready;
    shorts_set(scheduler->wake, warp->position, relative(sm, ready));
    scheduler->unit[warp->position] = step->pipe;
    prefetch_rows(warp, step);
}

void sm_schedule(Sm *sm, Warp *warp) {
    // A fiber may end before its loads into shared rows are answered.
    if (!sm->timed || !warp->live) return;
    Scheduler *scheduler = sm_scheduler(sm, warp);
    schedule(sm, scheduler, warp);
    scheduler->next = MIN(scheduler->next, warp->ready);
}

void sm_wake(Sm *sm, Warp *warp, uint64_t cycle) {
    warp->is_held = false;
    warp->stalled_until = MAX(warp->stalled_until, cycle);
    sm_schedule(sm, warp);
}

void sm_admit_warp(Sm *sm, Warp *warp, uint64_t start) {
    warp->issued = start;
    warp->stalled_until = start + sm->model->warp_start_cycles;
    warp->stall_reason = STALL_NO_INSTRUCTION;
    if (!sm->timed) return;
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
        scheduler->wake[i] = scheduler->wake[i + 1];
        scheduler->unit[i] = scheduler->unit[i + 1];
        scheduler->ready[i] = scheduler->ready[i + 1];
        warps->born[i] = warps->born[i + 1];
        warps->slot[i] = warps->slot[i + 1];
        sm->warps[warps->slot[i]].position = (uint8_t)i;
    }
    scheduler->wake[warps->count] = INT16_MAX;
}

// Shares out the cycles since the warp last issued.
static inline void account(Sm *sm, const Scheduler *scheduler, const Warp *warp, const Step *step) {
    Tally *tally = sm_tally(sm, warp->grid);
    uint64_t *stalls = tally->counts.stalls, now = sm->now;
    stalls[warp->stall_reason] += warp->stalled_until - warp->issued;
    stalls[warp->reason] += warp->ready - warp->stalled_until;
    // While a pipe is contended, it refuses the warp in all but one cycle of each interval.
    uint64_t contended = MIN(MAX(scheduler->pipe_free[step->pipe], warp->ready), now) - warp->ready;
    uint64_t throttled =
        step->interval == 1 ? 0 : contended - (step->interval == 2) * (contended / 2);
    stalls[step->pipe == UNIT_MEMORY ? STALL_MEMORY_PIPE : STALL_MATH_PIPE] += throttled;
    stalls[STALL_NOT_SELECTED] += now - warp->ready - throttled;

    StepTally *counted = &tally->steps[warp->pc];
    counted->instructions++;
    counted->lanes += lane_count(warp->mask);
    counted->warp_cycles += now + 1 - warp->issued;
}

static inline void issue(Sm *sm, Scheduler *scheduler, uint32_t position) {
    Warp *warp = &sm->warps[scheduler->warps.slot[position]];
    const Step *step = &warp->steps[warp->pc];
    const MachineInst *inst = &step->inst;
    uint64_t now = sm->now;
    if (__builtin_expect(sm->recorder != NULL, 0)) trace_issue(sm, scheduler, warp);
    account(sm, scheduler, warp, step);
    sm->work++;
    scheduler->warps.last = position;
    scheduler->pipe_free[step->pipe] = now + step->interval;
    warp->issued = now + 1;
    warp->stalled_until = now + inst->stall;
    warp->stall_reason = STALL_WAIT;

    uint32_t mask = warp_guarded(warp, inst, warp->mask);
    if (step->action == ACTION_COMPUTE) {
        if (mask) inst->run(&warp->file, inst, mask);
        if (inst->scoreboard != NO_SCOREBOARD) warp_expect(warp, inst, now + step->latency, false);
        warp->pc++;
        if (step[1].is_join & (warp->join_count != 0)) warp_settle(sm, warp);
    } else {
        warp_execute(sm, warp, step, mask);
        if (!warp->live) return;
    }
    if (warp->pc / FETCH_STEPS != warp->fetched) warp_fetch(sm, warp);
    schedule(sm, scheduler, warp);
}

static inline uint64_t unit_free(const Sm *sm, const Scheduler *scheduler, uint32_t unit) {
    uint64_t free = scheduler->pipe_free[unit];
    if (unit != UNIT_MEMORY) return free;
    uint64_t queue = sm->model->l1_queue_cycles;
    return MAX(free + queue, sm->data_path_free) - queue;
}

// The two policies that are cheap enough to try on every cycle.
static inline uint32_t choose(const Sm *sm, const Scheduler *scheduler, uint32_t ready) {
    bool rotates = sm->model->warp_scheduler == WARP_SCHEDULER_LRR;
    uint32_t preferred = ready & (rotates ? ~1U : 1U) << scheduler->warps.last;
    return first_lane(preferred ? preferred : ready);
}

// The choice of any other policy, or of a seed.
static uint32_t consult(Sm *sm, Scheduler *scheduler, uint32_t ready) {
    HdWarps *warps = &scheduler->warps;
    uint32_t waiting = 0;
    for (uint32_t i = 0; i < warps->count; i++) {
        const Warp *warp = &sm->warps[warps->slot[i]];
        if (unit_free(sm, scheduler, scheduler->unit[i]) > sm->now) ready &= ~(1U << i);
        bool is_long = warp->ready == NEVER || warp->reason == STALL_LONG_SCOREBOARD;
        waiting |= (uint32_t)(is_long && warp->ready > sm->now) << i;
    }
    if (sm->is_perturbed) {
        uint64_t chance = scramble(sm->chip->options.seed + scramble(sm->now * 1024 + sm->index));
        uint32_t some = ready & (uint32_t)chance & (uint32_t)(chance >> 16);
        if (chance >> 62 == 0 && some) return first_lane(some);
    }
    if (!sm->policy) return choose(sm, scheduler, ready);
    warps->cycle = sm->now;
    warps->waiting_on_memory = waiting;
    uint32_t position = sm->policy->pick(scheduler->policy_state, warps, ready);
    if (position == HD_POLICY_NONE || (position < warps->count && ready >> position & 1))
        return position;
    sm_fault(sm, &sm->warps[warps->slot[first_lane(ready)]], 0,
             (SmFault){.kind = HD_FAULT_TRAP,
                       .detail = "the warp scheduler picked a warp that is not ready"});
    return first_lane(ready);
}

// Issues one instruction if a warp can, and notes when the scheduler may next.
static inline void try_issue(Sm *sm, Scheduler *scheduler, uint64_t end) {
    int16_t cycle = (int16_t)(sm->now - sm->quantum_start);
    uint32_t ready = shorts_below(scheduler->wake, (int16_t)(cycle + 1));
    uint64_t next = end;
    for (uint32_t left = ready; left;) {
        uint32_t position = choose(sm, scheduler, left);
        uint64_t free = unit_free(sm, scheduler, scheduler->unit[position]);
        if (free > sm->now) {
            left &= ~bytes_equal(scheduler->unit, scheduler->unit[position]);
            next = MIN(next, free);
            continue;
        }
        if (sm->policy || sm->is_perturbed) position = consult(sm, scheduler, ready);
        if (position != HD_POLICY_NONE) issue(sm, scheduler, position);
        if (ready & (ready - 1) || position == HD_POLICY_NONE) {
            scheduler->next = sm->now + 1;
            return;
        }
        next = end;
        break;
    }
    scheduler->next = MIN(next, sm->quantum_start + shorts_least_above(scheduler->wake, cycle));
}

static uint64_t rebase(Sm *sm, Scheduler *scheduler) {
    uint64_t first = NEVER;
    for (uint32_t i = 0; i < HD_POLICY_WARPS; i++) {
        uint64_t ready = i < scheduler->warps.count ? scheduler->ready[i] : NEVER;
        scheduler->wake[i] = relative(sm, ready);
        first = MIN(first, ready);
    }
    EACH_LANE (i, shorts_below(scheduler->wake, (int16_t)sm->model->quantum)) {
        const Warp *warp = &sm->warps[scheduler->warps.slot[i]];
        prefetch_rows(warp, &warp->steps[warp->pc]);
    }
    return MAX(first, sm->quantum_start);
}

static uint64_t earliest(const Sm *sm) {
    uint64_t next = NEVER;
    for (uint32_t i = 0; i < SM_SCHEDULERS; i++) next = MIN(next, sm->schedulers[i].next);
    return next;
}

static void prefetch_bytes(const void *start, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch((const char *)start + offset, 1, 2);
}

// The other SMs have pushed this one out of the host's cache. Fetching it at once beats missing
// line by line.
void sm_prefetch(const Sm *sm) {
    for (uint64_t rest = sm->used_slots; rest; rest &= rest - 1)
        prefetch_bytes(&sm->warps[__builtin_ctzll(rest)], offsetof(Warp, local));
    if (sm->l1_lookups > sm->l1_sets / 2) prefetch_bytes(sm->l1, sm->l1_sets * sizeof *sm->l1);
}

VECTORISED void sm_run_timed(Sm *sm, uint64_t end) {
    sm->l1_lookups = 0;
    for (uint32_t i = 0; i < SM_SCHEDULERS; i++)
        sm->schedulers[i].next = rebase(sm, &sm->schedulers[i]);
    while ((sm->now = earliest(sm)) < end && !sm->fault.kind) {
        uint32_t due = 0;
        for (uint32_t i = 0; i < SM_SCHEDULERS; i++)
            due |= (uint32_t)(sm->schedulers[i].next == sm->now) << i;
        EACH_LANE (i, due) try_issue(sm, &sm->schedulers[i], end);
    }
    sm->next_event = NEVER;
    for (const Scheduler *scheduler = sm->schedulers; scheduler < sm->schedulers + SM_SCHEDULERS;
         scheduler++)
        for (uint32_t i = 0; i < scheduler->warps.count; i++)
            sm->next_event = MIN(sm->next_event, scheduler->ready[i]);
}
