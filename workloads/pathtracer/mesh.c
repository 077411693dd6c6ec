// Adds materials and faces to a mesh.
#include "mesh.h"

#include <stdlib.h>

#include "../common/sky.h"

Material plain_material(MaterialKind kind, Vec3 colour, float roughness) {
    return (Material){.kind = kind, .colour = colour, .roughness = roughness, .refraction = 1.5f};
}

uint32_t mesh_add_material(Mesh *mesh, Material material) {
    mesh->materials = resize(mesh->materials, mesh->material_count + 1, sizeof material);
    mesh->materials[mesh->material_count] = material;
    return mesh->material_count++;
}

uint32_t mesh_add_emitter(Mesh *mesh, Vec3 emission) {
    Material material = plain_material(DIFFUSE, splat(0.0f), 1.0f);
    material.emission = emission;
    return mesh_add_material(mesh, material);
}

void mesh_add_face(Mesh *mesh, Face face) {
    if (mesh->face_count == MAX_TRIANGLES)
        die("a scene may have at most %d triangles", MAX_TRIANGLES);
    if (mesh->face_count == mesh->face_capacity) {
        mesh->face_capacity = 2 * mesh->face_capacity + 256;
        mesh->faces = resize(mesh->faces, mesh->face_capacity, sizeof face);
    }
    mesh->faces[mesh->face_count++] = face;
}

void mesh_add_panel(Mesh *mesh, Vec3 centre, Vec3 across, Vec3 along, uint32_t material) {
    Vec3 near = subtract(centre, along), far = add(centre, along);
    Vec3 first = subtract(near, across), opposite = add(far, across);
    mesh_add_face(mesh, (Face){{first, add(near, across), opposite}, .material = material});
    mesh_add_face(mesh, (Face){{first, opposite, subtract(far, across)}, .material = material});
}

void mesh_add_outdoors(Mesh *mesh, float ground_level) {
    const float sun_distance = 40.0f, sun_radius = 2.5f, ground_radius = 200.0f;
    Basis sun = basis_around(sun_direction());
    mesh_add_panel(mesh, scale(sun.normal, sun_distance), scale(sun.tangent, sun_radius),
                   scale(sun.bitangent, sun_radius), mesh_add_emitter(mesh, vec3(190, 165, 125)));
    Material ground = plain_material(DIFFUSE, vec3(0.36f, 0.34f, 0.3f), 1.0f);
    mesh_add_panel(mesh, vec3(0, ground_level, 0), vec3(0, 0, ground_radius),
                   vec3(ground_radius, 0, 0), mesh_add_material(mesh, ground));
    mesh->has_sky = true;
}

void mesh_free(Mesh *mesh) {
    free(mesh->faces);
    free(mesh->materials);
}
