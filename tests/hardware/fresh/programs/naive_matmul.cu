// A matrix product with no tiling, with rows and then columns across the lanes.
#include "harness.h"

enum { N = 256 };

__global__ void multiply(float *c, const float *a, const float *b, int n, int depth, bool across) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int row = across ? y : x, column = across ? x : y;
    float sum = c[row * n + column];
    for (int k = 0; k < depth; k++) sum = fmaf(a[row * n + k], b[k * n + column], sum);
    c[row * n + column] = sum;
}

int main(void) {
    float *a = random_array<float>(N * N, 9), *b = random_array<float>(N * N, 9),
          *c = random_array<float>(N * N, 1);
    multiply<<<dim3(N / 16, N / 16), dim3(16, 16)>>>(c, a, b, N, N, true);
    multiply<<<dim3(N / 32, N / 4), dim3(32, 4)>>>(c, a, b, N, N / 2, false);
    return print_checksum(c, N * N);
}
