// Appending instructions, for the code that generates or rewrites IR.
#pragma once

#include "isa/ir.h"

typedef struct {
    IrModule *module;
    IrFunction *function;
    uint32_t block;     // instructions go to the end of this block,
    InstVector *output; // or of this vector, where a pass is rebuilding a block
    Origin origin;
} Builder;

// Two arguments, an array and its length, from a list of operands.
#define OPERANDS(...)                                                                              \
    (const Operand[]){__VA_ARGS__}, (uint32_t)COUNT_OF(((const Operand[]){__VA_ARGS__}))

#define FORM(op_, type_, ...) ((Form){.op = (op_), .type = (type_), __VA_ARGS__})
#define PLAIN(op_, type_) ((Form){.op = (op_), .type = (type_)})

// The appended instruction stays where it is until the next is appended.
Inst *build_append(Builder *builder, Inst inst);
Inst *build_inst(Builder *builder, Form form, const Operand *results, uint32_t result_count,
                 const Operand *sources, uint32_t source_count);

// Computes into a new register, and returns it. Any further result of the row is discarded.
Operand build_value(Builder *builder, Form form, const Operand *sources, uint32_t source_count);

Operand build_special(Builder *builder, Special special);
void build_move(Builder *builder, Operand to, Operand from);
void build_jump(Builder *builder, uint32_t target);
void build_branch(Builder *builder, Operand condition, uint32_t if_true, uint32_t if_false);
