#include "tests/support/traces.h"

#include <unistd.h>

const char *compared_trace(Arena *arena) {
    const char *path = temporary_file(arena, "all runs é.trace", NULL), *source = TRACED_SOURCE;
    if (!trace_is_file(path))
        assert_status(HEDDLE(arena, "compare", source, "--gpu", "toy", "--trace", path), 0);
    return path;
}

TraceVector load_traces(Arena *arena, const char *path) {
    TraceVector traces = {0};
    trace_load(arena, path, &traces);
    return traces;
}

void require_viewer(void) {
    if (access(BUILD_DIR "/heddle-view", X_OK) == 0) return;
    print_message("skipped: heddle-view was not built, for want of SDL2, SDL2_ttf or the font\n");
    skip();
}
