#include "unwind/rule_cache.h"

#include "unwind/dwarf_rules.h"
#include "unwind/exidx_rules.h"

enum {
	FIRST_ENTRIES = 1 << 10,
	// A full cache of this size is emptied. It takes 1.25 MiB.
	ENTRIES_MAX = 1 << 16,
	// _start makes its one call within this many bytes.
	ENTRY_POINT_BYTES = 96,
	PLT_STUB_BYTES_MAX = 24,
};

struct place {
	struct kes_code_files *files;
	struct kes_code_file *file;
	const struct kes_arch *arch;
	uint64_t pc;  // its link address
};

static bool has_big_endian_code(const struct place *place)
{
	return place->arch->code_has_data_order && place->file->identity.big_endian;
}

/* Reads one or two words of instructions. The first is the low half. */
static bool read_code(const struct place *place, uint64_t address, size_t size, uint64_t *out)
{
	uint8_t bytes[8];
	if (!kes_code_file_read(place->files, place->file, address, bytes, size))
		return false;
	*out = kes_load(bytes, size, has_big_endian_code(place));
	if (size == 8 && has_big_endian_code(place))
		*out = *out << 32 | *out >> 32;
	return true;
}

static bool read_instruction(const void *place, uint64_t address, uint32_t *out)
{
	uint64_t code = 0;
	const bool is_read = read_code(place, address, 4, &code);
	*out = (uint32_t)code;
	return is_read;
}

/*
 * The code tells where no table does. It is also asked about a frame that has a frame pointer, since a MIPS
 * kernel does not save that register in a system call, and a sample then has a stale one.
 */
static struct kes_unwind_rule improve_by_code(const struct place *place, struct kes_unwind_rule rule,
					      bool is_return_address)
{
	const struct kes_arch_frames *layout = &place->arch->frames;
	const bool is_missing = rule.kind == KES_RULE_NONE;
	struct kes_found_frame frame;
	if (!layout->find_frame ||
	    !(is_missing || (rule.kind == KES_RULE_FRAME && rule.base_register != layout->stack_pointer)) ||
	    !layout->find_frame(&(struct kes_code_reader){ read_instruction, place }, place->pc,
				is_return_address, &frame))
		return rule;
	struct kes_unwind_rule found = { .kind = KES_RULE_FRAME,
					 .base_register = frame.base_register,
					 .offset = frame.offset };
	const bool fits = (!frame.return_offset || kes_rule_slot(frame.return_offset, &found.return_slot)) &&
			  (!frame.frame_register_offset ||
			   kes_rule_slot(frame.frame_register_offset, &found.register_slots[0]));
	return fits && (is_missing || found.base_register == layout->stack_pointer) ? found : rule;
}

static bool is_in_plt_stub(const struct place *place)
{
	uint8_t bytes[PLT_STUB_BYTES_MAX];
	for (uint64_t back = 0, slot; place->arch->linking.decode_plt_stub && back < sizeof(bytes); back += 4)
		if (kes_code_file_read(place->files, place->file, place->pc - back, bytes, sizeof(bytes)) &&
		    place->arch->linking.decode_plt_stub(
			    (struct kes_cursor){ bytes, sizeof(bytes), has_big_endian_code(place), false },
			    place->pc - back, &slot) > back)
			return true;
	return false;
}

static struct kes_unwind_rule rule_by_tables(const struct place *place, uint64_t address)
{
	return (place->arch->frames.tables == KES_TABLES_EXIDX ? kes_exidx_rule_at : kes_dwarf_rule_at)(
		place->files, place->file, place->arch, address);
}

/* For an instruction that has yet to run. */
static struct kes_unwind_rule rule_at_instruction(const struct place *place)
{
	const struct kes_arch_frames *layout = &place->arch->frames;
	struct kes_unwind_rule rule = kes_rule_table_find(&place->file->sent_rules, place->pc);
	uint64_t code;
	// The host's row says more than a rule can. Our own table would be wrong in a prologue or an
	// epilogue.
	if (rule.kind == KES_RULE_COMPLEX)
		return KES_RULE_OF(KES_RULE_NONE);
	if (rule.kind != KES_RULE_NONE)
		return rule;
	if (layout->is_outside_frame && read_code(place, place->pc, 4, &code) &&
	    layout->is_outside_frame((uint32_t)code, place->pc))
		return kes_rule_without_frame(place->arch);
	rule = rule_by_tables(place, place->pc);
	return rule.kind == KES_RULE_NONE && layout->link_register && is_in_plt_stub(place)
		       ? kes_rule_without_frame(place->arch)
		       : rule;
}

/* @marked_pc has its Thumb bit. The rule is that of the call, which may be its function's last instruction.
 */
static struct kes_unwind_rule rule_after_call(const struct place *place, uint64_t marked_pc)
{
	const struct kes_arch_frames *layout = &place->arch->frames;
	const uint64_t call = place->pc - 1;
	const uint64_t entry = kes_arch_without_thumb_bit(place->arch, place->file->identity.entry);
	uint64_t code;
	if (layout->follows_call && read_code(place, place->pc - 4 - layout->delay_slot_bytes, 4, &code) &&
	    !layout->follows_call((uint32_t)code, marked_pc))
		return KES_RULE_OF(KES_RULE_NO_RETURN);
	struct kes_unwind_rule rule = kes_rule_table_find(&place->file->sent_rules, call);
	if (rule.kind == KES_RULE_NONE || rule.kind == KES_RULE_COMPLEX)
		rule = rule_by_tables(place, call);
	rule = improve_by_code(place, rule, true);
	return rule.kind == KES_RULE_NONE && entry && call - entry < ENTRY_POINT_BYTES
		       ? KES_RULE_OF(KES_RULE_OUTERMOST)
		       : rule;
}

/* Where the saved registers are, if a signal's trampoline starts at @address. Otherwise 0. */
static int32_t find_signal_registers(const struct place *place, uint64_t address)
{
	const struct kes_arch_frames *layout = &place->arch->frames;
	uint64_t code;
	return layout->find_signal_registers && read_code(place, address, 8, &code)
		       ? layout->find_signal_registers(code)
		       : 0;
}

static struct kes_unwind_rule make_rule(struct kes_code_files *files, struct kes_code_file *file,
					struct kes_rule_key key)
{
	struct place place = { files, file, kes_code_file_arch(file), 0 };
	uint64_t marked_pc;
	if (!place.arch || !kes_code_file_address_of(file, key.offset, &marked_pc))
		return KES_RULE_OF(KES_RULE_NONE);
	const bool is_return_address = key.file & 1;
	place.pc = kes_arch_without_thumb_bit(place.arch, marked_pc);
	int32_t saved_registers = find_signal_registers(&place, place.pc);
	if (!saved_registers && !is_return_address)
		saved_registers =
			find_signal_registers(&place, place.pc - place.arch->frames.signal_call_offset);
	if (saved_registers)
		return (struct kes_unwind_rule){ .kind = KES_RULE_SIGNAL, .offset = saved_registers };
	return is_return_address ? rule_after_call(&place, marked_pc)
				 : improve_by_code(&place, rule_at_instruction(&place), false);
}

bool kes_rule_cache_init(struct kes_rule_cache *cache, struct kes_code_files *files)
{
	*cache = (struct kes_rule_cache){ .files = files,
					  .entries = calloc(FIRST_ENTRIES, sizeof(*cache->entries)),
					  .last_index = FIRST_ENTRIES - 1 };
	return cache->entries != NULL;
}

void kes_rule_cache_clear(struct kes_rule_cache *cache)
{
	memset(cache->entries, 0, (cache->last_index + (size_t)1) * sizeof(*cache->entries));
	cache->count = 0;
}

void kes_rule_cache_free(struct kes_rule_cache *cache)
{
	free(cache->entries);
}

static void make_room(struct kes_rule_cache *cache)
{
	const struct kes_rule_cache old = *cache;
	const uint32_t size = 2 * (old.last_index + 1);
	struct kes_cached_rule *larger = size <= ENTRIES_MAX ? calloc(size, sizeof(*larger)) : NULL;
	if (!larger) {
		kes_rule_cache_clear(cache);
		return;
	}
	cache->entries = larger;
	cache->last_index = size - 1;
	for (uint32_t i = 0; i <= old.last_index; i++)
		if (old.entries[i].key.file)
			*kes_rule_cache_entry(cache, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

const struct kes_unwind_rule *kes_rule_cache_add(struct kes_rule_cache *cache, struct kes_code_file *file,
						 struct kes_rule_key key)
{
	const uint32_t failed_reads = cache->files->failed_reads;
	cache->unkept = make_rule(cache->files, file, key);
	// A file that cannot be read now may be reached through a later process.
	if (cache->files->failed_reads != failed_reads) {
		cache->unkept = KES_RULE_OF(KES_RULE_NONE);
		return &cache->unkept;
	}
	// While the table may grow it is kept sparse, so that a search seldom reads a second entry.
	if (++cache->count > cache->last_index / (cache->last_index + 1 < ENTRIES_MAX ? 4 : 2))
		make_room(cache);
	*kes_rule_cache_entry(cache, key) = (struct kes_cached_rule){ key, cache->unkept };
	return &cache->unkept;
}
