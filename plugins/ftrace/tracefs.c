#include "ftrace/tracefs.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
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

/* /proc/mounts writes a space in a path as \040. */
static void add_mount_point(struct kes_buf *path, struct kes_str escaped)
{
	for (size_t i = 0; i < escaped.size; i++) {
		uint64_t byte = (uint8_t)escaped.at[i];
		if (byte == '\\' && escaped.size - i > 3 &&
		    kes_str_to_u64((struct kes_str){ escaped.at + i + 1, 3 }, 8, &byte))
			i += 3;
		kes_buf_add_char(path, (char)byte);
	}
}

int kes_tracefs_open(struct kes_tracefs *top, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 }, path = { 0 };
	if (kes_file_read("/proc/mounts", FILE_MAX, &text, err) < 0)
		return kes_advise(err, "; run `mount -t proc proc /proc` on the device");

	// Looking under debugfs mounts tracefs there, so that comes second.
	struct kes_error refusal = { 0 };
	for (uint32_t in_debugfs = 0; in_debugfs < 2; in_debugfs++) {
		for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
			struct kes_str line = kes_str_cut(&rest, '\n');
			kes_str_word(&line);
			path.size = 0;
			add_mount_point(&path, kes_str_word(&line));
			kes_buf_add_text(&path, in_debugfs ? "/tracing" : "");
			if (!kes_str_is(kes_str_word(&line), in_debugfs ? "debugfs" : "tracefs"))
				continue;
			if (open_top(kes_buf_text(&path), top, err) == 0)
				return 0;
			if (err->code != -ENOENT && !refusal.code)
				refusal = *err;
		}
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
	struct kes_str rest = kes_str_of(text);
	for (struct kes_str offered; (offered = kes_str_word(&rest)).size;) {
		if (kes_str_eat(&offered, "[") && offered.size)
			offered.size--;
		if (kes_str_is(offered, word))
			return true;
	}
	return false;
}

bool kes_tracefs_lists_any(const struct kes_tracefs *folder, const char *file)
{
	char text[512];
	kes_file_read_line(folder->fd, file, text, sizeof(text));
	for (struct kes_str rest = kes_str_of(text); rest.size;) {
		const struct kes_str line = kes_str_cut(&rest, '\n');
		if (!kes_str_starts(line, "#") && !kes_str_is(line, "no pid"))
			return true;
	}
	return false;
}

int kes_tracefs_setting(const struct kes_tracefs *folder, const char *file, struct kes_buf *out,
			struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_tracefs_read(folder, file, &text, err));
	struct kes_str value = kes_str_trim(kes_buf_str(&text));
	if (kes_str_starts(value, "#") || kes_str_is(value, "no pid"))
		value.size = 0;
	else if (kes_str_find(value, "[", &value))
		value = kes_str_cut(&value, ']');
	else if (kes_str_find(value, "(expanded: ", &value))
		value = kes_str_cut(&value, ')');
	out->size = 0;
	kes_buf_add_str(out, value);
	return kes_buf_check(out, err);
}

int kes_tracefs_open_pages(const struct kes_tracefs *folder, uint32_t cpu, struct kes_error *err)
{
	char file[48];
	snprintf(file, sizeof(file), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	const int fd = openat(folder->fd, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? kes_fail_errno(err, "open %s/%s", folder->path, file) : fd;
}

int kes_tracefs_stats(const struct kes_tracefs *folder, uint32_t cpu, struct kes_cpu_stats *out,
		      struct kes_error *err)
{
	char file[48];
	snprintf(file, sizeof(file), "per_cpu/cpu%u/stats", cpu);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_tracefs_read(folder, file, &text, err));

	*out = (struct kes_cpu_stats){ 0 };
	const struct {
		const char *label;
		uint64_t *value;
	} rows[] = { { "entries", &out->entries },
		     { "overrun", &out->overrun },
		     { "commit overrun", &out->commit_overrun },
		     { "dropped events", &out->dropped },
		     { "read events", &out->read },
		     { "now ts", &out->now_ns } };
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		struct kes_str line = kes_str_cut(&rest, '\n');
		const struct kes_str label = kes_str_cut(&line, ':'),
				     whole = kes_str_trim(kes_str_cut(&line, '.'));
		uint64_t microseconds;
		for (size_t i = 0; i < KES_COUNT(rows); i++)
			if (kes_str_is(label, rows[i].label) && kes_str_to_u64(whole, 10, rows[i].value) &&
			    kes_str_to_u64(line, 10, &microseconds))
				*rows[i].value = *rows[i].value * KES_NS_PER_S + microseconds * 1000;
	}
	return 0;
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
