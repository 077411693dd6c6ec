#include "toolchain/host_ir.h"

#include "base/demangle.h"
#include "base/words.h"

// The arguments of __cudaRegisterFunction and __cudaRegisterVar.
enum { REGISTERED_SYMBOL = 1, REGISTERED_NAME = 2, REGISTERED_NAME_AGAIN = 3 };

// The runtime can link device code that is not relocatable, whose static names have no suffixes. So
// the host side must register them without.
static void drop_name_suffix(const Llvm *llvm, Value *registration) {
    const char *name = llvm_string(llvm, llvm->GetOperand(registration, REGISTERED_NAME));
    const char *stem = llvm_static_stem(llvm, name);
    if (!stem) return;
    llvm->PositionBuilderBefore(llvm->builder, registration);
    Value *text = llvm->BuildGlobalStringPtr(llvm->builder, stem, "");
    llvm->SetOperand(registration, REGISTERED_NAME, text);
    llvm->SetOperand(registration, REGISTERED_NAME_AGAIN, text);
}

// A file that nvcc compiled launches the kernel by its own name, and not by that of clang's stub.
static void name_stub_as_nvcc(const Llvm *llvm, Value *registration) {
    Value *stub = llvm->GetOperand(registration, REGISTERED_SYMBOL);
    const char *name = llvm_string(llvm, llvm->GetOperand(registration, REGISTERED_NAME));
    if (llvm->GetLinkage(stub) != LLVM_EXTERNAL || llvm->IsDeclaration(stub)) return;
    llvm->SetLinkage(llvm->AddAlias2(llvm->module, llvm->GlobalGetValueType(stub), 0, stub, name),
                     LLVM_WEAK);
}

// Every file that uses a variable defines its pointer, and the linker keeps one.
static Value *pointer_to(const Llvm *llvm, Value *variable) {
    const char *name = arena_format(llvm->arena, "%s.pointer", llvm_name(llvm, variable));
    Value *pointer = llvm->GetNamedGlobal(llvm->module, name);
    if (pointer) return pointer;
    pointer = llvm->AddGlobal(llvm->module, llvm->TypeOf(variable), name);
    llvm->SetInitializer(pointer, llvm->ConstNull(llvm->TypeOf(variable)));
    bool is_own = llvm->GetLinkage(variable) == LLVM_INTERNAL;
    llvm->SetLinkage(pointer, is_own ? LLVM_INTERNAL : LLVM_WEAK);
    if (!is_own) llvm->SetVisibility(pointer, LLVM_HIDDEN);
    return pointer;
}

static void register_managed(const Llvm *llvm, Value *registration) {
    Value *variable = llvm->GetOperand(registration, REGISTERED_SYMBOL);
    if (!llvm_is_managed(llvm, variable)) return;
    LlvmType *type = llvm->GlobalGetValueType(llvm->GetCalledValue(registration));
    llvm->SetOperand(registration, REGISTERED_SYMBOL, pointer_to(llvm, variable));
    llvm->SetOperand(registration, (unsigned)llvm->GetNumOperands(registration) - 1,
                     llvm_declare(llvm, "__cudaRegisterManagedVar", type));
}

// clang keeps the first value of a local array or struct in a variable of its own.
static bool is_local_initialiser(const Llvm *llvm, Value *value) {
    return llvm->IsAGlobalVariable(value) && llvm->GetLinkage(value) == LLVM_PRIVATE &&
           llvm->GetInitializer(value);
}

// A managed variable whose address is part of the constant, or NULL.
static Value *managed_in(const Llvm *llvm, Value *value) {
    if (llvm_is_managed(llvm, value)) return value;
    if (!llvm->IsAConstantExpr(value) && !llvm->IsAConstantArray(value) &&
        !llvm->IsAConstantStruct(value) && !is_local_initialiser(llvm, value))
        return NULL;
    Value *found = NULL;
    for (int i = 0; !found && i < llvm->GetNumOperands(value); i++)
        found = managed_in(llvm, llvm->GetOperand(value, (unsigned)i));
    return found;
}

// Builds instructions that compute the constant from the managed variables' pointers.
static Value *compute(const Llvm *llvm, Value *value) {
    if (!managed_in(llvm, value)) return value;
    LlvmBuilder *builder = llvm->builder;
    LlvmType *type = llvm->TypeOf(value);
    if (llvm_is_managed(llvm, value))
        return llvm->BuildLoad2(builder, type, pointer_to(llvm, value), "");

    unsigned count = (unsigned)llvm->GetNumOperands(value);
    Value **parts = ARENA_NEW(llvm->arena, Value *, count);
    for (unsigned i = 0; i < count; i++) parts[i] = compute(llvm, llvm->GetOperand(value, i));
    if (is_local_initialiser(llvm, value)) {
        llvm->BuildStore(builder, parts[0], value);
        return value;
    }
    if (!llvm->IsAConstantExpr(value)) {
        Value *whole = llvm->ConstNull(type);
        for (unsigned i = 0; i < count; i++)
            whole = llvm->BuildInsertValue(builder, whole, parts[i], i, "");
        return whole;
    }
    int opcode = llvm->GetConstOpcode(value);
    if (opcode == LLVM_GET_ELEMENT_POINTER)
        return llvm->BuildGEP2(builder, llvm->GetGEPSourceElementType(value), parts[0], parts + 1,
                               count - 1, "");
    return count == 1 ? llvm->BuildCast(builder, opcode, parts[0], type, "")
                      : llvm->BuildBinOp(builder, opcode, parts[0], parts[1], "");
}

static void redirect_operands(const Llvm *llvm, Value *inst) {
    for (unsigned i = 0; i < (unsigned)llvm->GetNumOperands(inst); i++) {
        Value *operand = llvm->GetOperand(inst, i);
        if (!managed_in(llvm, operand)) continue;
        llvm_position_for_operand(llvm, inst, i);
        llvm->SetOperand(inst, i, compute(llvm, operand));
    }
}

// Returns a managed variable whose address is still needed as a constant, or NULL.
static Value *clear_initialisers(const Llvm *llvm, ValueVector variables) {
    VECTOR_EACH (variable, variables) {
        Value *first = llvm->GetInitializer(*variable);
        Value *managed = first ? managed_in(llvm, first) : NULL;
        const char *name = llvm_name(llvm, *variable);
        if (!managed || text_after(name, "llvm.") || text_after(name, "__clang_")) continue;
        if (!is_local_initialiser(llvm, *variable)) return managed;
        llvm->SetGlobalConstant(*variable, false);
        llvm->SetInitializer(*variable, llvm->ConstNull(llvm->TypeOf(first)));
    }
    return NULL;
}

const char *host_ir_edit(const Llvm *llvm, bool relocatable) {
    ValueVector calls = llvm_calls(llvm, "__cudaRegisterFunction");
    VECTOR_EACH (call, calls) {
        drop_name_suffix(llvm, *call);
        name_stub_as_nvcc(llvm, *call);
    }
    calls = llvm_calls(llvm, "__cudaRegisterVar");
    VECTOR_EACH (call, calls) {
        drop_name_suffix(llvm, *call);
        register_managed(llvm, *call);
    }
    ValueVector variables = llvm_variables(llvm), insts = llvm_instructions(llvm);
    VECTOR_EACH (inst, insts) redirect_operands(llvm, *inst);
    Value *misused = clear_initialisers(llvm, variables);
    if (misused)
        return demangle(llvm->arena, arena_format(llvm->arena, "%s", llvm_name(llvm, misused)));
    VECTOR_EACH (variable, variables) {
        if (!llvm_is_managed(llvm, *variable)) continue;
        llvm->ReplaceAllUsesWith(*variable, pointer_to(llvm, *variable)); // in LLVM's own lists
        llvm->DeleteGlobal(*variable);
    }
    // Relocatable code cannot be loaded before every file has registered, so link.c asks for its
    // pointers.
    calls = relocatable ? (ValueVector){0} : llvm_calls(llvm, "__cudaRegisterFatBinaryEnd");
    VECTOR_EACH (call, calls)
        llvm_call_before(llvm, llvm->GetNextInstruction(*call), "__cudaInitModule",
                         (Value *[]){llvm->GetOperand(*call, 0)}, 1);
    return NULL;
}
