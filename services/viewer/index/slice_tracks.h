/* The tracks of what begins and ends: calls, markers, queued work, initcalls and system calls. */
#pragma once

#include "viewer/index/tracks.h"

/** Its context is a kes_tracks. */
extern const struct kes_observer kes_slice_tracks_observer;

/** Gives @selection a system call that is under way, if @track is one of those. */
void kes_slice_tracks_select_rest(struct kes_tracks *tracks, const struct kes_track *track,
				  struct kes_selection *selection);

/** The track of a marker's process that is called @name. */
struct kes_track *kes_marker_track(struct kes_tracks *tracks, enum kes_track_type type, uint32_t process,
				   uint64_t time, struct kes_str name);
