// One step of k-means: nearest centres from shared memory, then sums by atomics.
#include "harness.h"

enum { POINTS = 1 << 17, K = 32, DIMENSIONS = 8 };

__global__ void assign(int *labels, const float *points, const float *centres, int k) {
    __shared__ float near[K * DIMENSIONS];
    near[threadIdx.x] = centres[threadIdx.x];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x, best = 0;
    float point[DIMENSIONS], least = 1e30f;
    for (int d = 0; d < DIMENSIONS; d++) point[d] = points[i * DIMENSIONS + d];
    for (int centre = 0; centre < k; centre++) {
        float distance = 0;
        for (int d = 0; d < DIMENSIONS; d++) {
            float gap = __fsub_rn(point[d], near[centre * DIMENSIONS + d]);
            distance = fmaf(gap, gap, distance);
        }
        if (distance < least) least = distance, best = centre;
    }
    labels[i] = best;
}

__global__ void accumulate(int *sums, const int *labels, const float *points) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&sums[(labels[i / DIMENSIONS] * 64 + blockIdx.x % 64) * DIMENSIONS + i % DIMENSIONS],
              (int)points[i]);
}

int main(void) {
    float *points = random_array<float>(POINTS * DIMENSIONS, 100),
          *centres = random_array<float>(K * DIMENSIONS, 100);
    int *labels = random_array<int>(POINTS, 1), *sums = random_array<int>(K * 64 * DIMENSIONS, 1);
    assign<<<POINTS / 256, 256>>>(labels, points, centres, K);
    accumulate<<<POINTS * DIMENSIONS / 256, 256>>>(sums, labels, points);
    return print_checksum(sums, K * 64 * DIMENSIONS);
}
