#include "toolchain/device_ir.h"

#include <ctype.h>
#include <string.h>

#include "base/demangle.h"
#include "base/numbers.h"
#include "base/words.h"
#include "isa/ptx/lexer.h"
#include "toolchain/child_launches.h"
#include "toolchain/grid_constants.h"
#include "toolchain/undefined.h"

// LLVM counts a call's attributes from its result, and its operands from its first argument.
enum { COPY_TO, COPY_FROM, COPY_BYTES, COPY_IS_VOLATILE };
enum { WIDEST_ACCESS = 16 };

static unsigned metadata_kind(const Llvm *llvm, const char *name) {
    return llvm->GetMDKindIDInContext(llvm->context, name, (unsigned)strlen(name));
}

static Value *integer(const Llvm *llvm, unsigned bits, uint64_t value) {
    return llvm->ConstInt(llvm->IntTypeInContext(llvm->context, bits), value, false);
}

static void pass_to_reader(const Llvm *llvm, const char *label, Value *kernel, Value *arguments) {
    Arena *arena = llvm->arena;
    StringVector words = {0};
    WORDS_ADD(arena, &words, llvm_name(llvm, kernel));
    Value *extents = llvm->IsAGlobalVariable(arguments) ? llvm->GetInitializer(arguments) : NULL;
    Value *extent;
    for (unsigned i = 0; extents && (extent = llvm->GetAggregateElement(extents, i)); i++)
        WORDS_ADD(arena, &words, arena_format(arena, "%llu", llvm->ConstIntGetZExtValue(extent)));
    llvm_add_pragma(llvm, label, words);
}

static void restrict_pointers(const Llvm *llvm, Value *kernel) {
    LlvmAttribute *alone =
        llvm->CreateEnumAttribute(llvm->context, llvm_attribute_kind(llvm, "noalias"), 0);
    unsigned index = 1;
    for (Value *each = llvm->GetFirstParam(kernel); each; each = llvm->GetNextParam(each), index++)
        if (llvm->GetTypeKind(llvm->TypeOf(each)) == LLVM_POINTER_TYPE)
            llvm->AddAttributeAtIndex(kernel, index, alone);
}

// What clang has no attribute for, host_defines.h writes as an annotation.
static void apply_annotations(const Llvm *llvm) {
    enum { SUBJECT, LABEL, ARGUMENTS = 4 };
    Value *list = llvm->GetNamedGlobal(llvm->module, "llvm.global.annotations"), *entry;
    for (unsigned i = 0; list && (entry = llvm->GetAggregateElement(llvm->GetInitializer(list), i));
         i++) {
        Value *subject = llvm_uncast(llvm, llvm->GetAggregateElement(entry, SUBJECT));
        const char *label = llvm_string(llvm, llvm->GetAggregateElement(entry, LABEL));
        if (strcmp(label, "heddle_restrict") == 0) restrict_pointers(llvm, subject);
        if (strcmp(label, "heddle_cluster_dims") == 0 || strcmp(label, "heddle_maxnreg") == 0)
            pass_to_reader(llvm, label, subject,
                           llvm_uncast(llvm, llvm->GetAggregateElement(entry, ARGUMENTS)));
    }
}

static bool declare_managed(const Llvm *llvm) {
    bool found = false;
    ValueVector variables = llvm_variables(llvm);
    VECTOR_EACH (variable, variables) {
        if (!llvm_is_managed(llvm, *variable)) continue;
        Value *note[] = {*variable, llvm->MDStringInContext(llvm->context, "managed", 7),
                         integer(llvm, 32, 1)};
        llvm->AddNamedMetadataOperand(llvm->module, "nvvm.annotations",
                                      llvm->MDNodeInContext(llvm->context, note, COUNT_OF(note)));
        found = true;
    }
    return found;
}

// 0 unless the size is a constant.
static uint64_t copied_bytes(const Llvm *llvm, Value *copy) {
    Value *bytes = llvm->IsAConstantInt(llvm->GetOperand(copy, COPY_BYTES));
    return bytes ? llvm->ConstIntGetZExtValue(bytes) : 0;
}

static uint64_t copy_alignment(const Llvm *llvm, Value *copy, unsigned side) {
    LlvmAttribute *known =
        llvm->GetCallSiteEnumAttribute(copy, side + 1, llvm_attribute_kind(llvm, "align"));
    return known ? llvm->GetEnumAttributeValue(known) : 1;
}

static void set_copy_alignment(const Llvm *llvm, Value *copy, unsigned side, uint64_t bytes) {
    llvm->AddCallSiteAttribute(
        copy, side + 1,
        llvm->CreateEnumAttribute(llvm->context, llvm_attribute_kind(llvm, "align"), bytes));
}

static bool is_element_pointer(const Llvm *llvm, Value *pointer) {
    return llvm->IsAGetElementPtrInst(pointer) ||
           (llvm->IsAConstantExpr(pointer) &&
            llvm->GetConstOpcode(pointer) == LLVM_GET_ELEMENT_POINTER);
}

// The type that clang declared at an address, without its array bounds; NULL if it is unknown.
static LlvmType *declared_element(const Llvm *llvm, Value *pointer) {
    LlvmType *type = is_element_pointer(llvm, pointer)  ? llvm->GetGEPSourceElementType(pointer)
                     : llvm->IsAAllocaInst(pointer)     ? llvm->GetAllocatedType(pointer)
                     : llvm->IsAGlobalVariable(pointer) ? llvm->GlobalGetValueType(pointer)
                                                        : NULL;
    while (type && llvm->GetTypeKind(type) == LLVM_ARRAY_TYPE) type = llvm->GetElementType(type);
    return type;
}

static void align_variable(const Llvm *llvm, Value *pointer, unsigned bytes) {
    while (is_element_pointer(llvm, pointer))
        pointer = llvm_uncast(llvm, llvm->GetOperand(pointer, 0));
    if (llvm->IsAAllocaInst(pointer) || llvm->IsAGlobalVariable(pointer))
        llvm->SetAlignment(pointer, MAX(llvm->GetAlignment(pointer), bytes));
}

// In `*(float4 *)&tile[i] = vector`, clang trusts the array's alignment, where nvcc trusts the
// cast's and moves 16 bytes at once. A struct that is copied to or from numbers was cast.
static void align_vector_copy(const Llvm *llvm, Value *copy) {
    uint64_t bytes = copied_bytes(llvm, copy);
    bool is_struct = llvm->GetMetadata(copy, metadata_kind(llvm, "tbaa.struct"));
    if (!is_struct || (bytes != WIDEST_ACCESS && bytes != WIDEST_ACCESS / 2)) return;
    for (unsigned side = COPY_TO; side <= COPY_FROM; side++) {
        Value *pointer = llvm_uncast(llvm, llvm->GetOperand(copy, side));
        LlvmType *element = declared_element(llvm, pointer);
        if (!element || llvm->GetTypeKind(element) == LLVM_STRUCT_TYPE ||
            copy_alignment(llvm, copy, side) >= bytes || copy_alignment(llvm, copy, !side) != bytes)
            continue;
        set_copy_alignment(llvm, copy, side, bytes);
        align_variable(llvm, pointer, (unsigned)bytes);
    }
}

// nvcc lets pointers of any two types alias, and programs rely on it. -fno-strict-aliasing would
// say the same, but only these notes tell the copy of a struct from a memcpy.
static void forget_types(const Llvm *llvm) {
    unsigned of_scalar = metadata_kind(llvm, "tbaa"),
             of_struct = metadata_kind(llvm, "tbaa.struct");
    ValueVector insts = llvm_instructions(llvm);
    VECTOR_EACH (inst, insts) {
        llvm->SetMetadata(*inst, of_scalar, NULL);
        llvm->SetMetadata(*inst, of_struct, NULL);
    }
}

DeviceFacts device_ir_prepare(const Llvm *llvm, const CompileOptions *options) {
    if (options->for_ptxas.count) llvm_add_pragma(llvm, "heddle_ptxas", options->for_ptxas);
    child_launches_drop_suffixes(llvm);
    apply_annotations(llvm);
    grid_constants_mark(llvm);
    child_launches_rewrite(llvm);
    ValueVector copies = llvm_calls(llvm, "llvm.memcpy.");
    VECTOR_EACH (copy, copies) align_vector_copy(llvm, *copy);
    forget_types(llvm);
    undefined_keep_branches(llvm);
    return (DeviceFacts){declare_managed(llvm),
                         llvm->GetNamedFunction(llvm->module, "__heddle_suspend")};
}

// The back end would copy 16 aligned bytes in two halves.
static void widen_vector_copy(const Llvm *llvm, Value *copy) {
    if (copied_bytes(llvm, copy) != WIDEST_ACCESS ||
        copy_alignment(llvm, copy, COPY_TO) < WIDEST_ACCESS ||
        copy_alignment(llvm, copy, COPY_FROM) < WIDEST_ACCESS ||
        llvm->ConstIntGetZExtValue(llvm->GetOperand(copy, COPY_IS_VOLATILE)))
        return;
    LlvmType *vector = llvm->VectorType(llvm->IntTypeInContext(llvm->context, 32), 4);
    llvm->PositionBuilderBefore(llvm->builder, copy);
    Value *words = llvm->BuildLoad2(llvm->builder, vector, llvm->GetOperand(copy, COPY_FROM), "");
    llvm->BuildStore(llvm->builder, words, llvm->GetOperand(copy, COPY_TO));
    llvm->InstructionEraseFromParent(copy);
}

// From 128 bytes on, the back end would copy or fill byte by byte, in a loop with no source line.
// It moves smaller pieces in words, as nvcc does. A fill has its value in place of a source.
static void split_into_pieces(const Llvm *llvm, Value *call) {
    enum { PIECE = 64, MOST_WORDS = 1024 };
    Value *to = llvm->GetOperand(call, COPY_TO), *from = llvm->GetOperand(call, COPY_FROM);
    bool is_copy = llvm->GetTypeKind(llvm->TypeOf(from)) == LLVM_POINTER_TYPE;
    unsigned sides = is_copy ? 2 : 1;
    uint64_t bytes = copied_bytes(llvm, call), word = WIDEST_ACCESS;
    for (unsigned side = 0; side < sides; side++)
        word = MIN(word, copy_alignment(llvm, call, side));
    if (bytes / PIECE < 2 || word == 1 || bytes / word > MOST_WORDS) return;

    Value *callee = llvm->GetCalledValue(call);
    LlvmType *byte = llvm->IntTypeInContext(llvm->context, 8);
    LlvmType *size = llvm->TypeOf(llvm->GetOperand(call, COPY_BYTES));
    llvm->PositionBuilderBefore(llvm->builder, call);
    for (uint64_t done = 0; done < bytes; done += PIECE) {
        Value *offset = llvm->ConstInt(size, done, false);
        Value *operands[] = {to, from, llvm->ConstInt(size, MIN(bytes - done, PIECE), false),
                             llvm->GetOperand(call, COPY_IS_VOLATILE)};
        for (unsigned side = 0; side < sides; side++)
            operands[side] = llvm->BuildGEP2(llvm->builder, byte, operands[side], &offset, 1, "");
        Value *piece = llvm->BuildCall2(llvm->builder, llvm->GlobalGetValueType(callee), callee,
                                        operands, COUNT_OF(operands), "");
        for (unsigned side = 0; side < sides; side++) set_copy_alignment(llvm, piece, side, word);
    }
    llvm->InstructionEraseFromParent(call);
}

// A float that is too large for an integer would be undefined to the optimiser, so clang is asked
// for conversions that saturate. PTX's plain ones do that by themselves.
static void restore_conversions(const Llvm *llvm, const char *saturating, int plain) {
    ValueVector calls = llvm_calls(llvm, saturating);
    VECTOR_EACH (call, calls) {
        llvm->PositionBuilderBefore(llvm->builder, *call);
        llvm->ReplaceAllUsesWith(*call,
                                 llvm->BuildCast(llvm->builder, plain, llvm->GetOperand(*call, 0),
                                                 llvm->TypeOf(*call), ""));
        llvm->InstructionEraseFromParent(*call);
    }
}

// PTX forgets when local arrays are alive, which would put dead ones into coroutine frames. So
// LLVM's lifetime markers become calls, which the coroutine compiler reads as scope marks.
static void mark_scopes(const Llvm *llvm, const char *marker, const char *mark) {
    ValueVector calls = llvm_calls(llvm, marker);
    VECTOR_EACH (call, calls) {
        // Before LLVM 22 a size comes first, and the marker may be for a part of the object.
        unsigned count = llvm->GetNumArgOperands(*call);
        Value *object = llvm->GetOperand(*call, count - 1);
        if (count == 1 && !llvm->IsAAllocaInst(object)) continue;
        Value *bytes = count > 1
                           ? llvm->GetOperand(*call, 0)
                           : integer(llvm, 64,
                                     llvm->ABISizeOfType(llvm->GetModuleDataLayout(llvm->module),
                                                         llvm->GetAllocatedType(object)));
        llvm_call_before(llvm, *call, mark, (Value *[]){bytes, object}, 2);
        llvm->InstructionEraseFromParent(*call);
    }
}

// clang exports a file's static kernels and variables, which must not meet another file's.
static void hide_statics(const Llvm *llvm, ValueVector globals) {
    VECTOR_EACH (global, globals)
        if (!llvm->IsDeclaration(*global) && symbol_is_file_local(llvm_name(llvm, *global)))
            llvm->SetLinkage(*global, LLVM_INTERNAL);
}

// clang leaves a function's own line out of the PTX unless it has a prologue. The file is given as
// a pattern, in which ? stands for whatever a pragma could not hold.
static void pass_definition(const Llvm *llvm, Value *function) {
    unsigned line = llvm->IsDeclaration(function) ? 0 : llvm->GetDebugLocLine(function), length = 0;
    if (!line) return;
    const char *path = llvm->GetDebugLocFilename(function, &length);
    char *pattern = arena_string(llvm->arena, path, length);
    for (char *each = pattern; *each; each++)
        if (!isalnum((unsigned char)*each) && !strchr("/._-", *each)) *each = '?';
    StringVector words = {0};
    WORDS_ADD(llvm->arena, &words, llvm_name(llvm, function), arena_format(llvm->arena, "%u", line),
              pattern);
    llvm_add_pragma(llvm, "heddle_defined", words);
}

void device_ir_finish(const Llvm *llvm, bool marks_scopes) {
    ValueVector fills = llvm_calls(llvm, "llvm.memset."), copies = llvm_calls(llvm, "llvm.memcpy.");
    VECTOR_EACH (fill, fills) split_into_pieces(llvm, *fill);
    VECTOR_EACH (copy, copies) split_into_pieces(llvm, *copy);
    copies = llvm_calls(llvm, "llvm.memcpy.");
    VECTOR_EACH (copy, copies) widen_vector_copy(llvm, *copy);
    grid_constants_expose(llvm);
    restore_conversions(llvm, "llvm.fptosi.sat", LLVM_FLOAT_TO_SIGNED);
    restore_conversions(llvm, "llvm.fptoui.sat", LLVM_FLOAT_TO_UNSIGNED);
    if (marks_scopes) {
        mark_scopes(llvm, "llvm.lifetime.start", "__heddle_scope_begin");
        mark_scopes(llvm, "llvm.lifetime.end", "__heddle_scope_end");
    }
    ValueVector functions = llvm_functions(llvm);
    VECTOR_EACH (function, functions) pass_definition(llvm, *function);
    hide_statics(llvm, functions);
    hide_statics(llvm, llvm_variables(llvm));
}
