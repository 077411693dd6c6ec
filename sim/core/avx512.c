// The core for hosts with AVX-512.
#ifdef __x86_64__
#include "sim/core/level.h"

const Core core_avx512 = THIS_CORE;
#else
#include "sim/core/core.h"
#endif
