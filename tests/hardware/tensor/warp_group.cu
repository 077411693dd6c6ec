// Hopper's wgmma, which Heddle does not run: the SM cycles that a warp group takes over one product
// of 64 x N x 16, in a chain on one accumulator. Build it with -arch=sm_90a.
#include <stdio.h>

__device__ long long elapsed;

#define EIGHT(i)                                                                                   \
    "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]),    \
        "+f"(d[i + 6]), "+f"(d[i + 7])
#define SUMS16 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define SUMS32 SUMS16 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define SUMS64                                                                                     \
    SUMS32 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52," \
           "%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define PRODUCT(n, sums, operands)                                                                 \
    asm volatile(                                                                                  \
        "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.f16.f16 {" sums "}, " operands ";"         \
        : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32), EIGHT(40), EIGHT(48), EIGHT(56)     \
        : "l"(tile), "r"(word))
#define EITHER(n, sums)                                                                            \
    if (N == n && SharedA) PRODUCT(n, sums, "%64, %64, 1, 1, 1, 0, 0");                            \
    if (N == n && !SharedA) PRODUCT(n, sums, "{%65,%65,%65,%65}, %64, 1, 1, 1, 0")

template <int N, bool SharedA, int Chain> __global__ void measure(float *out, unsigned word) {
    __shared__ __align__(1024) char bytes[32768];
    // The descriptor of rows of 128 bytes, swizzled.
    unsigned long long tile =
        __cvta_generic_to_shared(bytes) % 262144 / 16 | 64ULL << 32 | 1ULL << 62;
    float d[64] = {};
    long long start = 0;
#pragma unroll 1
    for (int round = -8; round < 64; round++) {
        if (round == 0) __syncthreads(), start = clock64();
        asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
        for (int i = 0; i < Chain; i++) {
            EITHER(32, SUMS16);
            EITHER(64, SUMS32);
            EITHER(128, SUMS64);
        }
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    }
    __syncthreads();
    if (threadIdx.x == 0) elapsed = clock64() - start;
    for (int i = 0; i < 64; i++) out[threadIdx.x * 64 + i] = d[i];
}

template <int N, bool SharedA, int Chain> static double cycles(int groups, float *out) {
    measure<N, SharedA, Chain><<<1, 128 * groups>>>(out, 0);
    long long total = 0;
    cudaMemcpyFromSymbol(&total, elapsed, sizeof total);
    return total / 64.0;
}

template <int N, bool SharedA> static void report(float *out) {
    const char *a = SharedA ? "shared" : "registers";
    printf("wgmma_n%d_%s_latency\t%.2f\n", N, a, cycles<N, SharedA, 1>(1, out));
    for (int groups = 1; groups <= 2; groups++)
        printf("wgmma_n%d_%s_%dgroups\t%.2f\n", N, a, groups,
               (cycles<N, SharedA, 32>(groups, out) - cycles<N, SharedA, 16>(groups, out)) / 16 /
                   groups);
}

int main() {
    float *out;
    cudaMalloc(&out, 256 * 64 * sizeof *out);
    report<32, false>(out), report<32, true>(out);
    report<64, false>(out), report<64, true>(out);
    report<128, false>(out), report<128, true>(out);
}
