// Saving drawings, and starting heddle-view for what needs SDL2.
#pragma once

#include "viz/drawing.h"

// Text that is gathered in memory, to be saved in one step or kept.
typedef struct {
    FILE *out;
    char *bytes;
    size_t size;
} Draft;

void draft_begin(Draft *draft);
const char *draft_finish(Arena *arena, Draft *draft);
void draft_save(Arena *arena, Draft *draft, const char *path);

// Raises unless the path ends in .svg, or in .png and this build can paint one.
void picture_check(Arena *arena, const char *path);

// Writes SVG or PNG, by the path's ending. A PNG has `scale` pixels for each unit of the drawing.
void picture_save(Arena *arena, const Drawing *drawing, float scale, const char *path);

// Raises if the build has no heddle-view.
const char *viewer_program(Arena *arena);
