// Writing the steps that only compute. Their meanings are the lane functions of isa/lanes/.
#include "isa/lanes.h"
#include "isa/lanes/operands.h"
#include "sim/compile/writer.h"

enum { LANE_SOURCES = 4, GIVES_HIGH = 2, GIVES_CARRY = 4 };

// A use of a lane function; see sim/compile/source/meanings.h.
typedef struct {
    const char *function;
    Form form;
    uint32_t results;
    const Value *sources[2 * LANE_SOURCES];
} Call;

// Whether invert_usual_row can do it.
static bool is_approximate_inverse(Form form) {
    return form.type == TYPE_F32 && has(form, FLAG_APPROX | FLAG_FULL) &&
           form.rounding != ROUND_RN &&
           (form.op == OP_RSQRT || form.op == OP_RCP || form.op == OP_DIV);
}

// Returns the array that then holds the results.
static const char *write_call(Writer *writer, const Call *call, bool is_uniform) {
    const char *width = is_uniform ? "one" : "each";
    uint32_t wide = 0;
    for (uint32_t i = 0; i < COUNT_OF(call->sources); i++) {
        if (!call->sources[i]) continue;
        wide |= i % 2 << i / 2;
        WRITE(writer, "%s_in[%u] = %s;", width, i, call->sources[i]->text);
    }
    Form form = call->form;
    const char *meaning = TEXT(writer, "%s, %u, %u, %u, %u, %u, %u, .rounding = %u, .flags = %u",
                               call->function, wide, call->results, form.op, form.type,
                               form.source_type, form.mode, form.rounding, form.flags);
    if (form.op == OP_SET) meaning = TEXT(writer, "%s, .combine = %u", meaning, form.combine);
    const char *key = TEXT(writer, "%s %s", width, meaning);
    uint32_t index = map_get(&writer->meanings, key, strlen(key));
    if (index == NONE) {
        index = writer->meaning_lines.count;
        map_put(writer->arena, &writer->meanings, key, strlen(key), index);
        const char *kind = !is_uniform && is_approximate_inverse(form) ? "inverse" : width;
        VECTOR_PUSH(writer->arena, writer->meaning_lines,
                    TEXT(writer, "MEANING_%s(%s_%u, %s)", kind, call->function, index, meaning));
        VECTOR_PUSH(writer->arena, writer->declarations,
                    TEXT(writer, "void %s_%u(void *, const void *);", call->function, index));
    }
    WRITE(writer, "%s_%u(%s_out, %s_in);", call->function, index, width, width);
    return TEXT(writer, "%s_out", width);
}

static Value *new_like(Writer *writer, const char *text, bool is_uniform) {
    return is_uniform ? new_word(writer, text) : new_row(writer, text);
}

const Value *settled_float(Writer *writer, const Value *value) {
    Call call = {.function = "float_settle", .sources = {value}};
    const char *out = write_call(writer, &call, value->is_uniform);
    return new_like(writer, TEXT(writer, "%s[0]", out), value->is_uniform);
}

static const Value *predicate_source(Writer *writer, const MachineInst *inst, uint32_t operand) {
    return read_bits(writer, inst->operands[operand], inst->negated >> operand & 1);
}

// Whether it is floating arithmetic, whose NaNs all come from float_out or double_out.
static bool makes_any_nan(Form form) {
    static const bool plain[OP_COUNT] = {[OP_ADD] = true, [OP_SUB] = true, [OP_MUL] = true,
                                         [OP_FMA] = true, [OP_DIV] = true, [OP_SQRT] = true};
    bool is_single = form.type == TYPE_F32;
    if (has(form, FLAG_SAT) || (!is_single && form.type != TYPE_F64)) return false;
    return plain[form.op] || (is_single && (form.op == OP_RCP || form.op == OP_RSQRT));
}

// Whether it treats all NaNs of a source of this type alike. Of doubles, that holds for arithmetic
// whose own result is loose.
static bool ignores_nan_bits(Form form, Type type) {
    if (form.type != type) return false;
    if (form.op == OP_SETP || form.flags & FLAG_ANY_NAN) return true;
    return type == TYPE_F32 && (makes_any_nan(form) || form.op == OP_MIN || form.op == OP_MAX);
}

static const Value *modified(Writer *writer, const Value *value, Modifiers modifiers) {
    if (modifiers.kept == UINT32_MAX && !modifiers.flipped) return value;
    return new_like(writer,
                    TEXT(writer, "((%s & %#xU) ^ %#xU) + %uU", value->text, modifiers.kept,
                         modifiers.flipped, modifiers.added),
                    value->is_uniform);
}

// The high word of a double if that is a NaN, and otherwise `changed`.
static const Value *unless_nan(Writer *writer, const Value *const *words, const Value *changed) {
    Call call = {.function = "unless_nan", .sources = {words[0], words[1], changed}};
    bool is_uniform = words[0]->is_uniform && words[1]->is_uniform;
    return new_like(writer, TEXT(writer, "%s[0]", write_call(writer, &call, is_uniform)),
                    is_uniform);
}

// Reads the source at `operand` into two words, and returns the next one's operand.
static uint32_t read_source(Writer *writer, const MachineInst *inst, Form form, uint32_t operand,
                            Type type, const Value **words) {
    if (type == TYPE_PRED) {
        const Value *bits = predicate_source(writer, inst, operand);
        const char *text = TEXT(writer, bits->is_uniform ? "%s & 1" : "ONES(%s)", bits->text);
        words[0] = new_like(writer, text, bits->is_uniform);
        return operand + 1;
    }
    uint32_t top = is_wide(type);
    for (uint32_t i = 0; i <= top; i++) words[i] = read_row(writer, inst, operand + i);
    bool is_whole = !top || (words[0]->high == words[1] && words[1]->low == words[0]);
    for (uint32_t i = 0; i <= top; i++)
        if (!is_whole || words[i]->loose != type || !ignores_nan_bits(form, type))
            words[i] = exact(writer, words[i]);
    const Value *changed = modified(writer, words[top], modifiers_of(inst, operand + top, type));
    if (changed != words[top] && spares_nans(form) && !(form.flags & FLAG_ANY_NAN))
        changed = unless_nan(writer, words, changed);
    words[top] = changed;
    return operand + top + 1;
}

static const Value *bits_from(Writer *writer, const char *out, uint32_t word, bool is_uniform) {
    const char *text = TEXT(writer, is_uniform ? "-%s[%u]" : "BITS(%s[%u])", out, word);
    return new_bits(writer, text, is_uniform);
}

// A predicate has a bit for each lane, so logic on it is one lane's work.
static const Value *logic(Writer *writer, Op op, const Value *a, const Value *b) {
    Form form = {.op = (uint8_t)op, .type = TYPE_B32};
    Call call = {.function = lanes_function_name(form), .form = form, .sources = {a, NULL, b}};
    return new_bits(writer, TEXT(writer, "%s[0]", write_call(writer, &call, true)),
                    a->is_uniform && b->is_uniform);
}

static void finish_comparison(Writer *writer, const MachineInst *inst, const Value **results) {
    if (inst->result_count == 1) return;
    if (!results[1])
        results[1] =
            new_bits(writer, TEXT(writer, "~%s", results[0]->text), results[0]->is_uniform);
    Mode mode = inst->form.combine;
    if (mode == MODE_NONE) return;
    const Value *other =
        predicate_source(writer, inst, inst->result_count + inst->source_count - 1U);
    Op op = mode == MODE_AND ? OP_AND : mode == MODE_OR ? OP_OR : OP_XOR;
    for (uint32_t i = 0; i < 2; i++)
        if (inst->operands[i] != PREDICATE_SINK) results[i] = logic(writer, op, results[i], other);
}

// Notes a sum of the kind that forms the address of an array's element.
static const Element *element_of(Writer *writer, const Call *call) {
    const Value *const *sources = call->sources;
    if (call->form.op != OP_MAD || call->form.mode != MODE_WIDE || bits_of(call->form.type) != 32 ||
        !sources[2]->is_known || sources[2]->known - 1 >= INT32_MAX || !sources[4]->is_uniform ||
        !sources[5]->is_uniform)
        return NULL;
    Element element = {sources[0],
                       TEXT(writer, "((u64)%s << 32 | %s)", sources[5]->text, sources[4]->text),
                       sources[2]->known, is_signed(call->form.type)};
    return arena_copy(writer->arena, &element, sizeof element);
}

static void compute(Writer *writer, const MachineInst *inst, const Value **results) {
    Call call = {.function = lanes_function_name(inst->form), .form = inst->form};
    bool is_loose = makes_any_nan(inst->form) && !is_guarded(inst) &&
                    !writer->plan->profile->steps[writer->state.pc].makes_nan;
    call.form.flags |= is_loose ? FLAG_ANY_NAN : 0;
    Type type = form_result_type(inst->form, 0);
    bool is_uniform = true, compares = type == TYPE_PRED;
    uint32_t operand = inst->result_count, end = operand + inst->source_count;
    for (uint32_t i = 0; i < LANE_SOURCES && operand < end; i++) {
        Type source = form_source_type(inst->form, i);
        if (compares && source == TYPE_PRED) break;
        operand = read_source(writer, inst, call.form, operand, source, &call.sources[2 * i]);
    }
    for (uint32_t i = 0; i < COUNT_OF(call.sources); i++)
        is_uniform &= !call.sources[i] || call.sources[i]->is_uniform;
    uint32_t words = 1U + is_wide(type);
    bool carries = compares ? is_pair(inst->form.type) : inst->result_count > words;
    call.results = (is_wide(type) ? GIVES_HIGH : 0) | (carries ? GIVES_CARRY : 0);
    const char *out = write_call(writer, &call, is_uniform);
    if (carries) results[words] = bits_from(writer, out, 2, is_uniform);
    if (compares) {
        results[0] = bits_from(writer, out, 0, is_uniform);
        finish_comparison(writer, inst, results);
        return;
    }
    Value *made[2];
    for (uint32_t i = 0; i < words; i++)
        results[i] = made[i] = new_like(writer, TEXT(writer, "%s[%u]", out, i), is_uniform);
    for (uint32_t i = 0; i < words; i++) {
        made[i]->loose = is_loose ? type : TYPE_NONE;
        made[i]->low = made[0];
        made[i]->high = made[words - 1];
    }
    made[0]->element = element_of(writer, &call);
}

// pack and unpack: the same bits, cut into the sources' parts and then into the results'.
static void repack(Writer *writer, const MachineInst *inst, const Value **results) {
    uint32_t source_bits = bits_of(inst->form.type) / inst->source_count;
    uint32_t result_bits = bits_of(inst->form.type) / inst->result_count;
    const char *whole[2] = {"0", "0"};
    bool is_uniform = true;
    for (uint32_t i = 0, at = 0; i < inst->source_count; i++, at += source_bits) {
        const Value *part = exact(writer, read_row(writer, inst, inst->result_count + i));
        is_uniform &= part->is_uniform;
        whole[at / 32] = TEXT(writer, "%s | (%s & %#xU) << %u", whole[at / 32], part->text,
                              (uint32_t)low_bits(source_bits), at % 32);
    }
    for (uint32_t i = 0, at = 0; i < inst->result_count; i++, at += result_bits)
        results[i] = new_like(writer,
                              TEXT(writer, "(%s) >> %u & %#xU", whole[at / 32], at % 32,
                                   (uint32_t)low_bits(result_bits)),
                              is_uniform);
}

bool write_arithmetic(Writer *writer, const MachineInst *inst) {
    Form form = inst->form;
    // The compiler takes the host's rounding mode for granted.
    if (is_directed(form)) return false;
    const Value *results[MACHINE_OPERANDS] = {0};
    bool repacks = form.op == OP_PACK || form.op == OP_UNPACK;
    bool moves = repacks ? inst->result_count == inst->source_count
                         : form.op == OP_MOV && !inst->negated && !inst->absolute;
    if (form.type == TYPE_PRED)
        results[0] = logic(writer, form.op, predicate_source(writer, inst, 1),
                           predicate_source(writer, inst, inst->source_count));
    else if (moves)
        for (uint32_t i = 0; i < inst->result_count; i++)
            results[i] = read_row(writer, inst, inst->result_count + i);
    else
        (repacks ? repack : compute)(writer, inst, results);
    write_results(writer, inst, results);
    return true;
}

bool write_special(Writer *writer, const MachineInst *inst) {
    Special special = (Special)inst->offset;
    const Value *value;
    if (special <= SPECIAL_TID_Z)
        value = new_row(writer, TEXT(writer, "grid_thread_index[3 * warp_index + %u]", special));
    else if (special >= SPECIAL_CTAID_X && special <= SPECIAL_CTAID_Z)
        value = new_word(writer, TEXT(writer, "(&block_index)[%u]", special - SPECIAL_CTAID_X));
    else if (special == SPECIAL_LANEID)
        value = new_row(writer, "LANE_NUMBERS");
    else
        return false;
    if (special <= SPECIAL_TID_Z)
        count_access(writer, SPACE_GENERIC, guarded_lanes(writer, inst), "0, 1, 0");
    write_results(writer, inst, &value);
    return true;
}

bool write_shuffle(Writer *writer, const MachineInst *inst) {
    const Value *offset = read_row(writer, inst, 3), *control = read_row(writer, inst, 4);
    if (!offset->is_known || !control->is_known || is_guarded(inst)) return false;
    const char *row = exact(writer, read_row(writer, inst, 2))->text, *lanes = "";
    if (!writer->is_whole && !(inst->operands[2] & CONSTANT_ROW))
        row = TEXT(writer, "MERGE(mask, %s, rows[%u])", row, inst->operands[2]);
    row = new_row(writer, row)->text;
    uint32_t found = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        int32_t from = shuffle_source(inst->form.mode, lane, offset->known, control->known);
        found |= (uint32_t)(from >= 0) << lane;
        lanes = TEXT(writer, "%s, %u", lanes, from < 0 ? lane : (uint32_t)from);
    }
    const Value *results[] = {new_row(writer, TEXT(writer, "PICK(%s, %s%s)", row, row, lanes)),
                              new_bits(writer, TEXT(writer, "%#xU", found), false)};
    count_access(writer, SPACE_GENERIC, "mask", "0, 1, 0");
    write_results(writer, inst, results);
    return true;
}
