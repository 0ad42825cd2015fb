/* What the Perfetto export and the viewer both write on their tracks. */
#pragma once

#include "render/words.h"

/** "Running", "Runnable", "Preempted", "Sleeping", "Blocked" and so on. */
const char *kes_state_word(const struct kes_span *span);

static inline const char *kes_fault_word(const struct kes_record *fault)
{
	return fault->sample.is_major ? "major fault" : "minor fault";
}

/** A line's message, escaped for a terminal; or "LOST 12 lines". */
void kes_add_log_message(struct kes_buf *out, const struct kes_record *record);

/** The CPU was not sampled for a while, and nothing was lost. */
static inline bool kes_gap_is_pause(const struct kes_record *gap)
{
	return gap->type == KES_RECORD_SAMPLE_GAP && !gap->gap.lost;
}

/** "about 12 events lost", and the name of the track that shows it. */
void kes_add_gap(struct kes_buf *out, const struct kes_record *gap);
struct kes_words kes_gap_track_words(const struct kes_record *gap);

/** Of lost samples and faults, only the time by which they were lost is known. */
static inline bool kes_gap_has_start(const struct kes_record *gap)
{
	return gap->type != KES_RECORD_SAMPLE_GAP && gap->type != KES_RECORD_FAULT_GAP;
}
