/*
 * The tracks of one capture, with aggregates by which any window is drawn at a cost that follows its pixels.
 * One thread advances it, while any others ask it. web/api.d.ts describes the answers.
 */
#pragma once

#include "render/json.h"
#include "timeline/timeline.h"

struct kes_index;

/**
 * @reader is new, and comes from kes_timeline_open_reader(). It and @filter must outlive *@out. A file is
 * read until its origin is known. A live reader need not have been fed yet.
 */
int kes_index_new(struct kes_reader *reader, const struct kes_filter *filter, struct kes_index **out,
		  struct kes_error *err);
void kes_index_free(struct kes_index *index);
KES_DEFINE_AUTO(index, struct kes_index, kes_index_free)

/** Takes a few milliseconds' worth of records. Returns 1, or 0 when the reader has no more so far. */
int kes_index_advance(struct kes_index *index, struct kes_error *err);

/** Ends the indexing, for a reason that the page will show. */
void kes_index_fail(struct kes_index *index, const struct kes_error *why);

/**
 * Whoever else uses the reader or its capture, as to feed it, holds the index meanwhile. The other functions
 * here take it themselves, and must not be called by one who holds it.
 */
void kes_index_lock(struct kes_index *index);
void kes_index_unlock(struct kes_index *index);

/** The time on the records' clock from which the answers count. It does not change once there is a record. */
uint64_t kes_index_origin(struct kes_index *index);

/** The end of the time axis, on the same clock. */
uint64_t kes_index_end(struct kes_index *index);

/** Adds the keys of a Capture to an open object, all but its name and those of its clock. */
void kes_index_state_members(struct kes_index *index, struct kes_json *json);

/** Its times count from the origin. */
struct kes_index_window {
	uint64_t from, to;
	uint64_t step_ns;        // 0 merges nothing
	const uint32_t *tracks;  // null for all, and then there is no limit to the items
	size_t track_count;
};

/* Each adds one object under @key: Tracks, Items and Stacks. Null @ids are all that any item has. */
int kes_index_tracks_json(struct kes_index *index, struct kes_json *json, const char *key,
			  struct kes_error *err);
int kes_index_items_json(struct kes_index *index, const struct kes_index_window *window,
			 struct kes_json *json, const char *key, struct kes_error *err);
int kes_index_stacks_json(struct kes_index *index, const uint32_t *ids, size_t count, struct kes_json *json,
			  const char *key, struct kes_error *err);
