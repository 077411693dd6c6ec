// The wavefront scheduler's host loop. Each round groups the pool's slots by token and reads the
// counts back. It then starts new instances if over half of the pool is free, and otherwise resumes
// each queue once.
#include "sched/wavefront.h"

#include "sched/builtin.h"

extern const char wavefront_ptx[];

enum { POOL, LAYOUT, COMPACT, QUEUES };
enum { QUEUES_SORT, QUEUES_COUNT };

// Sorting sums the counts of all earlier blocks in each block, so it must have few of them.
enum { SORT_BLOCKS_PER_SM = 4 };

// The counters: two sets of queue lengths, which counting uses in turn, and compaction's pair.
enum { LENGTH_BYTES = 4 * (HD_MAX_TOKENS + 1), COMPACT_BYTES = 8 };

typedef struct {
    const HdJob *job;
    uint32_t capacity, extent; // no slot from `extent` on is in use
    uint32_t started, round;
    HdAddress frames, tokens, queues, counters;
    uint32_t lengths[HD_MAX_TOKENS];
} Wavefront;

HdJobKernel wavefront_kernel(const uint32_t *settings, uint32_t token) {
    return (HdJobKernel){token ? "heddle_wavefront_resume" : "heddle_wavefront_start",
                         WAVEFRONT_THREADS,
                         {[WAVEFRONT_LAYOUT] = settings[LAYOUT], [WAVEFRONT_TOKEN] = token}};
}

static HdLaunchNote note_of(const Wavefront *self, const char *subroutine) {
    return (HdLaunchNote){NULL, subroutine, self->round, self->lengths, self->job->token_count};
}

static HdAddress queue_of(const Wavefront *self, uint32_t token) {
    return self->queues + (uint64_t)token * self->capacity * sizeof(uint32_t);
}

static void run_subroutine(const Wavefront *self, uint32_t token, WavefrontRun run) {
    const HdJob *job = self->job;
    run.frames = self->frames;
    run.tokens = self->tokens;
    HdJobKernel kernel = wavefront_kernel(job->settings, token);
    hd_job_launch(job, &kernel, groups_of(run.count, kernel.threads), 0, &run, sizeof run,
                  note_of(self, job->subroutines[token]));
}

// Fills the free slots of `queue`, or without one those at the end of the pool.
static void start_instances(Wavefront *self, HdAddress queue) {
    uint32_t room = queue ? self->lengths[0] : self->capacity - self->extent;
    uint32_t count = lesser(room, self->job->instance_count - self->started);
    run_subroutine(
        self, 0,
        (WavefrontRun){
            .queue = queue, .count = count, .first_slot = self->extent, .first_id = self->started});
    self->started += count;
    if (!queue) self->extent += count;
}

static uint32_t most_sort_blocks(const HdJob *job) {
    return SORT_BLOCKS_PER_SM * job->device->info.sm_count;
}

static void launch_grouping(const Wavefront *self, const char *name, const WavefrontGroup *group) {
    HdJobKernel kernel = {name, GROUP_THREADS, {0}};
    uint32_t shared_bytes = 4 * (GROUP_WARPS + 1) * (self->job->token_count + 1);
    hd_job_launch(self->job, &kernel, groups_of(self->extent, group->block_slots), shared_bytes,
                  group, sizeof *group, note_of(self, NULL));
}

static void build_queues(Wavefront *self) {
    const HdJob *job = self->job;
    WavefrontGroup group = {.tokens = self->tokens,
                            .queues = self->queues,
                            .lengths = self->counters + self->round % 2 * LENGTH_BYTES,
                            .other = self->counters + (self->round + 1) % 2 * LENGTH_BYTES,
                            .capacity = self->capacity,
                            .extent = self->extent,
                            .block_slots = GROUP_TILE};
    if (job->settings[QUEUES] == QUEUES_COUNT) {
        launch_grouping(self, "heddle_wavefront_count", &group);
    } else {
        uint32_t blocks = most_sort_blocks(job);
        group.other = hd_job_memory(job, "tallies", sizeof(uint32_t) * blocks * job->token_count);
        group.block_slots *= groups_of(self->extent, blocks * GROUP_TILE);
        launch_grouping(self, "heddle_wavefront_tally", &group);
        launch_grouping(self, "heddle_wavefront_scatter", &group);
    }
    hd_read(job->device, job->stream, self->lengths, group.lengths,
            sizeof(uint32_t) * job->token_count);
}

static void compact_pool(Wavefront *self, uint32_t live) {
    const HdJob *job = self->job;
    WavefrontCompact compact = {
        self->frames, self->tokens, queue_of(self, 0), self->counters + 2 * LENGTH_BYTES,
        live,         self->extent};
    self->extent = live;
    if (!live) return;
    job->device->fill(job->device, job->stream, compact.counters, 0, COMPACT_BYTES);
    HdJobKernel find = {"heddle_wavefront_find_holes", WAVEFRONT_THREADS, {0}};
    HdJobKernel fill = {"heddle_wavefront_fill_holes", WAVEFRONT_THREADS, {job->settings[LAYOUT]}};
    hd_job_launch(job, &find, groups_of(live, find.threads), 0, &compact, sizeof compact,
                  note_of(self, NULL));
    hd_job_launch(job, &fill, groups_of(compact.extent - live, fill.threads), 0, &compact,
                  sizeof compact, note_of(self, NULL));
}

// Returns false when all is done.
static bool run_round(Wavefront *self) {
    const HdJob *job = self->job;
    self->round++;
    build_queues(self);
    uint32_t live = self->extent - self->lengths[0];
    if (self->started < job->instance_count && 2 * self->lengths[0] > self->capacity) {
        if (job->settings[COMPACT]) compact_pool(self, live);
        start_instances(self, job->settings[COMPACT] ? 0 : queue_of(self, 0));
        return true;
    }
    for (uint32_t token = 1; token < job->token_count; token++)
        if (self->lengths[token])
            run_subroutine(
                self, token,
                (WavefrontRun){.queue = queue_of(self, token), .count = self->lengths[token]});
    return live > 0;
}

static void run(const HdJob *job) {
    uint32_t capacity = lesser(job->settings[POOL], job->instance_count);
    uint64_t word_bytes = sizeof(uint32_t) * capacity;
    Wavefront self = {
        .job = job,
        .capacity = capacity,
        .frames = hd_job_memory(
            job, "frames", hd_job_pool_bytes(job, HD_IN_GLOBAL, job->settings[LAYOUT], capacity)),
        .tokens = hd_job_memory(job, "tokens", word_bytes),
        .queues = hd_job_memory(job, "queues", word_bytes * job->token_count),
        .counters = hd_job_memory(job, "counters", 2 * LENGTH_BYTES + COMPACT_BYTES),
        .lengths = {capacity},
    };
    if (job->settings[QUEUES] == QUEUES_COUNT)
        job->device->fill(job->device, job->stream, self.counters, 0, 2 * LENGTH_BYTES);
    start_instances(&self, 0);
    while (run_round(&self)) continue;
}

static void defaults(const HdDeviceInfo *device, uint32_t *settings) {
    settings[POOL] = 8 * device->sm_count * device->max_threads_per_sm;
    settings[LAYOUT] = HD_AOS;
    settings[COMPACT] = 0;
    settings[QUEUES] = QUEUES_COUNT;
}

const HdScheduler wavefront_scheduler = {
    .name = "wavefront",
    .description = "a kernel for each subroutine, over queues of frames in global memory",
    .ptx = wavefront_ptx,
    .keys = {[POOL] = {"pool", NULL, 1, 1 << 28, 1},
             [LAYOUT] = {.name = "layout", .choices = layout_names},
             [COMPACT] = {"compact", NULL, 0, 1, 1},
             [QUEUES] = {.name = "queues",
                         .choices = (const char *const[]){"sort", "count", NULL}}},
    .defaults = defaults,
    .run = run,
};
