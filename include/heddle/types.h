// What the library's interface and the device interface share.
#pragma once

#include <stdint.h>

// Later releases may add kinds.
typedef enum {
    HD_ERROR_NONE = 0,
    HD_ERROR_INPUT = 1,    // bad usage, or a program that Heddle refuses
    HD_ERROR_FAULT = 2,    // the device faulted, deadlocked or met the watchdog
    HD_ERROR_NO_GPU = 3,   // a real GPU is needed and there is none
    HD_ERROR_INTERNAL = 4, // a bug in Heddle
} HdErrorKind;

// An address in a device's memory. It is no host pointer.
typedef uint64_t HdAddress;

typedef struct {
    uint32_t x, y, z;
} HdDim;
