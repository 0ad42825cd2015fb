#include "capture/audit.h"

#include <inttypes.h>

void kes_audit_streams(const struct kes_merge *merge, bool compares_totals, struct kes_problems *problems)
{
	const bool was_whole = !problems->damage.count;
	for (size_t i = 0; i < merge->streams.count; i++) {
		const struct kes_stream *stream = merge->streams.at[i];
		if (stream->bad_pages)
			kes_notes_add(
				&problems->damage,
				"%" PRIu64
				" pages of CPU %u are malformed, and not all their events could be read",
				stream->bad_pages, stream->cpu);
		else if (was_whole && compares_totals && stream->has_totals && !stream->has_uncounted_gaps &&
			 stream->total_read != stream->records)
			kes_notes_add(&problems->warnings,
				      "the kernel counts %" PRIu64
				      " events read from CPU %u, and the capture has %" PRIu64
				      ". Events may be missing: another reader took some, or the buffer was "
				      "cleared",
				      stream->total_read, stream->cpu, stream->records);
		if (stream->zero_tails)
			kes_notes_add(&problems->warnings,
				      "%" PRIu64
				      " pages of CPU %u end in zeros where the kernel claims events",
				      stream->zero_tails, stream->cpu);
	}
}

void kes_audit_kinds(const struct kes_counts *counts, const struct kes_kinds *kinds,
		     struct kes_notes *warnings)
{
	for (size_t i = 0; i < kinds->all.count; i++) {
		const struct kes_kind *kind = kinds->all.at[i];
		if (kind->role == KES_ROLE_UNKNOWN && kes_counts_of(counts, kind))
			kes_notes_add(warnings,
				      "%" PRIu64 " events have the id %u, for which there is no format; they "
				      "are shown as bytes",
				      kes_counts_of(counts, kind), kind->format->id);
	}
}

void kes_audit_counts(const struct kes_counts *counts, struct kes_notes *warnings)
{
	const struct kes_totals *totals = &counts->totals;
	if (totals->lost_samples)
		kes_notes_add(warnings,
			      "%" PRIu64 " samples or changes of mappings were lost, because the recorder "
			      "fell behind. " KES_STARVED_ADVICE
			      "; else sample less often, or with a larger cpu { buffer_size_kb }",
			      totals->lost_samples);
	if (totals->missed_readings)
		kes_notes_add(warnings,
			      "%" PRIu64
			      " readings of the counters were missed, because the recorder fell behind, the "
			      "link was slow or the device was suspended. " KES_STARVED_ADVICE,
			      totals->missed_readings);
	if (totals->dropped_lines)
		kes_notes_add(
			warnings,
			"%s%" PRIu64
			" log lines were dropped, because they came faster than they could be read, sent "
			"or kept; a larger logs { buffer_size_kb } keeps more",
			totals->uncounted_log_gaps ? "at least " : "", totals->dropped_lines);
	if (totals->sampling_pauses)
		kes_notes_add(
			warnings,
			"%" PRIu64
			" time%s a CPU was not sampled for a while: it was offline, kept interrupts off, or "
			"was throttled by the kernel",
			totals->sampling_pauses, totals->sampling_pauses == 1 ? "" : "s");
	if (totals->not_unwound)
		kes_notes_add(warnings,
			      "unwinding could not keep up: %" PRIu64 " of %" PRIu64
			      " samples have only their top user frame; sample less often, or with "
			      "--agent-priority 1",
			      totals->not_unwound, totals->samples);
	if (counts->out_of_order)
		kes_notes_add(warnings,
			      "%" PRIu64
			      " events come after later ones: they arrived late, or the clock stepped back",
			      counts->out_of_order);
}
