// Splitting a megakernel: each thread does a chain of jobs, and its data picks each job's kind.
// The slow variant is this kernel as it stands; the fast one is the same under --sched wavefront.
#include <heddle/coro.h>

#include "../common/lesson.cuh"

enum { COUNT = 2048, BLOCK = 128, JOBS = 3 };

static uint32_t expected(uint32_t value) {
    static const uint32_t factors[] = {0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f};
    value *= factors[0];
    for (uint32_t job = 0; job < JOBS; job++) value = stir(value, 200, factors[value >> 30]);
    return value;
}

__global__ void do_jobs(uint32_t *results) {
    uint32_t value = thread_index() * 0x9e3779b1;
#pragma unroll 1
    for (uint32_t job = 0; job < JOBS; job++) {
        uint32_t kind = value >> 30;
        if (kind == 0) {
            HD_SUSPEND("card");
            value = stir(value, 200, 0x9e3779b1);
        } else if (kind == 1) {
            HD_SUSPEND("spin");
            value = stir(value, 200, 0x85ebca77);
        } else if (kind == 2) {
            HD_SUSPEND("dye");
            value = stir(value, 200, 0xc2b2ae3d);
        } else {
            HD_SUSPEND("weave");
            value = stir(value, 200, 0x27d4eb2f);
        }
    }
    results[thread_index()] = value;
}

int main(int argc, char **argv) {
    Options none = {};
    options_parse(&none, argc, argv);
    uint32_t *results = device_zeros(COUNT);
    do_jobs<<<COUNT / BLOCK, BLOCK>>>(results);
    check_results("jobs", results, COUNT, expected);
    return 0;
}
