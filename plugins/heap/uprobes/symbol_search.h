/* Finds a few symbols of a 64-bit ELF file by name. It reads the file in small pieces, whatever its size. */
#pragma once

#include "base/elf_identity.h"

struct kes_symbol_table {
	int fd;
	bool big_endian;
	uint64_t symbols, count;     // where they start in the file, and how many there are
	uint64_t names, names_size;  // the same
};

/** The loader's table, which needs no section headers. False if the file has none. @out borrows @fd. */
bool kes_symbol_table_dynamic(int fd, const struct kes_elf_identity *file, struct kes_symbol_table *out);

/** The same for .symtab. */
bool kes_symbol_table_full(int fd, const struct kes_elf_identity *file, struct kes_symbol_table *out);

struct kes_defined_symbol {
	uint64_t address;  // 0 if the table does not define it
	uint64_t size;
	uint8_t type;  // such as STT_FUNC
};

/**
 * Fills @out for each of the @count @names, which are shorter than 64 bytes. A global symbol wins over a
 * local one. False when memory is out.
 */
bool kes_symbol_table_search(const struct kes_symbol_table *table, const char *const *names, size_t count,
			     struct kes_defined_symbol *out);

/** Where the link address @address lies in the file. False if in no segment. */
bool kes_file_offset_of(int fd, const struct kes_elf_identity *file, uint64_t address, uint64_t *offset);
