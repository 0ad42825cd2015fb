/* Names kernel addresses, by the symbols and modules that were there at a given time. */
#pragma once

#include "base/intern.h"
#include "kernel/symbol_batch.h"
#include "symbols/kernel/address_index.h"
#include "symbols/kernel/module_loads.h"
#include "symbols/lookup.h"
#include "symbols/place.h"

struct kes_symbol_table {
	struct kes_kallsyms kallsyms;
	uint32_t number;
	size_t expected_count;  // the symbols that its batches announced
	bool unsorted;
	struct kes_address_index addresses;  // built by the first lookup
	struct kes_name_index names;
	struct kes_intern span_modules;
	KES_VEC(struct kes_module_span) spans;  // by the number of the module's name in @span_modules
};

/** All zeros is an empty one. */
struct kes_kernel_symbols {
	KES_VEC(struct kes_symbol_table) tables;
	struct kes_map table_index;
	bool awaits_table;  // the last heading said that another follows
};

int kes_kernel_symbols_add_batch(struct kes_kernel_symbols *symbols, const Kestrace__SymbolBatch *batch,
				 struct kes_error *err);
int kes_kernel_symbols_add_span(struct kes_kernel_symbols *symbols, const Kestrace__ModuleSpan *span,
				struct kes_error *err);

/** Takes a finished table, which holds for all time. */
int kes_kernel_symbols_adopt(struct kes_kernel_symbols *symbols, struct kes_kallsyms *kallsyms,
			     struct kes_error *err);

/**
 * False for an address that no symbol covers, and for one that two modules may have held at
 * @time_ns. Of several names for one address, it gives the one that the kernel prefers. The names
 * are valid until more symbols are added.
 */
bool kes_kernel_symbols_find(struct kes_kernel_symbols *symbols, uint64_t address, uint64_t time_ns,
			     struct kes_symbol *out);

/**
 * The same, but returns how certain it is that the symbol's module was loaded at @time_ns. If a second module
 * may have held the address, *@other_module is set to its name; otherwise that is left alone.
 */
enum kes_presence kes_kernel_symbols_find_presence(struct kes_kernel_symbols *symbols, uint64_t address,
						   uint64_t time_ns, struct kes_symbol *out,
						   const char **other_module);

/** Why no symbol covers @address. */
const char *kes_kernel_symbols_explain_miss(struct kes_kernel_symbols *symbols, uint64_t address,
					    struct kes_pool *pool);

/** The address of the core kernel's symbol, or 0. */
uint64_t kes_kernel_symbols_address_of(const struct kes_kernel_symbols *symbols, const char *name);

/** Replaces the core kernel's symbols with those of @other, each @slide bytes further on. Modules stay. */
int kes_kernel_symbols_replace_core(struct kes_kernel_symbols *symbols,
				    const struct kes_kernel_symbols *other, uint64_t slide,
				    struct kes_error *err);

/** How many symbols have arrived; and how many more the batches announced. */
size_t kes_kernel_symbols_count(const struct kes_kernel_symbols *symbols);
size_t kes_kernel_symbols_missing(const struct kes_kernel_symbols *symbols);

/** Whether there are some, and the device has announced none that are still to come. */
bool kes_kernel_symbols_have_come(const struct kes_kernel_symbols *symbols);

/** Fills @out with the symbols of every table, sorted. A symbol that several tables have is given once. */
int kes_kernel_symbols_merge(const struct kes_kernel_symbols *symbols, struct kes_kallsyms *out,
			     struct kes_error *err);

void kes_kernel_symbols_free(struct kes_kernel_symbols *symbols);
