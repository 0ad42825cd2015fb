#include "probes/unit_index.h"

#include <zlib.h>

#include "base/cache_path.h"
#include "base/file.h"
#include "base/replacement.h"
#include "symbols/dwarf/qualified_names.h"
#include "symbols/dwarf/top_entries.h"

enum {
	WORTHWHILE_UNITS = 32,
	FILE_MAX = 1 << 30,
};

/* The last byte is the layout's version. The file is in this machine's byte order. */
#define MAGIC UINT64_C(0x6b65736964780001)

struct header {
	uint64_t magic;
	uint64_t debug_bytes;  // dwz and strip keep a build-id, and renumber the units
	uint64_t units;
	uint64_t is_unusable;
	uint64_t crc;
};

static uint64_t key_of(struct kes_str name)
{
	return (uint64_t)crc32_z(0, (const uint8_t *)name.at, name.size) << 32;
}

static bool refers_elsewhere(Dwarf_Die *die)
{
	Dwarf_Attribute origin;
	return dwarf_attr(die, DW_AT_abstract_origin, &origin) &&
	       (origin.form == DW_FORM_ref_addr || origin.form == DW_FORM_GNU_ref_alt);
}

/* In C, whatever is inlined anywhere in a unit has an entry at the unit's top level. */
static bool add_unit(struct kes_unit_index *index, struct kes_dwarf *dwarf, uint32_t number)
{
	KES_AUTO(dies) struct kes_dies entries = { 0 };
	if (!kes_unit_top_entries(dwarf, &dwarf->units.at[number], &entries))
		return false;
	Dwarf_Die *top = kes_unit_die(dwarf, &dwarf->units.at[number]);
	index->is_unusable |= kes_die_has_scopes(top) && dwarf_srclang(top) != DW_LANG_Mips_Assembler;
	for (size_t i = 0; i < entries.count; i++) {
		Dwarf_Die child = entries.at[i];
		const int tag = dwarf_tag(&child);
		index->is_unusable |=
			tag == DW_TAG_imported_unit || (tag == DW_TAG_subprogram && refers_elsewhere(&child));
		const bool is_defined =
			(tag == DW_TAG_subprogram && !dwarf_hasattr(&child, DW_AT_declaration)) ||
			(tag == DW_TAG_variable && dwarf_hasattr(&child, DW_AT_location));
		const char *name = is_defined ? kes_die_text(&child, DW_AT_name) : NULL;
		if (name && !KES_VEC_PUSH(&index->entries, key_of(kes_str_of(name)) | number))
			return false;
	}
	return true;
}

static int compare_entries(const void *left, const void *right)
{
	return KES_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool load(struct kes_unit_index *index, const char *path, const struct header *wanted)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	struct kes_error ignored;
	struct header found;
	if (kes_file_read(path, FILE_MAX, &bytes, &ignored) < 0 || bytes.size <= sizeof(found))
		return false;
	memcpy(&found, bytes.data, sizeof(found));
	const size_t count = (bytes.size - sizeof(found)) / sizeof(uint64_t), size = count * sizeof(uint64_t);
	if (found.magic != wanted->magic || found.debug_bytes != wanted->debug_bytes ||
	    found.units != wanted->units || found.crc != crc32_z(0, bytes.data + sizeof(found), size) ||
	    !count || !KES_VEC_RESERVE(&index->entries, count))
		return false;
	memcpy(index->entries.at, bytes.data + sizeof(found), size);
	index->entries.count = count;
	index->is_unusable = found.is_unusable;
	return true;
}

/* A cache that cannot be written costs only time. */
static void store(const struct kes_unit_index *index, const char *path, struct header header)
{
	KES_AUTO(replacement) struct kes_replacement file = { .fd = -1 };
	struct kes_error ignored;
	const size_t size = index->entries.count * sizeof(uint64_t);
	header.is_unusable = index->is_unusable;
	header.crc = crc32_z(0, (const uint8_t *)index->entries.at, size);
	if (kes_replacement_open(&file, path, 0600, &ignored) == 0 &&
	    kes_fd_write_all(file.fd, &header, sizeof(header)) == 0 &&
	    kes_fd_write_all(file.fd, index->entries.at, size) == 0)
		kes_replacement_commit(&file, &ignored);
}

static void build(struct kes_unit_index *index, struct kes_binary *binary)
{
	struct kes_dwarf *dwarf = binary->dwarf;
	index->is_built = true;
	index->is_unusable = dwarf->units.count < WORTHWHILE_UNITS || binary->supplement;
	if (index->is_unusable)
		return;
	KES_AUTO(buf) struct kes_buf path = { 0 };
	const struct header header = { .magic = MAGIC,
				       .debug_bytes = kes_elf_debug_section(dwarf->elf, "info")->size,
				       .units = dwarf->units.count };
	if (binary->elf->id.size)
		kes_cache_path("index", kes_build_id_text(&binary->elf->id).hex, &path);
	const bool is_cached = path.size && load(index, kes_buf_text(&path), &header);
	kes_search_log(binary->search, KES_SEARCH_DETAIL, "%s the index of names %s",
		       is_cached ? "using" : "making", kes_buf_text(&path));
	if (is_cached)
		return;
	for (uint32_t i = 0; i < dwarf->units.count && !index->is_unusable; i++) {
		if (!add_unit(index, dwarf, i)) {
			index->is_unusable = true;
			return;
		}
	}
	KES_VEC_SORT(&index->entries, compare_entries);
	// If a .dwo file was missing, the index is incomplete, and must not be stored.
	if (path.size && !dwarf->first_error.code)
		store(index, kes_buf_text(&path), header);
}

bool kes_unit_index_find(struct kes_unit_index *index, struct kes_binary *binary, struct kes_str name,
			 struct kes_unit_numbers *out)
{
	const size_t units = binary->dwarf->units.count;
	out->count = 0;
	if (name.size && !index->is_built)
		build(index, binary);
	if (!name.size || index->is_unusable) {
		while (out->count < units)
			if (!KES_VEC_PUSH(out, (uint32_t)out->count))
				return false;
		return true;
	}
	const uint64_t key = key_of(name), *entries = index->entries.at;
	const size_t low = KES_VEC_COUNT_LEADING(&index->entries, at, entries[at] < key);
	for (size_t i = low; i < index->entries.count && entries[i] >> 32 == key >> 32; i++)
		if ((i == low || entries[i] != entries[i - 1]) && (uint32_t)entries[i] < units &&
		    !KES_VEC_PUSH(out, (uint32_t)entries[i]))
			return false;
	return true;
}

void kes_unit_index_free(struct kes_unit_index *index)
{
	KES_VEC_FREE(&index->entries);
}
