// Masks, which have a bit for each lane of a warp.
#pragma once

#include <stdint.h>

#define ALL_LANES UINT32_MAX

// A loop over the set bits of a mask, lowest first.
#define EACH_LANE(lane, mask)                                                                      \
    for (uint32_t rest_##lane = (mask), lane;                                                      \
         rest_##lane && ((lane) = (uint32_t)__builtin_ctz(rest_##lane), 1);                        \
         rest_##lane &= rest_##lane - 1)

static inline uint32_t first_lane(uint32_t mask) {
    return (uint32_t)__builtin_ctz(mask);
}

static inline uint32_t lane_count(uint32_t mask) {
    return (uint32_t)__builtin_popcount(mask);
}
