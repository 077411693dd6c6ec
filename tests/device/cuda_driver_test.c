// What the CUDA back end asks of the driver, seen through a stand-in for that.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "device/cuda/gpu.h"
#include "device/texture.h"
#include "tests/support/command.h"
#include "tests/support/ptx.h"
#include "tests/support/test.h"

static size_t limits[CU_LIMIT_PENDING_LAUNCHES + 1];
static char loaded[64]; // the start of the latest PTX
static CuResult load_result;
static int carveout, waits;
static int shared_limits; // that have been set
static CuResult query_result;
static bool was_cooperative;
static int priority;

static CuResult set_limit(int limit, size_t value) {
    limits[limit] = value;
    return CU_OK;
}

// The driver's prototype has options that are not const.
// NOLINTNEXTLINE(readability-non-const-parameter)
static CuResult load_module(CuModule *module, const void *image, unsigned count, int *options,
                            void **values) {
    (void)count, (void)options, (void)values;
    *module = (CuModule)image;
    snprintf(loaded, sizeof loaded, "%s", (const char *)image);
    return load_result;
}

static CuResult find_function(CuFunction *function, CuModule module, const char *name) {
    (void)name;
    *function = (CuFunction)module;
    return CU_OK;
}

static CuResult get_attribute(int *value, int attribute, CuFunction function) {
    (void)attribute, (void)function;
    *value = 0;
    return CU_OK;
}

static CuResult set_attribute(CuFunction function, int attribute, int value) {
    (void)function;
    if (attribute == CU_FUNCTION_CARVEOUT) carveout = value;
    if (attribute == CU_FUNCTION_MAX_DYNAMIC_SHARED) shared_limits++;
    return CU_OK;
}

static CuResult enter_context(CuContext context) {
    (void)context;
    return CU_OK;
}

static CuResult finish_stream(CuStream stream) {
    (void)stream;
    waits++;
    return CU_OK;
}

static void pause_clock(HdDevice *device) {
    (void)device;
}

static CuResult explain(CuResult result, const char **text) {
    (void)result;
    *text = "its own words";
    return CU_OK;
}

static CuResult launch_kernel(const CuLaunch *launch, CuFunction function, void **parameters,
                              void **extra) {
    (void)function, (void)parameters, (void)extra;
    was_cooperative = false;
    for (unsigned i = 0; i < launch->attribute_count; i++) {
        const CuLaunchAttribute *attribute = &launch->attributes[i];
        if (attribute->id == CU_LAUNCH_COOPERATIVE) was_cooperative = attribute->is_cooperative;
        if (attribute->id == CU_LAUNCH_PRIORITY) priority = attribute->priority;
    }
    return CU_OK;
}

static CuResult create_stream(CuStream *stream, unsigned flags) {
    (void)flags;
    *stream = NULL;
    return CU_OK;
}

static HdEvent record(HdDevice *device, HdStream stream) {
    (void)device, (void)stream;
    return 0;
}

static HdDevice *open_stand_in(Arena *arena) {
    Gpu *gpu = ARENA_NEW(arena, Gpu, 1);
    *gpu = (Gpu){.device = {.pause_clock = pause_clock, .record = record},
                 .arena = arena,
                 .driver = {.context_enter = enter_context,
                            .context_limit = set_limit,
                            .error_string = explain,
                            .stream_create = create_stream,
                            .stream_finish = finish_stream,
                            .module_load = load_module,
                            .module_function = find_function,
                            .function_attribute = get_attribute,
                            .function_set = set_attribute,
                            .launch = launch_kernel}};
    gpu_open_modules(gpu);
    load_result = CU_OK;
    return &gpu->device;
}

static HdKernel *compile(HdDevice *device, const char *ptx) {
    const IrModule *module = test_module(((Gpu *)device)->arena, ptx);
    return device->kernel(device, device->load(device, module, NULL), "k");
}

// Returns the stack that a recursive kernel is left with, after the program has asked for `asked`.
static size_t stack_for_recursion(Arena *arena, uint32_t asked) {
    HdDevice *device = open_stand_in(arena);
    device->reserve_stack(device, asked);
    compile(device, ".func f() { call f; } .entry k() { call f; }");
    return limits[CU_LIMIT_STACK_BYTES];
}

static void recursion_only_enlarges_the_stack(void **state) {
    assert_int_equal(stack_for_recursion(*state, 2048), 8192);
    assert_int_equal(stack_for_recursion(*state, 65536), 65536);
}

static void the_heap_and_the_carve_out_reach_the_driver(void **state) {
    HdDevice *device = open_stand_in(*state);
    device->reserve_heap(device, 256 << 20);
    assert_int_equal(limits[CU_LIMIT_HEAP_BYTES], 256 << 20);
    device->prefer_carveout(device, compile(device, ".entry k() { ret; }"), 25);
    assert_int_equal(carveout, 25);
}

static void a_launch_s_attributes_reach_the_driver(void **state) {
    HdDevice *device = open_stand_in(*state);
    HdLaunch launch = {compile(device, ".entry k() { ret; }"), .is_cooperative = true};
    gpu_launch(device, &launch);
    assert_true(was_cooperative);
    launch.is_cooperative = false;
    launch.priority = -3;
    gpu_launch(device, &launch);
    assert_false(was_cooperative);
    assert_int_equal(priority, -3);
}

static void only_large_parameters_need_ptx_8_1(void **state) {
    HdDevice *device = open_stand_in(*state);
    compile(device, ".entry k(.param .align 4 .b8 p[4100]) { ret; }");
    assert_contains(loaded, ".version 8.1");
    compile(device, ".entry k(.param .align 4 .b8 p[4096]) { ret; }");
    assert_null(strstr(loaded, ".version 8.1"));
}

static CuResult query_stream(CuStream stream) {
    (void)stream;
    return query_result;
}

static CuResult create_event(CuEvent *event, unsigned flags) {
    (void)flags;
    *event = NULL;
    return CU_OK;
}

static CuResult record_event(CuEvent event, CuStream stream) {
    (void)event, (void)stream;
    return CU_OK;
}

static CuResult query_event(CuEvent event) {
    (void)event;
    return query_result;
}

static CuResult finish_event(CuEvent event) {
    (void)event;
    waits++;
    return CU_OK;
}

static char linked_ptx[4096], linked_library[4096];

// NOLINTBEGIN(readability-non-const-parameter)
static CuResult create_link(unsigned count, int *options, void **values, CuLink *link) {
    (void)count, (void)options, (void)values, (void)link;
    return CU_OK;
}

static CuResult link_text(CuLink link, int kind, void *data, size_t bytes, const char *name,
                          unsigned count, int *options, void **values) {
    (void)link, (void)name, (void)count, (void)options, (void)values;
    if (kind == CU_LINK_PTX)
        snprintf(linked_ptx, sizeof linked_ptx, "%.*s", (int)bytes, (char *)data);
    return CU_OK;
}

static CuResult link_file(CuLink link, int kind, const char *path, unsigned count, int *options,
                          void **values) {
    (void)link, (void)count, (void)options, (void)values;
    if (kind == CU_LINK_LIBRARY) snprintf(linked_library, sizeof linked_library, "%s", path);
    return CU_OK;
}
// NOLINTEND(readability-non-const-parameter)

static CuResult complete_link(CuLink link, void **image, size_t *bytes) {
    (void)link;
    *image = "linked";
    *bytes = sizeof "linked";
    return CU_OK;
}

static CuResult destroy_link(CuLink link) {
    (void)link;
    return CU_OK;
}

static void compile_parent(void *device) {
    compile(device, ".extern .func (.param .b64 r) cudaGetParameterBufferV2(.param .b64 f,"
                    "  .param .align 4 .b8 g[12], .param .align 4 .b8 b[12], .param .b32 s);"
                    ".entry child() { ret; }"
                    ".entry k() { .reg .b64 a; mov.u64 a, child; .param .b64 r; .param .b64 f;"
                    "  .param .align 4 .b8 g[12]; .param .align 4 .b8 b[12]; .param .b32 s;"
                    "  st.param.b64 [f], a; call (r), cudaGetParameterBufferV2, (f, g, b, s); }");
}

static void a_parent_is_linked_with_its_children_and_the_device_library(void **state) {
    HdDevice *device = open_stand_in(*state);
    Driver *driver = &((Gpu *)device)->driver;
    driver->link_create = create_link;
    driver->link_add = link_text;
    driver->link_add_file = link_file;
    driver->link_complete = complete_link;
    driver->link_destroy = destroy_link;
    const char *folder = temporary_file(*state, "lib64", NULL);
    setenv("CUDA_HOME", temporary_file(*state, ".", NULL), true);
    HdError error;
    assert_false(hd_protect(compile_parent, device, &error));
    assert_contains(error.message, "libcudadevrt.a; set CUDA_HOME");

    mkdir(folder, S_IRWXU);
    temporary_file(*state, "lib64/libcudadevrt.a", "");
    shared_limits = 0;
    compile_parent(device);
    assert_int_equal(shared_limits, 1); // the child keeps the driver's
    assert_string_equal(loaded, "linked");
    assert_contains(linked_library, "lib64/libcudadevrt.a");
    assert_contains(linked_ptx, ".visible .entry child()\n");
    assert_contains(linked_ptx, "__cudaCDP2GetParameterBufferV2(.param .b64 $parameter0, .param "
                                ".align 4 .b8 $parameter1[12], ");
    device->note_limit(device, CU_LIMIT_PENDING_LAUNCHES, 5000);
    assert_int_equal(limits[CU_LIMIT_PENDING_LAUNCHES], 5000);
}

// Without that wait, the driver keeps what kernels have printed to itself.
static void a_query_that_succeeds_ends_in_a_wait(void **state) {
    HdDevice *device = open_stand_in(*state);
    Driver *driver = &((Gpu *)device)->driver;
    driver->stream_query = query_stream;
    driver->event_create = create_event;
    driver->event_record = record_event;
    driver->event_query = query_event;
    driver->event_finish = finish_event;
    gpu_open_streams((Gpu *)device);
    waits = 0;
    query_result = CU_NOT_READY;
    assert_false(device->is_idle(device, 0));
    assert_int_equal(waits, 0);
    query_result = CU_OK;
    assert_true(device->is_idle(device, 0) && device->has_reached(device, 0));
    assert_int_equal(waits, 2);
}

static void compile_anything(void *device) {
    compile(device, ".entry k() { ret; }");
}

static void a_missing_compiler_is_no_bug_of_ours(void **state) {
    HdDevice *device = open_stand_in(*state);
    HdError error;
    load_result = CU_NO_JIT_COMPILER;
    assert_false(hd_protect(compile_anything, device, &error));
    assert_int_equal(error.kind, HD_ERROR_NO_GPU);
    assert_contains(error.message, "libnvidia-ptxjitcompiler");
}

static char levels[2]; // whose addresses stand for the driver's arrays
static CuArrayShape created;
static CuVolumeCopy moved;
static CuResource resource_given;
static CuSampling sampling_given;
static int moves, destroyed;

static CuResult create_mipmap(CuMipmappedArray *array, const CuArrayShape *shape, unsigned count) {
    assert_int_equal(count, sizeof levels);
    created = *shape;
    *array = (CuMipmappedArray)&created;
    return CU_OK;
}

static CuResult find_level(CuArray *array, CuMipmappedArray whole, unsigned level) {
    assert_ptr_equal(whole, &created);
    *array = (CuArray)&levels[level];
    return CU_OK;
}

static CuResult destroy_mipmap(CuMipmappedArray whole) {
    destroyed += whole == (CuMipmappedArray)&created;
    return CU_OK;
}

static CuResult copy_volume(const CuVolumeCopy *copy, CuStream stream) {
    (void)stream;
    moved = *copy;
    moves++;
    return CU_OK;
}

static CuResult create_surface(uint64_t *surface, const CuResource *resource) {
    resource_given = *resource;
    *surface = 7;
    return CU_OK;
}

static CuResult create_texture(uint64_t *texture, const CuResource *resource,
                               const CuSampling *sampling, const CuView *view) {
    assert_null(view);
    sampling_given = *sampling;
    return create_surface(texture, resource);
}

static void arrays_are_the_drivers_and_follow_their_memory(void **state) {
    HdDevice *device = open_stand_in(*state);
    Gpu *gpu = (Gpu *)device;
    gpu->driver.mipmap_create = create_mipmap;
    gpu->driver.mipmap_level = find_level;
    gpu->driver.mipmap_destroy = destroy_mipmap;
    gpu->driver.copy_volume = copy_volume;
    gpu->driver.surface_create = create_surface;
    gpu->driver.texture_create = create_texture;
    gpu_open_arrays(gpu);
    Texels texels = {
        TEXELS_MIPMAPPED, {CHANNEL_SIGNED, 2, 4}, {10, 6, 4}, ARRAY_SURFACE, 2, 4096, 0};
    assert_true(device->create_array(device, &texels));
    assert_true(created.size[2] == 4 && created.format == 9 && created.channels == 4);

    Texture texture = {texels, .sampling = {.is_linear = true, .has_normalised_values = true}};
    assert_int_equal(device->create_texture(device, &texture), 7);
    assert_true(resource_given.type == 1 && resource_given.array == &created);
    assert_true(sampling_given.filter == 1 && sampling_given.flags == 0);

    // Two texels of two rows, from (1, 1, 1) of the second level.
    Texture surface = {texels_at_level(&texels, 1), .is_surface = true};
    TexelLevel level = texels_layout(&texels, 1);
    Rows rows = {level.address + slice_bytes(&level) + level.pitch + 8, 16, 2, level.pitch};
    moves = 0;
    gpu_update_arrays(gpu, rows, NULL);
    gpu_read_surfaces(gpu, rows, NULL);
    assert_true(moves == 1 && moved.to.array == (CuArray)&levels[1] &&
                moved.from.device == rows.address);
    assert_memory_equal(moved.to.at, ((size_t[]){8, 1, 1}), sizeof moved.to.at);
    assert_memory_equal(moved.size, ((size_t[]){16, 2, 1}), sizeof moved.size);

    device->create_texture(device, &surface);
    assert_ptr_equal(resource_given.array, &levels[1]);
    gpu_read_surfaces(gpu, (Rows){texels.address, array_bytes(&texels), 1, 0}, NULL);
    assert_true(moves == 2 && moved.from.array == (CuArray)&levels[1] &&
                moved.to.device == level.address);
    assert_memory_equal(moved.size, ((size_t[]){40, 3, 2}), sizeof moved.size);

    gpu_release_array(gpu, texels.address);
    gpu_update_arrays(gpu, rows, NULL);
    assert_true(destroyed == 1 && moves == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_only_enlarges_the_stack),
        cmocka_unit_test(the_heap_and_the_carve_out_reach_the_driver),
        cmocka_unit_test(a_parent_is_linked_with_its_children_and_the_device_library),
        cmocka_unit_test(arrays_are_the_drivers_and_follow_their_memory),
        cmocka_unit_test(a_launch_s_attributes_reach_the_driver),
        cmocka_unit_test(a_query_that_succeeds_ends_in_a_wait),
        cmocka_unit_test(only_large_parameters_need_ptx_8_1),
        cmocka_unit_test(a_missing_compiler_is_no_bug_of_ours)};
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
