// The path tracer: one thread for each path. The marks are in path.h.
#include "path.h"
#include "upload.cuh"

__global__ void trace_paths(Scene scene, Batch batch) {
    Path path;
    if (!start_path(&batch, thread_index(), &path)) return;
    Vec3 radiance = follow_path(&scene, path);
    store_quad(&batch.radiance[thread_index()], radiance, 0.0f);
}

static void render_batch(const Batch *batch, void *scene) {
    trace_paths<<<blocks_for(batch->instances, BLOCK_SIZE), BLOCK_SIZE>>>(*(Scene *)scene, *batch);
}

int main(int argc, char **argv) {
    Job job = job_from_arguments(argc, argv, "pathtracer.png");
    Scene scene = upload_scene(&job.scene);
    film_render(&job.picture, job.view, render_batch, &scene);
    return 0;
}
