#include "base/elf_sections.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/scope.h"

static struct kes_cursor read_header(const struct kes_elf_sections *sections, uint64_t offset,
				     uint8_t bytes[sizeof(Elf64_Shdr)])
{
	const int64_t got = kes_fd_read_at(sections->fd, offset, bytes, sizeof(Elf64_Shdr));
	return (struct kes_cursor){ bytes, (size_t)KES_MAX(got, 0), sections->big_endian, false };
}

bool kes_elf_sections_find(int fd, const struct kes_elf_identity *identity, struct kes_elf_sections *out)
{
	*out = (struct kes_elf_sections){ .fd = fd,
					  .word = identity->is_64_bit ? 8 : 4,
					  .big_endian = identity->big_endian };
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	struct kes_cursor header = read_header(out, 0, bytes);
	kes_cursor_take(&header,
			identity->is_64_bit ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff));
	out->table = kes_cursor_uint(&header, out->word);
	kes_cursor_take(&header, offsetof(Elf32_Ehdr, e_shentsize) - offsetof(Elf32_Ehdr, e_flags));
	out->entry_size = kes_cursor_u16(&header);
	out->count = kes_cursor_u16(&header);
	out->names_index = kes_cursor_u16(&header);
	return out->count && !header.overrun;
}

bool kes_elf_sections_at(const struct kes_elf_sections *sections, uint32_t index,
			 struct kes_section_header *out)
{
	if (index >= sections->count)
		return false;
	uint8_t bytes[sizeof(Elf64_Shdr)];
	struct kes_cursor header =
		read_header(sections, sections->table + (uint64_t)index * sections->entry_size, bytes);
	out->name = kes_cursor_u32(&header);
	out->type = kes_cursor_u32(&header);
	kes_cursor_take(&header, sections->word);
	out->address = kes_cursor_uint(&header, sections->word);
	out->offset = kes_cursor_uint(&header, sections->word);
	out->size = kes_cursor_uint(&header, sections->word);
	out->link = kes_cursor_u32(&header);
	return !header.overrun;
}
