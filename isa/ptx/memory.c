// Loads, stores and atomics.
#include "isa/ptx/reader.h"
#include "isa/verify.h"

// The access's form, with the space that its address is really in.
static Form locate(Reader *reader, const Opcode *opcode, Address address) {
    Form form = opcode->form;
    if (address.passed) {
        if (form.space != SPACE_PARAM || (form.op != OP_LD && form.op != OP_ST))
            fail_instruction(reader, "only ld.param and st.param can reach a parameter");
        return form;
    }
    Space home = ir_operand_space(reader->module, address.base);
    bool is_own_parameter =
        form.space == SPACE_PARAM && !reader->body->function->is_kernel && !opcode->is_entry_param;
    if (form.space == SPACE_GENERIC) form.space = (uint8_t)home;
    if (is_own_parameter) form.space = SPACE_LOCAL;
    if (form.space >= SPACE_CONST && form.op != OP_LD && form.op != OP_PREFETCH)
        fail_instruction(reader, "that space is read-only");
    return form;
}

static Address element_address(Address address, Type type, uint32_t element) {
    address.offset = (int64_t)((uint64_t)address.offset + element * type_bytes(type));
    return address;
}

static OperandList read_vector(Reader *reader, const Opcode *opcode, Type type) {
    OperandList list = read_list(reader, type);
    if (list.count != opcode->length) fail_instruction(reader, "the vector has the wrong length");
    return list;
}

// A vector of eight is two accesses.
enum { LONGEST_ACCESS = 4 };

void read_load(Reader *reader, const Opcode *opcode) {
    OperandList results = read_vector(reader, opcode, TYPE_NONE), fitted = results;
    lexer_expect(&reader->lexer, ',');
    Address address = read_address(reader);
    lexer_accept_dotted(&reader->lexer, "unified");
    Form form = locate(reader, opcode, address);
    if (results.count > LONGEST_ACCESS && ir_is_register(address.base)) {
        Form move = PLAIN(OP_MOV, (uint8_t)register_type(reader, address.base));
        address.base = build_value(&reader->body->builder, move, &address.base, 1);
    }
    for (uint32_t i = 0; i < results.count; i++)
        fitted.items[i] = fit_result(reader, results.items[i], form.type);
    uint32_t step = address.passed ? 1 : MIN(results.count, LONGEST_ACCESS);
    for (uint32_t i = 0; i < results.count; i += step) {
        Address part = element_address(address, form.type, i);
        if (address.passed)
            load_passed(reader, part, form.type, fitted.items[i]);
        else
            emit(reader, form, fitted.items + i, step, &part.base, 1)->offset = part.offset;
    }
    for (uint32_t i = 0; i < results.count; i++)
        extend_result(reader, results.items[i], fitted.items[i], form.type);
}

void read_store(Reader *reader, const Opcode *opcode) {
    Address address = read_address(reader);
    Form form = locate(reader, opcode, address);
    lexer_expect(&reader->lexer, ',');
    OperandList values = read_vector(reader, opcode, form.type);
    uint32_t step = address.passed ? 1 : MIN(values.count, LONGEST_ACCESS);
    for (uint32_t i = 0; i < values.count; i += step) {
        Address part = element_address(address, form.type, i);
        Operand sources[1 + LONGEST_ACCESS] = {part.base};
        for (uint32_t j = 0; j < step; j++)
            sources[1 + j] = fit_source(reader, values.items[i + j], form.type);
        if (address.passed)
            store_passed(reader, part, form.type, sources[1]);
        else
            emit(reader, form, NULL, 0, sources, 1 + step)->offset = part.offset;
    }
}

// A vector atomic is atomic in each element only, so it is one instruction for each.
static void read_atomic_sources(Reader *reader, const Opcode *opcode, OperandList results) {
    Address address = read_address(reader);
    Form form = locate(reader, opcode, address);
    lexer_expect(&reader->lexer, ',');
    OperandList values = read_vector(reader, opcode, form.type), olds = results;
    bool swaps = form.mode == MODE_CAS, is_vector = values.count > 1;
    Operand second = swaps ? read_next_source(reader, form.type) : (Operand){0};
    for (uint32_t i = 0; i < values.count; i++) {
        if (is_vector && results.items[i].kind)
            olds.items[i] = ir_add_register(reader->module, reader->body->function, form.type);
        Operand sources[] = {address.base, values.items[i], second};
        emit(reader, form, &olds.items[i], 1, sources, 2U + swaps)->offset =
            element_address(address, form.type, i).offset;
    }
    for (uint32_t i = 0; is_vector && i < results.count; i++)
        emit(reader, PLAIN(OP_MOV, (uint8_t)type_of(KIND_BITS, type_bytes(form.type))),
             &results.items[i], 1, OPERANDS(olds.items[i].kind ? olds.items[i] : ir_immediate(0)));
}

void read_atomic(Reader *reader, const Opcode *opcode) {
    OperandList results = read_vector(reader, opcode, TYPE_NONE);
    lexer_expect(&reader->lexer, ',');
    read_atomic_sources(reader, opcode, results);
}

void read_reduction(Reader *reader, const Opcode *opcode) {
    read_atomic_sources(reader, opcode, (OperandList){0});
}

void read_prefetch(Reader *reader, const Opcode *opcode) {
    Address address = read_address(reader);
    emit(reader, locate(reader, opcode, address), NULL, 0, &address.base, 1)->offset =
        address.offset;
}

static Operand both(Reader *reader, Operand guard, Operand condition) {
    if (!guard.kind) return condition;
    return build_value(&reader->body->builder, PLAIN(OP_AND, TYPE_PRED),
                       OPERANDS(guard, condition));
}

static Operand compare(Reader *reader, Mode mode, Operand a, uint32_t b) {
    return build_value(&reader->body->builder, FORM(OP_SETP, TYPE_U32, .mode = (uint8_t)mode),
                       OPERANDS(a, ir_immediate(b), ir_immediate(1)));
}

// Loads the first `wanted` bytes of a partial copy one by one, so as not to read past their end.
static void load_bytes(Reader *reader, Address from, Operand wanted, Operand *words,
                       uint32_t size) {
    Body *body = reader->body;
    Operand guard = body->guard,
            partial = both(reader, guard, compare(reader, MODE_LT, wanted, size));
    for (uint32_t i = 0; i + 1 < size; i++) {
        Operand byte = ir_add_register(reader->module, body->function, TYPE_B32),
                *word = &words[i / 4];
        build_move(&body->builder, byte, ir_immediate(0));
        body->guard = both(reader, partial, compare(reader, MODE_GT, wanted, i));
        emit(reader, FORM(OP_LD, TYPE_U8, .space = SPACE_GLOBAL), &byte, 1, &from.base, 1)->offset =
            element_address(from, TYPE_U8, i).offset;
        emit(reader, PLAIN(OP_BFI, TYPE_B32), word, 1,
             OPERANDS(byte, *word, ir_immediate(i % 4 * 8), ir_immediate(8)));
    }
    body->guard = guard;
}

// cp.async becomes a load and a store. An operand may say how much to read; the rest is zeros.
void read_async_copy(Reader *reader, const Opcode *opcode) {
    Lexer *lexer = &reader->lexer;
    Body *body = reader->body;
    Address to = read_address(reader);
    lexer_expect(lexer, ',');
    Address from = read_address(reader);
    lexer_expect(lexer, ',');
    uint64_t bytes = read_integer(lexer);
    if (bytes != 4 && bytes != 8 && bytes != 16)
        fail_instruction(reader, "it copies 4, 8 or 16 bytes");
    uint32_t size = (uint32_t)bytes, count = size / 4;
    Operand wanted = ir_immediate(size), guard = body->guard,
            sources[1 + LONGEST_ACCESS] = {to.base};
    if (lexer_accept(lexer, ',')) wanted = read_source(reader, TYPE_U32);
    Type held = register_type(reader, wanted);
    if (held == TYPE_B16) fail_instruction(reader, "the size needs 32 bits");
    bool is_whole = held == TYPE_B64 || (!held && wanted.value == size); // 64 bits: a cache policy
    for (uint32_t i = 1; i <= count; i++) {
        sources[i] = ir_add_register(reader->module, body->function, TYPE_B32);
        if (!is_whole) build_move(&body->builder, sources[i], ir_immediate(0));
    }
    if (held == TYPE_PRED) {
        wanted.negated = true;
        body->guard = both(reader, guard, wanted);
    } else if (!is_whole) {
        load_bytes(reader, from, wanted, sources + 1, size);
        body->guard = both(reader, guard, compare(reader, MODE_GE, wanted, size));
    }
    Form load = opcode->form;
    load.space = SPACE_GLOBAL;
    emit(reader, load, sources + 1, count, &from.base, 1)->offset = from.offset;
    body->guard = guard;
    emit(reader, FORM(OP_ST, TYPE_B32, .space = SPACE_SHARED), NULL, 0, sources, 1 + count)
        ->offset = to.offset;
}
