/* Where a boot's path ends if no task is named: at a marker, or at the start of a program that shows that the
 * boot is over. */
#pragma once

#include "analysis/path/walk.h"

/** The later ones are preferred. */
enum kes_boot_end_kind {
	KES_BOOT_END_NONE,
	KES_BOOT_END_LAST_PROGRAM,  // that started before the recording did
	KES_BOOT_END_DAEMON,        // the first kestraced
	KES_BOOT_END_LOGIN,         // the first getty or login
	KES_BOOT_END_MARKER,
};

/** Start from { .history, .marker }. */
struct kes_boot_end {
	struct kes_history *history;
	const char *marker;  // a glob for a marker's whole text; null to look for programs
	enum kes_boot_end_kind kind;
	struct kes_path_query query;  // without its start
	struct kes_buf text;
};

/** Call it after kes_history_new(), and before the timeline is read. */
int kes_boot_end_observe(struct kes_boot_end *end, struct kes_timeline *timeline, struct kes_error *err);

/** Makes *@query, which has its end, reach back to the kernel's first event; or to @from, if that is later.
 */
void kes_path_query_begin_at_boot(struct kes_path_query *query, const struct kes_timeline *timeline,
				  uint64_t from);

void kes_auto_boot_end(struct kes_boot_end *end);
