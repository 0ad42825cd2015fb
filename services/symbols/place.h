/* What is known of one address. */
#pragma once

#include "kernel/kallsyms.h"

struct kes_symbol {
	const char *name;    // raw; names.h shows it
	const char *module;  // null for the core kernel, and for a program that is resolved on its own
	uint64_t offset;
	uint32_t size;
	// The table and the entry that it came from, for finding aliases. Both are null for a name that
	// `symbolize` stored.
	const struct kes_kallsyms *table;
	const struct kes_ksym *entry;
};

/** What a function returns. `symbolize` stores these numbers. */
enum kes_return_kind {
	KES_RETURNS_NOT_KNOWN,
	KES_RETURNS_OTHER,    // nothing, or anything but a pointer
	KES_RETURNS_POINTER,  // other than those below
	KES_RETURNS_MEMORY,   // a pointer to void or to bytes that may be written; but not as a thread's
			      // function does
};

/** A line of source, in a function that may have been inlined. What is not known is null or 0. */
struct kes_source_line {
	const char *function;  // demangled
	const char *file;
	const char *short_path;  // the end of @file: the part below the build's own folder
	uint32_t line, column;
	bool is_approximate;           // the address is in a function's padding, and the line is its first
	enum kes_return_kind returns;  // @function
};

/** The innermost first. The last is in the function that the symbol names. */
struct kes_source_frames {
	const struct kes_source_line *at;
	size_t count;
};

struct kes_place {
	uint64_t address;
	struct kes_symbol symbol;  // its name is null if the address is unresolved
	struct kes_source_frames frames;
	const char *reason;         // why it has no name, or else why it has no frames
	const char *region;         // unresolved: "kernel", or the module or file that it lies in
	uint64_t region_offset;     // and how far into that
	struct kes_binary *binary;  // what the frames came from; may be null
};

static inline struct kes_symbol kes_symbol_of(const struct kes_kallsyms *table, const struct kes_ksym *entry,
					      uint64_t address)
{
	return (struct kes_symbol){ kes_ksym_name(table, entry),
				    kes_ksym_module(table, entry),
				    address - entry->address,
				    entry->size,
				    table,
				    entry };
}
