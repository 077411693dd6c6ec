// ldmatrix, stmatrix, cp.async and named barriers: what they move, count, cost and report.
#include <stdlib.h>

#include "tests/support/simulate.h"

// `base` is the tile's address, and `r0` that of the thread's own 16 bytes in it.
#define TILE .declarations = ".shared .align 128 .b8 tile[8192];"
#define OWN_ROW ".reg .b32 base; mov.u32 base, tile; mad.lo.u32 r0, id, 16, base; "
#define OWN_QUAD "mul.wide.u32 d0, id, 16; add.u64 d0, d0, out; "

// Half h of the tile holds h.
#define NUMBER_HALVES                                                                              \
    "mad.lo.u32 r1, id, 0x80008, 0x10000; add.u32 r2, r1, 0x20002; add.u32 r3, r1, 0x40004; "      \
    "add.u32 r4, r1, 0x60006; st.shared.v4.b32 [r0], {r1, r2, r3, r4}; bar.warp.sync -1; "
#define WRITE_QUAD OWN_QUAD "st.global.v4.b32 [d0], {r1, r2, r3, r4};"
#define LDMATRIX(suffix) "ldmatrix.sync.aligned.m8n8.x4" suffix ".shared.b16 {r1, r2, r3, r4}, "
#define CHECKED .options = {.check_races = true, .check_init = true}

static uint32_t fragment_word(uint32_t matrix, uint32_t lane, bool transposed) {
    uint32_t row = lane / 4, column = lane % 4 * 2;
    uint32_t first = 64 * matrix + (transposed ? 8 * column + row : 8 * row + column);
    return first | (first + (transposed ? 8 : 1)) << 16;
}

static void assert_fragments(Simulated run, bool transposed) {
    assert_no_fault(run);
    for (uint32_t i = 0; i < 4 * WARP_SIZE; i++)
        assert_int_equal(run.words[i], fragment_word(i % 4, i / 4, transposed));
}

static void matrices_reach_their_lanes(void **state) {
    assert_fragments(SIMULATE(*state, TILE, CHECKED,
                              .body = OWN_ROW NUMBER_HALVES LDMATRIX("") "[r0];" WRITE_QUAD),
                     false);
    assert_fragments(SIMULATE(*state, TILE, CHECKED,
                              .body = OWN_ROW NUMBER_HALVES LDMATRIX(".trans") "[r0];" WRITE_QUAD),
                     true);
    assert_fragments(
        SIMULATE(
            *state, TILE, CHECKED,
            .body = OWN_ROW NUMBER_HALVES LDMATRIX(
                "") "[r0];"
                    "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [r0+512], {r1, r2, r3, "
                    "r4};" LDMATRIX("") "[r0+512]; movmatrix.sync.aligned.m8n8.trans.b16 r1, r1; "
                                        "movmatrix.sync.aligned.m8n8.trans.b16 r1, r1;" WRITE_QUAD),
        true);
}

static void lanes_meet_at_a_matrix_load(void **state) {
    assert_fragments(
        SIMULATE(
            *state, TILE,
            .body = OWN_ROW NUMBER_HALVES
            "setp.lt.u32 p0, id, 9; @p0 bra LOAD; SPIN: atom.global.add.u32 r5, [out+4096], 1; "
            "setp.lt.u32 p1, r5, 2000; @p1 bra SPIN; LOAD: " LDMATRIX("") "[r0];" WRITE_QUAD),
        false);
    assert_fault(SIMULATE(*state, TILE, .threads = 24, .body = OWN_ROW LDMATRIX("") "[r0];"),
                 HD_FAULT_TRAP, "needs all 32 lanes");
}

static void rows_in_the_same_banks_take_a_pass_each(void **state) {
    static const uint32_t passes[][2] = {{0, 1}, {16, 1}, {32, 2}, {64, 4}, {128, 8}, {144, 1}};
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        Simulated run =
            SIMULATE(*state, TILE, .number = passes[i][0],
                     .body = OWN_ROW "mad.lo.u32 r0, id, n, base;" LDMATRIX("") "[r0];");
        assert_metric(run, SHARED_LOAD_WAVEFRONTS, 4 * passes[i][1]);
        assert_metric(run, LOAD_BANK_CONFLICTS, 4 * (passes[i][1] - 1));
    }
}

static void only_the_rows_that_are_read_must_be_sound(void **state) {
    const char *body = OWN_ROW "setp.ge.u32 p0, id, 16; @p0 add.u32 r0, r0, n; "
                               "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {r1, r2}, [r0];";
    assert_no_fault(SIMULATE(*state, TILE, .number = 100001, .body = body));
    assert_fault(SIMULATE(*state, TILE, .body = OWN_ROW LDMATRIX("") "[r0+8];"),
                 HD_FAULT_MISALIGNED, "shared read of 16 bytes");
    assert_fault(SIMULATE(*state, TILE, .body = OWN_ROW LDMATRIX("") "[r0+7696];"),
                 HD_FAULT_ADDRESS, "thread (31,");
    assert_fault(SIMULATE(*state, TILE, CHECKED, .body = OWN_ROW LDMATRIX("") "[r0];"),
                 HD_FAULT_UNINITIALISED, "never written");
}

#define COPY "cp.async.cg.shared.global [r0], [d0], 16"
#define READ_BACK "ld.shared.v4.b32 {r1, r2, r3, r4}, [r0];"

// Lane n copies n % 17 bytes of its own pending store.
static void a_copy_fills_what_it_does_not_read_with_zeros(void **state) {
    Simulated run = SIMULATE(*state, TILE, CHECKED,
                             .body = OWN_ROW NUMBER_HALVES OWN_QUAD
                             "st.global.v4.b32 [d0], {-1, -1, -1, -1}; rem.u32 r5, id, 17;" COPY
                             ", r5; cp.async.wait_all;" READ_BACK WRITE_QUAD);
    assert_no_fault(run);
    for (uint32_t byte = 0; byte < 16 * WARP_SIZE; byte++)
        assert_int_equal(((uint8_t *)run.words)[byte], byte % 16 < byte / 16 % 17 ? 255 : 0);
}

static void a_copy_follows_its_threads_atomic(void **state) {
    Simulated run = SIMULATE(*state, TILE,
                             .body = OWN_ROW OWN_QUAD "red.global.add.u32 [d0], 7;" COPY
                                                      "; cp.async.wait_all;" READ_BACK
                                                      "st.global.b32 [d0+4], r1;");
    assert_no_fault(run);
    assert_int_equal(run.words[5], 7);
}

static void a_copy_checks_both_addresses(void **state) {
    const char *beyond = OWN_ROW "add.u64 d0, out, 65536;" COPY ", n;";
    assert_no_fault(SIMULATE(*state, TILE, .body = beyond));
    assert_fault(SIMULATE(*state, TILE, .number = 1, .body = beyond), HD_FAULT_ADDRESS,
                 "global read");
    assert_fault(SIMULATE(*state, TILE, .number = 17, .body = beyond), HD_FAULT_TRAP, "more bytes");
    assert_fault(SIMULATE(*state, TILE, .body = OWN_ROW "add.u64 d0, out, 8;" COPY ";"),
                 HD_FAULT_MISALIGNED, "global read of 16");
    assert_fault(SIMULATE(*state, TILE, .body = OWN_ROW OWN_QUAD "add.u32 r0, r0, 8000;" COPY ";"),
                 HD_FAULT_ADDRESS, "shared write of 16");
    assert_fault(
        SIMULATE(*state, TILE, CHECKED, .is_unwritten = true,
                 .body = OWN_ROW OWN_QUAD COPY "; cp.async.wait_all;" READ_BACK WRITE_QUAD),
        HD_FAULT_UNINITIALISED, "never written");
}

// Only block 40 of 48 reads, which no sample of the checks would follow.
static Simulated read_after(Arena *arena, const char *between, uint32_t distance) {
    return SIMULATE(arena, TILE, .blocks = 48, .threads = 64, .number = distance,
                    .body = arena_format(arena,
                                         OWN_ROW OWN_QUAD COPY
                                         "; %s mov.u32 r5, %%ctaid.x; setp.ne.u32 p0, r5, 40; "
                                         "@p0 ret; xor.b32 r0, r0, n;" READ_BACK WRITE_QUAD,
                                         between));
}

static void using_a_copy_too_soon_is_a_fault(void **state) {
    const char *words = "is read while a cp.async may still be writing";
    assert_fault(read_after(*state, "", 0), HD_FAULT_RACE, words);
    assert_fault(read_after(*state, "cp.async.wait_group 0;", 0), HD_FAULT_RACE, words);
    assert_fault(
        read_after(*state, "cp.async.commit_group; cp.async.wait_group 1; bar.sync 0;", 512),
        HD_FAULT_RACE, words);
    assert_fault(read_after(*state, "st.shared.u8 [r0+15], 1; cp.async.wait_all;", 0),
                 HD_FAULT_RACE, "is written while a cp.async");
    assert_no_fault(read_after(*state, "cp.async.wait_all; bar.sync 0;", 512));
    assert_no_fault(read_after(*state, "", 1024));
    assert_no_fault(read_after(
        *state, "cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1;", 0));
    assert_fault(SIMULATE(*state, TILE, CHECKED, .threads = 64,
                          .body =
                              OWN_ROW OWN_QUAD COPY "; bar.sync 0; cp.async.wait_all; "
                                                    "xor.b32 r0, r0, 512;" READ_BACK WRITE_QUAD),
                 HD_FAULT_RACE, "data race");
}

// The load has been hoisted out of a loop, which adds it in one round, and past a branch.
#define IN_A_LOOP(round)                                                                           \
    "mov.u32 r5, 0; mov.u32 r4, 0; @p1 bra OVER; AGAIN: setp.eq.u32 p2, r5, " round                \
    "; add.u32 r3, r4, r6; selp.b32 r4, r3, r4, p2; st.global.u32 [d0+4], r4; add.u32 r5, r5, 1; " \
    "setp.lt.u32 p2, r5, %ntid.x; @p2 bra AGAIN; OVER: mov.u32 r6, r4;"

// nvcc makes the first of `n ? tile[5] : 0`.
static void a_hoisted_load_is_no_use_of_a_copy(void **state) {
    static const struct {
        const char *code;
        bool is_used;
    } cases[] = {{"selp.b32 r6, r6, 0, p1;", false},
                 {"mul.lo.u32 r6, r6, id; selp.b32 r6, r6, id, p1;", false},
                 {"selp.b32 r6, 0, r6, p1;", true},
                 {"setp.eq.u32 p2, id, 9; cvt.rn.f32.u32 r6, r6; selp.b32 r6, r6, 0, p2;", true},
                 {"setp.eq.u32 p2, id, 99; cvt.rn.f32.u32 r6, r6; selp.b32 r6, r6, 0, p2;", false},
                 {"ld.global.u32 r5, [out]; setp.ne.u32 p1, r5, 0; selp.b32 r6, r6, 0, p1;", false},
                 {IN_A_LOOP("99"), false},
                 {IN_A_LOOP("0"), true},
                 {"@!p1 st.global.u32 [d0+4], r6;", true},
                 {"setp.gt.u32 p1, r6, id; selp.b32 r6, r6, n, p1;", true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *code = arena_format(*state,
                                        "ld.shared.u32 r6, [tile+20]; setp.ne.u32 p1, n, 0; %s "
                                        "st.global.u32 [d0], r6; cp.async.wait_all;",
                                        cases[i].code);
        Simulated run = SIMULATE(*state, TILE, .options = {.functional = true},
                                 .body = arena_format(*state, OWN_ROW OWN_QUAD COPY "; %s", code));
        if (cases[i].is_used)
            assert_fault(run, HD_FAULT_RACE, "a cp.async may still be writing");
        else
            assert_no_fault(run);
    }
}

// The first copy is followed by 999 to another place, which share its group.
static void no_number_of_later_copies_hides_one(void **state) {
    static const char *const waits[] = {"", "cp.async.wait_all;"};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        Simulated run = SIMULATE(
            *state, TILE, .options = {.functional = true}, .number = 999,
            .body = arena_format(
                *state,
                OWN_ROW OWN_QUAD COPY
                "; mov.u32 r5, 0; AGAIN: cp.async.cg.shared.global [r0+512], [d0], 16; "
                "add.u32 r5, r5, 1; setp.lt.u32 p0, r5, n; @p0 bra AGAIN; %s"
                "ld.shared.u32 r6, [r0+512]; ld.shared.u32 r5, [r0]; st.global.u32 [d0], %s;",
                waits[i], i ? "r6" : "r5"));
        if (i)
            assert_no_fault(run);
        else
            assert_fault(run, HD_FAULT_RACE, "byte 0 of shared memory is read while a cp.async");
    }
}

// The loop has been compiled long before the round in which it leaves out the wait.
static void compiled_code_finds_it_too(void **state) {
    setenv("HEDDLE_COMPILE", "always", true);
    for (uint32_t late = 0; late < 2; late++) {
        Simulated run =
            SIMULATE(*state, TILE, .options = {.functional = true}, .number = late ? 19999 : 20000,
                     .body = OWN_ROW OWN_QUAD
                     "mov.u32 r5, 0; AGAIN: .pragma \"nounroll\";" COPY
                     "; cp.async.commit_group; setp.ne.u32 p0, r5, n; @p0 cp.async.wait_group 0; "
                     "ld.volatile.shared.u32 r6, [r0+12]; add.u32 r5, r5, 1; "
                     "setp.lt.u32 p0, r5, 20000; @p0 bra AGAIN; st.global.u32 [d0], r6;");
        if (late)
            assert_fault(run, HD_FAULT_RACE, "a cp.async may still be writing");
        else
            assert_no_fault(run);
    }
    unsetenv("HEDDLE_COMPILE");
}

static double pipeline_cycles(Arena *arena, uint32_t in_flight) {
    Simulated run =
        SIMULATE(arena, TILE, .number = 96,
                 .body = arena_format(arena,
                                      OWN_ROW OWN_QUAD
                                      "AGAIN: .pragma \"nounroll\"; " COPY
                                      "; cp.async.commit_group; cp.async.wait_group %u; "
                                      "sub.u32 n, n, 1; setp.ne.u32 p0, n, 0; @p0 bra AGAIN;",
                                      in_flight - 1));
    assert_metric(run, GLOBAL_LOAD_SECTORS, 96 * 16);
    double rounds = 96.0 / in_flight;
    return run.metrics.of[METRIC_SM_ACTIVE_CYCLES_MAX] / rounds / run.model.l2_latency;
}

// However many groups are in flight, they take about one trip to L2 together.
static void groups_in_flight_overlap(void **state) {
    for (uint32_t in_flight = 1; in_flight <= 4; in_flight *= 2)
        assert_in_range(100 * pipeline_cycles(*state, in_flight), 100, 150);
}

// Warp 0 produces for warp 1 through two barriers, beyond 48 KB, while warp 2 takes no part.
static void named_barriers_order_a_producer_and_a_consumer(void **state) {
    Simulated run = SIMULATE(
        *state, CHECKED, .gpu = "mini", .threads = 96, .dynamic_shared_bytes = 200000,
        .declarations = ".extern .shared .align 16 .b8 tile[];",
        .body =
            "and.b32 r0, id, 31; mov.u32 r1, tile; mad.lo.u32 r0, r0, 4, r1; shr.u32 r1, id, 5; "
            "mov.u32 r2, 0; mov.u32 r3, 0; setp.eq.u32 p0, r1, 1; setp.eq.u32 p1, r1, 2; @p1 bra "
            "IDLE; @p0 bra TAKE; "
            "GIVE: add.u32 r2, r2, 1; st.shared.u32 [r0+199000], r2; bar.arrive 1, 64; bar.sync 2, "
            "64; "
            "setp.lt.u32 p2, r2, 10; @p2 bra GIVE; bra IDLE; "
            "TAKE: bar.sync 1, 64; ld.shared.u32 r2, [r0+199000]; bar.arrive 2, 64; add.u32 r3, "
            "r3, r2; "
            "setp.lt.u32 p2, r2, 10; @p2 bra TAKE; IDLE: bar.sync 0; st.global.u32 [own], r3;");
    assert_no_fault(run);
    for (uint32_t i = 0; i < 96; i++) assert_int_equal(run.words[i], i / WARP_SIZE == 1 ? 55 : 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrices_reach_their_lanes),
        cmocka_unit_test(lanes_meet_at_a_matrix_load),
        cmocka_unit_test(rows_in_the_same_banks_take_a_pass_each),
        cmocka_unit_test(only_the_rows_that_are_read_must_be_sound),
        cmocka_unit_test(a_copy_fills_what_it_does_not_read_with_zeros),
        cmocka_unit_test(a_copy_follows_its_threads_atomic),
        cmocka_unit_test(a_copy_checks_both_addresses),
        cmocka_unit_test(using_a_copy_too_soon_is_a_fault),
        cmocka_unit_test(a_hoisted_load_is_no_use_of_a_copy),
        cmocka_unit_test(no_number_of_later_copies_hides_one),
        cmocka_unit_test(compiled_code_finds_it_too),
        cmocka_unit_test(groups_in_flight_overlap),
        cmocka_unit_test(named_barriers_order_a_producer_and_a_consumer),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
