// The vector loops for AVX2, which isa/CMakeLists.txt enables for this file alone.
#include "isa/lanes/loops.h"

#ifdef LANES_WITH_AVX
#define LOOP_TABLE lanes_avx2_loops
#include "isa/lanes/vector.h"
#endif
