#include "cli/reruns.h"

#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

enum { INPUT_WAIT_MILLISECONDS = 100 };

int memory_file(void) {
    int file = memfd_create("heddle", MFD_CLOEXEC);
    if (file < 0) fail_input("cannot hold the program's output: %s", strerror(errno));
    return file;
}

const char *path_of(Arena *arena, int descriptor) {
    return arena_format(arena, "/proc/self/fd/%d", descriptor);
}

off_t make_input_repeatable(void) {
    struct stat status;
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    if (fstat(STDIN_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode) ||
        poll(&input, 1, INPUT_WAIT_MILLISECONDS) <= 0)
        return lseek(STDIN_FILENO, 0, SEEK_CUR);
    int file = memory_file();
    char bytes[BUFSIZ];
    for (ssize_t count, total = 0; (count = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;
         total += count)
        if (total > INT32_MAX || write(file, bytes, (size_t)count) != count)
            fail_input("standard input is too long to keep for each run; give a file");
    dup2(file, STDIN_FILENO);
    close(file);
    return 0;
}
