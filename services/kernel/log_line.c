#include "kernel/log_line.h"

#include <strings.h>

#include "base/clock.h"
#include "base/scope.h"

enum {
	// A level follows at most a date, a time, a thread and a name.
	LEVEL_WITHIN_BYTES = 64,
	// Some reports have no last line. A slow console takes seconds to print one.
	REPORT_LINES_MOST = 500,
	REPORT_SECONDS_MOST = 5,
};

const char *kes_log_level_name(enum kes_log_level level)
{
	static const char *const names[] = { "emerg",   "alert",  "crit", "err",
					     "warning", "notice", "info", "debug" };
	return (size_t)level < KES_COUNT(names) ? names[level] : NULL;
}

static bool is_in_any_case(struct kes_str word, const char *name)
{
	return word.size == strlen(name) && strncasecmp(word.at, name, word.size) == 0;
}

enum kes_log_level kes_log_level_named(struct kes_str word)
{
	static const struct {
		const char *name;
		enum kes_log_level level;
	} others[] = { { "panic", KES_LEVEL_EMERG },
		       { "fatal", KES_LEVEL_CRIT },
		       { "critical", KES_LEVEL_CRIT },
		       { "error", KES_LEVEL_ERR },
		       { "warn", KES_LEVEL_WARNING } };
	for (enum kes_log_level level = 0; level < KES_LEVEL_UNKNOWN; level++)
		if (is_in_any_case(word, kes_log_level_name(level)))
			return level;
	for (size_t i = 0; i < KES_COUNT(others); i++)
		if (is_in_any_case(word, others[i].name))
			return others[i].level;
	return KES_LEVEL_UNKNOWN;
}

static bool is_one_of(struct kes_str text, size_t at, const char *characters)
{
	return at < text.size && text.at[at] && strchr(characters, text.at[at]);
}

/* In logfmt or JSON, with or without quotes and spaces. */
static bool follows_level_key(struct kes_str before)
{
	bool has_sign = false;
	for (; before.size && is_one_of(before, before.size - 1, "\" =:"); before.size--)
		has_sign |= is_one_of(before, before.size - 1, "=:");
	return has_sign && kes_str_ends(before, "level");
}

/* In a sentence such as "no error found", the word is no level. */
static bool is_set_off(struct kes_str message, size_t start, size_t end)
{
	const struct kes_str before = { message.at, start };
	bool is_capitals = true;
	for (size_t i = start; i < end; i++)
		is_capitals &= message.at[i] <= 'Z';
	return (is_capitals && !is_one_of(message, end, "=.") && !kes_str_ends(before, "/")) ||
	       (is_one_of(message, end, ":") &&
		(!start || kes_str_ends(before, ": ") || kes_str_ends(before, "] "))) ||
	       (start && is_one_of(message, start - 1, "[<") && is_one_of(message, end, "]>")) ||
	       follows_level_key(before);
}

enum kes_log_level kes_log_level_stated(struct kes_str message)
{
	if (is_one_of(message, 0, "<") && is_one_of(message, 1, "01234567") && is_one_of(message, 2, ">"))
		return (enum kes_log_level)(message.at[1] - '0');
	for (size_t start = 0; start < KES_MIN(message.size, (size_t)LEVEL_WITHIN_BYTES); start++) {
		// A colour's code ends with a letter, which is no part of the word after it.
		if (kes_str_starts(kes_str_skip(message, start), "\033[")) {
			for (start += 2; is_one_of(message, start, "0123456789;");)
				start++;
			continue;
		}
		size_t end = start;
		while (end < message.size && kes_is_word(message.at[end]))
			end++;
		if (end - start >= strlen("err") && is_set_off(message, start, end)) {
			const enum kes_log_level level =
				kes_log_level_named((struct kes_str){ message.at + start, end - start });
			if (level != KES_LEVEL_UNKNOWN)
				return level;
		}
		start = end;
	}
	return KES_LEVEL_UNKNOWN;
}

struct kes_str kes_log_without_stamps(struct kes_str line)
{
	while (is_one_of(line, 0, "<[")) {
		size_t end = 1;
		while (is_one_of(line, end, "0123456789. TC"))
			end++;
		if (!is_one_of(line, end, ">]") || !kes_is_digit(line.at[end - 1]))
			break;
		line = kes_str_skip(line, end + 1);
		kes_str_eat(&line, " ");
	}
	return line;
}

static enum kes_report_kind kind_begun_by(struct kes_str message)
{
	static const struct {
		const char *start;
		enum kes_report_kind kind;
	} starts[] = {
		{ "WARNING: ", KES_REPORT_WARNING },
		{ "INFO: task ", KES_REPORT_WARNING },
		{ "INFO: rcu_", KES_REPORT_WARNING },
		{ "rcu: INFO: ", KES_REPORT_WARNING },
		{ "UBSAN: ", KES_REPORT_WARNING },
		{ "BUG: ", KES_REPORT_OOPS },
		{ "watchdog: BUG: ", KES_REPORT_OOPS },
		{ "kernel BUG at ", KES_REPORT_OOPS },
		{ "Kernel BUG", KES_REPORT_OOPS },
		{ "Unable to handle kernel ", KES_REPORT_OOPS },
		{ "Unhandled fault", KES_REPORT_OOPS },
		{ "Internal error: ", KES_REPORT_OOPS },
		{ "Oops", KES_REPORT_OOPS },
		{ "general protection fault", KES_REPORT_OOPS },
		{ "divide error: ", KES_REPORT_OOPS },
		{ "invalid opcode: ", KES_REPORT_OOPS },
		{ "SError Interrupt on CPU", KES_REPORT_OOPS },
		{ "Kernel panic - ", KES_REPORT_OOPS },
	};
	for (size_t i = 0; i < KES_COUNT(starts); i++)
		if (kes_str_starts(message, starts[i].start))
			return starts[i].kind;
	if (kes_str_starts(message, "CPU ") && kes_str_find(message, " Unable to handle kernel ", NULL))
		return KES_REPORT_OOPS;
	return kes_str_find(message, " invoked oom-killer: ", NULL) ? KES_REPORT_WARNING : KES_REPORT_NONE;
}

bool kes_log_is_beside_reports(enum kes_log_level level, struct kes_str message)
{
	return (level == KES_LEVEL_INFO || level == KES_LEVEL_DEBUG) && !kes_str_find(message, "+0x", NULL);
}

enum kes_report_kind kes_report_tracker_take(struct kes_report_tracker *tracker, struct kes_str message,
					     uint64_t time_ns)
{
	if (tracker->has_ended || tracker->lines >= REPORT_LINES_MOST ||
	    time_ns > tracker->from_ns + REPORT_SECONDS_MOST * KES_NS_PER_S)
		*tracker = (struct kes_report_tracker){ 0 };
	// An oops announces itself several times before its backtrace.
	const enum kes_report_kind kind = kind_begun_by(message);
	tracker->has_begun =
		kind && (kind > tracker->kind || tracker->has_trace || kind == KES_REPORT_WARNING);
	if (tracker->has_begun)
		*tracker = (struct kes_report_tracker){ .kind = kind, .has_begun = true, .from_ns = time_ns };
	if (!tracker->kind)
		return KES_REPORT_NONE;
	tracker->lines++;
	tracker->has_trace |= kes_str_find(message, "+0x", NULL);
	tracker->has_ended = kes_str_starts(message, "---[ end ");
	return tracker->kind;
}

static bool is_line_end(char c)
{
	return c == '\n' || c == '\r';
}

bool kes_line_splitter_next(struct kes_line_splitter *splitter, struct kes_str *rest, struct kes_str *line)
{
	struct kes_buf *begun = &splitter->begun;
	if (splitter->was_given)
		begun->size = 0;
	// A writer that keeps its position in a truncated file leaves a run of zeros.
	while (!begun->size && rest->size && (!rest->at[0] || is_line_end(rest->at[0])))
		*rest = kes_str_skip(*rest, 1);
	const size_t most = KES_MIN(rest->size, KES_LOG_LINE_MAX - begun->size);
	size_t size = 0;
	while (size < most && !is_line_end(rest->at[size]))
		size++;
	kes_buf_add(begun, rest->at, size);
	*rest = kes_str_skip(*rest, size);
	*line = kes_buf_str(begun);
	return splitter->was_given = rest->size != 0;
}

bool kes_line_splitter_take_rest(struct kes_line_splitter *splitter, struct kes_str *line)
{
	if (splitter->was_given || !splitter->begun.size)
		return false;
	*line = kes_buf_str(&splitter->begun);
	return splitter->was_given = true;
}
