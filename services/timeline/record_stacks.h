/* Finds the stack that belongs to each kind of record, keeps it in a timeline's tree, and counts how it ends.
 */
#pragma once

#include "capture/filter.h"
#include "timeline/findings.h"
#include "timeline/schedule.h"
#include "timeline/stacks.h"

/** The kinds of a CPU's last events in each context, to which a stack that follows belongs. */
struct kes_last_kinds {
	const struct kes_kind *in[KES_CONTEXTS];
};

/** Set the first five members, which it borrows, and leave the rest zero. */
struct kes_record_stacks {
	const struct kes_coverage *coverage;
	const struct kes_filter *filter;  // only its tasks' and CPUs' user stacks are counted
	struct kes_stacks *stacks;
	struct kes_schedule *schedule;  // is given the stacks on which tasks sleep
	struct kes_timeline_findings *findings;

	KES_VEC(struct kes_last_kinds) last_kinds;  // by CPU
	struct kes_stack frames;                    // of the stack that was read last
	bool failed;                                // memory ran out
};

/* Each returns the stack's number, or 0 if the record has none. */

/** A sample of an idle CPU has none. */
uint32_t kes_record_stacks_of_sample(struct kes_record_stacks *state, const struct kes_record *record);
uint32_t kes_record_stacks_of_fault(struct kes_record_stacks *state, const struct kes_record *record);
/** Of an allocation's site. */
uint32_t kes_record_stacks_of_site(struct kes_record_stacks *state, const struct kes_record *record);
/** Of a system call's entry, with the call's name as its innermost frame. */
uint32_t kes_record_stacks_of_call(struct kes_record_stacks *state, const struct kes_record *record);
/** Of a wake-up by a task. It looks ahead, since that stack is the next record. */
uint32_t kes_record_stacks_of_waking(struct kes_record_stacks *state, const struct kes_record *record);
/** It must be given every event. A stack event has the name of the event before it as its innermost frame. */
uint32_t kes_record_stacks_of_event(struct kes_record_stacks *state, const struct kes_timeline_record *event);

/** A stack that follows a gap belongs to no event before it. */
void kes_record_stacks_take_gap(struct kes_record_stacks *state, const struct kes_record *gap);

void kes_record_stacks_free(struct kes_record_stacks *state);
