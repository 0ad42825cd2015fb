#include "analysis/tally.h"

struct kes_tally *kes_tallies_count(struct kes_tallies *tallies, struct kes_str name, struct kes_str group)
{
	size_t index;
	tallies->key.size = 0;
	kes_key_add_text(&tallies->key, name);
	kes_key_add_text(&tallies->key, group);
	if (tallies->all.count >= KES_TALLY_NAMES_MAX &&
	    !kes_intern_find(&tallies->keys, kes_buf_str(&tallies->key), &index)) {
		tallies->key.size = 0;
		name = kes_str_of("(other names)");
		group = kes_str_of("");
	}
	if (tallies->analysis.failed || tallies->key.failed ||
	    !kes_intern_add(&tallies->keys, kes_buf_str(&tallies->key), &index) ||
	    (index == tallies->all.count &&
	     !KES_VEC_PUSH(&tallies->all, (struct kes_tally){ .name = kes_pool_text(&tallies->names, name),
							      .group = kes_pool_text(&tallies->names, group),
							      .values = { 0 } })) ||
	    tallies->names.failed) {
		tallies->analysis.failed = true;
		return NULL;
	}
	tallies->all.at[index].count++;
	return &tallies->all.at[index];
}

void kes_tallies_add_time(struct kes_tallies *tallies, struct kes_tally *tally, struct kes_moment moment,
			  uint64_t ns)
{
	if (ns >= tally->timing.longest_ns)
		tally->moment = moment;
	kes_timing_add(&tally->timing, moment.from, ns);
	if (tallies->analysis.keeps_details)
		tallies->analysis.failed |= !kes_distribution_add(&tally->durations, ns);
}

void kes_tallies_time(struct kes_tallies *tallies, const char *event, struct kes_str name,
		      struct kes_str group, struct kes_moment moment, uint64_t ns)
{
	struct kes_tally *tally = kes_tallies_count(tallies, name, group);
	if (!tally)
		return;
	tally->event = event;
	kes_tallies_add_time(tallies, tally, moment, ns);
}

void kes_tallies_add_rows(void *state)
{
	const struct kes_tallies *tallies = state;
	for (size_t i = 0; i < tallies->all.count; i++) {
		const struct kes_tally *tally = &tallies->all.at[i];
		const struct kes_timing *timing = &tally->timing;
		const uint64_t all_ns = kes_timeline_recorded_ns(tallies->analysis.timeline, tally->event);
		const bool is_timed = timing->total_ns || timing->longest_from;
		const struct kes_row row = {
			.rank = is_timed ? timing->total_ns : tally->count,
			.moment = tally->moment,
			.durations = &tally->durations,
			.cells = { kes_text_cell(tally->name), kes_text_cell_unless_empty(tally->group),
				   kes_number_cell(tally->count),
				   kes_number_cell_if(is_timed, timing->total_ns),
				   kes_percent_cell(timing->total_ns, is_timed ? all_ns : 0),
				   kes_number_cell_if(is_timed, timing->longest_ns),
				   kes_number_cell_if(is_timed, timing->longest_from) }
		};
		kes_table_add(tallies->analysis.tables[0], &row);
	}
}

void kes_tallies_free(void *state)
{
	struct kes_tallies *tallies = state;
	for (size_t i = 0; i < tallies->all.count; i++)
		kes_distribution_free(&tallies->all.at[i].durations);
	KES_VEC_FREE(&tallies->all);
	kes_intern_free(&tallies->keys);
	kes_pool_free(&tallies->names);
	kes_buf_free(&tallies->key);
}
