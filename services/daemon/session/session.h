/*
 * A session: its workers, its spool, and whoever takes its frames. It runs in the calling process
 * until it has ended and its last frame is delivered, or its host has been away for the lease.
 * If it is told to exit before that, it saves its frames for a later host.
 */
#pragma once

#include "config.pb-c.h"
#include "daemon/daemon.h"
#include "daemon/session/capture_series.h"
#include "daemon/session/info.h"
#include "transport/link.h"

/** Takes @host. A failure to start is reported to it as well. */
int kes_session_serve(const struct kes_daemon *daemon, Kestrace__SessionConfig *config, struct kes_link *host,
		      struct kes_cached_ids cached, struct kes_error *err);

/** Returns an exit status, or an error if nothing was recorded. */
int kes_session_record(const struct kes_daemon *daemon, Kestrace__SessionConfig *config,
		       struct kes_capture_series *files, struct kes_error *err);

/** Runs a detached session that no host has started. If the daemon exits before its trigger, it is not saved.
 */
int kes_session_watch(const struct kes_daemon *daemon, Kestrace__SessionConfig *config,
		      struct kes_error *err);
