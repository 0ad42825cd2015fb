/* What the source logs reads: a record of /dev/kmsg, the journal's export, and the lines of a file. */
#include "capture/log/oops.h"
#include "fuzz/fuzz.h"
#include "logs/formats.h"

static void read_lines(struct kes_str text)
{
	struct kes_line_splitter splitter = { 0 };
	struct kes_report_tracker tracker = { 0 };
	for (struct kes_str one; kes_line_splitter_next(&splitter, &text, &one) ||
				 kes_line_splitter_take_rest(&splitter, &one);) {
		struct kes_line line;
		kes_syslog_parse(one, &line);
		KES_FUZZ_CHECK(one.size <= KES_LOG_LINE_MAX &&
			       line.tag.size + line.message.size <= one.size &&
			       line.level <= KES_LEVEL_UNKNOWN);
		kes_report_tracker_take(&tracker, kes_log_without_stamps(one), 0);
	}
	kes_buf_free(&splitter.begun);
}

static void take_frame(void *context, const struct kes_oops_frame *frame)
{
	(void)context;
	KES_FUZZ_CHECK(frame->function.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct kes_str text = kes_str_bytes(data, size);
	KES_AUTO(buf) struct kes_buf message = { 0 };
	struct kes_line line;
	if (kes_kmsg_parse(text, &message, &(uint64_t){ 0 }, &line))
		KES_FUZZ_CHECK(line.message.size < size && line.level < KES_LEVEL_UNKNOWN);

	struct kes_journal_parser parser = { 0 };
	struct kes_str rest = text;
	for (struct kes_journal_entry entry; kes_journal_parser_next(&parser, &rest, &entry);)
		KES_FUZZ_CHECK(entry.line.message.size < size && entry.monotonic_ns <= INT64_MAX);
	kes_journal_parser_free(&parser);
	read_lines(text);

	struct kes_error err;
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	KES_FUZZ_CHECK(kes_capture_new(&capture, &err) == 0);
	KES_FUZZ_CHECK(kes_oops_read(capture, text, 0, take_frame, NULL, &err) == 0);
	return 0;
}
