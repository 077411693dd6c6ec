// Kernels' attributes, and the occupancy queries.
#include "runtime/clusters.h"

static cudaError_t get_attributes(struct cudaFuncAttributes *attributes, const void *function) {
    Kernel *kernel;
    TRY(modules_find_kernel(function, &kernel));
    const HdDeviceInfo *device = &context.device->info;
    struct cudaFuncAttributes found = {
        .sharedSizeBytes = kernel->info.static_shared_bytes,
        .constSizeBytes = kernel->info.constant_bytes,
        .localSizeBytes = kernel->info.local_bytes,
        .maxThreadsPerBlock = (int)kernel->info.max_threads,
        .numRegs = (int)kernel->info.registers,
        .ptxVersion = (int)kernel->target,
        .binaryVersion = (int)(10 * device->compute_major + device->compute_minor),
        .maxDynamicSharedSizeBytes = (int)kernel->max_dynamic_shared_bytes,
        .preferredShmemCarveout = kernel->carveout,
        .clusterDimMustBeSet = kernel->declared_cluster.is_explicit,
        .requiredClusterWidth = (int)kernel->cluster_shape[0],
        .requiredClusterHeight = (int)kernel->cluster_shape[1],
        .requiredClusterDepth = (int)kernel->cluster_shape[2],
        .clusterSchedulingPolicyPreference = kernel->cluster_policy,
        .nonPortableClusterSizeAllowed = kernel->allows_large_clusters,
    };
    return GIVE(attributes, found);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function) {
    return API_CALL(get_attributes(attributes, function));
}

static cudaError_t set_attribute(const void *function, enum cudaFuncAttribute attribute,
                                 int value) {
    Kernel *kernel;
    TRY(modules_find_kernel(function, &kernel));
    uint32_t room = context.device->info.shared_per_block_opt_in - kernel->info.static_shared_bytes;
    switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
        TRY(require_range("the dynamic shared memory", value, 0, (int)room));
        kernel->max_dynamic_shared_bytes = (uint32_t)value;
        return cudaSuccess;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
        TRY(require_range("the carve-out", value, cudaSharedmemCarveoutDefault,
                          cudaSharedmemCarveoutMaxShared));
        kernel->carveout = value;
        return cudaSuccess;
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
        return clusters_set_attribute(kernel, attribute, value);
    default: return fail_call(cudaErrorInvalidValue, "attribute %d cannot be set", attribute);
    }
}

cudaError_t cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute,
                                 int value) {
    return API_CALL(set_attribute(function, attribute, value));
}

static cudaError_t accept_hint(const void *function, int hint, int last) {
    Kernel *kernel;
    TRY(modules_find_kernel(function, &kernel));
    return require_range("the configuration", hint, 0, last);
}

cudaError_t cudaFuncSetCacheConfig(const void *function, enum cudaFuncCache config) {
    return API_CALL(accept_hint(function, config, cudaFuncCachePreferEqual));
}

cudaError_t cudaFuncSetSharedMemConfig(const void *function, enum cudaSharedMemConfig config) {
    return API_CALL(accept_hint(function, config, cudaSharedMemBankSizeEightByte));
}

static cudaError_t get_name(const char **name, const void *function) {
    Kernel *kernel;
    TRY(modules_find_kernel(function, &kernel));
    return GIVE(name, kernel->symbol);
}

cudaError_t cudaFuncGetName(const char **name, const void *function) {
    return API_CALL(get_name(name, function));
}

static cudaError_t get_handle(cudaKernel_t *handle, const void *function) {
    Kernel *kernel;
    TRY(modules_find_kernel(function, &kernel));
    return GIVE(handle, (cudaKernel_t)function);
}

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *function) {
    return API_CALL(get_handle(kernel, function));
}

static cudaError_t get_parameter(const void *function, size_t index, size_t *offset,
                                 size_t *bytes) {
    Kernel *kernel;
    TRY(modules_find_kernel(function, &kernel));
    if (index >= kernel->parameter_count)
        return fail_call(cudaErrorInvalidValue, "%s has no parameter %zu", kernel->name, index);
    if (bytes) *bytes = kernel->parameters[index].size;
    return GIVE(offset, kernel->parameters[index].offset);
}

cudaError_t cudaFuncGetParamInfo(const void *function, size_t index, size_t *offset,
                                 size_t *bytes) {
    return API_CALL(get_parameter(function, index, offset, bytes));
}

static int resident_blocks(const Kernel *kernel, int threads, size_t shared_bytes) {
    if ((uint32_t)threads > kernel->info.max_threads ||
        shared_bytes > kernel->max_dynamic_shared_bytes)
        return 0;
    return (int)context.device->blocks_per_sm(context.device, kernel->compiled, (uint32_t)threads,
                                              (uint32_t)shared_bytes);
}

static cudaError_t count_blocks(int *blocks, const void *function, int threads, size_t shared_bytes,
                                unsigned flags) {
    Kernel *kernel;
    TRY(modules_find_kernel(function, &kernel));
    TRY(require_flags(flags, cudaOccupancyDisableCachingOverride));
    TRY(require_range("the block's size", threads, 1, INT32_MAX));
    return GIVE(blocks, resident_blocks(kernel, threads, shared_bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function,
                                                          int threads, size_t sharedBytes) {
    return API_CALL(count_blocks(blocks, function, threads, sharedBytes, 0));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks,
                                                                   const void *function,
                                                                   int threads, size_t sharedBytes,
                                                                   unsigned flags) {
    return API_CALL(count_blocks(blocks, function, threads, sharedBytes, flags));
}

static cudaError_t find_shared_room(size_t *shared_bytes, const void *function, int blocks,
                                    int threads) {
    Kernel *kernel;
    TRY(modules_find_kernel(function, &kernel));
    TRY(require_range("the block's size", threads, 1, INT32_MAX));
    TRY(require_range("the number of blocks", blocks, 1, resident_blocks(kernel, threads, 0)));
    size_t fits = 0, too_large = (size_t)kernel->max_dynamic_shared_bytes + 1;
    while (fits + 1 < too_large) {
        size_t middle = (fits + too_large) / 2;
        *(resident_blocks(kernel, threads, middle) >= blocks ? &fits : &too_large) = middle;
    }
    return GIVE(shared_bytes, fits);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *sharedBytes, const void *function,
                                                      int blocks, int threads) {
    return API_CALL(find_shared_room(sharedBytes, function, blocks, threads));
}
