// What the files of this program share.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
void *allocate_integers(int count); // in C
int launch_other(int *results);
#ifdef __cplusplus
}
int expected_value(int index); // in C++
#endif

#ifdef __CUDACC__
extern __constant__ int offsets[4];
extern __managed__ int calls;
__device__ int offset_square(int index);

// Each file has its own.
namespace detail {
static __device__ int file_number;
}
using detail::file_number;
template <int Factor> __global__ void scale(int *values) {
    values[threadIdx.x] *= Factor;
}
#endif
