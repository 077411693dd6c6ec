// Streams and events. The device's streams are independent, so the rules of CUDA's legacy default
// stream are kept here, with events.
#pragma once

#include "runtime/context.h"

enum { LEGACY_STREAM = 0 };

// While this is set, stream 0 means the calling thread's own default stream.
extern _Thread_local bool default_stream_is_per_thread;

// Finds the device's stream for a piece of work, and first makes it wait as the legacy rules ask.
cudaError_t streams_begin_work(cudaStream_t handle, HdStream *number);

cudaError_t streams_create(cudaStream_t *handle, unsigned flags, int priority);
cudaError_t streams_destroy(cudaStream_t handle);

// Finds the device's stream, and whether the legacy stream waits for it.
cudaError_t streams_identify(cudaStream_t handle, HdStream *number, bool *is_blocking);

// Checks the handle alone.
cudaError_t streams_require(cudaStream_t handle);

// Waits for the work that a stream has now.
cudaError_t streams_finish(HdStream stream);

// Whether the program has made a stream of its own.
bool streams_are_several(void);

void streams_reset(void);
void events_reset(void);

// CUDA 12.8's name for cudaEventElapsedTime.
cudaError_t cudaEventElapsedTime_v2(float *milliseconds, cudaEvent_t start, cudaEvent_t end);
