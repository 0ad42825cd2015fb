#include "viewer/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "capture/metadata.h"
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

static bool copy_strings(struct kes_strings *to, const struct kes_strings *from)
{
	for (size_t i = 0; i < from->count; i++)
		if (!kes_strings_add(to, from->at[i]))
			return false;
	return true;
}

static int apply_debug_files(const struct kes_debug_files *given, bool logs, struct kes_capture *capture,
			     struct kes_error *err)
{
	KES_AUTO(debug_files)
	struct kes_debug_files own = { .vmlinux = given->vmlinux,
				       .kallsyms = given->kallsyms,
				       .search = { .sysroot = given->search.sysroot,
						   .log = logs ? given->search.log : NULL,
						   .verbose = given->search.verbose } };
	if (!copy_strings(&own.search.debug_dirs, &given->search.debug_dirs) ||
	    !copy_strings(&own.search.source_dirs, &given->search.source_dirs))
		return kes_fail_memory(err);
	return kes_debug_files_apply(&own, capture, err);
}

int kes_viewed_file_open(const struct kes_viewed_file *file, bool logs, struct kes_capture **out,
			 struct kes_error *err)
{
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	if (kes_capture_open_fd(open_again(file, err), KES_OPEN_EVENTS, &capture, err) < 0)
		return kes_wrap(err, "%s", kes_input_name(file->path));
	if (file->damage.code)
		kes_notes_add(&kes_capture_metadata(capture)->problems.damage, "%s", file->damage.text);
	KES_TRY(apply_debug_files(file->debug, logs, capture, err));
	*out = KES_TAKE(capture);
	return 0;
}

bool kes_viewed_file_has_grown(const struct kes_viewed_file *file, const struct kes_capture *capture)
{
	struct stat status;
	return file->fd < 0 && stat(file->path, &status) == 0 &&
	       (uint64_t)status.st_size != kes_capture_facts(capture)->file_bytes;
}
