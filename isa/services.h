// The functions that a device provides, and that no module therefore defines.
#pragma once

#include <stddef.h>

#include "isa/ir.h"

// The service of this name, or MODE_NONE.
Mode service_named(const char *name, size_t length);

// The service that a call of this declaration asks for, or MODE_NONE.
Mode service_of(const IrFunction *callee);
