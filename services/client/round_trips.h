/*
 * Asks a session for its clock, again and again, and keeps each answer with the host's times before and after
 * it. capture/clock/host_time.h draws the conclusions. Only one question is ever open, so a full link is
 * asked less often, and a daemon that does not answer is asked once.
 */
#pragma once

#include "base/vec.h"
#include "client/host_frame.h"
#include "session.pb-c.h"
#include "transport/link.h"

/** All zeros is a new one. */
struct kes_round_trips {
	uint64_t sent_ns;  // of the open question; or 0
	// Of the present link.
	uint64_t answers, fastest_ns, due_ms;
	KES_VEC(Kestrace__RoundTrips__Trip) held;  // not yet in the capture
	uint64_t store_due_ms;
};

/** Asks, if that is due. Unless the host @is_sending anyway, only a link's first few questions are. */
void kes_round_trips_ask(struct kes_round_trips *trips, struct kes_link *link, bool is_sending);

/** False when memory is out. */
bool kes_round_trips_take(struct kes_round_trips *trips, const Kestrace__Response__Clock *answer);

/** The link is gone, and the open question with it. */
void kes_round_trips_restart(struct kes_round_trips *trips);

/** Drops most of those from before @session_ns, where the capture starts. */
void kes_round_trips_forget(struct kes_round_trips *trips, uint64_t session_ns);

/** Whether enough are held to be worth a frame. */
bool kes_round_trips_are_due(const struct kes_round_trips *trips);

/** Moves those that are held into @frame, as kes_host_frame_seal() does. */
int kes_round_trips_seal(struct kes_round_trips *trips, struct kes_frame_writer *writer,
			 struct kes_frame *frame, struct kes_error *err);
