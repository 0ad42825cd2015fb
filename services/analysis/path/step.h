/* One step of a critical path: a time in which one thread was in one state, for one cause. */
#pragma once

#include "timeline/observer.h"

enum kes_step_state {
	KES_STEP_UNKNOWN,
	KES_STEP_RUNNING,
	KES_STEP_INTERRUPTED,
	KES_STEP_RUNNABLE,
	KES_STEP_BLOCKED,
};

enum kes_cause {
	KES_CAUSE_UNKNOWN,
	KES_CAUSE_CODE,
	KES_CAUSE_PAGE_FAULT,
	KES_CAUSE_INTERRUPTS,
	KES_CAUSE_PREEMPTION,
	KES_CAUSE_LEAVING_IDLE,
	KES_CAUSE_THROTTLING,
	// From when a timer was due until it woke the thread.
	KES_CAUSE_TIMER_SLACK,
	KES_CAUSE_INTERRUPTS_OFF,
	KES_CAUSE_TIMER_DELAY,  // its own interrupt, or what is not known
	// What a thread slept for.
	KES_CAUSE_TIMER,
	KES_CAUSE_DISK,
	KES_CAUSE_NETWORK,
	KES_CAUSE_LOCK,
	KES_CAUSE_OTHER_TASK,
	KES_CAUSE_SLEEP,  // any other
	// Only a budget has this one.
	KES_CAUSE_INVERSION,
	KES_CAUSE_COUNT
};

/** Its texts live as long as the history. */
struct kes_step {
	uint64_t from, to;
	enum kes_step_state state;
	enum kes_cause cause;
	struct kes_task_ref task;
	const char *name;      // of that task
	uint64_t arguments;    // of its process: a position in the history's file, or 0
	uint64_t starters;     // the same: in a boot, the programs that started it, the nearest first
	const char *initcall;  // that it is part of; or null
	uint32_t stack;        // or 0
	uint32_t faults;
	/*
	 * Who had the CPU while the thread was runnable or its timer late, or who ended its sleep. It is an
	 * interrupt, or else a task, or neither is known.
	 */
	const char *interrupt;
	bool has_other;
	struct kes_task_ref other;
	bool is_within_lock;  // it is part of a wait for a lock, and the thread may have held that
};

/** As JSON and the screen have them, such as "runnable" and "interrupts off". */
const char *kes_step_state_name(enum kes_step_state state);
const char *kes_cause_name(enum kes_cause cause);

/** Whether its other task or its interrupt is one that ended a sleep, and not one that had the CPU. */
static inline bool kes_step_names_waker(const struct kes_step *step)
{
	return step->state == KES_STEP_BLOCKED &&
	       (step->cause >= KES_CAUSE_TIMER || step->cause == KES_CAUSE_PAGE_FAULT ||
		step->cause == KES_CAUSE_THROTTLING);
}
