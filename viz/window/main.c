// heddle-view, which `heddle` starts to open the window or to paint a PNG.
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "viz/window/request.h"
#include "viz/window/window.h"

typedef struct {
    Arena *arena;
    int count;
    char **words;
} Request;

static void paint_file(Arena *arena, Canvas canvas, const char *from, const char *to) {
    size_t size;
    const char *bytes = file_read(arena, from, &size);
    DrawingHead head = {0};
    memcpy(&head, bytes, MIN(size, sizeof head));
    size_t shape_bytes = head.shape_count * sizeof(Shape);
    ENSURE(size == sizeof head + shape_bytes + head.text_bytes);
    Drawing drawing = {arena,
                       head.width,
                       head.height,
                       {arena_copy(arena, bytes + sizeof head, shape_bytes), head.shape_count, 0},
                       {(char *)bytes + sizeof head + shape_bytes, head.text_bytes, 0}};
    canvas.pixels = ARENA_NEW(arena, uint32_t, (size_t)canvas.width * canvas.height);
    Painter *painter = painter_create(arena);
    paint(painter, &drawing, (float)canvas.width / head.width, canvas);
    painter_destroy(painter);
    canvas_save_png(arena, canvas, to);
}

static const char *given(const char *word) {
    return *word ? word : NULL;
}

static void open_window(Arena *arena, Canvas size, char **words) {
    ViewerStart start = {given(words[0]), given(words[1]), given(words[2]), given(words[3])};
    TraceVector traces = {0};
    for (words += 4; *words; words++) trace_load(arena, *words, &traces);
    Viewer *viewer = viewer_create(arena, &traces, start);
    Painter *painter = painter_create(arena);
    window_run(arena, viewer, painter, size.width, size.height);
    painter_destroy(painter);
}

static void serve(void *argument) {
    const Request *request = argument;
    char **words = request->words;
    bool paints = request->count == 6 && strcmp(words[1], "paint") == 0;
    if (!paints && !(request->count > 8 && strcmp(words[1], "window") == 0))
        fail_input(VIEWER_PROGRAM " is started by `heddle view`");
    Canvas size = {NULL, (int)strtol(words[2], NULL, 10), (int)strtol(words[3], NULL, 10)};
    ENSURE(size.width > 0 && size.height > 0);
    if (paints)
        paint_file(request->arena, size, words[4], words[5]);
    else
        open_window(request->arena, size, words + 4);
}

int main(int count, char **words) {
    Request request = {arena_create(), count, words};
    HdError error;
    if (!hd_protect(serve, &request, &error)) error_print(&error);
    arena_destroy(request.arena);
    return error_exit_status(error.kind);
}
