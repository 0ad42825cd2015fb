/* What all the parts of a session may read. None of it changes once the session has begun. */
#pragma once

#include <time.h>

#include "config.pb-c.h"
#include "daemon/daemon.h"

#define KES_SESSION_ID_DIGITS 12u
#define KES_SESSION_SOURCES_MAX 32u

/** The ids of the STATE that the host which started the session has in its cache. */
struct kes_cached_ids {
	const uint64_t *at;
	size_t count;
};

struct kes_session_info {
	const struct kes_daemon *daemon;
	Kestrace__SessionConfig *config;
	char id[KES_SESSION_ID_DIGITS + 1];
	clockid_t clock;
	struct kes_cached_ids cached;
	bool writes_files;    // it has no host
	bool is_daemons_own;  // kestraced --persist started it, and no host
	bool rotates_files;
};
