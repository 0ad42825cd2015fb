#include "ftrace/resets/panic_log.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/scope.h"

#define HEADING "Dumping ftrace buffer:"
#define RULE "---------------------------------"

enum {
	// An event's task, CPU, flags and time end within so many bytes.
	COLUMNS_MAX = 56,
	LINES_BACK_MAX = 64,
	PAIR_SPREAD_MAX_US = 1000000,
	NS_PER_US = 1000,
	US_PER_S = 1000000,
};

static void kes_auto_lines(struct kes_panic_lines *lines)
{
	KES_VEC_FREE(lines);
}

bool kes_panic_log_has_dump(struct kes_str record)
{
	return kes_str_find(record, "] " RULE "\n", NULL) || kes_str_find(record, ">" RULE "\n", NULL);
}

/* "<4>[   12.345678][  T123] text". Either pair of brackets may be absent. False for the record's heading. */
static bool parse_line(struct kes_str text, struct kes_panic_line *out)
{
	uint64_t level, seconds, microseconds;
	if (!kes_str_eat(&text, "<") || !kes_str_to_u64(kes_str_cut(&text, '>'), 10, &level))
		return false;
	*out = (struct kes_panic_line){ .level = (enum kes_log_level)(level & 7),
					.is_time_approximate = true };
	struct kes_str rest = text;
	if (kes_str_eat(&rest, "[") && kes_str_to_u64(kes_str_trim(kes_str_cut(&rest, '.')), 10, &seconds) &&
	    seconds <= UINT32_MAX && kes_str_to_u64(kes_str_cut(&rest, ']'), 10, &microseconds) &&
	    microseconds < US_PER_S) {
		out->time_ns = seconds * KES_NS_PER_S + microseconds * NS_PER_US;
		out->is_time_approximate = false;
		if (kes_str_starts(rest, "["))
			kes_str_cut(&rest, ']');
		kes_str_eat(&rest, " ");
		text = rest;
	}
	out->text = text;
	return true;
}

/* An event's line has such as " 1234us+: ". *@digits views that number. */
static bool find_event_time(struct kes_str line, struct kes_str *digits, uint64_t *time_us)
{
	for (size_t i = 1; i < COLUMNS_MAX && i + 3 < line.size; i++) {
		const struct kes_str rest = kes_str_skip(line, i);
		if (!kes_is_digit(line.at[i - 1]) || !kes_str_starts(rest, "us") ||
		    (rest.at[2] != ':' && rest.at[3] != ':'))
			continue;
		size_t start = i;
		while (start && kes_is_digit(line.at[start - 1]))
			start--;
		*digits = (struct kes_str){ line.at + start, i - start };
		return kes_str_to_u64(*digits, 10, time_us) && *time_us < UINT64_C(1) << 52;
	}
	return false;
}

/* @digits is the line's time. */
static bool find_printed(struct kes_str line, struct kes_str digits, struct kes_str *message)
{
	*message = kes_str_skip(line, (size_t)(digits.at - line.at) + digits.size);
	kes_str_cut(message, ':');
	return kes_str_eat(message, " console: ");
}

/* function_graph starts a line with such as "4.535492 |", which is on the log's clock. */
static bool find_graph_time(struct kes_str line, uint64_t *time_ns)
{
	struct kes_str time = kes_str_word(&line);
	uint64_t seconds, microseconds;
	if (!kes_str_is(kes_str_word(&line), "|") || !kes_str_to_u64(kes_str_cut(&time, '.'), 10, &seconds) ||
	    seconds > UINT32_MAX || !kes_str_to_u64(time, 10, &microseconds) || microseconds >= US_PER_S)
		return false;
	*time_ns = seconds * KES_NS_PER_S + microseconds * NS_PER_US;
	return true;
}

/* Moves the lines before a closing rule out of @log, as far back as the rule that opened the dump. */
static int take_dump(struct kes_panic_log *log, size_t from, struct kes_panic_lines *dump,
		     struct kes_error *err)
{
	size_t kept = from;
	dump->count = 0;
	for (size_t i = from; i < log->lines.count; i++) {
		// Another CPU may print meanwhile, but hardly at this level.
		if (log->lines.at[i].level != KES_LEVEL_EMERG)
			log->lines.at[kept++] = log->lines.at[i];
		else if (!KES_VEC_PUSH(dump, log->lines.at[i]))
			return kes_fail_memory(err);
	}
	log->lines.count = kept;
	return 0;
}

/* *@before is how many of the log's lines precede the dump. */
static int split(struct kes_str record, struct kes_panic_log *log, struct kes_panic_lines *dump,
		 size_t *before, struct kes_error *err)
{
	bool is_open = false, has_heading = false, has_rule = false;
	size_t opened_at = 0;
	for (struct kes_panic_line line; record.size;) {
		if (!parse_line(kes_str_cut(&record, '\n'), &line))
			continue;
		if (line.level != KES_LEVEL_EMERG || !kes_str_is(line.text, RULE)) {
			has_heading |= kes_str_is(line.text, HEADING);
			if (!KES_VEC_PUSH(&log->lines, line))
				return kes_fail_memory(err);
			continue;
		}
		if (is_open || (!has_heading && !has_rule && log->lines.count)) {
			log->lacks_start = !is_open;
			*before = opened_at;
			KES_TRY(take_dump(log, opened_at, dump, err));
			is_open = false;
		} else {
			is_open = true;
			opened_at = log->lines.count;
		}
		has_rule = true;
	}
	return 0;
}

static bool is_line(const struct kes_panic_line *line, struct kes_str message)
{
	return !line->is_time_approximate && kes_str_trim(message).size &&
	       kes_str_equal(kes_str_trim(line->text), kes_str_trim(message));
}

/*
 * The event printk/console has the text of a line of the log, and comes just after its stamp. So of the last
 * such pairs, the one with the largest difference is the nearest.
 */
static bool find_shift_us(const struct kes_panic_log *log, size_t before, const struct kes_panic_lines *dump,
			  uint64_t *shift_us)
{
	struct kes_str digits, message;
	uint64_t time_us;
	size_t left = before, pairs = 0;
	*shift_us = 0;
	for (size_t i = dump->count; i-- > 0 && left;) {
		if (!find_event_time(dump->at[i].text, &digits, &time_us) ||
		    !find_printed(dump->at[i].text, digits, &message))
			continue;
		// An oops stops the tracing and then prints more, and a line may be printed in several parts.
		size_t back = 1;
		while (back <= KES_MIN(left, (size_t)LINES_BACK_MAX) &&
		       !is_line(&log->lines.at[left - back], message))
			back++;
		if (back > KES_MIN(left, (size_t)LINES_BACK_MAX))
			continue;
		left -= back;
		const uint64_t line_us = log->lines.at[left].time_ns / NS_PER_US;
		const uint64_t difference_us = line_us - KES_MIN(line_us, time_us);
		// One that is far off is another line with the same text.
		if (!pairs || difference_us < *shift_us + PAIR_SPREAD_MAX_US)
			*shift_us = KES_MAX(*shift_us, difference_us);
		pairs++;
	}
	if (pairs)
		return true;
	uint64_t last_us = 0;
	for (size_t i = 0; i < dump->count; i++)
		if (find_event_time(dump->at[i].text, &digits, &time_us))
			last_us = time_us;
	const uint64_t start_us =
		(before ? log->lines.at[before - 1].time_ns : dump->at[0].time_ns) / NS_PER_US;
	*shift_us = start_us - KES_MIN(start_us, last_us);
	return false;
}

static int write_dump(struct kes_panic_log *log, const struct kes_panic_lines *dump, uint64_t shift_us,
		      struct kes_error *err)
{
	bool follows_loss = true;
	kes_buf_add_text(&log->dump, HEADING "\n" RULE "\n");
	for (size_t i = 0; i < dump->count; i++) {
		struct kes_str text = dump->at[i].text, digits;
		uint64_t time_us;
		follows_loss |= kes_str_starts(text, "CPU:") && kes_str_find(text, "[LOST ", NULL);
		const bool is_graphs = find_graph_time(text, &log->last_event_ns);
		const bool is_event = !is_graphs && find_event_time(text, &digits, &time_us);
		log->is_aligned |= is_graphs;
		if (is_event) {
			const size_t start = (size_t)(digits.at - text.at);
			kes_buf_add(&log->dump, text.at, start);
			kes_buf_add_decimal(&log->dump, time_us + shift_us, 0, ' ');
			log->last_event_ns = (time_us + shift_us) * NS_PER_US;
			struct kes_panic_line printed = { .time_ns = log->last_event_ns };
			if (find_printed(text, digits, &printed.text) &&
			    !KES_VEC_PUSH(&log->printed, printed))
				return kes_fail_memory(err);
			text = kes_str_skip(text, start + digits.size);
		}
		if (is_event || is_graphs) {
			log->whole_since_ns = follows_loss ? log->last_event_ns : log->whole_since_ns;
			follows_loss = false;
		}
		kes_buf_add_str(&log->dump, text);
		kes_buf_add_char(&log->dump, '\n');
	}
	kes_buf_add_text(&log->dump, RULE "\n");
	return kes_buf_check(&log->dump, err);
}

int kes_panic_log_parse(struct kes_str record, struct kes_panic_log *out, struct kes_error *err)
{
	KES_AUTO(lines) struct kes_panic_lines dump = { 0 };
	size_t before = 0;
	KES_TRY(split(record, out, &dump, &before, err));
	if (!dump.count)
		return 0;
	uint64_t shift_us;
	out->is_aligned = find_shift_us(out, before, &dump, &shift_us);
	return write_dump(out, &dump, shift_us, err);
}

void kes_auto_panic_log(struct kes_panic_log *log)
{
	KES_VEC_FREE(&log->lines);
	KES_VEC_FREE(&log->printed);
	kes_buf_free(&log->dump);
}
