// Labels, and cutting a function's flat code into blocks. Code that nothing reaches is dropped, and
// only a label that is jumped to starts a block.
#include "isa/ptx/reader.h"

typedef struct {
    uint32_t scope, name;
} LabelKey;

static uint32_t intern_name(Body *body, Token name) {
    uint32_t number = map_get(&body->label_names, name.text, name.length);
    if (number == NONE)
        map_put(body->arena, &body->label_names, name.text, name.length,
                number = body->label_names.count);
    return number;
}

void define_label(Reader *reader, Token name, Label label) {
    Body *body = reader->body;
    LabelKey key = {body->scope, intern_name(body, name)};
    if (map_get(&body->label_keys, &key, sizeof key) != NONE)
        lexer_fail(&reader->lexer, name.line, "the label %.*s is defined twice", TOKEN_TEXT(name));
    map_put(body->arena, &body->label_keys, &key, sizeof key, body->labels.count);
    VECTOR_PUSH(body->arena, body->labels, label);
}

uint32_t read_label_use(Reader *reader) {
    Body *body = reader->body;
    LabelUse use = {lexer_expect(&reader->lexer, TOKEN_NAME), body->scope};
    VECTOR_PUSH(body->arena, body->uses, use);
    return body->uses.count - 1;
}

static Label find_label(Reader *reader, uint32_t use_index, bool wants_list) {
    Body *body = reader->body;
    LabelUse use = body->uses.items[use_index];
    LabelKey key = {use.scope, intern_name(body, use.name)};
    for (; key.scope != NONE; key.scope = body->scope_parents.items[key.scope]) {
        uint32_t index = map_get(&body->label_keys, &key, sizeof key);
        if (index == NONE) continue;
        Label label = body->labels.items[index];
        if (wants_list ? label.use_count > 0 : label.position != NONE) return label;
    }
    lexer_fail(&reader->lexer, use.name.line, "there is no %s %.*s",
               wants_list ? "list of targets" : "label", TOKEN_TEXT(use.name));
}

// The positions that a terminator names.
static IndexVector named_targets(Reader *reader, const Inst *inst) {
    Label list = {.first_use = (uint32_t)inst->offset, .use_count = 1};
    if (inst->form.op == OP_SWITCH)
        list = find_label(reader, list.first_use, true);
    else if (inst->form.op != OP_JUMP)
        list.use_count = 0;
    IndexVector targets = {0};
    for (uint32_t i = 0; i < list.use_count; i++) {
        uint32_t position = find_label(reader, list.first_use + i, false).position;
        VECTOR_PUSH(reader->module->arena, targets, position);
    }
    return targets;
}

typedef struct {
    Reader *reader;
    Inst *code;
    bool *is_reached, *is_leader;
    IndexVector *targets; // for each terminator
    uint32_t *block_at;   // for each leader
} Cutter;

static bool is_terminator(const Inst *inst) {
    return form_effect(inst->form) == EFFECT_TERMINATOR;
}

// The code ends with an unguarded terminator, so every walk stops.
static void find_leaders(Cutter *cutter) {
    Arena *arena = cutter->reader->body->arena;
    IndexVector work = {0};
    VECTOR_PUSH(arena, work, 0);
    while (work.count) {
        for (uint32_t at = work.items[--work.count]; !cutter->is_reached[at]; at++) {
            cutter->is_reached[at] = true;
            if (!is_terminator(&cutter->code[at])) continue;
            cutter->targets[at] = named_targets(cutter->reader, &cutter->code[at]);
            VECTOR_EACH (target, cutter->targets[at]) {
                cutter->is_leader[*target] = true;
                VECTOR_PUSH(arena, work, *target);
            }
            if (!ir_is_guarded(&cutter->code[at])) break;
            cutter->is_leader[at + 1] = true;
        }
    }
}

static void number_blocks(Cutter *cutter, uint32_t count) {
    IrModule *module = cutter->reader->module;
    IrFunction *function = cutter->reader->body->function;
    ir_add_block(module, function);
    for (uint32_t at = 0; at < count; at++) {
        const Inst *inst = &cutter->code[at];
        if (cutter->is_leader[at]) cutter->block_at[at] = ir_add_block(module, function);
        if (cutter->is_reached[at] && is_terminator(inst) && ir_is_guarded(inst) &&
            inst->form.op != OP_JUMP)
            ir_add_block(module, function);
    }
}

static void end_block(const Cutter *cutter, Builder *builder, uint32_t at) {
    Inst inst = cutter->code[at];
    IndexVector targets = cutter->targets[at];
    VECTOR_EACH (target, targets) *target = cutter->block_at[*target];
    IrBlock *blocks = builder->function->blocks.items;
    if (ir_is_guarded(&inst)) {
        uint32_t taken = inst.form.op == OP_JUMP ? targets.items[0] : builder->block + 1;
        build_branch(builder, inst.guard, taken, cutter->block_at[at + 1]);
        if (inst.form.op == OP_JUMP) {
            ir_terminator(&blocks[builder->block])->form.flags = inst.form.flags;
            return;
        }
        builder->block = taken;
    }
    if (inst.form.op == OP_JUMP) inst.form.flags = 0;
    inst.guard = (Operand){0};
    inst.offset = 0;
    build_append(builder, inst);
    blocks[builder->block].successors = targets;
}

void build_blocks(Reader *reader) {
    Body *body = reader->body;
    uint32_t count = body->code.count;
    Cutter cutter = {reader,
                     body->code.items,
                     ARENA_NEW(body->arena, bool, count),
                     ARENA_NEW(body->arena, bool, count),
                     ARENA_NEW(body->arena, IndexVector, count),
                     ARENA_NEW(body->arena, uint32_t, count)};
    find_leaders(&cutter);
    number_blocks(&cutter, count);
    Builder builder = {reader->module, body->function, 0, NULL, body->function->origin};
    bool is_open = true;
    for (uint32_t at = 0; at < count; at++) {
        const Inst *inst = &cutter.code[at];
        if (!cutter.is_reached[at]) continue;
        if (cutter.is_leader[at]) {
            if (is_open) build_jump(&builder, cutter.block_at[at]);
            builder.block = cutter.block_at[at];
        }
        builder.origin = inst->origin;
        is_open = !is_terminator(inst);
        if (!is_open)
            end_block(&cutter, &builder, at);
        else if (inst->form.op != OP_NOP)
            build_append(&builder, *inst);
        else if (inst->offset)
            body->function->blocks.items[builder.block].no_unroll = true;
    }
}
