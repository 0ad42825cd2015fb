#include "heap/memory/watched_process.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/map.h"

static bool is_alive(uint32_t pid, uint32_t tid, struct kes_process_stat *stat)
{
	return kes_thread_stat_read(pid, tid, stat) && stat->mapped_bytes;
}

/*
 * Gives a thread whose folder shows the process's memory, or 0 if the process has exited or is the kernel's.
 * The first thread's does not, once that has ended before the others.
 */
static uint32_t read_stat(uint32_t pid, struct kes_process_stat *stat)
{
	if (!kes_process_stat_read(pid, stat) || stat->is_kernel_thread)
		return 0;
	if (stat->mapped_bytes)
		return pid;
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	KES_AUTO(strings) struct kes_strings names = { 0 };
	kes_dir_list(AT_FDCWD, path, KES_DIR_ALL, &names, &(struct kes_error){ 0 });
	for (size_t i = 0; i < names.count; i++) {
		uint64_t tid;
		struct kes_process_stat thread;
		if (!kes_str_to_u64(kes_str_of(names.at[i]), 10, &tid) ||
		    !is_alive(pid, (uint32_t)tid, &thread))
			continue;
		stat->mapped_bytes = thread.mapped_bytes;
		stat->rss_pages = thread.rss_pages;
		stat->start_stack = thread.start_stack;
		return (uint32_t)tid;
	}
	return 0;
}

static uint64_t hash_of_ranges(const struct kes_memory_process *known)
{
	const struct kes_memory_ranges *lists[] = { &known->mappings, &known->large_blocks, &known->hook };
	uint64_t hash = 0;
	for (size_t i = 0; i < KES_COUNT(lists); i++)
		hash = hash * 31 + kes_hash(kes_str_bytes((const uint8_t *)lists[i]->at,
							  lists[i]->count * sizeof(*lists[i]->at)));
	return hash;
}

/* Writes a reading of zeros, which ends the counters. */
static int end_program(struct kes_watched_process *process, const struct kes_host *host,
		       struct kes_error *err)
{
	const struct kes_memory_reading zeros = { .known = process->written.known };
	process->written = (struct kes_memory_reading){ 0 };
	kes_thread_stacks_free(&process->stacks);
	process->stacks = (struct kes_thread_stacks){ 0 };
	return kes_memory_reading_write(&zeros, host, process->stat.name, process->pid, err);
}

/* Returns 1, or 0 if the process has exited or run another program meanwhile. */
static int read_regions(struct kes_watched_process *process, uint32_t tid,
			const struct kes_watch_setup *setup, const struct kes_memory_process *known,
			const struct kes_process_stat *stat)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u", tid);
	KES_AUTO(fd) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const struct kes_regions_job job = { folder, process->pid, known, &setup->tmpfs, &process->stacks };
	struct kes_regions regions;
	const int result = kes_regions_read(&job, &regions);
	struct kes_process_stat after;
	if (result < 0 || !is_alive(process->pid, tid, &after) || after.start_stack != stat->start_stack)
		return result == -ENOMEM ? result : 0;
	process->regions = regions;
	process->stat = *stat;
	return 1;
}

static bool is_unchanged(const struct kes_process_stat *before, const struct kes_process_stat *now)
{
	return now->faults == before->faults && now->rss_pages == before->rss_pages &&
	       now->mapped_bytes == before->mapped_bytes && strcmp(now->name, before->name) == 0;
}

int kes_watched_process_read(struct kes_watched_process *process, const struct kes_watch_setup *setup,
			     uint64_t stale_ns, struct kes_error *err)
{
	const struct kes_host *host = setup->host;
	struct kes_process_stat stat;
	const uint32_t tid = read_stat(process->pid, &stat);
	// A pid that has a new owner stays, if the source has asked for it anew.
	const bool is_other =
		tid && process->stat.start_ticks && stat.start_ticks != process->stat.start_ticks;
	process->has_gone = !tid || (is_other && process->interval_ms);
	if (!tid || is_other || stat.start_stack != process->stat.start_stack)
		KES_TRY(end_program(process, host, err));
	if (process->has_gone)
		return 0;

	struct kes_memory_process known = { 0 };
	KES_TRY(setup->describe(setup->context, process->pid, &known, err));
	const uint64_t ranges_hash = hash_of_ranges(&known);
	if (!process->written.known || ranges_hash != process->ranges_hash ||
	    !is_unchanged(&process->stat, &stat)) {
		const int was_read = read_regions(process, tid, setup, &known, &stat);
		if (was_read <= 0)
			return was_read < 0 ? kes_fail_memory(err) : 0;
		process->ranges_hash = ranges_hash;
	}
	struct kes_memory_reading reading = kes_memory_reading_of(&process->regions, &known);
	// Most boards have no swap, so its counter begins with its first use.
	if (!reading.bytes[KES_MEMORY_SWAP] && !(process->written.known >> KES_MEMORY_SWAP & 1))
		reading.known &= ~(1U << KES_MEMORY_SWAP);
	if (!reading.bytes[KES_MEMORY_RSS] ||
	    (kes_memory_reading_equal(&reading, &process->written) && process->written_ns > stale_ns))
		return 0;
	process->written = reading;
	process->written_ns = host->now_ns(host);
	return kes_memory_reading_write(&reading, host, stat.name, process->pid, err);
}
