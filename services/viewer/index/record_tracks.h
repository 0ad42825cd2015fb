/* The tracks of single records: samples, faults, other events, counters, heaps, logs, gaps and the trigger.
 */
#pragma once

#include "viewer/index/tracks.h"

/** A CPU's last event in one context, to which a stack that follows belongs. */
struct kes_last_instant {
	bool is_shown;  // as an instant, on this track:
	uint32_t track;
	uint64_t time;
};

/** The context of the observer. Start from { .tracks }. */
struct kes_record_tracks {
	struct kes_tracks *tracks;
	KES_VEC(struct kes_last_instant) last_instants;  // by CPU and context
	KES_VEC(kes_name) kind_names;
	uint64_t breaks_shown;
	bool shows_trigger;
};

extern const struct kes_observer kes_record_tracks_observer;

/** Adds the trigger, once the capture's facts have it. */
void kes_record_tracks_update(struct kes_record_tracks *records);

void kes_record_tracks_free(struct kes_record_tracks *records);
