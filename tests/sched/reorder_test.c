// The model of hardware thread reordering. That it changes no result is tested with the others.
#include "base/numbers.h"
#include "tests/support/command.h"

#define PROGRAM (SOURCE_DIR "/tests/sched/programs/two_arms.cu")

enum { INSTANCES = 8192, ROUNDS = 4, LIVE_BYTES = 12 };

static Ran run_under(Arena *arena, const char *scheduler) {
    Ran ran = HEDDLE_JSON(arena, "run", PROGRAM, "--gpu", "mini", "--set", "chip.sms=1",
                          "--threads", "1", "--sched", scheduler);
    assert_status(ran, 0);
    return ran;
}

static double cycles_of(Ran ran) {
    return json_number_at(ran.json, "total/cycles");
}

static double lanes_of(Ran ran) {
    return json_number_at(ran.json,
                          "launches/0/metrics/smsp__thread_inst_executed_per_inst_executed.ratio");
}

static void warps_run_full_where_the_megakernel_diverges(void **state) {
    Ran megakernel = run_under(*state, "megakernel"), reordered = run_under(*state, "reorder");
    assert_string_equal(reordered.out, megakernel.out);
    assert_true(lanes_of(megakernel) < 20 && lanes_of(reordered) > 29);
    assert_true(cycles_of(reordered) < cycles_of(megakernel));
}

// At a byte a cycle the sorter is all that counts. Each byte is saved once and restored once.
static void each_live_byte_has_its_stated_cost(void **state) {
    double expected = 2.0 * INSTANCES * ROUNDS * LIVE_BYTES;
    double cycles = cycles_of(run_under(*state, "reorder:rate=1"));
    assert_true(cycles > expected && cycles < 1.05 * expected);
    assert_true(cycles_of(run_under(*state, "reorder:latency=5000")) >
                cycles_of(run_under(*state, "reorder:rate=0,latency=0")) + ROUNDS * 5000);
}

static void runs_that_cannot_use_it_are_refused(void **state) {
    static const char *const cases[][4] = {{"run", "--device", "cuda", "only in the simulator"},
                                           {"diff", "--ulp", "1", "only in the simulator"},
                                           {"run", "--check", "race", "cannot follow threads"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran =
            HEDDLE(*state, cases[i][0], PROGRAM, "--sched", "reorder", cases[i][1], cases[i][2]);
        assert_status(ran, 2);
        assert_contains(ran.err, cases[i][3]);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, arena_setup, arena_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(warps_run_full_where_the_megakernel_diverges),
        TEST(each_live_byte_has_its_stated_cost),
        TEST(runs_that_cannot_use_it_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
