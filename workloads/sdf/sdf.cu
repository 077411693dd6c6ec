// The distance-field renderer: one thread for each path. The marks are in march.h.
#include "../common/film.cuh"
#include "march.h"

__global__ void march_paths(Batch batch, uint32_t bounces) {
    Ray ray;
    Random random;
    if (!camera_ray(&batch, thread_index(), &ray, &random)) return;
    Vec3 radiance = follow_ray(ray, random, bounces);
    store_quad(&batch.radiance[thread_index()], radiance, 0.0f);
}

static void render_batch(const Batch *batch, void *bounces) {
    march_paths<<<blocks_for(batch->instances, BLOCK_SIZE), BLOCK_SIZE>>>(*batch,
                                                                          *(uint32_t *)bounces);
}

int main(int argc, char **argv) {
    Options options = {};
    Picture picture;
    uint32_t bounces = 6;
    picture_options(&options, &picture, "sdf.png");
    option_number(&options, "bounces", &bounces, 0, 255, "Most bounces in a path");
    options_parse(&options, argc, argv);
    film_render(&picture, field_view(), render_batch, &bounces);
    return 0;
}
