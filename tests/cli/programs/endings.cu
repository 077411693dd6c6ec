// Launches a kernel, and then ends in the way that its argument names.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/time.h>
#include <unistd.h>

extern "C" int cudaIpcCloseMemHandle(void *pointer);

template <int SCALE> __global__ void fill(int *values) {
    values[threadIdx.x] = SCALE * threadIdx.x;
}

__global__ void spin(int *count) {
    while (atomicAdd(count, 2) != 1) continue; // line 16; it changes memory, so it is left to run
}

__global__ void greet() {
    printf("from the device\n");
}

int main(int count, char **words) {
    const char *way = count > 1 ? words[1] : "";
    int *values;
    cudaMalloc(&values, 32 * sizeof(int));
    fill<2><<<1, 32>>>(values);
    cudaDeviceSynchronize();
    puts("started");

    if (!strcmp(way, "status")) return 42;
    if (!strcmp(way, "overrun")) fill<3><<<1, 33>>>(values);
    if (!strcmp(way, "bad-launch")) fill<3><<<1, 2000>>>(values);
    if (!strcmp(way, "queued")) greet<<<1, 1>>>();
    if (!strcmp(way, "crash")) abort();
    if (!strcmp(way, "launch-and-crash")) fill<3><<<1, 32>>>(values), raise(SIGFPE);
    if (!strcmp(way, "sleep")) pause();
    if (!strcmp(way, "lacking")) return cudaIpcCloseMemHandle(nullptr);
    if (!strcmp(way, "host-access")) return *(volatile int *)values;
    if (!strcmp(way, "spin") || !strcmp(way, "interrupt")) {
        spin<<<1, 32>>>(values);
        // This stands for a Ctrl-C once the simulator has worked for a moment.
        itimerval moment = {{0, 0}, {0, way[0] == 'i' ? 200000 : 0}};
        signal(SIGPROF, [](int) { kill(getppid(), SIGINT); });
        setitimer(ITIMER_PROF, &moment, nullptr);
        cudaDeviceSynchronize();
    }
    for (int i = 0; !strcmp(way, "many") && i < 2000; i++) fill<3><<<1, 1 + i % 32>>>(values);
}
