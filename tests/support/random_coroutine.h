// Seeded random coroutines, as CUDA source.
#pragma once

#include <stdint.h>

#include "base/arena.h"

// A whole program with the kernels random_FIRST to random_LAST, each made from its number alone. A
// kernel takes (unsigned *out, unsigned argument), and thread i of any grid uses out[i] only. The
// program's main runs each and prints a hash, which no scheduler may change.
const char *random_coroutines(Arena *arena, uint32_t first, uint32_t last);
