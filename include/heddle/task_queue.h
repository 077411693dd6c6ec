// A queue for work that makes more work, inside one persistent kernel. It is plain CUDA, and needs
// nothing of Heddle's at run time.
//
//     __global__ void walk(HdQueue queue) {
//         for (HdWorker worker(queue); worker.next();) {
//             bool splits = worker.has_task && needs_children(worker.task);
//             worker.push(splits ? 2 : 0, [&](uint32_t i) { return 2 * worker.task + i; });
//         }
//     }
//
// A task is 32 bits: the work itself, or its index in an array of yours. To hand over other memory,
// call __threadfence before the push and after `next`.
//
// The queue is a ring. Pushing and claiming each draw a ticket, which names a slot and a lap of the
// ring. A lane keeps its ticket until that slot shows that lap's task, so claiming early skips
// nothing. A task counts as unfinished from before its slot is written until after its own pushes,
// so the count reaches zero once: at the very end.
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>

// Each busy word has a cache line to itself.
struct HdQueueState {
    alignas(128) unsigned long long pushed; // the next ticket, above the count of unfinished tasks
    alignas(128) uint32_t claimed;          // the next ticket
    alignas(128) uint32_t has_stopped;
    uint32_t has_overflowed;
};

// Kernels take this by value.
struct HdQueue {
    HdQueueState *state;
    unsigned long long *slots; // a stamp above a task, so that one access moves both
    uint32_t capacity;
};

// How often the queue's counters are touched.
enum HdAtomics { HD_ATOMIC_PER_WARP, HD_ATOMIC_PER_THREAD };

// One thread's end of the queue. All 32 lanes of a warp call each function together, so blocks must
// be whole warps.
class HdWorker {
  public:
    bool has_task = false;
    uint32_t task = 0;

    __device__ explicit HdWorker(HdQueue queue, HdAtomics atomics = HD_ATOMIC_PER_WARP)
        : queue(queue), is_per_warp(atomics == HD_ATOMIC_PER_WARP) {
        // ptxas joins a warp's atomics if it can prove that they have one address.
        if (!is_per_warp) this->queue.state += threadIdx.x / blockDim.x;
    }

    // Ends the warp's tasks, and waits until some lane has a new one. Returns false when no task is
    // left anywhere, or the queue has overflowed.
    __device__ __forceinline__ bool next() {
        finish();
        claim();
        for (uint32_t pause = SHORTEST_PAUSE;; pause += pause < LONGEST_PAUSE ? pause : 0) {
            bool has_stopped = read(queue.state->has_stopped);
            collect();
            if (__any_sync(ALL_LANES, has_stopped)) return has_task = false;
            if (__any_sync(ALL_LANES, stage == HOLDING)) break;
            __nanosleep(pause); // waits for a task, or for the last one to end
        }
        has_task = stage == HOLDING;
        task = held;
        if (has_task) stage = IDLE;
        return true;
    }

    // Pushes make(0) to make(count - 1). Lanes may have different counts.
    template <class Make> __device__ __forceinline__ void push(uint32_t count, Make make) {
        if (!__any_sync(ALL_LANES, count)) return;
        uint32_t first = reserve(count);
        for (uint32_t sent = 0; __any_sync(ALL_LANES, sent < count);) {
            bool is_blocked = sent < count && !is_free(first + sent);
            if (sent < count && !is_blocked) {
                write_slot(first + sent, stamp(first + sent) + 1, make(sent));
                sent++;
            }
            if (!__any_sync(ALL_LANES, is_blocked)) continue;
            // The slot's last task may be claimed by this very warp.
            collect();
            if (is_blocked) check_overflow(first + sent);
            if (__any_sync(ALL_LANES, read(queue.state->has_stopped))) return;
        }
    }

    __device__ __forceinline__ void push_if(bool is_wanted, uint32_t new_task) {
        push(is_wanted, [=](uint32_t) { return new_task; });
    }

  private:
    static constexpr uint32_t ALL_LANES = ~0U, LEADER = 31;
    static constexpr uint32_t SHORTEST_PAUSE = 64, LONGEST_PAUSE = 512; // nanoseconds
    enum Stage { IDLE, WAITING, HOLDING };

    HdQueue queue;
    bool is_per_warp;
    Stage stage = IDLE;
    uint32_t ticket = 0, held = 0;

    template <class Word> static __device__ __forceinline__ Word read(const Word &word) {
        return *(const volatile Word *)&word;
    }

    static __device__ __forceinline__ uint32_t lane() {
        return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
    }

    // What a slot shows while it is free for this ticket. It shows one more when it is full.
    __device__ __forceinline__ uint32_t stamp(uint32_t number) const {
        return 2 * (number & -queue.capacity);
    }

    __device__ __forceinline__ volatile unsigned long long &slot(uint32_t number) const {
        return queue.slots[number & (queue.capacity - 1)];
    }

    __device__ __forceinline__ bool is_free(uint32_t number) const {
        return slot(number) >> 32 == stamp(number);
    }

    __device__ __forceinline__ void write_slot(uint32_t number, uint32_t shown,
                                               uint32_t value) const {
        slot(number) = (unsigned long long)shown << 32 | value;
    }

    __device__ __forceinline__ void stop() const {
        *(volatile uint32_t *)&queue.state->has_stopped = 1;
    }

    __device__ __forceinline__ void finish() {
        uint32_t count = is_per_warp ? __popc(__ballot_sync(ALL_LANES, has_task)) : has_task;
        if (!count || (is_per_warp && lane() != LEADER)) return;
        if ((uint32_t)atomicAdd(&queue.state->pushed, -(unsigned long long)count) == count) stop();
    }

    __device__ __forceinline__ void claim() {
        bool is_idle = stage == IDLE;
        uint32_t first = 0;
        if (is_per_warp) {
            uint32_t idle = __ballot_sync(ALL_LANES, is_idle);
            if (idle && lane() == LEADER) first = atomicAdd(&queue.state->claimed, __popc(idle));
            first = __shfl_sync(ALL_LANES, first, LEADER) + __popc(idle & ((1U << lane()) - 1));
        } else if (is_idle) {
            first = atomicAdd(&queue.state->claimed, 1);
        }
        if (is_idle) ticket = first, stage = WAITING;
    }

    // Takes the ticket's task if it has come, and frees the slot for the next lap.
    __device__ __forceinline__ void collect() {
        if (stage != WAITING) return;
        unsigned long long seen = slot(ticket);
        if (seen >> 32 != stamp(ticket) + 1) return;
        write_slot(ticket, stamp(ticket + queue.capacity), 0);
        held = (uint32_t)seen;
        stage = HOLDING;
    }

    __device__ __forceinline__ uint32_t draw(uint32_t count) const {
        return atomicAdd(&queue.state->pushed, (unsigned long long)count << 32 | count) >> 32;
    }

    // Returns the first of the lane's tickets.
    __device__ __forceinline__ uint32_t reserve(uint32_t count) const {
        if (!is_per_warp) return count ? draw(count) : 0;
        uint32_t through = count;
        for (uint32_t distance = 1; distance < 32; distance *= 2) {
            uint32_t before = __shfl_up_sync(ALL_LANES, through, distance);
            if (lane() >= distance) through += before;
        }
        return __shfl_sync(ALL_LANES, lane() == LEADER ? draw(through) : 0, LEADER) + through -
               count;
    }

    // A slot whose last task is claimed will soon be free. If it is not, the ring is too small.
    __device__ __forceinline__ void check_overflow(uint32_t number) const {
        if ((int32_t)(number - read(queue.state->claimed)) < (int32_t)queue.capacity) return;
        *(volatile uint32_t *)&queue.state->has_overflowed = 1;
        stop();
    }
};

// The host's side

// Holds `capacity` unclaimed tasks, rounded up to a power of two; at most 2^30.
static inline cudaError_t hd_queue_create(HdQueue *queue, uint32_t capacity) {
    if (!capacity || capacity > 1U << 30) return cudaErrorInvalidValue;
    for (queue->capacity = 1; queue->capacity < capacity;) queue->capacity *= 2;
    size_t bytes = sizeof *queue->state + queue->capacity * sizeof *queue->slots;
    cudaError_t status = cudaMalloc((void **)&queue->state, bytes);
    if (status != cudaSuccess) return status;
    queue->slots = (unsigned long long *)(queue->state + 1);
    status = cudaMemset(queue->state, 0, sizeof *queue->state);
    return status == cudaSuccess ? cudaStreamSynchronize(0) : status;
}

static inline cudaError_t hd_queue_destroy(HdQueue queue) {
    return cudaFree(queue.state);
}

static __global__ void hd_queue_seed(HdQueue queue, const uint32_t *tasks, uint32_t count) {
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < queue.capacity) queue.slots[index] = index < count ? 1ULL << 32 | tasks[index] : 0;
    if (index) return;
    queue.state->pushed = (unsigned long long)count << 32 | count;
    queue.state->claimed = 0;
    queue.state->has_stopped = count == 0 || count > queue.capacity;
    queue.state->has_overflowed |= count > queue.capacity;
}

// Readies the queue for one kernel, with `count` first tasks from device memory.
static inline cudaError_t hd_queue_start(HdQueue queue, const uint32_t *tasks, uint32_t count,
                                         cudaStream_t stream) {
    void *arguments[] = {&queue, &tasks, &count};
    return cudaLaunchKernel((const void *)hd_queue_seed, (queue.capacity + 255) / 256, 256,
                            arguments, 0, stream);
}

// Waits for the stream. Returns cudaErrorMemoryAllocation if the queue has overflowed since the
// last check; that kernel then stopped with tasks undone.
static inline cudaError_t hd_queue_check(HdQueue queue, cudaStream_t stream) {
    uint32_t has_overflowed = 0, *flag = &queue.state->has_overflowed;
    cudaError_t status =
        cudaMemcpyAsync(&has_overflowed, flag, sizeof *flag, cudaMemcpyDeviceToHost, stream);
    if (status == cudaSuccess) status = cudaStreamSynchronize(stream);
    if (status != cudaSuccess || !has_overflowed) return status;
    status = cudaMemsetAsync(flag, 0, sizeof *flag, stream);
    return status == cudaSuccess ? cudaErrorMemoryAllocation : status;
}

// The blocks that fill `percent` of what the GPU holds of this kernel at once; at least one.
static inline cudaError_t hd_resident_blocks(uint32_t *blocks, const void *kernel, int threads,
                                             size_t shared_bytes, uint32_t percent) {
    if (percent < 1 || percent > 100) return cudaErrorInvalidValue;
    int device = 0, sms = 0, each = 0;
    cudaError_t status = cudaGetDevice(&device);
    if (status == cudaSuccess)
        status = cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device);
    if (status == cudaSuccess)
        status =
            cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, shared_bytes);
    *blocks = (uint32_t)(sms * each) * percent / 100;
    if (!*blocks) *blocks = 1;
    return status;
}
