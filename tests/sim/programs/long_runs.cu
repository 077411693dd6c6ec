// The kinds of work that sampling must follow. The argument names one, and a checksum is printed.
#include <cooperative_groups.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <string.h>

enum { WORDS = 1 << 20, BLOCK = 256 };

__device__ unsigned mix(unsigned x, unsigned rounds) {
    for (unsigned i = 0; i < rounds; i++) x = (x ^ x >> 15) * 0x2c1b3c6du + i;
    return x;
}

__device__ unsigned thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// One block in sixteen takes thirty times as long as the rest.
__global__ void uneven(unsigned *words) {
    words[thread_index()] = mix(thread_index(), mix(blockIdx.x + 1, 3) % 16 ? 20 : 600);
}

// One warp in sixteen does, so new blocks take the slots that the others leave.
__global__ void ragged(unsigned *words) {
    unsigned at = thread_index(), steps = mix(at / 32 + 1, 3) % 16 ? 1 : 30;
    for (unsigned i = 0; i < steps; i++) at = (at + words[at] + 4096) % WORDS;
    words[WORDS + thread_index()] = at;
}

// Blocks outlive a window, and the halves of their lives have different limits.
__global__ void two_phases(unsigned *words) {
    unsigned at = thread_index() % WORDS;
#pragma unroll 1
    for (unsigned i = 0; i < 24; i++) at = (at + words[at] + 32768) % WORDS;
    words[WORDS + thread_index()] = mix(at, 150);
}

__global__ void arithmetic(unsigned *words, unsigned rounds) {
    words[thread_index()] += mix(thread_index(), rounds);
}

__global__ void stencil(unsigned *to, const unsigned *from, unsigned count) {
    unsigned i = thread_index();
    to[i] = from[(i + count - 1024) % count] + 3 * from[i] + from[(i + 1024) % count] + i;
}

// The first block has one busy warp, and the others have 32.
__global__ void lopsided(unsigned *words) {
    if (blockIdx.x > 0 || threadIdx.x < 32)
        words[thread_index()] = mix(thread_index(), blockIdx.x ? 3000 : 12000);
}

// Each block computes, and then waits for longer than a usual window while its threads add in turn.
__global__ void summed(unsigned *words) {
    __shared__ float sum;
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    atomicAdd(&sum, (float)(mix(words[thread_index()] + threadIdx.x, 150) % 64));
    __syncthreads();
    if (threadIdx.x == 0) words[thread_index()] = (unsigned)sum;
}

// Blocks take tiles from a queue until it is empty.
__global__ void persistent(unsigned *words, unsigned *next, unsigned tiles) {
    __shared__ unsigned tile, staged[BLOCK];
    for (;;) {
        if (threadIdx.x == 0) tile = atomicAdd(next, 1);
        __syncthreads();
        unsigned own = tile, i = own * BLOCK + threadIdx.x;
        if (own >= tiles) return;
        staged[threadIdx.x] = mix(words[i] + i, 30);
        __syncthreads();
        words[i] = staged[BLOCK - 1 - threadIdx.x];
    }
}

__global__ void __cluster_dims__(2) exchange(unsigned *words) {
    __shared__ unsigned staged[BLOCK];
    auto cluster = cooperative_groups::this_cluster();
    const unsigned *other = cluster.map_shared_rank(staged, cluster.block_rank() ^ 1);
    unsigned value = thread_index();
    for (int round = 0; round < 4; round++) {
        staged[threadIdx.x] = mix(value, 40);
        cluster.sync();
        value += other[threadIdx.x];
        cluster.sync();
    }
    words[thread_index()] = value;
}

// Each warp goes round `count` lines of its own, and waits for each load.
__global__ void circle(unsigned *words, unsigned count, unsigned steps) {
    unsigned sum = 0, *own = words + thread_index() / 32 * count * 32 + threadIdx.x % 32;
#pragma unroll 1
    for (unsigned i = 0, at = 0; i < steps; i++, at = at + 1 == count ? 0 : at + 1)
        sum += own[(at + sum) * 32];
    *own = sum;
}

// It keeps changing memory, so only the watchdog can tell that it is stuck.
__global__ void endless(volatile unsigned *words) {
    for (unsigned i = 0; words[0] == 0; i++) words[1 + thread_index()] = i;
}

static void run_streams(unsigned *a, unsigned *b) {
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    for (int i = 0; i < 6; i++) {
        arithmetic<<<16, BLOCK, 0, first>>>(a, 2000);
        stencil<<<WORDS / 2 / BLOCK, BLOCK, 0, second>>>(b + i % 2 * WORDS / 2,
                                                         b + (i + 1) % 2 * WORDS / 2, WORDS / 2);
    }
}

static void run_stencils(unsigned *a, unsigned *b, unsigned count, int steps) {
    for (int i = 0; i < steps; i++)
        stencil<<<count / BLOCK, BLOCK>>>(i % 2 ? a : b, i % 2 ? b : a, count);
}

int main(int count, char **arguments) {
    if (count != 2) return 2;
    auto is = [&](const char *name) { return strcmp(arguments[1], name) == 0; };
    unsigned *a, *b;
    cudaMalloc(&a, 2 * WORDS * sizeof *a);
    cudaMemset(a, 0, 2 * WORDS * sizeof *a);
    b = a + WORDS;
    if (is("uneven")) uneven<<<WORDS / BLOCK, BLOCK>>>(a);
    if (is("ragged")) ragged<<<WORDS / BLOCK, BLOCK>>>(a);
    if (is("phases")) two_phases<<<WORDS / BLOCK / 4, BLOCK>>>(a);
    if (is("tiny-blocks")) arithmetic<<<WORDS / 64, 64>>>(a, 20);
    if (is("one-wave")) arithmetic<<<12, BLOCK / 2>>>(a, 20000);
    if (is("crowded"))
        arithmetic<<<12, BLOCK>>>(a, 15000); // the younger of an SM's two blocks lags
    if (is("aftermath")) {
        lopsided<<<8, 1024>>>(a);
        arithmetic<<<WORDS / BLOCK / 4, BLOCK>>>(a, 20);
    }
    if (is("persistent")) persistent<<<32, BLOCK>>>(a, b, WORDS / BLOCK);
    if (is("summed")) summed<<<WORDS / BLOCK / 4, BLOCK>>>(a);
    if (is("cached")) run_stencils(a, b, WORDS / 8, 40);
    if (is("streaming")) run_stencils(a, b, WORDS, 6);
    if (is("circle")) circle<<<8, 512>>>(a, 200, 2000);
    if (is("overflowing")) circle<<<8, 1024>>>(a, 60, 3000);
    if (is("streams")) run_streams(a, b);
    if (is("clusters")) exchange<<<1024, BLOCK>>>(a);
    for (int i = 0; is("queued") && i < 500; i++) arithmetic<<<1024, BLOCK>>>(a, 200);
    if (is("endless")) endless<<<8, BLOCK>>>(a);
    for (int blocks = 300; is("shrinking") && blocks; blocks--) arithmetic<<<blocks, BLOCK>>>(a, 4);

    static unsigned host[2 * WORDS];
    if (cudaMemcpy(host, a, sizeof host, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
    unsigned sum = 0;
    for (unsigned word : host) sum = sum * 31 + word;
    printf("%08x\n", sum);
}
