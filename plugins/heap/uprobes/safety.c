#include "heap/uprobes/safety.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/linux_version.h"
#include "base/scope.h"
#include "sampling/compat_tasks.h"

int kes_uprobes_check_kernel(const struct kes_arch *kernel, struct kes_error *err)
{
	if (!kernel)
		return kes_fail(err, -ENOTSUP, "kestrace does not know this architecture's registers");
	// Even an allocator in ARM code returns to callers in Thumb code, which the kernel resumes as ARM
	// code.
	if (kernel->has_thumb)
		return kes_fail(err, -ENOTSUP, "on 32-bit ARM, the kernel's uprobes corrupt Thumb code");
	if (kernel->probes.shares_resume_address)
		return kes_fail(err, -ENOTSUP,
				"on %s, uprobes in a shared library can crash the programs that have it",
				kernel->name);
	if (kernel->word_size != 8 || kernel->probes.argument_register_count < 3)
		return kes_fail(err, -ENOTSUP, "on %s, the allocator's arguments are not in registers",
				kernel->name);
	return 0;
}

/*
 * From Linux 6.11 on, a return probe on x86-64 makes a system call of its own. Until 6.12.14 and 6.14, a
 * seccomp filter could refuse that, which ends the program. Only that would show it, so this goes by the
 * version.
 */
static bool filters_return_probes(const struct kes_arch *kernel, uint32_t pid)
{
	struct utsname system;
	if (kernel->frames.link_register || uname(&system) < 0)
		return false;
	const uint32_t version = kes_linux_version(kes_str_of(system.release));
	if (version < KES_LINUX(6, 11) || version >= KES_LINUX(6, 14) ||
	    (version == KES_LINUX(6, 12) && strtoul(system.release + strlen("6.12."), NULL, 10) >= 14))
		return false;
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/status", pid);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	return kes_file_read(path, 1 << 20, &text, &(struct kes_error){ 0 }) == 0 &&
	       kes_str_find(kes_buf_str(&text), "\nSeccomp:\t2", NULL);
}

int kes_uprobes_check_process(const struct kes_arch *kernel, uint32_t pid, struct kes_error *err)
{
	char name[16];
	snprintf(name, sizeof(name), "%u", pid);
	if (kes_process_is_32_bit(name))
		return kes_fail(err, -ENOTSUP,
				"it is a 32-bit program, whose allocator this kernel cannot probe");
	if (filters_return_probes(kernel, pid))
		return kes_fail(err, -ENOTSUP,
				"it has a seccomp filter, and on this kernel a return probe could then end "
				"it; use Linux 6.12.14, or 6.14 or later");
	return 0;
}
