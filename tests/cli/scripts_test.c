// A verdict holds when a script starts the program, and when something is killed.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/words.h"
#include "tests/support/command.h"

#define ENDINGS (SOURCE_DIR "/tests/cli/programs/endings.cu")
#define RUN(arena, program, ...)                                                                   \
    HEDDLE_JSON(arena, "run", program, "--gpu=toy", "--quiet", __VA_ARGS__)

// A script in which $program is endings.cu.
static const char *script(Arena *arena, const char *text) {
    const char *program = temporary_file(arena, "endings", NULL);
    if (!path_exists(program)) assert_status(HEDDLE(arena, "build", ENDINGS, "-o", program), 0);
    const char *path = temporary_file(
        arena, "script", arena_format(arena, "#!/bin/bash\nprogram='%s'\n%s\n", program, text));
    chmod(path, 0755);
    return path;
}

static void assert_outcome(Ran ran, const char *outcome, int status) {
    assert_status(ran, status);
    assert_string_equal(json_string_at(ran.json, "outcome"), outcome);
}

static void a_fault_counts_however_the_script_starts_the_program(void **state) {
    static const char *const ways[] = {
        "for fd in {3..300}; do eval \"exec $fd>&-\"; done; \"$program\" overrun; true",
        "exec 200>/dev/null; \"$program\" overrun; true",
        "(sleep 0.1; \"$program\" overrun) & true",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        Ran ran = RUN(*state, script(*state, ways[i]), "--");
        assert_outcome(ran, "fault", 3);
        assert_int_equal(json_number_at(ran.json, "total/launches"), 2);
    }
}

// It has device code and imports no runtime, as one that is linked to NVIDIA's statically has.
static void a_program_that_would_bypass_heddle_is_refused(void **state) {
    const char *source = temporary_file(
        *state, "static.c",
        "#include <stdio.h>\n__attribute__((section(\".nv_fatbin\"), used)) char code[16];\n"
        "int main(void) { puts(\"ran\"); }\n");
    const char *program = temporary_file(*state, "static", NULL);
    assert_status(COMMAND(*state, "cc", source, "-o", program), 0);
    Ran ran = RUN(*state, script(*state, arena_format(*state, "'%s'; true", program)), "--");
    assert_outcome(ran, "refused", 2);
    assert_contains(ran.err, "linked statically");
    assert_string_equal(ran.out, "");
}

static void a_script_that_starts_no_cuda_program_is_told_so(void **state) {
    Ran ran = RUN(*state, script(*state, "true"), "--");
    assert_contains(ran.err, "no CUDA program reported");
    assert_contains(json_string_at(ran.json, "warnings/0"), "no CUDA program reported");
}

static void an_empty_program_meets_no_bound(void **state) {
    Ran ran = RUN(*state, temporary_file(*state, "empty.cu", "int main() {}"),
                  "--assert=total.launches<=2");
    assert_outcome(ran, "assertion_failed", 4);
    assert_contains(ran.err, "no launch was selected");
}

static void a_timeout_ends_all_that_the_script_started(void **state) {
    const char *starter =
        script(*state, "setsid sleep 900 & echo $!; (\"$program\" spin >/dev/null & echo $!); "
                       "\"$program\" sleep >/dev/null & echo $!; wait");
    const char *const *seconds = GROWING_TIMEOUTS;
    Ran ran;
    do ran = RUN(*state, starter, "--timeout", *seconds);
    while (words_split(*state, ran.out, "\n").count < 3 && *++seconds);
    assert_outcome(ran, "timeout", 3);
    StringVector processes = words_split(*state, ran.out, "\n");
    assert_int_equal(processes.count, 3);
    VECTOR_EACH (process, processes)
        assert_int_equal(kill((pid_t)strtol(*process, NULL, 10), 0), -1);
}

static const char *const outputs[] = {"json", "csv", "html", "trace", "chrome"};

static Ran run_with_outputs(Arena *arena, const char *text) {
    StringVector words = {0};
    WORDS_ADD(arena, &words, HEDDLE_COMMAND, "run", script(arena, text), "--gpu=toy", "--quiet");
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        WORDS_ADD(arena, &words, arena_format(arena, "--%s", outputs[i]),
                  temporary_file(arena, outputs[i], NULL));
    VECTOR_PUSH(arena, words, NULL);
    return command_run(arena, words.items);
}

static const char *output(Arena *arena, const char *name) {
    return file_read(arena, temporary_file(arena, name, NULL), NULL);
}

// SIGKILL is how the kernel ends a process when memory runs out.
static void a_killed_run_leaves_no_earlier_result_in_place(void **state) {
    Arena *arena = *state;
    assert_status(run_with_outputs(arena, "\"$program\""), 0);
    const char *earlier = output(arena, "json");
    assert_status(run_with_outputs(arena, "kill -9 $PPID"), 128 + SIGKILL);
    assert_contains(output(arena, "json"), "\"outcome\": \"unfinished\"");
    for (size_t i = 1; i < COUNT_OF(outputs); i++)
        assert_string_equal(output(arena, outputs[i]), "");
    assert_string_equal(output(arena, ".json.heddle-old"), earlier);

    assert_status(run_with_outputs(arena, "\"$program\""), 0);
    assert_false(path_exists(temporary_file(arena, ".json.heddle-old", NULL)));
    assert_contains(run_with_outputs(arena, "kill -9 $$").err, "out of memory");
    assert_contains(output(arena, "json"), "\"outcome\": \"crash\"");
    assert_string_equal(output(arena, "trace"), "");
}

static void a_command_that_fails_says_why_in_its_json(void **state) {
    Ran ran = HEDDLE_JSON(*state, "tune", ENDINGS, "--gpu=toy");
    assert_outcome(ran, "unfinished", 2);
    assert_contains(json_string_at(ran.json, "error"), "nothing to tune");
}

static void refused_options_leave_no_earlier_result_in_place(void **state) {
    static const char *const cases[][2] = {{"--no-such", "unknown option --no-such"},
                                           {"--threads=0", "--threads must be at least 1"},
                                           {"--set=chip.sms=0", "chip.sms must be"}};
    Arena *arena = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *json = temporary_file(arena, "graded.json", "earlier");
        const char *csv = temporary_file(arena, "graded.csv", "earlier");
        assert_status(HEDDLE(arena, "run", ENDINGS, "--csv", csv, cases[i][0], "--json", json), 2);
        assert_contains(output(arena, "graded.json"), "\"outcome\": \"unfinished\"");
        assert_contains(output(arena, "graded.json"), cases[i][1]);
        assert_string_equal(output(arena, "graded.csv"), "");
        assert_string_equal(output(arena, ".graded.json.heddle-old"), "earlier");
    }
    // An output that is itself refused stays as it was.
    const char *source = temporary_file(arena, "mine.cu", "mine");
    assert_status(HEDDLE(arena, "run", ENDINGS, "--no-such", "--json", source), 2);
    assert_string_equal(output(arena, "mine.cu"), "mine");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_counts_however_the_script_starts_the_program),
        cmocka_unit_test(a_program_that_would_bypass_heddle_is_refused),
        cmocka_unit_test(a_script_that_starts_no_cuda_program_is_told_so),
        cmocka_unit_test(an_empty_program_meets_no_bound),
        cmocka_unit_test(a_timeout_ends_all_that_the_script_started),
        cmocka_unit_test(a_killed_run_leaves_no_earlier_result_in_place),
        cmocka_unit_test(a_command_that_fails_says_why_in_its_json),
        cmocka_unit_test(refused_options_leave_no_earlier_result_in_place),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
