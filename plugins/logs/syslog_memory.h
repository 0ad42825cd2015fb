/*
 * Reads the ring that busybox's `syslogd -C` keeps in shared memory, which is what its `logread` prints.
 * That program looks only once a second.
 */
#pragma once

#include <time.h>

#include "logs/line.h"

#define KES_SYSLOG_MARK_BYTES 64u

/** Start from { .clock, .skips_kernel }. */
struct kes_syslog_memory {
	clockid_t clock;
	bool skips_kernel;

	int id;
	const void *segment;  // null while no such syslogd runs
	uint32_t size, position;
	char mark[KES_SYSLOG_MARK_BYTES];  // what lay before @position. If that changes, the ring has gone
					   // round
	struct kes_buf text;
};

/** Passes over what is there by now. */
void kes_syslog_memory_begin(struct kes_syslog_memory *memory);

/** Gives the new lines, with their time of arrival. It finds a syslogd that has been started since, too. */
void kes_syslog_memory_read(struct kes_syslog_memory *memory, const struct kes_line_sink *sink);

void kes_syslog_memory_free(struct kes_syslog_memory *memory);
