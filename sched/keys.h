// Reading and writing the keys of a scheduler or a policy, such as "pool=4096,layout=soa".
#pragma once

#include "base/arena.h"
#include "heddle/scheduler.h"

// A list of names, for a message.
typedef struct {
    char text[512];
} NameList;

void name_list_add(NameList *text, const char *separator, const char *word);

// Whether the first `length` characters of `text` are the word.
bool name_matches(const char *word, const char *text, size_t length);

uint32_t key_count(const HdSchedulerKey *keys);

// Such as "pool=N,layout=aos|soa".
NameList keys_describe(const HdSchedulerKey *keys);

// Reads text such as ":pool=4096,layout=soa", which may be empty, over the settings. `option` and
// `name` are for messages.
void keys_read(const char *option, const char *name, const HdSchedulerKey *keys, const char *text,
               uint32_t *settings);

// The name, followed by every key with its setting.
const char *keys_text(Arena *arena, const char *name, const HdSchedulerKey *keys,
                      const uint32_t *settings);
