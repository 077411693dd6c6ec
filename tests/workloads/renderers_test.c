// The renderers on the simulated GPU: every way of running one gives the same picture, bit for bit.
#include <inttypes.h>
#include <png.h>
#include <string.h>
#include <xxhash.h>

#include "tests/support/command.h"
#include "tests/workloads/host_render.h"

// Neither side is a whole number of tiles.
#define SMALL "--width", "35", "--height", "22", "--samples", "2"
#define RENDER(arena, workload, scheduler, ...)                                                    \
    HEDDLE(arena, "run", workload, "--gpu", "mini", "--threads", "1", "--sched", scheduler, "--",  \
           "--output", temporary_file(arena, "picture.png", NULL), __VA_ARGS__)

static const char *const schedulers[] = {"megakernel", "state-machine", "wavefront", "persistent",
                                         "wavefront:pool=256,layout=aos"};

static const char *hash_on_host(Arena *arena, Job job) {
    Vec3 *sums = render_on_host(&job);
    uint64_t hash = XXH3_64bits(sums, job.picture.width * job.picture.height * sizeof *sums);
    free(sums);
    scene_free(&job.scene);
    return arena_format(arena, "%016" PRIx64, hash);
}

static const char *hash_printed(Arena *arena, Ran ran) {
    static const char label[] = "image hash ";
    assert_status(ran, 0);
    assert_contains(ran.out, label);
    return arena_string(arena, strstr(ran.out, label) + strlen(label), 16);
}

static void every_scheduler_gives_the_picture_that_the_host_computes(void **state) {
    const char *expected = hash_on_host(*state, JOB(SMALL));
    for (size_t i = 0; i < COUNT_OF(schedulers); i++)
        assert_string_equal(
            hash_printed(*state, RENDER(*state, "pathtracer", schedulers[i], SMALL)), expected);

    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(
        png_image_begin_read_from_file(&image, temporary_file(*state, "picture.png", NULL)));
    assert_true(image.width == 35 && image.height == 22);
    png_image_free(&image);
}

static void the_hand_split_gives_the_same_picture(void **state) {
    assert_string_equal(
        hash_printed(*state, RENDER(*state, "pathtracer-split", "megakernel", SMALL)),
        hash_on_host(*state, JOB(SMALL)));
}

static void options_and_batches_keep_the_pictures_equal(void **state) {
#define UNUSUAL SMALL, "--scene", "room", "--bounces", "3", "--material-cost", "2", "--batch", "1"
    const char *expected = hash_on_host(*state, JOB(UNUSUAL));
    assert_string_not_equal(expected, hash_on_host(*state, JOB(UNUSUAL, "--materials", "3")));
    assert_string_equal(hash_printed(*state, RENDER(*state, "pathtracer", "wavefront", UNUSUAL)),
                        expected);
    assert_string_equal(
        hash_printed(*state, RENDER(*state, "pathtracer-split", "megakernel", UNUSUAL)), expected);
}

static void every_scheduler_gives_one_distance_field_picture(void **state) {
    const char *expected = hash_printed(*state, RENDER(*state, "sdf", schedulers[0], SMALL));
    for (size_t i = 1; i < COUNT_OF(schedulers); i++)
        assert_string_equal(hash_printed(*state, RENDER(*state, "sdf", schedulers[i], SMALL)),
                            expected);
    assert_string_not_equal(
        hash_printed(*state, RENDER(*state, "sdf", schedulers[0], SMALL, "--bounces", "1")),
        expected);
}

// `compare` hashes every device buffer, so stray bytes in a struct's padding would show here.
static void an_imported_scene_compares_as_identical(void **state) {
    require_assimp();
    const char *scene = temporary_file(*state, "one.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    Ran ran = HEDDLE_JSON(*state, "compare", "pathtracer", "--gpu", "mini", "--sched", "megakernel",
                          "--sched", "wavefront", "--", "--scene", scene, SMALL, "--output",
                          temporary_file(*state, "picture.png", NULL));
    assert_status(ran, 0);
    assert_true(json_is_true(json_at(ran.json, "identical")));
}

static void a_missing_scene_is_bad_input(void **state) {
    Ran ran = RENDER(*state, "pathtracer", "megakernel", "--scene", "absent.obj");
    assert_status(ran, 2);
    assert_contains(ran.err, "cannot read absent.obj");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_scheduler_gives_the_picture_that_the_host_computes),
        cmocka_unit_test(the_hand_split_gives_the_same_picture),
        cmocka_unit_test(options_and_batches_keep_the_pictures_equal),
        cmocka_unit_test(every_scheduler_gives_one_distance_field_picture),
        cmocka_unit_test(an_imported_scene_compares_as_identical),
        cmocka_unit_test(a_missing_scene_is_bad_input),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
