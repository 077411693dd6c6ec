// Fresnel terms and the GGX distribution. Directions are in the surface's basis, with +z the
// normal.
#pragma once

#include "../common/random.h"

DEVICE float schlick_weight(float cosine) {
    float m = saturate_unit(1.0f - cosine);
    return square(square(m)) * m;
}

DEVICE Vec3 fresnel_schlick(Vec3 head_on, float cosine) {
    return mix(head_on, splat(1.0f), schlick_weight(cosine));
}

// The share of light that is reflected; `eta` is the far side's index over the near side's.
DEVICE float fresnel_dielectric(float cosine, float eta) {
    float g = safe_root(fmaf(cosine, cosine, fmaf(eta, eta, -1.0f))); // 0 at total reflection
    float across = (cosine - g) / (cosine + g);
    float along = fmaf(eta * eta, cosine, -g) / fmaf(eta * eta, cosine, g);
    return g > 0.0f ? 0.5f * fmaf(across, across, along * along) : 1.0f;
}

DEVICE float ggx_alpha(float roughness) {
    return fmaxf(square(roughness), 0.004f);
}

DEVICE float ggx_distribution(Vec3 half, float alpha) {
    float spread = fmaf(half.x, half.x, fmaf(half.y, half.y, square(half.z * alpha)));
    return square(alpha / spread) * INVERSE_PI;
}

// Smith's masking term over twice the cosine, which stays finite at the horizon.
DEVICE float ggx_visibility(float cosine, float alpha) {
    return 1.0f / (fabsf(cosine) + sqrtf(blend(square(alpha), 1.0f, square(cosine))));
}

// A facet normal in proportion to its visible area, by a spherical cap (Dupuy and Benyoub, 2023).
DEVICE Vec3 ggx_sample_normal(Vec3 out, float alpha, Vec2 u) {
    Vec3 stretched = normalize(vec3(alpha * out.x, alpha * out.y, out.z));
    Vec2 circle = unit_circle(u.x);
    float z = fmaf(1.0f - u.y, 1.0f + stretched.z, -stretched.z);
    float radius = safe_root(fmaf(-z, z, 1.0f));
    Vec3 half = add(vec3(radius * circle.x, radius * circle.y, z), stretched);
    return normalize(vec3(alpha * half.x, alpha * half.y, half.z));
}

// A reflection off GGX facets, before its Fresnel term.
typedef struct {
    float value;   // with the cosine of the incoming direction
    float density; // of reflecting about ggx_sample_normal
} Lobe;

DEVICE Lobe ggx_reflection(Vec3 out, Vec3 in, Vec3 half, float alpha) {
    float density = 0.5f * ggx_distribution(half, alpha) * ggx_visibility(out.z, alpha);
    Lobe lobe = {density * 2.0f * in.z * ggx_visibility(in.z, alpha), density};
    return lobe;
}
