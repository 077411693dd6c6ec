// Solid noise for procedural textures.
#pragma once

#include "../common/vec3.h"

DEVICE float lattice_value(uint32_t key) {
    key = (key ^ (key >> 15)) * 0x2c1b3c6du;
    return (float)(int32_t)((key ^ (key >> 13)) * 0x297a2d39u) * (1.0f / 2147483648.0f);
}

DEVICE float ease(float t) {
    return t * t * fmaf(t, -2.0f, 3.0f);
}

// Smooth, in [-1, 1], with features about one unit wide.
DEVICE float value_noise(Vec3 point) {
    const uint32_t step_x = 0x9e3779b1u, step_y = 0x85ebca77u, step_z = 0xc2b2ae3du;
    Vec3 cell = vec3(floorf(point.x), floorf(point.y), floorf(point.z));
    Vec3 t = vec3(ease(point.x - cell.x), ease(point.y - cell.y), ease(point.z - cell.z));
    uint32_t key = (uint32_t)(int32_t)cell.x * step_x + (uint32_t)(int32_t)cell.y * step_y +
                   (uint32_t)(int32_t)cell.z * step_z;
    float edges[4];
    for (uint32_t i = 0; i < 4; i++) {
        uint32_t corner = key + (i & 1) * step_y + (i >> 1) * step_z;
        edges[i] = blend(lattice_value(corner), lattice_value(corner + step_x), t.x);
    }
    return blend(blend(edges[0], edges[1], t.y), blend(edges[2], edges[3], t.y), t.z);
}

// Sums ever finer and fainter noise. The result is in [-1, 1].
DEVICE float fractal_noise(Vec3 point, uint32_t octaves, float fineness) {
    float sum = 0.0f, weight = 0.5f;
    NO_UNROLL
    for (uint32_t octave = 0; octave < octaves; octave++) {
        sum = fmaf(weight, value_noise(point), sum);
        weight *= 0.5f;
        // Swapping axes hides the lattice, and the bound keeps a cell's index inside an int.
        point = scale(vec3(point.y, point.z, point.x), octave < 10 ? fineness : 1.0f);
    }
    return sum;
}
