#include "base/vector.h"

#include <string.h>

#include "base/numbers.h"

void *vector_grown(Arena *arena, void *items, uint32_t count, uint32_t *capacity, uint32_t wanted,
                   size_t size) {
    *capacity = MAX(wanted, MAX(2 * *capacity, 4));
    void *grown = arena_allocate(arena, *capacity, size, _Alignof(max_align_t));
    return count ? memcpy(grown, items, count * size) : grown;
}

uint32_t *none_array(Arena *arena, uint32_t count) {
    return memset(ARENA_NEW(arena, uint32_t, count), 0xff, count * sizeof(uint32_t));
}
