// What threads see of each other: stores, atomics, barriers, shuffles and locks.
#include "tests/support/simulate.h"

// Runs a kernel timed, perturbed and untimed. Each thread must leave expected(index) in its word.
static void expect_words(Arena *arena, Simulation simulation, uint32_t (*expected)(uint32_t)) {
    static const SimOptions modes[] = {{.seed = 0}, {.seed = 3}, {.functional = true}};
    simulation.declarations = ".shared .align 4 .b32 tile[256];";
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        simulation.options = modes[mode];
        Simulated run = simulate(arena, simulation);
        assert_no_fault(run);
        for (uint32_t i = 0; i < MAX(simulation.blocks, 1) * simulation.threads; i++)
            if (run.words[i] != expected(i))
                fail_msg("mode %zu: word %u is %u, not %u", mode, i, run.words[i], expected(i));
    }
}

static uint32_t own_history(uint32_t index) {
    uint32_t mixed = ((index & 0xffff00ff) | 0x500) + 7;
    return mixed + mixed + 1000;
}

// `n` is 0, and keeps the compiler from knowing that the addresses are the same.
static void a_thread_sees_its_own_stores_and_atomics(void **state) {
    Simulation simulation = {
        .gpu = "mini",
        .blocks = 9,
        .threads = 64,
        .body = "mad.wide.u32 d0, n, 4, own; st.global.u32 [own], index; st.global.u8 [d0+1], 5; "
                "red.global.add.u32 [own], 7; ld.global.u32 r0, [d0]; "
                "atom.global.exch.b32 r1, [own], 1; red.global.add.u32 [own], 1; "
                "st.global.u32 [d0], 1000; ld.global.u32 r2, [own]; "
                "add.u32 r0, r0, r1; add.u32 r0, r0, r2; red.global.add.u32 [own], 9; "
                "st.global.u32 [d0], r0;"};
    expect_words(*state, simulation, own_history);
}

static uint32_t opposite(uint32_t index) {
    return (index ^ 64) + 1;
}

static void a_barrier_shows_a_block_its_global_writes(void **state) {
    Simulation simulation = {
        .gpu = "mini",
        .blocks = 9,
        .threads = 128,
        .body = "st.global.u32 [own+32768], index; red.global.add.u32 [own+32768], 1; bar.sync 0; "
                "xor.b64 d0, own, 256; ld.global.u32 r0, [d0+32768]; st.global.u32 [own], r0;"};
    expect_words(*state, simulation, opposite);
}

static uint32_t mirrored_survivor(uint32_t index) {
    return index < 40 ? 39 - index : 0;
}

static void a_barrier_does_not_wait_for_threads_that_exited(void **state) {
    Simulation simulation = {
        .threads = 128,
        .body = "setp.lt.u32 p0, id, 40; @p0 bra STAY; nanosleep.u32 2000; exit; "
                "STAY: mov.u32 r2, tile; mad.lo.u32 r0, id, 4, r2; st.shared.u32 [r0], id; "
                "barrier.sync 0; mad.lo.s32 r0, id, -4, r2; ld.shared.u32 r1, [r0+156]; "
                "st.global.u32 [own], r1;"};
    expect_words(*state, simulation, mirrored_survivor);
}

static uint32_t consumed(uint32_t index) {
    return index < 64 ? 0 : index - 64 + 1;
}

// Warps 0 and 1 produce for warps 2 and 3, each pair at a barrier of its own.
static void named_barriers_pair_warps(void **state) {
    Simulation simulation = {
        .threads = 128,
        .body = "bfe.u32 r3, id, 5, 1; add.u32 r3, r3, 1; and.b32 r0, id, 63; mov.u32 r2, tile; "
                "mad.lo.u32 r2, r0, 4, r2; setp.ge.u32 p0, id, 64; @p0 bra CONSUME; "
                "mul.lo.u32 r4, r3, 3000; nanosleep.u32 r4; add.u32 r1, id, 1; "
                "st.shared.u32 [r2], r1; bar.arrive r3, 64; exit; "
                "CONSUME: bar.sync r3, 64; ld.shared.u32 r1, [r2]; st.global.u32 [own], r1;"};
    expect_words(*state, simulation, consumed);
}

static uint32_t votes(uint32_t index) {
    (void)index;
    return 37 + 200 + 400;
}

static void barriers_reduce(void **state) {
    Simulation simulation = {
        .blocks = 2,
        .threads = 100,
        .body = "setp.lt.u32 p0, id, 37; bar.red.popc.u32 r0, 0, p0; "
                "bar.red.and.pred p1, 0, p0; @p1 add.u32 r0, r0, 100; "
                "bar.red.or.pred p1, 0, !p0; @p1 add.u32 r0, r0, 200; "
                "setp.lt.u32 p0, id, 100; bar.red.and.pred p1, 0, p0; @p1 add.u32 r0, r0, 400; "
                "bar.red.or.pred p1, 0, !p0; @p1 add.u32 r0, r0, 800; st.global.u32 [own], r0;"};
    expect_words(*state, simulation, votes);
}

static uint32_t from_the_other_arm(uint32_t index) {
    return index % 2 ? (index ^ 1) + 100 : (index ^ 1) + 200 + 1000;
}

static void shuffles_meet_from_two_arms(void **state) {
    Simulation simulation = {
        .threads = 64,
        .body = "and.b32 r0, id, 1; setp.eq.u32 p0, r0, 0; @p0 bra EVEN; "
                "add.u32 r1, id, 200; shfl.sync.bfly.b32 r2, r1, 1, 31, -1; bra JOIN; "
                "EVEN: add.u32 r3, id, 100; shfl.sync.bfly.b32 r4, r3, 1, 31, -1; "
                "add.u32 r2, r4, 1000; JOIN: st.global.u32 [own], r2;"};
    expect_words(*state, simulation, from_the_other_arm);
}

static const char spin_lock[] =
    "\nSPIN: atom.global.cas.b32 r0, [out+1024], 0, 1; setp.ne.u32 p0, r0, 0; @p0 bra SPIN;\n"
    "membar.gl; ld.volatile.global.u32 r1, [out]; add.u32 r1, r1, 1; "
    "st.volatile.global.u32 [out], r1; membar.gl; atom.global.exch.b32 r0, [out+1024], 0;";

static uint32_t counted(uint32_t index) {
    return index == 0 ? 2 * 40 : 0;
}

static void a_spin_lock_needs_independent_threads(void **state) {
    Simulation simulation = {.gpu = "mini", .blocks = 2, .threads = 40, .body = spin_lock};
    expect_words(*state, simulation, counted);

    simulation.set = "sm.reconvergence=stack";
    simulation.options.max_cycles = 200000;
    Simulated run = simulate(*state, simulation);
    assert_fault(run, HD_FAULT_WATCHDOG, "test.ptx:2: watchdog: k was still running after 200000");
    assert_contains(run.messages, "1 thread waiting for other lanes of their warp");
}

// The four lanes that spin go first, and the rest must still get their turn.
static void any_kind_of_spinning_gives_way(void **state) {
    static const char *const polls[] = {
        "ld.global.cv.u32 r2, [out+256];", "membar.gl; ld.global.u32 r2, [out+256];",
        ("setp.gt.u32 p2, id, 1; @p2 bra OVER; atom.global.add.u32 r3, [out+260], id; "
         "bar.warp.sync 3; OVER: ld.volatile.global.u32 r2, [out+256];")};
    for (size_t i = 0; i < COUNT_OF(polls); i++) {
        Simulation simulation = {
            .gpu = "mini", .blocks = 1, .threads = 32, .options.max_cycles = 200000};
        simulation.body = arena_format(
            *state,
            "setp.lt.u32 p1, id, 4; @p1 bra SPIN; atom.global.add.u32 r2, [out+256], id; "
            "bar.warp.sync 0xfffffff0; bra DONE; "
            "SPIN: %s setp.eq.u32 p2, r2, 0; @p2 bra SPIN; DONE: st.global.u32 [out], 1;",
            polls[i]);
        assert_string_equal(simulate(*state, simulation).messages, "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_sees_its_own_stores_and_atomics),
        cmocka_unit_test(a_barrier_shows_a_block_its_global_writes),
        cmocka_unit_test(a_barrier_does_not_wait_for_threads_that_exited),
        cmocka_unit_test(named_barriers_pair_warps),
        cmocka_unit_test(barriers_reduce),
        cmocka_unit_test(shuffles_meet_from_two_arms),
        cmocka_unit_test(a_spin_lock_needs_independent_threads),
        cmocka_unit_test(any_kind_of_spinning_gives_way),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
