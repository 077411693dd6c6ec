// What reaches into a coroutine from outside: passes, exported fields, and steps of generators.
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "tests/support/command.h"
#include "tests/support/coroutines.h"

#define PROGRAM(name) (SOURCE_DIR "/tests/sched/programs/" name)

enum { THREADS = 150, ARGUMENT = 7 };

// Compiling takes most of these tests' time, so the kernels share one source.
static Arena *shared;
static const char *kernels_ptx;

static CoroutineRun run_of(const char *kernel) {
    if (!kernels_ptx)
        kernels_ptx = cuda_to_ptx(shared, file_read(shared, PROGRAM("outside.cu"), NULL));
    CoroutineRun run = {kernels_ptx, {0}, {3, 1, 1}, {50, 1, 1}, .argument = ARGUMENT};
    VECTOR_PUSH(shared, run.kernels, kernel);
    return run;
}

static void a_pass_sees_all_that_wait_and_changes_their_fields(void **state) {
    CoroutineRun run = run_of("passing");
    static const char *const schedulers[] = {"megakernel", "wavefront:pool=8,layout=soa",
                                             "persistent"};
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        const uint32_t *found =
            run_for_test(*state, &run, (SchedOptions){schedulers[i], .poison = true});
        for (uint32_t id = 0; id < THREADS; id++)
            assert_int_equal(found[id], id % 3 == 1 ? (id + 1) ^ ARGUMENT : id % 3 * 1000);
    }
    assert_int_equal(run_for_test(*state, &run, (SchedOptions){"wavefront", .marks = "delay"})[1],
                     1000);
}

static void fields_without_a_pass_change_nothing(void **state) {
    CoroutineRun run = run_of("exporting");
    assert_int_equal(
        split_for_test(*state, run.ptx, "exporting")->subroutines.items[1].exports.count, 4);
    assert_schedulers_agree(*state, &run);
}

static void a_scheduler_reads_and_writes_fields(void **state) {
    const char *scheduler = temporary_file(
        *state, "doubler.cu",
        "#include <heddle/scheduler.h>\n#ifdef __CUDACC__\n"
        "extern \"C\" __global__ void all(void *pool) {\n"
        "    HdFrame frame = hd_global_frame(HD_SOA, pool, threadIdx.x);\n"
        "    unsigned token = hd_start(threadIdx.x, frame);\n"
        "    *hd_frame_word(frame, hd_constant(0)) *= 2; hd_resume(token, frame); }\n#else\n"
        "static void run(const HdJob *job) {\n"
        "    HdJobKernel kernel = {\"all\", 40, {hd_job_field(job, 1, \"pair\", 1)}};\n"
        "    HdAddress pool = hd_job_memory(job, \"p\", hd_job_pool_bytes(job, HD_IN_GLOBAL, "
        "HD_SOA, 40));\n"
        "    hd_job_launch(job, &kernel, 1, 0, &pool, sizeof pool, (HdLaunchNote){0}); }\n"
        "const HdScheduler hd_scheduler = {\"doubler\", .ptx = hd_scheduler_ptx, .run = "
        "run};\n#endif\n");
    const char *program =
        temporary_file(*state, "pair.cu",
                       "#include <heddle/coro.h>\n#include <stdio.h>\n"
                       "__global__ void k() { uint2 pair = {threadIdx.x, 100 + threadIdx.x};\n"
                       "    HD_SUSPEND_WITH(\"a\", HD_FIELD(pair));\n"
                       "    if (threadIdx.x == 35) printf(\"%u %u\\n\", pair.x, pair.y); }\n"
                       "int main() { k<<<1, 40>>>(); return cudaDeviceSynchronize(); }\n");
    Ran ran = HEDDLE(*state, "run", program, "--gpu", "mini", "--sched", scheduler);
    assert_status(ran, 0);
    assert_string_equal(ran.out, "35 270\n");
}

static uint32_t host_digits(uint32_t number, uint32_t *digits) {
    uint32_t count = 0;
    for (uint32_t rest = number; rest; rest /= 10)
        if (rest % 10 != 3) digits[count++] = rest % 10;
    if (number & 1) digits[count++] = 9;
    return count;
}

static void an_ordinary_kernel_steps_through_two_generators_of_one_type(void **state) {
    CoroutineRun run = run_of("stepping");
    const uint32_t *found = run_for_test(*state, &run, (SchedOptions){0});
    for (uint32_t id = 0; id < THREADS; id++) {
        uint32_t a[12] = {0}, b[12], a_count = host_digits(id * 977, a);
        uint32_t b_count = host_digits(id + ARGUMENT, b), sum = a[0];
        for (uint32_t i = 1; i < a_count; i++) {
            sum = sum * 11 + a[i];
            if (i <= b_count) sum = sum * 13 + b[i - 1];
        }
        assert_int_equal(found[id], sum);
    }
}

static void generators_nest_and_suspend_in_an_awaited_coroutine(void **state) {
    CoroutineRun run = run_of("nesting");
    assert_int_equal(run_for_test(*state, &run, (SchedOptions){0})[149], 1 + 0 + 16 + 81); // 1043
    assert_schedulers_agree(*state, &run);
}

static void coroutines_of_another_file_are_awaited(void **state) {
    static const char *const schedulers[] = {"megakernel", "state-machine", "wavefront:pool=500",
                                             "persistent", "reorder:window=64"};
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        Ran ran = HEDDLE(*state, "run", PROGRAM("awaiting.cu"), PROGRAM("awaited.cu"), "--flag",
                         "-rdc=true", "--compiler", "clang", "--gpu", "mini", "--functional",
                         "--threads", "1", "--poison", "--sched", schedulers[i]);
        assert_status(ran, 0);
        assert_string_equal(ran.out, "1920 of 1920 are right\n");
    }
    Ran ran = HEDDLE_JSON(*state, "inspect", PROGRAM("awaiting.cu"), PROGRAM("awaited.cu"),
                          "--flag", "-rdc=true", "--compiler", "clang");
    assert_int_equal(json_array_size(json_at(ran.json, "coroutines/0/subroutines")), 6);
    assert_true(json_number_at(ran.json, "coroutines/0/frame_bytes") < 64 * 4);
}

static void misuses_are_refused(void **state) {
    static const char *const cases[][2] = {
        {"lost", "the pass 'absent' must be"},
        {"unsuited", "must take the coroutine's parameters"},
        {"unbounded", "count must be a constant"},
        {"oversized", "misuses.cu:25: a mark can export at most 128 bytes, and 'large'"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran = HEDDLE(*state, "inspect", PROGRAM("misuses.cu"), "--kernel-name", cases[i][0]);
        assert_status(ran, 2);
        assert_contains(ran.err, cases[i][1]);
    }
    const char *chosen = temporary_file(
        *state, "chosen.cu",
        "#include <heddle/generator.h>\n"
        "__device__ auto one(int n) { return hd_generator<int>([=](HdYield<int> y) { y(n); }); }\n"
        "__global__ void k(int *out, int n) {\n"
        "    auto a = one(1); auto b = one(n); (n ? a : b).next(out); }");
    assert_contains(HEDDLE(*state, "inspect", chosen).err, "must be stepped as a local variable");
}

enum { WIDTH = 40, HEIGHT = 24, FINE = 8 };

static const uint16_t *render_floor(Arena *arena, const char *filter, uint32_t scale) {
    const char *path = temporary_file(arena, "floor.png", NULL);
    assert_status(HEDDLE(arena, "run", "differentials", "--gpu", "mini", "--functional",
                         "--threads", "1", "--", "--filter", filter, "--output", path, "--width",
                         arena_format(arena, "%u", WIDTH * scale), "--height",
                         arena_format(arena, "%u", HEIGHT * scale)),
                  0);
    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&image, path));
    image.format = PNG_FORMAT_LINEAR_Y;
    uint16_t *levels = ARENA_NEW(arena, uint16_t, (size_t)image.width * image.height);
    assert_true(png_image_finish_read(&image, NULL, levels, 0, NULL));
    return levels;
}

static double error_of(const uint16_t *coarse, const uint16_t *fine) {
    double error = 0;
    for (uint32_t i = 0; i < WIDTH * HEIGHT; i++) {
        const uint16_t *corner = fine + (i / WIDTH * WIDTH * FINE + i % WIDTH) * FINE;
        double off = -coarse[i];
        for (uint32_t y = 0; y < FINE; y++)
            for (uint32_t x = 0; x < FINE; x++)
                off += corner[y * WIDTH * FINE + x] / (double)(FINE * FINE);
        error += off * off;
    }
    return error;
}

static void differentials_bring_the_picture_nearer_to_a_supersampled_one(void **state) {
    const uint16_t *fine = render_floor(*state, "none", FINE);
    double anisotropic = error_of(render_floor(*state, "anisotropic", 1), fine);
    assert_true(anisotropic < error_of(render_floor(*state, "isotropic", 1), fine));
    assert_true(anisotropic < error_of(render_floor(*state, "none", 1), fine) / 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, arena_setup, arena_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_pass_sees_all_that_wait_and_changes_their_fields),
        TEST(fields_without_a_pass_change_nothing),
        TEST(a_scheduler_reads_and_writes_fields),
        TEST(an_ordinary_kernel_steps_through_two_generators_of_one_type),
        TEST(generators_nest_and_suspend_in_an_awaited_coroutine),
        TEST(coroutines_of_another_file_are_awaited),
        TEST(misuses_are_refused),
        TEST(differentials_bring_the_picture_nearer_to_a_supersampled_one),
    };
    shared = arena_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(shared);
    return failures;
}
