// Lower bounds in sorted tables that fit in L1, in L2, and in neither half of L2.
#include <initializer_list>

#include "harness.h"

enum { QUERIES = 1 << 17, TABLE = 1 << 23 };

__global__ void number(uint32_t *table) {
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    table[i] = 3 * i + (i & 1);
}

__global__ void lower_bound(uint32_t *out, const uint32_t *table, const uint32_t *keys,
                            uint32_t size) {
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i] % (3 * size), low = 0,
             high = size;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (table[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    out[i] += low;
}

int main(void) {
    uint32_t *table, *keys = random_array<uint32_t>(QUERIES, 1U << 30),
                     *out = random_array<uint32_t>(QUERIES, 1);
    check(cudaMalloc((void **)&table, TABLE * sizeof *table));
    number<<<TABLE / 512, 512>>>(table);
    for (uint32_t size : {10007, 500009, 8000009})
        lower_bound<<<QUERIES / 128, 128>>>(out, table, keys, size);
    return print_checksum(out, QUERIES);
}
