// Saving drawings, and starting heddle-view for what needs SDL2.
#pragma once

#include "viz/drawing.h"

// Raises unless the path ends in .svg, or in .png and this build can paint one.
void picture_check(Arena *arena, const char *path);

// Writes SVG or PNG, by the path's ending. A PNG has `scale` pixels for each unit of the drawing.
void picture_save(Arena *arena, const Drawing *drawing, float scale, const char *path);

// Raises if the build has no heddle-view.
const char *viewer_program(Arena *arena);
