#include "runtime/core/modules.h"

#include <string.h>

#include "base/demangle.h"
#include "isa/ptx.h"
#include "runtime/core/runtime.h"

enum { MOST_THREAD_REGISTERS = 256 };

static void warn(void *runtime, const char *message) {
    reporting_warn(runtime, message);
}

Module *module_create(Runtime *runtime, IrModule *code) {
    const RunSettings *settings = &runtime->settings;
    SchedOptions options = {.scheduler = settings->scheduler,
                            .marks = settings->marks,
                            .poison = settings->poison,
                            .warn = warn,
                            .context = runtime};
    uint32_t count = code->functions.count;
    Module *module = ARENA_NEW(code->arena, Module, 1);
    *module = (Module){code, sched_load(runtime->device, code, &options),
                       ARENA_NEW(code->arena, Kernel *, count), count};
    return module;
}

Kernel *module_find_kernel(Runtime *runtime, Module *module, const char *symbol) {
    uint32_t index = ir_find_function(module->code, symbol);
    if (index >= module->function_count) return NULL;
    if (module->kernels[index]) return module->kernels[index];
    Arena *arena = module->code->arena;
    const IrFunction *function = module->code->functions.items[index];
    Kernel *kernel = ARENA_NEW(arena, Kernel, 1);
    *kernel = (Kernel){
        .module = module,
        .function = function,
        .name = demangle(arena, symbol),
        .argument_bytes = ir_argument_bytes(function),
        .is_selected = settings_select_kernel(arena, &runtime->settings, symbol),
        .info.max_threads = runtime->device->info.registers_per_sm / MOST_THREAD_REGISTERS,
        .carveout = CARVEOUT_DEFAULT,
    };
    memcpy(kernel->cluster_shape, function->cluster.shape, sizeof kernel->cluster_shape);
    return module->kernels[index] = kernel;
}

bool module_find_variable(Runtime *runtime, const Module *module, const char *symbol,
                          HdAllocation *variable) {
    HdDevice *device = runtime->device;
    return device->variable(device, sched_device_module(module->loaded), symbol, variable);
}

void module_free_variables(Runtime *runtime, const Module *module) {
    if (runtime->settings.diff) return; // which compares them after each later launch
    HdAllocation found;
    bool has_freed_constants = false; // which are one allocation
    VECTOR_EACH (variable, module->code->variables) {
        bool is_constant = variable->space == SPACE_CONST;
        if (is_constant && has_freed_constants) continue;
        has_freed_constants |= is_constant;
        if (module_find_variable(runtime, module, variable->name, &found))
            memory_hand_back(runtime, found.address);
    }
}

// A kernel's carve-out counts before its preference, and that before the device's.
static int carveout_of(const Runtime *runtime, const Kernel *kernel) {
    static const int percentages[] = {[CACHE_ANY] = CARVEOUT_DEFAULT,
                                      [CACHE_MOST_SHARED] = 100,
                                      [CACHE_MOST_L1] = 0,
                                      [CACHE_EQUAL] = 50};
    if (kernel->carveout != CARVEOUT_DEFAULT) return kernel->carveout;
    return percentages[kernel->cache ? kernel->cache : runtime->preferences.cache];
}

static void compile(HdDevice *device, Kernel *kernel) {
    HdKernel *compiled =
        device->kernel(device, sched_device_module(kernel->module->loaded), kernel->function->name);
    ptx_require_capability(kernel->module->code, kernel->function, device->info.name,
                           10 * device->info.compute_major + device->info.compute_minor);
    HdKernelInfo info = device->kernel_info(device, compiled);
    if (info.static_shared_bytes > device->info.shared_per_block)
        ir_refuse(kernel->module->code, kernel->function->origin,
                  "%s declares %u bytes of shared memory, and a block can declare %u", kernel->name,
                  info.static_shared_bytes, device->info.shared_per_block);
    kernel->compiled = compiled;
    kernel->info = info;
    kernel->max_dynamic_shared_bytes = device->info.shared_per_block - info.static_shared_bytes;
}

void kernel_compile(Runtime *runtime, Kernel *kernel) {
    HdDevice *device = runtime->device;
    if (!kernel->compiled) compile(device, kernel);
    device->prefer_carveout(device, kernel->compiled, carveout_of(runtime, kernel));
}

uint32_t kernel_shared_room(const Runtime *runtime, const Kernel *kernel) {
    return runtime->device->info.shared_per_block_opt_in - kernel->info.static_shared_bytes;
}

Status kernel_allow_shared(Runtime *runtime, Kernel *kernel, int bytes) {
    TRY(require_range(runtime, "the dynamic shared memory", bytes, 0,
                      (int)kernel_shared_room(runtime, kernel)));
    kernel->max_dynamic_shared_bytes = (uint32_t)bytes;
    HdDevice *device = runtime->device;
    device->allow_shared(device, kernel->compiled, (uint32_t)bytes);
    return STATUS_OK;
}

// As in CUDA, launch bounds do not count.
static int count_blocks(HdDevice *device, const Kernel *kernel, int threads, size_t shared_bytes) {
    if ((uint32_t)threads > device->info.max_threads_per_block ||
        shared_bytes > kernel->max_dynamic_shared_bytes)
        return 0;
    return (int)device->blocks_per_sm(device, kernel->compiled, (uint32_t)threads,
                                      (uint32_t)shared_bytes);
}

Status kernel_resident_blocks(Runtime *runtime, const Kernel *kernel, int threads,
                              size_t shared_bytes, int *blocks) {
    TRY(require_range(runtime, "the block's size", threads, 1, INT32_MAX));
    *blocks = count_blocks(runtime->device, kernel, threads, shared_bytes);
    return STATUS_OK;
}

Status kernel_spare_shared(Runtime *runtime, const Kernel *kernel, int blocks, int threads,
                           size_t *shared_bytes) {
    HdDevice *device = runtime->device;
    int most;
    TRY(kernel_resident_blocks(runtime, kernel, threads, 0, &most));
    TRY(require_range(runtime, "the number of blocks", blocks, 1, most));
    size_t fits = 0, too_large = (size_t)kernel->max_dynamic_shared_bytes + 1;
    while (fits + 1 < too_large) {
        size_t middle = (fits + too_large) / 2;
        *(count_blocks(device, kernel, threads, middle) >= blocks ? &fits : &too_large) = middle;
    }
    // CUDA's answer forgets what the system reserves for each block.
    *shared_bytes =
        MIN(fits + device->info.shared_reserved_per_block, kernel->max_dynamic_shared_bytes);
    return STATUS_OK;
}
