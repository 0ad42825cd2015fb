/* Corrects the task states that some releases of Linux 4.14 to 4.19 record wrongly in sched_switch. */
#pragma once

#include "timeline/coverage.h"
#include "timeline/known_events.h"

enum kes_state_fault {
	KES_STATES_RIGHT,
	// The first releases of 4.14 record a state's position in RSDTtXZPI, and print it as if it were bits.
	KES_STATES_NUMBERED,
	// Later ones set the next higher bit. So R prints as S, S as D, and an idle worker as preempted.
	KES_STATES_SHIFTED,
	// In a live session, until a switch tells. Meanwhile the states are taken as they are.
	KES_STATES_UNDECIDED,
};

/** Unless the kernel's release rules a fault out, it reads the capture's first switches with a reader of its
 * own. */
enum kes_state_fault kes_task_states_find_fault(const struct kes_coverage *coverage);

/** What one switch shows: that the states are right, that they are shifted, or neither. */
enum kes_state_fault kes_task_states_judge_switch(struct kes_known_events *events,
						  struct kes_capture *capture,
						  const struct kes_record *record);

/** The state in which a switch leaves its task: one of RSDTtXZPI, or + for preempted. */
char kes_task_state_of(struct kes_known_events *events, struct kes_capture *capture,
		       const struct kes_record *record, enum kes_state_fault fault);
