// Branches, switches, calls and returns.
#include "sim/exec/control.h"
#include "sim/host/simd/rows.h"

bool warp_branch(Warp *warp, const MachineInst *inst, uint32_t taken) {
    if (taken == warp->mask) {
        warp->pc = inst->target;
        return false;
    }
    Path falling = {warp->pc + 1, warp->mask & ~taken, PATH_READY};
    Path jumping = {inst->target, taken, PATH_READY};
    // As on the H100, the side with fewer lanes goes first.
    bool jumps_first = lane_count(jumping.mask) < lane_count(falling.mask);
    Path paths[] = {jumps_first ? jumping : falling, jumps_first ? falling : jumping};
    warp_diverge(warp, paths, 2, inst->join);
    return true;
}

// Where a lane goes, or NONE if its operand is no place in the code.
static uint32_t lane_target(const Warp *warp, const MachineInst *inst, uint32_t lane) {
    const MachineKernel *code = warp->grid->kernel->code;
    if (inst->source_count == 0) return inst->target;
    uint32_t value = warp_source(warp, inst, 0)[lane];
    if (inst->form.op == OP_SWITCH)
        return value < (uint32_t)inst->offset ? code->jump_table.items[inst->target + value] : NONE;
    if (inst->form.op == OP_RETURN) return value < code->code.count ? value : NONE;
    value -= FUNCTION_BASE;
    return value < code->function_entries.count ? code->function_entries.items[value] : NONE;
}

OUT_OF_LINE bool warp_jump(Warp *warp, const MachineInst *inst, uint32_t mask) {
    Path paths[WARP_SIZE] = {0};
    uint32_t count = 0, next = warp->pc + 1;
    EACH_LANE (lane, warp->mask) {
        uint32_t target = mask >> lane & 1 ? lane_target(warp, inst, lane) : next, index = 0;
        if (target == NONE) {
            warp_fault(warp, lane,
                       (Fault){.kind = HD_FAULT_ADDRESS,
                               .detail = inst->form.op == OP_CALL
                                             ? "call through a pointer that is no device function"
                                             : "jump to an address outside the kernel"});
            return false;
        }
        while (index < count && paths[index].pc != target) index++;
        if (index == count) paths[count++] = (Path){target, 0, PATH_READY};
        paths[index].mask |= 1U << lane;
    }
    if (inst->form.op == OP_CALL) row_fill(warp_result(warp, inst, 0), next, mask);
    if (count > 1)
        warp_diverge(warp, paths, count, inst->join);
    else
        warp->pc = paths[0].pc;
    return count > 1;
}
