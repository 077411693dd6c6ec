// Sectors, bank conflicts and occupancy, each against a count made by hand.
#include "tests/support/simulate.h"

static void strided_loads_touch_more_sectors(void **state) {
    // A warp's 32 words span 128 bytes for each unit of stride, until each has a sector to itself.
    static const struct {
        uint32_t stride, sectors;
    } cases[] = {{0, 1}, {1, 4}, {2, 8}, {3, 12}, {4, 16}, {8, 32}, {33, 32}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Simulated run = SIMULATE(*state, .threads = 64, .number = cases[i].stride,
                                 .body = "mul.lo.u32 r0, id, n; mad.wide.u32 d0, r0, 4, out; "
                                         "ld.global.u32 r1, [d0]; st.global.u32 [own+32768], r1;");
        assert_metric(run, GLOBAL_LOAD_REQUESTS, 2);
        assert_metric(run, GLOBAL_LOAD_SECTORS, 2 * cases[i].sectors);
        assert_metric(run, GLOBAL_STORE_SECTORS, 2 * 4);
        if (cases[i].stride) assert_metric(run, LOAD_BYTES_PER_SECTOR, 128.0 / cases[i].sectors);
    }
}

static void offsets_widths_and_masks_change_the_sectors(void **state) {
    assert_metric(SIMULATE(*state, .body = "st.global.u32 [own+4], n;"), GLOBAL_STORE_SECTORS, 5);
    assert_metric(SIMULATE(*state, .body = "cvt.u64.u32 d0, id; add.u64 d0, d0, out; "
                                           "st.global.u8 [d0], n;"),
                  GLOBAL_STORE_SECTORS, 1);
    assert_metric(SIMULATE(*state, .body = "mad.wide.u32 d0, id, 16, out; "
                                           "st.global.v4.u32 [d0], {n, n, id, id};"),
                  GLOBAL_STORE_SECTORS, 16);
    assert_metric(SIMULATE(*state, .body = "setp.lt.u32 p0, id, 9; @p0 st.global.u32 [own], n;"),
                  GLOBAL_STORE_SECTORS, 2);
}

static void a_second_load_hits_in_l1(void **state) {
    // The second address depends on the first value, which is 0.
    Simulated run = SIMULATE(*state, .options.flush_caches = true,
                             .body = "ld.global.u32 r0, [own]; mad.wide.u32 d0, r0, 4, own; "
                                     "ld.global.u32 r1, [d0]; setp.ne.u32 p0, r1, 0; @p0 trap;");
    assert_metric(run, L1_SECTORS, 8);
    assert_metric(run, L1_HIT_RATE, 50);
    assert_metric(run, DRAM_READ_BYTES, 128);
}

static Simulated use_banks(Arena *arena, const char *type, uint32_t stride_bytes) {
    return SIMULATE(arena, .number = stride_bytes,
                    .declarations = ".shared .align 8 .b8 tile[8192];",
                    .body = arena_format(arena,
                                         "mov.u32 r0, tile; mad.lo.u32 r0, id, n, r0; "
                                         "st.shared.%s [r0], out; bar.sync 0; "
                                         "ld.volatile.shared.%s d0, [r0]; st.global.u32 [own], d0;",
                                         type, type));
}

static void a_stride_conflicts_by_its_common_factor_with_32(void **state) {
    static const struct {
        uint32_t words, ways;
    } cases[] = {{0, 1}, {1, 1}, {2, 2}, {3, 1}, {4, 4}, {12, 4}, {16, 16}, {32, 32}, {33, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Simulated run = use_banks(*state, "u32", 4 * cases[i].words);
        assert_metric(run, SHARED_LOAD_WAVEFRONTS, cases[i].ways);
        assert_metric(run, SHARED_STORE_WAVEFRONTS, cases[i].ways);
        assert_metric(run, BANK_CONFLICTS, 2 * (cases[i].ways - 1));
    }
}

static void narrow_and_wide_accesses_conflict_by_words(void **state) {
    assert_metric(use_banks(*state, "u8", 1), SHARED_STORE_WAVEFRONTS, 1);
    // 256 bytes need two passes, which is no conflict.
    assert_metric(use_banks(*state, "u64", 8), SHARED_STORE_WAVEFRONTS, 2);
    assert_metric(use_banks(*state, "u64", 8), STORE_BANK_CONFLICTS, 0);
    assert_metric(use_banks(*state, "u64", 16), STORE_BANK_CONFLICTS, 2);
}

// Each block waits long enough for all that fit to start, then notes how many have. The count
// falls as a block ends.
static const char census[] =
    "setp.ne.u32 p0, id, 0; @p0 bra WAIT; red.global.add.u32 [out], 1; nanosleep.u32 20000; "
    "atom.global.add.u32 r0, [out], -1; red.global.max.u32 [out+4], r0; WAIT: bar.sync 0;";

static void expect_resident(Simulated run, Metric limit, uint32_t blocks, uint32_t warps) {
    check_metric(run, limit, blocks, __LINE__);
    assert_metric(run, THEORETICAL_OCCUPANCY, 100.0 * blocks * warps / run.model.max_warps);
    assert_int_equal(run.words[1], blocks);
}

static void each_limit_bounds_the_resident_blocks(void **state) {
    Simulation base = {.body = census, .blocks = 20, .threads = 32}, each = base;
    each.set = "sm.max_blocks=5";
    expect_resident(simulate(*state, each), METRIC_LIMIT_BLOCKS, 5, 1);

    each = base, each.threads = 65, each.set = "sm.max_warps=14";
    expect_resident(simulate(*state, each), METRIC_LIMIT_WARPS, 14 / 3, 3);

    // 3000 and 1024 come to 4096 with the granule.
    each = base, each.dynamic_shared_bytes = 3000;
    each.set = "shared.bytes=16383 shared.reserved_bytes=1024 shared.granule=128";
    expect_resident(simulate(*state, each), METRIC_LIMIT_SHARED, 3, 1);

    // A warp takes 32 * 32 registers, so each of two files of 3584 holds three.
    each = base, each.threads = 64;
    each.set = "sm.registers=7168 sm.schedulers=2 sm.register_granule=32";
    expect_resident(simulate(*state, each), METRIC_LIMIT_REGISTERS, 2 * 3 / 2, 2);
}

static void an_untimed_launch_has_counts_but_no_times(void **state) {
    Simulated run = SIMULATE(*state, .options.functional = true, .threads = 48,
                             .body = "st.global.u32 [own], n;");
    assert_metric(run, GLOBAL_STORE_SECTORS, 6);
    assert_metric(run, ACTIVE_LANES, 24);
    assert_true(isnan(run.metrics.of[METRIC_CYCLES]));
    assert_true(isnan(run.metrics.of[METRIC_L1_HIT_RATE]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strided_loads_touch_more_sectors),
        cmocka_unit_test(offsets_widths_and_masks_change_the_sectors),
        cmocka_unit_test(a_second_load_hits_in_l1),
        cmocka_unit_test(a_stride_conflicts_by_its_common_factor_with_32),
        cmocka_unit_test(narrow_and_wide_accesses_conflict_by_words),
        cmocka_unit_test(each_limit_bounds_the_resident_blocks),
        cmocka_unit_test(an_untimed_launch_has_counts_but_no_times),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
