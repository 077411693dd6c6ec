// Waits for a kernel and a copy by watching memory, with no call to the runtime.
#include <stdio.h>
#include <unistd.h>

__global__ void answer(int *mapped, int *device) {
    *mapped = 6;
    *device = 7;
}

// With an argument, it waits in the usual way.
int main(int argc, char **) {
    int *device, *pinned;
    cudaMalloc(&device, sizeof *device);
    cudaMallocHost(&pinned, 2 * sizeof *pinned);
    volatile int *seen = pinned;
    seen[0] = seen[1] = 0;
    answer<<<1, 1>>>(pinned, device);
    cudaMemcpyAsync(pinned + 1, device, sizeof *device, cudaMemcpyDeviceToHost);
    if (argc > 1) cudaDeviceSynchronize();
    while (!seen[0] || !seen[1]) usleep(20000);
    printf("%d\n", seen[0] * seen[1]);
    return cudaDeviceSynchronize();
}
