// C++ symbols as their authors wrote them. A symbol that is not mangled comes back as it is.
#pragma once

#include <stdbool.h>

#include "base/arena.h"

// With scopes and template arguments, but no return type or parameters: "grid::sum<float, 4>".
const char *demangle(Arena *arena, const char *symbol);

// The function's own name, by which Nsight Compute selects kernels: "sum".
const char *demangle_bare(Arena *arena, const char *symbol);

// Whether the symbol is a static's, or lies in an unnamed namespace.
bool symbol_is_file_local(const char *symbol);
