// Suspend marks and their notes: finding them in a module, numbering them and erasing them.
#include "coro/marks.h"

#include <stdlib.h>
#include <string.h>

#include "isa/flow.h"

bool coro_module_has_marks(const IrModule *module) {
    return ir_find_function(module, SUSPEND_NAME) != NONE ||
           ir_find_function(module, SCOPE_BEGIN_NAME) != NONE ||
           ir_find_function(module, SCOPE_END_NAME) != NONE;
}

Note note_of(const IrModule *module, const Inst *inst) {
    static const struct {
        const char *name;
        uint32_t argument_count;
    } notes[] = {[NOTE_HINT] = {"__heddle_hint", 2},
                 [NOTE_PASS] = {"__heddle_pass", 1},
                 [NOTE_EXPORT] = {"__heddle_export", 3},
                 [NOTE_IMPORT] = {"__heddle_import", 1}};
    for (Note note = NOTE_HINT; inst->form.op == OP_CALL && note <= NOTE_IMPORT; note++)
        if (inst->source_count == 1 + notes[note].argument_count &&
            is_call_to(module, inst, notes[note].name))
            return note;
    return NOTE_NONE;
}

bool lower_note(Inst *inst) {
    if (!inst->result_count || !ir_is_register(inst->results[0])) return false;
    inst->form = PLAIN(OP_MOV, TYPE_B32);
    inst->sources[0] = inst->sources[1];
    inst->source_count = 1;
    return true;
}

void refuse_stray_note(const IrModule *module, const Inst *inst) {
    ir_refuse(module, inst->origin,
              "a branch comes between this field or pass and its mark; if HD_HINT is among the "
              "mark's notes, put it first");
}

// Notes go with the mark that follows them. Without `chosen`, all go.
static void keep_marks(const IrModule *module, IrFunction *function, const Bitset *chosen) {
    VECTOR_EACH (block, function->blocks) {
        InstVector *insts = &block->insts;
        uint32_t first_kept = insts->count;
        bool has_mark = false, is_chosen = false;
        for (uint32_t at = insts->count; at-- > 0;) {
            Inst *inst = &insts->items[at];
            Note note = note_of(module, inst);
            bool kept = true;
            if (is_suspend_mark(module, inst)) {
                has_mark = true;
                kept = is_chosen = chosen && bitset_has(*chosen, mark_number(inst));
            } else if (chosen && !has_mark && (note == NOTE_PASS || note == NOTE_EXPORT)) {
                refuse_stray_note(module, inst);
            } else if (note == NOTE_IMPORT ? !chosen
                                           : note && (!is_chosen || ir_is_guarded(inst))) {
                kept = lower_note(inst);
            }
            if (kept) insts->items[--first_kept] = *inst;
        }
        VECTOR_DROP_FRONT(*insts, first_kept);
    }
}

void marks_keep(IrModule *module, Bitset chosen) {
    VECTOR_EACH (function, module->functions) keep_marks(module, *function, &chosen);
}

bool coro_is_coroutine(const IrModule *module, uint32_t kernel) {
    uint32_t suspend = ir_find_function(module, SUSPEND_NAME);
    if (suspend == NONE) return false;
    Arena *scratch = arena_child(module->arena);
    bool found = bitset_has(functions_called(scratch, module, kernel), suspend);
    arena_destroy(scratch);
    return found;
}

static bool names_pass(const IrModule *module, const Inst *inst) {
    return note_of(module, inst) == NOTE_PASS;
}

Bitset coro_kernels_with_passes(const IrModule *module) {
    return functions_reaching(module->arena, module, names_pass);
}

Bitset coro_labels_reached_from_outside(const IrModule *module, const StringVector *labels) {
    Bitset found = bitset_create(module->arena, labels->count);
    VECTOR_EACH (function, module->functions) {
        bool is_noted = false;
        EACH_INST (inst, *function) {
            is_noted |= note_of(module, inst) == NOTE_PASS || note_of(module, inst) == NOTE_EXPORT;
            if (!is_suspend_mark(module, inst)) continue;
            if (is_noted) bitset_add(found, mark_number(inst));
            is_noted = false;
        }
    }
    return found;
}

typedef struct {
    Inst *inst;
    uint32_t position;
} Found;

static int compare_found(const void *left, const void *right) {
    const Found *a = left, *b = right;
    Origin first = a->inst->origin, second = b->inst->origin;
    if (first.file != second.file) return first.file < second.file ? -1 : 1;
    if (first.line != second.line) return first.line < second.line ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

SiteVector marks_number(IrModule *module, IrFunction *function, const StringVector *labels) {
    Arena *arena = module->arena;
    VECTOR(Found) marks = {0};
    EACH_INST (inst, function)
        if (is_suspend_mark(module, inst)) VECTOR_PUSH(arena, marks, (Found){inst, marks.count});
    if (marks.count) qsort(marks.items, marks.count, sizeof(Found), compare_found);
    uint32_t *uses = ARENA_NEW(arena, uint32_t, labels->count);
    uint32_t entry = find_label(labels, "entry", strlen("entry"));
    if (entry != NONE) uses[entry] = 1;
    SiteVector sites = {0};
    VECTOR_EACH (mark, marks) {
        uint32_t label = mark_number(mark->inst);
        const char *name = labels->items[label];
        if (++uses[label] > 1) name = arena_format(arena, "%s#%u", name, uses[label]);
        mark->inst->sources[1] = ir_immediate(sites.count);
        VECTOR_PUSH(arena, sites, (Site){name, mark->inst->origin, false});
    }
    return sites;
}

// Where paths from several marks meet, the one that comes last in the code is taken.
static void attribute(IrModule *module, IrFunction *kernel, const StringVector *labels) {
    SiteVector sites = marks_number(module, kernel, labels);
    if (sites.count > MAX_SITES) return;
    VECTOR_PUSH(module->arena, kernel->subroutines, "entry");
    VECTOR_EACH (site, sites) VECTOR_PUSH(module->arena, kernel->subroutines, site->name);
    Arena *scratch = arena_child(module->arena);
    Flow flow = flow_analyse(scratch, kernel);
    uint8_t *leaving = ARENA_NEW(scratch, uint8_t, kernel->blocks.count);
    VECTOR_EACH (block, flow.order) {
        uint8_t current = 1;
        VECTOR_EACH (from, flow.predecessors[*block]) current = MAX(current, leaving[*from]);
        VECTOR_EACH (inst, kernel->blocks.items[*block].insts) {
            if (is_suspend_mark(module, inst)) current = (uint8_t)(mark_number(inst) + 2);
            inst->origin.subroutine = current;
        }
        leaving[*block] = current;
    }
    arena_destroy(scratch);
}

void coro_erase_marks(IrModule *module, const StringVector *labels) {
    Bitset holders = functions_reaching(module->arena, module, is_suspend_mark);
    BITSET_EACH (index, holders) {
        IrFunction *function = module->functions.items[index];
        if (!function->is_kernel) continue;
        inline_functions(module, function, functions_to_inline(module, index, holders));
        attribute(module, function, labels);
    }
    marks_drop_all(module);
}

void marks_drop_all(IrModule *module) {
    VECTOR_EACH (function, module->functions) keep_marks(module, *function, NULL);
    erase_scope_marks(module);
}
