// What nvcc accepts and plain clang does not: launches as Visual Studio formats them, and a
// program's own overloads of CUDA's functions.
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

int main() {
    float *results = managed_array<float>(2);
    largest << <1, 256 >> 3 >> > (results, min(20, 21));
    largest<float> <<<1, max(8, 4) >> > (results + 1, (int)min(size_t(99), sizeof(long) * 8));
    cudaDeviceSynchronize();
    EXPECT(results[0] == 20 && results[1] == 7 && min(1.5, 2.5F) == 1.5 && max(1.0F, 2.0F) == 2);
    return verdict();
}
// clang-format on
