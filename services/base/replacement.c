#include "base/replacement.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/scope.h"

int kes_replacement_open(struct kes_replacement *file, const char *path, uint32_t mode, struct kes_error *err)
{
	struct stat status;
	KES_AUTO(free) char *real = realpath(path, NULL);
	kes_buf_add_text(&file->path, real ? real : path);
	if (strcmp(path, "-") == 0) {
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		// In a container every run has the same pid, and one that was killed has left its file.
		kes_buf_printf(&file->temporary, "%s.%d-%x.part", kes_buf_text(&file->path), getpid(),
			       (uint32_t)kes_clock_ns(CLOCK_REALTIME));
		file->fd =
			open(kes_buf_text(&file->temporary), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	}
	if (file->fd >= 0)
		return kes_buf_check(&file->path, err);
	file->temporary.size = 0;
	return kes_fail_errno(err, "cannot write %s", path);
}

int kes_replacement_commit(struct kes_replacement *file, struct kes_error *err)
{
	if (close(kes_take_fd(&file->fd)) < 0 ||
	    (file->temporary.size && rename(kes_buf_text(&file->temporary), kes_buf_text(&file->path)) < 0))
		return kes_fail_errno(err, "cannot write %s", kes_buf_text(&file->path));
	file->temporary.size = 0;
	return 0;
}

void kes_auto_replacement(struct kes_replacement *file)
{
	kes_close(&file->fd);
	if (file->temporary.size)
		unlink(kes_buf_text(&file->temporary));
	kes_buf_free(&file->path);
	kes_buf_free(&file->temporary);
}
