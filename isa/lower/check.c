// Checks an allocation by replaying it, with no use of the interference graph. Each place counts
// the writes to it, and a register may be read only while its place has the count that it left.
#include "isa/lower/lives.h"

typedef struct {
    const Routine *routine;
    uint64_t clock;
    uint64_t *written[FILE_COUNT]; // when each place last changed
    uint64_t *held;                // when each register was last known to be in its place
} Replay;

static uint64_t *place_of(const Replay *replay, uint32_t index) {
    const Routine *routine = replay->routine;
    RegisterFile file = file_of(routine->function, index);
    ENSURE(file == FILE_STACK || routine->colours[index] < routine->used[file]);
    ENSURE(!is_fixed(routine, index) || routine->colours[index] == index - routine->first_fixed);
    return &replay->written[file][routine->colours[index]];
}

static void require_held(const Replay *replay, uint32_t index, Origin origin) {
    if (replay->held[index] < *place_of(replay, index))
        fail_internal("in '%s', near line %u, register allocation lost the value of register %u",
                      replay->routine->function->name, origin.line, index);
}

static void replay_inst(Replay *replay, const Inst *inst) {
    const Routine *routine = replay->routine;
    EACH_READ (source, inst) require_held(replay, source->index, inst->origin);
    if (inst->form.op == OP_CALL) {
        replay->clock++;
        for (RegisterFile file = 0; file < FILE_COUNT; file++)
            for (uint32_t i = 0; i < MIN(call_clobbers(routine, inst, file), routine->used[file]);
                 i++)
                replay->written[file][i] = replay->clock;
    }
    EACH_WRITTEN (result, inst) {
        uint64_t *place = place_of(replay, result->index);
        bool valid = overwrites(inst, result) || replay->held[result->index] >= *place;
        replay->clock++;
        if (!is_plain_copy(inst) || place != place_of(replay, inst->sources[0].index))
            *place = replay->clock;
        if (valid) replay->held[result->index] = replay->clock;
    }
}

void lower_check_allocation(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    const IrFunction *function = routine->function;
    ENSURE(routine->used[FILE_GENERAL] <= routine->program->register_limit);
    Flow flow = flow_analyse(arena, function);
    Lives lives = lives_analyse(arena, function, &flow);
    Replay replay = {routine, .held = ARENA_NEW(arena, uint64_t, function->registers.count)};
    for (RegisterFile file = 0; file < FILE_COUNT; file++)
        replay.written[file] = ARENA_NEW(arena, uint64_t, routine->used[file] + 1);
    VECTOR_EACH (index, flow.order) {
        const IrBlock *block = &function->blocks.items[*index];
        // What each predecessor leaves in place, as checked below, is in place here.
        VECTOR_EACH (live, lives.in[*index]) replay.held[*live] = replay.clock;
        VECTOR_EACH (inst, block->insts) replay_inst(&replay, inst);
        VECTOR_EACH (live, lives.out[*index])
            require_held(&replay, *live, ir_terminator(block)->origin);
    }
    arena_destroy(arena);
}
