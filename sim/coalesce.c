// From lanes' addresses to lines, words and banks.
#include "sim/access.h"

VECTORISED void access_select(Access *restrict access, const uint32_t *restrict low,
                              uint32_t mask) {
    uint32_t first = low[first_lane(mask)], size = access->size;
    uint32_t least = first, most = first, bits = 0, gaps = 0;
#pragma omp simd reduction(min : least) reduction(max : most) reduction(| : bits, gaps)
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t chosen = -(mask >> lane & 1), address = (low[lane] & chosen) | (first & ~chosen);
        access->low[lane] = address;
        least = MIN(least, address);
        most = MAX(most, address);
        bits |= address;
        gaps |= address ^ (first + lane * size);
    }
    access->mask = mask;
    access->least = least;
    access->most = most;
    access->is_contiguous = !gaps && first == least;
    access->is_aligned = !(bits & (size - 1));
}

static void coalesce_run(uint32_t start, uint32_t bytes, Footprint *footprint) {
    uint32_t last = start + bytes - 1, count = last / LINE_BYTES - start / LINE_BYTES + 1;
    for (uint32_t i = 0; i < count; i++) {
        footprint->lines[i] = start / LINE_BYTES + i;
        footprint->words[i] = UINT32_MAX;
    }
    footprint->words[0] <<= start / 4 % 32;
    footprint->words[count - 1] &= UINT32_MAX >> (31 - last / 4 % 32);
    footprint->count = count;
}

static inline uint32_t words_in_line(const Access *access, uint32_t line, uint32_t lane_words) {
    uint32_t words = 0;
#pragma omp simd reduction(| : words)
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t address = access->low[lane];
        words |= (lane_words << (address / 4 % 32)) & -(uint32_t)(address / LINE_BYTES == line);
    }
    return words;
}

VECTORISED void coalesce(const Access *access, uint32_t mask, Footprint *footprint) {
    enum { FEW_LINES = 4 };
    uint32_t lane_words = (1U << MAX(access->size / 4, 1)) - 1, count = 0;
    uint32_t first = access->least / LINE_BYTES, last = access->most / LINE_BYTES;
    if (mask == access->mask && access->is_contiguous) {
        coalesce_run(access->least, WARP_SIZE * access->size, footprint);
        return;
    }
    if (mask == access->mask && last - first < FEW_LINES) {
        for (uint32_t line = first; line <= last; line++) {
            footprint->lines[count] = line;
            footprint->words[count] = words_in_line(access, line, lane_words);
            count += footprint->words[count] != 0;
        }
        footprint->count = count;
        return;
    }
    uint8_t table[256] = {0}; // one more than a line's place in the footprint
    EACH_LANE (lane, mask) {
        uint32_t line = access->low[lane] / LINE_BYTES;
        uint8_t hash = (uint8_t)(spread(line) >> 24);
        while (table[hash] && footprint->lines[table[hash] - 1] != line) hash++;
        bool is_new = !table[hash];
        uint32_t index = is_new ? count : table[hash] - 1U;
        footprint->lines[count] = line;
        footprint->words[count] = 0;
        footprint->words[index] |= lane_words << (access->low[lane] / 4 % 32);
        table[hash] = (uint8_t)(index + 1);
        count += is_new;
    }
    footprint->count = count;
}

uint32_t bank_passes(const Footprint *footprint) {
    enum { DIGITS = 8 };
    if (footprint->count == 1) return 1;
    // A binary counter for each bank, with one word for each digit.
    uint32_t digits[DIGITS] = {0}, used = 32 - (uint32_t)__builtin_clz(footprint->count);
    for (uint32_t i = 0; i < footprint->count; i++)
        for (uint32_t digit = 0, carry = footprint->words[i]; digit < used; digit++) {
            digits[digit] ^= carry;
            carry &= ~digits[digit];
        }
    uint32_t leaders = UINT32_MAX, most = 0;
    for (uint32_t digit = used; digit-- > 0;) {
        uint32_t ahead = leaders & digits[digit];
        most |= (uint32_t)(ahead != 0) << digit;
        leaders = ahead ? ahead : leaders;
    }
    return most;
}
