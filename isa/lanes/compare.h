// Comparisons and tests.
#pragma once

#include "isa/lanes/formats.h"
#include "isa/lanes/integer.h"

// Half of the comparisons are the complements of the others: on floating types, the unordered ones.
INLINE bool is_complemented(Type type, Mode mode) {
    return is_floating(type) ? mode >= MODE_EQU && mode != MODE_NUM
                             : (1U << MODE_NE | 1U << MODE_LE | 1U << MODE_GE) >> mode & 1;
}

// The comparison that is `mode`, or of which `mode` is the complement.
INLINE Mode basic_comparison(Type type, Mode mode) {
    static const uint8_t complements[] = {
        [MODE_NE] = MODE_EQ,  [MODE_LE] = MODE_GT,   [MODE_GE] = MODE_LT,  [MODE_EQU] = MODE_NE,
        [MODE_NEU] = MODE_EQ, [MODE_LTU] = MODE_GE,  [MODE_LEU] = MODE_GT, [MODE_GTU] = MODE_LE,
        [MODE_GEU] = MODE_LT, [MODE_NAN] = MODE_NUM,
    };
    return is_complemented(type, mode) ? complements[mode] : mode;
}

INLINE bool integer_holds(Mode mode, Type type, uint64_t a, uint64_t b) {
    if (mode == MODE_EQ) return integer_equal(type, a, b);
    return mode == MODE_LT ? integer_less(type, a, b) : integer_less(type, b, a);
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
    Mode mode = basic_comparison(type, form.mode);
    bool basic = is_floating(type)
                     ? ordered_holds(mode, floating_in(form, type, a), floating_in(form, type, b))
                     : integer_holds(mode, type, a, b);
    return basic != is_complemented(type, form.mode);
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

LANE_FUNCTION(test) {
    return (((uint32_t)lane->a & (uint32_t)lane->b) == 0) == (form.mode == MODE_EQ);
}

// Whether floats a and b are far enough from the ends of the range that no step of refining their
// quotient overflows, or loses bits to underflow.
LANE_FUNCTION(div_check) {
    uint32_t a = (uint32_t)lane->a >> 23 & 0xff, b = (uint32_t)lane->b >> 23 & 0xff;
    return (a - 28 < 224) & (b - 2 < 250) & (a - b + 120 < 240);
}
