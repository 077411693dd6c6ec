// Exported fields and outside passes, as heddle/scheduler.h gives them to a host loop.
#include <string.h>

#include "base/error.h"
#include "heddle/pass.h"
#include "sched/module.h"

uint32_t hd_job_field(const HdJob *job, uint32_t subroutine, const char *name, uint32_t word) {
    if (subroutine >= job->subroutine_count) return HD_NO_FIELD;
    VECTOR_EACH (exported, job->state->coroutine->subroutines.items[subroutine].exports)
        if (exported->word == word && strcmp(exported->name, name) == 0) return exported->place;
    return HD_NO_FIELD;
}

static const IrFunction *find_pass(const SchedModule *module, const Coroutine *coroutine,
                                   const CoroSubroutine *subroutine) {
    uint32_t index = ir_find_function(module->erased, subroutine->pass);
    const IrFunction *pass = index == NONE ? NULL : module->erased->functions.items[index];
    if (!pass || !pass->is_kernel)
        ir_refuse(coroutine->module, subroutine->origin,
                  "the pass '%s' must be an extern \"C\" kernel of the same file",
                  subroutine->pass);
    uint32_t shared = coroutine->body->parameters.count;
    bool suits = pass->parameters.count == shared + 1 &&
                 VECTOR_LAST(pass->parameters).size == sizeof(HdPass);
    for (uint32_t i = 0; suits && i < shared; i++) {
        IrParameter own = pass->parameters.items[i], other = coroutine->body->parameters.items[i];
        suits = own.size == other.size && own.offset == other.offset;
    }
    if (!suits)
        ir_refuse(coroutine->module, subroutine->origin,
                  "the pass '%s' must take the coroutine's parameters and then an HdPass",
                  subroutine->pass);
    return pass;
}

void require_passes(const SchedModule *module, const Coroutine *coroutine) {
    VECTOR_EACH (subroutine, coroutine->subroutines)
        if (subroutine->pass) find_pass(module, coroutine, subroutine);
}

void hd_job_run_pass(const HdJob *job, uint32_t subroutine, HdAddress frames, HdAddress tokens,
                     HdLaunchNote note) {
    const struct HdJobState *state = job->state;
    if (!job->passes || subroutine >= job->subroutine_count || !job->passes[subroutine])
        fail_input("%s: the scheduler asked for the pass of subroutine %u, which has none",
                   job->place, subroutine);
    const CoroSubroutine *mark = &state->coroutine->subroutines.items[subroutine];
    const IrFunction *function = find_pass(state->module, state->coroutine, mark);
    HdPass pass = {.frames = frames,
                   .tokens = tokens,
                   .instance_count = job->instance_count,
                   .frame_words = job->frame_strides[HD_IN_GLOBAL][HD_AOS] / 4,
                   .first_token = mark->first_token,
                   .token_count = mark->token_count};
    VECTOR_EACH (exported, mark->exports) {
        pass.keys[pass.word_count] = hd_pass_key(exported->name, exported->word);
        pass.places[pass.word_count++] = exported->place;
    }
    Arena *scratch = arena_child(state->module->arena);
    HdLaunch launch = *state->launch;
    uint32_t own_at = VECTOR_LAST(function->parameters).offset;
    uint8_t *bytes = ARENA_NEW(scratch, uint8_t, own_at + sizeof pass);
    if (launch.argument_bytes) memcpy(bytes, launch.arguments, MIN(own_at, launch.argument_bytes));
    memcpy(bytes + own_at, &pass, sizeof pass);
    launch.kernel = job->device->kernel(job->device, state->module->loaded, function->name);
    launch.arguments = bytes;
    launch.argument_bytes = own_at + (uint32_t)sizeof pass;
    launch.note = note;
    launch.note.coroutine = job->coroutine;
    job->device->launch(job->device, &launch);
    arena_destroy(scratch);
}
