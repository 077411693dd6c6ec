// The C maths functions that libclc provides. The front end links in those that a source uses.
#pragma once

#include "float_intrinsics.h"
#include "math_basic.h"

// Defines `local` as a call to the OpenCL function `name`, mangled with `length` and `code`.
#define __HEDDLE_FORWARD(Result, local, length, name, code, parameters, arguments)                 \
    __device__ Result __clc_##local parameters asm("_Z" #length #name code);                       \
    __HEDDLE_LIBC Result local parameters {                                                        \
        return __clc_##local arguments;                                                            \
    }

#define __HEDDLE_FLOAT(length, name)                                                               \
    __HEDDLE_FORWARD(float, name##f, length, name, "f", (float x), (x))
#define __HEDDLE_DOUBLE(length, name)                                                              \
    __HEDDLE_FORWARD(double, name, length, name, "d", (double x), (x))
#define __HEDDLE_ONE(length, name) __HEDDLE_FLOAT(length, name) __HEDDLE_DOUBLE(length, name)
#define __HEDDLE_TWO(length, name)                                                                 \
    __HEDDLE_FORWARD(float, name##f, length, name, "ff", (float x, float y), (x, y))               \
    __HEDDLE_FORWARD(double, name, length, name, "dd", (double x, double y), (x, y))

__HEDDLE_ONE(4, acos)
__HEDDLE_ONE(5, acosh)
__HEDDLE_ONE(4, asin)
__HEDDLE_ONE(5, asinh)
__HEDDLE_ONE(4, atan)
__HEDDLE_ONE(5, atanh)
__HEDDLE_ONE(4, cbrt)
__HEDDLE_ONE(4, cosh)
__HEDDLE_ONE(5, cospi)
__HEDDLE_ONE(3, erf)
__HEDDLE_ONE(4, erfc)
__HEDDLE_ONE(5, expm1)
__HEDDLE_ONE(6, lgamma)
__HEDDLE_ONE(5, log1p)
__HEDDLE_ONE(4, logb)
__HEDDLE_ONE(4, sinh)
__HEDDLE_ONE(5, sinpi)
__HEDDLE_ONE(4, tanh)
__HEDDLE_DOUBLE(3, cos)
__HEDDLE_DOUBLE(3, exp)
__HEDDLE_DOUBLE(4, exp2)
__HEDDLE_DOUBLE(5, exp10)
__HEDDLE_DOUBLE(3, sin)
__HEDDLE_DOUBLE(3, tan)
__HEDDLE_TWO(5, atan2)
__HEDDLE_TWO(4, fmod)
__HEDDLE_TWO(5, hypot)
__HEDDLE_TWO(9, nextafter)
__HEDDLE_TWO(9, remainder)
__HEDDLE_FORWARD(double, pow, 3, pow, "dd", (double x, double y), (x, y))

#ifdef __HEDDLE_FAST_MATH
__HEDDLE_LIBC float powf(float x, float y) {
    return __powf(x, y);
}
#else
__HEDDLE_FORWARD(float, powf, 3, pow, "ff", (float x, float y), (x, y))
#endif

#define __HEDDLE_PARTS(Real, f, code)                                                              \
    __HEDDLE_FORWARD(int, ilogb##f, 5, ilogb, code, (Real x), (x))                                 \
    __HEDDLE_FORWARD(Real, ldexp##f, 5, ldexp, code "i", (Real x, int power), (x, power))          \
    __HEDDLE_FORWARD(Real, frexp##f, 5, frexp, code "Pi", (Real x, int *power), (x, power))        \
    __HEDDLE_FORWARD(Real, modf##f, 4, modf, code "P" code, (Real x, Real * whole), (x, whole))    \
    __HEDDLE_FORWARD(Real, remquo##f, 6, remquo, code code "Pi", (Real x, Real y, int *quotient),  \
                     (x, y, quotient))                                                             \
    __HEDDLE_LIBC Real scalbn##f(Real x, int power) {                                              \
        return ldexp##f(x, power);                                                                 \
    }                                                                                              \
    __HEDDLE_LIBC Real scalbln##f(Real x, long power) {                                            \
        return ldexp##f(x, power < -9999 ? -9999 : power > 9999 ? 9999 : (int)power);              \
    }

__HEDDLE_PARTS(float, f, "f")
__HEDDLE_PARTS(double, , "d")

// std's own float overloads of these are not constexpr, and so are for the host only.
__HEDDLE_DEVICE float frexp(float x, int *power) {
    return frexpf(x, power);
}

__HEDDLE_DEVICE float modf(float x, float *whole) {
    return modff(x, whole);
}

__HEDDLE_DEVICE float remquo(float x, float y, int *quotient) {
    return remquof(x, y, quotient);
}

#undef __HEDDLE_FORWARD
#undef __HEDDLE_FLOAT
#undef __HEDDLE_DOUBLE
#undef __HEDDLE_ONE
#undef __HEDDLE_TWO
#undef __HEDDLE_PARTS
