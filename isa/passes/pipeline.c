// The lists of passes, and the runner that skips, verifies or prints each one.
#include <stdlib.h>
#include <string.h>

#include "isa/passes.h"
#include "isa/passes/common.h"
#include "isa/passes/values.h"
#include "isa/ptx.h"

// Only unoptimised code that keeps pointers to pointers in local slots needs more than a few.
enum { MOST_ROUNDS = 24 };

// Unrolling a loop fully may make the one round it innermost.
enum { MOST_UNROLLINGS = 3 };

// In a function of this size, rounds stop once one gains less than a part in a few hundred.
enum { LARGE_FUNCTION = 1000, LEAST_GAIN_DIVISOR = 300 };

typedef void ViewPass(Values *values);

// A run of passes over one function. The view lasts from pass to pass until one changes something.
typedef struct {
    IrModule *module;
    IrFunction *function;
    Values *view;
} Session;

static bool run_on_own_view(ViewPass *run, IrModule *module, IrFunction *function) {
    Values *values = values_analyse(module, function);
    run(values);
    return values_finish(values);
}

#define DEFINE_WHOLE(run)
#define DEFINE_VIEW(run)                                                                           \
    bool pass_##run(IrModule *module, IrFunction *function) {                                      \
        return run_on_own_view(view_##run, module, function);                                      \
    }
#define PASS(id, name, run, kind) DEFINE_##kind(run)
#include "isa/passes.def"
#undef PASS

const Pass pass_table[PASS_COUNT] = {
#define PASS(id, name, run, kind) {name, pass_##run},
#include "isa/passes.def"
#undef PASS
};

static ViewPass *const view_passes[PASS_COUNT] = {
#define ENTRY_WHOLE(run) NULL,
#define ENTRY_VIEW(run) view_##run,
#define PASS(id, name, run, kind) ENTRY_##kind(run)
#include "isa/passes.def"
#undef PASS
};

// These run round and round until none changes anything.
static const PassId simplifying[] = {
    PASS_FOLD,          PASS_THREAD_JUMPS,     PASS_SIMPLIFY_FLOW,
    PASS_PROMOTE_SLOTS, PASS_PROPAGATE_COPIES, PASS_SIMPLIFY_ALGEBRA,
    PASS_INFER_SPACES,  PASS_SHARE_VALUES,     PASS_REMOVE_DEAD_CODE};

static const PassId tidying[] = {PASS_COALESCE_MOVES, PASS_SIMPLIFY_FLOW, PASS_RENAME_WEBS};

// ir_tune goes through these before unrolling, and again after.
static const PassId tuning[] = {PASS_NARROW_REGISTERS, PASS_FOLD,
                                PASS_SIMPLIFY_RANGES,  PASS_SIMPLIFY_ALGEBRA,
                                PASS_PROPAGATE_COPIES, PASS_REMOVE_DEAD_CODE,
                                PASS_FOLD_OFFSETS,     PASS_WIDEN_PRODUCTS,
                                PASS_SIMPLIFY_ALGEBRA, PASS_PROPAGATE_COPIES,
                                PASS_SHARE_LOADS,      PASS_PROPAGATE_COPIES,
                                PASS_REMOVE_DEAD_CODE, PASS_MERGE_ACCESSES,
                                PASS_HOIST_INVARIANTS};

// Whether the variable's list, with commas between, has the name or "all".
static bool is_listed(const char *variable, const char *name) {
    for (const char *list = getenv(variable); list && *list; list += strspn(list, ", ")) {
        size_t length = strcspn(list, ", ");
        if (length == strlen(name) && strncmp(list, name, length) == 0) return true;
        if (length == 3 && strncmp(list, "all", length) == 0) return true;
        list += length;
    }
    return false;
}

bool pass_is_skipped(const char *name) {
    return is_listed("HEDDLE_SKIP", name);
}

static void dump(const char *name, IrModule *module, const IrFunction *function) {
    Arena *scratch = arena_child(module->arena);
    IrModule *alone = ir_module_copy(scratch, module);
    VECTOR_EACH (other, alone->functions) {
        if (strcmp((*other)->name, function->name) == 0)
            *other = ir_function_copy(scratch, function);
        else
            (*other)->blocks.count = 0;
    }
    fprintf(stderr, "// %s after %s\n", function->name, name);
    ptx_print(stderr, alone);
    arena_destroy(scratch);
}

static void report(const char *name, IrModule *module, const IrFunction *function) {
    if (is_listed("HEDDLE_DUMP", name)) dump(name, module, function);
    if (is_listed("HEDDLE_VERIFY", "1")) ir_verify(module, function);
}

bool pass_run(const Pass *pass, IrModule *module, IrFunction *function) {
    if (!function->blocks.count || pass_is_skipped(pass->name)) return false;
    bool changed = pass->run(module, function);
    report(pass->name, module, function);
    return changed;
}

static void drop_view(Session *session) {
    if (session->view) values_finish(session->view);
    session->view = NULL;
}

static bool run(Session *session, PassId id) {
    const Pass *pass = &pass_table[id];
    if (!view_passes[id]) {
        bool changed = pass_run(pass, session->module, session->function);
        // Renaming renumbers registers even when it reports no change.
        if (changed || id == PASS_RENAME_WEBS) drop_view(session);
        return changed;
    }
    if (pass_is_skipped(pass->name)) return false;
    if (!session->view) session->view = values_analyse(session->module, session->function);
    view_passes[id](session->view);
    bool changed = session->view->changed;
    if (changed) drop_view(session);
    report(pass->name, session->module, session->function);
    return changed;
}

static bool run_all(Session *session, const PassId *passes, size_t count) {
    bool changed = false;
    for (size_t i = 0; i < count; i++) changed |= run(session, passes[i]);
    return changed;
}

// Returns whether another round is worth its time. `quiet` counts the passes since the last change.
static bool run_round(Session *session, uint32_t *quiet, bool is_first) {
    int64_t size = count_insts(session->function);
    bool opens_more = is_first;
    run(session, PASS_RENAME_WEBS);
    for (size_t i = 0; i < COUNT_OF(simplifying); i++) {
        PassId id = simplifying[i];
        *quiet = run(session, id) ? 0 : *quiet + 1;
        if (*quiet == COUNT_OF(simplifying)) return false;
        opens_more |= !*quiet && (id == PASS_PROMOTE_SLOTS || id == PASS_INFER_SPACES);
    }
    int64_t gain = size - count_insts(session->function);
    return opens_more || size < LARGE_FUNCTION || llabs(gain) * LEAST_GAIN_DIVISOR >= size;
}

static void simplify(Session *session) {
    uint32_t quiet = 0;
    for (uint32_t round = 0; round < MOST_ROUNDS && run_round(session, &quiet, !round);) round++;
    run_all(session, tidying, COUNT_OF(tidying));
}

void ir_optimise(IrModule *module, IrFunction *function) {
    Session session = {module, function, NULL};
    if (!function->blocks.count) return;
    run(&session, PASS_INLINE);
    // Folding may make an indirect call direct.
    uint32_t round = 0;
    do simplify(&session);
    while (++round < MOST_ROUNDS && run(&session, PASS_INLINE));
    drop_view(&session);
}

void ir_tune(IrModule *module, IrFunction *function, const uint64_t *addresses) {
    Session session = {module, function, NULL};
    ir_place_variables(module, function, SPACE_SHARED, addresses);
    bool is_untidy = run(&session, PASS_AGGREGATE_ATOMICS), is_unrolled = false;
    is_untidy |= run(&session, PASS_ROTATE_LOOPS);
    is_untidy |= run_all(&session, tuning, COUNT_OF(tuning));
    for (uint32_t i = 0; i < MOST_UNROLLINGS && run(&session, PASS_UNROLL_LOOPS); i++) {
        simplify(&session);
        is_unrolled = true;
        is_untidy = false;
    }
    // Until now, unrolling could still make an index into constant memory constant.
    if (ir_place_variables(module, function, SPACE_CONST, addresses) || is_unrolled)
        is_untidy |= run_all(&session, tuning, COUNT_OF(tuning));
    if (is_untidy) simplify(&session);
    drop_view(&session);
}
