// Atomic functions.
#pragma once

#include "../vector_types.h"

#define __HEDDLE_EACH_SCOPE(X, name, ...)                                                          \
    X(name, __VA_ARGS__) X(name##_block, __VA_ARGS__) X(name##_system, __VA_ARGS__)

// The _block forms are atomic only within a block, and the _system forms also against the host. The
// compiler's built-in functions for those scopes have no unsigned forms, so these are spelled in
// PTX.
#define __HEDDLE_BITS_32(value) "r"(__builtin_bit_cast(unsigned int, value))
#define __HEDDLE_BITS_64(value) "l"(__builtin_bit_cast(unsigned long long, value))
#define __HEDDLE_RESULT_32 "=r"
#define __HEDDLE_RESULT_64 "=l"
#define __HEDDLE_SCOPED(scope, Value, operation, bits, operands, ...)                              \
    __UINT##bits##_TYPE__ old;                                                                     \
    asm volatile("atom." #scope "." operation #bits " %0, [%1], " operands ";"                     \
                 : __HEDDLE_RESULT_##bits(old)                                                     \
                 : "l"(address), __VA_ARGS__                                                       \
                 : "memory");                                                                      \
    return __builtin_bit_cast(Value, old);

// `Word` is the type that the compiler's built-in function takes; the bits pass unchanged.
#define __HEDDLE_WITHIN_DEVICE(name, Value, Word, built_in, sign)                                  \
    __HEDDLE_DEVICE Value name(Value *address, Value value) {                                      \
        Word operand = __builtin_bit_cast(Word, sign value);                                       \
        return __builtin_bit_cast(Value, __nvvm_atom_##built_in((Word *)address, operand));        \
    }

#define __HEDDLE_UPDATE(name, Value, Word, built_in, operation, bits, sign)                        \
    __HEDDLE_WITHIN_DEVICE(name, Value, Word, built_in, sign)                                      \
    __HEDDLE_DEVICE Value name##_block(Value *address, Value value){__HEDDLE_SCOPED(               \
        cta, Value, operation, bits, "%2",                                                         \
        __HEDDLE_BITS_##bits(sign value))} __HEDDLE_DEVICE Value name##_system(Value *address,     \
                                                                               Value value) {      \
        __HEDDLE_SCOPED(sys, Value, operation, bits, "%2", __HEDDLE_BITS_##bits(sign value))       \
    }

#define __HEDDLE_SWAP_WITHIN(scope, name, Value, bits)                                             \
    __HEDDLE_DEVICE Value name(Value *address, Value expected, Value value) {                      \
        __HEDDLE_SCOPED(scope, Value, "cas.b", bits, "%2, %3", __HEDDLE_BITS_##bits(expected),     \
                        __HEDDLE_BITS_##bits(value))                                               \
    }

// Newer releases of clang put a fence before their built-in swap, which CUDA's does not have.
#define __HEDDLE_SWAP_IF(Value, bits)                                                              \
    __HEDDLE_SWAP_WITHIN(gpu, atomicCAS, Value, bits)                                              \
    __HEDDLE_SWAP_WITHIN(cta, atomicCAS_block, Value, bits)                                        \
    __HEDDLE_SWAP_WITHIN(sys, atomicCAS_system, Value, bits)

#define __HEDDLE_ATOMIC(...) __HEDDLE_UPDATE(__VA_ARGS__, )

#define __HEDDLE_SIGNLESS_ATOMIC(name, built_in, operation)                                        \
    __HEDDLE_ATOMIC(name, int, int, built_in##_gen_i, operation, 32)                               \
    __HEDDLE_ATOMIC(name, unsigned int, int, built_in##_gen_i, operation, 32)                      \
    __HEDDLE_ATOMIC(name, unsigned long long, long long, built_in##_gen_ll, operation, 64)

#define __HEDDLE_ORDERING_ATOMIC(name, order)                                                      \
    __HEDDLE_ATOMIC(name, int, int, order##_gen_i, #order ".s", 32)                                \
    __HEDDLE_ATOMIC(name, unsigned int, unsigned int, order##_gen_ui, #order ".u", 32)             \
    __HEDDLE_ATOMIC(name, long long, long long, order##_gen_ll, #order ".s", 64)                   \
    __HEDDLE_ATOMIC(name, unsigned long long, unsigned long long, order##_gen_ull, #order ".u", 64)

__HEDDLE_SIGNLESS_ATOMIC(atomicAdd, add, "add.u")
__HEDDLE_SIGNLESS_ATOMIC(atomicExch, xchg, "exch.b")
__HEDDLE_SIGNLESS_ATOMIC(atomicAnd, and, "and.b")
__HEDDLE_SIGNLESS_ATOMIC(atomicOr, or, "or.b")
__HEDDLE_SIGNLESS_ATOMIC(atomicXor, xor, "xor.b")
__HEDDLE_ORDERING_ATOMIC(atomicMin, min)
__HEDDLE_ORDERING_ATOMIC(atomicMax, max)
__HEDDLE_ATOMIC(atomicAnd, long long, long long, and_gen_ll, "and.b", 64)
__HEDDLE_ATOMIC(atomicOr, long long, long long, or_gen_ll, "or.b", 64)
__HEDDLE_ATOMIC(atomicXor, long long, long long, xor_gen_ll, "xor.b", 64)
__HEDDLE_ATOMIC(atomicAdd, float, float, add_gen_f, "add.f", 32)
__HEDDLE_ATOMIC(atomicExch, float, int, xchg_gen_i, "exch.b", 32)
__HEDDLE_ATOMIC(atomicInc, unsigned int, unsigned int, inc_gen_ui, "inc.u", 32)
__HEDDLE_ATOMIC(atomicDec, unsigned int, unsigned int, dec_gen_ui, "dec.u", 32)
__HEDDLE_UPDATE(atomicSub, int, int, add_gen_i, "add.u", 32, 0U -)
__HEDDLE_UPDATE(atomicSub, unsigned int, int, add_gen_i, "add.u", 32, 0U -)
__HEDDLE_SWAP_IF(int, 32)
__HEDDLE_SWAP_IF(unsigned int, 32)
__HEDDLE_SWAP_IF(unsigned long long, 64)

// A template, so that a program from before Pascal may still define its own.
template <class = void>
__HEDDLE_ATOMIC(atomicAdd, double, double, add_gen_d, "add.f", 64)

__HEDDLE_DEVICE unsigned short atomicCAS(unsigned short *address, unsigned short expected,
                                         unsigned short value) {
    asm volatile("atom.cas.b16 %0, [%1], %2, %0;"
                 : "+h"(value)
                 : "l"(address), "h"(expected)
                 : "memory");
    return value;
}

// A vector's elements are each atomic on their own. Templates, since programs often define these.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define __HEDDLE_VECTOR_SUM(name, Vector)                                                          \
    template <class = void> __HEDDLE_DEVICE Vector name(Vector *address, Vector value) {           \
        float *elements = &value.x;                                                                \
        for (unsigned int i = 0; i < sizeof value / sizeof(float); i++)                            \
            elements[i] = name(&address->x + i, elements[i]);                                      \
        return value;                                                                              \
    }

__HEDDLE_EACH_SCOPE(__HEDDLE_VECTOR_SUM, atomicAdd, float2)
__HEDDLE_EACH_SCOPE(__HEDDLE_VECTOR_SUM, atomicAdd, float4)
#undef __HEDDLE_VECTOR_SUM
#endif

#undef __HEDDLE_EACH_SCOPE
#undef __HEDDLE_BITS_32
#undef __HEDDLE_BITS_64
#undef __HEDDLE_RESULT_32
#undef __HEDDLE_RESULT_64
#undef __HEDDLE_SCOPED
#undef __HEDDLE_WITHIN_DEVICE
#undef __HEDDLE_UPDATE
#undef __HEDDLE_SWAP_WITHIN
#undef __HEDDLE_SWAP_IF
#undef __HEDDLE_ATOMIC
#undef __HEDDLE_SIGNLESS_ATOMIC
#undef __HEDDLE_ORDERING_ATOMIC
