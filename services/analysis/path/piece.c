#include "analysis/path/piece.h"

/* Each member is a varint. A link is stored as its distance back, and a priority so that the usual ones take
 * a byte. */
enum {
	KIND_BITS = 2,
	PRIORITY_OFFSET = 2,
};

static uint8_t *store_link(uint8_t *at, uint64_t own, uint64_t link)
{
	return kes_varint_store(at, link ? own - link : 0);
}

static uint64_t take_link(struct kes_cursor *in, uint64_t own)
{
	const uint64_t distance = kes_cursor_varint(in);
	return distance ? own - distance : 0;
}

static uint8_t *store_priority(uint8_t *at, int32_t priority)
{
	return kes_varint_store(at, (uint32_t)priority + PRIORITY_OFFSET);
}

static int32_t take_priority(struct kes_cursor *in)
{
	return (int32_t)((uint32_t)kes_cursor_varint(in) - PRIORITY_OFFSET);
}

uint64_t kes_piece_write(struct kes_scratch_file *file, const struct kes_piece *piece)
{
	const uint64_t own = kes_scratch_file_next(file);
	uint8_t *at = kes_buf_reserve(&file->tail, KES_SCRATCH_RECORD_MAX);
	if (!at)
		return 0;
	at = kes_varint_store(at, piece->flags << KIND_BITS | piece->kind);
	at = kes_varint_store(at, piece->to);
	at = kes_varint_store(at, piece->to - piece->from);
	at = kes_varint_store(at, piece->pid);
	at = kes_varint_store(at, piece->cpu);
	at = store_priority(at, piece->priority);
	at = kes_varint_store(at, piece->stack);
	at = kes_varint_store(at, piece->interrupt);
	at = store_link(at, own, piece->arguments);
	at = store_link(at, own, piece->starters);
	at = kes_varint_store(at, piece->initcall);
	at = store_link(at, own, piece->previous);
	at = store_link(at, own, piece->link);
	if (piece->kind == KES_PIECE_RUN)
		at = kes_varint_store(at, piece->faults);
	if (piece->kind == KES_PIECE_SLEEP) {
		*at++ = (uint8_t)piece->state;
		at = kes_varint_store(at, piece->waker_pid);
		at = kes_varint_store(at, piece->waking_stack);
		at = store_priority(at, piece->waker_priority);
		at = kes_varint_store(at, piece->due.time);
		at = kes_varint_store(at, piece->due.slack_ns);
	}
	file->tail.size = (size_t)(at - file->tail.data);
	return own;
}

struct kes_piece kes_piece_read(struct kes_scratch_file *file, uint64_t link)
{
	struct kes_cursor in = kes_scratch_file_record(file, link);
	const uint32_t first = (uint32_t)kes_cursor_varint(&in);
	struct kes_piece piece = { .kind = (enum kes_piece_kind)(first % (1U << KIND_BITS)),
				   .flags = first >> KIND_BITS };
	piece.to = kes_cursor_varint(&in);
	piece.from = piece.to - kes_cursor_varint(&in);
	piece.pid = (uint32_t)kes_cursor_varint(&in);
	piece.cpu = (uint32_t)kes_cursor_varint(&in);
	piece.priority = take_priority(&in);
	piece.stack = (uint32_t)kes_cursor_varint(&in);
	piece.interrupt = (uint32_t)kes_cursor_varint(&in);
	piece.arguments = take_link(&in, link);
	piece.starters = take_link(&in, link);
	piece.initcall = (uint32_t)kes_cursor_varint(&in);
	piece.previous = take_link(&in, link);
	piece.link = take_link(&in, link);
	if (piece.kind == KES_PIECE_RUN)
		piece.faults = (uint32_t)kes_cursor_varint(&in);
	if (piece.kind == KES_PIECE_SLEEP) {
		piece.state = (char)kes_cursor_u8(&in);
		piece.waker_pid = (uint32_t)kes_cursor_varint(&in);
		piece.waking_stack = (uint32_t)kes_cursor_varint(&in);
		piece.waker_priority = take_priority(&in);
		piece.due.time = kes_cursor_varint(&in);
		piece.due.slack_ns = kes_cursor_varint(&in);
	}
	return in.overrun ? (struct kes_piece){ 0 } : piece;
}
