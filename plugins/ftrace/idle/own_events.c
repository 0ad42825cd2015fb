#include "ftrace/idle/own_events.h"

#include <stdio.h>

#include "base/clock.h"
#include "common/threads.h"
#include "ftrace/events/agent_filters.h"
#include "ftrace/events/filter_files.h"

enum {
	// From an interrupt's start to the wake-up that it causes.
	BEFORE_OWN_NS = 2000000,
	// A CPU stops its tick only at the first one that finds it idle, and ticks are up to 10 ms apart.
	AFTER_OWN_NS = 12000000,
	// A round with more is that of a busy board.
	JUDGED_BYTES_MAX = 12 << 10,
	KNOWN_PIDS = 32,
	// A pid may pass to another task.
	FORGET_PIDS_MS = 60000,
};

static const struct {
	const char *event, *subject;
} kinds[] = {
	{ "sched/sched_switch", "next_pid" },
	{ "sched/sched_waking", "pid" },
	{ "sched/sched_wakeup", "pid" },
};

struct kes_own_events {
	const struct kes_ftrace *ftrace;
	enum kes_event_origin origin;
	uint64_t last_other_ns;
	size_t round_bytes;
	bool judges, has_read_formats;
	struct kes_format *formats[KES_COUNT(kinds)];  // null for one that the kernel lacks
	const struct kes_field *subjects[KES_COUNT(kinds)];
	const struct kes_field *pid;  // null if no event can be judged
	uint64_t forget_due_ms;
	struct known_task {
		uint64_t pid;
		bool is_own;
	} known[KNOWN_PIDS];
	size_t next_known;
};

struct kes_own_events *kes_own_events_new(const struct kes_ftrace *ftrace)
{
	struct kes_own_events *own = malloc(sizeof(*own));
	if (own)
		*own = (struct kes_own_events){ .ftrace = ftrace };
	return own;
}

void kes_own_events_free(struct kes_own_events *own)
{
	for (size_t i = 0; i < KES_COUNT(kinds); i++)
		kes_auto_format(&own->formats[i]);
	free(own);
}

static void read_formats(struct kes_own_events *own)
{
	own->has_read_formats = true;
	if (!kes_abilities_have(own->ftrace->abilities, KES_ABILITY_ROOT_PID_NAMESPACE))
		return;
	for (size_t i = 0; i < KES_COUNT(kinds); i++) {
		if (kes_events_read_format(&own->ftrace->buffers[KES_BUFFER_INSTANCE], kinds[i].event,
					   &own->formats[i], &(struct kes_error){ 0 }) < 0)
			continue;
		own->subjects[i] = kes_format_field(own->formats[i], kes_str_of(kinds[i].subject));
		own->pid = own->formats[i]->pid;
	}
}

void kes_own_events_begin(struct kes_own_events *own, bool judges)
{
	own->origin = KES_EVENTS_NONE;
	// After a busy round, the next is probably busy too.
	own->judges = judges && own->round_bytes <= JUDGED_BYTES_MAX;
	own->last_other_ns = own->round_bytes = 0;
	if (judges && !own->has_read_formats)
		read_formats(own);
	if (kes_now_ms() < own->forget_due_ms)
		return;
	own->forget_due_ms = kes_now_ms() + FORGET_PIDS_MS;
	memset(own->known, 0, sizeof(own->known));
}

/* The ssh server that carries the link counts as the agent. */
static bool is_own_task(struct kes_own_events *own, uint64_t pid)
{
	for (size_t i = 0; i < KNOWN_PIDS; i++)
		if (own->known[i].pid == pid)
			return own->known[i].is_own;
	if (own->origin == KES_EVENTS_OF_OTHERS)
		return false;
	struct kes_proc_thread thread = { .pid = (uint32_t)pid, .tgid = (uint32_t)pid };
	char number[24];
	snprintf(number, sizeof(number), "%u", thread.pid);
	const bool is_own =
		kes_tracefs_text_has_word(kes_agent_filters_servers(own->ftrace->agent_filters), number) ||
		(kes_proc_thread_read_name(&thread) && strcmp(thread.name, KES_AGENT_COMM) == 0);
	own->known[own->next_known++ % KNOWN_PIDS] = (struct known_task){ pid, is_own };
	return is_own;
}

/* KES_EVENTS_NONE is for an event of an idle CPU that concerns no task. */
static enum kes_event_origin origin_of_record(struct kes_own_events *own,
					      const struct kes_ring_record *record)
{
	uint64_t pids[2] = { 0 };
	if (!kes_field_number(own->pid, record, &pids[0]))
		return KES_EVENTS_OF_OTHERS;
	for (size_t i = 0; i < KES_COUNT(kinds); i++)
		if (own->formats[i] && own->formats[i]->id == kes_ring_record_id(record) &&
		    !kes_field_number(own->subjects[i], record, &pids[1]))
			return KES_EVENTS_OF_OTHERS;
	for (size_t i = 0; i < KES_COUNT(pids); i++)
		if (pids[i] && !is_own_task(own, pids[i]))
			return KES_EVENTS_OF_OTHERS;
	return pids[0] || pids[1] ? KES_EVENTS_OWN : KES_EVENTS_NONE;
}

static void note_other(struct kes_own_events *own, uint64_t time_ns)
{
	own->origin = KES_EVENTS_OF_OTHERS;
	own->last_other_ns = KES_MAX(own->last_other_ns, time_ns);
}

static void judge_page(struct kes_own_events *own, struct kes_page page)
{
	own->origin = KES_MAX(own->origin, KES_EVENTS_OWN);
	uint64_t own_ns = 0;
	uint64_t unexplained_from_ns = 0, unexplained_to_ns = 0;  // an idle CPU's events since then
	enum kes_page_step step;
	for (struct kes_ring_record record; (step = kes_page_next(&page, &record)) == KES_PAGE_RECORD;) {
		const enum kes_event_origin origin = origin_of_record(own, &record);
		if (unexplained_from_ns && page.time > unexplained_from_ns + BEFORE_OWN_NS) {
			note_other(own, unexplained_to_ns);
			unexplained_from_ns = 0;
		}
		if (origin == KES_EVENTS_OF_OTHERS) {
			note_other(own, page.time);
		} else if (origin == KES_EVENTS_OWN) {
			own_ns = page.time;
			unexplained_from_ns = 0;
		} else {
			own->origin = KES_MAX(own->origin, KES_EVENTS_PROBABLY_OWN);
			unexplained_to_ns = page.time;
			if (!unexplained_from_ns && page.time > own_ns + AFTER_OWN_NS)
				unexplained_from_ns = page.time;
		}
	}
	// The agent is running now, so the present counts as one of its events.
	if (unexplained_from_ns &&
	    kes_trace_clock_now(&own->ftrace->clock) > unexplained_from_ns + BEFORE_OWN_NS)
		note_other(own, unexplained_to_ns);
	if (step == KES_PAGE_MALFORMED)
		note_other(own, UINT64_MAX);
}

void kes_own_events_take_page(struct kes_own_events *own, const struct kes_page *page)
{
	if (!own)
		return;
	own->round_bytes += page->used_bytes;
	if (!own->judges || !own->pid || page->follows_loss || own->round_bytes > JUDGED_BYTES_MAX)
		note_other(own, UINT64_MAX);
	else
		judge_page(own, *page);
}

enum kes_event_origin kes_own_events_origin(const struct kes_own_events *own)
{
	return own->origin;
}

uint64_t kes_own_events_last_other_ns(const struct kes_own_events *own)
{
	return own->last_other_ns;
}
