#include "viewer/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "capture/partial_file.h"
#include "input/input.h"

enum {
	HASHED_BYTES = 4096
};

static uint64_t size_now(const struct kes_viewed_file *file)
{
	struct stat status;
	return fstat(file->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static uint64_t hash_now(const struct kes_viewed_file *file)
{
	const size_t size = (size_t)KES_MIN(file->size, (uint64_t)HASHED_BYTES);
	const uint64_t offsets[] = { 0, file->size - size };
	uint64_t hash = 0;
	for (size_t i = 0; i < KES_COUNT(offsets); i++) {
		uint8_t bytes[HASHED_BYTES];
		const int64_t got = kes_fd_read_at(file->fd, offsets[i], bytes, size);
		hash = kes_hash_more(hash, kes_str_bytes(bytes, got < 0 ? 0 : (size_t)got));
	}
	return hash;
}

void kes_viewed_file_settle(struct kes_viewed_file *file)
{
	file->size = size_now(file);
	file->hash = hash_now(file);
	// Other threads read those two only once they have seen this.
	file->is_growing = false;
}

int kes_viewed_file_hold(struct kes_viewed_file *file, struct kes_error *err)
{
	file->fd = kes_input_open_partly(file->path, kes_capture_opens_in_part, &file->damage, err);
	if (file->fd < 0)
		return kes_wrap(err, "%s", kes_input_name(file->path));
	kes_viewed_file_settle(file);
	return 0;
}

int kes_viewed_file_follow(struct kes_viewed_file *file, struct kes_error *err)
{
	file->is_growing = true;
	file->fd = open(file->path, O_RDONLY | O_CLOEXEC);
	return file->fd < 0 ? kes_fail_errno(err, "cannot read %s back", file->path) : 0;
}

int kes_viewed_file_check(const struct kes_viewed_file *file, struct kes_error *err)
{
	if (file->is_growing || hash_now(file) == file->hash)
		return 0;
	return kes_fail(err, -ESTALE,
			"%s has been overwritten since it was opened; run `kestrace view` again to see what "
			"it holds now",
			file->path);
}

/* A descriptor of its own, since a copy would share the position. */
static int open_again(const struct kes_viewed_file *file, struct kes_error *err)
{
	char held[32];
	snprintf(held, sizeof(held), "/proc/self/fd/%d", file->fd);
	const int fd = open(held, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? kes_fail_errno(err, "open") : fd;
}

int kes_viewed_file_open(const struct kes_viewed_file *file, bool logs, struct kes_capture **out,
			 struct kes_error *err)
{
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	const bool is_growing = file->is_growing;
	const int fd = open_again(file, err);
	if ((is_growing ? kes_capture_open_growing(fd, &capture, err)
			: kes_capture_open_first_bytes(fd, file->size, &capture, err)) < 0)
		return kes_wrap(err, "%s", kes_input_name(file->path));
	if (file->damage.code)
		kes_capture_note_damage(capture, file->damage.text);
	KES_AUTO(debug_files) struct kes_debug_files debug = { 0 };
	KES_TRY(kes_debug_files_copy(&debug, file->debug, err));
	debug.search.log = logs ? debug.search.log : NULL;
	KES_TRY(kes_debug_files_apply(&debug, capture, err));
	*out = KES_TAKE(capture);
	return 0;
}

bool kes_viewed_file_has_grown(const struct kes_viewed_file *file, const struct kes_capture *capture)
{
	const bool is_growing = file->is_growing;
	return (is_growing ? size_now(file) : file->size) != kes_capture_facts(capture)->file_bytes ||
	       (kes_capture_is_growing(capture) && !is_growing);
}
