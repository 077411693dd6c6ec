// An SM's life: opening it, its quanta, and holding its warps between them.
#include "sim/chip/chip.h"
#include "sim/exec/services.h"
#include "sim/nested/nest.h"
#include "sim/observe/check.h"
#include "sim/regroup/regroup.h"
#include "sim/sm/copy_engine.h"
#include "sim/sm/mbarrier.h"
#include "sim/sm/step.h"

enum { QUANTUM_STEPS = 4096 }; // of a warp in a functional run

void sm_open(Sm *sm) {
    Chip *chip = sm->chip;
    const GpuModel *model = sm->model;
    sm->arena = arena_child(chip->arena);
    sm->warps = POOL_NEW(&chip->pool, SmWarp, model->max_warps);
    sm->blocks = POOL_NEW(&chip->pool, SmBlock,
                          chip->options.remedies.count ? model->max_warps : model->max_blocks);
    l1_open(sm);
    sm->traffic.outboxes = ARENA_NEW(sm->arena, Outbox, chip->threads.limit);
    fetch_open(sm);
    sm_open_schedulers(sm);
    if (chip->options.regrouping.kind) regroup_open(sm);
    const HdObserver *observer = chip->options.policies.observer;
    if (observer)
        sm->observer_state = policy_open(sm->arena, &chip->policy_host, POLICY_OBSERVER, sm->index,
                                         observer->state_bytes);
}

void sm_begin_quantum(Sm *sm) {
    const Chip *chip = sm->chip;
    if (sm->status.has_traffic) l1_take_answers(sm);
    sm->timed = chip->mode == CHIP_TIMED;
    if (chip->mode == CHIP_FUNCTIONAL) sm->horizon = chip->now + QUANTUM_STEPS * EVEN_STEP_CYCLES;
    sm->traffic.outbox_count = chip->threads.size;
    sm->now = sm->quantum_start = chip->now;
    for (; sm->status.waking; sm->status.waking &= sm->status.waking - 1)
        sm_wake(sm, &sm->warps[__builtin_ctzll(sm->status.waking)], chip->now);
    if (sm->engine && sm->timed) engine_begin_quantum(sm);
    if (sm->waiters) mbarriers_review(sm);
    if (!sm->timed) return;
    l1_begin_quantum(sm);
    if (chip->options.regrouping.kind) regroup_begin_quantum(sm);
    VECTOR_EACH (arrival, sm->residency.arrivals) sm_start_block(sm, arrival);
    sm->residency.arrivals.count = 0;
}

static bool changes_host_memory(const StoreBuffer *stores) {
    VECTOR_EACH (index, stores->touched) {
        const TouchedLine *entry = &stores->table[*index];
        if (entry->pending == NONE || entry->line < line_of(HOST_HEAP_BASE)) continue;
        const PendingLine *pending = &stores->lines.items[entry->pending];
        uint8_t before[LINE_BYTES], after[LINE_BYTES];
        memcpy(before, pending->target, LINE_BYTES);
        memcpy(after, before, LINE_BYTES);
        pending_overlay(pending, 0, LINE_BYTES, after);
        if (memcmp(before, after, LINE_BYTES) != 0) return true;
    }
    return false;
}

// The host may answer a signal by undoing it, so memory at a launch's end does not show them all.
static void note_signals(const Sm *sm) {
    Memory *memory = &sm->chip->memory;
    if (sm->chip->repeats && memory_is_shared_with_host(memory) &&
        changes_host_memory(&sm->host.view->stores))
        __atomic_fetch_add(&memory->host_writes, 1, __ATOMIC_RELAXED);
}

uint64_t sm_run_quantum(Sm *sm) {
    uint64_t latest = 0;
    uint32_t first_store = sm->host.view->stores.lines.count;
    store_buffer_forget(&sm->host.view->stores);
    if (sm->timed)
        sm_run_timed(sm, sm->now + sm->model->quantum);
    else
        latest = sm_run_functional(sm);
    if (sm->waiters) sm->status.next_event = MIN(sm->status.next_event, mbarriers_deadline(sm));
    note_signals(sm);
    l1_send_stores(sm, first_store);
    sm->usage.instructions += sm->host.work;
    return latest;
}

void sm_serve(Sm *sm) {
    for (; sm->status.serving && !sm->fault.warp; sm->status.serving &= sm->status.serving - 1) {
        SmWarp *warp = &sm->warps[__builtin_ctzll(sm->status.serving)];
        if (warp->exec.steps[warp->exec.pc].inst.form.mode == MODE_DEVICE_CALL) {
            uint64_t accepted = nest_serve(sm->chip, &warp->exec);
            warp->stalled_until = MAX(warp->stalled_until, accepted);
        } else {
            Printed printed = warp_serve(&warp->exec, &sm->chip->memory, sm->chip->output);
            if (sm->is_checked) check_printed(warp, printed);
        }
        if (warp->exec.has_faulted) sm_stop_warp(sm, warp);
        if (warp->exec.join_count) sm_settle(sm, warp);
    }
}

void sm_hold_for_quantum(Sm *sm, SmWarp *warp, Stall reason) {
    warp->is_held = true;
    warp->stall_reason = (uint8_t)reason;
    sm->status.waking |= UINT64_C(1) << warp->exec.slot;
}

OUT_OF_LINE void sm_stop_warp(Sm *sm, SmWarp *warp) {
    warp->is_held = true;
    if (!sm->fault.warp) sm->fault = (SmFault){warp, sm->now};
}

void sm_fault(Sm *sm, SmWarp *warp, uint32_t lane, Fault fault) {
    warp_fault(&warp->exec, lane, fault);
    sm_stop_warp(sm, warp);
}
