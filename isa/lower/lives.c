// Liveness for lowering.
#include "isa/lower/lives.h"

Lives lives_analyse(Arena *arena, const IrFunction *function, const Flow *flow) {
    return liveness_analyse_with(arena, function, flow, overwrites);
}

LiveSet live_set_create(Arena *arena, const IrFunction *function) {
    uint32_t count = function->registers.count;
    return (LiveSet){ARENA_NEW(arena, uint32_t, count), 0, ARENA_NEW(arena, uint32_t, count)};
}
