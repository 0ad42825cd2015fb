/* What values did the counters take: those of the plugins' tracks, and of C| markers? */
#include "analysis/tally.h"
#include "base/clock.h"
#include "timeline/memory_counters.h"

/* The mean so far, and what it takes to weigh the next value. */
struct weighing {
	uint64_t weight_ns;
	double mean;
	uint64_t last_time;
	bool holds;  // its last value holds until the next; or else that is weighed already
	bool is_marker;
};

struct counters {
	struct kes_tallies tallies;
	KES_VEC(struct weighing) weighings;  // by tally
	struct kes_intern marker_names;
	KES_VEC(uint32_t) first_processes;  // to write each of those
	uint64_t round_time, round_ns;      // of the stats source's last round, and since the one before it
};

static void weigh(struct weighing *weighing, double value, uint64_t ns)
{
	weighing->weight_ns += ns;
	const double share = ns ? (double)ns / (double)weighing->weight_ns : 0;
	weighing->mean += value * share - weighing->mean * share;
}

/* A value that a lost marker may have replaced has no weight. */
static void hold_until(const struct counters *counters, size_t index, uint64_t time)
{
	struct weighing *weighing = &counters->weighings.at[index];
	const struct kes_coverage *coverage = kes_timeline_coverage(counters->tallies.analysis.timeline);
	if (weighing->holds && time > weighing->last_time &&
	    (!weighing->is_marker || kes_coverage_is_no_loss_since(coverage, weighing->last_time)))
		weigh(weighing, counters->tallies.all.at[index].values.last, time - weighing->last_time);
	weighing->last_time = time;
}

/* Null when memory is out. */
static struct weighing *add_value(struct counters *counters, const struct kes_record *record,
				  struct kes_str name, struct kes_str unit, double value)
{
	struct kes_tally *tally = kes_tallies_count(&counters->tallies, name, unit);
	const size_t index = tally ? (size_t)(tally - counters->tallies.all.at) : 0;
	struct weighing *weighing = tally ? KES_VEC_AT_GROWN(&counters->weighings, index) : NULL;
	counters->tallies.analysis.failed |= !weighing;
	if (!weighing)
		return NULL;
	hold_until(counters, index, record->time);
	weighing->holds = !record->is_untimed;
	weighing->is_marker = record->type == KES_RECORD_EVENT;
	const double share = 1 / (double)tally->count;
	if (tally->count == 1 || value > tally->values.most)
		tally->moment = kes_moment_of_record(record);
	tally->values.least = tally->count == 1 ? value : KES_MIN(tally->values.least, value);
	tally->values.most = tally->count == 1 ? value : KES_MAX(tally->values.most, value);
	tally->values.mean += value * share - tally->values.mean * share;
	tally->values.last = value;
	return weighing;
}

/* 0 unless @record is a reading of the stats source. */
static uint64_t interval_ns_of(const struct counters *counters, const struct kes_record *record)
{
	const Kestrace__SessionBegin *session =
		kes_timeline_facts(counters->tallies.analysis.timeline)->session;
	return session && session->config && session->config->stats &&
			       strcmp(record->kind->group, "stats") == 0
		       ? session->config->stats->interval_ms * KES_NS_PER_MS
		       : 0;
}

/*
 * The stats source's rates are means over the time since its last round, however long ago that was. Any other
 * reading stands for one interval at most, and so does a rate that follows a suspend.
 */
static void add_reading(struct counters *counters, const struct kes_record *record)
{
	const struct kes_track_item *item = &record->item;
	struct weighing *weighing = add_value(counters, record, item->track, item->text, item->value);
	const uint64_t interval_ns = interval_ns_of(counters, record);
	if (!weighing || !interval_ns)
		return;
	if (record->time > counters->round_time) {
		const struct kes_timeline *timeline = counters->tallies.analysis.timeline;
		const uint64_t start =
			KES_MAX(counters->round_time, kes_timeline_totals(timeline)->first_time);
		counters->round_ns = record->time - KES_MIN(start, record->time);
		if (counters->round_time <= kes_reader_breaks(kes_timeline_reader(timeline))->last.to)
			counters->round_ns = KES_MIN(counters->round_ns, interval_ns);
		counters->round_time = record->time;
	}
	const bool is_rate = kes_str_is(item->text, "%") || kes_str_ends(item->text, "/s");
	weigh(weighing, item->value, is_rate ? counters->round_ns : KES_MIN(counters->round_ns, interval_ns));
	weighing->holds = false;
}

/* Each process has counters of its own. Any but the first to use a name has its pid added. */
static void add_marker(struct counters *counters, const struct kes_record *record,
		       const struct kes_marker *marker)
{
	const size_t count = kes_intern_count(&counters->marker_names);
	size_t number;
	uint32_t first = marker->process;
	if (kes_intern_find(&counters->marker_names, marker->name, &number))
		first = counters->first_processes.at[number];
	else if (count < KES_TALLY_NAMES_MAX)
		counters->tallies.analysis.failed |=
			!KES_VEC_PUSH(&counters->first_processes, first) ||
			!kes_intern_add(&counters->marker_names, marker->name, &number);
	KES_AUTO(buf) struct kes_buf name = { 0 };
	if (first != marker->process)
		kes_buf_printf(&name, "%.*s (%u)", KES_STR_ARG(marker->name), marker->process);
	add_value(counters, record, name.size ? kes_buf_str(&name) : marker->name, kes_str_of(""),
		  kes_marker_number(marker));
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct counters *counters = state;
	const struct kes_record *record = taken->record;
	if (record->type == KES_RECORD_COUNTER && !kes_is_memory_counter(record))
		add_reading(counters, record);
	else if (kes_marker_is_one_of(taken->marker, "C") &&
		 kes_timeline_wants(counters->tallies.analysis.timeline, record->cpu, record->pid,
				    record->time))
		add_marker(counters, record, taken->marker);
}

static void finish(void *state)
{
	const struct counters *counters = state;
	const struct kes_analysis *analysis = &counters->tallies.analysis;
	const struct kes_totals *totals = kes_timeline_totals(analysis->timeline);
	for (size_t i = 0; i < counters->weighings.count; i++) {
		hold_until(counters, i, totals->last_time);
		const struct kes_tally *tally = &counters->tallies.all.at[i];
		const struct weighing *weighing = &counters->weighings.at[i];
		const uint64_t unknown_ns =
			totals->duration_ns - KES_MIN(weighing->weight_ns, totals->duration_ns);
		const char *unit = tally->group;
		struct kes_cell unit_cell = kes_text_cell_unless_empty(unit);
		unit_cell.is_minor = kes_unit_is_of_bytes(unit_cell.text);
		// Those that never left zero come last.
		const struct kes_row row = {
			.rank = tally->values.least != 0 || tally->values.most != 0,
			.moment = tally->moment,
			.cells = { kes_text_cell(tally->name), kes_number_cell(tally->count),
				   kes_measure_cell(tally->values.least, unit),
				   kes_measure_cell(weighing->weight_ns ? weighing->mean : tally->values.mean,
						    unit),
				   kes_measure_cell(tally->values.most, unit),
				   kes_measure_cell(tally->values.last, unit), unit_cell,
				   kes_number_cell(unknown_ns) }
		};
		kes_table_add(analysis->tables[0], &row);
	}
}

static void free_state(void *state)
{
	struct counters *counters = state;
	KES_VEC_FREE(&counters->weighings);
	kes_intern_free(&counters->marker_names);
	KES_VEC_FREE(&counters->first_processes);
	kes_tallies_free(&counters->tallies);
}

static const struct kes_column columns[] = {
	{ "name", "counter", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "least", "least", KES_COLUMN_MEASURE, KES_ROLE_DETAIL },
	{ "mean", "mean", KES_COLUMN_MEASURE, KES_ROLE_TYPICAL },
	{ "most", "most", KES_COLUMN_MEASURE, KES_ROLE_WORST },
	{ "last", "last", KES_COLUMN_MEASURE, KES_ROLE_DETAIL },
	{ "unit", "unit", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "unknown_ns", NULL, KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_counters = {
	.layouts = { { "counters", "Counters", columns, KES_SCREEN_MORE } },
	.state_size = sizeof(struct counters),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
