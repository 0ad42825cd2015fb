#include "ftrace/resets/pstore.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"

#define MOUNT_POINT "/sys/fs/pstore"
#define SYSTEMD_FOLDER "/var/lib/systemd/pstore"

enum {
	RECORD_MAX = 64 << 20,
	// The kernel gives its compressor as much text as would fit if it shrank to this share.
	COMPRESSED_PERCENT = 60,
};

static int open_pstore(const char *state_dir)
{
	struct statfs status;
	if (statfs(MOUNT_POINT, &status) == 0 && (uint32_t)status.f_type == PSTOREFS_MAGIC)
		return open(MOUNT_POINT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/pstore", state_dir);
	const char *place = kes_buf_text(&path);
	mkdir(place, 0700);
	int fd = -1;
	if (mount("pstore", place, "pstore", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0) {
		fd = open(place, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		umount2(place, MNT_DETACH);
	}
	rmdir(place);
	return fd;
}

/* @prefix is empty for pstore itself. Files that were last changed before @since_s are left out. */
static int read_folder(struct kes_pstore_records *records, const char *prefix, uint64_t since_s,
		       struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings names = { 0 };
	if (kes_dir_list(records->folder, prefix[0] ? prefix : ".", KES_DIR_ALL, &names, err) < 0)
		return 0;
	for (size_t i = 0; i < names.count; i++) {
		struct kes_pstore_record record = { .is_moved = prefix[0] != '\0' };
		const struct kes_str name = kes_str_of(names.at[i]);
		snprintf(record.path, sizeof(record.path), "%s%.255s", prefix, name.at);
		struct stat status;
		// A name that ends so is of a record that this kernel could not decompress.
		if (!kes_str_starts(name, "dmesg-") || kes_str_ends(name, ".enc.z") ||
		    fstatat(records->folder, record.path, &status, 0) < 0 || !S_ISREG(status.st_mode) ||
		    (uint64_t)status.st_ctime < since_s)
			continue;
		record.time_s = (uint64_t)status.st_mtime;
		if (!KES_VEC_PUSH(&records->all, record))
			return kes_fail_memory(err);
		KES_TRY(kes_file_read_at(records->folder, record.path, RECORD_MAX,
					 &records->all.at[records->all.count - 1].text, err));
	}
	return 0;
}

int kes_pstore_records_read(const char *state_dir, struct kes_pstore_records *out, struct kes_error *err)
{
	if ((out->folder = open_pstore(state_dir)) >= 0)
		KES_TRY(read_folder(out, "", 0, err));
	const uint64_t now_ns = kes_clock_ns(CLOCK_REALTIME), up_ns = kes_clock_ns(CLOCK_BOOTTIME);
	return read_folder(out, SYSTEMD_FOLDER "/", (now_ns - KES_MIN(now_ns, up_ns)) / KES_NS_PER_S, err);
}

void kes_auto_pstore_records(struct kes_pstore_records *records)
{
	for (size_t i = 0; i < records->all.count; i++)
		kes_buf_free(&records->all.at[i].text);
	KES_VEC_FREE(&records->all);
	kes_close(&records->folder);
}

static bool parameter_is(const char *path, const char *value)
{
	char text[32] = "";
	kes_file_read_line(AT_FDCWD, path, text, sizeof(text));
	return strcmp(text, value) == 0;
}

/* ramoops takes only the first part of a dump, whatever kmsg_bytes is. */
uint64_t kes_pstore_record_capacity(void)
{
	int64_t bytes;
	if (!parameter_is("/sys/module/pstore/parameters/backend", "ramoops") ||
	    !kes_file_read_int("/sys/module/ramoops/parameters/record_size", &bytes) || bytes <= 0)
		return 0;
	return parameter_is("/sys/module/pstore/parameters/compress", "deflate")
		       ? (uint64_t)bytes * 100 / COMPRESSED_PERCENT
		       : (uint64_t)bytes;
}
