// CUDA's additions to the C maths library that are algebra: reciprocal roots, norms and pairs.
#pragma once

#include "math_elementary.h"

// A float function that is computed in double precision.
#define __HEDDLE_NARROWED(name)                                                                    \
    __HEDDLE_LIBC float name##f(float x) {                                                         \
        return (float)name((double)x);                                                             \
    }

// The float overload of a function that <cmath> does not overload. As a template, it leaves
// integer arguments to the double one.
#define __HEDDLE_OVERLOAD(name)                                                                    \
    template <class = void> __HEDDLE_DEVICE float name(float x) {                                  \
        return name##f(x);                                                                         \
    }

__HEDDLE_LIBC float rsqrtf(float x) {
    return __nvvm_rsqrt_approx_f(x);
}

__HEDDLE_LIBC double rsqrt(double x) {
    return 1 / sqrt(x);
}

__HEDDLE_LIBC double rcbrt(double x) {
    double root = cbrt(x), guess = 1 / root;
    double corrected = fma(guess / 3, fma(-x * guess, guess * guess, 1), guess); // Newton's step
    return __builtin_isnormal(root) ? corrected : guess;
}

__HEDDLE_DEVICE double rhypot(double x, double y) {
    double guess = 1 / hypot(x, y), a = x * guess, b = y * guess;
    double miss = fabs(a) > fabs(b) ? fma(-b, b, fma(-a, a, 1)) : fma(-a, a, fma(-b, b, 1));
    return __builtin_isnormal(guess) ? fma(guess / 2, miss, guess) : guess;
}

__HEDDLE_DEVICE float rhypotf(float x, float y) {
    return (float)(1 / hypot((double)x, (double)y));
}

__HEDDLE_NARROWED(rcbrt)
__HEDDLE_OVERLOAD(rsqrt)
__HEDDLE_OVERLOAD(rcbrt)
__HEDDLE_OVERLOAD(exp10)
__HEDDLE_OVERLOAD(sinpi)
__HEDDLE_OVERLOAD(cospi)

__HEDDLE_DEVICE float fdividef(float x, float y) {
#ifdef __HEDDLE_FAST_MATH
    return __fdividef(x, y);
#else
    return x / y;
#endif
}

// Scaled by a power of two, so that no square overflows or vanishes.
template <class Real> __HEDDLE_DEVICE double __heddle_length(int count, const Real *values) {
    double largest = 0, sum = 0;
    for (int i = 0; i < count; i++) largest = fmax(largest, fabs((double)values[i]));
    if (__builtin_isinf(largest)) return largest;
    double scale = largest > 0x1p400 ? 0x1p-600 : largest < 0x1p-400 ? 0x1p600 : 1;
    for (int i = 0; i < count; i++) sum = fma(values[i] * scale, values[i] * scale, sum);
    return sqrt(sum) / scale;
}

#define __HEDDLE_NORMS(Real, f, r, numerator)                                                      \
    __HEDDLE_DEVICE Real r##norm##f(int count, const Real *values) {                               \
        return (Real)(numerator __heddle_length(count, values));                                   \
    }                                                                                              \
    __HEDDLE_DEVICE Real r##norm3d##f(Real x, Real y, Real z) {                                    \
        Real values[] = {x, y, z};                                                                 \
        return r##norm##f(3, values);                                                              \
    }                                                                                              \
    __HEDDLE_DEVICE Real r##norm4d##f(Real x, Real y, Real z, Real w) {                            \
        Real values[] = {x, y, z, w};                                                              \
        return r##norm##f(4, values);                                                              \
    }

#define __HEDDLE_PAIR(Real, f, name, pi)                                                           \
    __HEDDLE_DEVICE void name(Real x, Real *sine, Real *cosine) {                                  \
        *sine = sin##pi##f(x);                                                                     \
        *cosine = cos##pi##f(x);                                                                   \
    }

#define __HEDDLE_EXTENSIONS(Real, f)                                                               \
    __HEDDLE_NORMS(Real, f, , )                                                                    \
    __HEDDLE_NORMS(Real, f, r, 1 /)                                                                \
    __HEDDLE_PAIR(Real, f, sincos, )                                                               \
    __HEDDLE_PAIR(Real, f, sincospi, pi)                                                           \
    __HEDDLE_DEVICE int __isnan##f(Real x) {                                                       \
        return __builtin_isnan(x);                                                                 \
    }                                                                                              \
    __HEDDLE_DEVICE int __isinf##f(Real x) {                                                       \
        return __builtin_isinf(x);                                                                 \
    }                                                                                              \
    __HEDDLE_DEVICE int __finite##f(Real x) {                                                      \
        return __builtin_isfinite(x);                                                              \
    }

__HEDDLE_EXTENSIONS(float, f)
__HEDDLE_EXTENSIONS(double, )
__HEDDLE_PAIR(float, f, sincosf, )
__HEDDLE_PAIR(float, f, sincospif, pi)
#undef __HEDDLE_NORMS
#undef __HEDDLE_PAIR
#undef __HEDDLE_EXTENSIONS
