// The vector loops for AVX2, which isa/CMakeLists.txt enables for this file alone.
#include "isa/lanes/loops.h"

#ifdef __x86_64__
#define LOOP_TABLE lanes_avx2_loops
#include "isa/lanes/vector.h"
#endif
