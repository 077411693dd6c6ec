// Having a stream write a value, or wait for one.
#include "runtime/cuda/driver.h"

static Status submit(CUstream stream, HdSignal signal) {
    return work_submit(runtime, &(Work){WORK_SIGNAL, .signal = signal}, stream_of(stream),
                       ASYNCHRONOUS);
}

// The flag for flushing remote writes is refused, as on a device that cannot.
#define SIGNAL(kind, known_flags)                                                                  \
    DRIVER_CALL(THEN(require_flags(flags, known_flags),                                            \
                     submit(stream, (HdSignal){kind, address, value, sizeof value})))

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                             unsigned flags) {
    return SIGNAL((HdSignalKind)flags, CU_STREAM_WAIT_VALUE_NOR);
}

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                             unsigned flags) {
    return SIGNAL((HdSignalKind)flags, CU_STREAM_WAIT_VALUE_NOR);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags) {
    return SIGNAL(HD_SIGNAL_WRITE, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                              unsigned flags) {
    return SIGNAL(HD_SIGNAL_WRITE, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
}
