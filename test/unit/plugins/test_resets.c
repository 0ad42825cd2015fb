/* What survives a reset: pstore's records, the size of a dump, and the notes. */
#include "ftrace/resets/dump_size.h"
#include "ftrace/resets/last_log.h"
#include "ftrace/resets/notes.h"
#include "support/pages.h"
#include "support/unit.h"

#define RULE "---------------------------------"
#define BEFORE                                                                                               \
	"Panic#1 Part1\n"                                                                                    \
	"<6>[    5.000000] earlier\n"                                                                        \
	"<0>[   10.000500][  T12] Kernel panic - not syncing: test\n"                                        \
	"<0>[   10.200000] Dumping ftrace buffer:\n"                                                         \
	"<0>[   10.200001] " RULE "\n"
#define EVENTS                                                                                               \
	"<0>[   10.200002] CPU:0 [LOST 5 EVENTS]\n"                                                          \
	"<0>[   10.200003]       sh-12        0.....  100us : tick: took 7us: x\n"                           \
	"<4>[   10.200004] from another CPU\n"                                                               \
	"<0>[   10.200005] CPU:1 [LOST 9 EVENTS]\n"                                                          \
	"<0>[   10.200006]       sh-13        1.....  200us+: tick: b\n"
#define CONSOLE                                                                                              \
	"<0>[   10.200007]       sh-12        0d....  500us : console: Kernel panic - not syncing: test\n"
#define AFTER "<0>[   10.200008] " RULE "\n<0>[   10.300000] Rebooting\n"

static void parse(const char *record, struct kes_panic_log *log)
{
	struct kes_error err;
	assert_ok(kes_panic_log_parse(kes_str_of(record), log, &err));
}

TEST(a_dump_is_put_on_the_logs_clock_by_a_line_that_both_have)
{
	KES_AUTO(panic_log) struct kes_panic_log log = { 0 };
	parse(BEFORE EVENTS CONSOLE AFTER, &log);
	assert_true(log.is_aligned && !log.lacks_start);
	assert_non_null(strstr(kes_buf_text(&log.dump), "0.....  10000100us : tick: took 7us: x\n"));
	assert_null(strstr(kes_buf_text(&log.dump), "another CPU"));
	assert_true(log.whole_since_ns == 10000200000 && log.last_event_ns == 10000500000);
	assert_int_equal(log.lines.count, 5);
	assert_true(kes_str_is(log.lines.at[1].text, "Kernel panic - not syncing: test"));
	assert_true(log.lines.at[3].level == KES_LEVEL_WARNING && log.lines.at[3].time_ns == 10200004000);
}

TEST(the_parts_of_a_line_are_passed_over_for_a_whole_one)
{
	KES_AUTO(panic_log) struct kes_panic_log log = { 0 };
	parse(BEFORE EVENTS CONSOLE "<0>[   10.200007]       sh-12        0d....  600us : console: , pud=0\n"
				    "<0>[   10.200007]       sh-12        0d....  700us : console: \n" AFTER,
	      &log);
	assert_true(log.is_aligned && log.last_event_ns == 10000700000);
}

TEST(without_such_a_line_the_last_event_is_put_at_the_dumps_start)
{
	KES_AUTO(panic_log) struct kes_panic_log log = { 0 };
	parse(BEFORE EVENTS AFTER, &log);
	assert_true(!log.is_aligned && log.last_event_ns == 10200000000);
}

TEST(a_record_that_begins_within_a_dump_says_so)
{
	KES_AUTO(panic_log) struct kes_panic_log log = { 0 };
	parse("Panic#1 Part1\n" EVENTS AFTER, &log);
	assert_true(log.lacks_start && log.lines.count == 2);
	assert_non_null(strstr(kes_buf_text(&log.dump), "tick: b\n"));
}

TEST(the_empty_dump_of_a_panic_leaves_that_of_its_oops)
{
	KES_AUTO(panic_log) struct kes_panic_log log = { 0 };
	parse(BEFORE EVENTS AFTER
	      "<0>[   11.000000] Dumping ftrace buffer:\n<0>[   11.000001]    (ftrace buffer empty)\n",
	      &log);
	assert_non_null(strstr(kes_buf_text(&log.dump), "tick: b\n"));
}

TEST(every_truncation_of_a_record_is_read)
{
	static const char record[] = BEFORE EVENTS CONSOLE AFTER;
	struct kes_error err;
	for (size_t cut = 0; cut < sizeof(record); cut++) {
		KES_AUTO(panic_log) struct kes_panic_log head = { 0 }, tail = { 0 };
		assert_ok(kes_panic_log_parse((struct kes_str){ record, cut }, &head, &err));
		assert_ok(kes_panic_log_parse(kes_str_of(record + cut), &tail, &err));
		assert_true(!head.dump.size || cut >= strlen(BEFORE EVENTS CONSOLE));
	}
}

#define RECORD                                                                                               \
	"Panic#1 Part1\n<4>[    9.000000] a warning\n<0>[   10.000000] Kernel panic - not syncing: one\n"

/* The ring's events, if @panic is not null, are two lines and then that one at 10.0001 s. */
static void merge(const char *record, const char *panic, bool has_every_line, struct kes_last_log *log)
{
	KES_AUTO(panic_log) struct kes_panic_log parsed = { 0 };
	struct kes_error err;
	parse(record, &parsed);
	if (panic) {
		assert_ok(kes_last_log_add_event(log, 10000100000, kes_str_of(panic), &err));
		assert_ok(kes_last_log_add_event(log, 8000000000, kes_str_of("first\nsecond"), &err));
	}
	const struct kes_ring_outline ring = { parsed.dump.size, has_every_line, 7000000000, 10000200000 };
	assert_ok(kes_last_log_merge(log, &parsed, ring, &err));
}

TEST(a_record_that_shares_a_line_with_the_ring_gives_the_lines_of_its_time)
{
	KES_AUTO(last_log) struct kes_last_log log = { 0 };
	merge(RECORD, "Kernel panic - not syncing: one", true, &log);
	assert_true(log.verdict == KES_PSTORE_PROVEN && log.lines.count == 4);
	assert_true(kes_str_is(log.lines.at[1].text, "second") && log.lines.at[1].time_ns == 8000000000);
	assert_true(log.lines.at[3].level == KES_LEVEL_EMERG && log.lines.at[3].time_ns == 10000000000);
}

TEST(the_record_of_another_boot_is_left_out)
{
	KES_AUTO(last_log) struct kes_last_log other = { 0 }, quiet = { 0 }, early = { 0 };
	merge(RECORD, "Kernel panic - not syncing: two", true, &other);
	assert_true(other.verdict == KES_PSTORE_LEFT_OUT && other.lines.count == 3);
	assert_true(kes_str_is(other.panic, "Kernel panic - not syncing: two"));
	merge(RECORD, NULL, true, &quiet);
	assert_true(quiet.verdict == KES_PSTORE_LEFT_OUT && !quiet.lines.count && !quiet.panic.size);
	merge("<0>[    2.000000] Kernel panic - not syncing: one\n", NULL, false, &early);
	assert_true(early.verdict == KES_PSTORE_LEFT_OUT && !early.panic.size);
}

TEST(lines_without_stamps_are_put_at_the_last_event)
{
	KES_AUTO(last_log) struct kes_last_log log = { 0 };
	merge("<0>Kernel panic - not syncing: one\n", NULL, false, &log);
	assert_true(log.verdict == KES_PSTORE_UNPROVEN && log.lines.count == 1 && log.panic.size);
	assert_true(log.lines.at[0].is_time_approximate && log.lines.at[0].time_ns == 10000200000);
}

TEST(a_dump_that_lacks_its_start_has_the_panics_message_among_its_events)
{
	KES_AUTO(last_log) struct kes_last_log log = { 0 };
	merge("Panic#1 Part1\n" EVENTS CONSOLE AFTER, NULL, false, &log);
	assert_true(kes_str_is(log.panic, "Kernel panic - not syncing: test"));
}

TEST(a_dump_leaves_room_for_the_panics_message)
{
	const struct kes_page_layout layout = kes_test_layout((struct kes_abi){ 8, false }, 4096);
	// A page of each of two CPUs becomes 2 * 4080 * 4 = 32640 bytes.
	struct kes_dump_size size = kes_dump_size_for(12288 + 3 * 32640, 400, 2, 1408, &layout);
	assert_true(size.fits && size.buffer_kb == 11 && size.text_bytes == 97920);
	assert_int_equal(kes_dump_size_for(12287 + 3 * 32640, 400, 2, 1408, &layout).buffer_kb, 7);
	assert_int_equal(kes_dump_size_for(1 << 20, 400, 2, 16, &layout).buffer_kb, 15);
	assert_false(kes_dump_size_for(12287 + 2 * 32640, 400, 2, 1408, &layout).fits);
}

TEST(the_slowest_serial_console_decides_the_delay)
{
	const struct kes_str consoles =
		kes_str_of("tty0     -WU (EC p  )    4:1\nttyS0    -W- (E  p a)    4:64\n"
			   "ttyS1    -W- (E  p a)    4:65\n");
	struct kes_serial_console found = kes_serial_console_find(
		consoles, kes_str_of("console=ttyS0,115200n8 console=ttyS1,9600 console=tty0"));
	assert_string_equal(found.name, "ttyS1");
	assert_int_equal(found.baud, 9600);
	found = kes_serial_console_find(kes_str_of("tty0     -WU (EC p  )    4:1\n"), kes_str_of(""));
	assert_string_equal(found.name, "");
}

/* A page with one raw marker, which has the piece of that number. */
static void add_piece(struct kes_buf *pages, uint32_t number, const char *bytes, uint32_t size)
{
	KES_AUTO(test_page) struct kes_test_page page = { .abi = { 8, false } };
	kes_test_page_begin(&page, 1);
	kes_test_page_header(&page, 8, 0);
	kes_test_page_word(&page, 8, 19);
	kes_buf_add_text(&page.bytes, "KESN");
	kes_test_page_word(&page, 4, number);
	kes_test_page_word(&page, 2, size);
	kes_buf_add(&page.bytes, bytes, size);
	kes_buf_fill(&page.bytes, 0, 14 - size);
	kes_test_page_end(&page, 0);
	kes_buf_fill(&page.bytes, 0, 256 - page.bytes.size);
	kes_buf_add_str(pages, kes_buf_str(&page.bytes));
}

TEST(notes_are_joined_across_cpus_and_end_at_a_missing_piece)
{
	const struct kes_page_layout layout = kes_test_layout((struct kes_abi){ 8, false }, 256);
	KES_AUTO(buf) struct kes_buf pages = { 0 };
	// Each note is its size, and a Packet with a Warning.
	add_piece(&pages, 1, "\002hi", 3);
	add_piece(&pages, 3, "\006\042\004\012\002no", 7);
	add_piece(&pages, 0, "\006\042\004\012", 4);
	KES_AUTO(boot_notes) struct kes_boot_notes notes = { 0 };
	struct kes_error err;
	assert_ok(kes_boot_notes_read(&layout, kes_buf_str(&pages), &notes, &err));
	assert_int_equal(notes.packets.count, 1);
	assert_string_equal(kes_boot_notes_find(&notes, KESTRACE__PACKET__KIND_WARNING)->warning->text, "hi");
}

RUN_TESTS(T(a_dump_is_put_on_the_logs_clock_by_a_line_that_both_have),
	  T(the_parts_of_a_line_are_passed_over_for_a_whole_one),
	  T(without_such_a_line_the_last_event_is_put_at_the_dumps_start),
	  T(a_record_that_begins_within_a_dump_says_so), T(the_empty_dump_of_a_panic_leaves_that_of_its_oops),
	  T(every_truncation_of_a_record_is_read),
	  T(a_record_that_shares_a_line_with_the_ring_gives_the_lines_of_its_time),
	  T(the_record_of_another_boot_is_left_out), T(lines_without_stamps_are_put_at_the_last_event),
	  T(a_dump_that_lacks_its_start_has_the_panics_message_among_its_events),
	  T(a_dump_leaves_room_for_the_panics_message), T(the_slowest_serial_console_decides_the_delay),
	  T(notes_are_joined_across_cpus_and_end_at_a_missing_piece))
