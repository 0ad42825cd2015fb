#include "render/report/report.h"

#include "render/report/lines.h"
#include "render/report/objects.h"
#include "render/session_facts.h"

struct kes_report {
	struct kes_report_options options;
	struct kes_reader *reader;
	const struct kes_facts *facts;
	struct kes_report_lines *lines;
	struct kes_report_objects objects;
	bool has_shown, has_marked_trigger;
	size_t open_calls_passed;
};

int kes_report_new(struct kes_reader *reader, const struct kes_report_options *options,
		   struct kes_report **out, struct kes_error *err)
{
	KES_AUTO(free) struct kes_report *report = malloc(sizeof(*report));
	if (!report)
		return kes_fail_memory(err);
	*report = (struct kes_report){ .options = *options,
				       .reader = reader,
				       .facts = kes_capture_facts(kes_reader_capture(reader)),
				       .lines = kes_report_lines_new(reader),
				       .objects = { .reader = reader } };
	if (!report->lines)
		return kes_fail_memory(err);
	*out = KES_TAKE(report);
	return 0;
}

void kes_report_free(struct kes_report *report)
{
	kes_report_lines_free(report->lines);
	kes_report_objects_free(&report->objects);
	free(report);
}

/*
 * The trigger's line goes before the first record that is later. JSON that is filtered by more than time has
 * none.
 */
static void mark_trigger(struct kes_report *report, uint64_t next_ns)
{
	const struct kes_report_options *options = &report->options;
	const uint64_t time_ns = report->facts->trigger.time_ns;
	if (report->has_marked_trigger || next_ns <= time_ns)
		return;
	report->has_marked_trigger = true;
	if (!options->filter ||
	    (kes_filter_has_time(options->filter, kes_facts_record_time(report->facts, time_ns)) &&
	     !(options->json && kes_filter_chooses_records(options->filter))))
		(options->json ? kes_trigger_add_json : kes_trigger_add_line)(report->facts,
									      &options->output->text);
}

/* A system call is one line, at its exit; but whoever asks for events by name is shown each as it is. */
static void add_line(const struct kes_report *report, const struct kes_record *record, struct kes_buf *out)
{
	const struct kes_filter *filter = report->options.filter;
	const enum kes_call_part part = record->type == KES_RECORD_EVENT ? record->event.part : KES_PART_NONE;
	if (!part || (filter && filter->events.count))
		kes_report_lines_add(report->lines, record, out);
	else if (part >= KES_PART_EXIT)
		kes_report_lines_add_call(report->lines, record, record->event.call, out);
}

/* A call that never returned may be the very thing that is looked for. Each has the time of its entry. */
static void add_unfinished_calls(struct kes_report *report, struct kes_buf *out)
{
	const struct kes_filter *filter = report->options.filter;
	if (report->options.json || (filter && (filter->events.count || filter->unwanted_events.count)))
		return;
	for (const struct kes_syscall *call;
	     (call = kes_reader_next_open_call(report->reader, &report->open_calls_passed));) {
		const struct kes_record record = { .type = KES_RECORD_INSTANT,
						   .cpu = call->cpu,
						   .pid = call->pid,
						   .time = call->from,
						   .session_ns =
							   kes_facts_session_ns(report->facts, call->from) };
		if (!filter ||
		    (kes_filter_has_time(filter, record.time) && kes_filter_has_cpu(filter, record.cpu) &&
		     kes_filter_has_task(filter, kes_reader_tasks(report->reader), record.pid,
					 record.session_ns)))
			kes_report_lines_add_call(report->lines, &record, call, out);
	}
}

/* `recover` has made a log line of each such event. */
static bool repeats_log_line(const struct kes_report *report, const struct kes_record *record)
{
	const struct kes_filter *filter = report->options.filter;
	return report->facts->last_boot.is_recovered && record->kind && record->kind->format &&
	       kes_format_is(record->kind->format, "printk", "console") &&
	       !(filter && kes_filter_chooses_records(filter));
}

int kes_report_gather(struct kes_report *report, struct kes_error *err)
{
	struct kes_filter *filter = report->options.filter;
	const bool filters = filter && kes_filter_is_set(filter);
	struct kes_tasks *tasks = kes_reader_tasks(report->reader);
	struct kes_buf *out = &report->options.output->text;
	const struct kes_record *record;
	int result;
	while ((result = kes_reader_next(report->reader, &record, err)) > 0) {
		if (report->facts->trigger.has_fired)
			mark_trigger(report, record->session_ns);
		if ((filters && !kes_filter_shows(filter, tasks, record)) || repeats_log_line(report, record))
			continue;
		report->has_shown |= record->type != KES_RECORD_GAP;
		if (report->options.json)
			kes_report_objects_add(&report->objects, record, out);
		else
			add_line(report, record, out);
		if (out->size >= KES_OUTPUT_BATCH)
			return 1;
	}
	if (kes_reader_has_all(report->reader) && report->facts->trigger.has_fired)
		mark_trigger(report, UINT64_MAX);
	if (!result && kes_reader_has_all(report->reader))
		add_unfinished_calls(report, out);
	return result;
}

int kes_report_print(struct kes_report *report, struct kes_error *err)
{
	for (int more = 1; more;) {
		KES_TRY(more = kes_report_gather(report, err));
		KES_TRY(kes_output_flush(report->options.output, err));
	}
	return 0;
}

bool kes_report_has_shown(const struct kes_report *report)
{
	return report->has_shown;
}
