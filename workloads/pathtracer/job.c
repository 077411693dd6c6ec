// Reads the path tracer's options, and gets the scene that they name.
#include "job.h"

#include <stdio.h>
#include <string.h>

#include "mesh.h"

static Mesh mesh_named(const char *name) {
    if (strcmp(name, "terrace") == 0) return terrace_mesh();
    if (strcmp(name, "room") == 0) return room_mesh();
    return is_mesh_file(name) ? mesh_load(name) : mesh_import(name);
}

static View orbit(View view, uint32_t degrees) {
    Vec2 turn = unit_circle((float)degrees / 360.0f);
    Vec3 arm = subtract(view.eye, view.target);
    arm = vec3(turn.x * arm.x + turn.y * arm.z, arm.y, turn.x * arm.z - turn.y * arm.x);
    view.eye = add(view.target, arm);
    return view;
}

Job job_from_arguments(int argc, char **argv, const char *default_output) {
    static const char *const furnaces[] = {"diffuse",    "conductor", "glass", "coated",
                                           "principled", "marble",    "none",  NULL};
    static const char *const samplings[] = {"bsdf", "mis", NULL};
    const char *name = "terrace", *saved = NULL;
    uint32_t bounces = 10, kinds = MATERIAL_KINDS, cost = 0, degrees = 0;
    uint32_t furnace = MATERIAL_KINDS, samples_lights = 1;
    Job job;
    Options options = {0};
    option_text(&options, "scene", "NAME|FILE", &name,
                "terrace, room, an OBJ file or a saved scene");
    option_text(&options, "save-scene", "FILE", &saved,
                "Also saves the scene, for builds without Assimp");
    picture_options(&options, &job.picture, default_output);
    option_number(&options, "orbit", &degrees, 0, 360,
                  "Degrees by which the camera circles the scene");
    option_number(&options, "bounces", &bounces, 0, 255, "Most bounces in a path");
    option_number(&options, "materials", &kinds, 1, MATERIAL_KINDS,
                  "Kinds of material in use, cheapest first");
    option_number(&options, "material-cost", &cost, 0, 256,
                  "Octaves of noise that each material adds");
    option_choice(&options, "sampling", &samples_lights, samplings, "How paths find lights");
    option_choice(&options, "furnace", &furnace, furnaces,
                  "Renders a white ball of this material in uniform light instead");
    options_parse(&options, argc, argv);

    Mesh mesh = furnace < MATERIAL_KINDS ? furnace_mesh((MaterialKind)furnace) : mesh_named(name);
    if (saved) mesh_save(&mesh, saved);
    for (uint32_t i = 0; i < mesh.material_count; i++) mesh.materials[i].kind %= kinds;
    job.view = orbit(mesh.view, degrees);
    job.scene = scene_from_mesh(&mesh, samples_lights);
    job.scene.bounces = bounces;
    job.scene.grain_octaves = cost;
    mesh_free(&mesh);
    printf("triangles %u, lights %u\n", job.scene.triangle_count, job.scene.light_count);
    return job;
}
