// Heddle's version. A release keeps all that earlier ones of its major version documented.
#pragma once

#define HD_VERSION_MAJOR 1
#define HD_VERSION_MINOR 0
#define HD_VERSION_PATCH 0
