#include "sched/keys.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"

void name_list_add(NameList *text, const char *separator, const char *word) {
    if (text->text[0]) strncat(text->text, separator, sizeof text->text - 1 - strlen(text->text));
    strncat(text->text, word, sizeof text->text - 1 - strlen(text->text));
}

uint32_t key_count(const HdSchedulerKey *keys) {
    uint32_t count = 0;
    while (count < HD_MAX_KEYS && keys[count].name) count++;
    return count;
}

// Such as "aos|soa", "0|1" or "N".
static NameList describe_values(const HdSchedulerKey *key) {
    NameList text = {{0}};
    for (uint32_t i = 0; key->choices && key->choices[i]; i++)
        name_list_add(&text, "|", key->choices[i]);
    if (!key->choices) name_list_add(&text, "", key->most == 1 ? "0|1" : "N");
    return text;
}

NameList keys_describe(const HdSchedulerKey *keys) {
    NameList text = {{0}};
    for (uint32_t i = 0; i < key_count(keys); i++) {
        name_list_add(&text, ",", keys[i].name);
        name_list_add(&text, "=", describe_values(&keys[i]).text);
    }
    return text;
}

bool name_matches(const char *word, const char *text, size_t length) {
    return strlen(word) == length && memcmp(word, text, length) == 0;
}

static uint32_t read_value(const char *option, const char *name, const HdSchedulerKey *key,
                           const char *text, size_t length) {
    for (uint32_t i = 0; key->choices && key->choices[i]; i++)
        if (name_matches(key->choices[i], text, length)) return i;
    char *end = NULL;
    unsigned long long value = strtoull(text, &end, 10);
    if (!key->choices && isdigit((unsigned char)*text) && end == text + length &&
        value >= key->least && value <= key->most && value % MAX(key->step, 1) == 0)
        return (uint32_t)value;
    NameList expected = describe_values(key);
    if (!key->choices && key->step > 1)
        snprintf(expected.text, sizeof expected.text, "a multiple of %u from %u to %u", key->step,
                 key->least, key->most);
    else if (!key->choices && key->most > 1)
        snprintf(expected.text, sizeof expected.text, "a number from %u to %u", key->least,
                 key->most);
    fail_input("%s %s: %s must be %s, not '%.*s'", option, name, key->name, expected.text,
               (int)length, text);
}

void keys_read(const char *option, const char *name, const HdSchedulerKey *keys, const char *text,
               uint32_t *settings) {
    for (size_t length; *text; text += length) {
        length = strcspn(++text, ",");
        size_t name_length = strcspn(text, "=,"), skipped = MIN(name_length + 1, length);
        uint32_t i = 0;
        while (i < key_count(keys) && !name_matches(keys[i].name, text, name_length)) i++;
        if (i == key_count(keys))
            fail_input("%s %s: unknown key '%.*s'; it takes %s", option, name, (int)name_length,
                       text, i ? keys_describe(keys).text : "none");
        settings[i] = read_value(option, name, &keys[i], text + skipped, length - skipped);
    }
}

const char *keys_text(Arena *arena, const char *name, const HdSchedulerKey *keys,
                      const uint32_t *settings) {
    for (uint32_t i = 0; i < key_count(keys); i++) {
        const char *value =
            keys[i].choices ? keys[i].choices[settings[i]] : arena_format(arena, "%u", settings[i]);
        name = arena_format(arena, "%s%c%s=%s", name, i ? ',' : ':', keys[i].name, value);
    }
    return name;
}
