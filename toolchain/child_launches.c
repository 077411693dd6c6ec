#include "toolchain/child_launches.h"

#include <string.h>

#include "base/numbers.h"
#include "base/words.h"

enum { GRID, BLOCK, SHARED_BYTES, STREAM };
enum { BUFFER_ALIGNMENT = 16 };

// The lambda holds one launch. After the kernel's call, it can only end its temporaries.
static Value *kernel_call(const Llvm *llvm, Value *lambda) {
    Value *last = NULL;
    for (LlvmBlock *block = llvm->GetFirstBasicBlock(lambda); block;
         block = llvm->GetNextBasicBlock(block))
        for (Value *inst = llvm->GetFirstInstruction(block); inst;
             inst = llvm->GetNextInstruction(inst))
            if (llvm->IsACallInst(inst) &&
                !text_match(llvm->arena, llvm_name(llvm, llvm->GetCalledValue(inst)),
                            "^(llvm[.]|_ZN.*D[12]Ev$|_ZZ.*D[12]Ev$)"))
                last = inst;
    return last;
}

typedef struct {
    Value *value;
    LlvmType *type;
    bool is_in_memory; // `value` points to it
    unsigned alignment;
    uint64_t offset;
} Argument;

// Places it after `*bytes`, as a kernel's parameters lie.
static Argument place_argument(const Llvm *llvm, Value *call, unsigned index, uint64_t *bytes) {
    LlvmLayout *layout = llvm->GetModuleDataLayout(llvm->module);
    LlvmAttribute *copied =
        llvm->GetCallSiteEnumAttribute(call, index + 1, llvm_attribute_kind(llvm, "byval"));
    LlvmAttribute *aligned =
        llvm->GetCallSiteEnumAttribute(call, index + 1, llvm_attribute_kind(llvm, "align"));
    Argument argument = {llvm->GetOperand(call, index), .is_in_memory = copied};
    argument.type = copied ? llvm->GetTypeAttributeValue(copied) : llvm->TypeOf(argument.value);
    argument.alignment = llvm->ABIAlignmentOfType(layout, argument.type);
    if (copied && aligned)
        argument.alignment =
            MAX(argument.alignment, (unsigned)llvm->GetEnumAttributeValue(aligned));
    argument.offset = round_up(*bytes, argument.alignment);
    *bytes = argument.offset + llvm->ABISizeOfType(layout, argument.type);
    return argument;
}

static void rewrite_launch(const Llvm *llvm, Value *configuration) {
    LlvmType *byte = llvm->IntTypeInContext(llvm->context, 8);
    LlvmType *size = llvm->IntTypeInContext(llvm->context, 64);
    LlvmLayout *layout = llvm->GetModuleDataLayout(llvm->module);
    Value *lambda = llvm_function_of(llvm, configuration);
    Value *call = kernel_call(llvm, lambda);
    unsigned count = llvm->GetNumArgOperands(call);
    Argument *arguments = ARENA_NEW(llvm->arena, Argument, count);
    uint64_t bytes = 0;
    for (unsigned i = 0; i < count; i++) arguments[i] = place_argument(llvm, call, i, &bytes);

    llvm->PositionBuilderBefore(llvm->builder,
                                llvm->GetFirstInstruction(llvm->GetFirstBasicBlock(lambda)));
    Value *packed = llvm->BuildAlloca(llvm->builder, llvm->ArrayType2(byte, bytes), "");
    llvm->SetAlignment(packed, BUFFER_ALIGNMENT);
    llvm->PositionBuilderBefore(llvm->builder, call);
    for (const Argument *each = arguments; each < arguments + count; each++) {
        Value *offset = llvm->ConstInt(size, each->offset, false);
        Value *to = llvm->BuildGEP2(llvm->builder, byte, packed, &offset, 1, "");
        if (each->is_in_memory)
            llvm->BuildMemCpy(llvm->builder, to, MIN(each->alignment, BUFFER_ALIGNMENT),
                              each->value, each->alignment,
                              llvm->ConstInt(size, llvm->ABISizeOfType(layout, each->type), false));
        else if (each->type == llvm->IntTypeInContext(llvm->context, 1))
            llvm->BuildStore(
                llvm->builder,
                llvm->BuildCast(llvm->builder, LLVM_ZERO_EXTEND, each->value, byte, ""), to);
        else
            llvm->BuildStore(llvm->builder, each->value, to);
    }

    Value *operands[] = {llvm->GetCalledValue(call),
                         llvm->GetOperand(configuration, GRID),
                         llvm->GetOperand(configuration, BLOCK),
                         llvm->GetOperand(configuration, SHARED_BYTES),
                         llvm->GetOperand(configuration, STREAM),
                         packed,
                         llvm->ConstInt(size, bytes, false)};
    LlvmType *types[COUNT_OF(operands)];
    for (size_t i = 0; i < COUNT_OF(operands); i++) types[i] = llvm->TypeOf(operands[i]);
    // The lambda's own object comes first, and then the function that launches.
    llvm->BuildCall2(
        llvm->builder,
        llvm->FunctionType(llvm->VoidTypeInContext(llvm->context), types, COUNT_OF(types), false),
        llvm->GetNextParam(llvm->GetFirstParam(lambda)), operands, COUNT_OF(operands), "");
    llvm->InstructionEraseFromParent(call);
    llvm->ReplaceAllUsesWith(configuration, llvm->ConstNull(llvm->TypeOf(configuration)));
    llvm->InstructionEraseFromParent(configuration);
}

void child_launches_rewrite(const Llvm *llvm) {
    ValueVector configurations = llvm_calls(llvm, "__cudaPushCallConfiguration");
    VECTOR_EACH (configuration, configurations) rewrite_launch(llvm, *configuration);
}

static void drop_suffix(const Llvm *llvm, Value *symbol) {
    const char *stem = llvm_static_stem(llvm, llvm_name(llvm, symbol));
    if (!stem) return;
    // clang defines a variable with its suffix, but may use it without.
    Value *declared = llvm->GetNamedGlobal(llvm->module, stem);
    if (declared) {
        llvm->ReplaceAllUsesWith(declared, symbol);
        llvm->DeleteGlobal(declared);
    }
    llvm->SetValueName2(symbol, stem, strlen(stem));
    llvm->SetLinkage(symbol, LLVM_EXTERNAL);
}

void child_launches_drop_suffixes(const Llvm *llvm) {
    for (Value *each = llvm->GetFirstGlobal(llvm->module); each; each = llvm->GetNextGlobal(each))
        drop_suffix(llvm, each);
    for (Value *each = llvm->GetFirstFunction(llvm->module); each;
         each = llvm->GetNextFunction(each))
        drop_suffix(llvm, each);
}
