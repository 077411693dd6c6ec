// printf on the device, whose format and arguments lie in a thread's memory.
#pragma once

#include "sim/exec/services.h"

// A thread that calls a service.
typedef struct {
    Memory *memory;
    FILE *output;
    Warp *warp;
    uint32_t lane;
    Arena *scratch;
    Printed *printed;
} Caller;

// The string at a generic address.
const char *caller_text(const Caller *caller, uint64_t address);

// Returns the number of arguments, as CUDA's does.
uint64_t caller_print(const Caller *caller, uint64_t format, uint64_t values);
