/*
 * Numbers a session's frames, and keeps each until the host has acknowledged writing it. A ring is a
 * spool that drops its oldest frames instead.
 */
#pragma once

#include "daemon/session/state_store.h"

/** All zeros is an empty one. The owner keeps it bounded, by trimming it or by not reading from the workers.
 */
struct kes_spool {
	struct kes_frame_queue frames;
	struct kes_held_frame *unsent;
	uint64_t acknowledged;  // sequence numbers start at 1
	uint64_t sent;
	uint64_t numbered;
	size_t output_bytes;    // the part of @frames that is the command's output
	size_t yielding_bytes;  // and the part from sources with KES_SOURCE_YIELDS

	// What remains of the frames that have left.
	struct kes_state_store store;  // their STATE, unless its limit is 0
	uint64_t earlier_bytes;        // the size of their DATA
	uint64_t whole_since_ns;       // none of their events is later
};

/** Copies @frame and gives it the next number. */
int kes_spool_add(struct kes_spool *spool, const struct kes_frame *frame, struct kes_arrival arrival,
		  struct kes_error *err);

/** The same, but takes @held. */
void kes_spool_append(struct kes_spool *spool, struct kes_held_frame *held);

/** The next frame to send, or null. It is valid until it is acknowledged. */
const struct kes_frame *kes_spool_next(struct kes_spool *spool);

/** The size on a link of the frames that kes_spool_next() has yet to give. */
uint64_t kes_spool_unsent_bytes(const struct kes_spool *spool);

/** Drops the frames up to @sequence. False if that one was never sent. */
bool kes_spool_acknowledge(struct kes_spool *spool, uint64_t sequence);

/** Sends again all that follows @sequence. False if some of that is gone, or it was never sent. */
bool kes_spool_resume(struct kes_spool *spool, uint64_t sequence);

/** Drops the oldest frames, but never the newest, until it holds no more than @bytes. */
void kes_spool_trim(struct kes_spool *spool, size_t bytes);

/** Numbers afresh, from 1: @first if it is not null, which it takes; then the store; then its own frames. */
void kes_spool_restart(struct kes_spool *spool, struct kes_held_frame *first);

/** Empties the store, and keeps nothing in it from now on. */
void kes_spool_drop_store(struct kes_spool *spool);

void kes_spool_free(struct kes_spool *spool);
