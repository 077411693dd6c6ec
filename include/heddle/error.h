// Errors in a scheduler's host loop, which is C that Heddle calls. The functions of device.h and
// scheduler.h do not return failures: they raise them, and control continues after the innermost
// hd_protect of the thread. Nothing unwinds. The functions of heddle.h never raise.
#pragma once

#include <stdbool.h>

#include "heddle/types.h"

#ifdef __cplusplus
extern "C" {
#endif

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
