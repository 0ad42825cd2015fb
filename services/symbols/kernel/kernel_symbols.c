#include "symbols/kernel/kernel_symbols.h"

#include "base/protobuf.h"
#include "base/scope.h"

static struct kes_symbol_table *table_for(struct kes_kernel_symbols *symbols, uint32_t number)
{
	return KES_MAP_ITEM(&symbols->table_index, &symbols->tables, number,
			    (struct kes_symbol_table){ .number = number });
}

/* The indexes hold positions in the table, so any change makes them stale. */
static void drop_indexes(struct kes_symbol_table *table)
{
	kes_address_index_free(&table->addresses);
	kes_name_index_free(&table->names);
}

int kes_kernel_symbols_add_batch(struct kes_kernel_symbols *symbols, const Kestrace__SymbolBatch *batch,
				 struct kes_error *err)
{
	const bool is_heading = !batch->n_address_deltas;
	if (is_heading)
		symbols->awaits_table = batch->has_successor;
	if (is_heading && !batch->table_symbols)
		return 0;
	struct kes_symbol_table *table = table_for(symbols, batch->table);
	if (!table)
		return kes_fail_memory(err);
	drop_indexes(table);
	table->expected_count = batch->table_symbols;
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
	size_t number;
	if (!table || !KES_VEC_RESERVE(&table->spans, table->spans.count + 1) ||
	    !kes_intern_add(&table->span_modules, kes_message_str(span->module), &number))
		return kes_fail_memory(err);
	table->spans.count = kes_intern_count(&table->span_modules);
	table->spans.at[number] = times;
	return 0;
}

int kes_kernel_symbols_adopt(struct kes_kernel_symbols *symbols, struct kes_kallsyms *kallsyms,
			     struct kes_error *err)
{
	struct kes_symbol_table *table = table_for(symbols, 0);
	if (!table)
		return kes_fail_memory(err);
	drop_indexes(table);
	kes_kallsyms_free(&table->kallsyms);
	table->kallsyms = *kallsyms;
	table->expected_count = kallsyms->symbols.count;
	*kallsyms = (struct kes_kallsyms){ 0 };
	return 0;
}

static enum kes_presence presence_of(const struct kes_symbol_table *table, const char *module,
				     uint64_t time_ns)
{
	size_t index;
	if (module && kes_intern_find(&table->span_modules, kes_str_of(module), &index))
		return kes_module_span_presence(&table->spans.at[index], time_ns);
	return KES_PRESENT;
}

static const struct kes_ksym *look_up(struct kes_symbol_table *table, uint64_t address)
{
	if (table->unsorted) {
		drop_indexes(table);
		kes_kallsyms_sort(&table->kallsyms);
		table->unsorted = false;
	}
	if (!table->addresses.below)
		kes_address_index_build(&table->addresses, &table->kallsyms);
	return kes_address_index_find(&table->addresses, &table->kallsyms, address);
}

enum kes_presence kes_kernel_symbols_find_presence(struct kes_kernel_symbols *symbols, uint64_t address,
						   uint64_t time_ns, struct kes_symbol *out,
						   const char **other_module)
{
	enum kes_presence best = KES_ABSENT;
	const char *other = NULL;
	for (size_t i = 0; i < symbols->tables.count; i++) {
		struct kes_symbol_table *table = &symbols->tables.at[i];
		const struct kes_ksym *found = look_up(table, address);
		if (!found)
			continue;

		const struct kes_symbol symbol = kes_symbol_of(&table->kallsyms, found, address);
		const enum kes_presence presence = presence_of(table, symbol.module, time_ns);
		if (presence == KES_ABSENT)
			continue;
		// The same module, loaded again at its old address, does not make it ambiguous.
		if (best != KES_ABSENT && presence != KES_PRESENT &&
		    (strcmp(out->name, symbol.name) != 0 || strcmp(out->module, symbol.module) != 0))
			other = out->module;
		*out = symbol;
		best = presence;
		if (presence == KES_PRESENT)
			return best;
	}
	*other_module = other ? other : *other_module;
	return best;
}

bool kes_kernel_symbols_find(struct kes_kernel_symbols *symbols, uint64_t address, uint64_t time_ns,
			     struct kes_symbol *out)
{
	const char *other_module = NULL;
	return kes_kernel_symbols_find_presence(symbols, address, time_ns, out, &other_module) !=
		       KES_ABSENT &&
	       !other_module;
}

const char *kes_kernel_symbols_explain_miss(struct kes_kernel_symbols *symbols, uint64_t address,
					    struct kes_pool *pool)
{
	struct kes_symbol symbol;
	if (kes_kernel_symbols_find_presence(symbols, address, KES_ANY_TIME, &symbol,
					     &(const char *){ NULL }) != KES_ABSENT)
		return kes_pool_printf(pool, "the module %s held it, but not at that time", symbol.module);
	const struct kes_kallsyms *largest = &symbols->tables.at[0].kallsyms;
	for (size_t i = 1; i < symbols->tables.count; i++)
		if (symbols->tables.at[i].kallsyms.symbols.count > largest->symbols.count)
			largest = &symbols->tables.at[i].kallsyms;
	return kes_lookup_explain_miss(largest, address, pool);
}

uint64_t kes_kernel_symbols_address_of(const struct kes_kernel_symbols *symbols, const char *name)
{
	for (size_t i = 0; i < symbols->tables.count; i++) {
		const struct kes_ksym *symbol =
			kes_kallsyms_core_symbol(&symbols->tables.at[i].kallsyms, name);
		if (symbol)
			return symbol->address;
	}
	return 0;
}

static void drop_core(struct kes_symbol_table *table)
{
	struct kes_kallsyms *kallsyms = &table->kallsyms;
	size_t kept = 0;
	for (size_t i = 0; i < kallsyms->symbols.count; i++)
		if (kallsyms->symbols.at[i].owner)
			kallsyms->symbols.at[kept++] = kallsyms->symbols.at[i];
	table->expected_count = kallsyms->symbols.count = kept;
	drop_indexes(table);
}

int kes_kernel_symbols_replace_core(struct kes_kernel_symbols *symbols,
				    const struct kes_kernel_symbols *other, uint64_t slide,
				    struct kes_error *err)
{
	KES_AUTO(kallsyms) struct kes_kallsyms joined = { 0 };
	const struct kes_symbol_table *own = table_for(symbols, 0);
	if (!own)
		return kes_fail_memory(err);
	for (size_t i = 0; i < symbols->tables.count; i++)
		drop_core(&symbols->tables.at[i]);
	KES_TRY(kes_kallsyms_append(&joined, &own->kallsyms, KES_OWNERS_MODULES, 0, err));
	for (size_t i = 0; i < other->tables.count; i++)
		KES_TRY(kes_kallsyms_append(&joined, &other->tables.at[i].kallsyms, KES_OWNERS_CORE, slide,
					    err));
	kes_kallsyms_sort(&joined);
	return kes_kernel_symbols_adopt(symbols, &joined, err);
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
		missing +=
			table->expected_count - KES_MIN(table->expected_count, table->kallsyms.symbols.count);
	}
	return missing;
}

bool kes_kernel_symbols_have_come(const struct kes_kernel_symbols *symbols)
{
	return kes_kernel_symbols_count(symbols) && !kes_kernel_symbols_missing(symbols) &&
	       !symbols->awaits_table;
}

static bool same_symbol(const struct kes_kallsyms *table, const struct kes_ksym *a, const struct kes_ksym *b)
{
	return a->address == b->address && a->type == b->type && a->owner == b->owner &&
	       strcmp(kes_ksym_name(table, a), kes_ksym_name(table, b)) == 0;
}

int kes_kernel_symbols_merge(const struct kes_kernel_symbols *symbols, struct kes_kallsyms *out,
			     struct kes_error *err)
{
	for (size_t i = 0; i < symbols->tables.count; i++)
		KES_TRY(kes_kallsyms_append(out, &symbols->tables.at[i].kallsyms, KES_OWNERS_ALL, 0, err));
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
		drop_indexes(&symbols->tables.at[i]);
		kes_intern_free(&symbols->tables.at[i].span_modules);
		KES_VEC_FREE(&symbols->tables.at[i].spans);
	}
	KES_VEC_FREE(&symbols->tables);
	kes_map_free(&symbols->table_index);
}
