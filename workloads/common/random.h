// Random numbers. A stream is one word, so it adds little to a coroutine's frame.
#pragma once

#include "vec3.h"

typedef uint32_t Random;

// The output permutation of the 32-bit PCG generator (O'Neill, 2014).
ANYWHERE uint32_t scramble(uint32_t word) {
    word = ((word >> ((word >> 28) + 4)) ^ word) * 277803737u;
    return (word >> 22) ^ word;
}

ANYWHERE uint32_t random_bits(Random *stream) {
    *stream = *stream * 747796405u + 2891336453u;
    return scramble(*stream);
}

ANYWHERE Random random_stream(uint32_t pixel, uint32_t sample) {
    Random stream = pixel;
    stream = random_bits(&stream) + sample;
    return random_bits(&stream);
}

// Uniform in [0, 1).
ANYWHERE float random_unit(Random *stream) {
    return (float)(random_bits(stream) >> 8) * (1.0f / 16777216);
}

// Uniform in the unit square, with 16 bits for each side.
ANYWHERE Vec2 random_square(Random *stream) {
    uint32_t bits = random_bits(stream);
    Vec2 point = {fmaf((float)(bits >> 16), 1.0f / 65536, 0.5f / 65536),
                  fmaf((float)(bits & 0xffff), 1.0f / 65536, 0.5f / 65536)};
    return point;
}

// Maps the unit square to directions about +z, with density z / pi.
ANYWHERE Vec3 cosine_direction(Vec2 u) {
    Vec2 circle = unit_circle(u.x);
    float radius = sqrtf(u.y);
    return vec3(radius * circle.x, radius * circle.y, sqrtf(1.0f - u.y));
}

// Russian roulette: ends a dim path at random, and brightens a survivor to make up for it.
ANYWHERE bool survives_roulette(Vec3 *throughput, Random *stream) {
    float chance = fminf(2.0f * largest(*throughput), 1.0f);
    if (random_unit(stream) >= chance) return false;
    *throughput = scale(*throughput, 1.0f / chance);
    return true;
}
