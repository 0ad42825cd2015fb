/* Reading an ELF file's headers on the device, which has no libelf. */
#pragma once

#include "base/build_id.h"

struct kes_elf_identity {
	struct kes_build_id id;
	uint16_t machine;
	bool is_64_bit, big_endian;
	uint32_t flags;
	uint64_t entry;
	uint64_t segment_table;
	uint16_t segment_size, segment_count;
};

struct kes_elf_segment {
	uint32_t type;
	uint64_t offset, address, size;  // its size in the file
	uint64_t memory_size;
};

/** Reads a program's or a library's headers. False if it is not an ELF file. */
bool kes_elf_identify(int fd, struct kes_elf_identity *out);

/** The same without the build-id, of an image that starts at @offset, as in /proc/PID/mem. */
bool kes_elf_identify_at(int fd, uint64_t offset, struct kes_elf_identity *out);

/** Reads a program header of a file that has been identified. False past the last. */
bool kes_elf_segment(int fd, const struct kes_elf_identity *file, uint32_t index,
		     struct kes_elf_segment *out);
