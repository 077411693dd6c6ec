// Runs a libFuzzer target, without libFuzzer, on each of the files that are named.
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        Arena *arena = arena_create();
        size_t size;
        const char *bytes = file_read(arena, arguments[i], &size);
        fprintf(stderr, "%s\n", arguments[i]);
        fuzz_accepted = 0;
        LLVMFuzzerTestOneInput(arena_copy(arena, bytes, size), size);
        arena_destroy(arena);
        if (!fuzz_accepted && !strstr(arguments[i], "/fuzz/findings/")) {
            fputs(
                "This seed is refused, so fuzzing would not get past the reader's first checks.\n",
                stderr);
            return 1;
        }
    }
    return count > 1 ? 0 : 1;
}
