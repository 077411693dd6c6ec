// libFuzzer target: any content in a recording must be refused as input, or be safe to apply. The
// bytes are tried as a file, and as what a well-formed file holds.
#include "runtime/diff/recording.h"

#include <string.h>
#include <zstd.h>

#include "tests/fuzz/fuzz.h"

typedef struct {
    Arena *arena;
    const void *bytes;
    size_t size;
} Trial;

static void read_and_apply(void *context) {
    const Trial *trial = context;
    Recording recording = recording_read(trial->arena, "fuzz", trial->bytes, trial->size);
    VECTOR_EACH (step, recording.steps)
        VECTOR_EACH (change, step->changes)
            if (change->bytes < 65536)
                change_apply(change, ARENA_NEW(trial->arena, uint8_t, change->bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    static const char heading[] = "heddle diff recording 1\n";
    Arena *arena = arena_create();
    fuzz_accepts(read_and_apply, &(Trial){arena, bytes, length});
    size_t room = ZSTD_compressBound(length);
    char *file = ARENA_NEW(arena, char, sizeof heading + room);
    size_t size = ZSTD_compress(stpcpy(file, heading), room, bytes, length, 1);
    fuzz_accepts(read_and_apply, &(Trial){arena, file, strlen(heading) + size});
    arena_destroy(arena);
    return 0;
}
