/* The GNU build-id, which ties a debug file to the very kernel, module or program that ran. */
#pragma once

#include "base/cursor.h"

#define KES_BUILD_ID_MAX 64u

/** A size of 0 means that it is not known. */
struct kes_build_id {
	uint8_t bytes[KES_BUILD_ID_MAX];
	size_t size;
};

struct kes_build_id_text {
	char hex[2 * KES_BUILD_ID_MAX + 1];
};

/** An id that is too long counts as not known. */
struct kes_build_id kes_build_id_of(struct kes_str bytes);

/** The first one among ELF notes, as /sys/kernel/notes has them. */
struct kes_build_id kes_build_id_in_notes(struct kes_cursor notes);

/** Of a loaded module, or of the kernel if @module is null. Not known if sysfs does not tell. */
struct kes_build_id kes_build_id_of_running(const char *module);

/** "none" for one that is not known. */
struct kes_build_id_text kes_build_id_text(const struct kes_build_id *id);

static inline struct kes_str kes_build_id_bytes(const struct kes_build_id *id)
{
	return kes_str_bytes(id->bytes, id->size);
}

static inline bool kes_build_id_equal(const struct kes_build_id *a, const struct kes_build_id *b)
{
	return kes_str_equal(kes_build_id_bytes(a), kes_build_id_bytes(b));
}

struct kes_elf_identity {
	struct kes_build_id id;
	uint16_t machine;
	bool is_64_bit, big_endian;
	uint64_t entry;
	uint64_t segment_table;
	uint16_t segment_size, segment_count;
};

struct kes_elf_segment {
	uint32_t type;
	uint64_t offset, address, size;  // its size in the file
};

/** Reads a program's or a library's headers, with no library's help. False if it is not an ELF file. */
bool kes_elf_identify(int fd, struct kes_elf_identity *out);

/** Reads a program header of a file that has been identified. False past the last. */
bool kes_elf_segment(int fd, const struct kes_elf_identity *file, uint32_t index,
		     struct kes_elf_segment *out);
