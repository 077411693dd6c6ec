// Small kernels for the tests of passes.
#pragma once

#include "isa/ir.h"

typedef struct {
    IrModule *module;
    IrFunction *function;
} TestKernel;

// Reads `declarations`, and a kernel `k` with this body. It has registers r0.., d0.., h0.., f0..
// and p0.., with a global pointer in `out`, a 32-bit parameter in `n` and threadIdx.x in `id`.
// `__heddle_suspend` and the scope marks are declared.
TestKernel test_kernel(Arena *arena, const char *declarations, const char *body);

// The same, after ir_optimise, and after ir_tune too.
TestKernel test_optimised(Arena *arena, const char *declarations, const char *body);
TestKernel test_tuned(Arena *arena, const char *declarations, const char *body);

// How many instructions are spelled with this prefix, such as "ld.shared".
uint32_t test_count(TestKernel kernel, const char *prefix);

// Fails, and shows the kernel, unless that many are.
#define assert_count(kernel, prefix, count) check_count(kernel, prefix, count, __LINE__)
void check_count(TestKernel kernel, const char *prefix, uint32_t count, int line);

// The instruction number `index` of those.
const Inst *test_inst(TestKernel kernel, const char *prefix, uint32_t index);

// The first word that thread 0 leaves at `out`, given `n`.
uint32_t test_result(TestKernel kernel, uint32_t number);
