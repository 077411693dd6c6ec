// Running, checking and counting the instructions of isa/bulk.h, and their groups and fences.
#include "sim/exec/bulk.h"
#include "sim/chip/cluster.h"
#include "sim/exec/marks.h"
#include "sim/memory/network.h"
#include "sim/memory/parcels.h"
#include "sim/observe/check.h"
#include "sim/observe/observer.h"
#include "sim/sm/copy_engine.h"
#include "sim/sm/hazards.h"
#include "sim/sm/mbarrier.h"
#include "sim/sm/step.h"

enum { GROUPS = 64 };      // that a warp can tell apart
enum { FENCE_PASSES = 4 }; // of the data path

// As on hardware, groups belong to the warp. The next in its slot counts on from there.
typedef struct {
    uint32_t committed;
    uint32_t marks[GROUPS]; // of the engine, at the latest commits
} BulkGroups;

typedef struct BulkUnit {
    BulkRuns runs;
    bool has_reduced;
    BulkGroups groups[SM_WARPS];
} BulkUnit;

static BulkUnit *unit_of(Sm *sm) {
    if (!sm->bulk) sm->bulk = ARENA_NEW(sm->arena, BulkUnit, 1);
    sm->bulk->runs.arena = sm->arena;
    return sm->bulk;
}

// Those who watch see a lane for each unit of a line.
static void watch_line(Sm *sm, SmWarp *warp, const Step *step, const Bulk *bulk, BulkRun part) {
    Row offsets;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) offsets.lane[lane] = lane * BULK_UNIT;
    part.global -= part.global % BULK_UNIT;
    Access access;
    access_open(&access, sm->host.view, step, step->access_kind, BULK_UNIT);
    access_select(&access, offsets.lane, (uint32_t)part.global,
                  (uint32_t)low_bits((uint32_t)divide_up(part.bytes, BULK_UNIT)));
    access.high = (uint32_t)(part.global >> 32);
    access.allocation = run_allocation(bulk, &part);
    access.bytes = run_bytes(bulk, &part);
    global_find_lines(&warp->exec, &access);
    watch_access(sm, warp, &access, SPACE_GLOBAL);
}

static void count_lines(Sm *sm, SmWarp *warp, const Step *step, const Bulk *bulk) {
    uint32_t sectors = 0;
    bool is_watched = sm_is_watched(sm);
    VECTOR_EACH (run, bulk->runs->all) {
        const RecentAllocation *allocation = run_allocation(bulk, run);
        sectors += (uint32_t)divide_up(run->global % SECTOR_BYTES + run->bytes, SECTOR_BYTES);
        for (BulkRun rest = *run; rest.bytes && (allocation->marks || is_watched);) {
            BulkRun part = run_take_line(&rest);
            uint32_t ends[] = {(uint32_t)part.global, (uint32_t)(part.global + part.bytes - 1)};
            for (size_t i = 0; allocation->marks && i < COUNT_OF(ends); i++)
                mark_part(allocation, &warp->exec, line_of(part.global), ends[i],
                          step->access_kind);
            if (is_watched) watch_line(sm, warp, step, bulk, part);
            is_watched = sm->observer_state; // a trace shows only the first line
        }
    }
    if (bulk_prefetches(bulk->form)) return;
    warp->counters->total.bulk_sectors[step->access_kind] += sectors;
    step_counts(warp)->requests += sectors != 0;
    step_counts(warp)->sectors += sectors;
}

static bool read_shared(Sm *sm, SmWarp *warp, uint32_t lane, const Bulk *bulk) {
    uint32_t span = box_span(&bulk->box);
    if (bulk_sends_shared(bulk->form))
        return hazards_async_read(sm, warp, lane, bulk->source, span);
    if (!bulk_writes_global(bulk->form)) return true;
    hazards_hold(warp, bulk->box.start, span, sm->bulk->groups[warp->exec.slot].committed);
    return hazards_async_read(sm, warp, lane, bulk->box.start, span);
}

static bool copy_lane(Sm *sm, SmWarp *warp, const Step *step, uint32_t lane, const Bulk *bulk) {
    if (!read_shared(sm, warp, lane, bulk)) return false;
    if (sm->is_checked) check_bulk(warp, step, lane, bulk);
    count_lines(sm, warp, step, bulk);
    bool needs_engine = sm->timed && !bulk_sends_values(bulk->form);
    uint64_t cycle = needs_engine ? NEVER
                     : sm->timed
                         ? MAX(sm->now, sm->l1.data_path_free) + sm->model->cluster_signal_latency
                         : sm->now;
    if (bulk_fills_shared(bulk->form) && !parcels_fill(sm, warp, lane, bulk, cycle)) return false;
    if (step->access_kind == ACCESS_STORE)
        bulk_store(bulk, sm->host.view, warp->exec.block->shared);
    if (step->access_kind == ACCESS_ATOMIC) parcels_reduce(sm, warp, bulk);
    sm->bulk->has_reduced |= step->access_kind == ACCESS_ATOMIC;
    if (needs_engine) engine_submit(sm, warp, bulk);
    return true;
}

static bool meets_atomics(const MemoryView *view, const BulkRuns *runs) {
    VECTOR_EACH (allocation, runs->allocations)
        if (allocation->bit & view->stores.updated_allocations) return true;
    return false;
}

static bool lanes_agree(const Warp *warp, const MachineInst *inst, uint32_t mask) {
    for (uint32_t i = 0; i < inst->source_count; i++) {
        const uint32_t *values = warp_source(warp, inst, i);
        EACH_LANE (lane, mask)
            if (values[lane] != values[first_lane(mask)]) return false;
    }
    return true;
}

static bool copy(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    BulkRuns *runs = &unit_of(sm)->runs;
    const MemoryView *view = sm->host.view;
    Bulk bulk;
    // A store that a whole warp asks for, as in CUTLASS's epilogues, is made once.
    if (mask && step->access_kind == ACCESS_STORE && lanes_agree(&warp->exec, &step->inst, mask))
        mask = 1U << first_lane(mask);
    bool must_wait = false;
    EACH_LANE (lane, view->stores.updated_allocations ? mask : 0)
        must_wait |=
            bulk_open(&bulk, runs, view, &warp->exec, step, lane) && meets_atomics(view, runs);
    if (!warp->exec.has_faulted && sm_replays_if(sm, warp, must_wait)) return false;
    if (bulk_sends_values(step->inst.form)) {
        uint32_t bytes = 4 * (step->inst.source_count - BULK_REST - 1U) * lane_count(mask);
        double cycles = (double)divide_up(bytes, SECTOR_BYTES) * sm->model->cluster_send_cycles;
        sm_other_passes(sm, warp, (uint32_t)cycles);
    }
    step_counts(warp)->accessing_lanes += lane_count(mask);
    EACH_LANE (lane, mask) {
        if (!warp->exec.has_faulted && bulk_open(&bulk, runs, view, &warp->exec, step, lane) &&
            copy_lane(sm, warp, step, lane, &bulk))
            continue;
        sm_stop_warp(sm, warp);
        return false;
    }
    if (sm->waiters) mbarriers_review(sm);
    return true;
}

static void commit(Sm *sm, const SmWarp *warp) {
    BulkGroups *groups = &unit_of(sm)->groups[warp->exec.slot];
    groups->marks[groups->committed++ % GROUPS] = engine_mark(sm);
}

// A reduction changes memory when the quantum ends.
static bool await_groups(Sm *sm, SmWarp *warp, const Step *step) {
    const BulkGroups *groups = &unit_of(sm)->groups[warp->exec.slot];
    uint32_t left = MIN(warp_source(&warp->exec, &step->inst, 0)[0], GROUPS - 1);
    bool may_reduce = sm->bulk->has_reduced && sm->status.has_parcels;
    if (sm_replays_if(sm, warp, step->inst.form.op == OP_BULK_WAIT && may_reduce)) return false;
    hazards_release(warp, groups->committed - left);
    if (sm->recorder)
        trace_pipeline(sm, block_of(warp), warp->exec.pc,
                       (TracePipelinePart){sm->now, .mbarrier = NONE, TRACE_GROUP_WAIT});
    if (!sm->timed) return true;
    warp_delay(sm, warp, sm->model->bulk_store_latency, STALL_LONG_SCOREBOARD);
    if (groups->committed > left)
        engine_await(sm, warp, groups->marks[(groups->committed - left - 1) % GROUPS]);
    return true;
}

static void fence_proxy(Sm *sm, SmWarp *warp, Space space) {
    if (space != SPACE_GLOBAL) hazards_fence(warp);
    sm_other_passes(sm, warp, FENCE_PASSES);
    if (!sm->timed) return;
    warp_stall_until(warp, MAX(sm->now, sm->l1.data_path_free) + sm->model->proxy_fence_cycles,
                     STALL_MEMBAR);
    if (space != SPACE_SHARED) warp_delay(sm, warp, sm->model->fence_cycles, STALL_MEMBAR);
}

bool sm_bulk(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    switch (step->inst.form.op) {
    case OP_BULK_COMMIT: commit(sm, warp); return true;
    case OP_BULK_WAIT:
    case OP_BULK_WAIT_READ: return await_groups(sm, warp, step);
    case OP_PROXY_FENCE: fence_proxy(sm, warp, step->inst.form.space); return true;
    case OP_MAP_ACQUIRE: return true;
    case OP_MAP_PREFETCH:
        EACH_LANE (lane, sm->timed ? mask : 0)
            engine_fetch_map(sm, warp->exec.grid, wide_address(&warp->exec, &step->inst, lane));
        return true;
    default: return copy(sm, warp, step, mask);
    }
}
