// The steps of a path. path.h strings them into one loop, and the hand-split renderer into kernels.
#pragma once

#include "../common/sky.h"
#include "materials.h"
#include "trace.h"

// Scenes are scaled to about two units, so one distance lifts every ray clear of its surface.
#define RAY_LIFT 1e-4f

// The density of a direction that light sampling could not have found, such as the camera's.
#define ONLY_STRATEGY 1e18f

typedef struct {
    Ray ray; // between a hit and the next bounce, its origin is the point that was hit
    Vec3 throughput;
    float density; // with which the ray's direction was picked
    Random random;
    uint32_t bounce;
} Path;

typedef struct {
    Vec3 normal;
    uint32_t tag;
} Facet;

typedef struct {
    Vec3 direction;
    float density; // per solid angle; 0 if no light arrives
    uint32_t material;
} LightSample;

DEVICE bool start_path(const Batch *batch, uint32_t instance, Path *path) {
    path->throughput = splat(1.0f);
    path->density = ONLY_STRATEGY;
    path->bounce = 0;
    return camera_ray(batch, instance, &path->ray, &path->random);
}

DEVICE Facet facet_of(const Scene *scene, uint32_t triangle) {
    Quad loaded = load_quad(&scene->shading[triangle].facet);
    Facet facet = {loaded.xyz, bits_of(loaded.w)};
    return facet;
}

DEVICE MaterialKind kind_of(Facet facet) {
    return (MaterialKind)(facet.tag & TAG_KIND_MASK);
}

DEVICE Vec3 hit_point(Ray ray, Hit hit) {
    return add_scaled(ray.origin, ray.direction, hit.distance);
}

DEVICE Vec3 lift_towards(Vec3 point, Facet facet, Vec3 direction) {
    return add_scaled(point, facet.normal,
                      dot(facet.normal, direction) < 0.0f ? -RAY_LIFT : RAY_LIFT);
}

// Multiple importance sampling by the power heuristic.
DEVICE float strategy_weight(float density, float other_density) {
    return 1.0f / (1.0f + square(other_density / density));
}

DEVICE Vec3 light_from_sky(const Scene *scene, const Path *path) {
    return scene->has_sky ? multiply(path->throughput, sky_radiance(path->ray.direction))
                          : splat(0.0f);
}

// How squarely a ray meets a shining side of an emitter; negative on a dark side.
DEVICE float emitter_cosine(Facet emitter, Vec3 direction) {
    float cosine = -dot(emitter.normal, direction);
    return emitter.tag & TAG_ONE_SIDED ? cosine : fabsf(cosine);
}

// What a path gains by hitting an emitter.
DEVICE Vec3 light_from_hit(const Scene *scene, const Path *path, Facet facet, float distance) {
    const Material *material = &scene->materials[facet.tag >> TAG_MATERIAL_SHIFT];
    float cosine = emitter_cosine(facet, path->ray.direction);
    if (cosine <= 1e-6f) return splat(0.0f);
    float weight =
        strategy_weight(path->density, material->light_density * square(distance) / cosine);
    return scale(multiply(path->throughput, material->emission), weight);
}

// Picks a point on a light. It is lit only if `shadow` then runs free for `reach`.
DEVICE LightSample sample_light(const Scene *scene, Path *path, Facet facet, Ray *shadow,
                                float *reach) {
    LightSample sample = {splat(0.0f), 0.0f, 0};
    if (scene->light_count == 0) return sample;
    uint64_t pick = (uint64_t)random_bits(&path->random) * scene->light_count;
    Light light = scene->lights[pick >> 32];
    bool is_own = (float)(uint32_t)pick * (1.0f / 4294967296.0f) < light.threshold;
    uint32_t index = is_own ? light.triangle : light.alias;

    Vec2 u = random_square(&path->random);
    bool folds = u.x + u.y > 1.0f;
    const Triangle *triangle = &scene->triangles[index];
    Vec3 point = load_quad(&triangle->corner).xyz;
    point = add_scaled(point, load_quad(&triangle->edge1).xyz, folds ? 1.0f - u.x : u.x);
    point = add_scaled(point, load_quad(&triangle->edge2).xyz, folds ? 1.0f - u.y : u.y);

    shadow->origin = lift_towards(path->ray.origin, facet, subtract(point, path->ray.origin));
    Vec3 way = subtract(point, shadow->origin);
    float distance = length(way);
    sample.direction = shadow->direction = scale(way, 1.0f / distance);
    *reach = 0.999f * distance;

    Facet emitter = facet_of(scene, index);
    sample.material = emitter.tag >> TAG_MATERIAL_SHIFT;
    float cosine = emitter_cosine(emitter, sample.direction);
    bool is_behind = dot(facet.normal, way) * dot(facet.normal, path->ray.direction) >= 0.0f;
    if (cosine > 1e-6f && (!is_behind || kind_of(facet) == GLASS))
        sample.density =
            scene->materials[sample.material].light_density * square(distance) / cosine;
    return sample;
}

// A hit, seen from the side that the ray came from.
typedef struct {
    Facet facet; // its normal faces the ray
    Basis basis; // about the interpolated normal
    Vec3 out;
    Material material;
} Surface;

DEVICE Surface surface_at(const Scene *scene, Hit hit, Vec3 direction) {
    Surface surface;
    surface.facet = facet_of(scene, hit.triangle);
    surface.material = scene->materials[surface.facet.tag >> TAG_MATERIAL_SHIFT];
    const Quad *corners = scene->shading[hit.triangle].normals;
    Vec3 normal = scale(load_quad(&corners[0]).xyz, 1.0f - hit.u - hit.v);
    normal = add_scaled(normal, load_quad(&corners[1]).xyz, hit.u);
    normal = normalize(add_scaled(normal, load_quad(&corners[2]).xyz, hit.v));
    if (dot(surface.facet.normal, direction) > 0.0f) {
        surface.facet.normal = negate(surface.facet.normal);
        normal = negate(normal);
        if (kind_of(surface.facet) == GLASS)
            surface.material.refraction = 1.0f / surface.material.refraction;
    }
    // Near an outline, the interpolated normal can face away from the ray.
    surface.basis = basis_around(dot(normal, direction) < -1e-3f ? normal : surface.facet.normal);
    surface.out = to_local(surface.basis, negate(direction));
    surface.out.z = fmaxf(surface.out.z, 1e-6f);
    return surface;
}

typedef struct {
    Vec3 in; // the direction that the material picked
    Response to_in, to_light;
} Scattering;

DEVICE Scattering scatter_as(MaterialKind kind, const Scene *scene, const Surface *surface,
                             Path *path, Vec3 to_light) {
    Material material = surface->material;
    material_texture(kind, &material, path->ray.origin, scene->grain_octaves);
    Scattering result;
    result.to_light = material_response(kind, &material, surface->out, to_light);
    float choice = random_unit(&path->random);
    result.in =
        material_sample(kind, &material, surface->out, choice, random_square(&path->random));
    result.to_in = material_response(kind, &material, surface->out, result.in);
    return result;
}

DEVICE Scattering scatter(const Scene *scene, const Surface *surface, Path *path, Vec3 to_light) {
    switch (kind_of(surface->facet)) {
    case DIFFUSE: return scatter_as(DIFFUSE, scene, surface, path, to_light);
    case CONDUCTOR: return scatter_as(CONDUCTOR, scene, surface, path, to_light);
    case GLASS: return scatter_as(GLASS, scene, surface, path, to_light);
    case COATED: return scatter_as(COATED, scene, surface, path, to_light);
    case PRINCIPLED: return scatter_as(PRINCIPLED, scene, surface, path, to_light);
    default: return scatter_as(MARBLE, scene, surface, path, to_light);
    }
}

// Light would leak if the interpolated normal and the facet put a direction on different sides.
DEVICE bool sides_agree(const Surface *surface, Vec3 world, Vec3 local) {
    return dot(surface->facet.normal, world) * local.z > 0.0f;
}

// Gives the light that the sample brings, and turns the path. Returns false if the path ends here.
DEVICE bool shade_surface(const Scene *scene, Path *path, Hit hit, LightSample light, Vec3 *gain) {
    Surface surface = surface_at(scene, hit, path->ray.direction);
    Vec3 to_light = to_local(surface.basis, light.direction);
    if (!(light.density > 0.0f && sides_agree(&surface, light.direction, to_light)))
        to_light.z = 0.0f;
    Scattering scattering = scatter(scene, &surface, path, to_light);

    *gain = splat(0.0f);
    if (scattering.to_light.density > 0.0f) {
        float weight = strategy_weight(light.density, scattering.to_light.density) / light.density;
        Vec3 arriving = scale(scene->materials[light.material].emission, weight);
        *gain = multiply(multiply(path->throughput, scattering.to_light.value), arriving);
    }

    Vec3 direction = to_world(surface.basis, scattering.in);
    path->density = scattering.to_in.density;
    if (!(path->density > 1e-20f && sides_agree(&surface, direction, scattering.in))) return false;
    path->throughput =
        multiply(path->throughput, scale(scattering.to_in.value, 1.0f / path->density));
    path->ray.origin = lift_towards(path->ray.origin, surface.facet, direction);
    path->ray.direction = direction;
    if (++path->bounce == 1) return largest(path->throughput) > 0.0f;
    return survives_roulette(&path->throughput, &path->random);
}
