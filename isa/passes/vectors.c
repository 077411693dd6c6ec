// Merges a block's neighbouring loads, or stores, of shared or local memory into vectors, where
// the address is known to be aligned. Like ptxas it leaves global memory alone, since a pointer's
// alignment is not known. A vector never touches a byte that the program did not.
#include "base/map.h"
#include "isa/passes/common.h"
#include "isa/passes/facts.h"

enum { WIDEST = 16, MOST_ELEMENTS = 4 };

// An element of an access. The accesses of one run may change places. It is hashed as bytes.
typedef struct {
    uint32_t run, bytes;
    uint64_t base;
    int64_t offset;
} Element;

typedef struct {
    uint32_t run;
    Element last; // of the latest access, which was a store unless its run is 0
} Stream;

typedef struct {
    Values *values;
    const Bits *known;
    Element *firsts; // for each place that is a candidate
    Map places;      // from an Element
    uint32_t run_count;
} Merger;

static bool is_candidate(const Inst *inst) {
    Form form = inst->form;
    if ((form.op != OP_LD && form.op != OP_ST) || form.order != ORDER_WEAK || ir_is_guarded(inst))
        return false;
    bool fills = form.op == OP_ST && inst->source_count == 2 && is_immediate(inst->sources[1]);
    return (form.space == SPACE_SHARED || form.space == SPACE_LOCAL) &&
           (type_bytes(form.type) >= 4 || fills);
}

static Element first_element(const Values *values, uint32_t at) {
    const Inst *inst = values->items[at].inst;
    Operand base = inst->sources[0];
    uint32_t index = ir_is_register(base) ? values_source(values, at, 0) : base.index;
    return (Element){.bytes = type_bytes(inst->form.type),
                     .base = (uint64_t)base.kind << 32 | index,
                     .offset = inst->offset + (int64_t)base.value};
}

static uint32_t place_of(const Merger *merger, Element element, int64_t offset) {
    element.offset = offset;
    return map_get(&merger->places, &element, sizeof element);
}

// Loads share a run until a store comes. Stores share one while they fill in one object.
static void join_run(Merger *merger, Stream *stream, uint32_t at) {
    const Inst *inst = merger->values->items[at].inst;
    Element element = first_element(merger->values, at);
    bool stores = inst->form.op == OP_ST, continues = stream->run && stores == !!stream->last.run;
    element.run = stream->run;
    for (uint32_t i = 0; stores && i < element_count(inst); i++)
        continues &= element.base == stream->last.base && element.bytes == stream->last.bytes &&
                     place_of(merger, element, element.offset + i * element.bytes) == NONE;
    if (!continues) element.run = stream->run = ++merger->run_count;
    stream->last = stores ? element : (Element){0};
    merger->firsts[at] = element;
    for (uint32_t i = 0; i < element_count(inst); i++, element.offset += element.bytes)
        if (place_of(merger, element, element.offset) == NONE)
            map_put(merger->values->arena, &merger->places, &element, sizeof element, at);
}

static void find_runs(Merger *merger) {
    const Values *values = merger->values;
    Stream streams[SPACE_COUNT] = {0};
    EACH_PLACE (at, values) {
        const Inst *inst = values->items[at].inst;
        if (is_candidate(inst)) {
            join_run(merger, &streams[inst->form.space], at);
        } else if (is_access(inst) && inst->form.space && inst->form.order == ORDER_WEAK &&
                   inst->form.op != OP_ATOM) {
            streams[inst->form.space].run = 0;
        } else if (!is_repeatable(inst)) {
            streams[SPACE_SHARED].run = streams[SPACE_LOCAL].run = 0;
        }
    }
}

// Finds the accesses that exactly fill the aligned piece of this width round the one at `at`.
static bool find_parts(const Merger *merger, uint32_t at, uint32_t width, uint32_t *places,
                       int64_t *start) {
    const Values *values = merger->values;
    const Inst *inst = values->items[at].inst;
    Element element = merger->firsts[at];
    Bits base = known_bits_at(values, merger->known, at, inst->sources[0]);
    if (width <= element.bytes * element_count(inst) || ~(base.zeros | base.ones) & (width - 1))
        return false;
    *start = element.offset - (int64_t)((base.ones + (uint64_t)inst->offset) & (width - 1));
    bool has_self = false;
    for (uint32_t i = 0; i < width / element.bytes;) {
        int64_t offset = *start + i * element.bytes;
        uint32_t place = place_of(merger, element, offset);
        if (place == NONE || merger->firsts[place].offset != offset) return false;
        const Inst *part = values->items[place].inst;
        if (part->form.op == OP_NOP || i + element_count(part) > width / element.bytes)
            return false;
        for (uint32_t j = 0; j < element_count(part); j++) places[i++] = place;
        has_self |= place == at;
    }
    return has_self;
}

// A merged load goes where the first of its parts was, and a merged store where the last was.
static void merge(Merger *merger, const uint32_t *places, uint32_t count, int64_t start) {
    Values *values = merger->values;
    bool stores = values->items[places[0]].inst->form.op == OP_ST;
    uint32_t home = places[0];
    for (uint32_t i = 0; i < count; i++)
        home = stores ? MAX(home, places[i]) : MIN(home, places[i]);
    Inst *inst = values->items[home].inst;
    Form form = inst->form;
    form.type = (uint8_t)type_of(KIND_BITS, type_bytes(form.type));
    Operand operands[1 + MOST_ELEMENTS] = {inst->sources[0]};
    for (uint32_t i = 0, first = 0; i < count; i++) {
        if (places[i] != places[first]) first = i;
        const Inst *part = values->items[places[i]].inst;
        operands[1 + i] = ir_add_register(values->module, values->function, form.type);
        Builder builder =
            stores ? values_before(values, places[i]) : values_after(values, places[i]);
        if (stores)
            build_move(&builder, operands[1 + i], part->sources[1 + i - first]);
        else if (ir_is_register(part->results[i - first]))
            build_move(&builder, part->results[i - first], operands[1 + i]);
    }
    Builder builder = values_before(values, home);
    build_inst(&builder, form, operands + 1, stores ? 0 : count, operands, stores ? 1 + count : 1)
        ->offset = start - (int64_t)operands[0].value;
    for (uint32_t i = 0; i < count; i++) values_remove(values, places[i]);
}

// clang clears an array a byte at a time, where nvcc stores words.
static void merge_constants(Merger *merger, const uint32_t *places, uint32_t count, int64_t start) {
    Values *values = merger->values;
    uint64_t word = 0;
    uint32_t home = 0;
    for (uint32_t i = 0; i < count; i++) {
        word |= values->items[places[i]].inst->sources[1].value << (32 / count * i);
        home = MAX(home, places[i]);
    }
    Inst *inst = values->items[home].inst;
    Builder builder = values_before(values, home);
    build_inst(&builder, FORM(OP_ST, TYPE_B32, .space = inst->form.space), NULL, 0,
               OPERANDS(inst->sources[0], ir_immediate(word)))
        ->offset = start - (int64_t)inst->sources[0].value;
    for (uint32_t i = 0; i < count; i++) values_remove(values, places[i]);
}

static void merge_round(Merger *merger, uint32_t at) {
    uint32_t places[MOST_ELEMENTS], bytes = merger->firsts[at].bytes;
    int64_t start;
    if (bytes < 4) {
        if (find_parts(merger, at, 4, places, &start))
            merge_constants(merger, places, 4 / bytes, start);
        return;
    }
    for (uint32_t width = WIDEST; width > bytes; width /= 2) {
        if (!find_parts(merger, at, width, places, &start)) continue;
        merge(merger, places, width / bytes, start);
        return;
    }
}

void view_merge_accesses(Values *values) {
    uint32_t candidates = 0;
    EACH_INST (inst, values->function) candidates += is_candidate(inst);
    if (candidates < 2) return;
    Merger merger = {.values = values,
                     .known = find_known_bits(values),
                     .firsts = ARENA_NEW(values->arena, Element, values->count)};
    find_runs(&merger);
    EACH_PLACE (at, values)
        if (merger.firsts[at].run) merge_round(&merger, at);
}
