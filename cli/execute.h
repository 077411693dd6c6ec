// Running a program in a child process, and gathering its report as it goes.
#pragma once

#include "cli/program.h"

typedef struct {
    RunSettings settings;
    int output, errors; // files for the program's standard output and error; 0 leaves them ours
    const char *label;  // for the progress line
} Execution;

// A report with only what is known before the program starts.
Report execute_describe(Arena *arena, const Options *options, const Program *program,
                        const RunSettings *settings);

// Never raises for what the program does: that is the report's outcome. Assertions are applied.
Report execute(Arena *arena, const Options *options, const Program *program,
               const Execution *execution);

// Says why the run failed, where the runtime has not said so already.
void execute_print_failure(const Report *report);
