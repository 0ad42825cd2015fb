#include "kernel/kallsyms.h"

#include "base/scope.h"

enum {
	SMALLEST_PAGE = 4096,
	// A longer stretch with no symbol is a gap, not a function.
	FUNCTION_MAX = 1 << 20,
	// A module's data may be allocated far from its text.
	MODULE_TAIL_MAX = 16 << 10,
};

static bool is_text(char type)
{
	return type == 'T' || type == 't' || type == 'W' || type == 'w';
}

bool kes_kallsyms_is_label(struct kes_str name)
{
	if (kes_str_starts(name, "__") && !kes_str_eat(&name, "__kvm_nvhe_") && !kes_str_eat(&name, "__pi_"))
		kes_str_eat(&name, "__efistub_");
	if (kes_str_starts(name, "L0"))
		return name.size == 2 || (uint8_t)name.at[2] < ' ';
	return kes_str_starts(name, "$") || kes_str_starts(name, ".L");
}

bool kes_kallsyms_ends_text(struct kes_str name)
{
	return kes_str_is(name, "_etext") || kes_str_is(name, "_einittext") ||
	       (kes_str_starts(name, "__") && kes_str_ends(name, "text_end"));
}

uint32_t kes_kallsyms_owner(const struct kes_kallsyms *table, struct kes_str module)
{
	size_t index;
	for (uint64_t key = kes_hash(module); kes_map_get(&table->module_index, key, &index); key++)
		if (kes_str_is(module, table->modules.at[index]))
			return (uint32_t)index + 1;
	return 0;
}

static uint32_t add_owner(struct kes_kallsyms *table, struct kes_str module)
{
	size_t taken;
	uint64_t key = kes_hash(module);
	while (kes_map_get(&table->module_index, key, &taken))
		key++;
	if (!kes_strings_add_n(&table->modules, module.at, module.size) ||
	    !kes_map_put(&table->module_index, key, table->modules.count - 1))
		return 0;
	return (uint32_t)table->modules.count;
}

int kes_kallsyms_add(struct kes_kallsyms *table, struct kes_ksym symbol, struct kes_str name,
		     struct kes_str module, struct kes_error *err)
{
	if (table->names.size + name.size >= INT32_MAX)
		return kes_fail(err, -EFBIG, "the symbol names take more than the limit of 2 GiB");
	module.size = strnlen(module.at, module.size);
	symbol.owner = module.size ? kes_kallsyms_owner(table, module) : 0;
	if (module.size && !symbol.owner && !(symbol.owner = add_owner(table, module)))
		return kes_fail_memory(err);

	symbol.name = (uint32_t)table->names.size;
	kes_buf_add_str(&table->names, name);
	kes_buf_add_char(&table->names, '\0');
	if (table->names.failed || !KES_VEC_PUSH(&table->symbols, symbol))
		return kes_fail_memory(err);
	return 0;
}

int kes_kallsyms_append(struct kes_kallsyms *table, const struct kes_kallsyms *from, enum kes_owners owners,
			uint64_t slide, struct kes_error *err)
{
	table->address_bytes = KES_MAX(table->address_bytes, from->address_bytes);
	for (size_t i = 0; i < from->symbols.count; i++) {
		struct kes_ksym symbol = from->symbols.at[i];
		symbol.address += slide;
		if (owners & (symbol.owner ? KES_OWNERS_MODULES : KES_OWNERS_CORE))
			KES_TRY(kes_kallsyms_add(table, symbol, kes_str_of(kes_ksym_name(from, &symbol)),
						 kes_str_of(kes_ksym_module(from, &symbol)), err));
	}
	return 0;
}

static int bad_line(struct kes_kallsyms *table)
{
	if (!table->bad_lines++)
		table->first_bad_line = table->lines;
	return 0;
}

static int parse_line(struct kes_kallsyms *table, struct kes_str line, struct kes_error *err)
{
	table->lines++;
	if (line.size > KES_KALLSYMS_LINE_MAX || (line.size && memchr(line.at, 0, line.size)))
		return bad_line(table);
	struct kes_str digits = kes_str_word(&line);
	if (!digits.size)
		return 0;
	const struct kes_str type = kes_str_word(&line);
	struct kes_str name = kes_str_word(&line), module = kes_str_word(&line);

	struct kes_ksym symbol = { 0 };
	kes_str_eat(&digits, "0x");
	if (digits.size < 8 || digits.size > 16 || !kes_str_to_u64(digits, 16, &symbol.address) ||
	    type.size != 1)
		return bad_line(table);
	if (!module.size && kes_str_starts(name, "[") && kes_str_ends(name, "]"))
		return 0;  // a module's symbol with an empty name
	if (module.size) {
		if (!kes_str_eat(&module, "[") || !kes_str_ends(module, "]") || kes_str_word(&line).size)
			return bad_line(table);
		module.size--;
	}
	if (kes_str_ends(name, ".cfi"))
		name.size -= strlen(".cfi");
	if (!name.size || kes_kallsyms_is_label(name))
		return 0;

	symbol.type = type.at[0];
	table->address_bytes = KES_MAX(table->address_bytes, digits.size > 8 ? 8U : 4U);
	if (!symbol.address) {
		table->zero_addresses += is_text(symbol.type);
		return 0;
	}
	if (!is_text(symbol.type) && !kes_str_is(name, "_etext"))
		name.size = 0;
	return kes_kallsyms_add(table, symbol, name, module, err);
}

int kes_kallsyms_feed(struct kes_kallsyms *table, struct kes_str text, struct kes_error *err)
{
	struct kes_buf *partial = &table->partial_line;
	while (text.size) {
		const size_t before = text.size;
		struct kes_str line = kes_str_cut(&text, '\n');
		const bool whole = line.size < before;
		if (!whole || partial->size) {
			kes_buf_add(partial, line.at,
				    KES_MIN(line.size, KES_KALLSYMS_LINE_MAX + 1 - partial->size));
			line = kes_buf_str(partial);
		}
		if (whole) {
			KES_TRY(parse_line(table, line, err));
			partial->size = 0;
		}
	}
	return kes_buf_check(partial, err);
}

static int compare_symbols(const void *left, const void *right, void *names)
{
	const struct kes_ksym *a = left, *b = right;
	if (a->address != b->address)
		return KES_COMPARE(a->address, b->address);
	const int by_name = strcmp((const char *)names + a->name, (const char *)names + b->name);
	if (by_name)
		return by_name;
	return a->type != b->type ? KES_COMPARE(a->type, b->type) : KES_COMPARE(a->owner, b->owner);
}

void kes_kallsyms_sort(struct kes_kallsyms *table)
{
	if (table->symbols.count > 1)
		qsort_r(table->symbols.at, table->symbols.count, sizeof(struct kes_ksym), compare_symbols,
			table->names.data);
}

/* @next is the first symbol of any type at a higher address, or null. */
static uint32_t bound(const struct kes_kallsyms *table, const struct kes_ksym *symbol,
		      const struct kes_ksym *next)
{
	const struct kes_str name = kes_str_of(kes_ksym_name(table, symbol));
	const uint64_t distance = next ? next->address - symbol->address : UINT64_MAX;
	const bool followed = next && next->owner == symbol->owner && distance <= FUNCTION_MAX;
	if (!symbol->owner)
		return followed && !kes_kallsyms_ends_text(name) ? (uint32_t)distance : 0;

	// BPF programs and trampolines are islands, though they share an owner.
	const struct kes_str owner = kes_str_of(kes_ksym_module(table, symbol));
	const bool island = kes_str_is(owner, "bpf") || kes_str_starts(owner, "__builtin__");
	if (followed && !island && (is_text(next->type) || distance <= MODULE_TAIL_MAX))
		return (uint32_t)distance;
	// A module's text fills whole pages, so the rest of this one is no one else's.
	return (uint32_t)KES_MIN(distance, SMALLEST_PAGE - symbol->address % SMALLEST_PAGE);
}

static bool any_named(const struct kes_kallsyms *table, size_t first, size_t end, const char *name)
{
	for (size_t i = first; i < end; i++)
		if (strcmp(kes_ksym_name(table, &table->symbols.at[i]), name) == 0)
			return true;
	return false;
}

int kes_kallsyms_finish(struct kes_kallsyms *table, struct kes_error *err)
{
	KES_TRY(kes_kallsyms_feed(table, kes_str_of("\n"), err));
	kes_buf_free(&table->partial_line);
	kes_kallsyms_sort(table);

	struct kes_ksym *symbols = table->symbols.at;
	const size_t count = table->symbols.count;
	size_t kept = 0;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && symbols[end].address == symbols[first].address)
			end++;
		const bool past_text =
			any_named(table, first, end, "_etext") && !any_named(table, first, end, "_sinittext");
		for (size_t i = first; i < end; i++) {
			if (!is_text(symbols[i].type))
				continue;
			symbols[i].size =
				past_text ? 0 : bound(table, &symbols[i], end < count ? &symbols[end] : NULL);
			symbols[kept++] = symbols[i];
		}
	}
	table->symbols.count = kept;
	return 0;
}

void kes_kallsyms_free(struct kes_kallsyms *table)
{
	KES_VEC_FREE(&table->symbols);
	kes_buf_free(&table->names);
	kes_strings_free(&table->modules);
	kes_buf_free(&table->partial_line);
	kes_map_free(&table->module_index);
	*table = (struct kes_kallsyms){ 0 };
}
