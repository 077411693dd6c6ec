// A repeating grey texture with mip levels, and filtering it over a pixel's footprint.
#pragma once

#include "../common/vec3.h"

enum { TEXTURE_LEVELS = 7, TEXTURE_SIDE = 1 << (TEXTURE_LEVELS - 1), MOST_TAPS = 16 };

// The levels lie one after another, each as large as the first.
enum { LEVEL_TEXELS = TEXTURE_SIDE * TEXTURE_SIDE, TEXTURE_TEXELS = TEXTURE_LEVELS * LEVEL_TEXELS };

typedef enum { FILTER_NONE, FILTER_ISOTROPIC, FILTER_ANISOTROPIC } Filter;

// How far the texture's coordinates move from a pixel to the next, in texels.
typedef struct {
    Vec2 across, down;
} Footprint;

ANYWHERE uint32_t texel_index(uint32_t level, int x, int y) {
    uint32_t mask = (TEXTURE_SIDE >> level) - 1;
    return level * LEVEL_TEXELS + ((uint32_t)y & mask) * TEXTURE_SIDE + ((uint32_t)x & mask);
}

static inline void draw_chequers(float *texels) {
    for (int y = 0; y < TEXTURE_SIDE; y++)
        for (int x = 0; x < TEXTURE_SIDE; x++)
            texels[texel_index(0, x, y)] = (x ^ y) & TEXTURE_SIDE / 2 ? 0.7f : 0.03f;
    for (uint32_t level = 1; level < TEXTURE_LEVELS; level++)
        for (int y = 0; y < TEXTURE_SIDE >> level; y++)
            for (int x = 0; x < TEXTURE_SIDE >> level; x++) {
                float sum = 0.0f;
                for (int i = 0; i < 4; i++)
                    sum += texels[texel_index(level - 1, 2 * x + i % 2, 2 * y + i / 2)];
                texels[texel_index(level, x, y)] = 0.25f * sum;
            }
}

DEVICE float bilinear(const float *texels, uint32_t level, Vec2 at) {
    float size = 1.0f / (float)(1 << level);
    float u = fmaf(at.x, size, -0.5f), v = fmaf(at.y, size, -0.5f);
    int x = (int)floorf(u), y = (int)floorf(v);
    float right = u - (float)x;
    float top =
        blend(texels[texel_index(level, x, y)], texels[texel_index(level, x + 1, y)], right);
    float bottom = blend(texels[texel_index(level, x, y + 1)],
                         texels[texel_index(level, x + 1, y + 1)], right);
    return blend(top, bottom, v - (float)y);
}

// Blends the two levels whose texels are nearest to `width` in size.
DEVICE float trilinear(const float *texels, Vec2 at, float width) {
    float detail = logarithm(clamp(width, 1.0f, TEXTURE_SIDE)) * 1.442695f;
    uint32_t level = (uint32_t)clamp(detail, 0.0f, TEXTURE_LEVELS - 2);
    return blend(bilinear(texels, level, at), bilinear(texels, level + 1, at),
                 detail - (float)level);
}

DEVICE float extent_of(Vec2 step) {
    return safe_root(fmaf(step.x, step.x, step.y * step.y));
}

DEVICE float filter_texture(const float *texels, Filter filter, Vec2 at, Footprint footprint) {
    if (filter == FILTER_NONE) return bilinear(texels, 0, at);
    float across = extent_of(footprint.across), down = extent_of(footprint.down);
    Vec2 axis = across > down ? footprint.across : footprint.down;
    float major = fmaxf(across, down);
    // The footprint is a parallelogram, and this is its height over the long side.
    float area =
        fabsf(footprint.across.x * footprint.down.y - footprint.across.y * footprint.down.x);
    float minor = fmaxf(area / fmaxf(major, 1.0f), 1.0f);
    float taps = filter == FILTER_ISOTROPIC ? 1.0f : clamp(ceilf(major / minor), 1.0f, MOST_TAPS);
    float sum = 0.0f;
    for (int i = 0; i < (int)taps; i++) {
        float along = ((float)i + 0.5f) / taps - 0.5f;
        Vec2 tap = {fmaf(axis.x, along, at.x), fmaf(axis.y, along, at.y)};
        sum += trilinear(texels, tap, fmaxf(major / taps, minor));
    }
    return sum / taps;
}
