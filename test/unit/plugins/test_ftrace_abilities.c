/* The abilities of kernels that no board has, from a folder that stands for tracefs; and tracefs's texts. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "fake_host.h"
#include "ftrace/task_ring.h"
#include "ftrace/trace_clock.h"
#include "support/unit.h"

/*
 * The linker takes these two instead of the plugin's own, so the test opens no
 * perf event.
 */

int kes_task_ring_open(struct kes_perf_ring *ring __attribute__((unused)),
		       uint32_t cpu __attribute__((unused)), int32_t clock_id __attribute__((unused)))
{
	return mock_type(int);
}

bool kes_in_root_pid_namespace(void)
{
	return mock_type(bool);
}

struct kernel {
	struct kes_findings findings;  // must be first
	struct kes_buf *said;          // points to @text: "KIND: TEXT; DETAIL" on each line
	struct kes_buf text;
	struct kes_tracefs top;
	struct kes_abilities *abilities;
};

static void add_finding(const struct kes_findings *findings, const char *kind, const char *text,
			const char *detail)
{
	kes_buf_printf(((const struct kernel *)findings)->said, "%s: %s; %s\n", kind, text,
		       detail ? detail : "");
}

static void put_file(const struct kernel *kernel, const char *name, const char *text)
{
	KES_AUTO(fd) int fd = openat(kernel->top.fd, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	assert_int_equal(kes_fd_write_all(fd, text, strlen(text)), 0);
}

/* About as much as Linux 3.9 has. */
static void start_old_kernel(struct kernel *kernel)
{
	*kernel = (struct kernel){ .findings = { .add = add_finding }, .said = &kernel->text };
	snprintf(kernel->top.path, sizeof(kernel->top.path), "%s/kestrace-test-XXXXXX",
		 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
	assert_non_null(mkdtemp(kernel->top.path));
	kernel->top.fd = open(kernel->top.path, O_RDONLY | O_DIRECTORY);
	put_file(kernel, "trace_clock", "[local] global counter\n");
	put_file(kernel, "available_tracers", "function_graph nop\n");
	put_file(kernel, "kprobe_events", "");
	put_file(kernel, "README", "tracing mini-HOWTO:\n");
	kernel->abilities = kes_abilities_new(&kernel->top, NULL);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int kind __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

static void kes_auto_kernel(struct kernel *kernel)
{
	kes_auto_abilities(&kernel->abilities);
	close(kernel->top.fd);
	nftw(kernel->top.path, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
	kes_buf_free(&kernel->text);
}

static bool said(struct kernel *kernel, const char *words)
{
	return strstr(kes_buf_text(&kernel->text), words) != NULL;
}

TEST(an_ability_is_a_file_or_a_whole_word_in_one)
{
	KES_AUTO(kernel) struct kernel kernel;
	start_old_kernel(&kernel);
	assert_true(kes_abilities_have(kernel.abilities, KES_ABILITY_KPROBES));
	assert_false(kes_abilities_have(kernel.abilities, KES_ABILITY_UPROBES));
	assert_true(kes_abilities_have(kernel.abilities, KES_ABILITY_GRAPH_TRACER));
	assert_false(kes_abilities_have(kernel.abilities, KES_ABILITY_FUNCTION_TRACER));
	assert_false(kes_abilities_have(kernel.abilities, KES_ABILITY_KRETPROBE_MAXACTIVE));
	assert_false(kes_abilities_have(kernel.abilities, KES_ABILITY_GRAPH_IN_INSTANCE));
}

TEST(an_ability_is_tried_when_it_is_first_asked_for_and_never_again)
{
	KES_AUTO(kernel) struct kernel kernel;
	start_old_kernel(&kernel);
	assert_false(kes_abilities_have(kernel.abilities, KES_ABILITY_UPROBES));
	put_file(&kernel, "uprobe_events", "");
	put_file(&kernel, "README", "kprobe_events\n\t r[maxactive][:[<group>/]<event>] <place> [<args>]\n");
	assert_false(kes_abilities_have(kernel.abilities, KES_ABILITY_UPROBES));
	assert_true(kes_abilities_have(kernel.abilities, KES_ABILITY_KRETPROBE_MAXACTIVE));
}

TEST(check_tells_what_is_missing_from_what_only_limits_and_gives_each_cure)
{
	KES_AUTO(kernel) struct kernel kernel;
	start_old_kernel(&kernel);
	will_return(kes_in_root_pid_namespace, true);
	will_return(kes_task_ring_open, -ENOSYS);
	kes_abilities_check(kernel.abilities, &kernel.findings);
	assert_true(said(&kernel, "missing: ftrace has no instances; use Linux 3.10 or later\n"));
	assert_true(said(&kernel,
			 "limited: programs cannot be probed; build the kernel with CONFIG_UPROBE_EVENTS\n"));
	assert_true(said(&kernel, "ok: probes in the kernel; \n"));
	assert_true(said(&kernel,
			 "limited: task names are only sampled; build the kernel with CONFIG_PERF_EVENTS"));
	assert_false(said(&kernel, "pid namespace"));
}

TEST(in_a_pid_namespace_perf_is_neither_tried_nor_blamed)
{
	KES_AUTO(kernel) struct kernel kernel;
	start_old_kernel(&kernel);
	will_return(kes_in_root_pid_namespace, false);
	kes_abilities_check(kernel.abilities, &kernel.findings);
	assert_true(said(&kernel, "limited: kestraced is in a pid namespace"));
	assert_false(said(&kernel, "CONFIG_PERF_EVENTS"));
	assert_false(kes_abilities_have(kernel.abilities, KES_ABILITY_PERF_TASK_EVENTS));
}

TEST(list_has_only_the_tracers_and_clocks_that_a_session_can_use)
{
	KES_AUTO(kernel) struct kernel kernel;
	start_old_kernel(&kernel);
	kes_abilities_list(kernel.abilities, "tracer", &kernel.findings);
	kes_abilities_list(kernel.abilities, "clock", &kernel.findings);
	assert_string_equal(kes_buf_text(&kernel.text),
			    "tracer: function_graph; \nclock: local; \nclock: global; \n");
	assert_false(kes_abilities_have_clock(kernel.abilities, "counter"));
}

/* Returns the name of the clock, and for a warning "!" after it; or the error. */
static struct kes_error choose_clock(const char *offered, const char *wanted)
{
	KES_AUTO(kernel) struct kernel kernel;
	start_old_kernel(&kernel);
	put_file(&kernel, "trace_clock", offered);
	KES_AUTO(fake_host) struct kes_fake_host fake = kes_fake_host();
	const struct kes_setup setup = { .host = &fake.host, .clock_name = wanted };
	struct kes_trace_clock clock;
	struct kes_error err;
	if (kes_trace_clock_choose(&clock, &setup, kernel.abilities, &err) == 0)
		snprintf(err.text, sizeof(err.text), "%s%s", clock.name, fake.warnings.size ? "!" : "");
	return err;
}

TEST(only_the_boot_clock_has_a_replacement)
{
	assert_string_equal(choose_clock("[local] global mono boot", "boot").text, "boot");
	assert_string_equal(choose_clock("[local] global mono", "boot").text, "mono!");
	assert_string_equal(choose_clock("[local] global mono_raw", "boot").text, "global!");
	assert_string_equal(choose_clock("[local] global mono boot tai", "tai").text, "boot");
	assert_non_null(strstr(choose_clock("[local] global boot", "mono").text, "no trace clock \"mono\""));
}

TEST(a_setting_reads_as_the_value_that_would_restore_it)
{
	const char *const rows[][2] = { { "local [mono] boot\n", "mono" },
					{ "7 (expanded: 1408)\n", "1408" },
					{ "1\n", "1" },
					{ "no pid\n", "" },
					{ "#### all functions enabled ####\n", "" } };
	for (size_t i = 0; i < KES_COUNT(rows); i++)
		assert_true(kes_str_is(kes_tracefs_text_setting(kes_str_of(rows[i][0])), rows[i][1]));
}

TEST(a_list_with_only_the_kernels_placeholder_is_empty)
{
	assert_false(kes_tracefs_text_has_entries(kes_str_of("")));
	assert_false(kes_tracefs_text_has_entries(kes_str_of("no pid")));
	assert_false(kes_tracefs_text_has_entries(kes_str_of("#### all functions enabled ####")));
	assert_true(kes_tracefs_text_has_entries(
		kes_str_of("#### all functions enabled ####\nf:traceoff:unlimited")));
}

TEST(a_cpus_stats_give_each_counter_and_the_time_in_nanoseconds)
{
	const struct kes_cpu_stats stats = kes_tracefs_text_stats(
		kes_str_of("entries: 1\noverrun: 5000000000\ncommit overrun: 3\nbytes: 9\noldest event ts:   "
			   "  9.000009\n"
			   "now ts:    12.000345\ndropped events: 4\nread events: 5\n"));
	const struct kes_cpu_stats expected = { .entries = 1,
						.overrun = 5000000000,
						.commit_overrun = 3,
						.dropped = 4,
						.read = 5,
						.now_ns = 12000345000,
						.oldest_ns = 9000009000 };
	assert_memory_equal(&stats, &expected, sizeof(stats));
}

TEST(tracefs_is_looked_for_under_debugfs_last)
{
	KES_AUTO(strings) struct kes_strings paths = { 0 };
	assert_true(kes_tracefs_text_mounts(kes_str_of("none /d debugfs rw 0 0\ntracefs /tmp tmpfs rw 0 "
						       "0\nnone /my\\040trace tracefs rw 0 0\n"),
					    &paths));
	assert_int_equal(paths.count, 2);
	assert_string_equal(paths.at[0], "/my trace");
	assert_string_equal(paths.at[1], "/d/tracing");
}

RUN_TESTS(T(an_ability_is_a_file_or_a_whole_word_in_one),
	  T(an_ability_is_tried_when_it_is_first_asked_for_and_never_again),
	  T(check_tells_what_is_missing_from_what_only_limits_and_gives_each_cure),
	  T(in_a_pid_namespace_perf_is_neither_tried_nor_blamed),
	  T(list_has_only_the_tracers_and_clocks_that_a_session_can_use),
	  T(only_the_boot_clock_has_a_replacement), T(a_setting_reads_as_the_value_that_would_restore_it),
	  T(a_list_with_only_the_kernels_placeholder_is_empty),
	  T(a_cpus_stats_give_each_counter_and_the_time_in_nanoseconds),
	  T(tracefs_is_looked_for_under_debugfs_last))
