// Small changes to the edges between blocks.
#include "isa/lower/lower.h"

// Gives each loop a block that only leads into it: a place for what is hoisted, and for lanes to
// meet before they start the loop.
void lower_add_preheaders(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    IrFunction *function = routine->function;
    Flow flow = flow_analyse(arena, function);
    VECTOR_EACH (loop, flow.loops) {
        uint32_t header = loop->header, above = flow.dominator[header], entries = 0;
        VECTOR_EACH (before, flow.predecessors[header])
            entries += !flow_dominates(&flow, header, *before);
        if (entries == 1 && function->blocks.items[above].successors.count == 1) continue;
        Builder builder = {routine->module, function, ir_add_block(routine->module, function),
                           .origin = function->blocks.items[header].insts.items[0].origin};
        build_jump(&builder, header);
        VECTOR_EACH (before, flow.predecessors[header]) {
            if (flow_dominates(&flow, header, *before)) continue;
            VECTOR_EACH (next, function->blocks.items[*before].successors)
                if (*next == header) *next = builder.block;
        }
    }
    arena_destroy(arena);
}

static void drop_idle_copy(Builder *builder, Inst *inst, void *context) {
    const Routine *routine = context;
    if (inst->form.op == OP_MOV && inst->result_count == 1 && is_copy(inst) &&
        ir_is_register(inst->results[0])) {
        uint32_t to = inst->results[0].index, from = inst->sources[0].index;
        if (file_of(routine->function, to) == file_of(routine->function, from) &&
            routine->colours[to] == routine->colours[from])
            return;
    }
    build_append(builder, *inst);
}

// An empty block stays where lanes meet before a loop, or before its next round.
static bool is_bypassed(const IrFunction *function, const Flow *flow, uint32_t index) {
    const IrBlock *block = &function->blocks.items[index];
    if (block->insts.count > 1 || ir_terminator(block)->form.op != OP_JUMP) return false;
    uint32_t next = block->successors.items[0], loop = flow->loop[next];
    if (loop == NONE || flow->loops.items[loop].header != next) return true;
    return next != index && flow_dominates(flow, next, index) &&
           flow->predecessors[index].count == 1;
}

// Needs allocated registers. Drops the copies that found one colour, and the blocks left empty.
void lower_drop_copies(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    IrFunction *function = routine->function;
    rewrite_routine(routine, drop_idle_copy, routine);
    Flow flow = flow_analyse(arena, function);
    uint32_t *onward = none_array(arena, function->blocks.count);
    for (uint32_t i = flow.order.count; i-- > 0;) {
        uint32_t index = flow.order.items[i];
        if (!is_bypassed(function, &flow, index)) continue;
        uint32_t next = function->blocks.items[index].successors.items[0];
        onward[index] = onward[next] == NONE ? next : onward[next];
    }
    VECTOR_EACH (block, function->blocks)
        VECTOR_EACH (next, block->successors)
            if (onward[*next] != NONE) *next = onward[*next];
    arena_destroy(arena);
}
