// Removes instructions whose results nothing needs, and discards the unneeded results of the rest.
#include "isa/passes/common.h"
#include "isa/passes/values.h"

typedef struct {
    Values *values;
    Bitset needed; // values
    Bitset kept;   // places
    IndexVector pending;
} Marker;

static void need(Marker *marker, uint32_t value) {
    if (value == NONE || bitset_has(marker->needed, value)) return;
    bitset_add(marker->needed, value);
    VECTOR_PUSH(marker->values->arena, marker->pending, value);
}

static void keep(Marker *marker, uint32_t at) {
    if (bitset_has(marker->kept, at)) return;
    bitset_add(marker->kept, at);
    for (uint32_t i = 0; i < ir_read_count(marker->values->items[at].inst); i++)
        need(marker, values_source(marker->values, at, i));
}

static void mark(Marker *marker) {
    const Values *values = marker->values;
    EACH_PLACE (at, values)
        if (!is_removable(values->items[at].inst)) keep(marker, at);
    while (marker->pending.count) {
        uint32_t index = marker->pending.items[--marker->pending.count];
        const Value *value = &values->items[index];
        for (uint32_t i = 0; value->inputs && i < values_input_count(values, index); i++)
            need(marker, value->inputs[i]);
        if (!value->inst) continue;
        keep(marker, index - value->result);
        if (ir_is_guarded(value->inst)) need(marker, values_previous(values, index));
    }
}

// A call's or a matrix product's results tell their types, and stay.
static bool may_discard(const Inst *inst, uint32_t index) {
    Effect effect = form_effect(inst->form);
    if (effect == EFFECT_COLLECTIVE) return index > 0;
    return effect == EFFECT_ATOMIC || is_removable(inst);
}

void view_remove_dead_code(Values *values) {
    Marker marker = {.values = values,
                     .needed = bitset_create(values->arena, values->count),
                     .kept = bitset_create(values->arena, values->count)};
    mark(&marker);
    EACH_PLACE (at, values) {
        Inst *inst = values->items[at].inst;
        if (!bitset_has(marker.kept, at)) values_remove(values, at);
        for (uint32_t i = 0; i < inst->result_count; i++) {
            if (!ir_is_register(inst->results[i]) || bitset_has(marker.needed, at + i)) continue;
            if (!may_discard(inst, i)) continue;
            inst->results[i] = (Operand){0};
            values->changed = true;
        }
    }
}
