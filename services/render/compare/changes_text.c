#include "render/compare/changes_text.h"

#include <math.h>

#include "compare/gate.h"
#include "render/compare/page.h"
#include "render/compare/values.h"
#include "render/words.h"

enum {
	// The changes that are not significant get one part in so many of the rows.
	OTHERS_ONE_IN = 3
};

enum group {
	OVER_LIMIT,
	SIGNIFICANT,
	WITHIN_NOISE,
	TOO_SMALL,  // is not shown
};

enum column {
	CHANGE,
	INTERVAL,
	OLD,
	NEW,
	MEASURE,
	ROW,
	COLUMNS,
};

static const struct kes_column columns[] = {
	[CHANGE] = { "", "change", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	[INTERVAL] = { "", "95% interval", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	[OLD] = { "", "old", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	[NEW] = { "", "new", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	[MEASURE] = { "", "of", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	[ROW] = { "", "row", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ 0 },
};

static const struct kes_table_layout layouts[] = {
	[OVER_LIMIT] = { NULL, "Over the limit", columns, KES_SCREEN_TOP },
	[SIGNIFICANT] = { NULL, "Significant changes", columns, KES_SCREEN_TOP },
	[WITHIN_NOISE] = { NULL, "Largest changes that may be noise", columns, KES_SCREEN_TOP },
};

static enum group group_of(const struct kes_change *change)
{
	if (change->is_significant || change->is_over_limit)
		return change->is_over_limit ? OVER_LIMIT : SIGNIFICANT;
	return 100 * fabs(kes_change_difference(change)) >= KES_LEAST_SHARE_PERCENT * change->total
		       ? WITHIN_NOISE
		       : TOO_SMALL;
}

static void add_interval(struct kes_buf *out, const struct kes_change *change)
{
	if (change->means[KES_OLD] == 0) {
		kes_buf_add_text(out, "+/-");
		kes_add_figure(out, change->column->kind, change->margin, change->is_rate);
		return;
	}
	const double ends[] = { kes_change_percent(change, kes_change_low(change)),
				kes_change_percent(change, kes_change_high(change)) };
	kes_buf_printf(out,
		       ends[1] - ends[0] < 10    ? "%+.1f%% to %+.1f%%"
		       : ends[1] - ends[0] < 1e6 ? "%+.0f%% to %+.0f%%"
						 : "%+.2g%% to %+.2g%%",
		       ends[0], ends[1]);
}

static void add_row(struct kes_table *table, const struct kes_change *change, bool *failed)
{
	struct kes_buf texts[COLUMNS] = { 0 };
	kes_add_percent_change(&texts[CHANGE], change->means[KES_OLD], change->means[KES_NEW]);
	add_interval(&texts[INTERVAL], change);
	kes_add_figure(&texts[OLD], change->column->kind, change->means[KES_OLD], change->is_rate);
	kes_add_figure(&texts[NEW], change->column->kind, change->means[KES_NEW], change->is_rate);
	kes_buf_printf(&texts[MEASURE], "%s.%s", change->table->key, change->column->key);
	kes_add_row_label(&texts[ROW], change->row);
	struct kes_row row = { 0 };
	for (size_t i = 0; i < COLUMNS; i++)
		row.cells[i] = (struct kes_cell){ .is_set = true, .text = kes_buf_str(&texts[i]) };
	kes_table_add(table, &row);
	for (size_t i = 0; i < COLUMNS; i++) {
		*failed |= texts[i].failed;
		kes_buf_free(&texts[i]);
	}
}

static int add_group(const struct kes_report_page *page, const struct kes_comparison *comparison,
		     enum group group, size_t top, struct kes_error *err)
{
	KES_AUTO(table) struct kes_table *table = kes_table_new(&layouts[group], top);
	if (!table)
		return kes_fail_memory(err);
	for (size_t i = 0; i < comparison->changes.all.count; i++)
		if (group_of(&comparison->changes.all.at[i]) == group)
			add_row(table, &comparison->changes.all.at[i], &page->out->failed);
	KES_TRY(kes_table_finish(table, err));
	kes_page_add_table(page, table, NULL);
	return 0;
}

static void add_side(const struct kes_report_page *page, const struct kes_compared_side *side)
{
	kes_page_add_name(page, kes_str_of(side->path));
	kes_buf_printf(page->out, " (%zu run%s", side->files->count, side->files->count == 1 ? "" : "s");
	if (side->durations_ns.count > 0)
		kes_buf_printf(page->out, " of %s",
			       kes_duration_words((uint64_t)side->durations_ns.mean).text);
	kes_buf_add_char(page->out, ')');
}

static void add_heading(const struct kes_report_page *page, const struct kes_comparison *comparison,
			bool has_gates)
{
	const struct kes_changes *changes = &comparison->changes;
	const size_t significant = KES_VEC_COUNT_LEADING(&changes->all, i, changes->all.at[i].is_significant);
	kes_buf_add_text(page->out, page->is_markdown ? "### " : "");
	if (significant)
		kes_buf_printf(page->out, "%zu significant change%s", significant,
			       significant == 1 ? "" : "s");
	else
		kes_buf_add_text(page->out,
				 changes->all.count ? "No significant change" : "Nothing to compare");
	if (has_gates && kes_count_over_limit(comparison))
		kes_buf_printf(page->out, ", %zu over the limit", kes_count_over_limit(comparison));
	else if (has_gates && significant)
		kes_buf_add_text(page->out, ", none over the limit");
	kes_buf_add_text(page->out, comparison->problems.damage.count ? ", in incomplete runs" : "");
	kes_buf_add_text(page->out, page->is_markdown ? "\n\nFrom " : " from ");
	add_side(page, &comparison->sides[KES_OLD]);
	kes_buf_add_text(page->out, " to ");
	add_side(page, &comparison->sides[KES_NEW]);
	kes_buf_printf(page->out, ", as %s\n", comparison->basis == KES_RATES ? "rates" : "totals");
}

int kes_comparison_write_text(const struct kes_comparison *comparison,
			      struct kes_comparison_text_options options, struct kes_output *output,
			      struct kes_error *err)
{
	const struct kes_report_page page = { &output->text, options.is_markdown };
	add_heading(&page, comparison, options.has_gates);
	for (enum group group = 0; group < TOO_SMALL; group++)
		KES_TRY(add_group(&page, comparison, group,
				  group == WITHIN_NOISE ? (options.top + OTHERS_ONE_IN - 1) / OTHERS_ONE_IN
							: options.top,
				  err));
	kes_page_add_notes(&page, &comparison->notes, &comparison->problems);
	return kes_output_flush(output, err);
}
