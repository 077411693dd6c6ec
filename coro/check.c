// The frame checker. It shares no analysis with the compiler: it follows each register along every
// path through the subroutines, their stores and their loads, and asks where its value then is.
#include "base/error.h"
#include "coro/split.h"

typedef enum { UNDEFINED, IN_REGISTER, IN_BOTH, IN_FRAME, LOST, WHEREABOUTS_COUNT } Whereabouts;

typedef struct {
    uint32_t subroutine, block;
    Whereabouts whereabouts;
} State;

typedef struct {
    const Coroutine *coroutine;
    Arena *arena;
    uint32_t index, field; // the register, and its field or NONE
    Bitset visited;
    VECTOR(State) pending;
} Walk;

static bool overlap(const CoroField *a, const CoroField *b, uint32_t grain) {
    return a->bit / grain < divide_up(b->bit + b->width, grain) &&
           b->bit / grain < divide_up(a->bit + a->width, grain);
}

static void check_layout(const Coroutine *coroutine, const CoroSubroutine *subroutine) {
    const CoroField *fields = coroutine->fields.items;
    BITSET_EACH (a, subroutine->live) {
        ENSURE(fields[a].bit + fields[a].width <= 32 * coroutine->frame_words);
        BITSET_EACH (b, subroutine->live)
            if (a < b && overlap(&fields[a], &fields[b], 1))
                fail_internal("%s: %s and %s overlap at '%s'", coroutine->name, fields[a].name,
                              fields[b].name, subroutine->name);
    }
}

static void visit(Walk *walk, State state) {
    uint32_t place = state.subroutine * walk->coroutine->body->blocks.count + state.block;
    uint32_t number = place * WHEREABOUTS_COUNT + state.whereabouts;
    if (bitset_has(walk->visited, number)) return;
    bitset_add(walk->visited, number);
    VECTOR_PUSH(walk->arena, walk->pending, state);
}

static Whereabouts cross_mark(const Walk *walk, const CoroEdge *edge, Whereabouts before) {
    const Coroutine *coroutine = walk->coroutine;
    const CoroSubroutine *next = &coroutine->subroutines.items[edge->to];
    if (before == UNDEFINED) return UNDEFINED;
    if (walk->field == NONE || !bitset_has(next->live, walk->field)) return LOST;
    bool kept = before == IN_BOTH || before == IN_FRAME;
    BITSET_EACH (stored, edge->stores)
        kept &=
            !overlap(&coroutine->fields.items[stored], &coroutine->fields.items[walk->field], 32);
    if (bitset_has(edge->stores, walk->field)) kept = before == IN_BOTH || before == IN_REGISTER;
    if (!kept) return LOST;
    return bitset_has(next->loads, walk->field) ? IN_BOTH : IN_FRAME;
}

static Whereabouts step(const Walk *walk, const Inst *inst, State state) {
    bool is_away = state.whereabouts == IN_FRAME || state.whereabouts == LOST;
    for (uint32_t i = 0; i < ir_read_count(inst); i++)
        if (is_away && ir_is_register(*ir_read(inst, i)) && ir_read(inst, i)->index == walk->index)
            fail_internal("%s: line %u reads in '%s' a value that %s", walk->coroutine->name,
                          inst->origin.line,
                          walk->coroutine->subroutines.items[state.subroutine].name,
                          state.whereabouts == LOST ? "was not saved" : "was not loaded");
    for (uint32_t i = 0; i < inst->result_count; i++)
        if (ir_is_register(inst->results[i]) && inst->results[i].index == walk->index)
            return is_away && ir_is_guarded(inst) ? LOST : IN_REGISTER;
    return state.whereabouts;
}

static void follow(Walk *walk) {
    const Coroutine *coroutine = walk->coroutine;
    visit(walk, (State){0, 0, UNDEFINED});
    while (walk->pending.count) {
        State state = walk->pending.items[--walk->pending.count];
        const IrBlock *block = &coroutine->body->blocks.items[state.block];
        VECTOR_EACH (inst, block->insts) state.whereabouts = step(walk, inst, state);
        uint32_t next = subroutine_after(coroutine, state.block);
        if (next != NONE) {
            const CoroEdge *edge = coro_edge(coroutine, state.subroutine, next);
            ENSURE(edge);
            state = (State){next, 0, cross_mark(walk, edge, state.whereabouts)};
        }
        VECTOR_EACH (successor, block->successors)
            visit(walk, (State){state.subroutine, *successor, state.whereabouts});
    }
}

void coro_check(const Coroutine *coroutine) {
    const IrFunction *body = coroutine->body;
    VECTOR_EACH (subroutine, coroutine->subroutines) check_layout(coroutine, subroutine);
    Arena *arena = arena_child(coroutine->module->arena);
    uint32_t states = coroutine->subroutines.count * body->blocks.count * WHEREABOUTS_COUNT;
    Walk walk = {.coroutine = coroutine, .arena = arena, .visited = bitset_create(arena, states)};
    uint32_t *field_of = none_array(arena, body->registers.count);
    for (uint32_t i = 0; i < coroutine->fields.count; i++)
        if (coroutine->fields.items[i].kind == FIELD_VALUE)
            field_of[coroutine->fields.items[i].index] = i;
    // A register that each block writes before it reads it cannot be affected.
    Bitset exposed = bitset_create(arena, body->registers.count),
           live = bitset_clone(arena, exposed);
    VECTOR_EACH (block, body->blocks) {
        bitset_clear(live);
        for (uint32_t at = block->insts.count; at-- > 0;)
            liveness_step_back(live, &block->insts.items[at]);
        bitset_unite(exposed, live);
    }
    BITSET_EACH (index, exposed) {
        walk.index = index;
        walk.field = field_of[index];
        bitset_clear(walk.visited);
        follow(&walk);
    }
    arena_destroy(arena);
}
