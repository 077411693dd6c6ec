// The frame's layout. Fields that are never held together share a place, predicates and 16-bit
// values share words, and fields that move together lie together, so that vector accesses can move
// them.
#include <stdlib.h>

#include "coro/split.h"

typedef struct {
    uint32_t field;
    uint32_t rank;      // objects, then whole words, then 16 bits, then predicates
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
    coroutine->frame_bytes = 4 * (coroutine->frame_words + 1) + coroutine->home_bytes;
}
