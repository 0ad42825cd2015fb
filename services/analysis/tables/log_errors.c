/* Which errors do the logs have, and where in the kernel's code was each oops or warning? */
#include <inttypes.h>

#include "analysis/analysis.h"
#include "analysis/row_key.h"
#include "base/intern.h"
#include "capture/log/oops.h"

enum {
	ERRORS_MAX = 10000,
	REPORTS_MAX = 200,
	FRAMES_SHOWN = 6,
	PAUSE_NS = 100000000,
};

/* The first of the lines that differ only in their numbers, or of the reports that have the same frames. */
struct error {
	uint64_t count, first, last;
	enum kes_log_level level;
	enum kes_report_kind report;
	uint64_t session_ns;
	const char *origin, *tag;
	struct kes_buf text;  // a report has a line end after each of its lines
};

/* A report that is being printed. */
struct open_report {
	struct kes_report_tracker tracker;
	struct error error;
	struct kes_buf key;
	uint64_t last_time;
};

struct log_errors {
	struct kes_analysis analysis;
	struct kes_intern index;
	KES_VEC(struct error) errors;
	size_t reports;
	uint64_t left_out;
	struct open_report open[2];  // in the kernel's log, and on the console
	struct kes_pool pool;
	struct kes_buf key;
};

/* Takes @error's text if it is a new one. */
static void count(struct log_errors *errors, const struct kes_buf *key, struct error *error)
{
	size_t number;
	if (kes_intern_find(&errors->index, kes_buf_str(key), &number)) {
		errors->errors.at[number].count++;
		errors->errors.at[number].last = error->first;
	} else if (error->report ? errors->reports == REPORTS_MAX : errors->errors.count >= ERRORS_MAX) {
		errors->left_out++;
	} else if (!key->failed && !error->text.failed &&
		   KES_VEC_RESERVE(&errors->errors, errors->errors.count + 1) &&
		   kes_intern_add(&errors->index, kes_buf_str(key), &number)) {
		errors->errors.at[errors->errors.count++] = *error;
		errors->reports += error->report != KES_REPORT_NONE;
		error->text = (struct kes_buf){ 0 };
	} else {
		errors->analysis.failed = true;
	}
	kes_buf_free(&error->text);
}

static struct error error_of(struct log_errors *errors, const struct kes_record *record)
{
	const bool has_room = errors->errors.count < ERRORS_MAX;
	return (struct error){ .count = 1,
			       .first = record->time,
			       .last = record->time,
			       .level = record->log.level,
			       .session_ns = record->session_ns,
			       .origin = kes_pool_text(&errors->pool, record->log.origin),
			       .tag = kes_pool_text(&errors->pool,
						    has_room ? record->log.tag : kes_str_of("")) };
}

static void end_report(struct log_errors *errors, struct open_report *open)
{
	if (open->error.report)
		count(errors, &open->key, &open->error);
	open->error.report = KES_REPORT_NONE;
	open->key.size = 0;
}

/* Returns whether the line is part of a report. */
static bool take_kernel_line(struct log_errors *errors, struct open_report *open,
			     const struct kes_record *record)
{
	const struct kes_str message = kes_log_without_stamps(record->log.message);
	if (kes_log_is_beside_reports(record->log.level, message))
		return false;
	if (kes_str_find(message, "cut here", NULL))
		return true;
	const enum kes_report_kind kind = kes_report_tracker_take(&open->tracker, message, record->time);
	if (!kind || open->tracker.has_begun)
		end_report(errors, open);
	if (!kind)
		return false;
	if (open->tracker.has_begun) {
		open->error = error_of(errors, record);
		open->error.report = kind;
		kes_key_add_text(&open->key, record->log.origin);
		kes_add_without_numbers(&open->key, message);
	}
	kes_buf_add_str(&open->error.text, message);
	kes_buf_add_char(&open->error.text, '\n');
	// x86 marks with "?" what merely lay on the stack.
	const bool is_frame =
		kes_str_find(message, "+0x", NULL) && !kes_str_starts(kes_str_trim(message), "?");
	for (struct kes_str rest = message; is_frame && rest.size;) {
		const struct kes_str word = kes_str_word(&rest);
		if (kes_str_find(word, "+0x", NULL))
			kes_buf_add_str(&open->key, word);
	}
	// A report that has no last line must not swallow the errors after it.
	const bool is_prompt = record->time < open->last_time + PAUSE_NS;
	open->last_time = record->time;
	return open->tracker.has_begun || is_frame ||
	       (is_prompt && (kind == KES_REPORT_OOPS || record->log.level >= open->error.level));
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct log_errors *errors = state;
	const struct kes_record *record = taken->record;
	if (record->type != KES_RECORD_LOG ||
	    (record->pid && !kes_timeline_wants_task(errors->analysis.timeline, record->pid, record->time)))
		return;
	const struct kes_log_line *line = &record->log;
	const bool is_console = kes_str_is(line->origin, "console");
	if ((is_console || kes_str_is(line->origin, "kernel")) &&
	    take_kernel_line(errors, &errors->open[is_console], record))
		return;
	if (line->level > KES_LEVEL_ERR)
		return;
	errors->key.size = 0;
	kes_buf_add_char(&errors->key, (char)line->level);
	kes_key_add_text(&errors->key, line->origin);
	kes_key_add_text(&errors->key, line->tag);
	kes_add_without_numbers(&errors->key, line->message);
	struct error error = error_of(errors, record);
	kes_buf_add_str(&error.text, line->message);
	count(errors, &errors->key, &error);
}

struct frames {
	struct log_errors *errors;
	struct kes_moment moment;
	size_t report, count;
	struct kes_buf source, first_function, first_source;
};

static void add_frame_row(struct frames *frames, struct kes_str function)
{
	const struct kes_row row = { .is_notable = frames->count < FRAMES_SHOWN,
				     .moment = frames->moment,
				     .cells = { kes_number_cell(frames->report),
						kes_number_cell(frames->count),
						{ .is_set = true, .text = function },
						{ .is_set = frames->source.size != 0,
						  .text = kes_buf_str(&frames->source) } } };
	kes_table_add(frames->errors->analysis.tables[1], &row);
	if (frames->count++)
		return;
	kes_buf_add_str(&frames->first_function, function);
	kes_buf_add_str(&frames->first_source, kes_buf_str(&frames->source));
}

/* Each inlined function is a row of its own, the innermost first. */
static void take_frame(void *context, const struct kes_oops_frame *frame)
{
	struct frames *frames = context;
	const size_t count = frame->place->frames.count;
	frames->source.size = 0;
	if (!count)
		add_frame_row(frames, frame->function);
	for (size_t i = 0; i < count; i++) {
		frames->source.size = 0;
		if (frame->place->frames.at[i].file)
			kes_buf_printf(&frames->source, "%s:%u", frame->place->frames.at[i].file,
				       frame->place->frames.at[i].line);
		add_frame_row(frames, i + 1 < count ? kes_str_of(frame->place->frames.at[i].function)
						    : frame->function);
	}
}

static void add_row(struct log_errors *errors, const struct error *error, size_t *reports)
{
	struct kes_capture *capture = kes_reader_capture(kes_timeline_reader(errors->analysis.timeline));
	struct frames frames = { .errors = errors,
				 .moment = kes_moment_at(error->first, 0),
				 .report = error->report ? ++*reports : 0 };
	struct kes_str text = kes_buf_str(&error->text);
	errors->analysis.failed |=
		error->report && kes_oops_read(capture, text, error->session_ns, take_frame, &frames,
					       &(struct kes_error){ 0 }) < 0;
	uint32_t pid = 0;
	struct kes_str task = { 0 };
	const bool has_task = error->report && kes_oops_task(text, &pid, &task);
	// Reports come first, in order of time, since one often causes the next.
	const uint64_t rank = error->report
				      ? UINT64_MAX
				      : (uint64_t)(KES_LEVEL_UNKNOWN - error->level) << 48 | error->count;
	const struct kes_row row = { .rank = rank,
				     .moment = frames.moment,
				     .cells = {
					     kes_number_cell(error->first),
					     kes_number_cell(error->last),
					     kes_number_cell(error->count),
					     kes_number_cell_if(error->report, frames.report),
					     kes_text_cell(error->origin),
					     kes_text_cell(kes_log_level_name(error->level)),
					     kes_text_cell_unless_empty(error->tag),
					     kes_number_cell_if(has_task, pid),
					     { .is_set = has_task, .text = task },
					     kes_text_cell_unless_empty(kes_buf_text(&frames.first_function)),
					     kes_text_cell_unless_empty(kes_buf_text(&frames.first_source)),
					     { .is_set = true, .text = kes_str_cut(&text, '\n') } } };
	kes_table_add(errors->analysis.tables[0], &row);
	kes_buf_free(&frames.source);
	kes_buf_free(&frames.first_function);
	kes_buf_free(&frames.first_source);
}

static void finish(void *state)
{
	struct log_errors *errors = state;
	for (size_t i = 0; i < KES_COUNT(errors->open); i++)
		end_report(errors, &errors->open[i]);
	errors->analysis.failed |= errors->pool.failed;
	size_t reports = 0;
	for (size_t i = 0; !errors->analysis.failed && i < errors->errors.count; i++)
		add_row(errors, &errors->errors.at[i], &reports);
	if (errors->left_out)
		kes_notes_add(errors->analysis.notes,
			      "%" PRIu64
			      " further errors are not listed, for too many differ; `report -e log` has all",
			      errors->left_out);
}

static void free_state(void *state)
{
	struct log_errors *errors = state;
	for (size_t i = 0; i < errors->errors.count; i++)
		kes_buf_free(&errors->errors.at[i].text);
	for (size_t i = 0; i < KES_COUNT(errors->open); i++) {
		kes_buf_free(&errors->open[i].error.text);
		kes_buf_free(&errors->open[i].key);
	}
	KES_VEC_FREE(&errors->errors);
	kes_intern_free(&errors->index);
	kes_pool_free(&errors->pool);
	kes_buf_free(&errors->key);
}

static const struct kes_column error_columns[] = {
	{ "first_ns", "first at", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "last_ns", NULL, KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "oops", "oops", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "origin", "origin", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "level", "level", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "tag", "tag", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "pid", "pid", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "comm", "task", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "function", NULL, KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "source", NULL, KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "message", "message", KES_COLUMN_TEXT, KES_ROLE_NAME_PATTERN },
	{ 0 },
};

static const struct kes_column frame_columns[] = {
	{ "oops", "oops", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "depth", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "function", "function", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "source", "source", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_log_errors = {
	.layouts = { { "log_errors", "Errors in the logs", error_columns, KES_SCREEN_TOP },
		     { "oops_frames", "Frames of the kernel's oopses and warnings", frame_columns,
		       KES_SCREEN_NOTABLE } },
	.state_size = sizeof(struct log_errors),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
