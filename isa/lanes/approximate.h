// The approximate instructions: the special function unit, and the steps that ptxas puts round it
// for the operands and results that it would flush.
#pragma once

#include "isa/lanes/interpolator.h"

// See lanes_seed_form.
INLINE bool is_seed(Form form) {
    return form.rounding == ROUND_RN;
}

// Whether an operand is subnormal and may not be flushed. It is then scaled by 2^24.
INLINE bool needs_scaling(Form form, uint64_t bits) {
    bool is_tiny = fabsf(as_float(bits)) < 0x1p-126F, is_kept = !has(form, FLAG_FTZ);
    return is_tiny & is_kept;
}

// Under .ftz no operand is scaled, and the compiler can drop the product.
INLINE uint32_t scaled(Form form, uint64_t bits, float scale) {
    return has(form, FLAG_FTZ) ? (uint32_t)bits : float_bits(as_float(bits) * scale);
}

INLINE uint32_t scaled_up(Form form, uint64_t bits) {
    return scaled(form, bits, needs_scaling(form, bits) ? 0x1p24F : 1);
}

INLINE uint32_t scaled_back(Form form, uint32_t bits, float scale) {
    return pick(bits == FLOAT_NAN, bits, scaled(form, bits, scale));
}

// `shrinks` keeps the reciprocal of a huge divisor from being flushed.
INLINE float divisor_scale(Form form, uint64_t bits, bool shrinks) {
    float scale = needs_scaling(form, bits) ? 0x1p24F : 1;
    bool is_huge = fabsf(as_float(bits)) > 0x1p126F;
    return (shrinks & is_huge) ? 0.25F : scale;
}

INLINE uint32_t approximate_rcp(Form form, uint64_t bits) {
    if (is_seed(form)) return float_out(form, 1 / float_in(form, bits));
    float scale = divisor_scale(form, bits, true);
    return scaled_back(form, unit_rcp(scaled(form, bits, scale)), scale);
}

INLINE uint32_t times_inverse(Form form, float a, float inverse) {
    return float_out(form, unless_tiny(form, a * inverse, (a + a) * inverse));
}

// Only .approx lets the reciprocal underflow, and .full does not.
INLINE uint32_t approximate_div(Form form, uint64_t dividend, uint64_t divisor) {
    float scale = divisor_scale(form, divisor, has(form, FLAG_FULL));
    float a = float_in(form, float_bits(float_in(form, dividend) * scale));
    float inverse = as_float(unit_rcp(float_bits(float_in(form, divisor) * scale)));
    return times_inverse(form, a, inverse);
}

INLINE uint32_t approximate_sqrt(Form form, uint64_t bits) {
    return scaled_back(form, unit_sqrt(scaled_up(form, bits)),
                       needs_scaling(form, bits) ? 0x1p-12F : 1);
}

LANE_FUNCTION(float_rsqrt) {
    if (is_seed(form)) return float_out(form, 1 / sqrtf(float_in(form, lane->a)));
    return scaled_back(form, unit_rsqrt(scaled_up(form, lane->a)),
                       needs_scaling(form, lane->a) ? 0x1p12F : 1);
}

LANE_FUNCTION(float_lg2) {
    float value = as_float(unit_lg2(scaled_up(form, lane->a)));
    return float_out(form, value - (needs_scaling(form, lane->a) ? 24.0F : 0.0F));
}

// A subnormal power is the square of a normal one.
LANE_FUNCTION(float_ex2) {
    bool is_small = as_float(lane->a) < -126;
    uint32_t root = unit_ex2(scaled(form, lane->a, is_small ? 0.5F : 1));
    return scaled_back(form, root, is_small ? as_float(root) : 1);
}

INLINE uint32_t revolutions(uint64_t angle) {
    return float_bits(
        cut_to_float((double)float_in((Form){.flags = FLAG_FTZ}, angle) * 0.15915494F));
}

LANE_FUNCTION(float_sin) {
    return unit_sine(revolutions(lane->a), 0, (uint32_t)lane->a);
}

LANE_FUNCTION(float_cos) {
    return unit_sine(revolutions(lane->a), 1, 0);
}

LANE_FUNCTION(float_tanh) {
    return unit_tanh((uint32_t)lane->a);
}

// A double's seed is as coarse as the unit's estimate, for which the refinements are made.
INLINE double high_word_only(uint64_t bits) {
    return as_double(bits & (bits & DOUBLE_INFINITY ? ~low_bits(32) : DOUBLE_SIGN));
}

INLINE uint64_t double_seed(double value) {
    uint64_t rounded = double_bits(high_word_only(double_bits(value) + (UINT64_C(1) << 31)));
    return isnan(value) ? (uint64_t)FLOAT_NAN << 32 : rounded;
}

INLINE uint64_t approximate_double_rcp(Form form, uint64_t bits) {
    return is_seed(form) ? double_seed(1 / high_word_only(bits)) : unit_double_rcp(bits);
}

// Without .ftz, a step of the third order refines the estimate.
LANE_FUNCTION(double_rsqrt) {
    if (is_seed(form)) return double_seed(1 / sqrt(high_word_only(lane->a)));
    if (has(form, FLAG_FTZ)) return unit_double_rsqrt(lane->a);
    double x = as_double(lane->a), scale = x < 0x1p-1022 ? 0x1p27 : 1;
    if (!(x > 0 && x < INFINITY)) return double_out(form, 1 / sqrt(x), lane->a, 0, 0);
    x *= scale * scale;
    double estimate = as_double(unit_double_rsqrt(double_bits(x)));
    double error = fma(x, -(estimate * estimate), 1);
    return double_bits(fma(fma(error, 0.375, 0.5), estimate * error, estimate) * scale);
}

// The 16-bit forms cut off the float's result.
INLINE uint32_t cut_to_half(Type type, uint32_t bits) {
    if (is_brain(type)) return bits >> 16;
    uint32_t size = bits & ~FLOAT_SIGN;
    uint32_t half = pick(size < float_bits(0x1p16F), (size >> 13) - ((127 - 15) << 10), 0x7c00);
    half = pick(size < float_bits(0x1p-14F), fixed_size(bits, 24, 1), half);
    return pick(bits == FLOAT_NAN, HALF_NAN, half | (bits >> 16 & 0x8000));
}

INLINE uint32_t half_ex2(Form form, const Lane *lane) {
    return cut_to_half(form.type, unit_ex2(float_bits(half_value(form.type, (uint32_t)lane->a))));
}
HALF_FUNCTION(ex2)

INLINE uint32_t half_tanh(Form form, const Lane *lane) {
    return cut_to_half(form.type, unit_tanh(float_bits(half_value(form.type, (uint32_t)lane->a))));
}
HALF_FUNCTION(tanh)
