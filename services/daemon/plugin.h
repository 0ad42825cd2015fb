/* Loads a plugin, checks its table, and copies its sources into this daemon's layout. */
#pragma once

#include "base/error.h"

#define KES_PLUGIN_SOURCES_MAX 32u

struct kes_loaded_plugin {
	struct kes_source sources[KES_PLUGIN_SOURCES_MAX];
	size_t count;
};

int kes_plugin_load(const char *path, struct kes_loaded_plugin *out, struct kes_error *err);

/** Copies a struct that starts with its size. What an older one lacks reads as zero. */
void kes_copy_sized(void *target, size_t target_size, const void *source);

/** Makes an error that a plugin filled, or did not fill, safe to use. Returns its code. */
int kes_plugin_failure(int result, struct kes_error *err);
