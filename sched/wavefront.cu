// The wavefront scheduler's kernels: one for each subroutine, and those that group the pool's slots
// into a queue for each token and compact the pool.
#include "heddle/hooks.h"
#include "sched/warp.cuh"
#include "sched/wavefront.h"

// A count for each token, or for each warp and token.
extern __shared__ unsigned heddle_counts[];

WARP_FUNCTION unsigned thread_index(void) {
    return blockIdx.x * WAVEFRONT_THREADS + threadIdx.x;
}

WARP_FUNCTION HdFrame frame_in(unsigned *frames, unsigned slot) {
    return hd_global_frame(hd_constant(WAVEFRONT_LAYOUT), frames, slot);
}

extern "C" __global__ void heddle_wavefront_start(WavefrontRun run) {
    unsigned index = thread_index();
    if (index >= run.count) return;
    unsigned slot = run.queue ? run.queue[index] : run.first_slot + index;
    run.tokens[slot] = hd_start(run.first_id + index, frame_in(run.frames, slot));
}

extern "C" __global__ void heddle_wavefront_resume(WavefrontRun run) {
    unsigned index = thread_index();
    if (index >= run.count) return;
    unsigned slot = run.queue[index];
    run.tokens[slot] = hd_resume(hd_constant(WAVEFRONT_TOKEN), frame_in(run.frames, slot));
}

// A thread's slots in a tile. Each warp takes a run of them, so that order is kept.
typedef struct {
    unsigned first;
    unsigned tokens[GROUP_STEPS]; // hd_token_count() beyond the pool's extent
    unsigned ranks[GROUP_STEPS];  // among the warp's slots with that token
} Tile;

// Reads a tile, and adds its tokens to the warp's own `counts`.
WARP_FUNCTION Tile rank_tile(const WavefrontGroup &group, unsigned start, unsigned *counts) {
    Tile tile;
    tile.first = start + threadIdx.x / 32 * 32 * GROUP_STEPS + lane_index();
#pragma unroll
    for (unsigned i = 0; i < GROUP_STEPS; i++) {
        unsigned slot = tile.first + 32 * i;
        tile.tokens[i] = slot < group.extent ? group.tokens[slot] : hd_token_count();
    }
#pragma unroll
    for (unsigned i = 0; i < GROUP_STEPS; i++) {
        unsigned peers = __match_any_sync(all_lanes, tile.tokens[i]);
        unsigned rank = rank_among(peers), earlier = counts[tile.tokens[i]];
        __syncwarp();
        if (rank == 0) counts[tile.tokens[i]] = earlier + __popc(peers);
        __syncwarp();
        tile.ranks[i] = earlier + rank;
    }
    return tile;
}

WARP_FUNCTION unsigned *warp_counts(unsigned warp) {
    return heddle_counts + warp * (hd_token_count() + 1);
}

WARP_FUNCTION unsigned *cleared_counts(void) {
    unsigned *counts = warp_counts(threadIdx.x / 32);
    __syncwarp();
#pragma unroll 1
    for (unsigned first = 0; first <= hd_token_count(); first += 32)
        if (first + lane_index() <= hd_token_count()) counts[first + lane_index()] = 0;
    __syncwarp();
    return counts;
}

// Thread t looks after token t in these two.
WARP_FUNCTION unsigned block_count(void) {
    unsigned sum = 0;
    for (unsigned warp = 0; warp < GROUP_WARPS; warp++) sum += warp_counts(warp)[threadIdx.x];
    return sum;
}

// Turns each warp's count into its place in the queue, and returns the place after them all.
WARP_FUNCTION unsigned place_warps(unsigned place) {
    for (unsigned warp = 0; warp < GROUP_WARPS; warp++) {
        unsigned count = warp_counts(warp)[threadIdx.x];
        warp_counts(warp)[threadIdx.x] = place;
        place += count;
    }
    return place;
}

WARP_FUNCTION void enqueue_tile(const WavefrontGroup &group, const Tile &tile,
                                const unsigned *places) {
#pragma unroll
    for (unsigned i = 0; i < GROUP_STEPS; i++) {
        unsigned token = tile.tokens[i];
        if (token < hd_token_count())
            group.queues[(size_t)token * group.capacity + (places[token] + tile.ranks[i])] =
                tile.first + 32 * i;
    }
}

// queues=count: each block claims room in each queue with one atomic.
extern "C" __global__ void heddle_wavefront_count(WavefrontGroup group) {
    unsigned *counts = cleared_counts();
    Tile tile = rank_tile(group, blockIdx.x * GROUP_TILE, counts);
    __syncthreads();
    if (threadIdx.x < hd_token_count()) {
        unsigned count = block_count();
        if (count) place_warps(atomicAdd(&group.lengths[threadIdx.x], count));
        if (blockIdx.x == 0) group.other[threadIdx.x] = 0;
    }
    __syncthreads();
    enqueue_tile(group, tile, counts);
}

// queues=sort is a stable multi-split. This first half counts each block's tokens.
extern "C" __global__ void heddle_wavefront_tally(WavefrontGroup group) {
    unsigned *counts = cleared_counts(), start = blockIdx.x * group.block_slots;
#pragma unroll 1
    for (unsigned done = 0; done < group.block_slots; done += GROUP_TILE)
        rank_tile(group, start + done, counts);
    __syncthreads();
    if (threadIdx.x < hd_token_count())
        group.other[threadIdx.x * gridDim.x + blockIdx.x] = block_count();
}

extern "C" __global__ void heddle_wavefront_scatter(WavefrontGroup group) {
    unsigned *places = warp_counts(GROUP_WARPS), start = blockIdx.x * group.block_slots;
#pragma unroll 1
    for (unsigned token = threadIdx.x / 32; token < hd_token_count(); token += GROUP_WARPS) {
        unsigned sum = 0;
#pragma unroll 1
        for (unsigned block = lane_index(); block < blockIdx.x; block += 32)
            sum += group.other[token * gridDim.x + block];
        sum = __reduce_add_sync(all_lanes, sum);
        if (lane_index() == 0) places[token] = sum;
    }
#pragma unroll 1
    for (unsigned done = 0; done < group.block_slots; done += GROUP_TILE) {
        unsigned *counts = cleared_counts();
        Tile tile = rank_tile(group, start + done, counts);
        __syncthreads();
        if (threadIdx.x < hd_token_count()) places[threadIdx.x] = place_warps(places[threadIdx.x]);
        __syncthreads();
        enqueue_tile(group, tile, counts);
    }
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x < hd_token_count())
        group.lengths[threadIdx.x] = places[threadIdx.x];
}

// Compaction moves only the frames that lie beyond the first `live` slots, into the holes there.
extern "C" __global__ void heddle_wavefront_find_holes(WavefrontCompact compact) {
    unsigned slot = thread_index();
    bool is_hole = slot < compact.live && compact.tokens[slot] == 0;
    unsigned number = take_number(&compact.counters[0], is_hole);
    if (is_hole) compact.holes[number] = slot;
}

extern "C" __global__ void heddle_wavefront_fill_holes(WavefrontCompact compact) {
    unsigned slot = compact.live + thread_index();
    unsigned token = slot < compact.extent ? compact.tokens[slot] : 0;
    unsigned number = take_number(&compact.counters[1], token != 0);
    if (token == 0) return;
    unsigned hole = compact.holes[number];
    hd_move(token, frame_in(compact.frames, slot), frame_in(compact.frames, hole));
    compact.tokens[hole] = token;
}
