// Untimed accesses whose lanes have no pattern. Nothing needs their lines, so this only counts the
// different sectors and words, which takes far less than a footprint.
#include "sim/exec/marks.h"
#include "sim/exec/shared.h"
#include "sim/host/simd/rows.h"
#include "sim/memory/banks.h"
#include "sim/observe/overruns.h"
#include "sim/sm/step.h"

// Gives the access each lane's offset from `base`. Returns whether all are aligned, and end within
// `bytes`. A narrow address has no `high` row.
INLINE bool find_offsets(Access *access, const uint32_t *low, const uint32_t *high, HdAddress base,
                         uint64_t bytes) {
    if (bytes < access->size || bytes > INT32_MAX) return false;
    uint64_t shift = (uint64_t)(int64_t)access->step->inst.offset - base;
    Words faults = {0};
    UNROLLED_CHUNKS (first) {
        Words offset = words_at(low, first) + (uint32_t)shift, none = {0};
        Words fault = (Words)(offset > (uint32_t)bytes - access->size) |
                      ((offset + (uint32_t)base) & (access->size - 1));
        if (high)
            fault |=
                words_at(high, first) + (uint32_t)(shift >> 32) - (Words)(offset < (uint32_t)shift);
        faults |= words_merged(fault, none, access->mask, first);
        offset = words_merged(offset, none, access->mask, first);
        words_put(access->pattern->offsets.lane, first, offset);
        words_put(access->low, first, offset + (uint32_t)base % LINE_BYTES);
    }
    return words_are_zero(faults);
}

// The first lane in each piece of memory of this size.
INLINE uint32_t leaders(const Access *access, uint32_t bytes) {
    Row pieces;
    UNROLLED_CHUNKS (first) words_put(pieces.lane, first, words_at(access->low, first) / bytes);
    return row_firsts(&pieces, access->mask);
}

static Line lane_line(const Access *access, uint32_t lane) {
    return access->first_line + access->low[lane] / LINE_BYTES;
}

static bool meets_own_store(const StoreBuffer *stores, const Access *access) {
    EACH_LANE (lane, leaders(access, LINE_BYTES))
        if (store_buffer_find(stores, lane_line(access, lane))) return true;
    return false;
}

static void send_scattered_atomics(Sm *sm, SmWarp *warp, const Access *access) {
    StoreBuffer *stores = &sm->host.view->stores;
    uint32_t first = sm->traffic.atomics.count, words = (1U << MAX(access->size / 4, 1)) - 1;
    VECTOR_RESERVE(sm->arena, sm->traffic.atomics, first + WARP_SIZE);
    sm->traffic.atomics.count += atomics_prepare(sm->traffic.atomics.items + first, &warp->exec,
                                                 access, access->mask, access->allocation->host);
    for (uint32_t rest = access->mask, count; rest; first += count) {
        Line line = lane_line(access, first_lane(rest));
        TouchedLine *entry = store_buffer_touch(stores, line);
        store_buffer_note_atomic(stores, access->allocation->bit,
                                 access->allocation->address +
                                     access->pattern->offsets.lane[first_lane(rest)]);
        for (count = 0; rest && lane_line(access, first_lane(rest)) == line;
             count++, rest &= rest - 1)
            entry->atomic_words |= words << access->low[first_lane(rest)] / 4 % 32;
        l1_send_untimed_atomics(sm, warp, line, first, count);
    }
}

INLINE bool scatter_global(Sm *sm, SmWarp *warp, Access *access) {
    MemoryView *view = sm->host.view;
    const MachineInst *inst = &access->step->inst;
    const RecentAllocation *allocation = access->allocation =
        &view->allocations[access->step->allocation];
    bool must_wait = access->kind == ACCESS_ATOMIC
                         ? inst->result_count
                         : view->stores.updated_allocations & allocation->bit &&
                               global_meets_atomic(view, &warp->exec, access->step, access->mask);
    if (must_wait ||
        !find_offsets(access, warp_source(&warp->exec, inst, 0), warp_source(&warp->exec, inst, 1),
                      allocation->address, allocation->direct_bytes))
        return false;
    access->first_value = 2;
    access->first_line = line_of(allocation->address);
    if (access->kind == ACCESS_LOAD) {
        if (view->stores.allocations & allocation->bit && meets_own_store(&view->stores, access))
            return false;
        transfer_load(&warp->exec, access, allocation->host);
    } else if (access->kind == ACCESS_STORE) {
        global_store_scattered(view, &warp->exec, access);
    } else {
        send_scattered_atomics(sm, warp, access);
    }
    uint32_t lanes = lane_count(access->mask), sectors = leaders(access, SECTOR_BYTES);
    uint32_t places = sectors == access->mask ? lanes : lane_count(leaders(access, 4));
    count_global_sectors(warp, access->kind, lane_count(sectors),
                         MIN(places * MAX(access->size, 4), lanes * access->size));
    if (allocation->marks)
        EACH_LANE (lane, sectors)
            mark_part(allocation, &warp->exec, lane_line(access, lane), access->low[lane],
                      access->kind);
    return true;
}

INLINE bool scatter_shared(SmWarp *warp, Access *access) {
    Warp *exec = &warp->exec;
    const uint32_t *low = warp_source(exec, &access->step->inst, 0);
    const MachineObject *array =
        written_array(exec->grid->kernel, (uint32_t)(access->step - exec->steps), SPACE_SHARED);
    if (access->size > 4 || block_of(warp)->hazards ||
        (array && !find_offsets(access, low, NULL, array->start, array->bytes)) ||
        !find_offsets(access, low, NULL, 0, exec->grid->shared_bytes))
        return false;
    count_shared(warp, access->kind, (Passes){scattered_passes(exec, access), 1});
    access->bytes = exec->block->shared;
    shared_perform(exec, access);
    return true;
}

OUT_OF_LINE __attribute__((flatten)) bool sm_access_scattered(Sm *sm, SmWarp *warp,
                                                              const Step *step, uint32_t mask) {
    Pattern pattern;
    pattern.spread = SPREAD_SCATTERED;
    pattern.halves[0] = pattern.halves[1] = 0;
    Access access;
    access_open(&access, sm->host.view, step, step->access_kind, step->access_bytes);
    access.pattern = &pattern;
    access.mask = mask;
    Form form = step->inst.form;
    if (!(has_wide_address(form) ? scatter_global(sm, warp, &access)
                                 : form.space == SPACE_SHARED && scatter_shared(warp, &access)))
        return false;
    warp->exec.has_polled |= step->polls;
    step_counts(warp)->accessing_lanes += lane_count(mask);
    return true;
}
