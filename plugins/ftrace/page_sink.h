/* Where the reader of a stream puts what it finds: with the host, or in the post to the worker's thread. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/** A packet of pages. Its times are on the session's clock. */
struct kes_page_packet {
	uint64_t first_ns, last_ns;
	struct kes_str bytes;
};

struct kes_page_sink {
	struct kes_ftrace *ftrace;
	int (*take_packet)(const struct kes_page_sink *sink, const struct kes_page_packet *packet,
			   struct kes_error *err);
	/** A marker that is a trigger, before the packet that holds it. @time is on the buffers' clock. */
	int (*take_marker)(const struct kes_page_sink *sink, uint64_t time, const char *cause,
			   struct kes_error *err);
};
