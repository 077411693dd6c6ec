// Modules and kernels. Variables live in the heap, and each kernel is compiled alone on first use.
// Its binary holds copies of the constants that it reads, which a launch refreshes.
#include <string.h>

#include "base/draft.h"
#include "base/error.h"
#include "device/cuda/device_library.h"
#include "device/cuda/extract.h"
#include "device/cuda/gpu.h"
#include "device/cuda/targets.h"
#include "isa/fiber.h"
#include "isa/machine.h"
#include "isa/ptx.h"

// The driver's default of 1 KiB is soon used up by a recursion that the simulator runs.
enum { RECURSION_STACK_BYTES = 8192 };

// A kernel's copy in the binary of another, which launches it.
typedef struct {
    uint32_t index;
    CuFunction function;
} Child;

struct HdModule {
    const IrModule *ir;
    Layout layout;
    HdKernel **kernels; // for each function
    VECTOR(Child) children;
};

static void initialise_variable(Gpu *gpu, const HdModule *module, uint32_t index) {
    const IrVariable *variable = &module->ir->variables.items[index];
    HdAddress address = layout_address(module->layout, module->ir, index);
    if (variable->initial)
        gpu_copy_now(gpu, address, (uintptr_t)variable->initial, variable->size);
    else if (variable->size)
        GPU_CALL(gpu, fill, address, 0, variable->size, gpu->own_stream);
    VECTOR_EACH (relocation, variable->relocations) {
        Operand target = relocation->target;
        uint64_t value = FUNCTION_BASE + target.index;
        if (target.kind == OPERAND_VARIABLE) {
            Space space = module->ir->variables.items[target.index].space;
            if (space == SPACE_SHARED || (space == SPACE_CONST && !relocation->generic))
                fail_input("%s starts with an address that only one kernel's binary would know",
                           variable->name);
            value = layout_address(module->layout, module->ir, target.index) + target.value;
        }
        GPU_CALL(gpu, copy, address + relocation->offset, (uintptr_t)&value, sizeof value,
                 gpu->own_stream);
    }
}

static HdModule *load(HdDevice *device, const IrModule *ir, HdModule *parent) {
    Gpu *gpu = gpu_enter(device);
    HdModule *module = ARENA_NEW(gpu->arena, HdModule, 1);
    uint32_t inherited = parent ? parent->ir->variables.count : 0;
    Layout before = parent ? parent->layout : (Layout){0};
    Layout layout = layout_variables(gpu->arena, ir, before, inherited, gpu_allocate, gpu);
    *module =
        (HdModule){ir, layout, .kernels = ARENA_NEW(gpu->arena, HdKernel *, ir->functions.count)};
    if (layout.bank != before.bank)
        VECTOR_PUSH(gpu->arena, gpu->constants, (AddressRange){layout.bank, layout.bank_bytes});
    for (uint32_t i = inherited; i < ir->variables.count; i++)
        if (ir->variables.items[i].space != SPACE_SHARED) initialise_variable(gpu, module, i);
    GPU_CALL(gpu, stream_finish, gpu->own_stream);
    return module;
}

static bool find_variable(HdDevice *device, HdModule *module, const char *name,
                          HdAllocation *found) {
    (void)device;
    return layout_find(module->layout, module->ir, name, found);
}

// What the user can do about a driver that compiles no PTX of ours, or NULL for any other result.
static const char *remedy_for(CuResult result) {
    switch (result) {
    case CU_NO_JIT_COMPILER:
        return "install its PTX compiler, libnvidia-ptxjitcompiler.so.1, which containers often "
               "lack";
    case CU_JIT_DISABLED: return "unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT";
    case CU_PTX_TOO_NEW: return "update the driver";
    default: return NULL;
    }
}

// The linker holds the image until it is destroyed.
static CuResult link_and_load(const Driver *driver, CuLink link, const char *text,
                              const char *library, CuModule *binary) {
    void *image = NULL;
    size_t bytes;
    CuResult result = driver->link_add(link, CU_LINK_PTX, (void *)text, strlen(text) + 1, "kernel",
                                       0, NULL, NULL);
    if (result == CU_OK)
        result = driver->link_add_file(link, CU_LINK_LIBRARY, library, 0, NULL, NULL);
    if (result == CU_OK) result = driver->link_complete(link, &image, &bytes);
    if (result == CU_OK) result = driver->module_load(binary, image, 0, NULL, NULL);
    driver->link_destroy(link);
    return result;
}

// Returns NULL on a device that has faulted.
static CuModule compile(Gpu *gpu, const Extract *extract, const char *kernel) {
    IrModule *module = extract->module;
    const char *library =
        extract->calls_runtime ? device_library_find(module->arena, kernel) : NULL;
    fit_to_target(module, 10 * gpu->device.info.compute_major + gpu->device.info.compute_minor);
    Draft draft;
    draft_begin(&draft);
    ptx_print(draft.out, module);
    const char *text = draft_finish(module->arena, &draft);
    char log[2048] = "";
    int options[] = {CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)sizeof log};
    CuModule binary = NULL;
    CuLink link = NULL;
    CuResult result =
        library ? gpu->driver.link_create(COUNT_OF(options), options, values, &link)
                : gpu->driver.module_load(&binary, text, COUNT_OF(options), options, values);
    if (library && result == CU_OK)
        result = link_and_load(&gpu->driver, link, text, library, &binary);
    if (remedy_for(result))
        hd_fail(HD_ERROR_NO_GPU, "the GPU's driver cannot compile %s (%s); %s", kernel,
                driver_explain(&gpu->driver, result), remedy_for(result));
    if (result != CU_OK && log[0])
        fail_input("the GPU's driver cannot compile %s: %s", kernel, log);
    if (!gpu_check(gpu, result, "module_load")) return NULL;
    VECTOR_PUSH(gpu->arena, gpu->binaries, binary);
    return binary;
}

static uint32_t function_attribute(Gpu *gpu, const HdKernel *kernel, int attribute) {
    int value = 0;
    GPU_CALL(gpu, function_attribute, &value, attribute, kernel->function);
    return (uint32_t)value;
}

static void describe_kernel(Gpu *gpu, HdKernel *kernel) {
    kernel->info = (HdKernelInfo){
        .registers = function_attribute(gpu, kernel, CU_FUNCTION_REGISTERS),
        .static_shared_bytes = function_attribute(gpu, kernel, CU_FUNCTION_SHARED_BYTES),
        .local_bytes = function_attribute(gpu, kernel, CU_FUNCTION_LOCAL_BYTES),
        .constant_bytes = function_attribute(gpu, kernel, CU_FUNCTION_CONSTANT_BYTES),
        .max_threads = function_attribute(gpu, kernel, CU_FUNCTION_MAX_THREADS),
    };
    // The runtime applies the program's own limit, and schedulers may use all there is.
    uint32_t room = gpu->device.info.shared_per_block_opt_in - kernel->info.static_shared_bytes;
    GPU_CALL(gpu, function_set, kernel->function, CU_FUNCTION_MAX_DYNAMIC_SHARED, (int)room);
    if (gpu->device.info.max_cluster_blocks)
        GPU_CALL(gpu, function_set, kernel->function, CU_FUNCTION_ALLOWS_LARGE_CLUSTERS, 1);
}

// A launch from the device meets no runtime of ours, so the driver has to apply the limit.
static void limit_children(Gpu *gpu, const HdModule *module) {
    VECTOR_EACH (child, module->children) {
        const HdKernel *kernel = module->kernels[child->index];
        if (kernel && kernel->allowed_shared_bytes != NONE)
            GPU_CALL(gpu, function_set, child->function, CU_FUNCTION_MAX_DYNAMIC_SHARED,
                     (int)kernel->allowed_shared_bytes);
    }
}

static void allow_shared(HdDevice *device, HdKernel *kernel, uint32_t bytes) {
    kernel->allowed_shared_bytes = bytes;
    limit_children(gpu_enter(device), kernel->module);
}

// As on the simulator, the stack only grows.
static void grow_stack(HdDevice *device, uint32_t bytes) {
    Gpu *gpu = gpu_enter(device);
    if (bytes > gpu->stack_bytes && GPU_CALL(gpu, context_limit, CU_LIMIT_STACK_BYTES, bytes))
        gpu->stack_bytes = bytes;
}

// A coroutine's calls can take more than the ones that a program has reckoned with.
static void reserve_stack(HdDevice *device, uint32_t bytes) {
    device->info.stack_bytes = MAX(device->info.stack_bytes, 2 * bytes);
    grow_stack(device, bytes);
}

static void reserve_heap(HdDevice *device, uint64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    GPU_CALL(gpu, context_limit, CU_LIMIT_HEAP_BYTES, bytes);
}

// The other limits that a GPU needs have calls of their own.
static void note_limit(HdDevice *device, uint32_t limit, uint64_t value) {
    Gpu *gpu = gpu_enter(device);
    if (limit == CU_LIMIT_PENDING_LAUNCHES) GPU_CALL(gpu, context_limit, (int)limit, value);
}

static void prefer_carveout(HdDevice *device, HdKernel *kernel, int percent) {
    if (percent == kernel->carveout) return;
    Gpu *gpu = gpu_enter(device);
    GPU_CALL(gpu, function_set, kernel->function, CU_FUNCTION_CARVEOUT, percent);
    kernel->carveout = percent;
}

static HdKernel *build_kernel(Gpu *gpu, HdModule *module, uint32_t index) {
    const IrFunction *source = module->ir->functions.items[index];
    gpu_require_driver();
    ptx_require_supported(module->ir, source);
    if (!gpu->device.info.max_cluster_blocks)
        ptx_refuse_clusters(module->ir, source, "which this GPU does not have");
    const Inst *fiber = fiber_find(module->ir, source);
    if (fiber)
        ir_refuse(module->ir, fiber->origin,
                  "this kernel uses heddle/fiber.h, and no real GPU has fibers; simulate it, with "
                  "--device sim --gpu h100-fiber");
    gpu->device.pause_clock(&gpu->device);
    Arena *scratch = arena_child(gpu->arena);
    Extract extract = extract_kernel(scratch, module->ir, index, module->layout.addresses);
    CuModule binary = compile(gpu, &extract, source->name);
    if (!binary) hd_fail(HD_ERROR_FAULT, "%s", gpu->fault_message);
    HdKernel *kernel = ARENA_NEW(gpu->arena, HdKernel, 1);
    *kernel = (HdKernel){.source = source,
                         .module = module,
                         .allowed_shared_bytes = NONE,
                         .runs_once = extract.uses_services,
                         .constant_writes = UINT64_MAX,
                         .carveout = -1};
    GPU_CALL(gpu, module_function, &kernel->function, binary,
             ptx_identifier(scratch, source->name));
    describe_kernel(gpu, kernel);
    VECTOR_EACH (each, extract.children) {
        Child child = {.index = *each};
        GPU_CALL(gpu, module_function, &child.function, binary,
                 ptx_identifier(scratch, module->ir->functions.items[*each]->name));
        if (*each != index) VECTOR_PUSH(gpu->arena, module->children, child);
    }
    limit_children(gpu, module);
    VECTOR_EACH (constant, extract.constants) {
        const IrVariable *variable = &module->ir->variables.items[*constant];
        ConstantCopy copy = {
            .master = {layout_address(module->layout, module->ir, *constant), variable->size}};
        GPU_CALL(gpu, module_variable, &copy.own, NULL, binary,
                 ptx_identifier(scratch, variable->name));
        if (variable->size) VECTOR_PUSH(gpu->arena, kernel->constants, copy);
    }
    if (extract.may_recurse) grow_stack(&gpu->device, RECURSION_STACK_BYTES);
    arena_destroy(scratch);
    return kernel;
}

static HdKernel *find_kernel(HdDevice *device, HdModule *module, const char *name) {
    uint32_t index = ir_find_function(module->ir, name);
    const IrFunction *function = index == NONE ? NULL : module->ir->functions.items[index];
    if (!function || !function->is_kernel || !function->blocks.count)
        fail_input("there is no kernel %s", name);
    if (!module->kernels[index])
        module->kernels[index] = build_kernel(gpu_enter(device), module, index);
    return module->kernels[index];
}

static HdKernelInfo kernel_info(HdDevice *device, HdKernel *kernel) {
    (void)device;
    return kernel->info;
}

static uint32_t blocks_per_sm(HdDevice *device, HdKernel *kernel, uint32_t threads,
                              uint32_t dynamic_shared_bytes) {
    Gpu *gpu = gpu_enter(device);
    int blocks = 0;
    if (threads && threads <= device->info.max_threads_per_block)
        GPU_CALL(gpu, occupancy, &blocks, kernel->function, (int)threads, dynamic_shared_bytes);
    return (uint32_t)blocks;
}

static uint32_t resident_clusters(HdDevice *device, HdKernel *kernel, HdDim cluster,
                                  uint32_t threads, uint32_t dynamic_shared_bytes) {
    Gpu *gpu = gpu_enter(device);
    CuLaunchAttribute attribute = {CU_LAUNCH_CLUSTER, .cluster = cluster};
    CuLaunch launch = {cluster, {threads, 1, 1}, dynamic_shared_bytes, NULL, &attribute, 1};
    int clusters = 0;
    GPU_CALL(gpu, cluster_occupancy, &clusters, kernel->function, &launch);
    return (uint32_t)clusters;
}

void gpu_open_modules(Gpu *gpu) {
    HdDevice *device = &gpu->device;
    device->load = load;
    device->kernel = find_kernel;
    device->variable = find_variable;
    device->kernel_info = kernel_info;
    device->info.stack_bytes = RECURSION_STACK_BYTES;
    device->reserve_stack = reserve_stack;
    device->reserve_heap = reserve_heap;
    device->note_limit = note_limit;
    device->prefer_carveout = prefer_carveout;
    device->allow_shared = allow_shared;
    device->blocks_per_sm = blocks_per_sm;
    device->resident_clusters = resident_clusters;
}
