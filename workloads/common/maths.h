// Scalar maths that gives the same bits on every host and GPU. Library functions such as sinf
// differ between platforms, so these use only IEEE arithmetic and explicit fused multiply-adds.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

// The renderers' headers are also plain C, which lets tests run them on the host.
#ifdef __CUDACC__
#define DEVICE static __device__ __forceinline__
#define ANYWHERE static __host__ __device__ __forceinline__
#define NO_UNROLL _Pragma("unroll 1")
#else
#define DEVICE static inline
#define ANYWHERE static inline
#define NO_UNROLL
#endif

#define PI 3.14159265f
#define INVERSE_PI 0.318309886f

typedef union {
    float real;
    uint32_t bits;
} FloatBits;

ANYWHERE uint32_t bits_of(float real) {
    FloatBits word;
    word.real = real;
    return word.bits;
}

ANYWHERE float float_of(uint32_t bits) {
    FloatBits word;
    word.bits = bits;
    return word.real;
}

ANYWHERE float square(float x) {
    return x * x;
}
ANYWHERE float clamp(float x, float low, float high) {
    return fminf(fmaxf(x, low), high);
}
ANYWHERE float saturate_unit(float x) {
    return clamp(x, 0.0f, 1.0f);
}
ANYWHERE float blend(float a, float b, float t) {
    return fmaf(t, b - a, a);
}
ANYWHERE float safe_root(float x) {
    return sqrtf(fmaxf(x, 0.0f));
}

typedef struct {
    float x, y;
} Vec2;

// The cosine and sine of an angle given in whole turns.
ANYWHERE Vec2 unit_circle(float turns) {
    float quarters = floorf(fmaf(turns, 4.0f, 0.5f));
    float x = fmaf(quarters, -0.25f, turns) * (2.0f * PI), x2 = x * x;
    float sine = fmaf(fmaf(fmaf(x2, -1.0f / 5040, 1.0f / 120), x2, -1.0f / 6) * x2, x, x);
    float cosine = fmaf(fmaf(x2, 1.0f / 40320, -1.0f / 720), x2, 1.0f / 24);
    cosine = fmaf(fmaf(cosine, x2, -0.5f), x2, 1.0f);
    int32_t quadrant = (int32_t)quarters;
    Vec2 point = {quadrant & 1 ? -sine : cosine, quadrant & 1 ? cosine : sine};
    Vec2 opposite = {-point.x, -point.y};
    return quadrant & 2 ? opposite : point;
}

// Saturates at the ends of the range of normal floats.
ANYWHERE float exponential(float x) {
    x = clamp(x, -87.0f, 87.0f);
    float twos = floorf(fmaf(x, 1.44269504f, 0.5f));
    float rest = fmaf(twos, -0.693147181f, x);
    float series = fmaf(fmaf(fmaf(rest, 1.0f / 720, 1.0f / 120), rest, 1.0f / 24), rest, 1.0f / 6);
    series = fmaf(fmaf(fmaf(series, rest, 0.5f), rest, 1.0f), rest, 1.0f);
    return series * float_of((uint32_t)((int32_t)twos + 127) << 23);
}

// The natural logarithm of a positive, normal float.
ANYWHERE float logarithm(float x) {
    const uint32_t root_half = 0x3f3504f3;
    int32_t twos = (int32_t)(bits_of(x) - root_half) >> 23;
    float mantissa = float_of(bits_of(x) - ((uint32_t)twos << 23));
    float s = (mantissa - 1.0f) / (mantissa + 1.0f), s2 = s * s;
    float series = fmaf(fmaf(fmaf(s2, 2.0f / 7, 2.0f / 5), s2, 2.0f / 3), s2, 2.0f);
    return fmaf((float)twos, 0.693147181f, series * s);
}

ANYWHERE float power(float base, float exponent) {
    return base > 1e-30f ? exponential(exponent * logarithm(base)) : 0.0f;
}
