/* What the text of a log's line says: its level, and whether it is part of an oops or a warning. */
#pragma once

#include "base/buf.h"

/** As syslog numbers them. */
enum kes_log_level {
	KES_LEVEL_EMERG,
	KES_LEVEL_ALERT,
	KES_LEVEL_CRIT,
	KES_LEVEL_ERR,
	KES_LEVEL_WARNING,
	KES_LEVEL_NOTICE,
	KES_LEVEL_INFO,
	KES_LEVEL_DEBUG,
	KES_LEVEL_UNKNOWN,
};

/** Such as "err". Null for KES_LEVEL_UNKNOWN. */
const char *kes_log_level_name(enum kes_log_level level);

/** The level that a word such as "err", "ERROR" or "warn" names. */
enum kes_log_level kes_log_level_named(struct kes_str word);

/** The level that a program's line states near its start: "<3>", "ERROR", "[warn]", "error:" or "level=info".
 */
enum kes_log_level kes_log_level_stated(struct kes_str message);

/** A console's line without its "<3>", "[  1.234567]" and "[ T12]". */
struct kes_str kes_log_without_stamps(struct kes_str line);

/** The kernel's reports, which take many lines, from the least to the most serious. */
enum kes_report_kind {
	KES_REPORT_NONE,
	KES_REPORT_WARNING,  // also a stall, a hung task, or a kill for lack of memory
	KES_REPORT_OOPS,     // also a BUG or a panic
};

/** Follows the kernel's lines. All zeros is outside any report. */
struct kes_report_tracker {
	enum kes_report_kind kind;  // of the report that the last line is part of
	bool has_begun;             // the last line is its first
	bool has_ended, has_trace;
	uint32_t lines;
	uint64_t from_ns;
};

/** Whether a tracker need not be given the line. A flood of such lines then does not cut a report short. */
bool kes_log_is_beside_reports(enum kes_log_level level, struct kes_str message);

/** Takes the next line, and returns the kind of report that it is part of. */
enum kes_report_kind kes_report_tracker_take(struct kes_report_tracker *tracker, struct kes_str message,
					     uint64_t time_ns);

/** A longer line is split into several. */
#define KES_LOG_LINE_MAX 4096u

/** Cuts bytes that come in pieces into lines. All zeros is an empty one. */
struct kes_line_splitter {
	struct kes_buf begun;
	bool was_given;
};

/**
 * Takes the next whole line off *@rest. "\n" and "\r" both end a line. Empty lines, and zero bytes at a
 * line's start, are left out. It is valid until the next call. False once *@rest is used up; the start of a
 * line is then kept.
 */
bool kes_line_splitter_next(struct kes_line_splitter *splitter, struct kes_str *rest, struct kes_str *line);

/** Takes the start of a line that was kept, if there is one. */
bool kes_line_splitter_take_rest(struct kes_line_splitter *splitter, struct kes_str *line);
