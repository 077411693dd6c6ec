// What the libFuzzer targets share. An error that nothing catches aborts, and so is a finding.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "heddle/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

// A file of mutators/ defines the first, and libFuzzer the second. Both return the new length.
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);

// How often a reader has taken its input. Weak, since each file that includes this defines it.
__attribute__((weak)) size_t fuzz_accepted; // NOLINT(misc-definitions-in-headers)

// Whether a reader takes its input. It may refuse it, but may not fail in any other way.
static inline bool fuzz_accepts(void (*read)(void *context), void *context) {
    HdError error;
    if (hd_protect(read, context, &error)) {
        fuzz_accepted++;
        return true;
    }
    if (error.kind != HD_ERROR_INPUT) hd_raise(&error);
    return false;
}
