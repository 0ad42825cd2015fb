/*
 * Bytes that are only appended to, and read back at any position. All but the newest lie in a temporary file,
 * so they take a few megabytes of memory however many they are.
 */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

/** The longest record that kes_scratch_file_record() gives whole. */
#define KES_SCRATCH_RECORD_MAX 256u

struct kes_scratch_block;

/** All zeros is an empty one. */
struct kes_scratch_file {
	struct kes_buf tail;  // its owner appends whole records to this
	uint64_t written;     // bytes, which came before those
	int fd;               // if there are any
	struct kes_scratch_block *blocks;
	struct kes_error failure;  // the first
};

/** Where the record that is appended next will lie. It is never 0. */
uint64_t kes_scratch_file_next(struct kes_scratch_file *file);

/** A cursor that starts with the record at @position. It is valid until the next call, and empty after a
 * failure. */
struct kes_cursor kes_scratch_file_record(struct kes_scratch_file *file, uint64_t position);

/** Replaces @out with @size bytes that were appended together. False after a failure. */
bool kes_scratch_file_read(struct kes_scratch_file *file, uint64_t position, size_t size,
			   struct kes_buf *out);

/** Has the kernel start to read those bytes from the disk, if they are not in its cache. */
void kes_scratch_file_read_ahead(const struct kes_scratch_file *file, uint64_t position, uint64_t size);

/** Appends a text of any length, and returns its position. */
uint64_t kes_scratch_file_add_text(struct kes_scratch_file *file, struct kes_str text);

/** Replaces @out with that text; with nothing if @position is 0. */
void kes_scratch_file_text(struct kes_scratch_file *file, uint64_t position, struct kes_buf *out);

/** Fails if anything could not be written or read back. */
int kes_scratch_file_check(const struct kes_scratch_file *file, struct kes_error *err);

void kes_scratch_file_free(struct kes_scratch_file *file);
