// The answers and errors here are those that an H100 gives.
#include "runtime/clusters.h"

#include <string.h>

#include "base/error.h"

enum { PORTABLE_BLOCKS = 8 };

static bool is_given(HdDim shape) {
    return shape.x || shape.y || shape.z;
}

// Saturates, since the sides are not yet checked.
static uint32_t blocks_in(HdDim shape) {
    return (uint32_t)MIN(MIN((uint64_t)shape.x * shape.y, UINT32_MAX) * shape.z, UINT32_MAX);
}

dim3 clusters_asked(const cudaLaunchConfig_t *config) {
    dim3 shape = {0, 0, 0};
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const cudaLaunchAttributeValue *value = &config->attrs[i].val;
        if (config->attrs[i].id == cudaLaunchAttributeClusterDimension)
            shape = (dim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    }
    return shape;
}

static cudaError_t check_size(const Kernel *kernel, dim3 grid, HdDim shape) {
    uint32_t size = blocks_in(shape);
    if (!size || grid.x % shape.x || grid.y % shape.y || grid.z % shape.z)
        return fail_call(cudaErrorInvalidClusterSize,
                         "%s has a grid of %u x %u x %u blocks, which clusters of %u x %u x %u do "
                         "not divide",
                         kernel->name, grid.x, grid.y, grid.z, shape.x, shape.y, shape.z);
    if (size > PORTABLE_BLOCKS && !kernel->allows_large_clusters)
        return fail_call(cudaErrorInvalidClusterSize,
                         "%s has clusters of %u blocks, and may have %d unless "
                         "cudaFuncAttributeNonPortableClusterSizeAllowed is set",
                         kernel->name, size, PORTABLE_BLOCKS);
    if (kernel->declared_cluster.max_blocks && size > kernel->declared_cluster.max_blocks)
        return fail_call(cudaErrorInvalidClusterSize,
                         "%s has clusters of %u blocks, and launch bounds of %u", kernel->name,
                         size, kernel->declared_cluster.max_blocks);
    return cudaSuccess;
}

static cudaError_t find_shape(const HdDeviceInfo *device, const Kernel *kernel,
                              const cudaLaunchConfig_t *config, HdDim *shape) {
    const uint32_t *sides = kernel->cluster_shape;
    dim3 attribute = clusters_asked(config), grid = config->gridDim;
    HdDim asked = {attribute.x, attribute.y, attribute.z},
          required = {sides[0], sides[1], sides[2]};
    *shape = is_given(asked) ? asked : required;
    if (!is_given(*shape)) return cudaSuccess;
    if (!device->max_cluster_blocks) {
        if (blocks_in(*shape) > 1)
            fail_input("%s is launched in thread block clusters, which the %s does not have",
                       kernel->name, device->name);
        *shape = (HdDim){0, 0, 0};
        return cudaSuccess;
    }
    if (!grid.x || !grid.y || !grid.z)
        return fail_call(cudaErrorInvalidValue, "%s has an empty grid", kernel->name);
    if (is_given(required) && memcmp(shape, &required, sizeof required) != 0)
        return fail_call(
            cudaErrorInvalidClusterSize,
            "%s is launched in clusters of %u x %u x %u blocks, and requires %u x %u x %u",
            kernel->name, asked.x, asked.y, asked.z, sides[0], sides[1], sides[2]);
    return check_size(kernel, grid, *shape);
}

cudaError_t clusters_check(const HdDeviceInfo *device, const Kernel *kernel,
                           const cudaLaunchConfig_t *config, HdDim *shape) {
    TRY(find_shape(device, kernel, config, shape));
    if (!is_given(*shape) && kernel->declared_cluster.is_explicit)
        return fail_call(cudaErrorInvalidClusterSize,
                         "%s is declared with __cluster_dims__(), so its launch must give a shape",
                         kernel->name);
    if (blocks_in(*shape) <= device->max_cluster_blocks) return cudaSuccess;
    return fail_call(cudaErrorInvalidClusterSize,
                     "%s has clusters of %u blocks, and those of the %s have at most %u",
                     kernel->name, blocks_in(*shape), device->name, device->max_cluster_blocks);
}

static bool block_fits(const Kernel *kernel, const cudaLaunchConfig_t *config) {
    dim3 block = config->blockDim;
    uint32_t threads = blocks_in((HdDim){block.x, block.y, block.z});
    return threads && threads <= kernel->info.max_threads &&
           config->dynamicSmemBytes <= kernel->max_dynamic_shared_bytes;
}

uint32_t clusters_resident(const Kernel *kernel, const cudaLaunchConfig_t *config, HdDim shape) {
    HdDevice *device = context.device;
    if (!shape.x || blocks_in(shape) > device->info.max_cluster_blocks ||
        !block_fits(kernel, config))
        return 0;
    dim3 block = config->blockDim;
    return device->resident_clusters(device, kernel->compiled, shape, block.x * block.y * block.z,
                                     (uint32_t)config->dynamicSmemBytes);
}

cudaError_t clusters_set_attribute(Kernel *kernel, enum cudaFuncAttribute attribute, int value) {
    if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) {
        kernel->allows_large_clusters = value != 0;
        return cudaSuccess;
    }
    if (attribute == cudaFuncAttributeClusterSchedulingPolicyPreference) {
        TRY(require_range("the policy", value, 0, cudaClusterSchedulingPolicyLoadBalancing));
        kernel->cluster_policy = value;
        return cudaSuccess;
    }
    uint32_t axis = attribute - cudaFuncAttributeRequiredClusterWidth;
    uint32_t declared = kernel->declared_cluster.shape[axis];
    TRY(require_range("a cluster's side", value, 0, INT32_MAX));
    if (declared && declared != (uint32_t)value)
        return fail_call(cudaErrorInvalidValue, "__cluster_dims__ fixes that side of %s at %u",
                         kernel->name, declared);
    kernel->cluster_shape[axis] = (uint32_t)value;
    return cudaSuccess;
}

static cudaError_t begin_query(const void *function, const cudaLaunchConfig_t *config,
                               Kernel **kernel, HdDim *shape) {
    if (!config || !config->gridDim.x || !config->gridDim.y || !config->gridDim.z)
        return fail_call(cudaErrorInvalidValue, "its configuration is null, or has an empty grid");
    const HdDeviceInfo *device = &context.device->info;
    if (!device->max_cluster_blocks)
        return fail_call(cudaErrorNotSupported, "the %s does not have thread block clusters",
                         device->name);
    TRY(modules_find_kernel(function, kernel));
    return find_shape(device, *kernel, config, shape);
}

static cudaError_t count_clusters(int *clusters, const void *function,
                                  const cudaLaunchConfig_t *config) {
    Kernel *kernel;
    HdDim shape;
    TRY(begin_query(function, config, &kernel, &shape));
    return GIVE(clusters, (int)clusters_resident(kernel, config, shape));
}

cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *function,
                                           const cudaLaunchConfig_t *config) {
    return API_CALL(count_clusters(clusters, function, config));
}

static cudaError_t find_largest(int *blocks, const void *function,
                                const cudaLaunchConfig_t *config) {
    Kernel *kernel;
    HdDim shape;
    TRY(begin_query(function, config, &kernel, &shape));
    uint32_t most = context.device->info.max_cluster_blocks;
    if (!kernel->allows_large_clusters) most = MIN(most, PORTABLE_BLOCKS);
    return GIVE(blocks, block_fits(kernel, config) ? (int)most : 0);
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *function,
                                                 const cudaLaunchConfig_t *config) {
    return API_CALL(find_largest(blocks, function, config));
}
