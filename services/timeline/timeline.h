/*
 * What happened, worked out from a reader's records: who ran, waited and slept; interrupts; calls and slices;
 * system calls; locks; heaps; and stacks. The summary and the exports all observe a timeline, so they agree.
 * Nothing that a gap may have cut is given as whole.
 */
#pragma once

#include "capture/filter.h"
#include "timeline/findings.h"
#include "timeline/schedule.h"
#include "timeline/stacks.h"

struct kes_timeline;

struct kes_timeline_options {
	/** Nothing outside its times is told. Its tasks and CPUs are for the observers to ask about. */
	const struct kes_filter *filter;
	bool wants_stacks;  // of events and calls; samples always have theirs
	bool wants_wakers;  // of sleeps
};

/** Opens a reader as a timeline needs it. The times in @options are replaced with the filter's. */
int kes_timeline_open_reader(struct kes_capture *capture, const struct kes_filter *filter,
			     struct kes_reader_options options, struct kes_reader **out,
			     struct kes_error *err);

/**
 * @reader is new, and comes from the above. It and the filter must outlive the timeline. A live reader need
 * not have been fed yet: the coverage and the count of CPUs are then known from the first record on.
 */
int kes_timeline_new(struct kes_reader *reader, const struct kes_timeline_options *options,
		     struct kes_timeline **out, struct kes_error *err);
void kes_timeline_free(struct kes_timeline *timeline);
KES_DEFINE_AUTO(timeline, struct kes_timeline, kes_timeline_free)

/** Observers are added before reading starts, and are told in that order. */
int kes_timeline_observe(struct kes_timeline *timeline, const struct kes_observer *observer, void *context,
			 struct kes_error *err);

/**
 * Takes one record of the window, which is the filter's --from and --to. It tells the observers, and returns
 * 1. At the end it tells them of all that is still under way, and returns 0; or fails, if the window holds
 * none of the capture's records. With a live reader, 0 may also mean that there is no more so far.
 */
int kes_timeline_step(struct kes_timeline *timeline, struct kes_error *err);
bool kes_timeline_is_finished(const struct kes_timeline *timeline);

/*
 * The two halves of a step, for several timelines on one live reader: each is given every record, as soon as
 * that is read. A filter's times may be changed until its window has begun.
 */
int kes_timeline_take(struct kes_timeline *timeline, const struct kes_record *record, struct kes_error *err);
int kes_timeline_finish(struct kes_timeline *timeline, struct kes_error *err);

/** Steps to the end. */
int kes_timeline_run(struct kes_timeline *timeline, struct kes_error *err);

struct kes_reader *kes_timeline_reader(const struct kes_timeline *timeline);
const struct kes_filter *kes_timeline_filter(const struct kes_timeline *timeline);
const struct kes_coverage *kes_timeline_coverage(const struct kes_timeline *timeline);
const struct kes_schedule *kes_timeline_schedule(const struct kes_timeline *timeline);
const struct kes_stack_tree *kes_timeline_stacks(const struct kes_timeline *timeline);
const struct kes_timeline_findings *kes_timeline_findings(const struct kes_timeline *timeline);

/** Adds a stack whose one known frame is the kernel's call that returns to @address. Only during on_record.
 */
uint32_t kes_timeline_add_call_site(const struct kes_timeline *timeline, uint64_t address,
				    uint64_t session_ns);

/** The reader's, within the filter's times. Its @first_time is set at the first record, and the rest at the
 * end. */
const struct kes_totals *kes_timeline_totals(const struct kes_timeline *timeline);

static inline const struct kes_facts *kes_timeline_facts(const struct kes_timeline *timeline)
{
	return kes_timeline_coverage(timeline)->facts;
}

/** Whether it has seen a switch, and so knows who ran when. */
static inline bool kes_timeline_has_switches(const struct kes_timeline *timeline)
{
	return kes_schedule_totals(kes_timeline_schedule(timeline))->has_switches;
}

/** Whether it has seen a sample. Those that a trace.dat has as text are only counted. */
bool kes_timeline_has_samples(const struct kes_timeline *timeline);

/** Whether tasks' CPU times are known, from switches or else from samples. */
bool kes_timeline_has_cpu_time(const struct kes_timeline *timeline);

/** Whether that holds for every task, and for idle CPUs, so that a CPU's load is known. */
bool kes_timeline_has_load(const struct kes_timeline *timeline);

/** At the end: whether the switches show that the CPUs were busy for under a tenth of the time, the agent
 * aside. */
bool kes_timeline_is_mostly_idle(const struct kes_timeline *timeline);

/** How many CPUs the device has, or else the records show. */
uint32_t kes_timeline_cpu_count(const struct kes_timeline *timeline);

/** At the end: for how long the CPU was sampled; and for how long it is known what it ran. */
uint64_t kes_timeline_sampled_ns(const struct kes_timeline *timeline, uint32_t cpu);
uint64_t kes_timeline_known_ns(const struct kes_timeline *timeline, uint32_t cpu);

/**
 * At the end: for how long the event called @name was recorded. That is the whole duration, but for what a
 * session added to a boot's events. Null stands for any such event or source.
 */
uint64_t kes_timeline_recorded_ns(const struct kes_timeline *timeline, const char *name);

/** The task that had @pid at @time, which is on the records' clock. */
const struct kes_task *kes_timeline_task(const struct kes_timeline *timeline, uint32_t pid, uint64_t time);

bool kes_timeline_is_agent(const struct kes_timeline *timeline, uint32_t pid, uint64_t time);

/** Whether it is a thread of the kernel's that runs interrupts' handlers or softirqs, by its name. */
bool kes_timeline_serves_interrupts(const struct kes_timeline *timeline, uint32_t pid, uint64_t time);

/* Whether the filter takes in a task, a CPU, or both. */
bool kes_timeline_wants_task(const struct kes_timeline *timeline, uint32_t pid, uint64_t time);
bool kes_timeline_wants_cpu(const struct kes_timeline *timeline, uint32_t cpu);
bool kes_timeline_wants(const struct kes_timeline *timeline, uint32_t cpu, uint32_t pid, uint64_t time);
