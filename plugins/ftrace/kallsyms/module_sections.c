#include "ftrace/kallsyms/module_sections.h"

#include <stdio.h>

#include "base/file.h"
#include "base/protobuf.h"
#include "base/scope.h"

bool kes_module_sections_read(const char *module, struct kes_module_sections *out)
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

struct kes_address_range kes_module_sections_init_range(const struct kes_module_sections *sections)
{
	struct kes_address_range range = { UINT64_MAX, UINT64_MAX };
	for (size_t i = 0; i < sections->all.count; i++)
		if (kes_str_starts(kes_message_str(sections->all.at[i].name), ".init"))
			range.from = KES_MIN(range.from, sections->all.at[i].address);
	for (size_t i = 0; i < sections->all.count; i++)
		if (!kes_str_starts(kes_message_str(sections->all.at[i].name), ".init") &&
		    sections->all.at[i].address > range.from)
			range.until = KES_MIN(range.until, sections->all.at[i].address);
	return range;
}

void kes_auto_module_sections(struct kes_module_sections *sections)
{
	kes_strings_free(&sections->names);
	KES_VEC_FREE(&sections->all);
	KES_VEC_FREE(&sections->pointers);
}
