/* The items of one lane that touch a window, merged so that there are at most two for each step of it. */
#pragma once

#include "base/vec.h"
#include "viewer/index/item.h"

/** Start from the first five. The times are on the records' clock. */
struct kes_selection {
	uint64_t from, to;
	uint64_t origin, step_ns;  // of the grid. A step of 0 merges nothing
	size_t most;               // more items than this are too many

	KES_VEC(struct kes_item) items;
	uint64_t step_end;  // short items that start before this join the last one
	bool is_too_large, failed;
};

/** Whether @item may be merged. If so, and if it stands for others, it is taken as a whole. */
static inline bool kes_selection_is_short(const struct kes_selection *selection, const struct kes_item *item)
{
	return item->to - item->from < selection->step_ns;
}

/**
 * Takes a lane's next item. Of those before the window, only a counter's last value is kept. False if no
 * later item is wanted.
 */
bool kes_selection_add(struct kes_selection *selection, const struct kes_item *item);

/** Empties it for another lane. The items so far still count towards @most. */
void kes_selection_clear(struct kes_selection *selection);

static inline void kes_auto_selection(struct kes_selection *selection)
{
	KES_VEC_FREE(&selection->items);
}
