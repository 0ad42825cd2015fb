/* The daemon's first process: it accepts connections, and forks for each. It sleeps otherwise. */
#pragma once

#include "daemon/crash_watch.h"
#include "transport/address.h"

/**
 * Serves until SIGINT, SIGTERM or SIGHUP, then ends its sessions and waits for them. SIGUSR1 is passed on to
 * them. @group, if not null, may use a Unix socket too.
 */
int kes_listener_run(const struct kes_daemon *daemon, struct kes_address *address, const char *group,
		     const struct kes_crash_watch *watch, struct kes_error *err);
