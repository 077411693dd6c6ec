// Which marks the schedulers merge, and sorting by a key of many values.
#include "base/numbers.h"
#include "base/words.h"
#include "tests/support/traces.h"

static const char source[] =
    "#include <heddle/coro.h>\n"
    "#include <stdio.h>\n"
    "__device__ unsigned mix(unsigned x) { x = (x ^ x >> 16) * 0x7feb352du; return x ^ x >> 15; }\n"
    "__device__ unsigned churn(unsigned x, unsigned n) {\n"
    "#pragma unroll 1\n" // as compilers differ
    "    while (n--) x = mix(x + n);\n"
    "    return x;\n"
    "}\n"
    "__global__ void stages(unsigned *out) {\n"
    "    unsigned x = mix(threadIdx.x), kind = x % 4;\n"
    "    if (x & 16) return;\n"
    "    HD_SUSPEND(\"thinned\");\n"
    "    x = churn(x, x % 64);\n"
    "    HD_SUSPEND(\"everyone\");\n"
    "    x = churn(x, x % 64);\n"
    "    HD_SUSPEND_SORTED(\"kind\", kind, 4);\n"
    "    x = churn(x, kind);\n"
    "    HD_SUSPEND_SORTED(\"same\", kind, 4);\n"
    "    x = churn(x, kind);\n"
    "    HD_SUSPEND_SORTED(\"other\", x % 4, 4);\n"
    "    if (churn(x, x % 4) & 1) return;\n"
    "    HD_SUSPEND(\"little\");\n"
    "    *out = x;\n"
    "}\n"
    "__global__ void keyed(unsigned *out) {\n"
    "    unsigned id = blockIdx.x * 128 + threadIdx.x, key = mix(id) % VALUES;\n"
    "    HD_SUSPEND_SORTED(\"key\", key, VALUES);\n"
    "    atomicAdd(out, churn(id, key * 200 / VALUES));\n"
    "}\n"
    "int main() {\n"
    "    unsigned *out; cudaMallocManaged(&out, 4); *out = 0;\n"
    "    keyed<<<512, 128>>>(out); cudaDeviceSynchronize(); printf(\"%u\\n\", *out);\n"
    "}\n";

static const char *subroutines(Arena *arena, const char *program, const char *option,
                               const char *other) {
    Ran ran = HEDDLE_JSON(arena, "inspect", program, "-DVALUES=200",
                          "--kernel-name=regex:stages|trace_paths", option, other);
    assert_status(ran, 0);
    StringVector names = {0};
    size_t i;
    json_t *each;
    json_array_foreach(json_at(ran.json, "coroutines/0/subroutines"), i, each) {
        WORDS_ADD(arena, &names, json_string_at(each, "name"));
    }
    return words_join(arena, names, " ");
}

static void only_marks_that_do_not_pay_are_merged(void **state) {
    static const char all[] = "entry thinned everyone kind same other little";
    const char *program = temporary_file(*state, "marks.cu", source);
    assert_string_equal(subroutines(*state, program, "--sched=wavefront", NULL),
                        "entry thinned kind other");
    assert_string_equal(subroutines(*state, program, "--sched=wavefront:merge=0", NULL), all);
    assert_string_equal(subroutines(*state, program, NULL, NULL), all);
    assert_string_equal(subroutines(*state, program, "--sched=wavefront", "--marks=kind,same"),
                        "entry kind same");
    assert_string_equal(subroutines(*state, "pathtracer", "--sched=wavefront", NULL),
                        "entry light");
}

// Only the optimiser can tell that "never" is out of reach, and wavefront merges "everyone".
static void transitions_are_counted_between_the_marks_that_stay(void **state) {
    static const char *const path[] = {"entry", "odd", "sorted"};
    const char *file = temporary_file(*state, "merged.trace", NULL);
    const char *program = temporary_file(
        *state, "merged.cu",
        "#include <heddle/coro.h>\n"
        "__noinline__ __device__ void pause(bool is_due) { if (is_due) HD_SUSPEND(\"never\"); }\n"
        "__global__ void k(unsigned *out) {\n"
        "    pause(false);\n"
        "    if (threadIdx.x % 2 == 0) return;\n"
        "    HD_SUSPEND(\"odd\"); out[threadIdx.x] = 1;\n"
        "    HD_SUSPEND(\"everyone\"); out[threadIdx.x]++;\n"
        "    HD_SUSPEND_SORTED(\"sorted\", threadIdx.x % 3, 3);\n"
        "    while (out[threadIdx.x] < threadIdx.x) atomicAdd(out + threadIdx.x, 1);\n"
        "}\n"
        "int main() { unsigned *out; cudaMalloc(&out, 256); k<<<1, 64>>>(out); cudaFree(out); }\n");
    assert_status(HEDDLE(*state, "run", program, "--gpu=toy", "--sched=wavefront", "--trace", file),
                  0);
    const Trace *trace = load_traces(*state, file).items;
    assert_int_equal(trace->subroutines.count, COUNT_OF(path));
    assert_int_equal(trace->traffic.count, COUNT_OF(path) + 1);
    VECTOR_EACH (traffic, trace->traffic) {
        assert_string_equal(trace_text(trace, trace->subroutines.items[traffic->from].name),
                            path[traffic->from]);
        if (traffic->from) assert_int_equal(traffic->to, (traffic->from + 1) % COUNT_OF(path));
        assert_int_equal(traffic->instances, 32);
    }
}

// Unsorted, a warp runs its longest lane's 200 rounds, which is twice the mean.
static void sorting_by_many_values_saves_instructions(void **state) {
    static const char *const counts[] = {"-DVALUES=200", "-DVALUES=5000"}, *const schedulers[] = {
                                                                               "wavefront",
                                                                               "persistent"};
    const char *program = temporary_file(*state, "keys.cu", source);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        Ran unsplit =
            HEDDLE_JSON(*state, "run", program, counts[i], "--gpu=mini", "--set=chip.sms=1");
        for (size_t j = 0; j < COUNT_OF(schedulers); j++) {
            Ran ran = HEDDLE_JSON(*state, "run", program, counts[i], "--gpu=mini",
                                  "--set=chip.sms=1", "--sched", schedulers[j]);
            assert_status(ran, 0);
            assert_string_equal(ran.out, unsplit.out);
            assert_true(json_number_at(ran.json, "total/warp_instructions") <
                        json_number_at(unsplit.json, "total/warp_instructions"));
        }
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, arena_setup, arena_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_marks_that_do_not_pay_are_merged),
        TEST(transitions_are_counted_between_the_marks_that_stay),
        TEST(sorting_by_many_values_saves_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
