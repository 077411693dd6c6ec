// The tables that `heddle list` prints, for the man page and for completion.
#pragma once

#include "viz/table.h"

// Returns NULL past the last.
const char *list_topic_name(uint32_t index);

// A row begins with a name, which may be empty, and ends with what that means.
Table list_table(Arena *arena, const char *topic);
