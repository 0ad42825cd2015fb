/* What a session gives a worker to do. */
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "config.pb-c.h"
#include "daemon/daemon.h"
#include "daemon/session/info.h"

/** Whether a worker has put its next flush off. It says so before it sends a flush's frames. */
enum kes_idleness {
	KES_NOT_IDLE,
	KES_IDLE,
	KES_IDLE_IN_RING,
};

/** In memory that the session shares with its workers. */
struct kes_spool_state {
	atomic_int is_full, has_spare_room, is_ring;
	atomic_int idleness[KES_SESSION_SOURCES_MAX];  // each worker's enum kes_idleness
};

/** Triggers take a pipe of their own, because a worker's link waits while the spool is full. Each is one
 * write. */
struct kes_worker_trigger {
	uint64_t time_ns;
	char cause[256];
};

/** The sequence number of a worker's frame of KES_STATE_YIELDS. Its other frames have 0. */
#define KES_WORKER_FRAME_YIELDS 1u

struct kes_worker_job {
	const struct kes_daemon *daemon;
	const Kestrace__SessionConfig *session_config;
	const char *session_id;
	clockid_t clock;
	int trigger_fd;
	int guard_fd;  // keeps the session's guard waiting; -1 if the worker must start its own
	const struct kes_spool_state *spool;
	struct kes_cached_ids cached;
	atomic_int *idleness;  // its own, in there
	int32_t command_pid;   // 0 if the session has no command
	bool renews_state;   // it calls send_state() again as the STATE grows, so that the old can be dropped
	bool rotates_files;  // a source with no DATA then says at each flush until when its STATE is complete
	const char *plugin_path;
	const char *source_name;
	// One of these two is set.
	const ProtobufCMessage *config;
	const Kestrace__PluginConfig *block;
};
