// Host memory that the program has registered, and its mirrors.
#include <string.h>

#include "runtime/memory.h"
#include "runtime/unattended.h"

typedef struct {
    uintptr_t start;
    uint64_t bytes;
    HdAddress mirror; // 0 until the program asks for a device pointer
} Registration;

static VECTOR(Registration) registrations;

static Registration *overlapping(uintptr_t start, uint64_t bytes) {
    VECTOR_EACH (range, registrations)
        if (start < range->start + range->bytes && range->start < start + bytes) return range;
    return NULL;
}

bool memory_locate_registered(uintptr_t address, Place *place) {
    VECTOR_EACH (range, registrations) {
        bool is_in_mirror = range->mirror && address - range->mirror < range->bytes;
        uint64_t offset = address - (is_in_mirror ? range->mirror : range->start);
        if (offset >= range->bytes) continue;
        *place =
            (Place){cudaMemoryTypeHost, true, range->start + offset, range->start, range->bytes};
        return true;
    }
    return false;
}

cudaError_t memory_map_registered(uintptr_t address, void **on_device) {
    Registration *range = overlapping(address, 1);
    if (!range->mirror)
        range->mirror = context.device->allocate(context.device, range->bytes, HD_MEMORY_PINNED,
                                                 "registered host memory");
    if (!range->mirror) return fail_call(cudaErrorMemoryAllocation, "there is no room to map it");
    return GIVE(on_device, (void *)(uintptr_t)(range->mirror + address - range->start));
}

static void update_mirrors(bool to_device) {
    VECTOR_EACH (range, registrations) {
        if (!range->mirror) continue;
        context.device->synchronize(context.device);
        void *host = (void *)range->start, *mirror = (void *)(uintptr_t)range->mirror;
        // The range may be read-only, and then no kernel has changed it.
        if (memcmp(host, mirror, range->bytes) != 0)
            memcpy(to_device ? mirror : host, to_device ? host : mirror, range->bytes);
    }
}

void memory_mirror_to_device(void) {
    update_mirrors(true);
}

void memory_mirror_to_host(void) {
    update_mirrors(false);
}

void memory_reset_registered(void) {
    registrations.count = 0;
}

static cudaError_t add(void *pointer, size_t bytes, unsigned flags) {
    TRY(require_flags(flags, cudaHostRegisterPortable | cudaHostRegisterMapped |
                                 cudaHostRegisterIoMemory | cudaHostRegisterReadOnly));
    if (overlapping((uintptr_t)pointer, bytes))
        return fail_call(cudaErrorHostMemoryAlreadyRegistered, "the range at %p overlaps another",
                         pointer);
    if (!pointer || !bytes || memory_locate(pointer).type != cudaMemoryTypeUnregistered)
        return fail_call(cudaErrorInvalidValue, "the %zu bytes at %p are not plain host memory",
                         bytes, pointer);
    VECTOR_PUSH(context.process_arena, registrations, (Registration){(uintptr_t)pointer, bytes, 0});
    unattended_watch();
    return cudaSuccess;
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags) {
    return API_CALL(add(pointer, bytes, flags));
}

static cudaError_t drop(void *pointer) {
    Registration *range = overlapping((uintptr_t)pointer, 1);
    if (!range || range->start != (uintptr_t)pointer)
        return fail_call(cudaErrorHostMemoryNotRegistered, "no registered range starts at %p",
                         pointer);
    TRY(context_synchronize());
    if (range->mirror) context.device->release(context.device, range->mirror);
    *range = VECTOR_LAST(registrations);
    registrations.count--;
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *pointer) {
    return API_CALL(drop(pointer));
}
