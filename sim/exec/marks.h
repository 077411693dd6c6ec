// Marks on the parts of global memory that warps touch between windows. sim/sampling/warming.c
// brings L2 up to date from them.
#pragma once

#include <stdatomic.h>

#include "sim/exec/access.h"

// Each half of a line, which is what DRAM fetches, has a mark for reads and one for writes, from
// either half of L2. A mark holds the last Grid.mark that it got, which is the same on every host
// thread.
enum { MARK_L2_HALF = 1, MARK_WRITE = 2, MARKS_PER_PART = 4, MARKED_BYTES = LINE_BYTES / 2 };
enum { FIRST_PART_SECTORS = 3, SECOND_PART_SECTORS = 12 };

_Static_assert(2 * MARKS_PER_PART == MARKS_PER_LINE, "a line has two parts");

// Only the low bits of `address` matter.
static inline void mark_part(const RecentAllocation *allocation, const Warp *warp, Line line,
                             uint32_t address, AccessKind kind) {
    size_t first = (size_t)(line - line_of(allocation->address)) * MARKS_PER_LINE;
    size_t own = (kind == ACCESS_LOAD ? 0 : MARK_WRITE) | warp->l2_half |
                 address % LINE_BYTES / MARKED_BYTES * MARKS_PER_PART;
    atomic_store_explicit((_Atomic uint8_t *)&allocation->marks[first + own], warp->grid->mark,
                          memory_order_relaxed);
}

static inline void mark_lines(const Warp *warp, const Access *access) {
    if (!access->allocation->marks) return;
    const Footprint *footprint = access->footprint;
    for (uint32_t i = 0; i < footprint->count; i++) {
        Line line = access->first_line + footprint->lines[i];
        if (footprint->sectors[i] & FIRST_PART_SECTORS)
            mark_part(access->allocation, warp, line, 0, access->kind);
        if (footprint->sectors[i] & SECOND_PART_SECTORS)
            mark_part(access->allocation, warp, line, MARKED_BYTES, access->kind);
    }
}
