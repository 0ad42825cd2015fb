/*
 * The lines that wait to be written, within a limit of memory. Each origin has a lane for each degree of
 * importance, and the fullest lane drops its oldest line. So a flood drops only its own lines, and not
 * another log's, nor an error, an oops or the trigger's line.
 */
#pragma once

#include "logs/line.h"

struct kes_line_queue;

/** @origins are the logs' names, and must outlive it. Null when memory is out. */
struct kes_line_queue *kes_line_queue_new(const char *const *origins, size_t count, size_t limit_bytes);
void kes_line_queue_free(struct kes_line_queue *queue);

/** Copies @line. One that is older than a line already packed gets that one's time, as an approximate one. */
void kes_line_queue_add(struct kes_line_queue *queue, size_t origin, const struct kes_line *line,
			bool is_trigger);

/** Counts lines that were lost before they came here; 0 if their number is not known. */
void kes_line_queue_add_loss(struct kes_line_queue *queue, size_t origin, uint64_t count, uint64_t time_ns);

bool kes_line_queue_is_empty(const struct kes_line_queue *queue);
bool kes_line_queue_is_half_full(const struct kes_line_queue *queue);

struct kes_packed_lines {
	struct kes_buf packet;  // the caller frees it
	uint64_t first_ns, last_ns;
};

/** Moves the oldest lines and losses, up to @until_ns, into one packet. False if there are none. */
bool kes_line_queue_pack(struct kes_line_queue *queue, uint64_t until_ns, struct kes_packed_lines *out);
