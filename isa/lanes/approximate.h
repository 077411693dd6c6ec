// The special function unit. PTX only bounds its error, so these stay well inside the bounds, and
// follow the hardware at the edges. They use no libm function that may differ between hosts.
#pragma once

#include "isa/lanes/formats.h"

// The nearest integer to a value below 2^51.
INLINE double nearest_integer(double value) {
    return (value + 0x1.8p52) - 0x1.8p52;
}

// e^x - 1, for |x| up to about 0.35.
INLINE double small_exponential(double x) {
    double tail = 1 / 120.0 + x * (1 / 720.0 + x * (1 / 5040.0 + x * (1 / 40320.0)));
    return x + x * x * (1 / 2.0 + x * (1 / 6.0 + x * (1 / 24.0 + x * tail)));
}

// 2^x less `subtrahend`, without cancellation near 0.
INLINE double power_of_two(double x, double subtrahend) {
    x = x > 300 ? 300 : x;
    x = x < -300 ? -300 : x;
    double scale = as_double((double_bits(x + 0x1.8p52) + 1023) << 52);
    return scale * small_exponential((x - nearest_integer(x)) * M_LN2) + (scale - subtrahend);
}

INLINE double hyperbolic_tangent(double x) {
    double grown = power_of_two(fabs(x) * (2 * M_LOG2E), 1);
    return copysign(grown / (grown + 2), x);
}

// The hardware first turns the angle into revolutions, rounded towards zero to a float.
INLINE double revolutions(float angle) {
    double turns = (double)angle * 0.15915494F;
    turns = as_double(double_bits(turns) & ~low_bits(52 - 23));
    turns = fabs(turns) > 0x1p30 ? turns * 0 : turns;
    return turns - nearest_integer(turns);
}

// The sine of up to a quarter of a revolution.
INLINE double quarter_sine(double turns) {
    double x = turns * (2 * M_PI), square = x * x;
    double tail = 1 / 362880.0 - square * (1 / 39916800.0 - square * (1 / 6227020800.0));
    return x *
           (1 - square * (1 / 6.0 - square * (1 / 120.0 - square * (1 / 5040.0 - square * tail))));
}

LANE_FUNCTION(float_sin) {
    Form flushing = {.flags = FLAG_FTZ};
    float angle = float_in(flushing, lane->a);
    double turns = revolutions(angle), size = fabs(turns);
    float sine = (float)copysign(quarter_sine(size > 0.25 ? 0.5 - size : size), turns);
    return float_out(flushing, angle == 0 ? angle : sine);
}

LANE_FUNCTION(float_cos) {
    return float_out(form, (float)quarter_sine(0.25 - fabs(revolutions(float_in(form, lane->a)))));
}

LANE_FUNCTION(float_lg2) {
    float x = float_in(form, lane->a);
    // Splits x into a power of two and a fraction within a factor of root two of 1.
    uint64_t bits = double_bits(x), biased = (bits + double_bits(1) - double_bits(M_SQRT1_2)) >> 52;
    double fraction = as_double(bits - (biased << 52) + double_bits(1));
    double ratio = (fraction - 1) / (fraction + 1), square = ratio * ratio;
    double series = 1 + square * (1 / 3.0 + square * (1 / 5.0 + square * (1 / 7.0 + square / 9)));
    float value = (float)(((int32_t)biased - 1023) + ratio * series * (2 * M_LOG2E));
    uint32_t edge = pick(x == 0, float_bits(-INFINITY), pick(x > 0, FLOAT_INFINITY, FLOAT_NAN));
    return pick((x > 0) & (x < INFINITY), float_bits(value), edge);
}

LANE_FUNCTION(float_ex2) {
    return float_out(form, (float)power_of_two(float_in(form, lane->a), 0));
}

LANE_FUNCTION(float_tanh) {
    return float_out(form, (float)hyperbolic_tangent(as_float(lane->a)));
}

// A step of Newton's method mends the two roundings, for less than dividing doubles costs.
LANE_FUNCTION(float_rsqrt) {
    float x = float_in(form, lane->a), rough = 1 / sqrtf(x);
    float refined = (float)(rough * (1.5 - 0.5 * x * rough * rough));
    return float_out(form, as_float(pick(isnan(refined), float_bits(rough), float_bits(refined))));
}

// The f64 approximations with .ftz read and write only the high word, and flush both.
INLINE double coarse_in(uint64_t bits) {
    return as_double(bits & (bits & DOUBLE_INFINITY ? ~low_bits(32) : DOUBLE_SIGN));
}

INLINE uint64_t coarse_out(double value) {
    uint64_t rounded = double_bits(coarse_in(double_bits(value) + (UINT64_C(1) << 31)));
    return isnan(value) ? (uint64_t)FLOAT_NAN << 32 : rounded;
}

LANE_FUNCTION(double_rcp) {
    if (has(form, FLAG_APPROX)) return coarse_out(1 / coarse_in(lane->a));
    return double_out(form, 1 / as_double(lane->a), lane->a, 0, 0);
}

LANE_FUNCTION(double_rsqrt) {
    if (has(form, FLAG_FTZ)) return coarse_out(1 / sqrt(coarse_in(lane->a)));
    return double_out(form, 1 / sqrt(as_double(lane->a)), lane->a, 0, 0);
}

INLINE uint32_t half_ex2(Form form, const Lane *lane) {
    return half_out(form, form.type, power_of_two(half_in(form, form.type, lane->a), 0));
}
HALF_FUNCTION(ex2)

INLINE uint32_t half_tanh(Form form, const Lane *lane) {
    return half_out(form, form.type, hyperbolic_tangent(half_in(form, form.type, lane->a)));
}
HALF_FUNCTION(tanh)
