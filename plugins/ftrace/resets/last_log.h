/* The kernel's last lines. They come from a record of pstore, and from the ring's events printk/console. */
#pragma once

#include "base/pool.h"
#include "ftrace/resets/panic_log.h"

/** What is known of the ring that the lines go with. */
struct kes_ring_outline {
	bool is_in_record;    // it is the record's own dump
	bool has_every_line;  // it recorded printk/console, for every task and CPU
	uint64_t whole_since_ns, last_event_ns;
};

/** An event printk/console. */
struct kes_printed_text {
	uint64_t time_ns;
	size_t number;  // keeps the order of those with the same time
	struct kes_str text;
};

/** All zeros is an empty one. */
struct kes_last_log {
	KES_VEC(struct kes_printed_text) printed;
	struct kes_pool texts;

	// The results. The lines are in order of time, and may view the record.
	struct kes_panic_lines lines;
	struct kes_str panic;  // empty if there is no such line
	enum {
		KES_PSTORE_PROVEN,  // or there is none
		KES_PSTORE_UNPROVEN,
		KES_PSTORE_LEFT_OUT,
	} verdict;
};

/** Copies the text of an event printk/console. Events may come in any order. */
int kes_last_log_add_event(struct kes_last_log *log, uint64_t time_ns, struct kes_str text,
			   struct kes_error *err);

/**
 * Makes the results. @record's lines are preferred, since they are whole and have levels, and the events
 * stand in before and after them. A record that may be of another boot than the ring is left out.
 */
int kes_last_log_merge(struct kes_last_log *log, const struct kes_panic_log *record,
		       struct kes_ring_outline ring, struct kes_error *err);

void kes_auto_last_log(struct kes_last_log *log);
