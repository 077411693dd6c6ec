// One path from the camera to its end, written as a plain loop with four marks in it.
#pragma once

#include <heddle/coro.h>

#include "stages.h"

DEVICE Vec3 follow_path(const Scene *scene, Path path) {
    Vec3 radiance = splat(0.0f);
    for (;;) {
        HD_SUSPEND("intersect");
        Hit hit = nearest_hit(scene, path.ray);
        if (hit.triangle == NO_TRIANGLE) {
            HD_SUSPEND("miss");
            return add(radiance, light_from_sky(scene, &path));
        }
        Facet facet = facet_of(scene, hit.triangle);
        if (facet.tag & TAG_EMITS)
            radiance = add(radiance, light_from_hit(scene, &path, facet, hit.distance));
        if (path.bounce == scene->bounces) return radiance;
        path.ray.origin = hit_point(path.ray, hit);

        // Loading the facet again is one instruction, and keeps four words out of the frame.
        HD_SUSPEND_SORTED("light", kind_of(facet), MATERIAL_KINDS);
        Ray shadow;
        float reach;
        facet = facet_of(scene, hit.triangle);
        LightSample light = sample_light(scene, &path, facet, &shadow, &reach);
        if (light.density > 0.0f && is_blocked(scene, shadow, reach)) light.density = 0.0f;

        HD_SUSPEND_SORTED("surface", kind_of(facet), MATERIAL_KINDS);
        Vec3 gain;
        bool goes_on = shade_surface(scene, &path, hit, light, &gain);
        radiance = add(radiance, gain);
        if (!goes_on) return radiance;
    }
}
