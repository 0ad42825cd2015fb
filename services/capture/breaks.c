#include "capture/breaks.h"

enum {
	// Events that interrupt each other can be a little out of order. More than this is a step back.
	DISORDER_MAX_NS = 1000000,
	// A step forward looks just like a time in which nothing happens on any CPU.
	SILENCE_MAX_NS = 2000000000,
};

/* One that begins within the last makes that longer. */
static void begin_break(struct kes_breaks *breaks, struct kes_break next)
{
	if (breaks->count && next.from <= breaks->last.to) {
		breaks->last.to = KES_MAX(breaks->last.to, next.to);
		return;
	}
	breaks->last = next;
	breaks->count++;
}

/* A session that is asked for TAI records a steady clock, and shifts it. */
static bool can_step(const struct kes_facts *facts)
{
	return strcmp(facts->clock, "tai") == 0 && !(facts->session && facts->time_scale.offset);
}

static bool is_earlier_marker(const struct kes_facts *facts, const struct kes_record *record)
{
	if (facts->since_boot || !record->kind || !kes_kind_is_marker(record->kind))
		return false;
	const Kestrace__SessionBegin__Clocks *clocks = facts->session ? facts->session->clocks : NULL;
	return record->session_ns < (clocks ? clocks->session_ns : facts->started_ns);
}

bool kes_breaks_take(struct kes_breaks *breaks, const struct kes_facts *facts,
		     const struct kes_record *record, uint64_t previous)
{
	if (is_earlier_marker(facts, record))
		return true;
	for (; breaks->suspends_passed < facts->suspends.count; breaks->suspends_passed++) {
		const struct kes_suspend *suspend = &facts->suspends.at[breaks->suspends_passed];
		if (record->session_ns <= suspend->from_ns)
			break;
		begin_break(breaks, (struct kes_break){ KES_BREAK_SUSPEND,
							kes_facts_record_time(facts, suspend->from_ns),
							kes_facts_record_time(facts, suspend->to_ns) });
	}
	const uint64_t time = record->time, latest = breaks->latest;
	const bool steps_back = (kes_record_is_ftrace(record) || record->type == KES_RECORD_SAMPLE) &&
				!facts->clock_counts_ticks && time < previous &&
				previous - time > DISORDER_MAX_NS;
	const bool may_step_forward =
		latest && time > latest && time - latest > SILENCE_MAX_NS && can_step(facts);
	breaks->latest = KES_MAX(latest, time);
	if (steps_back || may_step_forward)
		begin_break(breaks, (struct kes_break){ KES_BREAK_CLOCK_STEP, latest, breaks->latest });
	return time < breaks->last.to;
}
