// Chunks: as many lanes as a host register holds, at the SIMD level for which the including file is
// compiled. Here is what compilers do not vectorise well by themselves: masks and double words.
#pragma once

#include "isa/lanes/lane.h"
#include "isa/machine.h"

#if defined(__AVX512DQ__)
#include <immintrin.h>
enum { CHUNK_LANES = 16 };
#define EACH_INDEX(f, n) EIGHT_INDICES(f, n), EIGHT_INDICES(f, (n) + 8)
#elif defined(__AVX2__)
#include <immintrin.h>
enum { CHUNK_LANES = 8 };
#define EACH_INDEX EIGHT_INDICES
#else
enum { CHUNK_LANES = 4 };
#define EACH_INDEX FOUR_INDICES
#endif
#define FOUR_INDICES(f, n) f(n), f((n) + 1), f((n) + 2), f((n) + 3)
#define EIGHT_INDICES(f, n) FOUR_INDICES(f, n), FOUR_INDICES(f, (n) + 4)

typedef int32_t Chunk __attribute__((vector_size(4 * CHUNK_LANES), may_alias));
typedef float FloatChunk __attribute__((vector_size(4 * CHUNK_LANES)));

// A chunk whose arithmetic wraps.
typedef uint32_t Words __attribute__((vector_size(sizeof(Chunk)), may_alias));

#define EACH_CHUNK(first) for (size_t first = 0; (first) < WARP_SIZE; (first) += CHUNK_LANES)

#define UNROLLED _Pragma("GCC unroll 8")

// Element i of the result is element f(from + i) of `a` followed by `b`.
#ifdef __clang__
#define REARRANGED(a, b, f, from) __builtin_shufflevector(a, b, EACH_INDEX(f, from))
#else
#define REARRANGED(a, b, f, from) __builtin_shuffle(a, b, (Chunk){EACH_INDEX(f, from)})
#endif
#define INTERLEAVING(i) ((i) / 2 + (i) % 2 * CHUNK_LANES)
#define PARTING(i) ((i) % CHUNK_LANES * 2 + (i) / CHUNK_LANES)
#define LANE_BIT(i) (int32_t)(1U << (i))

INLINE Chunk chunk_at(const uint32_t *row, size_t first) {
    return *(const Chunk *)(row + first);
}

INLINE Chunk chunk_of(uint32_t value) {
    return (Chunk){0} + (int32_t)value;
}

// `inside` in the lanes of a mask, and `outside` in the others.
INLINE Chunk merge_chunk(Chunk inside, Chunk outside, uint32_t mask, size_t first) {
#if defined(__AVX512DQ__)
    return (Chunk)_mm512_mask_mov_epi32((__m512i)outside, (__mmask16)(mask >> first),
                                        (__m512i)inside);
#else
    static const Row bits = {{EIGHT_INDICES(LANE_BIT, 0), EIGHT_INDICES(LANE_BIT, 8),
                              EIGHT_INDICES(LANE_BIT, 16), EIGHT_INDICES(LANE_BIT, 24)}};
    Chunk chosen = (chunk_at(bits.lane, first) & (int32_t)mask) == chunk_at(bits.lane, first);
    return (inside & chosen) | (outside & ~chosen);
#endif
}

INLINE Chunk zero_outside(Chunk chunk, uint32_t mask, size_t first) {
    return merge_chunk(chunk, chunk_of(0), mask, first);
}

// The lanes of the chunk that starts at `first`.
INLINE uint32_t chunk_mask(size_t first) {
    return (uint32_t)low_bits(CHUNK_LANES) << first;
}

INLINE void store_chunk(uint32_t *row, Chunk chunk, uint32_t mask, size_t first) {
    *(Chunk *)(row + first) = merge_chunk(chunk, chunk_at(row, first), mask, first);
}

// The same, where a whole warp is common enough to be worth a branch.
INLINE void store_chunk_quickly(uint32_t *row, Chunk chunk, uint32_t mask, size_t first) {
    if (mask == UINT32_MAX)
        *(Chunk *)(row + first) = chunk;
    else
        store_chunk(row, chunk, mask, first);
}

// The top bit of each lane.
INLINE uint32_t chunk_signs(Chunk chunk) {
#if defined(__AVX512DQ__)
    return _mm512_movepi32_mask((__m512i)chunk);
#elif defined(__AVX2__)
    return (uint32_t)__builtin_ia32_movmskps256((FloatChunk)chunk);
#elif defined(__x86_64__)
    return (uint32_t)__builtin_ia32_movmskps((FloatChunk)chunk);
#else
    Chunk bits = (chunk < 0) & (Chunk){1, 2, 4, 8};
    return (uint32_t)(bits[0] + bits[1] + bits[2] + bits[3]);
#endif
}
