/* How many events and instants were there that no other table has? */
#include "analysis/tally.h"

struct other_events {
	struct kes_tallies tallies;
	KES_VEC(bool) is_of_schedule;  // by tally. Such a row is dropped if switches came after all
};

static bool is_of_schedule(const struct kes_known_event *known)
{
	return known->type == KES_KNOWN_SWITCH || kes_known_is_wake_up(known);
}

static bool is_in_another_table(const struct kes_timeline *timeline, const struct kes_timeline_record *event)
{
	const enum kes_known_type type = event->known->type;
	const Kestrace__FtraceConfig *config = kes_timeline_coverage(timeline)->config;
	if (event->record->event.part)
		return true;
	if (type == KES_KNOWN_LOCK_WAIT || type == KES_KNOWN_LOCK_TAKEN)
		return config && config->locks;
	if (type == KES_KNOWN_BLOCK_ISSUE || type == KES_KNOWN_BLOCK_DONE)
		return config && config->io;
	if (is_of_schedule(event->known))
		return kes_timeline_has_switches(timeline);
	if (kes_known_may_be_marker(event->known))
		return kes_marker_is_one_of(event->marker, "BECSFGH");
	return kes_kind_is_probe(event->record->kind) ||
	       event->record->kind->counts_as == KES_COUNTS_AS_SAMPLE ||
	       (type != KES_KNOWN_NONE && type < KES_KNOWN_FORK && type != KES_KNOWN_FREQUENCY &&
		type != KES_KNOWN_IDLE && !kes_known_is_of_timer(event->known));
}

static struct kes_tally *count_event(struct kes_tallies *tallies, const struct kes_timeline_record *event)
{
	const struct kes_marker *marker = event->marker;
	const struct kes_kind *kind = event->record->kind;
	return kes_marker_is_one_of(marker, "IN")
		       ? kes_tallies_count(tallies, marker->name,
					   marker->track.size ? marker->track : kes_str_of("marker"))
		       : kes_tallies_count(tallies, kes_str_of(kind->name), kes_str_of(kind->group));
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct other_events *others = state;
	struct kes_tallies *tallies = &others->tallies;
	const struct kes_record *record = taken->record;
	struct kes_tally *tally = NULL;
	if (record->type == KES_RECORD_INSTANT)
		tally = kes_tallies_count(tallies, record->item.text, record->item.track);
	else if (record->type == KES_RECORD_EVENT &&
		 !is_in_another_table(tallies->analysis.timeline, taken) &&
		 kes_timeline_wants(tallies->analysis.timeline, record->cpu, record->pid, record->time))
		tally = count_event(tallies, taken);
	if (!tally || tally->count > 1)
		return;
	tally->moment = kes_moment_of_record(record);
	tallies->analysis.failed |= !KES_VEC_PUSH(&others->is_of_schedule, is_of_schedule(taken->known));
}

static void finish(void *state)
{
	const struct other_events *others = state;
	const struct kes_analysis *analysis = &others->tallies.analysis;
	for (size_t i = 0; i < others->is_of_schedule.count; i++) {
		const struct kes_tally *tally = &others->tallies.all.at[i];
		const struct kes_row row = { .rank = tally->count,
					     .moment = tally->moment,
					     .cells = { kes_text_cell(tally->name),
							kes_text_cell_unless_empty(tally->group),
							kes_number_cell(tally->count) } };
		if (!others->is_of_schedule.at[i] || !kes_timeline_has_switches(analysis->timeline))
			kes_table_add(analysis->tables[0], &row);
	}
}

static void free_state(void *state)
{
	struct other_events *others = state;
	KES_VEC_FREE(&others->is_of_schedule);
	kes_tallies_free(&others->tallies);
}

static const struct kes_column columns[] = {
	{ "name", "event", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "group", "group", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_other_events = {
	.layouts = { { "other_events", "Other events", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct other_events),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
