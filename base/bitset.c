#include "base/bitset.h"

#include <string.h>

Bitset bitset_create(Arena *arena, uint32_t size) {
    uint32_t word_count = (uint32_t)divide_up(size, 64);
    return (Bitset){ARENA_NEW(arena, uint64_t, word_count), word_count};
}

Bitset bitset_clone(Arena *arena, Bitset source) {
    return (Bitset){arena_copy(arena, source.words, source.word_count * sizeof *source.words),
                    source.word_count};
}

void bitset_clear(Bitset set) {
    memset(set.words, 0, set.word_count * sizeof *set.words);
}

void bitset_assign(Bitset set, Bitset source) {
    memcpy(set.words, source.words, set.word_count * sizeof *set.words);
}

uint32_t bitset_count(Bitset set) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < set.word_count; i++) count += __builtin_popcountll(set.words[i]);
    return count;
}

bool bitset_unite(Bitset set, Bitset other) {
    uint64_t changed = 0;
    for (uint32_t i = 0; i < set.word_count; i++) {
        changed |= other.words[i] & ~set.words[i];
        set.words[i] |= other.words[i];
    }
    return changed;
}

// Removes the members of `other`, or with `invert` all ones, its non-members.
static bool remove_words(Bitset set, Bitset other, uint64_t invert) {
    uint64_t changed = 0;
    for (uint32_t i = 0; i < set.word_count; i++) {
        uint64_t removed = set.words[i] & (other.words[i] ^ invert);
        changed |= removed;
        set.words[i] ^= removed;
    }
    return changed;
}

bool bitset_intersect(Bitset set, Bitset other) {
    return remove_words(set, other, UINT64_MAX);
}

bool bitset_subtract(Bitset set, Bitset other) {
    return remove_words(set, other, 0);
}

uint32_t bitset_next(Bitset set, uint32_t from) {
    uint64_t wanted = UINT64_MAX << (from % 64);
    for (uint32_t i = from / 64; i < set.word_count; i++, wanted = UINT64_MAX)
        if (set.words[i] & wanted) return i * 64 + __builtin_ctzll(set.words[i] & wanted);
    return NONE;
}
