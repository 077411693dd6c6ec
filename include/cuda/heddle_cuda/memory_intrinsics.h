// Loads and stores with cache hints, and the conversion and testing of address spaces.
#pragma once

#include <stddef.h>

#include "../vector_types.h"

// Overloads that move `Value`, of 1 to 16 bytes, in one instruction.
template <size_t Bytes> struct __heddle_bytes {};
template <class Value> struct __heddle_same { typedef Value Type; };

#define __HEDDLE_LOAD_WORD(name, instruction, bytes, Word, letter)                                 \
    __HEDDLE_DEVICE void name(const void *address, void *value, __heddle_bytes<bytes>) {           \
        Word word;                                                                                 \
        asm volatile(instruction " %0, [%1];"                                                      \
                     : "=" #letter(word)                                                           \
                     : "l"(__cvta_generic_to_global(address))                                      \
                     : "memory");                                                                  \
        __builtin_memcpy(value, &word, bytes);                                                     \
    }

#define __HEDDLE_LOAD(name, instruction)                                                           \
    __HEDDLE_LOAD_WORD(name, instruction ".u8", 1, unsigned short, h)                              \
    __HEDDLE_LOAD_WORD(name, instruction ".u16", 2, unsigned short, h)                             \
    __HEDDLE_LOAD_WORD(name, instruction ".u32", 4, unsigned int, r)                               \
    __HEDDLE_LOAD_WORD(name, instruction ".u64", 8, unsigned long long, l)                         \
    __HEDDLE_DEVICE void name(const void *address, void *value, __heddle_bytes<16>) {              \
        uint4 words;                                                                               \
        asm volatile(instruction ".v4.u32 {%0, %1, %2, %3}, [%4];"                                 \
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)                  \
                     : "l"(__cvta_generic_to_global(address))                                      \
                     : "memory");                                                                  \
        __builtin_memcpy(value, &words, 16);                                                       \
    }                                                                                              \
    template <class Value> __HEDDLE_DEVICE Value name(const Value *address) {                      \
        Value value;                                                                               \
        name(address, &value, __heddle_bytes<sizeof value>());                                     \
        return value;                                                                              \
    }

#define __HEDDLE_STORE_WORD(name, instruction, bytes, Word, letter)                                \
    __HEDDLE_DEVICE void name(void *address, const void *value, __heddle_bytes<bytes>) {           \
        Word word = 0;                                                                             \
        __builtin_memcpy(&word, value, bytes);                                                     \
        asm volatile(instruction " [%0], %1;" ::"l"(__cvta_generic_to_global(address)),            \
                     #letter(word)                                                                 \
                     : "memory");                                                                  \
    }

#define __HEDDLE_STORE(name, instruction)                                                          \
    __HEDDLE_STORE_WORD(name, instruction ".u8", 1, unsigned short, h)                             \
    __HEDDLE_STORE_WORD(name, instruction ".u16", 2, unsigned short, h)                            \
    __HEDDLE_STORE_WORD(name, instruction ".u32", 4, unsigned int, r)                              \
    __HEDDLE_STORE_WORD(name, instruction ".u64", 8, unsigned long long, l)                        \
    __HEDDLE_DEVICE void name(void *address, const void *value, __heddle_bytes<16>) {              \
        uint4 words;                                                                               \
        __builtin_memcpy(&words, value, 16);                                                       \
        asm volatile(instruction                                                                   \
                     ".v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(address)),   \
                     "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)                        \
                     : "memory");                                                                  \
    }                                                                                              \
    template <class Value>                                                                         \
    __HEDDLE_DEVICE void name(Value *address, typename __heddle_same<Value>::Type value) {         \
        name(address, &value, __heddle_bytes<sizeof value>());                                     \
    }

// `number` is the space's number in LLVM.
#define __HEDDLE_SPACE(space, Space, ptx_name, number)                                             \
    __HEDDLE_DEVICE size_t __cvta_generic_to_##space(const void *pointer) {                        \
        return (size_t)(const __attribute__((address_space(number))) void *)pointer;               \
    }                                                                                              \
    __HEDDLE_DEVICE void *__cvta_##space##_to_generic(size_t address) {                            \
        return (void *)(__attribute__((address_space(number))) void *)address;                     \
    }                                                                                              \
    __HEDDLE_DEVICE unsigned int __is##Space(const void *pointer) {                                \
        return __nvvm_isspacep_##ptx_name(pointer);                                                \
    }

__HEDDLE_SPACE(global, Global, global, 1)
__HEDDLE_SPACE(shared, Shared, shared, 3)
__HEDDLE_SPACE(constant, Constant, const, 4)
__HEDDLE_SPACE(local, Local, local, 5)

__HEDDLE_LOAD(__ldca, "ld.global.ca")
__HEDDLE_LOAD(__ldcg, "ld.global.cg")
__HEDDLE_LOAD(__ldcs, "ld.global.cs")
__HEDDLE_LOAD(__ldlu, "ld.global.lu")
__HEDDLE_LOAD(__ldcv, "ld.global.cv")
__HEDDLE_STORE(__stwb, "st.global.wb")
__HEDDLE_STORE(__stcg, "st.global.cg")
__HEDDLE_STORE(__stcs, "st.global.cs")
__HEDDLE_STORE(__stwt, "st.global.wt")

// The read-only load is built in, so that the optimiser may move and merge it.
#define __HEDDLE_READ_ONLY_LOAD(bytes, Word, suffix)                                               \
    __HEDDLE_DEVICE void __ldg(const void *address, void *value, __heddle_bytes<bytes>) {          \
        Word word = __nvvm_ldg_##suffix((const Word *)address);                                    \
        __builtin_memcpy(value, &word, bytes);                                                     \
    }

typedef int __heddle_four_words __attribute__((ext_vector_type(4)));
__HEDDLE_READ_ONLY_LOAD(1, char, c)
__HEDDLE_READ_ONLY_LOAD(2, short, s)
__HEDDLE_READ_ONLY_LOAD(4, int, i)
__HEDDLE_READ_ONLY_LOAD(8, long long, ll)
__HEDDLE_READ_ONLY_LOAD(16, __heddle_four_words, i4)

template <class Value> __HEDDLE_DEVICE Value __ldg(const Value *address) {
    Value value;
    __ldg(address, &value, __heddle_bytes<sizeof value>());
    return value;
}

#undef __HEDDLE_LOAD_WORD
#undef __HEDDLE_LOAD
#undef __HEDDLE_STORE_WORD
#undef __HEDDLE_STORE
#undef __HEDDLE_SPACE
#undef __HEDDLE_READ_ONLY_LOAD
