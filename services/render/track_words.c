#include "render/track_words.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"

const char *kes_state_word(const struct kes_span *span)
{
	static const char *const kinds[] = { [KES_SPAN_NONE] = "not known",
					     [KES_SPAN_RUNNING] = "Running",
					     [KES_SPAN_WOKEN] = "Runnable",
					     [KES_SPAN_PREEMPTED] = "Preempted" };
	static const struct {
		char letter;
		const char *word;
	} sleeps[] = { { 'D', "Blocked" },
		       { 'T', "Stopped" },
		       { 't', "Stopped" },
		       { 'P', "Parked" },
		       { 'I', "Idle" },
		       { KES_YIELDED_STATE, "Yielded" },
		       { KES_THROTTLED_STATE, "Throttled" } };
	if (span->kind != KES_SPAN_BLOCKED)
		return kinds[span->kind];
	for (size_t i = 0; i < KES_COUNT(sleeps); i++)
		if (sleeps[i].letter == span->state)
			return sleeps[i].word;
	return "Sleeping";
}

void kes_add_log_message(struct kes_buf *out, const struct kes_record *record)
{
	if (record->type == KES_RECORD_LOG)
		kes_escape_terminal(out, record->log.message);
	else if (record->log.dropped)
		kes_buf_printf(out, "LOST %" PRIu64 " lines", record->log.dropped);
	else
		kes_buf_add_text(out, "LOST some lines");
}

void kes_add_gap(struct kes_buf *out, const struct kes_record *gap)
{
	const char *what = gap->type == KES_RECORD_SAMPLE_GAP    ? "samples"
			   : gap->type == KES_RECORD_READING_GAP ? "readings"
			   : gap->type == KES_RECORD_FAULT_GAP   ? "stacks of faults"
								 : "events";
	if (gap->gap.lost)
		kes_buf_printf(out, "%s%" PRIu64 " %s lost",
			       gap->gap.count == KES_GAP_APPROXIMATE ? "about " : "", gap->gap.lost, what);
	else
		kes_buf_add_text(out, kes_gap_is_pause(gap) ? "sampling paused" : "events lost");
}

struct kes_words kes_gap_track_words(const struct kes_record *gap)
{
	struct kes_words words = { "LOST counters" };
	if (kes_gap_is_pause(gap))
		snprintf(words.text, sizeof(words.text), "Sampling pauses, CPU %u", gap->cpu);
	else if (gap->type != KES_RECORD_READING_GAP)
		snprintf(words.text, sizeof(words.text), "LOST on CPU %u", gap->cpu);
	return words;
}
