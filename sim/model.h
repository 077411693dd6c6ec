// GPU models: the settings of sim/settings.def, read from INI files.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct {
    char name[64]; // as it was asked for
} GpuModel;

// Reads a bundled model by name, or a file by path.
GpuModel model_load(const char *name);

// Applies "KEY=VALUE".
void model_set(GpuModel *model, const char *assignment);

// Raises if the settings contradict each other.
void model_check(const GpuModel *model);

// The bundled models, for `heddle list`. Returns NULL past the last.
const char *model_bundled_name(uint32_t index);
const char *model_description(const GpuModel *model);
bool model_is_calibrated(const GpuModel *model);

// Every setting with its value as text, for reports and `heddle list`.
typedef struct {
    const char *key, *value, *unit, *meaning, *range;
    bool is_number;
} SettingView;

uint32_t model_setting_count(void);
SettingView model_setting(Arena *arena, const GpuModel *model, uint32_t index);
