// Thread block clusters, through the programs whose names start with "cluster".
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "isa/ptx.h"
#include "tests/support/command.h"

#define FOLDER SOURCE_DIR "/tests/runtime/programs/"
#define WORKING (FOLDER "clusters.cu")
#define FAULTY (FOLDER "cluster_faults.cu")
#define CLANG "--compiler", "clang"
#define SMALL "--quiet", "--gpu", "mini"

static Ran assert_ok(Ran ran) {
    assert_status(ran, 0);
    assert_string_equal(ran.out, "ok\n");
    return ran;
}

static void kernels_work_whatever_the_threads_and_the_timing(void **state) {
    Ran one = assert_ok(HEDDLE_JSON(*state, "run", WORKING, CLANG, SMALL, "--threads", "1"));
    Ran three = assert_ok(HEDDLE_JSON(*state, "run", WORKING, CLANG, SMALL, "--threads", "3"));
    assert_true(json_equal(json_at(one.json, "launches"), json_at(three.json, "launches")));
    assert_ok(HEDDLE(*state, "run", WORKING, CLANG, SMALL, "--functional"));
    assert_ok(HEDDLE(*state, "run", WORKING, CLANG, "--quiet", "--seed", "3"));

    // The sixth launch has 90 blocks of 3 warps, which each store 16 sectors in each of 3 rounds.
    json_t *metrics = json_at(one.json, "launches/5/metrics");
    assert_int_equal(json_number_at(metrics, "launch__cluster_size"), 5);
    assert_int_equal(json_number_at(metrics, "l1tex__t_sectors_pipe_lsu_mem_dshared_op_st.sum"),
                     90 * 3 * 3 * 16);
    assert_null(json_at(one.json, "launches/6/metrics/launch__cluster_size"));
}

static void the_checks_find_nothing_in_correct_kernels(void **state) {
    Ran timed = assert_ok(HEDDLE(*state, "run", WORKING, CLANG, SMALL, "--check", "race,init"));
    Ran untimed = assert_ok(
        HEDDLE(*state, "run", WORKING, CLANG, SMALL, "--check", "race,init", "--functional"));
    assert_string_equal(timed.err, "");
    assert_string_equal(untimed.err, "");
}

static void assert_rules(Arena *arena, const char *compiler) {
    Ran ran = HEDDLE(arena, "run", (FOLDER "cluster_rules.cu"), "--compiler", compiler, "--quiet");
    assert_string_equal(ran.out, file_read(arena, FOLDER "cluster_rules.h100", NULL));
}

static void launches_and_queries_answer_as_an_h100_does(void **state) {
    assert_rules(*state, "clang");
}

static void nvcc_builds_them_too(void **state) {
    require_program(*state, "nvcc");
    assert_ok(HEDDLE(*state, "run", WORKING, "--compiler", "nvcc", SMALL, "--check", "race,init"));
}

// "cluster_faults.cu:LINE", for the line that ends in this comment.
static const char *place_of(Arena *arena, const char *comment) {
    const char *text = file_read(arena, FAULTY, NULL);
    const char *end = strstr(text, arena_format(arena, " // %s\n", comment));
    assert_non_null(end);
    uint32_t line = 1;
    for (; text < end; text++) line += *text == '\n';
    return arena_format(arena, "cluster_faults.cu:%u: ", line);
}

static void mistakes_are_named_with_their_lines(void **state) {
    static const char *const cases[][4] = {
        {"0", "1", "exited", "access to the shared memory of rank 1, whose block has exited"},
        {"1", "2", "rank", "access to the shared memory of rank 2, in a cluster of 2 blocks"},
        {"1", "-1", "rank", "access to the shared memory of a rank that is negative"},
        {"2", "1", "bounds", "out-of-bounds shared read"},
        {"3", "1", "deadlock", "2 threads waiting at their cluster's barrier"},
        {"4", "1", "twice", "the thread arrives at its cluster's barrier a second time"},
        {"5", "1", "race", "write by block (0,0,0)"},
        {"6", "1", "init", "read of memory that was never written in faulty, at byte"},
        {"7", "1", "space", "an instruction for .shared has the address of another block's"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran = HEDDLE(*state, "run", FAULTY, CLANG, SMALL, "--check", "race,init", "--",
                         cases[i][0], cases[i][1]);
        assert_status(ran, 3);
        assert_contains(ran.err,
                        arena_format(*state, "%s%s", place_of(*state, cases[i][2]), cases[i][3]));
    }
}

static void older_gpus_and_coroutines_refuse_them(void **state) {
    const char *refusal = arena_format(*state, "%sthe kernel uses thread block clusters, which",
                                       place_of(*state, "coroutine"));
    Ran older = HEDDLE(*state, "run", FAULTY, CLANG, "--gpu", "a100");
    Ran split = HEDDLE(*state, "run", FAULTY, CLANG, SMALL, "--sched", "wavefront");
    assert_status(older, 2);
    assert_contains(older.err, arena_format(*state, "%s the GPU model a100 does not", refusal));
    assert_status(split, 2);
    assert_contains(split.err, arena_format(*state, "%s a coroutine cannot", refusal));
    assert_status(HEDDLE(*state, "run", FAULTY, CLANG, SMALL), 0);
}

static void printed_ptx_suits_ptxas(void **state) {
    require_program(*state, "ptxas");
    const char *text = HEDDLE(*state, "inspect", WORKING, CLANG, "--ptx").out;
    const char *ptx = temporary_file(*state, "clusters.ptx", NULL);
    FILE *out = fopen(ptx, "w");
    ptx_print(out, ptx_read(*state, "clusters.ptx", text, strlen(text)));
    fclose(out);
    assert_contains(file_read(*state, ptx, NULL), ".reqnctapercluster 2, 3, 1");
    assert_status(COMMAND(*state, "ptxas", "-arch=sm_90", "-O0", ptx, "-o",
                          temporary_file(*state, "clusters.cubin", NULL)),
                  0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_work_whatever_the_threads_and_the_timing),
        cmocka_unit_test(the_checks_find_nothing_in_correct_kernels),
        cmocka_unit_test(launches_and_queries_answer_as_an_h100_does),
        cmocka_unit_test(nvcc_builds_them_too),
        cmocka_unit_test(mistakes_are_named_with_their_lines),
        cmocka_unit_test(older_gpus_and_coroutines_refuse_them),
        cmocka_unit_test(printed_ptx_suits_ptxas)};
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
