#include "common/tracefs.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/scope.h"

enum {
	FILE_MAX = 32 << 20
};

int kes_tracefs_explain(struct kes_error *err)
{
	if (err->code != -EACCES && err->code != -EPERM)
		return kes_error_code(err);
	char lockdown[128];
	kes_file_read_line(AT_FDCWD, "/sys/kernel/security/lockdown", lockdown, sizeof(lockdown));
	if (strstr(lockdown, "[confidentiality]"))
		return kes_advise(err, "; the kernel is locked down: boot without lockdown=confidentiality");
	if (geteuid() != 0)
		return kes_advise(err,
				  "; kestraced runs as user %u, and needs permission for tracefs: run it as "
				  "root, as kestrace's --sudo does",
				  geteuid());
	return kes_advise(err, "; even root lacks the permission: check for kernel lockdown, SELinux or a "
			       "container's limits");
}

static int open_top(const char *path, struct kes_tracefs *top, struct kes_error *err)
{
	kes_str_copy(top->path, sizeof(top->path), kes_str_of(path));
	KES_AUTO(fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	KES_AUTO(fd) int probe = fd < 0 ? -1 : openat(fd, "tracing_on", O_RDONLY | O_CLOEXEC);
	if (probe < 0)
		return kes_fail_errno(err, "open tracefs at %s", path);
	top->fd = kes_take_fd(&fd);
	return 0;
}

int kes_tracefs_open(struct kes_tracefs *top, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	if (kes_file_read("/proc/mounts", FILE_MAX, &text, err) < 0)
		return kes_advise(err, "; run `mount -t proc proc /proc` on the device");

	KES_AUTO(strings) struct kes_strings paths = { 0 };
	if (!kes_tracefs_text_mounts(kes_buf_str(&text), &paths))
		return kes_fail_memory(err);
	struct kes_error refusal = { 0 };
	for (size_t i = 0; i < paths.count; i++) {
		if (open_top(paths.at[i], top, err) == 0)
			return 0;
		if (err->code != -ENOENT && !refusal.code)
			refusal = *err;
	}
	*err = refusal;
	if (refusal.code)
		return kes_tracefs_explain(err);
	if (kes_file_read("/proc/filesystems", FILE_MAX, &text, err) == 0 &&
	    !kes_str_find(kes_buf_str(&text), "tracefs", NULL))
		return kes_fail(err, -ENOENT,
				"this kernel has no tracefs; build it with CONFIG_FTRACE and "
				"CONFIG_ENABLE_DEFAULT_TRACERS (before Linux 4.1, mount debugfs)");
	return kes_fail(
		err, -ENOENT,
		"tracefs is not mounted; run `mount -t tracefs tracefs /sys/kernel/tracing` on the device");
}

int kes_tracefs_open_at(const struct kes_tracefs *parent, const char *name, struct kes_tracefs *out,
			struct kes_error *err)
{
	if (snprintf(out->path, sizeof(out->path), "%s/%s", parent->path, name) >= (int)sizeof(out->path))
		return kes_fail(err, -ENAMETOOLONG, "tracefs is mounted at too long a path: %s",
				parent->path);
	out->fd = openat(parent->fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return out->fd < 0 ? kes_fail_errno(err, "open %s", out->path) : 0;
}

static int in_folder(const struct kes_tracefs *folder, int result, struct kes_error *err)
{
	if (result >= 0)
		return 0;
	kes_error_prepend(err, "%s", folder->path);
	return kes_tracefs_explain(err);
}

int kes_tracefs_read(const struct kes_tracefs *folder, const char *file, struct kes_buf *out,
		     struct kes_error *err)
{
	return in_folder(folder, kes_file_read_at(folder->fd, file, FILE_MAX, out, err), err);
}

int kes_tracefs_write(const struct kes_tracefs *folder, const char *file, const char *text,
		      struct kes_error *err)
{
	return in_folder(folder, kes_file_write_at(folder->fd, file, O_TRUNC, text, err), err);
}

int kes_tracefs_append(const struct kes_tracefs *folder, const char *file, const char *text,
		       struct kes_error *err)
{
	return in_folder(folder, kes_file_write_at(folder->fd, file, O_APPEND, text, err), err);
}

bool kes_tracefs_has(const struct kes_tracefs *folder, const char *file)
{
	return faccessat(folder->fd, file, F_OK, 0) == 0;
}

bool kes_tracefs_offers(const struct kes_tracefs *folder, const char *file, const char *word)
{
	char text[512];
	kes_file_read_line(folder->fd, file, text, sizeof(text));
	return kes_tracefs_text_has_word(kes_str_of(text), word);
}

bool kes_tracefs_lists_any(const struct kes_tracefs *folder, const char *file)
{
	char text[512];
	kes_file_read_line(folder->fd, file, text, sizeof(text));
	return kes_tracefs_text_has_entries(kes_str_of(text));
}

int kes_tracefs_setting(const struct kes_tracefs *folder, const char *file, struct kes_buf *out,
			struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_tracefs_read(folder, file, &text, err));
	out->size = 0;
	kes_buf_add_str(out, kes_tracefs_text_setting(kes_buf_str(&text)));
	return kes_buf_check(out, err);
}

int kes_tracefs_open_pages(const struct kes_tracefs *folder, uint32_t cpu, struct kes_error *err)
{
	char file[48];
	snprintf(file, sizeof(file), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	return kes_tracefs_open_file(folder, file, err);
}

struct kes_event_path kes_event_path(const char *event, const char *file)
{
	struct kes_event_path path;
	snprintf(path.text, sizeof(path.text), "events/%.280s/%s", event, file);
	return path;
}

int kes_tracefs_open_file(const struct kes_tracefs *folder, const char *file, struct kes_error *err)
{
	const int fd = openat(folder->fd, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? kes_fail_errno(err, "open %s/%s", folder->path, file) : fd;
}

int kes_tracefs_open_stats(const struct kes_tracefs *folder, uint32_t cpu, struct kes_error *err)
{
	char file[48];
	snprintf(file, sizeof(file), "per_cpu/cpu%u/stats", cpu);
	return kes_tracefs_open_file(folder, file, err);
}

struct kes_str kes_tracefs_read_again(int fd, char *room, size_t size)
{
	const ssize_t got = pread(fd, room, size, 0);
	return (struct kes_str){ room, got > 0 ? (size_t)got : 0 };
}

int kes_tracefs_read_stats(int fd, struct kes_cpu_stats *out, struct kes_error *err)
{
	char text[512];
	const ssize_t size = pread(fd, text, sizeof(text), 0);
	if (size < 0)
		return kes_fail_errno(err, "read a CPU's stats in tracefs");
	*out = kes_tracefs_text_stats((struct kes_str){ text, (size_t)size });
	return 0;
}

int kes_tracefs_stats(const struct kes_tracefs *folder, uint32_t cpu, struct kes_cpu_stats *out,
		      struct kes_error *err)
{
	KES_AUTO(fd) int fd = kes_tracefs_open_stats(folder, cpu, err);
	return fd < 0 ? kes_tracefs_explain(err) : kes_tracefs_read_stats(fd, out, err);
}

static int compare_cpus(const void *a, const void *b)
{
	return KES_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

int kes_tracefs_cpus(const struct kes_tracefs *folder, struct kes_cpu_numbers *out, struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings names = { 0 };
	KES_TRY(in_folder(folder, kes_dir_list(folder->fd, "per_cpu", KES_DIR_ALL, &names, err), err));
	for (size_t i = 0; i < names.count; i++) {
		struct kes_str name = kes_str_of(names.at[i]);
		uint64_t cpu;
		if (kes_str_eat(&name, "cpu") && kes_str_to_u64(name, 10, &cpu) &&
		    !KES_VEC_PUSH(out, (uint32_t)cpu))
			return kes_fail_memory(err);
	}
	KES_VEC_SORT(out, compare_cpus);
	return out->count ? 0 : kes_fail(err, -ENOENT, "%s/per_cpu is empty", folder->path);
}
