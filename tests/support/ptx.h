// PTX text in tests.
#pragma once

#include "isa/ir.h"

// Reads a module and verifies its functions. A text that has no .version gets a header, on its
// first line, so that the lines in messages ("test.ptx:3: ") are those of `text`.
IrModule *test_module(Arena *arena, const char *text);

// The function of this name, which must exist.
IrFunction *test_function(const IrModule *module, const char *name);

// How many of the function's instructions are `op`.
uint32_t test_count_op(const IrFunction *function, Op op);

// The module as ptx_print prints it.
char *test_print(Arena *arena, const IrModule *module);
