#include "viewer/export.h"

#include <inttypes.h>
#include <limits.h>
#include <zlib.h>

#include "render/export/weights.h"
#include "viewer/answers/events.h"
#include "viewer/answers/flame.h"
#include "viewer/answers/summary.h"
#include "viewer/page.h"
#include "viewer/state.h"

enum {
	TOP_ROWS = 50,
	GZIP_WINDOW = 16 + MAX_WBITS,
};

static int refuse_size(const struct kes_timeline *timeline, struct kes_error *err)
{
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	return kes_fail(err, -E2BIG,
			"it has %" PRIu64
			" records from %.6f to %.6f, and one page holds up to %u. Choose a span "
			"with --from and --to; `kestrace view` opens any size",
			kes_timeline_findings(timeline)->records, (double)totals->first_time / 1e9,
			(double)totals->last_time / 1e9, KES_EXPORTED_RECORDS_MAX);
}

static int add_flames(const struct kes_profile *profile, struct kes_json *json, struct kes_error *err)
{
	kes_json_begin_object(json, "flames");
	for (enum kes_weight weight = 0; weight < KES_WEIGHT_COUNT; weight++)
		if (kes_profile_total(profile, weight))
			KES_TRY(kes_page_flame_json(profile, weight, json, kes_weight_words[weight].key,
						    err));
	kes_json_end_object(json);
	return 0;
}

/* An Exported. */
static int add_answers(struct kes_export *job, struct kes_index *index, const struct kes_summary *summary,
		       struct kes_json *json, struct kes_error *err)
{
	struct kes_shown_capture shown = { .file.path = job->path, .index = index };
	const uint64_t origin = kes_index_origin(index);
	kes_json_begin_object(json, NULL);
	KES_TRY(kes_state_json((struct kes_shown_capture *[]){ &shown }, 1, NULL, false, json, "state", err));
	kes_json_begin_array(json, "captures");
	kes_json_begin_object(json, NULL);
	KES_TRY(kes_index_tracks_json(index, json, "tracks", err));
	KES_TRY(kes_index_items_json(index, &(struct kes_index_window){ .to = UINT64_MAX }, json, "items",
				     err));
	KES_TRY(kes_index_stacks_json(index, NULL, 0, json, "stacks", err));
	kes_page_summary_json(summary, origin, json, "summary");
	KES_TRY(add_flames(summary->profile, json, err));
	KES_TRY(kes_page_events_json(job->capture, job->reading, job->filter, origin, json, "events", err));
	kes_json_end_object(json);
	kes_json_end_array(json);
	kes_json_end_object(json);
	return kes_buf_check(json->out, err);
}

static int gzip(const struct kes_buf *text, struct kes_buf *out, struct kes_error *err)
{
	z_stream stream = { .next_in = text->data, .avail_in = (uInt)text->size };
	if (text->size > INT_MAX || deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
						 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return kes_fail_memory(err);
	stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
	stream.next_out = kes_buf_reserve(out, stream.avail_out);
	const int result = deflate(&stream, Z_FINISH);
	out->size += stream.total_out;
	deflateEnd(&stream);
	return result == Z_STREAM_END ? 0 : kes_fail_memory(err);
}

static int write_page(struct kes_export *job, const struct kes_buf *answers, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf packed = { 0 };
	struct kes_token nonce;
	KES_TRY(gzip(answers, &packed, err));
	KES_TRY(kes_token_make(&nonce, err));
	kes_page_add(&job->output->text, nonce.text, kes_buf_str(&packed));
	return kes_output_flush(job->output, err);
}

int kes_export_page(struct kes_export *job, struct kes_error *err)
{
	KES_TRY(kes_export_check_times(job->capture, err));
	KES_AUTO(reader) struct kes_reader *tables_reader = NULL;
	KES_AUTO(summary) struct kes_summary summary = { 0 };
	KES_TRY(kes_summarize_for_page(job->capture, job->reading, job->filter, TOP_ROWS, &tables_reader,
				       &summary, err));
	if (kes_timeline_findings(summary.timeline)->records > KES_EXPORTED_RECORDS_MAX)
		return refuse_size(summary.timeline, err);

	KES_AUTO(index) struct kes_index *index = NULL;
	KES_TRY(kes_timeline_open_reader(job->capture, job->filter, job->reading, &job->reader, err));
	KES_TRY(kes_index_new(job->reader, job->filter, &index, err));
	for (int has_more = 1; has_more;)
		KES_TRY(has_more = kes_index_advance(index, err));
	KES_AUTO(buf) struct kes_buf answers = { 0 };
	KES_TRY(add_answers(job, index, &summary, &(struct kes_json){ .out = &answers }, err));
	return write_page(job, &answers, err);
}
