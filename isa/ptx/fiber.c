// The FIBER instructions, which are Heddle's own and all have one syntax: see isa/fiber.h.
#include "isa/fiber.h"

#include "isa/ptx/reader.h"
#include "isa/verify.h"

static uint32_t read_braced(Reader *reader, Form form, bool are_results, Operand *operands) {
    uint32_t count = 0;
    lexer_expect(&reader->lexer, '{');
    while (!lexer_accept(&reader->lexer, '}')) {
        if (count == PRODUCT_WORDS) fail_instruction(reader, "it has too many operands");
        if (count) lexer_expect(&reader->lexer, ',');
        bool is_wide = form.op == OP_ROWS_LOAD && !count && form.space != SPACE_SHARED;
        operands[count++] =
            are_results ? read_result(reader) : read_source(reader, is_wide ? TYPE_B64 : TYPE_U32);
    }
    lexer_expect(&reader->lexer, ',');
    return count;
}

void read_fiber(Reader *reader, const Opcode *opcode) {
    enum { ANY_IN_ROWS = (PRODUCT_IN_ROWS << PRODUCT_MATRICES) - 1 };
    Body *body = reader->body;
    Operand results[PRODUCT_WORDS], sources[PRODUCT_WORDS];
    uint32_t result_count = read_braced(reader, opcode->form, true, results);
    uint32_t source_count = read_braced(reader, opcode->form, false, sources);
    for (uint32_t i = 0; i < result_count; i++)
        if (!ir_is_register(results[i]) || register_type(reader, results[i]) != TYPE_B32)
            fail_instruction(reader, "a result is not a 32-bit register");
    Operand detail = read_source(reader, TYPE_S64);
    if (detail.kind != OPERAND_IMMEDIATE) fail_instruction(reader, "its detail is not a number");
    if (body->guard.kind) fail_instruction(reader, "it cannot be guarded");
    Inst *inst =
        build_inst(&body->builder, opcode->form, results, result_count, sources, source_count);
    inst->offset = (int64_t)detail.value;
    const char *problem = ir_inst_problem(reader->module, body->function, inst);
    if (problem) fail_instruction(reader, problem);
    if (inst->form.op == OP_ROWS_MMA && !(inst->offset & ANY_IN_ROWS)) {
        inst->form = product_form(inst->offset);
        inst->offset = 0;
    }
}

bool accept_hidden_instruction(Reader *reader) {
    static const char prefix[] = "heddle ";
    Token text = reader->lexer.token;
    if (text.kind != TOKEN_STRING || !token_starts_with(text, prefix)) return false;
    lexer_take(&reader->lexer);
    lexer_expect(&reader->lexer, ';');
    Lexer outer = reader->lexer;
    reader->lexer.next = text.text + strlen(prefix);
    reader->lexer.end = text.text + text.length;
    reader->lexer.line = text.line;
    lexer_take(&reader->lexer);
    read_instruction(reader, lexer_expect(&reader->lexer, TOKEN_NAME));
    lexer_expect(&reader->lexer, TOKEN_END);
    reader->lexer = outer;
    return true;
}
