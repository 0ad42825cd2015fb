/* Makes up a process's heap in a recording, as the source heap would send it. */
#pragma once

#include "support/recording.h"

#define KES_TEST_SITES 64u

struct kes_test_stack {
	uint64_t time;
	uint32_t pid, value, flags;
	const uint64_t *frames;  // the innermost first, in the address space 1
	uint32_t depth, kernel_depth;
};

/** Replaces @out with a packet of one sample. @kind is that of CPU samples, page faults or heap sites. */
void kes_test_pack_stack(Kestrace__Packet__KindCase kind, const struct kes_test_stack *stack,
			 struct kes_buf *out);

/** Write a frame at once. The value is the site's number, or how many faults the sample stands for. */
void kes_test_heap_site(struct kes_test_recording *recording, struct kes_test_stack stack);
void kes_test_first_touch(struct kes_test_recording *recording, struct kes_test_stack stack);

struct kes_test_site {
	uint64_t allocated_bytes, allocations, freed_bytes;  // since its last row
	uint64_t live_bytes, live_blocks;
	double live_variance;
	bool has_changed;
};

/** Set the first members. */
struct kes_test_heap {
	struct kes_test_recording *recording;
	uint32_t number, pid;
	uint64_t since_ns;
	bool is_joined_late;
	uint64_t lost_bytes, lost_calls;

	struct kes_test_site sites[KES_TEST_SITES];  // by number
};

/** A block of @bytes, whose estimate has that @variance. */
void kes_test_allocate(struct kes_test_heap *heap, uint32_t site, uint64_t bytes, double variance);
void kes_test_release(struct kes_test_heap *heap, uint32_t site, uint64_t bytes, double variance);

enum kes_test_sending {
	KES_TEST_CHANGED = 0,
	KES_TEST_ALL_LIVE = 1,  // sites too
	KES_TEST_ENDED = 2,
	KES_TEST_CONTINUED = 4,
	KES_TEST_DROPPED = 8,  // it is not in the capture
};

/** Writes a packet of the sites that have changed. @how is any of enum kes_test_sending. */
void kes_test_heap_send(struct kes_test_heap *heap, uint64_t time, uint32_t how);
