#include "logs/followed_file.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "logs/formats.h"

enum {
	PIECE_BYTES = 32 << 10,
	// The last bytes that were read are read again each time. If they differ, the file was written
	// afresh.
	MARK_BYTES = 64,
	OPEN_LINE_WAIT_MS = 1000,
	PIECES_AT_END_MAX = 256,
};

struct open_file {
	int fd;  // -1 if there is none
	dev_t device;
	ino_t inode;
	uint64_t offset;
	uint8_t mark[MARK_BYTES];
	size_t mark_size;
	struct kes_line_splitter splitter;
	uint64_t read_ms;
	bool is_watched;  // inotify tells of each write
};

struct kes_followed_file {
	struct kes_file_request request;
	struct open_file current, renamed;
	bool has_existed, watches_folder;
};

static void close_file(struct open_file *file)
{
	kes_close(&file->fd);
	kes_buf_free(&file->splitter.begun);
	*file = (struct open_file){ .fd = -1 };
}

/* inotify does not hear of what another machine writes. */
static bool is_local(int fd)
{
	// NFS, 9P, FUSE, and the two numbers of SMB.
	static const uint32_t remote[] = { 0x6969, 0x01021997, 0x65735546, 0xff534d42, 0xfe534d42 };
	struct statfs system;
	if (fstatfs(fd, &system) < 0)
		return false;
	for (size_t i = 0; i < KES_COUNT(remote); i++)
		if ((uint32_t)system.f_type == remote[i])
			return false;
	return true;
}

/* Returns 0, or -errno. Nothing but a regular file is opened: that could block, or take another reader's
 * data. */
static int open_file(struct kes_followed_file *file, struct open_file *out)
{
	const char *path = file->request.path;
	struct stat status;
	if (stat(path, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EINVAL;
	KES_AUTO(fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	const bool is_watched =
		inotify_add_watch(file->request.inotify_fd, path, IN_MODIFY) >= 0 && is_local(fd);
	*out = (struct open_file){ .fd = kes_take_fd(&fd),
				   .device = status.st_dev,
				   .inode = status.st_ino,
				   .is_watched = is_watched };
	file->has_existed = true;
	return 0;
}

static void watch_folder(struct kes_followed_file *file)
{
	const char *path = file->request.path;
	char folder[PATH_MAX];
	kes_str_copy(folder, sizeof(folder),
		     (struct kes_str){ path, (size_t)(strrchr(path, '/') - path) + 1 });
	file->watches_folder =
		inotify_add_watch(file->request.inotify_fd, folder, IN_CREATE | IN_MOVED_TO) >= 0;
}

int kes_followed_file_open(const struct kes_file_request *request, struct kes_followed_file **out,
			   struct kes_error *err)
{
	if (request->path[0] != '/')
		return kes_fail(err, -EINVAL, "the log \"%s\" is a file on the device; give its path from /",
				request->path);
	KES_AUTO(free) struct kes_followed_file *file = malloc(sizeof(*file));
	if (!file)
		return kes_fail_memory(err);
	*file = (struct kes_followed_file){ .request = *request, .current.fd = -1, .renamed.fd = -1 };
	const int result = open_file(file, &file->current);
	if (result == -EINVAL)
		return kes_fail(err, result, "the log %s is no regular file, and only those can be followed",
				request->path);
	if (result < 0 && result != -ENOENT)
		return kes_fail(err, result, "open the log %s: %s", request->path, strerror(-result));
	watch_folder(file);
	*out = KES_TAKE(file);
	return 0;
}

void kes_followed_file_free(struct kes_followed_file *file)
{
	close_file(&file->current);
	close_file(&file->renamed);
	free(file);
}

bool kes_followed_file_has_existed(const struct kes_followed_file *file)
{
	return file->has_existed;
}

bool kes_followed_file_needs_polling(const struct kes_followed_file *file)
{
	return file->current.splitter.begun.size || file->renamed.splitter.begun.size ||
	       (file->current.fd >= 0 && !file->current.is_watched);
}

void kes_followed_file_begin(struct kes_followed_file *file)
{
	struct open_file *current = &file->current;
	close_file(current);
	struct stat status;
	if (open_file(file, current) < 0 || fstat(current->fd, &status) < 0)
		return;
	const size_t size = (size_t)KES_MIN(status.st_size, MARK_BYTES);
	const int64_t got = kes_fd_read_at(current->fd, (uint64_t)status.st_size - size, current->mark, size);
	current->mark_size = got == (int64_t)size ? size : 0;
	current->offset = (uint64_t)status.st_size;
}

static void give(const struct kes_followed_file *file, struct kes_str text, uint64_t time_ns,
		 const struct kes_line_sink *sink)
{
	struct kes_line line;
	kes_str_eat(&text, "\xef\xbb\xbf");
	if (kes_syslog_parse(text, &line) && file->request.skips_kernel)
		return;
	line.time_ns = time_ns;
	line.is_time_approximate = true;
	sink->take(sink->context, &line);
}

static void end_line(const struct kes_followed_file *file, struct open_file *open,
		     const struct kes_line_sink *sink)
{
	struct kes_str text;
	if (kes_line_splitter_take_rest(&open->splitter, &text))
		give(file, text, kes_clock_ns(file->request.clock), sink);
}

/* Returns true if there may be more. Files such as /proc/kmsg claim to be empty, and so are never read. */
static bool read_piece(const struct kes_followed_file *file, struct open_file *open,
		       const struct kes_line_sink *sink)
{
	struct stat status;
	if (open->fd < 0 || fstat(open->fd, &status) < 0 || (!status.st_size && !open->offset))
		return false;
	uint8_t bytes[MARK_BYTES + PIECE_BYTES];
	const int64_t got = kes_fd_read_at(open->fd, open->offset - open->mark_size, bytes, sizeof(bytes));
	if (got < 0)
		return false;
	const size_t size = (size_t)got;
	if (size < open->mark_size || memcmp(bytes, open->mark, open->mark_size) != 0) {
		end_line(file, open, sink);
		open->offset = open->mark_size = 0;
		return true;
	}
	struct kes_str rest = kes_str_bytes(bytes + open->mark_size, size - open->mark_size);
	if (rest.size)
		open->read_ms = kes_now_ms();
	else if (kes_now_ms() >= open->read_ms + OPEN_LINE_WAIT_MS)
		end_line(file, open, sink);
	open->offset += rest.size;
	open->mark_size = KES_MIN(size, (size_t)MARK_BYTES);
	memcpy(open->mark, bytes + size - open->mark_size, open->mark_size);
	const uint64_t time_ns = kes_clock_ns(file->request.clock);
	for (struct kes_str text; kes_line_splitter_next(&open->splitter, &rest, &text);)
		give(file, text, time_ns, sink);
	return size == sizeof(bytes);
}

/* To hold a deleted file open would keep its space from being freed. */
static void close_if_deleted(const struct kes_followed_file *file, struct open_file *open,
			     const struct kes_line_sink *sink)
{
	struct stat status;
	if (open->fd < 0 || fstat(open->fd, &status) < 0 || status.st_nlink ||
	    (uint64_t)status.st_size > open->offset)
		return;
	end_line(file, open, sink);
	close_file(open);
}

static bool is_same_file(const struct open_file *open, const struct stat *status)
{
	return open->fd >= 0 && open->device == status->st_dev && open->inode == status->st_ino;
}

/* Returns true if the path has come to lead to another file. */
static bool follow_path(struct kes_followed_file *file, const struct kes_line_sink *sink)
{
	if (!file->watches_folder)
		watch_folder(file);
	struct stat status;
	if (stat(file->request.path, &status) < 0 || is_same_file(&file->current, &status))
		return false;
	struct open_file next = file->renamed;
	if (!is_same_file(&file->renamed, &status)) {
		if (open_file(file, &next) < 0)
			return false;
		end_line(file, &file->renamed, sink);
		close_file(&file->renamed);
	}
	file->renamed = file->current;
	file->current = next;
	file->watches_folder = false;
	return true;
}

bool kes_followed_file_read(struct kes_followed_file *file, const struct kes_line_sink *sink)
{
	// A file is read to its end before the next is begun.
	do {
		if (read_piece(file, &file->renamed, sink) || read_piece(file, &file->current, sink))
			return true;
		close_if_deleted(file, &file->renamed, sink);
		close_if_deleted(file, &file->current, sink);
	} while (follow_path(file, sink));
	return false;
}

void kes_followed_file_end(struct kes_followed_file *file, const struct kes_line_sink *sink)
{
	bool has_more = true;
	for (uint32_t i = 0; has_more && i < PIECES_AT_END_MAX; i++)
		has_more = kes_followed_file_read(file, sink);
	if (has_more) {
		sink->take_loss(sink->context, 0, kes_clock_ns(file->request.clock));
		return;
	}
	end_line(file, &file->renamed, sink);
	end_line(file, &file->current, sink);
}
