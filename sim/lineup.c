// A scheduler's warps coming, going and waking.
#include "sim/picker.h"
#include "sim/waits.h"

void sm_open_schedulers(Sm *sm) {
    // Signed bytes wrap, so one comparison finds the warps at distances from `first` to `last`.
    bool rotates = sm->model->warp_scheduler == WARP_SCHEDULER_LRR;
    uint32_t first = rotates ? 1 : 0, last = rotates ? BYTES : 0;
    sm->preference = (Preference){bytes_counting() + bytes_of(INT8_MIN - first),
                                  (SignedBytes)bytes_of(INT8_MIN + last - first)};
    for (uint32_t i = 0; i < SM_SCHEDULERS; i++)
        for (uint32_t position = 0; position < HD_POLICY_WARPS; position++)
            sm->schedulers[i].ready[position] = NEVER;
}

void sm_schedule(Sm *sm, Warp *warp) {
    // A fiber may end before its loads into shared rows are answered.
    if (!sm->timed || !warp->live) return;
    Scheduler *scheduler = sm_scheduler(sm, warp);
    const Step *step = &warp->steps[warp->pc];
    scheduler->held &= ~(UINT64_C(1) << warp->slot);
    warp_find_ready(scheduler, warp, step);
    bool has_fetched = warp->deferred || warp->pc / FETCH_STEPS == warp->fetched;
    warp->private_end = has_fetched ? find_private_end(sm, warp, step) : 0;
    lineup_set_step(&scheduler->lineup, (Bytes)(bytes_of(warp->position) == bytes_counting()),
                    bytes_of(step->pipe), step);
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
    scheduler->seated[warp->position] = warp;
    warps->born[warp->position] = start;
    if (warps->last == warps->count++) warps->last++;
    if (sm->policy && sm->policy->started) sm->policy->started(scheduler->policy_state, warp->slot);
    sm_schedule(sm, warp);
}

void sm_dismiss_warp(Sm *sm, Warp *warp) {
    if (!sm->timed) return;
    Scheduler *scheduler = sm_scheduler(sm, warp);
    HdWarps *warps = &scheduler->warps;
    uint32_t count = warps->last = --warps->count;
    for (uint32_t i = warp->position; i < count; i++) {
        scheduler->ready[i] = scheduler->ready[i + 1];
        warps->born[i] = warps->born[i + 1];
        warps->slot[i] = warps->slot[i + 1];
        scheduler->seated[i] = scheduler->seated[i + 1];
        scheduler->seated[i]->position = (uint8_t)i;
    }
    scheduler->ready[count] = NEVER;

    Lineup *lineup = &scheduler->lineup;
    Bytes from = (bytes_counting() - (Bytes)(bytes_counting() >= warp->position)) % BYTES;
    lineup->pipe = bytes_look_up(lineup->pipe, from);
    lineup->interval = bytes_look_up(lineup->interval, from);
    lineup->stall = bytes_look_up(lineup->stall, from);
    lineup->next_pipe = bytes_look_up(lineup->next_pipe, from);
    scheduler->held &= ~(UINT64_C(1) << warp->slot);
    sm->rescheduled |= 1U << (scheduler - sm->schedulers);
}
