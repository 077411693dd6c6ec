// Runs the path tracer's device code on the host, one path after another.
#pragma once

#include <getopt.h>
#include <stdlib.h>

#include "workloads/pathtracer/job.h"
#include "workloads/pathtracer/mesh.h"
#include "workloads/pathtracer/path.h"

static inline Job job_from_words(const char **words) {
    int count = 0;
    while (words[count]) count++;
    optind = 1;
    return job_from_arguments(count, (char **)words, "unused.png");
}

#define JOB(...) job_from_words((const char *[]){"pathtracer", __VA_ARGS__, NULL})

// Gives each pixel's summed samples, for the caller to free.
static inline Vec3 *render_on_host(const Job *job) {
    Batch batch = {.camera = camera_from(job->view, job->picture.width, job->picture.height)};
    batch.instances = batch.camera.slots;
    batch.radiance = resize(NULL, batch.instances, sizeof(Quad));
    Vec3 *sums = calloc(batch.instances, sizeof *sums);
    for (; batch.first_sample < job->picture.samples; batch.first_sample++) {
        for (uint32_t i = 0; i < batch.instances; i++) {
            Path path;
            if (!start_path(&batch, i, &path)) continue;
            batch.radiance[i] = quad(follow_path(&job->scene, path), 0);
            gather_slot(&batch, i, picture_limit(&job->picture), sums);
        }
    }
    free(batch.radiance);
    return sums;
}
