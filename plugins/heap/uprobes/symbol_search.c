#include "heap/uprobes/symbol_search.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/elf_sections.h"
#include "base/file.h"
#include "base/map.h"
#include "base/scope.h"

enum {
	NAME_BYTES_MAX = 64,
	CHUNK_BYTES = 512 * sizeof(Elf64_Sym),
};

static struct kes_cursor read_part(const struct kes_symbol_table *table, uint64_t offset, uint8_t *bytes,
				   uint64_t size)
{
	const int64_t got = kes_fd_read_at(table->fd, offset, bytes, (size_t)size);
	return (struct kes_cursor){ bytes, (size_t)KES_MAX(got, 0), table->big_endian, false };
}

bool kes_file_offset_of(int fd, const struct kes_elf_identity *file, uint64_t address, uint64_t *offset)
{
	struct kes_elf_segment segment;
	for (uint32_t i = 0; kes_elf_segment(fd, file, i, &segment); i++) {
		if (segment.type == PT_LOAD && address - segment.address < segment.size) {
			*offset = segment.offset + address - segment.address;
			return true;
		}
	}
	return false;
}

/* The symbols are sorted by bucket, so the last bucket's chain ends at the last symbol. */
static uint64_t count_by_gnu_hash(const struct kes_symbol_table *table, uint64_t offset)
{
	uint8_t bytes[CHUNK_BYTES];
	struct kes_cursor words = read_part(table, offset, bytes, 16);
	const uint32_t buckets = kes_cursor_u32(&words), first_hashed = kes_cursor_u32(&words);
	offset += 16 + (uint64_t)kes_cursor_u32(&words) * sizeof(uint64_t);
	const uint64_t chains = offset + (uint64_t)buckets * 4;
	uint64_t last = 0;
	for (; offset < chains; offset += sizeof(bytes)) {
		words = read_part(table, offset, bytes, KES_MIN(chains - offset, sizeof(bytes)));
		if (!words.left)
			return 0;
		while (words.left >= 4) {
			const uint32_t first = kes_cursor_u32(&words);
			last = KES_MAX(last, first);
		}
	}
	for (; last && last >= first_hashed; last++) {
		words = read_part(table, chains + (last - first_hashed) * 4, bytes, 4);
		if (kes_cursor_u32(&words) & 1 || words.overrun)
			return last + 1;
	}
	return 0;
}

bool kes_symbol_table_dynamic(int fd, const struct kes_elf_identity *file, struct kes_symbol_table *out)
{
	*out = (struct kes_symbol_table){ .fd = fd, .big_endian = file->big_endian };
	struct kes_elf_segment dynamic = { 0 };
	for (uint32_t i = 0; dynamic.type != PT_DYNAMIC; i++)
		if (!kes_elf_segment(fd, file, i, &dynamic))
			return false;
	uint8_t bytes[CHUNK_BYTES];
	struct kes_cursor entries =
		read_part(out, dynamic.offset, bytes, KES_MIN(dynamic.size, sizeof(bytes)));
	uint64_t hash = 0, gnu_hash = 0;
	for (uint64_t tag; (tag = kes_cursor_u64(&entries)) != DT_NULL;) {
		const uint64_t value = kes_cursor_u64(&entries);
		uint64_t *place = tag == DT_SYMTAB     ? &out->symbols
				  : tag == DT_STRTAB   ? &out->names
				  : tag == DT_HASH     ? &hash
				  : tag == DT_GNU_HASH ? &gnu_hash
						       : NULL;
		if (tag == DT_STRSZ)
			out->names_size = value;
		else if (place && !kes_file_offset_of(fd, file, value, place))
			return false;
	}
	struct kes_cursor chain_count = read_part(out, hash + 4, bytes, 4);
	out->count = hash ? kes_cursor_u32(&chain_count) : gnu_hash ? count_by_gnu_hash(out, gnu_hash) : 0;
	return out->symbols && out->names && out->count;
}

bool kes_symbol_table_full(int fd, const struct kes_elf_identity *file, struct kes_symbol_table *out)
{
	struct kes_elf_sections sections;
	struct kes_section_header symbols = { 0 }, names;
	if (!kes_elf_sections_find(fd, file, &sections))
		return false;
	for (uint32_t i = 1; symbols.type != SHT_SYMTAB; i++)
		if (!kes_elf_sections_at(&sections, i, &symbols))
			return false;
	if (!kes_elf_sections_at(&sections, symbols.link, &names))
		return false;
	*out = (struct kes_symbol_table){
		fd,           file->big_endian, symbols.offset, symbols.size / sizeof(Elf64_Sym),
		names.offset, names.size
	};
	return true;
}

/* Has @places lead from each offset at which one of @names stands to its index. A name may be another's end.
 */
static bool find_names(const struct kes_symbol_table *table, const char *const *names, size_t count,
		       struct kes_map *places)
{
	uint8_t bytes[CHUNK_BYTES + NAME_BYTES_MAX];
	for (uint64_t at = 0; at < table->names_size; at += CHUNK_BYTES) {
		const size_t size = read_part(table, table->names + at, bytes,
					      KES_MIN(table->names_size - at, sizeof(bytes)))
					    .left;
		if (!size)
			break;
		for (size_t i = 0; i < count; i++)
			for (const uint8_t *found = bytes;
			     (found = memmem(found, size - (size_t)(found - bytes), names[i],
					     strlen(names[i]) + 1));
			     found++)
				if (!kes_map_put(places, at + (uint64_t)(found - bytes), i))
					return false;
	}
	return true;
}

bool kes_symbol_table_search(const struct kes_symbol_table *table, const char *const *names, size_t count,
			     struct kes_defined_symbol *out)
{
	memset(out, 0, count * sizeof(*out));
	KES_AUTO(map) struct kes_map places = { 0 };
	if (!find_names(table, names, count, &places))
		return false;
	uint8_t bytes[CHUNK_BYTES];
	struct kes_cursor entries = { 0 };
	// The local symbols come first.
	for (uint64_t i = 0; places.count && i < table->count; i++) {
		if (!entries.left)
			entries = read_part(table, table->symbols + i * sizeof(Elf64_Sym), bytes,
					    sizeof(bytes));
		const uint32_t name = kes_cursor_u32(&entries);
		struct kes_defined_symbol symbol = { .type = ELF64_ST_TYPE(kes_cursor_u8(&entries)) };
		kes_cursor_u8(&entries);
		const uint16_t section = kes_cursor_u16(&entries);
		symbol.address = kes_cursor_u64(&entries);
		symbol.size = kes_cursor_u64(&entries);
		size_t index;
		if (entries.overrun)
			break;
		if (section != SHN_UNDEF && kes_map_get(&places, name, &index))
			out[index] = symbol;
	}
	return true;
}
