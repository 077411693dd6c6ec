// The parallel patterns of a first course, written as students write them: a blur, a merge, a
// breadth-first search, a single-pass sum, and option prices.
#include <algorithm>
#include <queue>
#include <vector>

#include "expect.h"

struct Image {
    uchar4 *pixels;
    size_t pitch;
    int width, height;
    __host__ __device__ uchar4 &at(int x, int y) const {
        x = min(max(x, 0), width - 1), y = min(max(y, 0), height - 1);
        return ((uchar4 *)((char *)pixels + y * pitch))[x];
    }
};

__host__ __device__ uchar4 blurred(const Image &image, int x, int y) {
    float3 sum = make_float3(0, 0, 0);
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            uchar4 pixel = image.at(x + dx, y + dy);
            float weight = (2 - abs(dx)) * (2 - abs(dy)) / 16.0F;
            sum.x += weight * pixel.x, sum.y += weight * pixel.y, sum.z += weight * pixel.z;
        }
    }
    return make_uchar4(sum.x, roundf(sum.y), ceilf(sum.z), 255);
}

__global__ void blur(Image in, Image out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < in.width && y < in.height) out.at(x, y) = blurred(in, x, y);
}

static void check_blur() {
    enum { WIDTH = 37, HEIGHT = 21, ROW = WIDTH * sizeof(uchar4) };
    std::vector<uchar4> source(WIDTH * HEIGHT), result(WIDTH * HEIGHT);
    for (uchar4 &pixel : source) pixel = make_uchar4(rand(), rand(), rand(), 0);
    Image host = {source.data(), ROW, WIDTH, HEIGHT}, in = host, out = host;
    cudaMallocPitch(&in.pixels, &in.pitch, ROW, HEIGHT);
    cudaMallocPitch(&out.pixels, &out.pitch, ROW, HEIGHT);
    cudaMemcpy2D(in.pixels, in.pitch, host.pixels, ROW, ROW, HEIGHT, cudaMemcpyHostToDevice);
    blur<<<dim3(ceil(WIDTH / 16.0), ceil(HEIGHT / 16.0)), dim3(16, 16)>>>(in, out);
    cudaMemcpy2D(result.data(), ROW, out.pixels, out.pitch, ROW, HEIGHT, cudaMemcpyDeviceToHost);
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        uchar4 right = blurred(host, i % WIDTH, i / WIDTH);
        EXPECT(memcmp(&result[i], &right, sizeof right) == 0);
    }
}

// How many of the first `rank` merged items come from `a`.
__device__ int co_rank(int rank, const short *a, const short *b, int count) {
    int low = max(0, rank - count), high = min(rank, count);
    while (low < high) {
        int middle = (low + high) / 2;
        if (a[middle] <= b[rank - middle - 1])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

__global__ void merge(const short *a, const short *b, short *merged, int count) {
    int each = ceilf(2.0F * count / blockDim.x), first = min(threadIdx.x * each, 2 * count);
    int i = co_rank(first, a, b, count), j = first - i;
    for (int k = first; k < min(first + each, 2 * count); k++)
        merged[k] = j == count || (i < count && a[i] <= b[j]) ? a[i++] : b[j++];
}

static void check_merge() {
    enum { COUNT = 333 };
    short *items = managed_array<short>(2 * COUNT), *merged = managed_array<short>(2 * COUNT);
    std::generate_n(items, 2 * COUNT, [] { return rand() % 200 - 100; });
    std::sort(items, items + COUNT);
    std::sort(items + COUNT, items + 2 * COUNT);
    merge<<<1, 100>>>(items, items + COUNT, merged, COUNT);
    cudaDeviceSynchronize();
    std::sort(items, items + 2 * COUNT);
    EXPECT(std::equal(items, items + 2 * COUNT, merged));
}

enum { NODES = 500, DEGREE = 3 };
__device__ bool changed;

__global__ void expand(const int (*edges)[DEGREE], int *levels, int level) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    if (node >= NODES || levels[node] != level) return;
    for (int next : edges[node])
        if (atomicCAS(&levels[next], -1, level + 1) == -1) changed = true;
}

static void check_search() {
    auto edges = managed_array<int[DEGREE]>(NODES);
    int *levels = managed_array<int>(NODES);
    std::generate_n(*edges, NODES * DEGREE, [] { return rand() % NODES; });
    std::vector<int> right(NODES, -1);
    right[0] = 0;
    std::copy(right.begin(), right.end(), levels);
    for (std::queue<int> open({0}); !open.empty(); open.pop())
        for (int next : edges[open.front()])
            if (right[next] < 0) right[next] = right[open.front()] + 1, open.push(next);
    bool more = true;
    for (int level = 0; more; level++) {
        more = false;
        cudaMemcpyToSymbol(changed, &more, sizeof more);
        expand<<<(NODES + 127) / 128, 128>>>(edges, levels, level);
        cudaMemcpyFromSymbol(&more, changed, sizeof more);
    }
    EXPECT(std::equal(right.begin(), right.end(), levels));
}

template <class Real> __host__ __device__ Real call_price(Real spot, Real years) {
    Real strike = 50, rate = 0.02, spread = Real(0.3) * sqrt(years);
    Real d = (log(spot / strike) + rate * years) / spread + spread / 2;
    return spot * normcdf(d) - strike * exp(-rate * years) * normcdf(d - spread);
}

__device__ unsigned int finished_blocks;

// The last block to finish adds up the blocks' sums.
__global__ void total_price(volatile double *sums) {
    __shared__ float by_warp[4];
    float price = call_price<float>(30 + threadIdx.x / 4.0F, 1 + blockIdx.x);
    for (int offset = warpSize / 2; offset; offset /= 2)
        price += __shfl_down_sync(0xffffffff, price, offset);
    if (threadIdx.x % warpSize == 0) by_warp[threadIdx.x / warpSize] = price;
    __syncthreads();
    if (threadIdx.x) return;
    sums[blockIdx.x] = by_warp[0] + by_warp[1] + by_warp[2] + by_warp[3];
    __threadfence();
    if (atomicInc(&finished_blocks, gridDim.x) != gridDim.x - 1) return;
    for (int block = 1; block < gridDim.x; block++) sums[0] = sums[0] + sums[block];
}

static void check_prices() {
    double *sums = managed_array<double>(10), right = 0;
    total_price<<<10, 128>>>(sums);
    cudaDeviceSynchronize();
    for (int i = 0; i < 10 * 128; i++) right += call_price<double>(30 + i % 128 / 4.0, 1 + i / 128);
    EXPECT(fabs(sums[0] / right - 1) < 1e-5);
}

int main() {
    check_blur();
    check_merge();
    check_search();
    check_prices();
    return verdict();
}
