/* kestraced --persist: keeps the end of the last boot as a file, and records until the next reset. */
#pragma once

#include "config.pb-c.h"
#include "daemon/daemon.h"

struct kes_crash_watch {
	Kestrace__SessionConfig *config;
	const char *folder;  // null if no file is kept
	uint64_t keep;
};

/** Reads the config, and makes it one for a detached session with persist. The caller owns it. */
int kes_crash_watch_read_config(const char *path, Kestrace__SessionConfig **out, struct kes_error *err);

/** For a child of the listener. It returns when the session has ended, and logs what goes wrong. */
void kes_crash_watch_run(const struct kes_daemon *daemon, const struct kes_crash_watch *watch);
