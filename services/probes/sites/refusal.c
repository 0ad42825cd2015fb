#include "probes/sites/refusal.h"

#include "symbols/elf/elf_symbols.h"

/*
 * What lies at @address: 'a' for ARM code, 't' for Thumb, 'd' for data, 'A' for either code or data in an ARM
 * function, or 0 if that is not known. It goes by the function's symbol, and by the last mapping symbol ($a,
 * $t, $d) before the address.
 */
static char instruction_set(const struct kes_elf *elf, uint64_t address)
{
	const struct kes_section *table = kes_elf_section_of_type(elf, SHT_SYMTAB);
	struct kes_elf_symbols symbols =
		kes_elf_symbols(elf, table ? table : kes_elf_section_of_type(elf, SHT_DYNSYM));
	const struct kes_section *section = kes_elf_section_at(elf, address);
	char by_function = 0, by_mark = 0;
	uint64_t mark_address = 0;
	for (struct kes_elf_symbol symbol; section && kes_elf_symbol_next(&symbols, &symbol);) {
		if (symbol.section != section || symbol.address > address)
			continue;
		if (symbol.type == STT_FUNC && by_function != 't' &&
		    address - symbol.address < KES_MAX(symbol.size, 1U))
			by_function = symbol.is_thumb ? 't' : 'a';
		if (symbol.name[0] == '$' && symbol.name[1] && strchr("atd", symbol.name[1]) &&
		    symbol.address >= mark_address) {
			by_mark = symbol.name[1];
			mark_address = symbol.address;
		}
	}
	// If one object's mapping symbols were stripped, the last is another object's, so it proves nothing
	// alone.
	return (char)(by_function != 'a' ? by_function : by_mark ? by_mark : 'A');
}

static char instruction_set_at(struct kes_probe_target *target, uint64_t address)
{
	const struct kes_binary *binary = target->binary;
	const char by_debug = (char)(binary->debug ? instruction_set(binary->debug, address) : 0);
	return (char)(by_debug ? by_debug : instruction_set(binary->elf, address + binary->debug_shift));
}

bool kes_probe_target_is_thumb(struct kes_probe_target *target, uint64_t address)
{
	return target->arch->has_thumb && instruction_set_at(target, address) == 't';
}

enum kes_code_kind kes_probe_target_code_kind(struct kes_probe_target *target, uint64_t address)
{
	if (!target->arch->has_thumb)
		return KES_CODE_INSTRUCTION;
	const char set = instruction_set_at(target, address);
	return set == 'a' ? KES_CODE_INSTRUCTION : set == 'd' ? KES_CODE_DATA : KES_CODE_UNKNOWN;
}

static bool is_between(struct kes_probe_target *target, uint64_t address, const char *first, const char *last)
{
	KES_AUTO(ksyms) struct kes_ksyms from = { 0 }, to = { 0 };
	struct kes_binary *binary = target->binary;
	return kes_lookup_name(&binary->symbols, &binary->names, kes_str_of(first), &from) && from.count &&
	       kes_lookup_name(&binary->symbols, &binary->names, kes_str_of(last), &to) && to.count &&
	       address >= from.at[0]->address && address < to.at[0]->address;
}

/* The kernel would accept a probe at an instruction that it cannot step, and then drop it or hang. */
static const char *refusal_of_instruction(struct kes_probe_target *target, uint64_t address)
{
	bool (*const can_step)(struct kes_cursor) = target->arch->probes.can_step;
	if (!can_step || can_step(kes_probe_target_code(target, address)))
		return NULL;
	uint64_t next = address;
	while (!can_step(kes_probe_target_code(target, next)))
		next += kes_arch_instruction_step(target->arch, kes_probe_target_code(target, next));
	const bool is_near =
		kes_probe_target_symbol(target, next) == kes_probe_target_symbol(target, address);
	return kes_pool_printf(&target->pool,
			       "the kernel cannot step its instruction, which is %s, "
			       "so the probe would not work; probe %s",
			       target->arch->probes.unsteppable_kinds,
			       is_near ? kes_probe_target_label(target, next) : "an earlier line");
}

/* MIPS16 or microMIPS. Its addresses are odd in DWARF and among the dynamic symbols, and even in .symtab. */
static bool has_compressed_symbol(const struct kes_elf *elf, uint8_t bit, uint64_t address)
{
	struct kes_elf_symbols symbols = kes_elf_symbols(elf, kes_elf_section_of_type(elf, SHT_SYMTAB));
	for (struct kes_elf_symbol symbol; kes_elf_symbol_next(&symbols, &symbol);)
		if (symbol.type == STT_FUNC && (symbol.other & bit) &&
		    (address | 1) - symbol.address < symbol.size)
			return true;
	return false;
}

static bool is_compressed(struct kes_probe_target *target, uint64_t address)
{
	const struct kes_binary *binary = target->binary;
	const struct kes_ksym *symbol = kes_probe_target_symbol(target, address);
	const uint8_t bit = target->arch->probes.compressed_symbol_bit;
	// Few files have any such code, and a kernel has too many symbols to search at each site.
	if (!bit || !(binary->elf->flags & target->arch->probes.compressed_file_flags))
		return false;
	return address % 2 || (symbol && symbol->address % 2) ||
	       has_compressed_symbol(binary->elf, bit, address + binary->debug_shift) ||
	       (binary->debug && has_compressed_symbol(binary->debug, bit, address));
}

static const char *refusal_among_neighbours(struct kes_probe_target *target, uint64_t address)
{
	const struct kes_arch_probes *rules = &target->arch->probes;
	const bool is_in_program = target->kind == KES_PROBE_IN_PROGRAM;
	if (is_compressed(target, address))
		return "it is MIPS16 or microMIPS code, which the kernel would take for 32-bit instructions "
		       "and "
		       "corrupt; build it with -mno-mips16 -mno-micromips";
	size_t at;
	const struct kes_cursor function = kes_probe_target_function(target, address, &at);
	const char *reason = rules->why_unfit(function, at, is_in_program);
	if (!reason)
		return NULL;
	const size_t step = rules->instruction_alignment;
	size_t back = step;
	while (back <= at && rules->why_unfit(function, at - back, is_in_program))
		back += step;
	return kes_pool_printf(&target->pool, "%s; probe %s", reason,
			       back <= at ? kes_probe_target_label(target, address - back)
					  : "another line, or the caller's");
}

static const char *refusal_in_kernel_code(struct kes_probe_target *target, uint64_t address)
{
	const struct kes_arch_probes *rules = &target->arch->probes;
	const struct kes_ksym *symbol =
		rules->entry_slot_bytes ? kes_probe_target_symbol(target, address) : NULL;
	const uint64_t entry = symbol ? symbol->address - target->binary->debug_shift : address;
	// The kernel guards only the first instruction of the slot.
	if (address > entry && address - entry < rules->entry_slot_bytes &&
	    address < kes_probe_target_skip_padding(target, entry))
		return "it is inside the function's ftrace slot, which a function tracer overwrites; probe "
		       "the "
		       "function itself";
	return rules->takes_unsteppable_kprobes ? refusal_of_instruction(target, address) : NULL;
}

const char *kes_probe_target_refusal(struct kes_probe_target *target, uint64_t address)
{
	static const char *const forbidden[][2] = {
		{ "__kprobes_text_start", "__kprobes_text_end" },
		{ "__noinstr_text_start", "__noinstr_text_end" },
		{ "__entry_text_start", "__entry_text_end" },
		{ "__hyp_text_start", "__hyp_text_end" },
		{ "__idmap_text_start", "__idmap_text_end" },
	};
	const struct kes_section *section = kes_probe_target_section(target, address);
	if (!kes_section_is_code(section) && target->binary->elf->sections.count)
		return "it is not in code";
	if (target->kind == KES_PROBE_IN_KERNEL) {
		const struct kes_str name = kes_str_of(section ? section->name : NULL);
		if (kes_str_starts(name, ".init") || kes_str_starts(name, ".exit") ||
		    kes_str_starts(name, ".head") || address < target->stext)
			return "it is init code, which the kernel has freed";
		for (size_t i = 0; i < KES_COUNT(forbidden); i++)
			if (is_between(target, address, forbidden[i][0], forbidden[i][1]))
				return "the kernel forbids probes in its entry, hypervisor and kprobe code";
		if (target->binary->symbols.symbols.count && !kes_probe_target_symbol(target, address))
			return "no symbol covers it, as with the unused body of a weak function";
	}
	if (target->arch->probes.why_unfit)
		return refusal_among_neighbours(target, address);
	if (target->kind != KES_PROBE_IN_PROGRAM)
		return refusal_in_kernel_code(target, address);
	if (!target->arch->has_thumb)
		return refusal_of_instruction(target, address);
	const char set = instruction_set_at(target, address);
	if ((set == 'a' || set == 'A') && address % 4 == 0)
		return refusal_of_instruction(target, address);
	return set == 't' ? "it is Thumb code, which an ARM kernel would take for ARM code and corrupt; "
			    "build the program with -marm"
			  : "no symbol proves that it is ARM code, and the kernel would corrupt Thumb code; "
			    "build with -marm, and give the debug file";
}
