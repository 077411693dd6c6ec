#include "runtime/memory.h"

#include "base/error.h"
#include "runtime/capture.h"
#include "runtime/reporter.h"
#include "runtime/streams.h"
#include "runtime/unattended.h"

enum { PITCH_ALIGNMENT = 512 };

typedef struct {
    HdAddress address;
    uint64_t bytes;
    HdMemoryKind kind;
    unsigned flags;
    bool is_live;
} Allocation;

static VECTOR(Allocation) allocations; // in the order of allocating
static Map allocation_indices;         // by address

// There is one pool, and it keeps nothing back.
static char default_pool;

static Allocation *allocation_at(uintptr_t address) {
    uint32_t index = map_get(&allocation_indices, &address, sizeof address);
    return index != NONE && allocations.items[index].is_live ? &allocations.items[index] : NULL;
}

Place memory_locate(const void *pointer) {
    static const enum cudaMemoryType types[] = {[HD_MEMORY_DEVICE] = cudaMemoryTypeDevice,
                                                [HD_MEMORY_PINNED] = cudaMemoryTypeHost,
                                                [HD_MEMORY_MANAGED] = cudaMemoryTypeManaged,
                                                [HD_MEMORY_SCRATCH] = cudaMemoryTypeDevice};
    Place place = {cudaMemoryTypeUnregistered, .address = (uintptr_t)pointer};
    HdAllocation found;
    if (memory_locate_registered(place.address, &place)) return place;
    if (!pointer || !context.device->find(context.device, place.address, &found)) return place;
    return (Place){types[found.kind], false, place.address, found.address, found.bytes};
}

bool memory_explain_host_access(uintptr_t address, char *text, size_t size) {
    for (uint32_t i = allocations.count; i-- > 0;) {
        const Allocation *allocation = &allocations.items[i];
        if (address - allocation->address >= allocation->bytes) continue;
        snprintf(text, size, "which is in allocation %u of %lu bytes: %s", i + 1, allocation->bytes,
                 allocation->is_live ? "that is device memory, so copy it with cudaMemcpy first"
                                     : "that has been freed");
        return !allocation->is_live || allocation->kind == HD_MEMORY_DEVICE;
    }
    return false;
}

static void report_buffer(const Allocation *allocation) {
    char name[32];
    snprintf(name, sizeof name, "allocation %td", allocation - allocations.items + 1);
    reporter_buffer(name, allocation->address, allocation->bytes);
}

void memory_report_buffers(void) {
    VECTOR_EACH (allocation, allocations)
        if (allocation->is_live) report_buffer(allocation);
}

void memory_reset(void) {
    VECTOR_EACH (allocation, allocations) allocation->is_live = false;
    memory_reset_registered();
}

static cudaError_t allocate(void **pointer, size_t bytes, HdMemoryKind kind, unsigned flags) {
    TRY(GIVE(pointer, NULL));
    if (!bytes) return cudaSuccess;
    HdDevice *device = context.device;
    HdAddress address = bytes < PTRDIFF_MAX ? device->allocate(device, bytes, kind, NULL) : 0;
    if (!address)
        return fail_call(cudaErrorMemoryAllocation, "it asked for %zu bytes, with %lu free", bytes,
                         device->free_bytes(device));
    map_put(context.process_arena, &allocation_indices, &address, sizeof address,
            allocations.count);
    VECTOR_PUSH(context.process_arena, allocations,
                (Allocation){address, bytes, kind, flags, true});
    *pointer = (void *)(uintptr_t)address;
    if (kind != HD_MEMORY_DEVICE) unattended_watch();
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    return API_CALL(allocate(pointer, bytes, HD_MEMORY_DEVICE, 0));
}

static cudaError_t allocate_rows(void **pointer, size_t *pitch, struct cudaExtent extent) {
    TRY(GIVE(pitch, round_up(extent.width, PITCH_ALIGNMENT)));
    size_t bytes;
    if (*pitch < extent.width || __builtin_mul_overflow(*pitch, extent.height, &bytes) ||
        __builtin_mul_overflow(bytes, extent.depth, &bytes))
        bytes = SIZE_MAX;
    return allocate(pointer, bytes, HD_MEMORY_DEVICE, 0);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    return API_CALL(allocate_rows(pointer, pitch, make_cudaExtent(width, height, 1)));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitched, struct cudaExtent extent) {
    if (pitched) *pitched = make_cudaPitchedPtr(NULL, 0, extent.width, extent.height);
    return API_CALL(pitched ? allocate_rows(&pitched->ptr, &pitched->pitch, extent)
                            : fail_null_result());
}

static cudaError_t allocate_managed(void **pointer, size_t bytes, unsigned flags) {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return fail_call(cudaErrorInvalidValue,
                         "its flags must be cudaMemAttachGlobal or cudaMemAttachHost");
    return allocate(pointer, bytes, HD_MEMORY_MANAGED, flags);
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags) {
    return API_CALL(allocate_managed(pointer, bytes, flags));
}

static cudaError_t allocate_pinned(void **pointer, size_t bytes, unsigned flags) {
    TRY(require_flags(flags,
                      cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined));
    return allocate(pointer, bytes, HD_MEMORY_PINNED, flags);
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes) {
    return API_CALL(allocate_pinned(pointer, bytes, cudaHostAllocDefault));
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    return API_CALL(allocate_pinned(pointer, bytes, flags));
}

static cudaError_t require_pool(cudaMemPool_t pool) {
    if (pool == (cudaMemPool_t)&default_pool) return cudaSuccess;
    return fail_call(cudaErrorInvalidValue, "%p is not a memory pool", (void *)pool);
}

static cudaError_t require_running_stream(cudaStream_t stream) {
    if (stream && is_capturing(stream))
        fail_input("%s is captured, and Heddle lacks the memory nodes of graphs",
                   context_current_call());
    return streams_require(stream);
}

static cudaError_t allocate_in_stream(void **pointer, size_t bytes, cudaMemPool_t pool,
                                      cudaStream_t stream) {
    TRY(require_pool(pool));
    TRY(require_running_stream(stream));
    return allocate(pointer, bytes, HD_MEMORY_DEVICE, 0);
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream) {
    return API_CALL(allocate_in_stream(pointer, bytes, (cudaMemPool_t)&default_pool, stream));
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
    return API_CALL(allocate_in_stream(pointer, bytes, pool, stream));
}

static cudaError_t get_pool(cudaMemPool_t *pool, int device) {
    TRY(require_device(device));
    return GIVE(pool, (cudaMemPool_t)&default_pool);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
    return API_CALL(get_pool(pool, device));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
    return API_CALL(get_pool(pool, device));
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute,
                                    void *value) {
    (void)attribute, (void)value;
    return API_CALL(require_pool(pool));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytesToKeep) {
    (void)bytesToKeep;
    return API_CALL(require_pool(pool));
}

static cudaError_t release(void *pointer, bool is_pinned, cudaStream_t stream) {
    TRY(require_running_stream(stream));
    if (!pointer) return cudaSuccess;
    Allocation *allocation = allocation_at((uintptr_t)pointer);
    if (!allocation)
        return fail_call(cudaErrorInvalidValue,
                         "no allocation starts at %p: it was freed already, or is not from CUDA",
                         pointer);
    if ((allocation->kind == HD_MEMORY_PINNED) != is_pinned)
        return fail_call(cudaErrorInvalidValue, "%p must be freed with %s", pointer,
                         is_pinned ? "cudaFree" : "cudaFreeHost");
    TRY(context_synchronize());
    report_buffer(allocation);
    allocation->is_live = false;
    context.device->release(context.device, allocation->address);
    return cudaSuccess;
}

cudaError_t cudaFree(void *pointer) {
    return API_CALL(release(pointer, false, cudaStreamLegacy));
}

cudaError_t cudaFreeHost(void *pointer) {
    return API_CALL(release(pointer, true, cudaStreamLegacy));
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
    return API_CALL(release(pointer, false, stream));
}

cudaError_t cudaMemGetInfo(size_t *freeBytes, size_t *totalBytes) {
    api_enter(__func__);
    if (freeBytes) *freeBytes = context.device->free_bytes(context.device);
    if (totalBytes) *totalBytes = context.device->info.memory_bytes;
    return api_leave(context.sticky_error);
}

static cudaError_t map_to_device(void **on_device, const void *on_host, unsigned flags) {
    TRY(require_flags(flags, 0));
    Place place = memory_locate(on_host);
    if (place.is_registered) return memory_map_registered(place.address, on_device);
    if (place.type == cudaMemoryTypeHost || place.type == cudaMemoryTypeManaged)
        return GIVE(on_device, (void *)place.address);
    return fail_call(cudaErrorInvalidValue, "%p is not pinned host memory", on_host);
}

cudaError_t cudaHostGetDevicePointer(void **onDevice, void *onHost, unsigned flags) {
    return API_CALL(map_to_device(onDevice, onHost, flags));
}

static cudaError_t get_flags(unsigned *flags, const void *pointer) {
    Place place = memory_locate(pointer);
    if (place.type != cudaMemoryTypeHost)
        return fail_call(cudaErrorInvalidValue, "%p is not pinned host memory", pointer);
    const Allocation *allocation = allocation_at(place.start);
    return GIVE(flags, cudaHostAllocMapped | (allocation ? allocation->flags : 0));
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *pointer) {
    return API_CALL(get_flags(flags, pointer));
}

static cudaError_t describe(struct cudaPointerAttributes *attributes, const void *pointer) {
    Place place = memory_locate(pointer);
    bool is_known = place.type != cudaMemoryTypeUnregistered;
    struct cudaPointerAttributes found = {
        .type = place.type,
        .device = is_known ? 0 : cudaInvalidDeviceId,
        .devicePointer = is_known ? (void *)pointer : NULL,
        .hostPointer = place.type != cudaMemoryTypeDevice ? (void *)place.address : NULL,
    };
    if (place.is_registered) TRY(memory_map_registered(place.address, &found.devicePointer));
    return GIVE(attributes, found);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                     const void *pointer) {
    return API_CALL(describe(attributes, pointer));
}

// Managed memory does not migrate here, so hints about it are checked and have no effect. CUDA 13
// gave the plain names the parameters of the _v2 ones, so only those that both share are read.
static cudaError_t accept_hint(const void *pointer, size_t bytes) {
    Place place = memory_locate(pointer);
    if (place.type == cudaMemoryTypeManaged && bytes <= place.start + place.bytes - place.address)
        return cudaSuccess;
    return fail_call(cudaErrorInvalidValue, "the %zu bytes at %p are not all managed memory", bytes,
                     pointer);
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, int device,
                                 cudaStream_t stream) {
    (void)device, (void)stream;
    return API_CALL(accept_hint(pointer, bytes));
}

cudaError_t cudaMemPrefetchAsync_v2(const void *pointer, size_t bytes,
                                    struct cudaMemLocation location, unsigned flags,
                                    cudaStream_t stream) {
    (void)flags;
    return cudaMemPrefetchAsync(pointer, bytes, location.id, stream);
}

cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice,
                          int device) {
    (void)advice, (void)device;
    return API_CALL(accept_hint(pointer, bytes));
}

cudaError_t cudaMemAdvise_v2(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice,
                             struct cudaMemLocation location) {
    return cudaMemAdvise(pointer, bytes, advice, location.id);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t bytes,
                                     unsigned flags) {
    (void)stream, (void)flags;
    return API_CALL(accept_hint(pointer, bytes));
}
