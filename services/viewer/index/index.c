#include "viewer/index/index.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "render/session_facts.h"
#include "render/words.h"
#include "viewer/index/columns.h"
#include "viewer/index/frames.h"
#include "viewer/index/listing.h"
#include "viewer/index/memory_limit.h"
#include "viewer/index/record_tracks.h"
#include "viewer/index/schedule_tracks.h"
#include "viewer/index/slice_tracks.h"

enum {
	RECORDS_PER_ADVANCE = 8192,
	ITEMS_PER_ANSWER_MAX = 1000000,
};

struct kes_index {
	// Whoever is next holds @turn while it waits for @lock, so the thread that advances cannot pass it.
	pthread_mutex_t turn, lock;
	struct kes_reader *reader;
	const struct kes_filter *filter;
	uint64_t expected_end;
	struct kes_error failure;  // that ended the indexing

	struct kes_tracks tracks;
	struct kes_schedule_tracks schedule;
	struct kes_record_tracks records;
};

void kes_index_lock(struct kes_index *index)
{
	pthread_mutex_lock(&index->turn);
	pthread_mutex_lock(&index->lock);
	pthread_mutex_unlock(&index->turn);
}

void kes_index_unlock(struct kes_index *index)
{
	pthread_mutex_unlock(&index->lock);
}

static struct kes_index *locked(struct kes_index *index)
{
	kes_index_lock(index);
	return index;
}

KES_DEFINE_AUTO(unlock, struct kes_index, kes_index_unlock)

/* Holds the index until the end of the block. */
#define HOLD(index) KES_AUTO(unlock) __attribute__((unused)) struct kes_index *held = locked(index)

static const struct kes_facts *facts_of(const struct kes_index *index)
{
	return kes_capture_facts(kes_reader_capture(index->reader));
}

/* A log may reach back to before its session. Such lines lie before the origin, and so are on no track. */
static uint64_t log_start(const struct kes_facts *facts, uint64_t time)
{
	if (!facts->session || kes_facts_have_boot(facts))
		return time;
	const uint64_t start_ns = KES_MAX(kes_facts_takeover_ns(facts), facts->excerpt.whole_since_ns);
	return start_ns && !facts->last_boot.is_recovered ? kes_facts_record_time(facts, start_ns) : time;
}

static void note_time(void *context, const struct kes_timeline_record *taken)
{
	struct kes_index *index = context;
	struct kes_tracks *tracks = &index->tracks;
	const struct kes_record *record = taken->record;
	if (!record->is_untimed)
		tracks->now = KES_MAX(tracks->now, record->time);
	if (tracks->has_origin)
		return;
	const bool is_of_log = record->kind && kes_kind_is_of_log(record->kind);
	const uint64_t start = is_of_log ? log_start(facts_of(index), record->time)
					 : kes_timeline_totals(tracks->timeline)->first_time;
	tracks->has_origin = !is_of_log || record->time >= start;
	tracks->origin = tracks->has_origin ? KES_MAX(start, index->filter->from) : 0;
}

static int add_timeline(struct kes_index *index, struct kes_error *err)
{
	const struct kes_timeline_options options = { index->filter, .wants_stacks = true,
						      .wants_wakers = true };
	KES_TRY(kes_timeline_new(index->reader, &options, &index->tracks.timeline, err));
	struct kes_timeline *timeline = index->tracks.timeline;
	KES_TRY(kes_timeline_observe(timeline, &(struct kes_observer){ .on_record = note_time }, index, err));
	KES_TRY(kes_timeline_observe(timeline, &kes_schedule_tracks_observer, &index->schedule, err));
	KES_TRY(kes_timeline_observe(timeline, &kes_slice_tracks_observer, &index->tracks, err));
	return kes_timeline_observe(timeline, &kes_record_tracks_observer, &index->records, err);
}

/* With no more records, the tracks are real up to the capture's end, or as far as a live one has come. */
static void catch_up(struct kes_index *index)
{
	struct kes_tracks *tracks = &index->tracks;
	tracks->is_finished = kes_timeline_is_finished(tracks->timeline);
	tracks->revision += tracks->is_finished;
	const uint64_t end = tracks->is_finished ? kes_timeline_totals(tracks->timeline)->last_time
						 : kes_reader_complete_until(index->reader);
	if (tracks->has_origin)
		tracks->now = KES_MAX(tracks->now, KES_MIN(end, index->filter->to));
}

static int take_records(struct kes_index *index, struct kes_error *err)
{
	struct kes_tracks *tracks = &index->tracks;
	int result = 1;
	for (size_t i = 0; i < RECORDS_PER_ADVANCE && result > 0; i++)
		result = kes_timeline_step(tracks->timeline, err);
	KES_TRY(result);
	if (!result)
		catch_up(index);
	kes_schedule_tracks_update(&index->schedule);
	kes_record_tracks_update(&index->records);
	kes_tracks_limit_memory(tracks);
	KES_TRY(kes_tracks_check(tracks, err));
	return result;
}

int kes_index_advance(struct kes_index *index, struct kes_error *err)
{
	HOLD(index);
	const int result =
		index->failure.code || index->tracks.is_finished ? 0 : take_records(index, &index->failure);
	if (result >= 0 && !index->failure.code)
		return result;
	*err = index->failure;
	return kes_error_code(err);
}

void kes_index_fail(struct kes_index *index, const struct kes_error *why)
{
	HOLD(index);
	index->failure = *why;
}

int kes_index_new(struct kes_reader *reader, const struct kes_filter *filter, struct kes_index **out,
		  struct kes_error *err)
{
	KES_AUTO(index) struct kes_index *index = malloc(sizeof(*index));
	if (!index)
		return kes_fail_memory(err);
	*index = (struct kes_index){ .turn = PTHREAD_MUTEX_INITIALIZER,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .reader = reader,
				     .filter = filter,
				     .expected_end = KES_MIN(kes_reader_expected_end(reader), filter->to),
				     .schedule.tracks = &index->tracks,
				     .records.tracks = &index->tracks };
	KES_TRY(add_timeline(index, err));
	for (int result = 1; result && !kes_reader_is_live(reader) && !index->tracks.has_origin;)
		KES_TRY(result = kes_index_advance(index, err));
	*out = KES_TAKE(index);
	return 0;
}

void kes_index_free(struct kes_index *index)
{
	if (index->tracks.timeline)
		kes_timeline_free(index->tracks.timeline);
	kes_record_tracks_free(&index->records);
	kes_tracks_free(&index->tracks);
	pthread_mutex_destroy(&index->turn);
	pthread_mutex_destroy(&index->lock);
	free(index);
}

uint64_t kes_index_origin(struct kes_index *index)
{
	HOLD(index);
	return index->tracks.origin;
}

static uint64_t end_of(const struct kes_index *index)
{
	return KES_MAX(index->tracks.now, index->tracks.is_finished ? 0 : index->expected_end);
}

uint64_t kes_index_end(struct kes_index *index)
{
	HOLD(index);
	return end_of(index);
}

static uint64_t since_origin(const struct kes_tracks *tracks, uint64_t time)
{
	return tracks->has_origin && time > tracks->origin ? time - tracks->origin : 0;
}

static void add_warnings(const struct kes_index *index, struct kes_json *json)
{
	struct kes_problems own = { 0 };
	kes_problems_add_all(&own, kes_reader_problems(index->reader));
	kes_listing_add_notes(&index->tracks, &own.warnings);
	if (index->tracks.too_deep)
		kes_notes_add(&own.warnings,
			      "the timeline leaves out %" PRIu64
			      " items that would lie more than %u deep in their tracks",
			      index->tracks.too_deep, KES_TRACK_LANES_MAX);
	kes_json_texts(json, "incomplete", &own.damage.texts);
	kes_json_texts(json, "warnings", &own.warnings.texts);
	kes_problems_free(&own);
}

void kes_index_state_members(struct kes_index *index, struct kes_json *json)
{
	HOLD(index);
	const struct kes_tracks *tracks = &index->tracks;
	const struct kes_totals totals = kes_reader_wanted_totals(index->reader);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_add_device(&text, facts_of(index));
	kes_json_str(json, "device", kes_buf_str(&text));
	text.size = 0;
	kes_buf_add_decimal(&text, tracks->origin, 1, ' ');
	kes_json_str(json, "origin_ns", kes_buf_str(&text));
	text.size = 0;
	kes_add_filter(&text, index->filter);
	kes_json_str(json, "filter", kes_buf_str(&text));
	json->out->failed |= text.failed;
	kes_json_unsigned(json, "end", since_origin(tracks, end_of(index)));
	kes_json_unsigned(json, "indexed_to", since_origin(tracks, tracks->now));
	kes_json_bool(json, "is_indexed", tracks->is_finished);
	kes_json_unsigned(json, "events", totals.events);
	kes_json_unsigned(json, "samples", totals.samples);
	kes_json_unsigned(json, "gaps", totals.gaps);
	kes_json_unsigned_if(json, "lost", totals.lost_is_exact, totals.lost);
	kes_json_unsigned(json, "tracks_revision", tracks->revision);
	add_warnings(index, json);
	kes_json_text(json, "error", index->failure.code ? index->failure.text : NULL);
}

int kes_index_tracks_json(struct kes_index *index, struct kes_json *json, const char *key,
			  struct kes_error *err)
{
	HOLD(index);
	KES_AUTO(listing) struct kes_listing listing = { 0 };
	KES_TRY(kes_listing_fill(&listing, &index->tracks, err));
	return kes_listing_json(&listing, &index->tracks, json, key, err);
}

/* An open slice reaches to the present, or to its thread's death. */
static void select_held(const struct kes_tracks *tracks, const struct kes_track *track, struct kes_item item,
			struct kes_selection *selection)
{
	if (item.flags & KES_ITEM_END_NOT_SEEN) {
		const uint64_t died_at = track->owner && !track->name ? track->owner->died_at : 0;
		item.to = KES_MAX(item.from, died_at ? died_at : tracks->now);
		item.busy_ns = item.to - item.from;
	}
	kes_selection_add(selection, &item);
}

static int add_lanes(struct kes_index *index, const struct kes_track *track, struct kes_selection *selection,
		     struct kes_columns *columns, struct kes_error *err)
{
	struct kes_tracks *tracks = &index->tracks;
	for (size_t number = 0; number < track->lanes.count; number++) {
		const struct kes_track_lane *lane = &track->lanes.at[number];
		kes_selection_clear(selection);
		if (kes_lane_select(&lane->items, &tracks->store, selection)) {
			if (lane->is_holding)
				select_held(tracks, track, *lane->held, selection);
			kes_schedule_tracks_select_rest(&index->schedule, track, number, selection);
			kes_slice_tracks_select_rest(tracks, track, selection);
		}
		if (selection->is_too_large)
			return kes_fail(
				err, -E2BIG,
				"that span has more than %d items on its tracks; choose a shorter one",
				ITEMS_PER_ANSWER_MAX);
		if (selection->failed)
			return kes_fail_memory(err);
		kes_columns_add_lane(columns, track->id, number, selection);
	}
	return 0;
}

static uint64_t after_origin(const struct kes_tracks *tracks, uint64_t time)
{
	return tracks->origin + KES_MIN(time, UINT64_MAX - tracks->origin);
}

int kes_index_items_json(struct kes_index *index, const struct kes_index_window *window,
			 struct kes_json *json, const char *key, struct kes_error *err)
{
	HOLD(index);
	struct kes_tracks *tracks = &index->tracks;
	KES_AUTO(listing) struct kes_listing listing = { 0 };
	KES_AUTO(columns) struct kes_columns columns = { .json = json };
	KES_AUTO(selection)
	struct kes_selection selection = { .from = after_origin(tracks, window->from),
					   .to = after_origin(tracks, window->to),
					   .origin = tracks->origin,
					   .step_ns = window->step_ns,
					   .most = window->tracks ? ITEMS_PER_ANSWER_MAX : SIZE_MAX };
	if (!window->tracks)
		KES_TRY(kes_listing_fill(&listing, tracks, err));
	kes_columns_begin(&columns, key);
	for (size_t i = 0; tracks->has_origin && i < listing.tracks.count; i++)
		KES_TRY(add_lanes(index, kes_listing_track(&listing, i), &selection, &columns, err));
	for (size_t i = 0; window->tracks && i < window->track_count; i++) {
		if (window->tracks[i] >= tracks->all.count)
			return kes_fail(err, -ENOENT, "there is no track %" PRIu32, window->tracks[i]);
		if (tracks->has_origin && tracks->all.at[window->tracks[i]])
			KES_TRY(add_lanes(index, tracks->all.at[window->tracks[i]], &selection, &columns,
					  err));
	}
	KES_TRY(kes_columns_end(&columns, &tracks->names, err));
	return kes_tracks_check(tracks, err);
}

static void add_stack(const struct kes_tracks *tracks, uint32_t stack, struct kes_json *json)
{
	char key[16];
	snprintf(key, sizeof(key), "%" PRIu32, stack);
	kes_frames_json(json, key, kes_timeline_stacks(tracks->timeline), stack);
}

int kes_index_stacks_json(struct kes_index *index, const uint32_t *ids, size_t count, struct kes_json *json,
			  const char *key, struct kes_error *err)
{
	HOLD(index);
	const struct kes_tracks *tracks = &index->tracks;
	const struct kes_buf *used = &tracks->used_stacks;
	kes_json_begin_object(json, key);
	kes_json_begin_object(json, "stacks");
	for (uint32_t stack = 1; !ids && stack < used->size; stack++)
		if (used->data[stack])
			add_stack(tracks, stack, json);
	for (size_t i = 0; ids && i < count; i++) {
		if (ids[i] >= used->size)
			return kes_fail(err, -ENOENT, "there is no stack %" PRIu32, ids[i]);
		add_stack(tracks, ids[i], json);
	}
	kes_json_end_object(json);
	kes_json_end_object(json);
	return 0;
}
