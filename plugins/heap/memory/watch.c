#include "heap/memory/watch.h"

#include "base/file.h"
#include "common/emit.h"
#include "heap/memory/budget.h"
#include "heap/memory/slabs.h"
#include "heap/memory/watched_process.h"

enum {
	// A new process is read at once, and then at intervals that double, so a short one has readings too.
	FIRST_INTERVAL_MS = 10,
	INTERVAL_MS = 250,
	SLAB_INTERVAL_MS = 1000,
	SLAB_ONE_IN = 100,  // the most of a CPU that reading them takes
	// What has not changed is written again after this, for a ring or a file that starts late.
	REPEAT_MS = 10000,
	// Of CPU time. The worker has the hook's ring to drain between turns, and the user waits for the
	// stop.
	TURN_MS = 4,
	STOP_MS = 1000,
	TEXT_BYTES_MAX = 4 << 20,
};

struct kes_memory_watch {
	struct kes_watch_setup setup;
	KES_VEC(struct kes_watched_process) processes;
	struct kes_map index;  // by pid
	size_t next;           // whose turn it is
	struct kes_budget budget;
	struct kes_slabs slabs;
	uint64_t slabs_due_ns, all_slabs_due_ns;
	bool has_followed, has_read, has_warned_of_smaps;
};

static uint64_t now_ns(const struct kes_memory_watch *watch)
{
	return watch->setup.host->now_ns(watch->setup.host);
}

static uint64_t cpu_ns(void)
{
	return kes_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Readings that are due together take one wake-up. */
static uint64_t next_multiple(uint64_t time_ns, uint32_t interval_ms)
{
	const uint64_t interval_ns = interval_ms * KES_NS_PER_MS;
	return (time_ns / interval_ns + 1) * interval_ns;
}

struct kes_memory_watch *kes_memory_watch_new(const struct kes_host *host, kes_memory_describe describe,
					      void *context)
{
	KES_AUTO(memory_watch) struct kes_memory_watch *watch = malloc(sizeof(*watch));
	if (!watch)
		return NULL;
	*watch = (struct kes_memory_watch){
		.setup = { .host = host, .describe = describe, .context = context },
		.slabs.page_bytes = (uint64_t)sysconf(_SC_PAGESIZE)
	};
	KES_AUTO(buf) struct kes_buf mounts = { 0 };
	kes_file_read("/proc/self/mountinfo", TEXT_BYTES_MAX, &mounts, &(struct kes_error){ 0 });
	return kes_tmpfs_devices_parse(kes_buf_str(&mounts), &watch->setup.tmpfs) ? KES_TAKE(watch) : NULL;
}

void kes_memory_watch_free(struct kes_memory_watch *watch)
{
	for (size_t i = 0; i < watch->processes.count; i++)
		kes_thread_stacks_free(&watch->processes.at[i].stacks);
	KES_VEC_FREE(&watch->processes);
	kes_map_free(&watch->index);
	kes_slabs_free(&watch->slabs);
	KES_VEC_FREE(&watch->setup.tmpfs.numbers);
	free(watch);
}

bool kes_memory_watch_follow(struct kes_memory_watch *watch, uint32_t pid)
{
	struct kes_watched_process *process = KES_MAP_ITEM(&watch->index, &watch->processes, pid,
							   (struct kes_watched_process){ .pid = pid });
	if (process)
		process->due_ns = process->interval_ms = 0;
	watch->has_followed = true;
	return process;
}

static int read_slabs(struct kes_memory_watch *watch, struct kes_error *err)
{
	const struct kes_host *host = watch->setup.host;
	const uint64_t time_ns = now_ns(watch), start_ns = cpu_ns();
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_error why;
	const int result = kes_file_read("/proc/slabinfo", TEXT_BYTES_MAX, &text, &why);
	if (result < 0 || !text.size) {
		kes_emit_warning(
			host, "the kernel's slab caches are not recorded: %s",
			result < 0 && result != -ENOENT
				? why.text
				: "this kernel has no /proc/slabinfo, which needs CONFIG_SLUB_DEBUG");
		watch->slabs_due_ns = KES_NEVER;
		return 0;
	}
	const bool writes_all = time_ns >= watch->all_slabs_due_ns;
	if (writes_all)
		watch->all_slabs_due_ns = time_ns + REPEAT_MS * KES_NS_PER_MS;
	watch->slabs_due_ns = next_multiple(time_ns + (cpu_ns() - start_ns) * SLAB_ONE_IN, SLAB_INTERVAL_MS);
	return kes_slabs_write(&watch->slabs, kes_buf_str(&text), writes_all, host, err);
}

/* A process that has gone is replaced by the last in the list. Returns 1 if it stays. */
static int read_process(struct kes_memory_watch *watch, struct kes_watched_process *process,
			uint64_t stale_ns, struct kes_error *err)
{
	KES_TRY(kes_watched_process_read(process, &watch->setup, stale_ns, err));
	if (process->has_gone) {
		KES_MAP_REMOVE_ITEM(&watch->index, &watch->processes, pid, process);
		return 0;
	}
	watch->has_read |= process->written.known != 0;
	if (process->regions.has_only_totals && !watch->has_warned_of_smaps) {
		kes_emit_warning(
			watch->setup.host,
			"/proc/%u/smaps cannot be read, so stacks and the allocator's slack count as other "
			"anonymous memory, and the hook's ring as shared; it needs root, and "
			"CONFIG_PROC_PAGE_MONITOR",
			process->pid);
		watch->has_warned_of_smaps = true;
	}
	process->interval_ms = process->interval_ms ? KES_MIN(2 * process->interval_ms, (uint32_t)INTERVAL_MS)
						    : FIRST_INTERVAL_MS;
	process->due_ns = next_multiple(now_ns(watch), process->interval_ms);
	return 1;
}

static int take_turn(struct kes_memory_watch *watch, uint64_t time_ns, struct kes_error *err)
{
	const uint64_t start_ns = cpu_ns(), stale_ns = time_ns - KES_MIN(time_ns, REPEAT_MS * KES_NS_PER_MS);
	for (size_t left = watch->processes.count; left; left--) {
		watch->next %= watch->processes.count;
		struct kes_watched_process *process = &watch->processes.at[watch->next];
		const bool is_due = process->due_ns <= time_ns;
		const int stays = is_due ? read_process(watch, process, stale_ns, err) : 1;
		KES_TRY(stays);
		watch->next += (size_t)stays;
		if (is_due && cpu_ns() - start_ns >= TURN_MS * KES_NS_PER_MS)
			break;
	}
	kes_budget_spend(&watch->budget, time_ns, cpu_ns() - start_ns);
	return 0;
}

int kes_memory_watch_read(struct kes_memory_watch *watch, struct kes_error *err)
{
	const uint64_t time_ns = now_ns(watch);
	if (watch->setup.host->is_held_back(watch->setup.host))
		return 0;
	if (kes_budget_ready_ns(&watch->budget) <= time_ns)
		KES_TRY(take_turn(watch, time_ns, err));
	return watch->slabs_due_ns <= time_ns ? read_slabs(watch, err) : 0;
}

uint32_t kes_memory_watch_delay_ms(const struct kes_memory_watch *watch)
{
	const uint64_t time_ns = now_ns(watch);
	if (watch->setup.host->is_held_back(watch->setup.host))
		return INTERVAL_MS;
	uint64_t due_ns = next_multiple(time_ns, SLAB_INTERVAL_MS);
	for (size_t i = 0; i < watch->processes.count; i++)
		due_ns = KES_MIN(due_ns, watch->processes.at[i].due_ns);
	due_ns = KES_MIN(KES_MAX(due_ns, kes_budget_ready_ns(&watch->budget)), watch->slabs_due_ns);
	return (uint32_t)((due_ns - KES_MIN(due_ns, time_ns)) / KES_NS_PER_MS + 1);
}

int kes_memory_watch_stop(struct kes_memory_watch *watch, struct kes_error *err)
{
	watch->all_slabs_due_ns = 0;
	if (watch->slabs_due_ns != KES_NEVER)
		KES_TRY(read_slabs(watch, err));
	size_t done = 0;
	for (const uint64_t start_ns = cpu_ns();
	     done < watch->processes.count && cpu_ns() - start_ns < STOP_MS * KES_NS_PER_MS;) {
		const int stays = read_process(watch, &watch->processes.at[done], KES_NEVER, err);
		KES_TRY(stays);
		done += (size_t)stays;
	}
	if (done < watch->processes.count)
		kes_emit_warning(
			watch->setup.host,
			"there was no time to read the memory of %zu processes at the end, so their last "
			"readings are earlier ones; choose processes with --pid or --comm",
			watch->processes.count - done);
	else if (watch->has_followed && !watch->has_read)
		kes_emit_warning(watch->setup.host, "no process lived long enough for its RSS to be read");
	return 0;
}
