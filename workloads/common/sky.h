// A clear sky. The sun itself is left to each renderer, which samples it as a light.
#pragma once

#include "vec3.h"

ANYWHERE Vec3 sun_direction(void) {
    return vec3(-0.64f, 0.6f, 0.48f);
}

ANYWHERE Vec3 sky_radiance(Vec3 direction) {
    float haze = exponential(-4.0f * fabsf(direction.y));
    float glow = exponential(6.0f * (dot(direction, sun_direction()) - 1.0f));
    Vec3 air = mix(vec3(0.16f, 0.27f, 0.55f), vec3(0.62f, 0.66f, 0.72f), haze);
    return add_scaled(air, vec3(0.6f, 0.5f, 0.35f), glow);
}
