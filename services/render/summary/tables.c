#include "render/summary/tables.h"

#include "render/summary/page.h"
#include "render/table_json.h"
#include "render/table_text.h"
#include "render/words.h"

void kes_summary_add_recorder(const struct kes_summary *summary, struct kes_buf *out)
{
	kes_buf_add_text(out, "\nRecorder: ");
	kes_add_size(out, kes_timeline_facts(summary->timeline)->file_bytes);
	if (summary->recorder.is_known)
		kes_buf_printf(out, " written; %s ran %s, %.2f%% of a CPU\n", summary->recorder.name,
			       kes_duration_words(summary->recorder.cpu_ns).text, summary->recorder.percent);
	else
		kes_buf_add_text(out, " written; its CPU time is not in the file\n");
}

int kes_summary_write_text(const struct kes_summary *summary, struct kes_output *output,
			   struct kes_error *err)
{
	struct kes_buf *out = &output->text;
	kes_summary_begin_text(summary->timeline, out);
	for (size_t i = 0; i < summary->tables.count; i++)
		kes_table_add_text(summary->tables.at[i], summary->timeline, out);
	kes_summary_add_recorder(summary, out);
	kes_summary_end_text(summary->timeline, &summary->notes, out);
	return kes_output_flush(output, err);
}

int kes_summary_write_json(const struct kes_summary *summary, struct kes_output *output,
			   struct kes_error *err)
{
	struct kes_json json = { .out = &output->text };
	kes_summary_begin_json(summary->timeline, &json);
	for (size_t i = 0; i < summary->tables.count; i++)
		KES_TRY(kes_table_json(summary->tables.at[i], summary->timeline, &json, output, err));
	kes_json_begin_object(&json, "recorder");
	kes_json_unsigned(&json, "file_bytes", kes_timeline_facts(summary->timeline)->file_bytes);
	kes_json_unsigned_if(&json, "cpu_ns", summary->recorder.is_known, summary->recorder.cpu_ns);
	if (summary->recorder.is_known)
		kes_json_percent(&json, "cpu_percent", summary->recorder.percent);
	else
		kes_json_null(&json, "cpu_percent");
	kes_json_end_object(&json);
	kes_summary_end_json(summary->timeline, &summary->notes, &json);
	return kes_output_flush(output, err);
}
