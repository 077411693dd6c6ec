// A small coroutine. Its argument names a way to make its results depend on the scheduler.
#include <cstdio>
#include <cstring>

#include <heddle/coro.h>

enum { THREADS = 256 };

__global__ void collatz(unsigned *steps, unsigned *ticket, unsigned *places) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x, value = id % 16 + 1, count = 0;
    for (; value != 1; count++) {
        if (value % 2) {
            HD_SUSPEND("odd \"one\"");
            value = 3 * value + 1;
        } else {
            HD_SUSPEND("even");
            value /= 2;
        }
    }
    steps[id] = count;
    if (ticket) places[id] = atomicAdd(ticket, 1);
}

int main(int count, char **words) {
    const char *way = count > 1 ? words[1] : "";
    unsigned *steps, *ticket, *places, seventh;
    cudaMalloc(&steps, THREADS * sizeof *steps);
    cudaMalloc(&places, THREADS * sizeof *places);
    cudaMalloc(&ticket, sizeof *ticket);
    cudaMemset(ticket, 0, sizeof *ticket);
    collatz<<<1, THREADS>>>(steps, strcmp(way, "order") ? nullptr : ticket, places);
    cudaMemcpy(&seventh, steps + 6, sizeof seventh, cudaMemcpyDeviceToHost);
    printf("7 takes %u steps\n", seventh);
    if (!strcmp(way, "cheat")) cudaMemset(ticket, getenv("HEDDLE_SCHED")[0], 1);
}
