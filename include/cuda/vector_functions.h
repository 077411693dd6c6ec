// make_char1 to make_double4. Valid as C and as C++.
#pragma once

#include "vector_types.h"

#define __HEDDLE_VECTOR_MAKERS(name, Element)                                                      \
    __HEDDLE_BOTH name##1 make_##name##1(Element x) {                                              \
        name##1 vector = {x};                                                                      \
        return vector;                                                                             \
    }                                                                                              \
    __HEDDLE_BOTH name##2 make_##name##2(Element x, Element y) {                                   \
        name##2 vector = {x, y};                                                                   \
        return vector;                                                                             \
    }                                                                                              \
    __HEDDLE_BOTH name##3 make_##name##3(Element x, Element y, Element z) {                        \
        name##3 vector = {x, y, z};                                                                \
        return vector;                                                                             \
    }                                                                                              \
    __HEDDLE_BOTH name##4 make_##name##4(Element x, Element y, Element z, Element w) {             \
        name##4 vector = {x, y, z, w};                                                             \
        return vector;                                                                             \
    }

__HEDDLE_EACH_VECTOR(__HEDDLE_VECTOR_MAKERS)
#undef __HEDDLE_VECTOR_MAKERS
