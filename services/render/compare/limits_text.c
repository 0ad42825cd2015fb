#include "render/compare/limits_text.h"

#include "render/compare/page.h"
#include "render/compare/values.h"
#include "render/session_facts.h"

static const struct kes_column columns[] = {
	{ "", "result", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "", "fails if", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "", "found", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ 0 },
};

static const struct kes_table_layout layout = { NULL, "Budgets", columns, KES_SCREEN_ALL };

void kes_limit_add_finding(const struct kes_limit *limit, struct kes_buf *out)
{
	if (!limit->rows) {
		kes_buf_add_text(out, "it was recorded, and there were none");
		return;
	}
	kes_buf_printf(out, "%s has ", limit->worst_row);
	kes_add_figure(out, limit->column->kind, limit->worst, false);
	if (limit->broken > 1)
		kes_buf_printf(out, ", the worst of %zu rows that fail", limit->broken);
}

static int add_limits(const struct kes_report_page *page, const struct kes_limit *limits, size_t count,
		      struct kes_error *err)
{
	KES_AUTO(table) struct kes_table *table = kes_table_new(&layout, 0);
	KES_AUTO(buf) struct kes_buf finding = { 0 };
	if (!table)
		return kes_fail_memory(err);
	for (const struct kes_limit *limit = limits; limit < limits + count; limit++) {
		finding.size = 0;
		kes_limit_add_finding(limit, &finding);
		kes_table_add(table, &(struct kes_row){
					     .rank = limit->broken != 0,
					     .cells = { kes_text_cell(limit->broken ? "FAILED" : "passed"),
							kes_text_cell(limit->text),
							kes_text_cell(kes_buf_text(&finding)) } });
	}
	KES_TRY(kes_table_finish(table, err));
	kes_page_add_table(page, table, NULL);
	return kes_buf_check(&finding, err);
}

int kes_summary_write_markdown(const struct kes_summary *summary, const struct kes_limit *limits,
			       size_t count, struct kes_output *output, struct kes_error *err)
{
	const struct kes_report_page page = { &output->text, true };
	const struct kes_timeline *timeline = summary->timeline;
	size_t broken = 0;
	for (size_t i = 0; i < count; i++)
		broken += limits[i].broken != 0;
	const struct kes_problems *problems = kes_reader_problems(kes_timeline_reader(timeline));
	if (broken)
		kes_buf_printf(page.out, "### %zu of %zu budgets failed\n\n", broken, count);
	else if (count && problems->damage.count)
		kes_buf_add_text(page.out, "### The capture is incomplete, so a budget may have failed\n\n");
	else
		kes_buf_add_text(page.out, count ? "### Every budget passed\n\n" : "### Summary\n\n");
	KES_AUTO(buf) struct kes_buf about = { 0 };
	kes_add_device(&about, kes_timeline_facts(timeline));
	kes_buf_add_text(&about, about.size ? ", " : "");
	kes_add_totals(&about, kes_timeline_facts(timeline), kes_timeline_totals(timeline));
	KES_TRY(kes_buf_check(&about, err));
	kes_buf_add_text(page.out, "From ");
	kes_page_add_name(&page, kes_buf_str(&about));
	kes_buf_add_char(page.out, '\n');
	if (count)
		KES_TRY(add_limits(&page, limits, count, err));
	for (size_t i = 0; i < summary->tables.count; i++)
		kes_page_add_table(&page, summary->tables.at[i], timeline);
	kes_page_add_notes(&page, &summary->notes, problems);
	return kes_output_flush(output, err);
}
