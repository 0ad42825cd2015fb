/*
 * Drains every CPU of the session's buffers to the host. The worker reads these streams in turn. When it
 * cannot keep up, it hands busy ones to reader threads, and takes each back when its thread ends.
 */
#pragma once

#include "ftrace/drain/stream_audit.h"
#include "ftrace/triggers/triggers.h"

struct kes_drain;

/**
 * Null without memory. The caller owns it, and @ftrace and @triggers (which may be null) must outlive it.
 * The host calls @on_thread_message when kes_drain_forward_messages() has work to do.
 */
struct kes_drain *kes_drain_new(const struct kes_ftrace *ftrace, struct kes_triggers *triggers,
				kes_callback on_thread_message);
void kes_drain_free(struct kes_drain *drain);
KES_DEFINE_AUTO(drain, struct kes_drain, kes_drain_free)

/** If the session has the top-level buffer, call this before that is set up: it sends the markers in it. */
int kes_drain_old_markers(struct kes_drain *drain, struct kes_error *err);

int kes_drain_open_streams(struct kes_drain *drain, struct kes_error *err);

/** The audit that a buffer's streams share. It lasts as long as @drain. */
struct kes_buffer_audit *kes_drain_audit(struct kes_drain *drain, uint32_t buffer);

/** Ends the streams of a buffer with a gap, and reads no more of them. */
int kes_drain_leave(struct kes_drain *drain, uint32_t buffer, struct kes_error *err);

struct kes_drain_result {
	uint64_t complete_until_ns;  // every stream's earlier events have been read; on the trace clock
	size_t most_bytes;           // that any one stream gave
	bool has_more;               // a stream had more than one round takes
	bool was_worth_waking;       // see kes_read_load_is_worth_waking()
	bool has_threads;
};

/** One round: reads each stream that has no thread. The last pages wait for kes_drain_send(). */
int kes_drain_read(struct kes_drain *drain, struct kes_drain_result *result, struct kes_error *err);
int kes_drain_send(struct kes_drain *drain, struct kes_error *err);

/** Only for a session with marker triggers, while a write waits: looks for one in the unread pages. */
void kes_drain_look_ahead(struct kes_drain *drain);

/** Sends on what the reader threads have read. */
int kes_drain_forward_messages(struct kes_drain *drain, struct kes_error *err);

/** With tracing off: drains to the last event, and sends each stream's totals. */
int kes_drain_finish(struct kes_drain *drain, struct kes_error *err);

/** Has the host call @on_readable when a stream without a thread is readable. Null ends that. */
int kes_drain_watch(struct kes_drain *drain, kes_callback on_readable);

/** False if the watch has ended, or is out of date because a thread has ended or the CPUs have changed. */
bool kes_drain_is_watched(const struct kes_drain *drain);
void kes_drain_cpus_changed(struct kes_drain *drain);

/** Whether any stream without a thread is readable now. */
bool kes_drain_is_readable(const struct kes_drain *drain);
