#include "render/report/lines.h"

#include "base/escape.h"
#include "base/scan.h"
#include "capture/print/event_text.h"
#include "capture/print/flag_columns.h"
#include "render/report/recent_texts.h"
#include "render/report/record_text.h"
#include "render/report/source_lines.h"
#include "render/report/syscalls.h"

enum {
	NAME_COLUMNS = 16,
	PID_COLUMNS = 7,
	DURATION_COLUMNS = 16,
	DEPTH_MAX = 200,
};

/* The start of a line, from the task's name to the whole seconds, and what it was made from. */
struct opening {
	uint32_t pid, cpu;
	uint64_t flags, seconds;
	const char *name;
	uint32_t size;
	char text[64];
};

struct kes_report_lines {
	struct kes_reader *reader;
	struct kes_capture *capture;
	struct kes_tasks *tasks;
	const struct kes_facts *facts;
	const struct kes_string_table *strings;
	struct kes_buf unescaped, scratch;
	struct kes_map folded;  // for each stream, the ordinal of an exit that was printed with its entry
	struct opening openings[256];
	const struct kes_kinds *kinds;
	struct kes_flag_columns columns;
	size_t kinds_seen;  // when the columns were found: a live capture has none at first
	struct kes_recent_texts texts;
};

struct kes_report_lines *kes_report_lines_new(struct kes_reader *reader)
{
	struct kes_report_lines *lines = calloc(1, sizeof(*lines));
	if (!lines)
		return NULL;
	lines->reader = reader;
	lines->capture = kes_reader_capture(reader);
	lines->tasks = kes_reader_tasks(reader);
	lines->facts = kes_capture_facts(lines->capture);
	lines->kinds = kes_capture_kinds(lines->capture);
	lines->strings = kes_capture_strings(lines->capture);
	return lines;
}

void kes_report_lines_free(struct kes_report_lines *lines)
{
	kes_buf_free(&lines->unescaped);
	kes_buf_free(&lines->scratch);
	kes_map_free(&lines->folded);
	kes_recent_texts_free(&lines->texts);
	free(lines);
}

static void add_gap(const struct kes_record *record, struct kes_buf *out)
{
	kes_buf_printf(out, "CPU:%u [LOST %s", record->cpu,
		       record->gap.count == KES_GAP_APPROXIMATE ? "~" : "");
	if (record->gap.count != KES_GAP_UNKNOWN) {
		kes_buf_add_decimal(out, record->gap.lost, 1, ' ');
		kes_buf_add_char(out, ' ');
	}
	kes_buf_add_text(out, "EVENTS]\n");
}

static void add_who(const struct kes_record *record, struct kes_str name, struct kes_buf *out)
{
	kes_buf_fill(out, ' ', NAME_COLUMNS - KES_MIN(name.size, (size_t)NAME_COLUMNS));
	kes_escape_terminal(out, name);
	kes_buf_add_char(out, '-');
	const size_t pid_start = out->size;
	kes_buf_add_signed(out, (int32_t)record->pid);
	kes_buf_fill(out, ' ', PID_COLUMNS - KES_MIN(out->size - pid_start, (size_t)PID_COLUMNS));
	kes_buf_add_text(out, " [");
	if (record->cpu != KES_NO_CPU)
		kes_buf_add_decimal(out, record->cpu, 3, '0');
	else
		kes_buf_add_text(out, "---");
	kes_buf_add_text(out, "] ");
}

static void add_new_opening(const struct kes_report_lines *lines, const struct kes_record *record,
			    const char *name, struct opening *opening, struct kes_buf *out)
{
	const size_t start = out->size;
	add_who(record, kes_str_of(kes_record_has_task(record) ? name : record->kind->group), out);
	kes_flag_columns_add(&lines->columns, opening->flags, out);
	kes_buf_add_char(out, ' ');
	if (!lines->facts->clock_counts_ticks) {
		kes_buf_add_decimal(out, opening->seconds, 5, ' ');
		kes_buf_add_char(out, '.');
	}
	if (opening->cpu == KES_NO_CPU || out->failed || out->size - start > sizeof(opening->text))
		return;
	opening->size = (uint32_t)(out->size - start);
	opening->name = name;
	memcpy(opening->text, out->data + start, opening->size);
}

/* Most lines start as a recent one did. */
static void add_opening(struct kes_report_lines *lines, const struct kes_record *record, uint64_t seconds,
			struct kes_buf *out)
{
	const uint32_t pid = record->pid, cpu = record->cpu;
	if (lines->kinds_seen != lines->kinds->all.count) {
		lines->kinds_seen = lines->kinds->all.count;
		lines->columns = kes_flag_columns_of(lines->kinds, lines->facts->linux_version);
	}
	const uint64_t flags = kes_flag_columns_state(&lines->columns, record);
	const char *name = kes_tasks_find(lines->tasks, pid, record->session_ns)->name;
	struct opening *opening =
		&lines->openings[(pid * 37 + cpu * 101 + flags * 3 + (flags >> 8) * 17 + (flags >> 16) * 7) %
				 KES_COUNT(lines->openings)];
	if (opening->size && opening->pid == pid && opening->cpu == cpu && opening->flags == flags &&
	    opening->seconds == seconds && opening->name == name) {
		kes_buf_add(out, opening->text, opening->size);
		return;
	}
	*opening = (struct opening){ .pid = pid, .cpu = cpu, .flags = flags, .seconds = seconds };
	add_new_opening(lines, record, name, opening, out);
}

static void add_prefix(struct kes_report_lines *lines, const struct kes_record *record, struct kes_buf *out)
{
	const bool counts_ticks = lines->facts->clock_counts_ticks;
	const uint64_t microseconds = (record->time + 500) / 1000;
	add_opening(lines, record, counts_ticks ? 0 : microseconds / 1000000, out);
	if (counts_ticks)
		kes_buf_add_decimal(out, record->time, 12, ' ');
	else
		kes_buf_add_decimal(out, microseconds % 1000000, 6, '0');
	kes_buf_add_text(out, ": ");
}

/* With the kernel's marks for over 10 us, 100 us, 1 ms, 10 ms, 100 ms and 1 s. */
static void add_duration(const struct kes_record *exit, struct kes_buf *out)
{
	const size_t start = out->size;
	if (exit && exit->kind->graph.calltime && exit->kind->graph.rettime) {
		const uint64_t duration_ns = kes_field_value(exit->kind->graph.rettime, &exit->event.raw) -
					     kes_field_value(exit->kind->graph.calltime, &exit->event.raw);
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

static bool is_exit_of(const struct kes_record *exit, const struct kes_record *entry)
{
	return exit->kind->role == KES_ROLE_GRAPH_EXIT && exit->pid == entry->pid &&
	       kes_field_value(exit->kind->graph.func, &exit->event.raw) ==
		       kes_field_value(entry->kind->graph.func, &entry->event.raw) &&
	       kes_field_value(exit->kind->graph.depth, &exit->event.raw) ==
		       kes_field_value(entry->kind->graph.depth, &entry->event.raw);
}

/* Adds a call's duration and indent. True for one with nothing inside it, whose exit is then passed over. */
static bool add_call_columns(struct kes_report_lines *lines, const struct kes_record *record,
			     struct kes_buf *out)
{
	struct kes_record next;
	const bool is_entry = record->kind->role == KES_ROLE_GRAPH_ENTRY;
	const bool is_leaf =
		is_entry && kes_reader_peek(lines->reader, record, &next) && is_exit_of(&next, record);
	add_duration(is_leaf ? &next : is_entry ? NULL : record, out);
	const int64_t depth = (int64_t)kes_field_value(record->kind->graph.depth, &record->event.raw);
	kes_buf_fill(out, ' ', 2 * (size_t)KES_MIN(KES_MAX(depth, 0), DEPTH_MAX));
	if (is_leaf && !kes_map_put(&lines->folded, record->stream, (size_t)next.event.ordinal))
		out->failed = true;
	return is_leaf;
}

/*
 * Escapes what @out has from @start on. Newlines are escaped too, except a stack's, so that no text can
 * imitate an event.
 */
static void escape_from(struct kes_report_lines *lines, const struct kes_record *record, size_t start,
			struct kes_buf *out)
{
	start += kes_scan_ascii(kes_str_skip(kes_buf_str(out), start), ' ', 0, 0);
	if (start == out->size)
		return;
	lines->unescaped.size = 0;
	kes_buf_add_str(&lines->unescaped, kes_str_skip(kes_buf_str(out), start));
	out->size = start;
	struct kes_str rest = kes_buf_str(&lines->unescaped);
	const bool has_lines = kes_kind_is_stack(record->kind) || kes_record_sample(record);
	while (has_lines && rest.size) {
		kes_escape_terminal(out, kes_str_cut(&rest, '\n'));
		kes_buf_add_text(out, rest.size ? "\n" : "");
	}
	kes_escape_terminal(out, rest);
}

/* All that follows the timestamp. */
static void add_body(struct kes_report_lines *lines, const struct kes_record *record, struct kes_buf *out)
{
	const enum kes_event_role role = record->kind->role;
	const bool is_leaf = (role == KES_ROLE_GRAPH_ENTRY || role == KES_ROLE_GRAPH_EXIT) &&
			     add_call_columns(lines, record, out);
	const size_t start = out->size;
	if (record->type != KES_RECORD_EVENT || kes_event_is_labelled(&record->event)) {
		kes_buf_add_text(out, record->kind->name);
		kes_buf_add_text(out, ": ");
	}
	kes_record_text(lines->capture, record, &lines->scratch, out);
	if (is_leaf && !out->failed && kes_str_ends(kes_buf_str(out), " {")) {
		out->size -= strlen(" {");
		kes_buf_add_char(out, ';');
	}
	if (record->type == KES_RECORD_EVENT)
		kes_source_lines_add_text(lines->capture, record, start, &lines->scratch, out);
	escape_from(lines, record, start, out);
}

static void add_buffer_name(const struct kes_report_lines *lines, const struct kes_record *record,
			    struct kes_buf *out)
{
	const char *name = kes_record_buffer_name(lines->facts, record);
	if (name) {
		kes_escape_terminal(out, kes_str_of(name));
		kes_buf_add_text(out, ": ");
	}
}

void kes_report_lines_add_call(struct kes_report_lines *lines, const struct kes_record *record,
			       const struct kes_syscall *call, struct kes_buf *out)
{
	add_prefix(lines, record, out);
	lines->unescaped.size = 0;
	kes_report_add_syscall(lines->reader, call, &lines->unescaped);
	kes_escape_terminal(out, kes_buf_str(&lines->unescaped));
	kes_buf_add_char(out, '\n');
	out->failed |= lines->unescaped.failed;
}

void kes_report_lines_add(struct kes_report_lines *lines, const struct kes_record *record,
			  struct kes_buf *out)
{
	if (record->type == KES_RECORD_GAP) {
		add_buffer_name(lines, record, out);
		add_gap(record, out);
		return;
	}
	const struct kes_event *event = &record->event;
	size_t folded;
	if (record->kind->role == KES_ROLE_GRAPH_EXIT &&
	    kes_map_get(&lines->folded, record->stream, &folded) && folded == (size_t)event->ordinal)
		return;

	add_buffer_name(lines, record, out);
	add_prefix(lines, record, out);
	const size_t strings_size = lines->strings->texts.size, start = out->size;
	struct kes_recent_text *recent =
		record->type == KES_RECORD_EVENT ? kes_recent_texts_slot(&lines->texts, event) : NULL;
	if (recent && kes_recent_text_is_of(recent, strings_size, event)) {
		kes_buf_add(out, recent->text, recent->size);
	} else {
		add_body(lines, record, out);
		if (recent && !out->failed)
			kes_recent_text_set(recent, strings_size, event,
					    kes_str_skip(kes_buf_str(out), start));
	}
	kes_buf_add_char(out, '\n');
	out->failed |= lines->unescaped.failed;
}
