// heddle tune --place, and what reports say of divergent branches and small grids.
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/words.h"
#include "tests/support/command.h"

// One SM, so that a small grid is several waves.
#define SMALL "--gpu=mini", "--set=chip.sms=1", "--threads=1"

static const char mix[] =
    "__host__ __device__ inline unsigned mix(unsigned x) { x = (x ^ x >> 16) * 0x7feb352du; "
    "return x ^ x >> 15; }\n"
    "template <int N> __device__ unsigned churn(unsigned x) {\n"
    "#pragma unroll 4\n"
    "    for (int i = 0; i < N; i++) x = mix(x + i);\n"
    "    return x;\n"
    "}\n";

static const char host[] =
    "#include <stdio.h>\n"
    "int main() {\n"
    "    static unsigned words[8192]; unsigned *out, sum = 0; cudaMalloc(&out, sizeof words);\n"
    "    cudaEvent_t start, end; cudaEventCreate(&start); cudaEventCreate(&end);\n"
    "    cudaEventRecord(start); work<<<64, 128>>>(out); cudaEventRecord(end);\n"
    "    cudaMemcpy(words, out, sizeof words, cudaMemcpyDeviceToHost);\n"
    "    for (unsigned word : words) sum = sum * 31 + word;\n"
    "    float ms; cudaEventElapsedTime(&ms, start, end);\n"
    "    printf(\"sum %u\\n\", sum);\n"
    "#ifdef TIMED\n"
    "    printf(\"%f ms\\n\", ms);\n"
    "#endif\n"
    "}\n";

static const char *program(Arena *arena, const char *name, const char *body) {
    return temporary_file(
        arena, name,
        arena_format(arena,
                     "%s__global__ void work(unsigned *out) {\n"
                     "    unsigned id = blockIdx.x * 128 + threadIdx.x, x = mix(id + 1);\n"
                     "%s    out[id] = x;\n}\n%s",
                     mix, body, host));
}

// Places marks, applies the patch, and checks what the result promises. Returns the patch.
static const char *place_under(Arena *arena, const char *source, const char *flag,
                               const char *scheduler) {
    const char *patch = temporary_file(arena, "marks.patch", NULL);
    Ran before = HEDDLE(arena, "run", source, SMALL, "--functional");
    assert_contains(before.out, "sum ");
    Ran placed = HEDDLE_JSON(arena, "tune", source, SMALL, flag, "--place", patch, "--budget=600",
                             "--sched", scheduler);
    assert_status(placed, 0);
    assert_true(json_is_true(json_at(placed.json, "placement/pays")));
    assert_true(json_number_at(placed.json, "placement/speedup") > 1.2);
    assert_status(
        COMMAND(arena, "patch", "-p1", "--fuzz=0", "-d", path_folder(arena, source), "-i", patch),
        0);
    Ran after = HEDDLE_JSON(arena, "run", source, SMALL, flag, "--sched",
                            json_string_at(placed.json, "ranking/0/resolved_scheduler"));
    assert_status(after, 0);
    assert_contains(after.out, before.out);
    assert_int_equal(json_number_at(after.json, "total/cycles"),
                     json_number_at(placed.json, "ranking/0/cycles"));
    return file_read(arena, patch, NULL);
}

static const char *place_and_apply(Arena *arena, const char *source, const char *flag) {
    return place_under(arena, source, flag,
                       "persistent:block=256,fetch=1,layout=aos,extend=1,merge=1,pool=0");
}

static void a_switch_is_sorted_though_the_program_prints_its_time(void **state) {
    const char *source = program(*state, "arms.cu",
                                 "    switch (x % 4 + 1) {\n"
                                 "    case 1: x = churn<60>(x); break;\n"
                                 "    case 2: x = churn<64>(x) * 3; break;\n"
                                 "    case 3: x = churn<68>(x) * 5; break;\n"
                                 "    default: x = churn<72>(x) * 7;\n"
                                 "    }\n");
    assert_contains(place_and_apply(*state, source, "-DTIMED"), "(unsigned)(x % 4 + 1) - 1, 4);");
}

static void early_returns_are_one_chain(void **state) {
    const char *source = program(*state, "returns.cu",
                                 "#if 0\n#include <heddle/coro.h>\n#endif\n"
                                 "    if (x % 3 == 0) { out[id] = churn<90>(x); return; }\n"
                                 "    if (x % 3 == 1) { out[id] = churn<94>(x) * 3; return; }\n"
                                 "    for (int i = 0; i < 90; i++) x = mix(x ^ i);\n");
    // Two marks would regroup as well as one, but here each costs a launch.
    assert_contains(place_under(*state, source, "-DUNTIMED", "wavefront"), "== 1 ? 1 : 2, 3);");
}

// Marks move functions, so the table's bytes change though no result does.
static void calls_through_a_table_are_regrouped(void **state) {
    const char *source = program(
        *state, "table.cu",
        "    static unsigned (*volatile table[])(unsigned) = {churn<90>, churn<94>, churn<98>};\n"
        "    x = table[x % 3](x);\n");
    place_and_apply(*state, source, "-DUNTIMED");
}

static void loops_are_sorted_by_length_or_suspended_now_and_then(void **state) {
    const char *known = program(*state, "known.cu",
                                "    unsigned n = x % 16 ? x % 4 : 100 + x % 100;\n"
                                "    for (unsigned i = 0; i < 2 * n; i += 2) x = churn<2>(x);\n");
    // With few blocks, each has enough long loops to fill warps, whatever order it gets them in.
    assert_contains(place_and_apply(*state, known, "--set=sm.max_blocks=2"),
                    "(unsigned)((2 * n) / 2) / ");
    const char *unknown = program(*state, "unknown.cu", "    while (x % 200) x = mix(x + id);\n");
    assert_contains(place_and_apply(*state, unknown, "-DUNTIMED"), "if (++rounds_");
}

static void a_header_is_patched_as_it_was_saved(void **state) {
    Arena *arena = *state;
    const char *text =
        arena_format(arena,
                     "\xef\xbb\xbf// caf\xe9\n#pragma once\n%s"
                     "#define TWICE(x) x += 1; x *= 3\n"
                     "#define REPEAT(i, n) for (int i = 0; i < (n); i++)\n"
                     "#define SAME(x) x\n"
                     "constexpr __device__ unsigned rarity(int n) { if (n) return 8; return 4; }\n"
                     "template <typename T> struct Stage { static __device__ T run(T x) {\n"
                     "\tif (x & 1) TWICE(x); REPEAT(i, 2) x = SAME(mix(x)); auto rare = [&] { "
                     "return x %% rarity(1) == 0; };\n"
                     "\tif (rare()) // seldom\n"
                     "\t\tx = SAME(churn<300>(x) + churn<301>(x) * churn<302>(x));\n"
                     "\telse do x++; while (0);\n"
                     "\treturn x; } };",
                     mix);
    const char *header =
        temporary_file(arena, "the stage.cuh", text_replace(arena, text, "\n", "\r\n"));
    const char *source = temporary_file(
        arena, "staged.cu",
        arena_format(arena,
                     "#include \"the stage.cuh\"\n"
                     "#define KERNEL(name) __global__ void name(unsigned *out) { unsigned id = "
                     "blockIdx.x * 128 + threadIdx.x; out[id] = Stage<unsigned>::run(id); }\n"
                     "KERNEL(work)\n%s",
                     host));
    place_and_apply(arena, source, "-DUNTIMED");
    const char *patched = file_read(arena, header, NULL);
    assert_non_null(text_after(
        patched, "\xef\xbb\xbf// caf\xe9\r\n#pragma once\r\n#include <heddle/coro.h>\r\n"));
    assert_contains(patched, "\tif (rare()) { // seldom\r\n\t\tHD_SUSPEND(");
    assert_null(strchr(text_replace(arena, patched, "\r\n", ""), '\n'));
}

static void it_says_when_no_split_pays(void **state) {
    const char *source =
        program(*state, "even.cu", "    x = churn<50>(x);\n    if (x & 1) x += 2;\n");
    const char *patch = temporary_file(*state, "none.patch", "stale");
    Ran ran = HEDDLE_JSON(*state, "tune", source, SMALL, "--place", patch, "--budget=600");
    assert_status(ran, 0);
    assert_contains(ran.out, "No split pays");
    assert_string_equal(json_string_at(ran.json, "ranking/0/scheduler"), "megakernel");
    assert_string_equal(file_read(*state, patch, NULL), "");
    assert_null(strstr(ran.err, "too small"));

    ran = HEDDLE(*state, "tune", source, "--gpu=mini", "--place", patch, "--budget=600");
    assert_contains(ran.err, "the grid of work is too small to rank schedulers");
    ran = HEDDLE(*state, "tune", source, "--place", source);
    assert_status(ran, 2);
    assert_contains(ran.err, "would overwrite a source file");
}

static double lost_at(json_t *report, double line) {
    size_t i;
    json_t *each;
    json_array_foreach(json_at(report, "kernels/0/lines"), i, each) {
        if (json_number_at(each, "line") == line)
            return json_number_value(json_at(each, "lost_lanes"));
    }
    return 0;
}

// Of the lanes of the inner work, the outer branch idles 16 and the inner one 12.
static void idle_lanes_are_blamed_on_their_branches(void **state) {
    const char *source = program(*state, "nested.cu",
                                 "    if (id & 1) {\n"
                                 "        out[id] = x;\n"
                                 "        if (id % 8 == 1) x = churn<400>(x);\n"
                                 "    }\n");
    Ran ran = HEDDLE_JSON(*state, "run", source, SMALL, "--functional");
    double instructions = json_number_at(ran.json, "total/warp_instructions");
    assert_true(fabs(lost_at(ran.json, 9) / instructions - 16) < 0.5);
    assert_true(fabs(lost_at(ran.json, 11) / instructions - 12) < 0.5);
    const char *table = strstr(ran.err, "divergent branches");
    assert_non_null(table);
    assert_contains(strstr(table, "nested.cu:9"), "nested.cu:11");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, arena_setup, arena_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_switch_is_sorted_though_the_program_prints_its_time),
        TEST(early_returns_are_one_chain),
        TEST(calls_through_a_table_are_regrouped),
        TEST(loops_are_sorted_by_length_or_suspended_now_and_then),
        TEST(a_header_is_patched_as_it_was_saved),
        TEST(it_says_when_no_split_pays),
        TEST(idle_lanes_are_blamed_on_their_branches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
