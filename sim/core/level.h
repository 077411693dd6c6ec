// Builds the core's files once more, as one unit with private names, so that they inline into each
// other. The including file is compiled for one SIMD level. Whatever these files export is declared
// PER_LEVEL.
#define PER_LEVEL static __attribute__((unused))

#include "sim/core/core.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "sim/access.c"
#include "sim/atomics.c"
#include "sim/barrier.c"
#include "sim/coalesce.c"
#include "sim/collective.c"
#include "sim/constant.c"
#include "sim/divergence.c"
#include "sim/execute.c"
#include "sim/fetch.c"
#include "sim/functional.c"
#include "sim/global.c"
#include "sim/issue.c"
#include "sim/l1.c"
#include "sim/l2.c"
#include "sim/lineup.c"
#include "sim/local.c"
#include "sim/prefetch.c"
#include "sim/rows.c"
#include "sim/shared.c"
#include "sim/slices.c"
#include "sim/store_buffer.c"
#include "sim/transfer.c"
#include "sim/workers.c"
// NOLINTEND(bugprone-suspicious-include)
