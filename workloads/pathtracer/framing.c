// Chooses the scale, the view and the lighting of a scene file, which gives none of them. Up is +y.
#include "mesh.h"

// Centres the mesh on the origin with a longest side of 2, and returns its half extents.
static Vec3 normalise_size(Mesh *mesh, const char *path) {
    Box box = empty_box();
    for (uint32_t i = 0; i < mesh->face_count; i++)
        box = join_boxes(box, face_box(&mesh->faces[i]));
    Vec3 radius = subtract(scale(box.high, 0.5f), scale(box.low, 0.5f));
    Vec3 centre = add(box.low, radius);
    float factor = 1.0f / largest(radius), area = 0.0f;
    for (uint32_t index = 0; index < mesh->face_count; index++) {
        Face *face = &mesh->faces[index];
        for (int i = 0; i < 3; i++)
            face->corners[i] = scale(subtract(face->corners[i], centre), factor);
        area += length(face_cross(face));
    }
    if (!(area > 1e-12f)) die("%s has no triangle with an area", path);
    return scale(radius, factor);
}

typedef enum { LEFT, RIGHT, FLOOR, CEILING, BACK, FRONT, SIDES } Side;

static Vec3 outwards_of(Side side) {
    Vec3 axis = vec3(side / 2 == 0, side / 2 == 1, side / 2 == 2);
    return side % 2 ? axis : negate(axis);
}

static bool lies_against(const Face *face, Vec3 radius, Side side) {
    int axis = (int)side / 2;
    Box box = face_box(face);
    float reach = side % 2 ? component(box.low, axis) : -component(box.high, axis);
    return reach > 0.9f * component(radius, axis);
}

// Whether faces near this side of the bounding box cover most of it.
static bool is_walled(const Mesh *mesh, Vec3 radius, Side side) {
    int axis = (int)side / 2;
    float covered = 0.0f;
    for (const Face *face = mesh->faces; face < mesh->faces + mesh->face_count; face++) {
        if (lies_against(face, radius, side))
            covered += 0.5f * fabsf(component(face_cross(face), axis));
    }
    return covered >
           0.7f * 4.0f * component(radius, (axis + 1) % 3) * component(radius, (axis + 2) % 3);
}

// Looks straight in through a side, from where that side just fills the picture.
static View view_through(Vec3 radius, Side side) {
    const float distance_in_radii = 2.8f;
    Vec3 outwards = outwards_of(side);
    float width = side >= BACK ? radius.x : radius.z, depth = side >= BACK ? radius.z : radius.x;
    float distance = distance_in_radii * fmaxf(width, radius.y);
    return (View){
        scale(outwards, depth + distance), splat(0.0f), {width / distance, radius.y / distance}};
}

static View view_from_inside(Vec3 radius) {
    return (View){vec3(0, 0, 0.85f * radius.z), splat(0.0f), {0.6f, 0.6f}};
}

// From in front, a little above and to the side, and just wide enough for every corner.
static View view_of_object(const Mesh *mesh) {
    View view = {vec3(1.6f, 1.5f, 4.5f), splat(0.0f), {0.01f, 0.01f}};
    Vec3 forward = normalize(negate(view.eye)), right = normalize(cross(forward, vec3(0, 1, 0)));
    Basis basis = {right, cross(right, forward), forward};
    for (uint32_t i = 0; i < 3 * mesh->face_count; i++) {
        Vec3 seen = to_local(basis, subtract(mesh->faces[i / 3].corners[i % 3], view.eye));
        view.spread.x = fmaxf(view.spread.x, 1.1f * fabsf(seen.x) / seen.z);
        view.spread.y = fmaxf(view.spread.y, 1.1f * fabsf(seen.y) / seen.z);
    }
    return view;
}

static bool has_light(const Mesh *mesh) {
    for (uint32_t i = 0; i < mesh->face_count; i++)
        if (luminance(mesh->materials[mesh->faces[i].material].emission) > 0.0f) return true;
    return false;
}

static View choose_view(const Mesh *mesh, Vec3 radius, const bool walled[SIDES]) {
    static const Side ways_in[] = {FRONT, BACK, RIGHT, LEFT};
    int walls = 0;
    for (Side side = 0; side < SIDES; side++) walls += walled[side];
    if (walls < 4) return view_of_object(mesh);
    for (size_t i = 0; i < COUNT_OF(ways_in); i++)
        if (!walled[ways_in[i]]) return view_through(radius, ways_in[i]);
    return has_light(mesh) ? view_from_inside(radius) : view_of_object(mesh);
}

// A lamp on a wall shines inwards only: its back would light a crack, and speckle the picture.
// Other emitters shine both ways, so that their winding does not matter.
static void turn_wall_lamp_inwards(Mesh *mesh, uint32_t material, Vec3 radius, Side side) {
    Face *end = mesh->faces + mesh->face_count;
    Vec3 inwards = negate(outwards_of(side));
    for (Face *face = mesh->faces; face < end; face++) {
        if (face->material != material) continue;
        Vec3 normal = face_cross(face);
        if (!lies_against(face, radius, side) ||
            fabsf(dot(normal, inwards)) < 0.99f * length(normal))
            return;
    }
    mesh->materials[material].is_one_sided = true;
    for (Face *face = mesh->faces; face < end; face++)
        for (int i = 0; i < 3 && face->material == material; i++) face->normals[i] = inwards;
}

void mesh_frame(Mesh *mesh, const char *path) {
    Vec3 radius = normalise_size(mesh, path);
    bool walled[SIDES];
    for (Side side = 0; side < SIDES; side++) walled[side] = is_walled(mesh, radius, side);
    mesh->view = choose_view(mesh, radius, walled);
    for (uint32_t material = 0; material < mesh->material_count; material++)
        for (Side side = 0; side < SIDES; side++)
            if (walled[side] && luminance(mesh->materials[material].emission) > 0.0f)
                turn_wall_lamp_inwards(mesh, material, radius, side);
    if (!has_light(mesh)) mesh_add_outdoors(mesh, -radius.y - 0.001f);
}
