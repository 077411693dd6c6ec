// Lowering: the list of passes that takes each function of a kernel from IR to machine code.
#include "isa/lower/lower.h"

#include "isa/passes.h"
#include "isa/ptx.h"

void lower_tune(Routine *routine) {
    name_objects(routine, NULL);
    ir_tune(routine->module, routine->function, routine->program->addresses);
}

// Marks a pass that tidies up. It runs if the last unmarked pass has changed something.
enum { THEN = 1 << 8 };

// The heading of each pass's file says what it needs and gives.
// clang-format off
static const uint32_t lowering[] = {
    PASS_CLUSTERS,
    PASS_TUNE,
    PASS_DIVIDE,        THEN | PASS_FOLD, THEN | PASS_SHARE_VALUES, THEN | PASS_PROPAGATE_COPIES,
                        THEN | PASS_HOIST_INVARIANTS, THEN | PASS_REMOVE_DEAD_CODE,
    PASS_ALLOCAS,
    PASS_MBARRIERS,
    PASS_TENSOR_MAPS,
    PASS_WARPGROUPS,    THEN | PASS_REMOVE_DEAD_CODE,
    PASS_RESOLVE,
    PASS_REFINE,
    PASS_SELECT,        THEN | PASS_REMOVE_DEAD_CODE, THEN | PASS_DROP_RESULTS,
    PASS_SPLIT,
    PASS_NARROW,
    PASS_CLEAN,
    PASS_REMOVE_DEAD_CODE,
    PASS_DROP_RESULTS,
    PASS_SHARE_VALUES,
    PASS_CLEAN,         THEN | PASS_REMOVE_DEAD_CODE, THEN | PASS_DROP_RESULTS,
    PASS_MERGE_TESTS,
    PASS_SELECT_WORDS,  THEN | PASS_REMOVE_DEAD_CODE, THEN | PASS_DROP_RESULTS,
    PASS_FIND_UNIFORM,
    PASS_PREDICATE,
    PASS_CUT_PHASES,
    PASS_SHORTEN_LIVES,
    PASS_ADD_PREHEADERS,
    PASS_PLACE_CONSTANTS,
    PASS_SCHEDULE,
    PASS_CALLS,
    PASS_SPILL_EARLY,
    PASS_ALLOCATE,
    PASS_CHECK_ALLOCATION,
    PASS_MEASURE_PHASES,
    PASS_FINISH_FRAME,
    PASS_PAD,
    PASS_DROP_COPIES,
    PASS_FIND_JOINS,
    PASS_MARK_JOINS,
    PASS_LAY_OUT,
    PASS_CHARGE_BANKS,
};
// clang-format on

static void lower_routine(Routine *routine) {
    Runner runner = runner_start(routine->module, routine->function);
    runner.routine = routine;
    bool changed = false;
    for (const uint32_t *step = lowering; step < lowering + COUNT_OF(lowering); step++)
        if (!(*step & THEN))
            changed = runner_run(&runner, *step);
        else if (changed)
            runner_run(&runner, *step - THEN);
    runner_finish(&runner);
}

// Hardware keeps wide values in aligned neighbours. ptxas leaves gaps where they cost no occupancy.
enum { LOST_TO_ALIGNMENT = 2 };

// Where colouring needs a few more than are live, ptxas adds moves and keeps its occupancy.
enum { SAVED_BY_MOVES = 8 };

// The registers that a thread may have, by the kernel's launch bounds.
static uint32_t register_bound(const IrFunction *kernel, const MachineTarget *target) {
    uint32_t bound = target->max_registers;
    if (kernel->max_threads) {
        uint64_t warps = divide_up(kernel->max_threads, WARP_SIZE) * MAX(kernel->min_blocks, 1);
        // Each quarter of an SM has registers of its own.
        warps = round_up(MIN(warps, target->max_warps_per_sm), 4);
        uint32_t share = target->registers_per_sm / (uint32_t)(warps * WARP_SIZE);
        bound = MIN(bound, share - share % target->register_granule);
    }
    if (kernel->max_registers) bound = MIN(bound, kernel->max_registers);
    return MAX(bound, TIGHTEST_BOUND);
}

// Given a block's size and no least number of blocks, ptxas computes values again to fit one more
// block. The more that gains, the more it gives up: an eighth of the registers for twice the
// blocks.
static uint32_t squeeze_in_block(const Program *program, uint32_t needed, uint32_t registers) {
    const IrFunction *kernel = program->entry;
    const MachineTarget *target = program->target;
    if (!kernel->max_threads || kernel->min_blocks || program->order.count > 1) return registers;
    uint32_t threads = (uint32_t)round_up(kernel->max_threads, 4 * WARP_SIZE);
    uint32_t blocks = target->registers_per_sm / threads /
                      (uint32_t)round_up(registers, target->register_granule);
    uint32_t share = target->registers_per_sm / threads / (blocks + 1);
    share -= share % target->register_granule;
    bool has_room = (blocks + 1) * threads <= target->max_warps_per_sm * WARP_SIZE;
    // It keeps the many more that let loads start early, as in a product of tiles.
    if (registers > share + share / 8) return registers;
    return has_room && needed <= share + share / (8 * MAX(blocks, 1)) ? share : registers;
}

static void measure_resources(const Program *program, const Routine *entry) {
    MachineKernel *kernel = program->kernel;
    uint32_t registers = 0;
    VECTOR_EACH (index, program->order) {
        const Routine *routine = program->routines[*index];
        registers = MAX(registers, MAX(routine->used[FILE_GENERAL], routine->least_charged));
    }
    registers += RESERVED_REGISTERS;
    registers = MIN(registers + LOST_TO_ALIGNMENT, occupancy_step(program, registers));
    if (entry->most_live && !kernel->has_fibers) {
        uint32_t step = pressure_step(program, MAX(entry->most_live, entry->least_charged));
        if (program->order.count == 1 && registers <= step + SAVED_BY_MOVES)
            registers = MIN(registers, step);
        registers = squeeze_in_block(program, entry->most_live + RESERVED_REGISTERS, registers);
    }
    kernel->register_count =
        program->launch_registers ? program->launch_registers : MAX(registers, FEWEST_CHARGED);
    kernel->local_bytes = entry->stack_bytes;
    if (kernel->has_stack) kernel->local_bytes += program->target->stack_bytes;
}

MachineKernel *machine_lower(Arena *arena, const IrModule *module, uint32_t kernel,
                             const uint64_t *addresses, const MachineTarget *target) {
    const IrFunction *source = module->functions.items[kernel];
    ptx_require_supported(module, source);

    // Functions are copied as they are reached, so that a large module costs little.
    Arena *scratch = arena_child(arena);
    IrModule *copy = arena_copy(scratch, module, sizeof *module);
    copy->arena = scratch;
    copy->names.count = 0; // so that inlining makes none, and origins keep the module's
    copy->functions.capacity = copy->functions.count;
    copy->functions.items = arena_copy(scratch, module->functions.items,
                                       module->functions.count * sizeof(IrFunction *));
    Program program = {
        .arena = arena,
        .module = copy,
        .entry = source,
        .target = target,
        .kernel = ARENA_NEW(arena, MachineKernel, 1),
        .addresses = ARENA_NEW(scratch, uint64_t, module->variables.count),
        .sink = NONE,
        .register_limit = register_bound(source, target) - RESERVED_REGISTERS,
    };
    for (uint32_t i = 0; i < module->variables.count; i++)
        if (module->variables.items[i].space != SPACE_SHARED) program.addresses[i] = addresses[i];
    program.kernel->name = arena_format(arena, "%s", source->name);

    gather_program(&program, kernel);
    survey_fibers(&program);
    survey_register_counts(&program, program.routines[kernel]->function);
    VECTOR_EACH (index, program.order) lower_routine(program.routines[*index]);
    measure_resources(&program, program.routines[kernel]);
    emit_program(&program);
    assign_control_codes(&program);
    arena_destroy(scratch);
    return program.kernel;
}
