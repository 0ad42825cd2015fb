/* Parses the logs' own formats. The results view the text that they were given, unless a buffer is named. */
#pragma once

#include "logs/line.h"

/**
 * One read of /dev/kmsg. The message is unescaped into @message, and may have several lines. Of *@out, it
 * sets neither the session's time nor the report.
 */
bool kes_kmsg_parse(struct kes_str record, struct kes_buf *message, uint64_t *sequence, struct kes_line *out);

/**
 * A line as syslog daemons write it, or else as a program does. Returns whether it repeats one of the
 * kernel's. Its stamp is left out of the message, and the time is not set.
 */
bool kes_syslog_parse(struct kes_str text, struct kes_line *out);

/** An entry of the journal. Its times are 0 if it lacks them. */
struct kes_journal_entry {
	uint64_t monotonic_ns;  // when it was sent if the entry says so, or else when journald took it
	bool is_kernels;
	struct kes_line line;  // with no time
};

/** Reads the output of `journalctl -o export`, in pieces of any size. All zeros is its start. */
struct kes_journal_parser {
	enum {
		KES_JOURNAL_NAME,
		KES_JOURNAL_TEXT,
		KES_JOURNAL_SIZE,
		KES_JOURNAL_BINARY
	} state;
	struct kes_buf name, value, message, tag;
	uint64_t binary_left;
	struct {
		uint64_t monotonic_us, realtime_us, sent_us, level_plus_1, pid;
		bool is_kernels, has_message;
	} fields;
};

/** Takes bytes off *@rest until an entry is whole, which is valid until the next call. */
bool kes_journal_parser_next(struct kes_journal_parser *parser, struct kes_str *rest,
			     struct kes_journal_entry *out);

void kes_journal_parser_free(struct kes_journal_parser *parser);
