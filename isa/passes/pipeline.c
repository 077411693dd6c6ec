// The lists of passes, and the runner that skips, verifies or prints each one.
#include <stdlib.h>
#include <string.h>

#include "isa/passes.h"
#include "isa/passes/common.h"
#include "isa/ptx.h"

// Only unoptimised code that keeps pointers to pointers in local slots needs more than a few.
enum { MOST_ROUNDS = 24 };

// Unrolling a loop fully may make the one round it innermost.
enum { MOST_UNROLLINGS = 3 };

static const Pass inline_calls = {"inline", pass_inline};
static const Pass rename_webs = {"rename-webs", pass_rename_webs};
static const Pass unroll_loops = {"unroll-loops", pass_unroll_loops};

// These run round and round until none changes anything.
static const Pass simplifying[] = {
    {"fold", pass_fold},
    {"simplify-flow", pass_simplify_flow},
    {"promote-slots", pass_promote_slots},
    {"propagate-copies", pass_propagate_copies},
    {"simplify-algebra", pass_simplify_algebra},
    {"infer-spaces", pass_infer_spaces},
    {"share-values", pass_share_values},
    {"remove-dead-code", pass_remove_dead_code},
    {"thread-jumps", pass_thread_jumps},
};

static const Pass tidying[] = {
    {"coalesce-moves", pass_coalesce_moves},
    {"simplify-flow", pass_simplify_flow},
    {"rename-webs", pass_rename_webs},
};

// Each of these runs once. ir_tune goes through them before unrolling, and again after.
static const Pass tuning[] = {
    {"simplify-ranges", pass_simplify_ranges},   {"narrow-registers", pass_narrow_registers},
    {"fold-offsets", pass_fold_offsets},         {"widen-products", pass_widen_products},
    {"simplify-algebra", pass_simplify_algebra}, {"propagate-copies", pass_propagate_copies},
    {"share-loads", pass_share_loads},           {"propagate-copies", pass_propagate_copies},
    {"remove-dead-code", pass_remove_dead_code}, {"merge-accesses", pass_merge_accesses},
    {"hoist-invariants", pass_hoist_invariants},
};

static const Pass aggregate_atomics = {"aggregate-atomics", pass_aggregate_atomics};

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

bool pass_run(const Pass *pass, IrModule *module, IrFunction *function) {
    if (!function->blocks.count || pass_is_skipped(pass->name)) return false;
    bool changed = pass->run(module, function);
    if (is_listed("HEDDLE_DUMP", pass->name)) dump(pass->name, module, function);
    if (is_listed("HEDDLE_VERIFY", "1")) ir_verify(module, function);
    return changed;
}

static void run_all(const Pass *passes, size_t count, IrModule *module, IrFunction *function) {
    for (size_t i = 0; i < count; i++) pass_run(&passes[i], module, function);
}

static void simplify(IrModule *module, IrFunction *function) {
    uint32_t length = COUNT_OF(simplifying);
    for (uint32_t quiet = 0, step = 0; quiet < length && step < MOST_ROUNDS * length; step++) {
        if (step % length == 0) pass_run(&rename_webs, module, function);
        quiet = pass_run(&simplifying[step % length], module, function) ? 0 : quiet + 1;
    }
    run_all(tidying, COUNT_OF(tidying), module, function);
}

void ir_optimise(IrModule *module, IrFunction *function) {
    pass_run(&inline_calls, module, function);
    // Folding may make an indirect call direct.
    uint32_t round = 0;
    do simplify(module, function);
    while (++round < MOST_ROUNDS && pass_run(&inline_calls, module, function));
}

void ir_tune(IrModule *module, IrFunction *function, const uint64_t *addresses) {
    ir_place_variables(module, function, SPACE_SHARED, addresses);
    pass_run(&aggregate_atomics, module, function);
    run_all(tuning, COUNT_OF(tuning), module, function);
    bool is_unrolled = false;
    for (uint32_t i = 0; i < MOST_UNROLLINGS && pass_run(&unroll_loops, module, function); i++) {
        simplify(module, function);
        is_unrolled = true;
    }
    // Until now, unrolling could still make an index into constant memory constant.
    if (ir_place_variables(module, function, SPACE_CONST, addresses) || is_unrolled)
        run_all(tuning, COUNT_OF(tuning), module, function);
    simplify(module, function);
}
