// One warp's access to one space, and the lines that it touches.
#pragma once

#include "sim/sm.h"

typedef struct {
    // The low words of the addresses. A lane that takes no part repeats one that does.
    _Alignas(64) uint32_t low[WARP_SIZE];
    uint32_t high, least, most;
    uint32_t mask, size;
    bool is_contiguous; // all 32 lanes, each just after the one before
    bool has_contiguous_halves;
    bool is_aligned;
    AccessKind kind;
    uint32_t first_value; // the source at which the data of a store or atomic begins
    const Step *step;
    Tally *tally;
    StepTally *counted;
} Access;

// Each line is the address over LINE_BYTES, in the access's low words; each word is a bank.
typedef struct {
    uint32_t count;
    uint32_t lines[4 * WARP_SIZE], words[4 * WARP_SIZE];
} Footprint;

// Narrows the access to some of its lanes, and works out its range.
static inline void access_select(Access *restrict access, const uint32_t *restrict low,
                                 uint32_t offset, uint32_t mask) {
    enum { HALF = WARP_SIZE / 2 };
    uint32_t first = low[first_lane(mask)] + offset, size = access->size,
             middle = low[HALF] + offset;
    uint32_t least = first, most = first, bits = 0, misaligned = size - 1;
    // One reduction finds both misalignment, in its low bits, and gaps, in its top bit.
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t address = mask >> lane & 1 ? low[lane] + offset : first;
        uint32_t expected = (lane < HALF ? first : middle) + lane % HALF * size;
        access->low[lane] = address;
        least = MIN(least, address);
        most = MAX(most, address);
        bits |= (address & misaligned) | (uint32_t)(address != expected) << 31;
    }
    access->mask = mask;
    access->least = least;
    access->most = most;
    access->has_contiguous_halves = !(bits >> 31) && mask == UINT32_MAX;
    access->is_contiguous =
        access->has_contiguous_halves && middle == first + HALF * size && first == least;
    access->is_aligned = !(bits & misaligned);
}

// sim/coalesce.c

void coalesce(const Access *access, uint32_t mask, Footprint *footprint);
// The most lines that want one bank.
uint32_t bank_passes(const Footprint *footprint);

// Each byte of the result is 1 if any word of that sector is in the set.
static inline uint32_t sector_flags(uint32_t words) {
    return (((words & 0x7f7f7f7fU) + 0x7f7f7f7fU) | words) >> 7 & 0x01010101U;
}

// A bit for each sector of which any word, or every word, is in the set.
static inline uint32_t sectors_touched(uint32_t words) {
    return sector_flags(words) * 0x01020408U >> 24;
}

static inline uint32_t sectors_covered(uint32_t words) {
    return ~sectors_touched(~words) & 15;
}

// sim/transfer.c: moving data between registers and bytes. Address `least` is at `bytes`.
void transfer_load(Warp *warp, const Access *access, const uint8_t *bytes);
void transfer_store(const Warp *warp, const Access *access, uint8_t *bytes);
void lane_load(Warp *warp, const MachineInst *inst, uint32_t lane, const uint8_t *bytes);
void lane_store(const Warp *warp, const Access *access, uint32_t lane, uint8_t *bytes);
AtomicLane lane_atomic(const Warp *warp, const Access *access, uint32_t lane, uint8_t *target);
void atomic_apply(Form form, Space space, AtomicLane *atomic);
void atomic_deliver(Warp *warp, const MachineInst *inst, const AtomicLane *atomic);

// sim/global.c, sim/shared.c, sim/local.c and sim/constant.c
void access_global(Sm *sm, Warp *warp, Access *access);
void count_global(const Access *access, const Footprint *footprint);
void access_shared(Sm *sm, Warp *warp, const Access *access);
void access_local(Sm *sm, Warp *warp, const Access *access);
void access_constant(Sm *sm, Warp *warp, const Access *access, Space space);

// sim/access.c. Faults at the first lane that does not fit.
void access_refuse(Sm *sm, const Warp *warp, const Access *access, Space space, uint32_t bytes);

// Whether a global access must first wait for its SM's atomics. If so, the warp is now held.
bool access_waits_for_atomics(Sm *sm, Warp *warp, const Step *step, uint32_t mask);

// Faults unless the access is aligned and ends within `bytes`.
static inline bool access_fits(Sm *sm, const Warp *warp, const Access *access, Space space,
                               uint32_t bytes) {
    if (access->is_aligned && (uint64_t)access->most + access->size <= bytes) return true;
    access_refuse(sm, warp, access, space, bytes);
    return false;
}

// sim/l1.c. The footprint's lines count from `first`.
void l1_load(Sm *sm, Warp *warp, const Access *access, const Footprint *footprint, Line first);
void l1_store(Sm *sm, Warp *warp, const Access *access, const Footprint *footprint, Line first);
// Sends the atomics from `first_atomic` on, which are all on one line.
void l1_atomic(Sm *sm, Warp *warp, const Access *access, Line line, uint32_t words,
               uint32_t first_atomic, uint32_t repeats);
Outbox *sm_outbox(Sm *sm, Line line);
