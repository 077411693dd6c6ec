// Refuses a kernel that can reach something which the reader recorded as unsupported.
#include "base/bitset.h"
#include "isa/ptx.h"

// The functions that an indirect call may reach: the host can hand a kernel any of these.
static Bitset find_pointed_to(Arena *arena, const IrModule *module) {
    Bitset found = bitset_create(arena, module->functions.count);
    VECTOR_EACH (variable, module->variables)
        VECTOR_EACH (relocation, variable->relocations)
            if (relocation->target.kind == OPERAND_FUNCTION)
                bitset_add(found, relocation->target.index);
    VECTOR_EACH (function, module->functions)
        VECTOR_EACH (block, (*function)->blocks)
            VECTOR_EACH (inst, block->insts)
                if (inst->form.op == OP_MOV && inst->sources[0].kind == OPERAND_FUNCTION)
                    bitset_add(found, inst->sources[0].index);
    return found;
}

typedef struct {
    Arena *arena;
    const IrModule *module;
    Bitset seen, pointed_to;
    VECTOR(const IrFunction *) queue;
} Search;

static void reach(Search *search, uint32_t index) {
    if (bitset_has(search->seen, index)) return;
    bitset_add(search->seen, index);
    VECTOR_PUSH(search->arena, search->queue, search->module->functions.items[index]);
}

static void follow_call(Search *search, const Inst *call) {
    if (call->sources[0].kind == OPERAND_FUNCTION) {
        reach(search, call->sources[0].index);
        return;
    }
    if (!search->pointed_to.words)
        search->pointed_to = find_pointed_to(search->arena, search->module);
    BITSET_EACH (index, search->pointed_to) {
        const IrFunction *callee = search->module->functions.items[index];
        if (!callee->is_kernel && callee->arguments.count + 1 == call->source_count &&
            callee->return_types.count == call->result_count)
            reach(search, index);
    }
}

void ptx_require_supported(const IrModule *module, const IrFunction *function) {
    Search search = {.arena = arena_create(), .module = module};
    search.seen = bitset_create(search.arena, module->functions.count);
    VECTOR_PUSH(search.arena, search.queue, function);
    const IrFunction *culprit = NULL;
    for (uint32_t i = 0; !culprit && i < search.queue.count; i++) {
        const IrFunction *reached = search.queue.items[i];
        if (reached->unsupported) culprit = reached;
        VECTOR_EACH (block, reached->blocks)
            VECTOR_EACH (inst, block->insts)
                if (inst->form.op == OP_CALL) follow_call(&search, inst);
    }
    arena_destroy(search.arena);
    if (culprit)
        ir_refuse(module, culprit->unsupported_origin, "Heddle does not support %s",
                  culprit->unsupported);
}
