#include "viewer/index/memory_limit.h"

#include "viewer/index/listing.h"

enum {
	LANE_BYTES_MAX = 32 << 20,
	// Threads are dropped once their number has doubled, and grown by this.
	NEW_THREADS_MIN = 2 * KES_LISTED_OF_THREADS_MAX,
};

/* The timeline closes a dead thread's slices only at the capture's end. */
static bool has_open_slice(const struct kes_track *track)
{
	return track && track->lanes.count && track->lanes.at[0].is_holding &&
	       track->lanes.at[0].held->flags & KES_ITEM_END_NOT_SEEN;
}

static bool is_done(const struct kes_track_owner *thread)
{
	for (size_t type = 0; type < KES_COUNT(thread->tracks); type++)
		if (has_open_slice(thread->tracks[type]))
			return false;
	return thread->died_at && !thread->has_named_tracks;
}

static int greatest_first(const void *left, const void *right)
{
	return KES_COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* So many dead threads weigh this much or more that they alone fill the list. 0 if there are fewer. */
static uint64_t least_listed_weight(struct kes_tracks *tracks)
{
	KES_VEC(uint64_t) weights = { 0 };
	for (size_t i = 0; i < tracks->threads.count; i++) {
		const struct kes_track_owner *thread = tracks->threads.at[i];
		if (thread->died_at && thread->is_wanted)
			tracks->failed |= !KES_VEC_PUSH(&weights, kes_track_owner_weight(thread));
	}
	KES_VEC_SORT(&weights, greatest_first);
	const uint64_t least =
		weights.count > KES_LISTED_OF_THREADS_MAX ? weights.at[KES_LISTED_OF_THREADS_MAX] : 0;
	KES_VEC_FREE(&weights);
	return least;
}

static void drop_thread(struct kes_tracks *tracks, struct kes_track_owner *thread)
{
	for (size_t type = 0; type < KES_COUNT(thread->tracks); type++) {
		tracks->dropped_tracks += thread->is_wanted && thread->tracks[type];
		kes_tracks_remove(tracks, thread->tracks[type]);
	}
	free(thread);
}

static void drop_dead_threads(struct kes_tracks *tracks)
{
	const uint64_t least = least_listed_weight(tracks);
	size_t kept = 0, kept_heavy = 0;
	kes_map_clear(&tracks->thread_index);
	for (size_t i = 0; i < tracks->threads.count; i++) {
		struct kes_track_owner *thread = tracks->threads.at[i];
		const uint64_t weight = kes_track_owner_weight(thread);
		// Of equal ones, the oldest are listed.
		const bool may_be_listed =
			thread->is_wanted &&
			(weight > least || (weight == least && kept_heavy < KES_LISTED_OF_THREADS_MAX));
		if (!may_be_listed && is_done(thread)) {
			drop_thread(tracks, thread);
			continue;
		}
		kept_heavy += may_be_listed && thread->died_at;
		thread->older = kes_tracks_newest_thread(tracks, thread->pid);
		tracks->threads.at[kept] = thread;
		kes_map_put(&tracks->thread_index, thread->pid, kept++);
	}
	tracks->threads.count = tracks->threads_kept = kept;
	tracks->revision++;
}

static void spill_lanes(struct kes_tracks *tracks)
{
	for (size_t i = 0; i < tracks->all.count; i++)
		for (size_t lane = 0; tracks->all.at[i] && lane < tracks->all.at[i]->lanes.count; lane++)
			kes_lane_spill(&tracks->all.at[i]->lanes.at[lane].items, &tracks->store);
}

void kes_tracks_limit_memory(struct kes_tracks *tracks)
{
	if (tracks->threads.count >= 2 * tracks->threads_kept + NEW_THREADS_MIN)
		drop_dead_threads(tracks);
	if (tracks->store.bytes_in_memory >= LANE_BYTES_MAX)
		spill_lanes(tracks);
}
