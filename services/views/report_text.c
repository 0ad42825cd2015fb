#include "base/escape.h"
#include "trace/print/event_text.h"
#include "views/report.h"

enum {
	NAME_COLUMNS = 16,
	PID_COLUMNS = 7,
	DURATION_COLUMNS = 16,
	DEPTH_MAX = 200,
};

static void add_loss(const struct kes_event *event, struct kes_buf *out)
{
	kes_buf_printf(out, "CPU:%u [LOST %s", event->stream->cpu,
		       event->loss == KES_LOSS_APPROXIMATE ? "~" : "");
	if (event->loss != KES_LOSS_UNKNOWN) {
		kes_buf_add_decimal(out, event->lost, 1, ' ');
		kes_buf_add_char(out, ' ');
	}
	kes_buf_add_text(out, "EVENTS]\n");
}

/* Interrupts off, reschedule wanted, interrupt context, preemption depth, migration disabled. */
static void add_flags(const struct kes_event *event, struct kes_buf *out)
{
	const uint64_t flags = kes_event_flags(event);
	const uint64_t depths = kes_field_value(event->kind->format->preempt_count, &event->record);
	const char letters[] = {
		".dbD"[!!(flags & KES_EVENT_IRQS_OFF) + 2 * !!(flags & KES_EVENT_BH_OFF)],
		".npN"[!!(flags & KES_EVENT_NEED_RESCHED) + 2 * !!(flags & KES_EVENT_PREEMPT_RESCHED)],
		".shHzzZZ"[!!(flags & KES_EVENT_SOFTIRQ) + 2 * !!(flags & KES_EVENT_HARDIRQ) +
			   4 * !!(flags & KES_EVENT_NMI)],
		".123456789abcdef"[depths & 15],
		".123456789abcdef"[depths >> 4 & 15],
	};
	kes_buf_add(out, letters, sizeof(letters));
}

static void add_who(const struct kes_event *event, struct kes_str name, struct kes_buf *out)
{
	kes_buf_fill(out, ' ', NAME_COLUMNS - KES_MIN(name.size, (size_t)NAME_COLUMNS));
	kes_escape_terminal(out, name);
	kes_buf_add_char(out, '-');
	const size_t pid_start = out->size;
	kes_buf_add_signed(out, (int32_t)event->pid);
	kes_buf_fill(out, ' ', PID_COLUMNS - KES_MIN(out->size - pid_start, (size_t)PID_COLUMNS));
	kes_buf_add_text(out, " [");
	if (event->stream->cpu != KES_NO_CPU)
		kes_buf_add_decimal(out, event->stream->cpu, 3, '0');
	else
		kes_buf_add_text(out, "---");
	kes_buf_add_text(out, "] ");
}

static void add_task(struct kes_report *report, const struct kes_event *event, struct kes_buf *out)
{
	const uint32_t cpu = event->stream->cpu;
	const struct kes_task *task = kes_tasks_find(&report->trace->tasks, event->pid, event->session_ns);
	struct kes_report_who *who = &report->recent[(event->pid * 7 + cpu) % KES_COUNT(report->recent)];
	if (who->size && who->pid == event->pid && who->cpu == cpu &&
	    memcmp(who->name, task->name, sizeof(who->name)) == 0) {
		kes_buf_add(out, who->text, who->size);
		return;
	}
	const size_t start = out->size;
	add_who(event, (struct kes_str){ task->name, strlen(task->name) }, out);
	if (out->failed || out->size - start > sizeof(who->text))
		return;
	*who = (struct kes_report_who){ .pid = event->pid,
					.cpu = cpu,
					.size = (uint32_t)(out->size - start) };
	memcpy(who->name, task->name, sizeof(who->name));
	memcpy(who->text, out->data + start, who->size);
}

static void add_prefix(struct kes_report *report, const struct kes_event *event, struct kes_buf *out)
{
	if (event->stream->cpu == KES_NO_CPU)
		add_who(event, kes_str_of(event->kind->format->group), out);
	else
		add_task(report, event, out);
	add_flags(event, out);
	kes_buf_add_char(out, ' ');

	if (report->trace->clock_counts_ticks) {
		kes_buf_add_decimal(out, event->time, 12, ' ');
	} else {
		const uint64_t microseconds = (event->time + 500) / 1000;
		kes_buf_add_decimal(out, microseconds / 1000000, 5, ' ');
		kes_buf_add_char(out, '.');
		kes_buf_add_decimal(out, microseconds % 1000000, 6, '0');
	}
	kes_buf_add_text(out, ": ");
}

/* With the kernel's marks for over 10 us, 100 us, 1 ms, 10 ms, 100 ms and 1 s. */
static void add_duration(const struct kes_event *exit, struct kes_buf *out)
{
	const size_t start = out->size;
	if (exit && exit->kind->graph.calltime && exit->kind->graph.rettime) {
		const uint64_t duration_ns = kes_field_value(exit->kind->graph.rettime, &exit->record) -
					     kes_field_value(exit->kind->graph.calltime, &exit->record);
		size_t mark = 0;
		for (uint64_t limit_ns = 10000; mark < 6 && duration_ns > limit_ns; limit_ns *= 10)
			mark++;
		kes_buf_add_char(out, " +!#*@$"[mark]);
		kes_buf_add_decimal(out, duration_ns / 1000, 7, ' ');
		kes_buf_add_char(out, '.');
		kes_buf_add_decimal(out, duration_ns % 1000, 3, '0');
		kes_buf_add_text(out, " us");
	}
	kes_buf_fill(out, ' ', DURATION_COLUMNS - KES_MIN(out->size - start, (size_t)DURATION_COLUMNS - 1));
	kes_buf_add_text(out, "|  ");
}

static bool is_exit_of(const struct kes_event *exit, const struct kes_event *entry)
{
	return exit->kind->role == KES_ROLE_GRAPH_EXIT && exit->pid == entry->pid &&
	       kes_field_value(exit->kind->graph.func, &exit->record) ==
		       kes_field_value(entry->kind->graph.func, &entry->record) &&
	       kes_field_value(exit->kind->graph.depth, &exit->record) ==
		       kes_field_value(entry->kind->graph.depth, &entry->record);
}

/* A call with nothing inside it takes one line, and its exit is then passed over. */
static void add_call(struct kes_report *report, const struct kes_event *event, struct kes_buf *out)
{
	struct kes_event next;
	const bool is_entry = event->kind->role == KES_ROLE_GRAPH_ENTRY;
	const bool is_leaf = is_entry && kes_trace_peek(report->trace, event, &next) &&
			     is_exit_of(&next, event) && kes_str_ends(kes_buf_str(&report->text), " {");
	add_duration(is_leaf ? &next : is_entry ? NULL : event, out);
	const int64_t depth = (int64_t)kes_field_value(event->kind->graph.depth, &event->record);
	kes_buf_fill(out, ' ', 2 * (size_t)KES_MIN(KES_MAX(depth, 0), DEPTH_MAX));
	if (is_leaf) {
		report->text.size -= strlen(" {");
		kes_buf_add_char(&report->text, ';');
		if (!kes_map_put(&report->folded, event->stream->index, (size_t)next.ordinal))
			report->text.failed = true;
	}
}

void kes_report_add_text(struct kes_report *report, const struct kes_event *event)
{
	struct kes_buf *out = &report->output->text;
	if (!event->kind) {
		add_loss(event, out);
		return;
	}
	const enum kes_event_role role = event->kind->role;
	size_t folded;
	if (role == KES_ROLE_GRAPH_EXIT && kes_map_get(&report->folded, event->stream->index, &folded) &&
	    folded == (size_t)event->ordinal)
		return;

	const struct kes_print_context context = kes_event_context(report->trace, event, &report->scratch);
	report->text.size = 0;
	if (kes_event_is_labelled(event)) {
		kes_buf_add_text(&report->text, event->kind->format->name);
		kes_buf_add_text(&report->text, ": ");
	}
	if (kes_kind_is_own(event->kind))
		kes_report_add_own_text(report, event, &report->text);
	else
		kes_event_text(&context, event, &report->text);
	kes_report_add_frames_text(report, event);
	add_prefix(report, event, out);
	if (role == KES_ROLE_GRAPH_ENTRY || role == KES_ROLE_GRAPH_EXIT)
		add_call(report, event, out);

	// A newline in anyone's text is escaped, so that it cannot pass for another event.
	struct kes_str rest = kes_buf_str(&report->text);
	const bool has_lines =
		role == KES_ROLE_KERNEL_STACK || role == KES_ROLE_USER_STACK || role == KES_ROLE_SAMPLE;
	while (has_lines && rest.size) {
		kes_escape_terminal(out, kes_str_cut(&rest, '\n'));
		kes_buf_add_text(out, rest.size ? "\n" : "");
	}
	kes_escape_terminal(out, rest);
	kes_buf_add_char(out, '\n');
}
