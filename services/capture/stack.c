#include "capture/stack.h"

#include "base/protobuf.h"
#include "capture/finished_stacks.h"
#include "capture/print/event_text.h"
#include "capture/tail_frames.h"
#include "symbols/user/spaces.h"
#include "symbols/user/unwind_rest.h"

enum {
	TRACING_FRAMES_MAX = 12
};

struct locator {
	struct kes_capture *capture;
	uint32_t space;
};

static bool locate(void *context, uint64_t address, struct kes_binary **binary, uint64_t *linked)
{
	const struct locator *locator = context;
	struct kes_spaces *spaces = kes_capture_spaces(locator->capture);
	struct kes_user_code code;
	kes_spaces_find(spaces, locator->space, address, &code);
	*binary = kes_spaces_binary(spaces, kes_capture_resolver(locator->capture), &code, linked);
	return code.is_mapped;
}

/*
 * Unwinds what the device could not. The frames that `symbolize` stored are used, unless the files at hand
 * give more.
 */
static void finish(struct kes_capture *capture, struct kes_str packed, struct kes_stack *stack)
{
	struct kes_finished_stacks *finished = kes_capture_finished_stacks(capture);
	const uint64_t last = stack->frames[stack->depth - 1];
	KES_AUTO(message)
	Kestrace__StackRest *rest =
		kestrace__stack_rest__unpack(NULL, packed.size, (const uint8_t *)packed.at);
	if (!rest)
		return;
	struct kes_unwound unwound;
	kes_unwind_rest(
		&(struct kes_unwind_job){
			rest, last, locate, &(struct locator){ capture, stack->space },
			stack->depth - stack->kernel_depth > 1 ? stack->frames[stack->depth - 2] : 0 },
		&unwound);
	struct kes_finished_stack best = { 0, unwound.addresses, unwound.count, unwound.end, unwound.method };
	if (finished->keeps_new || finished->all.count)
		best.key = (kes_hash(packed) + last) * 31 + stack->space;
	size_t index;
	if (kes_map_get(&finished->index, best.key, &index) && finished->all.at[index].count >= best.count)
		best = finished->all.at[index];
	else if (finished->keeps_new)
		kes_finished_stacks_add(finished, best);

	best.count = KES_MIN(best.count, KES_COUNT(stack->frames) - stack->depth);
	memcpy(stack->frames + stack->depth, best.addresses, best.count * sizeof(*best.addresses));
	stack->depth += best.count;
	stack->end = best.end;
	stack->method = KES_MAX(stack->method, best.method);
}

/* Adds a sample's frames to the kernel's frames that @out has. */
static void add_sample(struct kes_capture *capture, const struct kes_sample *sample, struct kes_stack *out)
{
	out->end = sample->end;
	out->method = sample->method;
	out->space = sample->space;
	if (sample->frames.size)
		memcpy(out->frames + out->depth, sample->frames.at, sample->frames.size);
	out->kernel_depth = out->depth + sample->kernel_depth;
	out->depth += sample->frames.size / sizeof(*out->frames);
	if (sample->rest.size && out->depth > out->kernel_depth)
		finish(capture, sample->rest, out);
	const struct kes_user_frames user = { out->frames + out->kernel_depth, out->depth - out->kernel_depth,
					      KES_COUNT(out->frames) - out->kernel_depth, out->space,
					      out->method != KESTRACE__STACK_METHOD__TABLES };
	out->depth = out->kernel_depth + kes_tail_frames_insert(capture, user);
}

static void start(struct kes_stack *out, uint64_t session_ns, bool starts_at_pc, uint64_t probe_address)
{
	out->end = KESTRACE__STACK_END__WHOLE;
	out->method = KESTRACE__STACK_METHOD__TABLES;
	out->space = 0;
	out->session_ns = session_ns;
	out->starts_at_pc = starts_at_pc;
	out->probe_address = probe_address;
	out->kernel_depth = out->depth = 0;
}

static bool is_tracing(struct kes_capture *capture, uint64_t return_address, uint64_t session_ns)
{
	static const char *const prefixes[] = {
		"trace_event_",          "__traceiter_",  "ftrace_raw_event_",       "ftrace_syscall_",
		"kprobe_ftrace_handler", "ftrace_common", "trampoline_probe_handler"
	};
	struct kes_symbol symbol;
	if (!kes_resolver_name(kes_capture_resolver(capture), return_address - 1, session_ns, &symbol))
		return false;
	for (size_t i = 0; i < KES_COUNT(prefixes); i++)
		if (kes_str_starts(kes_str_of(symbol.name), prefixes[i]))
			return true;
	return false;
}

/* They start at the probed instruction, or else at the caller of the last function that records events. */
static void add_kernel_frames(struct kes_capture *capture, const struct kes_event *event,
			      struct kes_stack *out)
{
	const struct kes_field *field = kes_event_field(event, "caller");
	struct kes_str all;
	const size_t depth = kes_event_elements(event, field, &all) ? all.size / field->element_size : 0;
	const size_t room = KES_COUNT(out->frames) - (event->user ? KES_SAMPLE_FRAMES_MAX : 0);
	for (size_t i = 0; i < KES_MIN(depth, room); i++) {
		const uint64_t address = kes_field_element(field, &event->raw, all, i);
		const bool is_probed = address == event->probe_address;
		if (address == KES_TRAMPOLINE_MARK)
			continue;
		const bool is_tracer =
			i < TRACING_FRAMES_MAX && !is_probed && is_tracing(capture, address, out->session_ns);
		if (is_tracer || (i < TRACING_FRAMES_MAX && is_probed))
			out->depth = 0;
		if (!is_tracer)
			out->frames[out->depth++] = address;
	}
	out->kernel_depth = out->depth;
}

bool kes_record_stack(struct kes_capture *capture, const struct kes_record *record, struct kes_stack *out)
{
	if (kes_record_sample(record)) {
		start(out, record->session_ns, true, 0);
		add_sample(capture, kes_record_sample(record), out);
		return true;
	}
	if (record->type != KES_RECORD_EVENT || record->kind->role != KES_ROLE_KERNEL_STACK)
		return false;
	const struct kes_sample *user = record->event.user;
	start(out, record->session_ns, false, record->event.probe_address);
	// For a probe in a program, the kernel's frames are only those of the trap.
	if (!user || user->mode != KESTRACE__CPU_MODE__USER)
		add_kernel_frames(capture, &record->event, out);
	if (user)
		add_sample(capture, user, out);
	return true;
}

void kes_user_stack_read(struct kes_capture *capture, const struct kes_sample *user, struct kes_stack *out)
{
	start(out, 0, false, 0);
	add_sample(capture, user, out);
}

bool kes_stack_returns_to(const struct kes_stack *stack, size_t index)
{
	return stack->starts_at_pc ? index > 0 : stack->frames[index] != stack->probe_address;
}

void kes_stack_place(struct kes_capture *capture, const struct kes_stack *stack, size_t index,
		     struct kes_place *out)
{
	struct kes_resolver *resolver = kes_capture_resolver(capture);
	if (index < stack->kernel_depth) {
		(kes_stack_returns_to(stack, index) ? kes_resolver_caller : kes_resolver_place)(
			resolver, stack->frames[index], stack->session_ns, out);
		return;
	}
	struct kes_user_code code;
	kes_spaces_find(kes_capture_spaces(capture), stack->space, stack->frames[index], &code);
	kes_spaces_place(kes_capture_spaces(capture), resolver, &code, out);
}
