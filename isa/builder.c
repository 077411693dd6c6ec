#include "isa/builder.h"

#include <string.h>

Inst *build_append(Builder *builder, Inst inst) {
    InstVector *output = builder->output;
    if (!output) output = &builder->function->blocks.items[builder->block].insts;
    VECTOR_PUSH(builder->module->arena, *output, inst);
    return &VECTOR_LAST(*output);
}

Inst *build_inst(Builder *builder, Form form, const Operand *results, uint32_t result_count,
                 const Operand *sources, uint32_t source_count) {
    Arena *arena = builder->module->arena;
    Inst inst = ir_inst_create(arena, form, result_count, source_count, builder->origin);
    for (uint32_t i = 0; i < result_count; i++) inst.results[i] = results[i];
    for (uint32_t i = 0; i < source_count; i++) inst.sources[i] = sources[i];
    return build_append(builder, inst);
}

Operand build_value(Builder *builder, Form form, const Operand *sources, uint32_t source_count) {
    Type type = form_result_type(form, 0);
    Operand results[2] = {ir_add_register(builder->module, builder->function, type)};
    uint32_t result_count = (uint32_t)strcspn(op_table[form.op].shape, "*=");
    build_inst(builder, form, results, result_count, sources, source_count);
    return results[0];
}

Operand build_special(Builder *builder, Special special) {
    Operand result = ir_add_register(builder->module, builder->function, TYPE_U32);
    build_inst(builder, PLAIN(OP_SPECIAL, TYPE_U32), &result, 1, NULL, 0)->offset = special;
    return result;
}

void build_move(Builder *builder, Operand to, Operand from) {
    uint8_t type = (uint8_t)builder->function->registers.items[to.index];
    build_inst(builder, PLAIN(OP_MOV, type), &to, 1, &from, 1);
}

static void add_successor(Builder *builder, uint32_t target) {
    IrBlock *block = &builder->function->blocks.items[builder->block];
    VECTOR_PUSH(builder->module->arena, block->successors, target);
}

void build_jump(Builder *builder, uint32_t target) {
    build_inst(builder, PLAIN(OP_JUMP, TYPE_NONE), NULL, 0, NULL, 0);
    add_successor(builder, target);
}

void build_branch(Builder *builder, Operand condition, uint32_t if_true, uint32_t if_false) {
    build_inst(builder, PLAIN(OP_BRANCH, TYPE_NONE), NULL, 0, &condition, 1);
    add_successor(builder, if_true);
    add_successor(builder, if_false);
}
