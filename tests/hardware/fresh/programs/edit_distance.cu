// Dynamic programming along anti-diagonals in shared memory, with a barrier for each.
#include "harness.h"

enum { PAIRS = 528, LENGTH = 96 };

__global__ void distances(int *out, const uint8_t *texts, int length) {
    __shared__ int rows[3][LENGTH + 1];
    __shared__ uint8_t other[LENGTH];
    int i = threadIdx.x + 1;
    uint8_t own = texts[2 * blockIdx.x * LENGTH + threadIdx.x];
    other[threadIdx.x] = texts[(2 * blockIdx.x + 1) * LENGTH + threadIdx.x];
    for (int diagonal = 0; diagonal <= 2 * length; diagonal++) {
        int *now = rows[diagonal % 3], *last = rows[(diagonal + 2) % 3],
            *before = rows[(diagonal + 1) % 3];
        int j = diagonal - i;
        if (i == 1) now[0] = diagonal;
        if (j == 0) now[i] = i;
        if (j > 0 && j <= length)
            now[i] = min(min(last[i], last[i - 1]) + 1, before[i - 1] + (own != other[j - 1]));
        __syncthreads();
    }
    if (i == length) out[blockIdx.x] = rows[2 * length % 3][length];
}

int main(void) {
    int *out = random_array<int>(PAIRS, 1);
    distances<<<PAIRS, LENGTH>>>(out, random_array<uint8_t>(2 * PAIRS * LENGTH, 4), LENGTH);
    return print_checksum(out, PAIRS);
}
