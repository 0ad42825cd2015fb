/* The tracks of who ran on each CPU, of each thread's states, and of interrupts. */
#pragma once

#include "viewer/index/tracks.h"

/** The context of the observer. Start from { .tracks }. */
struct kes_schedule_tracks {
	struct kes_tracks *tracks;
	kes_name state_names[KES_SPAN_BLOCKED + 128];  // by the kind of span, plus a sleep's letter
	kes_name idle_name;
};

extern const struct kes_observer kes_schedule_tracks_observer;

/** Makes the tracks of all CPUs, and of the threads whose first run is under way. */
void kes_schedule_tracks_update(struct kes_schedule_tracks *schedule);

/** Gives @selection what lies between a lane's last item and the present, if it is one of these tracks'. */
void kes_schedule_tracks_select_rest(struct kes_schedule_tracks *schedule, const struct kes_track *track,
				     size_t lane, struct kes_selection *selection);
