// The process's one CUDA context, and the frame round every API call: a lock, the device opened on
// first use, and CUDA's rules for errors. A device fault becomes the sticky error. Any other raised
// error ends the program with a message.
#pragma once

#include "cuda/cuda_runtime_api.h"
#include "runtime/settings.h"

typedef struct {
    Arena *process_arena;
    RunSettings settings;
    _Atomic uint64_t api_calls; // that have ended
    // These last until a reset.
    Arena *arena;
    HdDevice *device;
    cudaError_t sticky_error;
} Context;

extern Context context;

// The body of an API function. After a fault `work` is left undone, and the fault is the result.
#define API_CALL(work)                                                                             \
    (api_enter(__func__), api_leave(context.sticky_error ? context.sticky_error : (work)))

// The same for one that answers even after a fault.
#define API_QUERY(work) (api_enter(__func__), api_leave(work))

// Returns from the calling function if `step` fails.
#define TRY(step)                                                                                  \
    do {                                                                                           \
        cudaError_t failure = (step);                                                              \
        if (failure != cudaSuccess) return failure;                                                \
    } while (false)

// Stores a result where the program asked for it.
#define GIVE(destination, value)                                                                   \
    ((destination) ? (*(destination) = (value), cudaSuccess) : fail_null_result())

void api_enter(const char *call);
cudaError_t api_leave(cudaError_t result);

// The lock alone, for registration, which needs no device.
void context_lock(const char *call);
void context_unlock(void);

// The API call that holds the lock, or NULL.
const char *context_current_call(void);

// Runs device work that may fault. Returns the sticky error.
cudaError_t context_guard(void (*work)(void *argument), void *argument);
cudaError_t context_synchronize(void);
// `seconds` may be NULL.
cudaError_t context_finish(HdEvent event, double *seconds);

// Finishes queued work and drops the device, with all that lives on it.
void context_close(void);

// After a crash on the host: runs the launches that were queued, and saves the trace.
void context_salvage(void);

// Errors (errors.c)

// Returns `error`, and keeps the reason for the warning that follows if the program ignores it.
__attribute__((format(printf, 2, 3))) cudaError_t fail_call(cudaError_t error, const char *format,
                                                            ...);
// What this thread last gave to fail_call.
const char *errors_reason(void);
cudaError_t fail_null_result(void);
cudaError_t require_device(int device);
cudaError_t require_flags(unsigned flags, unsigned known);
cudaError_t require_range(const char *what, int value, int least, int most);

// Notes the failure of the current call as the thread's last error.
void errors_note(cudaError_t error);
void errors_forget_last(void);
void errors_warn_of_ignored(void);
