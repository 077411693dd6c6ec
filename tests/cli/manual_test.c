// Keeps the manual's tables current: what follows "<!-- heddle list TOPIC -->" is that command's
// output. With HEDDLE_UPDATE_DOCS set, this rewrites them.
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "tests/support/command.h"

static void keep_current(Arena *arena, const char *path, const char *topic) {
    const char *page = file_read(arena, path, NULL);
    const char *marker = arena_format(arena, "<!-- heddle list %s -->\n", topic);
    assert_contains(page, marker);
    const char *table = strstr(page, marker) + strlen(marker);
    assert_contains(table, "<!-- end -->");

    Ran listed = HEDDLE(arena, "list", topic, "--markdown");
    assert_status(listed, 0);
    const char *wanted = arena_format(arena, "%.*s%s%s", (int)(table - page), page, listed.out,
                                      strstr(table, "<!-- end -->"));
    if (getenv("HEDDLE_UPDATE_DOCS"))
        file_write(path, wanted, strlen(wanted));
    else if (strcmp(page, wanted) != 0)
        fail_msg("%s is out of date; run this test with HEDDLE_UPDATE_DOCS=1", path);
}

static void tables_are_current(void **state) {
    keep_current(*state, SOURCE_DIR "/docs/runtime.md", "calls");
    keep_current(*state, SOURCE_DIR "/docs/runtime.md", "environment");
    keep_current(*state, SOURCE_DIR "/docs/metrics.md", "metrics");
    keep_current(*state, SOURCE_DIR "/docs/gpu-models.md", "gpus");
    keep_current(*state, SOURCE_DIR "/docs/gpu-models.md", "settings");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables_are_current)};
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
