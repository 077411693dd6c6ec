// A scheduler that makes the mistake that its key names.
#include <heddle/scheduler.h>

#ifdef __CUDACC__

extern "C" __global__ void idle(void) {}

#else

static void run(const HdJob *job) {
    uint32_t mistake = job->settings[0];
    HdJobKernel kernel = {"idle", mistake == 0 ? 0 : 32, {0}};
    hd_job_launch(job, &kernel, 0, mistake == 1 ? 1 << 30 : 0, NULL, 0, (HdLaunchNote){0});
    hd_job_run_pass(job, 1, 0, 0, (HdLaunchNote){0});
}

const HdScheduler hd_scheduler = {
    .name = "clumsy", .ptx = hd_scheduler_ptx, .keys = {{"mistake", NULL, 0, 2, 1}}, .run = run};

#endif
