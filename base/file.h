// Whole files. Failures raise HD_ERROR_INPUT with the path and the cause.
#pragma once

#include <stddef.h>

#include "base/arena.h"

// The file's bytes, followed by a NUL. `size` may be NULL.
char *file_read(Arena *arena, const char *path, size_t *size);

// Replaces the file in one step, so that a failed or interrupted write leaves the old one whole.
void file_write(const char *path, const void *bytes, size_t size);
