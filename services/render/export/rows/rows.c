/*
 * A database may be given a capture twice, or half of it, or two exports of it that differ. So each line has
 * the capture's id and a hash of the export's content, and the line that describes the capture comes last: it
 * says which rows count. To get that hash without holding the lines in memory, they are made twice.
 */
#include "render/export/rows/rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/row_key.h"
#include "capture/identity.h"
#include "render/export/folded.h"
#include "render/export/rows/capture_row.h"
#include "render/export/weights.h"
#include "render/session_facts.h"
#include "render/table_json.h"

struct writer {
	struct kes_export *job;
	const struct kes_summary *summary;
	struct kes_labels labels;
	uint64_t capture_id;

	bool only_hashes;  // in the first pass
	uint64_t content_hash;
	uint64_t stack_rows;

	struct kes_json json;
	struct kes_buf name, key, stack;  // of the next line; the last two are empty for null
};

static void kes_auto_writer(struct writer *writer)
{
	kes_auto_labels(&writer->labels);
	kes_buf_free(&writer->name);
	kes_buf_free(&writer->key);
	kes_buf_free(&writer->stack);
}

static void add_hash(struct kes_json *json, const char *key, uint64_t hash)
{
	char digits[17];
	snprintf(digits, sizeof(digits), "%016" PRIx64, hash);
	kes_json_text(json, key, digits);
}

/* It empties @text. */
static void take_text(struct kes_json *json, const char *key, struct kes_buf *text, bool may_be_null)
{
	if (text->size || !may_be_null)
		kes_json_str(json, key, kes_buf_str(text));
	else
		kes_json_null(json, key);
	json->out->failed |= text->failed;
	text->size = 0;
}

/* It leaves the object of the measures open. */
static void begin_line(struct writer *writer, const char *table, uint64_t index)
{
	struct kes_json *json = &writer->json;
	kes_json_begin_object(json, NULL);
	if (!writer->only_hashes) {
		add_hash(json, "capture", writer->capture_id);
		add_hash(json, "export", writer->content_hash);
	}
	kes_json_text(json, "table", table);
	kes_json_unsigned(json, "row", index);
	take_text(json, "name", &writer->name, false);
	take_text(json, "key", &writer->key, true);
	take_text(json, "stack", &writer->stack, true);
	if (!writer->only_hashes)
		kes_labels_member(&writer->labels, json);
	kes_json_begin_object(json, "measures");
}

static void begin_cells(struct writer *writer)
{
	kes_json_end_object(&writer->json);
	kes_json_begin_object(&writer->json, "cells");
}

static int end_line(struct writer *writer, struct kes_error *err)
{
	kes_json_end_object(&writer->json);
	kes_json_end_line(&writer->json);
	if (!writer->only_hashes) {
		writer->job->rows++;
		return kes_output_spill(writer->job->output, err);
	}
	struct kes_buf *line = writer->json.out;
	writer->content_hash = kes_hash_more(writer->content_hash, kes_buf_str(line));
	line->size = 0;
	return kes_buf_check(line, err);
}

static void name_row(struct writer *writer, const struct kes_table_layout *layout, const struct kes_row *row)
{
	const struct kes_timeline *timeline = writer->summary->timeline;
	kes_row_add_name(&writer->name, timeline, layout, row);
	const struct kes_key_columns keys = kes_row_key_columns(layout, row);
	for (size_t i = 1; i < keys.count; i++) {
		kes_buf_add_text(&writer->key, writer->key.size ? ", " : "");
		kes_key_cell_add_text(&writer->key, timeline, &layout->columns[keys.at[i]],
				      &row->cells[keys.at[i]]);
	}
	for (size_t i = 0; layout->columns[i].key; i++) {
		const enum kes_column_kind kind = layout->columns[i].kind;
		if (kind != KES_COLUMN_STACK && kind != KES_COLUMN_LINE && kind != KES_COLUMN_ALLOCATION)
			continue;
		kes_folded_add_stack(&writer->stack, kes_timeline_stacks(timeline),
				     (uint32_t)row->cells[i].number);
		break;
	}
}

/* ClickHouse's old JSON functions take the first key of a name at any depth, so the plain cells come first.
 */
static void add_cells(struct writer *writer, const struct kes_table_layout *layout, const struct kes_row *row,
		      bool are_nested)
{
	for (size_t i = 0; layout->columns[i].key; i++)
		if ((layout->columns[i].kind >= KES_COLUMN_CALLER) == are_nested)
			kes_cell_json(&writer->json, writer->summary->timeline, layout, row, i);
}

static int add_table(struct writer *writer, const struct kes_table *table, struct kes_error *err)
{
	const struct kes_table_layout *layout = kes_table_layout(table);
	for (size_t index = 0; layout->key && index < kes_table_row_count(table); index++) {
		struct kes_row row;
		kes_table_row(table, index, &row);
		name_row(writer, layout, &row);
		begin_line(writer, layout->key, index);
		for (size_t i = 0; layout->columns[i].key; i++)
			if (row.cells[i].is_set && kes_role_is_measure(layout->columns[i].role) &&
			    layout->columns[i].kind < KES_COLUMN_TEXT)
				kes_cell_json(&writer->json, writer->summary->timeline, layout, &row, i);
		begin_cells(writer);
		add_cells(writer, layout, &row, false);
		add_cells(writer, layout, &row, true);
		KES_TRY(end_line(writer, err));
	}
	return 0;
}

static int add_stack(void *context, const struct kes_folded_line *line, struct kes_error *err)
{
	struct writer *writer = context;
	kes_buf_add_text(&writer->name, line->function);
	kes_buf_add_str(&writer->stack, line->stack);
	begin_line(writer, "stacks", writer->stack_rows++);
	kes_json_unsigned(&writer->json, kes_weight_words[line->weight].key, line->amount);
	begin_cells(writer);
	return end_line(writer, err);
}

static int add_tables(struct writer *writer, struct kes_error *err)
{
	const struct kes_summary *summary = writer->summary;
	for (size_t i = 0; i < summary->tables.count; i++)
		KES_TRY(add_table(writer, summary->tables.at[i], err));
	writer->stack_rows = 0;
	for (enum kes_weight weight = 0; weight < KES_WEIGHT_COUNT; weight++)
		if (kes_profile_total(summary->profile, weight))
			KES_TRY(kes_folded_visit(summary->profile, weight, add_stack, writer, err));
	return 0;
}

static int add_capture(struct writer *writer, struct kes_error *err)
{
	const Kestrace__Device *device = kes_facts_device(kes_timeline_facts(writer->summary->timeline));
	kes_buf_add_str(&writer->name, kes_str_of(device ? device->hostname : NULL));
	begin_line(writer, "capture", 0);
	kes_capture_row_measures(writer->summary, &writer->json);
	begin_cells(writer);
	kes_capture_row_cells(writer->summary, writer->job->path, &writer->json);
	return end_line(writer, err);
}

/* A label that was given to the export does not replace one that was recorded. */
static int gather_labels(struct kes_export *job, struct kes_labels *out, struct kes_error *err)
{
	const struct kes_labels *lists[] = { &kes_capture_facts(job->capture)->labels, job->labels };
	for (size_t list = 0; list < KES_COUNT(lists); list++) {
		for (size_t i = 0; i < lists[list]->keys.count; i++) {
			const char *key = lists[list]->keys.at[i], *value = lists[list]->values.at[i];
			const char *recorded = kes_labels_find(out, kes_str_of(key));
			if (!recorded)
				KES_TRY(kes_labels_add(out, kes_str_of(key), kes_str_of(value), err));
			else if (strcmp(recorded, value) != 0)
				kes_notes_add(&job->warnings,
					      "it keeps the label %s=%s that it was recorded with", key,
					      recorded);
		}
	}
	return 0;
}

int kes_export_rows(struct kes_export *job, struct kes_error *err)
{
	KES_AUTO(summary) struct kes_summary summary = { 0 };
	KES_AUTO(writer)
	struct writer writer = { .job = job,
				 .summary = &summary,
				 .only_hashes = true,
				 .content_hash = kes_hash(kes_str_of("")),
				 .json.out = &job->output->text };
	KES_TRY(gather_labels(job, &writer.labels, err));
	KES_TRY(kes_capture_identity(job->capture, job->filter, &writer.capture_id, err));
	// As in the summary, the tables count every call of a latency probe.
	job->reading.overrides_threshold = true;
	KES_TRY(kes_timeline_open_reader(job->capture, job->filter, job->reading, &job->reader, err));
	const struct kes_summary_options options = { .filter = job->filter,
						     .top = 1,
						     .keeps_all_rows = true };
	KES_TRY(kes_summarize(job->reader, &options, &summary, err));

	KES_TRY(add_tables(&writer, err));
	writer.only_hashes = false;
	KES_TRY(add_tables(&writer, err));
	KES_TRY(add_capture(&writer, err));
	kes_buf_printf(&job->contents, "%" PRIu64 " rows", job->rows);
	return kes_output_flush(job->output, err);
}
