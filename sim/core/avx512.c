// The core for hosts with AVX-512.
#if defined(__x86_64__) && !defined(HEDDLE_SANITIZE)
#include "sim/core/level.h"

const Core core_avx512 = THIS_CORE;
#else
#include "sim/core/core.h"
#endif
