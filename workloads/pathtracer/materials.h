// The six materials. Each can pick an incoming direction, and can say for any direction how much
// light it passes on. Directions point away from the surface, in its basis, and out.z is positive.
#pragma once

#include "microfacet.h"
#include "noise.h"
#include "scene.h"

typedef struct {
    Vec3 value;    // the BSDF times the cosine of the incoming direction
    float density; // with which the material would pick that direction
} Response;

DEVICE Response response(Vec3 value, float density) {
    Response result = {value, density};
    return result;
}

DEVICE Response no_response(void) {
    return response(splat(0.0f), 0.0f);
}

DEVICE Vec3 glossy_sample(Vec3 out, float roughness, Vec2 u) {
    return reflect(out, ggx_sample_normal(out, ggx_alpha(roughness), u));
}

// Diffuse: Lambert's law.

DEVICE Response diffuse_response(const Material *material, Vec3 in) {
    return response(scale(material->colour, in.z * INVERSE_PI), in.z * INVERSE_PI);
}

// Conductor: one GGX lobe.

DEVICE Response conductor_response(const Material *material, Vec3 out, Vec3 in) {
    Vec3 half = normalize(add(out, in));
    Lobe lobe = ggx_reflection(out, in, half, ggx_alpha(material->roughness));
    return response(scale(fresnel_schlick(material->colour, dot(out, half)), lobe.value),
                    lobe.density);
}

// Glass: GGX reflection and refraction (Walter and others, 2007). Radiance is not rescaled on the
// way in, since the way out undoes that.

// Gives the zero vector where a steep facet sends the ray to the wrong side of the surface.
DEVICE Vec3 glass_sample(const Material *material, Vec3 out, float choice, Vec2 u) {
    Vec3 half = ggx_sample_normal(out, ggx_alpha(material->roughness), u);
    float cosine = dot(out, half), ratio = 1.0f / material->refraction;
    bool reflects = choice < fresnel_dielectric(cosine, material->refraction);
    float inner_cosine = safe_root(fmaf(square(ratio), fmaf(cosine, cosine, -1.0f), 1.0f));
    Vec3 in = reflects ? reflect(out, half)
                       : add_scaled(scale(out, -ratio), half, fmaf(ratio, cosine, -inner_cosine));
    return reflects == (in.z > 0.0f) ? in : splat(0.0f);
}

DEVICE Response glass_response(const Material *material, Vec3 out, Vec3 in) {
    float alpha = ggx_alpha(material->roughness), eta = material->refraction;
    bool reflects = in.z > 0.0f;
    Vec3 half = normalize(add_scaled(out, in, reflects ? 1.0f : eta));
    if (half.z < 0.0f) half = negate(half);
    float out_cosine = dot(out, half), in_cosine = dot(in, half);
    if (!(out_cosine > 0.0f && in_cosine * in.z > 0.0f)) return no_response();

    float fresnel = fresnel_dielectric(out_cosine, eta);
    float spread = square(eta / fmaf(eta, in_cosine, out_cosine)) * -in_cosine * out_cosine;
    float share = reflects ? 0.25f * fresnel : (1.0f - fresnel) * spread;
    float density = 2.0f * share * ggx_distribution(half, alpha) * ggx_visibility(out.z, alpha);
    float value = density * 2.0f * fabsf(in.z) * ggx_visibility(in.z, alpha);
    return response(scale(reflects ? splat(1.0f) : material->colour, value), density);
}

// Coated: a diffuse base under a rough, slightly absorbing varnish, with the light that bounces
// between the two.

DEVICE float coat_chance(const Material *material, Vec3 out) {
    return blend(0.15f, 1.0f, fresnel_dielectric(out.z, material->refraction));
}

DEVICE Vec3 coated_sample(const Material *material, Vec3 out, float choice, Vec2 u) {
    return choice < coat_chance(material, out) ? glossy_sample(out, material->roughness, u)
                                               : cosine_direction(u);
}

// The length of a refracted ray's way through a coat of unit thickness.
DEVICE float coat_crossing(float cosine, float eta) {
    return eta / sqrtf(fmaf(cosine, cosine, fmaf(eta, eta, -1.0f)));
}

DEVICE Response coated_response(const Material *material, Vec3 out, Vec3 in) {
    float eta = material->refraction;
    Vec3 half = normalize(add(out, in)), base = material->colour;
    Lobe coat = ggx_reflection(out, in, half, ggx_alpha(material->roughness));
    float gloss = coat.value * fresnel_dielectric(dot(out, half), eta);

    // The mean of the Fresnel term, as fitted by Kulla and Conty (2017), seen from inside the coat.
    float trapped = 1.0f - (1.0f - (eta - 1.0f) / fmaf(1.00071f, eta, 4.08567f)) / square(eta);
    Vec3 bounced =
        vec3(base.x / fmaf(-trapped, base.x, 1.0f), base.y / fmaf(-trapped, base.y, 1.0f),
             base.z / fmaf(-trapped, base.z, 1.0f));
    float passed = (1.0f - fresnel_dielectric(out.z, eta)) * (1.0f - fresnel_dielectric(in.z, eta));
    passed *= exponential(-0.02f * (coat_crossing(out.z, eta) + coat_crossing(in.z, eta)));
    float diffuse = in.z * INVERSE_PI;
    return response(add_scaled(splat(gloss), bounced, passed * diffuse / square(eta)),
                    blend(diffuse, coat.density, coat_chance(material, out)));
}

// Principled, after Burley (2012): retro-reflective diffuse, sheen, a specular lobe that turns
// metallic, and a clear coat. Each layer dims those under it, so that the sum conserves energy.

#define CLEARCOAT_ALPHA 0.05f

DEVICE float clearcoat_chance(const Material *material) {
    return 0.15f * material->clearcoat;
}

DEVICE float specular_chance(const Material *material) {
    return blend(0.25f, 0.85f, material->metallic);
}

DEVICE Vec3 clearcoat_sample(Vec3 out, Vec2 u) {
    const float alpha2 = CLEARCOAT_ALPHA * CLEARCOAT_ALPHA;
    float cosine2 = (1.0f - power(alpha2, 1.0f - u.y)) * (1.0f / (1.0f - alpha2));
    Vec2 circle = unit_circle(u.x);
    float sine = safe_root(1.0f - cosine2);
    return reflect(out, vec3(sine * circle.x, sine * circle.y, safe_root(cosine2)));
}

// Berry's distribution, whose tail is longer than GGX's.
DEVICE Lobe clearcoat_reflection(Vec3 out, Vec3 in, Vec3 half) {
    const float alpha2 = CLEARCOAT_ALPHA * CLEARCOAT_ALPHA;
    float distribution =
        (alpha2 - 1.0f) / (PI * logarithm(alpha2) * fmaf(alpha2 - 1.0f, square(half.z), 1.0f));
    Lobe lobe = {distribution * in.z * ggx_visibility(out.z, 0.25f) * ggx_visibility(in.z, 0.25f),
                 distribution * half.z / (4.0f * dot(out, half))};
    return lobe;
}

DEVICE Vec3 principled_sample(const Material *material, Vec3 out, float choice, Vec2 u) {
    if (choice < specular_chance(material)) return glossy_sample(out, material->roughness, u);
    if (1.0f - choice <= clearcoat_chance(material)) return clearcoat_sample(out, u);
    return cosine_direction(u);
}

DEVICE Response principled_response(const Material *material, Vec3 out, Vec3 in) {
    Vec3 half = normalize(add(out, in));
    float cosine = dot(out, half), roughness = material->roughness;
    float out_edge = schlick_weight(out.z), in_edge = schlick_weight(in.z);
    float under_layer = 0.96f * (1.0f - out_edge) * (1.0f - in_edge);

    float retro = fmaf(roughness, fmaf(2.0f * cosine, cosine, 0.5f), -1.0f);
    float diffuse =
        fmaf(retro, out_edge, 1.0f) * fmaf(retro, in_edge, 1.0f) * blend(1.0f, 0.66f, roughness);
    Vec3 cloth = mix(scale(material->colour, diffuse), splat(1.0f),
                     material->sheen * schlick_weight(cosine));
    Vec3 value = scale(cloth, (1.0f - material->metallic) * under_layer * in.z * INVERSE_PI);

    Lobe specular = ggx_reflection(out, in, half, ggx_alpha(roughness));
    Vec3 head_on = mix(splat(0.04f), material->colour, material->metallic);
    value = add_scaled(value, fresnel_schlick(head_on, cosine), specular.value);

    Lobe coat = clearcoat_reflection(out, in, half);
    float gloss = coat.value * blend(0.04f, 1.0f, schlick_weight(cosine));
    value = mix(value, add_scaled(splat(gloss), value, under_layer), material->clearcoat);

    float glossy = specular_chance(material), coated = clearcoat_chance(material);
    float density = (1.0f - glossy - coated) * in.z * INVERSE_PI;
    return response(value, fmaf(glossy, specular.density, fmaf(coated, coat.density, density)));
}

// Marble: the coated material, with its colour and roughness from a procedural texture.

DEVICE void apply_marble(Material *material, Vec3 point) {
    float turbulence = fractal_noise(scale(point, 2.5f), 5, 2.1f);
    float wave = unit_circle(fmaf(turbulence, 1.3f, dot(point, vec3(0.9f, 0.7f, 0.4f)))).y;
    float vein = exponential(-3.5f * fabsf(wave));
    material->colour = multiply(material->colour, mix(splat(1.0f), vec3(0.12f, 0.16f, 0.2f), vein));
    material->roughness = blend(material->roughness, 0.5f, vein);
}

// All kinds. Callers pass a constant `kind`, so each of these folds to one material's code.

DEVICE void material_texture(MaterialKind kind, Material *material, Vec3 point,
                             uint32_t grain_octaves) {
    if (kind == MARBLE) apply_marble(material, point);
    if (grain_octaves == 0) return;
    float grain = fractal_noise(scale(point, 9.0f), grain_octaves, fmaf((float)kind, 0.1f, 1.7f));
    material->colour = scale(material->colour, fmaf(grain, 0.2f, 0.8f));
}

DEVICE Vec3 material_sample(MaterialKind kind, const Material *material, Vec3 out, float choice,
                            Vec2 u) {
    switch (kind) {
    case DIFFUSE: return cosine_direction(u);
    case CONDUCTOR: return glossy_sample(out, material->roughness, u);
    case GLASS: return glass_sample(material, out, choice, u);
    case PRINCIPLED: return principled_sample(material, out, choice, u);
    default: return coated_sample(material, out, choice, u);
    }
}

DEVICE Response material_response(MaterialKind kind, const Material *material, Vec3 out, Vec3 in) {
    if (!((kind == GLASS ? fabsf(in.z) : in.z) > 1e-6f)) return no_response();
    switch (kind) {
    case DIFFUSE: return diffuse_response(material, in);
    case CONDUCTOR: return conductor_response(material, out, in);
    case GLASS: return glass_response(material, out, in);
    case PRINCIPLED: return principled_response(material, out, in);
    default: return coated_response(material, out, in);
    }
}
