// CUDA graphs, through programs/graphs.cu.
#include "tests/support/command.h"

static void graphs_behave_as_cuda_says(void **state) {
    Ran ran = HEDDLE(*state, "run", (SOURCE_DIR "/tests/runtime/programs/graphs.cu"), "--quiet",
                     "--threads", "1");
    assert_string_equal(ran.out, "ok\n");
    assert_status(ran, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(graphs_behave_as_cuda_says)};
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
