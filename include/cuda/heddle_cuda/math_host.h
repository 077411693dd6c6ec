// CUDA's additions to the maths library, for host code. They are templates, so that a function of
// the same name in the C library or the program comes first.
#pragma once

#include <math.h>

#define __HEDDLE_ON_HOST(name, value)                                                              \
    template <class = void> static inline double name(double x) {                                  \
        return value;                                                                              \
    }                                                                                              \
    template <class = void> static inline float name##f(float x) {                                 \
        return (float)name((double)x);                                                             \
    }

__HEDDLE_ON_HOST(rsqrt, 1 / sqrt(x))
__HEDDLE_ON_HOST(rcbrt, 1 / cbrt(x))
__HEDDLE_ON_HOST(sinpi, (double)sinl(M_PIl *remainder(x, 2)))
__HEDDLE_ON_HOST(cospi, sinpi(0.5 - fabs(remainder(x, 2))))
__HEDDLE_ON_HOST(normcdf, (double)erfcl(-M_SQRT1_2l *x) / 2)
#undef __HEDDLE_ON_HOST
