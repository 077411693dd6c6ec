// Sources to PTX with clang, and nvcc's command line.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/words.h"
#include "tests/support/command.h"
#include "toolchain/compiler.h"
#include "toolchain/dialect.h"
#include "toolchain/nvcc_command.h"

typedef struct {
    Arena *arena;
    BuildRequest request;
    const char *ptx;
} Compilation;

static Compilation compilation(Arena *arena, const char *name, const char *text) {
    Compilation result = {arena, {.compiler = "clang"}, NULL};
    WORDS_ADD(arena, &result.request.sources, temporary_file(arena, name, text));
    return result;
}

static void compile(void *context) {
    Compilation *each = context;
    each->ptx = file_read(each->arena, frontend_ptx(each->arena, &each->request).items[0], NULL);
}

static void a_hit_runs_no_compiler_and_a_header_is_watched(void **state) {
    Arena *arena = *state;
    const char *runs = temporary_file(arena, "runs", "");
    const char *script = arena_format(arena, "#!/bin/sh\necho >> '%s'\nexec '%s' \"$@\"\n", runs,
                                      clang_compiler(arena).path);
    const char *counting = temporary_file(arena, "counting-clang", script);
    chmod(counting, 0777);
    setenv("HEDDLE_CLANG", counting, 1);
    temporary_file(arena, "é #1 $x.h", "#define VALUE 1234");
    Compilation each = compilation(arena, "my prögram.cu",
                                   "\xef\xbb\xbf#include \"é #1 $x.h\"\r\n"
                                   "__global__ void k(int *p) {\r\n\t*p = VALUE + N;\r\n}");
    WORDS_ADD(arena, &each.request.compile_flags, "-DN=1", "-DT=float", "-maxrregcount=40");
    compile(&each);
    assert_contains(each.ptx, "1235");
    assert_contains(each.ptx, "-maxrregcount=40");

    temporary_file(arena, "runs", "");
    compile(&each);
    assert_string_equal(file_read(arena, runs, NULL), "");
    temporary_file(arena, "é #1 $x.h", "#define VALUE 4321");
    compile(&each);
    assert_contains(each.ptx, "4322");
    unsetenv("HEDDLE_CLANG");
}

// The first build reads the prelude, the second precompiles it, and the others use that.
static void a_precompiled_prelude_changes_nothing(void **state) {
    Arena *arena = *state;
    const char *folder = temporary_file(arena, "own", NULL), *first = NULL;
    mkdir(folder, 0777);
    const char *forced = temporary_file(arena, "forced.h", "__device__ int seven() { return 7; }");
    for (int round = 0; round < 4; round++) {
        // The prelude includes <ctype.h>, so it must be made anew when this one appears.
        if (round == 3) temporary_file(arena, "own/ctype.h", "#define OWN 1000");
        Compilation each = compilation(
            arena, "prelude.cu",
            arena_format(
                arena,
                "#ifndef OWN\n#define OWN 0\n#endif\n"
                "__global__ void k(int *p) { assert(0); *p = 500 + seven() + OWN; } // %d %d",
                getpid(), round));
        WORDS_ADD(arena, &each.request.compile_flags, "-DNDEBUG",
                  arena_format(arena, "-I%s", folder), arena_format(arena, "-include%s", forced));
        compile(&each);
        assert_contains(each.ptx, round == 3 ? " 1507;" : " 507;");
        assert_null(strstr(each.ptx, "__assertfail"));
        if (round == 0) first = each.ptx;
        if (round < 3) assert_string_equal(each.ptx, first);
    }
}

static void only_modules_with_marks_get_scope_marks(void **state) {
    Compilation each = compilation(*state, "scopes.cu",
                                   "#include <heddle/coro.h>\n"
                                   "__global__ void k(int *p) {\n"
                                   "    { int s[9] = {p[0], p[1]}; p[0] = s[p[2]]; }\n"
                                   "    MARK;\n"
                                   "}\n");
    WORDS_ADD(*state, &each.request.compile_flags, "-DMARK=HD_SUSPEND(\"a\")");
    compile(&each);
    assert_contains(each.ptx, "__heddle_scope_begin,");
    assert_contains(each.ptx, "__heddle_scope_end,");
    each.request.compile_flags.items[0] = "-DMARK=";
    compile(&each);
    assert_null(strstr(each.ptx, "__heddle_scope"));
}

static void a_ban_on_unrolling_reaches_the_ptx(void **state) {
    Compilation each = compilation(*state, "rolled.cu",
                                   "__global__ void k(int *p, int n) {\n"
                                   "#pragma unroll 1\n"
                                   "    for (int i = 0; i < n; i++) p[i] += i;\n"
                                   "}\n");
    compile(&each);
    assert_contains(each.ptx, "nounroll");
}

static void a_cast_to_a_vector_moves_it_whole(void **state) {
    Compilation each = compilation(*state, "vector.cu",
                                   "__global__ void k(float4 *p, int i) {\n"
                                   "    __shared__ float tile[64];\n"
                                   "    *(float4 *)&tile[4 * i] = p[0];\n"
                                   "    p[1].x = tile[threadIdx.x];\n"
                                   "}\n");
    compile(&each);
    assert_contains(each.ptx, ".shared .align 16");
    assert_contains(each.ptx, "ld.global.v4.");
    assert_contains(each.ptx, "st.shared.v4.");
}

static void large_copies_and_fills_move_words(void **state) {
    Compilation each = compilation(*state, "large.cu",
                                   "struct Row { int of[50]; };\n"
                                   "__global__ void k(Row *p, int i) {\n"
                                   "    p[threadIdx.x] = p[i];\n"
                                   "    p[i + 1] = Row{};\n"
                                   "}\n");
    compile(&each);
    assert_non_null(text_match(*state, each.ptx, "(ld[.]global[.][ub]32)"));
    assert_contains(each.ptx, "+196]");
    assert_null(text_match(*state, each.ptx, "(global[.][ub]8)"));
}

static void bad_sources_are_refused_by_name(void **state) {
    static const char *const cases[][3] = {
        {"absent.cu", NULL, "absent.cu: No such file"},
        {"notes.txt", "", "notes.txt is not a .cu"},
        {"broken.cu", "int main() { return x; }", "broken.cu does not compile"},
        {"sort.cu", "#include <cub/cub.cuh>", "<cub/cub.cuh> is part of the CUDA toolkit"},
        {"fixed.cu", "__global__ void k() { __shared__ int x = 0; }", "fixed.cu does not compile"},
        {"early.cu", "__managed__ int x; int *early = &x;", "early.cu does not compile"},
        {"image.cu", "texture<float, 2> image;", "replaced with objects (texture)"},
        {"fft.cu", "int plan = cufftPlan1d();", "lacks cuFFT (cufftPlan1d)"},
        {"nested.cu", "__global__ void b() { cudaDeviceSynchronize(); }",
         "lacks cudaDeviceSynchronize in device code"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Compilation each = compilation(*state, cases[i][0], cases[i][1]);
        assert_raises(compile, &each, HD_ERROR_INPUT, cases[i][2]);
    }
}

static void macros_of_any_name_stay_out_of_the_headers(void **state) {
    temporary_file(*state, "sizes.h", "#define T int\r\n  #  define count 20\n#define max(a, b) a");
    Compilation each = compilation(*state, "macros.cu",
                                   "#define N 300\n"
                                   "#include \"sizes.h\"\n"
                                   "#include <cooperative_groups.h>\n"
                                   "#include <cooperative_groups/reduce.h>\n"
                                   "#include <cuda_fp16.h>\n"
                                   "#include <heddle/coro.h>\n"
                                   "#include <heddle/task_queue.h>\n"
                                   "__global__ void k(T *p) {\n"
                                   "    *p = N + count + n + size + width + pool + x + max(1, 2);\n"
                                   "}\n");
    WORDS_ADD(*state, &each.request.compile_flags, "-Dn=4000", "-Dsize=50000", "-Dwidth=600000",
              "-Dpool=7000000", "-Dx=80000000");
    compile(&each);
    assert_contains(each.ptx, "87654321");
    StringVector inputs = frontend_compile(*state, &each.request).inputs;
    VECTOR_EACH (input, inputs) assert_true(path_exists(*input));
}

static void nvcc_is_tried_only_for_what_the_toolkit_has(void **state) {
    Arena *arena = *state;
    const char *runs = temporary_file(arena, "nvcc runs", "");
    const char *script = arena_format(
        arena, "#!/bin/sh\n[ $# = 1 ] && exec echo compute_90\necho run >> '%s'\nexit 1\n", runs);
    const char *nvcc = temporary_file(arena, "failing-nvcc", script);
    chmod(nvcc, 0777);
    setenv("HEDDLE_NVCC", nvcc, 1);
    Compilation each = compilation(arena, "typo.cu", "int main() { return x; }");
    each.request.compiler = NULL;
    assert_raises(compile, &each, HD_ERROR_INPUT, "with clang; if only nvcc accepts it");
    assert_string_equal(file_read(arena, runs, NULL), "");

    temporary_file(arena, "typo.cu", "__global__ void k() { __unheard_of(); }");
    assert_raises(compile, &each, HD_ERROR_INPUT, "does not compile");
    assert_string_equal(file_read(arena, runs, NULL), "run\n");

    each = compilation(arena, "a\"b.cu", "");
    each.request.compiler = "nvcc";
    assert_raises(compile, &each, HD_ERROR_INPUT, "nvcc cannot take");
    assert_string_equal(file_read(arena, runs, NULL), "run\n");
    unsetenv("HEDDLE_NVCC");
}

static void only_launches_and_registers_are_respelled(void **state) {
    bool changed;
    assert_string_equal(dialect_respell(*state, "k << <n >> 1, t >>\n> (x);", &changed),
                        "k <<< n >> 1, t >>>\n (x);");
    assert_true(changed);
    assert_string_equal(
        dialect_respell(*state, "asm(\"%0 %n1 %[a] %%clock %tid\" : \"r\"(a %b));", &changed),
        "asm(\"%0 %n1 %[a] %%clock %%tid\" : \"r\"(a %b));");
    static const char *const plain[] = {
        "k<<<n, t>>>(x); puts(\"k << <n >> > (x)\");",
        "friend S &operator<< <T>(S &s, A<B<C<T> > > x);",
        "f(1'000, '\"', R\"x(\" k << <n >> > ()x\"); asm(\"%tid\");"};
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        assert_string_equal(dialect_respell(*state, plain[i], &changed), plain[i]);
        assert_false(changed);
    }
}

static void an_old_clang_is_refused(void **state) {
    const char *old =
        temporary_file(*state, "old-clang", "#!/bin/sh\necho /usr/lib/clang/14.0.6\n");
    chmod(old, 0777);
    setenv("HEDDLE_CLANG", old, 1);
    Compilation each = compilation(*state, "any.cu", "");
    assert_raises(compile, &each, HD_ERROR_INPUT, "needs clang 18 or later");
    unsetenv("HEDDLE_CLANG");
}

static void a_workload_has_its_sources_and_flags(void **state) {
    BuildRequest request = {0};
    assert_false(frontend_workload(*state, "common", &request));
    WORDS_ADD(*state, &request.compile_flags, "-DMINE");
    assert_true(frontend_workload(*state, "pathtracer", &request));
    assert_contains(words_join(*state, request.sources, " "), "workloads/common/");
    assert_true(words_contain(request.compile_flags, "-ffp-contract=off"));
    assert_string_equal(VECTOR_LAST(request.compile_flags), "-DMINE");
    assert_true(words_contain(request.link_flags, "-lpng"));
}

static NvccCommand read_command(Arena *arena, const char *line) {
    StringVector words = words_split(arena, line, " ");
    return nvcc_command_read(arena, words.items, words.count);
}

static void nvcc_options_take_every_spelling(void **state) {
    NvccCommand command = read_command(
        *state,
        "-O3 -arch sm_70 -gencode=arch=compute_70,code=sm_70 a.cu -I inc -Ix,y "
        "-DN=4 -DP=(1\\,2) -DS=\"a\\\",b\",T --std c++14 -Xcompiler -Wall,-fopenmp -lineinfo -lm "
        "--fmad=false -rdc=false -L lib b.o -dc -o=out");
    assert_int_equal(command.action, NVCC_COMPILE);
    assert_string_equal(command.output, "out");
    assert_string_equal(words_join(*state, command.request.sources, " "), "a.cu b.o");
    assert_string_equal(words_join(*state, command.request.link_flags, " "), "-lm -Llib");
    CompileOptions options = compile_options(*state, command.request.compile_flags, 0);
    assert_string_equal(words_join(*state, options.preprocessor, " "),
                        "-D__HEDDLE__ -Iinc -Ix -Iy -DN=4 -DP=(1,2) -DS=\"a\\\",b\" -DT");
    assert_string_equal(words_join(*state, options.host, " "), "-Wall");
    assert_string_equal(options.optimisation, "-O3");
    assert_string_equal(options.standard, "c++14");
    assert_int_equal(options.architecture, 70);
    assert_true(options.uses_openmp && options.relocatable && !options.contracts);
}

static void read_optix(void *arena) {
    read_command(arena, "-optix-ir a.cu");
}

static void read_unfinished(void *arena) {
    read_command(arena, "a.cu -o");
}

static void bad_nvcc_options_are_named(void **state) {
    assert_raises(read_optix, *state, HD_ERROR_INPUT, "what -optix-ir asks");
    assert_raises(read_unfinished, *state, HD_ERROR_INPUT, "-o needs a value");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hit_runs_no_compiler_and_a_header_is_watched),
        cmocka_unit_test(a_precompiled_prelude_changes_nothing),
        cmocka_unit_test(only_modules_with_marks_get_scope_marks),
        cmocka_unit_test(a_ban_on_unrolling_reaches_the_ptx),
        cmocka_unit_test(a_cast_to_a_vector_moves_it_whole),
        cmocka_unit_test(large_copies_and_fills_move_words),
        cmocka_unit_test(bad_sources_are_refused_by_name),
        cmocka_unit_test(macros_of_any_name_stay_out_of_the_headers),
        cmocka_unit_test(nvcc_is_tried_only_for_what_the_toolkit_has),
        cmocka_unit_test(only_launches_and_registers_are_respelled),
        cmocka_unit_test(an_old_clang_is_refused),
        cmocka_unit_test(a_workload_has_its_sources_and_flags),
        cmocka_unit_test(nvcc_options_take_every_spelling),
        cmocka_unit_test(bad_nvcc_options_are_named),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
