/* The host services that a worker gives its source, and the frames that they produce. */
#pragma once

#include "daemon/guard.h"
#include "daemon/journal.h"
#include "daemon/worker/job.h"
#include "daemon/worker/tracks.h"
#include "format/frame_writer.h"
#include "transport/link.h"

struct kes_watch {
	int fd;
	kes_callback callback;
};

struct kes_timer {
	uint64_t due_ms;
	kes_callback callback;
};

struct kes_claim {
	int fd;
	char name[64];
};

struct kes_worker_host {
	struct kes_host table;  // first, so that a service finds the rest from it
	const struct kes_worker_job *job;
	struct kes_link *session;
	void *context;  // the source's
	struct kes_journal journal;
	struct kes_guard guard;  // of the journal, from its first step on
	KES_VEC(struct kes_watch) watches;
	KES_VEC(struct kes_timer) timers;
	KES_VEC(struct kes_claim) claims;
	void (*on_wait)(void *context);
	uint64_t wait_interval_ms, waited_ms;

	struct kes_frame_writer writer;
	struct kes_frame open_frame;  // of no class while nothing is gathered
	bool open_frame_is_essential;
	uint64_t state_bytes;    // sent since the owner last cleared this
	size_t burst_bytes;      // of STATE, since memory was last given back
	uint64_t shrink_due_ms;  // or KES_NEVER
	uint64_t data_bytes;     // sent since the owner last cleared this
	uint64_t watermark_ns;
	uint64_t sent_watermark_ns;
	bool is_prepared;
	bool is_idle;  // the next flush is put off
	bool is_ring;  // as of the start of the worker's turn, so that the source and the worker agree
	bool source_yields;
	bool source_sets_watermark;
	bool uses_cache, cache_is_gone;
	struct kes_track_writer tracks;
};

void kes_worker_host_init(struct kes_worker_host *host, const struct kes_worker_job *job,
			  struct kes_link *session);

/** Waits until the session has taken all that is queued: this is where a full spool holds the source back. */
int kes_worker_host_drain(struct kes_worker_host *host);

/** Sends what has gathered. Returns 0, or -EPIPE once the session is gone. */
int kes_worker_host_seal(struct kes_worker_host *host);

/** The same, and makes sure that the watermark goes out. @began_ns is when the flush began. */
int kes_worker_host_flush(struct kes_worker_host *host, uint64_t began_ns);

/** Sets is_idle, and lets the session see that. */
void kes_worker_host_set_idle(struct kes_worker_host *host, bool is_idle);

/** Gives the system memory back, if that is due: a little after the start, and after a burst of STATE. */
void kes_worker_host_shrink(struct kes_worker_host *host);

/** Carries out the undo steps, then gives up the claims and frees everything. */
void kes_worker_host_finish(struct kes_worker_host *host);
