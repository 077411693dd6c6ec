// The path tracer split by hand. A bounce takes two launches: one shades hits, with each warp on
// one kind of material, and one traces the shadow rays and next rays that shading made. Queue
// lengths stay on the device, so the host never waits. A path's light is summed in the same order
// as in pathtracer/path.h, so the picture has the same bits.
#include "../pathtracer/upload.cuh"
#include "queues.cuh"

typedef struct {
    PathQueue paths, next_paths;
    ShadowQueue shadows;
    HitQueue hits;
    Lengths *lengths; // of this bounce; those of the next follow
    Quad *radiance;
    uint32_t bounce;
} Wave;

DEVICE void add_light(const Wave *wave, uint32_t instance, Vec3 gain) {
    Quad sum = wave->radiance[instance];
    store_quad(&wave->radiance[instance], add(sum.xyz, gain), sum.w);
}

// Records what a ray hits, and gives the bin in which it belongs.
DEVICE uint32_t trace_path(const Scene *scene, const Wave *wave, Ray ray, uint32_t place) {
    Hit hit = nearest_hit(scene, ray);
    if (hit.triangle == NO_TRIANGLE) return scene->has_sky ? MISSED : NO_BIN;
    store_quad(&wave->hits.hits[place], vec3(hit.u, hit.v, hit.distance), float_of(hit.triangle));
    return kind_of(facet_of(scene, hit.triangle));
}

DEVICE void trace_shadow(const Scene *scene, const Wave *wave, uint32_t place) {
    Quad origin = load_quad(&wave->shadows.origin_reach[place]);
    Quad direction = load_quad(&wave->shadows.direction_instance[place]);
    Ray ray = {origin.xyz, direction.xyz};
    if (!is_blocked(scene, ray, origin.w))
        add_light(wave, bits_of(direction.w), load_quad(&wave->shadows.gain[place]).xyz);
}

// A batch is a whole number of warps, so no warp is cut short.
__global__ void trace_camera_rays(Scene scene, Wave wave, Batch batch) {
    uint32_t instance = thread_index(), bin = NO_BIN;
    if (instance >= batch.instances) return;
    Path path;
    if (start_path(&batch, instance, &path)) {
        store_quad(&wave.radiance[instance], splat(0.0f), 0.0f);
        store_path(&wave.paths, instance, &path, instance);
        bin = trace_path(&scene, &wave, path.ray, instance);
    }
    append_to_bin(&wave.hits, wave.lengths, bin, instance);
}

// Shadow rays come last: they are shorter, and so fill the launch's tail better.
__global__ void trace_rays(Scene scene, Wave wave) {
    uint32_t paths = (uint32_t)wave.lengths->paths_shadows,
             shadows = (uint32_t)(wave.lengths->paths_shadows >> 32);
    uint32_t path_work = warps_for(paths), all_work = path_work + warps_for(shadows);
    for (uint32_t work = warp_index(); work < all_work; work = claim_work(wave.lengths)) {
        if (work < path_work) {
            uint32_t place = work * WARP_SIZE + lane_index(), bin = NO_BIN;
            if (place < paths) {
                Ray ray = {load_quad(&wave.paths.origin_density[place]).xyz,
                           load_quad(&wave.paths.direction_instance[place]).xyz};
                bin = trace_path(&scene, &wave, ray, place);
            }
            append_to_bin(&wave.hits, wave.lengths, bin, place);
        } else {
            uint32_t place = (work - path_work) * WARP_SIZE + lane_index();
            if (place < shadows) trace_shadow(&scene, &wave, place);
        }
    }
}

DEVICE void shade_miss(const Scene *scene, const Wave *wave, uint32_t place) {
    uint32_t instance;
    Path path = load_path(&wave->paths, place, wave->bounce, &instance);
    add_light(wave, instance, light_from_sky(scene, &path));
}

// The whole warp calls this. Shading comes before the shadow ray, which is then traced only if the
// light would count.
DEVICE void shade_hit(const Scene *scene, const Wave *wave, bool has_hit, uint32_t place) {
    Path path;
    Ray shadow;
    Vec3 gain = splat(0.0f);
    float reach;
    uint32_t instance;
    bool goes_on = false;
    if (has_hit) {
        path = load_path(&wave->paths, place, wave->bounce, &instance);
        Quad found = load_quad(&wave->hits.hits[place]);
        Hit hit = {bits_of(found.w), found.xyz.x, found.xyz.y, found.xyz.z};
        Facet facet = facet_of(scene, hit.triangle);
        if (facet.tag & TAG_EMITS)
            add_light(wave, instance, light_from_hit(scene, &path, facet, hit.distance));
        if (path.bounce < scene->bounces) {
            path.ray.origin = hit_point(path.ray, hit);
            LightSample light = sample_light(scene, &path, facet, &shadow, &reach);
            goes_on = shade_surface(scene, &path, hit, light, &gain);
        }
    }
    bool has_shadow = largest(gain) > 0.0f;
    Places places = reserve_rays(wave->lengths + 1, goes_on, has_shadow);
    if (goes_on) store_path(&wave->next_paths, places.path, &path, instance);
    if (has_shadow) {
        store_quad(&wave->shadows.origin_reach[places.shadow], shadow.origin, reach);
        store_quad(&wave->shadows.direction_instance[places.shadow], shadow.direction,
                   float_of(instance));
        store_quad(&wave->shadows.gain[places.shadow], gain, 0.0f);
    }
}

// The bins lie end to end, each padded to whole warps, and warps stride through them.
__global__ void shade(Scene scene, Wave wave) {
    uint32_t own_length = lane_index() < BINS ? wave.lengths->bins[lane_index()].value : 0;
    uint32_t work = warp_index();
    NO_UNROLL
    for (uint32_t bin = 0; bin < BINS; bin++) {
        uint32_t length = __shfl_sync(ALL_LANES, own_length, bin);
        for (; work < warps_for(length); work += warp_count()) {
            uint32_t index = work * WARP_SIZE + lane_index();
            uint32_t place = index < length ? wave.hits.bins[bin * wave.hits.capacity + index] : 0;
            if (bin != MISSED)
                shade_hit(&scene, &wave, index < length, place);
            else if (index < length)
                shade_miss(&scene, &wave, place);
        }
        work -= warps_for(length);
    }
}

typedef struct {
    Scene scene;
    Wave first_wave;
    uint32_t trace_blocks, shade_blocks; // as many as the GPU holds at once
} Renderer;

static uint32_t resident_blocks(void (*kernel)(Scene, Wave)) {
    int multiprocessors, blocks_each;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, kernel, BLOCK_SIZE, 0));
    return multiprocessors * blocks_each;
}

static void allocate_queues(Wave *wave, uint32_t capacity) {
    Quad **arrays[] = {&wave->paths.origin_density,
                       &wave->paths.direction_instance,
                       &wave->paths.throughput_random,
                       &wave->next_paths.origin_density,
                       &wave->next_paths.direction_instance,
                       &wave->next_paths.throughput_random,
                       &wave->shadows.origin_reach,
                       &wave->shadows.direction_instance,
                       &wave->shadows.gain,
                       &wave->hits.hits};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = (Quad *)device_allocate(capacity, sizeof(Quad));
    wave->hits.bins = (uint32_t *)device_allocate((size_t)BINS * capacity, sizeof(uint32_t));
    wave->hits.capacity = capacity;
}

static void render_batch(const Batch *batch, void *context) {
    Renderer *renderer = (Renderer *)context;
    if (batch->first_sample == 0) allocate_queues(&renderer->first_wave, batch->instances);
    Scene scene = renderer->scene;
    Wave wave = renderer->first_wave;
    wave.radiance = batch->radiance;
    CHECK(cudaMemsetAsync(wave.lengths, 0, (scene.bounces + 1) * sizeof(Lengths)));

    trace_camera_rays<<<blocks_for(batch->instances, BLOCK_SIZE), BLOCK_SIZE>>>(scene, wave,
                                                                                *batch);
    shade<<<renderer->shade_blocks, BLOCK_SIZE>>>(scene, wave);
    while (wave.bounce < scene.bounces) {
        PathQueue spent = wave.paths;
        wave.paths = wave.next_paths;
        wave.next_paths = spent;
        wave.lengths++;
        wave.bounce++;
        trace_rays<<<renderer->trace_blocks, BLOCK_SIZE>>>(scene, wave);
        shade<<<renderer->shade_blocks, BLOCK_SIZE>>>(scene, wave);
    }
}

int main(int argc, char **argv) {
    Job job = job_from_arguments(argc, argv, "pathtracer-split.png");
    Renderer renderer = {
        upload_scene(&job.scene), {}, resident_blocks(trace_rays), resident_blocks(shade)};
    renderer.first_wave.lengths =
        (Lengths *)device_allocate(job.scene.bounces + 1, sizeof(Lengths));
    film_render(&job.picture, job.view, render_batch, &renderer);
    return 0;
}
