// The options and checked calls of programs that use the task queue.
#pragma once

#include <heddle/task_queue.h>

#include "variants.cuh"

enum { WORKER_THREADS = 128 };
static const uint32_t ALL_LANES = ~0U;

static inline void share_option(Options *options, uint32_t *percent) {
    *percent = 10;
    option_number(options, "share", percent, 1, 100,
                  "Percent of the GPU that a resident grid takes");
}

static inline uint32_t resident_blocks(const void *kernel, uint32_t percent) {
    uint32_t blocks;
    CHECK(hd_resident_blocks(&blocks, kernel, WORKER_THREADS, 0, percent));
    return blocks;
}

static inline void require_no_overflow(HdQueue queue, cudaStream_t stream) {
    cudaError_t status = hd_queue_check(queue, stream);
    if (status == cudaErrorMemoryAllocation)
        die("more than %u tasks waited in the queue; raise --capacity", queue.capacity);
    CHECK(status);
}

// Gives each lane that wants them `size` places from `counter`, with one atomic for the warp.
static __device__ __forceinline__ uint32_t take_places(uint32_t *counter, bool is_wanted,
                                                       uint32_t size) {
    uint32_t lanes = __ballot_sync(ALL_LANES, is_wanted), lane = threadIdx.x % 32, first = 0;
    if (lane == 0 && lanes) first = atomicAdd(counter, size * __popc(lanes));
    return __shfl_sync(ALL_LANES, first, 0) + size * __popc(lanes & ((1U << lane) - 1));
}
