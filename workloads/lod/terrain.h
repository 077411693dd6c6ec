// The terrain over the unit square, its quadtree, and the choice of tiles for one camera. Host and
// device compute the same bits.
#pragma once

#include "../common/vec3.h"

enum { SIDE_BITS = 14, MAP_SIZE = 256, PLANE_COUNT = 4 };

// A tile is its level, above its row, above its column. The root is 0.
typedef uint32_t Tile;

typedef struct {
    Vec3 eye, planes[PLANE_COUNT]; // the frustum's sides pass through the eye, and face inwards
    float detail;                  // an error of 1 is just too large at this distance
    uint32_t depth;
} View;

typedef enum { TILE_CULLED, TILE_CHOSEN, TILE_SPLIT } Fate;

ANYWHERE uint32_t tile_level(Tile tile) {
    return tile >> 2 * SIDE_BITS;
}

ANYWHERE uint32_t tile_row(Tile tile) {
    return tile >> SIDE_BITS & ((1 << SIDE_BITS) - 1);
}

ANYWHERE uint32_t tile_column(Tile tile) {
    return tile & ((1 << SIDE_BITS) - 1);
}

ANYWHERE Tile tile_child(Tile tile, uint32_t quarter) {
    return (tile_level(tile) + 1) << 2 * SIDE_BITS |
           (2 * tile_row(tile) + quarter / 2) << SIDE_BITS | (2 * tile_column(tile) + quarter % 2);
}

// From 0 to 1 and back, once in each unit.
ANYWHERE float wave(float x) {
    float ramp = 2 * fabsf(x - floorf(x) - 0.5f);
    return ramp * ramp * (3 - 2 * ramp);
}

// From 0 to 1.
ANYWHERE float relief(float x, float z) {
    return 0.6f * wave(2 * x + z) * wave(3 * z - x) + 0.3f * wave(7 * x - 2 * z) * wave(5 * z + x) +
           0.1f * wave(19 * x) * wave(17 * z);
}

ANYWHERE Fate tile_fate(const View *view, Tile tile) {
    const float peak = 0.05f;
    float size = float_of((127 - tile_level(tile)) << 23);
    float x = (tile_column(tile) + 0.5f) * size, z = (tile_row(tile) + 0.5f) * size;
    float height = relief(x, z);
    Vec3 offset = {x - view->eye.x, peak * height - view->eye.y, z - view->eye.z};
    // A sphere as wide as twice the tile holds it, on any slope that the terrain has.
    for (int i = 0; i < PLANE_COUNT; i++)
        if (dot(offset, view->planes[i]) < -size) return TILE_CULLED;
    // High ground is rougher, so a flat tile is further from it.
    float error = size * (0.05f + 0.2f * height);
    bool is_coarse = square(error * view->detail) > dot(offset, offset);
    return is_coarse && tile_level(tile) < view->depth ? TILE_SPLIT : TILE_CHOSEN;
}

// Draws every `stride`th pixel of the tile, from `first` on, on a map from above: hue by level, and
// brightness by height. A pixel belongs to the tile that holds its corner.
ANYWHERE void tile_draw(Tile tile, uint32_t first, uint32_t stride, uint32_t *map) {
    uint32_t level = tile_level(tile), left = tile_column(tile) * MAP_SIZE,
             top = tile_row(tile) * MAP_SIZE;
    if ((left | top) & ((1U << level) - 1)) return;
    uint32_t side = MAP_SIZE >> level ? MAP_SIZE >> level : 1, hue = level % 6 + 1;
    for (uint32_t i = first; i < side * side; i += stride) {
        uint32_t x = (left >> level) + i % side, z = (top >> level) + i / side;
        uint32_t light = (uint32_t)(110 + 140 * relief((float)x / MAP_SIZE, (float)z / MAP_SIZE));
        if (side > 2 && (i < side || i % side == 0)) light /= 2;
        uint32_t channels = (hue & 1) | (hue & 2) << 7 | (hue & 4) << 14;
        map[z * MAP_SIZE + x] = 0xff000000U | (light / 2 * (0x010101U + channels));
    }
}
