// Launching kernels: CUDA's limits on a launch's shape, and the entry points that compilers call.
#pragma once

#include "runtime/modules.h"

enum { MAX_BLOCK_DEPTH = 64, MAX_GRID_HEIGHT = 65535 };

// It needs no context, so that libheddle's own GPUs follow the same rules.
cudaError_t launch_check_shape(const HdDevice *device, const Kernel *kernel,
                               const cudaLaunchConfig_t *config);

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       cudaStream_t *stream);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream);
