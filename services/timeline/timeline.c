#include "timeline/timeline.h"

#include "timeline/heaps.h"
#include "timeline/locks.h"
#include "timeline/record_stacks.h"
#include "timeline/sampling.h"
#include "timeline/slices.h"
#include "timeline/syscall_times.h"

struct kes_timeline {
	struct kes_timeline_options options;
	struct kes_reader *reader;
	struct kes_coverage coverage;
	struct kes_observers observers;
	struct kes_known_events known_events;
	struct kes_schedule *schedule;
	struct kes_slices *slices;
	struct kes_stacks *stacks;
	struct kes_record_stacks record_stacks;
	struct kes_sampling sampling;
	struct kes_timers timers;
	struct kes_syscall_times syscalls;
	struct kes_locks *locks;
	struct kes_heaps *heaps;

	struct kes_totals totals;
	struct kes_timeline_findings findings;
	uint32_t cpu_count;
	uint64_t busy_ns, idle_ns;  // of all CPUs. The agent's time is neither
	uint64_t breaks_taken;
	uint64_t last_kernel_time;   // other sources can end later
	struct kes_record last_gap;  // one that outlasts the window, cut to it
	bool has_facts, is_finished;
	bool failed;  // memory ran out
};

int kes_timeline_open_reader(struct kes_capture *capture, const struct kes_filter *filter,
			     struct kes_reader_options options, struct kes_reader **out,
			     struct kes_error *err)
{
	const struct kes_facts *facts = kes_capture_facts(capture);
	options.from = filter->from;
	options.to = filter->to;
	// A sleep that is under way within the window may have begun at any time before it.
	options.wants_all_events = true;
	options.marks_damage = true;
	// An excerpt's CPUs begin at different times, which is as if the later ones had lost events.
	if (facts->excerpt.earlier_bytes)
		options.no_loss_since = kes_facts_record_time(facts, facts->excerpt.whole_since_ns);
	return kes_reader_open(capture, &options, out, err);
}

static bool needs_thread(const void *context, uint32_t pid)
{
	const struct kes_timeline *timeline = context;
	return kes_slices_are_open_in(timeline->slices, pid);
}

static void note_unknown(void *context, const struct kes_unknown *span)
{
	struct kes_timeline *timeline = context;
	struct kes_timeline_findings *findings = &timeline->findings;
	const uint64_t from = KES_MAX(span->from, timeline->totals.first_time);
	if (span->kind == KES_UNKNOWN_SAMPLES || from >= span->to ||
	    !kes_timeline_wants_task(timeline, span->pid, span->to))
		return;
	findings->longest_left_out_ns = KES_MAX(findings->longest_left_out_ns, span->to - from);
	findings->unknown_slices_ns += span->kind == KES_UNKNOWN_SLICES ? span->to - from : 0;
}

static void note_span(void *context, const struct kes_span *span)
{
	struct kes_timeline *timeline = context;
	if (span->kind == KES_SPAN_RUNNING && !span->pid)
		timeline->idle_ns += span->to - span->from;
	else if (span->kind == KES_SPAN_RUNNING && !kes_timeline_is_agent(timeline, span->pid, span->to))
		timeline->busy_ns += span->to - span->from;
	if (span->kind != KES_SPAN_BLOCKED)
		return;
	kes_syscall_times_take_span(&timeline->syscalls, span);
	if (kes_timeline_wants(timeline, span->cpu, span->pid, span->since))
		kes_locks_take_sleep(timeline->locks, span);
}

static void note_heap(void *context, const struct kes_heap_usage *heap)
{
	struct kes_timeline *timeline = context;
	struct kes_heap_findings *findings = &timeline->findings.heaps;
	if (!kes_timeline_wants_task(timeline, heap->task.pid, heap->task.time))
		return;
	findings->count++;
	findings->joined_late += !heap->total.is_from_start;
	findings->sites += heap->site_count;
	findings->lost_bytes += heap->total.lost_bytes;
	findings->lost_calls += heap->total.lost_calls;
	findings->excess_bytes += heap->excess_bytes;
	for (size_t i = 0; i < heap->site_count; i++)
		findings->remainder_bytes +=
			heap->sites[i].is_remainder ? heap->sites[i].figures.live_bytes : 0;
}

static uint32_t stack_of_site(void *context, const struct kes_record *record)
{
	return kes_record_stacks_of_site(context, record);
}

/* A live session's facts have come once its first record has. */
static void read_facts(struct kes_timeline *timeline)
{
	timeline->has_facts = true;
	timeline->coverage = kes_coverage_of(timeline->reader);
	kes_schedule_set_state_fault(timeline->schedule, kes_task_states_find_fault(&timeline->coverage));
	const Kestrace__Device *device = kes_facts_device(timeline->coverage.facts);
	timeline->cpu_count = device && device->cpus <= KES_CPUS_MAX ? device->cpus : 0;
}

int kes_timeline_new(struct kes_reader *reader, const struct kes_timeline_options *options,
		     struct kes_timeline **out, struct kes_error *err)
{
	const struct kes_facts *facts = kes_capture_facts(kes_reader_capture(reader));
	if (facts->clock_counts_ticks)
		return kes_fail(
			err, -ENOTSUP,
			"its clock, \"%s\", counts ticks, so nothing in it can be timed; `kestrace report` "
			"prints its events",
			facts->clock);
	KES_AUTO(timeline) struct kes_timeline *timeline = calloc(1, sizeof(*timeline));
	if (!timeline)
		return kes_fail_memory(err);
	timeline->options = *options;
	timeline->reader = reader;
	timeline->coverage = kes_coverage_of(reader);
	timeline->stacks = kes_stacks_new(reader);
	timeline->slices = kes_slices_new(&(struct kes_slices_setup){
		&timeline->coverage, &timeline->observers, timeline->stacks, options->wants_stacks });
	timeline->schedule = kes_schedule_new(&(struct kes_schedule_setup){
		&timeline->coverage, &timeline->observers, &timeline->known_events, &options->filter->from,
		options->wants_wakers, &timeline->timers, needs_thread, timeline });
	timeline->locks = kes_locks_new(
		&(struct kes_locks_setup){ &timeline->coverage, &timeline->observers, timeline->stacks });
	timeline->heaps = kes_heaps_new(&(struct kes_heaps_setup){ &timeline->coverage, &timeline->observers,
								   timeline->stacks, stack_of_site,
								   &timeline->record_stacks });
	timeline->syscalls = (struct kes_syscall_times){ .coverage = &timeline->coverage,
							 .observers = &timeline->observers,
							 .filter = options->filter };
	if (!timeline->stacks || !timeline->locks || !timeline->heaps || !timeline->slices ||
	    !timeline->schedule)
		return kes_fail_memory(err);
	timeline->sampling =
		(struct kes_sampling){ .coverage = &timeline->coverage, .observers = &timeline->observers };
	timeline->record_stacks = (struct kes_record_stacks){ .coverage = &timeline->coverage,
							      .filter = options->filter,
							      .stacks = timeline->stacks,
							      .schedule = timeline->schedule,
							      .findings = &timeline->findings };
	timeline->timers.coverage = &timeline->coverage;
	if (!kes_reader_is_live(reader))
		read_facts(timeline);
	KES_TRY(kes_timeline_observe(timeline,
				     &(struct kes_observer){ .on_span = note_span,
							     .on_unknown = note_unknown,
							     .on_heap = note_heap },
				     timeline, err));
	*out = KES_TAKE(timeline);
	return 0;
}

void kes_timeline_free(struct kes_timeline *timeline)
{
	if (timeline->schedule)
		kes_schedule_free(timeline->schedule);
	if (timeline->slices)
		kes_slices_free(timeline->slices);
	if (timeline->stacks)
		kes_stacks_free(timeline->stacks);
	kes_sampling_free(&timeline->sampling);
	if (timeline->locks)
		kes_locks_free(timeline->locks);
	if (timeline->heaps)
		kes_heaps_free(timeline->heaps);
	kes_syscall_times_free(&timeline->syscalls);
	kes_timers_free(&timeline->timers);
	KES_VEC_FREE(&timeline->observers.all);
	kes_record_stacks_free(&timeline->record_stacks);
	KES_VEC_FREE(&timeline->findings.user_stack_uses);
	kes_known_events_free(&timeline->known_events);
	free(timeline);
}

int kes_timeline_observe(struct kes_timeline *timeline, const struct kes_observer *observer, void *context,
			 struct kes_error *err)
{
	timeline->observers.want_switches |= observer->on_switch != NULL;
	return KES_VEC_PUSH(&timeline->observers.all, (struct kes_observer_entry){ *observer, context })
		       ? 0
		       : kes_fail_memory(err);
}

static void take_part_of_call(struct kes_timeline *timeline, const struct kes_record *record)
{
	const uint32_t stack = timeline->options.wants_stacks && record->event.part == KES_PART_ENTRY
				       ? kes_record_stacks_of_call(&timeline->record_stacks, record)
				       : 0;
	timeline->failed |= !kes_syscall_times_take(&timeline->syscalls, record, stack);
}

static void take_gap(struct kes_timeline *timeline, struct kes_timeline_record *gap)
{
	const struct kes_record *record = gap->record;
	timeline->failed |= !kes_schedule_take_gap(timeline->schedule, gap);
	kes_slices_take_gap(timeline->slices, record);
	kes_locks_forget_waiters(timeline->locks);
	kes_record_stacks_take_gap(&timeline->record_stacks, record);
}

static void take_ftrace(struct kes_timeline *timeline, struct kes_timeline_record *event)
{
	const struct kes_record *record = event->record;
	const enum kes_known_type type = event->known->type;
	if (record->cpu >= KES_CPUS_MAX || (record->kind && record->kind->is_exported_text))
		return;
	if (record->type == KES_RECORD_GAP) {
		take_gap(timeline, event);
		return;
	}
	if (record->is_untimed)
		return;
	if (!timeline->last_kernel_time && kes_reader_is_live(timeline->reader) &&
	    !timeline->coverage.facts->since_boot)
		timeline->coverage.first_event = record->time;
	if (timeline->options.wants_stacks && !record->is_copy) {
		if (type == KES_KNOWN_WAKING)
			event->waking_stack = kes_record_stacks_of_waking(&timeline->record_stacks, record);
		timeline->failed |= !kes_locks_take(timeline->locks, event);
	}
	timeline->failed |= !kes_schedule_take(timeline->schedule, event);
	if (record->is_copy)
		return;
	if (record->event.part)
		take_part_of_call(timeline, record);
	if (kes_known_is_of_timer(event->known))
		timeline->failed |= !kes_timers_take(&timeline->timers, event);
	if (type == KES_KNOWN_TIMER_ENTRY)
		kes_schedule_take_new_budget(timeline->schedule, event,
					     kes_timers_renewed_pid(&timeline->timers, record));
	if (timeline->options.wants_stacks)
		event->stack = kes_record_stacks_of_event(&timeline->record_stacks, event);
	if (type >= KES_KNOWN_WORK_START && timeline->findings.records)
		timeline->failed |= !kes_slices_take(timeline->slices, event);
	timeline->last_kernel_time = KES_MAX(timeline->last_kernel_time, record->time);
}

/* At the first record in the window. What the earlier events left under way counts from its start. */
static void begin_window(struct kes_timeline *timeline)
{
	timeline->sampling.from = timeline->totals.first_time =
		kes_reader_wanted_totals(timeline->reader).first_time;
	const struct kes_facts *facts = timeline->coverage.facts;
	if (kes_facts_have_boot(facts))
		timeline->sampling.from = KES_MAX(timeline->sampling.from,
						  kes_facts_record_time(facts, kes_facts_takeover_ns(facts)));
	if (timeline->last_kernel_time) {
		timeline->last_kernel_time = timeline->options.filter->from;
		kes_schedule_begin_window(timeline->schedule);
	}
	timeline->observers.active = timeline->observers.all.count;
}

/* An untimed event is taken for one that the timeline does not know, so that it is only counted and shown. */
static struct kes_timeline_record with_known_event(struct kes_timeline *timeline,
						   const struct kes_record *record)
{
	const uint64_t gap_from =
		kes_record_is_gap(record) ? KES_MAX(record->gap.from, timeline->totals.first_time) : 0;
	struct kes_timeline_record taken = { .record = record,
					     .known = kes_known_event_of(&timeline->known_events,
									 record->is_untimed ? NULL
											    : record->kind),
					     .gap_from = KES_MIN(gap_from, record->time) };
	if (kes_known_may_be_marker(taken.known))
		taken.marker = kes_known_events_marker(&timeline->known_events,
						       kes_reader_capture(timeline->reader), record);
	return taken;
}

/* Ends all that is under way, if the last record has shown a break that begins by the window's end. */
static void take_breaks(struct kes_timeline *timeline)
{
	const struct kes_breaks *breaks = kes_reader_breaks(timeline->reader);
	if (breaks->count == timeline->breaks_taken || breaks->last.from > timeline->options.filter->to)
		return;
	timeline->breaks_taken = breaks->count;
	kes_schedule_take_break(timeline->schedule, &breaks->last);
	kes_sampling_take_break(&timeline->sampling);
	for (size_t stream = 0; kes_reader_stream(timeline->reader, stream, &(struct kes_stream_totals){ 0 });
	     stream++)
		kes_slices_take_gap(timeline->slices, &(struct kes_record){ .stream = stream });
}

static void take(struct kes_timeline *timeline, const struct kes_record *record)
{
	// A log may reach back to before the events, so its lines do not begin the window.
	if (record->kind && kes_kind_is_of_log(record->kind)) {
		struct kes_timeline_record line = with_known_event(timeline, record);
		const size_t active = timeline->observers.active;
		timeline->observers.active = timeline->observers.all.count;
		KES_NOTIFY(&timeline->observers, on_record, &line);
		timeline->observers.active = active;
		return;
	}
	if (!timeline->findings.records++)
		begin_window(timeline);
	take_breaks(timeline);
	const struct kes_breaks *breaks = kes_reader_breaks(timeline->reader);
	timeline->findings.untimed += record->is_untimed && breaks->last.cause == KES_BREAK_CLOCK_STEP;
	if (record->cpu < KES_CPUS_MAX)
		timeline->cpu_count = KES_MAX(timeline->cpu_count, record->cpu + 1);
	struct kes_timeline_record taken = with_known_event(timeline, record);
	if (record->type == KES_RECORD_SAMPLE || record->type == KES_RECORD_SAMPLE_GAP)
		timeline->failed |= !kes_sampling_take(&timeline->sampling, record);
	if (record->type == KES_RECORD_SAMPLE)
		taken.stack = kes_record_stacks_of_sample(&timeline->record_stacks, record);
	else if (record->type == KES_RECORD_FAULT || record->type == KES_RECORD_FAULT_GAP)
		taken.stack = kes_record_stacks_of_fault(&timeline->record_stacks, record);
	else if (kes_record_is_of_heap(record))
		timeline->failed |= !kes_heaps_take(timeline->heaps, record, timeline->totals.first_time);
	else if (kes_record_is_ftrace(record))
		take_ftrace(timeline, &taken);
	else if (record->type == KES_RECORD_COUNTER)
		timeline->failed |=
			!kes_heaps_take_counter(timeline->heaps, record, timeline->totals.first_time);
	if (!record->is_copy)
		KES_NOTIFY(&timeline->observers, on_record, &taken);
}

/*
 * A gap has the time of its end, so one past the window may have begun within it. Any other event there shows
 * that the kernel's events were still being recorded.
 */
static const struct kes_record *cut_to_end(struct kes_timeline *timeline, const struct kes_record *record)
{
	const uint64_t to = timeline->options.filter->to;
	if (kes_record_is_ftrace(record) && timeline->last_kernel_time)
		timeline->last_kernel_time = to;
	if (!kes_record_is_gap(record) || record->gap.from >= to)
		return NULL;
	if (record->type == KES_RECORD_SAMPLE_GAP)
		timeline->failed |= !kes_sampling_take(&timeline->sampling, record);
	if (record->type != KES_RECORD_GAP || !timeline->findings.records)
		return NULL;
	timeline->last_gap = *record;
	timeline->last_gap.time = to;
	return &timeline->last_gap;
}

static void take_earlier_counter(struct kes_timeline *timeline, const struct kes_record *record)
{
	timeline->failed |= !kes_heaps_take_counter(timeline->heaps, record, timeline->options.filter->from);
	for (size_t i = 0; i < timeline->observers.all.count; i++) {
		const struct kes_observer_entry *observer = &timeline->observers.all.at[i];
		if (observer->calls.on_earlier_counter)
			observer->calls.on_earlier_counter(observer->context, record);
	}
}

/*
 * Null if @record is outside the window. The kernel's events and the heaps' records before it update the
 * state, but the observers are told only of counters.
 */
static const struct kes_record *in_window(struct kes_timeline *timeline, const struct kes_record *record)
{
	const struct kes_filter *filter = timeline->options.filter;
	if (!timeline->has_facts)
		read_facts(timeline);
	if (kes_filter_has_time(filter, record->time))
		return record;
	take_breaks(timeline);
	if (kes_record_is_of_heap(record))
		timeline->failed |=
			!(record->time > filter->to ? kes_heaps_take_later
						    : kes_heaps_take_earlier)(timeline->heaps, record);
	if (record->time > filter->to)
		return cut_to_end(timeline, record);
	if (record->type == KES_RECORD_COUNTER)
		take_earlier_counter(timeline, record);
	if (!timeline->findings.records && kes_record_is_ftrace(record)) {
		struct kes_timeline_record early = with_known_event(timeline, record);
		take_ftrace(timeline, &early);
	}
	return NULL;
}

/* Until when the kernel's events were recorded, within the window. */
static uint64_t kernel_end(const struct kes_timeline *timeline)
{
	const struct kes_facts *facts = timeline->coverage.facts;
	if (kes_reader_is_live(timeline->reader) && !facts->has_ended && timeline->last_kernel_time &&
	    !kes_coverage_is_damaged(&timeline->coverage))
		return KES_MAX(timeline->last_kernel_time, timeline->totals.last_time);
	const bool has_end = facts->end_ns && kes_coverage_quiet_since(&timeline->coverage) != UINT64_MAX;
	const uint64_t end = has_end ? kes_facts_record_time(facts, facts->end_ns) : 0;
	return KES_MAX(timeline->last_kernel_time, KES_MIN(end, timeline->totals.last_time));
}

static int check_memory(const struct kes_timeline *timeline, struct kes_error *err)
{
	return timeline->failed || timeline->record_stacks.failed || kes_stacks_have_failed(timeline->stacks)
		       ? kes_fail_memory(err)
		       : 0;
}

int kes_timeline_finish(struct kes_timeline *timeline, struct kes_error *err)
{
	const bool is_live = kes_reader_is_live(timeline->reader);
	if (!timeline->has_facts)
		read_facts(timeline);
	// Runs and sleeps go on through a window in which nothing happens.
	if (is_live && !timeline->findings.records)
		begin_window(timeline);
	timeline->is_finished = true;
	timeline->totals = kes_reader_wanted_totals(timeline->reader);
	const uint64_t end = kernel_end(timeline);
	kes_schedule_finish(timeline->schedule, end);
	kes_syscall_times_finish(&timeline->syscalls, end);
	kes_locks_forget_waiters(timeline->locks);
	kes_slices_finish(timeline->slices, timeline->schedule, end);
	kes_sampling_finish(&timeline->sampling, timeline->totals.last_time);
	timeline->failed |=
		!kes_heaps_finish(timeline->heaps, timeline->totals.first_time, timeline->totals.last_time);
	timeline->findings.left_out = kes_schedule_totals(timeline->schedule)->cut_by_gaps +
				      kes_slices_cut_by_gaps(timeline->slices);
	KES_TRY(check_memory(timeline, err));
	if (timeline->findings.records || is_live)
		return 0;
	struct kes_totals whole;
	KES_TRY(kes_capture_totals(kes_reader_capture(timeline->reader), &whole, err));
	if (!whole.events && !whole.samples)
		return 0;
	return kes_fail(err, -ERANGE,
			"nothing lies between --from and --to; the timestamps run from %.6f to %.6f",
			(double)whole.first_time / 1e9, (double)whole.last_time / 1e9);
}

int kes_timeline_take(struct kes_timeline *timeline, const struct kes_record *record, struct kes_error *err)
{
	if ((record = in_window(timeline, record)))
		take(timeline, record);
	return check_memory(timeline, err);
}

int kes_timeline_step(struct kes_timeline *timeline, struct kes_error *err)
{
	const struct kes_record *record;
	int result;
	while ((result = kes_reader_next(timeline->reader, &record, err)) > 0 &&
	       !(record = in_window(timeline, record)))
		;
	KES_TRY(result);
	if (result)
		take(timeline, record);
	else if (kes_reader_has_all(timeline->reader) && !timeline->is_finished)
		KES_TRY(kes_timeline_finish(timeline, err));
	KES_TRY(check_memory(timeline, err));
	return result;
}

bool kes_timeline_is_finished(const struct kes_timeline *timeline)
{
	return timeline->is_finished;
}

int kes_timeline_run(struct kes_timeline *timeline, struct kes_error *err)
{
	int result;
	while ((result = kes_timeline_step(timeline, err)) > 0)
		;
	return result;
}

struct kes_reader *kes_timeline_reader(const struct kes_timeline *timeline)
{
	return timeline->reader;
}

const struct kes_filter *kes_timeline_filter(const struct kes_timeline *timeline)
{
	return timeline->options.filter;
}

const struct kes_coverage *kes_timeline_coverage(const struct kes_timeline *timeline)
{
	return &timeline->coverage;
}

const struct kes_schedule *kes_timeline_schedule(const struct kes_timeline *timeline)
{
	return timeline->schedule;
}

const struct kes_stack_tree *kes_timeline_stacks(const struct kes_timeline *timeline)
{
	return kes_stacks_tree(timeline->stacks);
}

uint32_t kes_timeline_add_call_site(const struct kes_timeline *timeline, uint64_t address,
				    uint64_t session_ns)
{
	const uint32_t callers = kes_stacks_missing(timeline->stacks, KES_ANY_TASK, 0, KES_NOT_TAKEN);
	return kes_stacks_push(timeline->stacks, callers,
			       kes_stacks_call_location(timeline->stacks, address, session_ns));
}

const struct kes_timeline_findings *kes_timeline_findings(const struct kes_timeline *timeline)
{
	return &timeline->findings;
}

const struct kes_totals *kes_timeline_totals(const struct kes_timeline *timeline)
{
	return &timeline->totals;
}

bool kes_timeline_has_samples(const struct kes_timeline *timeline)
{
	return timeline->sampling.samples;
}

bool kes_timeline_has_cpu_time(const struct kes_timeline *timeline)
{
	return kes_timeline_has_switches(timeline) ||
	       (kes_timeline_has_samples(timeline) && kes_coverage_sample_ns(&timeline->coverage));
}

bool kes_timeline_has_load(const struct kes_timeline *timeline)
{
	return kes_timeline_has_switches(timeline)
		       ? !timeline->coverage.chooses_tasks
		       : kes_timeline_has_samples(timeline) &&
				 kes_coverage_has_every_sample(&timeline->coverage);
}

bool kes_timeline_is_agent(const struct kes_timeline *timeline, uint32_t pid, uint64_t time)
{
	return strcmp(kes_timeline_task(timeline, pid, time)->name, KES_AGENT_COMM) == 0;
}

bool kes_timeline_serves_interrupts(const struct kes_timeline *timeline, uint32_t pid, uint64_t time)
{
	const struct kes_str name = kes_str_of(kes_timeline_task(timeline, pid, time)->name);
	return kes_str_starts(name, "irq/") || kes_str_starts(name, "ksoftirqd/") ||
	       kes_str_starts(name, "ktimers/");
}

bool kes_timeline_is_mostly_idle(const struct kes_timeline *timeline)
{
	return !timeline->coverage.chooses_tasks && timeline->busy_ns * 9 < timeline->idle_ns;
}

uint32_t kes_timeline_cpu_count(const struct kes_timeline *timeline)
{
	return timeline->cpu_count;
}

uint64_t kes_timeline_sampled_ns(const struct kes_timeline *timeline, uint32_t cpu)
{
	return kes_sampling_running_ns(&timeline->sampling, cpu, kes_timeline_recorded_ns(timeline, NULL));
}

uint64_t kes_timeline_known_ns(const struct kes_timeline *timeline, uint32_t cpu)
{
	if (kes_timeline_has_switches(timeline))
		return kes_schedule_known_ns(timeline->schedule, cpu);
	return kes_sampling_covered_ns(&timeline->sampling, cpu, kes_timeline_recorded_ns(timeline, NULL));
}

uint64_t kes_timeline_recorded_ns(const struct kes_timeline *timeline, const char *name)
{
	const struct kes_facts *facts = timeline->coverage.facts;
	const struct kes_totals *totals = &timeline->totals;
	if (!kes_facts_have_boot(facts) || (name && !kes_coverage_begins_late(&timeline->coverage, name)))
		return totals->duration_ns;
	const uint64_t from =
		KES_MAX(totals->first_time, kes_facts_record_time(facts, kes_facts_takeover_ns(facts)));
	return totals->last_time - KES_MIN(from, totals->last_time);
}

const struct kes_task *kes_timeline_task(const struct kes_timeline *timeline, uint32_t pid, uint64_t time)
{
	static const struct kes_task unknown = { .name = "<not known>" };
	if (pid == KES_UNKNOWN_PID)
		return &unknown;
	return kes_tasks_find(kes_reader_tasks(timeline->reader), pid,
			      kes_facts_session_ns(timeline->coverage.facts, time));
}

bool kes_timeline_wants_task(const struct kes_timeline *timeline, uint32_t pid, uint64_t time)
{
	return kes_filter_has_task(timeline->options.filter, kes_reader_tasks(timeline->reader), pid,
				   kes_facts_session_ns(timeline->coverage.facts, time));
}

bool kes_timeline_wants_cpu(const struct kes_timeline *timeline, uint32_t cpu)
{
	return kes_filter_has_cpu(timeline->options.filter, cpu);
}

bool kes_timeline_wants(const struct kes_timeline *timeline, uint32_t cpu, uint32_t pid, uint64_t time)
{
	return kes_timeline_wants_cpu(timeline, cpu) && kes_timeline_wants_task(timeline, pid, time);
}
