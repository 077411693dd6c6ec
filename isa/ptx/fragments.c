// wmma on 16 x 16 tiles, and ldmatrix. They become plain accesses and mma.sync, whose registers
// fragments are laid out for: lane 4g + t holds words t and t + 4 of lines g and g + 8, where a
// line is a row of A or C, or a column of B.
#include "isa/ptx/reader.h"

typedef struct {
    Operand group, member; // g and t
} Lane;

static Operand compute(Reader *reader, Op op, Type type, Operand a, uint64_t b) {
    return build_value(&reader->body->builder, PLAIN((uint8_t)op, (uint8_t)type),
                       OPERANDS(a, ir_immediate(b)));
}

static Operand multiply_add(Reader *reader, Mode mode, Operand a, Operand b, Operand c) {
    return build_value(&reader->body->builder, FORM(OP_MAD, TYPE_U32, .mode = (uint8_t)mode),
                       OPERANDS(a, b, c));
}

static Lane read_lane(Reader *reader) {
    Operand lane = build_special(&reader->body->builder, SPECIAL_LANEID);
    return (Lane){compute(reader, OP_SHR, TYPE_U32, lane, 2),
                  compute(reader, OP_AND, TYPE_B32, lane, 3)};
}

// A checked copy, so that what is built from it needs no checks.
static Operand copy_of(Reader *reader, Operand source, Type type) {
    Operand copy = ir_add_register(reader->module, reader->body->function, type);
    emit(reader, PLAIN(OP_MOV, (uint8_t)type), &copy, 1, &source, 1)->guard = (Operand){0};
    return copy;
}

static Operand address_value(Reader *reader, Address address) {
    if (address.passed) fail_instruction(reader, "a matrix cannot lie in a parameter");
    Type type = register_type(reader, address.base) == TYPE_B32 ? TYPE_U32 : TYPE_U64;
    uint64_t offset = type == TYPE_U32 ? (uint32_t)address.offset : (uint64_t)address.offset;
    return compute(reader, OP_ADD, type, copy_of(reader, address.base, type), offset);
}

// Loads or stores a word whose halves may lie apart.
static void move_word(Reader *reader, Form form, Operand word, const Operand *addresses,
                      uint32_t count) {
    Operand parts[2] = {word};
    form.type = count == 1 ? TYPE_B32 : TYPE_B16;
    for (uint32_t i = 0; count == 2 && i < count; i++)
        parts[i] = ir_add_register(reader->module, reader->body->function, TYPE_B16);
    if (count == 2 && form.op == OP_ST)
        emit(reader, FORM(OP_UNPACK, TYPE_B32, .source_type = TYPE_B16), parts, 2, &word, 1);
    for (uint32_t i = 0; i < count; i++)
        if (form.op == OP_ST)
            emit(reader, form, NULL, 0, OPERANDS(addresses[i], parts[i]));
        else
            emit(reader, form, &parts[i], 1, &addresses[i], 1);
    if (count == 2 && form.op == OP_LD)
        emit(reader, FORM(OP_PACK, TYPE_B32, .source_type = TYPE_B16), &word, 1, parts, 2);
}

typedef struct {
    char matrix; // 'a', 'b' or 'c'
    uint32_t element_bytes;
    bool lines_are_contiguous;
    Operand base, stride;
    Lane lane;
} Tile;

// The address of an element of the fragment's register `index`.
static Operand element_address(Reader *reader, const Tile *tile, uint32_t index, uint32_t element) {
    bool is_wide_sum = tile->matrix == 'c' && tile->element_bytes == 4;
    uint32_t per_lane = is_wide_sum ? 2 : 4 / tile->element_bytes,
             quarter = is_wide_sum ? index / 2 : index;
    uint32_t lower = tile->matrix == 'b' ? quarter / 2 : quarter % 2,
             later = tile->matrix == 'b' ? quarter % 2 : quarter / 2;
    if (is_wide_sum) element = index % 2;
    Operand line = compute(reader, OP_ADD, TYPE_U32, tile->lane.group, 8 * lower);
    Operand place = multiply_add(reader, MODE_LO, tile->lane.member, ir_immediate(per_lane),
                                 ir_immediate(4 * per_lane * later + element));
    Operand number = tile->lines_are_contiguous
                         ? multiply_add(reader, MODE_LO, line, tile->stride, place)
                         : multiply_add(reader, MODE_LO, place, tile->stride, line);
    Mode mode = register_type(reader, tile->base) == TYPE_B64 ? MODE_WIDE : MODE_LO;
    return multiply_add(reader, mode, number, ir_immediate(tile->element_bytes), tile->base);
}

static Type input_type(const Reader *reader) {
    return opcode_has(reader, "tf32")   ? TYPE_TF32
           : opcode_has(reader, "bf16") ? TYPE_BF16
                                        : TYPE_F16;
}

static void require_square_floats(Reader *reader) {
    bool is_float =
        opcode_has(reader, "f16") || opcode_has(reader, "f32") || input_type(reader) != TYPE_F16;
    bool is_square = opcode_has(reader, "m16n16k16") || opcode_has(reader, "m16n16k8");
    if (!is_float || !is_square || opcode_has(reader, "satfinite")) lack_instruction(reader);
}

// wmma.load and wmma.store.
void read_tile_access(Reader *reader, const Opcode *opcode) {
    require_square_floats(reader);
    Form form = opcode->form;
    form.space = opcode_has(reader, "global")   ? SPACE_GLOBAL
                 : opcode_has(reader, "shared") ? SPACE_SHARED
                                                : SPACE_GENERIC;
    Tile tile = {.matrix = (char)(opcode_has(reader, "a")   ? 'a'
                                  : opcode_has(reader, "b") ? 'b'
                                                            : 'c'),
                 .element_bytes = opcode_has(reader, "f32") ? 4 : type_bytes(input_type(reader)),
                 .lane = read_lane(reader)};
    tile.lines_are_contiguous = opcode_has(reader, tile.matrix == 'b' ? "col" : "row");
    OperandList words = {0};
    if (form.op == OP_LD) words = read_list(reader, TYPE_NONE), lexer_expect(&reader->lexer, ',');
    tile.base = address_value(reader, read_address(reader));
    if (form.op == OP_ST) lexer_expect(&reader->lexer, ','), words = read_list(reader, TYPE_B32);
    tile.stride = ir_immediate(
        tile.matrix != 'c' && tile.lines_are_contiguous ? 32 / tile.element_bytes : 16);
    if (lexer_accept(&reader->lexer, ','))
        tile.stride = copy_of(reader, read_source(reader, TYPE_U32), TYPE_U32);

    uint32_t count = tile.matrix == 'c' ? 2 * tile.element_bytes : 4;
    if (words.count < count) fail_instruction(reader, "the fragment has too few registers");
    for (uint32_t i = 0; i < count; i++) {
        uint32_t parts = tile.lines_are_contiguous ? 1 : 4 / tile.element_bytes;
        Operand addresses[2];
        for (uint32_t part = 0; part < parts; part++)
            addresses[part] = element_address(reader, &tile, i, part);
        move_word(reader, form, words.items[i], addresses, parts);
    }
    // A fragment of f16 holds each element twice.
    for (uint32_t i = count; form.op == OP_LD && i < words.count; i++)
        emit(reader, PLAIN(OP_MOV, TYPE_B32), &words.items[i], 1, &words.items[i - count], 1);
}

void read_tile_product(Reader *reader, const Opcode *opcode) {
    require_square_floats(reader);
    if (opcode_has(reader, "f16") && opcode_has(reader, "f32")) lack_instruction(reader);
    Form form = opcode->form;
    form.type = opcode_has(reader, "f32") ? TYPE_F32 : TYPE_F16;
    form.source_type = (uint8_t)input_type(reader);
    form.mode = form.source_type == TYPE_TF32 ? MODE_M16N8K8 : MODE_M16N8K16;
    OperandList results = read_list(reader, TYPE_NONE), inputs[3];
    uint32_t half = type_bytes(form.type);
    for (uint32_t i = 0; i < COUNT_OF(inputs); i++) {
        lexer_expect(&reader->lexer, ',');
        inputs[i] = read_list(reader, TYPE_B32);
    }
    if (inputs[0].count < 4 || inputs[1].count < 4 || inputs[2].count != 2 * half ||
        results.count != 2 * half)
        fail_instruction(reader, "a fragment has the wrong number of registers");
    Operand sums[MAX_VECTOR], sources[10];
    for (uint32_t i = 0; i < results.count; i++)
        sums[i] = ir_add_register(reader->module, reader->body->function, TYPE_B32);
    for (uint32_t side = 0; side < 2; side++) {
        memcpy(sources, inputs[0].items, 4 * sizeof(Operand));
        memcpy(sources + 4, inputs[1].items + 2 * side, 2 * sizeof(Operand));
        memcpy(sources + 6, inputs[2].items + half * side, half * sizeof(Operand));
        emit(reader, form, sums + half * side, half, sources, 6 + half);
    }
    for (uint32_t i = 0; i < results.count; i++)
        emit(reader, PLAIN(OP_MOV, TYPE_B32), &results.items[i], 1, &sums[i], 1);
}
