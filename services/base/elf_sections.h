/* Reading an ELF file's section headers on the device. A file may have been stripped of them. */
#pragma once

#include "base/elf_identity.h"

struct kes_elf_sections {
	int fd;
	size_t word;
	bool big_endian;
	uint64_t table;
	uint16_t entry_size, count, names_index;
};

struct kes_section_header {
	uint32_t name, type, link;
	uint64_t address, offset, size;
};

/** False if the file has none. @out borrows @fd. */
bool kes_elf_sections_find(int fd, const struct kes_elf_identity *identity, struct kes_elf_sections *out);

/** False past the last. */
bool kes_elf_sections_at(const struct kes_elf_sections *sections, uint32_t index,
			 struct kes_section_header *out);
