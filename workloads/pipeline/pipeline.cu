// Batches of rows pass through a filter, a product with a matrix of weights, and an activation.
#include <cooperative_groups.h>
#include <string.h>

#include "../common/random.h"
#include "../common/variants.cuh"

enum { KERNELS, GRAPH, FUSED, CLUSTER };
static const char *const variants[] = {"kernels", "graph", "fused", "cluster", NULL};

// A block takes one tile, with a thread for each element.
enum { WIDTH = 32, TILE_ROWS = 8, TILE = WIDTH * TILE_ROWS };

// Three taps along a row, whose ends repeat.
ANYWHERE float filtered(const float *rows, uint32_t index) {
    uint32_t column = index % WIDTH;
    float sides = rows[index - (column > 0)] + rows[index + (column < WIDTH - 1)];
    return fmaf(0.25f, sides, 0.5f * rows[index]);
}

ANYWHERE float multiplied(const float *rows, const float *weights, uint32_t index) {
    uint32_t column = index % WIDTH;
    const float *row = rows + (index - column);
    float sum = 0;
    for (uint32_t k = 0; k < WIDTH; k++) sum = fmaf(row[k], weights[k * WIDTH + column], sum);
    return sum;
}

ANYWHERE float activated(float x) {
    return x > 0 ? x : 0.125f * x;
}

// Each thread of the block gives one element of the tile, and gets that element of the product.
static __device__ __forceinline__ float multiply_tile(float element, const float *weights) {
    __shared__ float tile[TILE];
    tile[threadIdx.x] = element;
    __syncthreads();
    return multiplied(tile, weights, threadIdx.x);
}

__global__ void filter(const float *input, float *output) {
    output[thread_index()] = filtered(input, thread_index());
}

__global__ void product(const float *input, const float *weights, float *output) {
    output[thread_index()] = multiply_tile(input[thread_index()], weights);
}

__global__ void activate(const float *input, float *output) {
    output[thread_index()] = activated(input[thread_index()]);
}

__global__ void fused(const float *input, const float *weights, float *output) {
    output[thread_index()] = activated(multiply_tile(filtered(input, thread_index()), weights));
}

enum { FILTER, PRODUCT, ACTIVATION, STAGES };

// Each block of a cluster is one stage, and puts its results in the next one's shared memory. The
// cluster takes the same tile of every batch, so that three batches are under way at once.
__global__ void __cluster_dims__(STAGES)
    staged(const float *input, const float *weights, float *output, uint32_t batches) {
    __shared__ float tiles[2][TILE];
    cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
    uint32_t stage = cluster.block_rank(), own = threadIdx.x;
    float(*next)[TILE] = cluster.map_shared_rank(tiles, (stage + 1) % STAGES);
    for (uint32_t step = 0; step < batches + STAGES - 1; step++) {
        // Also the first time, since a block's memory is there only once the block has started.
        cluster.sync();
        uint32_t batch = step - stage, side = batch % 2;
        if (batch >= batches) continue;
        size_t start = ((size_t)batch * gridDim.x + blockIdx.x) / STAGES * TILE;
        if (stage == FILTER) next[side][own] = filtered(input + start, own);
        if (stage == PRODUCT) next[side][own] = multiplied(tiles[side], weights, own);
        if (stage == ACTIVATION) output[start + own] = activated(tiles[side][own]);
    }
}

typedef struct {
    uint32_t tiles, batches;
    float *input, *weights, *between[2], *output;
} Pipeline;

static void queue_batches(const Pipeline *pipeline, bool is_fused, cudaStream_t stream) {
    uint32_t tiles = pipeline->tiles;
    for (size_t batch = 0; batch < pipeline->batches; batch++) {
        float *input = pipeline->input + batch * tiles * TILE,
              *output = pipeline->output + batch * tiles * TILE;
        if (is_fused) {
            fused<<<tiles, TILE, 0, stream>>>(input, pipeline->weights, output);
            continue;
        }
        filter<<<tiles, TILE, 0, stream>>>(input, pipeline->between[0]);
        product<<<tiles, TILE, 0, stream>>>(pipeline->between[0], pipeline->weights,
                                            pipeline->between[1]);
        activate<<<tiles, TILE, 0, stream>>>(pipeline->between[1], output);
    }
}

static cudaGraphExec_t capture_batches(const Pipeline *pipeline) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    queue_batches(pipeline, false, stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

static float *random_numbers(size_t count, Random random) {
    float *numbers = (float *)resize(NULL, count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) numbers[i] = 2 * random_unit(&random) - 1;
    return numbers;
}

static bool matches_host(const float *input, const float *weights, const float *output,
                         size_t count) {
    float row[WIDTH];
    for (size_t start = 0; start < count; start += WIDTH) {
        for (uint32_t i = 0; i < WIDTH; i++) row[i] = filtered(input + start, i);
        for (uint32_t i = 0; i < WIDTH; i++)
            if (output[start + i] != activated(multiplied(row, weights, i))) return false;
    }
    return true;
}

int main(int argc, char **argv) {
    Options options = {};
    Trial trial;
    Pipeline pipeline = {128, 8};
    trial_options(&options, &trial, variants);
    option_number(&options, "tiles", &pipeline.tiles, 1, 1 << 18, "Tiles of 8 rows in a batch");
    option_number(&options, "batches", &pipeline.batches, 1, 1000, "Batches, one after another");
    options_parse(&options, argc, argv);

    size_t batch_size = (size_t)pipeline.tiles * TILE, count = batch_size * pipeline.batches;
    float *input = random_numbers(count, 1), *weights = random_numbers(WIDTH * WIDTH, 2);
    pipeline.input = (float *)device_copy_of(input, count, sizeof(float));
    pipeline.weights = (float *)device_copy_of(weights, WIDTH * WIDTH, sizeof(float));
    pipeline.output = (float *)device_allocate(count, sizeof(float));
    for (float *&buffer : pipeline.between)
        buffer = (float *)device_allocate(batch_size, sizeof(float));

    cudaGraphExec_t graph = trial.variant == GRAPH ? capture_batches(&pipeline) : NULL;
    trial_run(&trial, [&] {
        if (graph)
            CHECK(cudaGraphLaunch(graph, trial.stream));
        else if (trial.variant == CLUSTER)
            staged<<<pipeline.tiles * STAGES, TILE, 0, trial.stream>>>(
                pipeline.input, pipeline.weights, pipeline.output, pipeline.batches);
        else
            queue_batches(&pipeline, trial.variant == FUSED, trial.stream);
    });
    printf("%zu rows of %d\n", count / WIDTH, WIDTH);
    return trial_verdict(matches_host(input, weights, host_copy_of(pipeline.output, count), count));
}
