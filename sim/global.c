// Global memory as one SM sees it: as it stood when the quantum began, plus the SM's own stores.
#include <string.h>

#include "sim/access.h"
#include "sim/check.h"
#include "sim/chip.h"

static HdAddress lane_address(const Access *access, uint32_t low) {
    return (uint64_t)access->high << 32 | low;
}

static bool holds(const RecentAllocation *allocation, HdAddress address, uint32_t size) {
    uint64_t offset = address - allocation->address;
    return offset < allocation->bytes && size <= allocation->bytes - offset;
}

// Finds the first lane's allocation, and narrows the access to the lanes within it.
static const RecentAllocation *resolve(Sm *sm, const Warp *warp, Access *access) {
    RecentAllocation *recent = &sm->recent[warp->pc % RECENT_ALLOCATIONS];
    if (access->is_aligned && holds(recent, lane_address(access, access->least), access->size) &&
        holds(recent, lane_address(access, access->most), access->size))
        return recent;
    const HeapBlock *block =
        memory_find(&sm->chip->memory, lane_address(access, access->low[first_lane(access->mask)]));
    *recent = (RecentAllocation){0};
    if (block)
        *recent =
            (RecentAllocation){block->allocation.address, block->allocation.bytes, block->backing};
    uint32_t within = 0;
    EACH_LANE (lane, access->mask) {
        HdAddress address = lane_address(access, access->low[lane]);
        bool is_inside = holds(recent, address, access->size);
        within |= (uint32_t)is_inside << lane;
        if (is_inside ? (address & (access->size - 1)) == 0 : within != 0) continue;
        sm_fault(sm, warp, lane,
                 (SmFault){.kind = is_inside ? HD_FAULT_MISALIGNED : HD_FAULT_ADDRESS,
                           .address = address,
                           .space = SPACE_GLOBAL});
        return NULL;
    }
    if (within != access->mask) {
        Row low;
        memcpy(low.lane, access->low, sizeof low);
        access_select(access, low.lane, 0, within);
    }
    return recent;
}

static uint8_t *host_bytes(const RecentAllocation *allocation, HdAddress address) {
    return allocation->backing->bytes + (address - allocation->address);
}

static uint64_t allocation_bit(const RecentAllocation *allocation) {
    return UINT64_C(1) << allocation->backing->serial % 64;
}

static void overlay_own_stores(Sm *sm, Warp *warp, const Access *access, const Footprint *footprint,
                               const RecentAllocation *allocation) {
    Line first = line_of(lane_address(access, 0));
    for (uint32_t i = 0; i < footprint->count; i++) {
        const PendingLine *pending = store_buffer_find(&sm->stores, first + footprint->lines[i]);
        if (!pending) continue;
        EACH_LANE (lane, access->mask) {
            uint32_t low = access->low[lane];
            if (low / LINE_BYTES != footprint->lines[i]) continue;
            _Alignas(16) uint8_t bytes[32];
            memcpy(bytes, host_bytes(allocation, lane_address(access, low)), access->size);
            pending_overlay(pending, low % LINE_BYTES, access->size, bytes);
            lane_load(warp, &access->step->inst, lane, bytes);
        }
    }
}

static PendingLine *pending_line(Sm *sm, const RecentAllocation *allocation, HdAddress address) {
    Line line = line_of(address);
    PendingLine *pending = store_buffer_find(&sm->stores, line);
    if (pending) return pending;
    Outbox *outbox = sm_outbox(sm, line);
    VECTOR_PUSH(sm->arena, outbox->stores, sm->stores.lines.count);
    uint8_t *target = host_bytes(allocation, address - address % LINE_BYTES);
    __builtin_prefetch(target, 1, 1);
    return store_buffer_add(sm->arena, &sm->stores, line, target);
}

static void store_words(Sm *sm, const Warp *warp, const Access *access,
                        const RecentAllocation *allocation) {
    const MachineInst *inst = &access->step->inst;
    _Alignas(64) uint32_t packed[WARP_SIZE];
    const uint32_t *values = warp_source(warp, inst, access->first_value);
    if (inst->source_count > access->first_value + 1) {
        EACH_LANE (lane, access->mask) lane_store(warp, access, lane, (uint8_t *)&packed[lane]);
        values = packed;
    }
    for (uint32_t rest = access->mask; rest;) {
        uint32_t start = access->low[first_lane(rest)] / LINE_BYTES * LINE_BYTES, offset;
        PendingLine *pending = pending_line(sm, allocation, lane_address(access, start));
        uint64_t front = 0, back = 0;
        for (; rest && (offset = access->low[first_lane(rest)] - start) < LINE_BYTES;
             rest &= rest - 1) {
            memcpy(pending->data + offset, &values[first_lane(rest)], 4);
            front |= offset < 64 ? UINT64_C(15) << offset : 0;
            back |= offset < 64 ? 0 : UINT64_C(15) << offset % 64;
        }
        pending->written[0] |= front;
        pending->written[1] |= back;
    }
}

static void store(Sm *sm, const Warp *warp, const Access *access,
                  const RecentAllocation *allocation) {
    sm->stores.allocations |= allocation_bit(allocation);
    if (access->is_contiguous && access->size >= 4 && access->least % LINE_BYTES == 0) {
        _Alignas(64) uint8_t bytes[WARP_SIZE * 32];
        transfer_store(warp, access, bytes);
        for (uint32_t done = 0; done < WARP_SIZE * access->size; done += LINE_BYTES) {
            PendingLine *pending =
                pending_line(sm, allocation, lane_address(access, access->least + done));
            memcpy(pending->data, bytes + done, LINE_BYTES);
            pending->written[0] = pending->written[1] = UINT64_MAX;
        }
        return;
    }
    if (access->size == 4) {
        store_words(sm, warp, access, allocation);
        return;
    }
    PendingLine *pending = NULL;
    uint32_t line = NONE;
    EACH_LANE (lane, access->mask) {
        uint32_t low = access->low[lane], offset = low % LINE_BYTES;
        if (low / LINE_BYTES != line)
            pending = pending_line(sm, allocation, lane_address(access, low));
        line = low / LINE_BYTES;
        lane_store(warp, access, lane, pending->data + offset);
        pending->written[offset / 64] |= ((UINT64_C(1) << access->size) - 1) << offset % 64;
    }
}

static void send_atomics(Sm *sm, Warp *warp, const Access *access, const Footprint *footprint,
                         const RecentAllocation *allocation) {
    sm->stores.has_atomics = true;
    for (uint32_t i = 0; i < footprint->count; i++) {
        HdAddress start = lane_address(access, footprint->lines[i] * LINE_BYTES);
        pending_line(sm, allocation, start)->atomic_words |= footprint->words[i];
        uint32_t first = sm->atomics.count;
        uint8_t uses[LINE_BYTES / 4] = {0}, most[LINE_BYTES / SECTOR_BYTES] = {0};
        uint32_t line[WARP_SIZE] __attribute__((aligned(16)));
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            line[lane] = access->low[lane] / LINE_BYTES;
        uint32_t lanes = words_equal(line, footprint->lines[i]) |
                         words_equal(line + 16, footprint->lines[i]) << 16;
        EACH_LANE (lane, lanes & access->mask) {
            uint32_t offset = access->low[lane] % LINE_BYTES;
            uint8_t repeats = uses[offset / 4]++;
            most[offset / SECTOR_BYTES] = MAX(most[offset / SECTOR_BYTES], repeats);
            VECTOR_PUSH(sm->arena, sm->atomics,
                        lane_atomic(warp, access, lane, host_bytes(allocation, start + offset)));
        }
        l1_atomic(sm, warp, access, line_of(start), footprint->words[i], first,
                  most[0] + most[1] + most[2] + most[3]);
    }
}

void count_global(const Access *access, const Footprint *footprint) {
    uint32_t sectors = 0, words = 0;
    for (uint32_t i = 0; i < footprint->count; i++) {
        sectors += lane_count(sector_flags(footprint->words[i]));
        words += lane_count(footprint->words[i]);
    }
    Counts *counts = &access->tally->counts;
    counts->global_requests[access->kind]++;
    counts->global_sectors[access->kind] += sectors;
    counts->global_bytes[access->kind] += MIN(4 * words, lane_count(access->mask) * access->size);
    access->counted->requests++;
    access->counted->sectors += sectors;
}

VECTORISED void access_global(Sm *sm, Warp *warp, Access *access) {
    const RecentAllocation *allocation = resolve(sm, warp, access);
    if (!allocation) return;
    if (sm->is_checked) check_global(sm, warp, access, allocation);
    Footprint footprint;
    coalesce(access, access->mask, &footprint);
    count_global(access, &footprint);
    Line first = line_of(lane_address(access, 0));
    switch (access->kind) {
    case ACCESS_LOAD:
        transfer_load(warp, access, host_bytes(allocation, lane_address(access, access->least)));
        if (sm->stores.allocations & allocation_bit(allocation))
            overlay_own_stores(sm, warp, access, &footprint, allocation);
        if (sm->timed) l1_load(sm, warp, access, &footprint, first);
        break;
    case ACCESS_STORE:
        store(sm, warp, access, allocation);
        if (sm->timed) l1_store(sm, warp, access, &footprint, first);
        break;
    default: send_atomics(sm, warp, access, &footprint, allocation);
    }
}
