// The commonest matrix product, f16 by f16 into f32 with K = 16, as isa/lanes/matrix.h defines it.
// It works where the values lie: a quad of lanes has a row of A, and the same row of the result.
#pragma once

#include "isa/lanes/chunk.h"
#include "isa/lanes/matrix.h"

#define EACH_BELOW(i, count) UNROLLED for (uint32_t i = 0; (i) < (count); (i)++)

enum { QUAD = 4, LEAST_TOP = -100, GREATEST_START = 120 };

typedef int16_t HalfChunk __attribute__((vector_size(sizeof(Chunk))));

INLINE HalfChunk halves_max(HalfChunk a, HalfChunk b) {
#if defined(__AVX512DQ__)
    return (HalfChunk)_mm512_max_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (HalfChunk)_mm256_max_epi16((__m256i)a, (__m256i)b);
#else
    return b ^ ((a ^ b) & (a > b));
#endif
}

// Four words, in every quad.
INLINE Chunk quads_of(const int32_t *words) {
#if defined(__AVX512DQ__)
    return (Chunk)_mm512_broadcast_i32x4(*(const __m128i *)words);
#elif defined(__AVX2__)
    return (Chunk)_mm256_broadcastsi128_si256(*(const __m128i *)words);
#else
    return *(const Chunk *)words;
#endif
}

// Each quad's lane `index`, in all of the quad.
INLINE Chunk quads_lane(Chunk chunk, uint32_t index) {
#define QUAD_LANE(i) ((i) % 16 / QUAD * QUAD + (i) / 16)
    switch (index) {
    case 0: return REARRANGED(chunk, chunk, QUAD_LANE, 0);
    case 1: return REARRANGED(chunk, chunk, QUAD_LANE, 16);
    case 2: return REARRANGED(chunk, chunk, QUAD_LANE, 32);
    default: return REARRANGED(chunk, chunk, QUAD_LANE, 48);
    }
}

// Words of two halves each.
typedef struct {
    Chunk values[2]; // the floats' bits
    Chunk exponents; // two to a word, as exponent_in gives them
} HalfPairs;

// The lanes of `refused` become negative where a half is not finite.
INLINE HalfPairs split_halves(Chunk words, Chunk *refused) {
    HalfChunk fields = (HalfChunk)words >> 10 & 31, is_zero = ((HalfChunk)words & 0x7fff) == 0;
    HalfChunk exponents = fields - (fields == 0) - 15;
    *refused |= (Chunk)(fields == 31) != 0;
    HalfPairs pairs = {.exponents = (Chunk)((exponents & ~is_zero) | (ZERO_EXPONENT & is_zero))};
    EACH_BELOW (part, 2) {
        Chunk placed = (part ? words : words << 16) >> 3 & (int32_t)0x8fffe000;
        pairs.values[part] = (Chunk)((FloatChunk)placed * 0x1p112F);
    }
    return pairs;
}

// B by word of K, then by the result's register, then by lane of the quad.
typedef struct {
    _Alignas(64) int32_t values[2][2 * WARP_SIZE], exponents[2 * WARP_SIZE];
} HalfColumns;

INLINE void split_columns(HalfColumns *b, const uint32_t *const rows[2], Chunk *refused) {
    _Alignas(64) uint32_t words[2 * WARP_SIZE];
#pragma GCC unroll 64
    for (uint32_t i = 0; i < 2 * WARP_SIZE; i++) {
        uint32_t word = i / (2 * QUAD), column = i % QUAD * 2 + i / QUAD % 2;
        words[i] = rows[word / QUAD][column * QUAD + word % QUAD];
    }
    for (size_t first = 0; first < 2 * WARP_SIZE; first += CHUNK_LANES) {
        HalfPairs pairs = split_halves(chunk_at(words, first), refused);
        EACH_BELOW (part, 2) *(Chunk *)&b->values[part][first] = pairs.values[part];
        *(Chunk *)&b->exponents[first] = pairs.exponents;
    }
}

INLINE FloatChunk powers_of_two(Chunk exponents) {
    return (FloatChunk)((exponents + 127) << 23);
}

INLINE Chunk chunk_size(Chunk chunk) {
    return (Chunk)((Words)(chunk ^ chunk >> 31) - (Words)(chunk >> 31));
}

// The exponent to which a sum is aligned, given its products' greatest in each half of a word.
INLINE Chunk find_top(HalfChunk products, Chunk start, Chunk *refused) {
    Chunk size = start & INT32_MAX, exponent = (size >> 23) - 127;
    *refused |= (exponent > GREATEST_START) | ((exponent < LEAST_TOP) & (size != 0));
    HalfChunk top = halves_max(products, (HalfChunk)((Chunk)products << 16));
    return (Chunk)halves_max(top, (HalfChunk)(exponent << 16)) >> 16;
}

// The aligned sum has up to 31 bits, and so loses nothing before it is cut to a float.
INLINE Chunk finish_sums(Chunk sums, Chunk start, Chunk top, Chunk *refused) {
    *refused |= chunk_size(sums) > 29 << 26;
    FloatChunk aligned = (FloatChunk)start * powers_of_two(ALIGNED_BITS - top);
    Chunk total = (Chunk)((Words)sums + (Words) __builtin_convertvector(aligned, Chunk));
    FloatChunk nearest = __builtin_convertvector(total, FloatChunk);
    Chunk cut =
        (Chunk)nearest + (chunk_size(__builtin_convertvector(nearest, Chunk)) > chunk_size(total));
    return (Chunk)((FloatChunk)cut * powers_of_two(top - ALIGNED_BITS));
}

// Adds to two registers of C, which have the same rows of the matrix.
INLINE void multiply_quads(Chunk c[2], const HalfPairs a[2], const HalfColumns *b, Chunk *refused) {
    HalfChunk products[2] = {(HalfChunk){0} + LEAST_TOP, (HalfChunk){0} + LEAST_TOP};
    EACH_BELOW (word, MATRIX_WORDS) {
        HalfChunk own = (HalfChunk)quads_lane(a[word / QUAD].exponents, word % QUAD);
        EACH_BELOW (i, 2)
            products[i] = halves_max(
                products[i], own + (HalfChunk)quads_of(&b->exponents[(2 * word + i) * QUAD]));
    }
    Chunk tops[2], sums[2] = {{0}, {0}};
    EACH_BELOW (i, 2) tops[i] = find_top(products[i], c[i], refused);
    EACH_BELOW (word, MATRIX_WORDS)
        EACH_BELOW (part, 2) {
            FloatChunk own = (FloatChunk)quads_lane(a[word / QUAD].values[part], word % QUAD);
            EACH_BELOW (i, 2) {
                FloatChunk other = (FloatChunk)quads_of(&b->values[part][(2 * word + i) * QUAD]);
                sums[i] += __builtin_convertvector(
                    own * other * powers_of_two(ALIGNED_BITS - tops[i]), Chunk);
            }
        }
    EACH_BELOW (i, 2) c[i] = finish_sums(sums[i], c[i], tops[i], refused);
}

// Returns false, having done nothing, for other shapes, and where a value is not finite, or is so
// large or small that floats cannot do the aligning.
INLINE bool multiply_halves(LaneFile *file, const MachineInst *inst) {
    if (inst->form.type != TYPE_F32 || matrix_depth_words(inst->form) != MATRIX_WORDS) return false;
    enum { A = 4, B = 8, C = 10 }; // the operands at which they begin
    Chunk refused = {0};
    HalfColumns b;
    split_columns(&b,
                  (const uint32_t *[]){source_row(file, inst, B), source_row(file, inst, B + 1)},
                  &refused);
    Row results[4];
    for (uint32_t lower = 0; lower < 2; lower++)
        EACH_CHUNK (first) {
            HalfPairs a[2];
            Chunk c[2];
            EACH_BELOW (i, 2) {
                a[i] = split_halves(chunk_at(source_row(file, inst, A + 2 * i + lower), first),
                                    &refused);
                c[i] = chunk_at(source_row(file, inst, C + 2 * lower + i), first);
            }
            multiply_quads(c, a, &b, &refused);
            EACH_BELOW (i, 2) *(Chunk *)(results[2 * lower + i].lane + first) = c[i];
        }
    if (chunk_signs(refused)) return false;
    EACH_BELOW (i, 4)
        EACH_CHUNK (first)
            *(Chunk *)(result_row(file, inst, i) + first) = chunk_at(results[i].lane, first);
    return true;
}
