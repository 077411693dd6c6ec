// `heddle --man`: the man page, made from the tables of commands, options and variables.
#pragma once

#include "base/arena.h"

void man_page_print(Arena *arena);
