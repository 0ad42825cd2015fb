#include "ftrace/kallsyms/part_ids.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/protobuf.h"
#include "base/scope.h"
#include "ftrace/kernel_image.h"

enum {
	// Commands of bpf(2). An old kernel's headers lack the second.
	NEXT_PROGRAM_ID = 11,
	NEXT_LINK_ID = 31,
};

uint64_t kes_core_part_id(uint64_t *base)
{
	const struct kes_build_id build_id = kes_build_id_of_running(NULL);
	const struct kes_text_start start = kes_kernel_text_start();
	*base = start.address;
	return build_id.size && start.address ? kes_hash_more(start.layout, kes_build_id_bytes(&build_id))
					      : 0;
}

/* 0 if the module has no such file. */
static uint64_t read_number(const char *module, const char *file)
{
	char path[128], text[32];
	uint64_t number;
	snprintf(path, sizeof(path), "/sys/module/%.64s/%s", module, file);
	return kes_file_read_line(AT_FDCWD, path, text, sizeof(text)) >= 0 &&
			       kes_str_to_u64(kes_str_of(text), 0, &number)
		       ? number
		       : 0;
}

uint64_t kes_module_part_id(const char *module, const struct kes_build_id *build_id, uint64_t address,
			    const struct kes_module_sections *sections)
{
	if (!build_id->size)
		return 0;
	// A sum, since a folder's files come in any order.
	uint64_t layout = 0;
	for (size_t i = 0; i < sections->all.count; i++) {
		const struct kes_str name = kes_message_str(sections->all.at[i].name);
		if (!kes_str_starts(name, ".init"))
			layout += kes_hash_more(kes_hash(name),
						KES_KEY_OF(sections->all.at[i].address - address));
	}
	// `strip` removes symbols, and leaves the build-id.
	const uint64_t table_bytes =
		read_number(module, "sections/.strtab") - read_number(module, "sections/.symtab");
	return kes_hash_more(kes_hash_more(kes_hash(kes_str_of(module)), kes_build_id_bytes(build_id)),
			     KES_KEY_OF(layout, table_bytes, read_number(module, "coresize")));
}

/* Adds the ids of one kind of BPF object to *@hash. Returns how many there are, or a negative errno. */
static int hash_bpf_ids(int command, uint64_t *hash)
{
	struct {
		uint32_t after, next;
	} ids = { 0 };
	int count = 0;
	for (; syscall(SYS_bpf, command, &ids, sizeof(ids)) == 0; count++) {
		ids.after = ids.next;
		*hash = kes_hash_more(*hash, KES_KEY_OF((uint64_t)command, ids.next));
	}
	return errno == ENOENT ? count : -errno;
}

/* Within a boot, the kernel gives no id twice, and a program's code stays where it is. */
bool kes_bpf_part_id(uint64_t *id)
{
	int64_t is_listed;
	if (!kes_file_read_int("/proc/sys/net/core/bpf_jit_kallsyms", &is_listed))
		is_listed = 1;  // only the first network namespace has that file
	char boot[64];
	const bool knows_boot =
		kes_file_read_line(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot, sizeof(boot)) >= 0;
	*id = kes_hash(kes_str_of(knows_boot ? boot : ""));
	const int programs = is_listed ? hash_bpf_ids(NEXT_PROGRAM_ID, id) : 0;
	// A new link may bring a trampoline.
	hash_bpf_ids(NEXT_LINK_ID, id);
	if (programs < 0 || !knows_boot)
		*id = 0;
	// A kernel before 4.13 cannot list its programs, and does not put them into kallsyms by default.
	return programs && programs != -ENOSYS && programs != -EINVAL;
}
