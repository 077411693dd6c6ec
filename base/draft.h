// Text or bytes that are gathered in memory, to be kept or saved in one step.
#pragma once

#include <stdio.h>

#include "base/arena.h"

// It must not move while `out` is open.
typedef struct {
    FILE *out;
    char *bytes;
    size_t size;
} Draft;

void draft_begin(Draft *draft);

// These close `out`. The first returns the `size` bytes, with a NUL after them.
char *draft_finish(Arena *arena, Draft *draft);
void draft_save(Draft *draft, const char *path);
