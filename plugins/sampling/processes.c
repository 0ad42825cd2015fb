#include "sampling/processes.h"

#include <signal.h>

#include "base/scope.h"
#include "common/task_scan.h"
#include "kernel/proc_text.h"

static size_t index_of(const struct kes_tracked_processes *processes, uint32_t pid)
{
	return KES_VEC_COUNT_LEADING(&processes->all, at, processes->all.at[at]->pid < pid);
}

struct kes_tracked_process *kes_processes_find(const struct kes_tracked_processes *processes, uint32_t pid)
{
	const size_t at = index_of(processes, pid);
	return at < processes->all.count && processes->all.at[at]->pid == pid ? processes->all.at[at] : NULL;
}

static struct kes_tracked_process *find_or_add(struct kes_tracked_processes *processes, uint32_t pid)
{
	struct kes_tracked_process *process = kes_processes_find(processes, pid);
	if (process || !KES_VEC_RESERVE(&processes->all, processes->all.count + 1) ||
	    !(process = calloc(1, sizeof(*process))))
		return process;
	process->pid = pid;
	const size_t at = index_of(processes, pid);
	memmove(processes->all.at + at + 1, processes->all.at + at,
		(processes->all.count++ - at) * sizeof(struct kes_tracked_process *));
	return processes->all.at[at] = process;
}

static bool same_code(const struct kes_code_mapping *a, const struct kes_code_mapping *b)
{
	return a->path == b->path && a->inode == b->inode &&
	       (!a->path[0] || a->start - a->offset == b->start - b->offset);
}

static void mark_unsent(struct kes_tracked_process *process)
{
	process->sent_generation = 0;
	for (size_t i = 0; i < process->mappings.count; i++)
		process->mappings.at[i].is_sent = false;
}

bool kes_processes_map(struct kes_tracked_processes *processes, uint32_t pid, struct kes_code_mapping mapping,
		       struct kes_str path)
{
	struct kes_tracked_process *process = find_or_add(processes, pid);
	if (!process || !KES_VEC_RESERVE(&process->mappings, process->mappings.count + 2))
		return false;
	const bool is_anonymous = kes_str_is(path, "//anon") || kes_str_starts(path, "[anon") ||
				  kes_str_is(path, "[heap]") || kes_str_starts(path, "/dev/zero") ||
				  kes_str_starts(path, "/memfd:");
	mapping.path = kes_pool_text(&processes->files.pool, is_anonymous ? kes_str_of(NULL) : path);

	struct kes_code_mappings *all = &process->mappings;
	const size_t first = kes_code_mappings_index(all, mapping.start);
	size_t past = first, count = 0;
	bool replaces = false;
	for (; past < all->count && all->at[past].start < mapping.end; past++)
		replaces |= all->at[past].is_sent && !same_code(&all->at[past], &mapping);
	// A JIT changes its pages' permissions all the time, and each change looks like a new mapping.
	if (past == first + 1 && !mapping.path[0] && same_code(&all->at[first], &mapping) &&
	    all->at[first].start <= mapping.start && all->at[first].end >= mapping.end)
		return true;

	struct kes_code_mapping parts[3];
	if (past > first && all->at[first].start < mapping.start) {
		parts[count] = all->at[first];
		parts[count++].end = mapping.start;
	}
	parts[count++] = mapping;
	if (past > first && all->at[past - 1].end > mapping.end) {
		parts[count] = all->at[past - 1];
		parts[count].offset += mapping.end - parts[count].start;
		parts[count++].start = mapping.end;
	}
	memmove(all->at + first + count, all->at + past, (all->count - past) * sizeof(*all->at));
	memcpy(all->at + first, parts, count * sizeof(*parts));
	all->count += count - (past - first);
	process->sent_generation = process->checked_doubt = 0;
	if (replaces) {
		process->space = 0;
		mark_unsent(process);
	}
	return !processes->files.pool.failed;
}

void kes_processes_exec(struct kes_tracked_processes *processes, uint32_t pid)
{
	struct kes_tracked_process *process = kes_processes_find(processes, pid);
	if (!process)
		return;
	KES_VEC_FREE(&process->mappings);
	*process = (struct kes_tracked_process){ .pid = pid };
}

bool kes_processes_fork(struct kes_tracked_processes *processes, uint32_t pid, uint32_t parent)
{
	kes_processes_exec(processes, pid);
	const struct kes_tracked_process *source = kes_processes_find(processes, parent);
	if (!source || !source->mappings.count)
		return true;
	struct kes_tracked_process *child = find_or_add(processes, pid);
	if (!child || !KES_VEC_RESERVE(&child->mappings, source->mappings.count))
		return false;
	child->mappings.count = source->mappings.count;
	memcpy(child->mappings.at, source->mappings.at,
	       source->mappings.count * sizeof(*source->mappings.at));
	child->stack_top = source->stack_top;
	mark_unsent(child);
	return true;
}

/* Whether the pid's present owner had it at @time_ns, and still has each of these files in its place. */
static bool confirm(const struct kes_host *host, const struct kes_tracked_process *process, uint64_t time_ns)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_scanned_task task;
	if (!kes_maps_read(process->pid, &text) || !kes_task_read(host, process->pid, process->pid, &task) ||
	    task.latest_start_ns > (int64_t)time_ns)
		return false;
	struct kes_str rest = kes_buf_str(&text);
	struct kes_maps_line line = { 0 };
	for (size_t i = 0; i < process->mappings.count; i++) {
		const struct kes_code_mapping *mapping = &process->mappings.at[i];
		if (mapping->path[0] != '/')
			continue;
		while (line.end <= mapping->start)
			if (!kes_maps_line_parse(kes_str_cut(&rest, '\n'), &line))
				return false;
		if (line.inode != mapping->inode ||
		    line.start - line.offset != mapping->start - mapping->offset)
			return false;
	}
	return true;
}

struct kes_tracked_process *kes_processes_find_at(const struct kes_tracked_processes *processes, uint32_t pid,
						  uint64_t time_ns)
{
	struct kes_tracked_process *process = kes_processes_find(processes, pid);
	if (!process || time_ns >= processes->doubt_until_ns)
		return process;
	if (process->checked_doubt != processes->doubts)
		process->is_confirmed = confirm(processes->host, process, time_ns);
	process->checked_doubt = processes->doubts;
	return process->is_confirmed ? process : NULL;
}

int kes_processes_read(struct kes_tracked_processes *processes, uint32_t pid, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	if (!kes_maps_read(pid, &text))
		return 0;
	kes_processes_exec(processes, pid);
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		struct kes_maps_line line;
		if (kes_maps_line_parse(kes_str_cut(&rest, '\n'), &line) && line.is_code &&
		    !kes_processes_map(processes, pid,
				       (struct kes_code_mapping){ .start = line.start,
								  .end = line.end,
								  .offset = line.offset,
								  .inode = line.inode },
				       line.path))
			return kes_fail_memory(err);
	}
	return 0;
}

static void free_process(struct kes_tracked_process *process)
{
	KES_VEC_FREE(&process->mappings);
	free(process);
}

void kes_processes_prune(struct kes_tracked_processes *processes)
{
	size_t kept = 0;
	for (size_t i = 0; i < processes->all.count; i++) {
		struct kes_tracked_process *process = processes->all.at[i];
		if (process->is_gone) {
			free_process(process);
			continue;
		}
		process->is_gone = process->has_exited && kill((pid_t)process->pid, 0) < 0 && errno == ESRCH;
		processes->all.at[kept++] = process;
	}
	processes->all.count = kept;
}

void kes_processes_free(struct kes_tracked_processes *processes)
{
	for (size_t i = 0; i < processes->all.count; i++)
		free_process(processes->all.at[i]);
	KES_VEC_FREE(&processes->all);
	kes_code_files_free(&processes->files);
}
