// Turns summed radiance into a PNG file, a hash and a mean.
#include "picture.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

void picture_options(Options *options, Picture *picture, const char *output) {
    *picture = (Picture){
        .width = 160, .height = 108, .samples = 2, .clamp = 8, .batch = 1 << 23, .output = output};
    option_number(options, "width", &picture->width, 1, 8192, "Pixels across");
    option_number(options, "height", &picture->height, 1, 8192, "Pixels down");
    option_number(options, "samples", &picture->samples, 1, 1 << 20, "Paths for each pixel");
    option_number(options, "clamp", &picture->clamp, 0, 1 << 20,
                  "Dims brighter paths to this, against speckles; 0 leaves them");
    option_number(options, "batch", &picture->batch, 1, 1 << 26,
                  "Most paths in a launch; one for each pixel at least");
    option_text(options, "output", "FILE", &picture->output, "The PNG file to write");
}

void picture_check_output(const Picture *picture) {
    if (access(picture->output, W_OK) == 0) return;
    char *copy = strdup(picture->output);
    if (errno != ENOENT || access(dirname(copy), W_OK) != 0)
        die("cannot write %s: %s", picture->output, strerror(errno));
    free(copy);
}

// Rolls highlights off towards white, then applies the sRGB curve.
static uint8_t display_level(float radiance) {
    const float knee = 0.6f, headroom = 1.0f - knee;
    float linear =
        radiance <= knee ? radiance : 1.0f - headroom * exponential((knee - radiance) / headroom);
    float encoded =
        linear <= 0.0031308f ? 12.92f * linear : fmaf(1.055f, power(linear, 1.0f / 2.4f), -0.055f);
    return (uint8_t)fmaf(saturate_unit(encoded), 255.0f, 0.5f);
}

void picture_finish(const Picture *picture, const Vec3 *sums) {
    size_t pixels = (size_t)picture->width * picture->height;
    uint8_t *levels = resize(NULL, pixels, 3);
    double total = 0;
    for (size_t i = 0; i < pixels; i++) {
        Vec3 mean = scale(sums[i], 1.0f / (float)picture->samples);
        total += luminance(mean);
        for (int channel = 0; channel < 3; channel++)
            levels[3 * i + channel] = display_level(component(mean, channel));
    }

    Output output = output_open(picture->output);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = picture->width,
                       .height = picture->height,
                       .format = PNG_FORMAT_RGB};
    output_close(output, png_image_write_to_stdio(&image, output.file, 0, levels, 0, NULL));
    free(levels);

    printf("mean radiance %.5f\n", total / (double)pixels);
    printf("image hash %016" PRIx64 "\n", (uint64_t)XXH3_64bits(sums, pixels * sizeof *sums));
    printf("wrote %s (%ux%u, %u samples)\n", picture->output, picture->width, picture->height,
           picture->samples);
}
