// Cycles against the model's settings. Each test makes a kernel longer and looks at what that
// adds, so that the fixed costs drop out.
#include <string.h>

#include "base/file.h"
#include "tests/support/command.h"
#include "tests/support/figures.h"
#include "tests/support/simulate.h"

enum { LINKS = 64 };

static const char *chain(Arena *arena, const char *addend, uint32_t links) {
    return repeated(arena, arena_format(arena, "add.rn.f32 f0, f0, %s; ", addend), links);
}

static double added(Simulated shorter, Simulated longer, Metric metric) {
    assert_no_fault(shorter);
    assert_no_fault(longer);
    return longer.metrics.of[metric] - shorter.metrics.of[metric];
}

// Lanes below `split` take one arm, and the rest the other.
static Simulated if_else(Arena *arena, uint32_t split, uint32_t links) {
    return SIMULATE(arena, .number = split,
                    .body = arena_format(arena,
                                         "mov.b32 f0, id; setp.lt.u32 p0, id, n; @p0 bra THEN; "
                                         "%s bra JOIN; THEN: %s JOIN: st.global.f32 [own], f0;",
                                         chain(arena, "1.0", links), chain(arena, "2.0", links)));
}

static void a_divergent_warp_pays_for_both_arms(void **state) {
    static const uint32_t splits[] = {0, 1, 16, 31, 32};
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        uint32_t arms = splits[i] % WARP_SIZE ? 2 : 1;
        Simulated shorter = if_else(*state, splits[i], LINKS);
        Simulated longer = if_else(*state, splits[i], 2 * LINKS);
        assert_metric(shorter, DIVERGENT_BRANCHES, arms - 1);
        assert_int_equal(added(shorter, longer, METRIC_INSTRUCTIONS), arms * LINKS);
        assert_int_equal(added(shorter, longer, METRIC_THREAD_INSTRUCTIONS), WARP_SIZE * LINKS);
        assert_int_equal(added(shorter, longer, METRIC_CYCLES),
                         arms * LINKS * shorter.model.latency[UNIT_FP32]);
    }
}

// if (id < 8 || id > 23) x, where the second test needs some work.
static Simulated either_test(Arena *arena, uint32_t links) {
    return SIMULATE(arena,
                    .body = arena_format(arena,
                                         "mov.b32 f0, id; setp.lt.u32 p0, id, 8; @p0 bra THEN; %s"
                                         "setp.le.u32 p1, id, 23; @p1 bra JOIN; THEN: %s"
                                         "JOIN: st.global.f32 [own], f0;",
                                         chain(arena, "1.0", LINKS), chain(arena, "2.0", links)));
}

static void lanes_meet_before_what_either_of_two_tests_leads_to(void **state) {
    Simulated shorter = either_test(*state, LINKS), longer = either_test(*state, 2 * LINKS);
    assert_int_equal(added(shorter, longer, METRIC_INSTRUCTIONS), LINKS);
    assert_int_equal(added(shorter, longer, METRIC_THREAD_INSTRUCTIONS), 16 * LINKS);
}

static Simulated run_chain(Arena *arena, const char *set, uint32_t warps, uint32_t links) {
    return SIMULATE(arena, .set = set, .threads = warps * WARP_SIZE,
                    .body = arena_format(arena,
                                         "mov.b32 f0, id; bar.sync 0; %s st.global.f32 [own], f0;",
                                         chain(arena, "1.0", links)));
}

// More warps cost nothing until their issue intervals fill the latency.
static void warps_hide_latency(void **state) {
    static const char *const sets[] = {
        "pipe.fp32_latency=4 pipe.fp32_interval=1", "pipe.fp32_latency=8 pipe.fp32_interval=2",
        "pipe.fp32_latency=4 pipe.fp32_interval=1 sm.warp_scheduler=lrr",
        "pipe.fp32_latency=4 pipe.fp32_interval=1 sm.warp_scheduler=two-level"};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        for (uint32_t warps = 1; warps <= 16; warps *= 2) {
            Simulated shorter = run_chain(*state, sets[i], warps, 4 * LINKS);
            Simulated longer = run_chain(*state, sets[i], warps, 8 * LINKS);
            const GpuModel *model = &shorter.model;
            double link = MAX(model->latency[UNIT_FP32], warps * model->interval[UNIT_FP32]);
            assert_in_range(added(shorter, longer, METRIC_CYCLES), 0.98 * 4 * LINKS * link,
                            1.02 * 4 * LINKS * link);
        }
}

// The cycles of one more multiply-add among independent ones, whose factors come from 12 registers.
static double product_cycles(Arena *arena, const char *set, const char *type, bool shares_factor) {
    enum { SUMS = 6, ROUNDS = 16 };
    const char *loads = "", *round = "", *stores = "";
    for (uint32_t i = 0; i < 3 * SUMS; i++)
        loads = arena_format(arena, "%s ld.volatile.global.%s x%u, [out];", loads, type, i);
    for (uint32_t i = 0; i < SUMS; i++) {
        round = arena_format(arena, "%s fma.rn.%s x%u, x%u, x%u, x%u;", round, type, i,
                             SUMS + (shares_factor ? 0 : i), 2 * SUMS + i, i);
        stores = arena_format(arena, "%s st.volatile.global.%s [out], x%u;", stores, type, i);
    }
    Simulated runs[2];
    for (uint32_t i = 0; i < 2; i++)
        runs[i] = SIMULATE(
            arena,
            .set = arena_format(arena,
                                "icache.latency=0 pipe.fp32_interval=1 pipe.fp32_latency=4 "
                                "pipe.fp64_interval=2 pipe.fp64_latency=8 %s",
                                set),
            .body = arena_format(arena, ".reg .%s x<18>; %s bar.sync 0; %s %s", type, loads,
                                 repeated(arena, round, ROUNDS * (i + 1)), stores));
    double cycles = added(runs[0], runs[1], METRIC_CYCLES) / (SUMS * ROUNDS);
    double waits = added(runs[0], runs[1], METRIC_REGISTER_BANK_CYCLES) / (SUMS * ROUNDS);
    assert_true(fabs(cycles - waits - (strcmp(type, "f32") == 0 ? 1 : 2)) < 0.1);
    return cycles;
}

// With two banks and reuse, these are the H100's figures in tests/hardware/issue/timing.tsv.
static void a_register_bank_reads_one_source_in_a_cycle(void **state) {
    static const struct {
        const char *set, *type;
        bool shares_factor;
        double cycles;
    } cases[] = {{"sm.register_banks=2", "f32", false, 1.5},
                 {"sm.register_banks=2", "f32", true, 1},
                 {"sm.register_banks=2", "f64", false, 3},
                 {"sm.register_banks=2", "f64", true, 2},
                 {"sm.register_banks=2 sm.operand_reuse=off", "f32", true, 1.5},
                 {"sm.register_banks=1", "f32", false, 3},
                 {"sm.register_banks=4", "f32", false, 1},
                 {"sm.register_banks=0", "f64", false, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_in_range(
            100 * product_cycles(*state, cases[i].set, cases[i].type, cases[i].shares_factor),
            100 * cases[i].cycles - 20, 100 * cases[i].cycles + 20);
}

static void a_load_that_no_lane_makes_takes_as_long(void **state) {
    const char *link = "@p0 ld.volatile.shared.u32 r0, [r0];";
    double cycles[2];
    for (uint32_t is_made = 0; is_made < 2; is_made++) {
        Simulated run =
            SIMULATE(*state, .number = is_made, .declarations = ".shared .align 4 .b8 tile[4];",
                     .body = arena_format(*state,
                                          "mov.u32 r0, tile; st.shared.u32 [tile], r0; setp.ne.u32 "
                                          "p0, n, 0; %s st.global.u32 [own], r0;",
                                          repeated(*state, link, LINKS)));
        assert_no_fault(run);
        assert_true(run.metrics.of[METRIC_CYCLES] > LINKS * run.model.latency[UNIT_MEMORY]);
        cycles[is_made] = run.metrics.of[METRIC_CYCLES];
    }
    assert_in_range(cycles[0], cycles[1] - LINKS, cycles[1] + LINKS);
}

// Every word is 0, so each load adds nothing to the address but makes the next one wait.
static double load_latency(Arena *arena, const char *set, const char *load, uint32_t stride) {
    const char *link = arena_format(
        arena, "%s.u32 r0, [d0]; add.u32 r0, r0, n; mad.wide.u32 d0, r0, 1, d0; ", load);
    Simulated runs[2];
    for (uint32_t i = 0; i < 2; i++)
        runs[i] = SIMULATE(arena, .set = set, .number = stride, .options.flush_caches = true,
                           .body = arena_format(arena, "mov.u64 d0, own; %s st.global.u32 [d0], n;",
                                                repeated(arena, link, 16 * (i + 1))));
    return added(runs[0], runs[1], METRIC_CYCLES) / 16;
}

static void each_level_adds_its_own_latency(void **state) {
    static const struct {
        const char *load, *slower;
        uint32_t stride;
    } levels[] = {{"ld.global", "l1.latency=130", 0},
                  {"ld.volatile.global", "l2.latency=300", 0},
                  {"ld.global", "dram.latency=300", 1024}};
    const char *base = "l1.latency=30 l2.latency=200 dram.latency=200";
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        for (size_t j = i; j < COUNT_OF(levels); j++) {
            const char *set = arena_format(*state, "%s %s", base, levels[j].slower);
            double more = load_latency(*state, set, levels[i].load, levels[i].stride) -
                          load_latency(*state, base, levels[i].load, levels[i].stride);
            assert_int_equal(llround(more), i == j ? 100 : 0);
        }
}

static const char many_waits[] =
    "mov.u32 r2, tile; mad.lo.u32 r2, id, 16, r2; mov.u32 r3, 0; "
    "LOOP: ld.global.u32 r0, [own]; st.shared.u32 [r2], r0; bar.sync 0; "
    "ld.volatile.shared.f32 f0, [r2]; and.b32 r1, id, 3; setp.ne.u32 p0, r1, 0; @p0 bra SKIP; "
    "sin.approx.f32 f0, f0; nanosleep.u32 50; atom.global.add.u32 r0, [out], 1; membar.gl; "
    "SKIP: red.global.add.u32 [own], 1; st.global.f32 [own], f0; "
    "add.u32 r3, r3, 1; setp.lt.u32 p1, r3, n; @p1 bra LOOP;";

static void stalls_add_up_to_the_resident_warp_cycles(void **state) {
    static const char *const gpus[] = {"toy", "mini"};
    static const Metric expected[] = {METRIC_STALL_BARRIER,          METRIC_STALL_LONG_SCOREBOARD,
                                      METRIC_STALL_SHORT_SCOREBOARD, METRIC_STALL_MEMBAR,
                                      METRIC_STALL_SLEEPING,         METRIC_STALL_BRANCH};
    for (uint32_t i = 0; i < 2 * COUNT_OF(gpus); i++) {
        Simulated run = SIMULATE(*state, .gpu = gpus[i / 2], .options.seed = i % 2, .blocks = 24,
                                 .threads = 256, .number = 3, .body = many_waits,
                                 .declarations = ".shared .align 4 .b8 tile[4096];");
        assert_no_fault(run);
        const double *of = run.metrics.of;
        double stalls = 0, slots = of[METRIC_SM_ACTIVE_CYCLES] * run.model.sm_count;
        for (Metric stall = METRIC_FIRST_STALL; stall <= METRIC_STALL_DRAIN; stall++) {
            assert_true(of[stall] * of[METRIC_INSTRUCTIONS] <= (double)run.warp_cycles);
            stalls += of[stall] * of[METRIC_INSTRUCTIONS];
        }
        assert_int_equal(llround(stalls), run.warp_cycles);
        assert_metric(run, ACHIEVED_OCCUPANCY,
                      100 * (double)run.warp_cycles / (slots * run.model.max_warps));
        assert_true(of[METRIC_ACHIEVED_OCCUPANCY] <= of[METRIC_THEORETICAL_OCCUPANCY]);
        for (size_t j = 0; j < COUNT_OF(expected); j++) assert_true(of[expected[j]] > 0);
    }
}

static void a_lone_warp_is_resident_for_each_active_cycle(void **state) {
    Simulated run = SIMULATE(*state, .number = 3, .body = many_waits,
                             .declarations = ".shared .align 4 .b8 tile[4096];");
    assert_metric(run, SM_ACTIVE_CYCLES, run.warp_cycles);
    assert_metric(run, STALL_NOT_SELECTED, 0);
}

// Straight code is fetched ahead, so it runs at the slower of fetching and executing.
static void cold_code_runs_no_faster_than_it_is_fetched(void **state) {
    enum { LINE_INSTRUCTIONS = 8 };
    static const struct {
        const char *set;
        uint32_t cycles_for_a_line;
    } cases[] = {{"pipe.fp32_latency=4 icache.latency=20", 4 * LINE_INSTRUCTIONS},
                 {"pipe.fp32_latency=4 icache.latency=50 icache.lines_ahead=1", 50},
                 {"pipe.fp32_latency=4 icache.latency=100 icache.lines_ahead=2", 50},
                 {"pipe.fp32_latency=4 icache.fill_cycles=10", 10 * LINE_INSTRUCTIONS}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Simulated shorter = run_chain(*state, cases[i].set, 1, LINKS);
        Simulated longer = run_chain(*state, cases[i].set, 1, 2 * LINKS);
        // Lowering may order the few instructions before the two chains differently.
        uint32_t expected = LINKS / LINE_INSTRUCTIONS * cases[i].cycles_for_a_line;
        assert_in_range(added(shorter, longer, METRIC_CYCLES), expected - 4, expected + 4);
    }
}

// The cycles for a round of a loop of so many lines of code, in a cache of 64 lines.
static double time_loop(Arena *arena, uint32_t lines, uint32_t skipped_lines, uint32_t ahead) {
    enum { ROUNDS = 10 };
    const char *set = arena_format(arena,
                                   "pipe.fp32_latency=1 pipe.fp32_interval=1 icache.bytes=8192 "
                                   "icache.fill_cycles=100 icache.lines_ahead=%u",
                                   ahead);
    const char *run = chain(arena, "1.0", (lines - skipped_lines) / 2 * 8 - 4);
    const char *body = arena_format(
        arena,
        "mov.b32 f0, id; mov.u32 r0, n; setp.ne.u32 p1, id, 99; AGAIN: .pragma \"nounroll\"; %s "
        "@p1 bra OVER; %s OVER: %s sub.u32 r0, r0, 1; setp.ne.u32 p0, r0, 0; @p0 bra AGAIN; "
        "st.global.f32 [own], f0;",
        run, chain(arena, "2.0", skipped_lines * 8), run);
    return added(SIMULATE(arena, .set = set, .number = ROUNDS, .body = body),
                 SIMULATE(arena, .set = set, .number = 2 * ROUNDS, .body = body), METRIC_CYCLES) /
           ROUNDS;
}

static void a_loop_too_large_for_the_cache_fetches_all_its_lines_and_some_more(void **state) {
    enum { FILL = 800 };
    assert_true(time_loop(*state, 56, 16, 3) < FILL);
    // Each of the two jumps leaves the lines after it fetched in vain, but the kernel's end has
    // few.
    double needed = time_loop(*state, 144, 16, 0) / FILL;
    assert_in_range(needed, 128, 131);
    assert_in_range(time_loop(*state, 144, 16, 3) / FILL - needed + 0.5, 2, 4);
}

// The wider bound is for a known deviation, which docs/results/accuracy.md lists.
static double fetch_bound(const char *name) {
    return strstr(name, "past_64KB") ? 0.3 : 0.2;
}

static void code_arrives_as_on_the_h100(void **state) {
    Ran ran = HEDDLE(*state, "run", (SOURCE_DIR "/tests/hardware/micro/instruction_fetch.cu"),
                     "--gpu", "mini", "--set", "icache.launch_bytes=65536");
    assert_status(ran, 0);
    const char *recorded = file_read(*state, SOURCE_DIR "/tests/hardware/micro.tsv", NULL);
    assert_int_equal(assert_figures_near(ran.out, recorded, fetch_bound), 7);
}

static void the_side_with_fewer_lanes_goes_first(void **state) {
    static const char *const body =
        "setp.lt.u32 p0, id, n; @p0 bra LOW; atom.global.add.u32 r0, [out+256], 256; bra MEET; "
        "LOW: atom.global.add.u32 r0, [out+256], 1; atom.global.add.u32 r1, [out+260], 1; "
        "MEET: st.global.u32 [own], r0;";
    for (uint32_t low = 1; low < 32; low += 6) {
        Simulated run = SIMULATE(*state, .number = low, .body = body);
        assert_no_fault(run);
        assert_int_equal(run.words[low < 16 ? 0 : low], 0);
    }
}

// The first load keeps the pipe for 32 turns, and the last must wait for them all.
static void a_generic_load_does_not_free_the_constant_pipe(void **state) {
    Simulated run = SIMULATE(
        *state, .set = "pipe.constant_interval=100",
        .declarations = ".const .align 4 .b8 table[128];",
        .body = "mov.u64 d0, table; mad.wide.u32 d1, id, 4, d0; ld.const.u32 r0, [d1]; "
                "cvt.u64.u32 d2, r0; add.u64 d2, d2, d0; cvta.const.u64 d2, d2; "
                "setp.eq.u32 p0, n, 0; selp.u64 d2, d2, out, p0; ld.u32 r1, [d2]; "
                "mad.wide.u32 d1, r1, 4, d1; ld.const.u32 r2, [d1]; st.global.u32 [own], r2;");
    assert_no_fault(run);
    assert_in_range(run.metrics.of[METRIC_CYCLES] -
                        SIMULATE(*state, .body = "").metrics.of[METRIC_CYCLES],
                    3200, 5000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_divergent_warp_pays_for_both_arms),
        cmocka_unit_test(cold_code_runs_no_faster_than_it_is_fetched),
        cmocka_unit_test(a_loop_too_large_for_the_cache_fetches_all_its_lines_and_some_more),
        cmocka_unit_test(code_arrives_as_on_the_h100),
        cmocka_unit_test(the_side_with_fewer_lanes_goes_first),
        cmocka_unit_test(lanes_meet_before_what_either_of_two_tests_leads_to),
        cmocka_unit_test(warps_hide_latency),
        cmocka_unit_test(a_register_bank_reads_one_source_in_a_cycle),
        cmocka_unit_test(a_load_that_no_lane_makes_takes_as_long),
        cmocka_unit_test(each_level_adds_its_own_latency),
        cmocka_unit_test(stalls_add_up_to_the_resident_warp_cycles),
        cmocka_unit_test(a_lone_warp_is_resident_for_each_active_cycle),
        cmocka_unit_test(a_generic_load_does_not_free_the_constant_pipe),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
