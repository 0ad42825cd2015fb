/* Turns the packets that hold text into records of log lines. Each lacks its kind; and its @time, unless that
 * is the kernel's own stamp. */
#pragma once

#include "capture/facts.h"
#include "capture/record.h"

struct kes_log_taker {
	int (*take)(void *context, struct kes_record *record, struct kes_error *err);
	void *context;
};

int kes_log_lines_unpack(const Kestrace__LogLines *in, const struct kes_facts *facts,
			 struct kes_log_taker taker, struct kes_error *err);

int kes_console_lines_unpack(const struct kes_facts *facts, struct kes_log_taker taker,
			     struct kes_error *err);

/** The command's output comes in pieces that may end anywhere. All zeros is its start. */
struct kes_output_lines {
	struct kes_line_splitter splitters[2];  // of its standard output and its standard error
	uint64_t time_ns;
};

/** A line has the time at which its end was read, or else @frame_ns. */
int kes_output_lines_unpack(struct kes_output_lines *lines, const Kestrace__CommandOutput *in,
			    uint64_t frame_ns, struct kes_log_taker taker, struct kes_error *err);

/** Gives the lines that have no end. */
int kes_output_lines_end(struct kes_output_lines *lines, struct kes_log_taker taker, struct kes_error *err);

void kes_output_lines_free(struct kes_output_lines *lines);
