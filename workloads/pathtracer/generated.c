// The built-in scenes.
#include "mesh.h"

typedef struct {
    Vec3 position, normal;
} Vertex;

// A surface of about unit radius, over the unit square.
typedef Vertex Shape(float u, float v);

static Vertex ball(float u, float v) {
    Vec2 around = unit_circle(u), up = unit_circle(0.5f * v - 0.25f);
    Vec3 point = vec3(up.x * around.y, up.y, up.x * around.x);
    return (Vertex){point, point};
}

static Vertex tube(Vec3 (*curve)(float), float radius, float u, float v) {
    Vec3 before = curve(u - 1.0f / 256), centre = curve(u), after = curve(u + 1.0f / 256);
    Vec3 tangent = normalize(subtract(after, before));
    Vec3 side = normalize(cross(tangent, vec3(0, 0, 1)));
    Vec2 around = unit_circle(v);
    Vec3 normal = add_scaled(scale(side, around.x), cross(side, tangent), around.y);
    return (Vertex){add_scaled(centre, normal, radius), normal};
}

static Vec3 circle_curve(float u) {
    Vec2 around = unit_circle(u);
    return vec3(0.7f * around.x, 0.7f * around.y, 0.3f * around.x);
}

static Vec3 trefoil_curve(float u) {
    Vec2 around = unit_circle(2.0f * u), weave = unit_circle(3.0f * u);
    float radius = 0.6f + 0.28f * weave.x;
    return vec3(radius * around.y, radius * around.x, 0.3f * weave.y);
}

static Vertex ring(float u, float v) {
    return tube(circle_curve, 0.3f, u, v);
}
static Vertex knot(float u, float v) {
    return tube(trefoil_curve, 0.18f, u, v);
}

static void add_shape(Mesh *mesh, Shape *shape, uint32_t columns, uint32_t rows, Vec3 centre,
                      float size, Material material) {
    static const uint32_t cell_corners[2][3][2] = {{{0, 0}, {1, 0}, {1, 1}},
                                                   {{0, 0}, {1, 1}, {0, 1}}};
    Face face = {.material = mesh_add_material(mesh, material)};
    for (uint32_t i = 0; i < 2 * columns * rows; i++) {
        for (int corner = 0; corner < 3; corner++) {
            const uint32_t *step = cell_corners[i % 2][corner];
            uint32_t column = (i / 2 % columns + step[0]) % columns,
                     row = i / 2 / columns + step[1];
            Vertex vertex = shape((float)column / (float)columns, (float)row / (float)rows);
            face.corners[corner] = add_scaled(centre, vertex.position, size);
            face.normals[corner] = vertex.normal;
        }
        mesh_add_face(mesh, face);
    }
}

static void add_ball(Mesh *mesh, float x, float z, float radius, Material material) {
    uint32_t rows = radius > 0.2f ? 16 : 8;
    add_shape(mesh, ball, 2 * rows, rows, vec3(x, radius, z), radius, material);
}

static Material showpiece(MaterialKind kind, Vec3 colour) {
    static const float roughness[MATERIAL_KINDS] = {1.0f, 0.28f, 0.1f, 0.15f, 0.4f, 0.15f};
    Material material = plain_material(kind, colour, roughness[kind]);
    material.metallic = 0.4f;
    material.sheen = 0.5f;
    material.clearcoat = 1.0f;
    return material;
}

// One large piece of each material, and a row of beads, standing on y = 0.
static void add_still_life(Mesh *mesh) {
    add_shape(mesh, knot, 96, 12, vec3(0, 0.66f, -0.35f), 0.8f,
              showpiece(CONDUCTOR, vec3(1.0f, 0.72f, 0.28f)));
    add_shape(mesh, ring, 32, 16, vec3(1.2f, 0.48f, -0.4f), 0.48f,
              showpiece(PRINCIPLED, vec3(0.05f, 0.25f, 0.8f)));
    add_ball(mesh, -1.2f, -0.35f, 0.46f, showpiece(MARBLE, vec3(0.92f, 0.9f, 0.85f)));
    add_ball(mesh, -0.72f, 0.6f, 0.28f, showpiece(COATED, vec3(0.8f, 0.06f, 0.04f)));
    add_ball(mesh, 0.62f, 0.62f, 0.31f, showpiece(GLASS, vec3(0.94f, 1.0f, 0.98f)));
    add_ball(mesh, -0.05f, 0.72f, 0.21f, showpiece(DIFFUSE, vec3(0.08f, 0.5f, 0.3f)));
    for (uint32_t i = 0; i < 8; i++) {
        float place = ((float)i - 3.5f) / 3.5f;
        Vec2 hue = unit_circle(0.38f * (float)i);
        Vec3 colour = vec3(0.55f + 0.4f * hue.x, 0.5f + 0.35f * hue.y, 0.5f - 0.4f * hue.x);
        add_ball(mesh, 1.3f * place, 1.3f - 0.6f * square(square(place)), 0.1f,
                 showpiece((MaterialKind)((i + 3) % MATERIAL_KINDS), colour));
    }
}

Mesh terrace_mesh(void) {
    Mesh mesh = {.view = {vec3(0, 1.75f, 4.6f), vec3(0, 0.42f, 0), {0.39f, 0.24f}}};
    mesh_add_outdoors(&mesh, -0.01f);
    uint32_t tiles[2];
    tiles[0] = mesh_add_material(&mesh, plain_material(DIFFUSE, vec3(0.62f, 0.57f, 0.48f), 1.0f));
    tiles[1] = mesh_add_material(&mesh, plain_material(DIFFUSE, vec3(0.2f, 0.22f, 0.26f), 1.0f));
    for (int row = -4; row < 3; row++)
        for (int column = -5; column < 5; column++)
            mesh_add_panel(&mesh, vec3(0.75f * (float)column + 0.375f, 0, 0.75f * (float)row),
                           vec3(0, 0, 0.375f), vec3(0.375f, 0, 0), tiles[(row + column) & 1]);
    add_still_life(&mesh);
    return mesh;
}

// The six walls of a box; `materials` go to the low and high side of x, then of y, then of z.
static void add_walls(Mesh *mesh, Vec3 centre, Vec3 radius, const uint32_t materials[6]) {
    Vec3 arms[3] = {{radius.x, 0, 0}, {0, radius.y, 0}, {0, 0, radius.z}};
    for (int wall = 0; wall < 6; wall++) {
        int axis = wall / 2;
        mesh_add_panel(mesh, add_scaled(centre, arms[axis], wall % 2 ? 1.0f : -1.0f),
                       arms[(axis + 1) % 3], arms[(axis + 2) % 3], materials[wall]);
    }
}

// No path escapes, so paths are longer than on the terrace.
Mesh room_mesh(void) {
    Mesh mesh = {.view = {vec3(0, 1.3f, 3.9f), vec3(0, 0.75f, 0), {0.52f, 0.33f}}};
    uint32_t white = mesh_add_material(&mesh, plain_material(DIFFUSE, splat(0.72f), 1.0f));
    uint32_t red =
        mesh_add_material(&mesh, plain_material(DIFFUSE, vec3(0.65f, 0.14f, 0.08f), 1.0f));
    uint32_t blue =
        mesh_add_material(&mesh, plain_material(COATED, vec3(0.15f, 0.45f, 0.65f), 0.3f));
    uint32_t floor = mesh_add_material(&mesh, plain_material(MARBLE, splat(0.8f), 0.2f));
    add_walls(&mesh, vec3(0, 1.2f, 1.3f), vec3(1.9f, 1.2f, 2.7f),
              (uint32_t[]){red, blue, floor, white, white, white});
    uint32_t lamp = mesh_add_emitter(&mesh, vec3(11, 10, 8.5f));
    mesh.materials[lamp].is_one_sided = true;
    mesh_add_panel(&mesh, vec3(0, 2.39f, 0.6f), vec3(0.6f, 0, 0), vec3(0, 0, 0.4f), lamp);
    add_still_life(&mesh);
    return mesh;
}

// The ball fills the picture, and radiance 1 reaches it from every side. So the picture's mean is
// the share of light that the material returns.
Mesh furnace_mesh(MaterialKind kind) {
    Mesh mesh = {.view = {vec3(0, 0, 1.9f), vec3(0, 0, 0), {0.3f, 0.3f}}};
    uint32_t glow = mesh_add_emitter(&mesh, splat(1.0f));
    add_walls(&mesh, splat(0.0f), vec3(2.0f, 3.0f, 2.5f),
              (uint32_t[]){glow, glow, glow, glow, glow, glow});
    add_shape(&mesh, ball, 48, 24, splat(0.0f), 1.0f, showpiece(kind, splat(1.0f)));
    return mesh;
}
