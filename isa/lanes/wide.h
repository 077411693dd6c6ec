// The loops that form 64-bit addresses. Compilers shuffle far more than these need.
#pragma once

#include "isa/lanes/chunk.h"
#include "isa/lanes/loops.h"

typedef uint64_t PairChunk __attribute__((vector_size(sizeof(Chunk))));

// The whole products of the even lanes.
INLINE PairChunk even_products(PairChunk a, PairChunk b, bool extends) {
#if defined(__AVX512DQ__)
    return (PairChunk)(extends ? _mm512_mul_epi32((__m512i)a, (__m512i)b)
                               : _mm512_mul_epu32((__m512i)a, (__m512i)b));
#elif defined(__AVX2__)
    return (PairChunk)(extends ? _mm256_mul_epi32((__m256i)a, (__m256i)b)
                               : _mm256_mul_epu32((__m256i)a, (__m256i)b));
#else
    uint64_t sign = extends ? UINT64_C(1) << 31 : 0;
    return (((a & UINT32_MAX) ^ sign) - sign) * (((b & UINT32_MAX) ^ sign) - sign);
#endif
}

INLINE void store_wide(uint32_t *const rows[2], const Chunk words[2], uint32_t mask, size_t first) {
    for (size_t i = 0; i < 2; i++) store_chunk_quickly(rows[i], words[i], mask, first);
}

INLINE void move_wide(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    uint32_t *rows[2] = {result_row(file, inst, 0), result_row(file, inst, 1)};
    const uint32_t *low = source_row(file, inst, 2), *high = source_row(file, inst, 3);
    UNROLLED EACH_CHUNK (first)
        store_wide(rows, (Chunk[]){chunk_at(low, first), chunk_at(high, first)}, mask, first);
}

INLINE void multiply_wide(LaneFile *file, const MachineInst *inst, uint32_t mask, Form form) {
#define EVEN_THEN_ODD(i) ((i) % 2 * CHUNK_LANES + (i))
    uint32_t *rows[2] = {result_row(file, inst, 0), result_row(file, inst, 1)};
    const uint32_t *left = source_row(file, inst, 2), *right = source_row(file, inst, 3);
    bool adds = form.op == OP_MAD, extends = form.type == TYPE_S32;
    const uint32_t *low = adds ? source_row(file, inst, 4) : NULL;
    const uint32_t *high = adds ? source_row(file, inst, 5) : NULL;
    UNROLLED EACH_CHUNK (first) {
        PairChunk a = (PairChunk)chunk_at(left, first), b = (PairChunk)chunk_at(right, first);
        PairChunk even = even_products(a, b, extends);
        PairChunk odd = even_products(a >> 32, b >> 32, extends);
        Words bottom = (Words)REARRANGED((Chunk)even, (Chunk)(odd << 32), EVEN_THEN_ODD, 0);
        Words top = (Words)REARRANGED((Chunk)(even >> 32), (Chunk)odd, EVEN_THEN_ODD, 0);
        if (adds) {
            Words added = (Words)chunk_at(low, first);
            bottom += added;
            top += (Words)chunk_at(high, first) - (Words)(bottom < added);
        }
        store_wide(rows, (Chunk[]){(Chunk)bottom, (Chunk)top}, mask, first);
    }
}

INLINE void run_wide(LaneFile *file, const MachineInst *inst, uint32_t mask, Form form) {
    if (form.op == OP_MOV)
        move_wide(file, inst, mask);
    else
        multiply_wide(file, inst, mask, form);
}
