// Replays the programs of tests/hardware/tensor against what an H100 printed for them.
#include <string.h>

#include "base/numbers.h"
#include "tests/support/command.h"
#include "tests/support/figures.h"

#define FOLDER SOURCE_DIR "/tests/hardware/tensor/"
#define RUN(arena, name, compiler, ...)                                                            \
    HEDDLE(arena, "run", (FOLDER name ".cu"), "--threads", "1", "--compiler", compiler, __VA_ARGS__)

static const char *recording(Arena *arena, const char *name) {
    return COMMAND(arena, "cat", arena_format(arena, FOLDER "%s.tsv", name)).out;
}

static void assert_recorded(Arena *arena, Ran ran, const char *name) {
    assert_status(ran, 0);
    assert_string_equal(ran.out, recording(arena, name));
}

static void wmma_gives_the_h100s_fragments_and_bits(void **state) {
    assert_recorded(*state, RUN(*state, "wmma", "clang", "--gpu", "toy", "--check", "race,init"),
                    "wmma");
}

// The setting is release 1.0's.
static void what_feeds_the_tensor_cores_gives_the_h100s_bits(void **state) {
    assert_recorded(*state,
                    RUN(*state, "feeding", "clang", "--gpu", "toy", "--check", "race,init", "--set",
                        "tensor.operands=shared"),
                    "feeding");
}

// The greatest relative error for the figures whose names hold both parts.
typedef struct {
    const char *kind, *figure;
    double bound;
} Bound;

// Where the model is known to be wrong; docs/results/matrix.md gives the causes. These
// bounds were fitted to its errors. They claim no accuracy, and only keep those errors from
// growing.
static const Bound known_deviations[] = {
    {"copy_cg16_2way", "", 0.75},
    {"padded_8warps", "", 0.4},
    {"ldmatrix_x2", "1warp", 1.0},
    {"ldmatrix", "1warp", 0.4},
    {"mix_", "", 0.25},
    {"mma_m8n8k16", "", 0.25},
    {"fma_f16x2", "", 0.25},
    {"ldmatrix_x4_2way", "8warps", 0.15},
};

// For all other figures, the first row that fits.
static const Bound tolerances[] = {
    {"mma_", "latency", 0.03}, {"mma_", "", 0.15}, {"", "1warp", 0.3},
    {"", "latency", 0.08},     {"", "", 0.12},
};

static const Bound *find_bound(const Bound *bounds, size_t count, const char *name) {
    for (const Bound *bound = bounds; bound < bounds + count; bound++)
        if (strstr(name, bound->kind) && strstr(name, bound->figure)) return bound;
    return NULL;
}

static double bound_of(const char *name) {
    const Bound *bound = find_bound(known_deviations, COUNT_OF(known_deviations), name);
    return (bound ? bound : find_bound(tolerances, COUNT_OF(tolerances), name))->bound;
}

// Some of its loops load rows that copies are still writing, and ignore the values.
static void timing_is_near_the_h100s(void **state) {
    Ran ran = RUN(*state, "timing", "clang", "--gpu", "mini", "--check", "none");
    assert_status(ran, 0);
    assert_true(assert_figures_near(ran.out, recording(*state, "timing"), bound_of) > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wmma_gives_the_h100s_fragments_and_bits),
        cmocka_unit_test(what_feeds_the_tensor_cores_gives_the_h100s_bits),
        cmocka_unit_test(timing_is_near_the_h100s),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
