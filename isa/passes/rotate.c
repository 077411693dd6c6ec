// Rotates an innermost loop that tests at the top into one that tests at the bottom, by running a
// copy of its header first. That saves a jump on each trip, and lets the loop be unrolled.
#include "isa/passes.h"
#include "isa/passes/common.h"

enum { LARGEST_HEADER = 40 };

static bool can_copy(const IrBlock *block) {
    VECTOR_EACH (inst, block->insts)
        if (form_effect(inst->form) > EFFECT_STORE && inst != ir_terminator(block)) return false;
    return block->insts.count <= LARGEST_HEADER && ir_terminator(block)->form.op == OP_BRANCH;
}

// Where the loop goes on after its header, if that is its only way out. Otherwise NONE.
static uint32_t find_body(const IrFunction *function, const Flow *flow, uint32_t loop) {
    const Loop *info = &flow->loops.items[loop];
    uint32_t body = NONE, exits = 0;
    VECTOR_EACH (block, info->blocks) {
        VECTOR_EACH (next, function->blocks.items[*block].successors) {
            bool stays = flow->loop[*next] == loop;
            if (!stays && *block != info->header) return NONE;
            if (stays && *block == info->header) body = *next;
            exits += !stays;
        }
    }
    return exits == 1 && body != info->header ? body : NONE;
}

bool pass_rotate_loops(IrModule *module, IrFunction *function) {
    Arena *scratch = arena_child(module->arena);
    Flow flow = flow_analyse(scratch, function);
    uint32_t *copies = none_array(scratch, flow.loops.count), old_count = function->blocks.count;
    for (uint32_t loop = 0; loop < flow.loops.count; loop++) {
        IrBlock *header = &function->blocks.items[flow.loops.items[loop].header];
        uint32_t body = is_innermost(&flow, loop) ? find_body(function, &flow, loop) : NONE;
        if (body == NONE || !can_copy(header)) continue;
        function->blocks.items[body].no_unroll = header->no_unroll;
        header->no_unroll = false;
        copies[loop] = ir_add_block(module, function);
    }
    // Entries are redirected first, because one loop's exit may be the next one's header.
    for (uint32_t loop = 0; loop < flow.loops.count; loop++)
        if (copies[loop] != NONE) redirect_entries(function, &flow, loop, copies[loop]);
    for (uint32_t loop = 0; loop < flow.loops.count; loop++)
        if (copies[loop] != NONE)
            function->blocks.items[copies[loop]] = ir_block_copy(
                module->arena, &function->blocks.items[flow.loops.items[loop].header]);
    arena_destroy(scratch);
    return function->blocks.count > old_count;
}
