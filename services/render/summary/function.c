#include "render/summary/function.h"

#include "analysis/function_rows.h"
#include "render/export/weights.h"
#include "render/summary/listing.h"
#include "render/summary/page.h"
#include "render/table_json.h"
#include "render/table_text.h"
#include "symbols/kernel/resolver.h"

static double percent_of_all(const struct kes_export *job, uint64_t amount)
{
	return 100 * (double)amount / (double)kes_profile_total(job->profile, job->weight);
}

static void add_title(const struct kes_export *job, const struct kes_function_lines *function,
		      struct kes_buf *out)
{
	const struct kes_cell module = kes_function_module_cell(function->function);
	kes_buf_printf(out, "%s in %s (%.*s): ", function->function->name, function->file,
		       KES_STR_ARG(module.text));
	kes_add_weight(out, job->weight, function->weight.total);
	kes_buf_printf(out, ", %.1f%% of all", percent_of_all(job, function->weight.total));
}

static int add_json(const struct kes_export *job, const struct kes_function_lines *function,
		    const struct kes_table *table, struct kes_json *json, struct kes_error *err)
{
	kes_json_begin_object(json, NULL);
	kes_json_text(json, "function", function->function->name);
	kes_json_str(json, "module", kes_function_module_cell(function->function).text);
	kes_json_text(json, "file", function->file);
	kes_json_unsigned(json, "self", function->weight.self);
	kes_json_percent(json, "self_percent", percent_of_all(job, function->weight.self));
	kes_json_unsigned(json, "total", function->weight.total);
	kes_json_percent(json, "total_percent", percent_of_all(job, function->weight.total));
	KES_TRY(kes_table_json(table, job->timeline, json, job->output, err));
	kes_json_end_object(json);
	return 0;
}

/* @json is null for a terminal. */
static int add_function(struct kes_export *job, struct kes_source_files *files,
			const struct kes_function_lines *function, struct kes_json *json,
			struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf title = { 0 };
	add_title(job, function, &title);
	const struct kes_table_layout layout = { "lines", kes_buf_text(&title),
						 kes_weight_words[job->weight].is_size
							 ? kes_listing_size_columns
						 : kes_weight_words[job->weight].unit
							 ? kes_listing_count_columns
							 : kes_listing_duration_columns,
						 KES_SCREEN_LISTING };
	KES_AUTO(table) struct kes_table *table = kes_table_new(&layout, 0);
	if (!table || title.failed)
		return kes_fail_memory(err);
	KES_TRY(kes_listing_add_rows(table, function, kes_listing_find_source(files, function, &job->notes),
				     !json, err));
	if (json)
		return add_json(job, function, table, json, err);
	kes_table_add_text(table, job->timeline, &job->output->text);
	return kes_output_spill(job->output, err);
}

static void begin_json(const struct kes_export *job, struct kes_json *json)
{
	const struct kes_weight_words *words = &kes_weight_words[job->weight];
	kes_summary_begin_json(job->timeline, json);
	kes_json_begin_object(json, "weight");
	kes_json_text(json, "name", words->key);
	kes_json_text(json, "unit", words->unit ? words->unit : "ns");
	kes_json_unsigned(json, "total", kes_profile_total(job->profile, job->weight));
	kes_json_end_object(json);
	kes_json_begin_array(json, "sources");
}

int kes_function_summary_write(struct kes_export *job, const struct kes_function_summary_options *options,
			       struct kes_error *err)
{
	KES_AUTO(line_weights) struct kes_line_weights all = { 0 };
	KES_TRY(kes_weigh_lines(job->profile, job->weight, options->pattern, &all, &job->notes, err));
	if (all.count > options->top)
		kes_notes_add(&job->notes, "%zu of the %zu functions that match are shown; --top shows more",
			      options->top, all.count);

	struct kes_buf *out = &job->output->text;
	struct kes_json json = { .out = out };
	if (options->json) {
		begin_json(job, &json);
	} else {
		kes_summary_begin_text(job->timeline, out);
		kes_buf_printf(out, "Weight: %s. A line's shares are of its function's total\n",
			       kes_buf_text(&job->contents));
	}
	KES_AUTO(source_files)
	struct kes_source_files files = { .search = &kes_capture_resolver(job->capture)->files.search };
	for (size_t i = 0; i < KES_MIN(all.count, options->top); i++)
		KES_TRY(add_function(job, &files, &all.at[i], options->json ? &json : NULL, err));
	if (options->json) {
		kes_json_end_array(&json);
		kes_summary_end_json(job->timeline, &job->notes, &json);
	} else {
		kes_buf_add_char(out, '\n');
		kes_summary_end_text(job->timeline, &job->notes, out);
	}
	return kes_output_flush(job->output, err);
}
