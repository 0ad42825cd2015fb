/* How late was the kernel's own test timer, by the tracer timerlat? */
#include "analysis/analysis.h"
#include "analysis/distribution.h"
#include "capture/print/event_text.h"

static const char *const contexts[] = { "irq", "thread", "user-ret" };

struct latencies {
	struct kes_distribution times;
	uint64_t worst_time;
};

struct timer_latencies {
	struct kes_analysis analysis;
	KES_VEC(struct latencies) all;  // by CPU, and then by context
};

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct timer_latencies *latencies = state;
	const struct kes_record *record = taken->record;
	if (record->type != KES_RECORD_EVENT || record->kind->role != KES_ROLE_TIMERLAT ||
	    record->cpu >= KES_CPUS_MAX || !kes_timeline_wants_cpu(latencies->analysis.timeline, record->cpu))
		return;
	const uint64_t context = kes_event_number(&record->event, "context"),
		       ns = kes_event_number(&record->event, "timer_latency");
	if (context >= KES_COUNT(contexts))
		return;
	struct latencies *own =
		KES_VEC_AT_GROWN(&latencies->all, record->cpu * KES_COUNT(contexts) + (size_t)context);
	if (own && ns >= own->times.worst)
		own->worst_time = record->time;
	latencies->analysis.failed |= !own || !kes_distribution_add(&own->times, ns);
}

static void finish(void *state)
{
	struct timer_latencies *latencies = state;
	for (size_t i = 0; i < latencies->all.count; i++) {
		struct kes_distribution *times = &latencies->all.at[i].times;
		const uint64_t worst_time = latencies->all.at[i].worst_time;
		const uint64_t due = worst_time - KES_MIN(times->worst, worst_time);
		const struct kes_row row = { .rank = times->worst,
					     .moment = kes_moment_of_cpu((uint32_t)(i / KES_COUNT(contexts)),
									 due, worst_time - due),
					     .durations = times,
					     .cells = {
						     kes_number_cell(i / KES_COUNT(contexts)),
						     kes_text_cell(contexts[i % KES_COUNT(contexts)]),
						     kes_number_cell(times->count),
						     kes_number_cell(kes_distribution_percentile(times, 50)),
						     kes_number_cell(kes_distribution_percentile(times, 99)),
						     kes_number_cell(times->worst), kes_number_cell(due) } };
		if (times->count)
			kes_table_add(latencies->analysis.tables[0], &row);
	}
}

static void free_state(void *state)
{
	struct timer_latencies *latencies = state;
	for (size_t i = 0; i < latencies->all.count; i++)
		kes_distribution_free(&latencies->all.at[i].times);
	KES_VEC_FREE(&latencies->all);
}

static const struct kes_column columns[] = {
	{ "cpu", "CPU", KES_COLUMN_COUNT, KES_ROLE_KEY },
	{ "context", "seen in", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "median_ns", "median", KES_COLUMN_DURATION, KES_ROLE_TYPICAL },
	{ "p99_ns", "99%", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "worst_ns", "worst", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "worst_from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_timer_latencies = {
	.layouts = { { "timer_latencies", "Timer latency, by timerlat", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct timer_latencies),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
