/* What the readers of logs give, and to whom. */
#pragma once

#include "kernel/log_line.h"

struct kes_line {
	uint64_t time_ns;  // on the session's clock
	bool is_time_approximate;
	bool is_kernels;  // it comes from /dev/kmsg, and has @local_ns
	uint64_t local_ns;
	enum kes_log_level level;
	enum kes_report_kind report;
	uint32_t pid;
	struct kes_str tag, message;
};

/** Texts need last only for the call. */
struct kes_line_sink {
	void (*take)(void *context, const struct kes_line *line);
	/** @count is 0 if it is not known how many lines were missed. */
	void (*take_loss)(void *context, uint64_t count, uint64_t time_ns);
	void *context;
};
