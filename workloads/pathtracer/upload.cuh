// Moves a prepared scene to the device.
#pragma once

#include "../common/film.cuh"
#include "job.h"

static Scene upload_scene(const Scene *host) {
    Scene scene = *host;
    scene.nodes = (BvhNode *)device_copy_of(host->nodes, host->node_count, sizeof(BvhNode));
    scene.triangles =
        (Triangle *)device_copy_of(host->triangles, host->triangle_count, sizeof(Triangle));
    scene.shading = (Shading *)device_copy_of(host->shading, host->triangle_count, sizeof(Shading));
    scene.materials =
        (Material *)device_copy_of(host->materials, host->material_count, sizeof(Material));
    scene.lights = (Light *)device_copy_of(host->lights, host->light_count, sizeof(Light));
    return scene;
}
