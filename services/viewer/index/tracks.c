#include "viewer/index/tracks.h"

#include <math.h>

static void *allocate(struct kes_tracks *tracks, size_t size)
{
	void *room = calloc(1, size);
	tracks->failed |= !room;
	return room;
}

struct kes_track_owner *kes_tracks_cpu(struct kes_tracks *tracks, uint32_t cpu)
{
	if (cpu >= KES_CPUS_MAX)
		return NULL;
	struct kes_track_owner **owner = KES_VEC_AT_GROWN(&tracks->cpus, cpu);
	tracks->failed |= !owner;
	if (owner && !*owner && (*owner = allocate(tracks, sizeof(**owner)))) {
		(*owner)->cpu = cpu;
		(*owner)->is_wanted = kes_timeline_wants_cpu(tracks->timeline, cpu);
	}
	return owner ? *owner : NULL;
}

/* Makes the newest thread of @pid. */
static struct kes_track_owner *add_thread(struct kes_tracks *tracks, uint32_t pid, uint64_t time)
{
	struct kes_track_owner *older = kes_tracks_newest_thread(tracks, pid);
	struct kes_track_owner *thread = allocate(tracks, sizeof(*thread));
	if (!thread || !KES_VEC_RESERVE(&tracks->threads, tracks->threads.count + 1) ||
	    !kes_map_put(&tracks->thread_index, pid, tracks->threads.count)) {
		free(thread);
		tracks->failed = true;
		return NULL;
	}
	tracks->threads.at[tracks->threads.count++] = thread;
	const uint64_t birth = kes_coverage_birth_of(kes_timeline_coverage(tracks->timeline), pid, time);
	const bool is_its_birth = birth && (!older || birth > older->first_time);
	thread->pid = pid;
	thread->first_time = is_its_birth ? KES_MIN(birth, time) : time;
	thread->known_until = is_its_birth ? thread->first_time : 0;
	thread->older = older;
	return thread;
}

static void note_task(struct kes_tracks *tracks, struct kes_track_owner *thread, const struct kes_task *task,
		      uint64_t time)
{
	thread->task_name = task->name;
	thread->task_from_ns = task->from_ns;
	thread->name = kes_tracks_name(tracks, task->name);
	thread->is_wanted |= kes_timeline_wants_task(tracks->timeline, thread->pid, time);
	if (thread->latest_name && (time < thread->last_time || strcmp(task->name, KES_TASK_UNKNOWN) == 0))
		return;
	thread->latest_name = task->name;
	thread->tgid = task->tgid;
	tracks->revision++;
}

struct kes_track_owner *kes_tracks_thread(struct kes_tracks *tracks, uint32_t pid, uint64_t time)
{
	struct kes_track_owner *thread = kes_tracks_newest_thread(tracks, pid);
	while (thread && thread->older && time < thread->first_time)
		thread = thread->older;
	const struct kes_task *task = kes_timeline_task(tracks->timeline, pid, time);
	if (!thread || thread->task_name != task->name || thread->task_from_ns != task->from_ns) {
		const struct kes_task then = *task;
		if (!thread || kes_coverage_birth_of(kes_timeline_coverage(tracks->timeline), pid, time) >
				       KES_MAX(thread->first_time, thread->last_time))
			thread = add_thread(tracks, pid, time);
		if (!thread)
			return NULL;
		note_task(tracks, thread, &then, time);
	}
	thread->last_time = KES_MAX(thread->last_time, time);
	return thread;
}

struct kes_track_owner *kes_tracks_new_thread(struct kes_tracks *tracks, uint32_t pid, uint64_t time)
{
	const struct kes_track_owner *thread = kes_tracks_thread(tracks, pid, time);
	if (thread && thread->tracks[KES_TRACK_STATES])
		add_thread(tracks, pid, time);
	return kes_tracks_thread(tracks, pid, time);
}

static struct kes_track *add_track(struct kes_tracks *tracks, struct kes_track_owner *owner,
				   enum kes_track_type type)
{
	struct kes_track *track = allocate(tracks, sizeof(*track));
	if (!track || !KES_VEC_PUSH(&tracks->all, track)) {
		free(track);
		tracks->failed = true;
		return NULL;
	}
	*track = (struct kes_track){ .id = (uint32_t)tracks->all.count - 1, .type = type, .owner = owner };
	return kes_tracks_lane(tracks, track, 0) ? track : NULL;
}

struct kes_track *kes_tracks_add_own(struct kes_tracks *tracks, struct kes_track_owner *owner,
				     enum kes_track_type type)
{
	static const char *const units[KES_TRACK_TYPES] = {
		[KES_TRACK_FREQUENCY] = "kHz", [KES_TRACK_IDLE_STATE] = "", [KES_TRACK_HEAP] = "B"
	};
	struct kes_track *track = owner->tracks[type] = add_track(tracks, owner, type);
	if (track)
		track->unit = units[type];
	return track;
}

struct kes_track *kes_tracks_named(struct kes_tracks *tracks, const struct kes_track_key *key)
{
	struct kes_buf *bytes = &tracks->key;
	bytes->size = 0;
	kes_buf_add_str(bytes, KES_KEY_OF(key->type, (uintptr_t)key->owner));
	kes_key_add_text(bytes, kes_str_of(key->owner ? "" : key->group));
	kes_key_add_text(bytes, key->name);
	kes_key_add_text(bytes, key->unit);
	struct kes_track **track =
		bytes->failed ? NULL
			      : KES_INTERN_ITEM(&tracks->keys, &tracks->named, kes_buf_str(bytes), NULL);
	tracks->failed |= !track;
	if (track && !*track && (*track = add_track(tracks, key->owner, key->type))) {
		if (key->owner)
			key->owner->has_named_tracks = true;
		(*track)->group = key->owner ? NULL : kes_pool_text(&tracks->pool, kes_str_of(key->group));
		(*track)->name = kes_pool_text(&tracks->pool, key->name);
		(*track)->unit =
			key->type == KES_TRACK_COUNTER ? kes_pool_text(&tracks->pool, key->unit) : NULL;
	}
	return track ? *track : NULL;
}

struct kes_track_lane *kes_tracks_lane(struct kes_tracks *tracks, struct kes_track *track, size_t number)
{
	if (!track || number >= KES_TRACK_LANES_MAX)
		return NULL;
	if (number < track->lanes.count)
		return &track->lanes.at[number];
	struct kes_track_lane *lane = KES_VEC_AT_GROWN(&track->lanes, number);
	tracks->failed |= !lane;
	tracks->revision++;
	return lane;
}

size_t kes_track_free_lane(const struct kes_track *track, uint64_t time)
{
	size_t number = 0;
	while (number < track->lanes.count &&
	       (track->lanes.at[number].is_holding || track->lanes.at[number].items.end > time))
		number++;
	return number;
}

static void cut_overlap(const struct kes_track_lane *lane, struct kes_item *item)
{
	item->from = KES_MAX(item->from, lane->items.end);
	item->to = KES_MAX(item->to, item->from);
	item->busy_ns = item->busy_ns ? item->to - item->from : 0;
}

void kes_tracks_add(struct kes_tracks *tracks, struct kes_track *track, size_t number, struct kes_item *item)
{
	struct kes_track_lane *lane = kes_tracks_lane(tracks, track, number);
	tracks->too_deep += number >= KES_TRACK_LANES_MAX;
	if (!lane)
		return;
	cut_overlap(lane, item);
	kes_lane_add(&lane->items, &tracks->store, item);
	lane->is_holding = false;
	track->item_count++;
	if (track->owner)
		track->owner->item_count++;
}

void kes_tracks_hold(struct kes_tracks *tracks, struct kes_track *track, size_t number,
		     const struct kes_item *item)
{
	struct kes_track_lane *lane = kes_tracks_lane(tracks, track, number);
	if (!lane || (!lane->held && !(lane->held = allocate(tracks, sizeof(*lane->held)))))
		return;
	*lane->held = *item;
	cut_overlap(lane, lane->held);
	lane->is_holding = true;
}

void kes_tracks_add_value(struct kes_tracks *tracks, struct kes_track *track, uint64_t time, double value)
{
	if (!track || !isfinite(value))
		return;
	if (!track->item_count || value < track->min || value > track->max) {
		track->min = track->item_count ? KES_MIN(track->min, value) : value;
		track->max = track->item_count ? KES_MAX(track->max, value) : value;
		tracks->revision++;
	}
	kes_tracks_add(tracks, track, 0,
		       &(struct kes_item){ .from = time,
					   .to = time,
					   .parts = KES_ITEM_HAS_VALUE,
					   .value = { value, value, value } });
}

struct kes_item kes_tracks_unknown(struct kes_tracks *tracks, uint64_t from, uint64_t to)
{
	return (struct kes_item){ .from = from,
				  .to = to,
				  .flags = KES_ITEM_NOT_KNOWN,
				  .name = kes_tracks_name(tracks, "not known") };
}

kes_name kes_tracks_function_name(struct kes_tracks *tracks, uint32_t location)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(tracks->timeline);
	const uint32_t function = kes_stack_outer_function(tree, location);
	kes_name *name = KES_VEC_AT_GROWN(&tracks->function_names, function);
	tracks->failed |= !name;
	if (name && !*name)
		*name = kes_tracks_name(tracks, tree->functions.at[function].name);
	return name ? *name : 0;
}

uint32_t kes_tracks_use_stack(struct kes_tracks *tracks, uint32_t stack)
{
	struct kes_buf *used = &tracks->used_stacks;
	if (stack >= used->size)
		kes_buf_fill(used, 0, stack + 1 - used->size);
	if (stack < used->size)
		used->data[stack] = true;
	return stack;
}

int kes_tracks_check(const struct kes_tracks *tracks, struct kes_error *err)
{
	if (tracks->failed || tracks->pool.failed || tracks->used_stacks.failed || tracks->text.failed)
		return kes_fail_memory(err);
	KES_TRY(kes_names_check(&tracks->names, err));
	return kes_lane_store_check(&tracks->store, err);
}

void kes_tracks_remove(struct kes_tracks *tracks, struct kes_track *track)
{
	if (!track)
		return;
	for (size_t lane = 0; lane < track->lanes.count; lane++) {
		kes_lane_free(&track->lanes.at[lane].items, &tracks->store);
		free(track->lanes.at[lane].held);
	}
	KES_VEC_FREE(&track->lanes);
	tracks->all.at[track->id] = NULL;
	free(track);
}

void kes_tracks_free(struct kes_tracks *tracks)
{
	for (size_t i = 0; i < tracks->all.count; i++)
		kes_tracks_remove(tracks, tracks->all.at[i]);
	for (size_t i = 0; i < tracks->threads.count; i++)
		free(tracks->threads.at[i]);
	for (size_t i = 0; i < tracks->cpus.count; i++)
		free(tracks->cpus.at[i]);
	KES_VEC_FREE(&tracks->all);
	KES_VEC_FREE(&tracks->threads);
	KES_VEC_FREE(&tracks->cpus);
	KES_VEC_FREE(&tracks->named);
	KES_VEC_FREE(&tracks->function_names);
	kes_lane_store_free(&tracks->store);
	kes_names_free(&tracks->names);
	kes_pool_free(&tracks->pool);
	kes_map_free(&tracks->thread_index);
	kes_intern_free(&tracks->keys);
	kes_buf_free(&tracks->used_stacks);
	kes_buf_free(&tracks->key);
	kes_buf_free(&tracks->text);
}
