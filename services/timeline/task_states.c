#include "timeline/task_states.h"

#define LETTERS "RSDTtXZPI"

enum {
	// Any kernel that is right shows a runnable task, or the idle one, in far fewer switches.
	SWITCHES_MAX = 1000,
	RECORDS_MAX = 1 << 20,
};

static bool prints(const struct kes_format *format, const char *text)
{
	return strstr(format->print_fmt, text) != NULL;
}

static const struct kes_format *switch_format(const struct kes_capture *capture)
{
	const struct kes_kinds *kinds = kes_capture_kinds(capture);
	for (size_t i = 0; i < kinds->all.count; i++)
		if (kinds->all.at[i]->format &&
		    kes_format_is(kinds->all.at[i]->format, "sched", "sched_switch"))
			return kinds->all.at[i]->format;
	return NULL;
}

/* The idle task is always runnable, and a shifted state never prints as R. */
enum kes_state_fault kes_task_states_judge_switch(struct kes_known_events *events,
						  struct kes_capture *capture,
						  const struct kes_record *record)
{
	const char state = kes_known_events_prev_state(events, capture, record);
	if (state == 'R')
		return KES_STATES_RIGHT;
	const uint64_t prev =
		kes_known_number(kes_known_event_of(events, record->kind), record, KES_PREV_PID);
	return state == 'S' && !prev ? KES_STATES_SHIFTED : KES_STATES_UNDECIDED;
}

/*
 * A right kernel prints no R either while its CPUs pass from task to task, but there a task that left as S is
 * woken before it runs again.
 */
static bool are_shifted(struct kes_capture *capture, bool trusts_lack_of_r)
{
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	struct kes_known_events events = { 0 };
	struct kes_error ignored;
	const struct kes_record *record;
	size_t switches = 0;
	enum kes_state_fault fault = KES_STATES_UNDECIDED;
	uint64_t sleeper = 0;  // the last task that left as S, until it runs
	if (kes_reader_open(capture, NULL, &reader, &ignored) < 0)
		return false;
	for (size_t i = 0; fault == KES_STATES_UNDECIDED && switches < SWITCHES_MAX && i < RECORDS_MAX &&
			   kes_reader_next(reader, &record, &ignored) > 0;
	     i++) {
		const struct kes_known_event *known = kes_known_event_of(&events, record->kind);
		if (kes_known_is_wake_up(known) && sleeper &&
		    kes_known_number(known, record, KES_WOKEN_PID) == sleeper)
			trusts_lack_of_r = false;
		if (known->type != KES_KNOWN_SWITCH)
			continue;
		switches++;
		const char state = kes_known_events_prev_state(&events, capture, record);
		const uint64_t prev = kes_known_number(known, record, KES_PREV_PID);
		fault = kes_task_states_judge_switch(&events, capture, record);
		if (state == 'S')
			sleeper = prev;
		else if (kes_known_number(known, record, KES_NEXT_PID) == sleeper)
			sleeper = 0;
	}
	kes_known_events_free(&events);
	return fault == KES_STATES_UNDECIDED ? trusts_lack_of_r && switches == SWITCHES_MAX
					     : fault == KES_STATES_SHIFTED;
}

enum kes_state_fault kes_task_states_find_fault(const struct kes_coverage *coverage)
{
	struct kes_capture *capture = kes_reader_capture(coverage->reader);
	const struct kes_format *format = switch_format(capture);
	const uint32_t version = coverage->facts->linux_version;
	if (!format || coverage->filters_switches ||
	    (version && (version < KES_LINUX(4, 14) || version > KES_LINUX(4, 19))))
		return KES_STATES_RIGHT;
	// Both faults came with the letter I.
	if (!prints(format, "\"I\" }") && !coverage->facts->is_text)
		return KES_STATES_RIGHT;
	// The change that ended the numbering also moved the bit for "preempted".
	if (prints(format, "& 0x1000 ? \"+\""))
		return KES_STATES_NUMBERED;
	if (!coverage->facts->file_kind)
		return KES_STATES_UNDECIDED;
	return are_shifted(capture, version != 0) ? KES_STATES_SHIFTED : KES_STATES_RIGHT;
}

/* Only the kernel's workers and RCU's threads sleep as idle, and nothing is preempted for the idle task. */
static char preempted_or_idle(const struct kes_known_event *known, const struct kes_record *record)
{
	const struct kes_str name = kes_known_text(known, record, KES_PREV_COMM);
	const bool may_idle = kes_str_starts(name, "kworker/") || kes_str_starts(name, "rcu");
	return may_idle || !kes_known_number(known, record, KES_NEXT_PID) ? 'I' : '+';
}

char kes_task_state_of(struct kes_known_events *events, struct kes_capture *capture,
		       const struct kes_record *record, enum kes_state_fault fault)
{
	const char printed = kes_known_events_prev_state(events, capture, record);
	if (fault == KES_STATES_RIGHT || fault == KES_STATES_UNDECIDED)
		return printed;
	const struct kes_known_event *known = kes_known_event_of(events, record->kind);
	if (fault == KES_STATES_NUMBERED) {
		const uint64_t position = kes_known_number(known, record, KES_PREV_STATE);
		return (LETTERS "+")[KES_MIN(position, (uint64_t)strlen(LETTERS))];
	}
	if (printed == '+')
		return preempted_or_idle(known, record);
	return strchr(LETTERS, printed)[printed == 'R' ? 0 : -1];
}
