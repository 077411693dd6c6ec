// A memory instruction: forming its addresses, and sending each lane to its space.
#include "sim/access.h"

#include "sim/trace.h"

// The high word of a lane's address, with the offset added.
static uint32_t high_word(const uint32_t *low, const uint32_t *high, int32_t offset,
                          uint32_t lane) {
    return high[lane] + (low[lane] + (uint32_t)offset < (uint32_t)offset) - (offset < 0);
}

// The lanes of `mask` whose high word is `wanted`.
static uint32_t lanes_under(const uint32_t *low, const uint32_t *high, int32_t offset,
                            uint32_t wanted, uint32_t mask) {
    uint32_t lanes = 0;
#pragma omp simd reduction(| : lanes)
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        lanes |= (uint32_t)(high_word(low, high, offset, lane) == wanted) << lane;
    return lanes & mask;
}

__attribute__((noinline)) void access_refuse(Sm *sm, const Warp *warp, const Access *access,
                                             Space space, uint32_t bytes) {
    EACH_LANE (lane, access->mask) {
        uint32_t address = access->low[lane];
        bool is_inside = (uint64_t)address + access->size <= bytes;
        if (is_inside && address % access->size == 0) continue;
        HdFaultKind kind = is_inside ? HD_FAULT_MISALIGNED : HD_FAULT_ADDRESS;
        if (!is_inside && space == SPACE_LOCAL && warp->grid->kernel->code->has_stack)
            kind = HD_FAULT_STACK;
        sm_fault(sm, warp, lane, (SmFault){.kind = kind, .address = address, .space = space});
    }
}

// Program order: an access waits for this SM's pending atomics on its words. It waits only once,
// since later atomics cannot be earlier in the program.
static bool meets_pending_atomic(const Sm *sm, const uint32_t *low, const uint32_t *high,
                                 int32_t offset, uint32_t mask, uint32_t size) {
    uint32_t lane_words = (1U << MAX(size / 4, 1)) - 1;
    EACH_LANE (lane, mask) {
        uint64_t address = ((uint64_t)high[lane] << 32 | low[lane]) + (uint64_t)(int64_t)offset;
        const PendingLine *pending = store_buffer_find(&sm->stores, line_of(address));
        if (pending && pending->atomic_words & lane_words << (address / 4 % 32)) return true;
    }
    return false;
}

bool access_waits_for_atomics(Sm *sm, Warp *warp, const Step *step, uint32_t mask) {
    const MachineInst *inst = &step->inst;
    warp->is_replaying =
        sm->stores.has_atomics && !warp->is_replaying &&
        meets_pending_atomic(sm, warp_source(warp, inst, 0), warp_source(warp, inst, 1),
                             inst->offset, mask, step->access_bytes);
    if (!warp->is_replaying) return false;
    Tally *tally = sm_tally(sm, warp->grid);
    tally->steps[warp->pc].instructions--;
    tally->steps[warp->pc].lanes -= lane_count(warp->mask);
    tally->counts.stalls[STALL_LONG_SCOREBOARD]++; // this cycle issued nothing after all
    warp_hold_for_quantum(sm, warp, STALL_LONG_SCOREBOARD);
    return true;
}

static void access_space(Sm *sm, Warp *warp, Access *access, Space space) {
    switch (space) {
    case SPACE_SHARED: access_shared(sm, warp, access); break;
    case SPACE_LOCAL: access_local(sm, warp, access); break;
    case SPACE_CONST:
    case SPACE_PARAM: access_constant(sm, warp, access, space); break;
    default: access_global(sm, warp, access);
    }
    if (sm->recorder) trace_access(sm, access, space);
}

static Space space_under(uint32_t high) {
    uint32_t space = high - WINDOW_OF(0);
    return space >= SPACE_SHARED && space < SPACE_COUNT ? (Space)space : SPACE_GLOBAL;
}

VECTORISED bool warp_access(Sm *sm, Warp *warp, const Step *step, uint32_t mask) {

    const MachineInst *inst = &step->inst;
    Form form = inst->form;
    bool is_wide = form.space == SPACE_GLOBAL || form.space == SPACE_GENERIC;
    Access access; // access_select fills in the rest
    access.size = step->access_bytes;
    access.kind = form.op == OP_LD ? ACCESS_LOAD : form.op == OP_ST ? ACCESS_STORE : ACCESS_ATOMIC;
    access.first_value = is_wide ? 2 : 1;
    access.step = step;
    access.tally = sm_tally(sm, warp->grid);
    access.counted = &access.tally->steps[warp->pc];

    const uint32_t *low = warp_source(warp, inst, 0), *high = warp_source(warp, inst, is_wide);
    if (is_wide && access.kind != ACCESS_ATOMIC && (sm->stores.has_atomics || warp->is_replaying) &&
        access_waits_for_atomics(sm, warp, step, mask))
        return false;
    if (inst->result_count && (form.order != ORDER_WEAK || access.kind == ACCESS_ATOMIC))
        warp->has_polled = true;
    access.counted->accessing_lanes += lane_count(mask);

    while (mask) {
        access.high = is_wide ? high_word(low, high, inst->offset, first_lane(mask)) : 0;
        uint32_t group = is_wide ? lanes_under(low, high, inst->offset, access.high, mask) : mask;
        access_select(&access, low, (uint32_t)inst->offset, group);
        access_space(sm, warp, &access,
                     form.space == SPACE_GENERIC ? space_under(access.high) : form.space);
        if (sm->fault.kind) return false;
        mask &= ~access.mask; // global memory takes one allocation's lanes at a time
    }
    return true;
}
