#include "ftrace/resets/last_log.h"

#include "base/clock.h"
#include "base/scope.h"

#define PANIC "Kernel panic - not syncing"
/* An event comes at most so long after its line's stamp. */
#define EVENT_DELAY_NS KES_NS_PER_MS

int kes_last_log_add_event(struct kes_last_log *log, uint64_t time_ns, struct kes_str text,
			   struct kes_error *err)
{
	if (!text.size)
		return 0;
	text.at = kes_pool_copy(&log->texts, text.at, text.size);
	const struct kes_printed_text printed = { time_ns, log->printed.count, text };
	return text.at && KES_VEC_PUSH(&log->printed, printed) ? 0 : kes_fail_memory(err);
}

static int by_time(const void *left, const void *right)
{
	const struct kes_printed_text *a = left, *b = right;
	return a->time_ns != b->time_ns ? KES_COMPARE(a->time_ns, b->time_ns)
					: KES_COMPARE(a->number, b->number);
}

static bool was_printed(const struct kes_last_log *log, const struct kes_panic_line *line)
{
	const struct kes_printed_text *all = log->printed.at;
	size_t i = KES_VEC_COUNT_LEADING(&log->printed, at, all[at].time_ns < line->time_ns);
	for (; i < log->printed.count && all[i].time_ns < line->time_ns + EVENT_DELAY_NS; i++)
		if (kes_str_equal(kes_str_trim(all[i].text), kes_str_trim(line->text)))
			return true;
	return false;
}

/* A later boot may have panicked before it recorded anything, and pstore's records do not name their boot. */
static void judge(struct kes_last_log *log, const struct kes_panic_lines *lines, struct kes_ring_outline ring)
{
	if (ring.is_in_record || !lines->count)
		return;
	for (size_t i = 0; i < lines->count; i++)
		if (!lines->at[i].is_time_approximate && was_printed(log, &lines->at[i]))
			return;
	const struct kes_panic_line *last = &lines->at[lines->count - 1];
	const bool is_too_early = !last->is_time_approximate && last->time_ns < ring.whole_since_ns;
	log->verdict = ring.has_every_line || is_too_early ? KES_PSTORE_LEFT_OUT : KES_PSTORE_UNPROVEN;
}

static int add_line(struct kes_last_log *log, struct kes_panic_line line, struct kes_error *err)
{
	if (!log->panic.size && kes_str_starts(line.text, PANIC))
		log->panic = line.text;
	if (log->lines.count)
		line.time_ns = KES_MAX(line.time_ns, log->lines.at[log->lines.count - 1].time_ns);
	return KES_VEC_PUSH(&log->lines, line) ? 0 : kes_fail_memory(err);
}

static int add_printed(struct kes_last_log *log, uint64_t from_ns, uint64_t until_ns, struct kes_error *err)
{
	for (size_t i = 0; i < log->printed.count; i++) {
		struct kes_panic_line line = { .time_ns = log->printed.at[i].time_ns,
					       .level = KES_LEVEL_UNKNOWN };
		for (struct kes_str rest = log->printed.at[i].text;
		     rest.size && line.time_ns >= from_ns && line.time_ns < until_ns;) {
			line.text = kes_str_cut(&rest, '\n');
			KES_TRY(add_line(log, line, err));
		}
	}
	return 0;
}

int kes_last_log_merge(struct kes_last_log *log, const struct kes_panic_log *record,
		       struct kes_ring_outline ring, struct kes_error *err)
{
	for (size_t i = 0; ring.is_in_record && i < record->printed.count; i++)
		KES_TRY(kes_last_log_add_event(log, record->printed.at[i].time_ns, record->printed.at[i].text,
					       err));
	KES_VEC_SORT(&log->printed, by_time);
	const struct kes_panic_lines *lines = &record->lines;
	judge(log, lines, ring);
	if (!lines->count || log->verdict == KES_PSTORE_LEFT_OUT)
		return add_printed(log, 0, UINT64_MAX, err);
	// Without stamps, nothing tells which of the events the record has too.
	const bool has_stamps = !lines->at[0].is_time_approximate;
	if (has_stamps || record->lacks_start)
		KES_TRY(add_printed(log, 0, has_stamps ? lines->at[0].time_ns : UINT64_MAX, err));
	for (size_t i = 0; i < lines->count; i++) {
		struct kes_panic_line line = lines->at[i];
		line.time_ns = line.is_time_approximate ? ring.last_event_ns : line.time_ns;
		KES_TRY(add_line(log, line, err));
	}
	// The kernel may have survived an oops.
	return add_printed(log, log->lines.at[log->lines.count - 1].time_ns + EVENT_DELAY_NS, UINT64_MAX,
			   err);
}

void kes_auto_last_log(struct kes_last_log *log)
{
	KES_VEC_FREE(&log->printed);
	KES_VEC_FREE(&log->lines);
	kes_pool_free(&log->texts);
}
