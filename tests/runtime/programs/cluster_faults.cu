// Mistakes with clusters. The argument picks one, and the test finds its line by the comment.
#include <cooperative_groups.h>
#include <heddle/coro.h>
#include <stdlib.h>

namespace cg = cooperative_groups;

__device__ int sink;

__global__ void __cluster_dims__(2) faulty(int mistake, int rank) {
    __shared__ int words[32], unwritten[32];
    cg::cluster_group cluster = cg::this_cluster();
    int own = threadIdx.x, *other = cluster.map_shared_rank(words, rank);
    words[own] = own;
    cluster.sync();
    if (mistake == 0 && blockIdx.x == 1) return;
    if (mistake == 0) __nanosleep(2000), sink = other[own];                   // exited
    if (mistake == 1) other[own] = 1;                                         // rank
    if (mistake == 2) sink = other[own - 1024];                               // bounds
    if (mistake == 3 && own == 0) __cluster_barrier_wait();                   // deadlock
    if (mistake == 4) __cluster_barrier_arrive(), __cluster_barrier_arrive(); // twice
    if (mistake == 5 && blockIdx.x == 0) other[own] = -1;                     // race
    if (mistake == 5 && blockIdx.x == 1) atomicAdd(&sink, words[31 - own]);
    if (mistake == 6) atomicAdd(&sink, cluster.map_shared_rank(unwritten, rank)[own]); // init
    if (mistake == 7) {
        unsigned address = (unsigned)__cvta_generic_to_shared(other);
        asm volatile("st.shared.u32 [%0], 1;" ::"r"(address) : "memory"); // space
    }
    cluster.sync();
}

__global__ void marked() {
    HD_SUSPEND("middle");
    sink = cg::this_cluster().block_rank(); // coroutine
}

int main(int argc, char **argv) {
    if (argc == 3)
        faulty<<<2, 32>>>(atoi(argv[1]), atoi(argv[2]));
    else
        marked<<<2, 32>>>();
    return cudaDeviceSynchronize() != cudaSuccess;
}
