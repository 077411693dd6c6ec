// Integer instructions on the bytes or halves of a word. They become scalar ones for each part.
#include "isa/ptx/reader.h"

static Operand take_part(Reader *reader, Operand word, Type type, uint32_t bits, uint32_t index) {
    Operand part = ir_add_register(reader->module, reader->body->function, type);
    emit(reader, PLAIN(OP_BFE, (uint8_t)type), &part, 1,
         OPERANDS(word, ir_immediate(bits * index), ir_immediate(bits)))
        ->guard = (Operand){0};
    return part;
}

static Operand put_part(Reader *reader, Operand word, Operand part, uint32_t bits, uint32_t index) {
    return build_value(&reader->body->builder, PLAIN(OP_BFI, TYPE_B32),
                       OPERANDS(part, word, ir_immediate(bits * index), ir_immediate(bits)));
}

// add, min and max on .u16x2 and .s16x2. The opcode's type is the 32-bit one of that sign.
void read_halves(Reader *reader, const Opcode *opcode) {
    Type type = opcode->form.type;
    Operand result = read_result(reader), a = read_next_source(reader, TYPE_B32);
    Operand b = read_next_source(reader, TYPE_B32), word = ir_immediate(0);
    for (uint32_t i = 0; i < 2; i++) {
        Operand parts[] = {take_part(reader, a, type, 16, i), take_part(reader, b, type, 16, i)};
        word = put_part(reader, word, build_value(&reader->body->builder, opcode->form, parts, 2),
                        16, i);
    }
    emit(reader, PLAIN(OP_MOV, TYPE_B32), &result, 1, &word, 1);
}

// vabsdiff2 and vabsdiff4 on all parts, unsigned: the only video instructions that CUDA's own
// intrinsics use.
void read_absolute_differences(Reader *reader, const Opcode *opcode) {
    (void)opcode;
    bool sums = opcode_has(reader, "add");
    uint32_t count = (uint32_t)(reader->body->opcode.text[strlen("vabsdiff")] - '0'),
             bits = 32 / count;
    if (reader->body->opcode.length !=
        strlen("vabsdiff4.u32.u32.u32") + (sums ? strlen(".add") : 0))
        lack_instruction(reader);
    Operand result = read_result(reader), sources[3];
    for (uint32_t i = 0; i < COUNT_OF(sources); i++) {
        if (reader->lexer.token.kind == TOKEN_DOTTED)
            lack(reader, "selectors in video instructions");
        sources[i] = read_next_source(reader, TYPE_B32);
    }
    Operand word = ir_add_register(reader->module, reader->body->function, TYPE_B32);
    emit(reader, PLAIN(OP_MOV, TYPE_B32), &word, 1, &sources[2], 1)->guard = (Operand){0};
    for (uint32_t i = 0; i < count; i++) {
        Operand a = take_part(reader, sources[0], TYPE_U32, bits, i),
                b = take_part(reader, sources[1], TYPE_U32, bits, i);
        Operand distance = build_value(&reader->body->builder, PLAIN(OP_SAD, TYPE_U32),
                                       OPERANDS(a, b, sums ? word : ir_immediate(0)));
        word = sums ? distance : put_part(reader, word, distance, bits, i);
    }
    emit(reader, PLAIN(OP_MOV, TYPE_B32), &result, 1, &word, 1);
}
