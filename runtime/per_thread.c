// The entry points of programs built with `nvcc --default-stream per-thread`. Each is the plain
// call with stream 0 standing for the calling thread's own stream.
#include "runtime/launch.h"
#include "runtime/streams.h"

// PER_THREAD(call, suffix, the types of its parameters) defines call_suffix.
#define PER_THREAD(call, suffix, ...)                                                              \
    __typeof__(call) call##_##suffix;                                                              \
    cudaError_t call##_##suffix(BY_COUNT(PARAMETERS, __VA_ARGS__)(__VA_ARGS__)) {                  \
        default_stream_is_per_thread = true;                                                       \
        cudaError_t result = call(BY_COUNT(ARGUMENTS, __VA_ARGS__));                               \
        default_stream_is_per_thread = false;                                                      \
        return result;                                                                             \
    }

// clang-format off
#define NINTH(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define BY_COUNT(M, ...) NINTH(__VA_ARGS__, M##_8, M##_7, M##_6, M##_5, M##_4, M##_3, M##_2, M##_1, 0)
#define PARAMETERS_1(Type) Type a
#define PARAMETERS_2(Type, ...) Type b, PARAMETERS_1(__VA_ARGS__)
#define PARAMETERS_3(Type, ...) Type c, PARAMETERS_2(__VA_ARGS__)
#define PARAMETERS_4(Type, ...) Type d, PARAMETERS_3(__VA_ARGS__)
#define PARAMETERS_5(Type, ...) Type e, PARAMETERS_4(__VA_ARGS__)
#define PARAMETERS_6(Type, ...) Type f, PARAMETERS_5(__VA_ARGS__)
#define PARAMETERS_7(Type, ...) Type g, PARAMETERS_6(__VA_ARGS__)
#define PARAMETERS_8(Type, ...) Type h, PARAMETERS_7(__VA_ARGS__)
#define ARGUMENTS_1 a
#define ARGUMENTS_2 b, ARGUMENTS_1
#define ARGUMENTS_3 c, ARGUMENTS_2
#define ARGUMENTS_4 d, ARGUMENTS_3
#define ARGUMENTS_5 e, ARGUMENTS_4
#define ARGUMENTS_6 f, ARGUMENTS_5
#define ARGUMENTS_7 g, ARGUMENTS_6
#define ARGUMENTS_8 h, ARGUMENTS_7

typedef enum cudaMemcpyKind Kind;

PER_THREAD(cudaMemcpy, ptds, void *, const void *, size_t, Kind)
PER_THREAD(cudaMemcpy2D, ptds, void *, size_t, const void *, size_t, size_t, size_t, Kind)
PER_THREAD(cudaMemcpy3D, ptds, const struct cudaMemcpy3DParms *)
PER_THREAD(cudaMemcpyToSymbol, ptds, const void *, const void *, size_t, size_t, Kind)
PER_THREAD(cudaMemcpyFromSymbol, ptds, void *, const void *, size_t, size_t, Kind)
PER_THREAD(cudaMemset, ptds, void *, int, size_t)
PER_THREAD(cudaMemset2D, ptds, void *, size_t, int, size_t, size_t)
PER_THREAD(cudaMemset3D, ptds, struct cudaPitchedPtr, int, struct cudaExtent)

PER_THREAD(cudaMemcpyAsync, ptsz, void *, const void *, size_t, Kind, cudaStream_t)
PER_THREAD(cudaMemcpy2DAsync, ptsz, void *, size_t, const void *, size_t, size_t, size_t, Kind, cudaStream_t)
PER_THREAD(cudaMemcpy3DAsync, ptsz, const struct cudaMemcpy3DParms *, cudaStream_t)
PER_THREAD(cudaMemcpyToSymbolAsync, ptsz, const void *, const void *, size_t, size_t, Kind, cudaStream_t)
PER_THREAD(cudaMemcpyFromSymbolAsync, ptsz, void *, const void *, size_t, size_t, Kind, cudaStream_t)
PER_THREAD(cudaMemsetAsync, ptsz, void *, int, size_t, cudaStream_t)
PER_THREAD(cudaMemset2DAsync, ptsz, void *, size_t, int, size_t, size_t, cudaStream_t)
PER_THREAD(cudaMemset3DAsync, ptsz, struct cudaPitchedPtr, int, struct cudaExtent, cudaStream_t)
PER_THREAD(cudaMallocAsync, ptsz, void **, size_t, cudaStream_t)
PER_THREAD(cudaMallocFromPoolAsync, ptsz, void **, size_t, cudaMemPool_t, cudaStream_t)
PER_THREAD(cudaFreeAsync, ptsz, void *, cudaStream_t)
PER_THREAD(cudaMemPrefetchAsync, ptsz, const void *, size_t, int, cudaStream_t)
PER_THREAD(cudaMemPrefetchAsync_v2, ptsz, const void *, size_t, struct cudaMemLocation, unsigned, cudaStream_t)
PER_THREAD(cudaStreamAttachMemAsync, ptsz, cudaStream_t, void *, size_t, unsigned)

PER_THREAD(cudaStreamSynchronize, ptsz, cudaStream_t)
PER_THREAD(cudaStreamQuery, ptsz, cudaStream_t)
PER_THREAD(cudaStreamWaitEvent, ptsz, cudaStream_t, cudaEvent_t, unsigned)
PER_THREAD(cudaStreamGetFlags, ptsz, cudaStream_t, unsigned *)
PER_THREAD(cudaStreamGetPriority, ptsz, cudaStream_t, int *)
PER_THREAD(cudaStreamGetId, ptsz, cudaStream_t, unsigned long long *)
PER_THREAD(cudaStreamGetDevice, ptsz, cudaStream_t, int *)
PER_THREAD(cudaStreamIsCapturing, ptsz, cudaStream_t, enum cudaStreamCaptureStatus *)
PER_THREAD(cudaStreamBeginCapture, ptsz, cudaStream_t, enum cudaStreamCaptureMode)
PER_THREAD(cudaStreamEndCapture, ptsz, cudaStream_t, cudaGraph_t *)
PER_THREAD(cudaGraphLaunch, ptsz, cudaGraphExec_t, cudaStream_t)
PER_THREAD(cudaGraphUpload, ptsz, cudaGraphExec_t, cudaStream_t)
PER_THREAD(cudaStreamAddCallback, ptsz, cudaStream_t, cudaStreamCallback_t, void *, unsigned)
PER_THREAD(cudaLaunchHostFunc, ptsz, cudaStream_t, cudaHostFn_t, void *)
PER_THREAD(cudaEventRecord, ptsz, cudaEvent_t, cudaStream_t)
PER_THREAD(cudaEventRecordWithFlags, ptsz, cudaEvent_t, cudaStream_t, unsigned)

PER_THREAD(cudaLaunchKernel, ptsz, const void *, dim3, dim3, void **, size_t, cudaStream_t)
PER_THREAD(cudaLaunchCooperativeKernel, ptsz, const void *, dim3, dim3, void **, size_t, cudaStream_t)
PER_THREAD(cudaLaunchKernelExC, ptsz, const cudaLaunchConfig_t *, const void *, void **)
PER_THREAD(__cudaLaunchKernel, ptsz, cudaKernel_t, dim3, dim3, void **, size_t, cudaStream_t)
// clang-format on
