// The words that cp.async is writing. Its bytes move when it issues, so without this a missing wait
// would give right results. A bit for each word makes the test quick enough for every access.
#include <string.h>

#include "sim/sm/hazard_state.h"

enum { FEW_PENDING = 256 }; // for a warp; among more, repeats are looked for

// A cp.async, or with no size a promise: an mbarrier's phase awaits the warp's copies before it.
typedef struct {
    uint32_t starts[WARP_SIZE], size;
    uint32_t group, pc;
    uint32_t mbarrier, phases;
} Pending;

typedef struct {
    VECTOR(Pending) pending; // oldest first
    uint32_t committed;
    uint32_t distinct; // that were left when repeats were last dropped
} WarpCopies;

typedef struct ThreadCopies {
    VECTOR(uint64_t) bits; // for Block.copying, and as many again for drop_repeats
    uint32_t bit_elements; // in each half
    uint32_t promisers;    // a bit for each warp that may have a promise
    WarpCopies warps[WARP_SIZE];
} ThreadCopies;

void copies_start_block(Hazards *hazards, Block *block) {
    if (!hazards->copies) hazards->copies = ARENA_NEW(hazards->arena, ThreadCopies, 1);
    ThreadCopies *copies = hazards->copies;
    uint32_t count = block->grid->shared_bytes / COPYING_BYTES + 1;
    VECTOR_RESERVE(hazards->arena, copies->bits, 2 * count);
    copies->bit_elements = count;
    block->copying = memset(copies->bits.items, 0, count * sizeof(uint64_t));
    copies->promisers = 0;
    for (uint32_t i = 0; i < WARP_SIZE; i++)
        copies->warps[i].pending.count = copies->warps[i].distinct = 0;
}

// A copy is aligned to its size, so its bits lie in one element.
static uint64_t bits_at(uint32_t start, uint32_t size) {
    return low_bits(size / 4) << start % COPYING_BYTES / 4;
}

bool copies_fill(const Block *block, Range range) {
    if (!block->copying || range.start >= range.end) return false;
    uint32_t first = range.start / 4, last = (range.end - 1) / 4;
    uint64_t found = 0, wanted = UINT64_MAX << first % 64;
    for (uint32_t i = first / 64; i < last / 64; i++, wanted = UINT64_MAX)
        found |= block->copying[i] & wanted;
    return found | (block->copying[last / 64] & wanted & UINT64_MAX >> (63 - last % 64));
}

static const Pending *writer_of(const ThreadCopies *copies, uint32_t byte) {
    for (const WarpCopies *warp = copies->warps; warp < copies->warps + WARP_SIZE; warp++)
        VECTOR_EACH (copy, warp->pending)
            for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
                if (byte - copy->starts[lane] < copy->size) return copy;
    return NULL;
}

const char *copies_clash_text(const Hazards *hazards, const Block *block, Range range,
                              bool writes) {
    uint32_t byte = range.start;
    while (!copies_fill(block, (Range){byte, byte + 1})) byte++;
    return hazard_text(hazards, byte, writes, "a cp.async may still be writing",
                       writer_of(hazards->copies, byte)->pc,
                       "its thread must first commit it and pass a cp.async.wait_group that covers "
                       "it, and other threads then need a barrier");
}

static void land(Block *block, WarpCopies *warp, uint32_t count) {
    if (!count) return;
    for (const Pending *copy = warp->pending.items; copy < warp->pending.items + count; copy++)
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            block->copying[copy->starts[lane] / COPYING_BYTES] &=
                ~bits_at(copy->starts[lane], copy->size);
    VECTOR_DROP_FRONT(warp->pending, count);
}

// NULL unless the block's copies are followed.
static WarpCopies *copies_of(const SmWarp *warp) {
    return warp->exec.block->copying ? &block_of(warp)->hazards->copies->warps[warp->exec.index]
                                     : NULL;
}

// Sets the copy's bits, and returns whether any was clear.
static bool mark_words(uint64_t *bits, const Pending *copy) {
    uint64_t fresh = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t *element = &bits[copy->starts[lane] / COPYING_BYTES];
        uint64_t own = bits_at(copy->starts[lane], copy->size);
        fresh |= own & ~*element;
        *element |= own;
    }
    return fresh;
}

// Whether the copies before `end` have been promised to this barrier already.
static bool is_promised(const Pending *first, const Pending *end, uint32_t mbarrier) {
    for (; end > first && !end[-1].size; end--)
        if (end[-1].mbarrier == mbarrier) return true;
    return false;
}

// A word lands with the first copy that writes it, so later ones tell nothing. That bounds the list
// of a warp that never waits.
static void drop_repeats(ThreadCopies *copies, WarpCopies *warp) {
    uint64_t *seen = copies->bits.items + copies->bit_elements;
    memset(seen, 0, copies->bit_elements * sizeof *seen);
    Pending *first = warp->pending.items, *end = first;
    VECTOR_EACH (each, warp->pending)
        if (each->size ? mark_words(seen, each) : !is_promised(first, end, each->mbarrier))
            *end++ = *each;
    warp->distinct = warp->pending.count = (uint32_t)(end - first);
}

static Pending *add_pending(const SmWarp *warp) {
    WarpCopies *own = copies_of(warp);
    if (own->pending.count >= FEW_PENDING + 2 * own->distinct)
        drop_repeats(block_of(warp)->hazards->copies, own);
    VECTOR_PUSH(block_of(warp)->hazards->arena, own->pending,
                (Pending){.group = own->committed, warp->exec.pc, NONE});
    return &VECTOR_LAST(own->pending);
}

void hazards_copy(const SmWarp *warp, const Access *to) {
    if (!copies_of(warp)) return;
    Pending *copy = add_pending(warp);
    memcpy(copy->starts, to->low, sizeof copy->starts);
    copy->size = to->size;
    mark_words(warp->exec.block->copying, copy);
}

void hazards_commit_copies(const SmWarp *warp) {
    if (copies_of(warp)) copies_of(warp)->committed++;
}

void hazards_await_copies(const SmWarp *warp, uint32_t groups_left) {
    WarpCopies *own = copies_of(warp);
    if (!own) return;
    uint32_t count = 0;
    while (count < own->pending.count &&
           own->committed - own->pending.items[count].group > groups_left)
        count++;
    land(warp->exec.block, own, count);
}

void hazards_promise_copies(const SmWarp *warp, uint32_t mbarrier, uint32_t phases) {
    if (!copies_of(warp)) return;
    Pending *promise = add_pending(warp);
    promise->mbarrier = mbarrier;
    promise->phases = phases;
    block_of(warp)->hazards->copies->promisers |= 1U << warp->exec.index;
}

void copies_land_phases(Hazards *hazards, Block *block, uint32_t mbarrier, uint32_t phases) {
    EACH_LANE (index, hazards->copies->promisers) {
        WarpCopies *warp = &hazards->copies->warps[index];
        uint32_t count = 0;
        VECTOR_EACH (each, warp->pending)
            if (each->mbarrier == mbarrier && (int32_t)(each->phases - phases) < 0)
                count = (uint32_t)(each - warp->pending.items) + 1;
        land(block, warp, count);
    }
}
