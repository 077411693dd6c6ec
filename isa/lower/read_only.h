#pragma once

#include "isa/lower/lower.h"

// Makes plain loads of the read-only ones through a pointer that the function also writes through.
void distrust_written_inputs(Routine *routine);
