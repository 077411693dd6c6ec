// Trees of tasks through the queue. The first argument names what to try.
#include <heddle/task_queue.h>
#include <stdlib.h>
#include <string.h>

#include "../../programs/expect.h"

enum { MOST_TASKS = 400 };

// Task t pushes the tasks from children[t] up to children[t + 1].
struct Forest {
    uint32_t children[MOST_TASKS + 1], roots[MOST_TASKS], visits[MOST_TASKS];
};

static Forest *forest;

__global__ void walk(HdQueue queue, HdAtomics atomics, Forest *forest) {
    for (HdWorker worker(queue, atomics); worker.next();) {
        uint32_t first = 0, count = 0;
        if (worker.has_task) {
            atomicAdd(&forest->visits[worker.task], 1);
            first = forest->children[worker.task];
            count = forest->children[worker.task + 1] - first;
        }
        worker.push(count, [=](uint32_t i) { return first + i; });
    }
}

// Each task has from `least` to `most` children until there are `limit` tasks. Returns their count.
static uint32_t grow(uint32_t roots, uint32_t least, uint32_t most, uint32_t limit) {
    uint32_t count = roots;
    memset(forest, 0, sizeof *forest);
    for (uint32_t task = 0; task < count; task++) {
        forest->roots[task] = task;
        forest->children[task] = count;
        uint32_t children = least + rand() % (most - least + 1);
        count = min(limit, count + children);
    }
    forest->children[count] = count;
    return count;
}

// Returns whether it overflowed. If not, each task ran once; if so, none ran twice.
static bool run(uint32_t roots, uint32_t tasks, uint32_t capacity, uint32_t blocks) {
    HdQueue queue;
    EXPECT(hd_queue_create(&queue, capacity) == cudaSuccess);
    EXPECT(hd_queue_start(queue, forest->roots, roots, 0) == cudaSuccess);
    HdAtomics atomics = rand() % 4 ? HD_ATOMIC_PER_WARP : HD_ATOMIC_PER_THREAD;
    walk<<<blocks, 32 << rand() % 2>>>(queue, atomics, forest);
    cudaError_t status = hd_queue_check(queue, 0);
    bool overflowed = status == cudaErrorMemoryAllocation;
    EXPECT(overflowed || status == cudaSuccess);
    for (uint32_t task = 0; task < MOST_TASKS; task++)
        EXPECT(forest->visits[task] == (task < tasks) || (overflowed && !forest->visits[task]));
    hd_queue_destroy(queue);
    return overflowed;
}

static void run_many(uint32_t count) {
    uint32_t overflows = 0, wrapped = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t blocks = 1 + rand() % 3, tiny = 1 << rand() % 4;
        if (i % 10 == 0) {
            EXPECT(!run(0, grow(0, 0, 0, 0), tiny, blocks));
        } else if (i % 10 == 1) {
            uint32_t length = i == 1 ? MOST_TASKS : 12;
            EXPECT(!run(1, grow(1, 1, 1, length), 1, blocks));
        } else if (i % 10 < 5) {
            uint32_t roots = 1 + rand() % 40, tasks = grow(roots, 0, 5, MOST_TASKS);
            EXPECT(!run(roots, tasks, tasks, blocks));
        } else {
            uint32_t tasks = grow(1, 1, 8, 20 + rand() % 60);
            bool overflowed = run(1, tasks, tiny, blocks);
            overflows += overflowed;
            wrapped += !overflowed;
        }
    }
    // Both ends of a tiny ring must have been seen.
    EXPECT(overflows > 0 && wrapped > 0);
    EXPECT(run(2, grow(2, 0, 0, 2), 1, 1));
}

// The count of unfinished tasks never falls, so the test for the end never passes.
__global__ void never_finish(HdQueue queue) {
    for (HdWorker worker(queue); worker.next();) worker.has_task = false;
}

__global__ void meet(uint32_t *arrived) {
    if (threadIdx.x == 0) atomicAdd(arrived, 1);
    while (*(volatile uint32_t *)arrived < gridDim.x) continue; // the waiting line
}

__global__ void bystander(void) {}

// Prints the share of a resident queue's time for which another stream's kernel had to wait.
static void share_the_chip(HdQueue queue, uint32_t percent) {
    cudaStream_t streams[2];
    cudaEvent_t start, ends[2];
    float milliseconds[2];
    uint32_t blocks;
    grow(1, 1, 1, 40);
    hd_resident_blocks(&blocks, (const void *)walk, 256, 0, percent);
    hd_queue_start(queue, forest->roots, 1, 0);
    cudaEventCreate(&start);
    cudaEventRecord(start);
    for (int i = 0; i < 2; i++) {
        cudaStreamCreate(&streams[i]);
        cudaEventCreate(&ends[i]);
        if (i == 0) walk<<<blocks, 256, 0, streams[i]>>>(queue, HD_ATOMIC_PER_WARP, forest);
        if (i == 1) bystander<<<1, 256, 0, streams[i]>>>();
        cudaEventRecord(ends[i], streams[i]);
    }
    cudaDeviceSynchronize();
    for (int i = 0; i < 2; i++) cudaEventElapsedTime(&milliseconds[i], start, ends[i]);
    printf("%.2f\n", milliseconds[1] / milliseconds[0]);
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    uint32_t number = atoi(argv[2]), blocks;
    HdQueue queue;
    forest = managed_array<Forest>(1);
    hd_queue_create(&queue, 64);
    srand(number);
    if (!strcmp(argv[1], "many")) run_many(100);
    if (!strcmp(argv[1], "share")) share_the_chip(queue, number);
    if (!strcmp(argv[1], "broken")) {
        hd_queue_start(queue, forest->roots, 1, 0);
        never_finish<<<2, 32>>>(queue);
    }
    if (!strcmp(argv[1], "oversized")) {
        hd_resident_blocks(&blocks, (const void *)meet, 256, 0, 100);
        meet<<<blocks + number, 256>>>(forest->visits);
    }
    return verdict();
}
