// What the two targets that read PTX share.
#pragma once

#include <stdlib.h>

#include "isa/passes.h"
#include "isa/ptx.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    Arena *arena;
    const char *text;
    size_t length;
    IrModule *module;
} Reading;

static inline void read_and_verify(void *context) {
    Reading *reading = context;
    reading->module = ptx_read(reading->arena, "fuzz.ptx", reading->text, reading->length);
    VECTOR_EACH (function, reading->module->functions) ir_verify(reading->module, *function);
}

// NULL if the text is refused, or has large variables, which are legal and only slow the search.
static inline IrModule *fuzz_module(Arena *arena, const uint8_t *bytes, size_t length) {
    Reading reading = {arena, (const char *)bytes, length, NULL};
    if (!fuzz_accepts(read_and_verify, &reading)) return NULL;
    VECTOR_EACH (variable, reading.module->variables)
        if (variable->initial && variable->size > 4096) return NULL;
    return reading.module;
}

static inline void fuzz_read_back(const IrModule *module) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    ptx_print(out, module);
    fclose(out);
    read_and_verify(&(Reading){module->arena, text, length, NULL});
    free(text);
}
