// What the passes of lowering share. They rewrite private copies of IR functions, which after
// `split` hold words as machine code does, but in unlimited registers.
#pragma once

#include "base/error.h"
#include "isa/builder.h"
#include "isa/fiber.h"
#include "isa/flow.h"
#include "isa/machine.h"
#include "isa/passes/common.h"
#include "isa/passes/runner.h"
#include "isa/texture.h"

// The register files. A register's type in IrFunction.registers says which one it is in.
typedef enum { FILE_PREDICATE, FILE_UNIFORM, FILE_GENERAL, FILE_STACK, FILE_COUNT } RegisterFile;

#define TYPE_OF_UNIFORM TYPE_U32
#define TYPE_OF_STACK TYPE_S32

// As the source type of a wide product: hardware shifts and adds instead, in the integer pipe.
#define TYPE_OF_SHIFTED TYPE_B32

enum {
    FIRST_PREDICATE = PREDICATE_SINK + 1,
    UNIFORM_REGISTERS = 63,
    // A thread is charged for the stack pointer and two registers that the hardware keeps.
    RESERVED_REGISTERS = 3,
    // The fewest registers that a thread is charged, and that a bound may leave it.
    FEWEST_CHARGED = 16,
    TIGHTEST_BOUND = 24,
    // Calls pass the return address in row 0, then this many words in rows, then the rest in
    // memory.
    ARGUMENT_ROWS = 12,
    FIXED_ROWS = ARGUMENT_ROWS + 2,
    // In a guarded result's `value`: no lane needs what the register held before.
    RESULT_FRESH = 1,
    // As a shuffle's offset: the whole warp runs it together.
    SHUFFLE_CONVERGED = 1,
};

typedef struct Program Program;

// A function on its way to machine code.
struct Routine {
    Program *program;
    IrModule *module;
    IrFunction *function;
    IndexVector callees;   // those that indirect calls may reach too
    Operand stack_pointer; // where a device function's frame starts
    uint32_t first_fixed;  // FIXED_ROWS registers from here on stand for rows 0, 1...; or NONE
    uint32_t frame_bytes;  // slots, spills and arguments that came in memory
    uint32_t stack_bytes;  // the frame, and those of the deepest chain of calls
    uint32_t
        least_charged;  // general registers, with those of the library routines that it stands for
    uint32_t most_live; // general registers, before scheduling
    uint32_t *colours;  // each register's place in its file
    uint32_t used[FILE_COUNT];      // colours in each file
    uint32_t clobbered[FILE_COUNT]; // with its callees'; NONE while unknown, as in recursion
    IndexVector layout;             // the blocks in the order of their code
    uint32_t *joins;       // for each block, where lanes that part at its end meet, or NONE
    uint8_t **bank_delays; // for each instruction of each block; or NULL
    bool is_in_words;      // since `split`
};

struct Program {
    Arena *arena; // the kernel's; all else is in the module's
    IrModule *module;
    const IrFunction *entry; // the kernel as it was given
    const MachineTarget *target;
    MachineKernel *kernel;
    uint64_t *addresses;       // of each variable, in its own space
    Routine **routines;        // for each function of the module; NULL if it is not reached
    IndexVector order;         // the reached functions, callees first, so the kernel is last
    IndexVector address_taken; // what an indirect call may reach
    uint32_t sink;             // the row for discarded results, or NONE until one is needed
    uint32_t frame_alignment;
    bool has_allocas;
    uint32_t register_limit;   // general registers that the code may name
    uint32_t launch_registers; // that a thread starts with, if setmaxnreg changes that; else 0
};

// Finds, copies and optimises the functions that the kernel reaches, and lays out shared memory.
void gather_program(Program *program, uint32_t kernel);

// Sets Origin.object in the accesses to slots, which have these offsets, or with NULL in those to
// shared variables.
void name_objects(Routine *routine, const uint32_t *slot_offsets);

// Refuses fibers on a GPU without them, or else fits the register limit to the pool.
void survey_fibers(Program *program);

// Raises the register limit to the most that the kernel's setmaxnreg ask for.
void survey_register_counts(Program *program, const IrFunction *kernel);

// isa/lower/hazards.c
void mark_wgmma_hazards(IrModule *module, IrFunction *kernel);

__attribute__((noreturn)) void refuse_undefined(const IrModule *module, const Inst *call);

// What the runner does after a pass of lowering, when asked to. The second raises
// HD_ERROR_INTERNAL.
void routine_print(FILE *out, const Routine *routine);
void routine_verify(const Routine *routine, const char *pass);

void print_constant(FILE *out, MachineConstant constant);

// The most registers that a thread can be charged with as many resident warps as `registers` allow.
uint32_t occupancy_step(const Program *program, uint32_t registers);

// The same for code in which `peak` general registers are live at once.
uint32_t pressure_step(const Program *program, uint32_t peak);

// The reachable blocks in the order of their code.
IndexVector order_blocks(Arena *arena, const IrFunction *function, const Flow *flow);

// Turns the routines into the kernel's code, and then gives that its control codes.
void emit_program(Program *program);
void assign_control_codes(Program *program);

// The pipe that an operation takes in each lane, and the cycles until its result can be used.
Unit inst_unit(const IrFunction *function, const Inst *inst);
bool unit_is_variable(Unit unit);
uint32_t latency_of(const MachineTarget *target, Form form, Unit unit);

// What a result needs beyond its latency to reach another pipe, or to decide whether one issues.
uint32_t forwarding_delay(Unit from, Unit to, bool as_guard);

// Whether it has forms for both the integer and the multiply pipe.
bool suits_either_pipe(const Inst *inst);

// Whether a source is a constant that takes the one place for an immediate or a uniform register.
bool takes_constant(const Inst *inst);

// How many more instructions than one hardware needs for an operation.
uint32_t padding_of(const Inst *inst);

// How much later those make its result, beyond the time that they take to issue.
uint32_t padding_latency(const MachineTarget *target, Form form);

// The registers that the library routine for an operation takes, beyond those that are live.
uint32_t scratch_of(const Inst *inst);

// The colours of `file` that `call` may overwrite, or NONE for all.
uint32_t call_clobbers(const Routine *routine, const Inst *call, RegisterFile file);

// Rebuilds every block from what `rewrite` appends for each of its instructions.
typedef void Rewriter(Builder *builder, Inst *inst, void *context);
void rewrite_function(IrModule *module, IrFunction *function, Rewriter *rewrite, void *context);

static inline void rewrite_routine(Routine *routine, Rewriter *rewrite, void *context) {
    rewrite_function(routine->module, routine->function, rewrite, context);
}

// Appends an instruction that has the guard of `original`.
Inst *build_guarded(Builder *builder, const Inst *original, Form form, Operand result,
                    const Operand *sources, uint32_t source_count);

// Takes a turn in a pipe, once its sources are there.
Inst *build_nop(Builder *builder, Unit unit, const Operand *sources, uint32_t source_count);

// A nop's offset has a byte each for its Unit, its least stall, and its MachineInst.delay.
static inline int64_t nop_offset(Unit unit, uint32_t stall, uint32_t delay) {
    return unit | stall << 8 | delay << 16;
}

// The low or high word of a value that has not been split. A 32-bit one has zeros above.
Operand build_word_of(Builder *builder, Operand value, uint32_t index);

void insert_at(Routine *routine, uint32_t block, uint32_t position, Inst inst);

// Accesses to a word of the routine's frame.
Inst *build_frame_load(Builder *builder, Operand to, Operand base, uint32_t offset);
Inst *build_frame_store(Builder *builder, Operand base, uint32_t offset, Operand from);

// A predicate as a word, and back.
void build_predicate_to_word(Builder *builder, Operand word, Operand predicate);
void build_word_to_predicate(Builder *builder, Operand predicate, Operand word);

// Where a thread's allocas start, and their pointer is kept. The kernel's frame lies above.
static inline uint32_t alloca_top(const Program *program) {
    return (uint32_t)round_up(program->target->stack_bytes, 16);
}

static inline Operand frame_base(const Routine *routine) {
    return routine->function->is_kernel ? ir_immediate(0) : routine->stack_pointer;
}

static inline Operand constant_operand(ConstantKind kind, uint64_t value) {
    return (Operand){.kind = OPERAND_CONSTANT, .index = kind, .value = value};
}

static inline bool is_power_of_two(Operand operand) {
    return is_immediate(operand) && !(operand.value & (operand.value - 1));
}

static inline RegisterFile file_of(const IrFunction *function, uint32_t index) {
    switch (function->registers.items[index]) {
    case TYPE_PRED: return FILE_PREDICATE;
    case TYPE_OF_UNIFORM: return FILE_UNIFORM;
    case TYPE_OF_STACK: return FILE_STACK;
    default: return FILE_GENERAL;
    }
}

static inline bool is_fixed(const Routine *routine, uint32_t index) {
    return index >= routine->first_fixed && index - routine->first_fixed < FIXED_ROWS;
}

// Whether an access may have to leave the SM.
static inline bool comes_from_afar(Form form) {
    return is_texture_op(form) ||
           (has_address(form) && (has_wide_address(form) || form.space == SPACE_LOCAL));
}

// Texture fetches count too.
static inline bool is_global_load(Form form) {
    return is_fetch(form) || (form_effect(form) == EFFECT_LOAD && has_wide_address(form));
}

// Whether it loads from global memory that nothing writes while the kernel runs.
static inline bool reads_read_only(Form form) {
    return only_reads(form) && form.flags & FLAG_NC;
}

// Whether no lane keeps the old value of this result.
static inline bool overwrites(const Inst *inst, const Operand *result) {
    return !ir_is_guarded(inst) || result->value == RESULT_FRESH;
}

// Whether the instruction gives one register exactly the value of another.
static inline bool is_plain_copy(const Inst *inst) {
    return inst->form.op == OP_MOV && !ir_is_guarded(inst) && ir_is_register(inst->results[0]) &&
           ir_is_register(inst->sources[0]) && !inst->sources[0].negated;
}

// Whether a block does nothing but end the thread.
static inline bool only_ends(const IrBlock *block) {
    Op op = block->insts.items[0].form.op;
    return block->insts.count == 1 && (op == OP_EXIT || op == OP_TRAP);
}

// Loops with `operand` pointing at each register that `inst` writes, or reads.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_WRITTEN(operand, inst)                                                                \
    for (Operand *operand = (inst)->results; operand < (inst)->results + (inst)->result_count;     \
         operand++)                                                                                \
        if (ir_is_register(*operand))

#define EACH_READ(operand, inst)                                                                   \
    for (Operand *operand = ir_read(inst, 0); operand; operand = next_read(inst, operand))         \
        if (ir_is_register(*operand))
// NOLINTEND(bugprone-macro-parentheses)

static inline Operand *next_read(const Inst *inst, const Operand *operand) {
    if (operand == &inst->guard) return NULL;
    return ir_read(inst, (uint32_t)(operand - inst->sources) + 1);
}

// isa/lower/device_calls.c
void lower_device_call(Builder *builder, const Inst *call);
