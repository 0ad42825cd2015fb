#include "viewer/index/schedule_tracks.h"

#include "render/track_words.h"

enum {
	SOFTIRQ_LANE,
	IRQ_LANE,
};

static kes_name state_name(struct kes_schedule_tracks *schedule, const struct kes_span *span)
{
	kes_name *name =
		&schedule->state_names[span->kind +
				       (span->kind == KES_SPAN_BLOCKED ? (uint8_t)span->state & 127U : 0)];
	if (!*name)
		*name = kes_tracks_name(schedule->tracks, kes_state_word(span));
	return *name;
}

static kes_name waker_name(struct kes_schedule_tracks *schedule, const struct kes_waker *waker)
{
	struct kes_tracks *tracks = schedule->tracks;
	if (waker->interrupt[0])
		return kes_tracks_name(tracks, waker->interrupt);
	if (!waker->task.pid) {
		if (!schedule->idle_name)
			schedule->idle_name =
				kes_tracks_name(tracks, kes_timeline_task(tracks->timeline, 0, 0)->name);
		return schedule->idle_name;
	}
	const struct kes_track_owner *thread = kes_tracks_thread(tracks, waker->task.pid, waker->task.time);
	return thread ? thread->name : 0;
}

static void fill_state(struct kes_schedule_tracks *schedule, const struct kes_span *span,
		       struct kes_item *item)
{
	const bool is_sleep = span->kind == KES_SPAN_BLOCKED;
	const struct kes_waker *waker = is_sleep || span->kind == KES_SPAN_WOKEN ? span->waker : NULL;
	item->from = span->from;
	item->to = span->to;
	item->busy_ns = span->kind == KES_SPAN_RUNNING ? span->to - span->from : 0;
	item->others = item->flags = item->pid = 0;
	item->parts = KES_ITEM_HAS_CPU | (waker ? KES_ITEM_HAS_WAKER : 0);
	item->name = state_name(schedule, span);
	item->cpu = span->cpu;
	item->stack = is_sleep && span->stack ? kes_tracks_use_stack(schedule->tracks, span->stack) : 0;
	if (!waker)
		return;
	item->waker.name = waker_name(schedule, waker);
	item->waker.pid = waker->interrupt[0] ? KES_UNKNOWN_PID : waker->task.pid;
	item->waker.cpu = waker->cpu;
	item->waker.time = waker->task.time;
	item->waker.stack =
		waker->waking_stack ? kes_tracks_use_stack(schedule->tracks, waker->waking_stack) : 0;
}

static void fill_run(const struct kes_span *span, const struct kes_track_owner *thread, struct kes_item *item)
{
	item->from = span->from;
	item->to = span->to;
	item->busy_ns = span->to - span->from;
	item->others = item->flags = item->cpu = item->stack = 0;
	item->parts = KES_ITEM_HAS_PID;
	item->name = thread->name;
	item->pid = span->pid;
}

/* The timeline tells nothing of the time that it does not know. So any time before @span since the last is.
 */
static void reach(struct kes_tracks *tracks, struct kes_track *track, const struct kes_span *span)
{
	struct kes_track_owner *owner = track->owner;
	if (span->from > owner->known_until) {
		const uint64_t start = tracks->has_origin ? tracks->origin
							  : kes_timeline_totals(tracks->timeline)->first_time;
		const uint64_t from = KES_MAX(owner->known_until, start);
		struct kes_item unknown = kes_tracks_unknown(tracks, from, span->from);
		if (from < span->from)
			kes_tracks_add(tracks, track, 0, &unknown);
	}
	owner->known_until = KES_MAX(owner->known_until, span->to);
}

static void add_run(struct kes_tracks *tracks, const struct kes_span *span, struct kes_track_owner *thread)
{
	struct kes_track *track = kes_tracks_own(tracks, kes_tracks_cpu(tracks, span->cpu), KES_TRACK_RUNS);
	if (!track)
		return;
	reach(tracks, track, span);
	if (!thread || span->from == span->to)
		return;
	struct kes_item item;
	fill_run(span, thread, &item);
	track->owner->busy_ns += item.busy_ns;
	thread->busy_ns += item.busy_ns;
	kes_tracks_add(tracks, track, 0, &item);
}

static void add_state(struct kes_schedule_tracks *schedule, struct kes_track *track,
		      const struct kes_span *span)
{
	const bool is_new = span->to > KES_MAX(span->from, track->owner->known_until);
	reach(schedule->tracks, track, span);
	if (!is_new)
		return;
	struct kes_item item;
	fill_state(schedule, span, &item);
	kes_tracks_add(schedule->tracks, track, 0, &item);
}

/*
 * A run that a gap has cut is told only at that gap's end. Its thread may be seen elsewhere before then. This
 * finds the first such run of the thread that lies between its last span and @until.
 */
static bool find_cut_run(const struct kes_tracks *tracks, const struct kes_track_owner *thread,
			 uint64_t until, struct kes_span *out)
{
	*out = (struct kes_span){ .from = until };
	for (uint32_t cpu = 0; cpu < kes_timeline_cpu_count(tracks->timeline); cpu++) {
		const struct kes_run *run = kes_schedule_run_on(kes_timeline_schedule(tracks->timeline), cpu);
		if (run && run->pid == thread->pid && run->from < out->from && run->to <= until &&
		    run->to > KES_MAX(run->from, thread->known_until))
			*out = (struct kes_span){ KES_SPAN_RUNNING, run->pid, cpu, .from = run->from,
						  .to = run->to };
	}
	return out->kind;
}

static void on_span(void *context, const struct kes_span *span)
{
	struct kes_schedule_tracks *schedule = context;
	struct kes_tracks *tracks = schedule->tracks;
	struct kes_track_owner *thread = span->pid ? kes_tracks_thread(tracks, span->pid, span->to) : NULL;
	if (span->kind == KES_SPAN_RUNNING)
		add_run(tracks, span, thread);
	struct kes_track *track = kes_tracks_own(tracks, thread, KES_TRACK_STATES);
	if (!track)
		return;
	struct kes_span cut;
	while (span->from > thread->known_until && find_cut_run(tracks, thread, span->from, &cut))
		add_state(schedule, track, &cut);
	if (span->to >= thread->known_until)
		thread->died_at = span->is_last ? span->to : 0;
	add_state(schedule, track, span);
}

/* A thread that is woken and then starved has no span for a long time, and must be seen all the same. */
static void on_wake(void *context, const struct kes_wake *wake)
{
	struct kes_tracks *tracks = ((struct kes_schedule_tracks *)context)->tracks;
	const uint64_t time = wake->waker->task.time;
	struct kes_track_owner *thread =
		(wake->is_birth ? kes_tracks_new_thread : kes_tracks_thread)(tracks, wake->pid, time);
	if (thread && wake->is_birth)
		thread->known_until = time;
	if (kes_timeline_has_switches(tracks->timeline))
		kes_tracks_own(tracks, thread, KES_TRACK_STATES);
}

static size_t lane_of(const struct kes_interrupt *interrupt)
{
	return interrupt->kind == KES_SOFTIRQ ? SOFTIRQ_LANE : IRQ_LANE;
}

static struct kes_item item_of_interrupt(struct kes_tracks *tracks, const struct kes_interrupt *interrupt,
					 uint64_t to)
{
	char label[KES_INTERRUPT_LABEL_SIZE];
	kes_interrupt_label(label, interrupt->kind == KES_SOFTIRQ, interrupt->name);
	return (struct kes_item){ .from = interrupt->from,
				  .to = to,
				  .busy_ns = to - interrupt->from,
				  .flags = interrupt->is_whole ? 0 : KES_ITEM_END_NOT_SEEN,
				  .name = kes_tracks_name(tracks, label) };
}

static void on_interrupt(void *context, const struct kes_interrupt *interrupt)
{
	struct kes_tracks *tracks = ((struct kes_schedule_tracks *)context)->tracks;
	struct kes_item item = item_of_interrupt(tracks, interrupt, interrupt->to);
	kes_tracks_add(tracks,
		       kes_tracks_own(tracks, kes_tracks_cpu(tracks, interrupt->cpu), KES_TRACK_INTERRUPTS),
		       lane_of(interrupt), &item);
}

const struct kes_observer kes_schedule_tracks_observer = { .on_span = on_span,
							   .on_wake = on_wake,
							   .on_interrupt = on_interrupt };

void kes_schedule_tracks_update(struct kes_schedule_tracks *schedule)
{
	struct kes_tracks *tracks = schedule->tracks;
	if (!kes_timeline_has_switches(tracks->timeline))
		return;
	for (uint32_t cpu = 0; cpu < kes_timeline_cpu_count(tracks->timeline); cpu++) {
		const struct kes_run *run = kes_schedule_run_on(kes_timeline_schedule(tracks->timeline), cpu);
		kes_tracks_own(tracks, kes_tracks_cpu(tracks, cpu), KES_TRACK_RUNS);
		if (run && run->pid)
			kes_tracks_own(tracks, kes_tracks_thread(tracks, run->pid, tracks->now),
				       KES_TRACK_STATES);
	}
}

static void select_unknown(struct kes_tracks *tracks, uint64_t from, uint64_t to,
			   struct kes_selection *selection)
{
	const struct kes_item unknown = kes_tracks_unknown(tracks, from, to);
	if (from < to)
		kes_selection_add(selection, &unknown);
}

/* Null if nothing is under way that is known. */
static const struct kes_span *span_so_far(struct kes_tracks *tracks, const struct kes_track_owner *owner,
					  struct kes_span *room)
{
	const struct kes_schedule *schedule = kes_timeline_schedule(tracks->timeline);
	if (tracks->is_finished)
		return NULL;
	const bool is_known = owner->pid ? kes_schedule_span_so_far(schedule, owner->pid, tracks->now, room)
					 : kes_schedule_run_so_far(schedule, owner->cpu, tracks->now, room);
	return is_known ? room : NULL;
}

static void select_span(struct kes_schedule_tracks *schedule, const struct kes_track *track,
			const struct kes_span *span, struct kes_selection *selection)
{
	if (!span->pid || span->from >= span->to)
		return;
	const struct kes_track_owner *thread = kes_tracks_thread(schedule->tracks, span->pid, span->to);
	struct kes_item item;
	if (!thread)
		return;
	if (track->type == KES_TRACK_RUNS)
		fill_run(span, thread, &item);
	else
		fill_state(schedule, span, &item);
	item.flags = KES_ITEM_END_NOT_SEEN;
	kes_selection_add(selection, &item);
}

/* A thread whose pid another has taken has died, though that may not have been seen. */
static bool has_ended(struct kes_tracks *tracks, const struct kes_track_owner *owner)
{
	return owner->pid && (owner->died_at || kes_tracks_newest_thread(tracks, owner->pid) != owner);
}

void kes_schedule_tracks_select_rest(struct kes_schedule_tracks *schedule, const struct kes_track *track,
				     size_t lane, struct kes_selection *selection)
{
	struct kes_tracks *tracks = schedule->tracks;
	const struct kes_track_owner *owner = track->owner;
	if (track->type == KES_TRACK_INTERRUPTS) {
		const struct kes_interrupt *open =
			kes_schedule_interrupt_on(kes_timeline_schedule(tracks->timeline), owner->cpu);
		if (open && lane_of(open) == lane && open->from >= track->lanes.at[lane].items.end) {
			const struct kes_item item =
				item_of_interrupt(tracks, open, KES_MAX(tracks->now, open->from));
			kes_selection_add(selection, &item);
		}
	}
	if ((track->type != KES_TRACK_RUNS && track->type != KES_TRACK_STATES) || has_ended(tracks, owner))
		return;
	uint64_t known_until = KES_MAX(owner->known_until, tracks->origin);
	struct kes_span span;
	if (span_so_far(tracks, owner, &span)) {
		span.from = KES_MAX(span.from, known_until);
		select_unknown(tracks, known_until, span.from, selection);
		select_span(schedule, track, &span, selection);
		known_until = KES_MAX(span.from, span.to);
	}
	select_unknown(tracks, known_until, tracks->now, selection);
}
