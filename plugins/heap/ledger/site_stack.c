/*
 * The words are a heading and the frames. If the host has to finish the stack, the registers follow, and then
 * the offset and the value of each word of the rest that could matter to it: those that point into code or
 * into the stack. Without the others, calls from one place are equal, whatever their data.
 */
#include "heap/ledger/site_stack.h"

#include "base/scope.h"
#include "sampling/records.h"

enum heading {
	SPACE,
	FLAGS,
	END,
	METHOD,
	DEPTH,
	HEADING_WORDS,
};

enum rest_heading {
	MACHINE,
	REST_BYTES,
	ADDRESS_MASK,
	IS_INTERRUPTED,
	REGISTERS,
};

/* For the words that are left out. A 0 could pass for the end of the stack. */
#define FILLER 1u

static bool may_matter(const struct kes_code_mappings *mappings, const struct kes_user_stack *user,
		       uint64_t word)
{
	const struct kes_arch *arch = user->registers.arch;
	const uint64_t code = kes_arch_code_address(arch, word, user->address_mask);
	return word - user->registers.at[arch->frames.stack_pointer] <= user->rest.size ||
	       (mappings->count && code >= mappings->at[0].start && kes_code_mappings_find(mappings, code));
}

static bool add_rest(const struct kes_code_mappings *mappings, const struct kes_user_stack *user,
		     kes_site_words *out)
{
	const struct kes_arch *arch = user->registers.arch;
	const size_t word_size = arch->word_size, count = user->rest.size / word_size;
	if (!KES_VEC_RESERVE(out, out->count + REGISTERS + arch->frames.register_count + 2 * count))
		return false;
	uint64_t *at = out->at + out->count;
	at[MACHINE] = arch->machine;
	at[REST_BYTES] = count * word_size;
	at[ADDRESS_MASK] = user->address_mask;
	at[IS_INTERRUPTED] = user->is_interrupted;
	at += REGISTERS;
	for (size_t i = 0; i < arch->frames.register_count; i++)
		*at++ = may_matter(mappings, user, user->registers.at[i]) ? user->registers.at[i] : FILLER;
	for (size_t offset = 0; offset < count * word_size; offset += word_size) {
		const uint64_t word =
			kes_load((const uint8_t *)user->rest.at + offset, word_size, KES_HOST_BIG_ENDIAN);
		if (!may_matter(mappings, user, word))
			continue;
		*at++ = offset;
		*at++ = word;
	}
	out->count = (size_t)(at - out->at);
	return true;
}

/* Returns how many of the first frames are the hook's. If all are, its caller takes their place. */
static size_t skip_hook(const struct kes_code_mappings *mappings, const struct kes_heap_call *call,
			struct kes_user_stack *user)
{
	const struct kes_code_mapping *hook =
		user->count ? kes_code_mappings_find(mappings, user->frames[0]) : NULL;
	size_t skipped = 0;
	while (hook && skipped < user->count && user->frames[skipped] - hook->start < hook->end - hook->start)
		skipped++;
	if (hook && skipped < user->count)
		return skipped;
	const struct kes_arch *arch = call->registers ? call->registers->arch : NULL;
	kes_user_stack_reset(user, arch ? KESTRACE__STACK_END__NO_TABLE : KESTRACE__STACK_END__NOT_WANTED);
	user->frames[user->count++] =
		kes_arch_before_delay_slot(arch, kes_arch_without_thumb_bit(arch, call->hooks_caller) - 1);
	return 0;
}

bool kes_site_stack_take(struct kes_tracker *tracker, struct kes_tracked_process *process,
			 const struct kes_heap_call *call, kes_site_words *out)
{
	struct kes_user_stack *user = &tracker->user;
	kes_user_stack_reset(user, KESTRACE__STACK_END__SKIPPED);
	if (process && call->registers) {
		kes_tracker_unwind(tracker, process, call->registers, call->stack, call->is_cut);
		process->runs_jit_code |= user->has_fileless_code;
	}
	const size_t first = process && call->hooks_caller ? skip_hook(&process->mappings, call, user) : 0;
	const size_t depth = user->count - first;
	if (!KES_VEC_RESERVE(out, HEADING_WORDS + depth))
		return false;
	const bool is_compat = call->registers && call->registers->arch != tracker->sampler.kernel_arch;
	out->at[SPACE] = process ? process->space : 0;
	out->at[FLAGS] = (call->is_mapping ? KESTRACE__SAMPLE_FLAG__ANONYMOUS_MAPPING : 0) |
			 (is_compat ? KESTRACE__SAMPLE_FLAG__COMPAT_TASK : 0);
	out->at[END] = user->end;
	out->at[METHOD] = user->method;
	out->at[DEPTH] = depth;
	memcpy(out->at + HEADING_WORDS, user->frames + first, depth * sizeof(*user->frames));
	out->count = HEADING_WORDS + depth;
	return !process || !user->has_rest || add_rest(&process->mappings, user, out);
}

static void store_word(uint8_t *at, size_t word_size, uint64_t value)
{
	const uint32_t half = (uint32_t)value;
	memcpy(at, word_size == sizeof(half) ? (const void *)&half : &value, word_size);
}

/* @bytes has room for the longest. */
static void restore_rest(const uint64_t *at, const uint64_t *end, uint8_t *bytes, struct kes_user_stack *user)
{
	const struct kes_arch *arch = user->registers.arch = kes_arch_of_machine((uint32_t)at[MACHINE]);
	user->has_rest = true;
	user->rest = kes_str_bytes(bytes, (size_t)at[REST_BYTES]);
	user->address_mask = at[ADDRESS_MASK];
	user->is_interrupted = at[IS_INTERRUPTED];
	memcpy(user->registers.at, at + REGISTERS, arch->frames.register_count * sizeof(*at));
	for (size_t offset = 0; offset < user->rest.size; offset += arch->word_size)
		store_word(bytes + offset, arch->word_size, FILLER);
	for (at += REGISTERS + arch->frames.register_count; at < end; at += 2)
		store_word(bytes + at[0], arch->word_size, at[1]);
}

int kes_site_stack_send(struct kes_tracker *tracker, const uint64_t *words, size_t count,
			struct kes_perf_sample sample, struct kes_error *err)
{
	struct kes_user_stack *user = &tracker->user;
	kes_user_stack_reset(user, (Kestrace__StackEnd)words[END]);
	user->method = (Kestrace__StackMethod)words[METHOD];
	user->count = (size_t)words[DEPTH];
	memcpy(user->frames, words + HEADING_WORDS, user->count * sizeof(*words));
	const uint64_t *rest = words + HEADING_WORDS + user->count;
	KES_AUTO(free) uint8_t *bytes = NULL;
	if (rest < words + count && !(bytes = malloc((size_t)rest[REST_BYTES] + 1)))
		return kes_fail_memory(err);
	if (bytes)
		restore_rest(rest, words + count, bytes, user);
	sample.space = (uint32_t)words[SPACE];
	sample.flags = (uint32_t)words[FLAGS];
	sample.user = user;
	return kes_sample_batch_add(&tracker->batch, &sample, false, err);
}
