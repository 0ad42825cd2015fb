#include "ftrace/resets/saved_boot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/map.h"
#include "common/emit.h"
#include "ftrace/resets/panic_log.h"
#include "kernel/ring_page.h"

#define CLAIM "last-boot"
#define BOOT_ID "boot_id"
/*
 * With this file, the last boot's pages have been moved. Unless they came from the kernel's copy, any events
 * in the ring are then of this boot. Up to Linux 6.14 the kernel does not tell.
 */
#define MOVED "moved"
#define FROM_COPY "copy"

enum {
	CLAIM_WAIT_MS = 20000
};

/* The file is whole or absent. */
static int put_file(int folder, const char *name, struct kes_str text, uint64_t time_s, struct kes_error *err)
{
	KES_AUTO(fd) int fd = openat(folder, "new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	const struct timespec times[2] = { { .tv_sec = (time_t)time_s }, { .tv_sec = (time_t)time_s } };
	if (fd < 0 || (errno = -kes_fd_write_all(fd, text.at, text.size)) || futimens(fd, times) < 0 ||
	    renameat(folder, "new", folder, name) < 0)
		return kes_fail_errno(err, "write %s", name);
	return 0;
}

void kes_saved_boot_discard(int folder)
{
	KES_AUTO(strings) struct kes_strings names = { 0 };
	kes_dir_list(folder, ".", KES_DIR_ALL, &names, &(struct kes_error){ 0 });
	for (size_t i = 0; i < names.count; i++)
		if (strcmp(names.at[i], BOOT_ID) != 0 && strcmp(names.at[i], MOVED) != 0)
			unlinkat(folder, names.at[i], 0);
}

int kes_saved_boot_open(const struct kes_setup *setup, struct kes_error *err)
{
	if (!KES_SETUP_HAS(setup, state_dir))
		return kes_fail(err, -ENOTSUP, "this kestraced is older than its plugins; update it");
	if (setup->host->claim(setup->host, CLAIM, CLAIM_WAIT_MS) < 0)
		return kes_fail(err, -EBUSY, "another session is recovering the last boot; try again later");
	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/last-boot", setup->state_dir);
	mkdir(kes_buf_text(&path), 0700);
	KES_AUTO(fd) int folder = open(kes_buf_text(&path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return kes_fail_errno(err, "make %s", kes_buf_text(&path));
	// A state folder on a disk may have what an earlier boot saved of the one before it.
	char now[64] = "", then[64] = "";
	kes_file_read_line(AT_FDCWD, "/proc/sys/kernel/random/boot_id", now, sizeof(now));
	kes_file_read_line(folder, BOOT_ID, then, sizeof(then));
	if (strcmp(now, then) != 0) {
		kes_saved_boot_discard(folder);
		unlinkat(folder, MOVED, 0);
		if (put_file(folder, BOOT_ID, kes_str_of(now), 0, err) < 0)
			return kes_wrap(err, "%s", kes_buf_text(&path));
	}
	return kes_take_fd(&folder);
}

void kes_saved_boot_unclaim(const struct kes_setup *setup)
{
	setup->host->unclaim(setup->host, CLAIM);
}

/*
 * The room for a page is written before the page is taken, so a full folder loses none.
 *
 * The kernel removes a copy once a read has found it empty, with the files of the CPUs that are yet to be
 * looked at. So there the count of unread events says when to stop.
 */
static int move_pages(const struct kes_tracefs *from, bool is_copy, uint32_t cpu, uint32_t page_size,
		      int folder, const char *name, struct kes_error *err)
{
	KES_AUTO(fd) int pages = kes_tracefs_open_pages(from, cpu, err);
	KES_TRY(pages);
	KES_AUTO(fd) int file = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	KES_AUTO(free) uint8_t *page = calloc(1, page_size);
	if (!page)
		return kes_fail_memory(err);
	off_t end = file < 0 ? -1 : lseek(file, 0, SEEK_END);
	if (end < 0)
		return kes_fail_errno(err, "write %s", name);
	end -= end % (off_t)page_size;
	for (;; end += (off_t)page_size) {
		errno = ENOSPC;
		memset(page, 0, page_size);
		if (pwrite(file, page, page_size, end) != (ssize_t)page_size)
			return kes_fail_errno(err, "write %s", name);
		struct kes_cpu_stats stats = { 0 };
		if (is_copy)
			KES_TRY(kes_tracefs_stats(from, cpu, &stats, err));
		const ssize_t size = is_copy && !stats.entries ? 0 : read(pages, page, page_size);
		// ENODEV is a CPU that has not come up in this boot.
		if (size == 0 || (size < 0 && (errno == EAGAIN || errno == ENODEV)))
			return ftruncate(file, end) < 0 ? kes_fail_errno(err, "write %s", name) : 0;
		if (size < 0 || pwrite(file, page, page_size, end) != (ssize_t)page_size)
			return kes_fail_errno(err, "move the pages of CPU %u", cpu);
	}
}

static int copy_setting(const struct kes_tracefs *from, const char *file, int folder, const char *name,
			struct kes_buf *text, struct kes_error *err)
{
	KES_TRY(kes_tracefs_read(from, file, text, err));
	return put_file(folder, name, kes_buf_str(text), 0, err);
}

/* The pages are taken from @copy, if that is open. With a @name, all CPUs' go into that one file. */
static int move_buffer(const struct kes_tracefs *from, const struct kes_tracefs *copy, int folder,
		       const char *name, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_page_layout layout;
	KES_TRY(copy_setting(from, "events/header_page", folder, KES_SAVED_LAYOUT, &text, err));
	KES_TRY(kes_page_layout_parse(kes_buf_str(&text), KES_HOST_BIG_ENDIAN, &layout, err));
	struct kes_cpu_numbers cpus = { 0 };
	int result = kes_tracefs_cpus(from, &cpus, err);
	for (size_t i = 0; i < cpus.count && result == 0; i++) {
		char own[32];
		snprintf(own, sizeof(own), KES_SAVED_CPU "%u", cpus.at[i]);
		result = move_pages(copy->fd >= 0 ? copy : from, copy->fd >= 0, cpus.at[i], layout.page_size,
				    folder, name ? name : own, err);
	}
	KES_VEC_FREE(&cpus);
	return result;
}

/* Notes stay for several boots if someone else uses the ring. The first line has the kernel's address. */
static bool are_of_one_boot(const struct kes_tracefs *notes, struct kes_str rings_info)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_tracefs_read(notes, "last_boot_info", &text, &(struct kes_error){ 0 });
	struct kes_str notes_info = kes_buf_str(&text);
	return kes_str_equal(kes_str_cut(&notes_info, '\n'), kes_str_cut(&rings_info, '\n'));
}

struct record_name {
	char text[32];
};

static struct record_name name_of(const struct kes_pstore_record *record)
{
	struct record_name name;
	snprintf(name.text, sizeof(name.text), KES_SAVED_RECORD "%016" PRIx64,
		 kes_hash(kes_buf_str(&record->text)));
	return name;
}

static bool has_file(int folder, const char *name)
{
	return faccessat(folder, name, F_OK, 0) == 0;
}

static int move_last_boot(int folder, const struct kes_persistent_buffers *buffers, struct kes_error *err)
{
	// The kernel forgets the last boot once the ring's own last page has been read.
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(copy_setting(&buffers->ring, "buffer_size_kb", folder, KES_SAVED_SIZE, &text, err));
	KES_TRY(copy_setting(&buffers->ring, "last_boot_info", folder, KES_SAVED_INFO, &text, err));
	if (kes_buffer_holds_last_boot(&buffers->notes) &&
	    are_of_one_boot(&buffers->notes, kes_buf_str(&text)))
		KES_TRY(move_buffer(&buffers->notes, &buffers->notes_copy, folder, KES_SAVED_NOTES, err));
	return move_buffer(&buffers->ring, &buffers->ring_copy, folder, NULL, err);
}

static int fill(int folder, const struct kes_persistent_buffers *buffers,
		const struct kes_pstore_records *records, struct kes_error *err)
{
	for (size_t i = 0; i < records->all.count; i++) {
		const struct kes_pstore_record *record = &records->all.at[i];
		if (!has_file(folder, name_of(record).text))
			KES_TRY(put_file(folder, name_of(record).text, kes_buf_str(&record->text),
					 record->time_s, err));
	}
	if (has_file(folder, MOVED) || !kes_buffer_holds_last_boot(&buffers->ring))
		return 0;
	KES_TRY(move_last_boot(folder, buffers, err));
	KES_TRY(put_file(folder, MOVED, kes_str_of(buffers->ring_copy.fd >= 0 ? FROM_COPY : ""), 0, err));
	return 1;
}

int kes_saved_boot_fill(int folder, const struct kes_persistent_buffers *buffers,
			const struct kes_pstore_records *records, struct kes_error *err)
{
	const int result = fill(folder, buffers, records, err);
	if (result >= 0) {
		kes_persistent_buffers_remove_copies(buffers);
		return result;
	}
	kes_wrap(err, "keep the last boot's events in kestraced's state folder");
	return kes_advise(err, "; none is lost. Make room there, and try again before the next reset");
}

int kes_saved_boot_clear_buffers(const struct kes_setup *setup, int folder,
				 const struct kes_persistent_buffers *buffers, struct kes_error *err)
{
	char moved_from[16] = "";
	kes_file_read_line(folder, MOVED, moved_from, sizeof(moved_from));
	// Whoever has used the ring since has cleared it, and what it holds now is theirs.
	if (strcmp(moved_from, FROM_COPY) != 0 || !kes_buffer_holds_last_boot(&buffers->ring) ||
	    setup->host->claim(setup->host, KES_PERSIST_CLAIM, 0) < 0)
		return 0;
	int result = kes_tracefs_write(&buffers->ring, "trace", "", err);
	if (result == 0 && buffers->notes.fd >= 0)
		result = kes_tracefs_write(&buffers->notes, "trace", "", err);
	setup->host->unclaim(setup->host, KES_PERSIST_CLAIM);
	return result;
}

size_t kes_saved_boot_remove_dumps(int folder, const struct kes_pstore_records *records)
{
	size_t count = 0;
	for (size_t i = 0; i < records->all.count; i++) {
		const struct kes_pstore_record *record = &records->all.at[i];
		count += !record->is_moved && kes_panic_log_has_dump(kes_buf_str(&record->text)) &&
			 has_file(folder, name_of(record).text) &&
			 unlinkat(records->folder, record->path, 0) == 0;
	}
	return count;
}
