// A kernel that runs split is compiled whole only when a check needs that, and no error changes.
#include "tests/support/command.h"

// The kernel keeps too many values in registers for a block of 1,024 threads.
static const char source[] = "#include <heddle/coro.h>\n"
                             "#include <stdio.h>\n"
                             "__global__ void heavy(volatile int *data) {\n"
                             "    HD_SUSPEND(\"start\");\n"
                             "    int kept[80];\n"
                             "#pragma unroll\n"
                             "    for (int i = 0; i < 80; i++) kept[i] = data[i];\n"
                             "#pragma unroll\n"
                             "    for (int i = 0; i < 80; i++) data[i] = kept[79 - i];\n"
                             "}\n"
                             "int main(int argc, char **) {\n"
                             "    int *data;\n"
                             "    cudaMalloc(&data, 320);\n"
                             "    heavy<<<1, 32>>>(data);\n"
                             "    puts(cudaGetErrorName(cudaGetLastError()));\n"
                             "    if (argc > 1) heavy<<<1, 32, 1024>>>(data);\n"
                             "    puts(cudaGetErrorName(cudaGetLastError()));\n"
                             "    heavy<<<1, 1024>>>(data);\n"
                             "    puts(cudaGetErrorName(cudaGetLastError()));\n"
                             "}\n";

static void launches_meet_the_whole_kernel_s_limits(void **state) {
    const char *path = temporary_file(*state, "heavy.cu", source);
    const char *expected = "cudaSuccess\ncudaSuccess\ncudaErrorLaunchOutOfResources\n";
#define RUN(...) HEDDLE(*state, "run", path, "--quiet", "--gpu", "mini", __VA_ARGS__).out
    assert_string_equal(RUN("--sched", "megakernel"), expected);
    assert_string_equal(RUN("--sched", "state-machine"), expected);
    assert_string_equal(RUN("--sched", "state-machine", "--", "shared"), expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(launches_meet_the_whole_kernel_s_limits)};
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
