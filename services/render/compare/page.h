/* A page of sentences and tables, for a terminal or as Markdown. */
#pragma once

#include "analysis/table.h"
#include "capture/notes.h"
#include "timeline/timeline.h"

struct kes_report_page {
	struct kes_buf *out;
	bool is_markdown;
};

/** Adds text that came from a user or a device. */
void kes_page_add_name(const struct kes_report_page *page, struct kes_str text);

/** Adds a finished table. @timeline may be null if it has no tasks or stacks. */
void kes_page_add_table(const struct kes_report_page *page, const struct kes_table *table,
			const struct kes_timeline *timeline);

/** Adds the notes. Markdown gets the problems too, since its reader does not see standard error. */
void kes_page_add_notes(const struct kes_report_page *page, const struct kes_notes *notes,
			const struct kes_problems *problems);
