// The memory system and the dispatcher against their settings.
#include <string.h>

#include "base/file.h"
#include "sim/memory/dram.h"
#include "sim/memory/line_size.h"
#include "tests/support/command.h"
#include "tests/support/figures.h"
#include "tests/support/simulate.h"

enum { LINES = 8, LINE = 128, SECTOR = 32, SETTLING_NS = 2000 };

// One thread runs `first` on each of some lines, sleeps, and then loads from each at `offset`. All
// words are 0, so each load waits for the one before.
static Simulated revisit(Arena *arena, const char *set, const char *first, uint32_t offset) {
    const char *early = arena_format(arena, "%s add.u64 d0, d0, 1024; ", first);
    const char *late = arena_format(arena,
                                    "ld.global.u32 r0, [d0+%u]; add.u32 r0, r0, 1024; "
                                    "mad.wide.u32 d0, r0, 1, d0; ",
                                    offset);
    Simulated run =
        SIMULATE(arena, .set = set, .threads = 1, .options.flush_caches = true,
                 .body = arena_format(arena,
                                      "mov.u32 r2, 0; mov.u64 d0, out; %s nanosleep.u32 %d; "
                                      "mad.wide.u32 d0, r2, 1, out; %s st.global.u32 [d0], r2;",
                                      repeated(arena, early, LINES), SETTLING_NS,
                                      repeated(arena, late, LINES)));
    assert_no_fault(run);
    return run;
}

static double cycles_of(Simulated run) {
    return run.metrics.of[METRIC_CYCLES];
}

static void a_prefetch_saves_the_trip_to_dram(void **state) {
    const char *set = "dram.latency=1000";
    double cold = cycles_of(revisit(*state, set, "", 0));
    static const char *const prefetches[] = {"prefetch.global.L2 [d0];", "prefetch.global.L1 [d0];",
                                             "prefetch.L2 [d0];"};
    for (size_t i = 0; i < COUNT_OF(prefetches); i++) {
        Simulated run = revisit(*state, set, prefetches[i], 0);
        assert_in_range(cold - cycles_of(run), LINES * 950, LINES * 1400);
    }
}

static void a_prefetch_of_no_memory_does_nothing(void **state) {
    Simulated run = SIMULATE(*state, .options.flush_caches = true,
                             .declarations = ".shared .align 4 .b8 tile[128];",
                             .body = "mov.u64 d0, 64; prefetch.global.L2 [d0]; "
                                     "prefetch.global.L1 [own+100000000]; "
                                     "cvta.shared.u64 d0, tile; prefetch.L1 [d0];");
    assert_no_fault(run);
    assert_metric(run, DRAM_READ_BYTES, 0);
}

// The second pass reads the same word, so all that DRAM gives is due to the first.
static void a_miss_fetches_what_its_hint_and_the_settings_say(void **state) {
    static const struct {
        const char *set, *hint;
        uint32_t bytes;
    } cases[] = {{"dram.fill_sectors=1", "", 32},
                 {"dram.fill_sectors=1", ".L2::64B", 64},
                 {"dram.fill_sectors=1", ".L2::128B", 128},
                 {"dram.fill_sectors=1", ".L2::256B", 256},
                 {"dram.fill_sectors=4", ".L2::64B", 128},
                 {"dram.fill_sectors=16", "", 128},
                 {"dram.fill_sectors=16 l2.line_bytes=32", "", 32},
                 {"dram.fill_sectors=16 l2.line_bytes=64", "", 64},
                 {"dram.fill_sectors=16 l2.line_bytes=512", "", 512},
                 {"dram.fill_sectors=1 l1.fill_sectors=16 l1.line_bytes=64", "", 64},
                 {"dram.fill_sectors=1 l1.fill_sectors=16 l1.line_bytes=256", "", 256},
                 {"dram.fill_sectors=1 l1.fill_sectors=2 l1.line_bytes=256", "", 64}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *load =
            arena_format(*state, "ld.global%s.u32 r1, [d0]; or.b32 r2, r2, r1;", cases[i].hint);
        assert_metric(revisit(*state, cases[i].set, load, 0), DRAM_READ_BYTES,
                      LINES * cases[i].bytes);
    }
}

// One thread reads `count` words twice, 512 bytes apart.
static Simulated reread(Arena *arena, const char *set, const char *load, uint32_t count) {
    return SIMULATE(
        arena, .set = set, .threads = 1, .number = count, .options.flush_caches = true,
        .body = arena_format(arena,
                             "mov.u32 r1, 0; mov.u32 r2, 0; LOOP: rem.u32 r0, r1, n; "
                             "mad.wide.u32 d0, r0, 512, out; %s.u32 r0, [d0]; add.u32 r2, r2, r0; "
                             "add.u32 r1, r1, 1; add.u32 r3, n, n; setp.lt.u32 p0, r1, r3; "
                             "@p0 bra LOOP; setp.ne.u32 p0, r2, 0; @p0 trap;",
                             load));
}

// With one word used in each line, a cache holds as many words as it has lines.
static void shorter_lines_keep_more_scattered_words(void **state) {
    enum { BYTES = 8192 };
    for (uint32_t line = SECTOR; line <= 4 * LINE; line *= 2)
        for (uint32_t fits = 0; fits < 2; fits++) {
            uint32_t count = fits ? BYTES / line / 4 : 4 * BYTES / line;
            if (count * 512 > 4 * SIMULATED_WORDS) continue;
            const char *l1 = arena_format(*state,
                                          "l1.bytes=%d shared.bytes=0 shared.reserved_bytes=0 "
                                          "l1.reserved_bytes=0 l1.line_bytes=%u",
                                          BYTES, line);
            assert_metric(reread(*state, l1, "ld.global", count), L1_HIT_RATE, fits * 50);
            const char *l2 =
                arena_format(*state, "l2.bytes=%d l2.slices=1 dram.fill_sectors=1 l2.line_bytes=%u",
                             BYTES, line);
            assert_metric(reread(*state, l2, "ld.global.cg", count), DRAM_READ_BYTES,
                          (2 - fits) * count * SECTOR);
        }
}

// Threads store so many words in a row, `stride` bytes apart, to far more than L2 keeps.
static Simulated store_fields(Arena *arena, const char *set, uint32_t stride, uint32_t words) {
    const char *stores = "";
    for (uint32_t i = 0; i < words; i++)
        stores = arena_format(arena, "%s st.volatile.global.u32 [d0+%u], id;", stores, 4 * i);
    return SIMULATE(arena, .set = arena_format(arena, "l2.bytes=16384 %s", set), .number = stride,
                    .blocks = 4 * SIMULATED_WORDS / stride / WARP_SIZE,
                    .options.flush_caches = true,
                    .body = arena_format(arena, "mad.wide.u32 d0, index, n, out; %s", stores));
}

static void only_partial_sectors_are_read_before_they_are_written_back(void **state) {
    const char *set = "l2.partial_share=1 l1.store_lines=0 sm.max_blocks=1";
    Simulated partial = store_fields(*state, set, SECTOR, 1),
              whole = store_fields(*state, set, SECTOR, 8);
    assert_true(partial.metrics.of[METRIC_DRAM_WRITE_BYTES] > 2 * SIMULATED_WORDS);
    assert_metric(partial, DRAM_READ_BYTES, partial.metrics.of[METRIC_DRAM_WRITE_BYTES]);
    assert_metric(whole, DRAM_READ_BYTES, 0);
}

static void l2_keeps_only_its_share_of_unwritten_lines(void **state) {
    for (uint32_t quarters = 1; quarters <= 4; quarters++) {
        const char *set = arena_format(*state, "l2.dirty_share=%g", quarters / 4.0);
        assert_metric(store_fields(*state, set, 4, 1), DRAM_WRITE_BYTES,
                      4 * SIMULATED_WORDS - quarters * 4096);
    }
}

static void stores_to_one_line_leave_together(void **state) {
    const char *body = "st.volatile.global.u32 [out], n; st.volatile.global.u32 [out+4], n; "
                       "st.volatile.global.u32 [out+8], n;";
    assert_metric(SIMULATE(*state, .threads = 1, .body = body), L2_SECTORS, 1);
    assert_metric(SIMULATE(*state, .threads = 1, .body = body, .set = "l1.store_lines=0"),
                  L2_SECTORS, 3);
}

// The first loads bring the line in, and the SMs then read it again all at once.
static void neighbours_share_a_read(void **state) {
    const char *body =
        "ld.global.cg.u32 r0, [out]; nanosleep.u32 1000; mad.wide.u32 d0, r0, 1, out; "
        "ld.global.cg.u32 r0, [d0]; setp.ne.u32 p0, r0, 0; @p0 trap;";
    for (uint32_t readers = 1; readers <= 4; readers *= 2)
        assert_metric(
            SIMULATE(*state, .blocks = 8, .threads = 1, .body = body,
                     .set = arena_format(*state, "chip.sms=8 l2.merged_reads=%u", readers)),
            L2_SECTORS, 2.0 * 8 / readers);
}

// Of 512 lines, about half have their home in the far half, and each takes the link 120 cycles.
static void far_reads_cross_at_the_rate_of_writes(void **state) {
    Simulated run = SIMULATE(
        *state, .threads = 16 * WARP_SIZE, .options.flush_caches = true,
        .set = "l2.slices=2 l2.halves=2 l2.write_cycles=20 dram.gb_per_s=1000 dram.fill_sectors=1",
        .body = "mad.wide.u32 d0, id, 128, out; ld.global.u32 r0, [d0]; "
                "ld.global.u32 r1, [d0+32]; ld.global.u32 r2, [d0+64]; ld.global.u32 r3, [d0+96]; "
                "add.u32 r0, r0, r1; add.u32 r2, r2, r3; setp.ne.u32 p0, r0, r2; @p0 trap;");
    assert_no_fault(run);
    assert_in_range(cycles_of(run), 0.9 * 256 * 120, 1.2 * 256 * 120);
}

// Each warp waits for one line after another, which leaves the channel idle most of the time.
static double streaming_cycles(Arena *arena, uint32_t drain_cycles, const char *store) {
    return cycles_of(SIMULATE(
        arena, .threads = 2 * WARP_SIZE, .options.flush_caches = true,
        .set = arena_format(arena, "l2.bytes=4096 dram.drain_cycles=%u", drain_cycles),
        .body =
            arena_format(arena,
                         "mov.u64 d0, own; mov.u32 r1, 0; LOOP: ld.global.u32 r0, [d0]; "
                         "add.u32 r0, r0, 256; %s mad.wide.u32 d0, r0, 1, d0; add.u32 r1, r1, 1; "
                         "setp.lt.u32 p0, r1, 256; @p0 bra LOOP; setp.eq.u32 p0, r0, 0; @p0 trap;",
                         store)));
}

static void reads_wait_for_writes_before_dram_is_saturated(void **state) {
    const char *store = "st.global.u32 [d0], r0;";
    assert_true(streaming_cycles(*state, 2000, "") == streaming_cycles(*state, 0, ""));
    assert_true(streaming_cycles(*state, 2000, store) > 1.1 * streaming_cycles(*state, 0, store));
}

// The wait of a write that comes with a burst of 200 other requests, each of 8 cycles.
static double last_write_wait(bool has_reads) {
    DramChannel channel = {0};
    GpuModel model = {.l2_slices = 1};
    double wait = 0;
    for (Line line = 0; line <= 200; line++) {
        HdDramRequest request =
            dram_request(&model, line, ALL_SECTORS, !has_reads || line % 2 == 0, 0);
        wait = dram_serve(&channel, &model, 2, &request);
    }
    return wait;
}

static void writes_do_not_queue_behind_reads(void **state) {
    (void)state;
    assert_true(last_write_wait(false) == 200 * 8);
    assert_true(last_write_wait(true) == 0);
}

// Four blocks fill the toy's 16 slots, but only one warp of each stays. The first may be brief.
static void exited_warps_make_room_once_a_block_ends(void **state) {
    enum { SLEEP = 20000 };
    static const struct {
        const char *set;
        uint32_t first_sleep, sleeps;
    } cases[] = {
        {"sm.release=warp", 1000, 1}, {"sm.release=warp", SLEEP, 2}, {"sm.release=block", 1000, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Simulated run = SIMULATE(
            *state, .blocks = 7, .threads = 4 * WARP_SIZE, .number = SLEEP, .set = cases[i].set,
            .body = arena_format(*state,
                                 "setp.ge.u32 p0, id, 32; @p0 exit; setp.lt.u32 p0, index, 32; "
                                 "selp.u32 r0, %u, n, p0; nanosleep.u32 r0;",
                                 cases[i].first_sleep));
        assert_int_equal((uint32_t)cycles_of(run) / SLEEP, cases[i].sleeps);
    }
}

// One warp in each sub-core makes 128 stores of 32 passes, and notes when it has issued them. The
// last 64 are then still in the queue.
static void sub_cores_share_a_full_queue(void **state) {
    Simulated run = SIMULATE(
        *state, .threads = 4 * WARP_SIZE, .set = "sm.schedulers=4",
        .declarations = ".shared .align 4 .b8 tile[16384];",
        .body = "mov.u32 r0, tile; mad.lo.u32 r0, id, 128, r0; mov.u32 r1, 0; mov.u32 r2, %clock; "
                "LOOP: st.volatile.shared.u32 [r0], r1; add.u32 r1, r1, 1; "
                "setp.lt.u32 p0, r1, 128; @p0 bra LOOP; mov.u32 r1, %clock; "
                "sub.u32 r1, r1, r2; st.global.u32 [own], r1;");
    assert_no_fault(run);
    for (size_t warp = 0; warp < 4; warp++)
        assert_in_range(run.words[warp * WARP_SIZE], 0.95 * (512 - 64) * 32,
                        1.05 * (512 - 64) * 32);
}

// Eight warps each load eight words of the same 32 lines, and then one more.
static double burst_cycles(Arena *arena, uint32_t dram_latency) {
    const char *loads = "";
    for (uint32_t i = 0; i < 8; i++)
        loads = arena_format(arena, "%s ld.global.u32 r%u, [d0+%u];", loads, i, 4 * i);
    return cycles_of(SIMULATE(
        arena, .threads = 8 * WARP_SIZE, .options.flush_caches = true,
        .set = arena_format(arena, "dram.latency=%u dram.gb_per_s=1000 l2.read_cycles=0",
                            dram_latency),
        .body = arena_format(
            arena,
            "and.b32 r0, id, 31; mad.wide.u32 d0, r0, 128, out; %s "
            "add.u32 r0, r0, r1; add.u32 r2, r2, r3; add.u32 r4, r4, r5; add.u32 r6, r6, r7; "
            "add.u32 r0, r0, r2; add.u32 r4, r4, r6; add.u32 r0, r0, r4; nanosleep.u32 300; "
            "mad.wide.u32 d0, r0, 1, out; ld.global.u32 r0, [d0]; setp.ne.u32 p0, r0, 0; @p0 trap;",
            loads)));
}

// The 64 loads take 32 passes each, which a wait for DRAM cannot hide.
static void loads_that_miss_take_their_passes_when_they_return(void **state) {
    assert_true(burst_cycles(*state, 3000) > 3000 + 64 * 32);
}

// A full chip of blocks starts at once, but their ends are handled one after another.
static void the_dispatcher_takes_its_time_over_the_ends_of_blocks(void **state) {
    enum { SLEEP = 20000, INTERVAL = 500, BLOCKS = 8 };
    const char *set = "chip.dispatch_interval=500";
    Simulated last = SIMULATE(*state, .set = set, .blocks = BLOCKS, .number = SLEEP,
                              .body = "setp.lt.u32 p0, index, 224; @p0 exit; nanosleep.u32 n;");
    assert_in_range(cycles_of(last), SLEEP, SLEEP + INTERVAL);
    Simulated all =
        SIMULATE(*state, .set = set, .blocks = BLOCKS, .number = SLEEP, .body = "nanosleep.u32 n;");
    assert_in_range(cycles_of(all), SLEEP + (BLOCKS - 1) * INTERVAL, SLEEP + BLOCKS * INTERVAL);
}

static void floats_add_to_one_address_at_their_own_rate(void **state) {
    const char *set = "l2.atomic_repeat_cycles=10 l2.float_repeat_cycles=30";
    double cycles[2];
    for (uint32_t i = 0; i < 2; i++)
        cycles[i] = cycles_of(SIMULATE(
            *state, .set = set,
            .body =
                i ? "mov.b32 f0, id; atom.global.add.f32 f0, [out], f0; st.global.f32 [own], f0;"
                  : "atom.global.exch.b32 r0, [out], id; st.global.u32 [own], r0;"));
    assert_in_range(cycles[1] - cycles[0], 30 * 20, 32 * 20);
}

static void each_256_bytes_of_constants_miss_once(void **state) {
    double cycles[2];
    for (uint32_t i = 0; i < 2; i++)
        cycles[i] = cycles_of(SIMULATE(
            *state, .set = "constant.cold_cycles=1000", .options.flush_caches = true,
            .number = 128 << i, .declarations = ".const .align 256 .b8 table[2048];",
            .body = arena_format(
                *state, "mov.u64 d0, table; %s st.global.u64 [out], d0;",
                repeated(*state,
                         "ld.const.u32 r0, [d0]; add.u32 r0, r0, n; mad.wide.u32 d0, r0, 1, d0; ",
                         8))));
    assert_in_range(cycles[1] - cycles[0], 4 * 900, 4 * 1000);
}

// Thread 0's load follows its warp's 31 repeated atomics through the only slice.
static void a_load_passes_the_atomic_unit(void **state) {
    const char *body = "mov.b32 f0, id; red.global.add.f32 [out+1024], f0; mov.u32 r1, %clock; "
                       "ld.global.u32 r0, [out]; "
                       "setp.ne.u32 p0, r0, 0; @p0 trap; mov.u32 r2, %clock; sub.u32 r2, r2, r1; "
                       "st.global.u32 [own+4], r2;";
    uint32_t cycles[2];
    for (uint32_t i = 0; i < 2; i++)
        cycles[i] =
            SIMULATE(*state, .body = body,
                     .set = arena_format(*state, "l2.float_repeat_cycles=100 l2.queue_cycles=%u",
                                         i ? 100 : 10000))
                .words[1];
    assert_in_range(cycles[0], 200, 400);
    assert_in_range(cycles[1], 3000, 3500);
}

static void a_preferred_carve_out_limits_the_blocks(void **state) {
    const char *source = temporary_file(*state, "carved.cu",
                                        "__global__ void nap() { __nanosleep(5000); }\n"
                                        "int main() {\n"
                                        "    cudaFuncSetCacheConfig(nap, cudaFuncCachePreferL1);\n"
                                        "    nap<<<32, 32, 9000>>>();\n"
                                        "    return cudaDeviceSynchronize();\n"
                                        "}\n");
    Ran ran = HEDDLE_JSON(*state, "run", source, "--gpu", "mini");
    assert_status(ran, 0);
    const char *path = "launches/0/metrics/sm__warps_active.avg.pct_of_peak_sustained_active";
    assert_true(json_number_at(ran.json, path) <= 100.0 / 64);
}

// The wider bounds are for known deviations, which docs/results/accuracy.md lists.
static double contention_bound(const char *name) {
    if (strstr(name, "x8warps_1words")) return 0.7;
    if (strstr(name, "8x8warps_16words")) return 0.3;
    return strstr(name, "4lines_1apart") || strstr(name, "4lines_7apart") ? 0.25 : 0.2;
}

static void assert_contention(Arena *arena, const char *program, uint32_t figures) {
    Ran ran = HEDDLE(arena, "run", program, "--gpu", "mini", "--exact");
    assert_status(ran, 0);
    const char *recorded = file_read(arena, SOURCE_DIR "/tests/hardware/micro.tsv", NULL);
    assert_int_equal(assert_figures_near(ran.out, recorded, contention_bound), figures);
}

static void contention_in_l1_is_near_the_h100s(void **state) {
    assert_contention(*state, SOURCE_DIR "/tests/hardware/micro/l1_contention.cu", 21);
}

static void loops_of_swaps_take_as_long_as_the_h100s(void **state) {
    assert_contention(*state, SOURCE_DIR "/tests/hardware/micro/swaps.cu", 32);
}

// Half of the lanes add to one shared word through a generic address, and the rest to global
// memory.
static double cycles_of_mixed_atomics(Arena *arena, uint32_t parity) {
    Simulated run =
        SIMULATE(arena, .number = parity, .declarations = ".shared .align 4 .b8 sum[4];",
                 .body = "and.b32 r0, id, 1; setp.eq.u32 p0, r0, n; cvta.shared.u64 d0, sum; "
                         "selp.b64 d0, d0, own, p0; red.add.f32 [d0], 1.0;");
    assert_no_fault(run);
    return cycles_of(run);
}

static void tries_are_timed_whichever_space_comes_first(void **state) {
    double first = cycles_of_mixed_atomics(*state, 0);
    assert_in_range(cycles_of_mixed_atomics(*state, 1), first - 50, first + 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prefetch_saves_the_trip_to_dram),
        cmocka_unit_test(a_prefetch_of_no_memory_does_nothing),
        cmocka_unit_test(a_miss_fetches_what_its_hint_and_the_settings_say),
        cmocka_unit_test(shorter_lines_keep_more_scattered_words),
        cmocka_unit_test(only_partial_sectors_are_read_before_they_are_written_back),
        cmocka_unit_test(l2_keeps_only_its_share_of_unwritten_lines),
        cmocka_unit_test(stores_to_one_line_leave_together),
        cmocka_unit_test(neighbours_share_a_read),
        cmocka_unit_test(far_reads_cross_at_the_rate_of_writes),
        cmocka_unit_test(reads_wait_for_writes_before_dram_is_saturated),
        cmocka_unit_test(sub_cores_share_a_full_queue),
        cmocka_unit_test(writes_do_not_queue_behind_reads),
        cmocka_unit_test(exited_warps_make_room_once_a_block_ends),
        cmocka_unit_test(loads_that_miss_take_their_passes_when_they_return),
        cmocka_unit_test(the_dispatcher_takes_its_time_over_the_ends_of_blocks),
        cmocka_unit_test(floats_add_to_one_address_at_their_own_rate),
        cmocka_unit_test(a_load_passes_the_atomic_unit),
        cmocka_unit_test(a_preferred_carve_out_limits_the_blocks),
        cmocka_unit_test(contention_in_l1_is_near_the_h100s),
        cmocka_unit_test(loops_of_swaps_take_as_long_as_the_h100s),
        cmocka_unit_test(tries_are_timed_whichever_space_comes_first),
        cmocka_unit_test(each_256_bytes_of_constants_miss_once),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
