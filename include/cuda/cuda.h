// The header of the driver API, which Heddle does not provide. Most programs that include it use
// only the runtime API and the version number.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "cuda_runtime.h"

#define CUDA_VERSION CUDART_VERSION
