// What every test includes: cmocka, and assertions about raised errors.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "heddle/error.h"

void assert_contains(const char *text, const char *part);

// Runs `body`, which must raise an error of `kind` whose message holds `part`.
void assert_raises(void (*body)(void *), void *context, HdErrorKind kind, const char *part);

// cmocka fixtures that make the test's state an Arena.
int arena_setup(void **state);
int arena_teardown(void **state);
