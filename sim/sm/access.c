// The load/store unit. In each space, sim/exec/ locates and performs an access, and its record is
// checked, counted and timed.
#include "sim/exec/marks.h"
#include "sim/exec/shared.h"
#include "sim/exec/strays.h"
#include "sim/host/prefetch.h"
#include "sim/host/simd/rows.h"
#include "sim/memory/banks.h"
#include "sim/memory/network.h"
#include "sim/observe/check.h"
#include "sim/observe/observer.h"
#include "sim/observe/overruns.h"
#include "sim/remedy/remedy.h"
#include "sim/sm/hazards.h"
#include "sim/sm/step.h"

static void count_request(const SmWarp *warp, uint32_t sectors) {
    step_counts(warp)->requests++;
    step_counts(warp)->sectors += sectors;
}

void count_global_sectors(const SmWarp *warp, AccessKind kind, uint32_t sectors, uint32_t bytes) {
    Counts *counts = &warp->counters->total;
    counts->global_requests[kind]++;
    counts->global_sectors[kind] += sectors;
    counts->global_bytes[kind] += bytes;
    count_request(warp, sectors);
}

void count_shared(const SmWarp *warp, AccessKind kind, Passes passes) {
    Counts *counts = &warp->counters->total;
    counts->shared_requests[kind]++;
    counts->shared_wavefronts[kind] += passes.taken;
    counts->bank_conflicts[kind] += passes.taken - passes.needed;
    step_counts(warp)->wavefronts += passes.taken;
    step_counts(warp)->conflicts += passes.taken - passes.needed;
}

void count_global(const SmWarp *warp, const Access *access) {
    count_global_sectors(warp, access->kind, access->pattern->sectors, access->pattern->bytes);
    mark_lines(&warp->exec, access);
}

OUT_OF_LINE static void send_atomics(Sm *sm, SmWarp *warp, const Access *access) {
    uint32_t first = sm->traffic.atomics.count;
    VECTOR_RESERVE(sm->arena, sm->traffic.atomics, first + WARP_SIZE);
    global_atomics(sm->host.view, &warp->exec, access, sm->traffic.atomics.items + first);
    sm->traffic.atomics.count += lane_count(access->mask);
    l1_atomics(sm, warp, access, first);
}

static void time_global(Sm *sm, SmWarp *warp, const Access *access, Completion completion) {
    if (access->step->remedy == FINDING_COALESCING)
        remedy_coalesce(sm, warp, access, completion);
    else
        l1_access(sm, warp, access, completion);
}

static void access_global(Sm *sm, SmWarp *warp, Access *access, Completion completion) {
    MemoryView *view = sm->host.view;
    if (!global_locate(view, &warp->exec, access)) return;
    if (sm->is_checked) check_global(view, warp, access);
    count_global(warp, access);
    switch (access->kind) {
    case ACCESS_LOAD:
        // The host fetches the data while the load is timed.
        prefetch_next_warp(access);
        if (sm->timed) {
            prefetch_data(access);
            time_global(sm, warp, access, completion);
        }
        global_load(view, &warp->exec, access);
        break;
    case ACCESS_STORE:
        global_store(view, &warp->exec, access);
        if (sm->timed) time_global(sm, warp, access, completion);
        break;
    default: send_atomics(sm, warp, access);
    }
}

// An access that is located in the block's own memory.
static void access_own_block(Sm *sm, SmWarp *warp, const Access *access, Completion completion) {
    if (block_of(warp)->hazards && !hazards_access(sm, warp, access)) return;
    if (sm->is_checked) check_shared(warp, access, warp->exec.block->rank);
    if (access->kind != ACCESS_LOAD) check_overrun(sm, warp, access, SPACE_SHARED);
    shared_perform(&warp->exec, access);

    Passes passes = shared_passes(&warp->exec, access);
    count_shared(warp, access->kind, passes);
    if (!sm->timed || (access->kind == ACCESS_ATOMIC && takes_tries(access->step))) return;

    uint32_t taken = timed_passes(access->step, passes);
    uint64_t start = sm_use_data_path(sm, &warp->counters->total, taken);
    uint32_t latency = sm->model->latency[UNIT_MEMORY] + (taken - 1) * sm->model->wavefront_latency;
    if (access->step->inst.result_count)
        completion_at(sm, warp, completion, start + latency, false);
}

// A cluster's shared memory takes one block's lanes at a time.
OUT_OF_LINE static void access_cluster(Sm *sm, SmWarp *warp, const Access *access,
                                       Completion completion) {
    Access part;
    for (uint32_t rest = access->mask; rest; rest &= ~part.mask) {
        uint32_t rank = shared_locate_ranked(sm->arena, &warp->exec, access, rest, &part);
        if (rank == NONE) return;
        if (rank == warp->exec.block->rank)
            access_own_block(sm, warp, &part, completion);
        else
            network_send(sm, warp, &part, rank, completion);
    }
}

static void access_shared(Sm *sm, SmWarp *warp, Access *access, Completion completion) {
    if (access_is_ranked(&warp->exec, access))
        access_cluster(sm, warp, access, completion);
    else if (shared_locate(&warp->exec, access))
        access_own_block(sm, warp, access, completion);
}

OUT_OF_LINE static void access_local(Sm *sm, SmWarp *warp, Access *access, Completion completion) {
    Footprint footprint;
    if (!local_locate(&warp->exec, access, &footprint)) return;
    if (sm->is_checked) check_local(warp, access);
    if (access->kind != ACCESS_LOAD) check_overrun(sm, warp, access, SPACE_LOCAL);
    local_perform(&warp->exec, access);
    uint32_t sectors = footprint_find_sectors(&footprint);
    warp->counters->total.local_sectors[access->kind] += sectors;
    count_request(warp, sectors);
    if (sm->timed && access->step->remedy == FINDING_LOCAL_ARRAY)
        remedy_local(sm, warp, access, completion);
    else if (sm->timed)
        l1_access(sm, warp, access, completion);
    access->footprint = NULL;
}

OUT_OF_LINE static void access_constant(Sm *sm, SmWarp *warp, Access *access, Space space,
                                        Completion completion) {
    if (!constant_locate(&warp->exec, access, space)) return;
    transfer_load(&warp->exec, access, access->bytes);
    if (sm->timed)
        completion_at(sm, warp, completion, constant_serve(sm, warp, access, space), false);
}

OUT_OF_LINE static void access_space(Sm *sm, SmWarp *warp, Access *access, Space space,
                                     Completion completion) {
    switch (space) {
    case SPACE_SHARED: access_shared(sm, warp, access, completion); break;
    case SPACE_LOCAL: access_local(sm, warp, access, completion); break;
    case SPACE_CONST:
    case SPACE_PARAM: access_constant(sm, warp, access, space, completion); break;
    default: access_global(sm, warp, access, completion);
    }
    watch_access(sm, warp, access, space);
}

// With --check none, a lane that strays a little is done with. It then remains as the access's
// mask.
OUT_OF_LINE static bool excuse(Sm *sm, SmWarp *warp, Access *access) {
    if (!sm->chip->options.check_none || !fault_is_stray(&sm->chip->memory, &warp->exec))
        return false;
    stray_perform(sm->host.view, &warp->exec, access);
    check_stray(sm, warp);
    warp->exec.has_faulted = false;
    access->mask = 1U << warp->exec.fault.lane;
    return true;
}

// Global memory takes one allocation's lanes at a time, and generic addresses one space's.
OUT_OF_LINE static void access_in_parts(Sm *sm, SmWarp *warp, Access *access, uint32_t mask,
                                        Completion completion) {
    const MachineInst *inst = &access->step->inst;
    for (uint32_t rest = mask; rest && !warp->exec.has_faulted; rest &= ~access->mask) {
        Space space = inst->form.space;
        if (has_wide_address(inst->form)) {
            access_select_wide(access, &warp->exec, rest);
            space = access_wide_space(access);
        } else {
            access_select(access, warp_source(&warp->exec, inst, 0), (uint32_t)inst->offset, rest);
        }
        access_space(sm, warp, access, space, completion);
        if (warp->exec.has_faulted) excuse(sm, warp, access);
    }
}

bool sm_replays_if(Sm *sm, SmWarp *warp, bool must_wait) {
    warp->is_replaying = must_wait && !warp->is_replaying;
    if (!warp->is_replaying) return false;
    sm_take_back_step(warp, STALL_LONG_SCOREBOARD);
    sm_hold_for_quantum(sm, warp, STALL_LONG_SCOREBOARD);
    return true;
}

// Program order: an access waits for this SM's pending atomics on its words. It waits only once,
// since later atomics cannot be earlier in the program.
OUT_OF_LINE bool sm_waits_for_atomics(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    const MemoryView *view = sm->host.view;
    return sm_replays_if(sm, warp,
                         view->stores.updated_allocations && !warp->is_replaying &&
                             global_meets_atomic(view, &warp->exec, step, mask));
}

static bool access_wide(Sm *sm, SmWarp *warp, Access *access, uint32_t mask,
                        Completion completion) {
    if ((sm->host.view->stores.updated_allocations || warp->is_replaying) &&
        access->kind != ACCESS_ATOMIC && sm_waits_for_atomics(sm, warp, access->step, mask))
        return false;
    if (access->step->inst.form.space == SPACE_GLOBAL && !sm_is_watched(sm)) {
        access_select_wide(access, &warp->exec, mask);
        access_global(sm, warp, access, completion);
        mask &= ~access->mask;
    }
    if (mask) access_in_parts(sm, warp, access, mask, completion);
    return true;
}

bool sm_access_into(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask, Completion completion) {
    const MachineInst *inst = &step->inst;
    Space space = inst->form.space;
    Access access;
    access_open(&access, sm->host.view, step, step->access_kind, step->access_bytes);
    if (has_wide_address(inst->form)) {
        if (!access_wide(sm, warp, &access, mask, completion)) return false;
    } else {
        access_select(&access, warp_source(&warp->exec, inst, 0), (uint32_t)inst->offset, mask);
        if (space == SPACE_SHARED && !sm_is_watched(sm))
            access_shared(sm, warp, &access, completion);
        else
            access_space(sm, warp, &access, space, completion);
    }
    warp->exec.has_polled |= step->polls;
    step_counts(warp)->accessing_lanes += lane_count(mask);
    if (!warp->exec.has_faulted) return true;
    if (excuse(sm, warp, &access))
        access_in_parts(sm, warp, &access, mask & ~access.mask, completion);
    if (!warp->exec.has_faulted) return true;
    sm_stop_warp(sm, warp);
    return false;
}

// The two common spaces are inlined here.
OUT_OF_LINE __attribute__((flatten)) bool sm_access(Sm *sm, SmWarp *warp, const Step *step,
                                                    uint32_t mask) {
    return sm_access_into(sm, warp, step, mask, step->inst.scoreboard);
}
