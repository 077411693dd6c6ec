// The part of the C library that device code may call: printf, the heap, memcpy, assert and clock.
#pragma once

#include <stddef.h>

#include "../host_defines.h"

// A device function with the name and linkage of one in the C library. The compiler's own calls,
// such as the __builtin_sinf in std::sin, reach it too.
#define __HEDDLE_LIBC extern "C" __device__ __HEDDLE_INLINE

// The device provides these.
extern "C" {
__device__ int printf(const char *format, ...);
__device__ int vprintf(const char *format, const char *arguments);
__device__ void *malloc(size_t bytes) __attribute__((nothrow, malloc));
__device__ void free(void *pointer) __attribute__((nothrow));
__device__ void __assertfail(const char *condition, const char *file, unsigned int line,
                             const char *function, size_t character_bytes);
}

__HEDDLE_DEVICE __attribute__((noreturn)) void __trap() {
    __builtin_trap();
}

__HEDDLE_DEVICE void __brkpt() {
    __trap();
}

// What glibc's assert calls.
__HEDDLE_DEVICE void __assert_fail(const char *condition, const char *file, unsigned int line,
                                   const char *function) {
    __assertfail(condition, file, line, function, sizeof(char));
}

// Where the table of an abstract class points.
__HEDDLE_LIBC void __cxa_pure_virtual() {
    __trap();
}

__HEDDLE_DEVICE void *memcpy(void *target, const void *source, size_t bytes) {
    return __builtin_memcpy(target, source, bytes);
}

__HEDDLE_DEVICE void *memset(void *target, int value, size_t bytes) {
    return __builtin_memset(target, value, bytes);
}

// A clock read also orders memory accesses, so that timed code stays between two reads.
__HEDDLE_DEVICE long clock() {
    int cycles;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(cycles)::"memory");
    return cycles;
}

__HEDDLE_DEVICE long long clock64() {
    long long cycles;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles)::"memory");
    return cycles;
}

__HEDDLE_DEVICE int abs(int x) {
    return x < 0 ? (int)(0U - x) : x;
}

__HEDDLE_DEVICE long labs(long x) {
    return x < 0 ? (long)(0UL - x) : x;
}

__HEDDLE_DEVICE long long llabs(long long x) {
    return labs(x);
}

__HEDDLE_DEVICE long abs(long x) {
    return labs(x);
}

__HEDDLE_DEVICE long long abs(long long x) {
    return labs(x);
}
