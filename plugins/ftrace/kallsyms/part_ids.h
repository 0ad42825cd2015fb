/*
 * The ids under which a host caches symbols. Each is a hash of all that decides the names of one owner's
 * symbols and their distances from its base, and is found without reading those symbols. An id of 0 means
 * that this cannot be told, so that the symbols must be read.
 */
#pragma once

#include <kestrace/plugin.h>

#include "base/build_id.h"
#include "ftrace/kallsyms/module_sections.h"

/** Sets *@base to the address of _stext. */
uint64_t kes_core_part_id(uint64_t *base);

/** @address is the one in /proc/modules. */
uint64_t kes_module_part_id(const char *module, const struct kes_build_id *build_id, uint64_t address,
			    const struct kes_module_sections *sections);

/** False if kallsyms lists no BPF code now. The base of that is 0, since it holds for one boot. */
bool kes_bpf_part_id(uint64_t *id);

static inline bool kes_part_is_cached(const struct kes_host *host, uint64_t id)
{
	return id && KES_HOST_HAS(host, is_cached) && host->is_cached(host, id);
}
