/* The instances whose memory the kernel's arguments have set aside, so that they survive a reset. */
#pragma once

#include "common/tracefs.h"

/** Start from KES_PERSISTENT_BUFFERS_INIT. A folder that the kernel lacks stays closed. */
struct kes_persistent_buffers {
	struct kes_tracefs ring;   // for events
	struct kes_tracefs notes;  // see notes.h
	// The copies that the kernel made of them as it started. Reading those leaves the two as they are.
	struct kes_tracefs ring_copy, notes_copy;
};

#define KES_PERSISTENT_BUFFERS_INIT                                                                          \
	{                                                                                                    \
		.ring.fd = -1, .notes.fd = -1, .ring_copy.fd = -1, .notes_copy.fd = -1                       \
	}

/** The ring is the instance that `boot-args --persist` names, or else any that persists. */
int kes_persistent_buffers_open(const struct kes_tracefs *top, struct kes_persistent_buffers *out,
				struct kes_error *err);
void kes_auto_persistent_buffers(struct kes_persistent_buffers *buffers);

/** Gives the memory of the copies back to the kernel, if it can. */
void kes_persistent_buffers_remove_copies(const struct kes_persistent_buffers *buffers);

/** Whether an event or a tracer is enabled in @folder. */
bool kes_buffer_is_in_use(const struct kes_tracefs *folder);

/** Whether @folder is open, and has events that were written before this boot. */
bool kes_buffer_holds_last_boot(const struct kes_tracefs *folder);
