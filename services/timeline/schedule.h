/* Follows switches, wake-ups and interrupts, and cuts each thread's time into spans. */
#pragma once

#include "timeline/coverage.h"
#include "timeline/past_runs.h"
#include "timeline/task_states.h"
#include "timeline/timers.h"

struct kes_schedule;

struct kes_schedule_setup {
	struct kes_coverage *coverage;
	const struct kes_observers *observers;
	struct kes_known_events *known_events;
	const uint64_t *from;  // spans start no earlier
	bool wants_wakers;
	const struct kes_timers *timers;
	/** Whether a dead thread must be remembered, because kes_schedule_death_of() will be asked. */
	bool (*needs_thread)(const void *context, uint32_t pid);
	const void *context;
};

struct kes_schedule_totals {
	bool has_switches, has_wakes;
	enum kes_state_fault state_fault;
	uint64_t switches;
	uint64_t mismatches;   // switches that do not follow on from the one before, with no gap between
	uint64_t cut_by_gaps;  // waits and sleeps that were left out
	uint64_t lost_from;    // the start of the first gap or break, or 0
};

/** Null when memory is out. */
struct kes_schedule *kes_schedule_new(const struct kes_schedule_setup *setup);
void kes_schedule_free(struct kes_schedule *schedule);

/** Before the first event. */
void kes_schedule_set_state_fault(struct kes_schedule *schedule, enum kes_state_fault fault);

/* These take the kernel's events and gaps, in order. False when memory is out. */
bool kes_schedule_take(struct kes_schedule *schedule, const struct kes_timeline_record *event);
bool kes_schedule_take_gap(struct kes_schedule *schedule, const struct kes_timeline_record *gap);

/** Takes the @expiry of the timer that renews the budget of the SCHED_DEADLINE thread @pid, as its wake-up.
 */
void kes_schedule_take_new_budget(struct kes_schedule *schedule, const struct kes_timeline_record *expiry,
				  uint32_t pid);

/** Ends every CPU's run at a break in time. */
void kes_schedule_take_break(struct kes_schedule *schedule, const struct kes_break *next);

/** Gives the stack that followed a task's switch, on which it sleeps. From then on, wakers are wanted. */
void kes_schedule_note_stack(struct kes_schedule *schedule, uint32_t pid, uint32_t stack,
			     bool is_of_kernel_thread);

/** Cuts what earlier events left under way, so that it counts from the setup's @from. */
void kes_schedule_begin_window(struct kes_schedule *schedule);

/** Ends all that is under way, at @end if that is known to be right. */
void kes_schedule_finish(struct kes_schedule *schedule, uint64_t end);

const struct kes_schedule_totals *kes_schedule_totals(const struct kes_schedule *schedule);

/** When the thread died, or 0. */
uint64_t kes_schedule_death_of(const struct kes_schedule *schedule, uint32_t pid);

/** For how long it is known who ran on the CPU. */
uint64_t kes_schedule_known_ns(const struct kes_schedule *schedule, uint32_t cpu);

/** Whether a switch has told who runs on the CPU now. */
bool kes_schedule_follows_cpu(const struct kes_schedule *schedule, uint32_t cpu);

/** Whether an interrupt or a softirq, and not its task, made the event that comes next or came last. */
bool kes_schedule_is_in_interrupt(const struct kes_schedule *schedule, const struct kes_record *record);

/** Whether the CPU is between irq_handler_entry and irq_handler_exit. */
bool kes_schedule_is_in_irq(const struct kes_schedule *schedule, uint32_t cpu);

/* The run that is under way on a CPU, and the innermost interrupt that it is in. Each is null if none is
 * known. */
const struct kes_run *kes_schedule_run_on(const struct kes_schedule *schedule, uint32_t cpu);
const struct kes_interrupt *kes_schedule_interrupt_on(const struct kes_schedule *schedule, uint32_t cpu);

/**
 * The span that the thread is in, as it would be told if it ended at @now. False if that is not known, or
 * the thread is dead.
 */
bool kes_schedule_span_so_far(const struct kes_schedule *schedule, uint32_t pid, uint64_t now,
			      struct kes_span *out);

/** The same for a CPU's run. It ends when its task was last seen, if that may have left since. */
bool kes_schedule_run_so_far(const struct kes_schedule *schedule, uint32_t cpu, uint64_t now,
			     struct kes_span *out);

/** Adds to @rivals those who had the CPU during a wait that has just ended. */
void kes_schedule_add_rivals(const struct kes_schedule *schedule, struct kes_wait wait,
			     struct kes_rivals *rivals);
