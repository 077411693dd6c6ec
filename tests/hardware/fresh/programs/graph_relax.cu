// A random graph: pushing labels along edges with atomics, and scattering a permutation.
#include "harness.h"

enum { NODES = 1 << 17, MOST_EDGES = 16, SCATTERED = 1 << 21 };

__global__ void push(uint32_t *next, const uint32_t *labels, const uint32_t *degrees,
                     const uint32_t *edges) {
    uint32_t node = blockIdx.x * blockDim.x + threadIdx.x, label = labels[node];
    if (label & 1) return;
    for (uint32_t e = 0; e < degrees[node]; e++) {
        uint32_t other = edges[node * MOST_EDGES + e];
        if (labels[other] < label) atomicMax(&next[other], label);
    }
}

__global__ void scatter(uint32_t *out, const uint32_t *in) {
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i * 2654435761U % SCATTERED] = in[i % NODES] + i;
}

int main(void) {
    uint32_t *labels = random_array<uint32_t>(NODES, 1 << 20),
             *degrees = random_array<uint32_t>(NODES, MOST_EDGES + 1);
    uint32_t *edges = random_array<uint32_t>(NODES * MOST_EDGES, NODES),
             *next = random_array<uint32_t>(NODES, 1);
    push<<<NODES / 256, 256>>>(next, labels, degrees, edges);
    scatter<<<SCATTERED / 256, 256>>>(edges, next);
    return print_checksum(edges, SCATTERED);
}
