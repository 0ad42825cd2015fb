/* Reading the pages of one CPU's buffer. Any one thread may do so: nothing here calls the host. */
#pragma once

#include "ftrace/page_packets.h"

/** What one turn at a stream found. Times are on the buffers' clock. */
struct kes_stream_turn {
	uint64_t complete_until_ns;
	size_t bytes;
	bool more;              // it had more than one turn's share
	uint32_t load_percent;  // 100 is enough to keep a reader for itself; 0 is too little to tell
};

/**
 * Reads up to the first page from after @until_ns, rather than chase a busy writer a few events at
 * a time, and at most one ring's worth, so that the other CPUs get their turn.
 */
int kes_stream_read(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		    uint64_t until_ns, struct kes_stream_turn *turn, struct kes_error *err);

/** The bytes that a stream at a load of 100 gives in @duration_ms. */
uint64_t kes_stream_busy_bytes(const struct kes_ftrace_buffer *buffer, uint32_t duration_ms);

/** The kernel wakes a reader at half a ring. Older ones do for a single event, and then this is false. */
bool kes_stream_repays_waking(const struct kes_ftrace_buffer *buffer, size_t bytes);
