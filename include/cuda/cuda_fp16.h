// Half-precision numbers, and pairs of them, for host and device.
#pragma once

#include "heddle_cuda/narrow_types.h"

__HEDDLE_NARROW_TYPES(__half, __half2, 10)
typedef __half half;
typedef __half2 half2;

#define __HEDDLE_SCALAR __half
#define __HEDDLE_PAIR __half2
#define __HEDDLE_NAME(before, after) before##half##after
#define __HEDDLE_PTX "f16"
#define __HEDDLE_DIGITS 10
#include "heddle_cuda/narrow_float.h"

__HEDDLE_BOTH __half2 __half2half2(__half x) {
    return {x, x};
}

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
