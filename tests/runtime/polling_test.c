// A program that waits for the device without calling the runtime.
#include "tests/support/command.h"

#define RUN(...)                                                                                   \
    HEDDLE_JSON(*state, "run", (SOURCE_DIR "/tests/runtime/programs/polling.cu"), "--quiet",       \
                "--gpu", "mini", "--timeout", "120", __VA_ARGS__)

static void a_host_that_spins_on_memory_gets_the_same_run(void **state) {
    Ran spinning = RUN("--"), waiting = RUN("--", "wait");
    assert_status(spinning, 0);
    assert_string_equal(spinning.out, "42\n");
    assert_string_equal(spinning.err, "");
    assert_true(json_equal(json_at(spinning.json, "launches"), json_at(waiting.json, "launches")));
    assert_true(json_equal(json_at(spinning.json, "total"), json_at(waiting.json, "total")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_that_spins_on_memory_gets_the_same_run)};
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
