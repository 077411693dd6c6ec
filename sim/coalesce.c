// From lanes' addresses to lines, words and banks.
#include "sim/access.h"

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
    // Neighbouring lanes mostly share a line, so their words gather in a register first.
    uint8_t table[256] = {0}; // one more than a line's place in the footprint
    while (mask) {
        uint32_t line = access->low[first_lane(mask)] / LINE_BYTES, words = 0;
        do {
            words |= lane_words << (access->low[first_lane(mask)] / 4 % 32);
            mask &= mask - 1;
        } while (mask && access->low[first_lane(mask)] / LINE_BYTES == line);
        uint8_t hash = (uint8_t)(spread(line) >> 24);
        while (table[hash] && footprint->lines[table[hash] - 1] != line) hash++;
        if (table[hash]) {
            footprint->words[table[hash] - 1] |= words;
            continue;
        }
        footprint->lines[count] = line;
        footprint->words[count] = words;
        table[hash] = (uint8_t)++count;
    }
    footprint->count = count;
}

VECTORISED uint32_t bank_passes(const Footprint *footprint) {
    _Alignas(64) uint32_t wanted[WARP_SIZE] = {0};
    for (uint32_t i = 0; i < footprint->count; i++)
#pragma omp simd
        for (uint32_t bank = 0; bank < WARP_SIZE; bank++)
            wanted[bank] += footprint->words[i] >> bank & 1;
    uint32_t most = 0;
#pragma omp simd reduction(max : most)
    for (uint32_t bank = 0; bank < WARP_SIZE; bank++) most = MAX(most, wanted[bank]);
    return most;
}
