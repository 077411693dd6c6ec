// Comparisons and tests.
#pragma once

#include "isa/lanes/formats.h"
#include "isa/lanes/integer.h"

INLINE bool integer_holds(Mode mode, Type type, uint64_t a, uint64_t b) {
    switch (mode) {
    case MODE_EQ: return integer_equal(type, a, b);
    case MODE_NE: return !integer_equal(type, a, b);
    case MODE_LT: return integer_less(type, a, b);
    case MODE_LE: return !integer_less(type, b, a);
    case MODE_GT: return integer_less(type, b, a);
    default: return !integer_less(type, a, b);
    }
}

// Each unordered comparison is the complement of an ordered one. Others have no complement here.
INLINE Mode complement_of(Mode mode) {
    static const uint8_t ordered[] = {MODE_NE, MODE_EQ, MODE_GE,   MODE_GT,
                                      MODE_LE, MODE_LT, MODE_NONE, MODE_NUM};
    return mode >= MODE_EQU && mode <= MODE_NAN ? ordered[mode - MODE_EQU] : MODE_NONE;
}

INLINE bool ordered_holds(Mode mode, double a, double b) {
    switch (mode) {
    case MODE_EQ: return a == b;
    case MODE_NE: return (a < b) | (a > b);
    case MODE_LT: return a < b;
    case MODE_LE: return a <= b;
    case MODE_GT: return a > b;
    case MODE_GE: return a >= b;
    default: return !isunordered(a, b);
    }
}

INLINE double floating_in(Form form, Type type, uint64_t bits) {
    if (type == TYPE_F64) return as_double(bits);
    return is_half(type) ? half_in(form, type, bits) : float_in(form, bits);
}

INLINE bool holds(Form form, Type type, uint64_t a, uint64_t b) {
    if (!is_floating(type)) return integer_holds(form.mode, type, a, b);
    double x = floating_in(form, type, a), y = floating_in(form, type, b);
    Mode complement = complement_of(form.mode);
    return complement ? !ordered_holds(complement, x, y) : ordered_holds(form.mode, x, y);
}

// Joins a comparison with a predicate, for one lane or for a bit of each.
INLINE uint32_t combined(Form form, uint32_t comparison, uint32_t other) {
    if (form.combine == MODE_NONE) return comparison;
    if (form.combine == MODE_AND) return comparison & other;
    return form.combine == MODE_OR ? comparison | other : comparison ^ other;
}

// Only the comparison: the loop combines it for all lanes at once. The second result is the first's
// complement, or for a pair the comparison of the high halves.
LANE_FUNCTION(setp) {
    bool first = holds(form, form.type, lane->a, lane->b);
    lane->carry = is_pair(form.type) && holds(form, form.type, lane->a >> 16, lane->b >> 16);
    return first;
}

LANE_FUNCTION(set) {
    Type type = form.source_type;
    uint32_t other = (uint32_t)lane->c, truth = is_pair(type) ? 0xffff : UINT32_MAX;
    if (is_floating(form.type))
        truth = is_half(form.type) ? half_bits(form.type, 1) : float_bits(1);
    uint32_t low = combined(form, holds(form, type, lane->a, lane->b), other) * truth;
    if (!is_pair(type)) return low;
    return low | combined(form, holds(form, type, lane->a >> 16, lane->b >> 16), other) * truth
                     << 16;
}

LANE_FUNCTION(slct) {
    form.mode = MODE_GE;
    return choose(form.type, holds(form, form.source_type, lane->c, 0), lane->a, lane->b);
}

LANE_FUNCTION(testp) {
    double size = fabs(floating_in(form, form.type, lane->a));
    bool subnormal = size > 0 && size < (is_wide(form.type) ? 0x1p-1022 : 0x1p-126);
    switch (form.mode) {
    case MODE_FINITE: return size < INFINITY;
    case MODE_INFINITE: return size == INFINITY;
    case MODE_NUMBER: return !isnan(size);
    case MODE_NOTANUMBER: return isnan(size) != 0;
    case MODE_NORMAL: return size < INFINITY && !subnormal; // PTX counts zero as normal
    default: return subnormal;
    }
}
