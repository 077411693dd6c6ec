// Replaces direct calls by the callee's body.
#include "base/bitset.h"
#include "isa/passes.h"
#include "isa/passes/common.h"

// Past this many instructions, ir_optimise leaves calls as they are.
enum { LARGEST_FUNCTION = 200000 };

// Past this many, inlining that cannot be left out is refused.
enum { MOST_INLINED = 1000000 };

typedef struct {
    bool is_listed, is_judged, is_recursive;
    IndexVector callees;
} CallNode;

typedef struct {
    IrModule *module;
    IrFunction *function;
    Arena *scratch;
    CallNode *nodes;
    InlineFilter *wanted;
    void *context;
    uint32_t added; // instructions
} Inliner;

static const IndexVector *callees_of(Inliner *inliner, uint32_t index) {
    CallNode *node = &inliner->nodes[index];
    if (node->is_listed) return &node->callees;
    node->is_listed = true;
    EACH_INST (inst, inliner->module->functions.items[index])
        if (ir_callee(inliner->module, inst))
            VECTOR_PUSH(inliner->scratch, node->callees, inst->sources[0].index);
    return &node->callees;
}

static bool is_recursive(Inliner *inliner, uint32_t index) {
    CallNode *node = &inliner->nodes[index];
    if (node->is_judged) return node->is_recursive;
    Bitset seen = bitset_create(inliner->scratch, inliner->module->functions.count);
    IndexVector pending = {0};
    VECTOR_PUSH(inliner->scratch, pending, index);
    while (pending.count) {
        const IndexVector *callees = callees_of(inliner, pending.items[--pending.count]);
        VECTOR_EACH (callee, *callees) {
            if (!bitset_has(seen, *callee)) VECTOR_PUSH(inliner->scratch, pending, *callee);
            bitset_add(seen, *callee);
        }
    }
    node->is_judged = true;
    return node->is_recursive = bitset_has(seen, index);
}

static bool is_inlined(Inliner *inliner, const Inst *inst) {
    const IrFunction *callee = ir_callee(inliner->module, inst);
    return callee && callee->blocks.count && callee != inliner->function && !callee->unsupported &&
           !is_recursive(inliner, inst->sources[0].index) &&
           inliner->wanted(inliner->module, callee, inliner->context);
}

// Where the callee's registers, slots and blocks start in the caller.
typedef struct {
    uint32_t registers, slots, blocks;
} Bases;

static void rebase(Inst *inst, Bases bases, Origin call) {
    for (uint32_t i = 0; i < operand_count(inst); i++) {
        Operand *operand = operand_at(inst, i);
        if (ir_is_register(*operand)) operand->index += bases.registers;
        if (operand->kind == OPERAND_SLOT) operand->index += bases.slots;
    }
    if (!inst->origin.subroutine) inst->origin.subroutine = call.subroutine;
}

static void copy_body(Builder builder, const IrFunction *callee, const Inst *call, Bases bases,
                      uint32_t continuation) {
    Arena *arena = builder.module->arena;
    VECTOR_EACH (original, callee->blocks) {
        IrBlock block = ir_block_copy(arena, original);
        VECTOR_EACH (inst, block.insts) rebase(inst, bases, call->origin);
        VECTOR_EACH (successor, block.successors) *successor += bases.blocks;
        Inst last = *ir_terminator(&block);
        block.insts.count -= last.form.op == OP_RETURN;
        VECTOR_PUSH(arena, builder.function->blocks, block);
        if (last.form.op != OP_RETURN) continue;
        builder.block = builder.function->blocks.count - 1;
        builder.origin = last.origin;
        for (uint32_t i = 0; i < MIN(call->result_count, last.source_count); i++)
            if (ir_is_register(call->results[i]))
                build_move(&builder, call->results[i], last.sources[i]);
        build_jump(&builder, continuation);
    }
}

// Ends the builder's block with the call's expansion, and moves it to the block that follows.
static void expand_call(Builder *builder, const Inst *call) {
    IrModule *module = builder->module;
    IrFunction *function = builder->function;
    const IrFunction *callee = ir_callee(module, call);
    uint32_t continuation = ir_add_block(module, function);
    builder->origin = call->origin;
    if (ir_is_guarded(call)) {
        uint32_t taken = ir_add_block(module, function);
        build_branch(builder, call->guard, taken, continuation);
        builder->block = taken;
    }
    Bases bases = {function->registers.count, function->slots.count, function->blocks.count};
    VECTOR_EACH (type, callee->registers) VECTOR_PUSH(module->arena, function->registers, *type);
    VECTOR_EACH (slot, callee->slots) VECTOR_PUSH(module->arena, function->slots, *slot);
    for (uint32_t i = 0; i < MIN(callee->arguments.count, call->source_count - 1U); i++)
        build_move(builder, ir_register(bases.registers + callee->arguments.items[i]),
                   call->sources[i + 1]);
    build_jump(builder, bases.blocks);
    copy_body(*builder, callee, call, bases, continuation);
    builder->block = continuation;
}

static void expand_block(Inliner *inliner, uint32_t index) {
    IrFunction *function = inliner->function;
    IrBlock old = function->blocks.items[index];
    Builder builder = {inliner->module, function, index, NULL, {0}};
    bool is_split = false;
    for (uint32_t at = 0; at < old.insts.count; at++) {
        Inst inst = old.insts.items[at];
        if (!is_inlined(inliner, &inst)) {
            if (is_split) build_append(&builder, inst);
            continue;
        }
        if (!is_split) {
            // With no spare capacity, appending moves the head and leaves `old` whole.
            function->blocks.items[index].insts = (InstVector){old.insts.items, at, at};
            function->blocks.items[index].successors = (IndexVector){0};
        }
        is_split = true;
        inliner->added += count_insts(ir_callee(inliner->module, &inst));
        if (inliner->added > MOST_INLINED)
            ir_refuse(inliner->module, function->origin,
                      "with its calls inlined, '%s' has over %d instructions", function->name,
                      MOST_INLINED);
        expand_call(&builder, &inst);
    }
    function->blocks.items[builder.block].successors = old.successors;
}

static bool inline_calls(IrModule *module, IrFunction *function, InlineFilter *wanted,
                         void *context) {
    Arena *scratch = arena_child(module->arena);
    Inliner inliner = {
        module, function, scratch, ARENA_NEW(scratch, CallNode, module->functions.count),
        wanted, context,  0};
    // The function's own calls are listed while it is still whole.
    for (uint32_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i] == function) callees_of(&inliner, i);
    for (uint32_t i = 0; i < function->blocks.count; i++) expand_block(&inliner, i);
    arena_destroy(scratch);
    return inliner.added > 0;
}

void ir_inline(IrModule *module, IrFunction *function, InlineFilter *wanted, void *context) {
    inline_calls(module, function, wanted, context);
}

static bool fits(const IrModule *module, const IrFunction *callee, void *context) {
    (void)module;
    uint32_t *size = context;
    if (callee->no_inline || *size > LARGEST_FUNCTION) return false;
    *size += count_insts(callee);
    return true;
}

bool pass_inline(IrModule *module, IrFunction *function) {
    uint32_t size = count_insts(function);
    return inline_calls(module, function, fits, &size);
}
