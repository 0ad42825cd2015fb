/* What a timeline counts while it reads, for the notes that go with its results. */
#pragma once

#include "base/vec.h"
#include "capture/stack.h"

/** Stacks, by why they end. */
struct kes_stack_counts {
	uint64_t all, guessed, repeated;
	uint64_t ends[KESTRACE__STACK_END__NOT_WANTED + 1];
};

/** Of the heaps of the filter's tasks. */
struct kes_heap_findings {
	uint64_t count, joined_late, sites;
	uint64_t lost_bytes, lost_calls, remainder_bytes, excess_bytes;
};

/** What the timeline found within the filter's times, beyond what the reader counts. */
struct kes_timeline_findings {
	uint64_t records;  // of every type
	uint64_t untimed;  // records, because the clock was stepped
	struct kes_stack_counts samples;
	struct kes_stack_counts
		user_stacks;  // of the events, system calls, faults and heap sites of the filter's tasks
	KES_VEC(uint64_t) user_stack_uses;  // how many of those each stack is
	uint64_t left_out;                  // waits, sleeps and slices; set at the end
	uint64_t unknown_slices_ns;         // of all threads together
	uint64_t longest_left_out_ns;       // of the spans in which a thread is not known
	struct kes_heap_findings heaps;
};
