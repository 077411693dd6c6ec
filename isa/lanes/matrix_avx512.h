// The commonest matrix product, f16 by f16 into f32 with K = 16, as isa/lanes/matrix.h defines it.
// A host register holds a column: the 16 rows of A at one k, or of the result.
#pragma once

#include <immintrin.h>

#include "isa/lanes/chunk.h"

#define EACH_INDEX_BELOW(i, count)                                                                 \
    _Pragma("GCC unroll 16") for (uint32_t i = 0; (i) < (count); (i)++)

#define COLUMN_OF_GROUPS(i) ((i) % 8 * 4 + (i) / 8)
#define GROUP_OF_COLUMNS(i) ((i) / 4 % 8 + (i) % 2 * 8 + (i) % 4 / 2 * 16)

// Two rows of registers hold matrix rows 0 to 7 and 8 to 15, four lanes to each. Gives a column for
// each of the four.
INLINE void deal_columns(Chunk columns[4], const uint32_t *upper, const uint32_t *lower) {
    EACH_INDEX_BELOW (pair, 2) {
        Chunk order = (Chunk){EACH_INDEX(COLUMN_OF_GROUPS, 0)} + 2 * (int32_t)pair;
        Chunk top = (Chunk)_mm512_permutex2var_epi32((__m512i)chunk_at(upper, 0), (__m512i)order,
                                                     (__m512i)chunk_at(upper, 16));
        Chunk bottom = (Chunk)_mm512_permutex2var_epi32((__m512i)chunk_at(lower, 0), (__m512i)order,
                                                        (__m512i)chunk_at(lower, 16));
        columns[2 * pair] = (Chunk)_mm512_shuffle_i32x4((__m512i)top, (__m512i)bottom, 0x44);
        columns[2 * pair + 1] = (Chunk)_mm512_shuffle_i32x4((__m512i)top, (__m512i)bottom, 0xee);
    }
}

// The inverse, for one of the two rows.
INLINE void collect_columns(uint32_t *row, const Chunk columns[4], bool is_lower) {
    __m512i a = (__m512i)columns[0], b = (__m512i)columns[1];
    __m512i c = (__m512i)columns[2], d = (__m512i)columns[3];
    Chunk front =
        (Chunk)(is_lower ? _mm512_shuffle_i32x4(a, b, 0xee) : _mm512_shuffle_i32x4(a, b, 0x44));
    Chunk back =
        (Chunk)(is_lower ? _mm512_shuffle_i32x4(c, d, 0xee) : _mm512_shuffle_i32x4(c, d, 0x44));
    *(Chunk *)row = REARRANGED(front, back, GROUP_OF_COLUMNS, 0);
    *(Chunk *)(row + 16) = REARRANGED(front, back, GROUP_OF_COLUMNS, 16);
}

// The exponents of 32 halves, as exponent_in gives them. Notes any that is not finite.
INLINE __m512i half_exponents(Chunk words, uint32_t *special) {
    __m512i fields = _mm512_and_si512(_mm512_srli_epi16((__m512i)words, 10), _mm512_set1_epi16(31));
    *special |= _mm512_cmpeq_epi16_mask(fields, _mm512_set1_epi16(31));
    return _mm512_mask_sub_epi16(_mm512_set1_epi16(ZERO_EXPONENT),
                                 _mm512_test_epi16_mask((__m512i)words, _mm512_set1_epi16(0x7fff)),
                                 _mm512_max_epi16(fields, _mm512_set1_epi16(1)),
                                 _mm512_set1_epi16(15));
}

INLINE __m512 half_floats(Chunk words, uint32_t part) {
    __m512i halves = part ? _mm512_srli_epi32((__m512i)words, 16) : (__m512i)words;
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(halves));
}

// B, as it lies in its two registers: word 4n + t of register r has column n, at k = 8r + 2t and
// the next.
typedef struct {
    _Alignas(64) float values[2][2][WARP_SIZE]; // by register, part and word
    int32_t exponents[2][WARP_SIZE];            // two to a word
} HalfFactors;

// The aligned sum has up to 31 bits, and so loses nothing before its one rounding.
INLINE Chunk finish_column(__m512i sums, __m512 start, __m512 top) {
    __m512 up = _mm512_sub_ps(_mm512_set1_ps(ALIGNED_BITS), top);
    __m512i first = _mm512_cvttps_epi32(_mm512_scalef_ps(start, up));
    __m512i total = _mm512_add_epi32(sums, first);
    enum { CUT = _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC };
    return (Chunk)_mm512_scalef_round_ps(_mm512_cvt_roundepi32_ps(total, CUT),
                                         _mm512_sub_ps(top, _mm512_set1_ps(ALIGNED_BITS)), CUT);
}

// Returns false, having done nothing, for other shapes, or where a value is not finite or the sum
// might not fit.
INLINE bool multiply_halves(LaneFile *file, const MachineInst *inst) {
    if (inst->form.type != TYPE_F32 || matrix_depth_words(inst->form) != MATRIX_WORDS) return false;
    enum { A = 4, B = 8, C = 10 }; // the operands at which they begin
    Chunk words[MATRIX_WORDS], c[2][4];
    __m512i a_exponents[MATRIX_WORDS];
    __m512 a[MATRIX_DEPTH];
    HalfFactors b;
    uint32_t special = 0;
    EACH_INDEX_BELOW (i, 2) {
        deal_columns(words + 4 * i, source_row(file, inst, A + 2 * i),
                     source_row(file, inst, A + 2 * i + 1));
        deal_columns(c[i], source_row(file, inst, C + i), source_row(file, inst, C + 2 + i));
        EACH_INDEX_BELOW (half, 2) {
            Chunk chunk = chunk_at(source_row(file, inst, B + i), 16 * half);
            _mm512_store_si512(&b.exponents[i][16 * half], half_exponents(chunk, &special));
            EACH_INDEX_BELOW (part, 2)
                _mm512_store_ps(&b.values[i][part][16 * half], half_floats(chunk, part));
        }
    }
    EACH_INDEX_BELOW (i, MATRIX_WORDS) {
        a_exponents[i] = half_exponents(words[i], &special);
        EACH_INDEX_BELOW (part, 2) a[2 * i + part] = half_floats(words[i], part);
    }
    for (uint32_t column = 0; column < MATRIX_COLUMNS; column++) {
        Chunk *result = &c[column % 2][column / 2];
        __m512 start = (__m512)*result;
        __m512i pairs = _mm512_set1_epi16(LEAST_EXPONENT), sums = _mm512_setzero_si512();
        EACH_INDEX_BELOW (i, MATRIX_WORDS)
            pairs = _mm512_max_epi16(
                pairs, _mm512_add_epi16(a_exponents[i],
                                        _mm512_set1_epi32(b.exponents[i / 4][4 * column + i % 4])));
        pairs = _mm512_srai_epi32(_mm512_max_epi16(pairs, _mm512_slli_epi32(pairs, 16)), 16);
        // A zero start would count as a subnormal here, which matters only if all else is zero too.
        __m512 top = _mm512_max_ps(_mm512_cvtepi32_ps(pairs),
                                   _mm512_max_ps(_mm512_getexp_ps(start), _mm512_set1_ps(-126)));
        special |= _mm512_cmp_ps_mask(_mm512_getexp_ps(start), _mm512_set1_ps(126), _CMP_NLE_UQ);
        __m512 scale = _mm512_scalef_ps(
            _mm512_set1_ps(1),
            _mm512_sub_ps(_mm512_set1_ps(ALIGNED_BITS), _mm512_max_ps(top, _mm512_set1_ps(-64))));
        EACH_INDEX_BELOW (k, MATRIX_DEPTH) {
            __m512 factor = _mm512_set1_ps(b.values[k / 8][k % 2][4 * column + k / 2 % 4]);
            sums = _mm512_add_epi32(
                sums, _mm512_cvttps_epi32(_mm512_mul_ps(_mm512_mul_ps(a[k], factor), scale)));
        }
        special |= _mm512_cmpgt_epu32_mask(_mm512_abs_epi32(sums), _mm512_set1_epi32(29 << 26));
        *result = finish_column(sums, start, top);
    }
    if (special) return false;
    EACH_INDEX_BELOW (i, 4) collect_columns(result_row(file, inst, i), c[i % 2], i / 2);
    return true;
}
