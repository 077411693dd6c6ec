// Error codes: their names, each thread's last error, and the warning about ones that the program
// never asked for.
#include <stdarg.h>
#include <string.h>

#include "runtime/context.h"
#include "runtime/reporter.h"

enum { MOST_WARNINGS = 8, REASON_BYTES = 512 };

typedef struct {
    cudaError_t error;
    const char *name, *text;
} ErrorCode;

static const ErrorCode codes[] = {
#define CUDA_ERROR_CODE(name, number, text) {name, #name, text},
#include "cuda/heddle_cuda/errors.def"
#undef CUDA_ERROR_CODE
};

// The first failure of one call with one error, and how many there were.
typedef struct {
    const char *call;
    cudaError_t error;
    uint64_t count;
    char reason[REASON_BYTES];
} IgnoredError;

static IgnoredError ignored[MOST_WARNINGS];
static uint32_t ignored_count;
static _Thread_local char reason[REASON_BYTES];
static _Thread_local cudaError_t last_error;

static ErrorCode code_of(cudaError_t error) {
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].error == error) return codes[i];
    return (ErrorCode){error, "unrecognized error code", NULL};
}

cudaError_t fail_call(cudaError_t error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return error;
}

const char *errors_reason(void) {
    return reason;
}

cudaError_t fail_null_result(void) {
    return fail_call(cudaErrorInvalidValue, "the pointer for its result is null");
}

cudaError_t require_device(int device) {
    if (device == 0) return cudaSuccess;
    return fail_call(cudaErrorInvalidDevice, "there is no device %d, only device 0", device);
}

cudaError_t require_range(const char *what, int value, int least, int most) {
    if (value >= least && value <= most) return cudaSuccess;
    return fail_call(cudaErrorInvalidValue, "%s must be from %d to %d, not %d", what, least, most,
                     value);
}

cudaError_t require_flags(unsigned flags, unsigned known) {
    if (!(flags & ~known)) return cudaSuccess;
    return fail_call(cudaErrorInvalidValue, "it has no flag %#x", flags & ~known);
}

void errors_note(cudaError_t error) {
    last_error = error;
    if (error == context.sticky_error) return; // the fault has had its own message
    const char *call = context_current_call();
    uint32_t i = 0;
    while (i < ignored_count && (ignored[i].error != error || strcmp(ignored[i].call, call) != 0))
        i++;
    if (i == ignored_count && i < MOST_WARNINGS) {
        ignored[ignored_count++] = (IgnoredError){.call = call, .error = error};
        memcpy(ignored[i].reason, reason, sizeof reason);
    }
    if (i < ignored_count) ignored[i].count++;
    reason[0] = '\0';
}

void errors_forget_last(void) {
    last_error = cudaSuccess;
}

void errors_warn_of_ignored(void) {
    for (const IgnoredError *failure = ignored; failure < ignored + ignored_count; failure++) {
        Arena *arena = context.process_arena;
        const char *call =
            strcmp(failure->call, "cudaLaunchKernel") == 0 ? "a launch" : failure->call;
        const char *times =
            failure->count == 1 ? "" : arena_format(arena, " %lu times", failure->count);
        reporter_warn(arena_format(
            arena, "%s failed%s with %s, which the program never looked up%s%s", call, times,
            code_of(failure->error).name, *failure->reason ? ": " : "", failure->reason));
    }
    ignored_count = 0;
}

// The program has shown that it knows of this error.
static cudaError_t acknowledge(cudaError_t error) {
    if (error == cudaSuccess) return error;
    context_lock("cudaGetLastError");
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ignored_count; i++)
        if (ignored[i].error != error) ignored[kept++] = ignored[i];
    ignored_count = kept;
    context_unlock();
    return error;
}

cudaError_t cudaPeekAtLastError(void) {
    context_lock(__func__);
    cudaError_t error = last_error ? last_error : context.sticky_error;
    context_unlock();
    return acknowledge(error);
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error) {
    return code_of(acknowledge(error)).name;
}

const char *cudaGetErrorString(cudaError_t error) {
    ErrorCode code = code_of(acknowledge(error));
    return code.text ? code.text : code.name;
}
