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

const Pass pass_table[PASS_COUNT] = {
#define PASS(id, name, run) {name, run},
#include "isa/passes.def"
#undef PASS
};

// These run round and round until none changes anything.
static const PassId simplifying[] = {PASS_FOLD,
                                     PASS_SIMPLIFY_FLOW,
                                     PASS_PROMOTE_SLOTS,
                                     PASS_PROPAGATE_COPIES,
                                     PASS_SIMPLIFY_ALGEBRA,
                                     PASS_INFER_SPACES,
                                     PASS_SHARE_VALUES,
                                     PASS_REMOVE_DEAD_CODE,
                                     PASS_THREAD_JUMPS};

static const PassId tidying[] = {PASS_COALESCE_MOVES, PASS_SIMPLIFY_FLOW, PASS_RENAME_WEBS};

// ir_tune goes through these before unrolling, and again after.
static const PassId tuning[] = {PASS_SIMPLIFY_RANGES, PASS_NARROW_REGISTERS, PASS_FOLD_OFFSETS,
                                PASS_WIDEN_PRODUCTS,  PASS_SIMPLIFY_ALGEBRA, PASS_PROPAGATE_COPIES,
                                PASS_SHARE_LOADS,     PASS_PROPAGATE_COPIES, PASS_REMOVE_DEAD_CODE,
                                PASS_MERGE_ACCESSES,  PASS_HOIST_INVARIANTS};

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

static bool run(PassId pass, IrModule *module, IrFunction *function) {
    return pass_run(&pass_table[pass], module, function);
}

static void run_all(const PassId *passes, size_t count, IrModule *module, IrFunction *function) {
    for (size_t i = 0; i < count; i++) run(passes[i], module, function);
}

static void simplify(IrModule *module, IrFunction *function) {
    uint32_t length = COUNT_OF(simplifying);
    for (uint32_t quiet = 0, step = 0; quiet < length && step < MOST_ROUNDS * length; step++) {
        if (step % length == 0) run(PASS_RENAME_WEBS, module, function);
        quiet = run(simplifying[step % length], module, function) ? 0 : quiet + 1;
    }
    run_all(tidying, COUNT_OF(tidying), module, function);
}

void ir_optimise(IrModule *module, IrFunction *function) {
    run(PASS_INLINE, module, function);
    // Folding may make an indirect call direct.
    uint32_t round = 0;
    do simplify(module, function);
    while (++round < MOST_ROUNDS && run(PASS_INLINE, module, function));
}

void ir_tune(IrModule *module, IrFunction *function, const uint64_t *addresses) {
    ir_place_variables(module, function, SPACE_SHARED, addresses);
    run(PASS_AGGREGATE_ATOMICS, module, function);
    run_all(tuning, COUNT_OF(tuning), module, function);
    bool is_unrolled = false;
    for (uint32_t i = 0; i < MOST_UNROLLINGS && run(PASS_UNROLL_LOOPS, module, function); i++) {
        simplify(module, function);
        is_unrolled = true;
    }
    // Until now, unrolling could still make an index into constant memory constant.
    if (ir_place_variables(module, function, SPACE_CONST, addresses) || is_unrolled)
        run_all(tuning, COUNT_OF(tuning), module, function);
    simplify(module, function);
}
