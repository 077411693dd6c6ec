// Lowering: the list of passes that takes each function of a kernel from IR to machine code.
#include "isa/lower/lower.h"

#include "isa/passes.h"
#include "isa/ptx.h"

static void tune(Routine *routine) {
    ir_tune(routine->module, routine->function, routine->program->addresses);
}

const LowerPass lower_passes[] = {
    {"clusters", lower_clusters, false},
    {"tune", tune, true},
    {"divide", lower_divide, true},
    {"resolve", lower_resolve, false},
    {"feed", lower_feed, true},
    {"refine", lower_refine, true},
    {"select", lower_select, true},
    {"split", lower_split, false},
    {"narrow", lower_narrow, true},
    {"clean", lower_clean, true},
    {"merge-tests", lower_merge_tests, true},
    {"select-words", lower_select_words, true},
    {"predicate", lower_predicate, true},
    {"cut-phases", lower_cut_phases, false},
    {"find-uniform", lower_find_uniform, true},
    {"add-preheaders", lower_add_preheaders, true},
    {"place-constants", lower_place_constants, true},
    {"schedule", lower_schedule, true},
    {"calls", lower_calls, false},
    {"allocate", lower_allocate, false},
    {"check-allocation", lower_check_allocation, false},
    {"measure-phases", lower_measure_phases, false},
    {"finish-frame", lower_finish_frame, false},
    {"pad", lower_pad, true},
    {"drop-copies", lower_drop_copies, true},
    {"find-joins", lower_find_joins, false},
    {"mark-joins", lower_mark_joins, true},
    {"lay-out", lower_lay_out, false},
    {0},
};

// Hardware keeps wide values in aligned neighbours. ptxas leaves gaps where they cost no occupancy.
enum { LOST_TO_ALIGNMENT = 2 };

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

static void measure_resources(const Program *program, const Routine *entry) {
    MachineKernel *kernel = program->kernel;
    uint32_t registers = 0;
    VECTOR_EACH (index, program->order) {
        const Routine *routine = program->routines[*index];
        registers = MAX(registers, MAX(routine->used[FILE_GENERAL], routine->least_charged));
    }
    registers += RESERVED_REGISTERS;
    registers = MIN(registers + LOST_TO_ALIGNMENT, occupancy_step(program, registers));
    kernel->register_count = MAX(registers, FEWEST_CHARGED);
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
        .register_limit = register_bound(source, target) - RESERVED_REGISTERS,
    };
    for (uint32_t i = 0; i < module->variables.count; i++)
        if (module->variables.items[i].space != SPACE_SHARED) program.addresses[i] = addresses[i];
    program.kernel->name = arena_format(arena, "%s", source->name);

    gather_program(&program, kernel);
    survey_fibers(&program);
    VECTOR_EACH (index, program.order) {
        for (const LowerPass *pass = lower_passes; pass->name; pass++)
            if (!pass->optional || !pass_is_skipped(pass->name))
                pass->run(program.routines[*index]);
    }
    measure_resources(&program, program.routines[kernel]);
    emit_program(&program);
    assign_control_codes(&program);
    arena_destroy(scratch);
    return program.kernel;
}
