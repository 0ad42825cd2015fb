/* What a command has written, oldest first, from both of its streams. */
#pragma once

#include "base/str.h"

/** The longest piece that a queue makes by joining shorter ones. */
#define KES_OUTPUT_PIECE_MAX (64u << 10)

/** When a run of bytes was read, on the session's clock. It lasts until the next run's @start. */
struct kes_output_read {
	uint64_t time_ns;
	size_t start;
};

struct kes_output_piece {
	struct kes_str text;
	bool is_error;
	bool was_shown;
	uint64_t queued_ms;
	const struct kes_output_read *reads;  // in order; some may lie outside the text
	size_t read_count;
	size_t start;  // of the text, as the reads count
};

/** How many bytes of the text the read @index has. */
size_t kes_output_piece_read_size(const struct kes_output_piece *piece, size_t index);

/** All zeros is an empty one. */
struct kes_output_queue {
	struct kes_output_chunk *oldest, *newest;
	size_t bytes;  // of text, and a little for each piece
};

/** Copies @piece. False when memory is out. */
bool kes_output_queue_add(struct kes_output_queue *queue, struct kes_output_piece piece);

/** False if it is empty. The text is valid until the queue changes. */
bool kes_output_queue_peek(const struct kes_output_queue *queue, struct kes_output_piece *out);

/** Removes the first @size bytes of the oldest piece. */
void kes_output_queue_take(struct kes_output_queue *queue, size_t size);

/**
 * Drops what was queued before @since_ms, and then the oldest text until it holds no more than @limit_bytes.
 * Returns how many of the dropped bytes had not been shown.
 */
uint64_t kes_output_queue_trim(struct kes_output_queue *queue, size_t limit_bytes, uint64_t since_ms);

void kes_output_queue_free(struct kes_output_queue *queue);
