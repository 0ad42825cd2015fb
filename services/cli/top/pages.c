#include "cli/top/pages.h"

#include "render/summary/page.h"
#include "render/summary/tables.h"
#include "render/table_text.h"

/*
 * The parts are the losses, each table's page, and the overview. A page is its title, a line feed and its
 * text. Text from a device is escaped, so it has no such character.
 */
#define PART_END '\f'

static void add_table_page(const struct kes_summary *summary, const struct kes_table *table,
			   struct kes_buf *out)
{
	kes_buf_printf(out, "%s\n", kes_table_layout(table)->title);
	if (kes_table_row_count(table)) {
		kes_summary_begin_text(summary->timeline, out);
		kes_table_add_text(table, summary->timeline, out);
	}
	kes_buf_add_char(out, PART_END);
}

int kes_pages_write(struct kes_summary *summary, size_t top, int fd, struct kes_error *err)
{
	KES_AUTO(output) struct kes_output output = { .fd = fd };
	kes_add_losses(&output.text, kes_timeline_totals(summary->timeline));
	kes_buf_add_char(&output.text, PART_END);
	for (size_t i = 0; i < summary->tables.count; i++) {
		add_table_page(summary, summary->tables.at[i], &output.text);
		KES_TRY(kes_table_shorten(summary->tables.at[i], top, err));
	}
	kes_buf_add_text(&output.text, "Overview\n");
	return kes_summary_write_text(summary, &output, err);
}

struct kes_str kes_pages_losses(struct kes_str pages)
{
	return kes_str_cut(&pages, PART_END);
}

bool kes_pages_get(struct kes_str pages, size_t index, struct kes_page_text *out)
{
	kes_str_cut(&pages, PART_END);
	for (size_t table = 1; pages.size; table++) {
		out->text = kes_str_cut(&pages, PART_END);
		out->title = kes_str_cut(&out->text, '\n');
		if (index == (pages.size ? table : 0))
			return true;
	}
	return false;
}
