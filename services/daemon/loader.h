/*
 * Where plugins come from: loader_dlopen.c for kestraced, loader_static.c for kestraced-static.
 * Loading runs a plugin's code, so it happens only in a child process.
 */
#pragma once

#include "base/vec.h"
#include "daemon/daemon.h"

/** Appends the path of every plugin. */
int kes_loader_list(const struct kes_daemon *daemon, struct kes_strings *paths, struct kes_error *err);

/** The plugin's table, unchecked. It stays loaded. */
int kes_loader_open(const char *path, const struct kes_plugin **out, struct kes_error *err);

/** How to get a source that it lacks, if this build has left bundled plugins out; or null. */
const char *kes_loader_cure(void);
