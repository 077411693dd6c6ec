// The dependences between a block's instructions, through registers and through memory.
#include "isa/lower/schedule.h"
#include "isa/wgmma.h"

// A memory access, or something that accesses keep their order with.
typedef struct {
    uint32_t task;
    const Inst *inst;
    uint32_t base_writers[2]; // tell apart the values that its address registers have had
} Access;

typedef struct {
    Arena *arena;
    const Routine *routine;
    uint32_t block;
    const Inst *insts;
    Mention *mentions;
    Dependences graph;
    VECTOR(Access) accesses;
    uint32_t last_wall; // the latest instruction that nothing may cross, or NONE
    uint32_t last_product_wall, first_unwalled;
    uint32_t group_cycles; // of the wgmma since the latest fence
} Finder;

static void add_edge(Finder *finder, uint32_t from, uint32_t to, uint32_t delay) {
    if (from == NONE || from == to) return;
    VECTOR_PUSH(finder->arena, finder->graph.tasks[from].followers, (Edge){to, delay});
    finder->graph.tasks[to].awaited++;
}

static uint32_t latency_at(const Finder *finder, uint32_t task) {
    if (task == NONE) return 0;
    const Inst *inst = &finder->insts[task];
    // Most copies will be coalesced.
    if (is_plain_copy(inst)) return 0;
    return latency_of(finder->routine->program->target, inst->form, finder->graph.tasks[task].unit);
}

static Mention *mention_of(Finder *finder, uint32_t index) {
    Mention *mention = &finder->mentions[index];
    if (mention->block != finder->block + 1)
        *mention = (Mention){.block = finder->block + 1, .writer = NONE, .span = NONE};
    return mention;
}

static uint32_t new_span(Finder *finder) {
    VECTOR_PUSH(finder->arena, finder->graph.spans, (Span){0});
    return finder->graph.spans.count - 1;
}

static void note_read(Finder *finder, uint32_t task, const Operand *source) {
    const Inst *inst = &finder->insts[task];
    const Task *tasks = finder->graph.tasks;
    uint32_t index = source->index;
    Mention *mention = mention_of(finder, index);
    if (mention->readers.count && VECTOR_LAST(mention->readers) == task) return;
    VECTOR_PUSH(finder->arena, mention->readers, task);
    uint32_t delay = latency_at(finder, mention->writer);
    bool as_guard = source == &inst->guard || inst->form.op == OP_BRANCH;
    if (delay) delay += forwarding_delay(tasks[mention->writer].unit, tasks[task].unit, as_guard);
    add_edge(finder, mention->writer, task, delay);
    RegisterFile file = file_of(finder->routine->function, index);
    if (file == FILE_PREDICATE && mention->writer != NONE)
        finder->graph.tasks[mention->writer].predicate_end = task;
    if (file != FILE_GENERAL) return;
    if (mention->span == NONE) mention->span = new_span(finder);
    Span *span = &finder->graph.spans.items[mention->span];
    VECTOR_PUSH(finder->arena, span->readers, task);
    span->waiting++;
    VECTOR_PUSH(finder->arena, finder->graph.tasks[task].spans, mention->span);
}

static void note_write(Finder *finder, uint32_t task, const Operand *result) {
    Mention *mention = mention_of(finder, result->index);
    add_edge(finder, mention->writer, task, latency_at(finder, mention->writer));
    VECTOR_EACH (reader, mention->readers) add_edge(finder, *reader, task, 0);
    mention->readers.count = 0;
    mention->writer = task;
    if (file_of(finder->routine->function, result->index) != FILE_GENERAL ||
        !overwrites(&finder->insts[task], result))
        return;
    mention->span = new_span(finder);
    finder->graph.tasks[task].births++;
}

static bool is_plain_access(const Inst *inst) {
    return (inst->form.op == OP_LD || inst->form.op == OP_ST) && inst->form.order == ORDER_WEAK;
}

static int64_t bytes_of(const Inst *access) {
    uint32_t words = access->form.op == OP_LD
                         ? access->result_count
                         : access->source_count - (has_wide_address(access->form) ? 2U : 1U);
    return (int64_t)words * MIN(type_bytes(access->form.type), 4);
}

// Shared rows order only each other, and what may wait for another warp.
static bool passes_rows(const Inst *rows, const Inst *other) {
    if (!is_fiber_op(rows->form) || rows->form.op == OP_RESCALE) return false;
    if (is_plain_access(other)) return rows->form.op != OP_ROWS_LOAD || other->form.op == OP_LD;
    return other->form.op == OP_SHFL || only_reads(other->form);
}

// Lanes that are apart may pair their shuffles with others elsewhere, in the order of the source.
static bool is_converged_shuffle(const Inst *inst) {
    return inst->form.op == OP_SHFL && inst->offset == SHUFFLE_CONVERGED;
}

static bool may_swap(const Access *first, const Access *second) {
    const Inst *a = first->inst, *b = second->inst;
    if (only_reads(a->form) && only_reads(b->form)) return true;
    if (is_fetch(b->form) && (is_fetch(a->form) || is_plain_access(a))) return true;
    if (is_fetch(a->form) && is_plain_access(b))
        return b->form.op == OP_LD || !has_wide_address(b->form);
    if (a->form.op == OP_SURFACE_LOAD && b->form.op == OP_SURFACE_LOAD) return true;
    if (passes_rows(a, b) || passes_rows(b, a)) return true;
    if (is_converged_shuffle(a) && is_converged_shuffle(b)) return true;
    if (a->form.op == OP_BAR_SYNC && reads_read_only(b->form)) return true;
    if (b->form.op == OP_BAR_SYNC && reads_read_only(a->form)) return true;
    if (!is_plain_access(a) || !is_plain_access(b)) {
        // Nothing but another lane's stores could tell a load's order with a collective.
        const Inst *other = is_plain_access(a) ? b : a, *plain = other == a ? b : a;
        return is_plain_access(plain) && plain->form.space == SPACE_GLOBAL &&
               plain->form.op == OP_LD && other->form.op == OP_SHFL;
    }
    if (a->form.space != b->form.space)
        return a->form.space != SPACE_GENERIC && b->form.space != SPACE_GENERIC;
    if (a->form.op == b->form.op) return false;
    if ((a->form.flags | b->form.flags) & FLAG_NC) return a->form.op == OP_ST;
    // In ptxas each shared variable has an address of its own, which says nothing of the others.
    if (a->form.space == SPACE_SHARED && a->origin.object != b->origin.object) return false;
    for (uint32_t i = 0; i <= has_wide_address(a->form); i++)
        if (!operands_equal(a->sources[i], b->sources[i]) ||
            first->base_writers[i] != second->base_writers[i])
            return false;
    return a->offset + bytes_of(a) <= b->offset || b->offset + bytes_of(b) <= a->offset;
}

// Beside a wgmma the whole warp runs together, so no other path awaits its shuffles in order.
static bool passes_shuffle(const Finder *finder, const Inst *earlier, const Inst *inst) {
    Op op = inst->form.op;
    return finder->last_product_wall != NONE && earlier->form.op == OP_SHFL &&
           (op == OP_SHFL || op == OP_WGMMA_WAIT || op == OP_MBAR_ARRIVE);
}

static void note_access(Finder *finder, uint32_t task) {
    const Inst *inst = &finder->insts[task];
    bool stays_in_registers =
        form_has(inst->form, TRAIT_SUMS) && !form_has(inst->form, TRAITS_OF_MEMORY);
    if (is_repeatable(inst) || inst->form.op == OP_NOP || stays_in_registers) return;
    finder->graph.tasks[task].is_access = true;
    Access access = {task, inst, {NONE, NONE}};
    for (uint32_t i = 0; is_plain_access(inst) && i <= has_wide_address(inst->form); i++)
        if (ir_is_register(inst->sources[i]))
            access.base_writers[i] = mention_of(finder, inst->sources[i].index)->writer;
    bool is_past_barrier = false; // which follows all that it may not swap with
    for (uint32_t i = finder->accesses.count; i-- > 0;) {
        const Access *earlier = &finder->accesses.items[i];
        if (earlier->task + SCHEDULING_WINDOW < task) break;
        if (is_past_barrier && !reads_read_only(earlier->inst->form)) continue;
        if (may_swap(earlier, &access) || passes_shuffle(finder, earlier->inst, inst)) continue;
        add_edge(finder, earlier->task, task, 1);
        is_past_barrier |= form_effect(earlier->inst->form) == EFFECT_BARRIER;
    }
    VECTOR_PUSH(finder->arena, finder->accesses, access);
}

// Code is timed between readings of the clock, and a call takes many registers.
static void note_wall(Finder *finder, uint32_t task) {
    Form form = finder->insts[task].form;
    add_edge(finder, finder->last_wall, task, 0);
    if (form.op != OP_CLOCK && form_effect(form) != EFFECT_CALL) return;
    for (uint32_t i = finder->last_wall + 1; i < task; i++) add_edge(finder, i, task, 0);
    finder->last_wall = task;
}

static bool only_steers(const Finder *finder, uint32_t task) {
    Form form = finder->insts[task].form;
    bool compares = (form.op == OP_SETP || form.op == OP_TEST) && is_integer(form.type);
    return compares ||
           (form_effect(form) == EFFECT_PURE && finder->graph.tasks[task].unit == UNIT_UNIFORM);
}

// A program chooses what overlaps its wgmma by the places of their fences, commits and waits. Only
// comparisons of integers, and uniform arithmetic, cross those. But as in ptxas, a wait passes the
// arithmetic before it once its products are likely to be over.
static void note_product_wall(Finder *finder, uint32_t task) {
    const Inst *inst = &finder->insts[task];
    bool awaits_all = inst->form.op == OP_WGMMA_WAIT && !inst->sources[0].value;
    if (finder->last_product_wall != NONE && !only_steers(finder, task))
        add_edge(finder, finder->last_product_wall, task, awaits_all ? finder->group_cycles : 0);
    if (!form_has(inst->form, TRAIT_WARPGROUP)) return;
    if (inst->form.op == OP_WGMMA_FENCE) finder->group_cycles = 0;
    if (inst->form.op == OP_WGMMA) {
        finder->group_cycles += wgmma_of(inst->offset).columns / 2U;
        return;
    }
    finder->last_product_wall = task;
    if (inst->form.op == OP_WGMMA_WAIT) return;
    for (; finder->first_unwalled < task; finder->first_unwalled++)
        if (!only_steers(finder, finder->first_unwalled))
            add_edge(finder, finder->first_unwalled, task, 0);
}

Dependences dependences_of(Arena *arena, const Routine *routine, uint32_t block,
                           const IndexVector *live_out, Mention *mentions) {
    const InstVector *insts = &routine->function->blocks.items[block].insts;
    Task *tasks = ARENA_NEW(arena, Task, insts->count);
    Finder finder = {arena,
                     routine,
                     block,
                     insts->items,
                     mentions,
                     {.tasks = tasks, .count = insts->count},
                     .last_wall = NONE,
                     .last_product_wall = NONE};
    for (uint32_t task = 0; task < insts->count; task++) {
        const Inst *inst = &insts->items[task];
        tasks[task].unit = inst_unit(routine->function, inst);
        tasks[task].timing = machine_timing(routine->program->target, inst->form, tasks[task].unit);
        tasks[task].is_barrier = inst->form.op == OP_BAR_SYNC;
        tasks[task].is_queued = form_has(inst->form, TRAIT_IN_ORDER);
        // The pipe's interval is enough for two matrices.
        if (tasks[task].is_queued) tasks[task].timing.interval *= (inst->result_count + 1U) / 2;
        tasks[task].either_pipe = tasks[task].unit != UNIT_UNIFORM && suits_either_pipe(inst);
        note_wall(&finder, task);
        note_product_wall(&finder, task);
        if (task + 1 < insts->count) note_access(&finder, task);
        EACH_READ (source, inst) note_read(&finder, task, source);
        EACH_WRITTEN (result, inst) note_write(&finder, task, result);
    }
    VECTOR_EACH (index, *live_out) {
        const Mention *mention = mention_of(&finder, *index);
        if (mention->span != NONE) finder.graph.spans.items[mention->span].lasts = true;
    }
    for (uint32_t task = insts->count; task-- > 0;) {
        tasks[task].height = insts->items[task].result_count ? latency_at(&finder, task) : 0;
        const Inst *inst = &insts->items[task];
        tasks[task].load = is_global_load(inst->form) ? task : NONE;
        VECTOR_EACH (edge, tasks[task].followers) {
            tasks[task].height = MAX(tasks[task].height, edge->delay + tasks[edge->task].height);
            if (edge->delay && is_repeatable(inst))
                tasks[task].load = MIN(tasks[task].load, tasks[edge->task].load);
        }
    }
    return finder.graph;
}
