// Simplifies by known bits: masks that clear nothing, comparisons that cannot go both ways, and
// signed divisions of what is never negative.
#include "isa/passes/common.h"
#include "isa/passes/facts.h"

typedef struct {
    uint64_t least, greatest;
} Range;

// Flipping the sign bit puts signed numbers in unsigned order.
static Range range_of(Bits bits, Type type) {
    uint64_t mask = type_mask(type), sign = type_is_signed(type) ? mask ^ mask >> 1 : 0;
    uint64_t zeros = (bits.zeros & ~sign) | (bits.ones & sign);
    uint64_t ones = (bits.ones & ~sign) | (bits.zeros & sign);
    return (Range){ones & mask, ~zeros & mask};
}

static void decide_comparison(Values *values, uint32_t at, Bits left_bits, Bits right_bits) {
    Form form = values->items[at].inst->form;
    Range left = range_of(left_bits, form.type), right = range_of(right_bits, form.type);
    bool is_known, answer;
    if (form.mode == MODE_EQ || form.mode == MODE_NE) {
        is_known = (left_bits.zeros & right_bits.ones) || (left_bits.ones & right_bits.zeros);
        answer = form.mode == MODE_NE;
    } else {
        bool is_swapped = form.mode == MODE_GT || form.mode == MODE_LE;
        Range low = is_swapped ? right : left, high = is_swapped ? left : right;
        bool is_less = low.greatest < high.least;
        is_known = is_less || low.least >= high.greatest;
        answer = is_less == (form.mode == MODE_LT || form.mode == MODE_GT);
    }
    if (is_known) values_replace_by_move(values, at, ir_immediate(answer));
}

static void simplify(Values *values, const Bits *known, uint32_t at) {
    Inst *inst = values->items[at].inst;
    Type type = inst->form.type;
    if (form_effect(inst->form) != EFFECT_PURE || !is_integer(type) || inst->form.flags ||
        inst->source_count < 2 || inst->form.combine || !has_one_result(inst))
        return;
    Bits left = known_bits_at(values, known, at, inst->sources[0]);
    Bits right = known_bits_at(values, known, at, inst->sources[1]);
    uint64_t mask = type_mask(type), sign = mask ^ mask >> 1;
    Op op = inst->form.op;
    if ((known[at].zeros | known[at].ones) == UINT64_MAX) {
        values_replace_by_move(values, at, ir_immediate(known[at].ones));
    } else if (op == OP_SETP) {
        decide_comparison(values, at, left, right);
    } else if (op == OP_AND && !(~left.zeros & ~right.ones & mask)) {
        values_replace_by_move(values, at, inst->sources[0]);
    } else if ((op == OP_DIV || op == OP_REM) && type_is_signed(type) && right.ones &&
               left.zeros & right.zeros & sign) {
        inst->form.type = (uint8_t)type_of(KIND_UNSIGNED, type_bytes(type));
        values->changed = true;
    }
}

void view_simplify_ranges(Values *values) {
    const Bits *known = find_known_bits(values);
    EACH_PLACE (at, values) simplify(values, known, at);
}
