// The coroutines that awaiting.cu awaits. On the host their marks are nothing.
#include "awaited.h"

__host__ __device__ unsigned settle(unsigned value) {
    for (; value % 3; value = value / 2 + 7) {
        HD_SUSPEND("settle");
        if (value < 20) return value + 100;
    }
    return value;
}

__host__ __device__ Walk walk(unsigned seed, unsigned *trail, unsigned &visits) {
    Walk result = {0, 0.5};
    for (unsigned i = 0; i < seed % 4; i++) {
        unsigned next = HD_AWAIT(settle(seed + trail[i]));
        if (next & 1) HD_SUSPEND("odd");
        trail[next % TRAIL] += next;
        visits++;
        result.sum = result.sum * 3 + next;
        result.weight += next;
    }
    return result;
}
