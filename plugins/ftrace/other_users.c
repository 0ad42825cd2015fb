#include "ftrace/other_users.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/scope.h"

enum {
	TRACE_TEXT_MAX = 256 << 10
};

static bool reads_top_level(int process, const char *fd_name)
{
	char path[32], target[512];
	snprintf(path, sizeof(path), "fd/%.20s", fd_name);
	const ssize_t size = readlinkat(process, path, target, sizeof(target));
	const struct kes_str link = { target, size > 0 ? (size_t)size : 0 };
	return (kes_str_ends(link, "/trace_pipe") || kes_str_ends(link, "/trace_pipe_raw")) &&
	       !kes_str_find(link, "/instances/", NULL);
}

int kes_ftrace_top_has_no_reader(struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings pids = { 0 };
	KES_AUTO(fd) int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	KES_TRY(kes_dir_list(AT_FDCWD, "/proc", KES_DIR_FOLDERS, &pids, err));
	for (size_t i = 0; i < pids.count; i++) {
		KES_AUTO(strings) struct kes_strings fds = { 0 };
		KES_AUTO(fd)
		int process = kes_is_digit(pids.at[i][0])
				      ? openat(proc, pids.at[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC)
				      : -1;
		if (process < 0 || kes_dir_list(process, "fd", KES_DIR_ALL, &fds, err) < 0)
			continue;
		for (size_t j = 0; j < fds.count; j++) {
			if (!reads_top_level(process, fds.at[j]))
				continue;
			char name[64];
			kes_file_read_line(process, "comm", name, sizeof(name));
			if (strcmp(name, KES_AGENT_COMM) == 0)
				return kes_fail(err, -EBUSY, KES_OTHER_SESSION);
			return kes_fail(err, -EBUSY, "%s (pid %s) is reading it", name, pids.at[i]);
		}
	}
	return 0;
}

static int count_entries(const struct kes_tracefs *top, struct kes_error *err)
{
	struct kes_cpu_numbers cpus = { 0 };
	int result = kes_tracefs_cpus(top, &cpus, err);
	uint64_t entries = 0;
	for (size_t i = 0; i < cpus.count && result == 0; i++) {
		struct kes_cpu_stats stats = { 0 };
		result = kes_tracefs_stats(top, cpus.at[i], &stats, err);
		entries += stats.entries;
	}
	KES_VEC_FREE(&cpus);
	return result < 0 ? result : (int)KES_MIN(entries, (uint64_t)INT32_MAX);
}

/* The text takes long to print, so only its start is looked at. */
static bool holds_events(const struct kes_tracefs *top)
{
	struct kes_error ignored;
	KES_AUTO(buf) struct kes_buf trace = { 0 }, available = { 0 };
	kes_file_read_at(top->fd, "trace", TRACE_TEXT_MAX, &trace, &ignored);
	kes_tracefs_read(top, "available_events", &available, &ignored);
	struct kes_str lines = kes_buf_str(&trace);
	while (lines.size && !kes_str_ends(lines, "\n"))
		lines.size--;
	return kes_tracefs_text_has_events(lines, kes_buf_str(&available));
}

static bool counts_nanoseconds(const struct kes_tracefs *top)
{
	KES_AUTO(buf) struct kes_buf clock = { 0 };
	return kes_tracefs_setting(top, "trace_clock", &clock, &(struct kes_error){ 0 }) == 0 &&
	       kes_tracefs_text_has_word(kes_str_of("local global perf mono mono_raw boot tai"),
					 kes_buf_text(&clock));
}

int kes_ftrace_top_is_free(const struct kes_tracefs *top, struct kes_error *err)
{
	char tracer[64];
	kes_file_read_line(top->fd, "current_tracer", tracer, sizeof(tracer));
	if (strcmp(tracer, "nop") != 0)
		return kes_fail(err, -EBUSY, "its current_tracer is %s", tracer);
	if (kes_tracefs_lists_any(top, "set_event"))
		return kes_fail(err, -EBUSY, "it has events enabled (see %s/set_event)", top->path);
	KES_TRY(kes_ftrace_top_has_no_reader(err));
	const int entries = count_entries(top, err);
	if (entries > 0 &&
	    (kes_tracefs_offers(top, "tracing_on", "0") || !counts_nanoseconds(top) || holds_events(top)))
		return kes_fail(err, -EBUSY,
				"it holds a stopped trace of %d events (`echo > %s/trace` discards that)",
				entries, top->path);
	return KES_MIN(entries, 0);
}

static int check_other_graphs(const struct kes_tracefs *top, struct kes_error *err)
{
	if (kes_tracefs_offers(top, "current_tracer", "function_graph"))
		return kes_fail(err, -EBUSY, "function_graph is running at the top level");
	KES_AUTO(strings) struct kes_strings instances = { 0 };
	KES_TRY(kes_dir_list(top->fd, "instances", KES_DIR_FOLDERS, &instances, err));
	for (size_t i = 0; i < instances.count; i++) {
		char file[320];
		snprintf(file, sizeof(file), "instances/%.255s/current_tracer", instances.at[i]);
		if (kes_tracefs_offers(top, file, "function_graph"))
			return kes_fail(err, -EBUSY, "function_graph is running in the instance %s",
					instances.at[i]);
	}
	return 0;
}

/* @lists has the files' names, with blanks between them. */
static int check_lists(const struct kes_tracefs *top, const char *lists, struct kes_error *err)
{
	for (struct kes_str rest = kes_str_of(lists); rest.size;) {
		char list[32];
		kes_str_copy(list, sizeof(list), kes_str_word(&rest));
		if (kes_tracefs_lists_any(top, list))
			return kes_fail(err, -EBUSY, "someone has set %s/%s (`trace-cmd reset` clears it)",
					top->path, list);
	}
	return 0;
}

int kes_ftrace_top_lists_are_free(const struct kes_tracefs *top, struct kes_error *err)
{
	return check_lists(top, "set_ftrace_filter set_ftrace_notrace set_ftrace_pid set_ftrace_notrace_pid",
			   err);
}

int kes_ftrace_graph_is_free(const struct kes_tracefs *top, bool needs_top, struct kes_error *err)
{
	KES_TRY(check_other_graphs(top, err));
	// These affect function_graph wherever it runs.
	KES_TRY(check_lists(top, "set_graph_function set_graph_notrace", err));
	return needs_top ? kes_ftrace_top_lists_are_free(top, err) : 0;
}
