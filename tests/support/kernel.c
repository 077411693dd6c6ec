#include "tests/support/kernel.h"

#include <string.h>

#include "isa/passes.h"
#include "isa/ptx/spelling.h"
#include "tests/support/evaluate.h"
#include "tests/support/ptx.h"
#include "tests/support/test.h"

TestKernel test_kernel(Arena *arena, const char *declarations, const char *body) {
    IrModule *module = test_module(
        arena, arena_format(arena,
                            ".extern .func __heddle_suspend(.reg .b64 label); "
                            ".extern .func __heddle_scope_begin(.reg .b64 size, .reg .b64 at); "
                            ".extern .func __heddle_scope_end(.reg .b64 size, .reg .b64 at); %s "
                            ".visible .entry k(.param .u64 buffer, .param .u32 number) { "
                            ".reg .b32 r<16>, n, id; .reg .b64 d<16>, out; .reg .b16 h<4>; "
                            ".reg .f32 f<8>; .reg .pred p<4>; ld.param.u64 out, [buffer]; "
                            "ld.param.u32 n, [number]; mov.u32 id, %%tid.x; %s ret; }",
                            declarations, body));
    return (TestKernel){module, test_function(module, "k")};
}

TestKernel test_optimised(Arena *arena, const char *declarations, const char *body) {
    TestKernel kernel = test_kernel(arena, declarations, body);
    ir_optimise(kernel.module, kernel.function);
    ir_verify(kernel.module, kernel.function);
    return kernel;
}

TestKernel test_tuned(Arena *arena, const char *declarations, const char *body) {
    TestKernel kernel = test_optimised(arena, declarations, body);
    ir_tune(kernel.module, kernel.function, evaluated_addresses(arena, kernel.module));
    ir_verify(kernel.module, kernel.function);
    return kernel;
}

const Inst *test_inst(TestKernel kernel, const char *prefix, uint32_t index) {
    VECTOR_EACH (block, kernel.function->blocks)
        VECTOR_EACH (inst, block->insts)
            if (strncmp(spell_form(inst->form).text, prefix, strlen(prefix)) == 0 && !index--)
                return inst;
    return NULL;
}

uint32_t test_count(TestKernel kernel, const char *prefix) {
    uint32_t count = 0;
    while (test_inst(kernel, prefix, count)) count++;
    return count;
}

void check_count(TestKernel kernel, const char *prefix, uint32_t count, int line) {
    uint32_t found = test_count(kernel, prefix);
    if (found != count)
        fail_msg("line %d: expected %u of %s, not %u, in:\n%s", line, count, prefix, found,
                 test_print(kernel.module->arena, kernel.module));
}

uint32_t test_result(TestKernel kernel, uint32_t number) {
    Evaluation *evaluation = ARENA_NEW(kernel.module->arena, Evaluation, 1);
    evaluate_kernel(kernel.module, kernel.function, number, evaluation);
    uint32_t word;
    memcpy(&word, evaluation->global, sizeof word);
    return word;
}
