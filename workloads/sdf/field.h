// The scene: a sculpture given by its signed distance, on a plane at y = 0.
#pragma once

#include "../common/camera.h"

// The sculpture lies within this distance of (0, BOUND_HEIGHT, 0).
#define BOUND_HEIGHT 0.4f
#define BOUND_RADIUS 1.5f

static inline View field_view(void) {
    View view = {{1.1f, 1.9f, 4.4f}, {0.0f, 0.5f, 0.0f}, {0.36f, 0.26f}};
    return view;
}

// The lesser of two distances, with a fillet where they are within `width` of each other.
DEVICE float smooth_union(float a, float b, float width) {
    float overlap = fmaxf(width - fabsf(a - b), 0.0f);
    return fmaf(overlap * overlap, -0.25f / width, fminf(a, b));
}

// A cube with a ball carved out of it, and a smaller ball inside, whose corners melt into a ring.
DEVICE float sculpture_distance(Vec3 point) {
    Vec3 centred = vec3(point.x, point.y - 0.7f, point.z);
    Vec3 outside =
        vec3(fmaxf(fabsf(centred.x) - 0.62f, 0.0f), fmaxf(fabsf(centred.y) - 0.62f, 0.0f),
             fmaxf(fabsf(centred.z) - 0.62f, 0.0f));
    float radius = length(centred);
    float cage = -smooth_union(0.08f - length(outside), radius - 0.88f, 0.06f);
    float across = sqrtf(fmaf(point.x, point.x, point.z * point.z)) - 1.15f;
    float ring = sqrtf(fmaf(across, across, square(point.y - 0.15f))) - 0.15f;
    return fminf(smooth_union(cage, ring, 0.3f), radius - 0.42f);
}

// By differences at the corners of a tetrahedron.
DEVICE Vec3 sculpture_normal(Vec3 point) {
    Vec3 slope = splat(0.0f);
    for (uint32_t i = 0; i < 4; i++) {
        Vec3 corner =
            vec3(i & 1 ? 1.0f : -1.0f, i & 2 ? 1.0f : -1.0f, i == 0 || i == 3 ? 1.0f : -1.0f);
        slope = add_scaled(slope, corner, sculpture_distance(add_scaled(point, corner, 1e-3f)));
    }
    return scale(slope, 1.0f / fmaxf(length(slope), 1e-20f));
}

DEVICE Vec3 sculpture_colour(Vec3 point) {
    Vec3 centred = vec3(point.x, point.y - 0.7f, point.z);
    if (dot(centred, centred) < 0.25f) return vec3(0.9f, 0.55f, 0.08f);
    return mix(vec3(0.05f, 0.4f, 0.5f), vec3(0.85f, 0.82f, 0.75f),
               saturate_unit(fmaf(point.y, 1.2f, -0.2f)));
}

DEVICE Vec3 ground_colour(Vec3 point) {
    bool is_dark = ((int32_t)floorf(point.x) + (int32_t)floorf(point.z)) & 1;
    return is_dark ? vec3(0.4f, 0.3f, 0.25f) : vec3(0.55f, 0.5f, 0.42f);
}
