#include "ftrace/task_names.h"

#include "base/clock.h"
#include "base/cpu_list.h"
#include "common/cpu_watch.h"
#include "common/task_scan.h"
#include "ftrace/sampled_names.h"
#include "ftrace/task_moves.h"
#include "ftrace/task_ring.h"

struct kes_task_names {
	const struct kes_ftrace *ftrace;
	kes_callback on_pressure;
	KES_VEC(struct kes_perf_ring) rings;  // empty when sampling
	struct kes_cpu_watch cpus;
	bool on_trace_clock;  // the rings are stamped by the scheduler's clock, as the buffers are
	bool warned_of_loss;
	struct kes_sampled_names sampled;
	bool follows_moves;  // to these CPUs, the only ones that are recorded
	struct kes_cpu_list recorded;
	struct kes_task_moves moves;
	bool scanned;
	struct kes_task_batch batch;
};

static bool knows_pids(const struct kes_task_names *tasks)
{
	return kes_abilities_have(tasks->ftrace->abilities, KES_ABILITY_ROOT_PID_NAMESPACE);
}

/* It has the time 0, so its names also hold for all that came before it. */
static int scan_first(struct kes_task_names *tasks, struct kes_error *err)
{
	KES_AUTO(proc_threads) struct kes_proc_threads threads = { 0 };
	if (knows_pids(tasks))
		KES_TRY(kes_proc_threads_scan(&threads, err));
	for (size_t i = 0; i < threads.count; i++) {
		if (!tasks->rings.count && !kes_sampled_names_note(&tasks->sampled, &threads.at[i]))
			return kes_fail_memory(err);
		KES_TRY(kes_task_batch_add(&tasks->batch, (struct kes_task_change){ .thread = threads.at[i] },
					   err));
	}
	return kes_task_batch_send(&tasks->batch, err);
}

/* Unless @doubt_from_ns is 0, changes since then may be missing. */
static int scan_again(struct kes_task_names *tasks, uint64_t doubt_from_ns, struct kes_error *err)
{
	const struct kes_host *host = tasks->ftrace->host;
	KES_AUTO(task_scan) struct kes_task_scan scan = { .begin_ns = host->now_ns(host) };
	if (knows_pids(tasks))
		KES_TRY(kes_task_scan_take(host, &scan, err));
	kes_sampled_names_forget(&tasks->sampled);
	for (size_t i = 0; !tasks->rings.count && i < scan.tasks.count; i++)
		if (!kes_sampled_names_note(&tasks->sampled, &scan.tasks.at[i].thread))
			return kes_fail_memory(err);
	if (doubt_from_ns)
		tasks->sampled.last_ns = scan.begin_ns;
	return kes_task_scan_send(&scan, doubt_from_ns, &tasks->batch, err);
}

static int sample_cmdlines(struct kes_task_names *tasks, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = tasks->ftrace;
	const bool is_first = !tasks->sampled.last_ns;
	if (kes_sampled_names_are_outrun(&tasks->sampled) && !is_first)
		KES_TRY(scan_again(tasks, tasks->sampled.last_ns, err));
	const uint64_t now_ns = ftrace->host->now_ns(ftrace->host);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_tracefs_read(kes_ftrace_top(ftrace), "saved_cmdlines", &text, err));
	// The first sample is what earlier tracing left there, which may be out of date.
	KES_TRY(kes_sampled_names_take(&tasks->sampled, kes_buf_str(&text), now_ns,
				       is_first && knows_pids(tasks) ? NULL : &tasks->batch, err));
	return kes_task_batch_send(&tasks->batch, err);
}

/* Lowers *@doubt_from_ns if changes may have been lost. */
static int read_rings(struct kes_task_names *tasks, uint64_t *doubt_from_ns, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = tasks->ftrace;
	const uint64_t offset_ns =
		tasks->on_trace_clock || ftrace->clock.is_as_asked ? (uint64_t)ftrace->clock.offset_ns : 0;
	uint64_t lost_from_ns = KES_NEVER;
	for (size_t i = 0; i < tasks->rings.count; i++) {
		for (struct kes_task_change change;
		     kes_task_ring_next(&tasks->rings.at[i], &change, &lost_from_ns);) {
			change.time_ns -= offset_ns;
			if (!kes_task_moves_note(&tasks->moves, &change))
				return kes_fail_memory(err);
			if (change.kind != KES_TASK_MOVED)
				KES_TRY(kes_task_batch_add(&tasks->batch, change, err));
		}
	}
	if (lost_from_ns == KES_NEVER)
		return 0;
	*doubt_from_ns = KES_MIN(*doubt_from_ns, lost_from_ns - offset_ns);
	if (!tasks->warned_of_loss)
		kes_emit_warning(ftrace->host,
				 "tasks started faster than their names could be sent, so some have no name");
	tasks->warned_of_loss = true;
	return 0;
}

static void close_rings(struct kes_task_names *tasks, size_t count)
{
	const struct kes_host *host = tasks->ftrace->host;
	for (size_t i = 0; i < count; i++) {
		host->watch(host, tasks->rings.at[i].fd, NULL);
		kes_perf_ring_close(&tasks->rings.at[i]);
	}
	tasks->rings.count -= count;
	if (tasks->rings.count)
		memmove(tasks->rings.at, tasks->rings.at + count,
			tasks->rings.count * sizeof(*tasks->rings.at));
}

/* Adds a ring for each online CPU. Returns 0 or -errno. */
static int open_rings(struct kes_task_names *tasks)
{
	const struct kes_ftrace *ftrace = tasks->ftrace;
	if (!KES_VEC_RESERVE(&tasks->rings, tasks->rings.count + ftrace->cpus.count))
		return -ENOMEM;
	for (size_t i = 0; i < ftrace->cpus.count; i++) {
		struct kes_perf_ring *ring = &tasks->rings.at[tasks->rings.count];
		const bool with_moves =
			tasks->follows_moves && kes_cpu_list_has(&tasks->recorded, ftrace->cpus.at[i]);
		const int result = (with_moves ? kes_task_ring_open_with_moves : kes_task_ring_open)(
			ring, ftrace->cpus.at[i], tasks->on_trace_clock ? -1 : ftrace->setup->clock_id);
		if (result == -ENODEV)
			continue;
		KES_TRY(result);
		tasks->rings.count++;
		KES_TRY(ftrace->host->watch(ftrace->host, ring->fd, tasks->on_pressure));
	}
	return 0;
}

static int fall_back_to_sampling(struct kes_task_names *tasks, const char *reason, struct kes_error *err)
{
	close_rings(tasks, tasks->rings.count);
	kes_cpu_watch_close(&tasks->cpus);
	tasks->batch.exact = tasks->follows_moves = false;
	kes_emit_warning(
		tasks->ftrace->host,
		"task names are only sampled, so some are missing, and a new task has the name of its "
		"exec a moment early: %s",
		reason);
	return sample_cmdlines(tasks, err);
}

static int follow_rings(struct kes_task_names *tasks, bool has_uevent, struct kes_error *err)
{
	const uint64_t worked_ns = kes_cpu_watch_check(&tasks->cpus, has_uevent);
	uint64_t doubt_from_ns = worked_ns ? worked_ns : KES_NEVER;
	// The old rings stay until the new ones are open. A change that both report does no harm.
	const size_t old_count = worked_ns ? tasks->rings.count : 0;
	const int result = worked_ns ? open_rings(tasks) : 0;
	KES_TRY(read_rings(tasks, &doubt_from_ns, err));
	close_rings(tasks, old_count);
	const struct kes_host *host = tasks->ftrace->host;
	if (tasks->follows_moves && doubt_from_ns != KES_NEVER &&
	    !kes_task_moves_note_all(&tasks->moves, doubt_from_ns,
				     result < 0 ? INT64_MAX : host->now_ns(host)))
		return kes_fail_memory(err);
	KES_TRY(kes_task_moves_send(&tasks->moves, &tasks->batch, false, err));
	if (result < 0)
		KES_TRY(fall_back_to_sampling(tasks, strerror(-result), err));
	return doubt_from_ns == KES_NEVER ? kes_task_batch_send(&tasks->batch, err)
					  : scan_again(tasks, doubt_from_ns, err);
}

int kes_task_names_send_all(struct kes_task_names *tasks, struct kes_error *err)
{
	const bool is_first = !tasks->scanned;
	tasks->scanned = true;
	if (!is_first) {
		KES_TRY(kes_task_names_send_changes(tasks, err));
		tasks->batch.label.generation++;
		tasks->batch.label.time_ns = tasks->ftrace->host->now_ns(tasks->ftrace->host);
		kes_task_moves_forget(&tasks->moves);
	}
	KES_TRY(kes_task_moves_send(&tasks->moves, &tasks->batch, tasks->follows_moves, err));
	return is_first ? scan_first(tasks, err) : scan_again(tasks, 0, err);
}

int kes_task_names_send_changes(struct kes_task_names *tasks, struct kes_error *err)
{
	return tasks->rings.count ? follow_rings(tasks, false, err) : sample_cmdlines(tasks, err);
}

int kes_task_names_cpus_changed(struct kes_task_names *tasks, struct kes_error *err)
{
	return tasks->rings.count ? follow_rings(tasks, true, err) : 0;
}

bool kes_task_names_need_polling(const struct kes_task_names *tasks)
{
	return !tasks->rings.count;
}

void kes_task_names_warn_unmatched(const struct kes_task_names *tasks)
{
	kes_wanted_names_warn(&tasks->batch.wanted, tasks->ftrace->host, "task");
}

int kes_task_names_open(const struct kes_ftrace *ftrace, kes_callback on_pressure,
			struct kes_task_names **out, struct kes_error *err)
{
	KES_AUTO(task_names) struct kes_task_names *tasks = calloc(1, sizeof(*tasks));
	if (!tasks)
		return kes_fail_memory(err);
	tasks->ftrace = ftrace;
	tasks->on_pressure = on_pressure;
	tasks->batch.host = ftrace->host;
	tasks->batch.label.key = KES_KEY_TASKS;
	tasks->batch.exact = true;
	tasks->batch.wanted = (struct kes_wanted_names){ ftrace->config->comms, ftrace->config->n_comms, 0 };
	tasks->on_trace_clock = strcmp(ftrace->clock.name, "local") == 0 ||
				strcmp(ftrace->clock.name, "global") == 0 ||
				strcmp(ftrace->clock.name, "perf") == 0;
	tasks->follows_moves = ftrace->config->cpus != NULL;
	if (tasks->follows_moves)
		KES_TRY(kes_cpu_list_parse(ftrace->config->cpus, &tasks->recorded, err));
	KES_TRY(kes_cpu_watch_open(&tasks->cpus, ftrace->host, on_pressure, err));
	if (!knows_pids(tasks))
		KES_TRY(fall_back_to_sampling(tasks, "kestraced runs in a pid namespace", err));
	else if (open_rings(tasks) < 0)
		KES_TRY(fall_back_to_sampling(
			tasks, "exact names need CONFIG_PERF_EVENTS, Linux 4.1 and root", err));
	*out = KES_TAKE(tasks);
	return 0;
}

void kes_task_names_free(struct kes_task_names *tasks)
{
	close_rings(tasks, tasks->rings.count);
	KES_VEC_FREE(&tasks->rings);
	kes_cpu_watch_close(&tasks->cpus);
	kes_sampled_names_forget(&tasks->sampled);
	kes_task_moves_forget(&tasks->moves);
	free(tasks);
}
