// The viewer's window.
#pragma once

#include "viz/views/viewer.h"
#include "viz/window/painter.h"

// Returns when the user closes it. Raises if there is no display.
void window_run(Arena *arena, Viewer *viewer, Painter *painter, int width, int height);
