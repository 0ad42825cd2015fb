#include "timeline/coverage.h"

#include "base/clock.h"
#include "kernel/event_names.h"

enum {
	ANCESTORS_MAX = 64,
	// Of the switches in a whole recording, far fewer than these do not follow on.
	MISMATCHES_MIN = 3,
	MISMATCH_ONE_IN = 100,
};

/* An event that is also asked for without a filter is recorded whole. */
static bool is_filtered(const Kestrace__FtraceConfig *config, const char *event)
{
	bool has_filter = false;
	for (size_t i = 0; i < config->n_events; i++)
		if (kes_event_matches(config->events[i], event))
			return false;
	for (size_t i = 0; i < config->n_event; i++) {
		if (!config->event[i]->name || !kes_event_matches(config->event[i]->name, event))
			continue;
		if (!config->event[i]->filter || !config->event[i]->filter[0])
			return false;
		has_filter = true;
	}
	return has_filter;
}

static bool lacks_cpus(const Kestrace__FtraceConfig *config, const Kestrace__Device *device)
{
	struct kes_cpu_list recorded;
	struct kes_error ignored;
	if (!config->cpus)
		return false;
	if (!device || !device->cpus || kes_cpu_list_parse(config->cpus, &recorded, &ignored) < 0)
		return true;
	for (uint32_t cpu = 0; cpu < device->cpus; cpu++)
		if (!kes_cpu_list_has(&recorded, cpu))
			return true;
	return false;
}

/* A trace.dat that names no clock has the kernel's default, `local`, unless it came from `export`. */
static bool has_clock_per_cpu(const struct kes_facts *facts)
{
	if (!facts->clock[0])
		return !facts->started_ns;
	return strcmp(facts->clock, "local") == 0 || strcmp(facts->clock, "perf") == 0 ||
	       facts->time_scale.multiplier;
}

bool kes_coverage_begins_late(const struct kes_coverage *coverage, const char *name)
{
	const struct kes_kinds *kinds = kes_capture_kinds(kes_reader_capture(coverage->reader));
	for (size_t i = 0; kes_facts_have_boot(coverage->facts) && i < kinds->all.count; i++)
		if (strcmp(kinds->all.at[i]->name, name) == 0)
			return !kinds->all.at[i]->since_boot;
	return false;
}

struct kes_coverage kes_coverage_of(struct kes_reader *reader)
{
	const struct kes_facts *facts = kes_capture_facts(kes_reader_capture(reader));
	const Kestrace__SessionConfig *session = facts->session ? facts->session->config : NULL;
	const Kestrace__FtraceConfig *config = session ? session->ftrace : NULL;
	struct kes_coverage coverage = { .reader = reader,
					 .facts = facts,
					 .config = config,
					 .chooses_tasks = facts->dat_coverage.chooses_tasks,
					 .lacks_cpus = facts->dat_coverage.lacks_cpus,
					 .filters_switches = facts->dat_coverage.filters_switches,
					 .filters_wakes = facts->dat_coverage.filters_wakes,
					 .has_clock_per_cpu = has_clock_per_cpu(facts),
					 .doubts_softirq_flag = facts->linux_version < KES_LINUX(4, 10) };
	const bool only_command = session && session->command && session->command->only;
	coverage.samples_choose_tasks =
		only_command || (session && session->cpu && (session->cpu->n_pids || session->cpu->n_comms));
	if (!config)
		return coverage;
	coverage.lacks_cpus = lacks_cpus(config, kes_facts_device(facts));
	coverage.chooses_tasks = config->n_pids || config->n_comms || only_command;
	// An event of the boot's takes no filter.
	const bool has_boot = kes_facts_have_boot(facts);
	const bool has_late_switches = kes_coverage_begins_late(&coverage, "sched_switch");
	coverage.has_late_wakes = !has_late_switches && kes_coverage_begins_late(&coverage, "sched_waking");
	coverage.filters_switches =
		is_filtered(config, "sched/sched_switch") && (!has_boot || has_late_switches);
	coverage.filters_wakes = (is_filtered(config, "sched/sched_waking") &&
				  (!has_boot || kes_coverage_begins_late(&coverage, "sched_waking"))) ||
				 is_filtered(config, "sched/sched_wakeup") || coverage.has_late_wakes;
	coverage.filters_kernel_frees =
		is_filtered(config, "kmem/kfree") || is_filtered(config, "kmem/kmem_cache_free");
	coverage.doubts_softirq_flag &= !is_filtered(config, "irq/softirq_entry");
	if (only_command)
		coverage.command_pid = facts->command.pid ? facts->command.pid : facts->session->command_pid;
	return coverage;
}

void kes_coverage_note_used_cpu(struct kes_coverage *coverage, uint32_t cpu)
{
	const struct kes_facts *facts = coverage->facts;
	if (!facts->session && !kes_cpu_list_has(&facts->dat_coverage.cpus_with_events, cpu))
		coverage->lacks_cpus = true;
}

void kes_coverage_note_mismatches(struct kes_coverage *coverage, uint64_t mismatches, uint64_t switches)
{
	if (!coverage->facts->session && !coverage->chooses_tasks && mismatches >= MISMATCHES_MIN &&
	    mismatches > switches / MISMATCH_ONE_IN)
		coverage->chooses_tasks = coverage->lacks_task_list = true;
}

static bool dat_has_task(const struct kes_dat_coverage *dat, uint32_t pid, uint64_t time)
{
	size_t index;
	return kes_map_get(&dat->task_index, pid, &index) && time >= dat->chosen_from.at[index];
}

/* Before Linux 4.7, the kernel does not add the tasks that a chosen one starts to its list. */
static bool is_unfollowed(const struct kes_coverage *coverage, uint32_t pid, uint64_t session_ns)
{
	const struct kes_facts *facts = coverage->facts;
	if (!facts->linux_version || facts->linux_version >= KES_LINUX(4, 7) || pid == coverage->command_pid)
		return false;
	const struct kes_task *fork = kes_tasks_fork_of(kes_reader_tasks(coverage->reader), pid, session_ns);
	return fork && fork->from_ns >= facts->started_ns;
}

bool kes_coverage_has_task(const struct kes_coverage *coverage, uint32_t pid, uint64_t session_ns)
{
	if (!coverage->chooses_tasks)
		return true;
	if (coverage->lacks_task_list)
		return pid;
	if (!coverage->config)
		return dat_has_task(&coverage->facts->dat_coverage, pid, session_ns);
	struct kes_tasks *tasks = kes_reader_tasks(coverage->reader);
	const Kestrace__FtraceConfig *config = coverage->config;
	const struct kes_task *task = kes_tasks_find(tasks, pid, session_ns);
	for (size_t i = 0; pid && i < config->n_comms; i++)
		if (kes_task_is_called(task, config->comms[i]))
			return true;
	if (is_unfollowed(coverage, pid, session_ns))
		return false;
	for (size_t depth = 0; pid && depth < ANCESTORS_MAX; depth++) {
		const uint32_t process = kes_tasks_find(tasks, pid, session_ns)->tgid;
		if (pid == coverage->command_pid)
			return true;
		for (size_t i = 0; i < config->n_pids; i++)
			if (config->pids[i] == pid || config->pids[i] == process)
				return true;
		const struct kes_task *fork = kes_tasks_fork_of(tasks, pid, session_ns);
		// The kernel follows only the forks that come after its filter is set.
		pid = fork && fork->from_ns >= coverage->facts->started_ns ? fork->parent_plus_one - 1 : 0;
		session_ns = fork ? fork->from_ns : 0;
	}
	return false;
}

uint64_t kes_coverage_birth_of(const struct kes_coverage *coverage, uint32_t pid, uint64_t time)
{
	const struct kes_task *fork = kes_tasks_fork_of(kes_reader_tasks(coverage->reader), pid,
							kes_facts_session_ns(coverage->facts, time));
	return fork ? kes_facts_record_time(coverage->facts, fork->from_ns) : 0;
}

bool kes_coverage_has_every_switch(const struct kes_coverage *coverage)
{
	return !kes_coverage_is_damaged(coverage) && !coverage->lacks_task_list &&
	       !(coverage->config && coverage->config->n_comms);
}

bool kes_coverage_has_sleep_until(const struct kes_coverage *coverage, uint32_t pid, uint64_t time)
{
	return coverage->config && !kes_coverage_is_damaged(coverage) &&
	       kes_coverage_has_task(coverage, pid, kes_facts_session_ns(coverage->facts, time));
}

uint64_t kes_coverage_quiet_since(const struct kes_coverage *coverage)
{
	const struct kes_facts *facts = coverage->facts;
	const struct kes_breaks *breaks = kes_reader_breaks(coverage->reader);
	const uint64_t start =
		facts->started_ns ? kes_facts_record_time(facts, facts->started_ns) : coverage->first_event;
	if (!(facts->session || facts->dat_coverage.is_whole_at_ends) || !start ||
	    !kes_coverage_has_every_switch(coverage) ||
	    (breaks->count && breaks->last.cause == KES_BREAK_CLOCK_STEP))
		return UINT64_MAX;
	return KES_MAX(start, breaks->last.to);
}

uint64_t kes_coverage_sample_ns(const struct kes_coverage *coverage)
{
	const struct kes_facts *facts = coverage->facts;
	return facts->sampling.frequency_hz && facts->sampling.event != KESTRACE__CPU_EVENT__CYCLES
		       ? KES_NS_PER_S / facts->sampling.frequency_hz
		       : 0;
}
