#include "tests/support/ptx.h"

#include <stdlib.h>
#include <string.h>

#include "isa/passes.h"
#include "isa/ptx.h"
#include "tests/support/test.h"

IrModule *test_module(Arena *arena, const char *text) {
    if (!strstr(text, ".version"))
        text = arena_format(arena, ".version 7.8 .target sm_90 .address_size 64 %s", text);
    IrModule *module = ptx_read(arena, "test.ptx", text, strlen(text));
    VECTOR_EACH (function, module->functions) ir_verify(module, *function);
    return module;
}

IrFunction *test_function(const IrModule *module, const char *name) {
    uint32_t index = ir_find_function(module, name);
    if (index == NONE) fail_msg("there is no function %s", name);
    return module->functions.items[index];
}

uint32_t test_count_op(const IrFunction *function, Op op) {
    uint32_t count = 0;
    VECTOR_EACH (block, function->blocks)
        VECTOR_EACH (inst, block->insts) count += inst->form.op == op;
    return count;
}

char *test_print(Arena *arena, const IrModule *module) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    ptx_print(out, module);
    fclose(out);
    char *copy = arena_string(arena, text, length);
    free(text);
    return copy;
}
