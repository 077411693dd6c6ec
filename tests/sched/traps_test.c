// Coroutines that are hard to split, each run under every scheduler against its unsplit self.
#include "base/file.h"
#include "tests/support/coroutines.h"
#include "tests/support/test.h"

#define KERNEL                                                                                     \
    "extern \"C\" __global__ void k(unsigned *out, unsigned n) {\n"                                \
    "unsigned id = blockIdx.x * blockDim.x + threadIdx.x;\n"

static void assert_agree(Arena *arena, const char *ptx, const char *kernel) {
    CoroutineRun run = {.ptx = ptx, .grid = {9, 1, 1}, .block = {50, 1, 1}, .argument = 7};
    VECTOR_PUSH(arena, run.kernels, kernel);
    assert_schedulers_agree(arena, &run);
}

static void ptx_that_is_not_ssa(void **state) {
    const char *ptx = file_read(*state, SOURCE_DIR "/tests/sched/traps.ptx", NULL);
    static const char *const kernels[] = {"guarded_writes", "looping_back", "lanes_and_exit",
                                          "open_rounding", "switch_out_of_loop"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) assert_agree(*state, ptx, kernels[i]);
    const Coroutine *merged = split_for_test(*state, ptx, "open_rounding");
    assert_int_not_equal(subroutine_named(merged, "a"), subroutine_named(merged, "b"));
}

static void a_large_array_travels_in_the_frame(void **state) {
    const char *ptx = cuda_to_ptx(
        *state,
        KERNEL "unsigned char bytes[301], *p = bytes + id % 290;\n"
               "for (unsigned i = 0; i < 301; i++) bytes[i] = i * id;\n"
               "for (unsigned i = 0; i < id % 4; i++) { HD_SUSPEND(\"a\"); *p++ += bytes[n * i];\n"
               "    for (unsigned j = 0; j < n; j++) *p += bytes[j] * bytes[2 * j + i]; }\n"
               "out[id] = p[0] + (bytes[id % 290] << 8) + (bytes[300 - n + 7] << 16); }");
    assert_int_equal(split_for_test(*state, ptx, "k")->home_bytes, 0);
    assert_agree(*state, ptx, "k");
}

static void pointers_to_a_home_reach_callees_and_memory(void **state) {
    const char *ptx = cuda_to_ptx(
        *state,
        "struct Node { Node *next; unsigned value; };\n"
        "__device__ __noinline__ unsigned sum(const Node *node) {\n"
        "    return node ? node->value + 3 * sum(node->next) : 0; }\n" KERNEL
        "Node nodes[4] = {}, *head = 0;\n"
        "for (unsigned i = 0; i < id % 5; i++) {\n"
        "    Node *node = &nodes[(id + i) % 4]; *node = {head, sum(head) + id}; head = node;\n"
        "    HD_SUSPEND(\"a\"); }\n"
        "out[id] = sum(head); }");
    assert_int_equal(split_for_test(*state, ptx, "k")->home_bytes, 64);
    assert_agree(*state, ptx, "k");
}

static void variables_are_shared_with_the_unsplit_module(void **state) {
    assert_agree(*state,
                 cuda_to_ptx(*state, "__constant__ unsigned primes[4] = {2, 3, 5, 7};\n"
                                     "__device__ unsigned seen[450];\n" KERNEL
                                     "seen[id] = primes[id % 4] * primes[1]; HD_SUSPEND(\"a\");\n"
                                     "out[id] = seen[id] + primes[1]; }"),
                 "k");
}

static void more_tokens_than_a_warp_has_lanes(void **state) {
    const char *source = KERNEL "unsigned x = id;\n";
    for (uint32_t i = 0; i < 36; i++)
        source = arena_format(*state,
                              "%sif ((x + %u) %% 5 == 0) { HD_SUSPEND(\"m%u\"); x = x * 3 + 1; }\n",
                              source, i, i);
    assert_agree(*state, cuda_to_ptx(*state, arena_format(*state, "%sout[id] = x; }", source)),
                 "k");
}

static void instances_that_never_suspend(void **state) {
    assert_agree(*state,
                 cuda_to_ptx(*state, KERNEL "if (n == 0) HD_SUSPEND(\"a\"); out[id] = id; }"), "k");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, arena_setup, arena_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(ptx_that_is_not_ssa),
        TEST(a_large_array_travels_in_the_frame),
        TEST(pointers_to_a_home_reach_callees_and_memory),
        TEST(variables_are_shared_with_the_unsplit_module),
        TEST(more_tokens_than_a_warp_has_lanes),
        TEST(instances_that_never_suspend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
