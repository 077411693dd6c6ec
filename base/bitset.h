// Fixed-size sets of small integers. Both sets of an operation have the same size.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/numbers.h"

typedef struct {
    uint64_t *words;
    uint32_t word_count;
} Bitset;

Bitset bitset_create(Arena *arena, uint32_t size);
Bitset bitset_clone(Arena *arena, Bitset source);
void bitset_clear(Bitset set);
void bitset_assign(Bitset set, Bitset source);
uint32_t bitset_count(Bitset set);

// These change `set`, and return whether they did.
bool bitset_unite(Bitset set, Bitset other);
bool bitset_intersect(Bitset set, Bitset other);
bool bitset_subtract(Bitset set, Bitset other);

// The least member that is at least `from`, or NONE.
uint32_t bitset_next(Bitset set, uint32_t from);

static inline bool bitset_has(Bitset set, uint32_t member) {
    return set.words[member / 64] >> (member % 64) & 1;
}

static inline void bitset_add(Bitset set, uint32_t member) {
    set.words[member / 64] |= UINT64_C(1) << (member % 64);
}

static inline void bitset_remove(Bitset set, uint32_t member) {
    set.words[member / 64] &= ~(UINT64_C(1) << (member % 64));
}

#define BITSET_EACH(member, set)                                                                   \
    for (uint32_t member = bitset_next(set, 0); (member) != NONE;                                  \
         (member) = bitset_next(set, (member) + 1))
