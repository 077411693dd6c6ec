#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/vector.h"

enum { READ_STEP = 1 << 16, LARGEST_FILE_BYTES = 1 << 30 };

char *file_read(Arena *arena, const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) fail_input("cannot read %s: %s", path, strerror(errno));
    VECTOR(char) bytes = {0};
    do {
        VECTOR_RESERVE(arena, bytes, bytes.count + READ_STEP + 1);
        bytes.count += (uint32_t)fread(bytes.items + bytes.count, 1, READ_STEP, file);
    } while (!feof(file) && !ferror(file) && bytes.count < LARGEST_FILE_BYTES);
    int cause = ferror(file) ? errno : feof(file) ? 0 : EFBIG;
    fclose(file);
    if (cause) fail_input("cannot read %s: %s", path, strerror(cause));
    if (size) *size = bytes.count;
    return bytes.items;
}

static bool write_in_place(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    bool written = fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

static bool write_and_rename(const char *path, const void *bytes, size_t size) {
    char resolved[PATH_MAX], draft[PATH_MAX + 32];
    if (realpath(path, resolved)) path = resolved; // a symbolic link stays a link
    snprintf(draft, sizeof draft, "%s.%d.part", path, (int)gettid());
    if (write_in_place(draft, bytes, size) && rename(draft, path) == 0) return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

void file_write(const char *path, const void *bytes, size_t size) {
    struct stat status;
    bool is_stream = stat(path, &status) == 0 && !S_ISREG(status.st_mode); // such as /dev/stdout
    if (!(is_stream ? write_in_place : write_and_rename)(path, bytes, size))
        fail_input("cannot write %s: %s", path, strerror(errno));
}
