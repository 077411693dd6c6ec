// `heddle --complete WORD...`, which the shells' scripts in packaging/ call.
#pragma once

#include "base/arena.h"

// `words` follow the program's name, and the last is the one being typed. Prints a line for each
// word that it may become, with a tab and a description. The lines ":files" and ":folders" ask the
// shell to add those.
void completion_print(Arena *arena, int count, char **words);
