// Turning lowered code into the steps that an SM dispatches on.
#include "sim/kernel.h"

#include <string.h>

#include "base/error.h"
#include "isa/bulk.h"
#include "isa/lanes.h"
#include "isa/mbarrier.h"
#include "isa/texture.h"
#include "sim/live.h"

static uint32_t access_bytes(const MachineInst *inst) {
    uint32_t element = type_bytes(inst->form.type);
    if (form_effect(inst->form) == EFFECT_ATOMIC || form_has(inst->form, TRAIT_MBARRIER))
        return element;
    bool is_wide = has_wide_address(inst->form);
    uint32_t words =
        form_has(inst->form, TRAIT_READS) ? inst->result_count : inst->source_count - 1 - is_wide;
    return words * MIN(element, 4);
}

static uint32_t copy_bytes(const MachineKernel *code, const MachineInst *inst) {
    return code->constants.items[inst->operands[1 + COPY_SIZE] - CONSTANT_ROW].value;
}

static bool is_immediate(const MachineKernel *code, uint32_t operand, uint32_t value) {
    if (!(operand & CONSTANT_ROW)) return false;
    MachineConstant constant = code->constants.items[operand - CONSTANT_ROW];
    return constant.kind == CONSTANT_IMMEDIATE && constant.value == value;
}

static bool is_block_index(const MachineInst *inst) {
    return inst->offset >= SPECIAL_CTAID_X && inst->offset <= SPECIAL_CTAID_Z;
}

static Unit pipe_of(const MachineInst *inst) {
    switch (inst->unit) {
    case UNIT_MULTIPLY_WIDE: return UNIT_MULTIPLY;
    case UNIT_VOTE: return UNIT_INTEGER;
    // What a whole block shares comes the way that constants do.
    case UNIT_SPECIAL:
        return inst->form.op == OP_NOP || is_block_index(inst) ? UNIT_CONSTANT : UNIT_SPECIAL;
    default: return inst->unit;
    }
}

static void describe_access(Step *step) {
    Form form = step->inst.form;
    step->access_bytes = (uint8_t)access_bytes(&step->inst);
    step->access_kind = !form_has(form, TRAIT_WRITES)  ? ACCESS_LOAD
                        : !form_has(form, TRAIT_READS) ? ACCESS_STORE
                                                       : ACCESS_ATOMIC;
    step->polls =
        step->action == ACTION_MBARRIER
            ? mbarrier_waits(form)
            : step->inst.result_count && (form.order != ORDER_WEAK || form.cache == CACHE_CV ||
                                          step->access_kind == ACCESS_ATOMIC);
}

// What a fetch reads depends on its texture, so it counts its results, as a load would.
static void describe_texel_access(Step *step) {
    const MachineInst *inst = &step->inst;
    uint32_t values =
        inst->result_count ? inst->result_count : inst->source_count - place_sources(inst->form);
    step->access_bytes = (uint8_t)(values * type_bytes(inst->form.type));
    step->access_kind = inst->result_count ? ACCESS_LOAD : ACCESS_STORE;
}

void fill_step(Step *step, const MachineInst *inst, const GpuModel *model) {
    step->inst = *inst;
    step->action = (uint8_t)form_action(inst->form);
    ENSURE(step->action != ACTION_NONE);
    step->predicates = (uint16_t)predicate_operands(inst);
    step->pipe = (uint8_t)pipe_of(inst);
    MachineTarget target = model_target(model);
    Timing timing = machine_timing(&target, inst->form, inst->unit);
    step->latency = (uint8_t)timing.latency;
    step->interval = (uint8_t)MIN(timing.interval + inst->delay, UINT8_MAX);
    // A product holds its sub-core only once it has run, by sm_hold_issue.
    step->issue = (uint8_t)((inst->unit == UNIT_TENSOR ? 1 : timing.issue) + inst->delay);
    if (inst->form.op == OP_WGMMA)
        step->interval = (uint8_t)MIN(
            wgmma_of(inst->offset).columns / 8 * model->tensor_shared_interval, UINT8_MAX);
    step->bypasses_l1 = inst->form.cache == CACHE_CG || inst->form.cache == CACHE_CV ||
                        (inst->form.order != ORDER_WEAK && inst->form.scope != SCOPE_CTA);
    if (step->action == ACTION_MEMORY || step->action == ACTION_MBARRIER) describe_access(step);
    if (form_has(inst->form, TRAIT_BULK) && bulk_writes_global(inst->form))
        step->access_kind = inst->form.mode ? ACCESS_ATOMIC : ACCESS_STORE;
    if (step->action == ACTION_TEXTURE) describe_texel_access(step);
    if (form_effect(inst->form) == EFFECT_MATRIX) step->access_bytes = MATRIX_ROW_BYTES;
    if (step->action == ACTION_COMPUTE) ENSURE(inst->run);
}

static void decode(Arena *arena, HdKernel *kernel, const GpuModel *model) {
    const MachineKernel *code = kernel->code;
    // One step more, since a warp looks at the step after its last.
    kernel->steps = ARENA_NEW(arena, Step, code->code.count + 1);
    for (uint32_t pc = 0; pc < code->code.count; pc++) {
        const MachineInst *inst = &code->code.items[pc];
        Step *step = &kernel->steps[pc];
        fill_step(step, inst, model);
        if (inst->form.op == OP_COPY) step->access_bytes = (uint8_t)copy_bytes(code, inst);
        step->has_part_mask =
            form_effect(inst->form) == EFFECT_COLLECTIVE &&
            !is_immediate(code, inst->operands[inst->result_count + inst->source_count - 1],
                          UINT32_MAX);
        kernel->has_fence |= step->action == ACTION_FENCE ||
                             (has_address(inst->form) && inst->form.order >= ORDER_ACQUIRE);
        kernel->calls_runtime |= inst->form.mode == MODE_DEVICE_CALL;
        kernel->has_ordered_access |=
            step->action == ACTION_MEMORY && step->access_kind != ACCESS_ATOMIC &&
            inst->form.order != ORDER_WEAK && inst->form.space != SPACE_SHARED;
        kernel->may_wait |= (step->polls && inst->form.space != SPACE_SHARED) ||
                            step->action == ACTION_SLEEP || step->action == ACTION_FENCE ||
                            step->action == ACTION_REORDER;
        if (step->polls) VECTOR_PUSH(arena, kernel->polls, pc);
        step->is_plain_barrier = inst->form.op == OP_BAR_SYNC && !is_guarded(inst) &&
                                 is_immediate(code, inst->operands[0], 0) &&
                                 is_immediate(code, inst->operands[1], 0);
        kernel->has_plain_barrier |= step->is_plain_barrier;
        step->gives_way = step->action == ACTION_JUMP_TO || step->action == ACTION_SLEEP ||
                          (step->action == ACTION_BRANCH && inst->target <= pc);
        kernel->reads_clock |= step->action == ACTION_CLOCK;
        kernel->has_copies |= inst->form.op == OP_COPY;
        kernel->uses_async_proxy |= form_has(inst->form, TRAIT_BULK) || inst->form.op == OP_WGMMA;
        kernel->indexes_arguments |= bulk_has_map(inst->form);
        kernel->indexes_arguments |=
            step->action == ACTION_MEMORY &&
            (inst->form.space == SPACE_PARAM || inst->form.space == SPACE_GENERIC);
        bool parts_lanes = step->action == ACTION_BRANCH || step->action == ACTION_JUMP_TO ||
                           step->action == ACTION_OPEN_JOIN;
        if (parts_lanes && inst->join < code->code.count) kernel->steps[inst->join].is_join = true;
    }
    kernel->steps[code->code.count] = (Step){.action = ACTION_TRAP};
}

static void index_lines(Arena *arena, HdKernel *kernel) {
    Arena *scratch = arena_child(arena);
    Map seen = {0};
    kernel->line_index = ARENA_NEW(arena, uint32_t, kernel->code->code.count);
    for (uint32_t pc = 0; pc < kernel->code->code.count; pc++) {
        Origin origin = kernel->code->origins[pc], key = {.line = origin.line, .file = origin.file};
        uint32_t index = map_get(&seen, &key, sizeof key);
        if (index == NONE) {
            index = kernel->lines.count;
            map_put(scratch, &seen, &key, sizeof key, index);
            VECTOR_PUSH(arena, kernel->lines, key);
        }
        kernel->line_index[pc] = index;
    }
    arena_destroy(scratch);
}

HdKernel *kernel_decode(Arena *arena, const HdModule *module, uint32_t function,
                        const GpuModel *model) {
    MachineTarget target = model_target(model);
    HdKernel *kernel = ARENA_NEW(arena, HdKernel, 1);
    kernel->module = module;
    kernel->function = module->ir->functions.items[function];
    kernel->code = machine_lower(arena, module->ir, function, module->layout.addresses, &target);
    decode(arena, kernel, model);
    index_lines(arena, kernel);
    kernel->even_pace = ARENA_NEW(arena, uint32_t, kernel->code->code.count + 2);
    for (uint32_t pc = 0; pc < kernel->code->code.count + 2; pc++)
        kernel->even_pace[pc] = pc * EVEN_STEP_CYCLES;
    if (!kernel->code->has_fibers) kernel->unset_rows = unset_rows(arena, kernel->code);
    return kernel;
}

const char *access_name(Form form, Space space) {
    if (form_has(form, TRAIT_BULK))
        return (space == SPACE_SHARED ? bulk_fills_shared(form)
                                      : space == SPACE_GLOBAL && bulk_writes_global(form))
                   ? "write"
                   : "read";
    if (form_has(form, TRAIT_READS) && form_has(form, TRAIT_WRITES)) return "atomic";
    uint32_t writing = TRAIT_WRITES | (space == SPACE_SHARED ? TRAIT_WRITES_SHARED : 0);
    if (space == SPACE_SHARED && form_has(form, TRAIT_READS_SHARED)) return "read";
    return form_has(form, writing) || form_effect(form) == EFFECT_STORE ? "write" : "read";
}

const char *kernel_file(const HdKernel *kernel, uint32_t pc) {
    const StringVector *files = &kernel->module->ir->files;
    uint32_t file = kernel->code->origins[pc].file;
    return file < files->count ? files->items[file] : kernel->function->name;
}
