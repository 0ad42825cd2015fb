/*
 * A summary as the pages of `top`: an overview, which is the text of `summary`, and one for each table. They
 * are packed as one text, since they come from a snapshot.
 */
#pragma once

#include "analysis/summary.h"

/** The rows that a table's own page shows. */
#define KES_PAGE_ROWS 200u

struct kes_page_text {
	struct kes_str title;
	struct kes_str text;  // empty for a table that has no rows
};

/** Cuts @summary's tables down to @top rows, for the overview. */
int kes_pages_write(struct kes_summary *summary, size_t top, int fd, struct kes_error *err);

/** What the summary lost, in a few words; or nothing. */
struct kes_str kes_pages_losses(struct kes_str pages);

/** The overview is the first. False if there is no such page. */
bool kes_pages_get(struct kes_str pages, size_t index, struct kes_page_text *out);
