// Launches from device code, which clang compiles as it would the host's: a call that takes the
// configuration, and a plain call of the kernel.
#pragma once

#include "toolchain/llvm.h"

// Makes real launches of those that include/cuda/heddle_cuda/child_launches.h has hidden. The IR
// must be as the front end left it.
void child_launches_rewrite(const Llvm *llvm);

// Where clang makes the launches itself, the code must be relocatable. This gives its static
// variables and kernels the names that they have in other code.
void child_launches_drop_suffixes(const Llvm *llvm);
