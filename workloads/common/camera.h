// A pinhole camera, and how a launch's threads map to pixels and samples.
#pragma once

#include "random.h"

// Where a scene is seen from. The picture shows at least `spread` to each side, one unit ahead.
typedef struct {
    Vec3 eye, target;
    Vec2 spread;
} View;

// A warp starts on a tile of pixels, whose rays stay closer together than those of a row.
enum { TILE_WIDTH = 8, TILE_HEIGHT = 4, TILE_PIXELS = TILE_WIDTH * TILE_HEIGHT };

typedef struct {
    Vec3 eye, corner, right, down; // `right` and `down` are one pixel long
    uint32_t width, height;
    uint32_t tiles_across, slots; // a slot is a place in a tile; those past the edge are unused
} Camera;

// The samples that one launch takes. Instance i takes slot i % slots of sample i / slots.
typedef struct {
    Camera camera;
    uint32_t first_sample, instances;
    Quad *radiance; // a result for each instance
} Batch;

static inline Camera camera_from(View view, uint32_t width, uint32_t height) {
    Vec3 forward = normalize(subtract(view.target, view.eye));
    Vec3 right = normalize(cross(forward, vec3(0, 1, 0)));
    float pixel = 2.0f * fmaxf(view.spread.x / (float)width, view.spread.y / (float)height);
    Camera camera;
    camera.eye = view.eye;
    camera.right = scale(right, pixel);
    camera.down = scale(cross(forward, right), pixel);
    camera.corner = add_scaled(forward, camera.right, -0.5f * (float)width);
    camera.corner = add_scaled(camera.corner, camera.down, -0.5f * (float)height);
    camera.width = width;
    camera.height = height;
    camera.tiles_across = (width + TILE_WIDTH - 1) / TILE_WIDTH;
    camera.slots = camera.tiles_across * ((height + TILE_HEIGHT - 1) / TILE_HEIGHT) * TILE_PIXELS;
    return camera;
}

typedef struct {
    uint32_t x, y;
} Pixel;

ANYWHERE Pixel pixel_of_slot(const Camera *camera, uint32_t slot) {
    uint32_t tile = slot / TILE_PIXELS, place = slot % TILE_PIXELS;
    Pixel pixel = {tile % camera->tiles_across * TILE_WIDTH + place % TILE_WIDTH,
                   tile / camera->tiles_across * TILE_HEIGHT + place / TILE_WIDTH};
    return pixel;
}

ANYWHERE bool is_in_picture(const Camera *camera, Pixel pixel) {
    return pixel.x < camera->width && pixel.y < camera->height;
}

typedef struct {
    Vec3 origin, direction;
} Ray;

// Gives an instance its random stream and first ray. Returns false if it has no pixel.
DEVICE bool camera_ray(const Batch *batch, uint32_t instance, Ray *ray, Random *random) {
    const Camera *camera = &batch->camera;
    Pixel pixel = pixel_of_slot(camera, instance % camera->slots);
    uint32_t sample = batch->first_sample + instance / camera->slots;
    *random = random_stream(pixel.y * camera->width + pixel.x, sample);
    // The R2 sequence spreads a pixel's samples evenly, however few they are.
    float x =
        fmaf((float)(0x80000000u + sample * 3242174889u), 1.0f / 4294967296.0f, (float)pixel.x);
    float y =
        fmaf((float)(0x80000000u + sample * 2447445414u), 1.0f / 4294967296.0f, (float)pixel.y);
    ray->origin = camera->eye;
    ray->direction =
        normalize(add_scaled(add_scaled(camera->corner, camera->right, x), camera->down, y));
    return instance < batch->instances && is_in_picture(camera, pixel);
}

// Adds a slot's samples to its pixel, in order, so that the sum does not depend on scheduling or on
// the size of a batch. A sample brighter than `limit` is dimmed to it.
DEVICE void gather_slot(const Batch *batch, uint32_t slot, float limit, Vec3 *sums) {
    Pixel pixel = pixel_of_slot(&batch->camera, slot);
    if (!is_in_picture(&batch->camera, pixel)) return;
    Vec3 *place = &sums[pixel.y * batch->camera.width + pixel.x];
    Vec3 sum = batch->first_sample ? *place : splat(0.0f);
    for (uint32_t i = slot; i < batch->instances; i += batch->camera.slots) {
        Vec3 sample = load_quad(&batch->radiance[i]).xyz;
        float peak = largest(sample);
        sum = add_scaled(sum, sample, peak > limit ? limit / peak : 1.0f);
    }
    *place = sum;
}
