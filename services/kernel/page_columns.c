#include "kernel/page_columns.h"

enum {
	// Below this size, tables for each column cost more than they save.
	OWN_TABLES_BYTES = 1024,
	// A pack with so many steps is a busy one.
	BUSY_STEPS = 6000,
};

/*
 * A repeat costs about three bytes, so it must be longer in a column whose bytes take few bits. The second
 * search is for busy packs, in which a closer look takes a fifth more time and often saves less than 1%.
 */
static const struct kes_repeat_search searches[KES_COLUMN_COUNT][2] = {
	[KES_COLUMN_STEPS] = { { 12, 1, 6 }, { 20, 1, 3 } },
	[KES_COLUMN_NUMBERS] = { { 4, 1, 6 }, { 6, 1, 3 } },
	[KES_COLUMN_TIME_LOW] = { { 12, 1, 4 }, { 16, 1, 3 } },
	[KES_COLUMN_TIME_HIGH] = { { 16, 2, 4 }, { 24, 2, 2 } },
	[KES_COLUMN_MOVE_LOW] = { { 8, 1, 6 }, { 12, 1, 2 } },
	[KES_COLUMN_MOVE_HIGH] = { { 6, 2, 6 }, { 8, 1, 2 } },
	[KES_COLUMN_CHANGES] = { { 5, 1, 9 }, { 7, 1, 6 } },
	[KES_COLUMN_WORDS] = { { 4, 4, 6 }, { 8, 4, 6 } },
	[KES_COLUMN_REST] = { { 7, 1, 6 }, { 12, 2, 6 } },
};
static const struct kes_repeat_search search_of_all = { 6, 1, 6 };

int kes_page_columns_reserve(struct kes_page_columns *columns, size_t size, struct kes_error *err)
{
	if (size <= columns->room)
		return 0;
	columns->room = 0;
	for (size_t i = 0; i < KES_COLUMN_COUNT; i++)
		if (!(columns->ends[i] = kes_buf_reserve(&columns->bufs[i], size)))
			return kes_fail_memory(err);
	return 0;
}

void kes_page_columns_commit(struct kes_page_columns *columns)
{
	size_t size = 0, room = SIZE_MAX;
#pragma GCC unroll 9
	for (size_t i = 0; i < KES_COLUMN_COUNT; i++) {
		struct kes_buf *buf = &columns->bufs[i];
		size += buf->size = (size_t)(columns->ends[i] - buf->data);
		room = KES_MIN(room, buf->capacity - buf->size);
	}
	columns->size = size;
	columns->room = room;
}

int kes_page_columns_pack(struct kes_page_columns *columns, struct kes_zstd_writer *zstd, struct kes_buf *out,
			  struct kes_error *err)
{
	struct kes_buf *bufs = columns->bufs;
	for (size_t i = 0; i < KES_COLUMN_COUNT; i++)
		kes_buf_add_varint(out, bufs[i].size);
	kes_zstd_writer_begin(zstd, out);
	if (columns->size < OWN_TABLES_BYTES) {
		uint8_t all[OWN_TABLES_BYTES], *end = all;
		for (size_t i = 0; i < KES_COLUMN_COUNT; i++)
			if (bufs[i].size)
				end = mempcpy(end, bufs[i].data, bufs[i].size);
		kes_zstd_writer_add(zstd, all, columns->size, search_of_all, out);
	} else {
		const bool is_busy = bufs[KES_COLUMN_STEPS].size >= BUSY_STEPS;
		for (size_t i = 0; i < KES_COLUMN_COUNT; i++)
			kes_zstd_writer_add(zstd, bufs[i].data, bufs[i].size, searches[i][is_busy], out);
	}
	kes_zstd_writer_end(zstd, out);

	for (size_t i = 0; i < KES_COLUMN_COUNT; i++)
		bufs[i].size = 0;
	columns->size = columns->room = 0;
	return kes_buf_check(out, err);
}

void kes_page_columns_free(struct kes_page_columns *columns)
{
	for (size_t i = 0; i < KES_COLUMN_COUNT; i++)
		kes_buf_free(&columns->bufs[i]);
}
