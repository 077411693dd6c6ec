// Work that has been checked but not run: what a node of a graph holds.
#pragma once

#include "runtime/context.h"

// One end of a copy, or the target of a fill.
typedef struct {
    const void *pointer;
    size_t pitch, slice_pitch;
} Box;

typedef struct {
    enum cudaGraphNodeType type;
    union {
        struct cudaKernelNodeParams kernel;
        struct cudaHostNodeParams host;
        struct {
            Box to, from;
            struct cudaExtent extent;
            enum cudaMemcpyKind kind;
            uint32_t value, value_bytes; // of a fill
        } transfer;
    };
    dim3 cluster; // that a kernel's launch asked for, or zeros
} Work;

// These check their parameters as the plain calls do. A kernel's arguments are not yet copied.
cudaError_t describe_kernel(const struct cudaKernelNodeParams *kernel, dim3 cluster, Work *work);
cudaError_t describe_copy(const struct cudaMemcpy3DParms *copy, Work *work);
cudaError_t describe_fill(const struct cudaMemsetParams *fill, Work *work);

// Makes a checked launch point to copies of its arguments.
void launch_keep_arguments(Arena *arena, struct cudaKernelNodeParams *kernel);

// These queue the work on a stream.
cudaError_t launch_replay(const Work *work, cudaStream_t stream);
cudaError_t copy_replay(const Work *work, cudaStream_t stream);
cudaError_t fill_replay(const Work *work, cudaStream_t stream);
