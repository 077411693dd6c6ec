// The host beside its device: work that runs meanwhile, questions, host functions and clocks.
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "tests/support/command.h"

#define PROGRAM(name) (SOURCE_DIR "/tests/runtime/programs/" name)
#define RUN(name, ...)                                                                             \
    HEDDLE_JSON(*state, "run", PROGRAM(name), "--quiet", "--gpu", "mini", __VA_ARGS__)

static void assert_same(Ran a, Ran b, const char *member) {
    assert_non_null(json_at(a.json, member));
    assert_true(json_equal(json_at(a.json, member), json_at(b.json, member)));
}

static void programs_see_what_they_see_on_an_h100(void **state) {
    Ran ran = RUN("beside.cu", "--");
    assert_status(ran, 0);
    assert_string_equal(ran.out, file_read(*state, PROGRAM("beside.h100"), NULL));
    assert_contains(ran.err, "a host function must not call CUDA");
}

// A lost update needs an unlucky moment, so the program above seldom shows it.
static void system_atomics_keep_their_scope(void **state) {
    Ran ran = HEDDLE(*state, "inspect", PROGRAM("beside.cu"), "--ptx");
    assert_contains(ran.out, "atom.sys.add");
}

static void after_a_fault_only_callbacks_run(void **state) {
    Ran ran = RUN("beside.cu", "--", "fault");
    assert_status(ran, 3);
    assert_string_equal(ran.out,
                        "callback: cudaErrorIllegalAddress\nwait: cudaErrorIllegalAddress\n");
}

static void a_free_in_a_stream_does_not_wait_but_takes_effect(void **state) {
    Ran ran = RUN("beside.cu", "--", "free");
    assert_status(ran, 3);
    assert_string_equal(ran.out, "frees behind a held stream: 70\n");
    assert_contains(ran.err, "freed");
}

static void kernels_take_the_hosts_pointer_to_registered_memory(void **state) {
    Ran ran = RUN("beside.cu", "--", "register");
    assert_status(ran, 0);
    assert_string_equal(ran.out, "the host's pointer to registered memory: 98\n");
}

static void threads_may_free_and_reset_during_each_others_waits(void **state) {
    Ran ran = RUN("beside.cu", "--", "collide");
    assert_status(ran, 0);
    assert_string_equal(ran.out, "frees that succeed: 1\n");
}

static void a_host_that_keeps_spinning_is_not_kept_waiting(void **state) {
    assert_string_equal(RUN("beside.cu", "--", "spin").out, "most rounds were quick: 1\n");
}

static void exit_finishes_only_the_work_that_can_finish(void **state) {
    Ran ran = RUN("beside.cu", "--", "leave");
    assert_status(ran, 0);
    assert_string_equal(ran.out, "");
    assert_contains(ran.err, "was dropped");
    assert_int_equal(json_array_size(json_at(ran.json, "launches")), 2);
}

static void the_watchdog_spares_a_kernel_that_waits_for_the_host(void **state) {
    Ran ran = RUN("beside.cu", "--max-cycles", "10000000", "--", "linger");
    assert_status(ran, 0);
    assert_string_equal(ran.out, "wait: cudaSuccess\n");
}

static void a_wait_for_a_host_function_can_be_interrupted(void **state) {
    Ran ran = HEDDLE(*state, "run", PROGRAM("beside.cu"), "--gpu", "mini", "--timeout", "0.5", "--",
                     "hang");
    assert_contains(ran.err, "--timeout");
}

static void the_hosts_speed_changes_nothing(void **state) {
    Ran quick = RUN("steady.cu", "--", "0"), slow = RUN("steady.cu", "--", "15");
    assert_status(quick, 0);
    assert_contains(quick.out, "host\nhost\nkernel\nkernel\nmanaged");
    assert_string_equal(quick.out, slow.out);
    assert_same(quick, slow, "launches");
    assert_same(quick, slow, "total");
}

static void the_way_of_waiting_changes_no_counter(void **state) {
    static const char *const ways[] = {"asking", "sleeping", "spinning"};
    Ran waiting = RUN("steady.cu", "--", "waiting");
    assert_status(waiting, 0);
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        assert_same(waiting, RUN("steady.cu", "--", ways[i]), "launches");
}

static void assert_clocks_are_right(Ran ran) {
    assert_status(ran, 0);
    assert_contains(ran.out, "with the clocks ahead");
    if (strstr(ran.out, ", not ") || strstr(ran.out, ": 0")) fail_msg("%s", ran.out);
}

static void clocks_show_the_programs_time_and_simulated_waits(void **state) {
    require_plain_build("the sanitizers' own time would count as the program's");
    assert_clocks_are_right(RUN("clocks.cu", "--"));
}

// Such a program names the C library itself, and libheddle only through the stand-in.
static void so_they_do_in_a_program_linked_to_nvidias_library(void **state) {
    require_plain_build("the sanitizers' runtime must be linked into the program");
    require_program(*state, "nvcc");
    const char *program = temporary_file(*state, "clocks", NULL);
    assert_status(COMMAND(*state, "nvcc", "-O2", "-cudart", "shared", "-arch=compute_80", "-o",
                          program, PROGRAM("clocks.cu")),
                  0);
    assert_clocks_are_right(HEDDLE(*state, "run", program, "--gpu", "mini"));
}

static void times_across_untimed_launches_cannot_be_mistaken(void **state) {
    Ran untimed[] = {RUN("clocks.cu", "--functional", "--", "once"),
                     RUN("clocks.cu", "--launch-skip", "1", "--", "once")};
    for (Ran *ran = untimed; ran < untimed + COUNT_OF(untimed); ran++) {
        assert_status(*ran, 0);
        assert_string_equal(ran->out, "999.999 1\n");
        assert_contains(ran->err, "every such answer is 999.999 ms");
        assert_contains(ran->err, "read a clock before and after launches that were not timed");
        assert_int_equal(json_array_size(json_at(ran->json, "faults")), 0);
    }
    assert_string_equal(RUN("clocks.cu", "--", "once").err, "");
}

static void the_library_leaves_a_programs_clocks_alone(void **state) {
    require_plain_build("the sanitizers' runtime must be linked into the program");
    const char *source = temporary_file(
        *state, "user.c",
        "#include <heddle/heddle.h>\n"
        "#include <sys/syscall.h>\n"
        "#include <time.h>\n"
        "#include <unistd.h>\n"
        "static long long at(struct timespec t) { return t.tv_sec * 1000000000LL + t.tv_nsec; }\n"
        "int main(void) {\n"
        "    HdGpu *gpu;\n"
        "    HdAddress memory;\n"
        "    HdGpuOptions options = hd_gpu_defaults();\n"
        "    if (hd_gpu_open(&options, &gpu) || hd_gpu_allocate(gpu, 1 << 24, &memory) ||\n"
        "        hd_gpu_fill(gpu, memory, 1, 1 << 24))\n"
        "        return 2;\n"
        "    struct timespec before, seen, after;\n"
        "    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &before);\n"
        "    clock_gettime(CLOCK_MONOTONIC, &seen);\n"
        "    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &after);\n"
        "    return at(seen) < at(before) || at(seen) > at(after);\n"
        "}\n");
    const char *program = temporary_file(*state, "user", NULL);
    assert_status(COMMAND(*state, "cc", source, "-o", program, ("-I" SOURCE_DIR "/include"),
                          ("-L" BUILD_DIR), ("-Wl,-rpath," BUILD_DIR), "-lheddle"),
                  0);
    assert_status(COMMAND(*state, program), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_see_what_they_see_on_an_h100),
        cmocka_unit_test(system_atomics_keep_their_scope),
        cmocka_unit_test(after_a_fault_only_callbacks_run),
        cmocka_unit_test(a_free_in_a_stream_does_not_wait_but_takes_effect),
        cmocka_unit_test(kernels_take_the_hosts_pointer_to_registered_memory),
        cmocka_unit_test(threads_may_free_and_reset_during_each_others_waits),
        cmocka_unit_test(a_host_that_keeps_spinning_is_not_kept_waiting),
        cmocka_unit_test(exit_finishes_only_the_work_that_can_finish),
        cmocka_unit_test(the_watchdog_spares_a_kernel_that_waits_for_the_host),
        cmocka_unit_test(a_wait_for_a_host_function_can_be_interrupted),
        cmocka_unit_test(the_hosts_speed_changes_nothing),
        cmocka_unit_test(the_way_of_waiting_changes_no_counter),
        cmocka_unit_test(clocks_show_the_programs_time_and_simulated_waits),
        cmocka_unit_test(so_they_do_in_a_program_linked_to_nvidias_library),
        cmocka_unit_test(times_across_untimed_launches_cannot_be_mistaken),
        cmocka_unit_test(the_library_leaves_a_programs_clocks_alone),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
