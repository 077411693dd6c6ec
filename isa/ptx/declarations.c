// Declarations of variables, with their initialisers.
#include "isa/ptx/reader.h"
#include "isa/ptx/spelling.h"

Type find_type(Token token) {
    for (Type type = TYPE_PRED; type < TYPE_COUNT; type++)
        if (token_is(token, type_table[type].name)) return type;
    return TYPE_NONE;
}

static uint32_t read_alignment(Reader *reader) {
    uint32_t alignment = (uint32_t)read_count(&reader->lexer, LIMIT_ALIGNMENT, "an alignment");
    if (!alignment || alignment & (alignment - 1))
        reader_fail(reader, "an alignment must be a power of two");
    return alignment;
}

// `.ptr .global .align 8` describes what a parameter points to, not the parameter.
static void skip_pointer_qualifiers(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    while (lexer->token.kind == TOKEN_DOTTED)
        if (token_is(lexer_take(lexer), "align")) read_alignment(reader);
}

static bool read_is_managed(Lexer *lexer) {
    bool is_managed = false;
    lexer_expect(lexer, '(');
    do {
        is_managed |= token_is(lexer_expect(lexer, TOKEN_DOTTED), "managed");
        if (!lexer_accept(lexer, '(')) continue;
        do read_integer(lexer);
        while (lexer_accept(lexer, ','));
        lexer_expect(lexer, ')');
    } while (lexer_accept(lexer, ','));
    lexer_expect(lexer, ')');
    return is_managed;
}

Declaration read_qualifiers(Reader *reader) {
    Lexer *lexer = &reader->lexer;
    Declaration result = {.length = 1};
    while (lexer->token.kind == TOKEN_DOTTED) {
        Token word = lexer_take(lexer);
        if (token_is(word, "align")) {
            result.alignment = read_alignment(reader);
        } else if (token_is(word, "v2") || token_is(word, "v4")) {
            result.length = (uint32_t)(word.text[1] - '0');
        } else if (token_is(word, "ptr")) {
            skip_pointer_qualifiers(reader);
        } else if (token_is(word, "attribute")) {
            result.is_managed = read_is_managed(lexer);
        } else if ((result.type = find_type(word))) {
            result.size = MAX(type_bytes(result.type), 1);
        } else if (token_is(word, "b128")) {
            result.size = 16;
        } else if (token_is(word, "texref") || token_is(word, "surfref") ||
                   token_is(word, "samplerref")) {
            result.size = 8;
        } else {
            lexer_fail(lexer, word.line, "'.%.*s' is not a type", TOKEN_TEXT(word));
        }
    }
    if (!result.size) lexer_fail_expecting(lexer, "a type");
    result.size *= result.length;
    if (!result.alignment) result.alignment = (uint32_t)result.size;
    return result;
}

static void read_dimension(Reader *reader, Declaration *declaration) {
    if (declaration->dimension_count == COUNT_OF(declaration->dimensions) - 1)
        reader_fail(reader, "an array has over %u dimensions", declaration->dimension_count);
    bool is_open = !declaration->is_array && reader->lexer.token.kind == ']';
    uint64_t extent = is_open ? 1 : read_integer(&reader->lexer);
    if (__builtin_mul_overflow(declaration->size, extent, &declaration->size) ||
        declaration->size > LIMIT_VARIABLE_BYTES || extent > LIMIT_VARIABLE_BYTES)
        reader_fail(reader, "%.*s is larger than the limit of %llu bytes",
                    TOKEN_TEXT(declaration->name), LIMIT_VARIABLE_BYTES);
    declaration->is_array = true;
    declaration->is_unsized |= is_open;
    declaration->dimensions[declaration->dimension_count++] = extent;
    lexer_expect(&reader->lexer, ']');
}

Declaration read_declarator(Reader *reader, Declaration qualifiers) {
    Lexer *lexer = &reader->lexer;
    Declaration result = qualifiers;
    result.name = lexer_expect(lexer, TOKEN_NAME);
    if (lexer_accept(lexer, '<')) {
        uint64_t count = read_count(lexer, LIMIT_REGISTERS, "the number of registers");
        result.range = (uint32_t)MAX(count, 1);
        lexer_expect(lexer, '>');
    }
    while (lexer_accept(lexer, '[')) read_dimension(reader, &result);
    if (result.length > 1) result.dimensions[result.dimension_count++] = result.length;
    return result;
}

typedef struct {
    Reader *reader;
    const Declaration *declaration;
    IrVariable *variable;
    VECTOR(uint8_t) bytes;
} Initialiser;

static void charge_initial_bytes(Reader *reader, uint64_t bytes) {
    if (bytes > LIMIT_INITIAL_BYTES || (reader->initial_bytes += bytes) > LIMIT_INITIAL_BYTES)
        reader_fail(reader, "initialised variables hold over %d bytes", LIMIT_INITIAL_BYTES);
}

static void put_bytes(Initialiser *initialiser, uint64_t offset, uint64_t bits, uint32_t size) {
    Reader *reader = initialiser->reader;
    const Declaration *declaration = initialiser->declaration;
    if (!declaration->is_unsized && offset + size > declaration->size)
        reader_fail(reader, "%.*s has too many initial values", TOKEN_TEXT(declaration->name));
    if (offset + size > initialiser->bytes.count) {
        charge_initial_bytes(reader, offset + size - initialiser->bytes.count);
        VECTOR_RESERVE(reader->arena, initialiser->bytes, (uint32_t)(offset + size));
        initialiser->bytes.count = (uint32_t)(offset + size);
    }
    memcpy(initialiser->bytes.items + offset, &bits, size);
}

static IrRelocation read_relocation(Reader *reader, uint64_t offset) {
    Lexer *lexer = &reader->lexer;
    IrRelocation relocation = {.offset = offset};
    Token name = lexer_expect(lexer, TOKEN_NAME);
    relocation.generic = token_is(name, "generic") && lexer_accept(lexer, '(');
    if (relocation.generic) name = lexer_expect(lexer, TOKEN_NAME);
    uint32_t element;
    const Symbol *symbol = find_symbol(reader, name, &element);
    if (!symbol ||
        (symbol->address.kind != OPERAND_VARIABLE && symbol->address.kind != OPERAND_FUNCTION))
        lexer_fail(lexer, name.line, "%.*s is not a declared variable or function",
                   TOKEN_TEXT(name));
    relocation.target = symbol->address;
    if (relocation.generic) lexer_expect(lexer, ')');
    if (lexer->token.kind == '+' || lexer->token.kind == '-')
        relocation.target.value = read_integer(lexer);
    return relocation;
}

// `0xff00(x)` is the second byte of x. Packed structures hold an address as eight of these.
static uint64_t read_masked_byte(Initialiser *initialiser, uint64_t offset, uint64_t mask) {
    Reader *reader = initialiser->reader;
    IrVariable *variable = initialiser->variable;
    uint32_t byte = mask ? (uint32_t)__builtin_ctzll(mask) / 8 : 0;
    if (mask != UINT64_C(0xff) << 8 * byte) reader_fail(reader, "a mask must select one byte");
    if (!lexer_is_at_name(&reader->lexer)) return read_integer(&reader->lexer) >> 8 * byte & 0xff;
    IrRelocation relocation = read_relocation(reader, offset);
    if (byte == 0) {
        put_bytes(initialiser, offset, 0, 8);
        VECTOR_PUSH(reader->module->arena, variable->relocations, relocation);
    } else if (!variable->relocations.count ||
               VECTOR_LAST(variable->relocations).offset + byte != offset) {
        reader_fail(reader, "Heddle needs all the bytes of an address, in order");
    }
    return 0;
}

static void read_initial_value(Initialiser *initialiser, uint64_t offset) {
    Reader *reader = initialiser->reader;
    Lexer *lexer = &reader->lexer;
    Type type = initialiser->declaration->type;
    uint32_t size = type_bytes(type);
    uint64_t bits = 0;
    if (lexer_is_at_name(lexer)) {
        if (size != 8) reader_fail(reader, "an address needs 64 bits");
        IrRelocation relocation = read_relocation(reader, offset);
        VECTOR_PUSH(reader->module->arena, initialiser->variable->relocations, relocation);
    } else {
        Literal literal = read_literal(lexer);
        bits = literal_bits(literal, size, type == TYPE_F32 || type == TYPE_F64);
        if (size == 1 && lexer_accept(lexer, '(')) {
            bits = read_masked_byte(initialiser, offset, literal.bits);
            lexer_expect(lexer, ')');
        }
    }
    put_bytes(initialiser, offset, bits, size);
}

// Reads what initialises the part of the array at `level`, and returns the offset after that part.
static uint64_t read_initial_part(Initialiser *initialiser, uint64_t offset, uint32_t level) {
    Reader *reader = initialiser->reader;
    const Declaration *declaration = initialiser->declaration;
    uint64_t size = type_bytes(declaration->type), end = offset;
    if (!lexer_accept(&reader->lexer, '{')) {
        read_initial_value(initialiser, offset);
        return offset + size;
    }
    if (level > declaration->dimension_count) reader_fail(reader, "an initialiser nests too deep");
    if (reader->lexer.token.kind != '}') {
        do end = read_initial_part(initialiser, end, level + 1);
        while (lexer_accept(&reader->lexer, ','));
    }
    lexer_expect(&reader->lexer, '}');
    for (uint32_t i = level; i < declaration->dimension_count; i++)
        size *= declaration->dimensions[i];
    end = MAX(end, offset + size);
    if (end > LIMIT_VARIABLE_BYTES) reader_fail(reader, "an initialiser is too large");
    return end;
}

static void read_initialiser(Reader *reader, const Declaration *declaration, IrVariable *variable) {
    if (variable->space == SPACE_SHARED || variable->is_external || !type_bytes(declaration->type))
        reader_fail(reader, "%.*s cannot have initial values", TOKEN_TEXT(declaration->name));
    Initialiser initialiser = {reader, declaration, variable, {0}};
    uint64_t end = read_initial_part(&initialiser, 0, 0);
    if (declaration->is_unsized) variable->size = MAX(end, initialiser.bytes.count);
    charge_initial_bytes(reader, variable->size - initialiser.bytes.count);
    variable->initial = ARENA_NEW(reader->module->arena, uint8_t, variable->size);
    if (initialiser.bytes.count)
        memcpy(variable->initial, initialiser.bytes.items, initialiser.bytes.count);
}

// The variable that a declaration names: an earlier one, where one of the two is external.
static uint32_t place_variable(Reader *reader, Token token, Space space, Linkage linkage) {
    IrModule *module = reader->module;
    uint32_t element;
    const Symbol *earlier = find_symbol(reader, token, &element);
    if (earlier && earlier->address.kind == OPERAND_VARIABLE) {
        const IrVariable *variable = &module->variables.items[earlier->address.index];
        bool completes = variable->is_external && !reader->body;
        if (variable->space == space && (completes || linkage == LINKAGE_EXTERNAL))
            return earlier->address.index;
    }
    if (earlier && !reader->body)
        lexer_fail(&reader->lexer, token.line, "%.*s is defined twice", TOKEN_TEXT(token));
    // Functions may each have a variable of one name.
    const char *name = arena_string(module->arena, token.text, token.length);
    while (map_get(&reader->variable_names, name, strlen(name)) != NONE)
        name = arena_format(module->arena, "%s$%u", name, module->variables.count);
    map_put(reader->arena, &reader->variable_names, name, strlen(name), module->variables.count);
    VECTOR_PUSH(module->arena, module->variables,
                (IrVariable){.name = name, .space = space, .is_external = true});
    return module->variables.count - 1;
}

static void define_variable(Reader *reader, const Declaration *declaration, Space space,
                            Linkage linkage) {
    uint32_t index = place_variable(reader, declaration->name, space, linkage);
    declare_symbol(reader, (Symbol){.kind = SYMBOL_ADDRESS,
                                    .name = declaration->name,
                                    .type = declaration->type,
                                    .address = {.kind = OPERAND_VARIABLE, .index = index}});
    IrVariable *variable = &reader->module->variables.items[index];
    if (!variable->is_external) return;
    variable->size = declaration->is_unsized ? 0 : declaration->size;
    variable->alignment = MAX(variable->alignment, declaration->alignment);
    variable->is_private = linkage == LINKAGE_PRIVATE;
    variable->is_external = linkage == LINKAGE_EXTERNAL;
    variable->is_managed = declaration->is_managed;
    if (lexer_accept(&reader->lexer, '=')) read_initialiser(reader, declaration, variable);
}

Operand implicit_variable(Reader *reader, const char *name, Space space, uint32_t size) {
    IrModule *module = reader->module;
    uint32_t index = map_get(&reader->variable_names, name, strlen(name));
    if (index == NONE) {
        index = module->variables.count;
        map_put(reader->arena, &reader->variable_names, name, strlen(name), index);
        VECTOR_PUSH(module->arena, module->variables,
                    (IrVariable){name, space, size, .alignment = 16, .is_private = true});
    }
    return (Operand){.kind = OPERAND_VARIABLE, .index = index};
}

static void define_slot(Reader *reader, const Declaration *declaration) {
    if (declaration->size > LIMIT_LOCAL_BYTES)
        lack(reader, "local variables of over %d bytes", LIMIT_LOCAL_BYTES);
    uint32_t slot = ir_add_slot(reader->module, reader->body->function, (uint32_t)declaration->size,
                                declaration->alignment);
    if (token_starts_with(declaration->name, "__local_depot"))
        VECTOR_PUSH(reader->body->arena, reader->body->depots, slot);
    declare_symbol(reader, (Symbol){.kind = SYMBOL_ADDRESS,
                                    .name = declaration->name,
                                    .type = declaration->type,
                                    .address = {.kind = OPERAND_SLOT, .index = slot}});
}

static void read_variables(Reader *reader, Space space, Linkage linkage) {
    Lexer *lexer = &reader->lexer;
    Declaration qualifiers = read_qualifiers(reader);
    do {
        Declaration declaration = read_declarator(reader, qualifiers);
        if (declaration.range)
            reader_fail(reader, "Heddle takes numbered names for registers only");
        if (declaration.type == TYPE_NONE && qualifiers.size == 8) {
            declare_symbol(reader, (Symbol){.kind = SYMBOL_OPAQUE, .name = declaration.name});
            if (lexer_accept(lexer, '=')) lexer_skip_braces(lexer);
        } else if (space == SPACE_LOCAL) {
            define_slot(reader, &declaration);
        } else {
            define_variable(reader, &declaration, space, linkage);
        }
    } while (lexer_accept(lexer, ','));
    lexer_expect(lexer, ';');
}

Linkage read_linkage(Lexer *lexer) {
    if (lexer_accept_dotted(lexer, "extern")) return LINKAGE_EXTERNAL;
    bool is_visible = lexer_accept_dotted(lexer, "visible") || lexer_accept_dotted(lexer, "weak") ||
                      lexer_accept_dotted(lexer, "common");
    return is_visible ? LINKAGE_VISIBLE : LINKAGE_PRIVATE;
}

bool accept_variables(Reader *reader, Linkage linkage) {
    for (Space space = SPACE_GLOBAL; space <= SPACE_CONST; space++) {
        if (space == SPACE_LOCAL && !reader->body) continue;
        if (!lexer_accept_dotted(&reader->lexer, space_names[space])) continue;
        read_variables(reader, space, linkage);
        return true;
    }
    return false;
}
