#include "base/vector.h"

#include <string.h>

#include "base/numbers.h"

void *vector_grown(Arena *arena, void *items, uint32_t count, uint32_t *capacity, uint32_t wanted,
                   size_t size) {
    *capacity = MAX(wanted, MAX(2 * *capacity, 4));
    // A type's alignment divides its size, and none of ours exceeds a cache line.
    size_t alignment = MAX(MIN(size & -size, (size_t)64), _Alignof(max_align_t));
    void *grown = arena_allocate(arena, *capacity, size, alignment);
    return count ? memcpy(grown, items, count * size) : grown;
}

uint32_t *none_array(Arena *arena, uint32_t count) {
    return memset(ARENA_NEW(arena, uint32_t, count), 0xff, count * sizeof(uint32_t));
}

bool indices_contain(IndexVector indices, uint32_t index) {
    VECTOR_EACH (each, indices)
        if (*each == index) return true;
    return false;
}

void vector_drop_front(void *items, uint32_t *count, uint32_t dropped, size_t size) {
    *count -= dropped;
    if (dropped) memmove(items, (char *)items + dropped * size, *count * size);
}
