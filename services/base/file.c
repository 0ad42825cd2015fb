#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/scope.h"

int kes_fd_read_all(int fd, const char *name, size_t limit, struct kes_buf *out, struct kes_error *err)
{
	for (const size_t start = out->size;;) {
		uint8_t *room = kes_buf_reserve(out, 4096);
		if (!room)
			return kes_fail_memory(err);
		const ssize_t got = read(fd, room, out->capacity - out->size - 1);
		if (got == 0)
			return 0;
		if (got < 0 && errno != EINTR)
			return kes_fail_errno(err, "read %s", name);
		out->size += got > 0 ? (size_t)got : 0;
		if (out->size - start > limit)
			return kes_fail(err, -EFBIG, "%s is larger than the limit of %zu KiB", name,
					limit >> 10);
	}
}

int kes_file_read_at(int dir, const char *path, size_t limit, struct kes_buf *out, struct kes_error *err)
{
	out->size = 0;
	KES_AUTO(fd) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return kes_fail_errno(err, "open %s", path);
	return kes_fd_read_all(fd, path, limit, out, err);
}

int kes_file_read(const char *path, size_t limit, struct kes_buf *out, struct kes_error *err)
{
	return kes_file_read_at(AT_FDCWD, path, limit, out, err);
}

int kes_file_read_line(int dir, const char *path, char *text, size_t capacity)
{
	text[0] = '\0';
	KES_AUTO(fd) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	const ssize_t got = fd < 0 ? -1 : read(fd, text, capacity - 1);
	if (got < 0)
		return errno ? -errno : -EIO;
	const struct kes_str trimmed = kes_str_trim((struct kes_str){ text, (size_t)got });
	memmove(text, trimmed.at, trimmed.size);
	text[trimmed.size] = '\0';
	return 0;
}

bool kes_file_read_int(const char *path, int64_t *out)
{
	char line[32];
	if (kes_file_read_line(AT_FDCWD, path, line, sizeof(line)) < 0)
		return false;
	struct kes_str text = kes_str_of(line);
	const bool negative = kes_str_eat(&text, "-");
	uint64_t magnitude;
	if (!kes_str_to_u64(text, 10, &magnitude) || magnitude > INT64_MAX)
		return false;
	*out = negative ? -(int64_t)magnitude : (int64_t)magnitude;
	return true;
}

enum {
	INTERRUPTIONS_MAX = 3
};

static int write_all(int fd, const uint8_t *bytes, size_t size, uint64_t interruptions)
{
	for (const uint8_t *at = bytes; size;) {
		const ssize_t put = write(fd, at, size);
		if (put > 0) {
			at += put;
			size -= (size_t)put;
		} else if (put == 0) {
			return -EIO;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR || !interruptions--) {
			return -errno;
		}
	}
	return 0;
}

int kes_file_write_at(int dir, const char *path, int flags, const char *text, struct kes_error *err)
{
	KES_AUTO(fd) int fd = openat(dir, path, O_WRONLY | O_CLOEXEC | flags);
	if (fd < 0)
		return kes_fail_errno(err, "open %s", path);
	// These are the kernel's files, where EINTR can be a refusal: of a uprobe that perf is using.
	const int result = write_all(fd, (const uint8_t *)text, strlen(text), INTERRUPTIONS_MAX);
	errno = -result;
	return result < 0 ? kes_fail_errno(err, "write to %s", path) : 0;
}

bool kes_file_is_same(const char *a, const char *b)
{
	struct stat first, second;
	return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

void kes_fd_reserve_standard(void)
{
	int fd;
	do
		fd = open("/", O_PATH);
	while (fd >= 0 && fd <= STDERR_FILENO);
	kes_close(&fd);
}

int kes_fd_write_all(int fd, const void *bytes, size_t size)
{
	return write_all(fd, bytes, size, UINT64_MAX);
}

int64_t kes_fd_read_at(int fd, uint64_t offset, uint8_t *bytes, size_t size)
{
	size_t done = 0;
	while (done < size && offset <= (uint64_t)INT64_MAX - size) {
		const ssize_t got = pread(fd, bytes + done, size - done, (off_t)(offset + done));
		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return -errno;
		done += got > 0 ? (size_t)got : 0;
	}
	return (int64_t)done;
}

static bool is_folder(DIR *folder, const struct dirent *entry)
{
	struct stat status;
	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

int kes_dir_list(int dir, const char *path, enum kes_dir_filter filter, struct kes_strings *out,
		 struct kes_error *err)
{
	KES_AUTO(fd) int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	KES_AUTO(dir) DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return kes_fail_errno(err, "open %s", path);
	kes_take_fd(&fd);

	for (const struct dirent *entry; (entry = readdir(folder));) {
		if ((entry->d_name[0] == '.' && filter != KES_DIR_WITH_HIDDEN) ||
		    (filter == KES_DIR_FOLDERS && !is_folder(folder, entry)))
			continue;
		if (!kes_strings_add(out, entry->d_name))
			return kes_fail_memory(err);
	}
	kes_strings_sort(out);
	return 0;
}

struct kes_str kes_fd_path(int fd, char *text, size_t capacity)
{
	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	const ssize_t size = readlink(link, text, capacity);
	return (struct kes_str){ text, size > 0 ? (size_t)size : 0 };
}

struct kes_str kes_path_without_deleted_mark(struct kes_str path)
{
	path.size -= kes_str_ends(path, KES_DELETED_MARK) ? strlen(KES_DELETED_MARK) : 0;
	return path;
}

int kes_file_temporary(struct kes_error *err)
{
	const char *folder = getenv("TMPDIR");
	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/kestrace-XXXXXX", folder && folder[0] ? folder : "/tmp");
	KES_TRY(kes_buf_check(&path, err));
	const int fd = mkostemp((char *)path.data, O_CLOEXEC);
	if (fd < 0)
		return kes_fail_errno(err, "make the temporary file %s (TMPDIR chooses the folder)",
				      kes_buf_text(&path));
	unlink(kes_buf_text(&path));
	return fd;
}

int kes_pipe_open(int *read_end, int *write_end, struct kes_error *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return kes_fail_errno(err, "make a pipe");
	*read_end = ends[0];
	*write_end = ends[1];
	return 0;
}
