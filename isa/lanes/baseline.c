// The vector loops for any host: SSE2 on x86-64, NEON on arm64.
#define LOOP_TABLE lanes_baseline_loops
#include "isa/lanes/vector.h"
