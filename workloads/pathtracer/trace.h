// Finds what a ray hits, by walking the bounding volume hierarchy.
#pragma once

#include "scene.h"

#define NO_TRIANGLE 0xffffffffu
#define FAR_AWAY 1e30f

typedef struct {
    uint32_t triangle;
    float u, v; // the weights of the second and third corners
    float distance;
} Hit;

// A ray in the form that makes its distance to a plane one fused multiply-add.
typedef struct {
    Vec3 slope, offset;
} Slabs;

DEVICE float finite_reciprocal(float x) {
    return 1.0f / (fabsf(x) > 1e-20f ? x : 1e-20f);
}

// The distance at which the ray enters the box, or FAR_AWAY if it does not before `limit`.
DEVICE float enter_box(Slabs ray, Vec3 low, Vec3 high, float limit) {
    float x0 = fmaf(low.x, ray.slope.x, ray.offset.x), x1 = fmaf(high.x, ray.slope.x, ray.offset.x);
    float y0 = fmaf(low.y, ray.slope.y, ray.offset.y), y1 = fmaf(high.y, ray.slope.y, ray.offset.y);
    float z0 = fmaf(low.z, ray.slope.z, ray.offset.z), z1 = fmaf(high.z, ray.slope.z, ray.offset.z);
    float enter = fmaxf(fmaxf(fminf(x0, x1), fminf(y0, y1)), fmaxf(fminf(z0, z1), 0.0f));
    float leave = fminf(fminf(fmaxf(x0, x1), fmaxf(y0, y1)), fminf(fmaxf(z0, z1), limit));
    return enter <= leave ? enter : FAR_AWAY;
}

// Cramer's rule, with the division put off until the triangle is known to be the nearest so far.
DEVICE bool hit_triangle(const Scene *scene, uint32_t index, Ray ray, Hit *hit) {
    const Triangle *triangle = &scene->triangles[index];
    Quad corner = load_quad(&triangle->corner);
    Quad edge1 = load_quad(&triangle->edge1), edge2 = load_quad(&triangle->edge2);
    Vec3 normal = vec3(corner.w, edge1.w, edge2.w);
    Vec3 to_corner = subtract(corner.xyz, ray.origin), moment = cross(to_corner, ray.direction);
    float determinant = dot(normal, ray.direction), size = fabsf(determinant);
    float sign = determinant < 0.0f ? -1.0f : 1.0f;
    float u = sign * dot(moment, edge2.xyz), v = -sign * dot(moment, edge1.xyz);
    float distance = sign * dot(normal, to_corner);
    bool inside = (fminf(u, v) >= 0.0f) & (u + v <= size);
    bool in_range = (distance > 0.0f) & (distance < hit->distance * size);
    if (!(inside & in_range)) return false;
    float inverse = 1.0f / size;
    Hit nearer = {index, u * inverse, v * inverse, distance * inverse};
    *hit = nearer;
    return true;
}

// Lanes descend until each has a leaf, and then test triangles together: the "while-while" loop of
// Aila and Laine (2009). An empty leaf at the bottom of the stack ends the walk.
DEVICE Hit walk_bvh(const Scene *scene, Ray ray, float limit, bool any_will_do) {
    Vec3 slope = vec3(finite_reciprocal(ray.direction.x), finite_reciprocal(ray.direction.y),
                      finite_reciprocal(ray.direction.z));
    Slabs slabs = {slope, negate(multiply(ray.origin, slope))};
    Hit hit = {NO_TRIANGLE, 0.0f, 0.0f, limit};
    uint32_t stack[MAX_BVH_DEPTH + 1];
    uint32_t *top = stack, link = 0;
    *top++ = LEAF_BIT;
    do {
        while (!(link & LEAF_BIT)) {
            const BvhNode *node = &scene->nodes[link];
            Quad low0 = load_quad(&node->low[0]), low1 = load_quad(&node->low[1]);
            float enter0 = enter_box(slabs, low0.xyz, load_quad(&node->high[0]).xyz, hit.distance);
            float enter1 = enter_box(slabs, low1.xyz, load_quad(&node->high[1]).xyz, hit.distance);
            link = bits_of(enter1 < enter0 ? low1.w : low0.w);
            if (fmaxf(enter0, enter1) < FAR_AWAY)
                *top++ = bits_of(enter1 < enter0 ? low0.w : low1.w);
            if (fminf(enter0, enter1) == FAR_AWAY) link = *--top;
        }
        if (link == LEAF_BIT) break;
        uint32_t index = (link & ~LEAF_BIT) >> LEAF_COUNT_BITS,
                 end = index + (link & LEAF_CAPACITY);
        link = *--top;
        NO_UNROLL
        do {
            if (hit_triangle(scene, index, ray, &hit) && any_will_do) link = LEAF_BIT;
        } while (++index < end);
    } while (link != LEAF_BIT);
    return hit;
}

DEVICE Hit nearest_hit(const Scene *scene, Ray ray) {
    return walk_bvh(scene, ray, 1e9f, false);
}

DEVICE bool is_blocked(const Scene *scene, Ray ray, float distance) {
    return walk_bvh(scene, ray, distance, true).triangle != NO_TRIANGLE;
}
