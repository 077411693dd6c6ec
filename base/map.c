#include "base/map.h"

#include <string.h>
#include <xxhash.h>

typedef struct MapEntry {
    const char *key;
    size_t length;
    uint32_t hash, value;
} MapEntry;

// The entry that holds the key, or the empty one where it belongs.
static MapEntry *find_entry(const Map *map, const void *key, size_t length, uint32_t hash) {
    for (uint32_t i = hash;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key) return entry;
        if (entry->hash == hash && entry->length == length && memcmp(entry->key, key, length) == 0)
            return entry;
    }
}

static void grow(Arena *arena, Map *map) {
    Map old = *map;
    map->capacity = MAX(2 * old.capacity, 16);
    map->entries = ARENA_NEW(arena, MapEntry, map->capacity);
    for (uint32_t i = 0; i < old.capacity; i++) {
        const MapEntry *entry = &old.entries[i];
        if (entry->key) *find_entry(map, entry->key, entry->length, entry->hash) = *entry;
    }
}

uint32_t map_get(const Map *map, const void *key, size_t length) {
    if (!map->count) return NONE;
    const MapEntry *entry = find_entry(map, key, length, (uint32_t)XXH3_64bits(key, length));
    return entry->key ? entry->value : NONE;
}

void map_put(Arena *arena, Map *map, const void *key, size_t length, uint32_t value) {
    if (2 * map->count >= map->capacity) grow(arena, map);
    uint32_t hash = (uint32_t)XXH3_64bits(key, length);
    MapEntry *entry = find_entry(map, key, length, hash);
    if (!entry->key) {
        *entry = (MapEntry){arena_string(arena, key, length), length, hash, 0};
        map->count++;
    }
    entry->value = value;
}
