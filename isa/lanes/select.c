// Picks the host's SIMD level, and an instruction's loop.
#include <stdlib.h>

#include "base/error.h"
#include "isa/lanes.h"
#include "isa/lanes/loops.h"

fenv_t lanes_enter(void) {
    fenv_t saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}

void lanes_leave(const fenv_t *saved) {
    fesetenv(saved);
}

const char *lanes_level(void) {
    return "off";
}

LaneLoop *lanes_select(const MachineInst *inst) {
    Form form = inst->form;
    if (!(op_table[form.op].types >> form.type & 1)) return NULL;
    return form_effect(form) == EFFECT_PURE ? lanes_scalar_loop(inst) : lanes_collective_loop(form);
}

bool lanes_is_approximate(Form form) {
    return has(form, FLAG_APPROX | FLAG_FULL) || (form.op == OP_MMA && form.type != TYPE_S32);
}
