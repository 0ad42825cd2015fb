#include "analysis/path/log_lines.h"

#include "capture/reader.h"

static const struct kes_column columns[] = {
	{ "time_ns", NULL, KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "after_ns", "after", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "approximate_time", NULL, KES_COLUMN_FLAG, KES_ROLE_DETAIL },
	{ "origin", "origin", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "level", "level", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "message", "message", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ 0 },
};

/* On a terminal, the first lines are followed by later warnings and errors. */
static const struct kes_table_layout layout = { "logs", "Log lines meanwhile", columns, KES_SCREEN_TOP };

int kes_log_lines_between(struct kes_capture *capture, uint64_t from, uint64_t to, size_t top,
			  struct kes_table **out, struct kes_error *err)
{
	if (!(*out = kes_table_new(&layout, top)))
		return kes_fail_memory(err);
	struct kes_reader_options options = KES_READER_OPTIONS_INIT;
	options.wants_only_logs = true;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_TRY(kes_reader_open(capture, &options, &reader, err));
	// A boot has thousands of the kernel's lines.
	const bool is_of_boot = kes_facts_have_boot(kes_capture_facts(capture));
	const struct kes_record *record;
	int result;
	while ((result = kes_reader_next(reader, &record, err)) > 0 && record->time <= to) {
		const struct kes_log_line *line = &record->log;
		if (record->type != KES_RECORD_LOG || record->time < from ||
		    (is_of_boot && line->level > KES_LEVEL_WARNING && kes_str_is(line->origin, "kernel")))
			continue;
		kes_table_add(*out,
			      &(struct kes_row){ .is_notable = line->level <= KES_LEVEL_WARNING,
						 .cells = { kes_number_cell(record->time),
							    kes_number_cell(record->time - from),
							    kes_number_cell(line->is_time_approximate),
							    { .is_set = true, .text = line->origin },
							    kes_text_cell(kes_log_level_name(line->level)),
							    { .is_set = true, .text = line->message } } });
	}
	KES_TRY(result);
	return kes_table_finish(*out, err);
}
