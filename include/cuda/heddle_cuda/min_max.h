// CUDA's global min and max, for host and device. Mixed signedness compares as unsigned.
#pragma once

#include "../host_defines.h"

// The host's is a template, so that a program may define its own, as nvcc lets it.
#define __HEDDLE_CHOICE(Result, name, Left, Right, choice)                                         \
    __HEDDLE_DEVICE Result name(Left x, Right y) {                                                 \
        return choice;                                                                             \
    }                                                                                              \
    template <class = void> static inline Result name(Left x, Right y) {                           \
        return choice;                                                                             \
    }

#define __HEDDLE_MIN_MAX(prefix, Result, Left, Right)                                              \
    __HEDDLE_CHOICE(Result, prefix##min, Left, Right, (Result)x < (Result)y ? x : y)               \
    __HEDDLE_CHOICE(Result, prefix##max, Left, Right, (Result)x > (Result)y ? x : y)

#define __HEDDLE_INTEGER_MIN_MAX(Integer)                                                          \
    __HEDDLE_MIN_MAX(, Integer, Integer, Integer)                                                  \
    __HEDDLE_MIN_MAX(, unsigned Integer, unsigned Integer, unsigned Integer)                       \
    __HEDDLE_MIN_MAX(, unsigned Integer, Integer, unsigned Integer)                                \
    __HEDDLE_MIN_MAX(, unsigned Integer, unsigned Integer, Integer)

#define __HEDDLE_REAL_MIN_MAX(Result, Left, Right, f)                                              \
    __HEDDLE_CHOICE(Result, min, Left, Right, __builtin_fmin##f(x, y))                             \
    __HEDDLE_CHOICE(Result, max, Left, Right, __builtin_fmax##f(x, y))

__HEDDLE_INTEGER_MIN_MAX(int)
__HEDDLE_INTEGER_MIN_MAX(long)
__HEDDLE_INTEGER_MIN_MAX(long long)
__HEDDLE_MIN_MAX(u, unsigned int, unsigned int, unsigned int)
__HEDDLE_MIN_MAX(ll, long long, long long, long long)
__HEDDLE_MIN_MAX(ull, unsigned long long, unsigned long long, unsigned long long)
__HEDDLE_REAL_MIN_MAX(float, float, float, f)
__HEDDLE_REAL_MIN_MAX(double, double, double, )
__HEDDLE_REAL_MIN_MAX(double, float, double, )
__HEDDLE_REAL_MIN_MAX(double, double, float, )

#undef __HEDDLE_CHOICE
#undef __HEDDLE_MIN_MAX
#undef __HEDDLE_INTEGER_MIN_MAX
#undef __HEDDLE_REAL_MIN_MAX
