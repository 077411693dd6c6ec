// Turns a mesh into the arrays that the kernels read.
#include <stdlib.h>
#include <string.h>

#include "mesh.h"

static void drop_faces_without_area(Mesh *mesh) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < mesh->face_count; i++)
        if (length(face_cross(&mesh->faces[i])) > 1e-15f) mesh->faces[kept++] = mesh->faces[i];
    mesh->face_count = kept;
    if (kept == 0) die("the scene has no triangle with an area");
}

static Triangle triangle_of(const Face *face) {
    const Vec3 *c = face->corners;
    Vec3 normal = face_cross(face);
    return (Triangle){quad(c[0], normal.x), quad(subtract(c[1], c[0]), normal.y),
                      quad(subtract(c[2], c[0]), normal.z)};
}

static Shading shading_of(const Face *face, const Material *material) {
    // Where winding and normals disagree about the outside, the normals are believed.
    Vec3 normal = normalize(face_cross(face));
    const Vec3 *given = face->normals;
    if (dot(normal, add(add(given[0], given[1]), given[2])) < 0.0f) normal = negate(normal);
    uint32_t tag = face->material << TAG_MATERIAL_SHIFT | material->kind;
    if (luminance(material->emission) > 0.0f) tag |= TAG_EMITS;
    if (material->is_one_sided) tag |= TAG_ONE_SIDED;

    Shading shading = {.facet = quad(normal, float_of(tag))};
    for (int i = 0; i < 3; i++)
        shading.normals[i] = quad(dot(given[i], normal) > 1e-3f ? normalize(given[i]) : normal, 0);
    return shading;
}

// Walker's alias method: each light under the mean power is topped up from one that is over it.
// `shares` are the powers over their mean.
static void pair_lights(Light *lights, double *shares, uint32_t count) {
    uint32_t *order = resize(NULL, count, sizeof *order); // those under the mean, then those over
    uint32_t under = 0, over = count;
    for (uint32_t i = 0; i < count; i++) order[shares[i] < 1 ? under++ : --over] = i;
    for (uint32_t next = 0; next < over && over < count; next++) {
        uint32_t small = order[next], large = order[over];
        lights[small].threshold = (float)shares[small];
        lights[small].alias = lights[large].triangle;
        shares[large] -= 1 - shares[small];
        if (shares[large] < 1) over++;
    }
    free(order);
}

static void add_lights(Scene *scene, Material *materials, const Mesh *mesh) {
    Light *lights = resize(NULL, mesh->face_count, sizeof *lights);
    double *powers = resize(NULL, mesh->face_count, sizeof *powers), total = 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < mesh->face_count; i++) {
        const Face *face = &mesh->faces[i];
        double emitted =
            0.5 * length(face_cross(face)) * luminance(materials[face->material].emission);
        if (emitted <= 0) continue;
        lights[count] = (Light){1.0f, i, i, 0};
        powers[count++] = emitted;
        total += emitted;
    }
    for (uint32_t i = 0; i < count; i++) powers[i] *= count / total;
    pair_lights(lights, powers, count);
    free(powers);
    for (uint32_t i = 0; count && i < mesh->material_count; i++)
        materials[i].light_density = (float)(luminance(materials[i].emission) / total);
    scene->lights = lights;
    scene->light_count = count;
}

Scene scene_from_mesh(Mesh *mesh, bool samples_lights) {
    drop_faces_without_area(mesh);
    Scene scene = {.triangle_count = mesh->face_count,
                   .material_count = mesh->material_count,
                   .has_sky = mesh->has_sky};
    scene.nodes = bvh_build(mesh->faces, mesh->face_count, &scene.node_count);

    Material *materials = resize(NULL, mesh->material_count, sizeof *materials);
    memcpy(materials, mesh->materials, mesh->material_count * sizeof *materials);
    Triangle *triangles = resize(NULL, mesh->face_count, sizeof *triangles);
    Shading *shading = resize(NULL, mesh->face_count, sizeof *shading);
    for (uint32_t i = 0; i < mesh->face_count; i++) {
        triangles[i] = triangle_of(&mesh->faces[i]);
        shading[i] = shading_of(&mesh->faces[i], &materials[mesh->faces[i].material]);
    }
    if (samples_lights) add_lights(&scene, materials, mesh);
    scene.materials = materials;
    scene.triangles = triangles;
    scene.shading = shading;
    return scene;
}

void scene_free(Scene *scene) {
    free((void *)scene->nodes);
    free((void *)scene->triangles);
    free((void *)scene->shading);
    free((void *)scene->materials);
    free((void *)scene->lights);
}
