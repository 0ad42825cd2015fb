#include "base/elf_identity.h"

#include <elf.h>

#include "base/file.h"
#include "base/scope.h"

enum {
	NOTES_READ = 2048
};

static struct kes_cursor read_part(int fd, uint64_t offset, uint8_t *bytes, size_t size, bool big_endian)
{
	const int64_t got = kes_fd_read_at(fd, offset, bytes, size);
	return (struct kes_cursor){ .at = bytes,
				    .left = got > 0 ? (size_t)got : 0,
				    .big_endian = big_endian };
}

bool kes_elf_segment(int fd, const struct kes_elf_identity *file, uint32_t index, struct kes_elf_segment *out)
{
	if (index >= file->segment_count)
		return false;
	uint8_t bytes[sizeof(Elf64_Phdr)];
	const size_t word = file->is_64_bit ? 8 : 4;
	struct kes_cursor entry = read_part(fd, file->segment_table + (uint64_t)index * file->segment_size,
					    bytes, sizeof(bytes), file->big_endian);
	out->type = kes_cursor_u32(&entry);
	kes_cursor_take(&entry, word - 4);
	out->offset = kes_cursor_uint(&entry, word);
	out->address = kes_cursor_uint(&entry, word);
	kes_cursor_take(&entry, word);
	out->size = kes_cursor_uint(&entry, word);
	out->memory_size = kes_cursor_uint(&entry, word);
	return !entry.overrun;
}

bool kes_elf_identify_at(int fd, uint64_t offset, struct kes_elf_identity *out)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	struct kes_cursor header = read_part(fd, offset, bytes, sizeof(bytes), false);
	if (!kes_str_starts(kes_cursor_str(&header, EI_NIDENT), ELFMAG))
		return false;
	*out = (struct kes_elf_identity){ .is_64_bit = bytes[EI_CLASS] == ELFCLASS64 };
	out->big_endian = header.big_endian = bytes[EI_DATA] == ELFDATA2MSB;
	const size_t word = out->is_64_bit ? 8 : 4;
	kes_cursor_u16(&header);
	out->machine = kes_cursor_u16(&header);
	kes_cursor_u32(&header);
	out->entry = kes_cursor_uint(&header, word);
	out->segment_table = offset + kes_cursor_uint(&header, word);
	kes_cursor_take(&header, word);
	out->flags = kes_cursor_u32(&header);
	kes_cursor_u16(&header);
	out->segment_size = kes_cursor_u16(&header);
	out->segment_count = kes_cursor_u16(&header);
	return !header.overrun;
}

bool kes_elf_identify(int fd, struct kes_elf_identity *out)
{
	if (!kes_elf_identify_at(fd, 0, out))
		return false;
	uint8_t bytes[NOTES_READ];
	struct kes_elf_segment segment;
	for (uint32_t i = 0; !out->id.size && kes_elf_segment(fd, out, i, &segment); i++)
		if (segment.type == PT_NOTE)
			out->id = kes_build_id_in_notes(
				read_part(fd, segment.offset, bytes,
					  (size_t)KES_MIN(segment.size, sizeof(bytes)), out->big_endian));
	return true;
}
