// Hash maps from byte strings to indices, in an arena. A zeroed one is empty.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/numbers.h"

typedef struct {
    struct MapEntry *entries;
    uint32_t count, capacity;
} Map;

// The key's value, or NONE.
uint32_t map_get(const Map *map, const void *key, size_t length);

// Sets the key's value. The key is copied.
void map_put(Arena *arena, Map *map, const void *key, size_t length, uint32_t value);
