// Opening a GPU, and its memory.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/library/library.h"
#include "sched/sched.h"

typedef struct {
    const HdGpuOptions *options;
    HdGpu **opened, *gpu;
} Opening;

static const char *kept(Arena *arena, const char *text) {
    return text ? arena_string(arena, text, strlen(text)) : NULL;
}

static RunSettings settings_of(Arena *arena, const HdGpuOptions *given) {
    HdGpuOptions options = hd_gpu_defaults();
    if (given)
        library_take_struct(&options, sizeof options, given,
                            offsetof(HdGpuOptions, max_cycles) + sizeof options.max_cycles);
    RunSettings settings = {.gpu = kept(arena, options.gpu),
                            .scheduler = kept(arena, options.scheduler),
                            .marks = kept(arena, options.marks),
                            .functional = options.functional,
                            .flush_caches = options.flush_caches,
                            .check_races = options.check_races,
                            .check_init = options.check_init,
                            .threads = options.threads,
                            .seed = options.seed,
                            .max_cycles = options.max_cycles};
    for (const char *const *text = options.set; text && *text; text++)
        VECTOR_PUSH(arena, settings.set, kept(arena, *text));
    return settings;
}

static void open_gpu(void *argument) {
    Opening *call = argument;
    if (!call->opened) fail_input("`gpu` is NULL");
    Arena *arena = arena_create();
    HdGpu *gpu = call->gpu = ARENA_NEW(arena, HdGpu, 1);
    gpu->arena = arena;
    gpu->settings = settings_of(arena, call->options);
    sched_check(gpu->settings.scheduler, false, gpu->settings.check_races);
    gpu->model = settings_model(&gpu->settings);
    gpu->device = settings_open_device(&gpu->settings, result_listener(gpu));
}

HdErrorKind hd_gpu_open(const HdGpuOptions *options, HdGpu **gpu) {
    Opening call = {options, gpu, NULL};
    HdErrorKind error = library_call(open_gpu, &call);
    if (error) hd_gpu_close(call.gpu);
    if (gpu) *gpu = error ? NULL : call.gpu;
    return error;
}

void hd_gpu_close(HdGpu *gpu) {
    if (!gpu) return;
    if (gpu->device) gpu->device->close(gpu->device);
    arena_destroy(gpu->arena);
}

typedef struct {
    const HdGpu *gpu;
    const char *key;
    double *value;
} Question;

static void find_setting(void *argument) {
    const Question *call = argument;
    if (!call->gpu || !call->key || !call->value) fail_input("an argument is NULL");
    Arena *scratch = arena_child(call->gpu->arena);
    bool is_found = false;
    for (uint32_t i = 0; i < model_setting_count() && !is_found; i++) {
        SettingView view = model_setting(scratch, &call->gpu->model, i);
        is_found = view.is_number && strcmp(view.key, call->key) == 0;
        if (is_found) *call->value = strtod(view.value, NULL);
    }
    arena_destroy(scratch);
    if (!is_found)
        fail_input("no setting '%s' is a number (see `heddle list settings`)", call->key);
}

HdErrorKind hd_gpu_setting(const HdGpu *gpu, const char *key, double *value) {
    return library_call(find_setting, &(Question){gpu, key, value});
}

static void wait_for_device(void *argument) {
    HdDevice *device = argument;
    device->synchronize(device);
}

void gpu_run(HdGpu *gpu, void (*queue)(void *argument), void *argument) {
    if (gpu->broken.kind) hd_raise(&gpu->broken);
    HdError error;
    bool is_queued = hd_protect(queue, argument, &error);
    if (!is_queued && error.kind != HD_ERROR_INPUT) gpu->broken = error;
    // A scheduler may have queued some launches before it refused the rest.
    if (gpu->broken.kind || !hd_protect(wait_for_device, gpu->device, &gpu->broken))
        hd_raise(&gpu->broken);
    if (!is_queued) hd_raise(&error);
}

typedef struct {
    HdGpu *gpu;
    HdAddress address;
    size_t bytes;
    HdAddress *allocated;
    const void *source;
    void *target;
    uint8_t value;
} Range;

static void allocate(void *argument) {
    const Range *call = argument;
    if (!call->gpu || !call->allocated) fail_input("an argument is NULL");
    HdDevice *device = call->gpu->device;
    *call->allocated = device->allocate(device, call->bytes, HD_MEMORY_DEVICE, NULL);
    if (!*call->allocated)
        fail_input("cannot allocate %zu bytes: %s has %" PRIu64 " free", call->bytes,
                   call->gpu->model.name, device->free_bytes(device));
}

HdErrorKind hd_gpu_allocate(HdGpu *gpu, size_t bytes, HdAddress *address) {
    return library_call(allocate, &(Range){gpu, .bytes = bytes, .allocated = address});
}

static void release(void *argument) {
    const Range *call = argument;
    if (!call->gpu) fail_input("`gpu` is NULL");
    if (call->gpu->broken.kind && !call->gpu->device->fault) hd_raise(&call->gpu->broken);
    HdDevice *device = call->gpu->device;
    HdAllocation found;
    // Only variables and a scheduler's memory have names.
    if (!device->find(device, call->address, &found) || found.name ||
        !device->release(device, call->address))
        fail_input("no allocation starts at 0x%" PRIx64, call->address);
}

HdErrorKind hd_gpu_free(HdGpu *gpu, HdAddress address) {
    return library_call(release, &(Range){gpu, .address = address});
}

static void queue_transfer(void *argument) {
    const Range *call = argument;
    HdDevice *device = call->gpu->device;
    if (call->bytes == 0) return;
    HdAllocation found;
    if (!device->find(device, call->address, &found))
        fail_input("0x%" PRIx64 " is in no allocation", call->address);
    uint64_t offset = call->address - found.address;
    if (call->bytes > found.bytes - offset)
        fail_input("%zu bytes from byte %" PRIu64 " do not fit in an allocation of %" PRIu64,
                   call->bytes, offset, found.bytes);
    if (call->source)
        hd_write(device, 0, call->address, call->source, call->bytes);
    else if (call->target)
        hd_read(device, 0, call->target, call->address, call->bytes);
    else
        device->fill(device, 0, call->address, call->value, call->bytes);
}

static void transfer(void *argument) {
    const Range *call = argument;
    if (!call->gpu) fail_input("`gpu` is NULL");
    gpu_run(call->gpu, queue_transfer, argument);
}

static void copy(void *argument) {
    const Range *call = argument;
    if (call->bytes && !call->source && !call->target) fail_input("the host's pointer is NULL");
    transfer(argument);
}

HdErrorKind hd_gpu_write(HdGpu *gpu, HdAddress to, const void *from, size_t bytes) {
    return library_call(copy, &(Range){gpu, to, bytes, .source = from});
}

HdErrorKind hd_gpu_read(HdGpu *gpu, void *to, HdAddress from, size_t bytes) {
    return library_call(copy, &(Range){gpu, from, bytes, .target = to});
}

HdErrorKind hd_gpu_fill(HdGpu *gpu, HdAddress to, uint8_t value, size_t bytes) {
    return library_call(transfer, &(Range){gpu, to, bytes, .value = value});
}
