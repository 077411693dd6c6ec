// What the parts of the PTX printer share.
#pragma once

#include <stdio.h>

#include "isa/ir.h"

// Scratch registers of each width, for what the IR can say and PTX cannot.
enum { SCRATCH_COUNT = 16 };

typedef struct {
    FILE *out;
    Arena *arena;
    const IrModule *module;
    const IrFunction *function;
    const char **function_names, **variable_names;
    uint32_t scratch_used; // by the current instruction
    // PTX's carry flag equals this predicate register, or NONE, as left by this operation.
    uint32_t carry;
    Op carry_op;
} Printer;

// The letter in the names of the registers that hold `type`.
char register_letter(Type type);

const char *symbol_name(const Printer *printer, Operand symbol);

// Prints one .param that carries a function's results.
void print_result_parameter(FILE *out, const Type *types, uint32_t count, const char *name);

// `block` holds the instruction.
void print_inst(Printer *printer, const Inst *inst, uint32_t block);

// Prints what moves part of a .param into a register.
void load_parameter(Printer *printer, const char *name, uint32_t offset, Operand result);
