// The host's clocks round a kernel that takes far longer to simulate than to run. Each line ends in
// 1 if all is well, and otherwise says what was measured.
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/timeb.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // for ftime

using namespace std::chrono;

enum { TRIES = 30 };

static unsigned *values;
static volatile int *flag;

__global__ void churn(unsigned *values, int steps) {
    unsigned x = threadIdx.x;
    for (int step = 0; step < steps; step++) x = (x ^ x >> 7) * 2654435761u;
    values[threadIdx.x] = x;
}

__global__ void take(long long cycles) {
    for (long long from = clock64(); clock64() - from < cycles;) __nanosleep(100000);
}

__global__ void raise_flag(volatile int *flag) {
    *flag = 1;
}

static void slow_to_simulate(void) {
    churn<<<4, 256>>>(values, 40000);
}

static double by(clockid_t clock) {
    timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static double by_chrono(void) {
    return duration<double, std::milli>(steady_clock::now().time_since_epoch()).count();
}

static double by_timeval(void) {
    timeval now;
    gettimeofday(&now, NULL);
    return now.tv_sec * 1e3 + now.tv_usec / 1e3;
}

static double by_usage(void) {
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

// The milliseconds for which the living threads have been ready to run, but had no core.
static double time_without_core(void) {
    glob_t threads = {};
    double total = 0, nanoseconds;
    glob("/proc/self/task/*/schedstat", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *file = fopen(threads.gl_pathv[i], "r");
        if (file && fscanf(file, "%*f %lf", &nanoseconds) == 1) total += nanoseconds / 1e6;
        if (file) fclose(file);
    }
    globfree(&threads);
    return total;
}

// A busy machine can only add to a time. So the best of some tries counts, and after the first few
// the wait for a core is excused.
template <class Work>
static void expect(const char *what, double (*now)(void), double least, double most, Work work,
                   int strict_tries = 3) {
    double taken = 1e9, excused = 0;
    for (int attempt = 0; attempt < TRIES && taken > most + excused; attempt++) {
        double delayed = time_without_core(), from = now();
        work();
        taken = now() - from;
        excused = attempt < strict_tries ? 0 : std::max(time_without_core() - delayed, 0.0);
    }
    if (taken >= least && taken <= most + excused)
        printf("%s: 1\n", what);
    else
        printf("%s: %g ms, not %g to %g\n", what, taken, least, most);
}

static timespec in_20_ms(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    time.tv_nsec += 20000000;
    if (time.tv_nsec >= 1000000000) time.tv_sec++, time.tv_nsec -= 1000000000;
    return time;
}

// A deadline that is not shifted ends at once if the clocks are behind, and half a minute late if
// they are ahead.
static void deadlines(const char *when) {
    puts(when);
    static std::mutex mutex;
    static std::timed_mutex taken;
    static std::condition_variable never;
    auto waits = [](const char *what, auto work) { expect(what, by_chrono, 19.9, 10000, work); };
    waits("condition, steady", [] {
        std::unique_lock<std::mutex> guard(mutex);
        never.wait_for(guard, 20ms);
    });
    waits("condition, system", [] {
        std::unique_lock<std::mutex> guard(mutex);
        never.wait_until(guard, system_clock::now() + 20ms);
    });
    taken.lock();
    waits("timed lock", [] { std::thread([] { (void)taken.try_lock_for(20ms); }).join(); });
    taken.unlock();
    waits("future", [] {
        std::promise<int> unkept;
        unkept.get_future().wait_for(20ms);
    });
    waits("semaphore", [] {
        sem_t empty;
        sem_init(&empty, 0, 0);
        timespec until = in_20_ms(CLOCK_REALTIME);
        sem_timedwait(&empty, &until);
    });
    waits("absolute sleep", [] {
        timespec until = in_20_ms(CLOCK_MONOTONIC);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    });
    waits("timer", [] {
        int timer = timerfd_create(CLOCK_MONOTONIC, 0);
        itimerspec setting = {{0, 0}, in_20_ms(CLOCK_MONOTONIC)};
        timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL);
        uint64_t count;
        if (read(timer, &count, sizeof count) < 0) perror("timer");
        close(timer);
    });
}

// Another thread takes the core between each reading and call.
static void on_a_busy_core(void) {
    cpu_set_t all, one;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    std::atomic<bool> is_over{false};
    std::thread rival([&] {
        while (!is_over) {
        }
    });
    expect(
        "a busy core", by_chrono, 0, 2,
        [] {
            for (int i = 0; i < 10; i++) sched_yield(), cudaDeviceSynchronize(), sched_yield();
        },
        TRIES);
    is_over = true;
    rival.join();
    sched_setaffinity(0, sizeof all, &all);
}

int main(int argc, char **) {
    cudaEvent_t start, stop;
    float ms;
    cudaMalloc(&values, 4096);
    cudaMallocHost((void **)&flag, sizeof *flag);
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    double began = by_chrono();
    cudaEventRecord(start);
    slow_to_simulate();
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&ms, start, stop);
    if (argc > 1) return printf("%.3f %d\n", ms, by_chrono() > began) < 0;

    auto round_kernel = [=](const char *what, double (*now)(void)) {
        expect(what, now, 0.95 * ms, 1.2 * ms, [] { slow_to_simulate(), cudaDeviceSynchronize(); });
    };
    round_kernel("chrono", by_chrono);
    round_kernel("gettimeofday", by_timeval);
    round_kernel("raw clock", [] { return by(CLOCK_MONOTONIC_RAW); });
    round_kernel("clock", [] { return clock() * 1e3 / CLOCKS_PER_SEC; });
    round_kernel("thread's clock", [] { return by(CLOCK_THREAD_CPUTIME_ID); });
    round_kernel("getrusage", by_usage);
    expect(
        "ftime",
        [] {
            timeb now;
            ftime(&now);
            return now.time * 1e3 + now.millitm;
        },
        ms - 1, 1.2 * ms + 1, [] { slow_to_simulate(), cudaDeviceSynchronize(); });
    expect("launch alone", by_chrono, 0.001, 0.1, slow_to_simulate);
    cudaDeviceSynchronize();
    expect("polling", by_chrono, 0.95 * ms, 1.3 * ms, [] {
        slow_to_simulate();
        while (cudaStreamQuery(0) == cudaErrorNotReady) {
        }
    });
    expect("spinning", by_chrono, 0.95 * ms, ms + 20, [] {
        *flag = 0;
        slow_to_simulate(), raise_flag<<<1, 1>>>(flag);
        while (!*flag) {
        }
    });
    cudaDeviceSynchronize();
    expect("another thread's kernel", by_chrono, 0.95 * ms, ms + 5, [] {
        auto done =
            std::async(std::launch::async, [] { slow_to_simulate(), cudaDeviceSynchronize(); });
        if (done.wait_for(10ms) == std::future_status::timeout) usleep(10000); // to fail the try
    });
    expect("host code beside a kernel", by_chrono, 49, 60, [] {
        take<<<1, 1>>>(99000000);
        for (double from = by_chrono(); by_chrono() < from + 30;) {
        }
        cudaDeviceSynchronize();
    });
    static char *managed;
    const int BYTES = 16 << 20;
    cudaMallocManaged(&managed, BYTES);
    cudaMemset(managed, 0, BYTES);
    cudaDeviceSynchronize();
    expect("managed memory comes back", by_chrono, 2.5, 1000, [] {
        for (int i = 0; i < BYTES; i += 1 << 16) (void)((volatile char *)managed)[i];
    });
    on_a_busy_core();
    deadlines("with the clocks behind");

    expect(
        "time", [] { return time(NULL) * 1e3; }, 5000, 6000,
        [] {
            for (int i = 0; i < 5; i++) take<<<1, 1>>>(1980000000);
            cudaDeviceSynchronize();
        });
    for (int i = 0; i < 30; i++) take<<<1, 1>>>(1980000000);
    cudaDeviceSynchronize();
    deadlines("with the clocks ahead");
}
