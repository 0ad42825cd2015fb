/* For how long was each CPU in each idle state, and at each frequency? */
#include "analysis/analysis.h"

enum level_kind {
	IDLE_STATE,
	FREQUENCY,
	LEVEL_KINDS
};

/* What a CPU is at. */
struct level {
	bool is_known;
	uint32_t value;
	uint64_t since;
};

struct level_sum {
	enum level_kind kind;
	uint32_t cpu, value;
	uint64_t count, ns;
	struct kes_moment longest;
};

struct cpu_levels {
	struct level of[LEVEL_KINDS];
};

struct power_states {
	struct kes_analysis analysis;
	KES_VEC(struct cpu_levels) cpus;
	struct kes_intern keys;
	KES_VEC(struct level_sum) sums;
};

/* Any CPU may report another's frequency, so a loss anywhere hides a change. */
static void end_level(struct power_states *states, enum level_kind kind, uint32_t cpu, uint64_t time)
{
	const struct kes_timeline *timeline = states->analysis.timeline;
	const struct level *level = &states->cpus.at[cpu].of[kind];
	if (!level->is_known || time < level->since || !kes_timeline_wants_cpu(timeline, cpu) ||
	    !kes_coverage_is_no_loss_since(kes_timeline_coverage(timeline), level->since))
		return;
	struct level_sum *sum =
		KES_INTERN_ITEM(&states->keys, &states->sums, KES_KEY_OF(kind, cpu, level->value),
				(struct level_sum){ .kind = kind, .cpu = cpu, .value = level->value });
	states->analysis.failed |= !sum;
	if (!sum)
		return;
	sum->count++;
	kes_moment_keep_longer(&sum->longest, kes_moment_of_cpu(cpu, level->since, time - level->since));
	sum->ns += time - level->since;
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct power_states *states = state;
	const struct kes_known_event *known = taken->known;
	if (known->type != KES_KNOWN_IDLE && known->type != KES_KNOWN_FREQUENCY)
		return;
	const enum level_kind kind = known->type == KES_KNOWN_IDLE ? IDLE_STATE : FREQUENCY;
	const uint32_t value = (uint32_t)kes_known_number(known, taken->record, 0),
		       cpu = (uint32_t)kes_known_number(known, taken->record, 1);
	if (cpu >= KES_CPUS_MAX)
		return;
	if (!KES_VEC_AT_GROWN(&states->cpus, cpu)) {
		states->analysis.failed = true;
		return;
	}
	end_level(states, kind, cpu, taken->record->time);
	// The state -1 is the end of idling.
	states->cpus.at[cpu].of[kind] = (struct level){ value != UINT32_MAX, value, taken->record->time };
}

static void finish(void *state)
{
	struct power_states *states = state;
	const struct kes_timeline *timeline = states->analysis.timeline;
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	if (kes_timeline_coverage(timeline)->chooses_tasks)
		return;
	for (uint32_t cpu = 0; cpu < states->cpus.count; cpu++)
		for (enum level_kind kind = 0; kind < LEVEL_KINDS; kind++)
			end_level(states, kind, cpu, totals->last_time);
	for (size_t i = 0; i < states->sums.count; i++) {
		const struct level_sum *sum = &states->sums.at[i];
		const uint64_t all_ns = kes_timeline_recorded_ns(
			timeline, sum->kind == IDLE_STATE ? "cpu_idle" : "cpu_frequency");
		const struct kes_row row = {
			.rank = sum->ns,
			.moment = sum->longest,
			.cells = { kes_number_cell(sum->cpu), kes_number_cell(sum->value),
				   kes_number_cell(sum->count), kes_number_cell(sum->ns),
				   kes_percent_cell(sum->ns, all_ns), kes_number_cell(sum->ns / sum->count) }
		};
		kes_table_add(states->analysis.tables[sum->kind], &row);
	}
}

static void free_state(void *state)
{
	struct power_states *states = state;
	KES_VEC_FREE(&states->cpus);
	kes_intern_free(&states->keys);
	KES_VEC_FREE(&states->sums);
}

#define COLUMNS(key, title)                                                                                  \
	{                                                                                                    \
		{ "cpu", "CPU", KES_COLUMN_COUNT, KES_ROLE_DETAIL },                                         \
			{ key, title, KES_COLUMN_COUNT, KES_ROLE_NAME },                                     \
			{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },                             \
			{ "total_ns", "time", KES_COLUMN_DURATION, KES_ROLE_AMOUNT },                        \
			{ "percent", "of the trace", KES_COLUMN_BAR, KES_ROLE_DETAIL },                      \
			{ "mean_ns", "mean", KES_COLUMN_DURATION, KES_ROLE_DETAIL },                         \
		{                                                                                            \
			0                                                                                    \
		}                                                                                            \
	}

static const struct kes_column idle_columns[] = COLUMNS("state", "state"),
			       frequency_columns[] = COLUMNS("khz", "kHz");

const struct kes_analysis_type kes_analysis_power_states = {
	.layouts = { [IDLE_STATE] = { "idle_states", "Idle states", idle_columns, KES_SCREEN_TOP },
		     [FREQUENCY] = { "frequencies", "Frequencies", frequency_columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct power_states),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
