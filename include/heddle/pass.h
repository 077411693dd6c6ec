// Outside passes. A pass is a kernel that a mark names with HD_PASS. It is declared extern "C",
// takes the coroutine's parameters and then an HdPass, and is launched with the coroutine's grid
// and block. It reads and writes the fields that the waiting instances have exported.
#pragma once

#include <stdint.h>

enum { HD_PASS_WORDS = 32 }; // the most that the fields of a mark may have in all

#ifdef __CUDACC__
#define HD_PASS_FUNCTION static __host__ __device__ __forceinline__
#else
#define HD_PASS_FUNCTION static inline
#endif

typedef struct {
    uint64_t frames, tokens; // for each instance
    uint32_t instance_count, frame_words;
    uint32_t first_token, token_count; // of the mark
    uint32_t word_count, keys[HD_PASS_WORDS], places[HD_PASS_WORDS];
} HdPass;

// Stands for one word of a named field.
HD_PASS_FUNCTION uint32_t hd_pass_key(const char *name, uint32_t word) {
    uint32_t key = 2166136261U;
    for (; *name; name++) key = (key ^ (unsigned char)*name) * 16777619U;
    return key + word;
}

#ifdef __CUDACC__

// The instance that has this thread's indices.
static __device__ __forceinline__ unsigned hd_pass_instance(void) {
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    return ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x +
           threadIdx.x;
}

// Whether there is such an instance, and it waits at the pass's mark.
static __device__ __forceinline__ bool hd_pass_has(const HdPass &pass, unsigned instance) {
    return instance < pass.instance_count &&
           ((const unsigned *)pass.tokens)[instance] - pass.first_token < pass.token_count;
}

// Traps if the instance is not waiting at the mark, or the mark exports no such word.
static __device__ __forceinline__ unsigned *hd_pass_word(const HdPass &pass, unsigned instance,
                                                         const char *name, unsigned word) {
    unsigned key = hd_pass_key(name, word), i = 0;
#pragma unroll 1
    while (i < pass.word_count && pass.keys[i] != key) i++;
    if (i == pass.word_count || !hd_pass_has(pass, instance)) __trap();
    return (unsigned *)pass.frames + (uint64_t)instance * pass.frame_words + pass.places[i];
}

template <typename T>
static __device__ __forceinline__ T hd_pass_get(const HdPass &pass, unsigned instance,
                                                const char *name) {
    unsigned words[(sizeof(T) + 3) / 4];
#pragma unroll
    for (unsigned i = 0; i < sizeof words / 4; i++)
        words[i] = *hd_pass_word(pass, instance, name, i);
    T value;
    __builtin_memcpy(&value, words, sizeof value);
    return value;
}

template <typename T>
static __device__ __forceinline__ void hd_pass_set(const HdPass &pass, unsigned instance,
                                                   const char *name, const T &value) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof value);
#pragma unroll
    for (unsigned i = 0; i < sizeof words / 4; i++)
        *hd_pass_word(pass, instance, name, i) = words[i];
}

#endif
