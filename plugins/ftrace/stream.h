/* Reading the pages of one CPU's buffer. Any one thread may do so: nothing here calls the host. */
#pragma once

#include "ftrace/page_packets.h"

/** A stream is busy if reading it takes this much of a CPU. */
#define KES_STREAM_BUSY_PERCENT 2u

/** What one turn at a stream found. Times are on the buffers' clock. */
struct kes_stream_turn {
	uint64_t complete_until_ns;
	size_t bytes;
	bool more;  // it had more than one turn's share
	bool follows_loss;
	// The CPU time that it took, against the time that its pages span; 0 if they were too few to tell. So
	// a backlog behind a slow link is not taken for a high rate, and a slow CPU needs no constant of its
	// own.
	uint32_t load_percent;
};

/**
 * Reads up to the first page from after @until_ns, rather than chase a busy writer a few events at
 * a time, and at most one ring's worth, so that the other CPUs get their turn.
 */
int kes_stream_read(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		    uint64_t until_ns, struct kes_stream_turn *turn, struct kes_error *err);

/** The same, but little more than it takes to tell its load. */
int kes_stream_taste(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		     uint64_t until_ns, struct kes_stream_turn *turn, struct kes_error *err);

/** The kernel wakes a reader at half a ring. Older ones do for a single event, and then this is false. */
bool kes_stream_repays_waking(const struct kes_ftrace_buffer *buffer, size_t bytes);
