#include "sampling/tracker.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/scope.h"
#include "common/clock_offset.h"
#include "common/sysctls.h"
#include "common/uevent.h"
#include "sampling/announce.h"
#include "sampling/compat_tasks.h"
#include "sampling/records.h"

enum {
	// A record gets its time a moment before it can be read.
	COMMIT_MARGIN_NS = 2000000,
	PRUNE_INTERVAL_MS = 1000,
	// A flight recorder keeps a generation of STATE whole, so a new one starts after this many spaces.
	GENERATION_SPACES = 2048,
	// Each owner has so many ids.
	FILE_ID_BITS = 19,
	SPACE_ID_BITS = 29,
	NICENESS = -10,
};

void kes_tracker_guard_sampler(struct kes_sampler *sampler)
{
	sampler->harmful_setting = kes_kernel_warning_harms();
	sampler->has_32_bit_tasks = sampler->harmful_setting && kes_any_process_is_32_bit();
}

int kes_tracker_init(struct kes_tracker *tracker, const struct kes_tracker_setup *setup,
		     struct kes_error *err)
{
	const struct kes_host *host = setup->source->host;
	tracker->host = tracker->processes.host = tracker->batch.host = host;
	tracker->calls = setup->calls;
	tracker->uevents = kes_uevent_open();
	tracker->filter.choice = setup->tasks;
	tracker->filter.command_pid = kes_command_pid(setup->source);
	tracker->tasks.host = setup->names_key ? host : NULL;
	tracker->tasks.label.key = setup->names_key;
	tracker->tasks.exact = true;
	tracker->tasks.wanted = (struct kes_wanted_names){ setup->tasks.comms, setup->tasks.comm_count, 0 };
	tracker->processes.label = (struct kes_state_label){ .key = setup->processes_key, .generation = 1 };
	tracker->processes.first_file_id = (uint32_t)setup->owner << FILE_ID_BITS;
	tracker->processes.spaces = tracker->spaces_before_generation = (uint32_t)setup->owner
									<< SPACE_ID_BITS;
	tracker->batch.packet = setup->packet;
	if (!kes_in_root_pid_namespace())
		return kes_fail(
			err, -ENOTSUP,
			"kestraced runs in a pid namespace, and cannot tell the tasks outside it apart; run "
			"it outside the container");
	KES_TRY(kes_pids_check(setup->tasks.pids, setup->tasks.pid_count, err));
	if (!kes_unwinder_init(&tracker->unwinder, &tracker->processes.files))
		return kes_fail_memory(err);
	kes_tracker_guard_sampler(&tracker->sampler);
	return kes_cpu_watch_open(&tracker->cpus, host, setup->calls->on_cpu_change, err);
}

void kes_tracker_free(struct kes_tracker *tracker)
{
	kes_sampler_free(&tracker->sampler);
	kes_close(&tracker->uevents);
	kes_cpu_watch_close(&tracker->cpus);
	kes_map_free(&tracker->filter.threads);
	kes_unwinder_free(&tracker->unwinder);
	kes_processes_free(&tracker->processes);
	kes_sample_batch_free(&tracker->batch);
	kes_buf_free(&tracker->arguments);
}

void kes_tracker_raise_priority(void)
{
	if (!getpriority(PRIO_PROCESS, 0))
		setpriority(PRIO_PROCESS, 0, NICENESS);
}

void kes_tracker_warn_of_limits(const struct kes_tracker *tracker, const char *what)
{
	if (!tracker->sampler.kernel_arch)
		kes_emit_warning(tracker->host, "%s have no user stacks: %s", what,
				 kes_sampler_why_no_registers());
	if (tracker->sampler.omits_stacks)
		kes_emit_warning(tracker->host,
				 "%s have only their top user frame: copying a 32-bit stack can make the "
				 "kernel log a WARNING, and it has %s set",
				 what, tracker->sampler.harmful_setting);
}

static void align_clocks(struct kes_tracker *tracker)
{
	if (tracker->clock_drifts)
		kes_clock_offset_update(tracker->host, tracker->sampler.attributes.clockid,
					&tracker->clock_offset_ns);
}

/* It has the time 0, so its names also hold for all that came before it. */
static int scan_first(struct kes_tracker *tracker, struct kes_error *err)
{
	KES_AUTO(proc_threads) struct kes_proc_threads threads = { 0 };
	KES_TRY(kes_proc_threads_scan(&threads, err));
	for (size_t i = 0; i < threads.count; i++) {
		const struct kes_task_change change = { .thread = threads.at[i] };
		KES_TRY(kes_tracker_take_task_change(tracker, change, err));
		if (change.thread.pid == change.thread.tgid)
			KES_TRY(kes_processes_read(&tracker->processes, change.thread.pid, err));
	}
	return kes_task_batch_send(&tracker->tasks, err);
}

/* Sends every name. That ends a doubt, for which the mappings are read again too. */
static int scan_again(struct kes_tracker *tracker, struct kes_error *err)
{
	struct kes_tracked_processes *processes = &tracker->processes;
	const uint64_t doubt_from_ns = tracker->doubt_from_ns;
	tracker->doubt_from_ns = 0;
	KES_AUTO(task_scan) struct kes_task_scan scan = { 0 };
	KES_TRY(kes_task_scan_take(tracker->host, &scan, err));
	if (doubt_from_ns) {
		if (!kes_sample_filter_catch_up(&tracker->filter, &scan, doubt_from_ns))
			return kes_fail_memory(err);
		for (size_t i = 0; i < processes->all.count; i++)
			processes->all.at[i]->has_exited = true;
		for (size_t i = 0; i < scan.tasks.count; i++)
			if (scan.tasks.at[i].thread.pid == scan.tasks.at[i].thread.tgid)
				KES_TRY(kes_processes_read(processes, scan.tasks.at[i].thread.pid, err));
		processes->doubt_until_ns = tracker->host->now_ns(tracker->host);
	}
	return tracker->tasks.host ? kes_task_scan_send(&scan, doubt_from_ns, &tracker->tasks, err) : 0;
}

static void start_process_generation(struct kes_tracker *tracker)
{
	tracker->processes.label.generation++;
	tracker->processes.label.time_ns = tracker->read_until_ns;
	tracker->spaces_before_generation = tracker->processes.spaces;
}

/* The present time on the sampler's clock. That may be the scheduler's, which no system call reads. */
static uint64_t sampler_now_ns(const struct kes_tracker *tracker)
{
	const struct perf_event_attr *attributes = &tracker->sampler.attributes;
	return attributes->use_clockid
		       ? kes_clock_ns(attributes->clockid)
		       : tracker->host->now_ns(tracker->host) - (uint64_t)tracker->clock_offset_ns;
}

/* The samples are sent at the flush, so that their stacks share a packet. */
int kes_tracker_on_filling(void *context, struct kes_error *err)
{
	struct kes_tracker *tracker = context;
	return kes_tracker_read_records(tracker, sampler_now_ns(tracker), err);
}

/* The samples of a CPU that comes online for the first time have been missing since the start. */
static int start_rings(struct kes_tracker *tracker, size_t first, struct kes_error *err)
{
	const struct kes_host *host = tracker->host;
	for (size_t i = first; i < tracker->sampler.rings.count; i++) {
		const struct kes_perf_ring *ring = &tracker->sampler.rings.at[i];
		kes_sampler_set_enabled(&tracker->sampler, ring, true);
		if (host->watch(host, ring->fd, tracker->calls->on_filling) < 0)
			return kes_fail_memory(err);
		if (tracker->calls->on_ring && kes_sampler_samples(&tracker->sampler, ring->cpu))
			KES_TRY(tracker->calls->on_ring(
				tracker, ring->cpu, first ? tracker->started_ns : host->now_ns(host), err));
	}
	return 0;
}

/* Opens all events anew, if any CPU has come or gone. */
static int follow_cpus(struct kes_tracker *tracker, bool has_uevent, struct kes_error *err)
{
	struct kes_sampler *sampler = &tracker->sampler;
	const uint64_t worked_ns = kes_cpu_watch_check(&tracker->cpus, has_uevent);
	if (!worked_ns)
		return 0;
	kes_tracker_doubt(tracker, worked_ns);
	const size_t old_count = sampler->rings.count;
	const int result = kes_sampler_add_rings(sampler);
	if (result < 0)
		return kes_fail(err, result, "follow the CPUs that came or went: %s", strerror(-result));
	for (size_t i = 0; i < old_count; i++) {
		kes_sampler_set_enabled(sampler, &sampler->rings.at[i], false);
		tracker->host->watch(tracker->host, sampler->rings.at[i].fd, NULL);
	}
	KES_TRY(start_rings(tracker, old_count, err));
	KES_TRY(kes_tracker_on_filling(tracker, err));
	kes_sampler_drop_rings(sampler, old_count);
	return 0;
}

static int send_until(struct kes_tracker *tracker, uint64_t until_ns, struct kes_error *err)
{
	struct kes_tracked_processes *processes = &tracker->processes;
	KES_TRY(kes_tracker_read_records(tracker, until_ns, err));
	kes_code_files_close_all(&processes->files);
	for (size_t i = 0; i < processes->all.count; i++)
		if (processes->all.at[i]->runs_jit_code)
			KES_TRY(kes_process_send_jit(processes, processes->all.at[i], err));
	KES_TRY(kes_task_batch_send(&tracker->tasks, err));
	return kes_sample_batch_send(&tracker->batch, err);
}

int kes_tracker_read_committed(struct kes_tracker *tracker, struct kes_error *err)
{
	return kes_tracker_read_records(tracker, sampler_now_ns(tracker) - COMMIT_MARGIN_NS, err);
}

int kes_tracker_send(struct kes_tracker *tracker, struct kes_error *err)
{
	const uint64_t until_ns = sampler_now_ns(tracker) - COMMIT_MARGIN_NS;
	KES_TRY(send_until(tracker, until_ns, err));
	tracker->read_until_ns = until_ns + (uint64_t)tracker->clock_offset_ns;
	// After a suspend, the records that were waiting are from before it, so the offset changes only now.
	align_clocks(tracker);
	return 0;
}

int kes_tracker_on_cpu_change(void *context, struct kes_error *err)
{
	struct kes_tracker *tracker = context;
	const bool has_uevent =
		tracker->uevents >= 0 && (kes_uevent_drain(tracker->uevents) & KES_UEVENT_CPU);
	KES_TRY(follow_cpus(tracker, has_uevent, err));
	return kes_tracker_send(tracker, err);
}

int kes_tracker_flush(struct kes_tracker *tracker, struct kes_error *err)
{
	tracker->is_held_back = tracker->host->is_held_back(tracker->host);
	KES_TRY(follow_cpus(tracker, false, err));
	KES_TRY(kes_tracker_send(tracker, err));
	if (tracker->processes.spaces - tracker->spaces_before_generation >= GENERATION_SPACES)
		start_process_generation(tracker);
	if (kes_now_ms() < tracker->pruned_ms + PRUNE_INTERVAL_MS)
		return 0;
	tracker->pruned_ms = kes_now_ms();
	kes_processes_prune(&tracker->processes);
	return tracker->doubt_from_ns ? scan_again(tracker, err) : 0;
}

/* The host must have a doubt of the names before it names the samples in it. */
uint64_t kes_tracker_watermark(const struct kes_tracker *tracker)
{
	return tracker->doubt_from_ns && tracker->tasks.host
		       ? KES_MIN(tracker->doubt_from_ns, tracker->read_until_ns)
		       : tracker->read_until_ns;
}

int kes_tracker_renew_state(struct kes_tracker *tracker, struct kes_error *err)
{
	start_process_generation(tracker);
	tracker->tasks.label.generation++;
	tracker->tasks.label.time_ns = tracker->host->now_ns(tracker->host);
	return tracker->tasks.host ? scan_again(tracker, err) : 0;
}

/* The events are enabled before /proc is read, or a mapping made in between would be missed. */
int kes_tracker_start(struct kes_tracker *tracker, struct kes_error *err)
{
	const struct kes_host *host = tracker->host;
	align_clocks(tracker);
	if (tracker->uevents >= 0 && host->watch(host, tracker->uevents, tracker->calls->on_cpu_change) < 0)
		return kes_fail_memory(err);
	tracker->started_ns = tracker->read_until_ns = host->now_ns(host);
	KES_TRY(start_rings(tracker, 0, err));
	return scan_first(tracker, err);
}

int kes_tracker_stop(struct kes_tracker *tracker, struct kes_error *err)
{
	const struct kes_sampler *sampler = &tracker->sampler;
	const uint64_t worked_ns = kes_cpu_watch_check(&tracker->cpus, false);
	if (worked_ns)
		kes_tracker_doubt(tracker, worked_ns);
	for (size_t i = 0; i < sampler->rings.count; i++)
		kes_sampler_set_enabled(sampler, &sampler->rings.at[i], false);
	const uint64_t end_ns = sampler_now_ns(tracker) + (uint64_t)tracker->clock_offset_ns;
	// Records from elsewhere than perf have not been switched off.
	KES_TRY(send_until(tracker, tracker->calls->take_other_records ? end_ns : UINT64_MAX, err));
	tracker->read_until_ns = end_ns;
	if (tracker->doubt_from_ns && tracker->tasks.host)
		KES_TRY(scan_again(tracker, err));
	if (tracker->tasks.host)
		kes_wanted_names_warn(&tracker->tasks.wanted, tracker->host, "task");
	return 0;
}

void kes_tracker_end_watches(const struct kes_tracker *tracker)
{
	for (size_t i = 0; i < tracker->sampler.rings.count; i++)
		tracker->host->watch(tracker->host, tracker->sampler.rings.at[i].fd, NULL);
	tracker->host->watch(tracker->host, tracker->uevents, NULL);
}

void kes_tracker_take_frame_rules(void *context, const uint8_t *rules, size_t size)
{
	struct kes_tracker *tracker = context;
	if (kes_files_take_rules(&tracker->processes, kes_str_bytes(rules, size)))
		kes_rule_cache_clear(&tracker->unwinder.rules);
}
