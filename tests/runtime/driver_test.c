// The driver API and NVRTC.
#include <string.h>

#include "tests/support/command.h"

#define PROGRAM (SOURCE_DIR "/tests/runtime/programs/driver.cu")

static void assert_done(Ran ran) {
    assert_status(ran, 0);
    assert_string_equal(ran.out, "done\n");
    assert_contains(ran.err, "cuMemAlloc failed with 'invalid device context'");
    assert_null(strstr(ran.err, "cuPointerGetAttribute"));
    assert_null(strstr(ran.err, "attribute 99"));
}

static void with_clang_alone(void **state) {
    assert_done(COMMAND(*state, "env", "HEDDLE_COMPILER=clang", HEDDLE_COMMAND, "run", PROGRAM,
                        "--gpu", "mini", "--compiler", "clang", "--max-cycles", "2e7"));
}

static void with_nvidias_headers_and_per_thread_streams(void **state) {
    require_program(*state, "nvcc");
    assert_done(HEDDLE(*state, "run", PROGRAM, "--gpu", "mini", "--compiler", "nvcc", "--flag",
                       "--default-stream=per-thread"));
}

// As Python's packages do.
static Ran run_loader(Arena *arena, const char *body) {
    const char *program = temporary_file(arena, "loader", NULL);
    const char *source =
        temporary_file(arena, "loader.c",
                       arena_format(arena,
                                    "#include <dlfcn.h>\n#include <stdio.h>\n"
                                    "#define CALL(name) ((int (*)(void *, void "
                                    "*))dlsym(dlopen(\"libcuda.so.1\", RTLD_NOW), name))(0, 0)\n"
                                    "int main(void) { %s }\n",
                                    body));
    assert_status(COMMAND(arena, "cc", source, "-o", program, "-ldl"), 0);
    return HEDDLE(arena, "run", program, "--gpu", "mini");
}

static void a_lacking_call_fails_and_is_named_once(void **state) {
    Ran ran = run_loader(
        *state,
        "CALL(\"cuMemGetAccess\"); printf(\"%d %d\", CALL(\"cuInit\"), CALL(\"cuMemGetAccess\"));");
    assert_string_equal(ran.out, "0 801");
    assert_contains(ran.err,
                    "cuMemGetAccess fails with CUDA_ERROR_NOT_SUPPORTED, because Heddle lacks");
    assert_null(strstr(strstr(ran.err, "cuMemGetAccess") + 1, "cuMemGetAccess"));
}

static void nvidias_own_runtime_is_refused(void **state) {
    Ran ran = run_loader(*state, "CALL(\"cuGetExportTable\"); puts(\"went on\");");
    assert_status(ran, 2);
    assert_string_equal(ran.out, "");
    assert_contains(ran.err, "calls cuGetExportTable");
}

static void a_wait_that_nothing_can_end_is_a_fault(void **state) {
    const char *program = temporary_file(
        *state, "waiter.c",
        "#include <cuda.h>\nint main(void) { CUcontext c; CUdeviceptr word; cuInit(0);\n"
        "    cuCtxCreate(&c, 0, 0); cuMemAlloc(&word, 4); cuStreamWriteValue32(0, word, 1, 0);\n"
        "    cuStreamWaitValue32(0, word, 2, 0); cuCtxSynchronize(); }\n");
    Ran ran = HEDDLE(*state, "run", program, "--gpu", "mini", "--max-cycles", "1e6");
    assert_status(ran, 3);
    assert_contains(ran.err, "a stream still waited for the value");
}

static void a_cubin_with_lines_loads(void **state) {
    require_program(*state, "nvcc");
    const char *cubin = temporary_file(*state, "k.cubin", NULL);
    const char *kernel =
        temporary_file(*state, "k.cu", "extern \"C\" __global__ void k(int *a) { *a = 6; }\n");
    const char *host = temporary_file(
        *state, "host.c",
        "#include <cuda.h>\n#include <stdio.h>\n"
        "int main(int count, char **words) {\n"
        "    CUcontext c; CUmodule m; CUfunction f; int *a; void *arguments[] = {&a};\n"
        "    cuInit(0); cuCtxCreate(&c, 0, 0); cuMemAllocHost((void **)&a, 4);\n"
        "    if (cuModuleLoad(&m, words[1])) return 1;\n"
        "    cuModuleGetFunction(&f, m, \"k\"); cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, 0, "
        "arguments, 0);\n"
        "    cuCtxSynchronize(); printf(\"%d\", *a);\n"
        "}\n");
    assert_status(
        COMMAND(*state, "nvcc", "-cubin", "-arch=sm_90", "-lineinfo", kernel, "-o", cubin), 0);
    assert_string_equal(HEDDLE(*state, "run", host, "--gpu", "mini", "--", cubin).out, "6");
    assert_status(COMMAND(*state, "nvcc", "-cubin", "-arch=sm_90", kernel, "-o", cubin), 0);
    assert_contains(HEDDLE(*state, "run", host, "--gpu", "mini", "--", cubin).err, "but no PTX");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_clang_alone),
        cmocka_unit_test(with_nvidias_headers_and_per_thread_streams),
        cmocka_unit_test(a_lacking_call_fails_and_is_named_once),
        cmocka_unit_test(nvidias_own_runtime_is_refused),
        cmocka_unit_test(a_wait_that_nothing_can_end_is_a_fault),
        cmocka_unit_test(a_cubin_with_lines_loads),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
