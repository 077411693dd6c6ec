// The front end: source files to PTX and to executables, through clang or nvcc, with a cache.
#pragma once

#include "base/vector.h"

typedef struct {
    const char *compiler;       // "clang", "nvcc", or NULL: clang, unless a source needs nvcc
    StringVector sources;       // .cu, .c and .cpp files
    StringVector compile_flags; // each a whole word, such as "-Idir" or "-DN=4"
    StringVector link_flags;    // "-lname" and "-Ldir"
} BuildRequest;

typedef struct {
    const char *executable;  // in the cache, linked to the runtime library
    const char *compiler;    // its name and version
    const char *source_hash; // of the sources and the headers that they include, in hexadecimal
} BuildResult;

// A compile error shows the compiler's own messages, and raises HD_ERROR_INPUT.
BuildResult frontend_build(Arena *arena, const BuildRequest *request);

// The paths of the PTX files, one for each .cu source.
StringVector frontend_ptx(Arena *arena, const BuildRequest *request);

// Where Heddle's files are, found from the running program: the runtime library's folder, and the
// folder that holds include/ and workloads/.
const char *frontend_library_folder(Arena *arena);
const char *frontend_data_folder(Arena *arena);
