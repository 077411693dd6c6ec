// The frame round each function of heddle/heddle.h.
#include <locale.h>
#include <string.h>

#include "isa/lanes.h"
#include "runtime/library/library.h"

static _Thread_local HdError last_error;

const char *hd_version(void) {
    return HEDDLE_VERSION;
}

const char *hd_last_error(void) {
    return last_error.message;
}

HdErrorKind library_call(void (*body)(void *argument), void *argument) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), callers = uselocale(plain);
    fenv_t modes = lanes_enter();
    HdError error;
    if (!hd_protect(body, argument, &error)) last_error = error;
    lanes_leave(&modes);
    uselocale(callers);
    freelocale(plain);
    return error.kind;
}

void library_take_struct(void *ours, size_t our_bytes, const void *theirs, size_t first_bytes) {
    enum { LARGEST_BYTES = 4096 };
    size_t bytes = *(const size_t *)theirs;
    if (bytes < first_bytes || bytes > LARGEST_BYTES)
        fail_input("the options have a `size` of %zu; start from their defaults function", bytes);
    // A later release's members are zero by default.
    for (size_t i = our_bytes; i < bytes; i++)
        if (((const char *)theirs)[i])
            fail_input("the options use a member that needs a later Heddle than " HEDDLE_VERSION);
    memcpy(ours, theirs, MIN(bytes, our_bytes));
}
