// What the parts of the CUDA back end share.
#pragma once

#include "base/map.h"
#include "device/cuda/cuda_device.h"
#include "device/cuda/driver.h"
#include "device/layout.h"
#include "isa/ir.h"

// A recorded point. Once it is reached, only its time is kept.
typedef struct {
    CuEvent event;     // NULL by then
    double seconds;    // until then, minus the time that had been skipped when it was recorded
    bool is_forgotten; // so it goes once it is reached
} Point;

// A launch that the listener has yet to hear of.
typedef struct {
    Arena *arena;
    HdLaunch launch;
    HdEvent start, end;
} PendingLaunch;

typedef struct {
    HdDevice device;
    Arena *arena;
    CudaOptions options;
    Driver driver;
    int ordinal;
    CuContext context;
    const char *fault_message;

    Heap heaps[HEAP_COUNT];
    size_t granule;                 // of physical pages
    OrderedMap mappings;            // of those pages: an AddressRange at each address
    OrderedMap managed;             // an HdAllocation at each address that the driver chose
    OrderedMap arrays;              // the driver's, by the address of what each mirrors
    VECTOR(AddressRange) constants; // the master copies of constant variables
    uint64_t constant_writes;       // how often one of those was written
    AddressRange backup;            // holds memory as it was before a repeated launch

    VECTOR(CuModule) binaries;
    uint32_t stack_bytes; // for each thread; 0 for the driver's default
    VECTOR(CuStream) streams;
    CuStream own_stream; // for work that is not the program's
    OrderedMap points;   // by their events, which count up from 1
    HdEvent last_point, first_unreached;
    VECTOR(CuEvent) spare_events;
    Point anchor;           // the latest point reached, with its event and its raw time
    double skipped_seconds; // that the device's clock leaves out: repeats and pauses
    HdEvent paused;         // the first of the points that began a pause; 0 if there is none
    VECTOR(PendingLaunch) pending;
    uint32_t first_pending;
    uint64_t launch_count; // reported so far
} Gpu;

// A constant variable that a kernel reads: its copy in the kernel's binary, and its master copy.
typedef struct {
    HdAddress own;
    AddressRange master;
} ConstantCopy;

struct HdKernel {
    const IrFunction *source;
    const HdModule *module;
    uint32_t allowed_shared_bytes; // dynamic; NONE until the program sets that
    CuFunction function;
    HdKernelInfo info;
    VECTOR(ConstantCopy) constants;
    uint64_t constant_writes; // Gpu.constant_writes when they were last refreshed
    HdEvent refreshed;
    int carveout;   // as the driver has it
    bool runs_once; // it prints or allocates, which cannot be undone
};

// Makes the device's context current on this thread.
Gpu *gpu_enter(HdDevice *device);

// Returns whether a call succeeded. A device's fault is noted, and any other failure raised.
bool gpu_check(Gpu *gpu, CuResult result, const char *call);
#define GPU_CALL(gpu, member, ...) gpu_check(gpu, (gpu)->driver.member(__VA_ARGS__), #member)

// HD_FAULT_NONE for a result that is no fault.
HdFaultKind gpu_fault_kind(CuResult result);

// For work that must not be dropped, as freeing and waiting are once the process is exiting.
void gpu_require_driver(void);

uint32_t gpu_attribute(Gpu *gpu, int attribute);

// Each of these fills in its members of the HdDevice.
void gpu_open_memory(Gpu *gpu);
void gpu_open_modules(Gpu *gpu);
void gpu_open_streams(Gpu *gpu);
void gpu_open_arrays(Gpu *gpu);
void gpu_open_tensor_maps(Gpu *gpu);
void gpu_close_arrays(Gpu *gpu);
void gpu_close_memory(Gpu *gpu);
void gpu_close_streams(Gpu *gpu);

VariableAllocator gpu_allocate; // its context is the Gpu

// Copies at once, outside the program's streams.
void gpu_copy_now(Gpu *gpu, HdAddress to, HdAddress from, uint64_t bytes);

// Copies all allocations to the backup, or back from it.
void gpu_save_memory(Gpu *gpu);
void gpu_restore_memory(Gpu *gpu);

typedef struct {
    HdAddress address;
    uint64_t bytes, count, pitch;
} Rows;

// These follow a write to device memory, and come before a read, since it may be an array's.
void gpu_update_arrays(Gpu *gpu, Rows rows, CuStream stream);
void gpu_read_surfaces(Gpu *gpu, Rows rows, CuStream stream);
// Destroys the array that mirrors this allocation, if one does.
void gpu_release_array(Gpu *gpu, HdAddress address);

CuStream gpu_stream(Gpu *gpu, HdStream stream);

// A point that has not been forgotten, and its time once it has been reached.
Point *gpu_point(const Gpu *gpu, HdEvent event);
double gpu_seconds(const Gpu *gpu, HdEvent event);
void gpu_forget(Gpu *gpu, HdEvent event);

// Notes the points that have been reached, and reports the launches that have ended.
void gpu_poll(Gpu *gpu);

void gpu_launch(HdDevice *device, const HdLaunch *given);
void gpu_report_launches(Gpu *gpu);
