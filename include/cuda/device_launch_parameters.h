// threadIdx, blockIdx, blockDim, gridDim and warpSize.
#pragma once

#include "vector_types.h"

#ifdef __CUDA__

// Each variable is an empty object whose members read special registers.
#define __HEDDLE_AXIS(special, axis)                                                               \
    __HEDDLE_DEVICE unsigned int __read_##axis() {                                                 \
        return __nvvm_read_ptx_sreg_##special##_##axis();                                          \
    }                                                                                              \
    __declspec(property(get = __read_##axis)) unsigned int axis;

#define __HEDDLE_BUILT_IN(variable, special)                                                       \
    struct __heddle_##variable {                                                                   \
        __HEDDLE_AXIS(special, x)                                                                  \
        __HEDDLE_AXIS(special, y)                                                                  \
        __HEDDLE_AXIS(special, z)                                                                  \
        __device__ __HEDDLE_INLINE operator uint3() const {                                        \
            return uint3{x, y, z};                                                                 \
        }                                                                                          \
        __device__ __HEDDLE_INLINE operator dim3() const {                                         \
            return dim3(x, y, z);                                                                  \
        }                                                                                          \
    };                                                                                             \
    static constexpr __heddle_##variable variable{};

__HEDDLE_BUILT_IN(threadIdx, tid)
__HEDDLE_BUILT_IN(blockIdx, ctaid)
__HEDDLE_BUILT_IN(blockDim, ntid)
__HEDDLE_BUILT_IN(gridDim, nctaid)
#undef __HEDDLE_BUILT_IN
#undef __HEDDLE_AXIS

static constexpr int warpSize = 32;

#endif
