// The queues between the hand-split path tracer's kernels. Each is a structure of arrays of 16-byte
// vectors, filled without gaps, so that a warp's accesses are contiguous.
#pragma once

#include "../common/device.cuh"
#include "../pathtracer/stages.h"

#define ALL_LANES 0xffffffffu
enum { WARP_SIZE = 32 };

// A traced ray waits for shading in the bin of the material kind that it hit, or of the misses.
enum { MISSED = MATERIAL_KINDS, BINS, NO_BIN = BINS };

typedef struct {
    Quad *origin_density, *direction_instance, *throughput_random;
} PathQueue;

typedef struct {
    Quad *origin_reach, *direction_instance, *gain;
} ShadowQueue;

typedef struct {
    Quad *hits;     // u, v, distance and triangle, at the path's place in its queue
    uint32_t *bins; // BINS lists of such places, `capacity` apart
    uint32_t capacity;
} HitQueue;

// Counters lie far apart, so that their atomics do not wait for one another in L2.
typedef struct __attribute__((aligned(256))) {
    uint32_t value;
} Counter;

// The lengths of one bounce's queues. Every bounce has its own, so one fill clears them all.
typedef struct {
    Counter bins[BINS];
    Counter claimed;                  // warps' worth of rays that have been taken for tracing
    unsigned long long paths_shadows; // two counts, so that one atomic appends to both queues
} Lengths;

DEVICE uint32_t lane_index(void) {
    return threadIdx.x % WARP_SIZE;
}
DEVICE uint32_t warp_index(void) {
    return thread_index() / WARP_SIZE;
}
DEVICE uint32_t warp_count(void) {
    return gridDim.x * (blockDim.x / WARP_SIZE);
}
DEVICE uint32_t warps_for(uint32_t items) {
    return (items + WARP_SIZE - 1) / WARP_SIZE;
}
DEVICE uint32_t rank_among(uint32_t lanes) {
    return __popc(lanes & ((1u << lane_index()) - 1));
}

// Warps start on the work of their own index, and then claim more as they finish.
DEVICE uint32_t claim_work(Lengths *lengths) {
    uint32_t claimed = lane_index() == 0 ? atomicAdd(&lengths->claimed.value, 1u) : 0;
    return warp_count() + __shfl_sync(ALL_LANES, claimed, 0);
}

// The whole warp calls this. It takes one atomic for each bin that the lanes name.
DEVICE void append_to_bin(const HitQueue *queue, Lengths *lengths, uint32_t bin, uint32_t place) {
    uint32_t peers = __match_any_sync(ALL_LANES, bin), rank = rank_among(peers), first = 0;
    if (rank == 0 && bin != NO_BIN)
        first = atomicAdd(&lengths->bins[bin].value, (uint32_t)__popc(peers));
    first = __shfl_sync(ALL_LANES, first, __ffs(peers) - 1);
    if (bin != NO_BIN) queue->bins[bin * queue->capacity + first + rank] = place;
}

typedef struct {
    uint32_t path, shadow;
} Places;

// The whole warp calls this.
DEVICE Places reserve_rays(Lengths *lengths, bool has_path, bool has_shadow) {
    uint32_t paths = __ballot_sync(ALL_LANES, has_path),
             shadows = __ballot_sync(ALL_LANES, has_shadow);
    unsigned long long first = 0, both = (unsigned long long)__popc(shadows) << 32 | __popc(paths);
    if (lane_index() == 0 && both) first = atomicAdd(&lengths->paths_shadows, both);
    first = __shfl_sync(ALL_LANES, first, 0);
    Places places = {(uint32_t)first + rank_among(paths),
                     (uint32_t)(first >> 32) + rank_among(shadows)};
    return places;
}

DEVICE void store_path(const PathQueue *queue, uint32_t place, const Path *path,
                       uint32_t instance) {
    store_quad(&queue->origin_density[place], path->ray.origin, path->density);
    store_quad(&queue->direction_instance[place], path->ray.direction, float_of(instance));
    store_quad(&queue->throughput_random[place], path->throughput, float_of(path->random));
}

DEVICE Path load_path(const PathQueue *queue, uint32_t place, uint32_t bounce, uint32_t *instance) {
    Quad origin = load_quad(&queue->origin_density[place]);
    Quad direction = load_quad(&queue->direction_instance[place]);
    Quad throughput = load_quad(&queue->throughput_random[place]);
    *instance = bits_of(direction.w);
    Path path = {
        {origin.xyz, direction.xyz}, throughput.xyz, origin.w, bits_of(throughput.w), bounce};
    return path;
}
