// Launches for Nsight Compute to profile, each with one kind of traffic. It prints their names.
#include <initializer_list>

#include "../fresh/programs/harness.h"

enum { SMS = 132, BLOCK = 256, MB = 1 << 18, PITCH = 8192 }; // MB and PITCH count words

#define LAUNCH(name, number) printf(name "\n", (int)(number)),

__constant__ int table[16384];

__device__ uint32_t thread_index(void) {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ uint32_t mix(uint32_t x) {
    x = (x ^ x >> 16) * 0x7feb352dU;
    x = (x ^ x >> 15) * 0x846ca68bU;
    return x ^ x >> 16;
}

// All data is zeros, so this only keeps a load from being dropped.
__device__ void use(uint32_t *data, uint32_t value) {
    if (value) *data = value;
}

__global__ void copy(uint32_t *to, const uint32_t *from) {
    to[thread_index()] = from[thread_index()];
}

__global__ void move(uint4 *to, const uint4 *from) {
    to[thread_index()] = from[thread_index()];
}

__global__ void fill(uint4 *data) {
    data[thread_index()] = uint4{};
}

__global__ void strided_stores(uint32_t *data, uint32_t stride) {
    data[thread_index() * stride] = 0;
}

// Runs of 16 << shift bytes, in a shuffled order over 256 MB.
__global__ void chunks(uint4 *data, uint32_t shift, bool writes) {
    uint32_t bits = 24 - shift, mask = (1U << bits) - 1;
    uint32_t chunk = (thread_index() >> shift) * 2654435761U & mask;
    chunk = (chunk ^ chunk >> bits / 2) * 0x846ca68bU & mask;
    uint4 *place = data + (chunk << shift | (thread_index() & ((1U << shift) - 1)));
    if (writes)
        *place = uint4{};
    else
        use(&data->x, place->x | place->w);
}

__global__ void tiles(uint32_t *data, bool updates) {
    uint32_t row = blockIdx.y * blockDim.y + threadIdx.y,
             *place = data + row * PITCH + thread_index();
    uint32_t value = *place;
    if (updates || value) *place = 2 * value;
}

// Each warp stores eight words in a row to each of some lines, 64 times over.
__global__ void field_stores(uint32_t *data, uint32_t lines) {
    if (threadIdx.x >= lines) return;
#pragma unroll 1
    for (int round = 0; round < 64; round++)
        for (int i = 0; i < 8; i++)
            asm volatile("st.global.u32 [%0], 0;" ::"l"(
                data + (blockIdx.x * 16 + round % 16) * 1024 + threadIdx.x * 32 + i));
}

// All blocks go through one window of L2, each `skew` elements after the one before.
__global__ void __launch_bounds__(1024) shared_stream(uint4 *data, uint32_t mask, uint32_t skew) {
    uint32_t sum = 0;
#pragma unroll 8
    for (uint32_t i = 0; i < 128; i++) {
        uint4 value = __ldcg(data + ((blockIdx.x * skew + i * 1024 + threadIdx.x) & mask));
        sum |= value.x | value.y | value.z | value.w;
    }
    use(&data->x, sum);
}

// Each warp's first `lanes` add to one word, or to random ones under a mask.
template <class T, bool RETURNS> __global__ void add(T *data, uint32_t lanes, uint32_t mask) {
    if (threadIdx.x % 32 >= lanes) return;
    T old = atomicAdd(data + (mix(thread_index()) & mask), (T)(threadIdx.x / BLOCK));
    if (RETURNS) use((uint32_t *)data, old);
}

__global__ void constants(uint32_t *data, int step) {
    int at = threadIdx.x / BLOCK;
#pragma unroll 1
    for (int i = 0; i < 32; i++) at += step + table[at];
    use(data, at < 0);
}

int main(void) {
    uint32_t *data;
    check(cudaMalloc(&data, 256 * MB * sizeof *data));
    check(cudaMemset(data, 0, 256 * MB * sizeof *data));
    uint4 *vectors = (uint4 *)data;
    for (int threads : {256, 1024}) LAUNCH("copy_%dthreads", threads)
    copy<<<64 * MB / threads, threads>>>(data + 64 * MB, data);
    // L2 takes these writes without DRAM, so the link between its halves is the limit.
    for (int mb : {8, 16})
        LAUNCH("move_%dMB", mb) move<<<mb * MB / 4 / BLOCK, BLOCK>>>(vectors + 16 * MB, vectors);
    for (int mb : {24, 32, 64})
        LAUNCH("write_%dMB", mb) fill<<<mb * MB / 4 / BLOCK, BLOCK>>>(vectors);
    for (int mb : {8, 128})
        LAUNCH("partial_%dMB", mb) strided_stores<<<mb * MB / 8 / BLOCK, BLOCK>>>(data, 8);
    for (int shift : {1, 2, 3, 8}) {
        LAUNCH("chunk_read_%d", 16 << shift) chunks<<<16384, BLOCK>>>(vectors, shift, false);
        LAUNCH("chunk_write_%d", 16 << shift) chunks<<<32768, BLOCK>>>(vectors, shift, true);
    }
    for (int width : {16, 32}) {
        dim3 block(width, BLOCK / width), grid(PITCH / width, 2048 / block.y);
        LAUNCH("tile_read_%d", width) tiles<<<grid, block>>>(data, false);
        LAUNCH("tile_update_%d", width) tiles<<<grid, block>>>(data, true);
    }
    for (int lines : {8, 24, 32})
        LAUNCH("store_merge_%dlines", lines) field_stores<<<SMS, 32>>>(data, lines);
    LAUNCH("shared_stream_%dB", 512) shared_stream<<<SMS, 1024>>>(vectors, 31, 0);
    for (int skew : {0, 1024, 7936})
        LAUNCH("shared_stream_skew%d", skew) shared_stream<<<SMS, 1024>>>(vectors, MB - 1, skew);
    for (int lanes : {1, 32}) {
        LAUNCH("hot_red_%dlanes", lanes) add<uint32_t, false><<<1024, BLOCK>>>(data, lanes, 0);
        LAUNCH("hot_atom_%dlanes", lanes) add<uint32_t, true><<<1024, BLOCK>>>(data, lanes, 0);
        LAUNCH("hot_float_%dlanes", lanes)
        add<float, false><<<1024, BLOCK>>>((float *)data, lanes, 0);
    }
    for (int mb : {4, 32}) {
        LAUNCH("scatter_red_%dMB", mb)
        add<uint32_t, false><<<16384, BLOCK>>>(data, 32, mb * MB - 1);
        LAUNCH("scatter_atom_%dMB", mb)
        add<uint32_t, true><<<16384, BLOCK>>>(data, 32, mb * MB - 1);
    }
    for (int bytes : {64, 256, 1024})
        LAUNCH("cold_constants_%dB_apart", bytes) constants<<<1, 32>>>(data, bytes / 4);
    check(cudaDeviceSynchronize());
    return 0;
}
