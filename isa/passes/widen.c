// Makes wide multiply-adds of the 64-bit arithmetic that indexes an array with a 32-bit number:
// an extension, a shift or multiplication, and an addition become one instruction.
#include "isa/passes/common.h"
#include "isa/passes/values.h"

// The 32-bit operand, readable at `at`, of which a 64-bit source is the extension by `type`.
static bool find_half(const Values *values, uint32_t at, Operand source, Type type, Operand *half) {
    if (is_immediate(source)) {
        *half = ir_immediate((uint32_t)source.value);
        return source.value == (type == TYPE_S32 ? (uint64_t)(int32_t)source.value : half->value);
    }
    uint32_t value = values_at(values, at, source);
    const Inst *inst = values_writer(values, value);
    if (!is_integer_op(inst, OP_CVT) || inst->form.source_type != type) return false;
    *half = inst->sources[0];
    return values_reach(values, *half, value, at);
}

static void widen_product(Values *values, uint32_t at) {
    const Inst *inst = values->items[at].inst;
    Operand factor = inst->sources[1];
    if (inst->form.op == OP_SHL) {
        if (!is_immediate(factor) || factor.value > 30) return;
        factor.value = UINT64_C(1) << factor.value;
    }
    static const Type types[] = {TYPE_U32, TYPE_S32};
    for (uint32_t i = 0; i < COUNT_OF(types); i++) {
        Operand sources[3] = {[2] = inst->sources[inst->source_count - 1]};
        if (!find_half(values, at, inst->sources[0], types[i], &sources[0]) ||
            !find_half(values, at, factor, types[i], &sources[1]))
            continue;
        uint8_t op = inst->form.op == OP_MAD ? OP_MAD : OP_MUL;
        values_replace(values, at, FORM(op, (uint8_t)types[i], .mode = MODE_WIDE), sources,
                       inst->source_count);
        return;
    }
}

static void fuse_sum(Values *values, uint32_t at) {
    const Inst *inst = values->items[at].inst;
    for (uint32_t i = 2; i-- > 0;) {
        uint32_t value = values_source(values, at, i);
        const Inst *product = values_writer(values, value);
        if (!is_integer_op(product, OP_MUL) || product->form.mode != MODE_WIDE ||
            !values_reach(values, product->sources[0], value, at) ||
            !values_reach(values, product->sources[1], value, at))
            continue;
        values_replace(values, at, FORM(OP_MAD, product->form.type, .mode = MODE_WIDE),
                       OPERANDS(product->sources[0], product->sources[1], inst->sources[!i]));
        return;
    }
}

void view_widen_products(Values *values) {
    EACH_PLACE (at, values) {
        Form form = values->items[at].inst->form;
        if (!is_integer(form.type) || type_bytes(form.type) != 8 || form.flags) continue;
        if (form.op == OP_SHL || ((form.op == OP_MUL || form.op == OP_MAD) && form.mode == MODE_LO))
            widen_product(values, at);
        else if (form.op == OP_ADD)
            fuse_sum(values, at);
    }
}
