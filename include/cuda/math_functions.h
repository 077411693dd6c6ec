// Programs include this by name; cuda_runtime.h has what they want from it.
#pragma once

#include "cuda_runtime.h"
