#include "viewer/index/selection.h"

#include "base/scope.h"

static bool append(struct kes_selection *selection, const struct kes_item *item)
{
	selection->is_too_large |= selection->items.count >= selection->most;
	selection->failed |= !selection->is_too_large && !KES_VEC_PUSH(&selection->items, *item);
	return !selection->is_too_large && !selection->failed;
}

static bool keep_earlier_value(struct kes_selection *selection, const struct kes_item *item)
{
	const double last = item->value.last;
	selection->items.count = 0;
	return append(selection, &(struct kes_item){ .from = item->to,
						     .to = item->to,
						     .parts = KES_ITEM_HAS_VALUE,
						     .name = item->name,
						     .value = { last, last, last } });
}

bool kes_selection_add(struct kes_selection *selection, const struct kes_item *item)
{
	if (item->from > selection->to)
		return false;
	if (item->to < selection->from)
		return !(item->parts & KES_ITEM_HAS_VALUE) || keep_earlier_value(selection, item);
	const bool is_short = kes_selection_is_short(selection, item);
	if (is_short && item->from < selection->step_end) {
		kes_item_merge(&selection->items.at[selection->items.count - 1], item);
		return true;
	}
	selection->step_end = 0;
	if (is_short) {
		const uint64_t from = KES_MAX(item->from, selection->origin);
		const uint64_t step_start = from - (from - selection->origin) % selection->step_ns;
		selection->step_end = step_start + KES_MIN(selection->step_ns, UINT64_MAX - step_start);
	}
	return append(selection, item);
}

void kes_selection_clear(struct kes_selection *selection)
{
	selection->most -= selection->items.count;
	selection->items.count = 0;
	selection->step_end = 0;
}
