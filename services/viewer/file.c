#include "viewer/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "capture/partial_file.h"
#include "input/input.h"

int kes_viewed_file_hold(struct kes_viewed_file *file, struct kes_error *err)
{
	file->fd = kes_input_open_partly(file->path, kes_capture_opens_in_part, &file->damage, err);
	return file->fd < 0 ? kes_wrap(err, "%s", kes_input_name(file->path)) : 0;
}

/* A descriptor of its own, since a copy would share the position. */
static int open_again(const struct kes_viewed_file *file, struct kes_error *err)
{
	char held[32];
	snprintf(held, sizeof(held), "/proc/self/fd/%d", file->fd);
	const int fd = open(file->fd < 0 ? file->path : held, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? kes_fail_errno(err, "open") : fd;
}

int kes_viewed_file_open(const struct kes_viewed_file *file, bool logs, struct kes_capture **out,
			 struct kes_error *err)
{
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	const bool is_growing = file->is_growing;
	const int fd = open_again(file, err);
	if ((is_growing ? kes_capture_open_growing(fd, &capture, err)
			: kes_capture_open_fd(fd, KES_OPEN_EVENTS, &capture, err)) < 0)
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
	struct stat status;
	return file->fd < 0 && stat(file->path, &status) == 0 &&
	       ((uint64_t)status.st_size != kes_capture_facts(capture)->file_bytes ||
		(kes_capture_is_growing(capture) && !file->is_growing));
}
