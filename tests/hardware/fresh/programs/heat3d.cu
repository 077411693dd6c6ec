// A seven-point stencil in double precision, a point or a column to each thread.
#include "harness.h"

enum { X = 128, Y = 128, Z = 64, PLANE = X * Y };

__device__ double blend(const double *in, int i, double below, double here, double above) {
    double around = __dadd_rn(__dadd_rn(in[i - 1], in[i + 1]), __dadd_rn(in[i - X], in[i + X]));
    return fma(0.125, __dadd_rn(around, __dadd_rn(below, above)), __dmul_rn(0.25, here));
}

__global__ void by_point(double *out, const double *in) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z, i = z * PLANE + y * X + x;
    if (x == 0 || y == 0 || z == 0 || x == X - 1 || y == Y - 1 || z == Z - 1) return;
    out[i] = blend(in, i, in[i - PLANE], in[i], in[i + PLANE]);
}

__global__ void by_column(double *out, const double *in, int depth) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x == 0 || y == 0 || x == X - 1 || y == Y - 1) return;
    int i = PLANE + y * X + x;
    double below = in[i - PLANE], here = in[i];
    for (int z = 1; z < depth - 1; z++, i += PLANE) {
        double above = in[i + PLANE];
        out[i] = blend(in, i, below, here, above);
        below = here, here = above;
    }
}

int main(void) {
    double *a = random_array<double>(PLANE * Z, 100), *b = random_array<double>(PLANE * Z, 1);
    by_point<<<dim3(X / 16, Y / 4, Z / 4), dim3(16, 4, 4)>>>(b, a);
    by_column<<<dim3(X / 32, Y / 4), dim3(32, 4)>>>(a, b, Z);
    return print_checksum(a, PLANE * Z);
}
