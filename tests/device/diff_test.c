// The comparison behind `heddle diff`. The simulator stands in for the GPU here, running a kernel
// with a planted change, so that every kind of difference is known beforehand.
#include <string.h>

#include "base/file.h"
#include "device/diff/diff.h"
#include "device/diff/recording.h"
#include "sim/sim.h"
#include "tests/support/command.h"
#include "tests/support/ptx.h"

enum { THREADS = 128 };

// `work` turns thread number i, and x = i + 1 as a float, into r. Line 4 stores that in the buffer.
static const char kernel_text[] =
    ".global .u32 counter; .entry k(.param .u64 out) {"
    " .reg .pred p, q; .reg .b32 i, x, r, a, b, planted; .reg .b64 to;\n"
    " mov.u32 a, %%ctaid.y; mov.u32 b, %%tid.y; mad.lo.u32 a, a, 8, b; mov.u32 b, %%tid.x; "
    "mad.lo.u32 i, a, 8, b;"
    " add.u32 a, i, 1; cvt.rn.f32.u32 x, a; setp.eq.u32 p, i, 77; selp.u32 planted, %u, 0, p; "
    "setp.eq.u32 q, i, i;\n"
    " %s\n"
    " ld.param.u64 to, [out]; mad.wide.u32 to, i, 4, to; @q st.global.b32 [to], r; }";

typedef struct {
    const char *work;
    uint32_t planted; // in thread 77; 0 in the others
    const char *source;
    uint8_t input;
    uint32_t extra_launches;
    uint64_t ulps;
    bool is_h100; // otherwise a card whose approximations are not known
} Run;

static void launch_plainly(const DiffLaunch *step) {
    HdDevice *device = step->context;
    HdLaunch launch = *step->launch;
    launch.kernel = device->kernel(device, step->module, step->kernel);
    device->launch(device, &launch);
}

static json_t *run(Arena *arena, Run what, DiffOptions options) {
    options.source = what.source ? what.source : "source";
    options.ulps = what.ulps;
    diff_start(&options);
    SimOptions settings = sim_default_options();
    settings.model = model_load(what.is_h100 ? "h100" : "a100");
    settings.functional = true;
    settings.threads = 1;
    HdDevice *device = sim_open(&settings);
    diff_attach(device);
    HdModule *module = device->load(
        device, test_module(arena, arena_format(arena, kernel_text, what.planted, what.work)),
        NULL);
    device->allocate(device, 100, HD_MEMORY_DEVICE, NULL);
    HdAddress out = device->allocate(device, 4 * THREADS, HD_MEMORY_DEVICE, NULL);
    device->fill(device, 0, out, what.input, 4 * THREADS);
    HdLaunch launch = {
        .grid = {1, 2, 1}, .block = {8, 8, 1}, .arguments = &out, .argument_bytes = sizeof out};
    for (uint32_t i = 0; i < 2 + what.extra_launches; i++)
        diff_launch(&(DiffLaunch){module, "k", &launch, launch_plainly, device});
    device->close(device);
    return diff_finish();
}

static json_t *compare(Arena *arena, Run gpu, Run simulator, const char *outcome) {
    static json_t *result;
    const char *path = temporary_file(arena, "recording", NULL);
    assert_null(run(arena, gpu, (DiffOptions){.record = path}));
    json_decref(result);
    result = run(arena, simulator, (DiffOptions){.against = path});
    assert_string_equal(json_string_at(result, "outcome"), outcome);
    return result;
}

static json_t *plant(Arena *arena, const char *work, uint32_t planted, const char *outcome) {
    return compare(arena, (Run){work, .planted = planted}, (Run){.work = work}, outcome);
}

static const char product[] = "mul.lo.u32 r, i, 3; add.u32 r, r, planted;";

static void equal_runs_are_identical(void **state) {
    json_t *result = plant(*state, product, 0, "identical");
    assert_int_equal(json_number_at(result, "launches"), 2);
    assert_null(json_at(result, "differences/0"));
}

static void a_wrong_result_is_traced_to_its_element_thread_and_line(void **state) {
    json_t *result = plant(*state, product, 0x100, "different"),
           *difference = json_at(result, "differences/0");
    assert_int_equal(json_number_at(result, "launches"), 1);
    assert_string_equal(json_string_at(difference, "verdict"), "real");
    assert_string_equal(json_string_at(difference, "buffer"), "allocation 2");
    assert_int_equal(json_number_at(difference, "element"), 77);
    assert_int_equal(json_number_at(difference, "differing_elements"), 1);
    assert_string_equal(json_string_at(difference, "simulator"), "231 (0x000000e7)");
    assert_string_equal(json_string_at(difference, "gpu"), "487 (0x000001e7)");
    assert_int_equal(json_number_at(difference, "writer/line"), 4);
    assert_int_equal(json_number_at(difference, "writer/block/1"), 1);
    assert_int_equal(json_number_at(difference, "writer/thread/0"), 5);
    assert_int_equal(json_number_at(difference, "writer/thread/1"), 1);
}

static void a_write_that_only_the_gpu_makes_is_real(void **state) {
    json_t *result = plant(*state, "mov.u32 r, 9; setp.ne.u32 q, planted, 0;", 1, "different");
    assert_true(json_is_null(json_at(result, "differences/0/writer")));
}

static void assert_reason(json_t *result, const char *part) {
    assert_contains(json_string_at(result, "differences/0/reason"), part);
}

#define TICKET "atom.global.add.u32 a, [counter], 1; and.b32 a, a, 127;"

static void another_order_of_atomics_is_allowed_and_named(void **state) {
    json_t *result = compare(*state, (Run){.work = TICKET "xor.b32 r, a, 85;"},
                             (Run){.work = TICKET "mov.u32 r, a;"}, "allowed");
    assert_int_equal(json_number_at(result, "launches"), 2);
    assert_reason(result, "the order of atomics (atom.global.add.u32 at test.ptx:3)");
    // Lanes of one warp may be served in any order too.
#define PAIR "setp.lt.u32 q, i, 2; @q atom.global.add.u32 a, [counter], 1; and.b32 a, a, 1;"
    compare(*state, (Run){.work = PAIR "xor.b32 r, a, 1;"}, (Run){.work = PAIR "mov.u32 r, a;"},
            "allowed");
}

static void an_order_excuses_no_value_that_it_cannot_give(void **state) {
    assert_reason(plant(*state, TICKET "add.u32 r, a, planted;", 5, "different"), "only reorders");
    // The sum itself does not depend on the order, and neither does what ignores it.
    plant(*state, "red.global.add.u32 [counter], planted; mov.u32 r, i;", 5, "different");
    plant(*state, TICKET "add.u32 r, i, planted;", 5, "different");
    // The code alone cannot tell that these do not.
    plant(*state, TICKET "setp.gt.u32 p, a, 9999; @p exit; mov.u32 r, planted;", 5, "different");
    plant(*state, "mov.u32 a, %clock; setp.eq.u32 p, i, 999; selp.u32 r, a, planted, p;", 5,
          "different");
}

// Threads take their tasks from a counter.
#define CLAIM TICKET "mov.u32 b, i; mov.u32 i, a;"
#define ROOT "add.u32 a, i, 1; cvt.rn.f32.u32 x, a; rsqrt.approx.f32 a, x; add.u32 a, a, planted;"

static void a_queue_of_work_excuses_only_what_its_order_changes(void **state) {
    assert_reason(plant(*state, CLAIM "mad.lo.u32 r, i, 3, planted;", 5, "different"),
                  "comes out the same");
    compare(*state, (Run){.work = CLAIM "xor.b32 r, b, 64;"}, (Run){.work = CLAIM "mov.u32 r, b;"},
            "allowed");
    plant(*state, CLAIM ROOT "add.rn.f32 r, a, a;", 2, "allowed");
    plant(*state, CLAIM ROOT "add.rn.f32 r, a, a;", 1 << 12, "different");
}

static void an_approximation_explains_a_small_error_only(void **state) {
    assert_reason(plant(*state, ROOT "add.rn.f32 r, a, a;", 2, "allowed"), "rsqrt.approx.f32");
    assert_reason(plant(*state, ROOT "add.rn.f32 r, a, a;", 1 << 12, "different"), "too much");
    // A difference of close values keeps their errors and little else.
    plant(*state, ROOT "sub.rn.f32 r, a, 0f3DE7E3F0;", 2, "allowed");
}

static void an_approximation_explains_nothing_on_an_h100(void **state) {
    const char *work = ROOT "add.rn.f32 r, a, a;";
    compare(*state, (Run){work, .planted = 1, .is_h100 = true}, (Run){.work = work}, "different");
    work = CLAIM ROOT "add.rn.f32 r, a, a;";
    compare(*state, (Run){work, .planted = 1, .is_h100 = true}, (Run){.work = work}, "different");
}

// The root of thread 77 is 0.11322770, or 0x3DE7E3ED.
static void a_comparison_may_go_either_way_only_near_its_edge(void **state) {
    plant(*state, ROOT "setp.gt.f32 p, a, 0f3DE7E3F0; selp.u32 r, 7, 900, p;", 8, "allowed");
    plant(*state, ROOT "setp.gt.f32 p, a, 0f3DE80000; selp.u32 r, 7, 900, p;", 1 << 14,
          "different");
}

// This traps unless an approximate power of 0 is exactly 1.
static void a_launch_that_cannot_be_disturbed_is_excused_only_a_last_rounding(void **state) {
    const char *work =
        "sub.rn.f32 a, x, x; ex2.approx.f32 a, a; setp.ne.f32 p, a, 0f3F800000; @p trap;"
        "add.u32 a, a, planted; add.rn.f32 r, a, a;";
    plant(*state, work, 2, "allowed");
    assert_reason(plant(*state, work, 1000, "different"), "fault or hang");
}

static void the_user_may_tolerate_some_units_in_the_last_place(void **state) {
    const char *work = "add.u32 a, x, planted; add.rn.f32 r, a, a;";
    json_t *result = compare(*state, (Run){work, .planted = 3}, (Run){work, .ulps = 3}, "allowed");
    assert_string_equal(json_string_at(result, "differences/0/verdict"), "tolerated");
    compare(*state, (Run){work, .planted = 3}, (Run){work, .ulps = 2}, "different");
}

// The threads write doubles, in pairs, and thread 77 gives its pair another sign.
static void another_double_nan_is_allowed(void **state) {
    static const char format[] =
        ".reg .b64 d; shl.b32 a, planted, 31; or.b32 a, a, %s; mov.b64 d, {0, a}; add.f64 d, d, d;"
        "ld.param.u64 to, [out]; shr.u32 a, i, 1; mad.wide.u32 to, a, 8, to; and.b32 b, i, 1;"
        "setp.eq.u32 p, b, 1; @p st.global.f64 [to], d; exit;";
    assert_reason(plant(*state, arena_format(*state, format, "0x7ff80000"), 1, "allowed"), "NaN");
    plant(*state, arena_format(*state, format, "0x7ff00000"), 1, "different");
}

static void another_source_or_input_makes_a_recording_stale(void **state) {
    const char *sum = "ld.param.u64 to, [out]; mad.wide.u32 to, i, 4, to; ld.global.u32 r, [to]; "
                      "add.u32 r, r, i;";
    Run plain = {.work = sum};
    assert_contains(
        json_string_at(compare(*state, plain, (Run){sum, .source = "edited"}, "stale"), "message"),
        "another source");
    assert_contains(
        json_string_at(compare(*state, plain, (Run){sum, .input = 1}, "stale"), "message"),
        "other memory");
    compare(*state, plain, (Run){sum, .extra_launches = 1}, "stale");
    compare(*state, (Run){sum, .extra_launches = 1}, plain, "stale");
}

typedef struct {
    Arena *arena;
    const char *bytes;
    size_t size;
} File;

static void read_recording(void *context) {
    File *file = context;
    recording_read(file->arena, "r", file->bytes, file->size);
}

static void a_damaged_recording_is_refused(void **state) {
    plant(*state, product, 0, "identical");
    size_t size;
    char *bytes = file_read(*state, temporary_file(*state, "recording", NULL), &size);
    for (size_t cut = 0; cut < size; cut++)
        assert_raises(read_recording, &(File){*state, bytes, cut}, HD_ERROR_INPUT, "recording");
    bytes[size / 2] ^= 1;
    assert_raises(read_recording, &(File){*state, bytes, size}, HD_ERROR_INPUT, "damaged");
    *strchr(bytes, '1') = '2';
    assert_raises(read_recording, &(File){*state, bytes, size}, HD_ERROR_INPUT, "another version");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_runs_are_identical),
        cmocka_unit_test(a_wrong_result_is_traced_to_its_element_thread_and_line),
        cmocka_unit_test(a_write_that_only_the_gpu_makes_is_real),
        cmocka_unit_test(a_queue_of_work_excuses_only_what_its_order_changes),
        cmocka_unit_test(an_approximation_explains_a_small_error_only),
        cmocka_unit_test(an_approximation_explains_nothing_on_an_h100),
        cmocka_unit_test(the_user_may_tolerate_some_units_in_the_last_place),
        cmocka_unit_test(another_double_nan_is_allowed),
        cmocka_unit_test(another_source_or_input_makes_a_recording_stale),
        cmocka_unit_test(a_damaged_recording_is_refused),
        cmocka_unit_test(another_order_of_atomics_is_allowed_and_named),
        cmocka_unit_test(an_order_excuses_no_value_that_it_cannot_give),
        cmocka_unit_test(a_comparison_may_go_either_way_only_near_its_edge),
        cmocka_unit_test(a_launch_that_cannot_be_disturbed_is_excused_only_a_last_rounding),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
