#include "symbols/binary.h"

#include "input/input.h"
#include "symbols/dwarf/debug_frame.h"
#include "symbols/dwarf/dwarf_frames.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/plt.h"
#include "symbols/search/debug_file.h"
#include "symbols/search/finder.h"

int kes_binary_adopt(struct kes_search *search, struct kes_elf *elf, const char *device_path,
		     struct kes_binary **out, struct kes_error *err)
{
	struct kes_binary *binary = malloc(sizeof(*binary));
	if (!binary) {
		kes_elf_free(elf);
		return kes_fail_memory(err);
	}
	*binary = (struct kes_binary){ .search = search, .elf = elf };
	binary->device_path = device_path ? kes_pool_text(&binary->pool, kes_str_of(device_path)) : NULL;
	*out = binary;
	return 0;
}

int kes_binary_open(struct kes_search *search, const char *path, struct kes_binary **out,
		    struct kes_error *err)
{
	struct kes_elf *elf;
	if (kes_elf_open(path, &elf, err) < 0)
		return kes_wrap(err, "%s", path);
	return kes_binary_adopt(search, elf, NULL, out, err);
}

int kes_binary_find(struct kes_search *search, const char *device_path, const struct kes_build_id *id,
		    struct kes_binary **out, struct kes_error *err)
{
	struct kes_finder finder = { .search = search,
				     .what = device_path,
				     .id = *id,
				     .wants_code = true,
				     .accepts_unchecked = true };
	kes_finder_try_device_path(&finder, "%s", device_path);
	kes_finder_try_build_id(&finder);
	// A name alone proves too little.
	if (id->size)
		kes_finder_try_name(&finder, "%s", kes_path_name(kes_str_of(device_path)).at);
	kes_finder_try_other_names(&finder);
	kes_finder_try_debuginfod(&finder);
	struct kes_elf *elf = kes_finder_finish(&finder);
	if (elf)
		return kes_binary_adopt(search, elf, device_path, out, err);
	if (finder.refusal.code)
		return kes_fail(err, finder.refusal.code, "%s", finder.refusal.text);
	return kes_fail(err, -ENOENT, "%s is not %s; give --sysroot, a folder that holds the device's files",
			device_path, search->sysroot ? "under the sysroot" : "known here");
}

void kes_binary_free(struct kes_binary *binary)
{
	kes_intern_free(&binary->frame_rows);
	kes_map_free(&binary->frame_row_numbers);
	dwarf_cfi_end(binary->eh_frame);
	kes_frame_table_free(&binary->own_debug_frame);
	kes_frame_table_free(&binary->own_eh_frame);
	if (binary->dwarf)
		kes_dwarf_free(binary->dwarf);
	kes_auto_dwarf(&binary->supplement_dwarf);
	kes_auto_elf(&binary->supplement);
	kes_auto_elf(&binary->debug);
	kes_elf_free(binary->elf);
	kes_kallsyms_free(&binary->symbols);
	kes_name_index_free(&binary->names);
	KES_VEC_FREE(&binary->variables);
	kes_pool_free(&binary->pool);
	free(binary);
}

static uint64_t shift_between(const struct kes_elf *elf, const struct kes_elf *debug)
{
	const struct kes_section *own = kes_elf_section(elf, ".text"),
				 *other = kes_elf_section(debug, ".text");
	return own && other ? own->address - other->address : 0;
}

/* The debug file if there is one, else the file itself. */
static const struct kes_elf *debug_elf(struct kes_binary *binary)
{
	if (!binary->debug_was_searched && !kes_elf_has_dwarf(binary->elf))
		binary->debug = kes_debug_file_find(binary->search, binary->elf, binary->device_path);
	// A module and its debug file may be laid out differently. The debug file has all that is needed, so
	// it replaces the module.
	if (binary->debug && binary->debug->type == ET_REL) {
		kes_elf_free(binary->elf);
		binary->elf = KES_TAKE(binary->debug);
	}
	if (!binary->debug_was_searched && binary->debug)
		binary->debug_shift = shift_between(binary->elf, binary->debug);
	binary->debug_was_searched = true;
	return binary->debug ? binary->debug : binary->elf;
}

/* MiniDebugInfo: a compressed ELF file with the symbols that .dynsym lacks. */
static int add_mini_debug_info(struct kes_binary *binary, struct kes_error *err)
{
	const struct kes_cursor packed =
		kes_elf_content(binary->elf, kes_elf_section(binary->elf, ".gnu_debugdata"));
	if (!packed.left)
		return 0;
	KES_AUTO(elf) struct kes_elf *inner = NULL;
	const int fd = kes_input_from_bytes(kes_str_bytes(packed.at, packed.left), err);
	if (fd < 0 || kes_elf_adopt(fd, binary->elf->path, &inner, err) < 0)
		return kes_wrap(err, ".gnu_debugdata");
	return kes_elf_add_functions(inner, shift_between(binary->elf, inner), &binary->symbols, err);
}

const struct kes_kallsyms *kes_binary_symbols(struct kes_binary *binary)
{
	struct kes_kallsyms *table = &binary->symbols;
	if (binary->symbols_are_read)
		return table;
	binary->symbols_are_read = true;
	debug_elf(binary);
	struct kes_error err;
	if (kes_elf_add_functions(binary->elf, 0, table, &err) < 0 ||
	    (binary->debug && kes_elf_add_functions(binary->debug, binary->debug_shift, table, &err) < 0) ||
	    kes_elf_add_plt(binary->elf, table, &err) < 0 || add_mini_debug_info(binary, &err) < 0)
		kes_search_log(binary->search, KES_SEARCH_WARNING, "%s: some symbols are missing: %s",
			       binary->elf->path, err.text);
	kes_elf_finish_functions(binary->elf->sections.count || !binary->debug ? binary->elf : binary->debug,
				 table);
	table->is_of_program = binary->elf->type != ET_REL && !kes_binary_is_kernel(binary, &(uint64_t){ 0 });
	return table;
}

static int load_dwarf(struct kes_binary *binary, const struct kes_elf *elf, struct kes_error *err)
{
	KES_AUTO(dwarf) struct kes_dwarf *dwarf = NULL;
	KES_TRY(kes_dwarf_open(elf, &dwarf, err));
	KES_TRY(kes_debug_file_find_supplement(binary->search, dwarf, &binary->supplement, err));
	if (binary->supplement) {
		if (kes_dwarf_open(binary->supplement, &binary->supplement_dwarf, err) < 0 ||
		    kes_dwarf_index(binary->supplement_dwarf, err) < 0)
			return kes_wrap(err, "its dwz file %s", binary->supplement->path);
		dwarf->supplement = binary->supplement_dwarf;
		dwarf_setalt(dwarf->handle, dwarf->supplement->handle);
	}
	KES_TRY(kes_dwarf_index(dwarf, err));
	binary->dwarf = KES_TAKE(dwarf);
	return 0;
}

static const char *other_debug_data(const struct kes_elf *elf)
{
	static const char *const forms[][2] = {
		{ ".stab", "; its STABS are not supported" },
		{ ".ctf", "; its CTF has no lines" },
		{ ".BTF", "; its BTF has no lines" },
		{ ".debug_info.dwo", "; it is the .dwo part of split DWARF, so name the program instead" },
	};
	for (size_t i = 0; i < KES_COUNT(forms); i++)
		if (kes_elf_section(elf, forms[i][0]))
			return forms[i][1];
	return "";
}

struct kes_dwarf *kes_binary_dwarf(struct kes_binary *binary)
{
	if (binary->dwarf_was_searched)
		return binary->dwarf;
	binary->dwarf_was_searched = true;
	const struct kes_elf *elf = debug_elf(binary);
	struct kes_error *why = &binary->why_no_dwarf;
	if (!kes_elf_has_dwarf(elf)) {
		kes_error_set(why, -ENOENT,
			      "%s has no DWARF%s. Give --debug-dir or DEBUGINFOD_URLS for its debug file "
			      "(build-id %s); "
			      "--verbose shows where it was looked for",
			      elf->path, other_debug_data(elf), kes_build_id_text(&elf->id).hex);
	} else if (load_dwarf(binary, elf, why) < 0) {
		kes_error_prepend(why, "%s", elf->path);
		kes_search_log(binary->search, KES_SEARCH_WARNING, "%s", why->text);
	}
	return binary->dwarf;
}

void kes_binary_warn_of_dwarf_error(struct kes_binary *binary)
{
	if (!binary->dwarf || !binary->dwarf->first_error.code || binary->dwarf_error_is_reported)
		return;
	binary->dwarf_error_is_reported = true;
	kes_search_log(binary->search, KES_SEARCH_WARNING, "%s: %s", binary->dwarf->elf->path,
		       binary->dwarf->first_error.text);
}

Dwarf_CFI *kes_binary_debug_frame(struct kes_binary *binary)
{
	if (!binary->debug_frame_was_searched && kes_binary_dwarf(binary)) {
		kes_debug_frame_empty_dropped(binary->dwarf);
		binary->debug_frame = dwarf_getcfi(binary->dwarf->handle);
	}
	binary->debug_frame_was_searched = true;
	return binary->debug_frame;
}

Dwarf_CFI *kes_binary_eh_frame(struct kes_binary *binary)
{
	// A module's .eh_frame is not relocated.
	if (!binary->eh_frame_was_searched && binary->elf->type != ET_REL)
		binary->eh_frame = dwarf_getcfi_elf(binary->elf->handle);
	binary->eh_frame_was_searched = true;
	return binary->eh_frame;
}

Dwarf_Frame *kes_binary_frame_rules(struct kes_binary *binary, uint64_t address)
{
	Dwarf_Frame *rules;
	Dwarf_CFI *table = kes_binary_debug_frame(binary);
	if (table && dwarf_cfi_addrframe(table, address - binary->debug_shift, &rules) == 0)
		return rules;
	table = kes_binary_eh_frame(binary);
	return table && dwarf_cfi_addrframe(table, address, &rules) == 0 ? rules : NULL;
}

void kes_binary_add_frames(struct kes_binary *binary, uint64_t address, struct kes_place *place)
{
	struct kes_dwarf *dwarf = kes_binary_dwarf(binary);
	if (!dwarf) {
		place->reason = binary->why_no_dwarf.text;
		return;
	}
	place->binary = binary;
	place->frames = kes_dwarf_frames(dwarf, address - binary->debug_shift, &place->symbol);
	place->reason = place->frames.count ? NULL : "the DWARF has no line for it";
	kes_binary_warn_of_dwarf_error(binary);
}

bool kes_binary_name(struct kes_binary *binary, uint64_t address, struct kes_place *place)
{
	const struct kes_kallsyms *table = kes_binary_symbols(binary);
	const struct kes_ksym *entry = kes_lookup_address(table, address);
	if (entry) {
		place->symbol = kes_symbol_of(table, entry, address);
		return true;
	}
	const struct kes_section *section = kes_elf_section_at(binary->elf, address);
	const bool is_stripped = !kes_elf_section_of_type(debug_elf(binary), SHT_SYMTAB);
	if (section && !kes_section_is_code(section))
		place->reason =
			kes_pool_printf(&binary->pool, "it is in data, in the section %s", section->name);
	else if (is_stripped && (section || !binary->elf->sections.count) && !kes_binary_dwarf(binary))
		place->reason = kes_pool_printf(&binary->pool, "no symbol that is left covers it: %s",
						binary->why_no_dwarf.text);
	else
		place->reason = kes_lookup_explain_miss(table, address, &binary->pool);
	return false;
}

bool kes_binary_name_variable(struct kes_binary *binary, uint64_t address, struct kes_buf *out)
{
	if (!binary->variables_are_read) {
		binary->variables_are_read = true;
		debug_elf(binary);
		out->failed |= !kes_elf_variables_add(&binary->variables, binary->elf, 0) ||
			       (binary->debug && !kes_elf_variables_add(&binary->variables, binary->debug,
									binary->debug_shift));
	}
	return kes_elf_variables_name(&binary->variables, address, out);
}

/* False unless exactly one symbol has that name. */
static bool address_of(struct kes_binary *binary, const char *name, uint64_t *out)
{
	const struct kes_kallsyms *table = kes_binary_symbols(binary);
	size_t count = 0;
	for (size_t i = 0; i < table->symbols.count; i++) {
		if (strcmp(kes_ksym_name(table, &table->symbols.at[i]), name) == 0) {
			*out = table->symbols.at[i].address;
			count++;
		}
	}
	return count == 1;
}

bool kes_binary_is_kernel(struct kes_binary *binary, uint64_t *stext)
{
	return address_of(binary, "start_kernel", stext) && address_of(binary, "_stext", stext);
}
