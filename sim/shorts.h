// Sixteen values of 16 bits, one for each warp of a scheduler, in a host register where one fits.
#pragma once

#include <stdint.h>

enum { SHORTS = 16 };

#ifdef __AVX2__
#include <immintrin.h>

typedef __m256i Shorts;

static inline Shorts shorts_at(const uint16_t *values) {
    return _mm256_loadu_si256((const __m256i *)values);
}

static inline void shorts_store(uint16_t *values, Shorts shorts) {
    _mm256_storeu_si256((__m256i *)values, shorts);
}

static inline Shorts shorts_of(uint32_t value) {
    return _mm256_set1_epi16((int16_t)value);
}

static inline Shorts shorts_or(Shorts a, Shorts b) {
    return _mm256_or_si256(a, b);
}

static inline Shorts shorts_max(Shorts a, Shorts b) {
    return _mm256_max_epu16(a, b);
}

// `equal` where a and b are, and `other` elsewhere.
static inline Shorts shorts_select(Shorts a, Shorts b, Shorts equal, Shorts other) {
#ifdef __AVX512VL__
    return _mm256_mask_mov_epi16(other, _mm256_cmpeq_epi16_mask(a, b), equal);
#else
    return _mm256_blendv_epi8(other, equal, _mm256_cmpeq_epi16(a, b));
#endif
}

static inline uint32_t shorts_least(Shorts shorts) {
    __m128i half =
        _mm_min_epu16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    return (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(half));
}
#else
#include <string.h>

typedef uint16_t EightShorts __attribute__((vector_size(16)));

typedef struct {
    EightShorts low, high;
} Shorts;

typedef int16_t EightFlags __attribute__((vector_size(16)));

static inline EightShorts eight_select(EightFlags chosen, EightShorts a, EightShorts b) {
    return (a & (EightShorts)chosen) | (b & ~(EightShorts)chosen);
}

static inline Shorts shorts_at(const uint16_t *values) {
    Shorts shorts;
    memcpy(&shorts, values, sizeof shorts);
    return shorts;
}

static inline void shorts_store(uint16_t *values, Shorts shorts) {
    memcpy(values, &shorts, sizeof shorts);
}

static inline Shorts shorts_of(uint32_t value) {
    EightShorts eight = (EightShorts){0} + (uint16_t)value;
    return (Shorts){eight, eight};
}

static inline Shorts shorts_or(Shorts a, Shorts b) {
    return (Shorts){a.low | b.low, a.high | b.high};
}

static inline Shorts shorts_max(Shorts a, Shorts b) {
    return (Shorts){eight_select(a.low > b.low, a.low, b.low),
                    eight_select(a.high > b.high, a.high, b.high)};
}

static inline Shorts shorts_select(Shorts a, Shorts b, Shorts equal, Shorts other) {
    return (Shorts){eight_select(a.low == b.low, equal.low, other.low),
                    eight_select(a.high == b.high, equal.high, other.high)};
}

static inline uint32_t shorts_least(Shorts shorts) {
    uint16_t values[SHORTS], least = UINT16_MAX;
    shorts_store(values, shorts);
#pragma omp simd reduction(min : least)
    for (uint32_t i = 0; i < SHORTS; i++) least = (uint16_t)(values[i] < least ? values[i] : least);
    return least;
}
#endif
