#include "viewer/index/record_tracks.h"

#include "capture/print/event_text.h"
#include "render/track_words.h"
#include "viewer/index/slice_tracks.h"

static struct kes_item instant_at(uint64_t time, kes_name name)
{
	return (struct kes_item){ .from = time, .to = time, .name = name };
}

static struct kes_item instant_of(struct kes_tracks *tracks, const struct kes_timeline_record *taken,
				  kes_name name)
{
	const struct kes_record *record = taken->record;
	struct kes_item item = instant_at(record->time, name);
	item.parts = KES_ITEM_HAS_CPU | (record->pid && record->pid < KES_UNKNOWN_PID ? KES_ITEM_HAS_PID : 0);
	item.pid = record->pid;
	item.cpu = record->cpu;
	item.stack = kes_tracks_use_stack(tracks, taken->stack);
	return item;
}

static struct kes_track *own_track(struct kes_tracks *tracks, const struct kes_record *record,
				   enum kes_track_type type)
{
	return kes_tracks_own(tracks, kes_tracks_owner(tracks, record->pid, record->cpu, record->time), type);
}

static struct kes_track *cpu_track(struct kes_tracks *tracks, uint32_t cpu, enum kes_track_type type)
{
	return kes_tracks_own(tracks, kes_tracks_cpu(tracks, cpu), type);
}

static struct kes_track *track_in(struct kes_tracks *tracks, const char *group, enum kes_track_type type,
				  struct kes_str name)
{
	return kes_tracks_named(tracks, &(struct kes_track_key){ type, NULL, group, name, kes_str_of("") });
}

/* An idle CPU's samples leave its track empty. */
static void take_sample(struct kes_tracks *tracks, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	struct kes_track *of_cpu = cpu_track(tracks, record->cpu, KES_TRACK_SAMPLES);
	if (!taken->stack)
		return;
	const uint32_t location = kes_timeline_stacks(tracks->timeline)->nodes.at[taken->stack].location;
	struct kes_item item = instant_of(tracks, taken, kes_tracks_function_name(tracks, location));
	if (item.parts & KES_ITEM_HAS_PID)
		kes_tracks_add(tracks, own_track(tracks, record, KES_TRACK_SAMPLES), 0, &item);
	kes_tracks_add(tracks, of_cpu, 0, &item);
}

static void on_unknown(void *context, const struct kes_unknown *span)
{
	struct kes_tracks *tracks = ((struct kes_record_tracks *)context)->tracks;
	if (span->kind != KES_UNKNOWN_SAMPLES)
		return;
	struct kes_item item = kes_tracks_unknown(tracks, span->from, span->to);
	kes_tracks_add(tracks, cpu_track(tracks, span->cpu, KES_TRACK_SAMPLES), 0, &item);
}

static void take_fault(struct kes_tracks *tracks, const struct kes_timeline_record *taken)
{
	struct kes_item item =
		instant_of(tracks, taken, kes_tracks_name(tracks, kes_fault_word(taken->record)));
	kes_tracks_add(tracks, own_track(tracks, taken->record, KES_TRACK_FAULTS), 0, &item);
}

static void take_track_item(struct kes_tracks *tracks, const struct kes_record *record)
{
	const struct kes_track_item *given = &record->item;
	const char *source = record->kind->group;
	if (record->type == KES_RECORD_COUNTER) {
		const struct kes_track_key key = { KES_TRACK_COUNTER, NULL, source, given->track,
						   given->text };
		kes_tracks_add_value(tracks, kes_tracks_named(tracks, &key), record->time, given->value);
		return;
	}
	struct kes_item item = instant_at(record->time, kes_names_add(&tracks->names, given->text));
	item.busy_ns = KES_MIN(given->duration_ns, record->time);
	item.from -= item.busy_ns;
	kes_tracks_add_anywhere(tracks, track_in(tracks, source, KES_TRACK_NAMED_SLICES, given->track),
				&item);
}

/* A heap is gone once its process has exited, or run another program. */
static void take_heap_total(struct kes_tracks *tracks, const struct kes_record *record)
{
	struct kes_track *track = own_track(tracks, record, KES_TRACK_HEAP);
	kes_tracks_add_value(tracks, track, record->time, (double)record->heap.live_bytes);
	if (record->heap.has_ended)
		kes_tracks_add_value(tracks, track, record->time, 0);
}

static void take_log_line(struct kes_tracks *tracks, const struct kes_record *record)
{
	tracks->text.size = 0;
	kes_add_log_message(&tracks->text, record);
	struct kes_item item =
		instant_at(record->time, kes_names_add_unique(&tracks->names, kes_buf_str(&tracks->text)));
	item.flags = record->type == KES_RECORD_LOG_GAP   ? KES_ITEM_NOT_KNOWN
		     : record->log.level <= KES_LEVEL_ERR ? KES_ITEM_ERROR
							  : 0U;
	item.parts = record->pid ? KES_ITEM_HAS_PID : 0;
	item.pid = record->pid;
	kes_tracks_add_anywhere(tracks, track_in(tracks, KES_LOGS_GROUP, KES_TRACK_LOGS, record->log.origin),
				&item);
}

static void add_gap(struct kes_tracks *tracks, struct kes_str track, struct kes_item item)
{
	item.flags = KES_ITEM_NOT_KNOWN;
	item.busy_ns = item.to - item.from;
	kes_tracks_add_anywhere(tracks, track_in(tracks, KES_SESSION_GROUP, KES_TRACK_GAPS, track), &item);
}

/* A CPU that has no track of interrupts may have none recorded, so it gets none for this. */
static void add_unknown_interrupts(struct kes_tracks *tracks, uint32_t cpu, uint64_t from, uint64_t to)
{
	const struct kes_track_owner *owner = kes_tracks_cpu(tracks, cpu);
	struct kes_item item = kes_tracks_unknown(tracks, from, to);
	if (owner)
		kes_tracks_add(tracks, owner->tracks[KES_TRACK_INTERRUPTS], 0, &item);
}

static void take_gap(struct kes_tracks *tracks, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	tracks->text.size = 0;
	kes_add_gap(&tracks->text, record);
	struct kes_item item =
		instant_at(record->time, kes_names_add(&tracks->names, kes_buf_str(&tracks->text)));
	item.from = kes_gap_has_start(record) ? taken->gap_from : record->time;
	const struct kes_words words = kes_gap_track_words(record);
	const struct kes_str track = kes_str_of(words.text);
	if (kes_gap_is_pause(record))
		kes_tracks_add_anywhere(
			tracks, track_in(tracks, KES_SESSION_GROUP, KES_TRACK_NAMED_EVENTS, track), &item);
	else
		add_gap(tracks, track, item);
	if (record->type == KES_RECORD_GAP)
		add_unknown_interrupts(tracks, record->cpu, item.from, item.to);
}

static void take_break(struct kes_record_tracks *records, const struct kes_breaks *breaks)
{
	struct kes_tracks *tracks = records->tracks;
	const struct kes_break *last = &breaks->last;
	const char *name = last->cause == KES_BREAK_SUSPEND ? "suspended" : "the clock was stepped";
	records->breaks_shown = breaks->count;
	add_gap(tracks, kes_str_of("Breaks in time"),
		(struct kes_item){
			.from = last->from, .to = last->to, .name = kes_tracks_name(tracks, name) });
}

static kes_name kind_name(struct kes_record_tracks *records, const struct kes_kind *kind)
{
	kes_name *name = KES_VEC_AT_GROWN(&records->kind_names, kind->index);
	records->tracks->failed |= !name;
	if (name && !*name)
		*name = kes_tracks_name(records->tracks, kind->name);
	return name ? *name : 0;
}

/* Returns the track, which holds the instant until its next. */
static struct kes_track *add_instant(struct kes_tracks *tracks, struct kes_track *track, struct kes_item item)
{
	if (track && track->lanes.at[0].is_holding)
		kes_tracks_add(tracks, track, 0, track->lanes.at[0].held);
	kes_tracks_hold(tracks, track, 0, &item);
	return track;
}

static struct kes_track *events_track(struct kes_tracks *tracks, const struct kes_timeline_record *taken)
{
	const enum kes_track_type type =
		kes_known_is_wake_up(taken->known) ? KES_TRACK_WAKE_UPS : KES_TRACK_EVENTS;
	return kes_schedule_is_in_interrupt(kes_timeline_schedule(tracks->timeline), taken->record)
		       ? cpu_track(tracks, taken->record->cpu, type)
		       : own_track(tracks, taken->record, type);
}

static struct kes_track *take_marker(struct kes_tracks *tracks, const struct kes_timeline_record *taken)
{
	const struct kes_marker *marker = taken->marker;
	const uint64_t time = taken->record->time;
	if (kes_marker_is_one_of(marker, "BESFGH"))
		return NULL;
	if (marker->type == 'C') {
		kes_tracks_add_value(
			tracks,
			kes_marker_track(tracks, KES_TRACK_COUNTER, marker->process, time, marker->name),
			time, kes_marker_number(marker));
		return NULL;
	}
	struct kes_track *track = marker->type == 'N' ? kes_marker_track(tracks, KES_TRACK_NAMED_EVENTS,
									 marker->process, time, marker->track)
						      : events_track(tracks, taken);
	return add_instant(tracks, track,
			   instant_of(tracks, taken, kes_names_add(&tracks->names, marker->name)));
}

/* A CPU that leaves its idle state has the state -1. */
static void take_power(struct kes_tracks *tracks, const struct kes_timeline_record *taken)
{
	const uint32_t state = (uint32_t)kes_known_number(taken->known, taken->record, 0);
	const uint32_t cpu = (uint32_t)kes_known_number(taken->known, taken->record, 1);
	const bool is_idle = taken->known->type == KES_KNOWN_IDLE;
	kes_tracks_add_value(tracks,
			     cpu_track(tracks, cpu, is_idle ? KES_TRACK_IDLE_STATE : KES_TRACK_FREQUENCY),
			     taken->record->time, is_idle ? (double)(int32_t)state : (double)state);
}

static void take_probed_call(struct kes_record_tracks *records, const struct kes_timeline_record *taken)
{
	struct kes_tracks *tracks = records->tracks;
	struct kes_item item = instant_of(tracks, taken, kind_name(records, taken->record->kind));
	item.from = kes_call_start(taken->record);
	item.busy_ns = item.to - item.from;
	kes_tracks_add_anywhere(tracks, own_track(tracks, taken->record, KES_TRACK_PROBES), &item);
}

/* Whether the timeline makes a run, a wait, an interrupt, a slice or a system call of it. */
static bool is_shown_elsewhere(const struct kes_tracks *tracks, const struct kes_timeline_record *taken)
{
	const enum kes_known_type type = taken->known->type;
	if (type == KES_KNOWN_SWITCH || kes_known_is_wake_up(taken->known))
		return kes_timeline_has_switches(tracks->timeline);
	return (type >= KES_KNOWN_IRQ_ENTRY && type <= KES_KNOWN_SOFTIRQ_EXIT) ||
	       type == KES_KNOWN_WORK_START || type == KES_KNOWN_WORK_END ||
	       type == KES_KNOWN_INITCALL_START || type == KES_KNOWN_INITCALL_END ||
	       taken->record->event.part;
}

/* Returns the track that holds it as an instant, or null. */
static struct kes_track *show_event(struct kes_record_tracks *records,
				    const struct kes_timeline_record *taken)
{
	struct kes_tracks *tracks = records->tracks;
	const struct kes_record *record = taken->record;
	if (is_shown_elsewhere(tracks, taken))
		return NULL;
	if (taken->marker)
		return take_marker(tracks, taken);
	if (taken->known->type == KES_KNOWN_FREQUENCY || taken->known->type == KES_KNOWN_IDLE)
		take_power(tracks, taken);
	else if (kes_kind_is_call(record->kind))
		take_probed_call(records, taken);
	else
		return add_instant(tracks, events_track(tracks, taken),
				   instant_of(tracks, taken, kind_name(records, record->kind)));
	return NULL;
}

static void take_event(struct kes_record_tracks *records, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	// function_graph can record calls between an event and its stack.
	if (record->cpu >= KES_CPUS_MAX || taken->known->type == KES_KNOWN_CALL ||
	    taken->known->type == KES_KNOWN_RETURN)
		return;
	const bool is_stack = kes_kind_is_stack(record->kind);
	struct kes_track *track = is_stack ? NULL : show_event(records, taken);
	if (!track && !records->last_instants.count)
		return;
	struct kes_last_instant *last = KES_VEC_AT_GROWN(
		&records->last_instants, (size_t)record->cpu * KES_CONTEXTS + kes_record_context(record));
	records->tracks->failed |= !last;
	if (!last)
		return;
	const struct kes_track *before = last->is_shown ? records->tracks->all.at[last->track] : NULL;
	const struct kes_track_lane *lane = before ? before->lanes.at : NULL;
	if (is_stack && taken->stack && lane && lane->is_holding && lane->held->from == last->time)
		lane->held->stack = kes_tracks_use_stack(records->tracks, taken->stack);
	*last = (struct kes_last_instant){ track, track ? track->id : 0, record->time };
}

static void on_record(void *context, const struct kes_timeline_record *taken)
{
	struct kes_record_tracks *records = context;
	struct kes_tracks *tracks = records->tracks;
	const struct kes_record *record = taken->record;
	const struct kes_breaks *breaks = kes_reader_breaks(kes_timeline_reader(tracks->timeline));
	if (breaks->count != records->breaks_shown)
		take_break(records, breaks);
	if (record->type == KES_RECORD_EVENT)
		take_event(records, taken);
	else if (record->type == KES_RECORD_SAMPLE)
		take_sample(tracks, taken);
	else if (record->type == KES_RECORD_FAULT)
		take_fault(tracks, taken);
	else if (record->type == KES_RECORD_HEAP_TOTAL)
		take_heap_total(tracks, record);
	else if (kes_record_is_track_item(record))
		take_track_item(tracks, record);
	else if (kes_record_is_of_log(record))
		take_log_line(tracks, record);
	else if (kes_record_is_gap(record))
		take_gap(tracks, taken);
}

const struct kes_observer kes_record_tracks_observer = { .on_record = on_record, .on_unknown = on_unknown };

void kes_record_tracks_update(struct kes_record_tracks *records)
{
	struct kes_tracks *tracks = records->tracks;
	const struct kes_facts *facts = kes_timeline_facts(tracks->timeline);
	const uint64_t time = kes_facts_record_time(facts, facts->trigger.time_ns);
	if (records->shows_trigger || !facts->trigger.has_fired ||
	    !kes_filter_has_time(kes_timeline_filter(tracks->timeline), time))
		return;
	records->shows_trigger = true;
	struct kes_item item = instant_at(time, kes_tracks_name(tracks, facts->trigger.cause));
	kes_tracks_add(tracks, track_in(tracks, KES_SESSION_GROUP, KES_TRACK_TRIGGERS, kes_str_of("Trigger")),
		       0, &item);
}

void kes_record_tracks_free(struct kes_record_tracks *records)
{
	KES_VEC_FREE(&records->last_instants);
	KES_VEC_FREE(&records->kind_names);
}
