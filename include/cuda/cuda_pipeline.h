// Of the toolkit's pipelines, Heddle's own headers have the primitives.
#pragma once

#include "cuda_pipeline_primitives.h"
