#include "render/summary/page.h"

#include <inttypes.h>

#include "base/escape.h"
#include "render/session_facts.h"
#include "render/words.h"

void kes_summary_begin_text(const struct kes_timeline *timeline, struct kes_buf *out)
{
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	KES_AUTO(buf) struct kes_buf device = { 0 };
	kes_add_device(&device, kes_timeline_facts(timeline));
	kes_escape_terminal(out, kes_buf_str(&device));
	kes_buf_printf(out, "%s%s from ", device.size ? ": " : "",
		       kes_duration_words(totals->duration_ns).text);
	kes_add_moment(out, totals->first_time);
	if (totals->events || !totals->samples)
		kes_buf_printf(out, ", %" PRIu64 " events", totals->events);
	if (totals->samples)
		kes_buf_printf(out, ", %" PRIu64 " samples", totals->samples);
	if (kes_facts_heap_config(kes_timeline_facts(timeline)) &&
	    !kes_filter_is_set(kes_timeline_filter(timeline))) {
		kes_buf_add_text(out, "; ");
		kes_add_heap_counts(out, totals);
	}
	kes_buf_add_char(out, '\n');
	kes_session_facts_add_lines(kes_timeline_facts(timeline), out);
	out->failed |= device.failed;
}

/* Starts the line's next part. */
static struct kes_buf *next_part(struct kes_buf *out, size_t start)
{
	kes_buf_add_text(out, out->size > start ? "; " : "");
	return out;
}

void kes_add_losses(struct kes_buf *out, const struct kes_totals *totals)
{
	const size_t start = out->size;
	if (totals->gaps || totals->lost)
		kes_buf_printf(out, "%s%" PRIu64 " events in %" PRIu64 " gaps",
			       totals->lost_is_exact ? "" : "at least ", totals->lost, totals->gaps);
	if (totals->lost_samples)
		kes_buf_printf(next_part(out, start), "%" PRIu64 " samples", totals->lost_samples);
	if (totals->missed_readings)
		kes_buf_printf(next_part(out, start), "%" PRIu64 " readings of the counters",
			       totals->missed_readings);
	if (totals->dropped_lines)
		kes_buf_printf(next_part(out, start), "%s%" PRIu64 " log lines",
			       totals->uncounted_log_gaps ? "at least " : "", totals->dropped_lines);
	else if (totals->uncounted_log_gaps)
		kes_buf_add_text(next_part(out, start), "some log lines");
	if (totals->heap_lost_calls)
		kes_buf_printf(next_part(out, start), "%" PRIu64 " calls of the allocator",
			       totals->heap_lost_calls);
	if (totals->heap_lost_bytes) {
		kes_add_size(next_part(out, start), totals->heap_lost_bytes);
		kes_buf_add_text(out, " of allocations");
	}
}

static void add_losses(const struct kes_timeline *timeline, struct kes_buf *out)
{
	const struct kes_problems *problems = kes_reader_problems(kes_timeline_reader(timeline));
	kes_buf_add_text(out, "Lost: ");
	const size_t start = out->size;
	kes_add_losses(out, kes_timeline_totals(timeline));
	if (out->size == start)
		kes_buf_add_text(out, problems->damage.count ? "not known, for the file is incomplete"
				      : problems->warnings.count
					      ? "nothing that is counted; but see the warnings"
					      : "nothing");
	kes_buf_add_char(out, '\n');
}

void kes_summary_end_text(const struct kes_timeline *timeline, const struct kes_notes *notes,
			  struct kes_buf *out)
{
	const struct kes_timeline_findings *findings = kes_timeline_findings(timeline);
	add_losses(timeline, out);
	if (findings->left_out)
		kes_buf_printf(out,
			       "Left out: %" PRIu64
			       " of the waits, sleeps and calls, which were not seen whole%s%s\n",
			       findings->left_out,
			       findings->longest_left_out_ns ? "; the longest span not known is " : "",
			       findings->longest_left_out_ns
				       ? kes_duration_words(findings->longest_left_out_ns).text
				       : "");
	for (size_t i = 0; i < notes->texts.count; i++) {
		kes_buf_add_text(out, "Note: ");
		kes_escape_terminal(out, kes_str_of(notes->texts.at[i]));
		kes_buf_add_char(out, '\n');
	}
}

void kes_summary_first_members(const struct kes_timeline *timeline, struct kes_json *json)
{
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	KES_AUTO(buf) struct kes_buf device = { 0 };
	kes_add_device(&device, kes_timeline_facts(timeline));
	kes_json_str(json, "device", kes_buf_str(&device));
	kes_json_unsigned(json, "from_ns", totals->first_time);
	kes_json_unsigned(json, "to_ns", totals->last_time);
	kes_json_unsigned(json, "duration_ns", totals->duration_ns);
	kes_json_unsigned(json, "events", totals->events);
	kes_json_unsigned(json, "samples", totals->samples);
	kes_session_facts_members(kes_timeline_facts(timeline), json);
	json->out->failed |= device.failed;
}

void kes_summary_begin_json(const struct kes_timeline *timeline, struct kes_json *json)
{
	kes_json_begin_object(json, NULL);
	kes_summary_first_members(timeline, json);
}

static void add_unknown_json(const struct kes_timeline *timeline, struct kes_json *json)
{
	const uint64_t duration_ns = kes_timeline_totals(timeline)->duration_ns;
	uint64_t cpu_ns = 0, samples_ns = 0;
	for (uint32_t cpu = 0; cpu < kes_timeline_cpu_count(timeline); cpu++) {
		if (!kes_timeline_wants_cpu(timeline, cpu))
			continue;
		cpu_ns += duration_ns - KES_MIN(kes_timeline_known_ns(timeline, cpu), duration_ns);
		samples_ns += duration_ns - kes_timeline_sampled_ns(timeline, cpu);
	}
	kes_json_begin_object(json, "unknown");
	kes_json_unsigned_if(json, "cpu_ns", kes_timeline_has_cpu_time(timeline), cpu_ns);
	kes_json_unsigned_if(json, "samples_ns", kes_timeline_has_samples(timeline), samples_ns);
	kes_json_unsigned(json, "slices_ns", kes_timeline_findings(timeline)->unknown_slices_ns);
	kes_json_unsigned(json, "longest_left_out_ns", kes_timeline_findings(timeline)->longest_left_out_ns);
	kes_json_end_object(json);
}

void kes_summary_last_members(const struct kes_timeline *timeline, const struct kes_notes *notes,
			      struct kes_json *json)
{
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	const struct kes_problems *problems = kes_reader_problems(kes_timeline_reader(timeline));
	kes_json_begin_object(json, "lost");
	kes_json_unsigned(json, "events", totals->lost);
	kes_json_bool(json, "exact", totals->lost_is_exact);
	kes_json_unsigned(json, "gaps", totals->gaps);
	kes_json_unsigned(json, "samples", totals->lost_samples);
	kes_json_unsigned(json, "readings", totals->missed_readings);
	kes_json_unsigned(json, "log_lines", totals->dropped_lines);
	kes_json_unsigned(json, "heap_calls", totals->heap_lost_calls);
	kes_json_unsigned(json, "heap_bytes", totals->heap_lost_bytes);
	kes_json_unsigned(json, "durations_left_out", kes_timeline_findings(timeline)->left_out);
	kes_json_end_object(json);
	add_unknown_json(timeline, json);
	kes_json_texts(json, "notes", &notes->texts);
	kes_json_texts(json, "warnings", &problems->warnings.texts);
	kes_json_texts(json, "incomplete", &problems->damage.texts);
}

void kes_summary_end_json(const struct kes_timeline *timeline, const struct kes_notes *notes,
			  struct kes_json *json)
{
	kes_summary_last_members(timeline, notes, json);
	kes_json_end_line(json);
}
