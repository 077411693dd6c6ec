// heddle run: the report, selection, and every way in which a run can end.
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/numbers.h"
#include "tests/support/command.h"

#define ENDINGS (SOURCE_DIR "/tests/cli/programs/endings.cu")
#define RUN(...) HEDDLE_JSON(*state, "run", ENDINGS, "--gpu", "mini", "--threads", "1", __VA_ARGS__)

static void assert_ended(Ran ran, int status, const char *outcome, const char *message) {
    assert_status(ran, status);
    assert_string_equal(json_string_at(ran.json, "outcome"), outcome);
    assert_contains(ran.err, message);
    assert_string_equal(json_string_at(ran.json, "launches/0/kernel"), "fill<2>");
}

static void the_program_keeps_its_output_and_status(void **state) {
    Ran ran = RUN("--set", "chip.sms=2", "--", "status");
    assert_ended(ran, 42, "ok", "fill<2><<<1, 32>>>");
    assert_string_equal(ran.out, "started\n");
    assert_contains(ran.err, "global stores: 1 request of 4.0 sectors");
    assert_contains(ran.err, "values[threadIdx.x] = SCALE * threadIdx.x;");
    assert_int_equal(json_number_at(ran.json, "model/chip.sms"), 2);
    assert_int_equal(json_number_at(ran.json, "total/cycles"),
                     json_number_at(ran.json, "launches/0/metrics/gpc__cycles_elapsed.max"));
    assert_contains(json_string_at(ran.json, "compiler"), "clang");
}

static void work_queued_at_exit_runs(void **state) {
    assert_string_equal(RUN("--", "queued").out, "started\nfrom the device\n");
    Ran ran = RUN("--", "overrun");
    assert_ended(ran, 3, "fault", "endings.cu:12");
    assert_int_equal(json_number_at(ran.json, "faults/0/thread/0"), 32);
}

static void an_ignored_error_gets_a_warning(void **state) {
    Ran ran = RUN("--", "bad-launch");
    assert_ended(ran, 0, "ok", "warning: a launch failed with cudaErrorInvalidValue");
    assert_contains(json_string_at(ran.json, "warnings/0"), "fill<3> has blocks of 2000");
}

static void a_lacking_call_is_named(void **state) {
    assert_ended(RUN("--", "lacking"), 2, "refused", "calls cudaIpcCloseMemHandle");
}

static void a_host_crash_keeps_the_launches(void **state) {
    assert_ended(RUN("--", "crash"), 128 + SIGABRT, "crash", "host code");
    assert_ended(RUN("--", "host-access"), 128 + SIGSEGV, "crash", "that is device memory");
}

static void assert_timeout_is_told(void **state, const char *way, const char *message) {
    const char *const *seconds = GROWING_TIMEOUTS;
    Ran ran;
    do ran = RUN("--timeout", *seconds, "--", way);
    while (!(json_at(ran.json, "launches/0") && strstr(ran.err, message)) && *++seconds);
    assert_ended(ran, 3, "timeout", message);
}

static void a_hang_is_stopped_and_located(void **state) {
    assert_ended(RUN("--max-cycles", "1e5", "--", "spin"), 3, "fault", "endings.cu:16");
    assert_timeout_is_told(state, "spin", "endings.cu:16");
    assert_timeout_is_told(state, "sleep", "--timeout of ");
    assert_ended(RUN("--", "interrupt"), 128 + SIGINT, "interrupted", "endings.cu:16");
}

static void the_programs_of_a_script_share_one_report(void **state) {
    const char *program = temporary_file(*state, "endings", NULL);
    assert_status(HEDDLE(*state, "build", ENDINGS, "-o", program), 0);
    const char *script = temporary_file(*state, "twice.sh", "#!/bin/sh\n\"$1\" && \"$1\"\n");
    assert_int_equal(chmod(script, S_IRWXU), 0);
    Ran ran = HEDDLE_JSON(*state, "run", script, "--", program);
    assert_string_equal(ran.out, "started\nstarted\n");
    assert_true(json_number_at(ran.json, "launches/1/start_cycle") >=
                json_number_at(ran.json, "launches/0/end_cycle"));
}

static void many_launches_make_a_short_report(void **state) {
    Ran ran = RUN("--", "many");
    assert_int_equal(json_array_size(json_at(ran.json, "launches")), 2001);
    assert_contains(ran.err, "fill<3>, 2,000 launches");
    assert_in_range(strlen(ran.err), 500, 4000);
}

static void launches_are_selected_as_in_nsight(void **state) {
    const char *csv = temporary_file(*state, "launches.csv", NULL);
    Ran ran = RUN("--kernel-name", "regex:^fi", "--launch-skip", "3", "--launch-count", "2",
                  "--metrics", "launch__block_size", "--csv", csv, "--", "many");
    assert_contains(ran.err, "fill<3><<<1, 4>>>, launch 4");
    assert_string_equal(file_read(*state, csv, NULL),
                        "format,scheduler,launch,kernel,subroutine,grid,block,launch__block_size\n"
                        "1,\"megakernel\",3,\"fill<3>\",\"\",1x1x1,3x1x1,3\n"
                        "1,\"megakernel\",4,\"fill<3>\",\"\",1x1x1,4x1x1,4\n");
    assert_true(json_is_false(json_at(ran.json, "launches/2/timed")));
    assert_true(json_is_true(json_at(ran.json, "launches/3/timed")));
}

static void assertions_decide_the_status(void **state) {
    assert_status(RUN("--assert", "launch__block_size <= 32", "--assert", "total.launches==1"), 0);
    assert_ended(RUN("--assert", "launch__block_size<32"), 4, "assertion_failed",
                 "it is 32 in launch 0");
    assert_ended(RUN("--functional", "--assert", "gpc__cycles_elapsed.max<1e9"), 4,
                 "assertion_failed", "not measured");
    assert_ended(RUN("--kernel-name", "fil", "--assert", "launch__block_size>0"), 4,
                 "assertion_failed", "no launch was selected");
}

static void bad_usage_gets_one_message(void **state) {
    static const char *const cases[][3] = {
        {"--frobnicate", "1", "unknown option --frobnicate"},
        {"--thr", "1", "unknown option --thr; did you mean --threads?"},
        {"--threads", "-1", "--threads takes a whole number"},
        {"--timeout", "soon", "positive number of seconds"},
        {"--gpu", "voodoo", "voodoo"},
        {"--sched", "fastest", "fastest"},
        {"--check", "race,rest", "not 'rest'"},
        {"--cache-control", "some", "takes all|none"},
        {"--metrics", "cycles_elapsed", "perhaps gpc__cycles_elapsed.max"},
        {"--assert", "launch__grid_size=3", "--assert takes"},
        {"--kernel-name", "regex:(", "--kernel-name"},
        {"--json", "/no/such/folder/report.json", "cannot write"},
        {"--dot", NULL, "not an option of `heddle run`"},
        {"--seed", NULL, "--seed needs a value"},
        {"1024", NULL, "arguments go after --"},
        {"missing.cu", NULL, "cannot read missing.cu"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran = HEDDLE(*state, "run", ENDINGS, cases[i][0], cases[i][1]);
        assert_status(ran, 2);
        assert_contains(ran.err, cases[i][2]);
        assert_string_equal(strchr(ran.err, '\n'), "\n");
    }
}

static void refused_programs_name_their_line(void **state) {
    static const char *const cases[][3] = {
        {"int x = ;", "megakernel", "expected expression"},
        {"asm volatile(\"frobnicate.b32;\");", "megakernel", "frobnicate"},
        {"HD_SUSPEND_SORTED(\"a\", *p, 1 << 20);", "wavefront", "sort hint"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text =
            arena_format(*state,
                         "#include <heddle/coro.h>\n__global__ void k(int *p) { %s }\n"
                         "int main() { k<<<1, 1>>>(0); }\n",
                         cases[i][0]);
        Ran ran = HEDDLE_JSON(*state, "run", temporary_file(*state, "refused é.cu", text),
                              "--sched", cases[i][1]);
        assert_status(ran, 2);
        assert_contains(ran.err, "refused é.cu:2");
        assert_contains(ran.err, cases[i][2]);
        assert_string_equal(json_string_at(ran.json, "outcome"), "refused");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_keeps_its_output_and_status),
        cmocka_unit_test(work_queued_at_exit_runs),
        cmocka_unit_test(an_ignored_error_gets_a_warning),
        cmocka_unit_test(a_lacking_call_is_named),
        cmocka_unit_test(a_host_crash_keeps_the_launches),
        cmocka_unit_test(a_hang_is_stopped_and_located),
        cmocka_unit_test(the_programs_of_a_script_share_one_report),
        cmocka_unit_test(many_launches_make_a_short_report),
        cmocka_unit_test(launches_are_selected_as_in_nsight),
        cmocka_unit_test(assertions_decide_the_status),
        cmocka_unit_test(bad_usage_gets_one_message),
        cmocka_unit_test(refused_programs_name_their_line),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
