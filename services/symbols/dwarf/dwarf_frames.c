#include "symbols/dwarf/dwarf_frames.h"

#include "symbols/dwarf/return_kind.h"
#include "symbols/names.h"

enum {
	// The most that the kernel's tracing leaves before a function's first instruction.
	PADDING_MAX = 32
};

static bool has_code(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_ranges) || dwarf_hasattr(die, DW_AT_high_pc);
}

/* Returns 1 if it appended a scope inside @parent, 0 if none holds the address, or -1 without memory. */
static int descend(Dwarf_Die parent, uint64_t address, struct kes_dies *out)
{
	Dwarf_Die child;
	KES_FOR_CHILDREN (child, &parent) {
		const int tag = dwarf_tag(&child);
		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block &&
		    tag != DW_TAG_try_block && tag != DW_TAG_catch_block)
			continue;
		// A block with no addresses of its own can still have children with some.
		const bool holds = has_code(&child) && dwarf_haspc(&child, address) > 0;
		if ((!holds && has_code(&child)) || out->count == KES_DIE_DEPTH_MAX)
			continue;
		const int inner = KES_VEC_PUSH(out, child) ? descend(child, address, out) : -1;
		if (inner || holds)
			return inner < 0 ? inner : 1;
		out->count--;
	}
	return 0;
}

bool kes_dwarf_scopes(struct kes_dwarf *dwarf, struct kes_unit *unit, uint64_t address, struct kes_dies *out)
{
	Dwarf_Die function;
	out->count = 0;
	return !kes_unit_function_at(dwarf, unit, address, &function) ||
	       (KES_VEC_PUSH(out, function) && descend(function, address, out) >= 0);
}

static const char *demangled(struct kes_dwarf *dwarf, const char *raw)
{
	KES_AUTO(buf) struct kes_buf name = { 0 };
	kes_name_add(&name, raw, KES_NAME_GROUP);
	return kes_pool_text(&dwarf->pool, kes_buf_str(&name));
}

const char *kes_dwarf_function_name(struct kes_dwarf *dwarf, Dwarf_Die *function)
{
	const char *linked = kes_die_text(function, DW_AT_linkage_name);
	linked = linked ? linked : kes_die_text(function, DW_AT_MIPS_linkage_name);
	// In C, a linkage name is only an assembler label such as glibc's __GI_ ones.
	const bool is_mangled =
		kes_str_starts(kes_str_of(linked), "_Z") || kes_str_starts(kes_str_of(linked), "_R");
	const char *name = is_mangled ? demangled(dwarf, linked) : kes_die_text(function, DW_AT_name);
	return name ? name : linked;
}

/*
 * A function's padding lies outside its DWARF, and so under the last row of the code before. It gets the line
 * that its own function starts with, if it has one.
 */
static struct kes_source_frames frames_of_padding(struct kes_dwarf *dwarf, struct kes_unit *unit,
						  uint64_t address, const struct kes_symbol *symbol)
{
	for (uint64_t skipped = 1; skipped <= PADDING_MAX && symbol->offset + skipped < symbol->size;
	     skipped++) {
		Dwarf_Die function;
		if (!kes_unit_function_at(dwarf, unit, address + skipped, &function))
			continue;
		const struct kes_source_frames first = kes_dwarf_frames(dwarf, address + skipped, symbol);
		struct kes_source_line *line =
			first.count ? kes_pool_copy(&dwarf->pool, &first.at[first.count - 1], sizeof(*line))
				    : NULL;
		if (line)
			line->is_approximate = true;
		return (struct kes_source_frames){ line, line != NULL };
	}
	return (struct kes_source_frames){ 0 };
}

static struct kes_source_frames read_frames(struct kes_dwarf *dwarf, uint64_t address,
					    const struct kes_symbol *symbol)
{
	struct kes_unit *unit = kes_dwarf_unit_at(dwarf, address);
	const struct kes_line_row *row =
		unit ? kes_line_table_find(kes_unit_lines(dwarf, unit), address) : NULL;
	KES_AUTO(dies) struct kes_dies scopes = { 0 };
	if (!row || !kes_dwarf_scopes(dwarf, unit, address, &scopes))
		return (struct kes_source_frames){ 0 };
	if (!scopes.count && symbol && address - row->address >= symbol->offset) {
		// A row at the symbol's very start is that of its assembly, or the last of the code before.
		const struct kes_source_frames padding = frames_of_padding(dwarf, unit, address, symbol);
		if (padding.count || address - row->address > symbol->offset)
			return padding;
	}

	struct kes_source_line lines[KES_DIE_DEPTH_MAX];
	size_t count = 0;
	lines[0] = (struct kes_source_line){ .line = row->line, .column = row->column };
	kes_unit_name_file(dwarf, unit, row->file, &lines[0]);
	for (size_t i = scopes.count; i-- > 1;) {
		Dwarf_Die *call = &scopes.at[i];
		if (dwarf_tag(call) != DW_TAG_inlined_subroutine)
			continue;
		lines[count].returns = kes_die_return_kind(*call);
		lines[count++].function = kes_dwarf_function_name(dwarf, call);
		lines[count] =
			(struct kes_source_line){ .line = (uint32_t)kes_die_number(call, DW_AT_call_line),
						  .column =
							  (uint32_t)kes_die_number(call, DW_AT_call_column) };
		if (dwarf_hasattr(call, DW_AT_call_file))
			kes_unit_name_file(dwarf, unit, kes_die_number(call, DW_AT_call_file), &lines[count]);
	}
	const char *function = scopes.count ? kes_dwarf_function_name(dwarf, &scopes.at[0]) : NULL;
	lines[count].returns = scopes.count ? kes_die_return_kind(scopes.at[0]) : KES_RETURNS_NOT_KNOWN;
	lines[count++].function = function || !symbol ? function : demangled(dwarf, symbol->name);
	const struct kes_source_line *kept = kes_pool_copy(&dwarf->pool, lines, count * sizeof(*lines));
	return (struct kes_source_frames){ kept, kept ? count : 0 };
}

struct kes_source_frames kes_dwarf_frames(struct kes_dwarf *dwarf, uint64_t address,
					  const struct kes_symbol *symbol)
{
	size_t index;
	if (kes_map_get(&dwarf->frame_index, address, &index))
		return dwarf->frames.at[index];
	const struct kes_source_frames frames = read_frames(dwarf, address, symbol);
	if (KES_VEC_PUSH(&dwarf->frames, frames))
		kes_map_put(&dwarf->frame_index, address, dwarf->frames.count - 1);
	return frames;
}
