#include "capture/dat/earlier_boot.h"

#include "kernel/last_boot_info.h"

static bool overlaps_itself(const struct kes_kallsyms *table, uint64_t slide)
{
	uint64_t lowest = UINT64_MAX, highest = 0;
	for (size_t i = 0; i < table->symbols.count; i++) {
		const struct kes_ksym *symbol = &table->symbols.at[i];
		lowest = symbol->owner ? lowest : KES_MIN(lowest, symbol->address);
		highest = symbol->owner ? highest : KES_MAX(highest, symbol->address + symbol->size);
	}
	return slide && KES_MIN(slide, 0 - slide) <= highest - lowest;
}

static int add_moved_strings(struct kes_string_table *strings, struct kes_str lines, uint64_t slide,
			     struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf moved = { 0 };
	kes_last_boot_move_strings(lines, slide, &moved);
	KES_TRY(kes_buf_check(&moved, err));
	return kes_string_table_add(strings, kes_buf_str(&moved), err);
}

/* Keeps only the core kernel's symbols and the strings, @slide bytes further on; or with no @today, nothing.
 */
static int move_names(struct kes_metadata *metadata, const struct kes_kallsyms *today, uint64_t slide,
		      struct kes_error *err)
{
	KES_AUTO(kallsyms) struct kes_kallsyms moved = { 0 };
	if (today)
		KES_TRY(kes_kallsyms_append(&moved, today, KES_OWNERS_CORE, slide, err));
	KES_TRY(kes_kernel_symbols_adopt(&metadata->resolver.symbols, &moved, err));
	struct kes_string_table strings = metadata->strings;
	metadata->strings = (struct kes_string_table){ 0 };
	const int result =
		today ? add_moved_strings(&metadata->strings, kes_buf_str(&strings.lines), slide, err) : 0;
	kes_string_table_free(&strings);
	return result;
}

int kes_dat_apply_earlier_boot(struct kes_metadata *metadata, const struct kes_dat_layout *file,
			       struct kes_str option, struct kes_error *err)
{
	const struct kes_str name = kes_str_cut(&option, ':');
	bool has_earlier = false, has_later = false;
	for (size_t i = 0; i < file->extents.count; i++) {
		const char *buffer = metadata->facts.buffers.at[metadata->cpu_buffers.at[i].buffer].name;
		*(kes_str_is(name, buffer) ? &has_earlier : &has_later) |= file->extents.at[i].size > 0;
	}
	if (!has_earlier || kes_str_starts(option, "# Current"))
		return 0;
	kes_tasks_free(&metadata->tasks);
	metadata->tasks = (struct kes_tasks){ 0 };

	KES_AUTO(kallsyms) struct kes_kallsyms today = { 0 };
	KES_TRY(kes_kernel_symbols_merge(&metadata->resolver.symbols, &today, err));
	uint64_t slide = 0;
	// One table names all buffers. If another is of this boot, it stays where no earlier address can lie
	// in it.
	const bool keeps_core =
		kes_last_boot_slide(option, &today, &slide) && !(has_later && overlaps_itself(&today, slide));
	const bool names_earlier = keeps_core && (!has_later || !slide);
	kes_notes_add(
		&metadata->problems.warnings, "the buffer %.*s is from an earlier boot, so %s no names%s",
		KES_STR_ARG(name), names_earlier ? "modules' addresses have" : "its addresses have",
		has_later
			? "; its times are not the other buffers'. Save it alone, with `trace-cmd extract -B`"
			: "");
	return move_names(metadata, keeps_core ? &today : NULL, has_later ? 0 : slide, err);
}
