#include "fuzz/fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "render/info.h"
#include "render/report/lines.h"
#include "render/report/objects.h"
#include "render/summary/path.h"
#include "render/summary/tables.h"

enum {
	// A compressed input may hold millions of events, which is slow but is no fault.
	EVENTS_MAX = 2000
};

void kes_fuzz_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
	abort();
}

int kes_fuzz_file(struct kes_str bytes)
{
	const int fd = memfd_create("input", MFD_CLOEXEC);
	KES_FUZZ_CHECK(kes_fd_write_all(fd, bytes.at, bytes.size) == 0 && lseek(fd, 0, SEEK_SET) == 0);
	return fd;
}

static bool is_plain_text(struct kes_str text)
{
	for (size_t i = 0; i < text.size; i++)
		if ((uint8_t)text.at[i] < ' ' && text.at[i] != '\n' && text.at[i] != '\t')
			return false;
	return true;
}

/* False if there are too many. */
static bool show_records(struct kes_reader *reader)
{
	struct kes_error err;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_report_lines *lines = kes_report_lines_new(reader);
	struct kes_report_objects objects = { .reader = reader };
	uint32_t count = 0;
	for (const struct kes_record *record;
	     count < EVENTS_MAX && kes_reader_next(reader, &record, &err) > 0; count++) {
		kes_report_lines_add(lines, record, &text);
		if (record->type == KES_RECORD_EVENT && record->event.call)
			kes_report_lines_add_call(lines, record, record->event.call, &text);
		kes_report_objects_add(&objects, record, &text);
		KES_FUZZ_CHECK(is_plain_text(kes_buf_str(&text)));
		text.size = 0;
	}
	kes_report_lines_free(lines);
	kes_report_objects_free(&objects);
	return count < EVENTS_MAX;
}

/* Locks, files, heaps and block requests are worked out only for a summary. */
static void show_summary(struct kes_capture *capture, struct kes_output *output)
{
	struct kes_error err;
	KES_AUTO(filter) struct kes_filter filter = KES_FILTER_INIT;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_AUTO(summary) struct kes_summary summary = { 0 };
	if (kes_timeline_open_reader(capture, &filter, KES_READER_OPTIONS_INIT, &reader, &err) < 0 ||
	    kes_summarize(
		    reader,
		    &(struct kes_summary_options){ .filter = &filter, .top = 10, .keeps_all_rows = true },
		    &summary, &err) < 0)
		return;
	kes_summary_write_text(&summary, output, &err);
	kes_summary_write_json(&summary, output, &err);
}

static void show_path(struct kes_capture *capture, struct kes_output *output)
{
	struct kes_error err;
	KES_AUTO(filter) struct kes_filter filter = KES_FILTER_INIT;
	KES_AUTO(path_summary) struct kes_path_summary summary = { 0 };
	if (kes_strings_add(&filter.comms, "*") &&
	    kes_summarize_path(capture, KES_READER_OPTIONS_INIT, &filter, NULL,
			       (struct kes_critical_path_options){ 10, false }, &summary, &err) >= 0)
		kes_path_summary_write_text(&summary, output, &err);
}

void kes_fuzz_show(struct kes_str bytes)
{
	struct kes_error err;
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	if (kes_capture_open_fd(kes_fuzz_file(bytes), KES_OPEN_EVENTS, &capture, &err) < 0 ||
	    kes_reader_open(capture, NULL, &reader, &err) < 0 || !show_records(reader))
		return;

	KES_AUTO(fd) int shown = kes_fuzz_file(kes_str_of(""));
	KES_AUTO(output) struct kes_output output = { .fd = shown };
	kes_view_info(reader, false, &output, &err);
	kes_view_info(reader, true, &output, &err);
	const bool has_paths =
		kes_capture_facts(capture)->has_user_stacks || kes_capture_facts(capture)->is_text;
	if (has_paths || kes_reader_totals(reader).heaps)
		show_summary(capture, &output);
	if (has_paths)
		show_path(capture, &output);
	KES_FUZZ_CHECK(lseek(shown, 0, SEEK_SET) == 0);
	KES_FUZZ_CHECK(kes_fd_read_all(shown, "info", SIZE_MAX / 2, &output.text, &err) == 0);
	KES_FUZZ_CHECK(is_plain_text(kes_buf_str(&output.text)));
}
