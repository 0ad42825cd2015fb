#include "viewer/index/slice_tracks.h"

struct kes_track *kes_marker_track(struct kes_tracks *tracks, enum kes_track_type type, uint32_t process,
				   uint64_t time, struct kes_str name)
{
	struct kes_track_owner *owner =
		process && process < KES_UNKNOWN_PID ? kes_tracks_thread(tracks, process, time) : NULL;
	return kes_tracks_named(tracks,
				&(struct kes_track_key){ type, owner, "Markers", name, kes_str_of("") });
}

static struct kes_track *track_of(struct kes_tracks *tracks, const struct kes_slice *slice)
{
	static const enum kes_track_type types[] = { [KES_SLICE_CALL] = KES_TRACK_CALLS,
						     [KES_SLICE_MARKER] = KES_TRACK_MARKERS,
						     [KES_SLICE_WORK] = KES_TRACK_WORK,
						     [KES_SLICE_INITCALL] = KES_TRACK_INITCALLS };
	if (slice->kind == KES_SLICE_ASYNC)
		return kes_marker_track(tracks, KES_TRACK_NAMED_SLICES, (uint32_t)slice->what, slice->from,
					slice->track.size ? slice->track : slice->name);
	return kes_tracks_own(tracks, kes_tracks_owner(tracks, slice->pid, slice->cpu, slice->from),
			      types[slice->kind]);
}

static kes_name name_of(struct kes_tracks *tracks, const struct kes_slice *slice)
{
	return slice->kind == KES_SLICE_CALL || slice->kind == KES_SLICE_WORK
		       ? kes_tracks_function_name(tracks, slice->location)
		       : kes_names_add(&tracks->names, slice->name);
}

static void on_open(void *context, const struct kes_slice *slice)
{
	struct kes_tracks *tracks = context;
	struct kes_track *track = track_of(tracks, slice);
	if (!track)
		return;
	const bool is_async = slice->kind == KES_SLICE_ASYNC;
	kes_tracks_hold(tracks, track, is_async ? kes_track_free_lane(track, slice->from) : slice->depth,
			&(struct kes_item){ .from = slice->from,
					    .to = slice->from,
					    .flags = KES_ITEM_END_NOT_SEEN,
					    .parts = KES_ITEM_HAS_CPU | (is_async ? KES_ITEM_HAS_PID : 0),
					    .name = name_of(tracks, slice),
					    .pid = slice->pid,
					    .cpu = slice->cpu,
					    .stack = kes_tracks_use_stack(tracks, slice->stack) });
}

/* Slices that began together can take each other's lanes, as they differ only in their names. */
static size_t lane_of_async(const struct kes_track *track, const struct kes_slice *slice)
{
	for (size_t number = 0; number < track->lanes.count; number++) {
		const struct kes_track_lane *lane = &track->lanes.at[number];
		if (lane->is_holding && lane->held->from == slice->from && lane->held->pid == slice->pid)
			return number;
	}
	return KES_TRACK_LANES_MAX;
}

static void on_close(void *context, const struct kes_slice *slice)
{
	struct kes_tracks *tracks = context;
	struct kes_track *track = track_of(tracks, slice);
	if (!track)
		return;
	const bool is_async = slice->kind == KES_SLICE_ASYNC;
	const size_t number = is_async ? lane_of_async(track, slice) : slice->depth;
	if (number >= track->lanes.count || !track->lanes.at[number].is_holding) {
		tracks->too_deep++;
		return;
	}
	struct kes_item *item = track->lanes.at[number].held;
	item->to = slice->to;
	item->busy_ns = slice->to - slice->from;
	item->flags = slice->is_whole ? 0 : KES_ITEM_END_NOT_SEEN;
	if (is_async)
		item->name = name_of(tracks, slice);
	kes_tracks_add(tracks, track, number, item);
}

static void on_unknown(void *context, const struct kes_unknown *span)
{
	struct kes_tracks *tracks = context;
	if (span->kind != KES_UNKNOWN_SLICES)
		return;
	struct kes_track *track = kes_tracks_own(
		tracks, kes_tracks_owner(tracks, span->pid, span->cpu, span->to), KES_TRACK_UNKNOWN_SLICES);
	struct kes_item item = kes_tracks_unknown(tracks, span->from, span->to);
	if (track && span->to > track->lanes.at[0].items.end)
		kes_tracks_add(tracks, track, 0, &item);
}

static struct kes_item item_of_syscall(struct kes_tracks *tracks, const struct kes_timed_syscall *timed)
{
	const struct kes_syscall *call = timed->call;
	return (struct kes_item){ .from = timed->from,
				  .to = timed->to,
				  .busy_ns = timed->to - timed->from,
				  .flags = !call->has_result         ? KES_ITEM_END_NOT_SEEN
					   : kes_syscall_error(call) ? KES_ITEM_ERROR
								     : 0U,
				  .parts = KES_ITEM_HAS_CPU,
				  .name = kes_tracks_name(tracks, call->type->name),
				  .cpu = call->cpu,
				  .stack = kes_tracks_use_stack(tracks, timed->stack) };
}

static struct kes_track *syscalls_of(struct kes_tracks *tracks, uint32_t pid, uint32_t cpu, uint64_t time)
{
	return kes_tracks_own(tracks, kes_tracks_owner(tracks, pid, cpu, time), KES_TRACK_SYSCALLS);
}

static void on_syscall(void *context, const struct kes_timed_syscall *timed)
{
	struct kes_tracks *tracks = context;
	struct kes_item item = item_of_syscall(tracks, timed);
	kes_tracks_add(tracks, syscalls_of(tracks, timed->call->pid, timed->call->cpu, timed->from), 0,
		       &item);
}

/* A thread's first call has a track while it is under way. */
static void on_record(void *context, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	if (record->type == KES_RECORD_EVENT && record->event.part == KES_PART_ENTRY)
		syscalls_of(context, record->pid, record->cpu, record->time);
}

const struct kes_observer kes_slice_tracks_observer = { .on_record = on_record,
							.on_unknown = on_unknown,
							.on_open = on_open,
							.on_close = on_close,
							.on_syscall = on_syscall };

void kes_slice_tracks_select_rest(struct kes_tracks *tracks, const struct kes_track *track,
				  struct kes_selection *selection)
{
	if (track->type != KES_TRACK_SYSCALLS || tracks->is_finished ||
	    kes_tracks_newest_thread(tracks, track->owner->pid) != track->owner)
		return;
	const struct kes_syscall *call =
		kes_reader_call_in(kes_timeline_reader(tracks->timeline), track->owner->pid);
	if (!call)
		return;
	const uint64_t from = KES_MAX(call->from, track->lanes.at[0].items.end);
	const struct kes_item item = item_of_syscall(
		tracks,
		&(struct kes_timed_syscall){ .call = call, .from = from, .to = KES_MAX(from, tracks->now) });
	kes_selection_add(selection, &item);
}
