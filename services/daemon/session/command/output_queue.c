#include "daemon/session/command/output_queue.h"

#include "base/buf.h"
#include "base/scope.h"
#include "base/vec.h"

enum {
	// What a chunk costs besides its text, so that many small ones are bounded too.
	CHUNK_OVERHEAD = 256,
	// Text is dropped by the age of its chunk, so only text of about the same age is joined.
	JOIN_WITHIN_MS = 1000,
	// Reads that are this close share one time, which bounds their memory.
	SAME_TIME_NS = 1000000,
};

struct kes_output_chunk {
	struct kes_output_chunk *next;
	struct kes_output_piece piece;  // but for its text
	struct kes_buf text;
	KES_VEC(struct kes_output_read) reads;
	size_t taken;
};

size_t kes_output_piece_read_size(const struct kes_output_piece *piece, size_t index)
{
	const size_t next = index + 1 < piece->read_count ? piece->reads[index + 1].start : SIZE_MAX;
	const size_t from = KES_MAX(piece->reads[index].start, piece->start),
		     to = KES_MIN(next, piece->start + piece->text.size);
	return to - KES_MIN(from, to);
}

/* Without memory, the text keeps the time of what came before it. */
static void add_reads(struct kes_output_chunk *chunk, const struct kes_output_piece *piece)
{
	size_t start = chunk->text.size;
	for (size_t i = 0; i < piece->read_count; i++) {
		const struct kes_output_read read = { piece->reads[i].time_ns, start };
		const size_t size = kes_output_piece_read_size(piece, i), count = chunk->reads.count;
		const bool is_new =
			size && (!count || read.time_ns >= chunk->reads.at[count - 1].time_ns + SAME_TIME_NS);
		if (is_new && !KES_VEC_PUSH(&chunk->reads, read))
			return;
		start += size;
	}
}

static bool continues(const struct kes_output_chunk *chunk, struct kes_output_piece piece)
{
	return chunk->piece.is_error == piece.is_error && chunk->piece.was_shown == piece.was_shown &&
	       piece.queued_ms < chunk->piece.queued_ms + JOIN_WITHIN_MS &&
	       chunk->text.size + piece.text.size <= KES_OUTPUT_PIECE_MAX;
}

bool kes_output_queue_add(struct kes_output_queue *queue, struct kes_output_piece piece)
{
	const bool joins = queue->oldest && continues(queue->newest, piece);
	struct kes_output_chunk *chunk = joins ? queue->newest : calloc(1, sizeof(*chunk));
	if (!chunk || !kes_buf_reserve(&chunk->text, piece.text.size)) {
		if (!joins)
			free(chunk);
		return false;
	}
	add_reads(chunk, &piece);
	kes_buf_add_str(&chunk->text, piece.text);
	queue->bytes += piece.text.size;
	if (!joins) {
		chunk->piece = piece;
		*(queue->oldest ? &queue->newest->next : &queue->oldest) = chunk;
		queue->newest = chunk;
		queue->bytes += CHUNK_OVERHEAD;
	}
	return true;
}

bool kes_output_queue_peek(const struct kes_output_queue *queue, struct kes_output_piece *out)
{
	const struct kes_output_chunk *chunk = queue->oldest;
	if (!chunk)
		return false;
	*out = chunk->piece;
	out->text = kes_str_skip(kes_buf_str(&chunk->text), chunk->taken);
	out->reads = chunk->reads.at;
	out->read_count = chunk->reads.count;
	out->start = chunk->taken;
	return true;
}

void kes_output_queue_take(struct kes_output_queue *queue, size_t size)
{
	struct kes_output_chunk *chunk = queue->oldest;
	chunk->taken += size;
	queue->bytes -= size;
	if (chunk->taken < chunk->text.size)
		return;
	queue->oldest = chunk->next;
	queue->bytes -= CHUNK_OVERHEAD;
	kes_buf_free(&chunk->text);
	KES_VEC_FREE(&chunk->reads);
	free(chunk);
}

uint64_t kes_output_queue_trim(struct kes_output_queue *queue, size_t limit_bytes, uint64_t since_ms)
{
	uint64_t unshown = 0;
	for (struct kes_output_piece piece; kes_output_queue_peek(queue, &piece);) {
		const bool is_stale = piece.queued_ms < since_ms;
		if (!is_stale && queue->bytes <= limit_bytes)
			break;
		const size_t size =
			is_stale ? piece.text.size : KES_MIN(piece.text.size, queue->bytes - limit_bytes);
		unshown += piece.was_shown ? 0 : size;
		kes_output_queue_take(queue, size);
	}
	return unshown;
}

void kes_output_queue_free(struct kes_output_queue *queue)
{
	kes_output_queue_trim(queue, 0, 0);
}
