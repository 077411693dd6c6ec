// The core for hosts with AVX2.
#ifdef __x86_64__
#include "sim/core/level.h"

const Core core_avx2 = THIS_CORE;
#else
#include "sim/core/core.h"
#endif
