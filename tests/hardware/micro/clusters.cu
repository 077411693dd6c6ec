// Thread block clusters: the latency and bandwidth of another block's shared memory, the cluster's
// barrier, and the cost of starting clusters.
#include <cooperative_groups.h>
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

namespace cg = cooperative_groups;

enum { ROUNDS = 16, UNROLL = 8, STEPS = ROUNDS * UNROLL, WORDS = 8192 };
enum Work { CHASE, ATOMIC_CHASE, SYNC, RELAXED_SYNC, EXCHANGE, FENCE, LOADS, STORES, ATOMICS };

__device__ long long elapsed;
__device__ uint32_t sink;

static __device__ __forceinline__ uint32_t load(const uint32_t *place) {
    uint32_t value;
    asm volatile("ld.volatile.u32 %0, [%1];" : "=r"(value) : "l"(place) : "memory");
    return value;
}

static __device__ __forceinline__ uint32_t load(const uint4 *place) {
    uint4 value;
    asm volatile("ld.volatile.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w) : "l"(place) : "memory");
    return value.x ^ value.y ^ value.z ^ value.w;
}

static __device__ __forceinline__ void store(uint32_t *place, uint32_t value) {
    asm volatile("st.volatile.u32 [%0], %1;" ::"l"(place), "r"(value) : "memory");
}

static __device__ __forceinline__ void store(uint4 *place, uint32_t value) {
    asm volatile("st.volatile.v4.u32 [%0], {%1, %1, %1, %1};" ::"l"(place), "r"(value) : "memory");
}

// Each block works on the next one's memory, or with `to_first` on that of block 0.
template <Work WORK, class Item> __global__ void measure(uint32_t stride, bool to_first) {
    __shared__ __align__(16) uint32_t words[WORDS];
    cg::cluster_group cluster = cg::this_cluster();
    uint32_t rank = cluster.block_rank(), value = 0;
    for (uint32_t i = threadIdx.x; i < WORDS; i += blockDim.x) words[i] = 0;
    uint32_t *other = cluster.map_shared_rank(words, to_first ? 0 : (rank + 1) % cluster.num_blocks());
    Item *item = (Item *)other + threadIdx.x * stride % (WORDS * 4 / sizeof(Item));
    bool rests = to_first && rank == 0;
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        cluster.sync();
        long long start = clock64();
#pragma unroll 1
        for (int round = 0; round < (rests ? 0 : ROUNDS); round++)
#pragma unroll
            for (int i = 0; i < UNROLL; i++) {
                if (WORK == CHASE) value = load(item + value);
                if (WORK == ATOMIC_CHASE) value = atomicOr((uint32_t *)item + value, value);
                if (WORK == EXCHANGE || WORK == STORES) store(item, value);
                if (WORK == SYNC || WORK == EXCHANGE) cluster.sync();
                if (WORK == EXCHANGE) value = load(words + threadIdx.x);
                if (WORK == RELAXED_SYNC) __cluster_barrier_arrive_relaxed(), __cluster_barrier_wait();
                if (WORK == FENCE) __threadfence_cluster();
                if (WORK == LOADS) value += load(item);
                if (WORK == ATOMICS) atomicAdd((uint32_t *)item, stride + 2);
            }
        if (value == 1) sink = value;
        if (WORK >= LOADS) cluster.sync();
        if (threadIdx.x == 0 && blockIdx.x == 0) elapsed = clock64() - start;
    }
    cluster.sync();
}

__global__ void empty() {}

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA error %d\n", (int)status);
    exit(1);
}

template <class... Arguments>
static void launch(void (*kernel)(Arguments...), unsigned blocks, unsigned size, unsigned threads,
                   Arguments... arguments) {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {size, 1, 1};
    cudaLaunchConfig_t config = {blocks, threads, 0, 0, &attribute, size != 0};
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <Work WORK, class Item = uint32_t>
static void report(const char *name, unsigned size, unsigned threads, uint32_t stride = 1,
                   bool to_first = false) {
    long long cycles;
    launch(measure<WORK, Item>, size, size, threads, stride, to_first);
    check(cudaMemcpyFromSymbol(&cycles, elapsed, sizeof cycles));
    // Throughput is for one warp's instruction.
    printf("cluster_%s_%ublocks_%uthreads_cycles %.2f\n", name, size, threads,
           (double)cycles / STEPS / (WORK >= LOADS ? threads / 32 : 1));
}

static void report_starts(unsigned size) {
    enum { BLOCKS = 32768 };
    cudaEvent_t start, end;
    float milliseconds;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    launch(empty, 256, size, 256);
    check(cudaEventRecord(start));
    launch(empty, BLOCKS, size, 256);
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&milliseconds, start, end));
    printf("cluster_block_interval_%ublocks_ns %.2f\n", size, milliseconds * 1e6 / BLOCKS);
}

int main(void) {
    for (unsigned size = 2; size <= 8; size *= 2) {
        report<CHASE>("load_latency", size, 32);
        report<SYNC>("sync", size, 32);
        report<SYNC>("sync", size, 256);
        report<RELAXED_SYNC>("relaxed_sync", size, 32);
        report<LOADS>("load4", size, 1024);
        report<LOADS, uint4>("load16", size, 1024);
        report<STORES, uint4>("store16", size, 1024);
        report_starts(size);
    }
    report<SYNC>("sync", 1, 32);
    report<SYNC>("sync", 2, 1024);
    report<RELAXED_SYNC>("relaxed_sync", 2, 1024);
    report<EXCHANGE>("store_sync_load", 2, 32);
    report<EXCHANGE>("store_sync_load", 4, 256);
    report<FENCE>("fence", 2, 32);
    report<ATOMIC_CHASE>("atomic_latency", 2, 32);
    report<STORES>("store4", 2, 1024);
    report<LOADS>("load4_one_word", 2, 1024, 0);
    report<LOADS>("load4_stride2", 2, 1024, 2);
    report<LOADS>("load4_stride33", 2, 1024, 33);
    report<STORES>("store4_stride33", 2, 1024, 33);
    report<ATOMICS>("atomic", 2, 1024);
    report<ATOMICS>("atomic_one_word", 2, 1024, 0);
    report<ATOMICS>("atomic_stride33", 2, 1024, 33);
    report<LOADS>("load4_from_first", 2, 1024, 1, true);
    report<LOADS>("load4_from_first", 4, 1024, 1, true);
    report<STORES>("store4_to_first", 2, 1024, 1, true);
    report<STORES>("store4_to_first", 4, 1024, 1, true);
    return 0;
}
