// libFuzzer target: a trace must be refused as input, or be safe to draw, step through and export.
#include "record/trace.h"

#include <stdio.h>

#include "tests/fuzz/fuzz.h"
#include "viz/chrome.h"
#include "viz/page/page.h"
#include "viz/views/viewer.h"

typedef struct {
    FuzzInput input;
    TraceVector runs;
} Trial;

static void read_runs(void *context) {
    Trial *trial = context;
    trace_unpack(trial->input.arena, "fuzz", trial->input.bytes, trial->input.size, &trial->runs);
}

// Draws each view with the pointer somewhere, and presses two keys there.
static void browse(void *context) {
    static const int keys[] = {KEY_LEFT, KEY_RIGHT, KEY_UP, KEY_DOWN, 'p', 'n',
                               'k',      'r',       '+',    '-',      'd', 'x'};
    Trial *trial = context;
    Viewer *viewer = viewer_create(trial->input.arena, &trial->runs, (ViewerStart){0});
    uint64_t chance = trial->input.size;
    for (View view = 0; view < VIEW_COUNT; view++) {
        viewer_show(viewer, view);
        chance = scramble(chance);
        viewer->pointer_x = (float)(chance % VIEWER_WIDTH);
        viewer->pointer_y = (float)((chance >> 16) % VIEWER_HEIGHT);
        viewer->is_clicked = chance >> 63;
        viewer_draw(viewer, trial->input.arena, VIEWER_WIDTH, VIEWER_HEIGHT);
        viewer_key(viewer, keys[(chance >> 32) % COUNT_OF(keys)]);
        viewer_key(viewer, keys[(chance >> 48) % COUNT_OF(keys)]);
        viewer_describe(viewer, trial->input.arena);
    }
}

static void export(Trial *trial) {
    FILE *out = fopen("/dev/null", "w");
    write_chrome_trace(out, &trial->runs);
    write_page(out, trial->input.arena, &(Page){"fuzz", .traces = trial->runs});
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Trial trial = {.input = {arena_create(), bytes, length}};
    // The exports are slow, so few inputs go on to them.
    if (fuzz_accepts(read_runs, &trial) && fuzz_accepts(browse, &trial) && length % 8 == 0)
        export(&trial);
    arena_destroy(trial.input.arena);
    return 0;
}
