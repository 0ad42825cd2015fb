/* The processes that the source follows, and how each one's allocations are had. */
#pragma once

#include "heap/ledger/mapped_ranges.h"
#include "heap/memory/watch.h"
#include "heap/ring/ring_reader.h"
#include "heap/uprobes/uprobes.h"

enum kes_heap_access {
	KES_ACCESS_UNDECIDED,  // it has only just been forked, or its program is being loaded
	KES_ACCESS_HOOK,
	KES_ACCESS_UPROBES,
	KES_ACCESS_NONE,  // it gets first touches
};

struct kes_followed_process {
	uint32_t pid;
	char name[KES_COMM_SIZE];
	enum kes_heap_access access;
	enum {
		KES_BEGAN_EARLIER,
		KES_BEGAN_BY_FORK,
		KES_BEGAN_BY_EXEC,
	} start;
	uint64_t since_ns;
	bool is_loaded;  // it has run code outside the loader, which has therefore mapped all that is
			 // preloaded
	bool may_have_ended, has_ended;
	uint64_t exit_ns;  // of its first thread

	struct kes_heap *heap;         // null unless its allocations are had
	struct kes_ring_reader *ring;  // that its hook writes into; for an undecided child, its parent's
	uint32_t writer;               // as its hook marks its slots
	struct kes_mapped_ranges mappings;
};

/** Start from { .tracker, .ledger, .files, .memory }. A pointer to a process lasts until one is added or
 * reaped. */
struct kes_followed {
	struct kes_tracker *tracker;
	struct kes_ledger *ledger;
	struct kes_ring_files *files;
	struct kes_memory_watch *memory;
	struct kes_uprobes *uprobes;  // null unless every call is taken
	struct kes_map index;
	KES_VEC(struct kes_followed_process) all;
	KES_VEC(struct kes_ring_reader *) rings;
	struct kes_ring_reader *command_ring;  // among those; null if there is no command
	uint32_t seen_doubts;
	uint64_t changed_ms;  // when a process last became undecided
};

/** Null if it is not followed. */
struct kes_followed_process *kes_followed_find(const struct kes_followed *followed, uint32_t pid);

/** For the tracker's on_process(). */
int kes_followed_take_event(struct kes_followed *followed, const struct kes_process_event *event,
			    struct kes_error *err);

/**
 * The process that has written @call into @ring, with a heap that is open. *@out is null if the call is of no
 * program that is running now.
 */
int kes_followed_find_writer(struct kes_followed *followed, struct kes_ring_reader *ring,
			     const struct kes_ring_call *call, struct kes_followed_process **out,
			     struct kes_error *err);

/** Starts the heap of a process whose hook writes into @ring. */
int kes_followed_start_hooked(struct kes_followed *followed, struct kes_followed_process *process,
			      struct kes_ring_reader *ring, uint32_t writer, uint64_t since_ns,
			      struct kes_error *err);

/** The same for a process that has just been attached to the uprobes. */
int kes_followed_start_probed(struct kes_followed *followed, struct kes_followed_process *process,
			      uint64_t since_ns, struct kes_error *err);

/** Ends its heap, if it has one. */
int kes_followed_close_heap(struct kes_followed *followed, struct kes_followed_process *process,
			    enum kes_heap_end end, uint64_t time_ns, struct kes_error *err);

/** Looks which processes have ended. The tracker must then read on, before they are reaped. */
int kes_followed_find_ended(struct kes_followed *followed, struct kes_error *err);

/** Forgets those, and closes the rings that no process is left to write into. */
int kes_followed_reap(struct kes_followed *followed, struct kes_error *err);

/** At the end of the recording. */
int kes_followed_close_all(struct kes_followed *followed, uint64_t time_ns, struct kes_error *err);

void kes_followed_free(struct kes_followed *followed);
