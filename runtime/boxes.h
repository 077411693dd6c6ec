// What copies and fills share. Each works on a box of bytes: one row for the plain calls, one slice
// for the 2D ones.
#pragma once

#include "runtime/memory.h"
#include "runtime/work.h"

// How a call is ordered: in which stream, and whether it may return before its work is done.
typedef struct {
    cudaStream_t stream;
    bool is_async;
    Work *description; // if this is set, the call is only checked, and described there
} Queuing;

#define BLOCKING ((Queuing){NULL, false, NULL})

static inline Queuing queued(cudaStream_t stream) {
    return (Queuing){stream, true, NULL};
}

bool is_for_graph(Queuing queuing);
cudaError_t give_to_graph(Queuing queuing, Work work);

static inline bool is_empty(struct cudaExtent extent) {
    return !extent.width || !extent.height || !extent.depth;
}

// The part of a pitched allocation that starts at `position`.
cudaError_t box_at(struct cudaPitchedPtr pitched, struct cudaPos position, struct cudaExtent extent,
                   Box *box);

// Finds what the box lies in, and checks that it ends there. `role` names it in the reason.
cudaError_t box_locate(const char *role, Box box, struct cudaExtent extent, bool must_be_known,
                       Place *place);

// runtime/copies.c
cudaError_t copy_box(Box to, Box from, struct cudaExtent extent, enum cudaMemcpyKind kind,
                     Queuing queuing);
