// Moves, logic, shifts and bit fields.
#pragma once

#include "base/numbers.h"
#include "isa/lanes/lane.h"

LANE_FUNCTION(mov) {
    return lane->a;
}

LANE_FUNCTION(selp) {
    return choose(form.type, (uint32_t)lane->c, lane->a, lane->b);
}

LANE_FUNCTION(and) {
    return lane->a & lane->b;
}

LANE_FUNCTION(or) {
    return lane->a | lane->b;
}

LANE_FUNCTION(xor) {
    return lane->a ^ lane->b;
}

LANE_FUNCTION(not ) {
    return ~lane->a;
}

LANE_FUNCTION(cnot) {
    return extend(form.type, lane->a) == 0;
}

INLINE uint32_t blend(uint32_t selector, uint32_t if_set, uint32_t if_clear) {
    return if_clear ^ (selector & (if_set ^ if_clear));
}

// Two neighbouring entries of a truth table, picked by each bit of `selector`.
INLINE uint32_t table_entries(uint32_t table, uint32_t first, uint32_t selector) {
    static const uint32_t if_clear[] = {0, ~0U, 0, ~0U}, change[] = {0, ~0U, ~0U, 0};
    return if_clear[table >> first & 3] ^ (selector & change[table >> first & 3]);
}

LANE_FUNCTION(lop3) {
    uint32_t a = (uint32_t)lane->a, b = (uint32_t)lane->b, c = (uint32_t)lane->c;
    uint32_t table = (uint32_t)lane->d;
    return blend(a, blend(b, table_entries(table, 6, c), table_entries(table, 4, c)),
                 blend(b, table_entries(table, 2, c), table_entries(table, 0, c)));
}

LANE_FUNCTION(shl) {
    uint32_t count = (uint32_t)lane->b;
    if (is_wide(form.type)) return choose(form.type, count < 64, lane->a << (lane->b & 63), 0);
    return choose(form.type, count < 32, (uint32_t)lane->a << (count & 31), 0);
}

LANE_FUNCTION(shr) {
    uint32_t count = (uint32_t)lane->b;
    if (form.type == TYPE_S64) return (uint64_t)((int64_t)lane->a >> MIN(count, 63U));
    if (is_wide(form.type)) return choose(form.type, count < 64, lane->a >> (lane->b & 63), 0);
    uint32_t word = word_of(form.type, lane->a);
    if (is_signed(form.type)) return (uint32_t)((int32_t)word >> MIN(count, 31U));
    return choose(form.type, count < 32, word >> (count & 31), 0);
}

LANE_FUNCTION(shr_add) {
    return (uint32_t)lane_shr(form, lane) + (uint32_t)lane->c;
}

LANE_FUNCTION(shf) {
    uint32_t low = (uint32_t)lane->a, high = (uint32_t)lane->b, count = (uint32_t)lane->c & 31;
    bool whole = has(form, FLAG_CLAMP) && (uint32_t)lane->c > 31;
    if (form.mode == MODE_L)
        return choose(TYPE_B32, whole, low, high << count | low >> 1 >> (count ^ 31));
    return choose(TYPE_B32, whole, high, low >> count | high << 1 << (count ^ 31));
}

// The byte that a nibble picks out of eight. Its top bit asks for the byte's sign instead.
INLINE uint32_t permuted_byte(const Lane *lane, uint32_t nibble) {
    uint32_t word = (uint32_t)choose(TYPE_B32, nibble & 4, lane->b, lane->a);
    uint32_t byte = word >> (nibble & 3) * 8 & 0xff;
    return (uint32_t)choose(TYPE_B32, nibble & 8, -(byte >> 7) & 0xff, byte);
}

LANE_FUNCTION(prmt) {
    static const uint16_t fixed[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123}, // f4e, b4e
        {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333}, // rc8, ecl
        {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}, // ecr, rc16
    };
    uint32_t picks = form.mode ? fixed[form.mode - MODE_F4E][lane->c & 3] : (uint32_t)lane->c;
    return permuted_byte(lane, picks) | permuted_byte(lane, picks >> 4) << 8 |
           permuted_byte(lane, picks >> 8) << 16 | permuted_byte(lane, picks >> 12) << 24;
}

// Spelt out, because few hosts count bits in vectors.
INLINE uint32_t count_ones(uint32_t word) {
    word -= word >> 1 & 0x55555555;
    word = (word & 0x33333333) + (word >> 2 & 0x33333333);
    word = (word + (word >> 4)) & 0x0f0f0f0f;
    word += word >> 8;
    return (word + (word >> 16)) & 63;
}

// The bits up to the highest that is set. Clearing the bit under it keeps the float from rounding
// up to the next power.
INLINE uint32_t word_length(uint32_t word) {
    uint32_t exponent = float_bits((float)(int32_t)((word & ~(word >> 1)) >> 1)) >> 23;
    return (uint32_t)choose(TYPE_B32, word > 1, exponent - 125, word);
}

INLINE uint32_t bit_length(Type type, uint64_t value) {
    uint32_t high = is_wide(type) ? (uint32_t)(value >> 32) : 0;
    return high ? 32 + word_length(high) : word_length((uint32_t)value);
}

LANE_FUNCTION(popc) {
    uint32_t high = is_wide(form.type) ? (uint32_t)(lane->a >> 32) : 0;
    return count_ones((uint32_t)lane->a) + count_ones(high);
}

LANE_FUNCTION(clz) {
    return bits_of(form.type) - bit_length(form.type, lane->a);
}

LANE_FUNCTION(bfind) {
    bool negative = is_signed(form.type) && (int64_t)extend(form.type, lane->a) < 0;
    uint32_t length = bit_length(form.type, negative ? ~lane->a : lane->a);
    return has(form, FLAG_SHIFTAMT) && length ? bits_of(form.type) - length : length - 1;
}

LANE_FUNCTION(fns) {
    uint32_t word = (uint32_t)lane->a, position = (uint32_t)lane->b;
    int64_t offset = (int32_t)lane->c, step = offset < 0 ? -1 : 1;
    if (offset == 0) return position < 32 && word >> position & 1 ? position : UINT32_MAX;
    for (; position < 32; position += (uint32_t)step)
        if (word >> position & 1 && (offset -= step) == 0) return position;
    return UINT32_MAX;
}

INLINE uint32_t swap_groups(uint32_t word, uint32_t lower, uint32_t size) {
    return (word & lower) << size | (word >> size & lower);
}

INLINE uint32_t reverse_word(uint32_t word) {
    word = swap_groups(swap_groups(word, 0x55555555, 1), 0x33333333, 2);
    return __builtin_bswap32(swap_groups(word, 0x0f0f0f0f, 4));
}

LANE_FUNCTION(brev) {
    uint64_t low = reverse_word((uint32_t)lane->a);
    return is_wide(form.type) ? low << 32 | reverse_word((uint32_t)(lane->a >> 32)) : low;
}

INLINE uint64_t shifted(Type type, Op direction, uint64_t value, uint32_t count) {
    Lane lane = {.a = value, .b = count};
    Form form = {.type = (uint8_t)type};
    return direction == OP_SHL ? lane_shl(form, &lane) : lane_shr(form, &lane);
}

// The position or length of a bit field.
INLINE uint32_t field_measure(uint64_t source) {
    return source & 0xff;
}

// The field is moved to the top, and from there down, which extends it.
LANE_FUNCTION(bfe) {
    uint32_t position = field_measure(lane->b), length = field_measure(lane->c);
    uint32_t above = bits_of(form.type) - MIN(position + length, bits_of(form.type));
    uint64_t top = shifted(form.type, OP_SHL, lane->a, above);
    return choose(form.type, length, shifted(form.type, OP_SHR, top, above + position), 0);
}

LANE_FUNCTION(bfi) {
    uint32_t position = field_measure(lane->c), length = field_measure(lane->d);
    uint64_t ones = ~shifted(form.type, OP_SHL, UINT64_MAX, length);
    uint64_t field = shifted(form.type, OP_SHL, ones, position);
    return (lane->b & ~field) | (shifted(form.type, OP_SHL, lane->a, position) & field);
}

INLINE uint32_t clamp_or_wrap(Form form, uint64_t count) {
    return has(form, FLAG_CLAMP) ? MIN((uint32_t)count, 32U) : count & 31;
}

LANE_FUNCTION(bmsk) {
    return low_bits(clamp_or_wrap(form, lane->b)) << clamp_or_wrap(form, lane->a);
}

LANE_FUNCTION(szext) {
    return lane_bfe(form, &(Lane){.a = lane->a, .c = clamp_or_wrap(form, lane->b)});
}
