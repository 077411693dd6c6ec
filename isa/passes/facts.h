// What can be known about each value of the single-assignment view. Arrays are indexed by value.
#pragma once

#include "isa/passes/values.h"

// The bits that are certainly clear, and certainly set. Those above a register's width are clear.
typedef struct {
    uint64_t zeros, ones;
} Bits;

Bits *find_known_bits(Values *values);
Bits known_bits_at(const Values *values, const Bits *known, uint32_t at, Operand operand);

// The values that may differ between the lanes of a warp. That of a branch or switch says whether
// lanes may part there.
Bitset find_divergent_values(Values *values);
