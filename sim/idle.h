// Letting a simulated device work while the host does something other than wait for it.
#pragma once

#include "heddle/device.h"

// Whether a launch, a copy or a fill has yet to run.
bool sim_has_queued(HdDevice *device);

// Runs all queued work, and raises a fault. The host's clock stays where it is.
void sim_run_queued(HdDevice *device);
