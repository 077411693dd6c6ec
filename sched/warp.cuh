// Warp-wide steps that the schedulers' kernels share. All 32 lanes call each of them together.
//
// The kernels say `#pragma nounroll`, because clang 14 leaves `#pragma unroll 1` out of the PTX.
#pragma once

#define WARP_FUNCTION static __device__ __forceinline__

static const unsigned all_lanes = ~0U;

WARP_FUNCTION unsigned lane_index(void) {
    return threadIdx.x % 32;
}

// How many of these lanes come before the caller.
WARP_FUNCTION unsigned rank_among(unsigned lanes) {
    return __popc(lanes & ((1U << lane_index()) - 1));
}

// Gives each lane that wants one a number of its own from `counter`, with one atomic for the warp.
WARP_FUNCTION unsigned take_number(unsigned *counter, bool wanted) {
    unsigned lanes = __ballot_sync(all_lanes, wanted), first = 0;
    if (lane_index() == 0 && lanes) first = atomicAdd(counter, __popc(lanes));
    return __shfl_sync(all_lanes, first, 0) + rank_among(lanes);
}
