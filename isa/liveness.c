// Which registers are live at the ends of each block.
#include "isa/flow.h"

void liveness_step_back(Bitset live, const Inst *inst) {
    if (!ir_is_guarded(inst))
        for (uint32_t i = 0; i < inst->result_count; i++)
            if (ir_is_register(inst->results[i])) bitset_remove(live, inst->results[i].index);
    for (uint32_t i = 0; i < ir_read_count(inst); i++)
        if (ir_is_register(*ir_read(inst, i))) bitset_add(live, ir_read(inst, i)->index);
}

Liveness liveness_analyse(Arena *arena, const IrFunction *function, const Flow *flow) {
    uint32_t count = function->blocks.count;
    Liveness liveness = {ARENA_NEW(arena, Bitset, count), ARENA_NEW(arena, Bitset, count)};
    for (uint32_t i = 0; i < count; i++) {
        liveness.in[i] = bitset_create(arena, function->registers.count);
        liveness.out[i] = bitset_create(arena, function->registers.count);
    }
    Bitset live = bitset_create(arena, function->registers.count);
    Bitset stale = bitset_create(arena, count);
    VECTOR_EACH (block, flow->order) bitset_add(stale, *block);
    while (bitset_count(stale)) {
        for (uint32_t i = flow->order.count; i-- > 0;) {
            uint32_t index = flow->order.items[i];
            if (!bitset_has(stale, index)) continue;
            bitset_remove(stale, index);
            const InstVector *insts = &function->blocks.items[index].insts;
            bitset_assign(live, liveness.out[index]);
            for (uint32_t at = insts->count; at-- > 0;) liveness_step_back(live, &insts->items[at]);
            if (!bitset_unite(liveness.in[index], live)) continue;
            VECTOR_EACH (from, flow->predecessors[index])
                if (bitset_unite(liveness.out[*from], live)) bitset_add(stale, *from);
        }
    }
    return liveness;
}
