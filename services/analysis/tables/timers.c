/* Whose timers fire, and how many of them on an idle CPU? A timer's owner is the last task to have started
 * it. */
#include "analysis/analysis.h"

enum {
	// The owners of timers that have not been started again are dropped once there are so many.
	TIMERS_MIN = 4096
};

struct owned_timer {
	uint64_t address;
	const char *owner;  // null for the kernel
	bool is_armed, is_wanted;
};

struct timer_sum {
	const char *owner;
	uint64_t function, session_ns;
	uint64_t count, idle_count;
	struct kes_moment first;
};

struct timers {
	struct kes_analysis analysis;
	struct kes_map index;
	KES_VEC(struct owned_timer) all;
	size_t kept;
	struct kes_intern keys;
	KES_VEC(struct timer_sum) sums;
	KES_VEC(bool) was_idle;  // each CPU, before its present task
};

/* One that an interrupt starts, as its own function may, keeps its owner. */
static void take_start(struct timers *timers, const struct kes_timeline_record *event)
{
	const struct kes_record *record = event->record;
	const uint64_t address = kes_known_number(event->known, record, 0);
	if (timers->all.count >= 2 * timers->kept + TIMERS_MIN) {
		KES_MAP_KEEP_IF(&timers->index, &timers->all, address, timer, timer->is_armed);
		timers->kept = timers->all.count;
	}
	struct owned_timer *timer = KES_MAP_ITEM(&timers->index, &timers->all, address,
						 (struct owned_timer){ .address = address });
	timers->analysis.failed |= !timer;
	if (!timer)
		return;
	timer->is_armed = true;
	if (kes_record_context(record))
		return;
	timer->owner = record->pid
			       ? kes_timeline_task(timers->analysis.timeline, record->pid, record->time)->name
			       : NULL;
	timer->is_wanted = kes_timeline_wants_task(timers->analysis.timeline, record->pid, record->time);
}

/* Null if its start was not seen. */
static const struct owned_timer *disarm(struct timers *timers, const struct kes_timeline_record *event)
{
	size_t index;
	if (!kes_map_get(&timers->index, kes_known_number(event->known, event->record, 0), &index))
		return NULL;
	timers->all.at[index].is_armed = false;
	return &timers->all.at[index];
}

/* On a real-time kernel, most timers expire in a thread. */
static bool is_on_idle_cpu(const struct timers *timers, const struct kes_record *record)
{
	return !record->pid ||
	       (record->cpu < timers->was_idle.count && timers->was_idle.at[record->cpu] &&
		kes_timeline_serves_interrupts(timers->analysis.timeline, record->pid, record->time));
}

static void take_switch(struct timers *timers, const struct kes_timeline_record *event)
{
	bool *was_idle = event->record->cpu < KES_CPUS_MAX
				 ? KES_VEC_AT_GROWN(&timers->was_idle, event->record->cpu)
				 : NULL;
	timers->analysis.failed |= !was_idle && event->record->cpu < KES_CPUS_MAX;
	if (was_idle)
		*was_idle = !kes_known_number(event->known, event->record, KES_PREV_PID);
}

static void take_expiry(struct timers *timers, const struct kes_timeline_record *event, size_t function_field)
{
	const struct kes_record *record = event->record;
	const struct owned_timer *timer = disarm(timers, event);
	const char *owner = timer ? timer->owner : NULL;
	const uint64_t function = event->known->fields[function_field]
					  ? kes_known_number(event->known, record, function_field)
					  : 0;
	if (!kes_timeline_wants_cpu(timers->analysis.timeline, record->cpu) ||
	    (owner ? !timer->is_wanted
		   : kes_filter_chooses_tasks(kes_timeline_filter(timers->analysis.timeline))))
		return;
	struct timer_sum *sum =
		KES_INTERN_ITEM(&timers->keys, &timers->sums, KES_KEY_OF((uintptr_t)owner, function),
				(struct timer_sum){ owner, function, record->session_ns, 0, 0,
						    kes_moment_of_cpu(record->cpu, record->time, 0) });
	timers->analysis.failed |= !sum;
	if (!sum)
		return;
	sum->count++;
	sum->idle_count += is_on_idle_cpu(timers, record);
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	const enum kes_known_type type = taken->known->type;
	if (type == KES_KNOWN_TIMER_START || type == KES_KNOWN_WHEEL_START)
		take_start(state, taken);
	else if (type == KES_KNOWN_SWITCH)
		take_switch(state, taken);
	else if (type == KES_KNOWN_TIMER_CANCEL)
		disarm(state, taken);
	else if (type == KES_KNOWN_TIMER_ENTRY || type == KES_KNOWN_WHEEL_ENTRY)
		take_expiry(state, taken, type == KES_KNOWN_TIMER_ENTRY ? 2 : 1);
}

/* With only some tasks recorded, most timers expire unseen. */
static void finish(void *state)
{
	struct timers *timers = state;
	const struct kes_timeline *timeline = timers->analysis.timeline;
	struct kes_resolver *resolver =
		kes_capture_resolver(kes_reader_capture(kes_timeline_reader(timeline)));
	const uint64_t duration_ns = kes_timeline_recorded_ns(timeline, "hrtimer_expire_entry");
	for (size_t i = 0;
	     i < timers->sums.count && duration_ns && !kes_timeline_coverage(timeline)->chooses_tasks; i++) {
		const struct timer_sum *sum = &timers->sums.at[i];
		struct kes_symbol symbol;
		const bool is_named = kes_resolver_name(resolver, sum->function, sum->session_ns, &symbol);
		const struct kes_row row = {
			.rank = sum->count,
			.is_notable = kes_timeline_is_mostly_idle(timeline),
			.moment = sum->first,
			.cells = { kes_rate_cell(sum->count, duration_ns), kes_number_cell(sum->count),
				   kes_number_cell(sum->idle_count), kes_text_cell(sum->owner),
				   kes_text_cell(is_named ? symbol.name : NULL) }
		};
		kes_table_add(timers->analysis.tables[0], &row);
	}
}

static void free_state(void *state)
{
	struct timers *timers = state;
	kes_map_free(&timers->index);
	KES_VEC_FREE(&timers->all);
	kes_intern_free(&timers->keys);
	KES_VEC_FREE(&timers->sums);
	KES_VEC_FREE(&timers->was_idle);
}

static const struct kes_column columns[] = {
	{ "per_second", "a second", KES_COLUMN_REAL, KES_ROLE_DETAIL },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "idle_count", "on an idle CPU", KES_COLUMN_COUNT, KES_ROLE_AMOUNT },
	{ "comm", "started by", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "function", "calls", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_timers = {
	.layouts = { { "timers", "Timers that fired", columns, KES_SCREEN_ONLY_NOTABLE } },
	.state_size = sizeof(struct timers),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
