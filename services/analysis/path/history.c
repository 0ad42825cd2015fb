#include "analysis/path/history.h"

#include "base/clock.h"

enum {
	// Dead threads are dropped once there are so many, and they are half of all.
	DEATHS_MIN = 4096,
	// A sample stands for up to so many periods, since a thread's runs need not be in step with them.
	SAMPLE_REACH = 2,
	STARTERS_MAX = 4,
};

struct thread {
	struct kes_thread_past past;
	bool is_sleep_written;  // for the wake-up that is told next
	uint32_t faults;        // since its last piece
	uint64_t arguments, starters;
	uint32_t initcall;
	// Of its last sample since it slept, and the running time for which that may still stand.
	uint32_t stack;
	uint64_t stack_left_ns;
	int32_t last_priority;  // at the end of its last run
	// A real-time kernel can switch tasks within a softirq.
	uint32_t softirq;
	uint64_t softirq_left_at;
};

struct cpu {
	uint64_t last, written_until;
	uint32_t interrupt;          // that it is in; or 0
	uint32_t softirq;            // the same, or the one which that has interrupted
	uint64_t run_from;           // of its present run
	int32_t first_priority;      // of that run
	bool has_completed_request;  // within that interrupt
};

struct kes_history {
	const struct kes_timeline *timeline;
	struct kes_scratch_file file;
	struct kes_map index;
	KES_VEC(struct thread) threads;
	size_t deaths;                // since dead threads were last dropped
	kes_death_callback on_death;  // may be null
	void *death_context;
	KES_VEC(struct cpu) cpus;
	struct kes_pool interrupts, initcalls;
	KES_VEC(struct kes_early_initcall) early_initcalls;
	bool has_open_initcalls;  // some thread may be in one
	uint32_t lock_waiter;     // whose sleep is told next; or 0
	bool failed;
};

/* It is valid until another is asked for. Null for the idle task, and when memory is out. */
static struct thread *thread_of(struct kes_history *history, uint32_t pid)
{
	if (!pid)
		return NULL;
	struct thread *thread =
		KES_MAP_ITEM(&history->index, &history->threads, pid, (struct thread){ .past.pid = pid });
	history->failed |= !thread;
	return thread;
}

static struct cpu *cpu_of(struct kes_history *history, uint32_t number)
{
	struct cpu *cpu = number < KES_CPUS_MAX ? KES_VEC_AT_GROWN(&history->cpus, number) : NULL;
	history->failed |= !cpu && number < KES_CPUS_MAX;
	return cpu;
}

/* @thread is null for the idle task. */
static uint64_t append(struct kes_history *history, struct thread *thread, struct kes_piece *piece)
{
	if (!thread)
		return kes_piece_write(&history->file, piece);
	if (thread->past.is_dead)
		*thread = (struct thread){ .past.pid = thread->past.pid };
	piece->previous = thread->past.last;
	piece->arguments = thread->arguments;
	piece->starters = thread->starters;
	piece->initcall = thread->initcall;
	thread->past.from = thread->past.last ? thread->past.from : piece->from;
	thread->past.to = KES_MAX(thread->past.to, piece->to);
	thread->is_sleep_written = false;
	return thread->past.last = kes_piece_write(&history->file, piece);
}

/* A lock may have lent it one, which it has given back by the end. */
static int32_t highest_priority(const struct cpu *cpu, const struct kes_run *run)
{
	return cpu->run_from == run->from && cpu->first_priority != KES_NO_PRIORITY &&
			       run->priority != KES_NO_PRIORITY
		       ? KES_MIN(cpu->first_priority, run->priority)
		       : run->priority;
}

/* Writes the part of a run on the CPU @number that has not been written yet. */
static void write_run(struct kes_history *history, uint32_t number, struct kes_run run)
{
	struct cpu *cpu = cpu_of(history, number);
	if (!cpu || KES_MAX(run.from, cpu->written_until) >= run.to)
		return;
	struct thread *thread = thread_of(history, run.pid);
	struct kes_piece piece = { .kind = KES_PIECE_RUN,
				   .to = KES_MAX(run.from, cpu->written_until),
				   .pid = run.pid,
				   .cpu = number,
				   .priority = highest_priority(cpu, &run),
				   .interrupt = cpu->interrupt };
	while (piece.to < run.to) {
		const bool is_own = thread && !cpu->interrupt;
		const uint64_t sampled_ns = is_own ? KES_MIN(thread->stack_left_ns, run.to - piece.to) : 0;
		piece.from = piece.to;
		piece.to = sampled_ns ? piece.from + sampled_ns : run.to;
		piece.stack = sampled_ns ? thread->stack : 0;
		piece.link = cpu->last;
		if (is_own) {
			piece.faults = thread->faults;
			thread->faults = 0;
			thread->stack_left_ns -= sampled_ns;
		}
		cpu->last = append(history, thread, &piece);
	}
	cpu->written_until = run.to;
}

/* Writes the run that is under way on a CPU, up to the present @time. Returns it; null if it is not known. */
static const struct kes_run *write_run_until(struct kes_history *history, uint32_t cpu, uint64_t time)
{
	const struct kes_run *run = kes_schedule_run_on(kes_timeline_schedule(history->timeline), cpu);
	if (!run || (run->to < time &&
		     !kes_coverage_is_no_loss_since(kes_timeline_coverage(history->timeline), time)))
		return NULL;
	write_run(history, cpu, (struct kes_run){ run->from, time, run->pid, run->priority });
	return run;
}

/* The same, for the thread of @record. Null unless the schedule has that running there. */
static struct thread *write_own_run(struct kes_history *history, const struct kes_record *record)
{
	const struct kes_run *run =
		kes_schedule_run_on(kes_timeline_schedule(history->timeline), record->cpu);
	return run && run->pid == record->pid && write_run_until(history, record->cpu, record->time)
		       ? thread_of(history, record->pid)
		       : NULL;
}

static uint64_t last_on_cpu(struct kes_history *history, uint32_t number, uint64_t time)
{
	write_run_until(history, number, time);
	const struct cpu *cpu = cpu_of(history, number);
	return cpu ? cpu->last : 0;
}

static void add_waker(struct kes_history *history, const struct kes_waker *waker, struct kes_piece *sleep)
{
	sleep->flags |= KES_PIECE_HAS_WAKER | (waker->is_hard_interrupt ? KES_PIECE_BY_HARD_INTERRUPT : 0);
	sleep->waker_pid = waker->task.pid;
	sleep->waker_priority = waker->task.priority;
	sleep->waking_stack = waker->waking_stack;
	sleep->due = waker->due;
	if (waker->interrupt[0]) {
		const struct cpu *cpu = cpu_of(history, waker->cpu);
		sleep->flags |= cpu && cpu->has_completed_request ? KES_PIECE_AFTER_BLOCK_REQUEST : 0;
		sleep->interrupt = cpu && cpu->softirq && !waker->is_hard_interrupt
					   ? cpu->softirq
					   : (uint32_t)kes_pool_number(&history->interrupts,
								       kes_str_of(waker->interrupt));
		sleep->link = last_on_cpu(history, waker->cpu, sleep->to);
		return;
	}
	const struct kes_run *run = write_run_until(history, waker->cpu, sleep->to);
	const struct thread *thread =
		run && run->pid == waker->task.pid ? thread_of(history, run->pid) : NULL;
	sleep->link = thread ? thread->past.last : 0;
}

/* Without stacks, the threads that only do what an interrupt leaves them are told by their names. */
static bool awaits_work(const struct kes_history *history, const struct kes_span *span)
{
	if (span->is_idle || span->state == 'I')
		return true;
	if (span->state != 'S' || !span->waker || !span->waker->interrupt[0])
		return false;
	return kes_timeline_serves_interrupts(history->timeline, span->pid, span->to) ||
	       kes_str_starts(kes_str_of(kes_timeline_task(history->timeline, span->pid, span->to)->name),
			      "kworker/");
}

static void write_sleep(struct kes_history *history, const struct kes_span *span, struct kes_piece *sleep)
{
	sleep->kind = KES_PIECE_SLEEP;
	sleep->flags = (history->lock_waiter == span->pid ? KES_PIECE_ON_LOCK : 0) |
		       (awaits_work(history, span) ? KES_PIECE_AWAITS_WORK : 0);
	sleep->state = span->state;
	sleep->stack = span->stack;
	history->lock_waiter = 0;
	if (span->waker)
		add_waker(history, span->waker, sleep);
	struct thread *thread = thread_of(history, span->pid);
	if (!thread)
		return;
	// In a boot every task is new, but the kernel's own threads are no part of what init does.
	const bool is_kernels = kes_facts_have_boot(kes_timeline_facts(history->timeline)) &&
				!thread->arguments && !thread->starters && span->pid != 1;
	sleep->flags |=
		thread->past.was_born && !thread->past.is_dead && !is_kernels ? KES_PIECE_OF_NEW_TASK : 0;
	append(history, thread, sleep);
	thread->is_sleep_written = span->waker != NULL;
	thread->stack_left_ns = 0;
}

static void end_run(struct kes_history *history, const struct kes_span *span)
{
	const struct cpu *cpu = cpu_of(history, span->cpu);
	struct thread *thread = thread_of(history, span->pid);
	if (!thread)
		return;
	history->deaths += span->is_last;
	thread->past.is_dead |= span->is_last;
	thread->last_priority = span->priority;
	thread->softirq = cpu ? cpu->softirq : 0;
	thread->softirq_left_at = span->to;
	if (span->is_last && history->on_death)
		history->on_death(history->death_context, &thread->past);
}

static void on_span(void *context, const struct kes_span *span)
{
	struct kes_history *history = context;
	struct kes_piece piece = { .kind = KES_PIECE_WAIT,
				   .from = span->from,
				   .to = span->to,
				   .pid = span->pid,
				   .cpu = span->cpu,
				   .priority = span->priority };
	if (span->kind == KES_SPAN_BLOCKED) {
		write_sleep(history, span, &piece);
	} else if (span->kind == KES_SPAN_RUNNING) {
		write_run(history, span->cpu,
			  (struct kes_run){ span->from, span->to, span->pid, span->priority });
		end_run(history, span);
	} else if (span->from < span->to) {
		piece.link = last_on_cpu(history, span->cpu, span->to);
		struct thread *thread = thread_of(history, span->pid);
		// A priority that a lock lends it is what ends the wait.
		if (thread && span->kind == KES_SPAN_PREEMPTED) {
			piece.flags = KES_PIECE_PREEMPTED;
			piece.priority = KES_MAX(piece.priority, thread->last_priority);
		}
		append(history, thread, &piece);
	}
}

static void on_lock_wait(void *context, const struct kes_lock_wait *wait)
{
	struct kes_history *history = context;
	history->lock_waiter = wait->span->pid;
}

static void on_wake(void *context, const struct kes_wake *wake)
{
	struct kes_history *history = context;
	struct thread *thread = thread_of(history, wake->pid);
	if (!thread || (thread->is_sleep_written && thread->past.to == wake->waker->task.time))
		return;
	struct kes_piece piece = { .kind = KES_PIECE_SLEEP,
				   .flags = KES_PIECE_LACKS_START,
				   .from = wake->waker->task.time,
				   .to = wake->waker->task.time,
				   .pid = wake->pid,
				   .priority = KES_NO_PRIORITY };
	add_waker(history, wake->waker, &piece);
	const struct thread *parent = wake->is_birth ? thread_of(history, piece.waker_pid) : NULL;
	const uint64_t arguments = parent ? parent->arguments : 0, starters = parent ? parent->starters : 0;
	thread = thread_of(history, wake->pid);
	if (wake->is_birth)
		*thread = (struct thread){ .past = { .pid = wake->pid, .was_born = true },
					   .arguments = arguments,
					   .starters = starters };
	thread->stack_left_ns = 0;
	append(history, thread, &piece);
}

/* Returns the softirq that the run goes on with; or 0. */
static uint32_t begin_run(struct kes_history *history, struct cpu *cpu, const struct kes_run *run)
{
	size_t index;
	cpu->run_from = run->from;
	cpu->first_priority = run->priority;
	const struct thread *thread =
		kes_map_get(&history->index, run->pid, &index) ? &history->threads.at[index] : NULL;
	return thread && thread->softirq && !thread->past.is_dead &&
			       kes_coverage_is_no_loss_since(kes_timeline_coverage(history->timeline),
							     thread->softirq_left_at)
		       ? thread->softirq
		       : 0;
}

static void follow_interrupts(struct kes_history *history, const struct kes_record *record,
			      enum kes_known_type type)
{
	const struct kes_schedule *schedule = kes_timeline_schedule(history->timeline);
	const struct kes_interrupt *open = kes_schedule_interrupt_on(schedule, record->cpu);
	const struct kes_run *run = kes_schedule_run_on(schedule, record->cpu);
	struct cpu *cpu = cpu_of(history, record->cpu);
	if (!cpu)
		return;
	if (open || cpu->interrupt)
		write_run_until(history, record->cpu, record->time);
	char label[KES_INTERRUPT_LABEL_SIZE];
	if (open)
		kes_interrupt_label(label, open->kind == KES_SOFTIRQ, open->name);
	const uint32_t number = open ? (uint32_t)kes_pool_number(&history->interrupts, kes_str_of(label)) : 0;
	if (type == KES_KNOWN_SWITCH)
		cpu->softirq = run ? begin_run(history, cpu, run) : 0;
	else if (open && open->kind == KES_SOFTIRQ)
		cpu->softirq = number;
	else if (type == KES_KNOWN_SOFTIRQ_EXIT || record->type == KES_RECORD_GAP)
		cpu->softirq = 0;
	cpu->has_completed_request = false;
	cpu->interrupt = open ? number : cpu->softirq;
}

/* A sample that lands on a softirq says nothing of the thread's own time. */
static void take_sample(struct kes_history *history, const struct kes_timeline_record *sample)
{
	const struct kes_record *record = sample->record;
	const struct cpu *cpu = cpu_of(history, record->cpu);
	if (!cpu || cpu->softirq || !sample->stack)
		return;
	const struct kes_run *run =
		kes_schedule_run_on(kes_timeline_schedule(history->timeline), record->cpu);
	struct thread *thread = cpu->interrupt && run && run->pid == record->pid
					? thread_of(history, record->pid)
					: write_own_run(history, record);
	if (thread) {
		thread->stack = sample->stack;
		thread->stack_left_ns = kes_history_sample_reach_ns(history);
	}
}

/* Puts the program that the thread is leaving before those that started it. */
static void add_starter(struct kes_history *history, struct thread *thread)
{
	KES_AUTO(buf) struct kes_buf program = { 0 }, earlier = { 0 };
	kes_scratch_file_text(&history->file, thread->arguments, &program);
	kes_scratch_file_text(&history->file, thread->starters, &earlier);
	program.size = strlen(kes_buf_text(&program));
	struct kes_str rest = kes_buf_str(&earlier);
	for (size_t count = 1; count < STARTERS_MAX && rest.size; count++) {
		kes_buf_add_char(&program, 0);
		kes_buf_add_str(&program, kes_str_cut(&rest, 0));
	}
	history->failed |= program.failed || earlier.failed;
	thread->starters =
		program.size ? kes_scratch_file_add_text(&history->file, kes_buf_str(&program)) : 0;
}

/*
 * A boot has no arguments, so a program's file stands for them. busybox runs an applet as /proc/self/exe, and
 * systemd a service's helper as /proc/self/fd/N. Those say nothing, so the task's name is left to stand.
 */
static struct kes_str arguments_in_boot(const struct kes_timeline_record *exec)
{
	const struct kes_str arguments = kes_event_arguments(&exec->record->event);
	const struct kes_str file = kes_known_exec_file(exec->known, exec->record);
	return arguments.size || kes_str_starts(file, "/proc/self/") ? arguments : file;
}

static void take_exec(struct kes_history *history, const struct kes_timeline_record *exec)
{
	const struct kes_record *record = exec->record;
	const bool is_of_boot = kes_facts_have_boot(kes_timeline_facts(history->timeline));
	struct thread *thread = write_own_run(history, record);
	const struct kes_str arguments =
		is_of_boot ? arguments_in_boot(exec) : kes_event_arguments(&record->event);
	if (!thread && !(thread = thread_of(history, record->pid)))
		return;
	if (is_of_boot && thread->arguments)
		add_starter(history, thread);
	thread->past.last_exec = record->time;
	thread->arguments = arguments.size ? kes_scratch_file_add_text(&history->file, arguments) : 0;
	thread->past.first_exec = thread->past.first_exec ? thread->past.first_exec : record->time;
	thread->stack_left_ns = 0;
}

/* The run that is under way is cut at @time, so that each piece is within one initcall or none. */
static void set_initcall(struct kes_history *history, uint32_t pid, uint32_t cpu, uint64_t time,
			 uint32_t number)
{
	if (cpu != KES_NO_CPU)
		kes_history_last_until(history, pid, cpu, time);
	struct thread *thread = thread_of(history, pid);
	if (thread)
		thread->initcall = number;
	history->has_open_initcalls |= number != 0;
}

static void on_open(void *context, const struct kes_slice *slice)
{
	struct kes_history *history = context;
	if (slice->kind == KES_SLICE_INITCALL && slice->pid)
		set_initcall(history, slice->pid, slice->cpu, slice->from,
			     (uint32_t)kes_pool_number(&history->initcalls, slice->name));
}

static void on_close(void *context, const struct kes_slice *slice)
{
	struct kes_history *history = context;
	if (slice->kind != KES_SLICE_INITCALL)
		return;
	if (slice->pid)
		set_initcall(history, slice->pid, slice->is_whole ? slice->end_cpu : KES_NO_CPU, slice->to,
			     0);
	else if (slice->is_whole)
		history->failed |=
			!KES_VEC_PUSH(&history->early_initcalls,
				      (struct kes_early_initcall){
					      slice->from, slice->to,
					      (uint32_t)kes_pool_number(&history->initcalls, slice->name) });
}

/* An initcall's end may be among the events that are lost. */
static void forget_open_initcalls(struct kes_history *history)
{
	for (size_t i = 0; history->has_open_initcalls && i < history->threads.count; i++)
		history->threads.at[i].initcall = 0;
	history->has_open_initcalls = false;
}

static void drop_dead_threads(struct kes_history *history)
{
	if (history->deaths < DEATHS_MIN || history->deaths < history->threads.count / 2)
		return;
	history->deaths = 0;
	KES_MAP_KEEP_IF(&history->index, &history->threads, past.pid, thread, !thread->past.is_dead);
}

static void on_record(void *context, const struct kes_timeline_record *taken)
{
	struct kes_history *history = context;
	const struct kes_record *record = taken->record;
	const enum kes_known_type type = taken->known->type;
	if (type == KES_KNOWN_SWITCH)
		drop_dead_threads(history);
	if (record->type == KES_RECORD_GAP)
		forget_open_initcalls(history);
	if (type == KES_KNOWN_SWITCH || record->type == KES_RECORD_GAP ||
	    (type >= KES_KNOWN_IRQ_ENTRY && type <= KES_KNOWN_SOFTIRQ_EXIT)) {
		follow_interrupts(history, record, type);
	} else if (record->type == KES_RECORD_SAMPLE) {
		take_sample(history, taken);
	} else if (type == KES_KNOWN_EXEC) {
		take_exec(history, taken);
	} else if (record->type == KES_RECORD_FAULT) {
		struct thread *thread = thread_of(history, record->pid);
		if (thread)
			thread->faults += record->sample.value;
	} else if (type == KES_KNOWN_BLOCK_DONE) {
		struct cpu *cpu = cpu_of(history, record->cpu);
		if (cpu)
			cpu->has_completed_request = cpu->interrupt != 0;
	}
}

int kes_history_new(struct kes_timeline *timeline, struct kes_history **out, struct kes_error *err)
{
	static const struct kes_observer observer = { .on_record = on_record,
						      .on_span = on_span,
						      .on_wake = on_wake,
						      .on_open = on_open,
						      .on_close = on_close,
						      .on_lock_wait = on_lock_wait };
	KES_AUTO(history) struct kes_history *history = calloc(1, sizeof(*history));
	if (!history)
		return kes_fail_memory(err);
	history->timeline = timeline;
	KES_TRY(kes_timeline_observe(timeline, &observer, history, err));
	*out = KES_TAKE(history);
	return 0;
}

void kes_history_free(struct kes_history *history)
{
	kes_scratch_file_free(&history->file);
	kes_map_free(&history->index);
	KES_VEC_FREE(&history->threads);
	KES_VEC_FREE(&history->cpus);
	kes_pool_free(&history->interrupts);
	kes_pool_free(&history->initcalls);
	KES_VEC_FREE(&history->early_initcalls);
	free(history);
}

void kes_history_watch_deaths(struct kes_history *history, kes_death_callback on_death, void *context)
{
	history->on_death = on_death;
	history->death_context = context;
}

int kes_history_check(const struct kes_history *history, struct kes_error *err)
{
	return history->failed || history->interrupts.failed || history->initcalls.failed
		       ? kes_fail_memory(err)
		       : kes_scratch_file_check(&history->file, err);
}

const struct kes_timeline *kes_history_timeline(const struct kes_history *history)
{
	return history->timeline;
}

struct kes_scratch_file *kes_history_file(struct kes_history *history)
{
	return &history->file;
}

uint64_t kes_history_last_until(struct kes_history *history, uint32_t pid, uint32_t cpu, uint64_t time)
{
	const struct kes_run *run = kes_schedule_run_on(kes_timeline_schedule(history->timeline), cpu);
	if (run && run->pid == pid)
		write_run_until(history, cpu, time);
	const struct kes_thread_past *thread = kes_history_thread(history, pid);
	return thread ? thread->last : 0;
}

const struct kes_thread_past *kes_history_thread(const struct kes_history *history, uint32_t pid)
{
	size_t index;
	return kes_map_get(&history->index, pid, &index) ? &history->threads.at[index].past : NULL;
}

const struct kes_thread_past *kes_history_thread_at(const struct kes_history *history, size_t index)
{
	return index < history->threads.count ? &history->threads.at[index].past : NULL;
}

const char *kes_history_interrupt(const struct kes_history *history, uint32_t number)
{
	return kes_pool_text_of(&history->interrupts, number);
}

uint64_t kes_history_arguments(const struct kes_history *history, uint32_t pid)
{
	size_t index;
	return kes_map_get(&history->index, pid, &index) ? history->threads.at[index].arguments : 0;
}

const char *kes_history_initcall(const struct kes_history *history, uint32_t number)
{
	return kes_pool_text_of(&history->initcalls, number);
}

const struct kes_early_initcall *kes_history_early_initcall(const struct kes_history *history, size_t index)
{
	const size_t count = history->early_initcalls.count;
	return index < count ? &history->early_initcalls.at[count - 1 - index] : NULL;
}

uint64_t kes_history_sample_reach_ns(const struct kes_history *history)
{
	const uint32_t frequency_hz = kes_timeline_facts(history->timeline)->sampling.frequency_hz;
	return frequency_hz ? SAMPLE_REACH * KES_NS_PER_S / frequency_hz : 0;
}
