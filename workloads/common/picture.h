// A renderer's output: its settings, and the finished picture's hash and PNG file.
#pragma once

#include "program.h"
#include "vec3.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint32_t width, height, samples;
    uint32_t clamp; // the brightest that a sample may be; 0 for no limit
    uint32_t batch; // the most instances in a launch, unless one sample of each pixel is more
    const char *output;
} Picture;

static inline float picture_limit(const Picture *picture) {
    return picture->clamp ? (float)picture->clamp : INFINITY;
}

// Sets the defaults, and declares the options that change them.
void picture_options(Options *options, Picture *picture, const char *output);

// Dies if the output cannot be written, before any time goes into rendering.
void picture_check_output(const Picture *picture);

// `sums` holds each pixel's summed samples. Writes the PNG, and prints the hash and the mean.
void picture_finish(const Picture *picture, const Vec3 *sums);

#ifdef __cplusplus
}
#endif
