/*
 * Usage: compare_unwinders /SYSROOT PATH STACKS
 *
 * Makes up that many stacks for each instruction of an ARM or arm64 file, the same each time. Each starts
 * there, and is full of the file's return addresses. The device's unwinder walks it by the rules that the
 * host would send, and the host's by its raw bytes. It prints each that differs, and last "N frames agree".
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/protobuf.h"
#include "support/random.h"
#include "symbols/user/frame_row.h"
#include "symbols/user/frame_rules.h"
#include "symbols/user/unwind_rest.h"
#include "unwind/unwinder.h"

enum {
	LOADED_AT = 0x10000000,
	STACK_AT = 0x70000000,
	STACK_BYTES = 2048,
};

struct subject {
	struct kes_binary *binary;
	struct kes_code_mapping mapping;
	KES_VEC(uint64_t) returns;
	uint64_t seed;
};

static bool locate(void *context, uint64_t address, struct kes_binary **binary, uint64_t *linked)
{
	const struct subject *subject = context;
	*binary = subject->binary;
	*linked = address - LOADED_AT;
	return address >= subject->mapping.start && address < subject->mapping.end;
}

static bool send_rules(struct kes_search *search, const char *path, struct subject *subject)
{
	KES_AUTO(frame_rules) struct kes_frame_rules rules = { .search = search };
	Kestrace__MappedFile file = KESTRACE__MAPPED_FILE__INIT;
	KES_SET(&file, path, kes_message_bytes(kes_str_of(path)));
	KES_SET(&file, build_id, kes_message_bytes(kes_build_id_bytes(&subject->binary->elf->id)));
	Kestrace__FrameRulesWanted wanted = KESTRACE__FRAME_RULES_WANTED__INIT;
	wanted.file = &file;
	do {
		KES_AUTO(buf) struct kes_buf packed = { 0 };
		kes_frame_rules_answer(&rules, &wanted, &packed);
		KES_AUTO(message)
		Kestrace__FrameRules *part = kestrace__frame_rules__unpack(NULL, packed.size, packed.data);
		if (!part || !kes_rule_table_add(&subject->mapping.file->sent_rules, part))
			return false;
		wanted.from_address = part->next_address;
	} while (wanted.from_address);
	return true;
}

/* Those of calls that have a rule, and of signal handlers. */
static void list_returns(struct subject *subject, const struct kes_section *text)
{
	const struct kes_arch *arch = subject->binary->elf->arch;
	const struct kes_cursor code = kes_elf_content(subject->binary->elf, text);
	for (size_t at = 4; at + 8 <= code.left; at += arch->has_thumb ? 2 : 4) {
		const uint64_t linked = text->address + at;
		const bool has_rule =
			kes_rule_table_find(&subject->mapping.file->sent_rules, linked - 1).kind;
		const bool is_signal = arch->frames.find_signal_registers(kes_load(code.at + at, 8, false));
		const uint32_t before = (uint32_t)kes_load(code.at + at - 4, 4, false);
		const bool is_thumb = arch->has_thumb &&
				      (is_signal || at % 4 || arch->frames.follows_call(before, linked | 1));
		const bool is_return = has_rule && arch->frames.follows_call(before, linked | is_thumb);
		for (size_t copies = is_signal ? 100 : is_return; copies; copies--)
			if (!KES_VEC_PUSH(&subject->returns, (LOADED_AT + linked) | is_thumb))
				abort();
	}
}

static uint64_t any_return(struct subject *subject)
{
	return subject->returns.at[kes_test_random(&subject->seed, (uint32_t)subject->returns.count)];
}

/* Returns how many frames agree, after the first. */
static size_t compare(struct subject *subject, struct kes_unwinder *unwinder, uint64_t pc)
{
	const struct kes_arch *arch = subject->binary->elf->arch;
	uint8_t stack[STACK_BYTES];
	for (size_t at = 0; at < sizeof(stack); at += arch->word_size)
		kes_store(stack + at, arch->word_size, false,
			  kes_test_random(&subject->seed, 8) ? any_return(subject) : STACK_AT + at + 32);
	struct kes_registers registers = { .arch = arch, .pc = pc, .known = UINT32_MAX };
	for (size_t i = 0; i < KES_ARCH_REGISTERS_MAX; i++)
		registers.at[i] = STACK_AT + 16 * i;
	registers.at[arch->frames.stack_pointer] = STACK_AT;
	registers.at[arch->frames.link_register] = any_return(subject);

	const struct kes_str bytes = kes_str_bytes(stack, sizeof(stack));
	struct kes_user_stack device;
	kes_unwind(unwinder,
		   &(struct kes_unwind_space){
			   .mappings = &(struct kes_code_mappings){ &subject->mapping, 1, 1 } },
		   &registers, bytes, true, &device);
	Kestrace__StackRest rest = KESTRACE__STACK_REST__INIT;
	rest.machine = arch->machine;
	rest.registers = registers.at;
	rest.n_registers = arch->frames.register_count;
	rest.stack = kes_message_bytes(bytes);
	rest.is_interrupted = true;
	struct kes_unwound host;
	kes_unwind_rest(&(struct kes_unwind_job){ &rest, pc, locate, subject, 0 }, &host);

	// Where the rules end, the device leaves the rest to the host. Either may also guess, or use other
	// tables.
	const size_t host_count = host.count - (host.method != KESTRACE__STACK_METHOD__TABLES);
	const size_t both = KES_MIN(host_count, device.count - 1);
	const bool same_length =
		host_count == device.count - 1 || device.has_rest ||
		device.method != KESTRACE__STACK_METHOD__TABLES ||
		(host_count < device.count && host.end != KESTRACE__STACK_END__TOO_DEEP &&
		 !kes_rule_table_find(&subject->mapping.file->sent_rules, device.frames[both] - LOADED_AT)
			  .kind);
	if (device.method != KESTRACE__STACK_METHOD__TABLES)
		return 0;
	if (same_length && memcmp(device.frames + 1, host.addresses, both * sizeof(*host.addresses)) == 0)
		return both;
	printf("at %" PRIx64 ", the device has", pc - LOADED_AT);
	for (size_t i = 1; i < device.count; i++)
		printf(" %" PRIx64, device.frames[i] - LOADED_AT);
	printf(", and the host");
	for (size_t i = 0; i < host_count; i++)
		printf(" %" PRIx64, host.addresses[i] - LOADED_AT);
	printf("\n");
	return 0;
}

int main(int argc, char **argv)
{
	struct kes_error err;
	struct kes_search search = { .sysroot = argc == 4 ? argv[1] : NULL };
	struct subject subject = { .seed = 1 };
	struct kes_code_files files = { 0 };
	struct kes_unwinder unwinder;
	uint64_t stacks, agreed = 0;
	if (argc != 4 || !kes_str_to_u64(kes_str_of(argv[3]), 10, &stacks) ||
	    kes_binary_find(&search, argv[2], &(struct kes_build_id){ 0 }, &subject.binary, &err) < 0)
		abort();
	const struct kes_elf *elf = subject.binary->elf;
	struct stat status;
	if (fstat(elf->fd, &status) < 0)
		abort();
	const struct kes_section *text = kes_elf_section(elf, ".text");
	subject.mapping = (struct kes_code_mapping){
		.start = LOADED_AT + text->address,
		.end = LOADED_AT + text->address + text->size,
		.file = kes_code_files_get(
			&files, &(struct kes_file_origin){ .path = elf->path, .inode = status.st_ino },
			elf->word_size)
	};
	if (!kes_elf_offset_of_address(elf, text->address, &subject.mapping.offset) ||
	    !subject.mapping.file || !send_rules(&search, argv[2], &subject) ||
	    !kes_unwinder_init(&unwinder, &files))
		abort();
	list_returns(&subject, text);
	for (uint64_t linked = text->address; linked < text->address + text->size && subject.returns.count;
	     linked += elf->arch->has_thumb ? 2 : 4) {
		// Where it has no row, as in the padding between functions, the host has only guesses to
		// compare.
		const bool has_row = kes_frame_row_at(subject.binary, linked, false)->kind != KES_ROW_NONE;
		for (uint64_t i = 0; has_row && i < stacks; i++)
			agreed += compare(&subject, &unwinder, LOADED_AT + linked);
	}
	printf("%" PRIu64 " frames agree\n", agreed);
	kes_unwinder_free(&unwinder);
	kes_code_files_free(&files);
	KES_VEC_FREE(&subject.returns);
	kes_binary_free(subject.binary);
	kes_search_free(&search);
	return 0;
}
