// CUDA's qualifiers. Outside CUDA sources they mean nothing, so one header can serve both kinds.
#pragma once

#ifdef __CUDA__

#ifndef __CUDACC__
#define __CUDACC__ 1
#endif
#define __NVCC__ 1 // programs test this, too, before they use the qualifiers
// The release whose API these headers follow; programs test it to choose the `_sync` intrinsics.
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define __CUDACC_EXTENDED_LAMBDA__ 1
#define __CUDACC_RELAXED_CONSTEXPR__ 1

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
// clang knows nothing of clusters, so the front end looks for these annotations.
#define __cluster_dims__(...) __attribute__((annotate("heddle_cluster_dims", ##__VA_ARGS__)))
#ifdef __HEDDLE_CLUSTERS
// The preprocessor cannot tell a bound from a template's argument, so a function picks them.
constexpr int __heddle_bound(int index, int threads, int blocks = 0, int cluster_blocks = 0) {
    return index == 0 ? threads : index == 1 ? blocks : cluster_blocks;
}
#define __launch_bounds__(...)                                                                     \
    __attribute__((launch_bounds(__heddle_bound(0, __VA_ARGS__), __heddle_bound(1, __VA_ARGS__)),  \
                   annotate("heddle_cluster_bound", __heddle_bound(2, __VA_ARGS__))))
#ifdef __CUDA_ARCH__
#undef __CUDA_ARCH__
#define __CUDA_ARCH__ 900 // programs test this before they use clusters
#endif
#else
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#endif
#define __grid_constant__
// clang ignores its own attribute, so the front end looks for this section.
#define __managed__ __attribute__((device, section("heddle_managed")))

#if __clang_major__ < 15
// Later releases have the keyword. This spelling also parses where libstdc++ writes
// __attribute__((__noinline__)).
#define __noinline__ __declspec(noinline)
#endif

#else

#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __cluster_dims__(...)
#define __launch_bounds__(...)
#define __grid_constant__

#endif

#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)

// Heddle's own functions have no line information, so that a fault names the caller's line.
#ifdef __clang__
#define __HEDDLE_INLINE __inline__ __attribute__((always_inline, nodebug))
#else
#define __HEDDLE_INLINE __forceinline__
#endif
#define __HEDDLE_DEVICE static __device__ __HEDDLE_INLINE
#define __HEDDLE_BOTH static __host__ __device__ __HEDDLE_INLINE
