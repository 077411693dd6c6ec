// Sampled timing and skipped repeats, against runs that time everything. The length from which a
// run is long is lowered, so that these are quick.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "record/metrics.h"
#include "tests/support/command.h"

#define FOLDER SOURCE_DIR "/tests/sim/programs/"
#define CYCLES "gpc__cycles_elapsed.max"
#define LONG_RUN "1000"
#define SECTORS "lts__t_sectors.sum"
#define RUN(arena, program, name, ...)                                                             \
    HEDDLE_JSON(arena, "run", program, "--gpu", "mini", __VA_ARGS__, "--", name)

static const char *long_runs, *repeats;

static const char *build(Arena *arena, const char *source, const char *name) {
    const char *program = temporary_file(arena, name, NULL);
    assert_status(HEDDLE(arena, "build", source, "-o", program), 0);
    return program;
}

static int set_up(void **state) {
    arena_setup(state);
    long_runs = build(*state, FOLDER "long_runs.cu", "long_runs");
    repeats = build(*state, FOLDER "repeats.cu", "repeats");
    return setenv("HEDDLE_LONG_RUN", LONG_RUN, true);
}

static size_t count_launches(Ran ran, const char *flag) {
    size_t count = 0, index;
    json_t *launch;
    json_array_foreach(json_at(ran.json, "launches"), index, launch) count +=
        json_is_true(json_object_get(launch, flag));
    return count;
}

static double sum_of(Ran ran, const char *metric) {
    double sum = 0;
    size_t index;
    json_t *launch;
    json_array_foreach(json_at(ran.json, "launches"), index, launch) sum +=
        json_number_value(json_object_get(json_at(launch, "metrics"), metric));
    return sum;
}

static void assert_near(const char *name, Ran sampled, Ran exact, const char *metric,
                        double bound) {
    double estimate = sum_of(sampled, metric), truth = sum_of(exact, metric);
    if (!(fabs(estimate - truth) <= bound * truth))
        fail_msg("%s: %s is %.0f, and %.0f when exact", name, metric, estimate, truth);
}

static void assert_same_counts(const char *name, Ran sampled, Ran exact) {
    assert_status(sampled, 0);
    assert_string_equal(sampled.out, exact.out);
    const double rounding = 1e-14; // two streams' launches may be summed in another order
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (!metric_needs_timing(metric))
            assert_near(name, sampled, exact, metric_table[metric].name, rounding);
}

static void estimates_are_close_and_counts_exact(void **state) {
    static const char *const names[] = {
        "ragged",    "phases",    "uneven",  "crowded",  "one-wave", "persistent", "cached",
        "streaming", "shrinking", "streams", "clusters", "circle",   "summed"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Ran exact = RUN(*state, long_runs, names[i], "--exact");
        Ran sampled = RUN(*state, long_runs, names[i], "--quiet");
        assert_int_equal(count_launches(exact, "sampled"), 0);
        assert_true(count_launches(sampled, "sampled") > 0);
        assert_same_counts(names[i], sampled, exact);
        assert_near(names[i], sampled, exact, CYCLES, 0.1);
        // Where launches overlap, this is not the sum of theirs.
        double total = json_number_at(exact.json, "total/cycles");
        double bound = MAX(0.1, json_number_at(sampled.json, "total/cycles_error"));
        assert_true(fabs(json_number_at(sampled.json, "total/cycles") - total) <= bound * total);
        // Which half of L2 holds a few lines is a matter of chance.
        if (sum_of(exact, SECTORS) > 1e4) assert_near(names[i], sampled, exact, SECTORS, 0.25);
        assert_near(names[i], sampled, exact, "sm__cycles_active.avg", 0.25);
    }
}

static void blocks_are_dealt_fairly_after_a_lopsided_launch(void **state) {
    Ran exact = RUN(*state, long_runs, "aftermath", "--exact");
    Ran sampled = RUN(*state, long_runs, "aftermath", "--quiet");
    double truth = json_number_at(exact.json, "launches/1/metrics/" CYCLES);
    assert_true(fabs(json_number_at(sampled.json, "launches/1/metrics/" CYCLES) / truth - 1) < 0.1);
}

static void tiny_blocks_wait_for_the_dispatcher(void **state) {
    Ran exact = RUN(*state, long_runs, "tiny-blocks", "--exact");
    Ran sampled = RUN(*state, long_runs, "tiny-blocks", "--quiet");
    assert_near("tiny-blocks", sampled, exact, CYCLES, 0.1);
    assert_near("tiny-blocks", sampled, exact, "sm__warps_active.avg.pct_of_peak_sustained_active",
                0.25);
}

// The first just overflows L1. The second has a window shortly before a launch's end.
static void each_launch_is_within_three_times_its_stated_error(void **state) {
    static const char *const names[] = {"overflowing", "streaming"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_t *exact = json_at(RUN(*state, long_runs, names[i], "--exact").json, "launches");
        Ran sampled = RUN(*state, long_runs, names[i], "--quiet");
        assert_true(count_launches(sampled, "sampled") > 0);
        size_t index;
        json_t *launch;
        json_array_foreach(json_at(sampled.json, "launches"), index, launch) {
            double truth = json_number_at(json_array_get(exact, index), "metrics/" CYCLES);
            double error = json_number_at(launch, "metrics/" CYCLES) / truth - 1;
            assert_true(fabs(error) < 3 * json_number_at(launch, "cycles_error"));
        }
    }
}

// Without warming, a window would miss on all of the first, and hit on stale lines of the second.
static void windows_find_warm_caches(void **state) {
    Ran cached = RUN(*state, long_runs, "cached", "--quiet");
    assert_true(json_number_at(cached.json, "launches/39/metrics/dram__bytes_read.sum") < 1e4);
    Ran streaming = RUN(*state, long_runs, "streaming", "--quiet");
    assert_true(json_number_at(streaming.json, "launches/5/metrics/dram__bytes_read.sum") > 3e6);
}

static void threads_and_traces_change_nothing(void **state) {
    static const char *const names[] = {"persistent", "streams", "clusters"};
    const char *trace = temporary_file(*state, "long.trace", NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Ran one = RUN(*state, long_runs, names[i], "--threads", "1");
        Ran more = RUN(*state, long_runs, names[i], "--threads", "3", "--trace", trace);
        assert_status(more, 0);
        assert_true(json_equal(json_at(one.json, "launches"), json_at(more.json, "launches")));
    }
}

static void every_scheduler_is_sampled(void **state) {
    Ran ran = HEDDLE(*state, "compare", "sdf", "--gpu", "mini");
    assert_status(ran, 0);
    assert_contains(ran.out, "are estimates");
    assert_contains(ran.out, "+-");
}

static void the_watchdog_still_barks(void **state) {
    Ran ran = RUN(*state, long_runs, "endless", "--max-cycles", "2000000");
    assert_string_equal(json_string_at(ran.json, "faults/0/kind"), "watchdog");
    assert_true(json_number_at(ran.json, "launches/0/metrics/" CYCLES) < 3e6);
}

static void progress_is_told_without_a_terminal(void **state) {
    const char *const *seconds = GROWING_TIMEOUTS;
    Ran ran;
    do
        ran = COMMAND(*state, "env", "HEDDLE_PROGRESS_AFTER=0", HEDDLE_COMMAND, "run", long_runs,
                      "--gpu", "mini", "--exact", "--timeout", *seconds, "--", "queued");
    while (!(strstr(ran.err, " left, ") && strstr(ran.err, "/500, ")) && *++seconds);
    assert_contains(ran.err, "heddle: after ");
    assert_contains(ran.err, " left, ");
    assert_contains(ran.err, "/500, arithmetic");
    assert_null(strchr(ran.err, '\r'));
}

static void outputs_say_what_is_estimated(void **state) {
    const char *csv = temporary_file(*state, "long.csv", NULL);
    Ran ran = RUN(*state, long_runs, "one-wave", "--csv", csv, "--assert",
                  "gpc__cycles_elapsed.max>1", "--assert", "smsp__inst_executed.sum>1");
    assert_status(ran, 0);
    assert_contains(ran.err, "--exact times everything");
    assert_contains(file_read_text(*state, csv), ",cycles_error");
    assert_true(json_is_true(json_at(ran.json, "total/sampled")));
    assert_true(json_number_at(ran.json, "launches/0/cycles_error") > 0);
    assert_string_equal(json_string_at(ran.json, "estimated_metrics/0"), CYCLES);
    assert_int_equal(json_array_size(json_at(ran.json, "warnings")), 1);
    assert_contains(json_string_at(ran.json, "warnings/0"), CYCLES ">1 holds, but");

    ran = RUN(*state, long_runs, "one-wave", "--assert", "total.cycles<1");
    assert_contains(json_string_at(ran.json, "failed_assertions/0"), "on an estimate");
}

static void studies_say_what_is_estimated(void **state) {
    const char *csv = temporary_file(*state, "sweep.csv", NULL);
    // The second time, one point comes from the file.
    for (int points = 1; points <= 2; points++) {
        Ran ran = HEDDLE_JSON(*state, "sweep", long_runs, "--gpu", "mini", "--csv", csv, "--vary",
                              points == 1 ? "seed=1" : "seed=1,2", "--", "one-wave");
        assert_contains(ran.out, "+-");
        assert_true(json_number_at(ran.json, "rows/0/total.cycles_error") > 0);
        assert_contains(file_read_text(*state, csv), "fingerprint,total.cycles_error\n");
    }
    Ran ran = HEDDLE_JSON(*state, "tune", "sdf", "--gpu", "mini", "--sched", "state-machine");
    assert_contains(ran.out, "+-");
    assert_true(json_number_at(ran.json, "ranking/0/cycles_error") > 0);
}

static void a_short_run_is_exact(void **state) {
    Ran ran = COMMAND(*state, "env", "-u", "HEDDLE_LONG_RUN", HEDDLE_COMMAND, "run", repeats,
                      "--gpu", "mini", "--", "same");
    assert_status(ran, 0);
    assert_null(strstr(ran.err, "estimate"));
    assert_null(strstr(ran.err, "earlier one"));
}

static Ran run_long_from(Arena *arena, const char *instructions) {
    setenv("HEDDLE_LONG_RUN", instructions, true);
    Ran ran = RUN(arena, long_runs, "cached", "--quiet");
    setenv("HEDDLE_LONG_RUN", LONG_RUN, true);
    return ran;
}

// Forty launches make 8 million instructions.
static void the_queue_shows_that_a_run_is_long(void **state) {
    assert_true(count_launches(run_long_from(*state, "4000000"), "sampled") > 30);
    assert_int_equal(count_launches(run_long_from(*state, "9000000"), "sampled"), 0);
}

static void check_repeats(Arena *arena, const char *name, bool is_skipped) {
    Ran exact = RUN(arena, repeats, name, "--exact");
    Ran timed = RUN(arena, repeats, name, "--quiet");
    Ran untimed = RUN(arena, repeats, name, "--functional");
    assert_int_equal(count_launches(exact, "repeated"), 0);
    assert_same_counts(name, timed, exact);
    assert_string_equal(untimed.out, exact.out);
    size_t skipped = MIN(count_launches(timed, "repeated"), count_launches(untimed, "repeated"));
    if (is_skipped ? skipped < 4 : count_launches(timed, "repeated") > 0)
        fail_msg("%s: %zu launches were skipped", name, skipped);
}

static void repeats_are_skipped_until_something_changes(void **state) {
    static const char *const names[] = {"same",   "cleared", "input",    "output",
                                        "kernel", "freed",   "constant", "variable",
                                        "pinned", "pointer", "argument", "beside"};
    for (size_t i = 0; i < COUNT_OF(names); i++) check_repeats(*state, names[i], true);
}

static void launches_with_other_effects_all_run(void **state) {
    static const char *const names[] = {"summed", "printf", "clock", "malloc"};
    for (size_t i = 0; i < COUNT_OF(names); i++) check_repeats(*state, names[i], false);
    assert_int_equal(count_launches(RUN(*state, repeats, "same", "--check", "race"), "repeated"),
                     0);
}

// If such a launch were skipped, the host would wait for ever.
static void signals_that_the_host_undoes_are_all_sent(void **state) {
    static const char *const names[] = {"pinned-flag", "managed-flag", "atomic-flag"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Ran ran = RUN(*state, repeats, names[i], "--functional", "--timeout", "60");
        assert_status(ran, 0);
        assert_int_equal(count_launches(ran, "repeated"), 0);
    }
}

static void repeats_still_overlap_other_streams(void **state) {
    char *exact = (char *)RUN(*state, repeats, "streams", "--exact").out;
    Ran ran = RUN(*state, repeats, "streams", "--quiet");
    assert_true(count_launches(ran, "repeated") > 0);
    char *estimated = (char *)ran.out;
    for (int streams = 1; streams <= 2; streams++) {
        double truth = strtod(exact, &exact), estimate = strtod(estimated, &estimated);
        if (!(fabs(estimate - truth) < 0.1 * truth))
            fail_msg("%d streams take %f ms, and %f when exact", streams, estimate, truth);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(estimates_are_close_and_counts_exact),
        cmocka_unit_test(blocks_are_dealt_fairly_after_a_lopsided_launch),
        cmocka_unit_test(tiny_blocks_wait_for_the_dispatcher),
        cmocka_unit_test(each_launch_is_within_three_times_its_stated_error),
        cmocka_unit_test(windows_find_warm_caches),
        cmocka_unit_test(threads_and_traces_change_nothing),
        cmocka_unit_test(every_scheduler_is_sampled),
        cmocka_unit_test(the_watchdog_still_barks),
        cmocka_unit_test(progress_is_told_without_a_terminal),
        cmocka_unit_test(outputs_say_what_is_estimated),
        cmocka_unit_test(studies_say_what_is_estimated),
        cmocka_unit_test(a_short_run_is_exact),
        cmocka_unit_test(the_queue_shows_that_a_run_is_long),
        cmocka_unit_test(repeats_are_skipped_until_something_changes),
        cmocka_unit_test(launches_with_other_effects_all_run),
        cmocka_unit_test(signals_that_the_host_undoes_are_all_sent),
        cmocka_unit_test(repeats_still_overlap_other_streams),
    };
    return cmocka_run_group_tests(tests, set_up, arena_teardown);
}
