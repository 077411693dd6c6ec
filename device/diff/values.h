// The elements of a buffer, as numbers. Any type but f32 and f64 counts as a signed integer, which
// keeps the order of halves too.
#pragma once

#include "isa/ir.h"

uint64_t bits_at(const uint8_t *bytes, uint64_t offset, Type type);
bool is_real_number(Type type);
double value_of(Type type, uint64_t bits);
// Of two NaNs, arithmetic on doubles keeps the one that ptxas happens to put first.
bool are_double_nans(Type type, uint64_t a, uint64_t b);

// 0 between equal bits, and between two NaNs. Infinite between a NaN and a number.
double distance_between(Type type, uint64_t a, uint64_t b);

// The same in units in the last place, for f32 and f64.
uint64_t ulps_between(Type type, uint64_t a, uint64_t b);

// The buffer's whole elements in rising order, with any NaNs at the ends.
uint64_t *sorted_bits(Arena *arena, const uint8_t *bytes, uint64_t size, Type type);

// A value as a programmer would write it, with its bits.
const char *describe_value(Arena *arena, Type type, uint64_t bits);
