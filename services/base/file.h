/* Whole reads and writes, with the path in every error. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

/** Appends all that @fd gives to @out. More than @limit bytes is -EFBIG. @name is for errors. */
int kes_fd_read_all(int fd, const char *name, size_t limit, struct kes_buf *out, struct kes_error *err);

/** Replaces the contents of @out with the file's. @dir is a descriptor, or AT_FDCWD. */
int kes_file_read_at(int dir, const char *path, size_t limit, struct kes_buf *out, struct kes_error *err);
int kes_file_read(const char *path, size_t limit, struct kes_buf *out, struct kes_error *err);

/** Reads a file such as a sysctl, trimmed, into @text, which it must fit. Returns 0 or -errno. */
int kes_file_read_line(int dir, const char *path, char *text, size_t capacity);

/** Reads a file that holds one decimal number. */
bool kes_file_read_int(const char *path, int64_t *out);

/** Writes @text to an existing file. @flags is O_TRUNC or O_APPEND. */
int kes_file_write_at(int dir, const char *path, int flags, const char *text, struct kes_error *err);

/** Whether both paths, which may be null, lead to one existing file. */
bool kes_file_is_same(const char *a, const char *b);

/** What the kernel puts after the path of an open or mapped file that has since been removed. */
#define KES_DELETED_MARK " (deleted)"

/** The path of the open file @fd, in the @capacity bytes at @text. It is empty if /proc does not say. */
struct kes_str kes_fd_path(int fd, char *text, size_t capacity);

/** @path without a KES_DELETED_MARK at its end. */
struct kes_str kes_path_without_deleted_mark(struct kes_str path);

/** Returns the descriptor of a new file under $TMPDIR that has no name. */
int kes_file_temporary(struct kes_error *err);

/**
 * For the start of main(). Each standard descriptor that is closed gets a stand-in, opened with O_PATH, so
 * that reads and writes still fail but no file or socket takes its number.
 */
void kes_fd_reserve_standard(void);

/** Both ends are close-on-exec. */
int kes_pipe_open(int *read_end, int *write_end, struct kes_error *err);

/** Writes every byte, waiting if @fd is non-blocking. Returns 0 or -errno. */
int kes_fd_write_all(int fd, const void *bytes, size_t size);

/** Reads up to @size bytes at @offset, and fewer only at the end. Returns the count or -errno. */
int64_t kes_fd_read_at(int fd, uint64_t offset, uint8_t *bytes, size_t size);

enum kes_dir_filter {
	KES_DIR_ALL,
	KES_DIR_FOLDERS,
	KES_DIR_WITH_HIDDEN,  // also those that start with a dot, "." and ".." among them
};

/** Appends the sorted names in a folder, as a rule without those that start with a dot. */
int kes_dir_list(int dir, const char *path, enum kes_dir_filter filter, struct kes_strings *out,
		 struct kes_error *err);
