// The device interface, over the simulated chip.
#include <string.h>

#include "base/error.h"
#include "device/fill.h"
#include "sim/chip/gpc.h"
#include "sim/exec/texture.h"
#include "sim/observe/trace.h"
#include "sim/timeline/timeline.h"

typedef struct {
    HdDevice device;
    Arena *arena;
    Chip chip;
    Timeline timeline;
} Simulator;

static Simulator *simulator(HdDevice *device) {
    return (Simulator *)device;
}

Timeline *timeline_of(HdDevice *device) {
    return &simulator(device)->timeline;
}

static void close_device(HdDevice *device) {
    functions_close(&timeline_of(device)->functions);
    managed_close(&timeline_of(device)->managed);
    output_close(&timeline_of(device)->output);
    chip_close(&simulator(device)->chip);
    arena_destroy(simulator(device)->arena);
}

static void synchronize(HdDevice *device) {
    timeline_wait(device, sim_stream_goal(device, SIM_ALL_STREAMS, 0));
}

static HdAddress allocate(HdDevice *device, uint64_t bytes, HdMemoryKind kind, const char *name) {
    return memory_allocate(&simulator(device)->chip.memory, heap_for(kind), bytes, kind, name);
}

static bool release(HdDevice *device, HdAddress address) {
    if (!device->fault) synchronize(device);
    return memory_release(&simulator(device)->chip.memory, address);
}

static bool find(HdDevice *device, HdAddress address, HdAllocation *found) {
    const HeapBlock *block = memory_find(&simulator(device)->chip.memory, address);
    if (block) *found = block->allocation;
    return block;
}

static uint64_t free_bytes(HdDevice *device) {
    return memory_free_bytes(&simulator(device)->chip.memory);
}

static HdModule *load(HdDevice *device, const IrModule *module, HdModule *parent) {
    return module_load(simulator(device)->arena, &simulator(device)->chip.memory, module, parent);
}

static HdKernel *find_kernel(HdDevice *device, HdModule *module, const char *name) {
    return module_kernel(simulator(device)->arena, module, name, &simulator(device)->chip.options);
}

static bool find_variable(HdDevice *device, HdModule *module, const char *name,
                          HdAllocation *found) {
    (void)device;
    return module_variable(module, name, found);
}

HdKernelInfo sim_describe_kernel(const GpuModel *model, const HdKernel *kernel) {
    const MachineKernel *code = kernel->code;
    uint32_t fits = occupancy_max_threads(model, code);
    uint32_t bound = kernel->function->max_threads;
    return (HdKernelInfo){.registers = code->register_count,
                          .static_shared_bytes = code->static_shared_bytes,
                          .local_bytes = code->local_bytes,
                          .constant_bytes = kernel->module->layout.bank_bytes,
                          .max_threads = bound ? MIN(bound, fits) : fits};
}

static HdKernelInfo kernel_info(HdDevice *device, HdKernel *kernel) {
    return sim_describe_kernel(simulator(device)->chip.model, kernel);
}

static uint32_t blocks_per_sm(HdDevice *device, HdKernel *kernel, uint32_t threads,
                              uint32_t dynamic_shared_bytes) {
    return occupancy_of(simulator(device)->chip.model, kernel, threads, dynamic_shared_bytes)
        .blocks;
}

static uint32_t count_clusters(HdDevice *device, HdKernel *kernel, HdDim cluster, uint32_t threads,
                               uint32_t dynamic_shared_bytes) {
    return resident_clusters(simulator(device)->chip.model,
                             blocks_per_sm(device, kernel, threads, dynamic_shared_bytes),
                             cluster.x * cluster.y * cluster.z);
}

// Our frames can be larger than the ones that a program has reckoned with.
static void reserve_stack(HdDevice *device, uint32_t bytes) {
    GpuModel *model = &simulator(device)->chip.options.model;
    model->stack_bytes = MAX(model->stack_bytes, (uint32_t)round_up(2 * bytes, 16));
    device->info.stack_bytes = model->stack_bytes;
}

static void reserve_heap(HdDevice *device, uint64_t bytes) {
    simulator(device)->chip.memory.malloc_room = bytes;
}

static void prefer_carveout(HdDevice *device, HdKernel *kernel, int percent) {
    uint32_t bytes = device->info.shared_per_sm * (uint32_t)percent / 100;
    kernel->preferred_shared_bytes = percent < 0 ? 0 : MAX(bytes, 1);
}

static void note_limit(HdDevice *device, uint32_t limit, uint64_t value) {
    ENSURE(limit < SIM_LIMITS);
    simulator(device)->chip.options.limits[limit] = value;
}

static void allow_shared(HdDevice *device, HdKernel *kernel, uint32_t bytes) {
    (void)device;
    kernel->allowed_shared_bytes = MAX(bytes, 1);
}

static uint64_t create_texture(HdDevice *device, const Texture *texture) {
    return texture_create(&simulator(device)->chip.memory, texture);
}

static void destroy_texture(HdDevice *device, uint64_t handle, bool is_surface) {
    (void)is_surface;
    timeline_release_later(device,
                           texture_address(&simulator(device)->chip.memory, (uint32_t)handle));
}

static void launch(HdDevice *device, const HdLaunch *launch) {
    Simulator *sim = simulator(device);
    Grid *grid = grid_create(sim->arena, launch, sim->chip.model);
    if (sim->chip.options.recorder) trace_launch_queued(sim->chip.options.recorder, grid);
    grid->timed = !launch->functional && !sim->chip.options.functional;
    timeline_queue(&sim->timeline, launch->stream, (Work){WORK_LAUNCH, .grid = grid});
}

static void copy(HdDevice *device, HdStream stream, const HdCopy *copy) {
    timeline_queue(timeline_of(device), stream, (Work){WORK_COPY, .copy = *copy});
}

static void fill_rows(HdDevice *device, HdStream stream, const HdFill *fill) {
    HdCopy range = {HD_HOST_TO_DEVICE, fill->address, fill->word,
                    fill->bytes,       fill->rows,    .to_pitch = fill->pitch};
    timeline_queue(timeline_of(device), stream, (Work){WORK_FILL, .copy = range});
}

static void fill(HdDevice *device, HdStream stream, HdAddress address, uint8_t value,
                 uint64_t bytes) {
    fill_rows(device, stream, &(HdFill){address, bytes, .rows = 1, .word = fill_word(value, 1)});
}

static void prefetch(HdDevice *device, HdStream stream, HdAddress address, uint64_t bytes,
                     HdDirection direction) {
    HdCopy range = {direction, address, .bytes = bytes, .rows = 1};
    timeline_queue(timeline_of(device), stream, (Work){WORK_PREFETCH, .copy = range});
}

static void advise(HdDevice *device, HdAddress address, uint64_t bytes, HdAdvice advice,
                   bool holds) {
    managed_advise(&timeline_of(device)->managed, address, bytes, advice, holds);
}

static void call(HdDevice *device, HdStream stream, HdHostFunction *function, void *data) {
    timeline_queue(timeline_of(device), stream,
                   (Work){WORK_FUNCTION, .function = {function, data}});
}

static void queue_signal(HdDevice *device, HdStream stream, const HdSignal *signal) {
    timeline_queue(timeline_of(device), stream, (Work){WORK_SIGNAL, .signal = *signal});
}

static HdEvent record(HdDevice *device, HdStream stream) {
    return timeline_record(timeline_of(device), stream);
}

static void forget(HdDevice *device, HdEvent event) {
    timeline_release_event(timeline_of(device), event);
}

static void await(HdDevice *device, HdStream stream, HdEvent event) {
    if (event) timeline_queue(timeline_of(device), stream, (Work){WORK_AWAIT, .event = event});
}

static void mark_graph(HdDevice *device, bool is_inside) {
    timeline_mark_graph(timeline_of(device), is_inside);
}

static double finish(HdDevice *device, HdEvent event) {
    Timeline *timeline = timeline_of(device);
    timeline_wait(device, sim_event_goal(device, event));
    return event ? timeline_seconds(timeline, timeline->events.items[event - 1].reached.cycle) : 0;
}

static bool has_reached(HdDevice *device, HdEvent event) {
    return sim_has_reached(device, sim_event_goal(device, event));
}

static bool is_idle(HdDevice *device, HdStream stream) {
    return sim_has_reached(device, sim_stream_goal(device, stream, 0));
}

static void peek(HdDevice *device, void *to, HdAddress from, uint64_t bytes) {
    const uint8_t *view = memory_view(&simulator(device)->chip.memory, from, bytes);
    ENSURE(view);
    memcpy(to, view, bytes);
}

HdDeviceInfo sim_describe(const GpuModel *model) {
    uint32_t opt_in = model->shared_bytes - model->shared_reserved_bytes;
    HdDeviceInfo info = {.is_simulated = true,
                         .compute_major = model->compute_major,
                         .compute_minor = model->compute_minor,
                         .sm_count = model->sm_count,
                         .clock_khz = model->clock_mhz * 1000,
                         .memory_clock_khz = model->dram_clock_mhz * 1000,
                         .memory_bus_bits = model->dram_bus_bits,
                         .memory_bytes = (uint64_t)model->dram_mib << 20,
                         .l2_bytes = model->l2_bytes,
                         .max_threads_per_sm = model->max_warps * WARP_SIZE,
                         .max_blocks_per_sm = model->max_blocks,
                         .max_threads_per_block = MIN(model->max_warps * WARP_SIZE, 1024),
                         .registers_per_sm = model->registers,
                         .shared_per_sm = model->shared_bytes,
                         .shared_per_block = MIN(model->shared_block_bytes, opt_in),
                         .shared_per_block_opt_in = opt_in,
                         .shared_reserved_per_block = model->shared_reserved_bytes,
                         .stack_bytes = model->stack_bytes,
                         .max_cluster_blocks = largest_cluster(model)};
    memcpy(info.name, model->product, sizeof info.name);
    return info;
}

SimOptions sim_default_options(void) {
    return (SimOptions){.model = model_load("h100")};
}

static void check_regrouping(const SimOptions *options) {
    if (!options->regrouping.kind) return;
    const char *name = options->regrouping.scheduler->name;
    if (options->functional)
        fail_input("--sched %s changes only timed launches, so it takes no --functional", name);
    if (options->check_init || options->remedies.count)
        fail_input("%s cannot follow threads that --sched %s moves between warps",
                   options->check_init ? "--check init" : "advice", name);
}

HdDevice *sim_open(const SimOptions *options) {
    model_check(&options->model);
    policies_check(&options->policies);
    check_regrouping(options);
    if (options->policies.observer && options->functional)
        fail_input("an observer watches timed launches, so it takes no --functional");
    Arena *arena = arena_create();
    Simulator *sim = ARENA_NEW(arena, Simulator, 1);
    sim->arena = arena;
    chip_open(&sim->chip, arena, options);
    sim->chip.device = &sim->device;
    sim->timeline.chip = &sim->chip;
    sim->timeline.next_signal_look = NEVER;
    timeline_show_queue(&sim->timeline);
    sim->timeline.managed = (Managed){.arena = arena, .memory = &sim->chip.memory};
    sim->timeline.unawaited = (Unawaited){&sim->chip, .managed = &sim->timeline.managed};
    sim->device = (HdDevice){.info = sim_describe(&options->model),
                             .close = close_device,
                             .allocate = allocate,
                             .release = release,
                             .find = find,
                             .free_bytes = free_bytes,
                             .load = load,
                             .kernel = find_kernel,
                             .variable = find_variable,
                             .kernel_info = kernel_info,
                             .blocks_per_sm = blocks_per_sm,
                             .resident_clusters = count_clusters,
                             .reserve_stack = reserve_stack,
                             .reserve_heap = reserve_heap,
                             .prefer_carveout = prefer_carveout,
                             .launch = launch,
                             .copy = copy,
                             .fill = fill,
                             .record = record,
                             .await = await,
                             .mark_graph = mark_graph,
                             .finish = finish,
                             .synchronize = synchronize,
                             .peek = peek,
                             .fill_rows = fill_rows,
                             .call = call,
                             .prefetch = prefetch,
                             .advise = advise,
                             .forget = forget,
                             .has_reached = has_reached,
                             .is_idle = is_idle,
                             .note_limit = note_limit,
                             .allow_shared = allow_shared,
                             .create_texture = create_texture,
                             .destroy_texture = destroy_texture,
                             .signal = queue_signal,
                             .release_later = timeline_release_later};
    return &sim->device;
}

Chip *sim_chip(HdDevice *device) {
    return &simulator(device)->chip;
}

const MachineKernel *sim_machine_code(const HdKernel *kernel) {
    return kernel->code;
}

void sim_poke(HdDevice *device, HdAddress to, const void *from, uint64_t bytes) {
    Memory *memory = &simulator(device)->chip.memory;
    uint8_t *view = memory_view(memory, to, bytes);
    ENSURE(view);
    memcpy(view, from, bytes);
    memory_note_written(memory, to, bytes, 0);
}

void sim_flush_caches(HdDevice *device, bool before_each_launch) {
    simulator(device)->chip.options.flush_caches = before_each_launch;
}

HdAddress sim_borrow(HdDevice *device, void *host, uint64_t bytes, const char *name) {
    return memory_borrow(&simulator(device)->chip.memory, host, bytes, name);
}

bool sim_host_has_refused(HdDevice *device) {
    return simulator(device)->chip.memory.host_has_refused;
}

// A GPU keeps a graph's memory mapped, so a use of it out of turn would not stop one.
static bool is_enforced(HdDevice *device, Rights rights) {
    return rights != RIGHTS_UNALLOCATED || !simulator(device)->chip.options.check_none;
}

void sim_set_rights(HdDevice *device, Stretch stretch) {
    if (is_enforced(device, stretch.rights))
        memory_set_rights(&simulator(device)->chip.memory, stretch);
}

void sim_queue_rights(HdDevice *device, HdStream stream, Stretch stretch) {
    if (is_enforced(device, stretch.rights))
        timeline_queue(timeline_of(device), stream, (Work){WORK_RIGHTS, .stretch = stretch});
}

void sim_queue_branch(HdDevice *device, HdStream stream, SimBranch branch) {
    timeline_queue(timeline_of(device), stream, (Work){WORK_BRANCH, .branch = {.given = branch}});
}

const char *sim_explain_overrun(HdDevice *device, const void *address) {
    return policy_explain_overrun(&simulator(device)->chip.policy_host, address);
}
