#include "timeline/record_stacks.h"

static struct kes_capture *capture_of(const struct kes_record_stacks *state)
{
	return kes_reader_capture(state->coverage->reader);
}

static bool wants_task(const struct kes_record_stacks *state, const struct kes_record *record)
{
	return kes_filter_has_task(state->filter, kes_reader_tasks(state->coverage->reader), record->pid,
				   kes_facts_session_ns(state->coverage->facts, record->time));
}

static bool read_stack(struct kes_record_stacks *state, const struct kes_record *record)
{
	return kes_record_stack(capture_of(state), record, &state->frames);
}

static void count_stack(struct kes_stack_counts *counts, const struct kes_stack *stack)
{
	counts->all++;
	counts->guessed += stack->method != KESTRACE__STACK_METHOD__TABLES;
	if ((size_t)stack->end < KES_COUNT(counts->ends))
		counts->ends[stack->end]++;
}

static void count_user_stack(struct kes_record_stacks *state, uint32_t stack)
{
	count_stack(&state->findings->user_stacks, &state->frames);
	uint64_t *uses = KES_VEC_AT_GROWN(&state->findings->user_stack_uses, stack);
	state->failed |= !uses;
	if (uses)
		++*uses;
}

/* Keeps the stack that has just been read, and counts it if it has user frames, or should have. */
static uint32_t keep_stack(struct kes_record_stacks *state, const struct kes_record *record)
{
	const uint32_t stack = kes_stacks_of_record(state->stacks, record, &state->frames);
	if ((record->type == KES_RECORD_EVENT && !record->event.user) || !state->findings->records ||
	    !kes_filter_has_cpu(state->filter, record->cpu) || !wants_task(state, record))
		return stack;
	count_user_stack(state, stack);
	return stack;
}

/* A site from before the window counts too, for its blocks may be live within it. */
uint32_t kes_record_stacks_of_site(struct kes_record_stacks *state, const struct kes_record *record)
{
	read_stack(state, record);
	const uint32_t stack = kes_stacks_of_record(state->stacks, record, &state->frames);
	if (record->allocation.site->sample.value && wants_task(state, record))
		count_user_stack(state, stack);
	return stack;
}

uint32_t kes_record_stacks_of_sample(struct kes_record_stacks *state, const struct kes_record *record)
{
	read_stack(state, record);
	count_stack(&state->findings->samples, &state->frames);
	state->findings->samples.repeated += record->sample.is_repeated;
	return record->pid ? kes_stacks_of_record(state->stacks, record, &state->frames) : 0;
}

uint32_t kes_record_stacks_of_fault(struct kes_record_stacks *state, const struct kes_record *record)
{
	return read_stack(state, record) ? keep_stack(state, record)
					 : kes_stacks_missing(state->stacks, KES_ANY_TASK, 0, KES_NOT_TAKEN);
}

static bool is_of_kernel_thread(const struct kes_record_stacks *state, uint32_t stack)
{
	const struct kes_stack_tree *tree = kes_stacks_tree(state->stacks);
	for (; stack && state->frames.depth == state->frames.kernel_depth;
	     stack = tree->nodes.at[stack].parent)
		if (kes_stack_function_at(tree, stack)->origin == KES_ORIGIN_KERNEL &&
		    kes_str_starts(kes_str_of(kes_stack_function_at(tree, stack)->name), "kthread"))
			return true;
	return false;
}

static uint32_t with_label(struct kes_record_stacks *state, uint32_t stack, const char *label)
{
	return kes_stacks_push(state->stacks, stack,
			       kes_stacks_label_location(state->stacks, KES_ORIGIN_NOTE, label));
}

uint32_t kes_record_stacks_of_event(struct kes_record_stacks *state, const struct kes_timeline_record *event)
{
	const struct kes_record *record = event->record;
	struct kes_last_kinds *kinds = KES_VEC_AT_GROWN(&state->last_kinds, record->cpu);
	state->failed |= !kinds;
	// function_graph can record calls between an event and its stack.
	if (!kinds || event->known->type == KES_KNOWN_CALL || event->known->type == KES_KNOWN_RETURN)
		return 0;
	const struct kes_kind **last = &kinds->in[kes_record_context(record)];
	const struct kes_kind *owner = *last;
	*last = record->kind;
	if (!read_stack(state, record))
		return 0;
	const uint32_t stack = keep_stack(state, record);
	if (owner && kes_format_is(owner->format, "sched", "sched_switch"))
		kes_schedule_note_stack(state->schedule, record->pid, stack,
					is_of_kernel_thread(state, stack));
	return owner ? with_label(state, stack, owner->name) : stack;
}

/* The stack that an interrupt lands on says nothing of the wake-up. */
uint32_t kes_record_stacks_of_waking(struct kes_record_stacks *state, const struct kes_record *record)
{
	struct kes_record next;
	if (kes_schedule_is_in_interrupt(state->schedule, record))
		return 0;
	if (kes_reader_peek(state->coverage->reader, record, &next) &&
	    next.kind->role == KES_ROLE_KERNEL_STACK && next.pid == record->pid) {
		next.event.user = record->event.user;
		read_stack(state, &next);
	} else if (record->event.user) {
		kes_user_stack_read(capture_of(state), record->event.user, &state->frames);
	} else {
		return 0;
	}
	return kes_stacks_of_record(state->stacks, record, &state->frames);
}

uint32_t kes_record_stacks_of_call(struct kes_record_stacks *state, const struct kes_record *record)
{
	const struct kes_syscall *call = record->event.call;
	if (!call->stack)
		return 0;
	kes_user_stack_read(capture_of(state), call->stack, &state->frames);
	return with_label(state, keep_stack(state, record), call->type->name);
}

void kes_record_stacks_take_gap(struct kes_record_stacks *state, const struct kes_record *gap)
{
	if (gap->cpu < state->last_kinds.count)
		state->last_kinds.at[gap->cpu] = (struct kes_last_kinds){ 0 };
}

void kes_record_stacks_free(struct kes_record_stacks *state)
{
	KES_VEC_FREE(&state->last_kinds);
}
