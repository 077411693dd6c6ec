// Device functions and variables that are used across files, with host code in C and C++.
#include "../expect.h"
#include "shared.h"

static __global__ void fill(int *results) {
    results[threadIdx.x] = offset_square(threadIdx.x) + file_number;
}

int main() {
    int *results = (int *)allocate_integers(16), host_offsets[] = {10, 20, 30, 40}, number = 1;
    cudaMemcpyToSymbol(offsets, host_offsets, sizeof host_offsets);
    cudaMemcpyToSymbol(file_number, &number, sizeof number);
    fill<<<1, 8>>>(results);
    scale<2><<<1, 8>>>(results);
    EXPECT(launch_other(results + 8) == 8);
    for (int i = 0; i < 8; i++) EXPECT(results[i] == 2 * (expected_value(i) + 1));
    EXPECT(results[8] == 2 * 500 && calls == 8);
    return verdict();
}
