#include "viewer/answers/source.h"

#include "render/summary/listing.h"
#include "viewer/answers/flame.h"
#include "viewer/answers/weights.h"

static void add_line(const struct kes_row *row, struct kes_json *json)
{
	const struct kes_cell *text = &row->cells[KES_LISTING_TEXT];
	kes_json_begin_object(json, NULL);
	kes_json_unsigned(json, "number", row->cells[KES_LISTING_LINE].number);
	if (text->is_set)
		kes_json_str(json, "text", text->text);
	else
		kes_json_null(json, "text");
	kes_json_unsigned(json, "self", row->cells[KES_LISTING_SELF].number);
	kes_json_unsigned(json, "total", row->cells[KES_LISTING_TOTAL].number);
	kes_json_end_object(json);
}

static int add_file(struct kes_source_files *files, const struct kes_function_lines *function,
		    struct kes_json *json, struct kes_error *err)
{
	const struct kes_table_layout layout = { "lines", "", kes_listing_count_columns, KES_SCREEN_LISTING };
	KES_AUTO(table) struct kes_table *table = kes_table_new(&layout, 0);
	if (!table)
		return kes_fail_memory(err);
	struct kes_notes notes = { 0 };
	const struct kes_source_file *source = kes_listing_find_source(files, function, &notes);
	kes_json_begin_object(json, NULL);
	kes_json_text(json, "path", function->file);
	kes_json_unsigned(json, "total", function->weight.total);
	kes_json_text(json, "reason", notes.texts.count ? notes.texts.at[0] : "");
	kes_strings_free(&notes.texts);
	KES_TRY(kes_listing_add_rows(table, function, source, false, err));
	kes_json_begin_array(json, "lines");
	for (size_t i = 0; i < kes_table_row_count(table); i++) {
		struct kes_row row;
		kes_table_row(table, i, &row);
		add_line(&row, json);
	}
	kes_json_end_array(json);
	kes_json_end_object(json);
	return 0;
}

/* The name was taken as a pattern, which other functions may match too. */
static int add_files(struct kes_search search, const struct kes_line_weights *all, const char *name,
		     const char *module, struct kes_json *json, struct kes_error *err)
{
	KES_AUTO(source_files)
	struct kes_source_files files = { .search = &search, .stays_in_folders = true };
	int count = 0;
	kes_json_begin_array(json, "files");
	for (const struct kes_function_lines *at = all->at; at < all->at + all->count; at++) {
		if (strcmp(at->function->name, name) != 0 || strcmp(at->function->module, module) != 0)
			continue;
		KES_TRY(add_file(&files, at, json, err));
		count++;
	}
	kes_json_end_array(json);
	return count;
}

int kes_answer_source(const struct kes_question *question, struct kes_readings *readings,
		      struct kes_json *json, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf name = { 0 };
	KES_AUTO(buf) struct kes_buf module = { 0 };
	enum kes_weight weight;
	KES_TRY(kes_query_text(question->query, "function", &name, err));
	KES_TRY(kes_query_text(question->query, "module", &module, err));
	KES_TRY(kes_question_profile(question, readings, &weight, err));

	const struct kes_profile *profile = readings->summary.profile;
	KES_AUTO(line_weights) struct kes_line_weights all = { 0 };
	struct kes_notes notes = { 0 };
	struct kes_error why = { .text = "it has no line information in this span" };
	const int result = kes_weigh_lines(profile, weight, kes_buf_text(&name), &all, &notes, &why);
	kes_strings_free(&notes.texts);
	if (result == -ENOMEM)
		return kes_fail_memory(err);

	kes_json_begin_object(json, NULL);
	kes_json_text(json, "function", kes_buf_text(&name));
	kes_page_weight_json(weight, kes_profile_total(profile, weight), json, "weight");
	const int count = add_files(question->file->debug->search, &all, kes_buf_text(&name),
				    kes_buf_text(&module), json, err);
	KES_TRY(count);
	kes_json_text(json, "reason", count ? "" : why.text);
	kes_json_end_object(json);
	return 0;
}
