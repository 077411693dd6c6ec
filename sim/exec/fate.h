// What becomes of a loaded value. Compilers turn `wanted ? tile[0] : 0` into a load and a select,
// so a correct program may load what it has no right to use.
#pragma once

#include "sim/exec/access.h"

// The lanes of an access but those that may discard what they load. It changes nothing in the warp.
uint32_t lanes_that_use(const HdKernel *kernel, const Warp *warp, const Access *access);
