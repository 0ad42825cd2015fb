#include "analysis/path/scratch_file.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/scope.h"

enum {
	TAIL_BYTES_MAX = 1 << 20,
	BLOCK_BYTES = 16 << 10,
	BLOCKS = 128,
};

/* It goes on into the next, far enough for any record that starts in it. */
struct kes_scratch_block {
	uint64_t start;
	size_t size;
	uint8_t bytes[BLOCK_BYTES + KES_SCRATCH_RECORD_MAX];
};

static int write_tail(struct kes_scratch_file *file, struct kes_error *err)
{
	if (!file->written)
		KES_TRY(file->fd = kes_file_temporary(err));
	file->written += file->tail.size;
	errno = -kes_fd_write_all(file->fd, file->tail.data, file->tail.size);
	return errno ? kes_fail_errno(err, "write a temporary file (TMPDIR chooses the folder)") : 0;
}

uint64_t kes_scratch_file_next(struct kes_scratch_file *file)
{
	if (file->tail.size >= TAIL_BYTES_MAX) {
		if (!file->failure.code)
			write_tail(file, &file->failure);
		file->tail.size = 0;
	}
	return file->written + file->tail.size + 1;
}

static bool read_back(struct kes_scratch_file *file, uint64_t offset, uint8_t *bytes, size_t size)
{
	if (kes_fd_read_at(file->fd, offset, bytes, size) == (int64_t)size)
		return true;
	kes_error_set(&file->failure, -EIO, "a temporary file could not be read back");
	return false;
}

static const struct kes_scratch_block *block_of(struct kes_scratch_file *file, uint64_t offset)
{
	if (!file->blocks && !(file->blocks = calloc(BLOCKS, sizeof(*file->blocks)))) {
		kes_error_set(&file->failure, -ENOMEM, "out of memory");
		return NULL;
	}
	struct kes_scratch_block *block = &file->blocks[offset / BLOCK_BYTES % BLOCKS];
	const uint64_t start = offset - offset % BLOCK_BYTES;
	if (block->start == start && offset - start < block->size)
		return block;
	block->start = start;
	block->size = (size_t)KES_MIN(file->written - start, (uint64_t)sizeof(block->bytes));
	return read_back(file, start, block->bytes, block->size) ? block : NULL;
}

struct kes_cursor kes_scratch_file_record(struct kes_scratch_file *file, uint64_t position)
{
	const uint64_t offset = position - 1;
	if (file->failure.code || file->tail.failed)
		return (struct kes_cursor){ 0 };
	if (offset >= file->written) {
		const struct kes_str rest =
			kes_str_skip(kes_buf_str(&file->tail), (size_t)(offset - file->written));
		return (struct kes_cursor){ .at = (const uint8_t *)rest.at, .left = rest.size };
	}
	const struct kes_scratch_block *block = block_of(file, offset);
	const size_t skipped = (size_t)(offset % BLOCK_BYTES);
	return block ? (struct kes_cursor){ .at = block->bytes + skipped, .left = block->size - skipped }
		     : (struct kes_cursor){ 0 };
}

bool kes_scratch_file_read(struct kes_scratch_file *file, uint64_t position, size_t size, struct kes_buf *out)
{
	const uint64_t offset = position - 1;
	if (file->failure.code || file->tail.failed)
		return false;
	out->size = 0;
	uint8_t *room = kes_buf_reserve(out, size);
	if (!room) {
		kes_error_set(&file->failure, -ENOMEM, "out of memory");
		return false;
	}
	out->size = size;
	if (offset < file->written)
		return read_back(file, offset, room, size);
	memcpy(room, file->tail.data + (offset - file->written), size);
	return true;
}

void kes_scratch_file_read_ahead(const struct kes_scratch_file *file, uint64_t position, uint64_t size)
{
	if (position <= file->written)
		posix_fadvise(file->fd, (off_t)(position - 1), (off_t)size, POSIX_FADV_WILLNEED);
}

uint64_t kes_scratch_file_add_text(struct kes_scratch_file *file, struct kes_str text)
{
	const uint64_t position = kes_scratch_file_next(file);
	kes_buf_add_varint(&file->tail, text.size);
	kes_buf_add_str(&file->tail, text);
	return position;
}

void kes_scratch_file_text(struct kes_scratch_file *file, uint64_t position, struct kes_buf *out)
{
	out->size = 0;
	if (!position)
		return;
	struct kes_cursor part = kes_scratch_file_record(file, position);
	const size_t before = part.left;
	const uint64_t size = kes_cursor_varint(&part);
	position += before - part.left;
	while (out->size < size && !out->failed && (part = kes_scratch_file_record(file, position)).left) {
		const size_t taken = (size_t)KES_MIN(size - out->size, (uint64_t)part.left);
		kes_buf_add(out, part.at, taken);
		position += taken;
	}
}

int kes_scratch_file_check(const struct kes_scratch_file *file, struct kes_error *err)
{
	if (!file->failure.code)
		return kes_buf_check(&file->tail, err);
	*err = file->failure;
	return kes_error_code(err);
}

void kes_scratch_file_free(struct kes_scratch_file *file)
{
	if (file->written)
		kes_close(&file->fd);
	kes_buf_free(&file->tail);
	free(file->blocks);
}
