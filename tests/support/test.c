#include "tests/support/test.h"

#include <string.h>

#include "base/arena.h"

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("expected \"%s\" in:\n%s", part, text);
}

void assert_raises(void (*body)(void *), void *context, HdErrorKind kind, const char *part) {
    HdError error;
    if (hd_protect(body, context, &error)) fail_msg("expected an error about \"%s\"", part);
    assert_contains(error.message, part);
    assert_int_equal(error.kind, kind);
}

int arena_setup(void **state) {
    *state = arena_create();
    return 0;
}

int arena_teardown(void **state) {
    arena_destroy(*state);
    return 0;
}
