// libFuzzer target: any bytes must be refused as input, or give IR that verifies, survives the
// passes, and prints as PTX that reads back.
#include <stdlib.h>
#include <string.h>

#include "isa/passes.h"
#include "isa/ptx.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    Arena *arena;
    const char *text;
    size_t length;
    IrModule *module;
} Trial;

static void read_text(void *context) {
    Trial *trial = context;
    trial->module = ptx_read(trial->arena, "fuzz.ptx", trial->text, trial->length);
    VECTOR_EACH (function, trial->module->functions) ir_verify(trial->module, *function);
}

static void read_back(const Trial *trial) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    ptx_print(out, trial->module);
    fclose(out);
    read_text(&(Trial){trial->arena, text, length, NULL});
    free(text);
}

// Large variables and signatures are legal, and only slow the search.
static bool is_small(const IrModule *module) {
    VECTOR_EACH (variable, module->variables)
        if (variable->initial && variable->size > 4096) return false;
    VECTOR_EACH (function, module->functions)
        if ((*function)->registers.count > 1000) return false;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Trial trial = {arena_create(), (const char *)bytes, length, NULL};
    if (fuzz_accepts(read_text, &trial) && is_small(trial.module)) {
        read_back(&trial);
        VECTOR_EACH (function, trial.module->functions) {
            if (!(*function)->blocks.count) continue;
            ir_settle_rounding(trial.module, *function);
            ir_optimise(trial.module, *function);
            ir_verify(trial.module, *function);
        }
        read_back(&trial);
    }
    arena_destroy(trial.arena);
    return 0;
}
