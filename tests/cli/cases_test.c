// Whole programs: those in cases/programs print what they printed on an H100, and each in
// cases/mistakes is caught at a line that is marked "// fault".
#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "tests/support/command.h"

static void for_each_case(Arena *arena, const char *folder,
                          void (*check)(Arena *arena, const char *source)) {
    glob_t found;
    assert_int_equal(
        glob(arena_format(arena, SOURCE_DIR "/tests/cases/%s/*.cu", folder), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) check(arena, found.gl_pathv[i]);
    globfree(&found);
}

static void check_output(Arena *arena, const char *source) {
    static const char *const modes[][2] = {{"--seed=0"}, {"--functional", "--check=race"}};
    const char *expected =
        file_read(arena, arena_format(arena, "%.*sout", (int)strlen(source) - 2, source), NULL);
    for (int i = 0; i < 2; i++) {
        Ran ran = HEDDLE(arena, "run", source, "--threads=1", "--compiler=clang", modes[i][0],
                         modes[i][1]);
        assert_status(ran, 0);
        assert_string_equal(ran.out, expected);
    }
}

static void check_mistake(Arena *arena, const char *source) {
    Ran ran = HEDDLE(arena, "run", source, "--threads=1", "--quiet", "--check=race",
                     "--max-cycles=500000");
    assert_status(ran, 3);
    char *rest = file_read(arena, source, NULL), *line;
    for (int number = 1; (line = strsep(&rest, "\n")); number++)
        if (strstr(line, "// fault") &&
            strstr(ran.err, arena_format(arena, "%s:%d", basename(source), number)))
            return;
    fail_msg("%s is not located by:\n%s", source, ran.err);
}

static void programs_print_what_the_hardware_did(void **state) {
    for_each_case(*state, "programs", check_output);
}

static void mistakes_are_located(void **state) {
    for_each_case(*state, "mistakes", check_mistake);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_print_what_the_hardware_did),
        cmocka_unit_test(mistakes_are_located),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
