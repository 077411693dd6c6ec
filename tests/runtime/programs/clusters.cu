// What kernels do in thread block clusters.
#include <cooperative_groups.h>

#include "../../programs/expect.h"

namespace cg = cooperative_groups;

enum { THREADS = 96, BINS = 64 };

template <class... Parameters, class... Arguments>
static void launch(void (*kernel)(Parameters...), dim3 grid, dim3 cluster, cudaStream_t stream,
                   Arguments... arguments) {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
    cudaLaunchConfig_t config = {grid, THREADS, BINS * sizeof(int), stream, &attribute, 1};
    EXPECT(cudaLaunchKernelEx(&config, kernel, arguments...) == cudaSuccess);
}

// The first line at which a check failed on the device.
__device__ int failed_line;
#define REQUIRE(condition) ((condition) ? 0 : atomicCAS(&failed_line, 0, __LINE__))

template <int WIDTH> __global__ void __cluster_dims__(WIDTH, 3) know_their_places() {
#if __CUDA_ARCH__ >= 900
    cg::cluster_group cluster = cg::this_cluster();
    cg::grid_group grid = cg::this_grid();
    dim3 index = cluster.block_index(), outer = grid.cluster_index();
    REQUIRE(index.x == blockIdx.x % WIDTH && index.y == blockIdx.y % 3 && index.z == 0);
    REQUIRE(outer.x == blockIdx.x / WIDTH && outer.y == blockIdx.y / 3 && outer.z == blockIdx.z);
    REQUIRE(cluster.block_rank() == index.y * WIDTH + index.x && cluster.num_blocks() == 3 * WIDTH);
    REQUIRE(cluster.thread_rank() == cluster.block_rank() * THREADS + threadIdx.x);
    REQUIRE(cluster.dim_threads().x == WIDTH * THREADS && cluster.size() == 3 * WIDTH * THREADS);
    REQUIRE(cluster.thread_index().x == index.x * THREADS + threadIdx.x);
    REQUIRE(grid.num_clusters() == 8 && grid.dim_clusters().y == 2);
    REQUIRE(grid.cluster_rank() == (outer.z * 2 + outer.y) * 2 + outer.x);
#else
    REQUIRE(false);
#endif
}

// The bins are spread over the cluster's dynamic shared memory.
__global__ void histogram(int *totals, int count) {
    extern __shared__ int bins[];
    cg::cluster_group cluster = cg::this_cluster();
    if (threadIdx.x < BINS) bins[threadIdx.x] = 0;
    cluster.sync();
    for (int i = cg::this_grid().thread_rank(); i < count; i += gridDim.x * THREADS) {
        int bin = i * 37 % (BINS * cluster.num_blocks());
        atomicAdd(cluster.map_shared_rank(bins, bin / BINS) + bin % BINS, 1);
    }
    cluster.sync();
    if (threadIdx.x < BINS)
        atomicAdd(&totals[cluster.block_rank() * BINS + threadIdx.x], bins[threadIdx.x]);
}

static __device__ __noinline__ double read_through(const double *pointer) {
    return *pointer;
}

// Values of each width go round the ring, with the barrier in two halves.
__global__ void pass_round(int *global) {
    __shared__ int4 quads[THREADS];
    __shared__ double numbers[THREADS];
    __shared__ signed char bytes[THREADS];
    cg::cluster_group cluster = cg::this_cluster();
    int rank = cluster.block_rank(), size = cluster.num_blocks(), own = threadIdx.x;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    auto started = cluster.barrier_arrive();
    for (int round = 0; round < 3; round++) {
        if (round == 0) cluster.barrier_wait(static_cast<decltype(started) &&>(started));
        cluster.map_shared_rank(quads, next)[own] = make_int4(rank, own, round, -1);
        numbers[own] = rank + 0.5 * round;
        bytes[own] = (signed char)-own;
        global[blockIdx.x * THREADS + own] = rank + round;
        cluster.sync();
        REQUIRE(quads[own].x == previous && quads[own].y == own && quads[own].z == round);
        REQUIRE(read_through(cluster.map_shared_rank(numbers, own % size)) ==
                own % size + 0.5 * round);
        REQUIRE(cluster.map_shared_rank(bytes, next)[THREADS - 1 - own] == own + 1 - THREADS);
        REQUIRE(global[(blockIdx.x - rank + next) * THREADS + own] == next + round);
        cluster.sync();
    }
}

// An address means the same in every block of the cluster.
__global__ void share_pointers() {
    __shared__ int value, *pointers[8];
    cg::cluster_group cluster = cg::this_cluster();
    int rank = cluster.block_rank(), other = (rank + 1) % cluster.num_blocks();
    cluster.sync();
    if (threadIdx.x == 0) value = 10 + rank, cluster.map_shared_rank(pointers, 0)[rank] = &value;
    cluster.sync();
    int *theirs = cluster.map_shared_rank(pointers, 0)[other];
    REQUIRE(*theirs == 10 + other && theirs == cluster.map_shared_rank(&value, other));
    REQUIRE(cluster.query_shared_rank(theirs) == other &&
            cluster.query_shared_rank(&value) == rank);
    REQUIRE(cluster.map_shared_rank(theirs, rank) == &value);
    REQUIRE(__isClusterShared(theirs) && !__isCtaShared(theirs) && !__isGlobal(theirs));
    cluster.sync();
}

__global__ void in_assembly() {
    __shared__ unsigned words[THREADS + 1];
    unsigned rank = __clusterRelativeBlockRank(), there, found, old;
    words[threadIdx.x] = rank;
    if (threadIdx.x == 0) words[THREADS] = 0;
    asm volatile("barrier.cluster.arrive.release.aligned; barrier.cluster.wait.acquire.aligned;" ::
                     : "memory");
    unsigned here = (unsigned)__cvta_generic_to_shared(words);
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(there) : "r"(here), "r"(rank ^ 1));
    asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(found) : "r"(there));
    REQUIRE(found == (rank ^ 1));
    unsigned mine = there + 4 * threadIdx.x;
    asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(found) : "r"(mine) : "memory");
    asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(mine), "r"(found + 5) : "memory");
    asm volatile("atom.shared::cluster.add.u32 %0, [%1], 2;" : "=r"(old) : "r"(mine) : "memory");
    asm volatile("red.shared::cluster.add.u32 [%0+384], 1;" ::"r"(there) : "memory");
    REQUIRE(old == (rank ^ 1) + 5);
    asm volatile("fence.acq_rel.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::
                     : "memory");
    REQUIRE(words[threadIdx.x] == rank + 7 && words[THREADS] == THREADS);
}

// Threads that have exited hold nobody up, and the rest reach the barrier by different ways.
__global__ void leave_and_diverge() {
    __shared__ int flag;
    cg::cluster_group cluster = cg::this_cluster();
    if (cluster.block_rank() == 2 || threadIdx.x % 3 == 2 || threadIdx.x >= 64) return;
    if (threadIdx.x % 3) {
        cluster.sync();
    } else {
        if (threadIdx.x == 0) flag = 1 + cluster.block_rank();
        __cluster_barrier_arrive();
        __nanosleep(100);
        __cluster_barrier_wait();
    }
    REQUIRE(*cluster.map_shared_rank(&flag, 1 - cluster.block_rank()) == 2 - cluster.block_rank());
    cluster.sync();
}

// A message and then a flag, with no barrier between writer and reader.
__global__ void signal_by_flag() {
    __shared__ int message, flag;
    cg::cluster_group cluster = cg::this_cluster();
    if (threadIdx.x == 0) flag = 0;
    cluster.sync();
    if (threadIdx.x != 0) return;
    if (cluster.block_rank() == 0) {
        *cluster.map_shared_rank(&message, 1) = 42;
        __threadfence_cluster();
        *(volatile int *)cluster.map_shared_rank(&flag, 1) = 1;
    } else {
        while (!*(volatile int *)&flag) continue;
        __threadfence_cluster();
        REQUIRE(message == 42);
    }
}

// Instructions that reach only the block's own memory take its addresses too.
__global__ void copy_then_share(const int *source) {
    __shared__ __align__(16) int words[THREADS];
    cg::cluster_group cluster = cg::this_cluster();
    unsigned own = (unsigned)__cvta_generic_to_shared(&words[threadIdx.x]), lane = threadIdx.x % 32;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(own),
                 "l"(source + blockIdx.x * THREADS + threadIdx.x)
                 : "memory");
    cluster.sync();
    int fragment;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
                 : "=r"(fragment)
                 : "r"((unsigned)__cvta_generic_to_shared(&words[lane % 8 * 4]))
                 : "memory");
    REQUIRE(fragment == source[blockIdx.x * THREADS + lane]);
    REQUIRE(cluster.map_shared_rank(words, cluster.block_rank() ^ 1)[threadIdx.x] ==
            source[(blockIdx.x ^ 1) * THREADS + threadIdx.x]);
    cluster.sync();
}

static void expect_histogram(const int *totals, int blocks, int each) {
    cudaDeviceSynchronize();
    for (int i = 0; i < blocks * BINS; i++) EXPECT(totals[i] == each);
}

static void a_graph_keeps_the_shape(void) {
    int *totals = managed_array<int>(4 * BINS), count = 4 * BINS;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch(histogram, 8, 4, stream, totals, count);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream);
    cudaGraphLaunch(executable, stream);
    expect_histogram(totals, 4, 2);
}

int main(void) {
    know_their_places<2><<<dim3(4, 6, 2), THREADS>>>();
    for (int size = 1; size <= 8; size *= 2) {
        int *totals = managed_array<int>(size * BINS);
        launch(histogram, 80, size, 0, totals, 20 * size * BINS);
        expect_histogram(totals, size, 20);
    }
    int *global = managed_array<int>(90 * THREADS), line;
    launch(pass_round, 90, 5, 0, global);
    pass_round<<<3, THREADS>>>(global);
    launch(share_pointers, 6, 3, 0);
    launch(in_assembly, 4, 2, 0);
    launch(leave_and_diverge, 6, 3, 0);
    launch(signal_by_flag, 4, 2, 0);
    launch(copy_then_share, 4, 2, 0, global);
    a_graph_keeps_the_shape();
    EXPECT(cudaMemcpyFromSymbol(&line, failed_line, sizeof line) == cudaSuccess);
    if (line) failures++, printf("line %d fails on the device\n", line);
    return verdict();
}
