/* The CPU time of a task or a CPU, from its runs or else from its samples. */
#pragma once

#include "analysis/table.h"
#include "timeline/timeline.h"

struct kes_cpu_time {
	uint64_t run_ns, runs;
	uint64_t samples, timed_samples;
	struct kes_moment moment;  // the longest run, or else the first sample
};

static inline void kes_cpu_time_add_run(struct kes_cpu_time *time, const struct kes_span *run)
{
	time->run_ns += run->to - run->from;
	time->runs++;
	kes_moment_keep_longer(&time->moment, (struct kes_moment){ run->from, run->to, run->pid, run->cpu });
}

static inline void kes_cpu_time_add_sample(struct kes_cpu_time *time, const struct kes_record *sample)
{
	time->samples++;
	kes_moment_keep_longer(&time->moment, kes_moment_of_record(sample));
	time->timed_samples += !sample->is_untimed;
}

/** It is 0 unless kes_timeline_has_cpu_time(). */
static inline uint64_t kes_cpu_time_ns(const struct kes_cpu_time *time, const struct kes_timeline *timeline)
{
	return kes_timeline_has_switches(timeline)
		       ? time->run_ns
		       : time->timed_samples * kes_coverage_sample_ns(kes_timeline_coverage(timeline));
}

/** For one CPU or one thread, whose first sample may stand for time before the capture. */
static inline uint64_t kes_cpu_time_of_one_ns(const struct kes_cpu_time *time,
					      const struct kes_timeline *timeline)
{
	const uint64_t ns = kes_cpu_time_ns(time, timeline);
	return kes_timeline_has_switches(timeline) ? ns
						   : KES_MIN(ns, kes_timeline_totals(timeline)->duration_ns);
}
