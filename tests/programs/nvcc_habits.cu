// What nvcc accepts and plain clang does not: launches as Visual Studio formats them, a
// program's own overloads of CUDA's functions, and variables that point inside others.
#include <algorithm>
#include <iostream>

#include "expect.h"

using namespace std;

// clang-format off
template <class Item> struct Box;
template <class Item> ostream &operator<<(ostream &stream, const Box<Item> &box);
template <class Item> struct Box {
    Item item;
    friend ostream &operator<< <Item>(ostream &stream, const Box &box);
};

__device__ float atomicMax(float *address, float value) {
    return __int_as_float(atomicMax((int *)address, __float_as_int(value)));
}

template <class Item> __global__ void largest(Item *result, int limit) {
    atomicMax(result, (Item)min(max((int)threadIdx.x, 1), limit));
}

__device__ __align__(8) float table[8] = {0, 1, 2, 3, 4, 5, 6, 7};
__device__ float *upper = &table[4];
__constant__ const float2 *second = (const float2 *)&table[2];

__global__ void follow(float4 *sum) {
    __shared__ float odd[3], tile[4];
    *(float4 *)tile = *sum;
    odd[threadIdx.x] = upper++[1];
    __syncthreads();
    sum->x = tile[threadIdx.x + 1] + odd[threadIdx.x] + *upper + second->y;
}

int main() {
    float4 *sum = managed_array<float4>(1);
    sum->y = 100;
    follow<<<1, 1>>>(sum);
    float *results = managed_array<float>(2);
    largest << <1, 256 >> 3 >> > (results, min(20, 21));
    largest<float> <<<1, max(8, 4) >> > (results + 1, (int)min(size_t(99), sizeof(long) * 8));
    cudaDeviceSynchronize();
    EXPECT(results[0] == 20 && results[1] == 7 && min(1.5, 2.5F) == 1.5 && max(1.0F, 2.0F) == 2);
    EXPECT(sum->x == 113);
    return verdict();
}
// clang-format on
