#include "ftrace/probes/running_code.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/elf_identity.h"
#include "base/file.h"
#include "base/scope.h"
#include "kernel/proc_text.h"

enum {
	// An instruction, and its delay slot.
	ENTRY_BYTES = 8,
	MAPS_MAX = 16 << 20,
};

static bool read_kernel_code(uint64_t address, uint8_t *bytes, size_t size)
{
	KES_AUTO(fd) int core = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	struct kes_elf_identity identity;
	struct kes_elf_segment segment;
	if (core < 0 || !kes_elf_identify(core, &identity))
		return false;
	for (uint32_t i = 0; kes_elf_segment(core, &identity, i, &segment); i++)
		if (segment.type == PT_LOAD && address - segment.address < segment.size)
			return kes_fd_read_at(core, segment.offset + address - segment.address, bytes,
					      size) == (int64_t)size;
	return false;
}

int kes_probe_check_running_entry(const struct kes_arch *kernel, uint64_t address, struct kes_error *err)
{
	uint8_t bytes[ENTRY_BYTES];
	if (!kernel || !kernel->probes.why_unfit)
		return 0;
	if (!address || !read_kernel_code(address, bytes, sizeof(bytes)))
		return kes_fail(
			err, -ENOTSUP,
			"a probe on some instructions would corrupt this kernel, and the function's first "
			"cannot be read%s; give --vmlinux, or the module's file",
			address ? " without CONFIG_PROC_KCORE" : " until it has an address");
	const struct kes_cursor code = { .at = bytes,
					 .left = sizeof(bytes),
					 .big_endian = KES_HOST_BIG_ENDIAN };
	const char *reason = kernel->probes.why_unfit(code, 0, false);
	return reason ? kes_fail(err, -ENOTSUP, "%s; probe its caller", reason) : 0;
}

/* Whether the process @pid has code of the file at @path, and if so where that file would start. */
static bool find_load_address(const char *pid, struct kes_str path, uint64_t *out)
{
	char maps[48];
	KES_AUTO(buf) struct kes_buf text = { 0 };
	snprintf(maps, sizeof(maps), "/proc/%.20s/maps", pid);
	if (!kes_is_digit(pid[0]) || kes_file_read(maps, MAPS_MAX, &text, &(struct kes_error){ 0 }) < 0)
		return false;
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		struct kes_maps_line line;
		if (kes_maps_line_parse(kes_str_cut(&rest, '\n'), &line) && line.is_code &&
		    kes_str_equal(line.path, path)) {
			*out = line.start - line.offset;
			return true;
		}
	}
	return false;
}

/* A uprobe fires in every process that has the file, whichever tasks the session has chosen. */
int kes_probe_check_running_program(const struct kes_arch *kernel, int program, struct kes_error *err)
{
	if (!kernel || !kernel->probes.shares_resume_address)
		return 0;
	char text[PATH_MAX];
	const struct kes_str path = kes_fd_path(program, text, sizeof(text));
	if (!path.size)
		return kes_fail_errno(err, "read the program's path in /proc/self/fd");
	KES_AUTO(strings) struct kes_strings pids = { 0 };
	KES_TRY(kes_dir_list(AT_FDCWD, "/proc", KES_DIR_FOLDERS, &pids, err));
	const char *first_pid = NULL;
	uint64_t first_address = 0, address;
	for (size_t i = 0; i < pids.count; i++) {
		if (!find_load_address(pids.at[i], path, &address))
			continue;
		if (first_pid && address != first_address)
			return kes_fail(err, -ENOTSUP,
					"the processes %s and %s have its file at different addresses, and "
					"this kernel "
					"could crash either; probe the caller, or a copy of the file that "
					"only one runs",
					first_pid, pids.at[i]);
		first_pid = pids.at[i];
		first_address = address;
	}
	return 0;
}
