// Accesses whose patterns repeat, move and change, against a lane-by-lane count on the host.
#include <stdlib.h>

#include "isa/lanes.h"
#include "tests/support/simulate.h"

enum { THREADS = 256, ROUNDS = 12, TABLE_WORDS = 4096, RESULTS = 8192 };

// Three warps in a row have the same stride, noise and mask, each from a start of its own.
static const char kernel[] =
    "mov.u32 r7, tile; mov.u32 r0, id; "
    "FILL: mad.wide.u32 d0, r0, 4, out; st.global.u32 [d0], r0; mad.lo.u32 r1, r0, 4, r7; "
    "st.shared.u32 [r1], r0; add.u32 r0, r0, 256; setp.lt.u32 p0, r0, 4096; @p0 bra FILL; "
    "%s bar.sync 0; and.b32 r1, id, 31; shr.u32 r0, id, 5; mov.u32 r6, 0; "
    "ROUND: div.u32 r2, r0, 3; mad.lo.u32 r2, r2, 2654435761, n; "
    "shr.u32 r3, r2, 29; mul.lo.u32 r3, r3, r1; mad.lo.u32 r3, r0, 24, r3; "
    "bfe.u32 r4, r2, 26, 2; setp.eq.u32 p0, r4, 0; mul.lo.u32 r4, r1, r1; mul.lo.u32 r4, r4, r2; "
    "shr.u32 r4, r4, 22; @p0 add.u32 r3, r3, r4; mul.lo.u32 r3, r3, %u; and.b32 r3, r3, 16383; "
    "bfe.u32 r4, r2, 24, 2; setp.ne.u32 p1, r4, 0; bfe.u32 r4, r2, r1, 1; "
    "setp.ne.or.u32 p1, r4, 0, p1; cvt.u64.u32 d0, r3; add.u64 d0, d0, out; add.u32 r3, r3, r7; "
    "mov.u32 r4, 0; mov.u32 r5, 0; @p1 ld.global%s, [d0]; mad.lo.u32 r6, r6, 31, r4; "
    "add.u32 r6, r6, r5; @p1 ld.shared%s, [r3]; mad.lo.u32 r6, r6, 31, r4; add.u32 r6, r6, r5; "
    "add.u32 r0, r0, 8; setp.lt.u32 p0, r0, 96; @p0 bra ROUND; st.global.u32 [own+32768], r6;";

typedef struct {
    uint32_t sums[THREADS], sectors, passes;
} Expected;

static void expect_access(Expected *expected, uint32_t turn, uint32_t words, uint32_t seed) {
    uint32_t hash = turn / 3 * 2654435761U + seed, banks[WARP_SIZE] = {0}, passes = 0;
    bool has_word[TABLE_WORDS] = {0}, has_sector[TABLE_WORDS / 8] = {0};
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t noise = hash >> 26 & 3 ? 0 : lane * lane * hash >> 22;
        uint32_t word = ((hash >> 29) * lane + turn * 24 + noise) * words % TABLE_WORDS;
        bool is_active = hash >> 24 & 3 || hash >> lane & 1;
        uint32_t first = is_active ? word : 0, last = is_active && words > 1 ? word + words - 1 : 0;
        uint32_t *sum = &expected->sums[turn * WARP_SIZE % THREADS + lane];
        *sum = (*sum * 31 + first + last) * 31 + first + last;
        if (!is_active) continue;
        expected->sectors += !has_sector[word / 8];
        banks[word % WARP_SIZE] += !has_word[word];
        passes = MAX(passes, banks[word % WARP_SIZE]);
        has_sector[word / 8] = has_word[word] = true;
    }
    expected->passes += passes;
}

static void check_loads(Arena *arena, uint32_t words, const char *load, uint32_t seed) {
    Expected expected = {0};
    for (uint32_t turn = 0; turn < ROUNDS * THREADS / WARP_SIZE; turn++)
        expect_access(&expected, turn, words, seed);
    // Without the fence, the loads find the table in their SM's pending stores.
    const char *body =
        arena_format(arena, kernel, seed % 2 ? "membar.gl;" : "", 4 * words, load, load);
    Simulated run = SIMULATE(arena, .threads = THREADS, .number = seed, .body = body,
                             .options.functional = seed % 4 < 2,
                             .declarations = ".shared .align 16 .b8 tile[16384];");
    assert_metric(run, GLOBAL_LOAD_SECTORS, expected.sectors);
    if (words == 1) assert_metric(run, SHARED_LOAD_WAVEFRONTS, expected.passes);
    assert_memory_equal(run.words + RESULTS, expected.sums, sizeof expected.sums);
}

static void loads_agree_with_a_count_by_lanes(void **state) {
    for (uint32_t level = 1; lanes_usable_level(level); level++) {
        setenv("HEDDLE_SIMD", lanes_usable_level(level), true);
        for (uint32_t seed = 0; seed < 4; seed++) {
            uint32_t number = (uint32_t)scramble(seed) << 2 | seed;
            check_loads(*state, 1, ".u32 r4", number);
            check_loads(*state, 2, ".v2.u32 {r4, r5}", number);
            check_loads(*state, 4, ".v4.u32 {r4, _, _, r5}", number);
        }
    }
    unsetenv("HEDDLE_SIMD");
}

// The registers lie on both sides of a multiple of 4 GiB, and the offset brings them together.
static void an_offset_may_carry_in_only_some_lanes(void **state) {
    Simulated run = SIMULATE(*state, .number = 64,
                             .body = "cvt.u64.u32 d0, n; sub.u64 d0, own, d0; "
                                     "st.global.u32 [d0+64], id; st.global.u64 [out+128], out;");
    assert_int_equal(run.words[WARP_SIZE], 0); // `out` starts at such a multiple
    assert_metric(run, GLOBAL_STORE_REQUESTS, 2);
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) assert_int_equal(run.words[lane], lane);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_agree_with_a_count_by_lanes),
        cmocka_unit_test(an_offset_may_carry_in_only_some_lanes),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
