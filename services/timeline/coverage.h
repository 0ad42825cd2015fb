/*
 * What a capture cannot tell: the one place that decides what a gap, a break in time, damage or a session's
 * filters hide. The rest of the timeline asks it, and tells no run, wait or slice that it does not vouch for.
 */
#pragma once

#include "base/cpu_list.h"
#include "capture/reader.h"

struct kes_coverage {
	struct kes_reader *reader;
	const struct kes_facts *facts;
	const Kestrace__FtraceConfig *config;  // null if not known
	bool chooses_tasks;                    // only the switches to and from some tasks were recorded
	bool lacks_task_list;                  // any task may be among those, until a switch of it is missed
	bool lacks_cpus;                       // the events of some CPUs were not recorded
	bool filters_switches, filters_wakes, filters_kernel_frees;
	bool has_late_wakes;       // a boot's switches have no wake-ups before the takeover
	bool doubts_softirq_flag;  // the kernel may also set it in a task that has switched bottom halves off
	bool samples_choose_tasks;
	bool has_clock_per_cpu;  // so two CPUs' events may be slightly out of order
	uint64_t first_event;    // of a live session, which tells its start only at its end; or 0
	uint32_t command_pid;    // 0 unless only the command's tasks were recorded
};

struct kes_coverage kes_coverage_of(struct kes_reader *reader);

/*
 * trace-cmd does not say what it was told to leave out, so these two go by what its events show. The first
 * takes a CPU on which a task is known to have run meanwhile. If that has no events, it was not recorded.
 * The second tells from the switches that do not follow on whether only chosen tasks were recorded.
 */
void kes_coverage_note_used_cpu(struct kes_coverage *coverage, uint32_t cpu);
void kes_coverage_note_mismatches(struct kes_coverage *coverage, uint64_t mismatches, uint64_t switches);

/** Whether no recorded CPU can have lost an event from @time until the reader's position. */
static inline bool kes_coverage_is_no_loss_since(const struct kes_coverage *coverage, uint64_t time)
{
	return kes_reader_no_loss_since(coverage->reader) <= time;
}

/** Whether a thread that is on a recorded CPU now cannot have been on any other since @time. */
static inline bool kes_coverage_has_stayed_since(const struct kes_coverage *coverage, uint32_t pid,
						 uint64_t time)
{
	return !coverage->lacks_cpus || !pid || kes_reader_no_move_since(coverage->reader, pid) <= time;
}

/** Whether every event of a thread that is on a recorded CPU now has been seen since @time. */
static inline bool kes_coverage_has_thread_since(const struct kes_coverage *coverage, uint32_t pid,
						 uint64_t time)
{
	return kes_coverage_is_no_loss_since(coverage, time) &&
	       kes_coverage_has_stayed_since(coverage, pid, time);
}

static inline bool kes_coverage_is_damaged(const struct kes_coverage *coverage)
{
	return kes_reader_problems(coverage->reader)->damage.count;
}

/** Whether every switch of the task on a recorded CPU was recorded. */
bool kes_coverage_has_task(const struct kes_coverage *coverage, uint32_t pid, uint64_t session_ns);

/** When the task that had @pid at @time was forked, or 0 if that is not known. */
uint64_t kes_coverage_birth_of(const struct kes_coverage *coverage, uint32_t pid, uint64_t time);

/**
 * Whether a task that a CPU was last seen to run may be taken to run on, until the CPU's next switch or gap.
 * It may not in a damaged capture, nor if it can have taken a name that is not recorded.
 */
bool kes_coverage_has_every_switch(const struct kes_coverage *coverage);

/** Even where that does not hold, a task that was last seen to sleep, and is still chosen, has not run since.
 */
bool kes_coverage_has_sleep_until(const struct kes_coverage *coverage, uint32_t pid, uint64_t time);

/** Since when a CPU that has shown no event, and no gap, has had none. UINT64_MAX if that is not known. */
uint64_t kes_coverage_quiet_since(const struct kes_coverage *coverage);

/** In a capture of a boot: whether the event called @name was recorded, but only from the takeover on. */
bool kes_coverage_begins_late(const struct kes_coverage *coverage, const char *name);

/** The time that a sample stands for; 0 if that is not known, because cycles were counted. */
uint64_t kes_coverage_sample_ns(const struct kes_coverage *coverage);

/** Whether a CPU gives a sample in every period, idle or not, so that any pause is time that is not known. */
static inline bool kes_coverage_has_every_sample(const struct kes_coverage *coverage)
{
	return kes_coverage_sample_ns(coverage) && !coverage->samples_choose_tasks;
}
