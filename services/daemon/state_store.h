/*
 * The STATE that has left the spool, kept for a capture that starts later: a ring's snapshot, the next
 * rotated file, or a new host's. It goes by the frames' headers alone, so it serves every plugin.
 */
#pragma once

#include "base/map.h"
#include "daemon/held_frame.h"

/** Start from { .limit_bytes }. One that has outgrown that keeps all the same: its owner must act. */
struct kes_state_store {
	size_t limit_bytes;
	struct kes_frame_queue frames;  // in the order in which they came
	struct kes_map copies;          // of each frame, by its fingerprint
	struct kes_map generations;     // the highest of each source and key
	uint64_t replaced_ns;           // the earliest time from which some of it may not hold; or 0
};

/** Takes @held. A third copy of a frame is dropped. */
void kes_state_store_keep(struct kes_state_store *store, struct kes_held_frame *held);

/** Drops each generation that a higher one has replaced by @settled_ns. */
void kes_state_store_settle(struct kes_state_store *store, uint64_t settled_ns);

/** Empties it. The caller owns the frames. */
struct kes_frame_queue kes_state_store_take(struct kes_state_store *store);

static inline bool kes_state_store_is_over(const struct kes_state_store *store)
{
	return store->frames.bytes > store->limit_bytes;
}
