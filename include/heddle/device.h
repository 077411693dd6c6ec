// The device interface: all that the runtime and the schedulers know of a GPU. The simulator and
// the CUDA driver each implement it. Failures are raised as heddle/error.h describes, and one
// thread uses a device at a time.
//
// A user's scheduler gets one from its job; to open a GPU of your own, see heddle/heddle.h. Heddle
// compiles schedulers itself, so later releases may add members at the end of any struct here.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "heddle/error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct HdDevice HdDevice;
typedef struct HdModule HdModule;
typedef struct HdKernel HdKernel;
struct IrModule;
struct Tensor;
struct Texels;
struct Texture;

// Work in one stream runs in order, and streams are independent. Any small number names one.
typedef uint32_t HdStream;

// A point in a stream. 0 is a point that has always been reached.
typedef uint64_t HdEvent;

enum { HD_DEFAULT_HEAP_BYTES = 8 << 20, HD_DEFAULT_PENDING_LAUNCHES = 2048 };

#define HD_FIRST_CHILD (UINT64_C(1) << 32)

typedef struct {
    char name[64];
    bool is_simulated;
    uint32_t compute_major, compute_minor;
    uint32_t sm_count, clock_khz, memory_clock_khz, memory_bus_bits;
    uint64_t memory_bytes, l2_bytes;
    uint32_t max_threads_per_sm, max_blocks_per_sm, max_threads_per_block, registers_per_sm;
    uint32_t shared_per_sm, shared_per_block, shared_per_block_opt_in, shared_reserved_per_block;
    uint32_t max_cluster_blocks; // 0 on a device that has no thread block clusters
    uint32_t stack_bytes;        // that a thread has for recursion; reserve_stack raises it
} HdDeviceInfo;

typedef enum {
    HD_MEMORY_DEVICE,
    HD_MEMORY_PINNED, // pinned and managed memory have one address on host and device
    HD_MEMORY_MANAGED,
    HD_MEMORY_SCRATCH, // a scheduler's own: no part of the program's results
} HdMemoryKind;

typedef struct {
    HdAddress address;
    uint64_t bytes;
    HdMemoryKind kind;
    const char *name; // a variable's, or what a scheduler called it; may be NULL
} HdAllocation;

typedef enum { HD_HOST_TO_DEVICE, HD_DEVICE_TO_HOST, HD_DEVICE_TO_DEVICE } HdDirection;

// The host's end of a copy.
typedef enum {
    HD_HOST_PAGEABLE,
    HD_HOST_PINNED,
    HD_HOST_STAGED, // a pageable source that may change as soon as the copy is queued
} HdHostMemory;

// `rows` runs of `bytes`. Host memory must stay as it is until the copy has run.
typedef struct {
    HdDirection direction;
    uint64_t to, from; // device addresses or host pointers
    uint64_t bytes, rows, to_pitch, from_pitch;
    HdHostMemory host;
} HdCopy;

// `rows` runs of `bytes`, each filled with copies of `word`. The runs are aligned to the shortest
// part of that which repeats.
typedef struct {
    HdAddress address;
    uint64_t bytes, rows, pitch;
    uint32_t word;
} HdFill;

// A word that a stream writes, or for which it waits until a test passes. Neither needs an SM. The
// tests have CUDA's numbers.
typedef enum {
    HD_SIGNAL_AT_LEAST, // as a signed difference, so that a counter may wrap
    HD_SIGNAL_EQUAL,
    HD_SIGNAL_AND, // these two pass if the result has any bit
    HD_SIGNAL_NOR,
    HD_SIGNAL_WRITE,
} HdSignalKind;

typedef struct {
    HdSignalKind kind;
    HdAddress address;
    uint64_t value;
    uint32_t bytes; // 4 or 8
} HdSignal;

// What a program may say of a range of managed memory.
typedef enum {
    HD_ADVICE_READ_MOSTLY, // host and device may each keep a copy
    HD_ADVICE_KEEP_AT_HOST,
} HdAdvice;

typedef struct {
    uint32_t registers, static_shared_bytes, local_bytes, constant_bytes;
    uint32_t max_threads; // for a block, by launch bounds and registers
} HdKernelInfo;

enum { HD_MAX_COUNTERS = 8 }; // of a scheduler

// What a scheduler says about one of its launches, for the report.
typedef struct {
    const char *coroutine;  // the program's kernel that is being run; NULL for an ordinary launch
    const char *subroutine; // the one that this launch resumes, if it is only one
    uint32_t round;
    const uint32_t *queue_lengths; // for each subroutine, as the host last read them
    uint32_t queue_count;
    uint64_t counts[HD_MAX_COUNTERS]; // what the host loop adds to the scheduler's counters

    // Heddle fills these in.
    const char *const *counter_names; // they outlast the device
    HdAddress counted;                // what kernels add to, or 0
} HdLaunchNote;

// The device copies what this points to, and takes the shape as valid.
typedef struct {
    HdKernel *kernel;
    HdDim grid, block;
    uint32_t dynamic_shared_bytes;
    const void *arguments; // laid out as the kernel's parameters
    uint32_t argument_bytes;
    HdStream stream;
    bool functional; // leave this launch untimed
    HdLaunchNote note;
    HdDim cluster;       // in blocks; zeros for what the kernel declares, which may be no clusters
    bool is_cooperative; // all its blocks must be resident at once
    int32_t priority;    // its stream's: the blocks of a lower number start first
} HdLaunch;

typedef struct {
    const char *name; // see `heddle list`
    double value;
} HdMetric;

// What some of a launch's instructions did: those of one source line, or of one part of a
// coroutine.
typedef struct {
    const char *name; // the file, or the subroutine, or "scheduler"
    uint32_t line;
    uint64_t instructions, thread_instructions, branches, divergent_branches;
    uint64_t warp_cycles; // that warps spent waiting to issue these; 0 when untimed
    uint64_t requests, sectors, shared_wavefronts;
    uint64_t lost_lanes; // that a line's branches kept idle, summed over warp instructions
    uint64_t enabled_instructions; // the thread instructions whose guard is true
    uint64_t excess_sectors;       // of global loads and stores, beyond what their bytes need
    uint64_t local_sectors;
    uint64_t bank_conflicts, atomic_conflicts; // wavefronts that loads and stores, or atomics, add
    uint64_t global_atomics, global_swaps;     // counted by lane; the second are atomicCAS
    uint64_t double_instructions, double_conversions; // the second are from and to float
} HdProfile;

typedef struct {
    const char *kernel; // as the PTX names it
    const HdLaunch *launch;
    uint64_t index; // in the order of launching; from HD_FIRST_CHILD for launches by kernels
    bool timed, completed;
    double start_seconds, end_seconds; // on the device's clock
    uint64_t start_cycle, end_cycle;   // simulator only
    const HdMetric *metrics;
    const HdProfile *lines, *parts;
    uint32_t metric_count, line_count, part_count;
    bool repeated; // it was not run, but given the results of an earlier one that was just the same
    bool sampled;  // its timing is an estimate
    double cycles_error; // which is likely to be off by no more than this share
    const char *file;    // where the kernel is defined; may be NULL
    uint32_t line;
    const HdMetric *counters; // that the policies and the scheduler declare
    uint32_t counter_count;
    uint32_t depth; // 0 if the host launched it, 1 if such a launch did, and so on
} HdLaunchRecord;

typedef enum {
    HD_TRANSFER_TO_DEVICE,
    HD_TRANSFER_TO_HOST,
    HD_TRANSFER_WITHIN_DEVICE,
    HD_TRANSFER_FILL,
    HD_TRANSFER_MIGRATION_TO_DEVICE, // of managed memory, by a prefetch or on first use
    HD_TRANSFER_MIGRATION_TO_HOST,
    HD_TRANSFER_KINDS,
} HdTransferKind;

// A copy, a fill or a migration. Its times are on the same clocks as a launch's.
typedef struct {
    HdTransferKind kind;
    HdStream stream;
    uint64_t bytes;
    bool is_pageable; // its host memory is neither pinned nor managed
    bool is_scratch;  // a scheduler made it, to or from its own memory
    bool timed;
    double start_seconds, end_seconds;
    uint64_t start_cycle, end_cycle; // simulator only
} HdTransferRecord;

typedef enum {
    HD_FAULT_NONE,
    HD_FAULT_ADDRESS,
    HD_FAULT_MISALIGNED,
    HD_FAULT_STACK,
    HD_FAULT_ASSERT,
    HD_FAULT_TRAP,
    HD_FAULT_DEADLOCK,
    HD_FAULT_WATCHDOG,
    HD_FAULT_INTERRUPTED,
    HD_FAULT_FIBER, // a misuse of heddle/fiber.h
    HD_FAULT_RACE,  // which stops the kernel only if it is with a bulk copy or a wgmma
    // The kernel runs on after these.
    HD_FAULT_UNINITIALISED,
    HD_FAULT_BARRIER,    // that only part of a block reaches
    HD_FAULT_COLLECTIVE, // a wrong mask, or a shuffle from a lane that takes no part
    HD_FAULT_OVERRUN,    // of an array, into memory that is there
    HD_FAULT_UNAWAITED,  // a kernel, when the program ended
    HD_FAULT_LEAK,
    HD_FAULT_CHILD, // a launch from the device that failed unnoticed, or has a doubtful argument
} HdFaultKind;

typedef struct {
    HdFaultKind kind;
    bool is_warning;
    const char *message; // whole, with the place and the thread; may have several lines
    const char *kernel, *file;
    uint32_t line;
    HdDim block, thread;
} HdFault;

// Runs on a thread of the device's, and must not use the device. `fault` is what stopped that
// before the function's turn came, if anything did.
typedef void HdHostFunction(void *data, HdFaultKind fault);

// Hears what a device does. Any member may be NULL. What it is given lasts only for the call.
typedef struct {
    void *context;
    void (*launched)(void *context, const HdLaunchRecord *record); // when a launch ends
    void (*faulted)(void *context, const HdFault *fault);
    // Now and then during a long launch. Returning false interrupts it.
    bool (*progress)(void *context, const char *kernel, double fraction_done);
    void (*transferred)(void *context, const HdTransferRecord *record); // once its end is known
} HdListener;

struct HdDevice {
    HdDeviceInfo info;
    HdFaultKind fault; // the one that stopped the device. Waiting then raises HD_ERROR_FAULT.

    void (*close)(HdDevice *device);

    // Returns 0 when there is no room.
    HdAddress (*allocate)(HdDevice *device, uint64_t bytes, HdMemoryKind kind, const char *name);
    // Waits for all work first. Returns false if no allocation starts there.
    bool (*release)(HdDevice *device, HdAddress address);
    // Finds the live allocation, or the variable, that holds an address.
    bool (*find)(HdDevice *device, HdAddress address, HdAllocation *found);
    uint64_t (*free_bytes)(HdDevice *device);

    // `module` must outlive the device. One that was made from a copy of a loaded module names that
    // as `parent`, and shares its variables.
    HdModule *(*load)(HdDevice *device, const struct IrModule *module, HdModule *parent);
    // Compiles on first use, and raises if the kernel holds something that cannot run.
    HdKernel *(*kernel)(HdDevice *device, HdModule *module, const char *name);
    bool (*variable)(HdDevice *device, HdModule *module, const char *name, HdAllocation *found);
    HdKernelInfo (*kernel_info)(HdDevice *device, HdKernel *kernel);
    uint32_t (*blocks_per_sm)(HdDevice *device, HdKernel *kernel, uint32_t threads,
                              uint32_t dynamic_shared_bytes);
    // The clusters of this shape that the whole device holds at once.
    uint32_t (*resident_clusters)(HdDevice *device, HdKernel *kernel, HdDim cluster,
                                  uint32_t threads, uint32_t dynamic_shared_bytes);

    // Gives each thread at least this much call stack, in the kernels that are asked for from now
    // on. The device must be idle.
    void (*reserve_stack)(HdDevice *device, uint32_t bytes);

    // These queue work. The caller has checked the ranges.
    void (*launch)(HdDevice *device, const HdLaunch *launch);
    void (*copy)(HdDevice *device, HdStream stream, const HdCopy *copy);
    void (*fill)(HdDevice *device, HdStream stream, HdAddress address, uint8_t value,
                 uint64_t bytes);
    HdEvent (*record)(HdDevice *device, HdStream stream);
    void (*await)(HdDevice *device, HdStream stream, HdEvent event);

    // The work queued between a call with true and one with false is one launch of a graph. NULL
    // on a device that treats it as any other work.
    void (*mark_graph)(HdDevice *device, bool is_inside);

    // The host is about to compile or allocate for Heddle's own ends. Until more work is queued,
    // the device's clock leaves out idle time. NULL on a device whose clock never sees the host's
    // work.
    void (*pause_clock)(HdDevice *device);

    // These wait, and raise a fault. `finish` returns the event's time on the device's clock.
    double (*finish)(HdDevice *device, HdEvent event);
    void (*synchronize)(HdDevice *device);

    // Reads memory while the device is idle, for tools: it takes no time and touches no cache.
    void (*peek)(HdDevice *device, void *to, HdAddress from, uint64_t bytes);

    // Sets how much kernels may take with malloc, before any has.
    void (*reserve_heap)(HdDevice *device, uint64_t bytes);
    // The percentage of an SM's most shared memory that the kernel's later launches and queries
    // should have; -1 for as much as its blocks can use.
    void (*prefer_carveout)(HdDevice *device, HdKernel *kernel, int percent);

    // These queue work too. A prefetch moves managed memory in the direction given.
    void (*fill_rows)(HdDevice *device, HdStream stream, const HdFill *fill);
    void (*call)(HdDevice *device, HdStream stream, HdHostFunction *function, void *data);
    void (*prefetch)(HdDevice *device, HdStream stream, HdAddress address, uint64_t bytes,
                     HdDirection direction);
    void (*advise)(HdDevice *device, HdAddress address, uint64_t bytes, HdAdvice advice,
                   bool holds);

    // The caller will not name this event again. May be NULL.
    void (*forget)(HdDevice *device, HdEvent event);

    // These do not wait, and raise a fault. A simulated device gets no further by being asked.
    bool (*has_reached)(HdDevice *device, HdEvent event);
    bool (*is_idle)(HdDevice *device, HdStream stream);

    // What the program has set, for kernels that call the runtime API. Limits have CUDA's numbers.
    void (*note_limit)(HdDevice *device, uint32_t limit, uint64_t value);
    void (*allow_shared)(HdDevice *device, HdKernel *kernel, uint32_t bytes);

    // Makes an allocation an array, until it is released. NULL on a device that needs nothing for
    // that. These two return false or 0 when there is no room.
    bool (*create_array)(HdDevice *device, const struct Texels *array);
    // Returns the handle by which kernels name the texture or surface.
    uint64_t (*create_texture)(HdDevice *device, const struct Texture *texture);
    // The work that is queued may still use it.
    void (*destroy_texture)(HdDevice *device, uint64_t handle, bool is_surface);

    // These make a tensor map and change its address, or return false. NULL on a device whose maps
    // are an H100's.
    bool (*encode_tensor)(HdDevice *device, const struct Tensor *tensor, void *map);
    bool (*move_tensor)(HdDevice *device, void *map, HdAddress address);

    // Queues work, as `fill` does.
    void (*signal)(HdDevice *device, HdStream stream, const HdSignal *signal);
    // Frees an allocation once the work that is queued now has ended, and does not wait for that.
    // May be NULL.
    void (*release_later)(HdDevice *device, HdAddress address);
};

// Waits for the work that a stream has now.
static inline void hd_wait(HdDevice *device, HdStream stream) {
    HdEvent end = device->record(device, stream);
    device->finish(device, end);
    if (device->forget) device->forget(device, end);
}

// Copies to the host after the stream's earlier work, and waits for the bytes.
static inline void hd_read(HdDevice *device, HdStream stream, void *to, HdAddress from,
                           uint64_t bytes) {
    HdCopy copy = {HD_DEVICE_TO_HOST, (uintptr_t)to, from, bytes, 1, 0, 0, HD_HOST_PAGEABLE};
    device->copy(device, stream, &copy);
    hd_wait(device, stream);
}

// Copies to the device after the stream's earlier work, and waits until `from` may change.
static inline void hd_write(HdDevice *device, HdStream stream, HdAddress to, const void *from,
                            uint64_t bytes) {
    HdCopy copy = {HD_HOST_TO_DEVICE, to, (uintptr_t)from, bytes, 1, 0, 0, HD_HOST_PAGEABLE};
    device->copy(device, stream, &copy);
    hd_wait(device, stream);
}

#ifdef __cplusplus
}
#endif
