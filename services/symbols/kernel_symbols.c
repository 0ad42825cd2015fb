#include "symbols/kernel_symbols.h"

#include "base/protobuf.h"
#include "base/scope.h"

static struct kes_symbol_table *table_for(struct kes_kernel_symbols *symbols, uint32_t number)
{
	size_t index = symbols->tables.count;
	if (!kes_map_get(&symbols->table_index, number, &index) &&
	    (!KES_VEC_PUSH(&symbols->tables, (struct kes_symbol_table){ .number = number }) ||
	     !kes_map_put(&symbols->table_index, number, index)))
		return NULL;
	return &symbols->tables.at[index];
}

int kes_kernel_symbols_add_batch(struct kes_kernel_symbols *symbols, const Kestrace__SymbolBatch *batch,
				 struct kes_error *err)
{
	struct kes_symbol_table *table = table_for(symbols, batch->table);
	if (!table)
		return kes_fail_memory(err);
	table->promised = batch->table_symbols;
	const size_t before = table->kallsyms.symbols.count;
	KES_TRY(kes_symbol_batch_unpack(batch, &table->kallsyms, err));
	for (size_t i = KES_MAX(before, (size_t)1); i < table->kallsyms.symbols.count; i++)
		table->unsorted |=
			table->kallsyms.symbols.at[i].address < table->kallsyms.symbols.at[i - 1].address;
	return 0;
}

int kes_kernel_symbols_add_span(struct kes_kernel_symbols *symbols, const Kestrace__ModuleSpan *span,
				struct kes_error *err)
{
	const struct kes_module_span times = { span->absent_until_ns, span->present_from_ns,
					       span->has_absent_from_ns ? span->present_until_ns : UINT64_MAX,
					       span->has_absent_from_ns ? span->absent_from_ns : UINT64_MAX };
	struct kes_symbol_table *table = table_for(symbols, span->table);
	if (!table || !KES_VEC_PUSH(&table->spans, times) ||
	    !kes_map_put(&table->span_index, kes_hash(kes_message_str(span->module)), table->spans.count - 1))
		return kes_fail_memory(err);
	return 0;
}

int kes_kernel_symbols_adopt(struct kes_kernel_symbols *symbols, struct kes_kallsyms *kallsyms,
			     struct kes_error *err)
{
	struct kes_symbol_table *table = table_for(symbols, 0);
	if (!table)
		return kes_fail_memory(err);
	kes_kallsyms_free(&table->kallsyms);
	table->kallsyms = *kallsyms;
	table->promised = kallsyms->symbols.count;
	*kallsyms = (struct kes_kallsyms){ 0 };
	return 0;
}

/* Lower is better: strong before weak, a function before a linker's marker, then fewer underscores. */
static size_t rank(const struct kes_kallsyms *table, const struct kes_ksym *symbol)
{
	const struct kes_str name = kes_str_of(kes_ksym_name(table, symbol));
	const bool weak = symbol->type == 'W' || symbol->type == 'w';
	const bool marker = kes_str_starts(name, "__") &&
			    (kes_str_starts(name, "__start_") || kes_str_starts(name, "__stop_") ||
			     kes_str_starts(name, "__end_") || kes_str_ends(name, "_start") ||
			     kes_str_ends(name, "_end"));
	// A module's init and exit functions have these names besides their own.
	const bool generic = kes_str_is(name, "init_module") || kes_str_is(name, "cleanup_module");
	return (size_t)weak << 21 | (size_t)(marker || generic) << 20 | strspn(name.at, "_");
}

static const struct kes_ksym *find_in(const struct kes_kallsyms *table, uint64_t address)
{
	const struct kes_ksym *all = table->symbols.at, *best = NULL;
	size_t low = 0;
	for (size_t high = table->symbols.count; low < high;) {
		const size_t middle = low + (high - low) / 2;
		if (all[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low; i > 0 && all[i - 1].address == all[low - 1].address; i--)
		if (address - all[i - 1].address < all[i - 1].size &&
		    (!best || rank(table, &all[i - 1]) <= rank(table, best)))
			best = &all[i - 1];
	return best;
}

bool kes_kernel_symbols_find(struct kes_kernel_symbols *symbols, uint64_t address, uint64_t time_ns,
			     struct kes_symbol *out)
{
	size_t candidates = 0;
	for (size_t i = 0; i < symbols->tables.count; i++) {
		struct kes_symbol_table *table = &symbols->tables.at[i];
		if (table->unsorted)
			kes_kallsyms_sort(&table->kallsyms);
		table->unsorted = false;
		const struct kes_ksym *found = find_in(&table->kallsyms, address);
		if (!found)
			continue;

		const struct kes_symbol symbol = { kes_ksym_name(&table->kallsyms, found),
						   kes_ksym_module(&table->kallsyms, found),
						   address - found->address, found->size };
		size_t index;
		const struct kes_module_span *span =
			symbol.module && kes_map_get(&table->span_index, kes_hash(kes_str_of(symbol.module)),
						     &index)
				? &table->spans.at[index]
				: NULL;
		if (!span || (time_ns >= span->present_from_ns && time_ns <= span->present_until_ns)) {
			*out = symbol;
			return true;
		}
		// A module that was loaded again at its old address is no second candidate.
		if (time_ns >= span->absent_until_ns && time_ns <= span->absent_from_ns) {
			candidates += !candidates || strcmp(out->name, symbol.name) != 0 ||
				      strcmp(out->module, symbol.module) != 0;
			*out = symbol;
		}
	}
	return candidates == 1;
}

size_t kes_kernel_symbols_count(const struct kes_kernel_symbols *symbols)
{
	size_t count = 0;
	for (size_t i = 0; i < symbols->tables.count; i++)
		count += symbols->tables.at[i].kallsyms.symbols.count;
	return count;
}

size_t kes_kernel_symbols_missing(const struct kes_kernel_symbols *symbols)
{
	size_t missing = 0;
	for (size_t i = 0; i < symbols->tables.count; i++) {
		const struct kes_symbol_table *table = &symbols->tables.at[i];
		missing += table->promised - KES_MIN(table->promised, table->kallsyms.symbols.count);
	}
	return missing;
}

static bool same_symbol(const struct kes_kallsyms *table, const struct kes_ksym *a, const struct kes_ksym *b)
{
	return a->address == b->address && a->type == b->type && a->owner == b->owner &&
	       strcmp(kes_ksym_name(table, a), kes_ksym_name(table, b)) == 0;
}

int kes_kernel_symbols_merge(const struct kes_kernel_symbols *symbols, struct kes_kallsyms *out,
			     struct kes_error *err)
{
	for (size_t i = 0; i < symbols->tables.count; i++) {
		const struct kes_kallsyms *table = &symbols->tables.at[i].kallsyms;
		out->address_bytes = KES_MAX(out->address_bytes, table->address_bytes);
		for (size_t j = 0; j < table->symbols.count; j++) {
			const struct kes_ksym *symbol = &table->symbols.at[j];
			KES_TRY(kes_kallsyms_add(out, *symbol, kes_str_of(kes_ksym_name(table, symbol)),
						 kes_str_of(kes_ksym_module(table, symbol)), err));
		}
	}
	kes_kallsyms_sort(out);
	if (symbols->tables.count < 2)
		return 0;
	size_t kept = 0;
	for (size_t i = 0; i < out->symbols.count; i++)
		if (!kept || !same_symbol(out, &out->symbols.at[kept - 1], &out->symbols.at[i]))
			out->symbols.at[kept++] = out->symbols.at[i];
	out->symbols.count = kept;
	return 0;
}

void kes_kernel_symbols_free(struct kes_kernel_symbols *symbols)
{
	for (size_t i = 0; i < symbols->tables.count; i++) {
		kes_kallsyms_free(&symbols->tables.at[i].kallsyms);
		kes_map_free(&symbols->tables.at[i].span_index);
		KES_VEC_FREE(&symbols->tables.at[i].spans);
	}
	KES_VEC_FREE(&symbols->tables);
	kes_map_free(&symbols->table_index);
}
