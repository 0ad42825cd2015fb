/* How often was each probe hit, and how long did a latency probe's calls take? */
#include "analysis/tally.h"
#include "capture/print/event_text.h"

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct kes_tallies *tallies = state;
	const struct kes_record *record = taken->record;
	const struct kes_kind *kind = record->kind;
	if (!kind || !kes_kind_is_probe(kind) || record->event.part ||
	    !kes_timeline_wants(tallies->analysis.timeline, record->cpu, record->pid, record->time))
		return;
	struct kes_tally *tally = kes_tallies_count(tallies, kes_str_of(kind->name),
						    kes_str_of(kind->sites[0] ? kind->sites[0]->label : ""));
	if (tally && kes_kind_is_call(kind)) {
		const uint64_t ns = kes_event_duration_ns(&record->event);
		tally->event = kind->name;
		kes_tallies_add_time(tallies, tally,
				     kes_moment_of_task(record->pid, kes_call_start(record), ns), ns);
	} else if (tally && tally->count == 1) {
		tally->moment = kes_moment_of_record(record);
	}
}

static const struct kes_column columns[] = KES_TALLY_COLUMNS("probe", "site");

const struct kes_analysis_type kes_analysis_probes = {
	.layouts = { { "probes", "Probes", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct kes_tallies),
	.observer = { .on_record = on_record },
	.finish = kes_tallies_add_rows,
	.free = kes_tallies_free,
};
