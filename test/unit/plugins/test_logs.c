#include "base/protobuf.h"
#include "logs/formats.h"
#include "logs/line_queue.h"
#include "logs/stamps.h"
#include "packet.pb-c.h"
#include "support/unit.h"

#define MS UINT64_C(1000000)

static void assert_text(struct kes_str got, const char *wanted)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_add_str(&text, got);
	assert_string_equal(kes_buf_text(&text), wanted);
}

TEST(a_kmsg_record_gives_its_level_task_and_bytes)
{
	KES_AUTO(buf) struct kes_buf message = { 0 };
	struct kes_line line;
	uint64_t sequence;
	assert_true(kes_kmsg_parse(
		kes_str_of("11,339,5140900,c,caller=T42;a;\\x5cx41\\x0ab\\x\n SUBSYSTEM=pci\n"), &message,
		&sequence, &line));
	assert_int_equal(sequence, 339);
	assert_int_equal(line.local_ns / 1000, 5140900);
	assert_int_equal(line.level, KES_LEVEL_ERR);
	assert_int_equal(line.pid, 42);
	assert_text(line.message, "a;\\x41\nb\\x");
	assert_true(kes_kmsg_parse(kes_str_of("6,1,2,-,caller=C1;\n"), &message, &sequence, &line));
	assert_int_equal(line.pid, 0);
	assert_false(kes_kmsg_parse(kes_str_of("6,1;x\n"), &message, &sequence, &line));
}

TEST(a_files_line_gives_what_it_states_and_no_more)
{
	static const struct {
		const char *text, *tag, *message;
		enum kes_log_level level;
		uint32_t pid;
	} rows[] = {
		{ "Jan  1 00:00:07 board daemon.warn app[12]: low", "app", "low", KES_LEVEL_WARNING, 12 },
		{ "Jan 11 00:00:07.123 board syslog.info syslogd started", "", "syslogd started",
		  KES_LEVEL_INFO, 0 },
		{ "Jan  1 00:00:07 app: short", "app", "short", KES_LEVEL_UNKNOWN, 0 },
		{ "2026-03-01T10:00:00.1+01:00 board sshd[9]: error: no key", "sshd", "error: no key",
		  KES_LEVEL_ERR, 9 },
		{ "2026-03-01T10:00:00Z ERROR db: gone", "", "2026-03-01T10:00:00Z ERROR db: gone",
		  KES_LEVEL_ERR, 0 },
		{ "2026/03/01 10:00:00 [warn] slow", "", "2026/03/01 10:00:00 [warn] slow", KES_LEVEL_WARNING,
		  0 },
		{ "t=1 level=error msg=x", "", "t=1 level=error msg=x", KES_LEVEL_ERR, 0 },
		{ "no error: all is well", "", "no error: all is well", KES_LEVEL_UNKNOWN, 0 },
		{ "\033[1;31mERROR\033[0m x", "", "\033[1;31mERROR\033[0m x", KES_LEVEL_ERR, 0 },
		{ "{\"level\": \"warn\"}", "", "{\"level\": \"warn\"}", KES_LEVEL_WARNING, 0 },
		{ "ERROR=0", "", "ERROR=0", KES_LEVEL_UNKNOWN, 0 },
	};
	struct kes_line line;
	for (size_t i = 0; i < KES_COUNT(rows); i++) {
		assert_false(kes_syslog_parse(kes_str_of(rows[i].text), &line));
		assert_text(line.message, rows[i].message);
		assert_text(line.tag, rows[i].tag);
		assert_int_equal(line.level, rows[i].level);
		assert_int_equal(line.pid, rows[i].pid);
	}
	assert_true(kes_syslog_parse(kes_str_of("Jan  1 00:00:07 board kern.info kernel: [ 1.0] x"), &line));
}

TEST(the_journal_reads_the_same_in_pieces_of_any_size)
{
	static const char text[] =
		"__REALTIME_TIMESTAMP=9000\n__MONOTONIC_TIMESTAMP=5000\n_COMM=sh\nSYSLOG_IDENTIFIER=app\n"
		"MESSAGE\n\4\0\0\0\0\0\0\0a\n\nb\nPRIORITY=0\n_PID=7\n_SOURCE_REALTIME_TIMESTAMP=8900\n\n"
		"__MONOTONIC_TIMESTAMP=6000\n_TRANSPORT=kernel\nMESSAGE=x=y\n\n";
	for (size_t size = 1; size < sizeof(text); size++) {
		struct kes_journal_parser parser = { 0 };
		struct kes_journal_entry entry;
		size_t count = 0;
		for (size_t at = 0; at < sizeof(text) - 1; at += size) {
			struct kes_str rest = { text + at, KES_MIN(size, sizeof(text) - 1 - at) };
			for (; kes_journal_parser_next(&parser, &rest, &entry); count++) {
				assert_text(entry.line.message, count ? "x=y" : "a\n\nb");
				assert_text(entry.line.tag, count ? "" : "app");
				assert_int_equal(entry.monotonic_ns, count ? 6000000 : 4900000);
				assert_int_equal(entry.line.level,
						 count ? KES_LEVEL_UNKNOWN : KES_LEVEL_EMERG);
				assert_int_equal(entry.is_kernels, count);
			}
		}
		assert_int_equal(count, 2);
		kes_journal_parser_free(&parser);
	}
}

TEST(a_long_line_is_split_and_loses_no_byte)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_fill(&text, '\0', 9);
	kes_buf_fill(&text, 'a', (size_t)2 * KES_LOG_LINE_MAX);
	kes_buf_add_text(&text, "\n\nb\r\n10%\r100%\r\r\nc");
	static const size_t sizes[] = { KES_LOG_LINE_MAX, KES_LOG_LINE_MAX, 1, 3, 4 };
	struct kes_line_splitter splitter = { 0 };
	struct kes_str rest = kes_buf_str(&text), line;
	for (size_t i = 0; i < KES_COUNT(sizes); i++) {
		assert_true(kes_line_splitter_next(&splitter, &rest, &line));
		assert_int_equal(line.size, sizes[i]);
	}
	assert_false(kes_line_splitter_next(&splitter, &rest, &line));
	assert_true(kes_line_splitter_take_rest(&splitter, &line));
	assert_text(line, "c");
	assert_false(kes_line_splitter_take_rest(&splitter, &line));
	kes_buf_free(&splitter.begun);
}

TEST(lines_around_a_suspend_get_the_offset_of_their_side)
{
	static const struct {
		const char *message;
		uint64_t offset_ms;
		bool is_approximate;
	} rows[] = { { "PM: suspend entry (deep)", 2000, false },
		     { "Freezing user space processes", 2000, false },
		     { "eth0: link down", 2000, true },
		     { "Disabling non-boot CPUs ...", 2000, false },
		     { "Enabling non-boot CPUs ...", 9000, false },
		     { "eth0: link up", 9000, false } };
	struct kes_stamps stamps = { { 1000 * MS, 2000 * MS }, { 1100 * MS, 9000 * MS }, KES_STAMPS_AWAKE };
	for (size_t i = 0; i < KES_COUNT(rows); i++) {
		struct kes_line line = { .local_ns = (1001 + i) * MS,
					 .message = kes_str_of(rows[i].message) };
		kes_stamps_convert(&stamps, &line);
		assert_int_equal(line.time_ns, (1001 + i + rows[i].offset_ms) * MS);
		assert_int_equal(line.is_time_approximate, rows[i].is_approximate);
	}
}

TEST(drift_is_spread_over_the_time_between_two_readings)
{
	struct kes_stamps stamps = { { 1000 * MS, -300000 }, { 2000 * MS, 100000 }, KES_STAMPS_AWAKE };
	struct kes_line line = { .local_ns = 1750 * MS };
	kes_stamps_convert(&stamps, &line);
	assert_int_equal(line.time_ns, 1750 * MS);
}

TEST(a_flood_of_errors_drops_only_its_own_lines_and_counts_them)
{
	static const char *const origins[] = { "kernel", "file" };
	struct kes_line_queue *queue = kes_line_queue_new(origins, 2, 8192);
	struct kes_line line = { .time_ns = 2, .level = KES_LEVEL_ERR, .message = kes_str_of("kept") };
	kes_line_queue_add(queue, 1, &line, false);
	kes_line_queue_add(queue, 0, &line, true);
	line.report = KES_REPORT_OOPS;
	kes_line_queue_add(queue, 0, &line, false);
	kes_line_queue_add_loss(queue, 0, 5, 1);
	for (uint64_t i = 0; i < 1000; i++)
		kes_line_queue_add(queue, 0,
				   &(struct kes_line){ .time_ns = 10 + (i ^ 1),
						       .level = KES_LEVEL_ERR,
						       .message = kes_str_of("spam") },
				   false);
	uint64_t kept = 0, spam = 0, dropped = 0, last_ns = 0;
	struct kes_packed_lines packed = { 0 };
	while (kes_line_queue_pack(queue, UINT64_MAX, &packed)) {
		KES_AUTO(message)
		Kestrace__Packet *packet =
			kestrace__packet__unpack(NULL, packed.packet.size, packed.packet.data);
		for (size_t i = 0; i < packet->log_lines->n_lines; i++) {
			const Kestrace__LogLines__Line *got = packet->log_lines->lines[i];
			assert_true(got->time_ns >= last_ns && !got->is_time_approximate);
			last_ns = got->time_ns;
			kept += kes_str_is(kes_message_str(got->message), "kept");
			spam += kes_str_is(kes_message_str(got->message), "spam");
			dropped += got->dropped;
		}
	}
	assert_int_equal(kept, 3);
	assert_in_range(spam, 1, 8192 / sizeof(struct kes_line));
	assert_int_equal(spam + dropped, 1005);
	assert_int_equal(last_ns, 1009);
	kes_buf_free(&packed.packet);
	kes_line_queue_free(queue);
}

RUN_TESTS(T(a_kmsg_record_gives_its_level_task_and_bytes), T(a_files_line_gives_what_it_states_and_no_more),
	  T(the_journal_reads_the_same_in_pieces_of_any_size), T(a_long_line_is_split_and_loses_no_byte),
	  T(lines_around_a_suspend_get_the_offset_of_their_side),
	  T(drift_is_spread_over_the_time_between_two_readings),
	  T(a_flood_of_errors_drops_only_its_own_lines_and_counts_them))
