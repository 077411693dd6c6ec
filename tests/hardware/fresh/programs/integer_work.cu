// Integer arithmetic: Collatz chains of uneven length, hash rounds, and Euclid's algorithm.
#include "harness.h"

enum { N = 1 << 16 };

__global__ void collatz(uint32_t *values) {
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x, steps = 0;
    for (uint64_t n = i + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    values[i] += steps;
}

__global__ void cipher(uint32_t *values, int rounds) {
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x, a = values[i], b = i, sum = 0;
    for (int round = 0; round < rounds; round++) {
        sum += 0x9e3779b9U;
        a += ((b << 4) + 17) ^ (b + sum) ^ ((b >> 5) + 29);
        b += ((a << 4) + 43) ^ (a + sum) ^ ((a >> 5) + 71);
    }
    values[i] = a ^ b;
}

__global__ void euclid(uint32_t *values, int pairs) {
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0, value = values[i];
    for (int pair = 0; pair < pairs; pair++) {
        uint32_t a = value + pair, b = 2654435761U * (i + pair) | 1;
        while (b) {
            uint32_t rest = a % b;
            a = b, b = rest;
        }
        sum += a;
    }
    values[i] = sum;
}

int main(void) {
    uint32_t *values = random_array<uint32_t>(N, 1000);
    collatz<<<N / 256, 256>>>(values);
    cipher<<<N / 128, 128>>>(values, 256);
    euclid<<<N / 64, 64>>>(values, 6);
    return print_checksum(values, N);
}
