// Which pipe each operation takes, and how long its result needs.
#include "isa/lower/lower.h"
#include "isa/texture.h"
#include "isa/verify.h"

static bool is_half(Type type) {
    return type >= TYPE_F16 && type <= TYPE_BF16X2;
}

static Unit float_unit(Type type) {
    if (type == TYPE_F64) return UNIT_FP64;
    return is_half(type) ? UNIT_FP16 : UNIT_FP32;
}

static Unit conversion_unit(Form form) {
    if (!type_is_float(form.type) && !type_is_float(form.source_type)) return UNIT_INTEGER;
    if (form.type == form.source_type && form.rounding < ROUND_RNI) return float_unit(form.type);
    if (form.type == TYPE_F32 && is_half(form.source_type))
        return form.source_type == TYPE_BF16 ? UNIT_INTEGER : UNIT_FP16;
    // The common ways into and out of single precision have fast forms.
    bool nearest_or_zero = form.rounding == ROUND_RN || form.rounding == ROUND_RZ;
    if (form.type == TYPE_F32 && nearest_or_zero &&
        (form.source_type == TYPE_S32 || form.source_type == TYPE_U32))
        return UNIT_INTEGER;
    if (is_half(form.type) && form.source_type == TYPE_F32 && nearest_or_zero) return UNIT_INTEGER;
    return UNIT_TRANSCENDENTAL;
}

static Unit product_unit(Form form) {
    if (type_is_float(form.type)) return float_unit(form.type);
    if (form.source_type == TYPE_OF_SHIFTED) return UNIT_INTEGER;
    return form.mode == MODE_LO && type_bytes(form.type) < 8 ? UNIT_MULTIPLY : UNIT_MULTIPLY_WIDE;
}

static Unit unit_of(Form form) {
    Unit unit = op_table[form.op].unit;
    Unit of_type = type_is_float(form.type) ? float_unit(form.type) : UNIT_INTEGER;
    switch (unit) {
    case UNIT_BY_TYPE: return of_type;
    case UNIT_BY_COMPARISON: return of_type == UNIT_FP32 ? UNIT_INTEGER : of_type;
    case UNIT_BY_PRODUCT: return product_unit(form);
    case UNIT_BY_CONVERSION: return conversion_unit(form);
    case UNIT_BY_SPACE:
        return form.space == SPACE_CONST || form.space == SPACE_PARAM ? UNIT_CONSTANT : UNIT_MEMORY;
    default: return unit;
    }
}

bool unit_is_variable(Unit unit) {
    return unit == UNIT_MEMORY || unit == UNIT_CONSTANT || unit == UNIT_TRANSCENDENTAL ||
           unit == UNIT_SPECIAL || unit == UNIT_ROWS;
}

// The least distances in ptxas's code for sm_90.
enum { GUARD_DELAY = 9, CROSSING_DELAY = 1 };

// An H100's warps wait this much longer for FCHK's predicate than for the result of a MUFU.
enum { CHECK_DELAY = 7 };

// A step of a product with 16 rows takes no longer to start than one with 8.
static Timing double_timing(const TensorTarget *tensor, Form form) {
    if (!(form.flags & FLAG_HALF))
        return (Timing){tensor->double_latency, tensor->double_interval, 1};
    uint32_t half = (tensor->double_interval + 1) / 2;
    return (Timing){form.flags & FLAG_CHAINED ? tensor->double_interval
                                              : tensor->double_latency + half,
                    half, 1};
}

Timing machine_timing(const MachineTarget *target, Form form, Unit unit) {
    const TensorTarget *tensor = &target->tensor;
    if (form.op == OP_ROWS_MMA) form = product_form(0);
    Timing timing = {target->latency[unit], target->interval[unit], 1};
    if (form.op == OP_WGMMA) return (Timing){1, 1, 1}; // it only joins a queue
    if (form.op == OP_MMA_DOUBLE) return double_timing(tensor, form);
    timing.latency += padding_latency(target, form);
    if (form.op == OP_DIV_CHECK) timing.latency += CHECK_DELAY;
    if (unit == UNIT_MULTIPLY_WIDE) timing.issue = MAX(timing.interval, 2) - 1;
    if (form.op != OP_MMA) return timing;
    if (form_matrix_shape(form).b == 1)
        timing = (Timing){tensor->shallow_latency, tensor->shallow_interval, 1};
    timing.issue = MAX(MIN(tensor->issue_cycles, timing.interval), 1);
    return timing;
}

uint32_t latency_of(const MachineTarget *target, Form form, Unit unit) {
    if (is_texture_op(form) || (has_address(form) && has_wide_address(form)))
        return target->global_latency;
    if (form.op == OP_ROWS_MMA)
        return latency_of(target, product_form(0), unit) + PRODUCT_COLLECT_CYCLES +
               target->fibers.crossbar_latency;
    if (form.op == OP_ROWS_READ)
        return target->latency[unit] + MOST_MOVED_ROWS + target->fibers.crossbar_latency;
    if (unit != UNIT_MULTIPLY_WIDE) return machine_timing(target, form, unit).latency;
    // The pipe's figure is for a chain of high products, each of which is forwarded.
    return form.mode == MODE_WIDE ? target->latency[UNIT_MULTIPLY]
                                  : MAX(target->latency[unit], 2) - CROSSING_DELAY;
}

uint32_t forwarding_delay(Unit from, Unit to, bool as_guard) {
    static const uint8_t side[UNIT_COUNT] = {
        [UNIT_FP32] = 1, [UNIT_MULTIPLY] = 1, [UNIT_INTEGER] = 2};
    if (as_guard) return from == UNIT_FP64 ? GUARD_DELAY - 3 : side[from] ? GUARD_DELAY : 0;
    bool crosses = from == UNIT_MULTIPLY_WIDE || (side[from] && side[from] != side[to]);
    return crosses ? CROSSING_DELAY : 0;
}

uint32_t predicate_operands(const MachineInst *inst) {
    if (has_address(inst->form)) return op_table[inst->form.op].shape[0] == 'p';
    if (inst->form.op == OP_NOP) return 0;
    uint32_t mask = 0, word = 0;
    for (uint32_t i = 0; word < inst->result_count; i++) {
        Type type = form_result_type(inst->form, i);
        mask |= (uint32_t)(type == TYPE_PRED) << word;
        word += type_bytes(type) == 8 ? 2 : 1;
    }
    for (uint32_t i = 0; word < inst->result_count + inst->source_count; i++) {
        Type type = form_source_type(inst->form, i);
        mask |= (uint32_t)(type == TYPE_PRED) << word;
        word += type_bytes(type) == 8 ? 2 : 1;
    }
    return mask;
}

Unit inst_unit(const IrFunction *function, const Inst *inst) {
    if (inst->form.op == OP_NOP) return (Unit)(inst->offset & UINT8_MAX);
    if (form_effect(inst->form) == EFFECT_PURE && ir_is_register(inst->results[0]) &&
        file_of(function, inst->results[0].index) == FILE_UNIFORM)
        return UNIT_UNIFORM;
    if (inst->form.op == OP_MOV && inst->form.space == SPACE_CONST) return UNIT_CONSTANT;
    return unit_of(inst->form);
}

bool suits_either_pipe(const Inst *inst) {
    Form form = inst->form;
    if (!is_integer(form.type) || type_bytes(form.type) > 4 || form.flags) return false;
    switch (form.op) {
    case OP_MOV: return form.space != SPACE_CONST;
    case OP_ADD:
    case OP_SUB:
    case OP_NEG: return true;
    case OP_ADDC: // the multiplier takes a carry, but gives none
    case OP_SUBC: return has_one_result(inst);
    case OP_SHL: return is_immediate(inst->sources[1]);
    case OP_MAD: return form.mode == MODE_LO && is_power_of_two(inst->sources[1]);
    default: return false;
    }
}
