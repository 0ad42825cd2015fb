#include "ftrace/probes/checks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "arch/arch.h"
#include "arch/machine.h"
#include "base/build_id.h"
#include "base/elf_identity.h"
#include "base/file.h"
#include "base/linux_version.h"
#include "base/scope.h"
#include "base/suggest.h"
#include "common/emit.h"
#include "common/sysctls.h"
#include "common/tracefs_text.h"
#include "ftrace/probes/kernel_text.h"

enum {
	CODE_MAX = 256
};

static int compare_ids(const Kestrace__Probe *probe, const char *what, const struct kes_build_id *own,
		       struct kes_error *err)
{
	if (!probe->build_id || strcmp(probe->build_id, kes_build_id_text(own).hex) == 0)
		return 0;
	return kes_fail(err, -ESTALE,
			"the device's %s has the build-id %s, but the workstation's file has %.128s; use the "
			"file from that very build",
			what, kes_build_id_text(own).hex, probe->build_id);
}

static int compare_code(const Kestrace__Probe *probe, int fd, struct kes_error *err)
{
	for (size_t i = 0; i < probe->n_sites; i++) {
		uint8_t bytes[CODE_MAX];
		const struct kes_str code = kes_message_str(probe->sites[i]->code);
		const int64_t got =
			kes_fd_read_at(fd, probe->sites[i]->offset, bytes, KES_MIN(code.size, sizeof(bytes)));
		if (got < 0 || !kes_str_equal(code, kes_str_bytes(bytes, (size_t)got)))
			return kes_fail(err, -ESTALE,
					"the device's %s has other code than the workstation's file; use the "
					"file from that very build",
					probe->program);
	}
	return 0;
}

int kes_probe_open_program(const Kestrace__Probe *probe, struct kes_error *err)
{
	struct stat status;
	struct kes_elf_identity identity;
	if (stat(probe->program, &status) < 0)
		return kes_fail(err, -ENOENT, "the device has no %s; --exec takes the path that it has there",
				probe->program);
	KES_AUTO(fd) int fd = S_ISREG(status.st_mode) ? open(probe->program, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0 || !kes_elf_identify(fd, &identity))
		return kes_fail(err, -ENOEXEC, "the device's %s is not an ELF file that can be read",
				probe->program);
	const struct kes_arch *kernel = kes_arch_of_running_kernel();
	if (kernel && kernel->probes.refuses_compat_uprobes && identity.machine == kernel->compat_machine)
		return kes_fail(err, -ENOTSUP, "an %s kernel cannot probe the 32-bit program %s",
				kernel->name, probe->program);
	// The sites were planned for the program's word size, which a 64-bit MIPS kernel does not have.
	const struct kes_arch *own =
		kes_arch_of_file(identity.machine, identity.is_64_bit ? 8 : 4, identity.flags);
	if (!kernel && own)
		return kes_fail(err, -ENOTSUP, "%s is for %s, and only such a kernel can probe it",
				probe->program, own->name);
	KES_TRY(compare_ids(probe, probe->program, &identity.id, err));
	KES_TRY(compare_code(probe, fd, err));
	return kes_take_fd(&fd);
}

/* Only a program that has been started shows whether the kernel can step it, so this goes by the version. */
int kes_probe_check_instruction(int program, const Kestrace__Probe__Site *site, struct kes_error *err)
{
	const struct kes_arch *kernel = kes_arch_of_running_kernel();
	struct utsname system;
	uint8_t bytes[4] = { 0 };
	if (!kernel || !kernel->probes.steps_since || uname(&system) < 0 ||
	    kes_fd_read_at(program, site->offset, bytes, sizeof(bytes)) < 0)
		return 0;
	const struct kes_cursor code = { .at = bytes, .left = sizeof(bytes) };
	const uint32_t since = kernel->probes.steps_since(code);
	const uint32_t version = kes_linux_version(kes_str_of(system.release));
	if (!version || version >= since)
		return 0;
	return kes_fail(
		err, -ENOTSUP,
		"before Linux %u.%u, the kernel cannot step its instruction, which is a jump or reads the "
		"program counter; probe another line%s",
		since / 1000, since % 1000,
		kes_arch_instruction_step(kernel, code) == 2
			? ", or build the program without compressed instructions"
			: "");
}

/*
 * From Linux 5.16, an RCU callback frees a dead task's return probes, and then forgets which probe its CPU is
 * in. Such callbacks run at the end of an interrupt, unless the kernel is told to leave them to a thread.
 */
int kes_probe_check_task_exits(struct kes_error *err)
{
	struct utsname system;
	char uses_softirq[8] = "";
	KES_AUTO(buf) struct kes_buf arguments = { 0 };
	kes_file_read_line(AT_FDCWD, "/sys/module/rcutree/parameters/use_softirq", uses_softirq,
			   sizeof(uses_softirq));
	kes_kernel_command_line(&arguments, &(struct kes_error){ 0 });
	if (uses_softirq[0] == 'N' || kes_tracefs_text_has_word(kes_buf_str(&arguments), "threadirqs") ||
	    (uname(&system) == 0 && kes_linux_version(kes_str_of(system.release)) < KES_LINUX(5, 16)))
		return 0;
	return kes_fail(
		err, -ENOTSUP,
		"on this architecture, a probe in the kernel causes an oops when a task has just exited; "
		"boot with %s, or use a trace event or --function",
		uses_softirq[0] ? "rcutree.use_softirq=0" : "threadirqs");
}

bool kes_probe_module_is_loaded(const char *module)
{
	char path[128];
	snprintf(path, sizeof(path), "/sys/module/%.64s/initstate", module);
	return access(path, F_OK) == 0;
}

int kes_probe_check_build(const Kestrace__Probe *probe, struct kes_error *err)
{
	if (probe->module && !kes_probe_module_is_loaded(probe->module))
		return 0;
	char what[96] = "kernel";
	if (probe->module)
		snprintf(what, sizeof(what), "module %.64s", probe->module);
	const struct kes_build_id own = kes_build_id_of_running(probe->module);
	return compare_ids(probe, what, &own, err);
}

uint64_t kes_probe_section_address(const char *module, struct kes_str section)
{
	char path[256], text[32];
	uint64_t address = 0;
	snprintf(path, sizeof(path), "/sys/module/%.64s/sections/%.*s", module, KES_STR_ARG(section));
	if (!kes_str_find(section, "/", NULL) && kes_file_read_line(AT_FDCWD, path, text, sizeof(text)) == 0)
		kes_str_to_u64(kes_str_of(text), 0, &address);
	return address;
}

/* Only a hit would show whether an older kernel has the fix, so this goes by the version. */
void kes_probe_warn_of_file_offsets(const struct kes_host *host, const Kestrace__Probe *probe)
{
	struct utsname system;
	const uint32_t version = uname(&system) == 0 ? kes_linux_version(kes_str_of(system.release)) : 0;
	for (size_t i = 0; version >= KES_LINUX(4, 20) && version < KES_LINUX(7, 3) && i < probe->n_sites;
	     i++) {
		if (kes_probe_needs_file_offsets(probe, probe->sites[i])) {
			kes_emit_warning(
				host,
				"probe %s: at its own return probe, this kernel may read a global from "
				"the wrong address; read it at a line instead",
				probe->name);
			return;
		}
	}
}

void kes_probe_warn_of_absent_module(const struct kes_host *host, const Kestrace__Probe *probe)
{
	if (!probe->module || kes_probe_module_is_loaded(probe->module))
		return;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_AUTO(strings) struct kes_strings loaded = { 0 };
	struct kes_suggestion nearest = { .typed = kes_str_of(probe->module) };
	kes_file_read("/proc/modules", 1 << 20, &text, &(struct kes_error){ 0 });
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		struct kes_str line = kes_str_cut(&rest, '\n');
		char name[64];
		kes_str_copy(name, sizeof(name), kes_str_word(&line));
		kes_strings_add(&loaded, name);
	}
	for (size_t i = 0; i < loaded.count; i++)
		kes_suggest(&nearest, loaded.at[i]);
	// With a build-id, the name came from the module's own file, and so is no typing mistake.
	const bool suggests = !probe->build_id && kes_suggestion_is_close(&nearest);
	kes_emit_warning(host, "probe %s records nothing until a module %s is loaded%s%s%s", probe->name,
			 probe->module, suggests ? " (did you mean " : "", suggests ? nearest.best : "",
			 suggests ? "?)" : "");
}
