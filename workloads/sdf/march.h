// One path through the distance field. Nearly all of its time goes into marching, and rays differ
// greatly in their number of steps, so a mark inside that loop lets the long ones regroup.
#pragma once

#include <heddle/coro.h>

#include "../common/sky.h"
#include "field.h"

enum { STEPS_BETWEEN_MARKS = 12, MAX_STEPS = 10 * STEPS_BETWEEN_MARKS };
#define TOUCHING 1e-3f
#define HORIZON 1e3f

// The stretch of a ray that is still to be searched. It is empty once `at` has passed `end`.
typedef struct {
    float at, end;
} Span;

DEVICE float ground_distance(Ray ray) {
    return ray.direction.y < 0.0f ? fminf(-ray.origin.y / ray.direction.y, HORIZON) : HORIZON;
}

DEVICE Span span_in_bounds(Ray ray, float limit) {
    Vec3 to_centre = subtract(vec3(0.0f, BOUND_HEIGHT, 0.0f), ray.origin);
    float middle = dot(to_centre, ray.direction);
    float half = safe_root(fmaf(middle, middle, square(BOUND_RADIUS) - dot(to_centre, to_centre)));
    Span span = {fmaxf(middle - half, 0.0f), fminf(middle + half, limit)};
    return span;
}

// Returns true if the ray touches the sculpture within so many steps.
DEVICE bool march(Ray ray, Span *span, uint32_t steps) {
    NO_UNROLL
    for (; steps > 0 && span->at < span->end; steps--) {
        float distance = sculpture_distance(add_scaled(ray.origin, ray.direction, span->at));
        if (distance < TOUCHING) return true;
        span->at += distance;
    }
    return false;
}

DEVICE bool sees_sun(Vec3 point) {
    Ray ray = {point, sun_direction()};
    Span span = span_in_bounds(ray, HORIZON);
    return !march(ray, &span, MAX_STEPS);
}

DEVICE Vec3 follow_ray(Ray ray, Random random, uint32_t bounces) {
    Vec3 radiance = splat(0.0f), throughput = splat(1.0f);
    for (uint32_t bounce = 0;; bounce++) {
        Span span = span_in_bounds(ray, ground_distance(ray));
        bool touches = false;
        for (uint32_t steps = 0; !touches && span.at < span.end && steps < MAX_STEPS;
             steps += STEPS_BETWEEN_MARKS) {
            HD_SUSPEND("march");
            touches = march(ray, &span, STEPS_BETWEEN_MARKS);
        }
        float distance = touches ? span.at : ground_distance(ray);
        if (distance == HORIZON) {
            HD_SUSPEND("miss");
            return add(radiance, multiply(throughput, sky_radiance(ray.direction)));
        }
        if (bounce == bounces) return radiance;

        Vec3 point = add_scaled(ray.origin, ray.direction, distance),
             normal = vec3(0.0f, 1.0f, 0.0f);
        if (touches) {
            HD_SUSPEND("normal");
            normal = sculpture_normal(point);
        }
        throughput = multiply(throughput, touches ? sculpture_colour(point) : ground_colour(point));
        ray.origin = add_scaled(point, normal, 4.0f * TOUCHING);
        ray.direction = to_world(basis_around(normal), cosine_direction(random_square(&random)));

        float cosine = dot(normal, sun_direction());
        if (cosine > 0.0f) {
            HD_SUSPEND("shadow");
            if (sees_sun(ray.origin))
                radiance =
                    add_scaled(radiance, multiply(throughput, vec3(0.95f, 0.82f, 0.62f)), cosine);
        }
        if (bounce > 0 && !survives_roulette(&throughput, &random)) return radiance;
    }
}
