/* The recorder's own system calls, which the device leaves in the pages for the reader to leave out. */
#include "base/protobuf.h"
#include "support/opened.h"
#include "support/system_calls.h"

enum {
	AGENT = 200,
	CHILD,
	FIRST_SERVER,
	SECOND_SERVER,
};

static void announce(struct kes_test_calls *calls, uint32_t server)
{
	struct kes_test_capture *capture = &calls->recording.capture;
	Kestrace__FtraceAgent agent = KESTRACE__FTRACE_AGENT__INIT;
	agent.n_servers = 1;
	agent.servers = &server;
	for (size_t copy = 0; copy < 2; copy++) {
		kes_message_pack(&KES_PACKET(FTRACE_AGENT, ftrace_agent, &agent)->base, &capture->packet);
		kes_test_capture_add_frame(capture, (struct kes_frame){ .frame_class = KES_FRAME_STATE,
									.first_ns = calls->now });
	}
}

static void call_in_each_task(struct kes_test_calls *calls)
{
	for (uint32_t pid = AGENT; pid <= SECOND_SERVER; pid++) {
		kes_test_run(calls, pid);
		kes_test_call(calls, KES_TEST_KILL, 0, 0);
	}
}

/* Halfway, a child of the agent calls exec, and the host comes back through another server. */
static void assert_callers(bool is_announced, const char *expected)
{
	struct kes_error err;
	KES_AUTO(test_calls) struct kes_test_calls calls = { .recording.has_exact_names = true };
	kes_test_calls_begin(&calls);
	kes_test_name(&calls.recording, AGENT, 0, "kestraced");
	kes_test_name(&calls.recording, CHILD, 0, "kestraced");
	if (is_announced)
		announce(&calls, FIRST_SERVER);
	call_in_each_task(&calls);
	kes_test_name(&calls.recording, CHILD, calls.now, "app");
	if (is_announced)
		announce(&calls, SECOND_SERVER);
	call_in_each_task(&calls);
	kes_test_recording_end(&calls.recording);

	KES_AUTO(test_opened)
	struct kes_test_opened opened = kes_test_opened(kes_buf_str(&calls.recording.capture.bytes));
	KES_AUTO(buf) struct kes_buf callers = { 0 };
	uint64_t switches = 0, events = 0;
	for (const struct kes_record *record; kes_reader_next(opened.reader, &record, &err) > 0; events++) {
		switches += strcmp(record->kind->name, "sched_switch") == 0;
		if (strcmp(record->kind->name, "sys_exit") == 0)
			kes_buf_printf(&callers, "%u ", record->pid);
	}
	assert_string_equal(kes_buf_text(&callers), expected);
	assert_int_equal(switches, 8);
	assert_int_equal(events, 8 + 2 * strlen(expected) / strlen("200 "));
	assert_int_equal(kes_reader_totals(opened.reader).events, events);
	assert_int_equal(kes_reader_problems(opened.reader)->warnings.count, 0);
}

TEST(the_calls_of_the_agent_and_of_its_present_server_are_neither_given_nor_counted)
{
	assert_callers(true, "203 201 202 ");
}

TEST(a_capture_that_does_not_ask_for_that_keeps_every_call)
{
	assert_callers(false, "200 201 202 203 200 201 202 203 ");
}

RUN_TESTS(T(the_calls_of_the_agent_and_of_its_present_server_are_neither_given_nor_counted),
	  T(a_capture_that_does_not_ask_for_that_keeps_every_call))
