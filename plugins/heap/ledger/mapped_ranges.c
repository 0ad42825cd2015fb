#include "heap/ledger/mapped_ranges.h"

#include "base/scope.h"
#include "kernel/proc_text.h"

/* The index of the highest range that starts below @address. */
static size_t index_below(const struct kes_mapped_ranges *ranges, uint64_t address)
{
	return KES_VEC_COUNT_LEADING(&ranges->all, at, ranges->all.at[at].start >= address);
}

bool kes_mapped_ranges_add(struct kes_mapped_ranges *ranges, struct kes_mapped_range range)
{
	const bool is_added =
		KES_VEC_INSERT_WITHIN(&ranges->all, index_below(ranges, range.end), SIZE_MAX, range);
	if (!is_added)
		kes_ledger_release(&range.block);
	return is_added;
}

bool kes_mapped_ranges_remove(struct kes_mapped_ranges *ranges, uint64_t start, uint64_t end)
{
	const size_t first = index_below(ranges, end);
	size_t kept = first, past = first;
	for (; start < end && past < ranges->all.count && ranges->all.at[past].end > start; past++) {
		struct kes_mapped_range *range = &ranges->all.at[past];
		if (range->start >= start && range->end <= end) {
			kes_ledger_release(&range->block);
			continue;
		}
		kes_ledger_shrink(&range->block, KES_MIN(range->end, end) - KES_MAX(range->start, start));
		if (range->start < start && range->end > end) {
			const struct kes_mapped_range upper = {
				end, range->end, kes_ledger_split(&range->block, range->end - end)
			};
			range->end = start;
			return kes_mapped_ranges_add(ranges, upper);
		}
		if (range->start < start)
			range->end = start;
		else
			range->start = end;
		ranges->all.at[kept++] = *range;
	}
	if (kept < past)
		memmove(ranges->all.at + kept, ranges->all.at + past,
			(ranges->all.count - past) * sizeof(*ranges->all.at));
	ranges->all.count -= past - kept;
	return true;
}

void kes_mapped_ranges_begin_move(struct kes_mapped_ranges *ranges, uint64_t start)
{
	const size_t at = index_below(ranges, start + 1);
	kes_mapped_ranges_end_move(ranges, start);
	if (at == ranges->all.count || ranges->all.at[at].end <= start)
		return;
	const size_t place = ranges->moves++ % KES_COUNT(ranges->moving);
	ranges->moving[place].start = start;
	ranges->moving[place].blocks = ranges->all.at[at].block.blocks;
}

double kes_mapped_ranges_end_move(struct kes_mapped_ranges *ranges, uint64_t start)
{
	for (size_t i = 0; start && i < KES_COUNT(ranges->moving); i++) {
		if (ranges->moving[i].start != start)
			continue;
		ranges->moving[i].start = 0;
		return 1 / (double)ranges->moving[i].blocks;
	}
	return 0;
}

bool kes_mapped_ranges_check(struct kes_mapped_ranges *ranges, uint32_t pid)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	if (!kes_maps_read(pid, &text))
		return false;
	uint64_t gap_start = 0;
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		struct kes_maps_line line;
		if (!kes_maps_line_parse(kes_str_cut(&rest, '\n'), &line) ||
		    (line.inode && !kes_maps_line_is_shared_anonymous(&line)))
			continue;
		if (!kes_mapped_ranges_remove(ranges, gap_start, line.start))
			return false;
		gap_start = line.end;
	}
	return kes_mapped_ranges_remove(ranges, gap_start, UINT64_MAX);
}

void kes_mapped_ranges_free(struct kes_mapped_ranges *ranges)
{
	for (size_t i = 0; i < ranges->all.count; i++)
		kes_ledger_release(&ranges->all.at[i].block);
	KES_VEC_FREE(&ranges->all);
	*ranges = (struct kes_mapped_ranges){ 0 };
}
