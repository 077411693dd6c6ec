#include "toolchain/llvm.h"

#include <dlfcn.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/words.h"
#include "isa/ptx/lexer.h"

void *llvm_load_library(Arena *arena, const char *resource_folder, const char *prefix,
                        const char *suffix) {
    const char *name = arena_format(arena, "%s%s%s", prefix, basename(resource_folder), suffix);
    const char *beside = arena_format(arena, "%s/../../%s", resource_folder, name);
    void *library = dlopen(beside, RTLD_LAZY | RTLD_LOCAL);
    if (!library) library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        fail_input(
            "Heddle needs a clang that comes with LLVM's shared libraries, as those of Linux "
            "distributions do: %s",
            dlerror());
    return library;
}

void llvm_find_call(void *library, const char *symbol, void *member) {
    void *address = dlsym(library, symbol);
    if (!address) fail_input("this LLVM lacks %s; use clang 18 to 22", symbol);
    memcpy(member, &address, sizeof address);
}

Llvm *llvm_open(Arena *arena, const char *resource_folder, const char *path) {
    Llvm *llvm = ARENA_NEW(arena, Llvm, 1);
    *llvm = (Llvm){.arena = arena, .path = path};
    void *library = llvm_load_library(arena, resource_folder, "libLLVM-", ".so");
#define LLVM(Result, name, parameters) llvm_find_call(library, "LLVM" #name, &llvm->name);
#include "toolchain/llvm.def"
#undef LLVM
    size_t size;
    const char *bytes = file_read(arena, path, &size);
    llvm->context = llvm->ContextCreate();
    LlvmBuffer *buffer = llvm->CreateMemoryBufferWithMemoryRange(bytes, size, path, false);
    char *problem;
    if (llvm->ParseBitcodeInContext(llvm->context, buffer, &llvm->module, &problem))
        fail_input("LLVM's library cannot read what clang wrote: %s", problem);
    llvm->DisposeMemoryBuffer(buffer);
    llvm->builder = llvm->CreateBuilderInContext(llvm->context);
    return llvm;
}

void llvm_close(Llvm *llvm) {
    // Through memory, since LLVM ends the process if a disk is full.
    LlvmBuffer *buffer = llvm->WriteBitcodeToMemoryBuffer(llvm->module);
    llvm->DisposeBuilder(llvm->builder);
    llvm->ContextDispose(llvm->context);
    file_create(llvm->path, llvm->GetBufferStart(buffer), llvm->GetBufferSize(buffer));
    llvm->DisposeMemoryBuffer(buffer);
}

const char *llvm_text(const Llvm *llvm) {
    char *printed = llvm->PrintModuleToString(llvm->module);
    const char *text = arena_string(llvm->arena, printed, strlen(printed));
    llvm->DisposeMessage(printed);
    return text;
}

static void add_chain(Arena *arena, ValueVector *values, Value *first, Value *(*next)(Value *)) {
    for (Value *value = first; value; value = next(value)) VECTOR_PUSH(arena, *values, value);
}

ValueVector llvm_variables(const Llvm *llvm) {
    ValueVector found = {0};
    add_chain(llvm->arena, &found, llvm->GetFirstGlobal(llvm->module), llvm->GetNextGlobal);
    return found;
}

ValueVector llvm_functions(const Llvm *llvm) {
    ValueVector found = {0};
    add_chain(llvm->arena, &found, llvm->GetFirstFunction(llvm->module), llvm->GetNextFunction);
    return found;
}

ValueVector llvm_instructions(const Llvm *llvm) {
    ValueVector functions = llvm_functions(llvm), found = {0};
    VECTOR_EACH (function, functions)
        for (LlvmBlock *block = llvm->GetFirstBasicBlock(*function); block;
             block = llvm->GetNextBasicBlock(block))
            add_chain(llvm->arena, &found, llvm->GetFirstInstruction(block),
                      llvm->GetNextInstruction);
    return found;
}

ValueVector llvm_calls(const Llvm *llvm, const char *prefix) {
    ValueVector all = llvm_instructions(llvm), calls = {all.items, 0, all.capacity};
    VECTOR_EACH (inst, all)
        if (llvm->IsACallInst(*inst) &&
            text_after(llvm_name(llvm, llvm->GetCalledValue(*inst)), prefix))
            calls.items[calls.count++] = *inst;
    return calls;
}

const char *llvm_name(const Llvm *llvm, Value *value) {
    size_t length;
    const char *name = llvm->GetValueName2(value, &length);
    return length ? name : "";
}

const char *llvm_static_stem(const Llvm *llvm, const char *name) {
    if (!strstr(name, "__static__") && !strstr(name, "__intern__")) return NULL;
    return text_match(llvm->arena, name, "^(.*)__(static|intern)__[0-9a-f_]+$");
}

Value *llvm_uncast(const Llvm *llvm, Value *value) {
    while (llvm->IsAAddrSpaceCastInst(value) ||
           (llvm->IsAConstantExpr(value) && llvm->GetConstOpcode(value) == LLVM_ADDRESS_SPACE_CAST))
        value = llvm->GetOperand(value, 0);
    return value;
}

const char *llvm_string(const Llvm *llvm, Value *pointer) {
    size_t length;
    const char *text = llvm->GetAsString(llvm->GetInitializer(llvm_uncast(llvm, pointer)), &length);
    return arena_string(llvm->arena, text, length);
}

// clang ignores its own attribute, so host_defines.h gives such variables a section.
bool llvm_is_managed(const Llvm *llvm, Value *value) {
    const char *section = llvm->IsAGlobalVariable(value) ? llvm->GetSection(value) : NULL;
    return section && strcmp(section, "heddle_managed") == 0;
}

Value *llvm_declare(const Llvm *llvm, const char *name, LlvmType *type) {
    Value *function = llvm->GetNamedFunction(llvm->module, name);
    return function ? function : llvm->AddFunction(llvm->module, name, type);
}

void llvm_call_before(const Llvm *llvm, Value *place, const char *name, Value **arguments,
                      uint32_t count) {
    LlvmType **types = ARENA_NEW(llvm->arena, LlvmType *, count);
    for (uint32_t i = 0; i < count; i++) types[i] = llvm->TypeOf(arguments[i]);
    LlvmType *type =
        llvm->FunctionType(llvm->VoidTypeInContext(llvm->context), types, count, false);
    llvm->PositionBuilderBefore(llvm->builder, place);
    llvm->BuildCall2(llvm->builder, type, llvm_declare(llvm, name, type), arguments, count, "");
}

void llvm_position_for_operand(const Llvm *llvm, Value *inst, unsigned operand) {
    if (llvm->IsAPHINode(inst))
        inst = llvm->GetBasicBlockTerminator(llvm->GetIncomingBlock(inst, operand));
    llvm->PositionBuilderBefore(llvm->builder, inst);
}

Value *llvm_function_of(const Llvm *llvm, Value *inst) {
    return llvm->GetBasicBlockParent(llvm->GetInstructionParent(inst));
}

unsigned llvm_attribute_kind(const Llvm *llvm, const char *name) {
    return llvm->GetEnumAttributeKindForName(name, strlen(name));
}

void llvm_add_pragma(const Llvm *llvm, const char *name, StringVector words) {
    const char *line = arena_format(llvm->arena, PTX_HIDDEN ".pragma \"%s %s\";\n", name,
                                    words_join(llvm->arena, words, " "));
    llvm->AppendModuleInlineAsm(llvm->module, line, strlen(line));
}
