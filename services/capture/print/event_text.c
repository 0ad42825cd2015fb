#include "capture/print/event_text.h"

#include <inttypes.h>

#include "capture/print/call_arguments.h"
#include "capture/print/syscall_text.h"
#include "symbols/names.h"

static const struct kes_print_fmt *compiled(const struct kes_event *event)
{
	struct kes_kind *kind = event->kind;
	if (!kind->compiled)
		kind->compiled = kes_print_fmt_compile(kind->format, event->raw.abi);
	return kind->compiled;
}

bool kes_event_field_is_address(const struct kes_event *event, const struct kes_field *field)
{
	if (event->kind->role == KES_ROLE_PROBE && kes_str_starts(kes_str_of(field->name), "__probe_"))
		return true;
	if (event->kind->sites[0])
		return field->is_pointer;
	if (kes_kind_is_stack(event->kind))
		return field->shape == KES_FIELD_ARRAY;
	return compiled(event) ? kes_print_fmt_is_address(compiled(event), field) : field->is_pointer;
}

bool kes_event_elements(const struct kes_event *event, const struct kes_field *field, struct kes_str *out)
{
	if (!kes_event_has(event, field) || !kes_field_bytes(field, &event->raw, out))
		return false;
	// A system call's string that was not copied lacks even its zero byte.
	if (event->kind->role == KES_ROLE_SYSCALL_ENTER && field->shape == KES_FIELD_TEXT && !out->size)
		return false;
	size_t count = out->size / field->element_size;
	if (kes_kind_is_stack(event->kind) && field->shape == KES_FIELD_ARRAY) {
		uint64_t stated;
		if (kes_field_number(kes_event_field(event, "size"), &event->raw, &stated) && stated)
			count = (size_t)KES_MIN(count, stated);
		const uint64_t end_mark = kes_extend(UINT64_MAX, field->element_size, false);
		for (size_t i = 0; i < count; i++) {
			const uint64_t address = kes_field_element(field, &event->raw, *out, i);
			count = !address || address == end_mark ? i : count;
		}
	}
	out->size = count * field->element_size;
	return true;
}

static void print_number(const struct kes_print_context *context, const struct kes_field *field,
			 bool is_address, uint64_t value, struct kes_buf *out)
{
	struct kes_symbol symbol;
	if (is_address) {
		value = kes_extend(value, field->element_size, false);
		kes_buf_add_text(out, "0x");
		kes_buf_add_hex(out, value, 1);
		if (kes_print_find_symbol(context, value, &symbol))
			kes_buf_printf(out, symbol.offset ? "<%s+0x%x>" : "<%s>", symbol.name,
				       (uint32_t)symbol.offset);
	} else if (field->is_signed) {
		kes_buf_add_signed(out, (int64_t)value);
	} else {
		kes_buf_add_decimal(out, value, 1, ' ');
	}
}

static void print_fields(const struct kes_print_context *context, const struct kes_event *event,
			 struct kes_buf *out)
{
	const struct kes_format *format = event->kind->format;
	const char *before = "";
	for (size_t i = 0; i < format->fields.count; i++) {
		const struct kes_field *field = &format->fields.at[i];
		if (field->is_common)
			continue;
		kes_buf_printf(out, "%s%s=", before, field->name);
		before = " ";
		struct kes_str bytes;
		if (!kes_event_elements(event, field, &bytes)) {
			kes_buf_add_char(out, '?');
		} else if (field->shape == KES_FIELD_TEXT) {
			kes_buf_add_str(out, kes_field_text(field, &event->raw));
		} else {
			kes_buf_add_text(out, field->shape == KES_FIELD_ARRAY ? "{" : "");
			for (size_t j = 0; j < bytes.size / field->element_size; j++) {
				kes_buf_add_text(out, j ? "," : "");
				print_number(context, field, kes_event_field_is_address(event, field),
					     kes_field_element(field, &event->raw, bytes, j), out);
			}
			kes_buf_add_text(out, field->shape == KES_FIELD_ARRAY ? "}" : "");
		}
	}
}

/*
 * For an address that is known to be the kernel's code, unlike a pointer or a probe's, which may be a
 * program's.
 */
static void print_code(const struct kes_print_context *context, uint64_t address, enum kes_symbol_style style,
		       bool returns_there, struct kes_buf *out)
{
	const size_t start = out->size;
	if (kes_print_symbol(out, context, address, style, returns_there))
		return;
	out->size = start;
	kes_buf_add_text(out, "[kernel]+0x");
	kes_buf_add_hex(out, address, 1);
}

/*
 * A tracer names the same few functions again and again, so the core kernel's names, which never change, are
 * cached. The cache is not used for `symbolize`, which must see each lookup.
 */
static void print_function(const struct kes_print_context *context, struct kes_kind *kind, uint64_t address,
			   enum kes_symbol_style style, struct kes_buf *out)
{
	struct kes_buf *names = &kind->function_names;
	size_t offset = names->size;
	if (kes_map_get(&kind->function_offsets, address, &offset)) {
		kes_buf_add_text(out, (const char *)names->data + offset);
		return;
	}
	struct kes_symbol symbol;
	if (!address)
		kes_buf_add_char(out, '0');
	else
		print_code(context, address, style, false, out);
	if (!address || context->resolver->log ||
	    !kes_resolver_name(context->resolver, address, context->time_ns, &symbol) || symbol.module)
		return;
	kes_print_known_symbol(names, &symbol, style);
	kes_buf_add_char(names, '\0');
	if (!names->failed)
		kes_map_put(&kind->function_offsets, address, offset);
}

static void print_code_address(const struct kes_print_context *context, const struct kes_event *event,
			       const char *field, enum kes_symbol_style style, bool returns_there,
			       struct kes_buf *out)
{
	const uint64_t address = kes_event_number(event, field);
	const enum kes_event_role role = event->kind->role;
	if (!address)
		kes_buf_add_char(out, '0');
	else if (role == KES_ROLE_PROBE || role == KES_ROLE_MARKER)
		kes_print_symbol(out, context, address, style, returns_there);
	else
		print_code(context, address, style, returns_there, out);
}

static bool print_stack(const struct kes_print_context *context, const struct kes_event *event,
			struct kes_buf *out)
{
	const struct kes_field *field = kes_event_field(event, "caller");
	const bool is_user = event->kind->role == KES_ROLE_USER_STACK;
	struct kes_str frames;
	if (!kes_event_elements(event, field, &frames))
		return false;
	kes_buf_add_text(out, is_user ? "<user stack trace>" : "<stack trace>");
	for (size_t i = 0; i < frames.size / field->element_size; i++) {
		const uint64_t address = kes_field_element(field, &event->raw, frames, i);
		kes_buf_add_text(out, "\n => ");
		if (is_user)
			kes_buf_printf(out, " <%0*llx>", 2 * (int)field->element_size,
				       (unsigned long long)address);
		else if (address == KES_TRAMPOLINE_MARK)
			kes_buf_add_text(out, "[FTRACE TRAMPOLINE]");
		else
			print_code(context, address, KES_SYMBOL_BARE, true, out);
	}
	return true;
}

static bool print_message(const struct kes_print_context *context, const struct kes_event *event,
			  struct kes_buf *out)
{
	const enum kes_event_role role = event->kind->role;
	const char *constant = kes_string_table_find(
		context->strings, kes_event_number(event, role == KES_ROLE_BPUTS ? "str" : "fmt"));
	print_code_address(context, event, "ip", KES_SYMBOL_BARE, false, out);
	kes_buf_add_text(out, ": ");
	if (role == KES_ROLE_MARKER)
		kes_buf_add_str(out, kes_field_text(kes_event_field(event, "buf"), &event->raw));
	else if (constant && role == KES_ROLE_BPUTS)
		kes_buf_add_text(out, constant);
	struct kes_str arguments;
	if (role == KES_ROLE_BPRINT)
		return constant && kes_field_bytes(kes_event_field(event, "buf"), &event->raw, &arguments) &&
		       kes_print_packed(context, kes_str_of(constant), arguments, out);
	return role == KES_ROLE_MARKER || constant;
}

static void print_timer_latency(const struct kes_event *event, struct kes_buf *out)
{
	static const char *const contexts[] = { "irq", "thread", "user-ret" };
	const uint64_t context = kes_event_number(event, "context");
	kes_buf_printf(out, "#%-5" PRIu64 " context %6s timer_latency %9" PRIu64 " ns",
		       kes_event_number(event, "seqnum"),
		       context < KES_COUNT(contexts) ? contexts[context] : "?",
		       kes_event_number(event, "timer_latency"));
}

/* The run time and the noise in microseconds, the percentage that was left, the longest noise, and its
 * causes. */
static bool print_noise(const struct kes_event *event, struct kes_buf *out)
{
	static const char *const counts[] = { "hw_count", "nmi_count", "irq_count", "softirq_count",
					      "thread_count" };
	const uint64_t runtime = kes_event_number(event, "runtime"), noise = kes_event_number(event, "noise");
	if (!runtime)
		return false;
	const uint64_t share = (runtime - noise) * 10000000 / runtime;
	kes_buf_printf(out, "%" PRIu64 " %10" PRIu64 " %3" PRIu64 ".%05" PRIu64 " %7" PRIu64, runtime, noise,
		       share / 100000, share % 100000, kes_event_number(event, "max_sample"));
	for (size_t i = 0; i < KES_COUNT(counts); i++)
		kes_buf_printf(out, " %6" PRIu64, kes_event_number(event, counts[i]));
	return true;
}

/* False, with nothing added, for a call that was recorded without them. */
static bool print_arguments(const struct kes_print_context *context, const struct kes_event *event,
			    struct kes_buf *out)
{
	struct kes_call_arguments arguments;
	if (!event->kind->arguments || !kes_call_arguments_read(context, event, &arguments))
		return false;
	kes_buf_add_char(out, '(');
	kes_call_arguments_add_text(&arguments, out);
	kes_buf_add_char(out, ')');
	return true;
}

static void print_quoted(struct kes_str text, struct kes_buf *out)
{
	kes_buf_add_char(out, '"');
	for (size_t i = 0; i < text.size; i++) {
		if (text.at[i] == '"' || text.at[i] == '\\')
			kes_buf_add_char(out, '\\');
		kes_buf_add_char(out, text.at[i]);
	}
	kes_buf_add_char(out, '"');
}

static void print_probe_value(const struct kes_print_context *context, const struct kes_event *event,
			      const struct kes_field *field, struct kes_buf *out)
{
	const struct kes_probe_value *value = kes_probe_kind_value(event->kind, field);
	struct kes_str bytes;
	if (!kes_event_elements(event, field, &bytes)) {
		kes_buf_add_text(out, "(fault)");
		return;
	}
	if (field->shape == KES_FIELD_TEXT) {
		print_quoted(kes_field_text(field, &event->raw), out);
		return;
	}
	kes_buf_add_text(out, field->shape == KES_FIELD_ARRAY ? "{" : "");
	for (size_t i = 0; i < bytes.size / field->element_size; i++) {
		const uint64_t number = kes_field_element(field, &event->raw, bytes, i);
		kes_buf_add_text(out, i ? "," : "");
		if (value && value->is_hex && !value->is_address)
			kes_buf_printf(out, "0x%llx",
				       (unsigned long long)kes_extend(number, field->element_size, false));
		else
			print_number(context, field, field->is_pointer, number, out);
	}
	kes_buf_add_text(out, field->shape == KES_FIELD_ARRAY ? "}" : "");
}

/*
 * The kernel's symbols cannot name a program's address, so a uprobe gets the label that the host gave its
 * site.
 */
static void print_probe_place(const struct kes_print_context *context, const struct kes_event *event,
			      struct kes_buf *out)
{
	const struct kes_probe_site *site = event->kind->sites[0];
	const bool is_return = !kes_event_field(event, "__probe_ip");
	const char *own = is_return ? "__probe_func" : "__probe_ip";
	kes_buf_add_char(out, '(');
	if (is_return) {
		print_code_address(context, event, "__probe_ret_ip", KES_SYMBOL_OFFSET, true, out);
		kes_buf_add_text(out, " <- ");
	}
	if (site && site->label[0] &&
	    !kes_resolver_name(context->resolver, kes_event_number(event, own), context->time_ns,
			       &(struct kes_symbol){ 0 }))
		kes_buf_add_text(out, is_return ? site->function : site->label);
	else
		print_code_address(context, event, own, is_return ? KES_SYMBOL_BARE : KES_SYMBOL_OFFSET,
				   false, out);
	kes_buf_add_char(out, ')');
}

/*
 * A probe's print fmt shows its addresses as numbers, in the first brackets. The kernel prints their names
 * instead.
 */
static bool print_probe(const struct kes_print_context *context, const struct kes_event *event,
			struct kes_buf *out)
{
	const struct kes_format *format = event->kind->format;
	KES_AUTO(buf) struct kes_buf plain = { 0 };
	struct kes_str arguments = kes_str_of(NULL);
	if (!event->kind->sites[0] &&
	    (!compiled(event) || !kes_print_fmt_print(compiled(event), context, &event->raw, &plain) ||
	     !kes_str_find(kes_buf_str(&plain), ")", &arguments)))
		return false;
	print_probe_place(context, event, out);
	kes_buf_add_str(out, arguments);
	for (size_t i = 0; event->kind->sites[0] && i < format->fields.count; i++) {
		if (!kes_probe_kind_value(event->kind, &format->fields.at[i]))
			continue;
		kes_buf_printf(out, " %s=", format->fields.at[i].name);
		print_probe_value(context, event, &format->fields.at[i], out);
	}
	if (event->kind->sites[1])
		kes_buf_printf(out, " took %.3f ms", (double)kes_event_duration_ns(event) / 1e6);
	return true;
}

static bool print_as_kernel(const struct kes_print_context *context, const struct kes_event *event,
			    struct kes_buf *out)
{
	switch (event->kind->role) {
	case KES_ROLE_FUNCTION:
		print_function(context, event->kind, kes_event_number(event, "ip"), KES_SYMBOL_BARE, out);
		print_arguments(context, event, out);
		if (kes_event_number(event, "parent_ip")) {
			kes_buf_add_text(out, " <-");
			print_code_address(context, event, "parent_ip", KES_SYMBOL_BARE, true, out);
		}
		return true;
	case KES_ROLE_GRAPH_ENTRY:
		print_function(context, event->kind, kes_field_value(event->kind->graph.func, &event->raw),
			       KES_SYMBOL_NAME, out);
		kes_buf_add_text(out, print_arguments(context, event, out) ? " {" : "() {");
		return true;
	case KES_ROLE_GRAPH_EXIT:
		kes_buf_add_text(out, "} /* ");
		print_function(context, event->kind, kes_field_value(event->kind->graph.func, &event->raw),
			       KES_SYMBOL_NAME, out);
		kes_buf_add_text(out, " */");
		return true;
	case KES_ROLE_KERNEL_STACK:
	case KES_ROLE_USER_STACK:
		return print_stack(context, event, out);
	case KES_ROLE_MARKER:
	case KES_ROLE_BPRINT:
	case KES_ROLE_BPUTS:
		return print_message(context, event, out);
	case KES_ROLE_SYSCALL_ENTER:
	case KES_ROLE_SYSCALL_EXIT:
		return kes_syscall_event_text(context, event, out);
	case KES_ROLE_TIMERLAT:
		print_timer_latency(event, out);
		return true;
	case KES_ROLE_OSNOISE:
		return print_noise(event, out);
	case KES_ROLE_PROBE:
		return print_probe(context, event, out);
	default:
		return compiled(event) && kes_print_fmt_print(compiled(event), context, &event->raw, out);
	}
}

void kes_event_text(const struct kes_print_context *context, const struct kes_event *event,
		    struct kes_buf *out)
{
	const size_t start = out->size;
	const struct kes_field *printed = event->kind->printed;
	// A plain line of function_graph is not kept, since it can be made again.
	if (printed && (!event->kind->graph.func || kes_field_text(printed, &event->raw).size)) {
		kes_buf_add_str(out, kes_field_text(printed, &event->raw));
	} else if (!print_as_kernel(context, event, out)) {
		out->size = start;
		if (!kes_event_is_labelled(event))
			kes_buf_printf(out, "%s: ", event->kind->format->name);
		print_fields(context, event, out);
	}
	while (out->size > start && out->data[out->size - 1] == '\n')
		out->size--;
}
