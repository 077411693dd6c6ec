// Masked writes of whole rows.
#include "sim/sm.h"

VECTORISED void row_copy(uint32_t *restrict to, const uint32_t *restrict from, uint32_t mask) {
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t chosen = -(mask >> lane & 1);
        to[lane] = (from[lane] & chosen) | (to[lane] & ~chosen);
    }
}

VECTORISED void row_fill(uint32_t *to, uint32_t value, uint32_t mask) {
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t chosen = -(mask >> lane & 1);
        to[lane] = (value & chosen) | (to[lane] & ~chosen);
    }
}
