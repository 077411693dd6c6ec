// Correct code that reads unwritten or racy bytes: loads that a compiler hoists out of their
// guards, and the padding of structs on its way through every kind of memory. It prints ok.
#include <cstdio>

const int N = 64;

__global__ void relay(int *out, int rounds) {
    __shared__ int note;
    int t = threadIdx.x, mine = out[t];
    for (int round = 0; round < rounds; round++)
        if (t == 0) {
            out[N + round] = mine + round;
            note = 3 * mine + round;
        }
    out[t] = t == 0 ? note : mine;
}

__global__ void carry_on(int *values, int count) {
    __shared__ int carry;
    for (int base = 0; base < count; base += N) {
        int value = values[base + threadIdx.x];
        if (threadIdx.x == 0 && base > 0) value += carry;
        values[base + threadIdx.x] = value;
        __syncthreads();
        if (threadIdx.x == N - 1) carry = value;
        __syncthreads();
    }
}

// nvcc makes this of `wanted && flags[0] != 0`. Nothing has written the flags.
__global__ void short_circuit(int *out, const int *flags, int wanted) {
    int both;
    asm("{ .reg .pred p, q; setp.ne.s32 p, %1, 0; setp.ne.and.s32 q, %2, 0, p; selp.s32 %0, 1, 0, "
        "q; }"
        : "=r"(both)
        : "r"(flags[0]), "r"(wanted));
    if (both) out[threadIdx.x] = 0;
}

struct Small {
    int key;
    bool tag;
};

struct Gapped {
    char kind;
    double weight;
    int key;
};

struct alignas(32) Aligned {
    float x, y, z;
    int key;
};

struct Large {
    char kind;
    double weights[40];
    int key;
};

__device__ void fill(Small &item, int t) {
    item.key = t, item.tag = t & 1;
}
__device__ void fill(Gapped &item, int t) {
    item.kind = 1, item.weight = t, item.key = t;
}
__device__ void fill(Aligned &item, int t) {
    item.x = item.y = item.z = 0.5f * t, item.key = t;
}
__device__ void fill(Large &item, int t) {
    item.kind = 2, item.weights[0] = t, item.key = t;
}

template <typename Item> __device__ __noinline__ Item smaller(Item a, Item b) {
    return a.key < b.key ? a : b;
}

template <typename Item> __global__ void make(Item *out) {
    __shared__ Item staged[N];
    fill(staged[threadIdx.x], threadIdx.x);
    __syncthreads();
    out[threadIdx.x] = staged[N - 1 - threadIdx.x];
}

template <typename Item> __global__ void copy_words(Item *out, const Item *in) {
    for (unsigned i = threadIdx.x; i < N * sizeof(Item) / 4; i += N)
        ((int *)out)[i] = ((const int *)in)[i];
}

template <typename Item> __global__ void choose(Item *out, const Item *in, int pick) {
    Item own[2] = {in[threadIdx.x], in[N - 1 - threadIdx.x]};
    out[threadIdx.x] = smaller(own[pick], own[1 - pick]);
}

template <typename Item> static bool survives_copies() {
    static Item host[N];
    Item *a, *b, *managed;
    cudaMalloc(&a, sizeof host);
    cudaMalloc(&b, sizeof host);
    cudaMallocManaged(&managed, sizeof host);
    make<<<1, N>>>(a);
    cudaMemcpy(host, a, sizeof host, cudaMemcpyDeviceToHost);
    cudaMemcpy(b, a, sizeof host, cudaMemcpyDeviceToDevice);
    copy_words<<<1, N>>>(a, b);
    choose<<<1, N>>>(b, a, 1);
    choose<<<1, N>>>(managed, b, 0);
    cudaMemcpy(host, b, sizeof host, cudaMemcpyDeviceToHost);
    return host[3].key == 3 && host[N - 4].key == 3 && managed[5].key == 5;
}

int main() {
    int *values, *flags, first;
    cudaMalloc(&flags, sizeof(int));
    cudaMalloc(&values, 2 * N * sizeof(int));
    cudaMemset(values, 0, 2 * N * sizeof(int));
    relay<<<1, N>>>(values, 8);
    carry_on<<<1, N>>>(values, 2 * N);
    short_circuit<<<1, N>>>(values, flags, 0);
    cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost);
    bool is_right = first == 7 && survives_copies<Small>() && survives_copies<Gapped>() &&
                    survives_copies<Aligned>() && survives_copies<Large>();
    puts(is_right ? "ok" : "wrong");
}
