#include "render/compare/page.h"

#include "base/escape.h"
#include "render/markdown.h"
#include "render/table_text.h"

void kes_page_add_name(const struct kes_report_page *page, struct kes_str text)
{
	KES_AUTO(buf) struct kes_buf escaped = { 0 };
	kes_escape_terminal(page->is_markdown ? &escaped : page->out, text);
	if (page->is_markdown)
		kes_escape_markdown(page->out, kes_buf_str(&escaped), false);
	page->out->failed |= escaped.failed;
}

void kes_page_add_table(const struct kes_report_page *page, const struct kes_table *table,
			const struct kes_timeline *timeline)
{
	(page->is_markdown ? kes_table_add_markdown : kes_table_add_text)(table, timeline, page->out);
}

static void add_list(const struct kes_report_page *page, const char *label, const struct kes_notes *notes)
{
	for (size_t i = 0; i < notes->texts.count; i++) {
		kes_buf_printf(page->out, "%s%s%s: ", i ? "" : "\n", page->is_markdown ? "- " : "", label);
		kes_page_add_name(page, kes_str_of(notes->texts.at[i]));
		kes_buf_add_char(page->out, '\n');
	}
}

void kes_page_add_notes(const struct kes_report_page *page, const struct kes_notes *notes,
			const struct kes_problems *problems)
{
	if (page->is_markdown) {
		add_list(page, "Incomplete", &problems->damage);
		add_list(page, "Warning", &problems->warnings);
	}
	add_list(page, "Note", notes);
}
