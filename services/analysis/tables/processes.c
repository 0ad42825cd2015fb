/* Which processes started or ended, with what arguments, and how did each end? */
#include <stdio.h>

#include "analysis/analysis.h"

enum {
	// These are the same on every architecture.
	KILL_SIGNAL = 9,
	SIGNAL_DELIVERED = 0,
	THREAD_FLAG = 0x10000,
	// A shell gives a signal as this much more than its number.
	SIGNAL_STATUS = 128,
	NO_STATUS = -1,
};

struct process {
	uint32_t pid, parent;  // the latter is 0 if it is not known
	bool is_certain;       // to be a process, and not a thread of one
	uint32_t threads;      // that are alive; 0 unless its fork was seen
	uint64_t from, to;     // @from is 0 if it ran its program before the capture began
	bool has_ended;
	uint64_t cpu_ns, runs;
	struct kes_buf arguments;

	int32_t status;
	// The kernel turns most signals that end a process into SIGKILL, so only the last one sent tells
	// which it was.
	uint32_t sent_signal, taken_signal, taker;
	bool was_killed;
};

struct processes {
	struct kes_analysis analysis;
	struct kes_map index;
	KES_VEC(struct process) live;
	struct kes_map cloned;  // tasks that are known to be no threads, until their forks
};

static struct process *find(const struct processes *all, uint32_t pid)
{
	size_t index;
	return kes_map_get(&all->index, pid, &index) ? &all->live.at[index] : NULL;
}

/* Where the file does not tell threads from processes, each task stands for itself. */
static uint32_t process_of(const struct processes *all, uint32_t pid, uint64_t time)
{
	const uint32_t tgid = kes_timeline_task(all->analysis.timeline, pid, time)->tgid;
	return tgid ? tgid : pid;
}

static struct process *find_or_add(struct processes *all, uint32_t pid, uint64_t time)
{
	struct process *process = KES_MAP_ITEM(
		&all->index, &all->live, pid,
		(struct process){ .pid = pid,
				  .is_certain =
					  kes_timeline_task(all->analysis.timeline, pid, time)->tgid == pid,
				  .status = NO_STATUS });
	all->analysis.failed |= !process;
	return process;
}

static uint32_t fatal_signal_of(const struct processes *all, const struct process *process)
{
	const struct kes_coverage *coverage = kes_timeline_coverage(all->analysis.timeline);
	if (process->taken_signal || !process->was_killed)
		return process->taken_signal;
	return coverage->chooses_tasks || coverage->lacks_cpus ? 0 : process->sent_signal;
}

static void add_row(struct processes *all, const struct process *process, uint64_t end)
{
	const struct kes_timeline *timeline = all->analysis.timeline;
	const struct kes_coverage *coverage = kes_timeline_coverage(timeline);
	const struct kes_facts *facts = coverage->facts;
	const uint64_t to = process->has_ended ? process->to : end;
	int32_t status = process->has_ended ? process->status : NO_STATUS;
	uint32_t signal = process->has_ended && status == NO_STATUS ? fatal_signal_of(all, process) : 0;
	if (process->has_ended && process->pid == facts->command.pid && !facts->command.outlasted_session) {
		status = facts->command.status;
		signal = (uint32_t)KES_MAX(facts->command.signal, 0);
	}
	char outcome[24];
	snprintf(outcome, sizeof(outcome),
		 signal                ? "signal %u"
		 : status != NO_STATUS ? "%u"
		 : process->has_ended  ? "?"
				       : "running",
		 signal ? signal : (uint32_t)status);
	const uint64_t ns = process->from ? to - KES_MIN(process->from, to) : 0;
	const bool has_cpu_time = process->from && process->runs && !coverage->lacks_cpus &&
				  kes_coverage_is_no_loss_since(coverage, process->from);
	const char *name = kes_timeline_task(timeline, process->pid, to)->name;
	const struct kes_row row = {
		.rank = ns,
		.is_notable = coverage->config && coverage->config->processes,
		.moment = kes_moment_of_task(process->pid, to - ns, ns),
		.cells = { kes_number_cell(process->pid),
			   kes_number_cell_if(process->parent, process->parent),
			   kes_number_cell_if(process->from, process->from),
			   kes_number_cell_if(process->from, ns),
			   kes_number_cell_if(has_cpu_time, process->cpu_ns),
			   kes_number_cell_if(has_cpu_time, process->runs),
			   kes_number_cell_if(signal || status != NO_STATUS,
					      signal ? SIGNAL_STATUS + signal : (uint32_t)status),
			   kes_number_cell_if(signal, signal), kes_text_cell(outcome),
			   kes_task_cell(process->pid, to),
			   kes_list_cell(process->arguments.data, process->arguments.size),
			   process->arguments.size
				   ? kes_list_cell(process->arguments.data, process->arguments.size)
				   : kes_text_cell(name) }
	};
	all->analysis.failed |= process->arguments.failed;
	if (process->is_certain && (process->from || process->has_ended) &&
	    !kes_timeline_is_agent(timeline, process->pid, to) &&
	    kes_timeline_wants_task(timeline, process->pid, to))
		kes_table_add(all->analysis.tables[0], &row);
}

/* Adds its row, and forgets it. */
static void end_process(struct processes *all, struct process *process, uint64_t end)
{
	add_row(all, process, end);
	kes_buf_free(&process->arguments);
	KES_MAP_REMOVE_ITEM(&all->index, &all->live, pid, process);
}

static void take_clone(struct processes *all, const struct kes_timeline_record *event)
{
	if (!(kes_known_number(event->known, event->record, 1) & THREAD_FLAG))
		all->analysis.failed |=
			!kes_map_put(&all->cloned, kes_known_number(event->known, event->record, 0), 0);
}

static void take_fork(struct processes *all, const struct kes_timeline_record *event)
{
	const uint64_t time = event->record->time;
	const uint32_t child = (uint32_t)kes_known_number(event->known, event->record, 1);
	const bool is_known_process = kes_map_get(&all->cloned, child, &(size_t){ 0 });
	kes_map_remove(&all->cloned, child);
	size_t index;
	const bool is_live = kes_map_get(&all->index, process_of(all, child, time), &index);
	if (process_of(all, child, time) != child) {
		if (is_live && all->live.at[index].threads)
			all->live.at[index].threads++;
		return;
	}
	// The end of the pid's last owner was not seen.
	if (is_live) {
		struct process *last_owner = &all->live.at[index];
		last_owner->from = last_owner->has_ended ? last_owner->from : 0;
		end_process(all, last_owner, time);
	}
	struct process *process = find_or_add(all, child, time);
	if (!process)
		return;
	process->parent = process_of(all, (uint32_t)kes_known_number(event->known, event->record, 0), time);
	process->is_certain |= is_known_process;
	process->from = time;
	process->threads = 1;
	const struct process *parent = find(all, process->parent);
	if (parent)
		kes_buf_add_str(&process->arguments, kes_buf_str(&parent->arguments));
}

static void take_exec(struct processes *all, const struct kes_record *record)
{
	struct process *process = find_or_add(all, record->pid, record->time);
	if (!process)
		return;
	process->is_certain = true;
	process->has_ended = false;
	process->was_killed = false;
	process->from = process->from ? process->from : record->time;
	process->threads = 1;
	process->arguments.size = 0;
	kes_buf_add_str(&process->arguments, kes_event_arguments(&record->event));
}

/* Without its fork, the number of its threads is not known, and it ends with its first. */
static void take_exit(struct processes *all, const struct kes_record *record)
{
	const uint32_t pid = process_of(all, record->pid, record->time);
	struct process *process = pid == record->pid ? find_or_add(all, pid, record->time) : find(all, pid);
	if (!process || (process->threads ? --process->threads != 0 : pid != record->pid))
		return;
	process->has_ended = true;
	process->to = record->time;
	if (!kes_timeline_has_switches(all->analysis.timeline))
		end_process(all, process, record->time);
}

static void take_signal(struct processes *all, const struct kes_timeline_record *event)
{
	const struct kes_known_event *known = event->known;
	const struct kes_record *record = event->record;
	const uint32_t signal = (uint32_t)kes_known_number(known, record, 0);
	const bool is_sent = known->type == KES_KNOWN_SIGNAL_SENT;
	const uint32_t pid = is_sent ? (uint32_t)kes_known_number(known, record, 1) : record->pid;
	if (is_sent ? kes_known_number(known, record, 2) != SIGNAL_DELIVERED
		    : kes_known_number(known, record, 1) != 0)
		return;
	struct process *process = find_or_add(all, process_of(all, pid, record->time), record->time);
	if (process && is_sent) {
		process->sent_signal = signal;
	} else if (process && signal != KILL_SIGNAL) {
		process->taken_signal = signal;
		process->taker = pid;
	} else if (process) {
		// A thread that has lived on after a signal was only stopped by it.
		process->taken_signal = process->taker == pid ? 0 : process->taken_signal;
		process->was_killed = true;
	}
}

/* A call that returns was another ABI's of the same number. */
static void take_exit_call(struct processes *all, const struct kes_record *record)
{
	struct process *process = find_or_add(all, process_of(all, record->pid, record->time), record->time);
	if (process)
		process->status = record->event.part == KES_PART_ONLY
					  ? (int32_t)(record->event.call->arguments[0] & 0xff)
					  : NO_STATUS;
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	const enum kes_known_type type = taken->known->type;
	if (type == KES_KNOWN_CLONE)
		take_clone(state, taken);
	else if (type == KES_KNOWN_FORK)
		take_fork(state, taken);
	else if (type == KES_KNOWN_EXEC)
		take_exec(state, record);
	else if (type == KES_KNOWN_EXIT)
		take_exit(state, record);
	else if (type == KES_KNOWN_SIGNAL_SENT || type == KES_KNOWN_SIGNAL_TAKEN)
		take_signal(state, taken);
	else if (record->type == KES_RECORD_EVENT && record->event.part && record->event.call &&
		 record->event.call->type->role == KES_CALL_ENDS_PROCESS)
		take_exit_call(state, record);
}

static void on_span(void *state, const struct kes_span *span)
{
	struct processes *all = state;
	struct process *process = all->live.count && span->pid && span->kind == KES_SPAN_RUNNING
					  ? find(all, process_of(all, span->pid, span->to))
					  : NULL;
	if (!process)
		return;
	process->runs++;
	process->cpu_ns += span->to - KES_MIN(KES_MAX(span->from, process->from), span->to);
	if (process->has_ended && span->is_last) {
		process->to = span->to;
		end_process(all, process, span->to);
	}
}

static void finish(void *state)
{
	struct processes *all = state;
	while (all->live.count)
		end_process(all, &all->live.at[all->live.count - 1],
			    kes_timeline_totals(all->analysis.timeline)->last_time);
}

static void free_state(void *state)
{
	struct processes *all = state;
	for (size_t i = 0; i < all->live.count; i++)
		kes_buf_free(&all->live.at[i].arguments);
	KES_VEC_FREE(&all->live);
	kes_map_free(&all->index);
	kes_map_free(&all->cloned);
}

static const struct kes_column columns[] = {
	[KES_TREE_ID] = { "pid", "pid", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	[KES_TREE_PARENT] = { "parent", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	[KES_TREE_START] = { "from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "ns", "lived", KES_COLUMN_DURATION, KES_ROLE_WAIT },
	{ "cpu_ns", "CPU time", KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "runs", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "exit", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "signal", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "", "exit", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "comm", NULL, KES_COLUMN_TASK_NAME, KES_ROLE_NAME },
	{ "argv", NULL, KES_COLUMN_WORDS, KES_ROLE_DETAIL },
	{ "", "command", KES_COLUMN_WORDS, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_processes = {
	.layouts = { { "processes", "Processes", columns, KES_SCREEN_TREE } },
	.state_size = sizeof(struct processes),
	.observer = { .on_record = on_record, .on_span = on_span },
	.finish = finish,
	.free = free_state,
};
