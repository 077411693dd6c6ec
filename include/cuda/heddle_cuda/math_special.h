// Special functions that libclc lacks or computes too roughly: the error function's relatives,
// gamma, and Bessel functions. They are written for accuracy, and slower than NVIDIA's.
#pragma once

#include "math_extensions.h"

#define __HEDDLE_SPECIAL extern "C" __device__ __inline__ __attribute__((nodebug))

constexpr double __heddle_pi = 3.141592653589793, __heddle_root_pi = 1.772453850905516;

// The polynomial interpolates (1 + 2x) exp(x^2) erfc(x) at Chebyshev's points for x up to 10.1,
// past which the result is zero.
__HEDDLE_LIBC float erfcf(float x) {
    float size = fabsf(x) > 10.1F ? 10.1F : fabsf(x), square = __fmul_rn(size, size);
    float scaled = __heddle_horner((size - 2) / (size + 2), 1.27697838, -0.0927639562, -0.166030427,
                                   0.16405506, -0.0542140764, -0.00806145042, 0.00866313716,
                                   0.00132829174, -0.0012623772, -0.000423322257) /
                   fmaf(2, size, 1);
    float tail = expf(-square) * fmaf(scaled, fmaf(-size, size, square), scaled);
    return x < 0 ? 2 - tail : tail;
}

__HEDDLE_SPECIAL double erfcx(double x) {
    double square = x * x;
    if (x >= 26) {
        double series =
            __heddle_horner(-0.5 / square, 1, 1, 3, 15, 105, 945, 10395, 135135, 2027025);
        return series / __heddle_root_pi / x;
    }
    if (x < -27) return __builtin_inf();
    // The second factor makes up for the rounding of the square.
    double product = exp(square) * erfc(x);
    return __builtin_isinf(product) ? product : fma(product, fma(x, x, -square), product);
}

// The x >= 0 with erf(x) = inner and erfc(x) = outer, of which the smaller is exact: a rough
// closed form, then Halley's method.
__HEDDLE_SPECIAL double __heddle_invert_error(double inner, double outer) {
    if (!(outer > 0)) return outer == 0 ? __builtin_inf() : nan("");
    double depth = -log(outer * (1 + inner)), middle = 4.33 - depth / 2;
    double x = inner < 0.1 ? inner : sqrt(sqrt(middle * middle + depth * 6.8) - middle);
    for (int step = 0; step < 5; step++) {
        double miss = inner < 0.5 ? inner - erf(x) : erfc(x) - outer;
        double change = miss / exp(-x * x) * (__heddle_root_pi / 2);
        x += change / (1 - x * change);
    }
    return x;
}

__HEDDLE_LIBC double erfinv(double y) {
    return copysign(__heddle_invert_error(fabs(y), 1 - fabs(y)), y);
}

__HEDDLE_LIBC double erfcinv(double y) {
    return copysign(__heddle_invert_error(fabs(1 - y), y > 1 ? 2 - y : y), 1 - y);
}

// Far out, the rounding of erfc's argument matters, and is made up for.
#define __HEDDLE_NORMAL_DISTRIBUTION(Real, f, multiply)                                            \
    __HEDDLE_LIBC Real normcdf##f(Real x) {                                                        \
        constexpr Real root_half = 0.7071067811865476;                                             \
        constexpr Real rest = 0.7071067811865476 - root_half - 4.833646656726457e-17;              \
        Real z = multiply(-x, root_half), tail = erfc##f(z) / 2;                                   \
        Real lost = fma##f(-x, root_half, -z) - x * rest;                                          \
        return z > 1 && z < 28 ? tail - tail * (2 * z * lost) : tail;                              \
    }

__HEDDLE_NORMAL_DISTRIBUTION(float, f, __fmul_rn)
__HEDDLE_NORMAL_DISTRIBUTION(double, , __dmul_rn)
#undef __HEDDLE_NORMAL_DISTRIBUTION

__HEDDLE_LIBC double normcdfinv(double p) {
    return -1.4142135623730951 * erfcinv(2 * p);
}

// For positive x: Stirling's series, from where it is accurate enough.
__HEDDLE_SPECIAL double __heddle_gamma(double x) {
    if (x > 172) return __builtin_inf();
    double steps = fmax(ceil(12 - x), 0), z = x + steps, product = 1;
    for (double k = 0; k < steps; k++) product = k ? fma(product, x, product * k) : x;
    double series = __heddle_horner(1 / (z * z), 1 / 12., -1 / 360., 1 / 1260., -1 / 1680.,
                                    1 / 1188., -691 / 360360., 1 / 156.) /
                    z;
    series += (x - (z - steps)) * log(z); // what z lost of x
    double half_power = pow(z, z / 2 - 0.25);
    return half_power * (2.5066282746310007 * exp(-z) * exp(series)) * half_power / product;
}

__HEDDLE_SPECIAL double tgamma(double x) {
    if (x == 0) return 1 / x;
    if (x < 0 && x == floor(x)) return nan("");
    if (x < 0) return -__heddle_pi / (sinpi(x) * __heddle_gamma(-x)) / x;
    if (x > 23 || x != floor(x)) return __heddle_gamma(x);
    double factorial = 1; // exact
    while (--x > 1) factorial *= x;
    return factorial;
}

// Bessel functions of the first and the second kind, of one order.
struct __heddle_bessel {
    double first, second;
};

constexpr double __heddle_asymptotic_from = 25;

// Hankel's expansion.
__HEDDLE_SPECIAL __heddle_bessel __heddle_bessel_far(int order, double x) {
    if (__builtin_isinf(x)) return {0, 0};
    double sums[2] = {1, 0}, term = 1;
    for (int k = 1; k < 20; k++) {
        term *= (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
        sums[k & 1] += k & 2 ? -term : term;
    }
    double plus = sin(x) + cos(x), minus = sin(x) - cos(x), scale = rsqrt(x) / __heddle_root_pi;
    double cosine = order ? minus : plus, sine = order ? -plus : minus;
    return {scale * (sums[0] * cosine - sums[1] * sine),
            scale * (sums[0] * sine + sums[1] * cosine)};
}

// Miller's downward recurrence, and for orders 0 and 1 Neumann's series for the second kind.
__HEDDLE_SPECIAL __heddle_bessel __heddle_bessel_near(int order, double x) {
    double above = 0, here = 1, wanted = 0, total = 0, even_series = 0, odd_series = 0;
    double highest = fmax(order, x);
    for (int k = (int)(highest + 12 * cbrt(highest)) + 12; k > 0; k--) {
        double below = 2 * k / x * here - above, weight = (k & 2 ? -2.0 : 2.0) / k;
        if (k == order) wanted = here;
        if (k % 2 == 0) {
            total += 2 * here;
            even_series += weight * here;
            odd_series += weight * (below - above);
        }
        double shrink = fabs(below) > 1 ? ldexp(1.0, -ilogb(below)) : 1; // against overflow
        above = here * shrink, here = below * shrink, wanted *= shrink;
        total *= shrink, even_series *= shrink, odd_series *= shrink;
    }
    total += here;
    double logarithm = log(x / 2) + 0.5772156649015329;
    double second =
        order ? logarithm * above - here / x + odd_series : logarithm * here - 2 * even_series;
    return {(order ? wanted : here) / total, 2 / __heddle_pi * second / total};
}

__HEDDLE_SPECIAL __heddle_bessel __heddle_bessel_of(int order, double x) {
    if (!(x >= 0) || order < 0) return {nan(""), nan("")};
    if (x < 0x1p-500) {
        double zeroth = 2 / __heddle_pi * (log(x) - 0.11593151565841244);
        return {order == 0   ? 1
                : order == 1 ? x / 2
                             : 0,
                order ? -2 / __heddle_pi / fabs(x) : zeroth};
    }
    bool is_far = x > __heddle_asymptotic_from;
    __heddle_bessel last = {}, here = {};
    for (int k = 0; k <= order; k++) {
        __heddle_bessel next = here;
        if (k < 2)
            next = is_far ? __heddle_bessel_far(k, x) : __heddle_bessel_near(k, x);
        else if (!__builtin_isinf(here.second))
            next = {2 * (k - 1) / x * here.first - last.first,
                    2 * (k - 1) / x * here.second - last.second};
        last = here, here = next;
    }
    // The first kind recurs upward stably only while the order is below x.
    if (order > 1 && (!is_far || order > x)) here.first = __heddle_bessel_near(order, x).first;
    return here;
}

__HEDDLE_LIBC double jn(int order, double x) {
    double value = __heddle_bessel_of(order, fabs(x)).first;
    return order % 2 && __builtin_signbit(x) ? -value : value;
}

__HEDDLE_LIBC double yn(int order, double x) {
    return __heddle_bessel_of(order, x).second;
}

// The modified Bessel function of order 0 or 1.
__HEDDLE_SPECIAL double __heddle_modified_bessel(int order, double x) {
    double size = fabs(x), term = 1, sum = 1;
    if (size <= __heddle_asymptotic_from) {
        for (int k = 60; k > 0; k--) sum = fma(sum * size, size / (4 * k * (k + order)), 1);
        return order ? sum * x / 2 : sum;
    }
    for (int k = 1; k < 20; k++) {
        term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
        sum += term;
    }
    double half = exp(size / 2);
    sum = size > 800 ? __builtin_inf() : half * (sum * rsqrt(2 * __heddle_pi * size)) * half;
    return order ? copysign(sum, x) : sum;
}

#define __HEDDLE_OF_ORDER(name, general, order)                                                    \
    __HEDDLE_LIBC double name(double x) {                                                          \
        return general(order, x);                                                                  \
    }                                                                                              \
    __HEDDLE_NARROWED(name)

__HEDDLE_OF_ORDER(j0, jn, 0)
__HEDDLE_OF_ORDER(j1, jn, 1)
__HEDDLE_OF_ORDER(y0, yn, 0)
__HEDDLE_OF_ORDER(y1, yn, 1)
__HEDDLE_OF_ORDER(cyl_bessel_i0, __heddle_modified_bessel, 0)
__HEDDLE_OF_ORDER(cyl_bessel_i1, __heddle_modified_bessel, 1)

__HEDDLE_LIBC float jnf(int order, float x) {
    return (float)jn(order, x);
}

__HEDDLE_LIBC float ynf(int order, float x) {
    return (float)yn(order, x);
}

__HEDDLE_NARROWED(tgamma)

#define __HEDDLE_IN_FLOAT(name) __HEDDLE_NARROWED(name) __HEDDLE_OVERLOAD(name)
__HEDDLE_IN_FLOAT(erfcx)
__HEDDLE_IN_FLOAT(erfinv)
__HEDDLE_IN_FLOAT(erfcinv)
__HEDDLE_OVERLOAD(normcdf)
__HEDDLE_IN_FLOAT(normcdfinv)

#undef __HEDDLE_SPECIAL
#undef __HEDDLE_OF_ORDER
#undef __HEDDLE_IN_FLOAT
