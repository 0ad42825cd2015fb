/* What stands around every summary: the device and the times before it; the losses and the notes after it. */
#pragma once

#include "render/json.h"
#include "timeline/timeline.h"

void kes_summary_begin_text(const struct kes_timeline *timeline, struct kes_buf *out);
void kes_summary_end_text(const struct kes_timeline *timeline, const struct kes_notes *notes,
			  struct kes_buf *out);

/** Adds "12 events in 1 gaps; 3 samples", or nothing if no loss was counted. */
void kes_add_losses(struct kes_buf *out, const struct kes_totals *totals);

/** These open and close the object. */
void kes_summary_begin_json(const struct kes_timeline *timeline, struct kes_json *json);
void kes_summary_end_json(const struct kes_timeline *timeline, const struct kes_notes *notes,
			  struct kes_json *json);

/* The keys of those two, for an object that is open. */
void kes_summary_first_members(const struct kes_timeline *timeline, struct kes_json *json);
void kes_summary_last_members(const struct kes_timeline *timeline, const struct kes_notes *notes,
			      struct kes_json *json);
