// Kernels with a pass, exported fields and generators. outside_test.c runs them one by one, and
// main prints what they leave, for comparing back ends.
#include <heddle/coro.h>
#include <heddle/generator.h>
#include <heddle/pass.h>
#include <stdio.h>

static __device__ unsigned thread_id(void) {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

extern "C" __global__ void look_right(unsigned *out, unsigned n, HdPass pass) {
    unsigned self = hd_pass_instance();
    if (!hd_pass_has(pass, self) || !hd_pass_has(pass, self + 1)) return;
    unsigned long long wide = hd_pass_get<unsigned long long>(pass, self + 1, "wide");
    hd_pass_set(pass, self, "seen", (short)(wide >> 32 ^ n));
}

// Instances reach the mark after different numbers of rounds, and then up to twice.
extern "C" __global__ void passing(unsigned *out, unsigned n) {
    unsigned id = thread_id(), sum = 0;
    for (unsigned i = 0; i < id % 4; i++) HD_SUSPEND("delay");
    for (unsigned i = 0; i < id % 3; i++) {
        unsigned long long wide = (unsigned long long)(id + i) << 32;
        short seen = 1000;
        HD_SUSPEND_WITH("meet", HD_HINT(id & 1, 2), HD_FIELD(wide), HD_FIELD(seen),
                        HD_PASS(look_right));
        sum += seen;
    }
    out[id] = sum;
}

extern "C" __global__ void exporting(unsigned *out, unsigned n) {
    unsigned id = thread_id(), unused = 1;
    uint3 v = {id, n, 5};
    for (unsigned i = 0; i < id % 3; i++) {
        HD_SUSPEND_WITH("a", HD_FIELD(v), HD_FIELD(unused));
        v.x += v.y * v.z;
    }
    out[id] = v.x;
}

__device__ __noinline__ void give(HdYield<unsigned> yield, unsigned digit) {
    if (digit != 3) yield(digit);
}

__device__ __forceinline__ auto digits(unsigned number) {
    return hd_generator<unsigned>([=](HdYield<unsigned> yield) {
        for (unsigned rest = number; rest; rest /= 10) give(yield, rest % 10);
        if (number & 1) yield(9);
    });
}

extern "C" __global__ void stepping(unsigned *out, unsigned n) {
    unsigned id = thread_id(), sum = 0, x;
    auto a = digits(id * 977);
    auto b = digits(id + n);
    if (a.next(&x)) sum = x;
    __syncthreads();
    for (unsigned digit : a) {
        sum = sum * 11 + digit;
        if (b.next(&x)) sum = sum * 13 + x;
    }
    out[id] = sum + a.next(&x);
}

__device__ __noinline__ unsigned total(unsigned number) {
    auto squares = hd_generator<unsigned>([&](HdYield<unsigned> yield) {
        for (unsigned x : digits(number)) {
            HD_SUSPEND("inside");
            yield(x * x);
        }
    });
    unsigned sum = 0;
    for (unsigned x; squares.next(&x); sum += x)
        if (x & 1) HD_SUSPEND("outside");
    return sum;
}

extern "C" __global__ void nesting(unsigned *out, unsigned n) {
    out[thread_id()] = HD_AWAIT(total(thread_id() * n));
}

int main(void) {
    enum { BLOCKS = 300, THREADS = 50 };
    static unsigned found[BLOCKS * THREADS];
    void (*const kernels[])(unsigned *, unsigned) = {passing, exporting, stepping, nesting};
    unsigned *out;
    cudaMalloc(&out, sizeof found);
    for (auto kernel : kernels) {
        kernel<<<BLOCKS, THREADS>>>(out, 7);
        cudaMemcpy(found, out, sizeof found, cudaMemcpyDeviceToHost);
        unsigned hash = 0;
        for (unsigned word : found) hash = hash * 31 + word;
        printf("%08x\n", hash);
    }
    return cudaFree(out);
}
