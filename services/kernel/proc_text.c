#include "kernel/proc_text.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"

enum {
	KERNEL_THREAD_FLAG = 0x200000  // PF_KTHREAD
};

enum {
	// A line is about 100 bytes, and the kernel's usual limit is 65,530 of them.
	MAPS_MAX = 64 << 20,
	STATUS_MAX = 64 << 10,
};

bool kes_maps_read(uint32_t pid, struct kes_buf *text)
{
	char path[32];
	struct kes_error ignored;
	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	return kes_file_read(path, MAPS_MAX, text, &ignored) == 0 && text->size;
}

/* "aaaab7e10000-aaaab7e12000 r-xp 00000000 fe:01 1234   /usr/bin/true" */
bool kes_maps_line_parse(struct kes_str line, struct kes_maps_line *out)
{
	struct kes_str range = kes_str_word(&line);
	const struct kes_str access = kes_str_word(&line);
	const struct kes_str offset = kes_str_word(&line);
	struct kes_str device = kes_str_word(&line);
	uint64_t major, minor;
	*out = (struct kes_maps_line){ 0 };
	if (!kes_str_to_u64(kes_str_cut(&range, '-'), 16, &out->start) ||
	    !kes_str_to_u64(range, 16, &out->end) || access.size != 4 ||
	    !kes_str_to_u64(offset, 16, &out->offset) ||
	    !kes_str_to_u64(kes_str_cut(&device, ':'), 16, &major) || !kes_str_to_u64(device, 16, &minor) ||
	    !kes_str_to_u64(kes_str_word(&line), 10, &out->inode))
		return false;
	out->major = (uint32_t)major;
	out->minor = (uint32_t)minor;
	out->is_readable = access.at[0] == 'r';
	out->is_writable = access.at[1] == 'w';
	out->is_code = access.at[2] == 'x';
	out->is_shared = access.at[3] == 's';
	out->path = kes_str_trim(line);
	return out->start < out->end;
}

bool kes_process_stat_parse(const char *text, struct kes_process_stat *out)
{
	// The name may hold brackets and blanks of its own.
	const char *opening = strchr(text, '('), *closing = strrchr(text, ')');
	if (!opening || !closing || closing < opening)
		return false;
	struct kes_str rest = kes_str_of(closing + 1);
	const struct kes_str state = kes_str_word(&rest);
	uint64_t fields[29] = { 0 };  // numbered as in proc(5)
	for (size_t i = 4; i < KES_COUNT(fields); i++)
		kes_str_to_u64(kes_str_word(&rest), 10, &fields[i]);
	*out = (struct kes_process_stat){ .state = state.at[0],
					  .parent = (uint32_t)fields[4],
					  .cpu_ticks = fields[14] + fields[15],
					  .start_ticks = fields[22],
					  .rss_pages = fields[24],
					  .start_stack = fields[28],
					  .faults = fields[10] + fields[12],
					  .mapped_bytes = fields[23],
					  .is_kernel_thread = fields[9] & KERNEL_THREAD_FLAG };
	kes_str_copy(out->name, sizeof(out->name),
		     (struct kes_str){ opening + 1, (size_t)(closing - opening - 1) });
	return true;
}

static bool read_stat(const char *path, struct kes_process_stat *out)
{
	char text[1536];
	return kes_file_read_line(AT_FDCWD, path, text, sizeof(text)) == 0 &&
	       kes_process_stat_parse(text, out);
}

bool kes_process_stat_read(uint32_t pid, struct kes_process_stat *out)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/stat", pid);
	return read_stat(path, out);
}

bool kes_thread_stat_read(uint32_t tgid, uint32_t pid, struct kes_process_stat *out)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%u/task/%u/stat", tgid, pid);
	return read_stat(path, out);
}

/* It is the last number of "NSpid: 4211 7". */
uint32_t kes_process_own_pid(uint32_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/status", pid);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_error ignored;
	struct kes_str line;
	if (kes_file_read(path, STATUS_MAX, &text, &ignored) < 0 ||
	    !kes_str_find(kes_buf_str(&text), "\nNSpid:", &line))
		return pid;
	line = kes_str_cut(&line, '\n');
	uint64_t last = pid;
	for (uint64_t number; kes_str_to_u64(kes_str_word(&line), 10, &number);)
		last = number;
	return (uint32_t)last;
}

uint32_t kes_process_living_thread(uint32_t pid)
{
	struct kes_process_stat stat;
	if (!kes_thread_stat_read(pid, pid, &stat))
		return 0;
	if (stat.state != 'Z' && stat.state != 'X')
		return pid;
	char path[32];
	struct kes_error ignored;
	KES_AUTO(strings) struct kes_strings names = { 0 };
	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	kes_dir_list(AT_FDCWD, path, KES_DIR_ALL, &names, &ignored);
	for (size_t i = 0; i < names.count; i++) {
		uint64_t thread;
		if (kes_str_to_u64(kes_str_of(names.at[i]), 10, &thread) && thread != pid)
			return (uint32_t)thread;
	}
	return 0;
}
