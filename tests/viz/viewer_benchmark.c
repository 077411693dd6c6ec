// viewer_benchmark TRACE: the CPU time to open a trace, and to redraw each view at 1920x1080.
#include <math.h>
#include <time.h>

#include "base/error.h"
#include "viz/views/viewer.h"
#include "viz/window/painter.h"

enum { WIDTH = 1920, HEIGHT = 1080, REPEATS = 5 };

static double milliseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void redraw(Arena *arena, Viewer *viewer, Painter *painter, Canvas canvas) {
    Arena *frame = arena_child(arena);
    float scale = viewer_scale(WIDTH, HEIGHT);
    Drawing drawing = viewer_draw(viewer, frame, WIDTH / scale, HEIGHT / scale);
    paint(painter, &drawing, scale, canvas);
    arena_destroy(frame);
}

static double time_redraw(Arena *arena, Viewer *viewer, Painter *painter, Canvas canvas) {
    redraw(arena, viewer, painter, canvas);
    double start = milliseconds();
    for (int i = 0; i < REPEATS; i++) redraw(arena, viewer, painter, canvas);
    return (milliseconds() - start) / REPEATS;
}

static void measure(void *path) {
    Arena *arena = arena_create();
    TraceVector traces = {0};
    trace_load(arena, path, &traces);
    Viewer *viewer = viewer_create(arena, &traces, (ViewerStart){0});
    Painter *painter = painter_create(arena);
    Canvas canvas = {ARENA_NEW(arena, uint32_t, WIDTH * HEIGHT), WIDTH, HEIGHT};
    redraw(arena, viewer, painter, canvas);
    printf("open, from the process's start to its first frame: %.0f ms\n", milliseconds());
    puts("redraw, in the slowest run:  as opened  zoomed out");
    for (View view = 0; view < VIEW_COUNT; view++) {
        double opened = 0, whole = 0;
        for (uint32_t run = 0; run < traces.count; run++) {
            viewer_choose_run(viewer, run);
            viewer_show(viewer, view);
            opened = fmax(opened, time_redraw(arena, viewer, painter, canvas));
            viewer_key(viewer, '0');
            whole = fmax(whole, time_redraw(arena, viewer, painter, canvas));
        }
        printf("  %-26s %6.1f ms   %6.1f ms\n", view_title(view), opened, whole);
    }
    painter_destroy(painter);
    arena_destroy(arena);
}

int main(int count, char **words) {
    HdError error = {HD_ERROR_INPUT, "usage: viewer_benchmark TRACE"};
    if (count != 2 || !hd_protect(measure, words[1], &error)) error_print(&error);
    return error_exit_status(error.kind);
}
