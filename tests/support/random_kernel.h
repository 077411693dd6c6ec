// Seeded random PTX, dense in what the passes look for.
#pragma once

#include <stdint.h>

#include "base/arena.h"

enum { RANDOM_THREADS = 32, RANDOM_THREAD_BYTES = 256 };

// A module with the kernel `random(pointer, number)`, for one block of up to RANDOM_THREADS. Each
// thread keeps to its own RANDOM_THREAD_BYTES of the buffer, and reads nothing undefined.
char *random_kernel(Arena *arena, uint64_t seed, uint32_t statements);
