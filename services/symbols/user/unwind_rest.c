#include "symbols/user/unwind_rest.h"

#include "base/protobuf.h"
#include "symbols/user/frame_row.h"
#include "symbols/user/tail_jumps.h"

enum {
	// A function with a variable number of arguments pushes so many words before its return address.
	PUSHED_ARGUMENTS_MAX = 4
};

struct walk {
	const struct kes_unwind_job *job;
	const struct kes_arch *arch;
	struct kes_stack_copy stack;
	// Unless the frame was interrupted, the device gives 0 for all but the stack pointer and the frame
	// pointers.
	uint64_t registers[KES_ARCH_REGISTERS_MAX];
	bool is_interrupted;
	bool left_copy;

	// The frame that is being unwound: its file, its link address there, and its row. Without a file, it
	// has no row.
	struct kes_binary *binary;
	uint64_t linked;
	const struct kes_frame_row *row;
};

static bool enter(struct walk *walk, uint64_t address, bool is_interrupted)
{
	if (!walk->job->locate(walk->job->context, address, &walk->binary, &walk->linked))
		return false;
	walk->is_interrupted = is_interrupted;
	walk->row = walk->binary && walk->binary->elf->arch == walk->arch
			    ? kes_frame_row_at(walk->binary, walk->linked, !is_interrupted)
			    : NULL;
	return true;
}

/* If it fails, *@out is untouched. */
static bool evaluate(struct walk *walk, const struct kes_frame_value *value, uint64_t base, uint64_t *out)
{
	const size_t size = walk->arch->word_size;
	uint64_t result = value->from == KES_FRAME_BASE ? base : walk->registers[value->from];
	result = kes_extend(result + (uint64_t)(int64_t)value->offset, size, false);
	if (value->is_loaded && !kes_stack_copy_read(&walk->stack, result, size, &result)) {
		walk->left_copy = result >= walk->stack.start;
		return false;
	}
	*out = kes_extend(result + (uint64_t)(int64_t)value->addend, size, false);
	return true;
}

static enum kes_unwind_step step_by_row(struct walk *walk, uint64_t *caller)
{
	const struct kes_arch_frames *layout = &walk->arch->frames;
	const struct kes_frame_row *row = walk->row;
	uint64_t base, next[KES_ARCH_REGISTERS_MAX];
	if (!evaluate(walk, &row->base, 0, &base) ||
	    (!row->is_signal && base < walk->registers[layout->stack_pointer] + !walk->is_interrupted))
		return KES_UNWIND_NO_TABLE;
	if (!evaluate(walk, &row->return_address, base, caller))
		return walk->left_copy ? KES_UNWIND_BEYOND_COPY : KES_UNWIND_NO_TABLE;
	// A call has overwritten the link register, and another register that is 0 is not known.
	if (!walk->is_interrupted && !row->return_address.is_loaded &&
	    (row->return_address.from == layout->link_register || !*caller))
		return KES_UNWIND_NO_TABLE;
	if (!*caller)
		return KES_UNWIND_OUTERMOST;

	memcpy(next, walk->registers, sizeof(next));
	next[layout->stack_pointer] = base;
	// One that cannot be read keeps its value: an epilogue has popped it, which leaves its slot below the
	// copy.
	for (uint32_t i = 0; i < row->saved_count; i++)
		evaluate(walk, &row->saved[i], base, &next[row->saved[i].to]);
	memcpy(walk->registers, next, sizeof(next));
	return KES_UNWIND_CALLER;
}

static enum kes_unwind_step step(struct walk *walk, uint64_t *caller)
{
	if (!walk->row || walk->row->kind == KES_ROW_COMPLEX)
		return KES_UNWIND_NO_TABLE;
	if (walk->row->kind != KES_ROW_NONE)
		return walk->row->kind == KES_ROW_FRAME ? step_by_row(walk, caller) : KES_UNWIND_OUTERMOST;
	// A PLT entry has no table, and no frame either.
	const struct kes_section *section = kes_elf_section_at(walk->binary->elf, walk->linked);
	if (!section || !kes_str_ends(kes_str_of(section->name), "plt") || !walk->is_interrupted ||
	    !walk->arch->frames.link_register)
		return KES_UNWIND_NO_TABLE;
	*caller = walk->registers[walk->arch->frames.link_register];
	return KES_UNWIND_CALLER;
}

static uint64_t code_address(const struct walk *walk, uint64_t pc)
{
	return kes_arch_code_address(walk->arch, pc, walk->job->rest->address_mask);
}

static const struct kes_ksym *function_of(const struct walk *walk)
{
	return walk->binary ? kes_lookup_address(kes_binary_symbols(walk->binary), walk->linked) : NULL;
}

/*
 * Takes the link register for the caller, unless it points into the current function, as it does once that
 * has made a call. If the function's bounds are not known, it must point into another file.
 */
static void guess_by_link_register(struct walk *walk, struct kes_unwound *out)
{
	const struct kes_binary *binary = walk->binary;
	const struct kes_ksym *function = function_of(walk);
	const uint64_t call = code_address(walk, walk->registers[walk->arch->frames.link_register]) - 1;
	if (!walk->is_interrupted || !walk->arch->frames.link_register ||
	    out->count == KES_COUNT(out->addresses) || !enter(walk, call, false) ||
	    (function ? function_of(walk) == function : walk->binary == binary))
		return;
	out->addresses[out->count++] = kes_arch_before_delay_slot(walk->arch, call);
	out->method = KESTRACE__STACK_METHOD__LINK_REGISTER;
}

/* Adds the frame at @pc, which the current one returns to. False if no code is mapped there. */
static bool add_caller(struct walk *walk, uint64_t pc, struct kes_unwound *out)
{
	const bool is_interrupted = walk->row->is_signal;
	const uint64_t address = code_address(walk, pc) - !is_interrupted;
	if (!enter(walk, address, is_interrupted)) {
		walk->is_interrupted = false;
		return false;
	}
	// No call comes before a signal's trampoline.
	if (is_interrupted || (walk->row && walk->row->is_signal))
		out->addresses[out->count++] = address + !is_interrupted;
	else
		out->addresses[out->count++] = kes_arch_before_delay_slot(walk->arch, address);
	return true;
}

/*
 * Whether a call comes before the return address @pc, whose frame has just been entered. *@target is its link
 * address, or 0 for a call through a register. False too if the code is not at hand.
 */
static bool read_call(const struct walk *walk, uint64_t pc, uint64_t *target)
{
	const struct kes_section *section =
		walk->binary ? kes_elf_section_at(walk->binary->elf, walk->linked) : NULL;
	if (!section || !kes_section_is_code(section))
		return false;
	struct kes_cursor code = kes_elf_code(walk->binary->elf, section);
	kes_cursor_take(&code, (size_t)(walk->linked + 1 - sizeof(uint32_t) - section->address));
	const uint32_t word = kes_cursor_u32(&code);
	const uint64_t return_address = walk->linked + 1 + (pc & 1);
	if (code.overrun || !walk->arch->frames.follows_call(word, return_address))
		return false;
	*target = walk->arch->frames.call_target(word, return_address);
	*target = *target ? kes_binary_follow_veneer(walk->binary, *target) : 0;
	return true;
}

/* musl's start-up code calls its C library from above all of the program's frames, and so would always win.
 */
static bool is_above_main(const struct walk *walk)
{
	const struct kes_ksym *function = function_of(walk);
	return function && strcmp(kes_ksym_name(kes_binary_symbols(walk->binary), function), "_start_c") == 0;
}

/* Enters the frame at @pc, if that has a table, and has called code that has none. */
static bool enter_caller_of_tableless(struct walk *walk, uint64_t pc)
{
	uint64_t target;
	if (!pc || !enter(walk, code_address(walk, pc) - 1, false) || !walk->row ||
	    walk->row->kind != KES_ROW_FRAME || !read_call(walk, pc, &target) || !target ||
	    is_above_main(walk))
		return false;
	const bool has_no_table = kes_binary_is_in_plt(walk->binary, target) ||
				  kes_frame_row_at(walk->binary, target, false)->kind == KES_ROW_NONE;
	return has_no_table && enter(walk, code_address(walk, pc) - 1, false);
}

/*
 * Unwinds for as long as there are tables, and returns the stack pointer that it ends with. It returns 0 if
 * any caller did not call the function before it.
 */
static uint64_t check_callers(struct walk walk)
{
	for (size_t depth = 0; depth < KES_USER_FRAMES_MAX && walk.row && walk.row->kind == KES_ROW_FRAME;
	     depth++) {
		const struct kes_binary *binary = walk.binary;
		const struct kes_ksym *function = function_of(&walk);
		uint64_t pc, target;
		if (step_by_row(&walk, &pc) != KES_UNWIND_CALLER ||
		    !enter(&walk, code_address(&walk, pc) - 1, false))
			return 0;
		if (!walk.binary)
			break;
		if (!read_call(&walk, pc, &target))
			return walk.binary == binary ? 0 : walk.registers[walk.arch->frames.stack_pointer];
		if (target && walk.binary == binary && function &&
		    kes_lookup_address(kes_binary_symbols(walk.binary), target) != function)
			return 0;
	}
	return walk.registers[walk.arch->frames.stack_pointer];
}

/*
 * Passes over frames that have no tables, as a 32-bit ARM libc's have, by searching the stack for their
 * return address. Earlier calls have left return addresses there too. One of those leads to a caller that
 * called something else, or else ends below the true one, so the one that leads furthest is taken.
 */
static bool search_for_caller(struct walk *walk, struct kes_unwound *out)
{
	const struct kes_arch_frames *layout = &walk->arch->frames;
	const size_t word = walk->arch->word_size;
	if (!layout->call_target || out->count == KES_COUNT(out->addresses))
		return false;
	struct walk best = *walk, trial = *walk;
	uint64_t furthest = 0, best_pc = 0, pc;
	for (uint64_t slot = walk->registers[layout->stack_pointer];
	     kes_stack_copy_read(&walk->stack, slot, word, &pc); slot += word) {
		for (size_t pushed = 0;
		     pushed <= PUSHED_ARGUMENTS_MAX && enter_caller_of_tableless(&trial, pc); pushed++) {
			// Thumb code that is not optimised keeps its stack pointer in its frame register.
			const uint64_t stack_pointer = slot + (pushed + 1) * word;
			trial.registers[layout->stack_pointer] = stack_pointer;
			for (size_t i = 0; i < KES_COUNT(layout->frame_registers); i++)
				trial.registers[layout->frame_registers[i]] = stack_pointer;
			const uint64_t end = check_callers(trial);
			if (end > furthest) {
				best = trial;
				best_pc = pc;
				furthest = end;
			}
		}
	}
	if (!furthest)
		return false;
	*walk = best;
	out->addresses[out->count++] = code_address(walk, best_pc) - 1;
	out->method = KESTRACE__STACK_METHOD__SEARCH;
	return enter(walk, out->addresses[out->count - 1], false);
}

void kes_unwind_rest(const struct kes_unwind_job *job, struct kes_unwound *out)
{
	const Kestrace__StackRest *rest = job->rest;
	struct walk walk = { .job = job, .arch = kes_arch_of_machine(rest->machine) };
	out->count = 0;
	out->end = KESTRACE__STACK_END__NO_TABLE;
	out->method = KESTRACE__STACK_METHOD__TABLES;
	if (!walk.arch || rest->n_registers < walk.arch->frames.register_count)
		return;
	bool reached_start_up =
		job->callee && enter(&walk, job->callee, false) && walk.row && walk.row->starts_up;
	if (!enter(&walk, job->address, rest->is_interrupted))
		return;
	memcpy(walk.registers, rest->registers, walk.arch->frames.register_count * sizeof(*walk.registers));
	walk.stack = (struct kes_stack_copy){ walk.registers[walk.arch->frames.stack_pointer],
					      kes_message_str(rest->stack), rest->big_endian };

	enum kes_unwind_step result;
	do {
		uint64_t caller;
		reached_start_up |= walk.row && walk.row->starts_up;
		result = step(&walk, &caller);
		if (result == KES_UNWIND_CALLER && out->count == KES_COUNT(out->addresses))
			result = KES_UNWIND_BEYOND_COPY;
		else if (result == KES_UNWIND_CALLER && !add_caller(&walk, caller, out))
			result = KES_UNWIND_NO_TABLE;
		else if (result == KES_UNWIND_NO_TABLE && !reached_start_up &&
			 (!walk.row || walk.row->kind == KES_ROW_NONE) && search_for_caller(&walk, out))
			result = KES_UNWIND_CALLER;
	} while (result == KES_UNWIND_CALLER);
	if (result == KES_UNWIND_OUTERMOST || reached_start_up)
		out->end = KESTRACE__STACK_END__WHOLE;
	else if (result == KES_UNWIND_BEYOND_COPY)
		out->end = KESTRACE__STACK_END__TOO_DEEP;
	else
		guess_by_link_register(&walk, out);
}
