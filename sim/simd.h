// Searches over 16 values at once, and the attribute that builds a loop for each SIMD level.
#pragma once

#include <stdint.h>

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define VECTORISED                                                                                 \
    __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

// A loop over the set bits of a mask.
#define EACH_LANE(lane, mask)                                                                      \
    for (uint32_t rest_##lane = (mask), lane;                                                      \
         rest_##lane && ((lane) = (uint32_t)__builtin_ctz(rest_##lane), 1);                        \
         rest_##lane &= rest_##lane - 1)

static inline uint32_t first_lane(uint32_t mask) {
    return (uint32_t)__builtin_ctz(mask);
}

static inline uint32_t lane_count(uint32_t mask) {
    return (uint32_t)__builtin_popcount(mask);
}

// Each comparison returns a bit for each of 16 aligned values.
#ifdef __SSE2__
#include <emmintrin.h>

static inline uint32_t bytes_equal(const uint8_t *bytes, uint8_t wanted) {
    return (uint32_t)_mm_movemask_epi8(
        _mm_cmpeq_epi8(*(const __m128i *)bytes, _mm_set1_epi8((char)wanted)));
}

static inline uint32_t words_equal(const uint32_t *words, uint32_t wanted) {
    const __m128i *in = (const __m128i *)words, key = _mm_set1_epi32((int)wanted);
    __m128i low = _mm_packs_epi32(_mm_cmpeq_epi32(in[0], key), _mm_cmpeq_epi32(in[1], key));
    __m128i high = _mm_packs_epi32(_mm_cmpeq_epi32(in[2], key), _mm_cmpeq_epi32(in[3], key));
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(low, high));
}

static inline uint32_t shorts_below(const int16_t *shorts, int16_t bound) {
    const __m128i *in = (const __m128i *)shorts, key = _mm_set1_epi16(bound);
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_cmplt_epi16(in[0], key), _mm_cmplt_epi16(in[1], key)));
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

static inline uint32_t shorts_below(const int16_t *shorts, int16_t bound) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < 16; i++) found |= (uint32_t)(shorts[i] < bound) << i;
    return found;
}
#endif

// Eight 16-bit values. Changing one as part of the whole keeps the next whole read from stalling.
typedef int16_t Shorts __attribute__((vector_size(16), may_alias));

static inline void shorts_set(int16_t *shorts, uint32_t index, int16_t value) {
    Shorts *half = (Shorts *)shorts + index / 8;
    Shorts chosen = (Shorts){0, 1, 2, 3, 4, 5, 6, 7} == (int16_t)(index % 8);
    *half = (*half & ~chosen) | (chosen & value);
}

// The least of the 16 values that is above `floor`, or INT16_MAX.
static inline int16_t shorts_least_above(const int16_t *shorts, int16_t floor) {
    int16_t least = INT16_MAX;
#pragma omp simd reduction(min : least)
    for (uint32_t i = 0; i < 16; i++) {
        int16_t value = shorts[i] > floor ? shorts[i] : INT16_MAX;
        least = value < least ? value : least;
    }
    return least;
}
