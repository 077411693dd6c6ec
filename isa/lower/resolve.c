// Needs optimised IR. Gives IR without symbols: variables and slots have addresses, what is fixed
// at launch is a constant row, generic addresses are arithmetic on windows, and calls that the
// device provides are services.
#include "isa/lower/lower.h"
#include "isa/lower/read_only.h"
#include "isa/services.h"

// CUDA allows a thread 512 KiB. A scheduler may hold a frame beside the arrays that it saves.
enum { MOST_LOCAL_MIB = 4 };

typedef struct {
    Routine *routine;
    uint32_t *slot_offsets;
} Resolver;

static uint32_t words_of(Type type) {
    return type_bytes(type) == 8 ? 2 : 1;
}

// The frame starts with the arguments and results that do not fit in rows.
static void lay_out_frame(Resolver *resolver) {
    Routine *routine = resolver->routine;
    const IrFunction *function = routine->function;
    uint32_t arguments = 0, results = 0;
    VECTOR_EACH (index, function->arguments)
        arguments += words_of(function->registers.items[*index]);
    VECTOR_EACH (type, function->return_types) results += words_of(*type);
    uint64_t size = 4 * (MAX(MAX(arguments, results), ARGUMENT_ROWS) - ARGUMENT_ROWS);
    if (function->is_kernel && routine->program->has_allocas)
        size = alloca_top(routine->program) + 4;

    Bitset named = bitset_create(routine->module->arena, function->slots.count);
    VECTOR_EACH (block, function->blocks)
        VECTOR_EACH (inst, block->insts)
            for (uint32_t i = 0; i < inst->source_count; i++)
                if (inst->sources[i].kind == OPERAND_SLOT)
                    bitset_add(named, inst->sources[i].index);
    BITSET_EACH (i, named) {
        size = round_up(size, MAX(function->slots.items[i].alignment, 1));
        resolver->slot_offsets[i] = (uint32_t)size;
        size += function->slots.items[i].size;
        if (size > MOST_LOCAL_MIB << 20)
            ir_refuse(routine->module, function->origin,
                      "'%s' needs over %d MiB of local memory for each thread", function->name,
                      MOST_LOCAL_MIB);
    }
    routine->frame_bytes = (uint32_t)round_up(size, 4);
}

static Space space_of(const IrModule *module, Operand symbol) {
    if (symbol.kind == OPERAND_VARIABLE) return module->variables.items[symbol.index].space;
    if (symbol.kind == OPERAND_SLOT) return SPACE_LOCAL;
    return symbol.kind == OPERAND_PARAMETER ? SPACE_PARAM : SPACE_GLOBAL;
}

// A symbol's address in its space; for a slot, from the start of the frame.
static uint64_t address_of(const Resolver *resolver, Operand symbol) {
    const Routine *routine = resolver->routine;
    switch (symbol.kind) {
    case OPERAND_VARIABLE: return routine->program->addresses[symbol.index] + symbol.value;
    case OPERAND_SLOT: return resolver->slot_offsets[symbol.index] + symbol.value;
    case OPERAND_PARAMETER:
        return routine->function->parameters.items[symbol.index].offset + symbol.value;
    case OPERAND_FUNCTION: return FUNCTION_BASE + symbol.index + symbol.value;
    default: return symbol.value;
    }
}

static bool is_global_variable(const IrModule *module, Operand symbol) {
    return symbol.kind == OPERAND_VARIABLE && space_of(module, symbol) == SPACE_GLOBAL;
}

// Until it is emitted, this has its place in a table of the variables' addresses.
static Operand start_of(Operand variable) {
    return constant_operand(CONSTANT_ADDRESS, 8 * (uint64_t)variable.index);
}

static Operand value_of(const Resolver *resolver, Builder *builder, Operand symbol, Type type) {
    uint64_t address = address_of(resolver, symbol);
    bool wide = type_bytes(type) == 8;
    if (wide && is_global_variable(builder->module, symbol)) {
        Operand start = build_value(builder, PLAIN(OP_MOV, TYPE_B64), OPERANDS(start_of(symbol)));
        if (!symbol.value) return start;
        return build_value(builder, PLAIN(OP_ADD, TYPE_U64),
                           OPERANDS(start, ir_immediate(symbol.value)));
    }
    if (symbol.kind != OPERAND_SLOT || builder->function->is_kernel)
        return ir_immediate(wide ? address : (uint32_t)address);
    Operand low =
        build_value(builder, PLAIN(OP_ADD, TYPE_U32),
                    OPERANDS(resolver->routine->stack_pointer, ir_immediate((uint32_t)address)));
    if (!wide) return low;
    return build_value(builder, FORM(OP_PACK, TYPE_B64, .source_type = TYPE_B32),
                       OPERANDS(low, ir_immediate(0)));
}

static bool lies_within(uint64_t start, uint64_t bytes, uint64_t size) {
    return start < size && bytes <= size - start;
}

// Whether a load reads aligned bytes of a known parameter or constant variable.
static bool reads_launch_constant(const Resolver *resolver, const Inst *load) {
    const Routine *routine = resolver->routine;
    Operand base = load->sources[0];
    if (load->form.op != OP_LD || ir_is_register(base)) return false;
    uint64_t address = address_of(resolver, base) + load->offset;
    uint64_t bytes = (uint64_t)type_bytes(load->form.type) * load->result_count;
    if (address % type_bytes(load->form.type)) return false;
    if (load->form.space == SPACE_PARAM)
        return lies_within(address, bytes, ir_argument_bytes(routine->program->entry));
    const IrModule *module = routine->module;
    for (uint32_t i = 0; load->form.space == SPACE_CONST && i < module->variables.count; i++)
        if (module->variables.items[i].space == SPACE_CONST &&
            lies_within(address - routine->program->addresses[i], bytes,
                        module->variables.items[i].size))
            return true;
    return false;
}

static void load_from_rows(const Resolver *resolver, Builder *builder, const Inst *load) {
    ConstantKind kind = load->form.space == SPACE_PARAM ? CONSTANT_ARGUMENT : CONSTANT_BANK;
    uint64_t address = address_of(resolver, load->sources[0]) + load->offset;
    uint32_t bytes = type_bytes(load->form.type);
    for (uint32_t i = 0; i < load->result_count; i++, address += bytes) {
        if (!ir_is_register(load->results[i])) continue;
        Operand word = constant_operand(kind, address - address % 4);
        Type held = builder->function->registers.items[load->results[i].index];
        if (type_bytes(held) == bytes && address % 4 == 0) {
            build_guarded(builder, load, PLAIN(OP_MOV, (uint8_t)held), load->results[i], &word, 1);
        } else {
            Form extract = PLAIN(OP_BFE, type_is_signed(load->form.type) ? TYPE_S32 : TYPE_U32);
            build_guarded(builder, load, extract, load->results[i],
                          OPERANDS(word, ir_immediate(address % 4 * 8), ir_immediate(bytes * 8)));
        }
    }
}

static void resolve_access(const Resolver *resolver, Builder *builder, Inst *inst) {
    Operand symbol = inst->sources[0];
    if (inst->form.space == SPACE_GENERIC && is_symbol(symbol))
        inst->form.space = (uint8_t)space_of(builder->module, symbol);
    if (reads_launch_constant(resolver, inst)) {
        load_from_rows(resolver, builder, inst);
        return;
    }
    // Small addresses go in the offset, so that they share one row of zeros.
    uint64_t address = address_of(resolver, symbol);
    if (has_wide_address(inst->form) && is_global_variable(builder->module, symbol)) {
        inst->sources[0] = start_of(symbol);
        inst->offset += (int64_t)symbol.value;
    } else if (has_wide_address(inst->form)) {
        inst->sources[0] = ir_immediate(address);
    } else {
        inst->sources[0] =
            symbol.kind == OPERAND_SLOT ? frame_base(resolver->routine) : ir_immediate(0);
        inst->offset += (int64_t)address;
    }
    build_append(builder, *inst);
}

static bool is_wide(const Builder *builder, Operand operand) {
    return !ir_is_register(operand) ||
           builder->function->registers.items[operand.index] == TYPE_B64;
}

static void convert_address(Builder *builder, const Inst *inst) {
    Operand address = inst->sources[0];
    if (inst->form.space == SPACE_GLOBAL || inst->form.type == TYPE_U32) {
        build_guarded(builder, inst, PLAIN(OP_MOV, inst->form.type), inst->results[0], &address, 1);
        return;
    }
    Operand high = ir_immediate(inst->form.op == OP_CVTA ? WINDOW_OF(inst->form.space) : 0);
    build_guarded(builder, inst, FORM(OP_PACK, TYPE_B64, .source_type = TYPE_B32), inst->results[0],
                  OPERANDS(build_word_of(builder, address, 0), high));
}

static void test_space(Builder *builder, const Inst *inst) {
    Operand address = inst->sources[0];
    if (inst->offset && is_wide(builder, address))
        address = build_value(builder, PLAIN(OP_ADD, TYPE_U64),
                              OPERANDS(address, ir_immediate((uint64_t)inst->offset)));
    Operand high = build_word_of(builder, address, 1),
            bound = ir_immediate(WINDOW_OF(inst->form.space));
    Form compare = FORM(OP_SETP, TYPE_U32, .mode = MODE_EQ);
    if (inst->form.space == SPACE_GLOBAL) {
        high = build_value(builder, PLAIN(OP_SUB, TYPE_U32),
                           OPERANDS(high, ir_immediate(WINDOW_OF(SPACE_SHARED))));
        bound = ir_immediate(SPACE_COUNT - SPACE_SHARED);
        compare.mode = MODE_GE;
    }
    build_inst(builder, compare, OPERANDS(inst->results[0], {0}),
               OPERANDS(high, bound, ir_immediate(1)))
        ->guard = inst->guard;
}

static bool is_launch_wide(Special special) {
    return (special >= SPECIAL_NTID_X && special <= SPECIAL_NTID_Z) ||
           (special >= SPECIAL_NCTAID_X && special <= SPECIAL_NCTAID_Z) ||
           special == SPECIAL_NWARPID || special == SPECIAL_NSMID ||
           (special >= SPECIAL_DYNAMIC_SMEM_SIZE && special <= SPECIAL_WORKSPACE_LOW) ||
           (special > SPECIAL_CLUSTER_CTARANK && special_is_of_clusters(special));
}

static void resolve_call(Builder *builder, Inst *call) {
    const IrFunction *callee = ir_callee(builder->module, call);
    Mode service = callee ? service_of(callee) : MODE_NONE;
    if (callee && !callee->blocks.count && service == MODE_NONE)
        refuse_undefined(builder->module, call);
    if (service == MODE_DEVICE_CALL) {
        lower_device_call(builder, call);
        return;
    }
    if (service != MODE_NONE) {
        call->form = FORM(OP_SERVICE, TYPE_NONE, .mode = (uint8_t)service);
        call->sources++;
        call->source_count--;
    }
    build_append(builder, *call);
}

static void resolve_inst(Builder *builder, Inst *inst, void *context) {
    const Resolver *resolver = context;
    Op op = inst->form.op;
    if (op == OP_CALL) {
        resolve_call(builder, inst);
        return;
    }
    if (has_address(inst->form) && !ir_is_register(inst->sources[0])) {
        resolve_access(resolver, builder, inst);
        return;
    }
    if (inst->source_count && is_symbol(inst->sources[0])) {
        if (op == OP_ISSPACEP) {
            bool inside = space_of(builder->module, inst->sources[0]) == inst->form.space;
            build_guarded(builder, inst, PLAIN(OP_MOV, TYPE_PRED), inst->results[0],
                          OPERANDS(ir_immediate(inside)));
            return;
        }
        inst->sources[0] = value_of(resolver, builder, inst->sources[0], inst->form.type);
    }
    if (op == OP_CVTA || op == OP_CVTA_TO)
        convert_address(builder, inst);
    else if (op == OP_ISSPACEP)
        test_space(builder, inst);
    else if (op == OP_SPECIAL && is_launch_wide((Special)inst->offset))
        build_guarded(builder, inst, PLAIN(OP_MOV, TYPE_B32), inst->results[0],
                      OPERANDS(constant_operand(CONSTANT_SPECIAL, (uint64_t)inst->offset)));
    else
        build_append(builder, *inst);
}

void lower_resolve(Routine *routine) {
    IrFunction *function = routine->function;
    distrust_written_inputs(routine);
    routine->stack_pointer = ir_add_register(routine->module, function, TYPE_B32);
    VECTOR_LAST(function->registers) = TYPE_OF_STACK;
    Resolver resolver = {routine,
                         ARENA_NEW(routine->module->arena, uint32_t, function->slots.count)};
    lay_out_frame(&resolver);
    name_objects(routine, resolver.slot_offsets);
    // Until the calling convention, it counts as the last argument.
    VECTOR_PUSH(routine->module->arena, function->arguments, routine->stack_pointer.index);
    rewrite_routine(routine, resolve_inst, &resolver);
}
