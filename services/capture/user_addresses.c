#include "capture/user_addresses.h"

#include <inttypes.h>

#include "capture/reader.h"
#include "capture/tasks.h"
#include "symbols/elf/call_sites.h"
#include "symbols/user/spaces.h"

enum {
	CHOICES_SHOWN = 6,
	// A 32-bit kernel keeps its modules within this distance below its text.
	MODULE_AREA = 32 << 20,
	// And it leaves at least this much to programs.
	LOWEST_KERNEL = 1 << 30,
};

/* Which mappings are asked for an address, in the order that they are tried. */
enum choice {
	SAMPLED_THERE,
	OF_LAST_PROGRAM,
	ANY_MAPPING,
};

static bool note_frames(struct kes_user_addresses *addresses, const struct kes_sample *sample)
{
	for (size_t i = sample->kernel_depth, number; i < sample->frames.size / sizeof(uint64_t); i++) {
		uint64_t address;
		memcpy(&address, sample->frames.at + i * sizeof(address), sizeof(address));
		if (!kes_intern_add(&addresses->sampled, KES_KEY_OF(sample->space, address), &number))
			return false;
	}
	return true;
}

/* A caller's frame is stored as the last byte of its call, and its return address may have the Thumb bit. */
static bool was_sampled(const struct kes_user_addresses *addresses, uint32_t space, uint64_t address)
{
	for (size_t back = 0, number; back <= 2; back++)
		if (kes_intern_find(&addresses->sampled, KES_KEY_OF(space, address - back), &number))
			return true;
	return false;
}

/* Only the samples say whose an address space is. */
static int read_samples(struct kes_user_addresses *addresses, struct kes_error *err)
{
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	if (addresses->samples_are_read || !kes_capture_spaces(addresses->capture)->all.count)
		return 0;
	addresses->samples_are_read = true;
	KES_TRY(kes_reader_open(addresses->capture, NULL, &reader, err));
	const struct kes_record *record;
	int more;
	while ((more = kes_reader_next(reader, &record, err)) > 0) {
		const struct kes_sample *sample =
			record->type == KES_RECORD_EVENT ? record->event.user : kes_record_sample(record);
		if (!sample || !sample->space)
			continue;
		const struct kes_task *task =
			kes_tasks_find(kes_reader_tasks(reader), record->pid, record->session_ns);
		if (!note_frames(addresses, sample) ||
		    !KES_MAP_ITEM(&addresses->user_index, &addresses->users,
				  (uint64_t)sample->space << 32 | record->pid,
				  (struct kes_space_user){
					  sample->space, record->pid, task->tgid ? task->tgid : record->pid,
					  kes_pool_text(&addresses->pool, kes_str_of(task->name)),
					  record->session_ns }))
			return kes_fail_memory(err);
	}
	return more;
}

static bool is_chosen(const struct kes_user_addresses *addresses, const struct kes_space_user *user)
{
	return !addresses->pid || user->pid == addresses->pid || user->tgid == addresses->pid;
}

int kes_user_addresses_choose(struct kes_user_addresses *addresses, uint32_t pid, struct kes_error *err)
{
	addresses->pid = pid;
	KES_TRY(read_samples(addresses, err));
	for (size_t i = 0; i < addresses->users.count; i++)
		if (is_chosen(addresses, &addresses->users.at[i]))
			return 0;
	return kes_fail(
		err, -ENOENT,
		"--pid %u: there are no mappings of that process; a capture has those of the processes that "
		"--cpu sampled",
		pid);
}

/* Whether the process of user @index had not yet got that space at @time_ns, or had left it for another. */
static bool is_of_other_time(const struct kes_user_addresses *addresses, size_t index, uint64_t time_ns)
{
	const struct kes_space_user *own = &addresses->users.at[index];
	for (size_t i = 0; time_ns != KES_ANY_TIME && i < addresses->users.count; i++) {
		const struct kes_space_user *other = &addresses->users.at[i];
		if (other->tgid == own->tgid && other->space != own->space &&
		    (i < index ? own->first_ns > time_ns : other->first_ns <= time_ns))
			return true;
	}
	return false;
}

static void add_choice(struct kes_buf *out, const struct kes_space_user *user,
		       const struct kes_user_code *code)
{
	const struct kes_mapping *mapping = &code->mapping;
	kes_buf_printf(out, "%s%u (%s) has ", out->size ? ", " : "", user->tgid, user->name);
	if (code->file)
		kes_buf_printf(out, "%s+0x%" PRIx64, kes_path_name(kes_str_of(mapping->path)).at,
			       code->address - mapping->start + mapping->offset);
	else
		kes_buf_add_text(out, "code that no file backs");
}

/* The capture's number for the last program that the chosen process ran; or 0. */
static uint32_t last_program(const struct kes_user_addresses *addresses)
{
	struct kes_spaces *spaces = kes_capture_spaces(addresses->capture);
	for (size_t i = addresses->users.count, index; addresses->pid && i-- > 0;)
		if (is_chosen(addresses, &addresses->users.at[i]) &&
		    kes_map_get(&spaces->space_index, addresses->users.at[i].space, &index))
			return spaces->all.at[index].process;
	return 0;
}

/* Returns how many different pieces of code lie at @address. *@space has one, and @choices describes them. */
static size_t find_code(struct kes_user_addresses *addresses, enum choice choice, uint64_t address,
			uint64_t time_ns, uint32_t *space, struct kes_buf *choices)
{
	const uint32_t program = choice == OF_LAST_PROGRAM ? last_program(addresses) : 0;
	struct kes_map seen = { 0 };
	size_t count = 0;
	for (size_t i = 0; i < addresses->users.count; i++) {
		const struct kes_space_user *user = &addresses->users.at[i];
		if (!is_chosen(addresses, user) ||
		    (choice == SAMPLED_THERE && !was_sampled(addresses, user->space, address)))
			continue;
		struct kes_user_code code;
		kes_spaces_find(kes_capture_spaces(addresses->capture), user->space, address, &code);
		if (!code.is_mapped || (choice == OF_LAST_PROGRAM && (!program || code.process != program)) ||
		    kes_map_get(&seen, code.key, &(size_t){ 0 }) || is_of_other_time(addresses, i, time_ns))
			continue;
		kes_map_put(&seen, code.key, 0);
		*space = user->space;
		if (count++ < CHOICES_SHOWN)
			add_choice(choices, user, &code);
	}
	kes_buf_add_text(choices, count > CHOICES_SHOWN ? ", ..." : "");
	kes_map_free(&seen);
	return count;
}

static void place_in_space(struct kes_capture *capture, uint32_t space, uint64_t address, bool is_return,
			   struct kes_place *out)
{
	struct kes_spaces *spaces = kes_capture_spaces(capture);
	struct kes_resolver *resolver = kes_capture_resolver(capture);
	struct kes_user_code code;
	uint64_t linked = 0;
	kes_spaces_find(spaces, space, address - is_return, &code);
	const struct kes_binary *file = kes_spaces_binary(spaces, resolver, &code, &linked);
	const struct kes_elf *elf = file ? file->elf : NULL;
	const uint64_t plain = elf ? kes_elf_without_mode_bit(elf, address)
				   : kes_arch_without_thumb_bit(resolver->arch, address);
	const uint64_t back = is_return ? kes_elf_call_distance(elf, linked + 1) : 0;
	kes_spaces_find(spaces, space, plain - back, &code);
	kes_spaces_place(spaces, resolver, &code, out);
	out->address = address;
	out->symbol.offset += back;
	out->region_offset += back;
}

static bool lies_below_kernel(struct kes_capture *capture, uint64_t address)
{
	const struct kes_resolver *resolver = kes_capture_resolver(capture);
	const uint64_t stext = kes_kernel_files_stext(&resolver->files, &resolver->symbols);
	if (address == KES_TRAMPOLINE_MARK)
		return false;
	if (stext >> 63 || (!stext && address > UINT32_MAX))
		return true;
	return address + MODULE_AREA < (stext ? stext : LOWEST_KERNEL);
}

bool kes_user_addresses_place(struct kes_user_addresses *addresses, uint64_t address, bool is_return,
			      uint64_t time_ns, struct kes_place *out)
{
	struct kes_symbol symbol;
	// Bit 55 is set in a signed pointer of the kernel's too.
	if (!kes_capture_facts(addresses->capture)->session || address >> 55 ||
	    kes_resolver_name(kes_capture_resolver(addresses->capture), address, time_ns, &symbol))
		return false;
	KES_AUTO(buf) struct kes_buf choices = { 0 };
	struct kes_error err;
	uint32_t space = 0;
	*out = (struct kes_place){ .address = address, .region = "user", .region_offset = address };
	if (read_samples(addresses, &err) < 0) {
		addresses->users.count = 0;
		out->reason = kes_pool_text(&addresses->pool, kes_str_of(err.text));
		return true;
	}
	size_t count = 0;
	for (enum choice choice = SAMPLED_THERE; !count && choice <= ANY_MAPPING; choice++)
		count = find_code(addresses, choice, address - is_return, time_ns, &space, &choices);
	if (count == 1)
		place_in_space(addresses->capture, space, address, is_return, out);
	else if (count)
		out->reason =
			kes_pool_printf(&addresses->pool, "processes map it differently: %s; choose with %s",
					kes_buf_text(&choices), addresses->pid ? "--at" : "--pid");
	else
		out->reason = !addresses->users.count
				      ? "it is a user address, and only --cpu records mappings"
			      : addresses->pid ? "that process has no code mapped there"
					       : "no sampled process has code mapped there";
	return count || lies_below_kernel(addresses->capture, address);
}

void kes_user_addresses_free(struct kes_user_addresses *addresses)
{
	KES_VEC_FREE(&addresses->users);
	kes_map_free(&addresses->user_index);
	kes_intern_free(&addresses->sampled);
	kes_pool_free(&addresses->pool);
}
