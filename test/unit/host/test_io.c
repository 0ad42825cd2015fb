/* System calls: their texts and their files. And block requests and page faults. */
#include "base/clock.h"
#include "base/protobuf.h"
#include "render/report/report.h"
#include "support/summarized.h"
#include "support/system_calls.h"

#define MS KES_NS_PER_MS
#define ARGUMENTS(...) ((uint32_t[6]){ __VA_ARGS__ })

enum {
	PID = 7,
	// More of 32-bit ARM's numbers.
	EXIT_GROUP = 248,
	FCNTL64 = 221,
	MMAP2 = 192,
	PREAD64 = 180,
	RENAME = 38,
	RT_SIGRETURN = 173,
	SOCKET = 281,
	CLOSE_RANGE = 436,
	VDA = 254 << 20,
};

struct scene {
	struct kes_test_calls calls;
	struct kes_capture *capture;
	struct kes_buf text;
};

static void kes_auto_scene(struct scene *scene)
{
	kes_auto_test_calls(&scene->calls);
	kes_auto_capture(&scene->capture);
	kes_buf_free(&scene->text);
}

static struct kes_test_calls *begin(struct scene *scene)
{
	scene->calls.io = true;
	kes_test_calls_begin(&scene->calls);
	kes_test_name(&scene->calls.recording, PID, 0, "app");
	kes_test_run(&scene->calls, PID);
	return &scene->calls;
}

static struct kes_capture *capture_of(struct scene *scene)
{
	struct kes_error err;
	if (scene->capture)
		return scene->capture;
	scene->calls.recording.started_ns = KES_NS_PER_S;
	scene->calls.recording.end_ns = scene->calls.now;
	kes_test_recording_end(&scene->calls.recording);
	assert_ok(kes_test_open(kes_buf_str(&scene->calls.recording.capture.bytes), &scene->capture, &err));
	return scene->capture;
}

static const char *report(struct scene *scene)
{
	struct kes_error err;
	KES_AUTO(fd) int fd = memfd_create("report", 0);
	KES_AUTO(output) struct kes_output output = { .fd = fd };
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_AUTO(report) struct kes_report *lines = NULL;
	assert_ok(kes_reader_open(capture_of(scene), NULL, &reader, &err));
	assert_ok(kes_report_new(reader, &(struct kes_report_options){ .output = &output }, &lines, &err));
	assert_ok(kes_report_print(lines, &err));
	assert_ok(kes_output_flush(&output, &err));
	kes_test_read_back(fd, &scene->text);
	return kes_buf_text(&scene->text);
}

static const char *summary_between(struct scene *scene, uint64_t from, uint64_t to, bool is_json)
{
	struct kes_error err;
	KES_AUTO(filter) struct kes_filter filter = { .from = from, .to = to };
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	assert_ok(
		kes_timeline_open_reader(capture_of(scene), &filter, KES_READER_OPTIONS_INIT, &reader, &err));
	return kes_test_summarize(
		reader,
		(struct kes_summary_options){ .filter = &filter, .top = 20, .keeps_all_rows = is_json },
		false, &scene->text);
}

static const char *summary(struct scene *scene)
{
	return summary_between(scene, 0, UINT64_MAX, true);
}

/* The tests ask for a descriptor's file by an fsync. */
static void ask(struct kes_test_calls *calls, uint32_t descriptor)
{
	kes_test_call(calls, KES_TEST_FSYNC, 0, descriptor);
}

/* The path of each fsync's file, as it is known at the end; "?" for none. */
static const char *answers(struct scene *scene)
{
	struct kes_error err;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	uint32_t files[16];
	size_t count = 0;
	assert_ok(kes_reader_open(capture_of(scene), NULL, &reader, &err));
	for (const struct kes_record *record; kes_reader_next(reader, &record, &err) > 0;)
		if (record->type == KES_RECORD_EVENT && record->event.part == KES_PART_EXIT &&
		    strcmp(record->event.call->type->name, "fsync") == 0)
			files[count++] = record->event.call->file;
	scene->text.size = 0;
	for (size_t i = 0; i < count; i++) {
		const char *path = kes_reader_file(reader, files[i]).path;
		kes_buf_printf(&scene->text, "%s%s", i ? " " : "", path ? path : "?");
	}
	return kes_buf_text(&scene->text);
}

static void call_on_path(struct kes_test_calls *calls, uint32_t number, const uint32_t arguments[6],
			 const char *path, int32_t result)
{
	kes_test_enter(calls, number, arguments);
	kes_test_path(calls, arguments[number == KES_TEST_OPENAT], path);
	kes_test_leave(calls, number, result);
}

TEST(a_duplicate_keeps_its_file_after_the_original_is_closed_and_used_again)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_open_file(calls, "/a", 3);
	kes_test_call(calls, KES_TEST_DUP, 4, 3);
	kes_test_enter(calls, FCNTL64, ARGUMENTS(3, 1030, 10));
	kes_test_leave(calls, FCNTL64, 10);
	kes_test_enter(calls, FCNTL64, ARGUMENTS(3, 3));  // F_GETFL, whose result is no descriptor
	kes_test_leave(calls, FCNTL64, 2);
	kes_test_call(calls, KES_TEST_CLOSE, 0, 3);
	ask(calls, 3);
	kes_test_open_file(calls, "/b", 3);
	for (const uint32_t *descriptor = (const uint32_t[]){ 2, 3, 4, 10, 0 }; *descriptor; descriptor++)
		ask(calls, *descriptor);
	kes_test_enter(calls, CLOSE_RANGE, ARGUMENTS(4, 9));
	kes_test_leave(calls, CLOSE_RANGE, 0);
	ask(calls, 4);
	ask(calls, 10);
	kes_test_enter(calls, SOCKET, ARGUMENTS(1, 1));
	kes_test_thread_event(calls, KES_TEST_DESCRIPTOR, 0, 4);
	kes_test_leave(calls, SOCKET, 4);
	ask(calls, 4);
	assert_string_equal(answers(&scene), "? ? /b /a /a ? /a socket");
}

TEST(a_child_has_a_copy_of_the_descriptors_and_a_thread_shares_them)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_open_file(calls, "/old", 3);
	kes_test_thread_event(calls, KES_TEST_NEW_TASK, 8, 0);
	kes_test_thread_event(calls, KES_TEST_NEW_TASK, 9, KES_TEST_SHARES_FILES);
	kes_test_thread(calls, 10, PID);  // which began before the recording
	kes_test_call(calls, KES_TEST_CLOSE, 0, 3);
	kes_test_open_file(calls, "/new", 3);
	for (uint32_t pid = 8; pid <= 11; pid++) {
		kes_test_run(calls, pid);
		ask(calls, 3);
	}
	assert_string_equal(answers(&scene), "/old /new /new ?");
}

TEST(a_pid_that_is_used_again_has_none_of_its_old_descriptors)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_open_file(calls, "/a", 3);
	ask(calls, 3);
	kes_test_thread_event(calls, KES_TEST_TASK_EXIT, PID, 0);
	ask(calls, 3);
	assert_string_equal(answers(&scene), "/a ?");
}

TEST(a_listing_names_the_earlier_uses_of_a_descriptor_that_has_stayed_open)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	ask(calls, 3);
	ask(calls, 4);
	kes_test_call(calls, KES_TEST_CLOSE, 0, 4);
	kes_test_open_file(calls, "/link", 4);
	kes_test_listing(calls, PID, 3, "pipe:[123]");
	kes_test_listing(calls, PID, 4, "/target");
	ask(calls, 3);
	ask(calls, 4);
	assert_string_equal(answers(&scene), "pipe ? pipe /link");
}

TEST(after_a_loss_a_descriptor_has_no_path_until_a_listing_gives_it_one)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_open_file(calls, "/a", 3);
	kes_test_open_file(calls, "/b", 4);
	ask(calls, 3);
	ask(calls, 5);
	kes_test_lose(&calls->recording, 0, 9);
	ask(calls, 3);
	ask(calls, 4);
	kes_test_listing(calls, PID, 3, "/c");
	kes_test_listing(calls, PID, 5, "/d");
	ask(calls, 5);
	assert_string_equal(answers(&scene), "/a ? /c ? /d");
}

TEST(a_listing_from_before_an_excerpt_says_nothing_of_it)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_listing(calls, PID, 3, "/stale");
	Kestrace__Excerpt excerpt = KESTRACE__EXCERPT__INIT;
	KES_SET(&excerpt, earlier_bytes, 1);
	KES_SET(&excerpt, whole_since_ns, calls->now);
	kes_test_state(&calls->recording, KES_PACKET(EXCERPT, excerpt, &excerpt));
	kes_test_listing(calls, PID, 4, "/fresh");
	ask(calls, 3);
	ask(calls, 4);
	assert_string_equal(answers(&scene), "? /fresh");
}

TEST(where_calls_may_be_missing_a_listing_that_differs_takes_the_last_one_back)
{
	KES_AUTO(scene) struct scene scene = { .calls.comm = "app" };
	struct kes_test_calls *calls = begin(&scene);
	for (const char *const *path = (const char *const[]){ "/a", "/a", "/b", NULL }; *path; path++) {
		kes_test_listing(calls, PID, 3, *path);
		ask(calls, 3);
	}
	assert_string_equal(answers(&scene), "/a ? /b");
}

TEST(a_relative_path_starts_at_its_folder_and_does_not_grow_without_end)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_listing(calls, PID, (int32_t)KES_TEST_WORKING_FOLDER, "/");
	call_on_path(calls, KES_TEST_CHDIR, ARGUMENTS(64), "data", 0);
	call_on_path(calls, KES_TEST_CHDIR, ARGUMENTS(64), "none", -ENOENT);
	kes_test_open_file(calls, "./db", 3);
	call_on_path(calls, KES_TEST_OPENAT, ARGUMENTS(3, 64), "log", 4);
	ask(calls, 4);
	for (uint32_t i = 0; i < 2000; i++)
		call_on_path(calls, KES_TEST_CHDIR, ARGUMENTS(64), "sub/..", 0);
	kes_test_open_file(calls, "last", 5);
	ask(calls, 5);
	struct kes_str paths = kes_str_of(answers(&scene));
	assert_true(kes_str_eat(&paths, "/data/db/log ") && kes_str_ends(paths, "last") && paths.size < 4096);
}

TEST(a_call_reads_as_strace_prints_it)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_leave(calls, KES_TEST_READ, 5);
	call_on_path(calls, KES_TEST_OPENAT, ARGUMENTS(KES_TEST_WORKING_FOLDER, 64, 02, 0777), "/data/db",
		     -ENOENT);
	call_on_path(calls, KES_TEST_OPENAT, ARGUMENTS(9, 64, 04410101, 0644), "a\"\\b", 3);
	kes_test_enter(calls, RENAME, ARGUMENTS(64, 128));
	kes_test_path(calls, 128, "to");
	kes_test_path(calls, 64, "from");
	kes_test_leave(calls, RENAME, 0);
	kes_test_enter(calls, PREAD64, ARGUMENTS(3, 4096, 10, 99, 5, 1));
	kes_test_leave(calls, PREAD64, -512);
	kes_test_enter(calls, MMAP2, ARGUMENTS(0, 4096, 3, 0x22, UINT32_MAX));
	kes_test_leave(calls, MMAP2, (int32_t)0xb6f00000);
	kes_test_enter(calls, RT_SIGRETURN, ARGUMENTS(0));
	kes_test_leave(calls, UINT32_MAX, 0);
	kes_test_call(calls, 999, -ENOSYS, 1);
	kes_test_enter(calls, EXIT_GROUP, ARGUMENTS(2));
	kes_test_run(calls, 8);
	kes_test_enter(calls, KES_TEST_FSYNC, ARGUMENTS(6));
	const char *text = report(&scene);
	assert_has(text, " read(...) = 5\n");
	assert_has(text, " openat(\"/data/db\", O_RDWR) = -ENOENT  # took 2.00 us\n");
	assert_has(text, " openat(9, \"a\\\"\\\\b\", O_WRONLY|O_CREAT|O_LARGEFILE|O_SYNC, 0644) = 3 ");
	assert_has(text, " rename(\"from\", \"to\") = 0 ");
	assert_has(text, " pread64(3, 0x1000, 10, 4294967301) = ? (interrupted by a signal) ");
	assert_has(text, " mmap2(0, 4096, 0x3, 0x22, -1, 0) = 0xb6f00000 ");
	assert_has(text, " rt_sigreturn() = 0 ");
	assert_has(text, " syscall_999(0x1, 0, 0, 0, 0, 0) = -ENOSYS ");
	assert_has(text, " exit_group(2) = ?\n");
	assert_has(text, " fsync(6) = ?  # unfinished\n");
}

/* The numbers are those of its asm/unistd_o32.h, asm/fcntl.h and asm/errno.h. */
TEST(mips_has_its_own_numbers_for_calls_flags_and_errors)
{
	KES_AUTO(scene) struct scene scene = { .calls.recording.machine = "mips" };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_enter(calls, 4288, ARGUMENTS(9, 0x1000, 0x1 | 0x100 | 0x2000 | 0x4010, 0644));
	kes_test_leave(calls, 4288, -78);
	kes_test_enter(calls, 4288, ARGUMENTS(9, 0x1000, 0x2 | 0x8 | 0x80 | 0x40 | 0x10000, 0644));
	kes_test_leave(calls, 4288, -1133);
	const char *text = report(&scene);
	assert_has(text, " openat(9, 0x1000, O_WRONLY|O_CREAT|O_LARGEFILE|O_SYNC, 0644) = -ENAMETOOLONG ");
	assert_has(text, " openat(9, 0x1000, O_RDWR|O_APPEND|O_NONBLOCK|O_DIRECTORY|0x40) = -EDQUOT ");
	assert_has(summary(&scene), "'EDQUOT':1");
}

/* 38 is aarch64's renameat. From Linux 7.0 the kernel frees the new name first, and has a count of 1 for
 * each. */
TEST(paths_without_their_addresses_go_by_their_order)
{
	KES_AUTO(scene) struct scene scene = { .calls.recording.machine = "aarch64" };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_enter(calls, 38, ARGUMENTS(8, 0x1000, 9, 0x2000));
	kes_test_path(calls, 1, "the kernel's own");
	kes_test_path(calls, 1, "to");
	kes_test_path(calls, 1, "from");
	kes_test_leave(calls, 38, 0);
	assert_has(report(&scene), " renameat(8, \"from\", 9, \"to\") = 0 ");
}

TEST(a_path_cannot_steer_a_terminal)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_open_file(calls, "/\033[2Jx\ny", 3);
	ask(calls, 3);
	assert_has(report(&scene), " on /\\x1b[2Jx\\x0ay\n");
	assert_null(strchr(kes_buf_text(&scene.text), '\033'));
	assert_has(summary_between(&scene, 0, UINT64_MAX, false), " /\\x1b[2Jx\\x0ay ");
	assert_null(strchr(summary(&scene), '\033'));
}

TEST(a_stack_at_an_exec_tells_that_the_program_has_32_bits)
{
	KES_AUTO(scene) struct scene scene = { .calls.recording.machine = "aarch64" };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_call(calls, 82, 0, 1);
	kes_test_enter(calls, 221, ARGUMENTS(64));
	kes_test_user_stack(&calls->recording,
			    (struct kes_test_user_stack){ calls->now, 0, PID, KES_TEST_EXEC, 64, true });
	kes_test_thread_event(calls, KES_TEST_EXEC, PID, PID);
	kes_test_leave(calls, KES_TEST_EXECVE, 0);
	kes_test_call(calls, KES_TEST_FSYNC, 0, 2);
	assert_has(report(&scene), " fsync(1) = 0 ");
	assert_has(report(&scene), " execve(0x40, 0, 0) = 0 ");
	assert_has(report(&scene), " fsync(2) = 0 ");
}

TEST(an_exec_by_a_second_thread_returns_in_the_first)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_run(calls, 8);
	kes_test_enter(calls, KES_TEST_EXECVE, ARGUMENTS(64));
	calls->recording.cpus[0].running = PID;
	kes_test_thread_event(calls, KES_TEST_EXEC, PID, 8);
	kes_test_leave(calls, KES_TEST_EXECVE, 0);
	assert_has(report(&scene), " execve(0x40, 0, 0) = 0 ");
	assert_null(strstr(report(&scene), "unfinished"));
}

TEST(an_entry_is_not_paired_with_another_exit_nor_across_a_loss)
{
	KES_AUTO(scene) struct scene scene = { .calls.cpus = "0" };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_enter(calls, KES_TEST_READ, ARGUMENTS(3));
	kes_test_leave(calls, KES_TEST_WRITE, 11);
	kes_test_enter(calls, KES_TEST_READ, ARGUMENTS(3));
	kes_test_lose(&calls->recording, 0, 2);
	kes_test_leave(calls, KES_TEST_READ, 12);
	assert_has(report(&scene), " write(...) = 11\n");
	assert_has(report(&scene), " read(...) = 12\n");
}

TEST(a_thread_that_takes_a_name_which_is_not_recorded_does_not_seem_to_hang)
{
	KES_AUTO(scene) struct scene scene = { .calls.comm = "app" };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_call(calls, KES_TEST_FSYNC, 0, 1);
	kes_test_enter(calls, KES_TEST_EXECVE, ARGUMENTS(64));
	kes_test_name(&calls->recording, PID, calls->now, "other");
	calls->now += 100 * MS;
	kes_test_run(calls, 0);
	assert_null(strstr(report(&scene), "execve"));
	assert_has(summary(&scene), "'name':'fsync'");
	assert_null(strstr(summary(&scene), "execve"));
	assert_null(strstr(summary_between(&scene, 0, calls->now - MS, true), "execve"));
}

TEST(with_locks_alone_the_events_of_other_calls_stay_as_they_are)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	kes_test_calls_begin(&scene.calls);
	kes_test_run(&scene.calls, PID);
	kes_test_enter(&scene.calls, KES_TEST_READ, ARGUMENTS(3));
	kes_test_call(&scene.calls, KES_TEST_FUTEX, 0, 64);
	assert_has(report(&scene), " sys_enter:");
	assert_has(report(&scene), " futex(0x40, 0, 0, 0, 0, 0) = 0 ");
}

TEST(a_file_has_its_bytes_errors_and_time_and_a_wait_for_input_apart)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_open_file(calls, "/a", 3);
	kes_test_call(calls, KES_TEST_WRITE, 100, 3);
	kes_test_call(calls, KES_TEST_WRITE, 20, 3);
	kes_test_call(calls, KES_TEST_WRITE, -ENOSPC, 3);
	calls->now = 2000 * MS;
	kes_test_enter(calls, KES_TEST_READ, ARGUMENTS(3));
	calls->now = 2001 * MS;
	kes_test_sleep(calls, 0);
	calls->now = 2008 * MS;
	kes_test_thread_event(calls, KES_TEST_WAKING, PID, 0);
	kes_test_run(calls, PID);
	calls->now = 2010 * MS;
	kes_test_leave(calls, KES_TEST_READ, 5);
	assert_has(summary(&scene),
		   "'total_ns':3000,'input_wait_ns':0,'count':3,'bytes':120,'operation':'write','path':'/a'");
	assert_has(summary(&scene), "'errors_by_name':{'ENOSPC':1},'errors':1");
	assert_has(summary(&scene),
		   "'total_ns':10000000,'input_wait_ns':7000000,'count':1,'bytes':5,'operation':'read'");
	assert_has(summary_between(&scene, 2005 * MS, UINT64_MAX, true),
		   "'total_ns':5000000,'input_wait_ns':3000000,'count':1,'bytes':5,");
	assert_has(summary_between(&scene, 1500 * MS, 2004 * MS, true),
		   "'total_ns':4000000,'input_wait_ns':3000000,'count':1,'bytes':0,");
}

static void request(struct kes_test_calls *calls, uint64_t ms, enum kes_test_event id, uint32_t sector,
		    uint32_t sectors, const char *letters)
{
	calls->now = KES_NS_PER_S + ms * MS;
	kes_test_block_event(calls, id, VDA, sector, sectors, letters);
}

TEST(a_block_request_lasts_from_its_last_issue_to_its_own_completion)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_disk(calls, VDA, "vda");
	request(calls, 1, KES_TEST_BLOCK_DONE, 800, 8, "R");
	request(calls, 2, KES_TEST_BLOCK_ISSUE, 100, 8, "WS");
	request(calls, 3, KES_TEST_BLOCK_ISSUE, 200, 16, "FWS");
	request(calls, 4, KES_TEST_BLOCK_ISSUE, 100, 8, "RA");
	request(calls, 5, KES_TEST_BLOCK_ISSUE, 100, 8, "RA");
	request(calls, 6, KES_TEST_BLOCK_DONE, 200, 16, "WS");
	request(calls, 7, KES_TEST_BLOCK_DONE, 100, 8, "RA");
	request(calls, 12, KES_TEST_BLOCK_DONE, 100, 8, "WS");
	request(calls, 13, KES_TEST_BLOCK_ISSUE, 0, 0, "FF");
	request(calls, 17, KES_TEST_BLOCK_DONE, UINT32_MAX, 0, "FF");
	kes_test_block_event(calls, KES_TEST_BLOCK_ISSUE, 8 << 20 | 1, 100, 1, "D");
	kes_test_block_event(calls, KES_TEST_BLOCK_DONE, 8 << 20 | 1, 100, 1, "D");
	const char *text = summary(&scene);
	assert_has(text, "'device':'vda','operation':'write','count':2,'bytes':12288,'total_ns':13000000,");
	assert_has(text, "'worst_ns':10000000,'worst_from_ns':1002000000");
	assert_has(text, "'device':'vda','operation':'read','count':1,'bytes':4096,'total_ns':2000000,");
	assert_has(text, "'device':'vda','operation':'flush','count':1,'bytes':0,'total_ns':4000000,");
	assert_has(text, "'device':'8:1','operation':'discard','count':1,'bytes':512,'total_ns':1000,");
	assert_null(strstr(text, "under way"));
}

TEST(a_block_request_across_a_loss_is_left_out_and_one_that_hangs_is_noted)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	request(calls, 1, KES_TEST_BLOCK_ISSUE, 100, 8, "R");
	request(calls, 2, KES_TEST_BLOCK_ISSUE, 300, 8, "R");
	kes_test_lose(&calls->recording, 0, 2);
	request(calls, 9, KES_TEST_BLOCK_DONE, 100, 8, "R");
	request(calls, 10, KES_TEST_BLOCK_ISSUE, 200, 8, "W");
	calls->now = KES_NS_PER_S + 3010 * MS;
	const char *text = summary(&scene);
	assert_null(strstr(text, "'operation':"));
	assert_null(strstr(text, "a read request"));
	assert_has(text, "a write request to 254:0 was still under way at the end, after 3000 ms");
}

TEST(a_lock_has_a_note_if_some_threads_that_may_hold_it_were_not_recorded)
{
	for (uint32_t chooses = 0; chooses < 2; chooses++) {
		KES_AUTO(scene) struct scene scene = { .calls.comm = chooses ? "app" : NULL };
		struct kes_test_calls *calls = begin(&scene);
		kes_test_enter(calls, KES_TEST_FUTEX, ARGUMENTS(64, 0, 2));
		kes_test_sleep(calls, 8);
		kes_test_thread_event(calls, KES_TEST_WAKING, PID, 0);
		assert_has(summary(&scene), "'wait_ns':1000,");
		assert_int_equal(strstr(summary(&scene), "charged to the next holder") != NULL, chooses);
	}
}

TEST(faults_count_with_their_weights_and_those_without_a_sample_have_a_row)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	struct kes_test_calls *calls = begin(&scene);
	kes_test_faults(calls, 7, 1);
	kes_test_faults(calls, 8, 4);
	assert_has(summary(&scene), "'count':15,'major':0,'samples':2,'comm':'app'");
	assert_has(summary(&scene), "'count':5,'major':null,'samples':0,");
}

RUN_TESTS(T(a_duplicate_keeps_its_file_after_the_original_is_closed_and_used_again),
	  T(a_child_has_a_copy_of_the_descriptors_and_a_thread_shares_them),
	  T(a_pid_that_is_used_again_has_none_of_its_old_descriptors),
	  T(a_listing_names_the_earlier_uses_of_a_descriptor_that_has_stayed_open),
	  T(after_a_loss_a_descriptor_has_no_path_until_a_listing_gives_it_one),
	  T(a_listing_from_before_an_excerpt_says_nothing_of_it),
	  T(where_calls_may_be_missing_a_listing_that_differs_takes_the_last_one_back),
	  T(a_relative_path_starts_at_its_folder_and_does_not_grow_without_end),
	  T(a_call_reads_as_strace_prints_it), T(a_path_cannot_steer_a_terminal),
	  T(paths_without_their_addresses_go_by_their_order),
	  T(mips_has_its_own_numbers_for_calls_flags_and_errors),
	  T(a_stack_at_an_exec_tells_that_the_program_has_32_bits),
	  T(an_exec_by_a_second_thread_returns_in_the_first),
	  T(an_entry_is_not_paired_with_another_exit_nor_across_a_loss),
	  T(a_thread_that_takes_a_name_which_is_not_recorded_does_not_seem_to_hang),
	  T(with_locks_alone_the_events_of_other_calls_stay_as_they_are),
	  T(a_file_has_its_bytes_errors_and_time_and_a_wait_for_input_apart),
	  T(a_block_request_lasts_from_its_last_issue_to_its_own_completion),
	  T(a_block_request_across_a_loss_is_left_out_and_one_that_hangs_is_noted),
	  T(a_lock_has_a_note_if_some_threads_that_may_hold_it_were_not_recorded),
	  T(faults_count_with_their_weights_and_those_without_a_sample_have_a_row))
