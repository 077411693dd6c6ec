// Edits a file of LLVM bitcode, through the library of the clang that wrote it. The library is
// loaded when needed, since the user may choose another clang than Heddle was built with.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/vector.h"

typedef struct LlvmAttribute LlvmAttribute;
typedef struct LlvmBlock LlvmBlock;
typedef struct LlvmBuffer LlvmBuffer;
typedef struct LlvmBuilder LlvmBuilder;
typedef struct LlvmContext LlvmContext;
typedef struct LlvmLayout LlvmLayout;
typedef struct LlvmModule LlvmModule;
typedef struct LlvmPassOptions LlvmPassOptions;
typedef struct LlvmType LlvmType;
typedef struct LlvmValue Value;

typedef VECTOR(Value *) ValueVector;

// LLVM's numbers for linkages, a visibility, kinds of type and opcodes.
enum { LLVM_EXTERNAL = 0, LLVM_WEAK = 5, LLVM_INTERNAL = 8, LLVM_PRIVATE = 9 };
enum { LLVM_HIDDEN = 1 };
enum { LLVM_STRUCT_TYPE = 10, LLVM_ARRAY_TYPE = 11, LLVM_POINTER_TYPE = 12 };
enum {
    LLVM_GET_ELEMENT_POINTER = 29,
    LLVM_ZERO_EXTEND = 31,
    LLVM_FLOAT_TO_UNSIGNED = 33,
    LLVM_FLOAT_TO_SIGNED = 34,
    LLVM_ADDRESS_SPACE_CAST = 60
};

// An open module, and the library's calls.
typedef struct {
    Arena *arena;
    const char *path;
    LlvmContext *context;
    LlvmModule *module;
    LlvmBuilder *builder;
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LLVM(Result, name, parameters) Result(*name) parameters;
#include "toolchain/llvm.def"
#undef LLVM
} Llvm;

// `resource_folder` is clang's, such as /usr/lib/llvm-19/lib/clang/19.
Llvm *llvm_open(Arena *arena, const char *resource_folder, const char *path);

// Loads one of that clang's libraries, whose name has the version between `prefix` and `suffix`.
void *llvm_load_library(Arena *arena, const char *resource_folder, const char *prefix,
                        const char *suffix);
void llvm_find_call(void *library, const char *symbol, void *member);

// Writes the module back to its file, and frees it.
void llvm_close(Llvm *llvm);

// The module in LLVM's assembly language.
const char *llvm_text(const Llvm *llvm);

ValueVector llvm_variables(const Llvm *llvm);
ValueVector llvm_functions(const Llvm *llvm);
ValueVector llvm_instructions(const Llvm *llvm);

// The calls of the functions whose names start so.
ValueVector llvm_calls(const Llvm *llvm, const char *prefix);

const char *llvm_name(const Llvm *llvm, Value *value);
// A name without the suffix that makes a static one unique in relocatable code; NULL if it has
// none.
const char *llvm_static_stem(const Llvm *llvm, const char *name);

// The value without any casts between address spaces.
Value *llvm_uncast(const Llvm *llvm, Value *value);

// The text of the constant string that `pointer` points to.
const char *llvm_string(const Llvm *llvm, Value *pointer);

// Whether the value is a variable that the source declares __managed__.
bool llvm_is_managed(const Llvm *llvm, Value *value);

// The function of this name, which is declared with `type` if it is new.
Value *llvm_declare(const Llvm *llvm, const char *name, LlvmType *type);

// Builds a call, without a result, ahead of the instruction `place`.
void llvm_call_before(const Llvm *llvm, Value *place, const char *name, Value **arguments,
                      uint32_t count);

// Puts the builder where it can compute a new value for this operand of the instruction.
void llvm_position_for_operand(const Llvm *llvm, Value *inst, unsigned operand);

Value *llvm_function_of(const Llvm *llvm, Value *inst);
unsigned llvm_attribute_kind(const Llvm *llvm, const char *name);

// Adds a pragma to the top of the PTX. isa/ptx/pragmas.c reads most.
void llvm_add_pragma(const Llvm *llvm, const char *name, StringVector words);
