// Block barriers and memory fences. __syncthreads itself is built into the compiler.
#pragma once

#include "../host_defines.h"

__HEDDLE_DEVICE int __syncthreads_count(int predicate) {
    return __nvvm_bar0_popc(predicate);
}

__HEDDLE_DEVICE int __syncthreads_and(int predicate) {
    return __nvvm_bar0_and(predicate);
}

__HEDDLE_DEVICE int __syncthreads_or(int predicate) {
    return __nvvm_bar0_or(predicate);
}

__HEDDLE_DEVICE void __threadfence_block() {
    __nvvm_membar_cta();
}

__HEDDLE_DEVICE void __threadfence() {
    __nvvm_membar_gl();
}

__HEDDLE_DEVICE void __threadfence_system() {
    __nvvm_membar_sys();
}

__HEDDLE_DEVICE void __nanosleep(unsigned int nanoseconds) {
    asm volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
}
