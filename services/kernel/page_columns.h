/* The columns of the pack that the page encoder has open, and their compression. */
#pragma once

#include "kernel/entropy/zstd_writer.h"
#include "kernel/page_model.h"

/** All zeros is a new one. */
struct kes_page_columns {
	uint8_t *ends[KES_COLUMN_COUNT];  // bytes are added here, between a reserve and a commit
	struct kes_buf bufs[KES_COLUMN_COUNT];
	size_t size;  // of them all
	size_t room;  // that each has after its end
};

/** Makes room for @size more bytes in each column. */
int kes_page_columns_reserve(struct kes_page_columns *columns, size_t size, struct kes_error *err);

/** Takes in the bytes that were added. */
void kes_page_columns_commit(struct kes_page_columns *columns);

/** Appends the pack to @out. The columns are then empty, even on failure. */
int kes_page_columns_pack(struct kes_page_columns *columns, struct kes_zstd_writer *zstd, struct kes_buf *out,
			  struct kes_error *err);

void kes_page_columns_free(struct kes_page_columns *columns);
