/*
 * The programs and libraries that samples fall in. Their bytes are read through a small cache, and not
 * mapped: someone may copy a new build over one, and a mapping would then fault.
 */
#pragma once

#include "base/buf.h"
#include "base/build_id.h"
#include "base/elf_identity.h"
#include "base/intern.h"
#include "base/pool.h"
#include "unwind/rule_table.h"

struct kes_code_segment {
	uint64_t address, offset, size;
};

/** Where to find a mapped file: by its path, or through the mapping of a process that has it. */
struct kes_file_origin {
	const char *path;
	uint64_t inode;
	uint32_t pid;
	uint64_t start, end;
};

/** What tells a file from another that later has its path. All zeros if the file could not be read. */
struct kes_file_version {
	uint64_t is_known, inode, size, changed_s, changed_ns;
};

/** Opens the file, and sets *@version, which it must match if that is known. Returns a descriptor, or -1. */
int kes_file_origin_open(const struct kes_file_origin *origin, struct kes_file_version *version);

/** As a row of .eh_frame_hdr, but both count from the start of .eh_frame. */
struct kes_frame_index_entry {
	int32_t function, rules;
};

/** One ELF file. Its addresses are link addresses. */
struct kes_code_file {
	uint32_t id;               // from 1
	uint32_t sent_generation;  // for the owner: of the STATE that last described the file
	bool has_asked_for_rules;  // the same
	const char *name;          // its path, with " (deleted)" if it was gone before it could be read
	struct kes_file_origin origin;
	struct kes_file_version version;
	struct kes_elf_identity identity;
	struct kes_buf image;  // a vDSO's

	struct kes_code_segment segments[8];
	size_t segment_count;
	struct kes_code_segment table;  // .eh_frame_hdr or .ARM.exidx; of size 0 if it has neither
	// Only for a file without that table. unwind/frame_index.h makes the index.
	struct kes_code_segment eh_frame;
	bool is_indexed;
	KES_VEC(struct kes_frame_index_entry) frame_index;
	struct kes_rule_table sent_rules;
	int fd;
};

/** Null if it has no descriptor. */
static inline const struct kes_arch *kes_code_file_arch(const struct kes_code_file *file)
{
	return kes_arch_of_file(file->identity.machine, file->identity.is_64_bit ? 8 : 4,
				file->identity.flags);
}

/** All zeros is an empty one. */
struct kes_code_files {
	KES_VEC(struct kes_code_file *) all;
	struct kes_intern keys;  // numbered as @all is
	struct kes_pool pool;
	struct kes_file_block *blocks;
	struct kes_code_file *open[16];
	size_t opened;
	uint32_t failed_reads;  // because a file could not be opened or read at the time
};

/**
 * The one record of that version of the file. Null when memory is out. A vDSO is taken to be the same for all
 * tasks of one @word_size.
 */
struct kes_code_file *kes_code_files_get(struct kes_code_files *files, const struct kes_file_origin *origin,
					 uint32_t word_size);

/** False if @address is in no part of the file. What lies beyond the file's end reads as zeros. */
bool kes_code_file_read(struct kes_code_files *files, struct kes_code_file *file, uint64_t address,
			void *target, size_t size);

/** The 32 bits at @address, in the file's byte order; 0 if they cannot be read. */
uint32_t kes_code_file_word(struct kes_code_files *files, struct kes_code_file *file, uint64_t address);

bool kes_code_file_address_of(const struct kes_code_file *file, uint64_t offset, uint64_t *address);

/** Closes the descriptors, so that no file system is kept busy. They are opened again on demand. */
void kes_code_files_close_all(struct kes_code_files *files);

void kes_code_files_free(struct kes_code_files *files);
