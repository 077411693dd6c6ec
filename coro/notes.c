// The notes that come just before a mark: its sort hint, its exported fields and its pass.
#include <string.h>

#include "base/error.h"
#include "coro/split.h"
#include "heddle/pass.h"

// With no more than these, one multiplication folds a hint onto its token exactly.
enum { MOST_HINT_VALUES = 1 << 16 };

static const char *string_argument(const Split *split, const Inst **definitions, Inst *inst,
                                   uint32_t index) {
    Operand symbol = symbol_behind(definitions, inst->sources[index]);
    const IrVariable *variable =
        symbol.kind == OPERAND_VARIABLE ? &split->module->variables.items[symbol.index] : NULL;
    if (!variable || !variable->initial || symbol.value >= variable->size)
        ir_refuse(split->module, inst->origin, "the compiler has hidden this name from Heddle");
    inst->sources[index] = ir_immediate(0);
    const char *text = (const char *)variable->initial + symbol.value;
    return arena_string(split->module->arena, text, strnlen(text, variable->size - symbol.value));
}

static void read_hint(const Split *split, const Inst **definitions, CoroSubroutine *subroutine,
                      const Inst *inst) {
    Operand count = constant_behind(definitions, inst->sources[2]);
    if (count.kind != OPERAND_IMMEDIATE || !count.value || count.value > MOST_HINT_VALUES)
        ir_refuse(split->module, inst->origin,
                  "a sort hint's count must be a constant from 1 to %d", MOST_HINT_VALUES);
    subroutine->hint_count = subroutine->token_count = (uint32_t)count.value;
}

// An export's own line is in heddle/coro.h, so errors name its mark's.
static void read_export(const Split *split, const Inst **definitions, CoroSubroutine *subroutine,
                        Inst *inst) {
    Operand word = constant_behind(definitions, inst->sources[3]);
    if (word.kind != OPERAND_IMMEDIATE || !inst->result_count || !ir_is_register(inst->results[0]))
        ir_refuse(split->module, subroutine->origin,
                  "a field of this mark cannot be exported word by word");
    CoroExport exported = {string_argument(split, definitions, inst, 2), (uint32_t)word.value,
                           inst->results[0].index, NONE};
    inst->sources[3] = word;
    VECTOR_EACH (earlier, subroutine->exports)
        if (hd_pass_key(earlier->name, earlier->word) == hd_pass_key(exported.name, exported.word))
            ir_refuse(split->module, subroutine->origin,
                      "the fields '%s' and '%s' need different names", earlier->name,
                      exported.name);
    if (subroutine->exports.count == HD_PASS_WORDS)
        ir_refuse(split->module, subroutine->origin,
                  "a mark can export at most %d bytes, and '%s' does not fit", 4 * HD_PASS_WORDS,
                  exported.name);
    VECTOR_PUSH(split->module->arena, subroutine->exports, exported);
}

static void read_block(const Split *split, const Inst **definitions, uint32_t block) {
    const IrModule *module = split->module;
    uint32_t index = subroutine_after(split->coroutine, block);
    CoroSubroutine *subroutine = index == NONE ? NULL : &split->coroutine->subroutines.items[index];
    VECTOR_EACH (inst, split->body->blocks.items[block].insts) {
        Note note = note_of(module, inst);
        if (!subroutine && (note == NOTE_EXPORT || note == NOTE_PASS))
            refuse_stray_note(module, inst);
        if (!subroutine) continue;
        if (note == NOTE_HINT) read_hint(split, definitions, subroutine, inst);
        if (note == NOTE_EXPORT) read_export(split, definitions, subroutine, inst);
        if (note == NOTE_PASS) subroutine->pass = string_argument(split, definitions, inst, 1);
    }
}

void read_notes(const Split *split) {
    Coroutine *coroutine = split->coroutine;
    const Inst **definitions = only_definitions(split->scratch, split->body);
    VECTOR_EACH (subroutine, coroutine->subroutines) subroutine->token_count = 1;
    for (uint32_t i = 0; i < split->body->blocks.count; i++) read_block(split, definitions, i);
    for (uint32_t i = 0; i < coroutine->subroutines.count; i++) {
        CoroSubroutine *subroutine = &coroutine->subroutines.items[i];
        if (coro_is_meeting(coroutine, i)) {
            subroutine->first_token = coroutine->token_count + i - coroutine->scheduled_count;
            continue;
        }
        subroutine->first_token = coroutine->token_count;
        coroutine->token_count += subroutine->token_count;
    }
    coro_fold_hints(coroutine, HD_MAX_TOKENS);
}

void locate_exports(const Split *split) {
    Coroutine *coroutine = split->coroutine;
    VECTOR_EACH (subroutine, coroutine->subroutines) {
        VECTOR_EACH (exported, subroutine->exports) {
            BITSET_EACH (index, subroutine->live) {
                CoroField *field = &coroutine->fields.items[index];
                if (field->kind != FIELD_VALUE || field->index != exported->holder) continue;
                exported->place = field->bit / 32;
                field->name = arena_format(split->module->arena, "%s:%s.%u", subroutine->name,
                                           exported->name, exported->word);
            }
            ENSURE(exported->place != NONE);
        }
    }
}

uint32_t coro_subroutine_of(const Coroutine *coroutine, uint64_t token) {
    if (token >= coroutine->token_count) return NONE;
    uint32_t index = coroutine->scheduled_count - 1;
    while (coroutine->subroutines.items[index].first_token > token) index--;
    return index;
}
