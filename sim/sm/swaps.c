// Shared memory has no instruction for most atomics on floats or on 64 bits. ptxas makes a loop of
// a load, the arithmetic and a compare-and-swap. Its tries are only timed here, and the atomic
// itself takes effect after the last.
#include "sim/sm/step.h"

// A wide word takes two banks, and each half of a warp has the banks to itself.
static uint32_t swap_bank(const Access *access, uint32_t lane) {
    uint32_t banks = LINE_BYTES / MAX(access->size, 4);
    return access->low[lane] / MAX(access->size, 4) % banks + lane / banks * banks;
}

// Only one lane in each bank has its turn, and it wins unless another warp's swap falls between its
// load and its own.
static uint32_t swap_winners(Sm *sm, const SmWarp *warp, const Access *access, uint64_t loaded,
                             uint64_t swapped) {
    uint32_t block = (uint32_t)(block_of(warp) - sm->blocks), banks = 0, winners = 0;
    EACH_LANE (lane, access->mask) {
        uint32_t bank = 1U << swap_bank(access, lane);
        if (banks & bank) continue;
        banks |= bank;
        uint32_t word = access->low[lane] / 4 * SM_WARPS + block;
        SwapClaim *claim = &sm->l1.claims[scramble(word) % SWAP_CLAIMS];
        if (claim->word == word && cycles_until(claim->until, loaded)) continue;
        *claim = (SwapClaim){word, (uint32_t)swapped};
        winners |= 1U << lane;
    }
    return winners;
}

// Gives the access the lanes that have yet to win. Returns false if there are none.
static bool select_losers(Access *access, const SmWarp *warp) {
    const MachineInst *inst = &access->step->inst;
    uint32_t mask = warp_guarded(&warp->exec, inst, warp->exec.mask) & ~warp->swapped;
    if (!mask) return false;
    if (!has_wide_address(inst->form)) {
        access_select(access, warp_source(&warp->exec, inst, 0), (uint32_t)inst->offset, mask);
        return true;
    }
    // A generic address may take other lanes to other spaces.
    for (; mask; mask &= ~access->mask) {
        access_select_wide(access, &warp->exec, mask);
        if (access_wide_space(access) == SPACE_SHARED) return true;
    }
    return false;
}

OUT_OF_LINE uint64_t sm_try_swap(Sm *sm, SmWarp *warp, const Step *step) {
    if (!takes_tries(step) || step->inst.form.space == SPACE_GLOBAL) return 0;
    Access access;
    access_open(&access, sm->host.view, step, ACCESS_LOAD, step->access_bytes);
    if (!select_losers(&access, warp)) return warp->swapped = 0;

    const GpuModel *model = sm->model;
    bool is_wide = access.size > 4;
    uint32_t loading = scattered_passes(&warp->exec, &access), swapping = is_wide ? 4 : 2;
    uint64_t start = sm_use_data_path(sm, &warp->counters->total, loading + swapping);
    warp->counters->total.swap_cycles += loading + swapping;
    uint32_t trip = model->latency[UNIT_MEMORY];
    uint32_t arithmetic = model->latency[is_wide ? UNIT_FP64 : UNIT_FP32];
    // The swap queues for the data path too, so a part of the wait lies between it and its load.
    // A third fits tests/hardware/micro/swaps.cu.
    uint64_t swapped = start + (start - sm->now) / 3 + trip + arithmetic + 2 * model->branch_cycles;
    warp->swapped |= swap_winners(sm, warp, &access, start, swapped);
    return start + 3 * trip + 4 * arithmetic + 2 * model->branch_cycles +
           (loading - 1) * model->wavefront_latency;
}
