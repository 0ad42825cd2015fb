#include "analysis/heap/heap_rows.h"

#include "analysis/heap/allocation_line.h"
#include "analysis/heap/growth.h"
#include "analysis/heap/replacement.h"

struct member {
	size_t row, site;
};

static int by_row(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	return a->row != b->row ? KES_COMPARE(a->row, b->row) : KES_COMPARE(a->site, b->site);
}

/* Gives each site the number of its row, and sorts them by that. */
static bool group_sites(const struct kes_stack_tree *tree, const struct kes_heap_usage *heap,
			struct member *members)
{
	KES_AUTO(buf) struct kes_buf key = { 0 };
	struct kes_intern keys = { 0 };
	bool ok = true;
	for (size_t i = 0; ok && i < heap->site_count; i++) {
		key.size = 0;
		kes_buf_add_char(&key, (char)heap->sites[i].is_mapping);
		kes_allocation_line_add_key(tree, heap->sites[i].stack, &key);
		members[i].site = i;
		ok = !key.failed && kes_intern_add(&keys, kes_buf_str(&key), &members[i].row);
	}
	kes_intern_free(&keys);
	qsort(members, heap->site_count, sizeof(*members), by_row);
	return ok;
}

/* How much higher a site ends than it was at @from_ns. */
static double gain_since(const struct kes_levels *levels, uint64_t from_ns)
{
	const size_t earlier = KES_VEC_COUNT_LEADING(&levels->changes, i, levels->changes.at[i].ns < from_ns);
	const uint64_t first = earlier ? levels->changes.at[earlier - 1].value : levels->first;
	const uint64_t last =
		levels->changes.count ? levels->changes.at[levels->changes.count - 1].value : first;
	return last > first ? (double)(last - first) : 0;
}

/* Splits a row's growth among its sites by what each has gained; or if none has kept any gain, by what is
 * live. */
static void split_growth(const struct kes_heap_usage *heap, const struct member *members, size_t count,
			 struct kes_growth growth, double *site_growths)
{
	double gains = 0, live_bytes = 0;
	for (size_t i = 0; i < count; i++) {
		gains += gain_since(&heap->sites[members[i].site].levels, growth.from_ns);
		live_bytes += (double)heap->sites[members[i].site].figures.live_bytes;
	}
	for (size_t i = 0; i < count && growth.bytes_per_second > 0 && live_bytes > 0; i++) {
		const struct kes_site_usage *site = &heap->sites[members[i].site];
		site_growths[members[i].site] = growth.bytes_per_second *
						(gains > 0 ? gain_since(&site->levels, growth.from_ns) / gains
							   : (double)site->figures.live_bytes / live_bytes);
	}
}

static struct kes_heap_row join(const struct kes_heap_usage *heap, const struct member *members, size_t count,
				double live_variance, double *site_growths)
{
	struct kes_level_sum levels = { .span_ns = heap->to - heap->from };
	struct kes_heap_figures figures = { 0 };
	for (size_t i = 0; i < count; i++) {
		kes_heap_figures_add(&figures, &heap->sites[members[i].site].figures);
		kes_level_sum_add(&levels, &heap->sites[members[i].site].levels);
	}
	const struct kes_growth rise = kes_growth_of(heap, &levels, &figures);
	// The program's own mappings are no part of the allocator's memory.
	const double replaced = rise.bytes_per_second > 0 && !heap->sites[members[0].site].is_mapping
					? kes_replacement_rate(heap, rise.from_ns, live_variance)
					: 0;
	const struct kes_growth growth = { kes_proven_growth(rise.bytes_per_second, replaced), rise.from_ns };
	split_growth(heap, members, count, growth, site_growths);

	struct kes_heap_row heaviest = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct kes_site_usage *site = &heap->sites[members[i].site];
		const struct kes_heap_row alone = { .stack = site->stack,
						    .is_mapping = site->is_mapping,
						    .is_remainder = site->is_remainder,
						    .figures = site->figures,
						    .growth_bytes_per_second =
							    site_growths[members[i].site] };
		if (!i || kes_heap_rows_compare(&alone, &heaviest) < 0)
			heaviest = alone;
	}
	heaviest.figures = figures;
	heaviest.growth_bytes_per_second = growth.bytes_per_second;
	heaviest.rise_bytes_per_second = rise.bytes_per_second;
	return heaviest;
}

static void judge_rises(const struct kes_heap_usage *heap, double live_variance, struct kes_heap_rows *rows)
{
	const double replaced = kes_replacement_rate(heap, (heap->to - heap->from) / 2, live_variance);
	double all_rises = 0;
	for (size_t i = 0; i < rows->all.count; i++)
		all_rises += rows->all.at[i].is_mapping ? 0 : rows->all.at[i].rise_bytes_per_second;
	for (size_t i = 0; i < rows->all.count; i++) {
		struct kes_heap_row *row = &rows->all.at[i];
		if (row->rise_bytes_per_second > row->growth_bytes_per_second)
			row->rise_fit = kes_rise_fit(row->rise_bytes_per_second, all_rises, replaced);
	}
}

bool kes_heap_rows_of(const struct kes_stack_tree *tree, const struct kes_heap_usage *heap,
		      struct kes_heap_rows *out)
{
	if (!heap->site_count)
		return true;
	KES_AUTO(free) struct member *members = calloc(heap->site_count, sizeof(*members));
	if (!members || !KES_VEC_AT_GROWN(&out->site_growths, heap->site_count - 1) ||
	    !group_sites(tree, heap, members))
		return false;
	double live_variance = 0;
	for (size_t i = 0; i < heap->site_count; i++)
		live_variance += heap->sites[i].figures.live_variance;
	for (size_t first = 0, end = 0; first < heap->site_count; first = end) {
		while (end < heap->site_count && members[end].row == members[first].row)
			end++;
		if (!KES_VEC_PUSH(&out->all, join(heap, members + first, end - first, live_variance,
						  out->site_growths.at)))
			return false;
	}
	judge_rises(heap, live_variance, out);
	return true;
}

int kes_heap_rows_compare(const struct kes_heap_row *a, const struct kes_heap_row *b)
{
	const int orders[] = { KES_COMPARE(b->growth_bytes_per_second, a->growth_bytes_per_second),
			       KES_COMPARE(b->rise_fit, a->rise_fit),
			       KES_COMPARE(b->rise_bytes_per_second, a->rise_bytes_per_second),
			       KES_COMPARE(b->figures.live_bytes, a->figures.live_bytes),
			       KES_COMPARE(b->figures.peak_bytes, a->figures.peak_bytes),
			       KES_COMPARE(b->figures.allocated_bytes, a->figures.allocated_bytes) };
	for (size_t i = 0; i < KES_COUNT(orders); i++)
		if (orders[i])
			return orders[i];
	return KES_COMPARE(a->stack, b->stack);
}

void kes_auto_heap_rows(struct kes_heap_rows *rows)
{
	KES_VEC_FREE(&rows->all);
	KES_VEC_FREE(&rows->site_growths);
}
