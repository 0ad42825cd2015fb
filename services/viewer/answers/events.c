#include "viewer/answers/events.h"

#include <inttypes.h>

#include "base/clock.h"
#include "render/report/record_text.h"
#include "render/report/syscalls.h"

enum {
	USUAL_COUNT = 100,
	COUNT_MAX = 10000,
	// How much further back each try looks for the records before a time.
	REACH_FACTOR = 16,
};

#define FIRST_REACH_NS (50 * KES_NS_PER_MS)

/* Gives the records between two times that pass a search. */
struct lister {
	struct kes_capture *capture;
	struct kes_reader_options reading;
	uint64_t origin;
	uint64_t first_shown;  // the time of --from, or 0
	const char *search;    // may be empty
	bool wants_only_logs;
	struct kes_filter *filter;  // of tasks and CPUs; may be null

	struct kes_reader *reader;
	uint64_t from, to;
	// Of the record at hand.
	const struct kes_record *record;
	const char *comm, *name;
	struct kes_buf text, scratch;
};

static void kes_auto_lister(struct lister *lister)
{
	kes_auto_reader(&lister->reader);
	kes_buf_free(&lister->text);
	kes_buf_free(&lister->scratch);
}

static int begin(struct lister *lister, uint64_t from, uint64_t to, struct kes_error *err)
{
	struct kes_reader_options options = lister->reading;
	options.from = lister->from = from;
	options.to = lister->to = to;
	options.wants_only_logs = lister->wants_only_logs;
	kes_auto_reader(&lister->reader);
	lister->reader = NULL;
	return kes_reader_open(lister->capture, &options, &lister->reader, err);
}

/* As in `report`, a system call is one line, at its exit. False for its other parts. */
static bool describe(struct lister *lister, const struct kes_record *record)
{
	const enum kes_call_part part = record->type == KES_RECORD_EVENT ? record->event.part : KES_PART_NONE;
	if (part && part < KES_PART_EXIT)
		return false;
	lister->record = record;
	lister->text.size = 0;
	if (record->type == KES_RECORD_GAP) {
		lister->comm = "";
		lister->name = "lost events";
		if (record->gap.count != KES_GAP_UNKNOWN)
			kes_buf_printf(&lister->text, "%s%" PRIu64,
				       record->gap.count == KES_GAP_EXACT ? "" : "about ", record->gap.lost);
		return true;
	}
	lister->comm = kes_record_has_task(record) ? kes_tasks_find(kes_reader_tasks(lister->reader),
								    record->pid, record->session_ns)
							     ->name
						   : record->kind->group;
	lister->name = part ? "syscall" : record->kind->name;
	if (part)
		kes_report_add_syscall(lister->reader, record->event.call, &lister->text);
	else
		kes_record_text(lister->capture, record, &lister->scratch, &lister->text);
	return true;
}

static bool is_found(struct lister *lister)
{
	return !lister->search[0] || strcasestr(lister->comm, lister->search) ||
	       strcasestr(lister->name, lister->search) ||
	       strcasestr(kes_buf_text(&lister->text), lister->search);
}

/* Returns 1 when the next record is at hand, or 0 at the end. */
static int next(struct lister *lister, struct kes_error *err)
{
	const struct kes_record *record;
	int result;
	while ((result = kes_reader_next(lister->reader, &record, err)) > 0 && record->time <= lister->to)
		if ((!lister->filter ||
		     kes_filter_shows(lister->filter, kes_reader_tasks(lister->reader), record)) &&
		    record->time >= lister->from &&
		    (!lister->wants_only_logs || kes_record_is_of_log(record)) && describe(lister, record) &&
		    is_found(lister))
			return 1;
	return result < 0 ? result : kes_buf_check(&lister->text, err);
}

static void add_event(const struct lister *lister, struct kes_json *json)
{
	const struct kes_record *record = lister->record;
	kes_json_begin_object(json, NULL);
	kes_json_page_time(json, "time", lister->origin, record->time);
	kes_json_unsigned_if(json, "cpu", record->cpu != KES_NO_CPU, record->cpu);
	kes_json_unsigned_if(json, "pid", record->type != KES_RECORD_GAP && kes_record_has_task(record),
			     record->pid);
	kes_json_text(json, "comm", lister->comm);
	kes_json_text(json, "name", lister->name);
	kes_json_str(json, "text", kes_buf_str(&lister->text));
	if (record->type == KES_RECORD_LOG)
		kes_json_text(json, "level", kes_log_level_name(record->log.level));
	else if (kes_record_is_of_log(record))
		kes_json_null(json, "level");
	kes_json_end_object(json);
}

/* Adds the array. Returns 1 if there are more records. */
static int add_events(struct lister *lister, uint64_t skip, uint64_t count, struct kes_json *json,
		      const char *key, struct kes_error *err)
{
	int result;
	kes_json_begin_array(json, key);
	for (uint64_t i = 0; (result = next(lister, err)) > 0 && (i < skip || i - skip < count); i++)
		if (i >= skip)
			add_event(lister, json);
	kes_json_end_array(json);
	return result;
}

int kes_page_events_json(struct kes_capture *capture, struct kes_reader_options reading,
			 struct kes_filter *filter, uint64_t origin, struct kes_json *json, const char *key,
			 struct kes_error *err)
{
	KES_AUTO(lister)
	struct lister lister = {
		.capture = capture, .reading = reading, .origin = origin, .search = "", .filter = filter
	};
	KES_TRY(begin(&lister, filter->from, filter->to, err));
	return add_events(&lister, 0, UINT64_MAX, json, key, err);
}

/*
 * A reader only goes forwards, so this counts the records of ever longer spans that end before @end, until
 * one has more than @wanted or is all that there is. It leaves the lister at the start of that span.
 */
static int count_before(struct lister *lister, uint64_t end, uint64_t wanted, uint64_t *count,
			struct kes_error *err)
{
	const uint64_t length = end - KES_MIN(end, lister->origin);
	for (uint64_t reach = FIRST_REACH_NS;;
	     reach = KES_MIN(reach, length / REACH_FACTOR + 1) * REACH_FACTOR) {
		const uint64_t from =
			reach < length && !lister->wants_only_logs ? end - reach : lister->first_shown;
		KES_TRY(begin(lister, from, end - 1, err));
		int result;
		for (*count = 0; (result = next(lister, err)) > 0;)
			++*count;
		KES_TRY(result);
		if (*count > wanted || from == lister->first_shown)
			return begin(lister, from, end - 1, err);
	}
}

int kes_answer_events(const struct kes_question *question, struct kes_readings *readings,
		      struct kes_json *json, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf search = { 0 };
	uint64_t count = USUAL_COUNT, skip = 0, logs = 0, before = 0, all = 0;
	KES_TRY(kes_query_text(question->query, "search", &search, err));
	KES_TRY(kes_query_number(question->query, "count", &count, err));
	KES_TRY(kes_query_number(question->query, "skip", &skip, err));
	KES_TRY(kes_query_number(question->query, "logs", &logs, err));
	KES_TRY(kes_query_number(question->query, "before", &before, err));
	count = KES_MIN(count, (uint64_t)COUNT_MAX);
	KES_TRY(kes_readings_open(readings, question->file, err));
	KES_AUTO(lister)
	struct lister lister = { .capture = readings->capture,
				 .reading = kes_readings_options(readings),
				 .origin = question->origin,
				 .first_shown = question->file->filter.from,
				 .search = kes_buf_text(&search),
				 .wants_only_logs = logs != 0 };
	if (before) {
		KES_TRY(count_before(&lister, KES_MAX(question->from, UINT64_C(1)), skip + count, &all, err));
		all -= KES_MIN(all, skip);
		count = KES_MIN(count, all);
		skip = all - count;
	} else {
		KES_TRY(begin(&lister, question->from, question->to, err));
	}
	kes_json_begin_object(json, NULL);
	const int has_later = add_events(&lister, skip, count, json, "events", err);
	KES_TRY(has_later);
	kes_json_bool(json, "has_more", before ? skip != 0 : has_later != 0);
	kes_json_end_object(json);
	return 0;
}
