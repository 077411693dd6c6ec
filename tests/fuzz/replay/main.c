// Runs a libFuzzer target, without libFuzzer, on each of the files that are named.
#include <stdio.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        Arena *arena = arena_create();
        size_t size;
        const char *bytes = file_read(arena, arguments[i], &size);
        fprintf(stderr, "%s\n", arguments[i]);
        LLVMFuzzerTestOneInput(arena_copy(arena, bytes, size), size);
        arena_destroy(arena);
    }
    return count > 1 ? 0 : 1;
}
