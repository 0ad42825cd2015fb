#include "ftrace/images.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"
#include "common/emit.h"

enum {
	// _stext is near the top of kallsyms; on x86 the per-CPU symbols come first.
	STEXT_WITHIN_BYTES = 128 << 10,
};

struct sections {
	struct kes_strings names;
	KES_VEC(Kestrace__ModuleLoad__Section) all;
	KES_VEC(Kestrace__ModuleLoad__Section *) pointers;
};

static uint64_t find_stext(void)
{
	KES_AUTO(fd) int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	for (size_t seen = 0; fd >= 0 && seen < STEXT_WITHIN_BYTES;) {
		uint8_t *room = kes_buf_reserve(&text, 1024);
		const ssize_t got = room ? read(fd, room, 1024) : -1;
		if (got <= 0)
			break;
		text.size += (size_t)got;
		seen += (size_t)got;
		struct kes_str rest = kes_buf_str(&text);
		while (memchr(rest.at, '\n', rest.size)) {
			struct kes_str line = kes_str_cut(&rest, '\n');
			uint64_t address;
			if (kes_str_ends(line, " _stext") &&
			    kes_str_to_u64(kes_str_word(&line), 16, &address))
				return address;
		}
		kes_buf_consume(&text, text.size - rest.size);
	}
	return 0;
}

int kes_image_send_kernel(const struct kes_host *host, struct kes_error *err)
{
	const struct kes_build_id id = kes_build_id_of_running(NULL);
	Kestrace__KernelImage image = KESTRACE__KERNEL_IMAGE__INIT;
	KES_SET(&image, build_id, kes_message_bytes(kes_build_id_bytes(&id)));
	image.stext = find_stext();
	image.has_stext = image.stext != 0;
	return kes_emit_state(host, (struct kes_state_label){ .key = KES_KEY_KERNEL_IMAGE },
			      KES_PACKET(KERNEL_IMAGE, kernel_image, &image), err);
}

static void kes_auto_sections(struct sections *sections)
{
	kes_strings_free(&sections->names);
	KES_VEC_FREE(&sections->all);
	KES_VEC_FREE(&sections->pointers);
}

/* False if memory is out. A module that has gone, or whose addresses are hidden, has no sections. */
static bool read_sections(const char *module, struct sections *out)
{
	char path[128];
	snprintf(path, sizeof(path), "/sys/module/%.64s/sections", module);
	KES_AUTO(dir) DIR *folder = opendir(path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		char text[32];
		Kestrace__ModuleLoad__Section section = KESTRACE__MODULE_LOAD__SECTION__INIT;
		if ((!strstr(entry->d_name, "text") && strcmp(entry->d_name, ".fixup") != 0) ||
		    kes_file_read_line(dirfd(folder), entry->d_name, text, sizeof(text)) < 0 ||
		    !kes_str_to_u64(kes_str_of(text), 0, &section.address) || !section.address)
			continue;
		if (!kes_strings_add(&out->names, entry->d_name))
			return false;
		section.has_address = true;
		KES_SET(&section, name, kes_message_bytes(kes_str_of(out->names.at[out->names.count - 1])));
		if (!KES_VEC_PUSH(&out->all, section))
			return false;
	}
	for (size_t i = 0; i < out->all.count; i++)
		if (!KES_VEC_PUSH(&out->pointers, &out->all.at[i]))
			return false;
	return true;
}

int kes_image_send_module(const struct kes_modules *modules, struct kes_module *module, uint64_t gone_ns,
			  struct kes_error *err)
{
	KES_AUTO(sections) struct sections sections = { 0 };
	struct kes_build_id id = { 0 };
	if (!module->image_is_sent) {
		// Once it has gone, the folder of that name may be a later load's.
		if (!gone_ns && module->address && !read_sections(module->name, &sections))
			return kes_fail_memory(err);
		if (!sections.all.count)
			return 0;
		id = kes_build_id_of_running(module->name);
	}
	module->image_is_sent = true;
	module->image_is_stale = false;

	Kestrace__ModuleLoad load = KESTRACE__MODULE_LOAD__INIT;
	KES_SET(&load, load, module->load);
	KES_SET(&load, module, kes_message_bytes(kes_str_of(module->name)));
	KES_SET(&load, build_id, kes_message_bytes(kes_build_id_bytes(&id)));
	KES_SET(&load, size, module->size);
	KES_SET(&load, absent_until_ns, module->absent_until_ns);
	KES_SET(&load, present_from_ns, module->present_from_ns);
	load.sections = sections.pointers.at;
	load.n_sections = sections.pointers.count;
	if (module->init_is_over || gone_ns)
		KES_SET(&load, init_over_ns, module->init_is_over ? module->init_over_ns : gone_ns);
	if (gone_ns) {
		KES_SET(&load, present_until_ns, modules->last_look_ns);
		KES_SET(&load, absent_from_ns, gone_ns);
	}
	// The modules that were there from the start share a key, and so a frame.
	const struct kes_state_label label = { .key = KES_KEY_KERNEL_IMAGE + 1 +
						      (module->present_from_ns ? module->load : 0) };
	return kes_emit_state(modules->host, label, KES_PACKET(MODULE_LOAD, module_load, &load), err);
}
