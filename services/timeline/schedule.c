#include "timeline/schedule.h"

#include "timeline/interrupts.h"
#include "timeline/past_runs.h"

enum {
	// Dead threads are dropped once there are so many, and they are half of all.
	DEATHS_MIN = 4096,
	// With the clock `local`, two CPUs' events that are this close may be in the wrong order.
	SKEW_MAX_NS = 1000000,
};

struct cpu {
	bool is_known;   // who runs
	bool is_guess;   // that comes from an event's pid, and not from a switch
	bool has_begun;  // it has had an event or a gap since the session's start, or since the last break
	bool has_lost_task;  // the task of its run has since been switched to on another CPU
	struct kes_run run;  // its end is when its task was last seen
	uint32_t shown;      // the task that the observers were last told runs here
	uint64_t lost_from;  // of a gap that they have yet to be told of, since no switch had come; or 0
	uint64_t known_ns;
	struct kes_cpu_interrupts interrupts;
	uint64_t interrupts_before_ns;  // their time before that run
	struct kes_past_runs past;
};

struct thread {
	enum kes_span_kind kind;
	uint64_t since;
	uint32_t pid, cpu;
	int32_t priority;
	enum kes_known_type woken_by;
	uint64_t ran_unwoken_at;  // the start of its last run, if no wake-up came before that; or 0
	bool is_dead;
	bool is_of_kernel;
	bool is_shown_unknown;
	bool has_missed_switch;
	bool was_seen_asleep;  // so its wake-up did make it wait
	bool was_woken_early;  // while it still ran
	bool has_late_wake;    // its wake-up may be that of its last run, and out of order
	char state;            // of its last sleep
	uint32_t stack;        // the same
	bool has_waker;
	struct kes_waker waker;
};

struct kes_schedule {
	struct kes_schedule_setup setup;
	struct kes_schedule_totals totals;
	uint32_t buffer;  // that the switches are taken from
	KES_VEC(struct cpu) cpus;
	struct kes_map index;
	KES_VEC(struct thread) threads;
	size_t deaths;  // since dead threads were last dropped
	bool failed;
};

struct kes_schedule *kes_schedule_new(const struct kes_schedule_setup *setup)
{
	struct kes_schedule *schedule = malloc(sizeof(*schedule));
	if (schedule)
		*schedule = (struct kes_schedule){ .setup = *setup };
	return schedule;
}

void kes_schedule_set_state_fault(struct kes_schedule *schedule, enum kes_state_fault fault)
{
	schedule->totals.state_fault = fault;
}

void kes_schedule_free(struct kes_schedule *schedule)
{
	for (size_t i = 0; i < schedule->cpus.count; i++)
		kes_past_runs_free(&schedule->cpus.at[i].past);
	KES_VEC_FREE(&schedule->cpus);
	KES_VEC_FREE(&schedule->threads);
	kes_map_free(&schedule->index);
	free(schedule);
}

/* It is valid until another is asked for. Null for the idle or an unknown task, and when memory is out. */
static struct thread *thread_of(struct kes_schedule *schedule, uint32_t pid)
{
	if (!pid || pid == KES_UNKNOWN_PID)
		return NULL;
	struct thread *thread = KES_MAP_ITEM(&schedule->index, &schedule->threads, pid,
					     (struct thread){ .pid = pid, .priority = KES_NO_PRIORITY });
	schedule->failed |= !thread;
	return thread;
}

static const struct thread *known_thread(const struct kes_schedule *schedule, uint32_t pid)
{
	size_t index;
	return kes_map_get(&schedule->index, pid, &index) ? &schedule->threads.at[index] : NULL;
}

static uint32_t covered(struct kes_schedule *schedule, uint32_t pid, const struct kes_record *record)
{
	const struct kes_coverage *coverage = schedule->setup.coverage;
	if (!coverage->chooses_tasks)
		return pid;
	const struct thread *thread = coverage->lacks_task_list ? known_thread(schedule, pid) : NULL;
	return !(thread && thread->has_missed_switch) &&
			       kes_coverage_has_task(coverage, pid, record->session_ns)
		       ? pid
		       : KES_UNKNOWN_PID;
}

static void tell_switch(struct kes_schedule *schedule, const struct kes_switch *change)
{
	schedule->cpus.at[change->cpu].shown = change->next;
	if (change->prev != change->next)
		KES_NOTIFY(schedule->setup.observers, on_switch, change);
}

/* Tells of a switch that no event shows, from the task that was told of last. */
static void show(struct kes_schedule *schedule, uint32_t number, uint64_t time, struct kes_task_ref next,
		 char state)
{
	const struct cpu *cpu = &schedule->cpus.at[number];
	const int32_t priority = cpu->shown == cpu->run.pid ? cpu->run.priority : KES_NO_PRIORITY;
	tell_switch(schedule, &(struct kes_switch){ NULL, time, number, cpu->shown, next.pid, priority,
						    next.priority, state });
}

static void show_unknown(struct kes_schedule *schedule, uint32_t number, uint64_t time)
{
	show(schedule, number, time, (struct kes_task_ref){ KES_UNKNOWN_PID, KES_NO_PRIORITY, 0 },
	     KES_UNKNOWN_STATE);
}

/* Gives up on the thread's time since it was last seen. */
static void leave_out(struct kes_schedule *schedule, struct thread *thread, uint64_t time)
{
	// A thread that had not been seen did nothing before the first loss.
	const struct kes_coverage *coverage = schedule->setup.coverage;
	const uint64_t since = KES_MAX(thread->since ? thread->since : schedule->totals.lost_from,
				       kes_coverage_birth_of(coverage, thread->pid, time));
	if (thread->kind <= KES_SPAN_RUNNING && !coverage->lacks_cpus &&
	    kes_coverage_is_no_loss_since(coverage, since))
		return;
	const struct kes_unknown span = { KES_UNKNOWN_THREAD, thread->pid, thread->cpu,
					  KES_MAX(since, *schedule->setup.from), time };
	schedule->totals.cut_by_gaps += thread->kind > KES_SPAN_RUNNING;
	thread->stack = 0;
	if (since && span.from < span.to && (!thread->is_dead || since > thread->since))
		KES_NOTIFY(schedule->setup.observers, on_unknown, &span);
}

/* The observers learn of a run that no switch began only now, because its priority was not known before. */
static void show_guess(struct kes_schedule *schedule, uint32_t number)
{
	struct cpu *cpu = &schedule->cpus.at[number];
	const struct kes_run *run = &cpu->run;
	if (cpu->lost_from)
		show_unknown(schedule, number, KES_MIN(cpu->lost_from, run->from));
	cpu->lost_from = 0;
	show(schedule, number, run->from, (struct kes_task_ref){ run->pid, run->priority, 0 }, 'R');
	struct thread *thread = thread_of(schedule, run->pid);
	if (!thread)
		return;
	if (!kes_coverage_is_no_loss_since(schedule->setup.coverage, thread->since))
		leave_out(schedule, thread, run->from);
	// A later run of it may have been seen to begin, on another CPU.
	if (thread->since <= run->from || thread->kind != KES_SPAN_RUNNING) {
		thread->kind = KES_SPAN_RUNNING;
		thread->cpu = number;
		thread->is_dead = thread->is_shown_unknown = false;
	}
}

/* Ends the CPU's run when its task was last seen. */
static void end_run(struct kes_schedule *schedule, uint32_t number, bool is_last)
{
	struct cpu *cpu = &schedule->cpus.at[number];
	const struct kes_run *run = &cpu->run;
	cpu->is_known = false;
	if (cpu->is_guess)
		show_guess(schedule, number);
	if (run->pid == KES_UNKNOWN_PID)
		return;
	schedule->failed |= !kes_past_runs_add(&cpu->past, *run);
	cpu->known_ns += run->to - run->from;
	const uint64_t interrupted_ns = cpu->interrupts.spent_ns - cpu->interrupts_before_ns;
	const struct kes_span span = { .kind = KES_SPAN_RUNNING,
				       .pid = run->pid,
				       .cpu = number,
				       .priority = run->priority,
				       .from = run->from,
				       .to = run->to,
				       .interrupted_ns = KES_MIN(interrupted_ns, run->to - run->from),
				       .is_last = is_last };
	KES_NOTIFY(schedule->setup.observers, on_span, &span);
}

/* The same, for a run whose end was not seen. False if there was none to tell. */
static bool cut_run(struct kes_schedule *schedule, uint32_t number)
{
	struct cpu *cpu = &schedule->cpus.at[number];
	const bool has_run = cpu->is_known && schedule->totals.has_switches &&
			     (!cpu->is_guess || cpu->run.to > cpu->run.from);
	cpu->is_known = false;
	if (!has_run)
		return false;
	end_run(schedule, number, false);
	struct thread *thread = thread_of(schedule, cpu->run.pid);
	if (thread && thread->kind == KES_SPAN_RUNNING && thread->cpu == number)
		thread->since = cpu->run.to;
	return true;
}

/* The same, when nothing is known of the CPU from then on. */
static void lose_run(struct kes_schedule *schedule, uint32_t number)
{
	if (cut_run(schedule, number))
		show_unknown(schedule, number, schedule->cpus.at[number].run.to);
}

static void begin_run(struct kes_schedule *schedule, uint32_t number, struct kes_run run, bool is_guess)
{
	struct cpu *cpu = &schedule->cpus.at[number];
	cpu->is_known = cpu->has_begun = true;
	cpu->is_guess = is_guess;
	cpu->has_lost_task = false;
	cpu->run = run;
	cpu->interrupts_before_ns = cpu->interrupts.spent_ns;
}

/* Begins the run of a task that an event shows on the CPU. If the CPU was quiet until then, it ran all along.
 */
static void begin_guess(struct kes_schedule *schedule, const struct kes_record *record, uint32_t pid)
{
	const uint64_t quiet_since = schedule->cpus.at[record->cpu].has_begun
					     ? UINT64_MAX
					     : kes_coverage_quiet_since(schedule->setup.coverage);
	const uint64_t from = KES_MIN(KES_MAX(quiet_since, *schedule->setup.from), record->time);
	begin_run(schedule, record->cpu, (struct kes_run){ from, record->time, pid, KES_NO_PRIORITY }, true);
}

static struct kes_span span_off_cpu(const struct kes_schedule *schedule, const struct thread *thread,
				    uint64_t to)
{
	return (struct kes_span){ .kind = thread->kind,
				  .pid = thread->pid,
				  .cpu = thread->cpu,
				  .priority = thread->priority,
				  .from = KES_MIN(KES_MAX(thread->since, *schedule->setup.from), to),
				  .since = thread->since,
				  .to = to,
				  .state = thread->state,
				  .is_idle = thread->is_of_kernel && thread->state == 'S',
				  .stack = thread->stack,
				  .waker = thread->has_waker ? &thread->waker : NULL };
}

/* Ends a wait or a sleep. It is left out if events were lost meanwhile, or unless the caller @trusts it. */
static void end_span(struct kes_schedule *schedule, struct thread *thread, uint64_t time, bool trusts)
{
	if (time < thread->since)
		return;
	thread->is_shown_unknown = false;
	if (!trusts || !kes_coverage_is_no_loss_since(schedule->setup.coverage, thread->since)) {
		leave_out(schedule, thread, time);
		return;
	}
	if (thread->kind <= KES_SPAN_RUNNING)
		return;
	const struct kes_span span = span_off_cpu(schedule, thread, time);
	KES_NOTIFY(schedule->setup.observers, on_span, &span);
}

bool kes_schedule_is_in_interrupt(const struct kes_schedule *schedule, const struct kes_record *record)
{
	const uint64_t flags = kes_record_flags(record) & (KES_EVENT_HARDIRQ | KES_EVENT_SOFTIRQ);
	const struct kes_coverage *coverage = schedule->setup.coverage;
	if (flags != KES_EVENT_SOFTIRQ || !coverage->doubts_softirq_flag || coverage->chooses_tasks ||
	    record->cpu >= schedule->cpus.count)
		return flags;
	const struct kes_cpu_interrupts *interrupts = &schedule->cpus.at[record->cpu].interrupts;
	return interrupts->soft.is_open || !interrupts->knows_softirq;
}

bool kes_schedule_is_in_irq(const struct kes_schedule *schedule, uint32_t cpu)
{
	return cpu < schedule->cpus.count && kes_interrupts_is_in_irq(&schedule->cpus.at[cpu].interrupts);
}

static void find_waker(const struct kes_schedule *schedule, const struct kes_timeline_record *event,
		       struct thread *woken)
{
	woken->has_waker = schedule->setup.wants_wakers;
	if (!woken->has_waker)
		return;
	const struct kes_record *record = event->record;
	const struct kes_cpu_interrupts *interrupts = &schedule->cpus.at[record->cpu].interrupts;
	const bool is_in_interrupt = kes_schedule_is_in_interrupt(schedule, record);
	const struct thread *task = is_in_interrupt ? NULL : known_thread(schedule, record->pid);
	struct kes_waker *waker = &woken->waker;
	waker->task =
		(struct kes_task_ref){ record->pid, task ? task->priority : KES_NO_PRIORITY, record->time };
	waker->cpu = record->cpu;
	waker->waking_stack = event->waking_stack;
	waker->due = kes_timers_due(schedule->setup.timers, record, woken->pid);
	waker->is_hard_interrupt = kes_record_flags(record) & KES_EVENT_HARDIRQ;
	waker->interrupt[0] = 0;
	if (!is_in_interrupt)
		return;
	const struct kes_interrupt *open = waker->is_hard_interrupt ? &interrupts->hard : &interrupts->soft;
	kes_interrupt_label(waker->interrupt, !waker->is_hard_interrupt, open->is_open ? open->name : "");
}

static void tell_wake(const struct kes_schedule *schedule, const struct thread *thread, bool is_birth)
{
	const struct kes_wake wake = { thread->pid, is_birth,
				       thread->kind == KES_SPAN_BLOCKED ? thread->stack : 0, &thread->waker };
	if (thread->has_waker)
		KES_NOTIFY(schedule->setup.observers, on_wake, &wake);
}

/* Whether a wake-up may have caused the thread's last run, and sorts after it because two clocks differ. */
static bool may_be_late(const struct kes_schedule *schedule, const struct thread *thread,
			const struct kes_record *wake)
{
	return schedule->setup.coverage->has_clock_per_cpu && thread->ran_unwoken_at &&
	       wake->cpu != thread->cpu && wake->time - thread->ran_unwoken_at <= SKEW_MAX_NS;
}

static void take_wake(struct kes_schedule *schedule, const struct kes_timeline_record *event)
{
	const struct kes_known_event *known = event->known;
	const struct kes_record *record = event->record;
	struct thread *thread = thread_of(
		schedule,
		covered(schedule, (uint32_t)kes_known_number(known, record, KES_WOKEN_PID), record));
	schedule->totals.has_wakes |= known->type != KES_KNOWN_NEW_TASK;
	if (!thread)
		return;
	const struct kes_coverage *coverage = schedule->setup.coverage;
	const bool is_whole = kes_coverage_is_no_loss_since(coverage, thread->since);
	const uint32_t target = (uint32_t)kes_known_number(known, record, KES_WOKEN_CPU);
	// sched_waking names the CPU that the task last ran on, which for one not yet seen may be long ago.
	if (thread->since || known->type != KES_KNOWN_WAKING)
		kes_coverage_note_used_cpu(schedule->setup.coverage, target);
	// A task is woken only once for each sleep. So it has run unseen, or the first wake-up came out of
	// order.
	const bool is_again = thread->kind == KES_SPAN_WOKEN && thread->woken_by == known->type;
	const bool is_late = known->type != KES_KNOWN_NEW_TASK && may_be_late(schedule, thread, record);
	if (known->type == KES_KNOWN_NEW_TASK) {
		*thread = (struct thread){ .pid = thread->pid, .since = record->time };
	} else if (is_whole && !is_again && thread->kind != KES_SPAN_NONE &&
		   thread->kind != KES_SPAN_BLOCKED) {
		// A task can be woken on its way to sleep, and then sleeps with no wake-up to follow.
		if (thread->kind == KES_SPAN_RUNNING && known->type == KES_KNOWN_WAKING && !is_late) {
			thread->was_woken_early = true;
			find_waker(schedule, event, thread);
		}
		return;
	}
	find_waker(schedule, event, thread);
	end_span(schedule, thread, record->time,
		 !is_again && (!coverage->lacks_cpus ||
			       (known->type == KES_KNOWN_WAKING && target == thread->cpu)));
	tell_wake(schedule, thread, known->type == KES_KNOWN_NEW_TASK);
	thread->was_seen_asleep = is_whole && thread->kind == KES_SPAN_BLOCKED && !is_late;
	thread->has_late_wake = is_late;
	thread->kind = KES_SPAN_WOKEN;
	thread->woken_by = known->type;
	thread->since = record->time;
	thread->cpu = target;
	thread->priority = (int32_t)kes_known_number(known, record, KES_WOKEN_PRIO);
	thread->was_woken_early = thread->is_dead = false;
}

void kes_schedule_take_new_budget(struct kes_schedule *schedule, const struct kes_timeline_record *expiry,
				  uint32_t pid)
{
	struct thread *thread = thread_of(schedule, pid);
	if (!thread || thread->kind != KES_SPAN_BLOCKED ||
	    (thread->state != KES_YIELDED_STATE && thread->state != KES_THROTTLED_STATE))
		return;
	find_waker(schedule, expiry, thread);
	end_span(schedule, thread, expiry->record->time, !schedule->setup.coverage->lacks_cpus);
	tell_wake(schedule, thread, false);
	thread->kind = KES_SPAN_WOKEN;
	thread->woken_by = KES_KNOWN_TIMER_ENTRY;
	thread->since = expiry->record->time;
	thread->was_seen_asleep = true;
}

static void switch_in(struct kes_schedule *schedule, const struct kes_switch *change)
{
	struct thread *thread = thread_of(schedule, change->next);
	if (!thread)
		return;
	if (thread->kind == KES_SPAN_RUNNING && thread->cpu != change->cpu &&
	    schedule->cpus.at[thread->cpu].run.pid == thread->pid)
		schedule->cpus.at[thread->cpu].has_lost_task = true;
	// A wake-up that may be late belongs to whichever run is nearer to it.
	const bool was_woken_for_last_run =
		thread->kind == KES_SPAN_WOKEN && thread->has_late_wake &&
		thread->since - thread->ran_unwoken_at < change->time - thread->since;
	if (thread->kind == KES_SPAN_BLOCKED && thread->was_woken_early)
		thread->kind = KES_SPAN_WOKEN;
	else if (thread->kind == KES_SPAN_BLOCKED)
		thread->has_waker = false;
	const bool is_unwoken =
		thread->kind == KES_SPAN_NONE || thread->kind == KES_SPAN_BLOCKED || was_woken_for_last_run;
	thread->ran_unwoken_at = is_unwoken ? change->time : 0;
	// A wake-up names the CPU that the task last ran on. The wait counts as one for that CPU only if it
	// was busy, and the task then moved to one that had gone idle meanwhile.
	const struct cpu *cpu = &schedule->cpus.at[change->cpu];
	if (thread->kind == KES_SPAN_WOKEN &&
	    (change->prev || thread->cpu >= schedule->cpus.count || !schedule->cpus.at[thread->cpu].run.pid ||
	     cpu->run.from <= thread->since))
		thread->cpu = change->cpu;
	thread->priority = change->next_priority;
	end_span(schedule, thread, change->time,
		 !was_woken_for_last_run &&
			 kes_coverage_has_stayed_since(schedule->setup.coverage, thread->pid, thread->since));
	thread->kind = KES_SPAN_RUNNING;
	thread->since = change->time;
	thread->cpu = change->cpu;
	thread->was_woken_early = thread->has_late_wake = thread->is_dead = false;
}

static bool is_runnable(char state)
{
	return state == 'R' || state == '+';
}

/* A SCHED_DEADLINE thread that has given up or used up its budget stays runnable, until a timer renews that.
 */
static char state_after(const struct kes_schedule *schedule, const struct thread *thread,
			const struct kes_switch *change)
{
	const struct kes_timer *timer = change->prev_priority < 0 && is_runnable(change->state)
						? kes_timers_of_budget(schedule->setup.timers, thread->pid)
						: NULL;
	if (!timer || timer->started < thread->since)
		return change->state;
	return timer->started_in_interrupt ? KES_THROTTLED_STATE : KES_YIELDED_STATE;
}

static void switch_out(struct kes_schedule *schedule, const struct kes_switch *change, bool is_dead)
{
	struct thread *thread = thread_of(schedule, change->prev);
	if (!thread)
		return;
	// Another CPU, whose clock is behind, has already switched to it.
	if (thread->kind == KES_SPAN_RUNNING && thread->cpu != change->cpu &&
	    change->time - thread->since < SKEW_MAX_NS)
		return;
	const char state = state_after(schedule, thread, change);
	thread->kind = is_dead ? KES_SPAN_NONE : is_runnable(state) ? KES_SPAN_PREEMPTED : KES_SPAN_BLOCKED;
	thread->since = change->time;
	thread->is_dead = is_dead;
	schedule->deaths += is_dead;
	thread->cpu = change->cpu;
	thread->priority = change->prev_priority;
	if (thread->kind == KES_SPAN_BLOCKED) {
		thread->state = state;
		thread->stack = 0;
	}
}

/* The CPU went from one task to the other unseen. */
static void note_mismatch(struct kes_schedule *schedule, uint32_t from_pid, uint32_t to_pid)
{
	struct kes_schedule_totals *totals = &schedule->totals;
	totals->mismatches += !schedule->setup.coverage->chooses_tasks;
	kes_coverage_note_mismatches(schedule->setup.coverage, totals->mismatches, totals->switches);
	const uint32_t pids[] = { from_pid, to_pid };
	for (size_t i = 0; i < KES_COUNT(pids); i++) {
		struct thread *thread = thread_of(schedule, pids[i]);
		if (thread)
			thread->has_missed_switch = true;
	}
}

static void take_switch(struct kes_schedule *schedule, const struct kes_timeline_record *event)
{
	const struct kes_known_event *known = event->known;
	const struct kes_record *record = event->record;
	struct kes_capture *capture = kes_reader_capture(schedule->setup.coverage->reader);
	if (schedule->totals.state_fault == KES_STATES_UNDECIDED)
		schedule->totals.state_fault =
			kes_task_states_judge_switch(schedule->setup.known_events, capture, record);
	const struct kes_switch change = {
		event,
		record->time,
		record->cpu,
		covered(schedule, (uint32_t)kes_known_number(known, record, KES_PREV_PID), record),
		covered(schedule, (uint32_t)kes_known_number(known, record, KES_NEXT_PID), record),
		(int32_t)kes_known_number(known, record, KES_PREV_PRIO),
		(int32_t)kes_known_number(known, record, KES_NEXT_PRIO),
		kes_task_state_of(schedule->setup.known_events, capture, record, schedule->totals.state_fault)
	};
	struct cpu *cpu = &schedule->cpus.at[change.cpu];
	const bool is_dead = change.state == 'X' || change.state == 'Z';
	schedule->totals.has_switches = true;
	schedule->totals.switches++;
	schedule->buffer = record->buffer;
	if (cpu->is_known && cpu->run.pid != change.prev) {
		if (!cpu->is_guess)
			note_mismatch(schedule, cpu->run.pid, change.prev);
		lose_run(schedule, change.cpu);
	}
	if (!cpu->is_known)
		begin_guess(schedule, record, change.prev);
	cpu->run.to = KES_MAX(cpu->run.to, change.time);
	cpu->run.priority = change.prev_priority;
	end_run(schedule, change.cpu, is_dead);
	tell_switch(schedule, &change);
	switch_out(schedule, &change, is_dead);
	switch_in(schedule, &change);
	begin_run(schedule, change.cpu,
		  (struct kes_run){ change.time, change.time, change.next, change.next_priority }, false);
}

static void drop_dead_threads(struct kes_schedule *schedule)
{
	if (schedule->deaths < DEATHS_MIN || schedule->deaths < schedule->threads.count / 2)
		return;
	schedule->deaths = 0;
	KES_MAP_KEEP_IF(&schedule->index, &schedule->threads, pid, thread,
			!thread->is_dead ||
				schedule->setup.needs_thread(schedule->setup.context, thread->pid));
}

/* A trace.dat's instances may each have all switches. A session's instances share them out. */
static bool is_of_other_buffer(const struct kes_schedule *schedule, const struct kes_record *record)
{
	if (!schedule->totals.has_switches || record->buffer == schedule->buffer)
		return false;
	const struct kes_facts *facts = schedule->setup.coverage->facts;
	const struct kes_trace_buffer *buffer =
		facts->session ? kes_facts_buffer(facts, record->buffer) : NULL;
	return !buffer || strcmp(buffer->name, "top-level") == 0;
}

static struct kes_str ipi_text_of(const struct kes_schedule *schedule,
				  const struct kes_timeline_record *event)
{
	if (event->known->type != KES_KNOWN_IPI_ENTRY)
		return (struct kes_str){ "", 0 };
	return kes_known_events_printed(schedule->setup.known_events,
					kes_reader_capture(schedule->setup.coverage->reader), event->record);
}

bool kes_schedule_take(struct kes_schedule *schedule, const struct kes_timeline_record *event)
{
	const struct kes_record *record = event->record;
	struct cpu *cpu = KES_VEC_AT_GROWN(&schedule->cpus, record->cpu);
	if (!cpu)
		return false;
	if (!record->is_copy)
		kes_interrupts_take(&cpu->interrupts, schedule->setup.observers, event,
				    ipi_text_of(schedule, event));
	if (schedule->setup.coverage->filters_switches || is_of_other_buffer(schedule, record))
		return true;
	if (event->known->type == KES_KNOWN_SWITCH) {
		drop_dead_threads(schedule);
		take_switch(schedule, event);
		return !schedule->failed;
	}
	// Until a CPU's first switch, its events' pids tell who runs. Later they are not believed, because
	// the events just after a switch still have the pid of the task before it.
	const uint32_t pid = covered(schedule, record->pid, record);
	if (cpu->is_known && cpu->run.pid == pid) {
		cpu->run.to = KES_MAX(cpu->run.to, record->time);
	} else if (!cpu->is_known || cpu->is_guess) {
		lose_run(schedule, record->cpu);
		begin_guess(schedule, record, pid);
	}
	if (kes_known_is_wake_up(event->known))
		take_wake(schedule, event);
	return !schedule->failed;
}

/* Any thread that is off the CPUs may run in the gap. Only a switch tells a viewer that its state is over. */
static void show_threads_unknown(struct kes_schedule *schedule, uint32_t cpu, uint64_t from, uint64_t to)
{
	for (size_t i = 0; i < schedule->threads.count; i++) {
		struct thread *thread = &schedule->threads.at[i];
		if (thread->kind <= KES_SPAN_RUNNING || thread->is_shown_unknown)
			continue;
		const uint64_t time = KES_MIN(KES_MAX(thread->since, from) + 1, to);
		show(schedule, cpu, time, (struct kes_task_ref){ thread->pid, thread->priority, 0 }, 'R');
		show_unknown(schedule, cpu, time);
		thread->is_shown_unknown = true;
	}
}

/* Nothing is known of the CPU between two times, nor since its task was last seen. */
static void lose_cpu(struct kes_schedule *schedule, uint32_t number, uint64_t from, uint64_t to)
{
	const struct kes_observers *observers = schedule->setup.observers;
	struct cpu *cpu = &schedule->cpus.at[number];
	if (!schedule->totals.lost_from)
		schedule->totals.lost_from = KES_MAX(from, 1U);
	lose_run(schedule, number);
	if (!schedule->totals.has_switches) {
		cpu->lost_from = cpu->lost_from ? cpu->lost_from : from;
		return;
	}
	show_unknown(schedule, number, from);
	if (observers->active && observers->want_switches)
		show_threads_unknown(schedule, number, from, to);
}

bool kes_schedule_take_gap(struct kes_schedule *schedule, const struct kes_timeline_record *gap)
{
	const struct kes_record *record = gap->record;
	struct cpu *cpu = KES_VEC_AT_GROWN(&schedule->cpus, record->cpu);
	if (!cpu)
		return false;
	kes_interrupts_cut(&cpu->interrupts, schedule->setup.observers);
	if (is_of_other_buffer(schedule, record))
		return true;
	cpu->has_begun = true;
	lose_cpu(schedule, record->cpu, gap->gap_from, record->time);
	return !schedule->failed;
}

void kes_schedule_take_break(struct kes_schedule *schedule, const struct kes_break *next)
{
	const struct kes_coverage *coverage = schedule->setup.coverage;
	const bool has_run_until_then = next->cause == KES_BREAK_SUSPEND &&
					kes_coverage_has_every_switch(coverage) &&
					kes_coverage_is_no_loss_since(coverage, next->to);
	for (uint32_t i = 0; i < schedule->cpus.count; i++) {
		struct cpu *cpu = &schedule->cpus.at[i];
		kes_interrupts_cut(&cpu->interrupts, schedule->setup.observers);
		if (has_run_until_then)
			cpu->run.to = KES_MAX(cpu->run.to, next->from);
		lose_cpu(schedule, i, next->from, KES_MAX(next->to, next->from + 1));
		cpu->has_begun = false;
	}
}

void kes_schedule_note_stack(struct kes_schedule *schedule, uint32_t pid, uint32_t stack,
			     bool is_of_kernel_thread)
{
	struct thread *thread = thread_of(schedule, pid);
	schedule->setup.wants_wakers = true;
	if (thread)
		thread->is_of_kernel = is_of_kernel_thread;
	if (thread && thread->kind == KES_SPAN_BLOCKED)
		thread->stack = stack;
}

static void cut_interrupts(struct kes_schedule *schedule)
{
	for (size_t i = 0; i < schedule->cpus.count; i++)
		kes_interrupts_cut(&schedule->cpus.at[i].interrupts, schedule->setup.observers);
}

void kes_schedule_begin_window(struct kes_schedule *schedule)
{
	const uint64_t time = *schedule->setup.from;
	cut_interrupts(schedule);
	for (uint32_t i = 0; i < schedule->cpus.count; i++) {
		struct cpu *cpu = &schedule->cpus.at[i];
		cpu->is_known &= !cpu->has_lost_task;
		if (cpu->is_known) {
			cpu->run.to = time;
			end_run(schedule, i, false);
			begin_run(schedule, i,
				  (struct kes_run){ time, time, cpu->run.pid, cpu->run.priority }, true);
		}
		cpu->shown = 0;
		cpu->known_ns = cpu->lost_from = 0;
	}
	schedule->totals.switches = schedule->totals.mismatches = schedule->totals.cut_by_gaps = 0;
}

void kes_schedule_finish(struct kes_schedule *schedule, uint64_t end)
{
	const struct kes_coverage *coverage = schedule->setup.coverage;
	const bool is_whole = kes_coverage_has_every_switch(coverage);
	cut_interrupts(schedule);
	for (uint32_t i = 0; i < schedule->cpus.count; i++) {
		struct kes_run *run = &schedule->cpus.at[i].run;
		if (is_whole && !schedule->cpus.at[i].has_lost_task)
			run->to = KES_MAX(run->to, end);
		show(schedule, i, cut_run(schedule, i) ? run->to : end,
		     (struct kes_task_ref){ 0, KES_NO_PRIORITY, 0 }, 'S');
	}
	for (size_t i = 0; schedule->totals.has_switches && i < schedule->threads.count; i++) {
		struct thread *thread = &schedule->threads.at[i];
		thread->has_waker = false;
		// One that was woken while it ran unseen may never have waited.
		if (thread->kind == KES_SPAN_WOKEN && !thread->was_seen_asleep &&
		    kes_coverage_is_no_loss_since(coverage, thread->since))
			continue;
		if (is_whole || (thread->kind == KES_SPAN_BLOCKED &&
				 kes_coverage_has_sleep_until(coverage, thread->pid, end)))
			end_span(schedule, thread, end, !coverage->lacks_cpus);
		else if (thread->kind == KES_SPAN_WOKEN || thread->kind == KES_SPAN_PREEMPTED)
			leave_out(schedule, thread, end);
	}
}

const struct kes_schedule_totals *kes_schedule_totals(const struct kes_schedule *schedule)
{
	return &schedule->totals;
}

uint64_t kes_schedule_death_of(const struct kes_schedule *schedule, uint32_t pid)
{
	const struct thread *thread = known_thread(schedule, pid);
	return thread && thread->is_dead ? thread->since : 0;
}

uint64_t kes_schedule_known_ns(const struct kes_schedule *schedule, uint32_t cpu)
{
	return cpu < schedule->cpus.count ? schedule->cpus.at[cpu].known_ns : 0;
}

bool kes_schedule_follows_cpu(const struct kes_schedule *schedule, uint32_t cpu)
{
	return cpu < schedule->cpus.count && schedule->cpus.at[cpu].is_known &&
	       !schedule->cpus.at[cpu].is_guess;
}

const struct kes_run *kes_schedule_run_on(const struct kes_schedule *schedule, uint32_t cpu)
{
	const struct cpu *own = cpu < schedule->cpus.count ? &schedule->cpus.at[cpu] : NULL;
	return own && own->is_known && own->run.pid != KES_UNKNOWN_PID ? &own->run : NULL;
}

const struct kes_interrupt *kes_schedule_interrupt_on(const struct kes_schedule *schedule, uint32_t cpu)
{
	if (cpu >= schedule->cpus.count)
		return NULL;
	const struct kes_cpu_interrupts *interrupts = &schedule->cpus.at[cpu].interrupts;
	return interrupts->hard.is_open   ? &interrupts->hard
	       : interrupts->soft.is_open ? &interrupts->soft
					  : NULL;
}

bool kes_schedule_run_so_far(const struct kes_schedule *schedule, uint32_t cpu, uint64_t now,
			     struct kes_span *out)
{
	const struct kes_coverage *coverage = schedule->setup.coverage;
	const struct kes_run *run = kes_schedule_run_on(schedule, cpu);
	if (!run || !schedule->totals.has_switches)
		return false;
	const bool goes_on = kes_coverage_has_every_switch(coverage) &&
			     !schedule->cpus.at[cpu].has_lost_task &&
			     kes_coverage_is_no_loss_since(coverage, now);
	*out = (struct kes_span){ .kind = KES_SPAN_RUNNING,
				  .pid = run->pid,
				  .cpu = cpu,
				  .priority = run->priority,
				  .from = run->from,
				  .to = goes_on ? KES_MAX(run->to, now) : run->to };
	return true;
}

bool kes_schedule_span_so_far(const struct kes_schedule *schedule, uint32_t pid, uint64_t now,
			      struct kes_span *out)
{
	const struct kes_coverage *coverage = schedule->setup.coverage;
	for (uint32_t cpu = 0; cpu < schedule->cpus.count; cpu++)
		if (schedule->cpus.at[cpu].run.pid == pid && !schedule->cpus.at[cpu].has_lost_task &&
		    kes_schedule_run_so_far(schedule, cpu, now, out))
			return true;
	const struct thread *thread = known_thread(schedule, pid);
	if (!thread || thread->kind <= KES_SPAN_RUNNING || coverage->lacks_cpus ||
	    !kes_coverage_is_no_loss_since(coverage, thread->since))
		return false;
	*out = span_off_cpu(schedule, thread, now);
	if (thread->kind == KES_SPAN_BLOCKED)
		out->waker = NULL;
	return kes_coverage_has_every_switch(coverage) ||
	       (thread->kind == KES_SPAN_BLOCKED && kes_coverage_has_sleep_until(coverage, pid, now));
}

void kes_schedule_add_rivals(const struct kes_schedule *schedule, struct kes_wait wait,
			     struct kes_rivals *rivals)
{
	// With some tasks chosen, the others' switches among themselves were not recorded.
	if (wait.cpu >= schedule->cpus.count || schedule->setup.coverage->chooses_tasks)
		return;
	const struct cpu *cpu = &schedule->cpus.at[wait.cpu];
	kes_past_runs_add_rivals(&cpu->past, cpu->is_known ? &cpu->run : NULL, wait, rivals);
}
