/* Where the code sections of a loaded module lie, as /sys/module/NAME/sections gives them. */
#pragma once

#include "base/vec.h"
#include "packet.pb-c.h"

/** Start from all zeros. */
struct kes_module_sections {
	struct kes_strings names;
	KES_VEC(Kestrace__ModuleLoad__Section) all;
	KES_VEC(Kestrace__ModuleLoad__Section *) pointers;  // to each of @all, for a ModuleLoad
};

/**
 * False if memory is out. A module that has been unloaded, or whose addresses are
 * hidden, has no sections.
 */
bool kes_module_sections_read(const char *module, struct kes_module_sections *out);

/** Addresses from @from up to @until. */
struct kes_address_range {
	uint64_t from, until;
};

/** Has the init code, which is allocated by itself, and none of the module's other code. It may be empty. */
struct kes_address_range kes_module_sections_init_range(const struct kes_module_sections *sections);

void kes_auto_module_sections(struct kes_module_sections *sections);
