#include "viewer/readings.h"

#include "analysis/caveats.h"

enum {
	USUAL_TOP = 8
};

static void drop_summary(struct kes_readings *readings)
{
	kes_auto_summary(&readings->summary);
	kes_auto_reader(&readings->summary_reader);
	kes_auto_filter(&readings->span);
	readings->summary = (struct kes_summary){ 0 };
	readings->summary_reader = NULL;
	readings->span = KES_FILTER_INIT;
}

static void drop_history(struct kes_readings *readings)
{
	KES_VEC_FREE(&readings->pasts.dead);
	kes_auto_history(&readings->history);
	kes_auto_timeline(&readings->past_timeline);
	kes_auto_reader(&readings->past_reader);
	kes_auto_filter(&readings->everything);
	readings->pasts = (struct kes_thread_pasts){ 0 };
	readings->history = NULL;
	readings->past_timeline = NULL;
	readings->past_reader = NULL;
	readings->everything = KES_FILTER_INIT;
}

void kes_readings_clear(struct kes_readings *readings)
{
	drop_summary(readings);
	drop_history(readings);
	kes_auto_capture(&readings->capture);
	readings->capture = NULL;
	readings->file = NULL;
}

int kes_readings_open(struct kes_readings *readings, const struct kes_viewed_file *file,
		      struct kes_error *err)
{
	if (readings->file == file && !kes_viewed_file_has_grown(file, readings->capture))
		return 0;
	kes_readings_clear(readings);
	KES_TRY(kes_viewed_file_open(file, false, &readings->capture, err));
	readings->file = file;
	return 0;
}

static void on_progress(void *context, uint64_t bytes)
{
	struct kes_readings *readings = context;
	const uint64_t all = kes_capture_facts(readings->capture)->file_bytes;
	readings->permille = bytes < all ? (uint32_t)(1000 * (double)bytes / (double)all) : 1000;
}

struct kes_reader_options kes_readings_options(struct kes_readings *readings)
{
	struct kes_reader_options options = KES_READER_OPTIONS_INIT;
	options.on_progress = on_progress;
	options.context = readings;
	options.is_stopped = &readings->is_stopped;
	return options;
}

int kes_summarize_for_page(struct kes_capture *capture, struct kes_reader_options reading,
			   const struct kes_filter *filter, size_t top, struct kes_reader **reader,
			   struct kes_summary *out, struct kes_error *err)
{
	// The tables count every call of a latency probe, whatever its --slower-than was.
	reading.overrides_threshold = true;
	reading.slower_than_ns = 0;
	KES_TRY(kes_timeline_open_reader(capture, filter, reading, reader, err));
	const struct kes_summary_options options = { .filter = filter, .top = top, .keeps_details = true };
	return kes_summarize(*reader, &options, out, err);
}

int kes_readings_summarize(struct kes_readings *readings, const struct kes_viewed_file *file, uint64_t from,
			   uint64_t to, size_t top, struct kes_error *err)
{
	const bool is_same = readings->summary_reader && readings->file == file &&
			     readings->span.from == from && readings->span.to == to &&
			     (!top || top == readings->top);
	// A file that grows is not read again for a span that it had whole.
	if (is_same && (kes_timeline_totals(readings->summary.timeline)->last_time == to ||
			!kes_viewed_file_has_grown(file, readings->capture)))
		return 0;
	KES_TRY(kes_readings_open(readings, file, err));
	drop_summary(readings);
	readings->span.from = from;
	readings->span.to = to;
	readings->top = top ? top : readings->top ? readings->top : USUAL_TOP;
	const int result =
		kes_summarize_for_page(readings->capture, kes_readings_options(readings), &readings->span,
				       readings->top, &readings->summary_reader, &readings->summary, err);
	if (result < 0)
		drop_summary(readings);
	// The timeline's words for that name flags, which the page has none of.
	return result == -ERANGE
		       ? kes_fail(err, result, "nothing was recorded within this span; select a longer one")
		       : result;
}

static int read_history(struct kes_readings *readings, struct kes_error *err)
{
	const struct kes_timeline_options wanted = { .filter = &readings->everything,
						     .wants_stacks = true,
						     .wants_wakers = true };
	KES_TRY(kes_timeline_open_reader(readings->capture, wanted.filter, kes_readings_options(readings),
					 &readings->past_reader, err));
	KES_TRY(kes_timeline_new(readings->past_reader, &wanted, &readings->past_timeline, err));
	KES_TRY(kes_history_new(readings->past_timeline, &readings->history, err));
	kes_thread_pasts_watch(&readings->pasts, readings->history);
	KES_TRY(kes_timeline_run(readings->past_timeline, err));
	KES_TRY(kes_history_check(readings->history, err));
	return readings->pasts.failed ? kes_fail_memory(err)
				      : kes_require_switches(readings->past_timeline, err);
}

int kes_readings_follow_threads(struct kes_readings *readings, const struct kes_viewed_file *file,
				struct kes_error *err)
{
	KES_TRY(kes_readings_open(readings, file, err));
	const int result = readings->past_reader ? 0 : read_history(readings, err);
	if (result < 0)
		drop_history(readings);
	return result;
}
