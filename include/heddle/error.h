// Errors. Heddle's functions do not return failures: they raise them, and control continues after
// the innermost hd_protect of the calling thread. Memory comes from arenas, so nothing unwinds.
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    HD_ERROR_NONE,
    HD_ERROR_INPUT,    // bad usage, or a program that Heddle refuses
    HD_ERROR_FAULT,    // the device faulted, deadlocked or met the watchdog
    HD_ERROR_NO_GPU,   // a real GPU is needed and there is none
    HD_ERROR_INTERNAL, // a bug in Heddle
} HdErrorKind;

typedef struct {
    HdErrorKind kind;
    char message[4096]; // begins with "file:line: " where there is a place
} HdError;

// Calls body(context). Returns false, with `error` filled in, if it raised.
bool hd_protect(void (*body)(void *context), void *context, HdError *error);

// Raises an error. With no hd_protect to return to, prints it and aborts.
__attribute__((noreturn, format(printf, 2, 3))) void hd_fail(HdErrorKind kind, const char *format,
                                                             ...);

// Passes on an error that hd_protect caught.
__attribute__((noreturn)) void hd_raise(const HdError *error);

#ifdef __cplusplus
}
#endif
