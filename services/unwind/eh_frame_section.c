#include "unwind/eh_frame_section.h"

#include <elf.h>

#include "base/elf_sections.h"
#include "base/file.h"
#include "base/scope.h"

enum {
	CHUNK_BYTES = 4096,
	SEARCHED_BYTES_MAX = 64 << 20,
};

/* The section starts with a CIE: a length, and then the id, version and letters that are searched for. */
static bool search_segment(int fd, const struct kes_elf_segment *segment, uint64_t *address, uint64_t *size)
{
	static const uint8_t cie[] = { 0, 0, 0, 0, 1, 'z', 'R', 0 };
	uint8_t chunk[CHUNK_BYTES + sizeof(cie)];
	for (uint64_t at = 4; at < KES_MIN(segment->size, (uint64_t)SEARCHED_BYTES_MAX); at += CHUNK_BYTES) {
		const int64_t got =
			kes_fd_read_at(fd, segment->offset + at, chunk,
				       (size_t)KES_MIN(segment->size - at, (uint64_t)sizeof(chunk)));
		const uint8_t *found = got > 0 ? memmem(chunk, (size_t)got, cie, sizeof(cie)) : NULL;
		if (!found)
			continue;
		const uint64_t start = at + (uint64_t)(found - chunk) - 4;
		*address = segment->address + start;
		*size = segment->size - start;
		return true;
	}
	return false;
}

static bool search_segments(int fd, const struct kes_elf_identity *identity, uint64_t *address,
			    uint64_t *size)
{
	struct kes_elf_segment segment;
	for (uint32_t i = 0; kes_elf_segment(fd, identity, i, &segment); i++)
		if (segment.type == PT_LOAD && search_segment(fd, &segment, address, size))
			return true;
	return false;
}

bool kes_eh_frame_section(int fd, const struct kes_elf_identity *identity, uint64_t *address, uint64_t *size)
{
	static const char wanted[] = ".eh_frame";
	struct kes_elf_sections sections;
	if (!kes_elf_sections_find(fd, identity, &sections))
		return search_segments(fd, identity, address, size);
	struct kes_section_header names, section;
	if (!kes_elf_sections_at(&sections, sections.names_index, &names))
		return false;
	for (uint32_t i = 1; kes_elf_sections_at(&sections, i, &section); i++) {
		uint8_t name[sizeof(wanted)];
		if (section.type == SHT_NOBITS ||
		    kes_fd_read_at(fd, names.offset + section.name, name, sizeof(name)) != sizeof(name) ||
		    memcmp(name, wanted, sizeof(name)) != 0)
			continue;
		*address = section.address;
		*size = section.size;
		return true;
	}
	return false;
}
