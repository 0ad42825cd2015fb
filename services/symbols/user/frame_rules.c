#include "symbols/user/frame_rules.h"

#include "base/protobuf.h"
#include "symbols/dwarf/debug_frame.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/search/finder.h"
#include "symbols/user/frame_row.h"
#include "symbols/user/mapped_files.h"
#include "unwind/rule_table.h"

// The device also counts the row that ends each part.
#define FILE_ROWS_MAX (KES_RULE_ROWS_MAX - KES_RULE_ROWS_MAX / KES_RULES_PART_ROWS - 2)

enum {
	SYMBOLS_MAX = 256  // of one request
};

/* The rule holds from that link address until the next row's. */
struct rule_row {
	uint32_t address;
	struct kes_unwind_rule rule;
};

/* In order of address. The last has no rule. */
struct kes_file_rules {
	struct rule_row *at;
	size_t count;
	size_t capacity;
};

struct addresses {
	uint64_t *at;
	size_t count;
	size_t capacity;
};

static void kes_auto_addresses(struct addresses *addresses)
{
	KES_VEC_FREE(addresses);
}

static bool set_slot(const struct kes_frame_value *value, int16_t *slot)
{
	return value->from == KES_FRAME_BASE && value->is_loaded && !value->addend &&
	       kes_rule_slot(value->offset, slot);
}

static bool is_in_register(const struct kes_frame_value *value, uint8_t number)
{
	return value->from == number && !value->is_loaded && !value->offset;
}

/* For a row that no rule can hold. .ARM.exidx describes only a function's body, so it must not stand in. */
static struct kes_unwind_rule rule_of_unfit_row(const struct kes_arch_frames *layout)
{
	return KES_RULE_OF(layout->tables == KES_TABLES_EXIDX ? KES_RULE_COMPLEX : KES_RULE_NONE);
}

static struct kes_unwind_rule rule_of(const struct kes_arch_frames *layout, const struct kes_frame_row *row)
{
	if (row->kind == KES_ROW_COMPLEX)
		return rule_of_unfit_row(layout);
	if (row->kind != KES_ROW_FRAME)
		return KES_RULE_OF(row->kind == KES_ROW_OUTERMOST ? KES_RULE_OUTERMOST : KES_RULE_NONE);
	struct kes_unwind_rule rule = { .kind = KES_RULE_FRAME,
					.base_register = row->base.from,
					.offset = row->base.offset };
	bool fits = !row->is_signal && !row->base.is_loaded && !(row->lost >> layout->stack_pointer & 1) &&
		    ((layout->link_register && is_in_register(&row->return_address, layout->link_register)) ||
		     set_slot(&row->return_address, &rule.return_slot));
	for (const struct kes_frame_value *value = row->saved; value < row->saved + row->saved_count; value++)
		fits &= value->to != layout->stack_pointer;
	for (size_t i = 0; i < KES_FRAME_REGISTERS_MAX && layout->frame_registers[i]; i++) {
		const uint8_t number = layout->frame_registers[i];
		fits &= !(row->lost >> number & 1);
		for (const struct kes_frame_value *value = row->saved; value < row->saved + row->saved_count;
		     value++)
			fits &= value->to != number || is_in_register(value, number) ||
				set_slot(value, &rule.register_slots[i]);
	}
	return fits ? rule : rule_of_unfit_row(layout);
}

static int compare_addresses(const void *left, const void *right)
{
	const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
	return (a > b) - (a < b);
}

/* Where code with rows may begin, in order: at an FDE of .debug_frame, or at a symbol. */
static bool list_starts(struct kes_binary *binary, struct addresses *out)
{
	const struct kes_kallsyms *table = kes_binary_symbols(binary);
	for (size_t i = 0; i < table->symbols.count; i++)
		if (!KES_VEC_PUSH(out, table->symbols.at[i].address))
			return false;
	struct kes_debug_frame_entries entries = { 0 };
	if (kes_binary_debug_frame(binary))
		entries = kes_debug_frame_entries(binary->dwarf);
	for (uint64_t start; kes_debug_frame_next(&entries, &start);)
		if (!KES_VEC_PUSH(out, start + binary->debug_shift))
			return false;
	KES_VEC_SORT(out, compare_addresses);
	return true;
}

static bool add_row(struct kes_file_rules *file, uint64_t address, struct kes_unwind_rule rule)
{
	const struct kes_unwind_rule last =
		file->count ? file->at[file->count - 1].rule : KES_RULE_OF(KES_RULE_NONE);
	return memcmp(&last, &rule, sizeof(rule)) == 0 ||
	       KES_VEC_PUSH(file, (struct rule_row){ (uint32_t)address, rule });
}

/* False when memory is out. */
static bool make_rows(struct kes_binary *binary, struct kes_file_rules *out)
{
	const struct kes_arch *arch = binary->elf->arch;
	KES_AUTO(addresses) struct addresses starts = { 0 };
	if (!arch || binary->elf->type == ET_REL)
		return true;
	if (!list_starts(binary, &starts))
		return false;
	uint64_t address = starts.count ? starts.at[0] : UINT32_MAX;
	for (size_t next = 0; address < UINT32_MAX && out->count < FILE_ROWS_MAX - 1;) {
		struct kes_frame_row row;
		const uint64_t end = kes_frame_row_read(binary, address, &row);
		const bool device_has_it = row.is_from_eh_frame && arch->frames.tables == KES_TABLES_EH_FRAME;
		if (!add_row(out, address,
			     device_has_it ? KES_RULE_OF(KES_RULE_NONE) : rule_of(&arch->frames, &row)))
			return false;
		while (next < starts.count && starts.at[next] <= address)
			next++;
		const uint64_t next_start = next < starts.count ? starts.at[next] : UINT64_MAX;
		address = device_has_it ? next_start : KES_MIN(end, next_start);
	}
	return add_row(out, KES_MIN(address, UINT32_MAX), KES_RULE_OF(KES_RULE_NONE));
}

/* A debug file is enough, without the file that ran. */
static struct kes_binary *find_debug_file(struct kes_search *search, const struct kes_mapping *mapping)
{
	struct kes_finder finder = { .search = search, .what = mapping->path, .id = mapping->id };
	const char *name = kes_path_name(kes_str_of(mapping->path)).at;
	kes_finder_try_build_id(&finder);
	kes_finder_try_name(&finder, "%s.debug", name);
	kes_finder_try_name(&finder, "%s", name);
	kes_finder_try_other_names(&finder);
	kes_finder_try_debuginfod(&finder);
	struct kes_elf *elf = kes_finder_finish(&finder);
	struct kes_binary *binary = NULL;
	if (elf)
		kes_binary_adopt(search, elf, NULL, &binary, &(struct kes_error){ 0 });
	return binary;
}

/* What holds a file open. Start from { .mapped.search }. */
struct opened_file {
	struct kes_mapped_files mapped;
	struct kes_binary *debug_file;
};

static void kes_auto_opened_file(struct opened_file *opened)
{
	kes_auto_binary(&opened->debug_file);
	kes_mapped_files_free(&opened->mapped);
}

/* Null if there is none. */
static struct kes_binary *open_file(struct opened_file *opened, const struct kes_mapping *mapping)
{
	const struct kes_mapped_file *mapped = kes_mapped_files_get(&opened->mapped, mapping);
	if (mapped && mapped->binary)
		return mapped->binary;
	return opened->debug_file = find_debug_file(opened->mapped.search, mapping);
}

/* The files are closed again, since the rows are much smaller. Null if there is none, or memory is out. */
static struct kes_file_rules *read_file(struct kes_search *search, const struct kes_mapping *mapping)
{
	KES_AUTO(opened_file) struct opened_file opened = { .mapped.search = search };
	struct kes_binary *binary = open_file(&opened, mapping);
	struct kes_file_rules *file = binary ? calloc(1, sizeof(*file)) : NULL;
	if (file && !make_rows(binary, file)) {
		KES_VEC_FREE(file);
		free(KES_TAKE(file));
	}
	return file;
}

/* The path only says where to look: a file is taken only if it has the build-id. @path holds its text. */
static struct kes_mapping mapping_of(const Kestrace__MappedFile *wanted, struct kes_buf *path)
{
	kes_buf_add_str(path, kes_message_str(wanted->path));
	return (struct kes_mapping){ .path = kes_buf_text(path),
				     .id = kes_build_id_of(kes_message_str(wanted->build_id)) };
}

static const struct kes_file_rules *rules_of_file(struct kes_frame_rules *rules,
						  const Kestrace__MappedFile *wanted)
{
	KES_AUTO(buf) struct kes_buf path = { 0 };
	const struct kes_mapping mapping = mapping_of(wanted, &path);
	size_t number;
	if (kes_intern_find(&rules->build_ids, kes_build_id_bytes(&mapping.id), &number))
		return rules->files.at[number];
	if (!mapping.id.size || !KES_VEC_RESERVE(&rules->files, rules->files.count + 1))
		return NULL;
	struct kes_file_rules *file = read_file(rules->search, &mapping);
	if (!file)
		return NULL;
	if (!kes_intern_add(&rules->build_ids, kes_build_id_bytes(&mapping.id), &number)) {
		KES_VEC_FREE(file);
		free(file);
		return NULL;
	}
	return rules->files.at[rules->files.count++] = file;
}

/* A message, and the room for all that it points to. */
struct part {
	Kestrace__FrameRules message;
	struct kes_intern distinct;  // its rules
	uint32_t last_address;
	uint32_t steps[KES_RULES_PART_ROWS + 1], numbers[KES_RULES_PART_ROWS + 1];
	Kestrace__FrameRules__Rule rules[KES_RULES_PART_ROWS + 1], *pointers[KES_RULES_PART_ROWS + 1];
	int32_t offsets[KES_RULES_PART_ROWS + 1][KES_FRAME_REGISTERS_MAX];
};

static void add_rule(struct part *part, const struct kes_unwind_rule *rule)
{
	const size_t number = part->message.n_rules++;
	Kestrace__FrameRules__Rule *out = part->pointers[number] = &part->rules[number];
	kestrace__frame_rules__rule__init(out);
	if (rule->kind == KES_RULE_COMPLEX)
		KES_SET(out, is_left_to_host, true);
	else
		KES_SET(out, kind, rule->kind);
	if (rule->kind != KES_RULE_FRAME)
		return;
	KES_SET(out, base_register, rule->base_register);
	KES_SET(out, offset, rule->offset);
	KES_SET(out, return_offset, rule->return_slot * KES_SLOT_BYTES);
	out->register_offsets = part->offsets[number];
	out->n_register_offsets = KES_FRAME_REGISTERS_MAX;
	for (size_t i = 0; i < KES_FRAME_REGISTERS_MAX; i++)
		out->register_offsets[i] = rule->register_slots[i] * KES_SLOT_BYTES;
}

static bool add_to_part(struct part *part, struct rule_row row)
{
	size_t number;
	if (!kes_intern_add(&part->distinct, kes_str_bytes((const uint8_t *)&row.rule, sizeof(row.rule)),
			    &number))
		return false;
	if (number == part->message.n_rules)
		add_rule(part, &row.rule);
	part->steps[part->message.n_row_steps++] = row.address - part->last_address;
	part->numbers[part->message.n_row_rules++] = (uint32_t)number;
	part->last_address = row.address;
	return true;
}

static bool fill_part(struct part *part, const struct kes_file_rules *file, uint32_t from_address)
{
	const size_t first = KES_VEC_COUNT_LEADING(file, at, file->at[at].address < from_address);
	const size_t end = KES_MIN(file->count, first + KES_RULES_PART_ROWS);
	for (size_t i = first; i < end; i++)
		if (!add_to_part(part, file->at[i]))
			return false;
	if (end == file->count)
		return true;
	// Until the next part has come, the last rule of this one must not hold for all the code after it.
	KES_SET(&part->message, next_address, file->at[end].address);
	return add_to_part(part, (struct rule_row){ .address = file->at[end].address });
}

/* A global symbol follows any local one of its name, and so wins. */
static void find_symbols(const struct kes_elf *elf, uint64_t shift, char *const *names,
			 Kestrace__FrameRules *answer)
{
	struct kes_elf_symbols all = kes_elf_symbols(elf, kes_elf_section_of_type(elf, SHT_SYMTAB));
	for (struct kes_elf_symbol symbol; kes_elf_symbol_next(&all, &symbol);) {
		for (size_t i = 0; symbol.section && i < answer->n_symbols; i++) {
			if (strcmp(symbol.name, names[i]) != 0)
				continue;
			KES_SET(answer->symbols[i], address, symbol.address + shift);
			KES_SET(answer->symbols[i], size, symbol.size);
			KES_SET(answer->symbols[i], type, symbol.type);
		}
	}
}

static void answer_symbols(struct kes_search *search, const Kestrace__FrameRulesWanted *wanted,
			   struct kes_buf *out)
{
	KES_AUTO(buf) struct kes_buf path = { 0 };
	const struct kes_mapping mapping = mapping_of(wanted->file, &path);
	KES_AUTO(opened_file) struct opened_file opened = { .mapped.search = search };
	struct kes_binary *binary =
		mapping.id.size && wanted->n_symbols <= SYMBOLS_MAX ? open_file(&opened, &mapping) : NULL;
	Kestrace__FrameRules__Symbol symbols[SYMBOLS_MAX], *pointers[SYMBOLS_MAX];
	Kestrace__FrameRules answer = KESTRACE__FRAME_RULES__INIT;
	KES_SET(&answer, file, wanted->file->id);
	answer.symbols = pointers;
	if (binary) {
		for (; answer.n_symbols < wanted->n_symbols; answer.n_symbols++)
			kestrace__frame_rules__symbol__init(pointers[answer.n_symbols] =
								    &symbols[answer.n_symbols]);
		// This also looks for the debug file.
		kes_binary_symbols(binary);
		find_symbols(binary->elf, 0, wanted->symbols, &answer);
		if (binary->debug)
			find_symbols(binary->debug, binary->debug_shift, wanted->symbols, &answer);
	}
	kes_message_pack(&answer.base, out);
}

void kes_frame_rules_answer(struct kes_frame_rules *rules, const Kestrace__FrameRulesWanted *wanted,
			    struct kes_buf *out)
{
	if (wanted->file && wanted->n_symbols) {
		answer_symbols(rules->search, wanted, out);
		return;
	}
	const struct kes_file_rules *file = wanted->file ? rules_of_file(rules, wanted->file) : NULL;
	KES_AUTO(free) struct part *part = calloc(1, sizeof(*part));
	if (!part) {
		out->failed = true;
		return;
	}
	kestrace__frame_rules__init(&part->message);
	KES_SET(&part->message, file, wanted->file ? wanted->file->id : 0);
	part->message.rules = part->pointers;
	part->message.row_steps = part->steps;
	part->message.row_rules = part->numbers;
	if (!file || fill_part(part, file, wanted->from_address))
		kes_message_pack(&part->message.base, out);
	else
		out->failed = true;
	kes_intern_free(&part->distinct);
}

void kes_auto_frame_rules(struct kes_frame_rules *rules)
{
	for (size_t i = 0; i < rules->files.count; i++) {
		KES_VEC_FREE(rules->files.at[i]);
		free(rules->files.at[i]);
	}
	KES_VEC_FREE(&rules->files);
	kes_intern_free(&rules->build_ids);
}
