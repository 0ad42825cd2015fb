#include "timeline/known_events.h"

#include "capture/print/event_text.h"

/* A group or a name may start with "*". A field whose name starts with "?" may be missing. */
static const struct row {
	const char *group, *name;
	enum kes_known_type type;
	const char *fields;
} rows[] = {
	{ "sched", "sched_switch", KES_KNOWN_SWITCH,
	  "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio" },
	{ "sched", "sched_waking", KES_KNOWN_WAKING, "comm pid prio target_cpu" },
	{ "sched", "sched_wakeup", KES_KNOWN_WAKEUP, "comm pid prio target_cpu" },
	{ "sched", "sched_wakeup_new", KES_KNOWN_NEW_TASK, "comm pid prio target_cpu" },
	{ "irq", "irq_handler_entry", KES_KNOWN_IRQ_ENTRY, "irq name" },
	{ "irq", "irq_handler_exit", KES_KNOWN_IRQ_EXIT, "irq ret" },
	{ "irq_vectors", "*_entry", KES_KNOWN_VECTOR_ENTRY, "vector" },
	{ "irq_vectors", "*_exit", KES_KNOWN_VECTOR_EXIT, "vector" },
	{ "ipi", "ipi_entry", KES_KNOWN_IPI_ENTRY, "reason" },
	{ "ipi", "ipi_exit", KES_KNOWN_IPI_EXIT, "reason" },
	{ "irq", "softirq_entry", KES_KNOWN_SOFTIRQ_ENTRY, "vec" },
	{ "irq", "softirq_exit", KES_KNOWN_SOFTIRQ_EXIT, "vec" },
	{ "timer", "hrtimer_start", KES_KNOWN_TIMER_START, "hrtimer function softexpires ?expires" },
	{ "timer", "hrtimer_cancel", KES_KNOWN_TIMER_CANCEL, "hrtimer" },
	{ "timer", "hrtimer_expire_entry", KES_KNOWN_TIMER_ENTRY, "hrtimer now ?function" },
	{ "timer", "hrtimer_expire_exit", KES_KNOWN_TIMER_EXIT, "hrtimer" },
	{ "lock", "contention_begin", KES_KNOWN_LOCK_WAIT, "lock_addr flags" },
	{ "lock", "contention_end", KES_KNOWN_LOCK_TAKEN, "lock_addr" },
	{ "block", "block_rq_issue", KES_KNOWN_BLOCK_ISSUE, "dev sector nr_sector rwbs" },
	{ "block", "block_rq_complete", KES_KNOWN_BLOCK_DONE, "dev sector nr_sector rwbs" },
	{ "workqueue", "workqueue_execute_start", KES_KNOWN_WORK_START, "work function" },
	{ "workqueue", "workqueue_execute_end", KES_KNOWN_WORK_END, "work" },
	{ "initcall", "initcall_level", KES_KNOWN_INITCALL_LEVEL, "level" },
	{ "initcall", "initcall_start", KES_KNOWN_INITCALL_START, "func" },
	{ "initcall", "initcall_finish", KES_KNOWN_INITCALL_END, "func ret" },
	{ "module", "module_load", KES_KNOWN_MODULE_LINKED, "name" },
	{ "syscalls", "sys_enter_init_module", KES_KNOWN_LOAD_ENTRY, "" },
	{ "syscalls", "sys_enter_finit_module", KES_KNOWN_LOAD_ENTRY, "" },
	{ "power", "cpu_frequency", KES_KNOWN_FREQUENCY, "state cpu_id" },
	{ "power", "cpu_idle", KES_KNOWN_IDLE, "state cpu_id" },
	{ "ftrace", "funcgraph_entry", KES_KNOWN_CALL, "func depth" },
	{ "ftrace", "fgraph_retaddr_entry", KES_KNOWN_CALL, "func depth" },
	{ "ftrace", "funcgraph_exit", KES_KNOWN_RETURN, "func depth ?calltime ?rettime" },
	{ "ftrace", "print", KES_KNOWN_MARKER, "buf" },
	{ "ftrace", "bprint", KES_KNOWN_MAY_MARK, "" },
	{ "ftrace", "bputs", KES_KNOWN_MAY_MARK, "" },
	{ "*", "*mark_write", KES_KNOWN_MAY_MARK, "" },
	{ "systrace", "0", KES_KNOWN_MAY_MARK, "" },
	{ "ftrace", "kernel_stack", KES_KNOWN_STACK, "caller" },
	{ "task", "task_newtask", KES_KNOWN_CLONE, "pid clone_flags" },
	{ "sched", "sched_process_fork", KES_KNOWN_FORK, "parent_pid child_pid" },
	{ "sched", "sched_process_exec", KES_KNOWN_EXEC, "?filename" },
	{ "sched", "sched_process_exit", KES_KNOWN_EXIT, "" },
	{ "signal", "signal_generate", KES_KNOWN_SIGNAL_SENT, "sig pid result" },
	{ "signal", "signal_deliver", KES_KNOWN_SIGNAL_TAKEN, "sig sa_handler" },
	{ "timer", "timer_start", KES_KNOWN_WHEEL_START, "timer" },
	{ "timer", "timer_expire_entry", KES_KNOWN_WHEEL_ENTRY, "timer function" },
	{ "power", "device_pm_callback_start", KES_KNOWN_DEVICE_START, "device driver pm_ops event" },
	{ "power", "device_pm_callback_end", KES_KNOWN_DEVICE_END, "device driver error" },
	{ "kmem", "kmalloc", KES_KNOWN_KMALLOC, "ptr bytes_alloc call_site" },
	{ "kmem", "kmalloc_node", KES_KNOWN_KMALLOC, "ptr bytes_alloc call_site" },
	{ "kmem", "kfree", KES_KNOWN_KFREE, "ptr" },
	{ "kmem", "kmem_cache_alloc", KES_KNOWN_CACHE_ALLOC, "ptr bytes_alloc call_site ?name" },
	{ "kmem", "kmem_cache_alloc_node", KES_KNOWN_CACHE_ALLOC, "ptr bytes_alloc call_site ?name" },
	{ "kmem", "kmem_cache_free", KES_KNOWN_CACHE_FREE, "ptr" },
	{ "*", "kvfree_call_rcu", KES_KNOWN_RCU_FREE, "head block" },
};

static bool matches(const char *pattern, const char *name)
{
	return pattern[0] == '*' ? kes_str_ends(kes_str_of(name), pattern + 1) : strcmp(pattern, name) == 0;
}

static bool fits(const struct row *row, const struct kes_format *format, struct kes_known_event *out)
{
	if (!matches(row->group, format->group) || !matches(row->name, format->name))
		return false;
	*out = (struct kes_known_event){ .type = row->type };
	size_t count = 0;
	for (struct kes_str rest = kes_str_of(row->fields); rest.size; count++) {
		struct kes_str name = kes_str_word(&rest);
		const bool may_be_missing = kes_str_eat(&name, "?");
		if (!(out->fields[count] = kes_format_field(format, name)) && !may_be_missing)
			return false;
	}
	return true;
}

const struct kes_known_event *kes_known_events_decide(struct kes_known_events *events,
						      const struct kes_kind *kind)
{
	static const struct kes_known_event none = { .type = KES_KNOWN_NONE };
	struct kes_known_event *known = kind ? KES_VEC_AT_GROWN(&events->by_kind, kind->index) : NULL;
	if (!known)
		return &none;
	for (size_t i = 0; kind->format && i < KES_COUNT(rows); i++)
		if (fits(&rows[i], kind->format, known))
			return known;
	*known = none;
	return known;
}

struct kes_str kes_known_events_printed(struct kes_known_events *events, struct kes_capture *capture,
					const struct kes_record *record)
{
	const struct kes_print_context context = kes_capture_print_context(capture, record, &events->scratch);
	events->text.size = 0;
	kes_event_text(&context, &record->event, &events->text);
	return kes_buf_str(&events->text);
}

const struct kes_marker *kes_known_events_marker(struct kes_known_events *events, struct kes_capture *capture,
						 const struct kes_record *record)
{
	const struct kes_known_event *known = kes_known_event_of(events, record->kind);
	const bool is_written = known->type == KES_KNOWN_MARKER;
	events->marker =
		is_written ? kes_marker_parse(kes_known_text(known, record, 0))
			   : kes_marker_parse_printed(kes_known_events_printed(events, capture, record));
	return is_written || events->marker.type ? &events->marker : NULL;
}

static char letter_of(struct kes_str word)
{
	if (kes_str_is(word, "R+"))
		return '+';
	// Before Linux 4.14, an idle worker was "D|N", and a dead task "x".
	if (kes_str_starts(word, "D") && kes_str_find(word, "N", NULL))
		return 'I';
	for (const char *letter = "RSDTtXZPI"; *letter; letter++)
		if (memchr(word.at, *letter, word.size))
			return *letter;
	if (kes_str_starts(word, "x"))
		return 'X';
	if (kes_str_starts(word, "0") || kes_str_starts(word, "W"))
		return 'R';
	return 'S';
}

char kes_known_events_prev_state(struct kes_known_events *events, struct kes_capture *capture,
				 const struct kes_record *record)
{
	const uint64_t value =
		kes_known_number(kes_known_event_of(events, record->kind), record, KES_PREV_STATE);
	// A switch that was read from text has the bits of Linux 4.14, whatever its own words are.
	if (record->kind->printed)
		return "RSDTtXZPI+"[__builtin_ffs((int)(value & 0x1ff))];
	size_t letter;
	if (kes_map_get(&events->state_letters, value, &letter))
		return (char)letter;

	// The state is found by the words around it, which are longer than any task's name that could imitate
	// them.
	struct kes_str rest = kes_str_of("");
	for (struct kes_str after = kes_known_events_printed(events, capture, record);
	     !rest.size && kes_str_find(after, " prev_prio=", &after);) {
		struct kes_str line = after;
		kes_str_word(&line);
		if (kes_str_eat(&line, " prev_state="))
			rest = line;
	}
	letter = (size_t)(rest.size ? letter_of(kes_str_word(&rest)) : value & 0xff ? 'S' : 'R');
	kes_map_put(&events->state_letters, value, letter);
	return (char)letter;
}

void kes_known_events_free(struct kes_known_events *events)
{
	KES_VEC_FREE(&events->by_kind);
	kes_map_free(&events->state_letters);
	kes_buf_free(&events->text);
	kes_buf_free(&events->scratch);
}
