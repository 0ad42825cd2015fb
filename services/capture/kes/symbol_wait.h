/*
 * For a live view, while the kernel's symbols are still on their way: finds the first record that may be
 * shown with one of them. The records before it need not wait. Times are as the kernel stamps its events.
 */
#pragma once

#include "capture/metadata.h"
#include "capture/record.h"

/** All zeros is a new one. */
struct kes_symbol_wait {
	bool has_record;
	uint64_t limit;          // with that: the latest time up to which records may be shown
	struct kes_map by_kind;  // whether its events need symbols
};

/** Whether the session has symbols to send, and they have not all come. */
bool kes_symbols_are_due(const struct kes_metadata *metadata);

/** Looks at a page's events. Damage is left for the merge to report. */
void kes_symbol_wait_note_page(struct kes_symbol_wait *wait, struct kes_metadata *metadata,
			       const struct kes_page_layout *layout, struct kes_str bytes);

void kes_symbol_wait_note_record(struct kes_symbol_wait *wait, const struct kes_record *record,
				 uint64_t time);
