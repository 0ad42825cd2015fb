/*
 * The tracks of a capture, and the threads and CPUs that they belong to. The observers of the timeline find a
 * track here and add items to it. What these functions return stays in place until
 * memory is limited. It is null when memory is out, and
 * each of them takes null for nothing to do.
 */
#pragma once

#include "timeline/timeline.h"
#include "viewer/index/lane.h"
#include "viewer/index/names.h"

/** Items that would lie deeper are left out, and counted. */
#define KES_TRACK_LANES_MAX 64u

/** In the order in which one owner's tracks are shown. */
enum kes_track_type {
	KES_TRACK_RUNS,    // of a CPU
	KES_TRACK_STATES,  // of a thread
	KES_TRACK_INTERRUPTS,
	KES_TRACK_MARKERS,
	KES_TRACK_WORK,
	KES_TRACK_INITCALLS,
	KES_TRACK_SYSCALLS,
	KES_TRACK_PROBES,
	KES_TRACK_CALLS,
	KES_TRACK_UNKNOWN_SLICES,
	KES_TRACK_SAMPLES,
	KES_TRACK_FAULTS,
	KES_TRACK_EVENTS,
	KES_TRACK_WAKE_UPS,  // while no switch has been seen
	KES_TRACK_FREQUENCY,
	KES_TRACK_IDLE_STATE,
	KES_TRACK_HEAP,
	// An owner has one track of each type above. Those below have names of their own.
	KES_TRACK_TRIGGERS,
	KES_TRACK_GAPS,
	KES_TRACK_LOGS,
	KES_TRACK_NAMED_SLICES,
	KES_TRACK_NAMED_EVENTS,
	KES_TRACK_COUNTER,
	KES_TRACK_TYPES,
};

#define KES_SESSION_GROUP "Session"
#define KES_LOGS_GROUP "Logs"

/** A CPU, or a thread. A process's tracks belong to the thread that has its pid. */
struct kes_track_owner {
	uint32_t pid;  // 0 for a CPU
	uint32_t cpu;
	uint32_t tgid;                   // 0 if not known
	bool is_wanted;                  // by the filter
	const char *latest_name;         // that is known
	uint64_t first_time, last_time;  // at which it was asked for
	uint64_t known_until;            // where its runs or states end; 0 before the first
	uint64_t died_at;                // or 0
	uint64_t busy_ns, item_count;
	struct kes_track_owner *older;  // that had the same pid

	// The task as it was when it was last asked for.
	const char *task_name;
	uint64_t task_from_ns;
	kes_name name;

	struct kes_track *tracks[KES_TRACK_TRIGGERS];
	bool has_named_tracks;
};

/** By which the busiest are chosen. Where running times are not known, one that has more items is busier. */
static inline uint64_t kes_track_owner_weight(const struct kes_track_owner *owner)
{
	return owner->busy_ns + owner->item_count;
}

struct kes_track_lane {
	struct kes_lane items;
	/** It follows those, and may still change: an open slice, or an event whose stack may yet come. */
	struct kes_item *held;
	bool is_holding;
};

struct kes_track {
	uint32_t id;
	enum kes_track_type type;
	struct kes_track_owner *owner;  // may be null
	const char *group;              // if it has no owner
	const char *name;               // if its type has none
	const char *unit;               // null unless it has values
	double min, max;
	uint64_t item_count;
	KES_VEC(struct kes_track_lane) lanes;
};

/** Start from { .timeline }. */
struct kes_tracks {
	struct kes_timeline *timeline;
	uint64_t origin, now;  // on the records' clock. Tracks are real from the one to the other
	bool has_origin, is_finished;
	uint64_t revision;

	KES_VEC(struct kes_track *) all;  // by id; null once it has been removed
	struct kes_lane_store store;
	struct kes_names names;
	struct kes_buf used_stacks;  // a byte for each stack: whether any item has it
	uint64_t too_deep;           // items that were left out
	uint64_t dropped_tracks;     // of dead threads
	size_t threads_kept;         // when those were last dropped
	bool failed;                 // memory ran out

	struct kes_pool pool;
	struct kes_map thread_index;                // to the newest of each pid
	KES_VEC(struct kes_track_owner *) threads;  // the oldest first
	KES_VEC(struct kes_track_owner *) cpus;
	struct kes_intern keys;
	KES_VEC(struct kes_track *) named;  // by key
	KES_VEC(kes_name) function_names;
	struct kes_buf key, text;
};

struct kes_track_owner *kes_tracks_cpu(struct kes_tracks *tracks, uint32_t cpu);

/** The thread that had @pid at @time. Its @name is then as it was at that time. */
struct kes_track_owner *kes_tracks_thread(struct kes_tracks *tracks, uint32_t pid, uint64_t time);

/** The last that has had @pid; or null. */
static inline struct kes_track_owner *kes_tracks_newest_thread(const struct kes_tracks *tracks, uint32_t pid)
{
	size_t index;
	return kes_map_get(&tracks->thread_index, pid, &index) ? tracks->threads.at[index] : NULL;
}

/** A thread that is born at @time. */
struct kes_track_owner *kes_tracks_new_thread(struct kes_tracks *tracks, uint32_t pid, uint64_t time);

/** What a CPU does while it runs no thread belongs to that CPU. */
static inline struct kes_track_owner *kes_tracks_owner(struct kes_tracks *tracks, uint32_t pid, uint32_t cpu,
						       uint64_t time)
{
	return pid && pid < KES_UNKNOWN_PID ? kes_tracks_thread(tracks, pid, time)
					    : kes_tracks_cpu(tracks, cpu);
}

struct kes_track *kes_tracks_add_own(struct kes_tracks *tracks, struct kes_track_owner *owner,
				     enum kes_track_type type);

/** Finds or makes the owner's one track of that type. */
static inline struct kes_track *kes_tracks_own(struct kes_tracks *tracks, struct kes_track_owner *owner,
					       enum kes_track_type type)
{
	return !owner                ? NULL
	       : owner->tracks[type] ? owner->tracks[type]
				     : kes_tracks_add_own(tracks, owner, type);
}

struct kes_track_key {
	enum kes_track_type type;
	struct kes_track_owner *owner;
	const char *group;  // in place of an owner
	struct kes_str name, unit;
};

/** Finds or makes a track that has a name of its own. */
struct kes_track *kes_tracks_named(struct kes_tracks *tracks, const struct kes_track_key *key);

/** The lane @number, with those before it. Null if that is too deep. */
struct kes_track_lane *kes_tracks_lane(struct kes_tracks *tracks, struct kes_track *track, size_t number);

/** The first lane that holds nothing, and has nothing after @time. */
size_t kes_track_free_lane(const struct kes_track *track, uint64_t time);

/** Adds to the lane @number. Any part before that lane's end, as two CPUs' clocks can cause, is cut off. */
void kes_tracks_add(struct kes_tracks *tracks, struct kes_track *track, size_t number, struct kes_item *item);

/** For items that may overlap. */
static inline void kes_tracks_add_anywhere(struct kes_tracks *tracks, struct kes_track *track,
					   struct kes_item *item)
{
	if (track)
		kes_tracks_add(tracks, track, kes_track_free_lane(track, item->from), item);
}

/** Makes @item the one that the lane holds. */
void kes_tracks_hold(struct kes_tracks *tracks, struct kes_track *track, size_t number,
		     const struct kes_item *item);

/** A value that is not finite is left out. */
void kes_tracks_add_value(struct kes_tracks *tracks, struct kes_track *track, uint64_t time, double value);

/** An item for a span that is not known. */
struct kes_item kes_tracks_unknown(struct kes_tracks *tracks, uint64_t from, uint64_t to);

static inline kes_name kes_tracks_name(struct kes_tracks *tracks, const char *text)
{
	return kes_names_add(&tracks->names, kes_str_of(text));
}

/** The name of the function that holds a location's code. */
kes_name kes_tracks_function_name(struct kes_tracks *tracks, uint32_t location);

/** Notes that an item has @stack, and returns it. */
uint32_t kes_tracks_use_stack(struct kes_tracks *tracks, uint32_t stack);

/** Frees it. Its id is not used again. */
void kes_tracks_remove(struct kes_tracks *tracks, struct kes_track *track);

/** Fails if anything could not be kept or read back. */
int kes_tracks_check(const struct kes_tracks *tracks, struct kes_error *err);

void kes_tracks_free(struct kes_tracks *tracks);
