// CUDA's global min and max, for host and device. Mixed signedness compares as unsigned.
#pragma once

#include "../host_defines.h"

#define __HEDDLE_MIN_MAX(prefix, Result, Left, Right)                                              \
    __HEDDLE_BOTH Result prefix##min(Left x, Right y) {                                            \
        return (Result)x < (Result)y ? (Result)x : (Result)y;                                      \
    }                                                                                              \
    __HEDDLE_BOTH Result prefix##max(Left x, Right y) {                                            \
        return (Result)x > (Result)y ? (Result)x : (Result)y;                                      \
    }

#define __HEDDLE_INTEGER_MIN_MAX(Integer)                                                          \
    __HEDDLE_MIN_MAX(, Integer, Integer, Integer)                                                  \
    __HEDDLE_MIN_MAX(, unsigned Integer, unsigned Integer, unsigned Integer)                       \
    __HEDDLE_MIN_MAX(, unsigned Integer, Integer, unsigned Integer)                                \
    __HEDDLE_MIN_MAX(, unsigned Integer, unsigned Integer, Integer)

#define __HEDDLE_REAL_MIN_MAX(Result, Left, Right, f)                                              \
    __HEDDLE_BOTH Result min(Left x, Right y) {                                                    \
        return __builtin_fmin##f(x, y);                                                            \
    }                                                                                              \
    __HEDDLE_BOTH Result max(Left x, Right y) {                                                    \
        return __builtin_fmax##f(x, y);                                                            \
    }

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

#undef __HEDDLE_MIN_MAX
#undef __HEDDLE_INTEGER_MIN_MAX
#undef __HEDDLE_REAL_MIN_MAX
