// The program's allocations, and what the runtime knows of any address.
#pragma once

#include "runtime/context.h"

// What an address lies in. Host memory that the runtime does not know has no size.
typedef struct {
    enum cudaMemoryType type;
    bool is_registered; // host memory that cudaHostRegister pinned
    uintptr_t address;  // the one asked about; for a mirror, the host address that it stands for
    uintptr_t start;
    uint64_t bytes;
} Place;

Place memory_locate(const void *pointer);

// Says why the host cannot use an address, if it is in one of the program's allocations.
bool memory_explain_host_access(uintptr_t address, char *text, size_t size);

void memory_report_buffers(void);
void memory_reset(void);

// Registered host memory (host_register.c). The device cannot reach it, so a range that the program
// maps gets a mirror in pinned memory, which is brought up to date round each launch.

bool memory_locate_registered(uintptr_t address, Place *place);
cudaError_t memory_map_registered(uintptr_t address, void **on_device);
// These may wait, and raise a fault.
void memory_mirror_to_device(void);
void memory_mirror_to_host(void);
void memory_reset_registered(void);
