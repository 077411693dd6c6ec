// Latencies and issue intervals of the tensor cores and of what feeds them. Each figure is the SM
// cycles that one more step of one warp adds. An argument picks the names that begin with it,
// and only that way do those of the whole chip run.
#include <stdio.h>
#include <string.h>

enum { UNROLL = 32, ROUNDS = 4, TILE_BYTES = 131072, CHAINS = 8, MOST_BLOCKS = 132, SPAN = 131072 };

struct State {
    unsigned a[4][4], b[8][2], c[CHAINS][4], row, to;
    double d[4][2], x;
    float f[8];
    const char *from;
};

#define STEP __device__ __forceinline__ static void step(State &s, int i)
#define R4(x, c) c(x[0]), c(x[1]), c(x[2]), c(x[3])
#define R2(x, c) c(x[0]), c(x[1])

// The operands go round as in a warp's tile of 4 by 8 products.
#define PRODUCT(Name, text, operands, ...)                                                         \
    template <int Chains> struct Name {                                                            \
        STEP {                                                                                     \
            unsigned *a = s.a[i % 4], *b = s.b[i / 4], *c = s.c[i % Chains];                       \
            asm volatile("mma.sync.aligned." text " " operands ";"                                 \
                         : R4(c, "+r")                                                             \
                         : R4(a, "r"), R2(b, "r"));                                                \
        }                                                                                          \
    };
#define DEEP "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}"
#define SHALLOW "{%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3}"
#define HALF_PRODUCT(Name, text, operands)                                                         \
    template <int Chains> struct Name {                                                            \
        STEP {                                                                                     \
            unsigned *a = s.a[i % 4], *b = s.b[i / 4], *c = s.c[i % Chains];                       \
            asm volatile("mma.sync.aligned." text " {%0,%1}, " operands ", {%0,%1};"               \
                         : R2(c, "+r")                                                             \
                         : R4(a, "r"), R2(b, "r"));                                                \
        }                                                                                          \
    };
PRODUCT(F16, "m16n8k16.row.col.f32.f16.f16.f32", DEEP)
PRODUCT(F16Shallow, "m16n8k8.row.col.f32.f16.f16.f32", SHALLOW)
PRODUCT(Bf16, "m16n8k16.row.col.f32.bf16.bf16.f32", DEEP)
PRODUCT(Bf16Shallow, "m16n8k8.row.col.f32.bf16.bf16.f32", SHALLOW)
PRODUCT(Tf32, "m16n8k8.row.col.f32.tf32.tf32.f32", DEEP)
PRODUCT(Tf32Shallow, "m16n8k4.row.col.f32.tf32.tf32.f32", SHALLOW)
PRODUCT(S8, "m16n8k32.row.col.s32.s8.s8.s32", DEEP)
PRODUCT(S8Shallow, "m16n8k16.row.col.s32.s8.s8.s32", SHALLOW)
HALF_PRODUCT(Half, "m16n8k16.row.col.f16.f16.f16.f16", "{%2,%3,%4,%5}, {%6,%7}")
HALF_PRODUCT(HalfShallow, "m16n8k8.row.col.f16.f16.f16.f16", "{%2,%3}, {%6}")
HALF_PRODUCT(S8Small, "m8n8k16.row.col.s32.s8.s8.s32", "{%2}, {%6}")

template <int Chains> struct F64 {
    STEP {
        double *d = s.d[i % (Chains < 4 ? Chains : 4)];
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%2}, {%0,%1};"
                     : R2(d, "+d")
                     : "d"(s.x));
    }
};

#define SCALAR(Name, text)                                                                         \
    template <int Chains> struct Name {                                                            \
        STEP {                                                                                     \
            unsigned &x = reinterpret_cast<unsigned &>(s.f[i % Chains]);                           \
            asm volatile(text : "+r"(x) : "r"(s.row), "r"(s.to));                                  \
        }                                                                                          \
    };
SCALAR(Fma, "fma.rn.f32 %0, %0, %1, %2;")
SCALAR(HalfFma, "fma.rn.f16x2 %0, %0, %1, %2;")
SCALAR(Permute, "prmt.b32 %0, %0, %1, %2;")
SCALAR(Double, "add.rn.f32 %0, %0, %0;")
SCALAR(Exponential, "ex2.approx.ftz.f32 %0, %0;")
SCALAR(Pack, "cvt.rn.f16x2.f32 %0, %0, %1;")
SCALAR(Transpose, "movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;")

// The tile holds zeros. A chain adds what it loads to its address; the others feed the products.
#define MATRIX_LOAD(Name, suffix, list, count)                                                     \
    template <bool Chained> struct Name {                                                          \
        STEP {                                                                                     \
            unsigned *a = s.a[(i + 2) % 4], x[4];                                                  \
            asm volatile("ldmatrix.sync.aligned.m8n8." suffix ".shared.b16 " list ", [%4];"        \
                         : R4(x, "=r")                                                             \
                         : "r"(s.row + i % 32 * 512)                                               \
                         : "memory");                                                              \
            if (Chained) s.row += x[count - 1];                                                    \
            for (int j = 0; !Chained && j < count; j++) a[j] = x[j];                               \
        }                                                                                          \
    };
MATRIX_LOAD(Load1, "x1", "{%0}", 1)
MATRIX_LOAD(Load2, "x2", "{%0,%1}", 2)
MATRIX_LOAD(Load4, "x4", "{%0,%1,%2,%3}", 4)
MATRIX_LOAD(Load4Transposed, "x4.trans", "{%0,%1,%2,%3}", 4)

// ptxas drops a load that nothing reads, so each is used a few steps later.
template <class Load> struct Used {
    STEP {
        s.c[0][0] ^= s.a[(i + 2) % 4][0];
        Load::step(s, i);
    }
};

struct Store4 {
    STEP {
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0,%1,%2,%3};" ::R4(s.a[0], "r"),
            "r"(s.row + i * 512)
            : "memory");
    }
};

template <int Bytes, bool Cached> struct Copy {
    STEP {
        if (Cached)
            asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(s.to + i % 16 * 1024),
                         "l"(s.from + i % 4 * 4096), "n"(Bytes)
                         : "memory");
        else
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(s.to + i % 16 * 1024),
                         "l"(s.from + i * 4096)
                         : "memory");
    }
};

template <int Left> struct Wait {
    __device__ __forceinline__ static void step(State &, int) {
        asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(Left) : "memory");
    }
};

// Each step of the first is followed by Count / Every steps of the second.
template <class First, class Second, int Count, int Every = 1> struct Mix {
    STEP {
        First::step(s, i);
#pragma unroll
        for (int j = 0; j < Count; j++)
            if (i % Every == Every - 1) Second::step(s, (i / Every * Count + j) % UNROLL);
    }
};

struct Shape {
    int warps, row_stride = 16; // between the lanes' addresses in the tile
    // A copy reads pieces that lie a pitch apart, and leaves a gap after each in the tile.
    int lane_bytes = 16, piece = 512, pitch = 512, gap = 0;
    int blocks = 1, sharers = 1, distance = 1; // so many blocks, so far apart, read one span
};

__device__ unsigned elapsed[MOST_BLOCKS];
extern __shared__ __align__(1024) uint4 tile[];

__device__ __noinline__ unsigned clear_tile() {
    for (int i = threadIdx.x; i < 32768 / 16; i += blockDim.x) tile[i] = uint4{0, 0, 0, 0};
    return (unsigned)__cvta_generic_to_shared(tile);
}

// Each warp has a part of the tile to copy to: the H100 skips copies that later ones overwrite.
__device__ __noinline__ uint2 copy_offsets(Shape shape) {
    unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    unsigned byte = lane * shape.lane_bytes, pieces = shape.pitch / shape.piece;
    unsigned span = blockIdx.x / (shape.sharers * shape.distance) * shape.distance +
                    blockIdx.x % shape.distance;
    return {warp * 16384 + lane * shape.row_stride + byte / shape.piece * shape.gap,
            span * SPAN + byte / shape.piece * shape.pitch + byte % shape.piece +
                warp % pieces * shape.piece + warp / pieces * pieces * 512};
}

// The first pass warms the caches, and the third has three times the rounds of the second.
template <class Body> __global__ __launch_bounds__(256) void measure(Shape shape, unsigned *data) {
    __shared__ unsigned times[4];
    State s;
    unsigned base = clear_tile(), seed = data[threadIdx.x];
    uint2 offsets = copy_offsets(shape);
    s.row = base + threadIdx.x % 32 * shape.row_stride;
    s.to = base + offsets.x, s.from = (const char *)data + offsets.y;
    s.x = __hiloint2double(seed, 0);
#pragma unroll
    for (int i = 0; i < 4 * CHAINS; i++) s.c[i / 4][i % 4] = seed + i;
#pragma unroll
    for (int i = 0; i < 16; i++) {
        s.a[i / 4][i % 4] = data[threadIdx.x + i], s.b[i / 2][i % 2] = data[threadIdx.x + 16 + i];
        s.d[i / 4][i / 2 % 2] = __hiloint2double(seed, i), s.f[i / 2] = __uint_as_float(seed - i);
    }
#pragma unroll 1
    for (int pass = 0; pass < 4; pass++) {
        if (__syncthreads_or(1) && threadIdx.x == 0) times[pass] = (unsigned)clock();
#pragma unroll 1
        for (int round = 0; round < (pass == 2 ? 3 * ROUNDS : pass < 2 ? ROUNDS : 0); round++)
#pragma unroll
            for (int i = 0; i < UNROLL; i++) Body::step(s, i);
        Wait<0>::step(s, 0);
    }
    if (threadIdx.x == 0) elapsed[blockIdx.x] = times[3] - times[2] - (times[2] - times[1]);
    unsigned sum = s.row;
#pragma unroll
    for (int i = 0; i < 8; i++)
        sum = (sum ^ s.c[i][0] ^ s.c[i][2]) + s.a[i / 2][i % 2 * 2] +
              __double2loint(s.d[i / 2][i % 2]) + __float_as_uint(s.f[i]);
    if (sum == 12345) data[0] = sum;
}

static unsigned *data;
static const char *wanted = "";

template <class Body> static void run(const char *name, const char *suffix, Shape shape) {
    if (strncmp(name, wanted, strlen(wanted)) != 0) return;
    cudaFuncSetAttribute(measure<Body>, cudaFuncAttributeMaxDynamicSharedMemorySize, TILE_BYTES);
    measure<Body><<<shape.blocks, 32 * shape.warps, TILE_BYTES>>>(shape, data);
    unsigned cycles[MOST_BLOCKS];
    cudaError_t status = cudaMemcpyFromSymbol(cycles, elapsed, sizeof cycles);
    double sum = 0;
    for (int i = 0; i < shape.blocks; i++) sum += (int)cycles[i];
    if (status != cudaSuccess) printf("%s\n", cudaGetErrorString(status));
    printf("%s_%s\t%.2f\n", name, suffix, sum / shape.blocks / (2 * ROUNDS * UNROLL * shape.warps));
}

template <class Body> static void throughput(const char *name, Shape shape = {}) {
    shape.warps = 1, run<Body>(name, "1warp", shape);
    shape.warps = 8, run<Body>(name, "8warps", shape);
}

template <template <int> class Body> static void arithmetic(const char *name) {
    run<Body<1>>(name, "latency", {1});
    throughput<Body<CHAINS>>(name);
}

template <template <bool> class Load> static void matrix_load(const char *name, int stride = 16) {
    run<Load<true>>(name, "plus_add_latency", {1, stride});
    throughput<Used<Load<false>>>(name, {0, stride});
}

static void products() {
    arithmetic<F16>("mma_m16n8k16_f16");
    arithmetic<F16Shallow>("mma_m16n8k8_f16");
    arithmetic<Half>("mma_m16n8k16_f16_sums");
    arithmetic<HalfShallow>("mma_m16n8k8_f16_sums");
    arithmetic<Bf16>("mma_m16n8k16_bf16");
    arithmetic<Bf16Shallow>("mma_m16n8k8_bf16");
    arithmetic<Tf32>("mma_m16n8k8_tf32");
    arithmetic<Tf32Shallow>("mma_m16n8k4_tf32");
    arithmetic<S8>("mma_m16n8k32_s8");
    arithmetic<S8Shallow>("mma_m16n8k16_s8");
    arithmetic<S8Small>("mma_m8n8k16_s8");
    arithmetic<F64>("mma_m8n8k4_f64");
    arithmetic<HalfFma>("fma_f16x2");
    arithmetic<Pack>("cvt_f16x2");
    throughput<Mix<F16<CHAINS>, Fma<CHAINS>, 2>>("mix_mma_2fma");
    throughput<Mix<F16<CHAINS>, Fma<CHAINS>, 4>>("mix_mma_4fma");
    throughput<Mix<F16<CHAINS>, Fma<CHAINS>, 8>>("mix_mma_8fma");
    throughput<Mix<F16<CHAINS>, Double<CHAINS>, 4>>("mix_mma_4add");
    throughput<Mix<F16<CHAINS>, Double<CHAINS>, 8>>("mix_mma_8add");
    throughput<Mix<Half<CHAINS>, Fma<CHAINS>, 4>>("mix_mma_f16_sums_4fma");
    throughput<Mix<F16<CHAINS>, HalfFma<CHAINS>, 2>>("mix_mma_2fma_f16x2");
    throughput<Mix<F16<CHAINS>, HalfFma<CHAINS>, 4>>("mix_mma_4fma_f16x2");
    throughput<Mix<F16<CHAINS>, Permute<CHAINS>, 2>>("mix_mma_2prmt");
    throughput<Mix<F16<CHAINS>, Permute<CHAINS>, 4>>("mix_mma_4prmt");
    throughput<Mix<F16<CHAINS>, Exponential<CHAINS>, 1, 2>>("mix_2mma_ex2");
    throughput<Mix<F16<CHAINS>, Load4<false>, 1, 4>>("mix_4mma_ldmatrix");
    throughput<Mix<F16<CHAINS>, Load4<false>, 1, 2>>("mix_2mma_ldmatrix");
}

static void matrix_moves() {
    matrix_load<Load1>("ldmatrix_x1");
    matrix_load<Load2>("ldmatrix_x2");
    matrix_load<Load4>("ldmatrix_x4");
    matrix_load<Load4Transposed>("ldmatrix_x4_trans");
    matrix_load<Load4>("ldmatrix_x4_2way", 32);
    matrix_load<Load4>("ldmatrix_x4_8way", 128);
    matrix_load<Load4>("ldmatrix_x4_one_row", 0);
    throughput<Store4>("stmatrix_x4");
    throughput<Store4>("stmatrix_x4_2way", {0, 32});
    arithmetic<Transpose>("movmatrix");
}

typedef Copy<16, false> Streamed;
typedef Mix<Streamed, Wait<1>, 1, 8> Stream;

static void copies() {
    run<Wait<0>>("copy_nothing", "latency", {1});
    run<Mix<Copy<4, true>, Wait<0>, 1>>("copy_ca4", "latency", {1, 4, 4});
    run<Mix<Copy<16, true>, Wait<0>, 1>>("copy_ca16", "latency", {1});
    run<Mix<Streamed, Wait<0>, 1>>("copy_cg16", "latency", {1});
    throughput<Copy<4, true>>("copy_ca4", {0, 4, 4});
    throughput<Copy<8, true>>("copy_ca8", {0, 8, 8});
    throughput<Copy<16, true>>("copy_ca16");
    throughput<Copy<16, true>>("copy_ca16_2way", {0, 32});
    throughput<Stream>("copy_cg16");
    throughput<Stream>("copy_cg16_2way", {0, 32});
    throughput<Stream>("copy_cg16_rows128", {0, 16, 16, 128, 1024});
    throughput<Stream>("copy_cg16_rows128_padded", {0, 16, 16, 128, 1024, 16});
    throughput<Stream>("copy_cg16_rows64", {0, 16, 16, 64, 512});
    throughput<Stream>("copy_cg16_rows64_padded", {0, 16, 16, 64, 512, 16});
    throughput<Stream>("copy_cg16_rows32", {0, 16, 16, 32, 256});
    typedef Mix<Stream, Used<Load4<false>>, 4> Busy;
    run<Busy>("copy_cg16_4ldmatrix", "8warps", {8});
    run<Busy>("copy_cg16_rows64_4ldmatrix", "8warps", {8, 16, 16, 64, 512});
    run<Busy>("copy_cg16_rows128_padded_4ldmatrix", "8warps", {8, 16, 16, 128, 1024, 16});
}

static void whole_chip() {
    static const int sharing[][2] = {{1, 1}, {2, 1}, {4, 1}, {12, 1}, {132, 1}, {2, 66}, {11, 12}};
    for (const int *share : sharing) {
        char suffix[40];
        snprintf(suffix, sizeof suffix, "%dsharers_%dapart", share[0], share[1]);
        run<Stream>("chip_copy", suffix, {8, 16, 16, 512, 512, 0, MOST_BLOCKS, share[0], share[1]});
    }
    run<Stream>("chip_copy", "rows64", {8, 16, 16, 64, 512, 0, MOST_BLOCKS});
    run<Stream>("chip_copy", "66blocks", {8, 16, 16, 512, 512, 0, MOST_BLOCKS / 2});
}

int main(int count, char **arguments) {
    if (count > 1) wanted = arguments[1];
    cudaMalloc(&data, (MOST_BLOCKS + 1) * SPAN);
    cudaMemset(data, 0x35, (MOST_BLOCKS + 1) * SPAN);
    products();
    matrix_moves();
    copies();
    if (*wanted) whole_chip();
}
