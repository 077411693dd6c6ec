// Painting drawings to pixels, with or without a display.
#pragma once

#include "viz/drawing.h"

typedef struct Painter Painter;

// 0x00RRGGBB, row after row.
typedef struct {
    uint32_t *pixels;
    int width, height;
} Canvas;

// Raises if the font is missing.
Painter *painter_create(Arena *arena);
void painter_destroy(Painter *painter);

// Paints with `scale` pixels for each unit of the drawing.
void paint(Painter *painter, const Drawing *drawing, float scale, Canvas canvas);

void canvas_save_png(Arena *arena, Canvas canvas, const char *path);
