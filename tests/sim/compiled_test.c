// Compiled code against the interpreter: the same bytes, counters and faults. Each kernel is
// compiled for its first launch's data, and then meets other data. An argument sets the number of
// seeds.
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "sim/compile/compiler.h"
#include "sim/sim.h"
#include "tests/support/kernel.h"
#include "tests/support/ptx.h"
#include "tests/support/random_kernel.h"
#include "tests/support/test.h"

enum { BUFFER_BYTES = 1 << 18, LAUNCHES = 4 };

static uint64_t seed_count = 5;

typedef struct {
    Arena *arena;
    const IrModule *module;
    const char *name;
    uint32_t blocks, threads;
    uint32_t numbers[LAUNCHES];
    bool is_timed;

    HdDevice *device;
    StringVector story; // all that the launches showed
    double compiled_share;
} Trial;

static void hear_launch(void *context, const HdLaunchRecord *record) {
    Trial *trial = context;
    Arena *arena = trial->arena;
    WORDS_ADD(arena, &trial->story, arena_format(arena, "end %ju", (uintmax_t)record->end_cycle));
    for (const HdMetric *metric = record->metrics; metric < record->metrics + record->metric_count;
         metric++)
        WORDS_ADD(arena, &trial->story,
                  arena_format(arena, "%s %.17g", metric->name, metric->value));
}

static void hear_fault(void *context, const HdFault *fault) {
    Trial *trial = context;
    WORDS_ADD(trial->arena, &trial->story, arena_format(trial->arena, "%s", fault->message));
}

static double share_in_compiled_runs(const HdKernel *kernel) {
    uint32_t count = kernel->code->code.count, covered = 0;
    for (const Step *step = kernel->steps; step < kernel->steps + count; step++)
        covered += step->arithmetic_length;
    return (double)covered / count;
}

static void launch_all(void *context) {
    Trial *trial = context;
    HdDevice *device = trial->device;
    uint64_t arguments[2] = {device->allocate(device, BUFFER_BYTES, HD_MEMORY_DEVICE, "out")};
    uint64_t *words = arena_allocate(trial->arena, BUFFER_BYTES, 1, sizeof *words);
    HdLaunch launch = {
        .kernel = device->kernel(device, device->load(device, trial->module, NULL), trial->name),
        .grid = {trial->blocks, 1, 1},
        .block = {trial->threads, 1, 1},
        .arguments = arguments,
        .argument_bytes = sizeof(uint64_t) + sizeof(uint32_t)};
    for (uint32_t i = 0; i < LAUNCHES; i++) {
        arguments[1] = trial->numbers[i];
        for (uint32_t j = 0; j < BUFFER_BYTES / sizeof *words; j++)
            words[j] = scramble(arguments[1] << 32 | j);
        hd_write(device, 0, arguments[0], words, BUFFER_BYTES);
        device->launch(device, &launch);
        hd_read(device, 0, words, arguments[0], BUFFER_BYTES);
        uint64_t digest = 0;
        for (uint32_t j = 0; j < BUFFER_BYTES / sizeof *words; j++)
            digest = scramble(digest ^ words[j]);
        WORDS_ADD(trial->arena, &trial->story,
                  arena_format(trial->arena, "launch %u left %jx", i, (uintmax_t)digest));
        const Compiled *compiled = launch.kernel->compiled;
        if (i == 1 && compiled)
            trial->compiled_share = trial->is_timed
                                        ? share_in_compiled_runs(launch.kernel)
                                        : 1 - (double)compiled->missed / (double)compiled->steps;
    }
}

static Trial run(Trial trial, const char *mode, uint32_t threads) {
    SimOptions options = sim_default_options();
    options.model = model_load("mini");
    options.functional = !trial.is_timed;
    options.threads = threads;
    options.listener = (HdListener){&trial, .launched = hear_launch, .faulted = hear_fault};
    setenv("HEDDLE_COMPILE", mode, 1);
    trial.device = sim_open(&options);
    HdError error;
    if (!hd_protect(launch_all, &trial, &error) && error.kind != HD_ERROR_FAULT)
        fail_msg("%s", error.message);
    trial.device->close(trial.device);
    return trial;
}

static Trial compare(Trial trial, uint64_t seed) {
    Trial expected = run(trial, "never", 1), found = run(trial, "always", 1 + seed % 2);
    for (uint32_t i = 0; i < MIN(expected.story.count, found.story.count); i++)
        if (strcmp(expected.story.items[i], found.story.items[i]) != 0)
            fail_msg("seed %ju: '%s', not '%s'", (uintmax_t)seed, found.story.items[i],
                     expected.story.items[i]);
    assert_int_equal(found.story.count, expected.story.count);
    return found;
}

static void random_kernels_agree(void **state) {
    for (uint64_t seed = 0; seed < seed_count; seed++) {
        Arena *arena = arena_child(*state);
        uint32_t number = (uint32_t)scramble(seed);
        Trial trial = {arena,
                       test_module(arena, random_kernel(arena, seed, 40)),
                       "random",
                       1,
                       RANDOM_THREADS - (uint32_t)seed % 3,
                       .numbers = {number, number, number + 1, ~number}};
        assert_true(compare(trial, seed).compiled_share > 0.25);
        trial.is_timed = true;
        assert_true(compare(trial, seed).compiled_share > 0.1);
        arena_destroy(arena);
    }
}

#define ONE_OF(random, ...)                                                                        \
    one_of(random, (const char *[]){__VA_ARGS__},                                                  \
           sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

static uint32_t below(uint64_t *random, uint32_t bound) {
    return (uint32_t)((*random = scramble(*random)) % bound);
}

static const char *one_of(uint64_t *random, const char *const *texts, size_t count) {
    return texts[below(random, (uint32_t)count)];
}

static const char *random_access(Arena *arena, uint64_t *random) {
    static const struct {
        const char *type, *values;
        uint32_t size;
    } kinds[] = {{"u32", "r1", 4},          {"u32", "r2", 4},
                 {"s8", "r1", 1},           {"u16", "r2", 2},
                 {"v2.u32", "{r1, r2}", 8}, {"v4.u32", "{r1, r2, r3, r4}", 16},
                 {"v2.u8", "{r2, r3}", 2}};
    uint32_t kind = below(random, COUNT_OF(kinds)), size = kinds[kind].size;
    const char *element = ONE_OF(
        random, "mov.u32 r0, id;", "add.u32 r0, id, r9;", "mov.u32 r0, r9;",
        "mad.lo.u32 r0, id, 3, r9;", "shr.u32 r0, id, 4;", "and.b32 r0, id, 15;",
        "and.b32 r0, r1, 255;", "xor.b32 r0, id, 31;",
        "shr.u32 r0, id, 4; mad.lo.u32 r0, r0, 33, id;", "and.b32 r0, n, 7; mul.lo.u32 r0, r0, id;",
        "and.b32 r0, id, 31; mul.lo.u32 r0, r0, 33;");
    const char *space = ONE_OF(random, ".global", ".global", ".shared", ".shared", ".local", "");
    const char *base = space[0] && space[1] == 'g' ? "mov.u64 d0, out;"
                       : !space[0]                 ? "cvta.shared.u64 d0, tile;"
                       : space[1] == 's'           ? "mov.u64 d0, tile;"
                                                   : "mov.u64 d0, own; and.b32 r0, r0, 3;";
    const char *guard = ONE_OF(random, "", "", "", "@p1", "@p2", "@p3");
    const char *text =
        arena_format(arena, "%s %s mad.wide.u32 d0, r0, %u, d0;", element, base, size);
    for (uint32_t count = 1 + below(random, 2); count--;) {
        const char *address = arena_format(arena, "[d0+%u]", size * below(random, 4));
        const char *type = kinds[kind].type, *values = kinds[kind].values;
        uint32_t action = below(random, size == 4 && (!space[0] || space[1] != 'l') ? 6 : 4);
        text = action < 2   ? arena_format(arena, "%s %s ld%s.%s %s, %s;", text, guard, space, type,
                                           values, address)
               : action < 4 ? arena_format(arena, "%s %s st%s.%s %s, %s;", text, guard, space, type,
                                           address, values)
               : action < 5 ? arena_format(arena, "%s %s red%s.add.u32 %s, %s;", text, guard, space,
                                           address, ONE_OF(random, "1", "r2"))
                            : arena_format(arena, "%s %s atom%s.max.u32 r3, %s, r1;", text, guard,
                                           space, address);
    }
    return text;
}

// Threads race on all that they touch, so any change in the order of warps shows.
static const char *racing_body(Arena *arena, uint64_t seed) {
    uint64_t random = seed;
    const char *text =
        "mov.u32 r1, id; mov.u32 r2, n; mov.u32 r3, %ctaid.x; mov.u32 r4, 7; mov.u32 r5, 0; "
        "mov.u32 r9, 0;"
        "setp.gt.u32 p1, id, 20; again: setp.lt.u32 p2, r1, r2; setp.gt.u32 p3, r9, 2;";
    for (uint32_t i = 0; i < 14; i++) {
        const char *access = random_access(arena, &random);
        const char *part = ONE_OF(
            &random, "$", "$", "$", "$ bar.sync 0;",
            "@p2 bra skip#; $ skip#:", "@p3 bra skip#; $ skip#:",
            "and.b32 r6, r2, 3; more#: $ sub.u32 r6, r6, 1; setp.ge.s32 p0, r6, 0; @p0 bra more#;",
            "$ shfl.sync.down.b32 r4, r1, 4, 31, -1;", "$ vote.sync.ballot.b32 r4, p2, -1;");
        part = text_replace(arena, text_replace(arena, part, "$", access), "#",
                            arena_format(arena, "%u", i));
        text = arena_format(arena,
                            "%s %s mad.lo.u32 r5, r5, 31, r1; xor.b32 r1, r1, r2; add.u32 r2, r3, "
                            "r4; add.u32 r2, r2, r5;",
                            text, part);
    }
    return arena_format(arena,
                        "%s add.u32 r9, r9, 1; setp.lt.u32 p0, r9, 40; @p0 bra again; mad.wide.u32 "
                        "d0, id, 4, out; red.global.add.u32 [d0+65536], r5;",
                        text);
}

static void racing_kernels_agree(void **state) {
    for (uint64_t seed = 0; seed < seed_count; seed++) {
        Arena *arena = arena_child(*state);
        TestKernel kernel = test_kernel(
            arena, ".shared .align 16 .b8 tile[20000];",
            arena_format(arena, ".local .align 16 .b8 own[128]; %s", racing_body(arena, seed)));
        Trial trial = {arena, kernel.module, "k", 5, seed % 3 ? 96 : 80, .numbers = {1, 1, 2, 8}};
        Trial found = compare(trial, seed);
        assert_contains(VECTOR_LAST(found.story), "launch 3 left");
        assert_true(found.compiled_share > 0.25);
        arena_destroy(arena);
    }
}

// One round in a hundred enters the inner loop, which still does nearly all the work.
static void hot_loop_that_is_seldom_entered_is_compiled(void **state) {
    TestKernel kernel =
        test_kernel(*state, "",
                    "mov.u32 r1, id; mov.u32 r2, 0; mov.u32 r4, 0; outer: rem.u32 r3, r2, 100; "
                    "setp.ne.u32 p0, r3, 99; @p0 bra skip; inner: mad.lo.u32 r1, r1, 31, r4; "
                    "add.u32 r4, r4, 1; and.b32 r5, r4, n; setp.ne.u32 p1, r5, 0; @p1 bra inner; "
                    "skip: add.u32 r2, r2, 1; setp.lt.u32 p2, r2, 400; @p2 bra outer; "
                    "st.global.u32 [out], r1;");
    Trial trial = {*state, kernel.module, "k", 1, 32, .numbers = {2047, 2047, 1, 3}};
    assert_true(compare(trial, 0).compiled_share > 0.9);
}

// A few lanes have NaNs, whose signs must outlast the modifiers.
static void modified_nans_agree(void **state) {
    TestKernel kernel = test_kernel(
        *state, "",
        "mul.wide.u32 d0, id, 8; add.u64 d0, d0, out; setp.lt.u32 p0, id, 8; mov.u32 r0, 0; "
        "again: ld.global.u64 d1, [d0]; @p0 or.b64 d1, d1, 0x7ff0000000000000; neg.f64 d2, d1; "
        "abs.f64 d3, d1; add.f64 d2, d2, 0d3ff0000000000000; mul.f64 d3, d3, 0d4008000000000000; "
        "st.global.u64 [d0], d2; st.global.u64 [d0+256], d3; "
        "add.u32 r0, r0, 1; setp.lt.u32 p1, r0, n; @p1 bra again;");
    Trial trial = {*state, kernel.module, "k", 1, 32, .numbers = {9999, 9999, 1, 3}};
    assert_true(compare(trial, 0).compiled_share > 0.9);
}

// The mask leaves operands that are positive and normal, and in later launches any.
static void approximate_inverses_agree(void **state) {
    static const char *const forms[] = {"rsqrt.approx.f32 r3, r2",   "rsqrt.approx.ftz.f32 r3, r2",
                                        "rcp.approx.f32 r3, r2",     "rcp.approx.ftz.f32 r3, r2",
                                        "div.approx.f32 r3, r1, r2", "div.full.ftz.f32 r3, r1, r2"};
    const char *body = "mov.u32 r0, 0; mov.u32 r1, id; mov.u32 r4, 0; again: mad.lo.u32 r1, r1, "
                       "1664525, 1013904223; "
                       "and.b32 r2, r1, n; xor.b32 r2, r2, 0x20000000;";
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        body = arena_format(*state, "%s %s; mad.lo.u32 r4, r4, 31, r3;", body, forms[i]);
    body = arena_format(*state,
                        "%s add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 5000; @p0 bra again; "
                        "mul.wide.u32 d0, id, 4; add.u64 d0, d0, out; st.global.u32 [d0], r4;",
                        body);
    Trial trial = {*state, test_kernel(*state, "", body).module,
                   "k",    1,
                   32,     .numbers = {0x1fffffff, 0x1fffffff, 0x9fffffff, UINT32_MAX}};
    assert_true(compare(trial, 0).compiled_share > 0.9);
}

// The last launch moves the lanes to where only some of them fit.
static void faults_agree(void **state) {
    static const struct {
        const char *access, *message;
        uint32_t offset;
    } cases[] = {
        {"add.u64 d0, d0, out; ld.global.u32 r1, [d0];", "4 bytes", BUFFER_BYTES - 200},
        {"add.u64 d0, d0, out; st.global.u32 [d0], id;", "misaligned", 2},
        {"mov.u64 d1, tile; add.u64 d0, d0, d1; ld.shared.u32 r1, [d0]; st.shared.u32 [d0+256], "
         "r1;",
         "shared", 260},
    };
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        const char *body = arena_format(*state,
                                        "mov.u32 r1, 0; mad.lo.u32 r0, id, 4, n; cvt.u64.u32 d0, "
                                        "r0; %s st.global.u32 [out], r1;",
                                        cases[i].access);
        TestKernel kernel = test_kernel(*state, ".shared .align 4 .b8 tile[768];", body);
        Trial found = compare(
            (Trial){*state, kernel.module, "k", 2, 64, .numbers = {0, 4, 256, cases[i].offset}}, i);
        assert_contains(words_join(*state, found.story, "\n"), cases[i].message);
        assert_null(strstr(words_join(*state, found.story, "\n"), "launch 3 left"));
    }
}

int main(int argc, char **argv) {
    if (argc > 1) seed_count = strtoull(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_kernels_agree),
        cmocka_unit_test(racing_kernels_agree),
        cmocka_unit_test(hot_loop_that_is_seldom_entered_is_compiled),
        cmocka_unit_test(modified_nans_agree),
        cmocka_unit_test(approximate_inverses_agree),
        cmocka_unit_test(faults_agree),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
