// The frame's layout. Fields that are never held together share a place, predicates and narrow
// values share words, and fields that move together lie together, so that vector accesses can move
// them.
#include <stdlib.h>

#include "coro/split.h"

typedef struct {
    uint32_t field;
    uint32_t rank;      // objects, then whole words, then 16 bits, then fewer
    uint32_t held;      // at how many marks
    uint64_t signature; // equal for fields that the same subroutines load and the same edges store
    uint32_t width;
} Candidate;

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    if (a->held != b->held) return a->held > b->held ? -1 : 1;
    if (a->signature != b->signature) return a->signature < b->signature ? -1 : 1;
    if (a->width != b->width) return a->width > b->width ? -1 : 1;
    return a->field < b->field ? -1 : 1;
}

static Candidate describe(const Coroutine *coroutine, uint32_t index) {
    const CoroField *field = &coroutine->fields.items[index];
    Candidate candidate = {.field = index, .width = field->width};
    if (field->kind != FIELD_OBJECT) candidate.rank = 1 + (field->width < 32) + (field->width < 16);
    uint32_t stores = 0, loads = 0;
    VECTOR_EACH (subroutine, coroutine->subroutines) {
        candidate.held += bitset_has(subroutine->live, index);
        loads = (loads << 1 | loads >> 31) ^ bitset_has(subroutine->loads, index);
    }
    VECTOR_EACH (edge, coroutine->edges)
        stores = (stores << 1 | stores >> 31) ^ bitset_has(edge->stores, index);
    candidate.signature = (uint64_t)stores << 32 | loads;
    return candidate;
}

// The first aligned place that no placed field takes while this one is held.
static uint32_t first_free_bit(const Split *split, Bitset placed, uint32_t index) {
    const Coroutine *coroutine = split->coroutine;
    Bitset rivals = bitset_create(split->scratch, coroutine->fields.count);
    VECTOR_EACH (subroutine, coroutine->subroutines)
        if (bitset_has(subroutine->live, index)) bitset_unite(rivals, subroutine->live);
    bitset_intersect(rivals, placed);
    uint32_t width = coroutine->fields.items[index].width, bit = 0;
    for (bool moved = true; moved;) {
        moved = false;
        BITSET_EACH (other, rivals) {
            const CoroField *rival = &coroutine->fields.items[other];
            if (rival->bit >= bit + width || rival->bit + rival->width <= bit) continue;
            bit = (uint32_t)round_up(rival->bit + rival->width, MIN(width, 32 * CHUNK_WORDS));
            moved = true;
        }
    }
    return bit;
}

// A word is written whole, so storing one field of it stores the others that are held too.
static void complete_shared_words(const Coroutine *coroutine, const CoroEdge *edge) {
    const CoroField *fields = coroutine->fields.items;
    BITSET_EACH (stored, edge->stores)
        if (fields[stored].width < 32)
            BITSET_EACH (other, coroutine->subroutines.items[edge->to].live)
                if (fields[other].bit / 32 == fields[stored].bit / 32)
                    bitset_add(edge->stores, other);
}

// The words of a frame, while their order is improved.
typedef struct {
    uint64_t accesses; // a bit for each subroutine's loads and each edge's stores that take it
    uint32_t original;
    bool is_paired; // holds half of a 64-bit value
} Word;

static void note_access(const Coroutine *coroutine, Word *words, Bitset fields, uint32_t number) {
    BITSET_EACH (index, fields) {
        const CoroField *field = &coroutine->fields.items[index];
        for (uint32_t bit = 0; bit < field->width; bit += 32)
            words[(field->bit + bit) / 32].accesses |= UINT64_C(1) << number % 64;
    }
}

// For the sector that holds a word: the accesses that touch it, that touch each of its chunks, and
// that take only a part of a chunk.
static int sector_cost(const Word *words, uint32_t word) {
    uint64_t in_sector = 0;
    int cost = 0;
    for (uint32_t first = word / SECTOR_WORDS * SECTOR_WORDS, i = 0; i < SECTOR_WORDS;
         i += CHUNK_WORDS) {
        uint64_t any = 0, all = UINT64_MAX;
        for (uint32_t k = 0; k < CHUNK_WORDS; k++) {
            any |= words[first + i + k].accesses;
            all &= words[first + i + k].accesses;
        }
        in_sector |= any;
        cost += 2 * __builtin_popcountll(any) + __builtin_popcountll(any & ~all);
    }
    return cost + 2 * __builtin_popcountll(in_sector);
}

static void swap_words(Word *words, uint32_t a, uint32_t b, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        Word kept = words[a + i];
        words[a + i] = words[b + i];
        words[b + i] = kept;
    }
}

static bool swap_if_better(Word *words, uint32_t a, uint32_t b, uint32_t count) {
    if (count == 1 && (words[a].is_paired || words[b].is_paired)) return false;
    int before = sector_cost(words, a) + sector_cost(words, b);
    swap_words(words, a, b, count);
    if (sector_cost(words, a) + sector_cost(words, b) < before) return true;
    swap_words(words, a, b, count);
    return false;
}

// Exchanges words, pairs and chunks after the objects while that saves accesses or sectors.
static void gather_words(const Split *split) {
    Coroutine *coroutine = split->coroutine;
    uint32_t first = 0, end = coroutine->frame_words, number = 0;
    Word *words = ARENA_NEW(split->scratch, Word, round_up(end, SECTOR_WORDS));
    for (uint32_t i = 0; i < end; i++) words[i].original = i;
    VECTOR_EACH (field, coroutine->fields) {
        uint32_t word = field->bit / 32;
        if (field->kind == FIELD_OBJECT) first = MAX(first, word + field->width / 32);
        if (field->width == 64) words[word].is_paired = words[word + 1].is_paired = true;
    }
    VECTOR_EACH (subroutine, coroutine->subroutines)
        note_access(coroutine, words, subroutine->loads, number++);
    VECTOR_EACH (edge, coroutine->edges) note_access(coroutine, words, edge->stores, number++);
    for (bool improved = true; improved;) {
        improved = false;
        for (uint32_t count = 1; count <= CHUNK_WORDS; count *= 2)
            for (uint32_t a = first; a < end; a += count)
                for (uint32_t b = a + count; b + count <= end; b += count)
                    improved |= swap_if_better(words, a, b, count);
    }
    uint32_t *places = ARENA_NEW(split->scratch, uint32_t, end);
    for (uint32_t i = 0; i < end; i++) places[words[i].original] = i;
    VECTOR_EACH (field, coroutine->fields)
        field->bit = 32 * places[field->bit / 32] + field->bit % 32;
}

void lay_out_frame(Split *split) {
    Coroutine *coroutine = split->coroutine;
    uint32_t count = coroutine->fields.count;
    Candidate *order = ARENA_NEW(split->scratch, Candidate, count);
    for (uint32_t i = 0; i < count; i++) order[i] = describe(coroutine, i);
    qsort(order, count, sizeof *order, compare_candidates);
    Bitset placed = bitset_create(split->scratch, count);
    for (uint32_t i = 0; i < count; i++) {
        CoroField *field = &coroutine->fields.items[order[i].field];
        field->bit = first_free_bit(split, placed, order[i].field);
        bitset_add(placed, order[i].field);
        uint32_t end = (uint32_t)divide_up(field->bit + field->width, 32);
        coroutine->frame_words = MAX(coroutine->frame_words, end);
    }
    VECTOR_EACH (edge, coroutine->edges) complete_shared_words(coroutine, edge);
    gather_words(split);
    coroutine->frame_bytes = 4 * (coroutine->frame_words + 1) + coroutine->home_bytes;
}
