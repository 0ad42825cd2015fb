#include "analysis/live/intervals.h"

#include "analysis/live/snapshot.h"

/* A timeline, and the times that it takes as its window. */
struct follower {
	struct kes_filter filter;
	struct kes_summary summary;
	struct kes_buf text;
};

struct kes_intervals {
	struct kes_intervals_options options;
	struct kes_reader *reader;
	const struct kes_facts *facts;
	struct follower last, all;
	uint64_t from, to;  // of the interval at hand, both inclusive. The first is 0 until that is known
	bool has_ended;
};

int kes_intervals_new(struct kes_reader *reader, const struct kes_intervals_options *options,
		      struct kes_intervals **out, struct kes_error *err)
{
	KES_AUTO(intervals) struct kes_intervals *intervals = malloc(sizeof(*intervals));
	if (!intervals)
		return kes_fail_memory(err);
	*intervals = (struct kes_intervals){ .options = *options,
					     .reader = reader,
					     .facts = kes_capture_facts(kes_reader_capture(reader)),
					     .last.filter = { .from = UINT64_MAX, .to = UINT64_MAX },
					     .all.filter = KES_FILTER_INIT };
	KES_TRY(kes_summary_open(&intervals->last.summary, reader, &intervals->last.filter, err));
	KES_TRY(kes_summary_open(&intervals->all.summary, reader, &intervals->all.filter, err));
	*out = KES_TAKE(intervals);
	return 0;
}

static void free_follower(struct follower *follower)
{
	kes_auto_summary(&follower->summary);
	kes_auto_filter(&follower->filter);
	kes_buf_free(&follower->text);
}

void kes_intervals_free(struct kes_intervals *intervals)
{
	free_follower(&intervals->last);
	free_follower(&intervals->all);
	free(intervals);
}

static int start_analyses(const struct kes_intervals *intervals, struct follower *follower,
			  struct kes_error *err)
{
	const struct kes_summary_options options = { .filter = &follower->filter,
						     .top = intervals->options.top,
						     .keeps_all_rows = intervals->options.keeps_all_rows };
	return kes_summary_start(&follower->summary, &options, err);
}

/* In a snapshot. It reads on past the window, because a gap that began within it has the time of its end. */
static int sum_up(struct kes_intervals *intervals, struct follower *follower, int fd, struct kes_error *err)
{
	// The original goes through the same records, and warns of the same debug files.
	kes_capture_resolver(kes_reader_capture(intervals->reader))->files.search.log = NULL;
	follower->filter.to = intervals->to;
	kes_reader_want_times(intervals->reader, follower->filter.from, follower->filter.to);
	kes_reader_set_limit(intervals->reader, UINT64_MAX);
	KES_TRY(kes_timeline_run(follower->summary.timeline, err));
	if (!kes_timeline_is_finished(follower->summary.timeline))
		KES_TRY(kes_timeline_finish(follower->summary.timeline, err));
	KES_TRY(kes_summary_finish(&follower->summary, err));
	return intervals->options.write(intervals->options.context, &follower->summary, fd, err);
}

static int sum_up_last(void *context, int fd, struct kes_error *err)
{
	struct kes_intervals *intervals = context;
	intervals->last.filter.from = intervals->from;
	KES_TRY(start_analyses(intervals, &intervals->last, err));
	return sum_up(intervals, &intervals->last, fd, err);
}

static int sum_up_all(void *context, int fd, struct kes_error *err)
{
	struct kes_intervals *intervals = context;
	return sum_up(intervals, &intervals->all, fd, err);
}

/*
 * The timeline of all is given the records even if its summary is not wanted. It names their stacks, so the
 * debug files are open, and their caches filled, for every later snapshot.
 */
static int read_until(struct kes_intervals *intervals, uint64_t time, struct kes_error *err)
{
	kes_reader_want_times(intervals->reader, 0, time);
	kes_reader_set_limit(intervals->reader, time);
	const struct kes_record *record;
	int result;
	while ((result = kes_reader_next(intervals->reader, &record, err)) > 0) {
		KES_TRY(kes_timeline_take(intervals->last.summary.timeline, record, err));
		KES_TRY(kes_timeline_take(intervals->all.summary.timeline, record, err));
	}
	return result;
}

static uint64_t complete_until(const struct kes_intervals *intervals)
{
	const struct kes_facts *facts = intervals->facts;
	const uint64_t time = kes_reader_complete_until(intervals->reader);
	if (!facts->end_ns)
		return time;
	const uint64_t end = kes_facts_record_time(facts, facts->end_ns);
	return kes_reader_has_all(intervals->reader) ? end : KES_MIN(time, end);
}

/* What is older than the session, as a log's first lines and a boot's events are, is in no interval. */
static int find_start(struct kes_intervals *intervals, struct kes_error *err)
{
	const Kestrace__SessionBegin *session = intervals->facts->session;
	const uint64_t enabled = kes_facts_record_time(
		intervals->facts, session && session->clocks ? session->clocks->session_ns : 0);
	const uint64_t complete = complete_until(intervals);
	if (complete <= enabled && !kes_reader_has_all(intervals->reader))
		return 0;
	if (intervals->options.wants_all)
		KES_TRY(start_analyses(intervals, &intervals->all, err));
	KES_TRY(read_until(intervals, enabled, err));
	intervals->from = KES_MIN(kes_reader_next_time(intervals->reader), KES_MAX(complete, enabled) + 1);
	return 0;
}

/* An interval in which the device is suspended lasts until it has resumed. */
static uint64_t end_of_interval(const struct kes_intervals *intervals, uint64_t from)
{
	const struct kes_facts *facts = intervals->facts;
	const uint64_t to = from + intervals->options.interval_ns;
	for (size_t i = facts->suspends.count; i--;) {
		const struct kes_suspend *suspend = &facts->suspends.at[i];
		if (kes_facts_record_time(facts, suspend->from_ns) <= to)
			return KES_MAX(to, kes_facts_record_time(facts, suspend->to_ns));
	}
	return to;
}

static int take_interval(struct kes_intervals *intervals, bool has_length, struct kes_error *err)
{
	const struct kes_intervals_options *options = &intervals->options;
	intervals->last.text.size = 0;
	if (options->wants_last && has_length)
		KES_TRY(kes_snapshot(sum_up_last, intervals, &intervals->last.text, err));
	KES_TRY(read_until(intervals, intervals->to, err));
	if (options->wants_all)
		KES_TRY(kes_snapshot(sum_up_all, intervals, &intervals->all.text, err));
	return options->on_summaries(options->context, kes_buf_str(&intervals->last.text),
				     kes_buf_str(&intervals->all.text), err);
}

int kes_intervals_advance(struct kes_intervals *intervals, struct kes_error *err)
{
	if (!intervals->from)
		KES_TRY(find_start(intervals, err));
	if (!intervals->from || intervals->has_ended)
		return 0;
	const uint64_t complete = complete_until(intervals);
	for (; (intervals->to = end_of_interval(intervals, intervals->from)) <= complete;
	     intervals->from = intervals->to + 1) {
		if (intervals->options.wants_only_newest &&
		    end_of_interval(intervals, intervals->to + 1) <= complete)
			KES_TRY(read_until(intervals, intervals->to, err));
		else
			KES_TRY(take_interval(intervals, true, err));
	}
	if (!kes_reader_has_all(intervals->reader))
		return 0;
	intervals->has_ended = true;
	intervals->to = UINT64_MAX;
	return take_interval(
		intervals,
		intervals->from < complete || kes_reader_next_time(intervals->reader) != UINT64_MAX, err);
}
