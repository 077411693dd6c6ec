// Control-flow clean-up: steps over empty blocks, joins straight lines, and drops what cannot be
// reached. It copies no code, and keeps the blocks where lanes meet before going round a loop.
#include "isa/flow.h"
#include "isa/passes.h"
#include "isa/passes/common.h"

bool remove_unreachable_blocks(IrModule *module, IrFunction *function) {
    Arena *scratch = arena_child(module->arena);
    uint32_t *renumbered = none_array(scratch, function->blocks.count), count = 0;
    IndexVector pending = {0};
    VECTOR_PUSH(scratch, pending, 0);
    renumbered[0] = 0;
    while (pending.count) {
        const IrBlock *block = &function->blocks.items[pending.items[--pending.count]];
        VECTOR_EACH (next, block->successors) {
            if (renumbered[*next] == NONE) VECTOR_PUSH(scratch, pending, *next);
            renumbered[*next] = 0;
        }
    }
    for (uint32_t i = 0; i < function->blocks.count; i++) {
        if (renumbered[i] == NONE) continue;
        renumbered[i] = count;
        function->blocks.items[count++] = function->blocks.items[i];
    }
    bool changed = count != function->blocks.count;
    function->blocks.count = count;
    VECTOR_EACH (block, function->blocks)
        VECTOR_EACH (next, block->successors) *next = renumbered[*next];
    arena_destroy(scratch);
    return changed;
}

static bool has_one_target(const IrBlock *block) {
    VECTOR_EACH (next, block->successors)
        if (*next != block->successors.items[0]) return false;
    return block->successors.count > 0;
}

// Goes from the last block to the first, so that nested empty diamonds collapse in one sweep.
static bool skip_empty_blocks(Arena *scratch, IrFunction *function) {
    Flow flow = flow_analyse(scratch, function);
    uint32_t *forward = none_array(scratch, function->blocks.count);
    bool changed = false;
    for (uint32_t i = flow.order.count; i-- > 0;) {
        uint32_t index = flow.order.items[i];
        IrBlock *block = &function->blocks.items[index];
        VECTOR_EACH (next, block->successors) {
            if (forward[*next] == NONE) continue;
            *next = forward[*next];
            changed = true;
        }
        if (!has_one_target(block)) continue;
        uint32_t target = block->successors.items[0];
        changed |= ir_terminator(block)->form.op != OP_JUMP;
        set_jump(block, target);
        if (block->insts.count > 1 || flow_is_header(&flow, index)) continue;
        bool enters_loop = flow_is_header(&flow, target) || flow.position[target] <= i;
        uint32_t from = i ? flow.predecessors[index].items[0] : 0;
        bool is_only_way =
            flow.predecessors[index].count == 1 && function->blocks.items[from].insts.count > 1;
        if (!enters_loop || is_only_way) forward[index] = target;
    }
    return changed;
}

static bool join_straight_lines(Arena *scratch, IrModule *module, IrFunction *function) {
    Flow flow = flow_analyse(scratch, function);
    bool changed = false;
    VECTOR_EACH (index, flow.order) {
        IrBlock *block = &function->blocks.items[*index];
        while (block->successors.count == 1 &&
               flow.predecessors[block->successors.items[0]].count == 1) {
            IrBlock *next = &function->blocks.items[block->successors.items[0]];
            block->insts.count--;
            VECTOR_EACH (inst, next->insts) VECTOR_PUSH(module->arena, block->insts, *inst);
            block->successors = next->successors;
            *next = (IrBlock){0};
            changed = true;
        }
    }
    return changed;
}

bool pass_simplify_flow(IrModule *module, IrFunction *function) {
    Arena *scratch = arena_child(module->arena);
    bool changed = skip_empty_blocks(scratch, function);
    changed |= join_straight_lines(scratch, module, function);
    arena_destroy(scratch);
    return remove_unreachable_blocks(module, function) || changed;
}
