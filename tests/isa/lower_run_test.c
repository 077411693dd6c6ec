// Machine code computes what its IR does. An argument sets the number of seeds, for a longer
// search.
#include <stdlib.h>
#include <string.h>

#include "isa/lanes.h"
#include "isa/lower/lower.h"
#include "sim/sim.h"
#include "tests/support/command.h"
#include "tests/support/evaluate.h"
#include "tests/support/ptx.h"
#include "tests/support/random_kernel.h"
#include "tests/support/test.h"

static uint64_t seed_count = 48;

// Runs `name(pointer, number)` on a copy of `bytes`, and copies them back.
static void run(const IrModule *module, const char *name, uint32_t blocks, void *bytes, size_t size,
                uint32_t number) {
    SimOptions options = sim_default_options();
    options.model = model_load("toy");
    options.threads = 1;
    HdDevice *device = sim_open(&options);
    struct {
        HdAddress buffer;
        uint32_t number;
    } arguments = {device->allocate(device, size, HD_MEMORY_DEVICE, "buffer"), number};
    hd_write(device, 0, arguments.buffer, bytes, size);
    HdLaunch launch = {.kernel = device->kernel(device, device->load(device, module, NULL), name),
                       .grid = {blocks, 1, 1},
                       .block = {WARP_SIZE, 1, 1},
                       .arguments = &arguments,
                       .argument_bytes = ir_argument_bytes(test_function(module, name))};
    device->launch(device, &launch);
    hd_read(device, 0, bytes, arguments.buffer, size);
    device->close(device);
}

static void check_against_evaluation(const IrModule *module, const char *name, uint64_t seed) {
    static Evaluation expected;
    uint8_t actual[EVALUATED_BYTES];
    for (uint32_t i = 0; i < EVALUATED_BYTES; i++)
        expected.global[i] = actual[i] = (uint8_t)scramble(seed + i);
    for (expected.thread = 0; expected.thread < WARP_SIZE; expected.thread++) {
        expected.steps = 0;
        evaluate_kernel(module, test_function(module, name), (uint32_t)scramble(seed), &expected);
    }
    run(module, name, 1, actual, sizeof actual, (uint32_t)scramble(seed));
    if (memcmp(expected.global, actual, sizeof actual) != 0)
        fail_msg("seed %llu differs without '%s'", (unsigned long long)seed, getenv("HEDDLE_SKIP"));
}

static void check_random(Arena *parent, uint64_t seed, const char *skipped, uint32_t registers) {
    Arena *arena = arena_child(parent);
    IrModule *module = test_module(arena, random_kernel(arena, seed, 60));
    test_function(module, "random")->max_registers = registers;
    setenv("HEDDLE_SKIP", skipped, 1);
    check_against_evaluation(module, "random", seed);
    unsetenv("HEDDLE_SKIP");
    arena_destroy(arena);
}

static void random_kernels_keep_their_results(void **state) {
    for (uint64_t seed = 0; seed < seed_count; seed++)
        check_random(*state, seed, "", seed % 2 ? 24 : 0);
}

static void any_optional_pass_can_be_skipped(void **state) {
    const char *names[PASS_COUNT + 1] = {"all"};
    uint32_t count = 1;
    for (PassId id = 0; id < PASS_COUNT; id++)
        if (pass_table[id].is_optional) names[count++] = pass_table[id].name;
    for (uint64_t seed = 0; seed < MAX(seed_count, 2 * count); seed++)
        check_random(*state, ~seed, names[seed % count], seed % 3 ? 0 : 24);
}

static void a_dump_follows_each_named_pass(void **state) {
    const char *path = temporary_file(
        *state, "k.ptx",
        ".version 7.0 .target sm_80 .address_size 64 .entry k(.param .u64 out) { .reg .b64 a;"
        "ld.param.u64 a, [out]; st.global.u64 [a], a; ret; }");
    Ran ran = COMMAND(*state, "env", "HEDDLE_DUMP=all", "HEDDLE_SKIP=schedule", HEDDLE_COMMAND,
                      "inspect", "--asm", path);
    assert_status(ran, 0);
    for (PassId id = 0; id < PASS_SETTLE_ROUNDING; id++)
        assert_int_equal(
            strstr(ran.err, arena_format(*state, "// k after %s\n", pass_table[id].name)) == NULL,
            id == PASS_SCHEDULE);
    ran = COMMAND(*state, "env", "HEDDLE_DUMP=split", HEDDLE_COMMAND, "inspect", "--asm", path);
    assert_contains(ran.err, "// k after split\nblock 0:\n");
    assert_contains(ran.err, "= param[4]\n    st.global.u64");
    assert_null(strstr(ran.err, "after fold"));

    ran = COMMAND(*state, "env", "HEDDLE_SKIP=fold", HEDDLE_COMMAND, "run",
                  (SOURCE_DIR "/tests/runtime/programs/api.cu"), "--", "symbols");
    assert_status(ran, 0);
    ran = COMMAND(*state, "env", "HEDDLE_SKIP=fold,allocate", HEDDLE_COMMAND, "inspect", path);
    assert_contains(ran.err, "HEDDLE_SKIP names 'allocate', and there is no optional pass");
    ran = COMMAND(*state, "env", "HEDDLE_DUMP=folds", HEDDLE_COMMAND, "inspect", path);
    assert_contains(ran.err, "HEDDLE_DUMP names 'folds', and there is no pass");
}

static void verify_routine(void *routine) {
    routine_verify(routine, "split");
}

static void the_verifier_finds_a_wide_register_among_words(void **state) {
    IrModule *module = test_module(*state, ".entry k() { .reg .b64 a; mov.u64 a, 1; ret; }");
    Routine routine = {.module = module, .function = test_function(module, "k")};
    HdError error;
    assert_true(hd_protect(verify_routine, &routine, &error));
    routine.is_in_words = true;
    assert_false(hd_protect(verify_routine, &routine, &error));
    assert_contains(error.message, "after split: a register has 64 bits");
}

static const char prologue[] = ".entry k(.param .u64 out, .param .u32 n) { .reg .b32 t, r<40>; "
                               ".reg .b64 a, d<4>; .reg .pred p<40>;"
                               "mov.u32 t, %tid.x; ld.param.u64 a, [out]; mad.wide.u32 a, t, 4, a;";

static void predicates_spill(void **state) {
    const char *text = prologue;
    for (uint32_t i = 0; i < 32; i++)
        text = arena_format(*state, "%s ld.volatile.global.u32 r0, [a+%u]; setp.lt.s32 p%u, r0, 0;",
                            text, 128 * i, i);
    text = arena_format(*state, "%s mov.u32 r1, 0; again:", text);
    for (uint32_t i = 0; i < 32; i++)
        text = arena_format(*state, "%s @p%u st.volatile.global.u32 [a+%u], r1;", text, i, 128 * i);
    text = arena_format(
        *state, "%s add.u32 r1, r1, 1; setp.lt.u32 p39, r1, t; @p39 bra again; ret; }", text);
    check_against_evaluation(test_module(*state, text), "k", 1);
}

// Words of vectors and of wide values, with addresses that stay and that change. The shifts hide
// that these lie in the array that is written.
static void read_only_loads_are_made_again_with_their_values(void **state) {
    for (uint32_t moves = 0; moves < 2; moves++) {
        const char *text =
            arena_format(*state,
                         "%s .reg .b64 x<12>; ld.param.u64 d0, [out]; mov.u32 r39, 0;"
                         "shl.b64 d0, d0, 1; shr.u64 d0, d0, 1;",
                         prologue);
        for (uint32_t i = 0; i < 6; i++)
            text = arena_format(*state,
                                "%s ld.global.nc.v2.u64 {x%u, x%u}, [d0+%u];"
                                "ld.global.nc.v2.u32 {r%u, r%u}, [d0+%u];"
                                "ld.global.nc.u32 r38, [d0+128]; and.b32 r38, r38, %u;"
                                "mad.wide.u32 d0, r38, 16, d0;",
                                text, 2 * i, 2 * i + 1, 256 + 16 * i, 2 * i, 2 * i + 1, 512 + 8 * i,
                                moves);
        text = arena_format(*state, "%s mov.u64 d1, -7; again: .pragma \"nounroll\";", text);
        for (uint32_t i = 0; i < 12; i++)
            text = arena_format(
                *state, "%s mad.hi.u64 d1, d1, x%u, d1; mad.wide.u32 d1, r%u, t, d1;", text, i, i);
        text = arena_format(*state,
                            "%s add.u32 r39, r39, 1; setp.lt.u32 p0, r39, t; @p0 bra again;"
                            "st.global.u32 [a], d1; ret; }",
                            text);
        IrModule *module = test_module(*state, text);
        test_function(module, "k")->max_registers = 24;
        check_against_evaluation(module, "k", 1);
    }
}

// Each thread reads its words as read-only, and then overwrites them through another register.
static void work_in_place_keeps_the_values_that_it_read(void **state) {
    const char *text =
        arena_format(*state, "%s mad.wide.u32 a, t, 124, a; cvta.to.global.u64 d0, a;", prologue);
    for (uint32_t i = 0; i < 32; i++)
        text = arena_format(*state, "%s ld.global.nc.u32 r%u, [a+%u];", text, i, 4 * i);
    text = arena_format(*state, "%s mov.u32 r39, 0; again: .pragma \"nounroll\";", text);
    for (uint32_t i = 0; i < 32; i++)
        text = arena_format(*state, "%s mad.hi.u32 t, t, r%u, t; not.b32 t, t;", text, i);
    text = arena_format(*state,
                        "%s st.global.u32 [d0], t; add.u64 d0, d0, 4; add.u32 r39, r39, 1;"
                        "setp.lt.u32 p0, r39, 32; @p0 bra again; ret; }",
                        text);
    IrModule *module = test_module(*state, text);
    test_function(module, "k")->max_registers = 24;
    check_against_evaluation(module, "k", 1);
}

// What compilers write for sm_100 and later.
static void pairs_of_floats_and_extremes_of_three_run(void **state) {
    IrModule *module = test_module(
        *state,
        arena_format(
            *state,
            "%s setp.ne.u32 p0, t, 0; @p0 ret; ld.global.v4.b64 {d0, d1, d2, d3}, [a];"
            "fma.rn.f32x2 d3, d0, d1, d2; sub.f32x2 d2, d0, d1; mul.rz.ftz.f32x2 d1, d1, d1;"
            "mov.b64 {r0, r1}, d0; max.f32 r2, r0, r1, 0f40E00000; min.NaN.f32 r3, r1, 0f40E00000, "
            "r0;"
            "mov.b64 d0, {r2, r3}; @p0 add.f32x2 d0, d0, d0; st.global.v4.b64 [a], {d0, d1, d2, "
            "d3}; ret; }",
            prologue));
    float values[] = {1, 2, 3, 5, 10, 20, 0, 0};
    run(module, "k", 1, values, sizeof values, 0);
    assert_memory_equal(values, ((float[]){7, 1, 9, 25, -2, -3, 13, 30}), sizeof values);
}

static void recursion_keeps_each_frame(void **state) {
    const char *text = arena_format(
        *state,
        ".func (.reg .b32 sum) fibonacci(.reg .b32 n) {"
        "  .local .b32 kept[2]; .reg .b32 x, y; .reg .b64 at; .reg .pred small, odd;"
        "  mov.u32 sum, n; setp.lt.u32 small, n, 2; @small ret;"
        "  and.b32 x, n, 1; setp.ne.u32 odd, x, 0; mov.u64 at, kept; mad.wide.u32 at, x, 4, at;"
        "  sub.u32 x, n, 2; st.local.u32 [at], x; sub.u32 x, n, 1; call (x), fibonacci, (x);"
        "  @odd ld.local.u32 y, [kept+4]; @!odd ld.local.u32 y, [kept]; call (y), fibonacci, (y);"
        "  add.u32 sum, x, y; ret; }"
        "%s and.b32 r0, t, 7; setp.ne.u32 p0, t, 5; @p0 call (r0), fibonacci, (r0);"
        "st.global.u32 [a], r0; ret; }",
        prologue);
    static const uint32_t expected[] = {0, 1, 1, 2, 3, 5, 8, 13};
    uint32_t results[WARP_SIZE] = {0};
    run(test_module(*state, text), "k", 1, results, sizeof results, 0);
    for (uint32_t i = 0; i < WARP_SIZE; i++) assert_int_equal(results[i], expected[i % 8]);
}

// A structure of 20 words goes to, and comes back from, a function that each lane picks.
static void large_values_pass_through_indirect_calls(void **state) {
    enum { WORDS = 20 };
    const char *text = "", *fill = "", *keep = "";
    for (uint32_t factor = 2; factor <= 3; factor++) {
        text = arena_format(*state,
                            "%s .func (.param .align 4 .b8 o[80]) times%u(.param .align 4 .b8 "
                            "i[80]) { .reg .b32 x;",
                            text, factor);
        for (uint32_t i = 0; i < WORDS; i++)
            text = arena_format(
                *state, "%s ld.param.u32 x, [i+%u]; mul.lo.u32 x, x, %u; st.param.u32 [o+%u], x;",
                text, 4 * (WORDS - 1 - i), factor, 4 * i);
        text = arena_format(*state, "%s ret; }", text);
    }
    for (uint32_t i = 0; i < WORDS; i++) {
        fill =
            arena_format(*state, "%s add.u32 r0, t, %u; st.param.u32 [x+%u], r0;", fill, i, 4 * i);
        keep = arena_format(*state, "%s ld.param.u32 r0, [y+%u]; st.global.u32 [a+%u], r0;", keep,
                            4 * i, 128 * i);
    }
    text = arena_format(
        *state,
        "%s %s mov.u64 d0, times2; mov.u64 d1, times3; setp.lt.u32 p0, t, 10; selp.b64 d0, d0, d1, "
        "p0;"
        "{ .param .align 4 .b8 x[80]; .param .align 4 .b8 y[80]; %s"
        "shape: .callprototype (.param .align 4 .b8 _[80]) _ (.param .align 4 .b8 _[80]);"
        "call (y), d0, (x), shape; %s } ret; }",
        text, prologue, fill, keep);
    uint32_t results[WORDS][WARP_SIZE] = {{0}};
    run(test_module(*state, text), "k", 1, results, sizeof results, 0);
    for (uint32_t i = 0; i < WORDS; i++)
        for (uint32_t t = 0; t < WARP_SIZE; t++)
            assert_int_equal(results[i][t], (t + WORDS - 1 - i) * (t < 10 ? 2 : 3));
}

// Random bits, often with a short run of them under zeros or ones, and any exponent.
static uint64_t awkward(uint64_t seed, Type type) {
    uint64_t bits = scramble(seed), choice = scramble(bits), mask = type_mask(type);
    uint64_t body = type == TYPE_F32 ? low_mask(23) : type == TYPE_F64 ? low_mask(52) : mask;
    uint64_t upper = body & ~low_mask((uint32_t)(choice >> 8) % type_bits(type));
    if (choice % 4 == 0) bits &= ~upper;
    if (choice % 4 == 1) bits |= upper;
    return bits & mask;
}

static void check_operation(Arena *arena, const char *mnemonic, Type type, uint32_t sources) {
    enum { BLOCKS = 512, COUNT = BLOCKS * WARP_SIZE };
    const char *kind = type_bytes(type) == 8 ? "b64" : "b32";
    IrModule *module = test_module(
        arena, arena_format(arena,
                            "%s .reg .%s x, y; mov.u32 r0, %%ctaid.x; mad.wide.u32 a, r0, 512, a;"
                            "mad.wide.u32 a, t, 12, a; ld.global.%s x, [a]; ld.global.%s y, [a+8];"
                            "%s.%s x, x%s; st.global.%s [a], x; ret; }",
                            prologue, kind, kind, kind, mnemonic, type_table[type].name,
                            sources == 2 ? ", y" : "", kind));
    uint64_t *values = ARENA_NEW(arena, uint64_t, 2 * COUNT);
    for (uint32_t i = 0; i < 2 * COUNT; i++) values[i] = awkward(i, type);
    run(module, "k", BLOCKS, values, sizeof(uint64_t[2 * COUNT]), 0);
    Inst whole = {0};
    EACH_INST (inst, test_function(module, "k"))
        if (inst->form.op != OP_MAD && inst->form.op >= OP_ADD && inst->form.op <= OP_SQRT)
            whole = *inst;
    whole = ir_inst_copy(arena, &whole);
    for (uint32_t i = 0; i < 2 * COUNT; i += 2) {
        uint64_t expected;
        for (uint32_t j = 0; j < sources; j++)
            whole.sources[j] = ir_immediate(awkward(i + j, type));
        assert_true(lanes_fold(&whole, &expected));
        assert_int_equal(values[i], expected);
    }
}

static void expansions_are_exact(void **state) {
    for (Type type = TYPE_F32; type <= TYPE_F64; type++) {
        check_operation(*state, "div.rn", type, 2);
        check_operation(*state, "rcp.rn", type, 1);
        check_operation(*state, "sqrt.rn", type, 1);
    }
    check_operation(*state, "div.rn.ftz", TYPE_F32, 2);
    static const Type integers[] = {TYPE_U32, TYPE_S32, TYPE_S64};
    static const char *const mnemonics[] = {"div", "rem", "mul.lo", "add", "sub"};
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        for (size_t j = 0; j < COUNT_OF(mnemonics); j++)
            check_operation(*state, mnemonics[j], integers[i], 2);
}

int main(int argc, char **argv) {
    if (argc > 1) seed_count = strtoull(argv[1], NULL, 10);
    setenv("HEDDLE_VERIFY", "1", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_kernels_keep_their_results),
        cmocka_unit_test(any_optional_pass_can_be_skipped),
        cmocka_unit_test(a_dump_follows_each_named_pass),
        cmocka_unit_test(the_verifier_finds_a_wide_register_among_words),
        cmocka_unit_test(predicates_spill),
        cmocka_unit_test(read_only_loads_are_made_again_with_their_values),
        cmocka_unit_test(work_in_place_keeps_the_values_that_it_read),
        cmocka_unit_test(pairs_of_floats_and_extremes_of_three_run),
        cmocka_unit_test(recursion_keeps_each_frame),
        cmocka_unit_test(large_values_pass_through_indirect_calls),
        cmocka_unit_test(expansions_are_exact),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
