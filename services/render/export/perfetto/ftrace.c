#include "render/export/perfetto/ftrace.h"

#include "render/export/perfetto/fields.h"
#include "render/export/perfetto/markers.h"
#include "render/export/perfetto/threads.h"
#include "render/export/perfetto/tracks.h"

enum {
	// Perfetto takes a CPU that has no task for idle. So each CPU gets a made-up one, above any real pid,
	// that runs while nothing is known.
	FIRST_UNKNOWN_PID = 1 << 23,
};

static uint32_t pid_of(const struct kes_switch *change, uint32_t pid)
{
	return pid == KES_UNKNOWN_PID ? FIRST_UNKNOWN_PID + change->cpu : pid;
}

/* As Linux 4.14 and later number them. */
static uint32_t state_bits(char state)
{
	static const char letters[] = "SDTtXZPI+";
	// Perfetto has no state for "not known". It gets "parked", which is neither a sleep nor a wait.
	const char *found = state ? strchr(letters, state == KES_UNKNOWN_STATE ? 'P' : state) : NULL;
	return found ? 1U << (found - letters) : 0;
}

static void add_side(struct kes_perfetto *writer, struct kes_buf *out, const struct kes_switch *change,
		     bool is_next)
{
	const uint32_t pid = is_next ? change->next : change->prev, first = is_next ? 5 : 1;
	const int32_t priority = is_next ? change->next_priority : change->prev_priority;
	kes_proto_bytes(out, first,
			!pid ? kes_str_of("swapper")
			: change->event && pid != KES_UNKNOWN_PID
				? kes_known_text(change->event->known, change->event->record,
						 is_next ? KES_NEXT_COMM : KES_PREV_COMM)
				: kes_str_of(kes_timeline_task(writer->timeline, pid, change->time)->name));
	kes_proto_number(out, first + 1, pid_of(change, pid));
	kes_proto_number(out, first + 2,
			 (uint64_t)(int64_t)(pid && priority != KES_NO_PRIORITY ? priority : 120));
}

static void on_switch(void *context, const struct kes_switch *change)
{
	struct kes_perfetto *writer = context;
	writer->is_written |= change->event != NULL;
	if (change->next != KES_UNKNOWN_PID)
		kes_perfetto_thread(writer, change->next, change->time);
	const struct kes_perfetto_marks marks = kes_perfetto_begin_ftrace(
		writer, change->cpu, change->time, pid_of(change, change->prev), FTRACE_SWITCH);
	const bool is_task = change->prev && change->prev != KES_UNKNOWN_PID;
	add_side(writer, marks.out, change, false);
	kes_proto_number(marks.out, 4,
			 is_task        ? state_bits(change->state)
			 : change->prev ? state_bits('S')
					: 0);
	add_side(writer, marks.out, change, true);
	kes_perfetto_end(marks);
	struct kes_perfetto_thread *dead = is_task && (change->state == 'X' || change->state == 'Z')
						   ? kes_perfetto_thread(writer, change->prev, change->time)
						   : NULL;
	if (dead)
		dead->died_at = change->time;
}

static void on_interrupt(void *context, const struct kes_interrupt *interrupt)
{
	struct kes_perfetto *writer = context;
	const bool is_soft = interrupt->kind == KES_SOFTIRQ;
	// Perfetto has no name for a vendor's softirq, and counts it as an error.
	if (is_soft && strcmp(interrupt->name, "?") == 0)
		return;
	struct kes_perfetto_marks marks =
		kes_perfetto_begin_ftrace(writer, interrupt->cpu, interrupt->from, interrupt->pid,
					  is_soft ? FTRACE_SOFTIRQ_ENTRY : FTRACE_IRQ_ENTRY);
	kes_proto_number(marks.out, 1, interrupt->number);
	if (!is_soft)
		kes_proto_text(marks.out, 2, interrupt->name);
	kes_perfetto_end(marks);
	marks = kes_perfetto_begin_ftrace(writer, interrupt->cpu, interrupt->to, interrupt->pid,
					  is_soft ? FTRACE_SOFTIRQ_EXIT : FTRACE_IRQ_EXIT);
	kes_proto_number(marks.out, 1, interrupt->number);
	if (!is_soft)
		kes_proto_number(marks.out, 2,
				 interrupt->is_whole && interrupt->kind == KES_IRQ ? interrupt->result : 1);
	kes_perfetto_end(marks);
	writer->is_written |= interrupt->is_whole;
}

static uint64_t symbol_of(struct kes_perfetto *writer, uint32_t location)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(writer->timeline);
	const uint32_t function = kes_stack_outer_function(tree, location);
	uint64_t *id = KES_VEC_AT_GROWN(&writer->symbol_ids, function);
	writer->failed |= !id;
	if (id && !*id)
		*id = kes_perfetto_intern_text(writer, INTERNED_KERNEL_SYMBOL,
					       kes_str_of(tree->functions.at[function].name));
	return id ? *id : 0;
}

static void add_edge(struct kes_perfetto *writer, const struct kes_slice *slice, uint32_t cpu, bool is_end)
{
	const uint64_t time = is_end ? slice->to : slice->from;
	if (slice->kind != KES_SLICE_CALL && slice->kind != KES_SLICE_WORK) {
		kes_perfetto_add_marker_edge(writer, slice, cpu, is_end);
		return;
	}
	const uint64_t symbol = symbol_of(writer, slice->location);
	const bool is_call = slice->kind == KES_SLICE_CALL;
	const struct kes_perfetto_marks marks =
		kes_perfetto_begin_ftrace(writer, cpu, time, slice->pid,
					  is_call ? (is_end ? FTRACE_GRAPH_EXIT : FTRACE_GRAPH_ENTRY)
						  : (is_end ? FTRACE_WORK_END : FTRACE_WORK_START));
	const uint32_t first = is_call && is_end ? 2 : 1;
	kes_proto_number(marks.out, first, is_call ? slice->depth : slice->what);
	kes_proto_number(marks.out, first + 1, symbol);
	kes_perfetto_end(marks);
}

static void on_open(void *context, const struct kes_slice *slice)
{
	struct kes_perfetto *writer = context;
	writer->is_written = true;
	add_edge(writer, slice, slice->cpu, false);
}

static void on_close(void *context, const struct kes_slice *slice)
{
	struct kes_perfetto *writer = context;
	// Events of one time keep their order only within a CPU, so an unseen end goes where the thread last
	// was.
	const struct kes_perfetto_thread *thread = slice->is_whole || slice->kind == KES_SLICE_ASYNC
							   ? NULL
							   : kes_perfetto_thread(writer, slice->pid, 0);
	writer->is_written |= slice->is_whole;
	add_edge(writer, slice,
		 slice->is_whole ? slice->end_cpu
		 : thread        ? thread->last_cpu
				 : slice->cpu,
		 true);
}

const struct kes_observer kes_perfetto_ftrace_observer = {
	.on_switch = on_switch, .on_interrupt = on_interrupt, .on_open = on_open, .on_close = on_close
};

/*
 * Only in the compact form does Perfetto see that an interrupt woke a task. That form needs an earlier switch
 * on its CPU.
 */
static void add_compact_waking(struct kes_perfetto *writer)
{
	const struct kes_record *record = writer->record;
	const struct kes_known_event *known = writer->known;
	const uint64_t columns[] = { kes_perfetto_time(writer, record->time),
				     kes_known_number(known, record, KES_WOKEN_PID),
				     kes_known_number(known, record, KES_WOKEN_CPU),
				     kes_known_number(known, record, KES_WOKEN_PRIO),
				     0,
				     kes_record_flags(record) };
	const struct kes_perfetto_marks marks = kes_perfetto_begin_message(writer, 0, PACKET_FTRACE);
	kes_proto_number(marks.out, BUNDLE_CPU, record->cpu);
	const size_t compact = kes_proto_begin(marks.out, BUNDLE_COMPACT);
	kes_proto_bytes(marks.out, COMPACT_NAME, kes_known_text(known, record, KES_WOKEN_COMM));
	for (uint32_t i = 0; i < KES_COUNT(columns); i++) {
		const size_t column = kes_proto_begin(marks.out, COMPACT_WAKING + i);
		kes_buf_add_varint(marks.out, columns[i]);
		kes_proto_end(marks.out, column);
	}
	kes_proto_end(marks.out, compact);
	kes_perfetto_end(marks);
}

/*
 * Perfetto makes a thread runnable only at a sched_waking. So a new task's wake-up is written as one, and so
 * is sched_wakeup on kernels that lack it. During a gap none is, because the end of that wait could go
 * unseen.
 */
static void add_wake(struct kes_perfetto *writer)
{
	const struct kes_coverage *coverage = kes_timeline_coverage(writer->timeline);
	const struct kes_record *record = writer->record;
	const struct kes_known_event *known = writer->known;
	const uint32_t pid = (uint32_t)kes_known_number(known, record, KES_WOKEN_PID);
	writer->has_wakings |= known->type == KES_KNOWN_WAKING;
	const bool is_waking = (known->type != KES_KNOWN_WAKEUP || !writer->has_wakings) &&
			       !coverage->filters_switches &&
			       kes_coverage_has_stayed_since(coverage, pid, record->time) &&
			       kes_coverage_is_no_loss_since(coverage, record->time) &&
			       kes_coverage_has_task(coverage, pid, record->session_ns);
	if (is_waking)
		kes_perfetto_thread(writer, pid, record->time);
	if (is_waking && kes_schedule_is_in_interrupt(kes_timeline_schedule(writer->timeline), record) &&
	    kes_schedule_follows_cpu(kes_timeline_schedule(writer->timeline), record->cpu)) {
		add_compact_waking(writer);
		return;
	}
	const struct kes_perfetto_marks marks = kes_perfetto_begin_ftrace(
		writer, record->cpu, record->time, record->pid, is_waking ? FTRACE_WAKING : FTRACE_WAKEUP);
	kes_proto_bytes(marks.out, 1, kes_known_text(known, record, KES_WOKEN_COMM));
	kes_proto_number(marks.out, 2, pid);
	kes_proto_number(marks.out, 3, kes_known_number(known, record, KES_WOKEN_PRIO));
	kes_proto_number(marks.out, 5, kes_known_number(known, record, KES_WOKEN_CPU));
	kes_perfetto_end(marks);
}

static void add_power(struct kes_perfetto *writer, uint32_t field, uint32_t on_cpu, uint64_t time,
		      uint32_t pid, uint32_t state, uint32_t of_cpu)
{
	struct kes_perfetto_cpu *cpu = kes_perfetto_cpu(writer, of_cpu);
	*(field == FTRACE_IDLE ? &cpu->has_idle : &cpu->has_frequency) = true;
	const struct kes_perfetto_marks marks = kes_perfetto_begin_ftrace(writer, on_cpu, time, pid, field);
	kes_proto_number(marks.out, 1, state);
	kes_proto_number(marks.out, 2, of_cpu);
	kes_perfetto_end(marks);
}

void kes_perfetto_add_kernel_event(struct kes_perfetto *writer)
{
	const struct kes_record *record = writer->record;
	const struct kes_known_event *known = writer->known;
	const enum kes_known_type type = known->type;
	const bool is_entry =
		type == KES_KNOWN_IRQ_ENTRY || type == KES_KNOWN_VECTOR_ENTRY ||
		(type == KES_KNOWN_IPI_ENTRY &&
		 !kes_schedule_is_in_irq(kes_timeline_schedule(writer->timeline), record->cpu)) ||
		type == KES_KNOWN_SOFTIRQ_ENTRY;
	if (writer->is_written || is_entry)
		return;
	if (kes_known_is_wake_up(known))
		add_wake(writer);
	else if ((type == KES_KNOWN_FREQUENCY || type == KES_KNOWN_IDLE) &&
		 kes_known_number(known, record, 1) < KES_CPUS_MAX)
		add_power(writer, type == KES_KNOWN_IDLE ? FTRACE_IDLE : FTRACE_FREQUENCY, record->cpu,
			  record->time, record->pid, (uint32_t)kes_known_number(known, record, 0),
			  (uint32_t)kes_known_number(known, record, 1));
	else if (writer->marker)
		kes_perfetto_add_marker(writer);
	else if (kes_kind_is_probe(record->kind) && !record->event.part)
		kes_perfetto_add_probe(writer);
	else
		kes_perfetto_add_generic(writer);
}

void kes_perfetto_finish_cpus(struct kes_perfetto *writer)
{
	for (uint32_t i = 0; i < writer->cpus.count; i++) {
		// The UI draws idle states only on a frequency's track.
		if (writer->cpus.at[i].has_idle && !writer->cpus.at[i].has_frequency)
			add_power(writer, FTRACE_FREQUENCY, i,
				  kes_timeline_totals(writer->timeline)->first_time, 0, 0, i);
		kes_perfetto_flush_cpu(writer, i);
	}
}
