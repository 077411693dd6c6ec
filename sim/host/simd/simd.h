// Prefetching, searches over 16 values at once, and building code for each SIMD level.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "isa/lanes/masks.h"

// Marks a function of the files that sim/host/core/level.h lists. Each SIMD level has its own copy.
#ifndef PER_LEVEL
#define PER_LEVEL
#endif

// Keeps a rare or long path from crowding the loop that calls it.
#define OUT_OF_LINE __attribute__((noinline))

// For a function outside those files, where the compiler can vectorise it alone.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define VECTORISED                                                                                 \
    __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

// Tells the host of memory that will be needed. A compiler drops a function that only prefetches,
// unless it holds something volatile.
static inline void prefetch_bytes(const void *start, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch((const void *)((uintptr_t)start + offset));
    __asm__ volatile("");
}

// Some hosts drop a prefetch when about two dozen are on their way. These loads wait instead, and
// still overlap, so they suit more lines than that.
static inline void preload_bytes(const void *start, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 64)
        (void)((const volatile char *)start)[offset];
}

// Each comparison returns a bit for each of 16 values; words are aligned.
#ifdef __SSE2__
#include <immintrin.h>

static inline uint32_t bytes_equal(const uint8_t *bytes, uint8_t wanted) {
    return (uint32_t)_mm_movemask_epi8(
        _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)bytes), _mm_set1_epi8((char)wanted)));
}

static inline uint32_t words_equal(const uint32_t *words, uint32_t wanted) {
#if defined(__AVX512F__)
    return _mm512_cmpeq_epi32_mask(_mm512_loadu_si512(words), _mm512_set1_epi32((int)wanted));
#elif defined(__AVX2__)
    const __m256i *in = (const __m256i *)words, key = _mm256_set1_epi32((int)wanted);
    return (
        uint32_t)(_mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(_mm256_loadu_si256(in), key)) |
                  _mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(_mm256_loadu_si256(in + 1), key))
                      << 8);
#else
    const __m128i *in = (const __m128i *)words, key = _mm_set1_epi32((int)wanted);
    __m128i low = _mm_packs_epi32(_mm_cmpeq_epi32(in[0], key), _mm_cmpeq_epi32(in[1], key));
    __m128i high = _mm_packs_epi32(_mm_cmpeq_epi32(in[2], key), _mm_cmpeq_epi32(in[3], key));
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(low, high));
#endif
}
#else
static inline uint32_t bytes_equal(const uint8_t *bytes, uint8_t wanted) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < 16; i++) found |= (uint32_t)(bytes[i] == wanted) << i;
    return found;
}

static inline uint32_t words_equal(const uint32_t *words, uint32_t wanted) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < 16; i++) found |= (uint32_t)(words[i] == wanted) << i;
    return found;
}
#endif
