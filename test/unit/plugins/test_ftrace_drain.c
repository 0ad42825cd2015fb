/* Reading streams, their watermarks and loads, and reader threads. A pipe stands for trace_pipe_raw. */
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "ftrace/drain/read_load.h"
#include "ftrace/drain/reader_thread.h"
#include "ftrace_config.h"
#include "support/pages.h"

enum {
	PAGE_SIZE_BYTES = 256,
	USED_BYTES = 32,  // the header, and one record
	RING_KB = 8,
	RING_PAGES = RING_KB * 1024 / PAGE_SIZE_BYTES,
	OFFSET_NS = 7,
};

struct fixture {
	struct kes_page_sink sink;  // must be first
	struct kes_buf *sent;  // points to @text: "FIRST_NS:" for each packet, and "CPUxPAGES " for each run
	struct kes_buf text;
	Kestrace__FtraceConfig *config;
	struct kes_setup setup;
	struct kes_ftrace ftrace;
	struct kes_ftrace_stream stream;
	struct kes_page_packets *packets;
	int kernels_end;
};

static int describe_packet(const struct kes_page_sink *sink, const struct kes_page_packet *sent,
			   struct kes_error *err __attribute__((unused)))
{
	struct kes_buf *out = ((const struct fixture *)sink)->sent;
	KES_AUTO(message)
	Kestrace__Packet *packet =
		kestrace__packet__unpack(NULL, sent->bytes.size, (const uint8_t *)sent->bytes.at);
	kes_buf_printf(out, "%u:", (uint32_t)sent->first_ns);
	if (packet->kind_case == KESTRACE__PACKET__KIND_FTRACE_PAGES) {
		kes_buf_printf(out, "%ux%zu ", packet->ftrace_pages->cpu, packet->ftrace_pages->n_pages);
		for (size_t i = 0; i < packet->ftrace_pages->n_pages; i++)
			assert_int_equal(packet->ftrace_pages->pages[i].len, USED_BYTES);
		return 0;
	}
	for (size_t i = 0; i < packet->ftrace_packed_pages->n_runs; i++)
		kes_buf_printf(out, "%ux%u ", packet->ftrace_packed_pages->runs[i]->cpu,
			       packet->ftrace_packed_pages->runs[i]->pages);
	return 0;
}

static void start(struct fixture *fixture, const char *config)
{
	int ends[2];
	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	*fixture = (struct fixture){ .sink = { .take_packet = describe_packet },
				     .sent = &fixture->text,
				     .config = kes_test_ftrace_config(config),
				     .setup = { .clock_id = CLOCK_MONOTONIC, .flush_interval_ms = 1 },
				     .stream = { .ftrace = &fixture->ftrace, .fd = ends[0] },
				     .kernels_end = ends[1] };
	const struct kes_ftrace_buffer buffer = {
		.layout = kes_test_layout((struct kes_abi){ .long_size = 8 }, PAGE_SIZE_BYTES),
		.size_kb = RING_KB
	};
	fixture->ftrace = (struct kes_ftrace){
		.setup = &fixture->setup,
		.config = fixture->config,
		.buffers = { buffer },
		.clock = { .is_sessions = true, .session_clock_id = CLOCK_MONOTONIC, .offset_ns = OFFSET_NS }
	};
	fixture->packets = kes_page_packets_new(&fixture->ftrace, KES_BUFFER_INSTANCE, &fixture->sink);
}

static void kes_auto_fixture(struct fixture *fixture)
{
	kes_auto_page_packets(&fixture->packets);
	kes_auto_message(&fixture->config);
	kes_buf_free(&fixture->text);
	close(fixture->stream.fd);
	close(fixture->kernels_end);
}

/* Their times are 1000, 2000 and so on. */
static void write_pages(const struct fixture *fixture, uint32_t count)
{
	KES_AUTO(test_page) struct kes_test_page page = { .abi = { .long_size = 8 } };
	for (uint32_t i = 1; i <= count; i++) {
		kes_test_page_begin(&page, UINT64_C(1000) * i);
		kes_test_page_count(&page, 0, 1, i);
		kes_test_page_end(&page, 0);
		kes_buf_fill(&page.bytes, 0, PAGE_SIZE_BYTES - USED_BYTES);
		assert_int_equal(kes_fd_write_all(fixture->kernels_end, page.bytes.data, page.bytes.size), 0);
	}
}

static struct kes_ftrace_read read_until(const struct fixture *fixture, uint64_t until_ns)
{
	struct kes_error err;
	struct kes_ftrace_read outcome;
	assert_ok(kes_ftrace_stream_read(&fixture->stream, fixture->packets, until_ns, &outcome, &err));
	return outcome;
}

TEST(an_idle_stream_is_complete_until_now)
{
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture, "encoding: RAW");
	const struct kes_ftrace_read outcome = read_until(&fixture, 5000);
	assert_int_equal(outcome.complete_until_ns, 5000);
	assert_int_equal(outcome.bytes, 0);
	assert_false(outcome.has_more);
}

TEST(a_read_stops_after_the_first_page_from_its_own_time)
{
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture, "encoding: RAW");
	write_pages(&fixture, 5);
	const struct kes_ftrace_read outcome = read_until(&fixture, 2500);
	assert_int_equal(outcome.bytes, 3 * USED_BYTES);
	assert_int_equal(outcome.complete_until_ns, 2500);
	assert_int_equal(outcome.load_percent, 0);
}

TEST(a_read_that_stops_at_a_rings_worth_is_complete_only_until_its_last_page)
{
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture, "encoding: RAW");
	write_pages(&fixture, 2 * RING_PAGES);
	const struct kes_ftrace_read first = read_until(&fixture, 1000000),
				     second = read_until(&fixture, 1000000);
	assert_true(first.has_more);
	assert_true(first.bytes >= (size_t)RING_PAGES * USED_BYTES);
	assert_int_equal(first.complete_until_ns, first.bytes / USED_BYTES * 1000);
	assert_false(second.has_more);
	assert_int_equal(second.complete_until_ns, 1000000);
	assert_int_equal(first.bytes + second.bytes, 2 * RING_PAGES * USED_BYTES);
}

TEST(measuring_the_load_leaves_most_of_a_full_ring_unread)
{
	struct kes_error err;
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture, "encoding: PACKED");
	write_pages(&fixture, RING_PAGES);
	struct kes_ftrace_read outcome;
	assert_ok(
		kes_ftrace_stream_measure_load(&fixture.stream, fixture.packets, UINT64_MAX, &outcome, &err));
	assert_true(outcome.has_more);
	assert_in_range(outcome.bytes / USED_BYTES, RING_PAGES / 8, RING_PAGES / 4);
}

TEST(a_page_of_another_size_than_header_page_gives_is_an_error)
{
	struct kes_error err;
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture, "encoding: RAW");
	assert_int_equal(write(fixture.kernels_end, "short", 5), 5);
	struct kes_ftrace_read outcome;
	assert_refused(kes_ftrace_stream_read(&fixture.stream, fixture.packets, 0, &outcome, &err),
		       "a page of 5 bytes");
}

static void add_time(struct kes_page *page, struct kes_buf *out)
{
	kes_buf_printf(out, "%u ", (uint32_t)page->time / 1000);
}

static int list_times(const struct kes_page_sink *sink, const struct kes_page_packet *sent,
		      struct kes_error *err __attribute__((unused)))
{
	const struct fixture *fixture = (const struct fixture *)sink;
	kes_test_pages_describe(&fixture->ftrace.buffers[0].layout, sent->bytes, add_time, fixture->sent);
	return 0;
}

TEST(many_pages_come_whole_and_in_order_through_reads_of_several)
{
	struct kes_error err;
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture, "encoding: RAW");
	fixture.sink.take_packet = list_times;
	write_pages(&fixture, 21);
	assert_int_equal(read_until(&fixture, 19500).bytes, 20 * USED_BYTES);
	assert_int_equal(read_until(&fixture, UINT64_MAX).bytes, USED_BYTES);
	assert_ok(kes_page_packets_send(fixture.packets, &err));
	assert_string_equal(kes_buf_text(&fixture.text),
			    "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 ");
}

static void assert_packets_of_two_cpus(const char *config, const char *expected)
{
	struct kes_error err;
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture, config);
	for (fixture.stream.cpu = 0; fixture.stream.cpu < 2; fixture.stream.cpu++) {
		write_pages(&fixture, 2 + fixture.stream.cpu);
		read_until(&fixture, UINT64_MAX);
	}
	for (size_t twice = 0; twice < 2; twice++)
		assert_ok(kes_page_packets_send(fixture.packets, &err));
	assert_string_equal(kes_buf_text(&fixture.text), expected);
}

TEST(only_packed_pages_of_several_cpus_share_a_packet_whose_time_is_on_the_sessions_clock)
{
	assert_packets_of_two_cpus("encoding: RAW", "993:0x2 993:1x3 ");
	assert_packets_of_two_cpus("encoding: PACKED", "993:0x2 1x3 ");
}

TEST(the_watermark_is_50_ms_behind_on_the_sessions_clock_and_never_negative)
{
	const struct kes_trace_clock ahead = { .offset_ns = 1000 }, behind = { .offset_ns = -1000 };
	assert_int_equal(kes_trace_clock_watermark(&ahead, 60 * KES_NS_PER_MS), 10 * KES_NS_PER_MS - 1000);
	assert_int_equal(kes_trace_clock_watermark(&behind, 60 * KES_NS_PER_MS), 10 * KES_NS_PER_MS + 1000);
	assert_int_equal(kes_trace_clock_watermark(&ahead, 0), 0);
}

TEST(a_reader_thread_reports_its_progress_only_after_the_pages)
{
	struct kes_error err;
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture, "encoding: PACKED");
	write_pages(&fixture, 3);
	const uint64_t started_ns = kes_clock_ns(CLOCK_MONOTONIC);
	struct kes_reader_thread *thread = kes_reader_thread_start(&fixture.stream);
	while (!kes_reader_thread_complete_until(thread)) {
		poll(&(struct pollfd){ .fd = kes_reader_thread_fd(thread), .events = POLLIN }, 1, -1);
		assert_ok(kes_reader_thread_forward(thread, &fixture.sink, &err));
	}
	assert_string_equal(kes_buf_text(&fixture.text), "993:0x3 ");
	assert_true(kes_reader_thread_complete_until(thread) >= started_ns);
	assert_ok(kes_reader_thread_finish(thread, &fixture.sink, &err));
	kes_reader_thread_free(thread);
}

TEST(a_reader_threads_failure_reaches_the_worker)
{
	struct kes_error err;
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture, "encoding: PACKED");
	assert_int_equal(write(fixture.kernels_end, "short", 5), 5);
	struct kes_reader_thread *thread = kes_reader_thread_start(&fixture.stream);
	assert_refused(kes_reader_thread_finish(thread, &fixture.sink, &err), "a page of 5 bytes");
	kes_reader_thread_free(thread);
}

TEST(the_load_is_cpu_time_over_the_time_that_the_pages_span)
{
	assert_int_equal(kes_read_load_percent(3 * KES_NS_PER_MS, 20 * KES_NS_PER_MS), 15);
	assert_int_equal(kes_read_load_percent(3 * KES_NS_PER_MS, 5 * KES_NS_PER_S), 0);
	assert_int_equal(kes_read_load_percent(3 * KES_NS_PER_MS, 1), 100);
	assert_int_equal(kes_read_load_percent(3 * KES_NS_PER_MS, 0), 0);
	assert_int_equal(kes_read_load_sample_bytes(800), 100 << 10);
	assert_int_equal(kes_read_load_sample_bytes(UINT32_MAX), 256 << 10);
}

TEST(another_streams_load_follows_from_its_unread_events_unless_they_are_a_burst)
{
	const struct kes_read_cost cost = { .cpu_ns = 2 * KES_NS_PER_MS, .events = 4000 };
	assert_int_equal(kes_read_load_estimate(cost, 12000, 40 * KES_NS_PER_MS), 15);
	assert_int_equal(kes_read_load_estimate(cost, 12000, 40 * KES_NS_PER_S), 0);
	assert_int_equal(kes_read_load_estimate(cost, 100, 1), 0);
	assert_int_equal(kes_read_load_estimate((struct kes_read_cost){ 0 }, 100, 1), 0);
}

TEST(the_worker_is_saturated_once_its_busy_streams_take_a_tenth_of_a_cpu)
{
	struct kes_worker_load load = { 0 };
	for (size_t i = 0; i < 64; i++)
		kes_worker_load_add(&load, 1, false);
	kes_worker_load_add(&load, 8, false);
	assert_false(kes_worker_load_is_saturated(&load));
	kes_worker_load_add(&load, 2, false);
	assert_true(kes_worker_load_is_saturated(&load));
}

TEST(an_overflow_saturates_the_worker_only_if_the_stream_is_busy)
{
	struct kes_worker_load load = { 0 };
	kes_worker_load_add(&load, 1, true);
	assert_false(kes_worker_load_is_saturated(&load));
	kes_worker_load_add(&load, 2, true);
	assert_true(kes_worker_load_is_saturated(&load));
}

TEST(a_worker_with_threads_keeps_one_busy_stream)
{
	struct kes_worker_load load = { .has_threads = true };
	assert_false(kes_worker_load_is_saturated(&load));
	kes_worker_load_add(&load, 2, false);
	assert_true(kes_worker_load_is_saturated(&load));
}

TEST(waking_for_half_a_ring_is_worth_it_but_not_for_one_event)
{
	assert_true(kes_read_load_is_worth_waking(1408, 704 << 10));
	assert_false(kes_read_load_is_worth_waking(1408, 80));
	assert_false(kes_read_load_is_worth_waking(1, 0));
}

RUN_TESTS(T(an_idle_stream_is_complete_until_now), T(a_read_stops_after_the_first_page_from_its_own_time),
	  T(a_read_that_stops_at_a_rings_worth_is_complete_only_until_its_last_page),
	  T(measuring_the_load_leaves_most_of_a_full_ring_unread),
	  T(a_page_of_another_size_than_header_page_gives_is_an_error),
	  T(only_packed_pages_of_several_cpus_share_a_packet_whose_time_is_on_the_sessions_clock),
	  T(the_watermark_is_50_ms_behind_on_the_sessions_clock_and_never_negative),
	  T(a_reader_thread_reports_its_progress_only_after_the_pages),
	  T(a_reader_threads_failure_reaches_the_worker),
	  T(the_load_is_cpu_time_over_the_time_that_the_pages_span),
	  T(another_streams_load_follows_from_its_unread_events_unless_they_are_a_burst),
	  T(many_pages_come_whole_and_in_order_through_reads_of_several),
	  T(the_worker_is_saturated_once_its_busy_streams_take_a_tenth_of_a_cpu),
	  T(an_overflow_saturates_the_worker_only_if_the_stream_is_busy),
	  T(a_worker_with_threads_keeps_one_busy_stream),
	  T(waking_for_half_a_ring_is_worth_it_but_not_for_one_event))
