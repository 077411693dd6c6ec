// The H100's special function unit, to the bit. It cuts a function into segments, and evaluates a
// quadratic on each: see Oberman and Siu, "A high-performance area-efficient multifunction
// interpolator", 2005. Its sum is exact and then cut off, and it flushes subnormals.
//
// A `position` has 17 bits, and says how far along its segment an operand lies.
#pragma once

#include "isa/lanes/formats.h"
#include "isa/lanes/segments.h"

#define FLOAT_FRACTION UINT32_C(0x007fffff)
#define FLOAT_LEAST_NORMAL UINT32_C(0x00800000)
#define FLOAT_ONE UINT32_C(0x3f800000)

enum { POSITION_MASK = (1 << 17) - 1 };

// The square of a position, in units of 2^-15. The squarer adds only those products of two bits
// that reach this unit, so it falls a little short. solve.cu spells that out bit by bit.
INLINE int32_t short_square(uint32_t position) {
    // Of the top 15 bits, the first 9 meet each of the first 7, and the last 6 meet only some.
    uint32_t top = position >> 10, low = position >> 2 & 63;
    uint32_t sum = top * ((position >> 8) - 2 * top) + (low & -(position >> 16));
    // Top bit k, from 2 to 6, adds `low >> (k - 1)`. With those five terms and the five bits in
    // fields of 6 bits, one field of their product is the sum.
    uint32_t terms = (low >> 1) * 0x108421 & 0x010c73df;
    uint32_t chosen = (top >> 1 & 31) * 0x108421 & 0x01041041;
    return (int32_t)(sum + (terms * chosen >> 24 & 63));
}

// For the functions whose results lie in one binade: the significand, with its leading one. `bias`
// is in 2^-17 of its last place. The slope's product is taken in two parts, to fit 32 bits.
INLINE uint32_t significand_in(PackedSegment segment, uint32_t position, int32_t bias) {
    int32_t both = segment.slope_and_curvature, slope = both >> CURVATURE_BITS;
    int32_t curvature = (int32_t)((uint32_t)both << (32 - CURVATURE_BITS)) >> (32 - CURVATURE_BITS);
    int32_t low = slope * (int32_t)(position & 31) + 2 * curvature * short_square(position) + bias;
    int32_t rise = slope * (int32_t)(position >> 5) + (low >> 5);
    return (uint32_t)(segment.constant + (rise >> 10)) >> 2;
}

// For the others: the whole sum, which a double holds exactly.
INLINE double value_at(const Segment *table, uint32_t index, uint32_t position) {
    const Segment *segment = &table[(int32_t)index];
    return (segment->constant + segment->slope * ((int32_t)position * 0x1p-17) +
            segment->curvature * (short_square(position) * 0x1p-15)) *
           0x1p-26;
}

// Rounds towards zero.
INLINE float cut_to_float(double value) {
    return (float)as_double(double_bits(value) & ~low_bits(52 - 23));
}

INLINE PackedSegment segment_at(const PackedSegment *table, uint32_t index) {
    return (PackedSegment){table[(int32_t)index].constant,
                           table[(int32_t)index].slope_and_curvature};
}

INLINE uint32_t reciprocal_index(uint32_t bits) {
    return bits >> 16 & 127;
}

INLINE uint32_t root_index(uint32_t bits) {
    return bits >> 17 & 127;
}

// These two take a float's low 24 bits, and give from 2^23 to 2^24, for a half to 1.
INLINE uint32_t reciprocal_significand(PackedSegment segment, uint32_t bits) {
    return significand_in(segment, bits << 1 & POSITION_MASK, 8092);
}

INLINE uint32_t inverse_root_significand(PackedSegment segment, uint32_t bits) {
    uint32_t significand = significand_in(segment, bits & POSITION_MASK, -1);
    return pick((bits & 0xffffff) == FLOAT_LEAST_NORMAL, 1 << 24, significand);
}

INLINE PackedSegment reciprocal_segment(uint32_t bits) {
    return segment_at(reciprocal_table, reciprocal_index(bits));
}

INLINE PackedSegment inverse_root_segment(uint32_t bits) {
    return segment_at(inverse_root_table, root_index(bits));
}

// The rest take and give a float's bits. A significand's leading one adds 1 to the exponent.

// Of an operand's size, where both that and the result are normal.
INLINE uint32_t normal_rcp(PackedSegment segment, uint32_t bits) {
    return (252 << 23) - (bits & FLOAT_INFINITY) + reciprocal_significand(segment, bits);
}

INLINE uint32_t unit_rcp(uint32_t bits) {
    int32_t size = (int32_t)(bits & ~FLOAT_SIGN);
    uint32_t value = normal_rcp(reciprocal_segment(bits), bits);
    value = pick((int32_t)value < (int32_t)FLOAT_LEAST_NORMAL, 0, value);
    value = pick(size < (int32_t)FLOAT_LEAST_NORMAL, FLOAT_INFINITY, value);
    return pick(size > (int32_t)FLOAT_INFINITY, FLOAT_NAN, value | (bits & FLOAT_SIGN));
}

// For a function of positive numbers, given its values at them, at this zero, and at infinity.
INLINE uint32_t of_positive(uint32_t bits, uint32_t usual, uint32_t at_zero, uint32_t at_infinity) {
    uint32_t value = pick(bits > FLOAT_INFINITY, FLOAT_NAN, usual);
    return pick(bits & FLOAT_INFINITY, pick(bits == FLOAT_INFINITY, at_infinity, value), at_zero);
}

// Half the exponent field, rounded up, and in its place.
INLINE uint32_t half_exponent(uint32_t bits) {
    return (bits + FLOAT_LEAST_NORMAL) >> 24 << 23;
}

INLINE uint32_t normal_rsqrt(PackedSegment segment, uint32_t bits) {
    return (189 << 23) - half_exponent(bits) + inverse_root_significand(segment, bits);
}

INLINE uint32_t unit_rsqrt(uint32_t bits) {
    uint32_t value = normal_rsqrt(inverse_root_segment(bits), bits);
    return of_positive(bits, value, (bits & FLOAT_SIGN) | FLOAT_INFINITY, 0);
}

INLINE uint32_t unit_sqrt(uint32_t bits) {
    uint32_t significand =
        significand_in(segment_at(root_table, root_index(bits)), bits & POSITION_MASK, -1);
    return of_positive(bits, (62 << 23) + half_exponent(bits) + significand, bits & FLOAT_SIGN,
                       FLOAT_INFINITY);
}

INLINE uint32_t unit_lg2(uint32_t bits) {
    double fraction =
        value_at(logarithm_table, bits >> 17 & 63, bits & POSITION_MASK) + 837 * 0x1p-38;
    // The fraction keeps 36 bits, and a negative result is negated by complementing them.
    fraction = as_double(double_bits(1 + fraction) & ~low_bits(52 - 36));
    int32_t exponent = (int32_t)(bits >> 23) - 127;
    uint32_t value = float_bits(cut_to_float((exponent - 1) + fraction + (exponent < 0) * 0x1p-36));
    return of_positive(bits, pick(bits == FLOAT_ONE, 0, value), FLOAT_SIGN | FLOAT_INFINITY,
                       FLOAT_INFINITY);
}

// The size of a float with `places` bits after the point, which is cut off. Sizes from `most` up
// count as that, and so does a NaN.
INLINE uint32_t fixed_size(uint32_t bits, uint32_t places, float most) {
    int32_t size = (int32_t)(bits & ~FLOAT_SIGN), limit = (int32_t)float_bits(most);
    return (uint32_t)(int32_t)as_float((uint32_t)(size < limit ? size : limit) + (places << 23));
}

INLINE uint32_t unit_ex2(uint32_t bits) {
    uint32_t size = fixed_size(bits, 23, 128);
    // It negates by complementing, unless there is no fraction.
    uint32_t fixed = pick((int32_t)bits < 0, ~size + !(size & FLOAT_FRACTION), size);
    uint32_t value =
        (126 << 23) + (fixed & ~FLOAT_FRACTION) +
        significand_in(segment_at(power_table, fixed >> 17 & 63), fixed & POSITION_MASK, 24456);
    value = pick((int32_t)value < (int32_t)FLOAT_LEAST_NORMAL, 0, value);
    return pick(isnan(as_float(bits)), FLOAT_NAN, value);
}

// The sine of the size of an angle, which is in revolutions, plus so many quarters.
INLINE uint32_t unit_sine(uint32_t bits, uint32_t quarters, uint32_t sign) {
    uint32_t size = bits & ~FLOAT_SIGN;
    float turns = as_float(pick(size < float_bits(0x1p23F), size, 0));
    uint32_t fixed =
        fixed_size(float_bits(turns - (float)(int32_t)turns), 25, 1) + (quarters << 23);
    uint32_t rising = fixed ^ -(fixed >> 23 & 1);
    float value = cut_to_float(value_at(sine_table, rising >> 17 & 63, rising & POSITION_MASK));
    return pick((bits & FLOAT_INFINITY) == FLOAT_INFINITY, FLOAT_NAN,
                float_bits(value) | ((sign ^ fixed << 7) & FLOAT_SIGN));
}

// tanh has more segments in some binades than in others. These run from 2^-8 to 8.
typedef struct {
    uint32_t first, index_bits;
} TangentBinade;

static const TangentBinade tangent_binades[] = {{0, 0},  {1, 0},  {2, 0},  {3, 1},  {5, 1}, {7, 2},
                                                {11, 2}, {15, 2}, {19, 3}, {27, 4}, {43, 3}};

INLINE uint32_t unit_tanh(uint32_t bits) {
    uint32_t size = bits & ~FLOAT_SIGN, least = float_bits(0x1p-8F), end = float_bits(8);
    uint32_t inside = pick((size >= least) & (size < end), size, least);
    const TangentBinade *binade = &tangent_binades[(int32_t)((inside - least) >> 23)];
    uint32_t scaled = (inside & FLOAT_FRACTION) << binade->index_bits;
    float value = cut_to_float(
        value_at(tangent_table, binade->first + (scaled >> 23), scaled >> 6 & POSITION_MASK));
    uint32_t result = pick(size < least, size, pick(size < end, float_bits(value), FLOAT_ONE));
    return pick(size > FLOAT_INFINITY, FLOAT_NAN, result | (bits & FLOAT_SIGN));
}

// Of a double, it reads and writes only the high word.
enum { HIGH_LEAST_NORMAL = 0x00100000, HIGH_INFINITY = 0x7ff00000 };

INLINE uint64_t unit_double_rcp(uint64_t bits) {
    uint32_t high = (uint32_t)(bits >> 32);
    int32_t size = (int32_t)(high & ~FLOAT_SIGN);
    uint32_t value = (2044U << 20) - (high & HIGH_INFINITY) +
                     (reciprocal_significand(reciprocal_segment(high << 3), high << 3) >> 3);
    value = pick((int32_t)value < HIGH_LEAST_NORMAL, 0, value);
    value = pick(size < HIGH_LEAST_NORMAL, HIGH_INFINITY, value) | (high & FLOAT_SIGN);
    return (uint64_t)pick(size > HIGH_INFINITY, FLOAT_NAN, value) << 32;
}

INLINE uint64_t unit_double_rsqrt(uint64_t bits) {
    uint32_t high = (uint32_t)(bits >> 32), halved = (high + HIGH_LEAST_NORMAL) >> 21 << 20;
    uint32_t value = (1533U << 20) - halved +
                     (inverse_root_significand(inverse_root_segment(high << 3), high << 3) >> 3);
    value = pick(high == HIGH_INFINITY, 0, pick(high > HIGH_INFINITY, FLOAT_NAN, value));
    return (uint64_t)pick(high & HIGH_INFINITY, value, (high & FLOAT_SIGN) | HIGH_INFINITY) << 32;
}
