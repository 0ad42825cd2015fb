/* Numbers a session's frames, and keeps each until the host has acknowledged writing it. */
#pragma once

#include "wire/frame.h"

struct kes_spooled;

/** All zeros is an empty one. The owner keeps it bounded, by not reading from the workers. */
struct kes_spool {
	struct kes_spooled *oldest, *newest, *unsent;
	size_t bytes;
	uint64_t acknowledged;  // sequence numbers start at 1
	uint64_t sent;
	uint64_t numbered;
};

/** Copies @frame and gives it the next number. */
int kes_spool_add(struct kes_spool *spool, const struct kes_frame *frame, struct kes_error *err);

/** The next frame to send, or null. It is valid until it is acknowledged. */
const struct kes_frame *kes_spool_next(struct kes_spool *spool);

/** Drops the frames up to @sequence. False if that one was never sent. */
bool kes_spool_acknowledge(struct kes_spool *spool, uint64_t sequence);

/** Sends again all that follows @sequence. False if some of that is gone, or it was never sent. */
bool kes_spool_resume(struct kes_spool *spool, uint64_t sequence);

void kes_spool_free(struct kes_spool *spool);
