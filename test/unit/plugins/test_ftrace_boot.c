/* What a kernel's command line traces, and where a full buffer's dropped events lie. */
#include "ftrace/boot/boot_arguments.h"
#include "ftrace/drain/stream_audit.h"
#include "support/unit.h"

static bool enables(const char *line, const char *event)
{
	return kes_boot_arguments_enable(kes_str_of(line), event);
}

TEST(only_the_kernels_own_arguments_trace)
{
	assert_true(kes_boot_arguments_trace(kes_str_of("quiet trace-event=irq\n")));
	assert_true(kes_boot_arguments_trace(kes_str_of("ftrace=function")));
	assert_false(
		kes_boot_arguments_trace(kes_str_of("ftrace_dump_on_oops trace_buf_size=1M trace_event=")));
	assert_false(kes_boot_arguments_trace(kes_str_of("quiet -- trace_event=irq")));
}

TEST(an_entry_enables_what_it_does_in_the_kernel)
{
	static const char *const same[] = {
		"sched", "sched_switch",       "sched:", "sched:*",      "*:sched_switch",
		":",     "sched:sched_switch", "*:*",    "\"irq,sched\""
	};
	for (size_t i = 0; i < KES_COUNT(same); i++) {
		char line[64] = "trace_event=";
		kes_str_copy(line + strlen(line), 40, kes_str_of(same[i]));
		assert_true(enables(line, "sched/sched_switch"));
	}
	assert_false(enables("trace_event=irq,,sched_waking,irq:", "sched/sched_switch"));
	assert_false(enables("trace_event=sched trace_event=irq", "sched/sched_switch"));
	assert_true(enables("kprobe_event=p:mine/a,vfs_read;p,vfs_write", "kprobes/p_vfs_write_0"));
	assert_false(enables("kprobe_event=p:mine/a,vfs_read", "kprobes/a"));
}

/* Whether a gap goes before the page, which is read at @now_ns. */
static bool read_page(struct kes_stream_audit *audit, uint64_t now_ns, uint64_t dropped, uint64_t page_ns)
{
	kes_stream_audit_check_drops(audit, &(struct kes_cpu_stats){ .dropped = dropped }, now_ns);
	kes_stream_audit_place_drops(audit, page_ns);
	const bool has_gap = kes_stream_audit_has_gap(audit);
	if (has_gap)
		kes_stream_audit_count_gap(audit);
	return has_gap;
}

TEST(dropped_events_lie_before_the_first_page_that_began_after_a_read)
{
	struct kes_buffer_audit buffer = { 0 };
	struct kes_stream_audit audit = { .buffer = &buffer };
	assert_false(read_page(&audit, 1000, 5, 10));
	assert_false(read_page(&audit, 1010, 5, 20));
	assert_false(read_page(&audit, 1100, 9, 30));
	assert_true(read_page(&audit, 1110, 9, 1001));
	assert_true(read_page(&audit, 1120, 9, 1101));
	assert_false(read_page(&audit, 1130, 9, 1115));
	assert_true(read_page(&audit, 1140, 10, UINT64_MAX));
	assert_false(read_page(&audit, 1150, 10, UINT64_MAX));
}

RUN_TESTS(T(only_the_kernels_own_arguments_trace), T(an_entry_enables_what_it_does_in_the_kernel),
	  T(dropped_events_lie_before_the_first_page_that_began_after_a_read))
