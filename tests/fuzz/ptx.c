// libFuzzer target: any bytes must be refused as input, or give IR that verifies and prints as PTX
// that reads back.
#include "tests/fuzz/modules.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Arena *arena = arena_create();
    const IrModule *module = fuzz_module(arena, bytes, length);
    if (module) fuzz_read_back(module);
    arena_destroy(arena);
    return 0;
}
