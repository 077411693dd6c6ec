// The __v intrinsics, which treat a word as two halfwords or four bytes.
#pragma once

#include "../host_defines.h"

// Defines `name`, in which `value` computes an element from the elements a and b. With `shift` 1
// the results are packed, and with 0 summed.
#define __HEDDLE_ELEMENTWISE(name, Element, value, shift, ...)                                     \
    template <class = void> __HEDDLE_DEVICE unsigned int name(unsigned int x, __VA_ARGS__) {       \
        constexpr int bits = 8 * sizeof(Element), mask = (1 << bits) - 1;                          \
        unsigned int result = 0;                                                                   \
        for (int at = 0; at < 32; at += bits) {                                                    \
            __attribute__((unused)) int a = (Element)(x >> at), b = (Element)(y >> at);            \
            result += (unsigned int)((value)&mask) << at * (shift);                                \
        }                                                                                          \
        return result;                                                                             \
    }

#define __HEDDLE_PACKED(name, sign, value, shift, ...)                                             \
    __HEDDLE_ELEMENTWISE(name##2, sign short, value, shift, __VA_ARGS__)                           \
    __HEDDLE_ELEMENTWISE(name##4, sign char, value, shift, __VA_ARGS__)

#define __HEDDLE_ONE(name, value) __HEDDLE_PACKED(name, signed, value, 1, unsigned int y = 0)
#define __HEDDLE_TWO(name, sign, value) __HEDDLE_PACKED(name, sign, value, 1, unsigned int y)
#define __HEDDLE_EITHER(name, value)                                                               \
    __HEDDLE_TWO(name##s, signed, value) __HEDDLE_TWO(name##u, unsigned, value)
#define __HEDDLE_ORDER(name, test)                                                                 \
    __HEDDLE_EITHER(__vcmp##name, -(test)) __HEDDLE_EITHER(__vset##name, test)

__HEDDLE_DEVICE int __heddle_clamp(int x, int least, int most) {
    return x < least ? least : x > most ? most : x;
}

#define __HEDDLE_SIGNED_LIMIT(value) __heddle_clamp(value, ~(mask >> 1), mask >> 1)

__HEDDLE_ONE(__vabs, a < 0 ? -a : a)
__HEDDLE_ONE(__vabsss, __HEDDLE_SIGNED_LIMIT(a < 0 ? -a : a))
__HEDDLE_ONE(__vneg, -a)
__HEDDLE_ONE(__vnegss, __HEDDLE_SIGNED_LIMIT(-a))
__HEDDLE_TWO(__vadd, unsigned, a + b)
__HEDDLE_TWO(__vsub, unsigned, a - b)
__HEDDLE_TWO(__vaddss, signed, __HEDDLE_SIGNED_LIMIT(a + b))
__HEDDLE_TWO(__vsubss, signed, __HEDDLE_SIGNED_LIMIT(a - b))
__HEDDLE_TWO(__vaddus, unsigned, __heddle_clamp(a + b, 0, mask))
__HEDDLE_TWO(__vsubus, unsigned, __heddle_clamp(a - b, 0, mask))
__HEDDLE_TWO(__vhaddu, unsigned, (a + b) >> 1)
__HEDDLE_TWO(__vcmpeq, unsigned, -(a == b))
__HEDDLE_TWO(__vcmpne, unsigned, -(a != b))
__HEDDLE_TWO(__vseteq, unsigned, a == b)
__HEDDLE_TWO(__vsetne, unsigned, a != b)
__HEDDLE_EITHER(__vavg, (a + b + (a + b >= 0)) >> 1)
__HEDDLE_EITHER(__vabsdiff, a > b ? a - b : b - a)
__HEDDLE_EITHER(__vmax, a > b ? a : b)
__HEDDLE_EITHER(__vmin, a < b ? a : b)
__HEDDLE_ORDER(ge, a >= b)
__HEDDLE_ORDER(gt, a > b)
__HEDDLE_ORDER(le, a <= b)
__HEDDLE_ORDER(lt, a < b)
__HEDDLE_PACKED(__vsads, signed, a > b ? a - b : b - a, 0, unsigned int y)
__HEDDLE_PACKED(__vsadu, unsigned, a > b ? a - b : b - a, 0, unsigned int y)

#undef __HEDDLE_ELEMENTWISE
#undef __HEDDLE_PACKED
#undef __HEDDLE_ONE
#undef __HEDDLE_TWO
#undef __HEDDLE_EITHER
#undef __HEDDLE_ORDER
#undef __HEDDLE_SIGNED_LIMIT
