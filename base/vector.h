// Growable arrays in an arena. A zeroed one is empty. Growing moves the items.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

#define VECTOR(Type)                                                                               \
    struct {                                                                                       \
        Type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        uint32_t count, capacity;                                                                  \
    }

typedef VECTOR(uint32_t) IndexVector;
typedef VECTOR(const char *) StringVector;

bool indices_contain(IndexVector indices, uint32_t index);

// An array in which every index is NONE.
uint32_t *none_array(Arena *arena, uint32_t count);

// `items` with room for at least `wanted`, of which the first `count` are kept.
void *vector_grown(Arena *arena, void *items, uint32_t count, uint32_t *capacity, uint32_t wanted,
                   size_t size);

void vector_drop_front(void *items, uint32_t *count, uint32_t dropped, size_t size);

#define VECTOR_RESERVE(arena, vector, wanted)                                                      \
    ((wanted) > (vector).capacity                                                                  \
         ? (void)((vector).items =                                                                 \
                      vector_grown(arena, (vector).items, (vector).count, &(vector).capacity,      \
                                   wanted, sizeof *(vector).items))                                \
         : (void)0)

// The pushed value must not itself push to this vector.
#define VECTOR_PUSH(arena, vector, ...)                                                            \
    (VECTOR_RESERVE(arena, vector, (vector).count + 1),                                            \
     (vector).items[(vector).count] = (__VA_ARGS__), (void)(vector).count++)

#define VECTOR_DROP_FRONT(vector, dropped)                                                         \
    vector_drop_front((vector).items, &(vector).count, dropped, sizeof *(vector).items)

#define VECTOR_LAST(vector) ((vector).items[(vector).count - 1])

// A loop with `item` pointing at each element. The vector must not grow meanwhile.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define VECTOR_EACH(item, vector)                                                                  \
    for (__typeof__(*(vector).items) *item = (vector).items;                                       \
         item && item < (vector).items + (vector).count; item++)
// NOLINTEND(bugprone-macro-parentheses)
