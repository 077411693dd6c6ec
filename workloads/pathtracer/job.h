// What the command line asks the path tracer to render.
#pragma once

#include "../common/picture.h"
#include "scene.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    Picture picture;
    View view;
    Scene scene; // in host memory
} Job;

Job job_from_arguments(int argc, char **argv, const char *default_output);

#ifdef __cplusplus
}
#endif
