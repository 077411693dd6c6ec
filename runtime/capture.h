// Stream capture: work that is given to a capturing stream becomes a node of a graph.
#pragma once

#include "runtime/work.h"

typedef struct Capture Capture;

// A place in a capture: the nodes that later work depends on. `capture` is NULL outside one.
typedef struct {
    Capture *capture;
    IndexVector nodes;
} CapturePoint;

// False for a handle that names no stream.
bool is_capturing(cudaStream_t stream);

// These three take a stream that is capturing.
cudaError_t capture_work(cudaStream_t stream, const Work *work);
CapturePoint capture_point(cudaStream_t stream);
// Spoils its capture, as CUDA does when a call cannot be captured, and returns `error`.
cudaError_t capture_spoil(cudaStream_t stream, cudaError_t error, const char *reason);

// Makes any stream wait for a point of a capture, and so take part in it.
cudaError_t capture_join(cudaStream_t stream, CapturePoint point);

// Fails if waiting for every stream, or for those that hold up the legacy one, would wait for a
// capture.
cudaError_t capture_require_none(bool only_blocking);

void captures_reset(void);
