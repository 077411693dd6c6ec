// Promotes local slots to registers. It needs pass_fold to have put constant addresses into the
// accesses. A slot that is only accessed so, and named by scope marks, is cut into members at the
// edges of its accesses. Stores go if nothing can load them, and so do slots that nothing names.
#include "base/map.h"
#include "isa/passes/common.h"
#include "isa/passes/values.h"

#define MANY_SLOTS (NONE - 1)

typedef struct {
    bool is_pinned; // indexed, or accessed in a way that registers cannot stand for
    bool escapes, is_loaded;
    // For each aligned word: a bit for each of its pieces that must be cut in two.
    uint8_t *cuts;
} SlotUse;

typedef struct {
    Values *values;
    uint32_t *targets; // for each value: the slot that it may point into, NONE or MANY_SLOTS
    SlotUse *slots;
    Map members; // from a slot and an offset to a register
} Promoter;

static uint32_t source_target(const Promoter *promoter, uint32_t at, uint32_t index) {
    Operand source = promoter->values->items[at].inst->sources[index];
    if (source.kind == OPERAND_SLOT) return source.index;
    uint32_t value = values_at(promoter->values, at, source);
    return value == NONE ? NONE : promoter->targets[value];
}

// A pointer that may go to either of two slots is not followed further: both escape.
static uint32_t either(Promoter *promoter, uint32_t left, uint32_t right) {
    if (left == NONE || right == NONE || left == right) return MIN(left, right);
    if (left != MANY_SLOTS) promoter->slots[left].escapes = true;
    if (right != MANY_SLOTS) promoter->slots[right].escapes = true;
    return MANY_SLOTS;
}

static bool update(void *context, uint32_t at) {
    Promoter *promoter = context;
    const Values *values = promoter->values;
    const Value *value = &values->items[at];
    uint32_t old = promoter->targets[at], target = old;
    for (uint32_t i = 0; value->inputs && i < values_input_count(values, at); i++)
        target = either(promoter, target, promoter->targets[value->inputs[i]]);
    const Inst *inst = value->inst;
    if (inst && form_effect(inst->form) <= EFFECT_ADDRESS && inst->form.op != OP_SETP)
        for (uint32_t i = 0; i < inst->source_count; i++)
            target = either(promoter, target, source_target(promoter, at, i));
    if (inst && ir_is_guarded(inst))
        target = either(promoter, target, promoter->targets[values_previous(values, at)]);
    promoter->targets[at] = target;
    return target != old;
}

// The bit of SlotUse.cuts for a piece of 2, 4 or 8 bytes.
static uint8_t cut_bit(uint32_t offset, uint32_t bytes) {
    return (uint8_t)(1 << (8 + offset % 8) / bytes);
}

static void note_access(Promoter *promoter, const Inst *inst, uint32_t slot) {
    SlotUse *use = &promoter->slots[slot];
    uint32_t size = promoter->values->function->slots.items[slot].size;
    uint32_t bytes = type_bytes(inst->form.type), total = bytes * element_count(inst);
    int64_t start = inst->offset + (int64_t)inst->sources[0].value;
    use->is_loaded |= inst->form.op != OP_ST || inst->form.order != ORDER_WEAK;
    // A stray or misaligned access stays, to be reported when it runs.
    use->is_pinned |= inst->sources[0].kind != OPERAND_SLOT || inst->form.op == OP_ATOM ||
                      inst->form.order != ORDER_WEAK || start < 0 || start + total > size ||
                      start % total;
    if (use->is_pinned) return;
    if (!use->cuts) use->cuts = ARENA_NEW(promoter->values->arena, uint8_t, size / 8 + 1);
    for (uint32_t offset = (uint32_t)start; offset < start + total; offset += bytes)
        for (uint32_t piece = 2 * bytes; piece <= 8; piece *= 2)
            use->cuts[offset / 8] |= cut_bit(offset, piece);
}

static void note_uses(Promoter *promoter, uint32_t at) {
    const Inst *inst = promoter->values->items[at].inst;
    bool is_followed = form_effect(inst->form) <= EFFECT_ADDRESS && inst->form.op != OP_SETP;
    if (is_followed || mark_of(promoter->values->module, inst) >= MARK_SCOPE_BEGIN) return;
    for (uint32_t i = 0; i < inst->source_count; i++) {
        uint32_t slot = source_target(promoter, at, i);
        if (slot >= MANY_SLOTS) continue;
        if (!i && is_access(inst))
            note_access(promoter, inst, slot);
        else if (inst->form.op == OP_SETP)
            promoter->slots[slot].is_pinned = true;
        else
            promoter->slots[slot].escapes = true;
    }
}

static Operand member(Promoter *promoter, uint32_t slot, uint32_t offset, Type type) {
    Values *values = promoter->values;
    uint32_t key[2] = {slot, offset}, index = map_get(&promoter->members, key, sizeof key);
    if (index != NONE) return ir_register(index);
    index = ir_add_register(values->module, values->function, type).index;
    map_put(values->arena, &promoter->members, key, sizeof key, index);
    return ir_register(index);
}

static bool is_cut(const Promoter *promoter, uint32_t slot, uint32_t offset, uint32_t bytes) {
    return bytes > 1 && promoter->slots[slot].cuts[offset / 8] & cut_bit(offset, bytes);
}

// A byte is the low half of a 16-bit register, whose high half is arbitrary.
static Operand read_piece(Promoter *promoter, Builder *builder, uint32_t slot, uint32_t offset,
                          uint32_t bytes) {
    uint8_t type = (uint8_t)type_of(KIND_BITS, bytes);
    if (!is_cut(promoter, slot, offset, bytes)) return member(promoter, slot, offset, type);
    Operand low = read_piece(promoter, builder, slot, offset, bytes / 2);
    Operand high = read_piece(promoter, builder, slot, offset + bytes / 2, bytes / 2);
    if (bytes > 2) {
        uint8_t half = (uint8_t)type_of(KIND_BITS, bytes / 2);
        return build_value(builder, FORM(OP_PACK, type, .source_type = half), OPERANDS(low, high));
    }
    low = build_value(builder, PLAIN(OP_AND, type), OPERANDS(low, ir_immediate(0xff)));
    high = build_value(builder, PLAIN(OP_SHL, type), OPERANDS(high, ir_immediate(8)));
    return build_value(builder, PLAIN(OP_OR, type), OPERANDS(low, high));
}

static void write_piece(Promoter *promoter, Builder *builder, uint32_t slot, uint32_t offset,
                        uint32_t bytes, Operand from) {
    uint8_t type = (uint8_t)type_of(KIND_BITS, bytes);
    if (!is_cut(promoter, slot, offset, bytes)) {
        build_move(builder, member(promoter, slot, offset, type), from);
        return;
    }
    Operand halves[2] = {from};
    if (bytes == 2) {
        halves[1] = build_value(builder, PLAIN(OP_SHR, TYPE_U16), OPERANDS(from, ir_immediate(8)));
    } else {
        uint8_t half = (uint8_t)type_of(KIND_BITS, bytes / 2);
        for (uint32_t i = 0; i < 2; i++)
            halves[i] = ir_add_register(builder->module, builder->function, half);
        build_inst(builder, FORM(OP_UNPACK, type, .source_type = half), halves, 2, &from, 1);
    }
    for (uint32_t i = 0; i < 2; i++)
        write_piece(promoter, builder, slot, offset + i * bytes / 2, bytes / 2, halves[i]);
}

static void promote_access(Promoter *promoter, uint32_t at, uint32_t slot) {
    Values *values = promoter->values;
    const Inst *inst = values->items[at].inst;
    Builder builder = values_before(values, at);
    uint32_t bytes = type_bytes(inst->form.type);
    for (uint32_t i = 0; i < element_count(inst); i++) {
        uint32_t offset = (uint32_t)(inst->offset + (int64_t)inst->sources[0].value) + i * bytes;
        if (inst->form.op == OP_ST) {
            Operand from = build_cut(&builder, inst->sources[1 + i], inst->form.type);
            write_piece(promoter, &builder, slot, offset, bytes, from);
        } else if (ir_is_register(inst->results[i])) {
            Operand from = read_piece(promoter, &builder, slot, offset, bytes);
            build_extend(&builder, inst->results[i], from, inst->form.type);
        }
    }
    // Only what writes a member or a result needs the guard.
    for (uint32_t i = 0; ir_is_guarded(inst) && i < builder.output->count; i++) {
        Inst *made = &builder.output->items[i];
        if (made->form.op == OP_MOV || made->results[0].index < values->register_count)
            made->guard = inst->guard;
    }
    values_remove(values, at);
}

static bool is_promoted(const Promoter *promoter, uint32_t slot) {
    return slot < MANY_SLOTS && !promoter->slots[slot].is_pinned && !promoter->slots[slot].escapes;
}

static void rewrite_access(Promoter *promoter, uint32_t at) {
    const Inst *inst = promoter->values->items[at].inst;
    uint32_t slot = is_access(inst) ? source_target(promoter, at, 0) : NONE;
    if (is_promoted(promoter, slot)) {
        promote_access(promoter, at, slot);
    } else if (slot < MANY_SLOTS && inst->sources[0].kind == OPERAND_SLOT) {
        const SlotUse *use = &promoter->slots[slot];
        int64_t end = inst->offset + element_count(inst) * type_bytes(inst->form.type);
        if (!use->escapes && !use->is_loaded && inst->offset >= 0 &&
            end <= promoter->values->function->slots.items[slot].size)
            values_remove(promoter->values, at);
    }
}

// An object's members are set where its scope begins. Otherwise one that is written on only some
// paths would look live all the way round an enclosing loop.
static void rewrite_mark(Promoter *promoter, uint32_t at) {
    Values *values = promoter->values;
    const Inst *inst = values->items[at].inst;
    Mark mark = mark_of(values->module, inst);
    if (mark < MARK_SCOPE_BEGIN || inst->source_count != 3) return;
    uint32_t slot = source_target(promoter, at, 2);
    if (!is_promoted(promoter, slot)) return;
    Builder builder = values_before(values, at);
    const Inst *address = values_writer(values, values_source(values, at, 2));
    if (mark == MARK_SCOPE_BEGIN && is_immediate(inst->sources[1]) && !ir_is_guarded(inst) &&
        address && address->sources[0].kind == OPERAND_SLOT) {
        uint64_t start = address->sources[0].value;
        uint64_t end =
            MIN(start + inst->sources[1].value, values->function->slots.items[slot].size);
        for (uint64_t offset = start; offset < end; offset++) {
            uint32_t key[2] = {slot, (uint32_t)offset};
            uint32_t index = map_get(&promoter->members, key, sizeof key);
            if (index != NONE) build_move(&builder, ir_register(index), ir_immediate(0));
        }
    }
    values_remove(values, at);
}

static bool drop_unnamed_slots(IrModule *module, IrFunction *function) {
    Arena *scratch = arena_child(module->arena);
    uint32_t *renumbered = none_array(scratch, function->slots.count), count = 0;
    EACH_INST (inst, function)
        for (uint32_t i = 0; i < inst->source_count; i++)
            if (inst->sources[i].kind == OPERAND_SLOT) renumbered[inst->sources[i].index] = 0;
    for (uint32_t i = 0; i < function->slots.count; i++) {
        if (renumbered[i] == NONE) continue;
        renumbered[i] = count;
        function->slots.items[count++] = function->slots.items[i];
    }
    EACH_INST (inst, function)
        for (uint32_t i = 0; i < inst->source_count; i++)
            if (inst->sources[i].kind == OPERAND_SLOT)
                inst->sources[i].index = renumbered[inst->sources[i].index];
    bool changed = count != function->slots.count;
    function->slots.count = count;
    arena_destroy(scratch);
    return changed;
}

void view_promote_slots(Values *values) {
    if (values->function->slots.count)
        values->changed = drop_unnamed_slots(values->module, values->function);
    if (!values->function->slots.count) return;
    Promoter promoter = {.values = values,
                         .targets = none_array(values->arena, values->count),
                         .slots = ARENA_NEW(values->arena, SlotUse, values->function->slots.count)};
    values_solve(values, update, &promoter);
    EACH_PLACE (at, values) note_uses(&promoter, at);
    EACH_PLACE (at, values) rewrite_access(&promoter, at);
    EACH_PLACE (at, values) rewrite_mark(&promoter, at);
}
