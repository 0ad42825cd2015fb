/*
 * The worker's side of a hook's ring. It gives the calls in order, and keeps the sampled blocks by their
 * numbers, so that it can release each at the right place among those calls when its free comes.
 */
#pragma once

#include "heap/ledger/ledger.h"
#include "heap/ring/ring_file.h"

struct kes_ring_reader;

/** Makes a ring in the file @fd, which it does not take. */
int kes_ring_reader_open(struct kes_ring_files *files, int fd, uint32_t token, struct kes_ring_reader **out,
			 struct kes_error *err);

/** Closes the ring, and releases the blocks that are left. Their heaps must have been closed. */
void kes_ring_reader_free(struct kes_ring_reader *reader);

const struct kes_ring_file *kes_ring_reader_file(const struct kes_ring_reader *reader);

/** A private copy of a slot, which has been checked. @stack lies in the ring. */
struct kes_ring_call {
	struct kes_hook_slot slot;
	struct kes_hook_frame frame;
	struct kes_str stack;
	uint32_t writer;
};

/** The next call, or null. It stays the same until it is finished. Frees that came before it are carried out.
 */
const struct kes_ring_call *kes_ring_reader_peek(struct kes_ring_reader *reader);

/** Done with that call. For KES_CALL_ALLOCATE it takes @block, which has no site if it was not counted. */
void kes_ring_reader_finish(struct kes_ring_reader *reader, struct kes_heap_block block);

/** After a run of calls: lets waiting writers go on, and asks for fewer samples if they come too fast. */
void kes_ring_reader_pause(struct kes_ring_reader *reader);

/** Says that so many of its blocks have lost their heap, since their process is gone. */
void kes_ring_reader_note_orphans(struct kes_ring_reader *reader, size_t count);

struct kes_ring_losses {
	uint64_t calls, bytes;
	uint32_t unmappings;
	uint32_t stalled_pid;  // of a process that has stopped within a slot, so that the ring fills; or 0
};

/**
 * For each flush. It takes back the blocks of processes that are gone, and the slots of writers for which
 * @is_alive is false. Returns the losses since the last call.
 */
struct kes_ring_losses kes_ring_reader_tidy(struct kes_ring_reader *reader, uint64_t now_ms,
					    bool (*is_alive)(uint32_t writer));
