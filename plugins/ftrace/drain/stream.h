/* Reads the pages of one CPU's buffer. Nothing here calls the host, so any one thread may do it. */
#pragma once

#include "ftrace/drain/held_pages.h"
#include "ftrace/drain/page_packets.h"
#include "ftrace/drain/read_load.h"
#include "ftrace/drain/stream_audit.h"
#include "ftrace/idle/own_events.h"
#include "ftrace/triggers/triggers.h"

struct kes_ftrace_stream {
	const struct kes_ftrace *ftrace;
	const struct kes_triggers *triggers;  // may be null
	struct kes_own_events *own_events;    // null in a reader thread
	uint32_t buffer;
	uint32_t cpu;
	int fd;                       // its trace_pipe_raw
	struct kes_held_pages *held;  // null unless a marker is a trigger
	int stats_fd;
	struct kes_stream_audit *audit;  // may be null
};

/** The outcome of reading a stream once. */
struct kes_ftrace_read {
	uint64_t complete_until_ns;  // every earlier event has been read; on the trace clock
	size_t bytes;
	bool has_more;  // it stopped at its limit of pages
	bool follows_loss;
	uint32_t load_percent;      // see read_load.h; 0 if the pages were too few to tell
	struct kes_read_cost cost;  // of the same pages. Only a stream with an audit counts their events
};

/**
 * Adds pages to @packets, with a gap wherever the audit finds one, until it has one that begins at or
 * after @until_ns, so as not to chase a busy writer a few events at a time. It reads about one ring's worth
 * at most, so that the other CPUs get their turn.
 */
int kes_ftrace_stream_read(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
			   uint64_t until_ns, struct kes_ftrace_read *out, struct kes_error *err);

/** The same, but reads little more than it takes to measure the load. */
int kes_ftrace_stream_measure_load(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
				   uint64_t until_ns, struct kes_ftrace_read *out, struct kes_error *err);

/**
 * For a stream with held pages, while nothing can be sent: reads ahead, up to @until_ns, for a marker that is
 * a trigger. Unlike the other functions, this may be called while another thread, or a caller, is reading the
 * stream.
 */
bool kes_ftrace_stream_look_ahead(const struct kes_ftrace_stream *stream, uint64_t until_ns,
				  struct kes_trigger_hit *hit);

/** Gives the stream's audit the present counters. */
int kes_ftrace_stream_check(const struct kes_ftrace_stream *stream, struct kes_error *err);

/** Adds a page that has no events, and says that some are missing before @time_ns. */
int kes_ftrace_stream_add_gap(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
			      uint64_t time_ns, struct kes_error *err);

/** The kernel's counters, corrected so that the held pages count as unread. */
int kes_ftrace_stream_stats(const struct kes_ftrace_stream *stream, struct kes_cpu_stats *out,
			    struct kes_error *err);

static inline const struct kes_ftrace_buffer *kes_ftrace_stream_buffer(const struct kes_ftrace_stream *stream)
{
	return &stream->ftrace->buffers[stream->buffer];
}
