// From lanes' addresses to lines, words and banks.
#include "sim/access.h"
#include "sim/rows.h"

// A bit for each lane whose line some other lane has too; at least one lane of each such line.
static uint32_t shared_lines(const Row *lines) {
    _Alignas(64) uint32_t ring[WARP_SIZE + HALF_WARP];
    memcpy(ring, lines->lane, sizeof *lines);
    memcpy(ring + WARP_SIZE, lines->lane, sizeof *lines / 2);
    uint32_t lanes = 0;
    UNROLLED_CHUNKS (first) {
        Words own = words_at(lines->lane, first), nearest = words_of(0);
#pragma GCC unroll 16
        for (size_t turn = 1; turn <= HALF_WARP; turn++)
            nearest = words_max(nearest, ~(own ^ words_from(ring + first + turn)));
        lanes |= words_match(nearest, words_of(UINT32_MAX), first);
    }
    return lanes;
}

// Lines come in the order of their first lanes.
static void coalesce_scattered(Row *lines, Row *words, uint32_t mask, Footprint *footprint) {
    Row lanes;
    UNROLLED_CHUNKS (first) {
        Words unique = ~lane_numbers(first);
        words_put(lines->lane, first,
                  words_merged(words_at(lines->lane, first), unique, mask, first));
        words_put(lanes.lane, first, words_of(1) << lane_numbers(first));
    }
    uint32_t leaders = mask;
    const Row own = *words;
    for (uint32_t rest = shared_lines(lines), group; rest; rest &= ~group) {
        group = row_matches(lines->lane, lines->lane[first_lane(rest)]);
        words->lane[first_lane(group)] = row_any(own.lane, group);
        lanes.lane[first_lane(group)] = group;
        leaders &= ~(group & (group - 1));
    }
    row_compress(footprint->lines, lines->lane, leaders);
    row_compress(footprint->words, words->lane, leaders);
    row_compress(footprint->lanes, lanes.lane, leaders);
    footprint->count = lane_count(leaders);
}

void coalesce(const Access *access, uint32_t mask, Footprint *footprint) {
    enum { FEW_LINES = 4 };
    uint32_t least = access->least / LINE_BYTES, most = access->most / LINE_BYTES;
    Row lines, words;
    UNROLLED_CHUNKS (first) {
        Words address = words_at(access->low, first);
        words_put(lines.lane, first, address / LINE_BYTES);
        words_put(words.lane, first,
                  words_of((1U << MAX(access->size / 4, 1)) - 1) << (address / 4 % 32));
    }
    footprint->bank_passes = 0;
    if (mask != access->mask || most - least >= FEW_LINES) {
        coalesce_scattered(&lines, &words, mask, footprint);
        return;
    }
    uint32_t count = 0;
    for (uint32_t line = least; line <= most; line++) {
        uint32_t lanes = row_matches(lines.lane, line) & mask;
        footprint->lines[count] = line;
        footprint->words[count] = row_any(words.lane, lanes);
        footprint->lanes[count] = lanes;
        count += lanes != 0;
    }
    footprint->count = count;
}

uint32_t bank_passes(const Footprint *footprint) {
    if (footprint->bank_passes) return footprint->bank_passes;
    Words wanted[WARP_SIZE / CHUNK_LANES] = {{0}}, most = {0};
    for (uint32_t i = 0; i < footprint->count; i++)
        UNROLLED_CHUNKS (first) {
            Words *count = &wanted[first / CHUNK_LANES];
            *count = words_merged(*count + 1, *count, footprint->words[i], first);
        }
    UNROLLED_CHUNKS (first) most = words_max(most, wanted[first / CHUNK_LANES]);
    return words_most(most);
}
