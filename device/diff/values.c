#include "device/diff/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

uint64_t bits_at(const uint8_t *bytes, uint64_t offset, Type type) {
    uint64_t bits = 0;
    memcpy(&bits, bytes + offset, type_bytes(type));
    return bits;
}

bool is_real_number(Type type) {
    return type == TYPE_F32 || type == TYPE_F64;
}

// PTX's stores do not say whether an integer is signed.
static int64_t signed_value(Type type, uint64_t bits) {
    uint32_t unused = 64 - 8 * type_bytes(type);
    return (int64_t)(bits << unused) >> unused;
}

double value_of(Type type, uint64_t bits) {
    union {
        uint64_t bits;
        float single;
        double value;
    } view = {bits};
    return type == TYPE_F32   ? view.single
           : type == TYPE_F64 ? view.value
                              : (double)signed_value(type, bits);
}

bool are_double_nans(Type type, uint64_t a, uint64_t b) {
    return type == TYPE_F64 && isnan(value_of(type, a)) && isnan(value_of(type, b));
}

// An integer that rises with the value, and by 1 from one floating value to the next.
static int64_t rank_of(Type type, uint64_t bits) {
    int64_t value = signed_value(type, bits);
    uint64_t sign = UINT64_C(1) << (8 * type_bytes(type) - 1);
    return is_real_number(type) && value < 0 ? -(int64_t)(bits & ~sign) : value;
}

static uint64_t ranks_between(Type type, uint64_t a, uint64_t b) {
    int64_t first = rank_of(type, a), second = rank_of(type, b);
    return (uint64_t)MAX(first, second) - (uint64_t)MIN(first, second);
}

uint64_t ulps_between(Type type, uint64_t a, uint64_t b) {
    bool first_is_nan = isnan(value_of(type, a)), second_is_nan = isnan(value_of(type, b));
    if (first_is_nan || second_is_nan) return first_is_nan && second_is_nan ? 0 : UINT64_MAX;
    return ranks_between(type, a, b);
}

double distance_between(Type type, uint64_t a, uint64_t b) {
    if (!is_real_number(type)) return (double)ranks_between(type, a, b);
    uint64_t ulps = ulps_between(type, a, b);
    return !ulps ? 0 : ulps == UINT64_MAX ? INFINITY : fabs(value_of(type, a) - value_of(type, b));
}

static int lower_first(const void *left, const void *right, void *type) {
    int64_t a = rank_of(*(Type *)type, *(const uint64_t *)left);
    int64_t b = rank_of(*(Type *)type, *(const uint64_t *)right);
    return (a > b) - (a < b);
}

uint64_t *sorted_bits(Arena *arena, const uint8_t *bytes, uint64_t size, Type type) {
    uint64_t count = size / type_bytes(type), *bits = ARENA_NEW(arena, uint64_t, count);
    for (uint64_t i = 0; i < count; i++) bits[i] = bits_at(bytes, i * type_bytes(type), type);
    qsort_r(bits, count, sizeof *bits, lower_first, &type);
    return bits;
}

const char *describe_value(Arena *arena, Type type, uint64_t bits) {
    int digits = 2 * (int)type_bytes(type);
    if (is_real_number(type))
        return arena_format(arena, "%.*g (0x%0*" PRIx64 ")", type == TYPE_F32 ? 9 : 17,
                            value_of(type, bits), digits, bits);
    if (type_is_float(type)) return arena_format(arena, "0x%0*" PRIx64, digits, bits);
    return arena_format(arena, "%" PRId64 " (0x%0*" PRIx64 ")", signed_value(type, bits), digits,
                        bits);
}
