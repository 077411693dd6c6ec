// NVTX's simple marks and ranges. As when no NVIDIA profiler is attached, they do nothing.
#pragma once

#include <stdint.h>

typedef uint64_t nvtxRangeId_t;

// clang-format off
static inline void nvtxMarkA(const char *message) { (void)message; }
static inline int nvtxRangePushA(const char *message) { (void)message; return -2; }
static inline int nvtxRangePop(void) { return -2; }
static inline nvtxRangeId_t nvtxRangeStartA(const char *message) { (void)message; return 0; }
static inline void nvtxRangeEnd(nvtxRangeId_t range) { (void)range; }
// clang-format on

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
