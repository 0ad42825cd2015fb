#include "render/report/objects.h"

#include "capture/print/call_arguments.h"
#include "capture/print/event_text.h"
#include "render/report/record_text.h"
#include "render/report/source_lines.h"
#include "render/report/syscalls.h"

/* The address of a function that ftrace's text names is made up, so its name is given instead. */
static void add_address(struct kes_json *json, const struct kes_print_context *context,
			const struct kes_event *event, const char *key, uint64_t address)
{
	context->scratch->size = 0;
	if (event->kind->printed &&
	    kes_print_symbol(context->scratch, context, address, KES_SYMBOL_NAME, false))
		kes_json_str(json, key, kes_buf_str(context->scratch));
	else
		kes_json_address(json, key, address);
}

static void add_field(struct kes_json *json, const struct kes_print_context *context,
		      const struct kes_event *event, const struct kes_field *field)
{
	struct kes_str bytes;
	if (!kes_event_elements(event, field, &bytes)) {
		kes_json_null(json, field->name);
		return;
	}
	if (field->shape == KES_FIELD_TEXT) {
		kes_json_str(json, field->name, kes_field_text(field, &event->raw));
		return;
	}
	const bool is_address = kes_event_field_is_address(event, field),
		   is_array = field->shape == KES_FIELD_ARRAY;
	const char *key = is_array ? NULL : field->name;
	if (is_array)
		kes_json_begin_array(json, field->name);
	for (size_t i = 0; i < bytes.size / field->element_size; i++) {
		const uint64_t value = kes_field_element(field, &event->raw, bytes, i);
		if (is_address)
			add_address(json, context, event, key, kes_extend(value, field->element_size, false));
		else if (field->is_signed)
			kes_json_signed(json, key, (int64_t)value);
		else
			kes_json_unsigned(json, key, value);
	}
	if (is_array)
		kes_json_end_array(json);
}

/* Adds "symbols": the name of each field that is the address of kernel code, if there are any. */
static void add_symbols(struct kes_json *json, const struct kes_print_context *context,
			const struct kes_event *event)
{
	const struct kes_format *format = event->kind->format;
	size_t count = 0;
	for (size_t i = 0; i < format->fields.count; i++) {
		const struct kes_field *field = &format->fields.at[i];
		uint64_t address;
		if (field->is_common || !kes_event_has(event, field) ||
		    !kes_field_number(field, &event->raw, &address) ||
		    !kes_event_field_is_address(event, field))
			continue;
		context->scratch->size = 0;
		if (!kes_print_symbol(context->scratch, context, kes_extend(address, field->size, false),
				      KES_SYMBOL_OFFSET, false))
			continue;
		if (!count++)
			kes_json_begin_object(json, "symbols");
		kes_json_str(json, field->name, kes_buf_str(context->scratch));
	}
	if (count)
		kes_json_end_object(json);
}

/* Adds "arguments": those of a traced call, by their names. */
static void add_arguments(struct kes_json *json, const struct kes_print_context *context,
			  const struct kes_event *event)
{
	struct kes_call_arguments arguments;
	if (!kes_call_arguments_read(context, event, &arguments) || !arguments.count ||
	    !arguments.at[0].name.size)
		return;
	kes_json_begin_array(json, "arguments");
	for (const struct kes_call_argument *at = arguments.at; at < arguments.at + arguments.count; at++) {
		kes_json_begin_object(json, NULL);
		kes_json_str(json, "name", at->name);
		if (at->style == KES_ARGUMENT_SIGNED)
			kes_json_signed(json, "value", (int64_t)at->words[0]);
		else
			kes_json_address(json, "value", at->words[0]);
		if (at->word_count > 1)
			kes_json_address(json, "second_word", at->words[1]);
		if (at->enumerator)
			kes_json_text(json, "enumerator", at->enumerator);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
}

/* Closes "fields", and adds "text". */
static void add_text(struct kes_report_objects *objects, const struct kes_record *record,
		     struct kes_json *json)
{
	objects->text.size = 0;
	kes_record_text(kes_reader_capture(objects->reader), record, &objects->scratch, &objects->text);
	kes_json_end_object(json);
	kes_json_str(json, "text", kes_buf_str(&objects->text));
}

/* This and the next two start within "fields". */
static void add_event(struct kes_report_objects *objects, const struct kes_record *record,
		      struct kes_json *json)
{
	struct kes_capture *capture = kes_reader_capture(objects->reader);
	const struct kes_format *format = record->kind->format;
	const struct kes_print_context context =
		kes_capture_print_context(capture, record, &objects->scratch);
	for (size_t i = 0; i < format->fields.count; i++)
		if (!format->fields.at[i].is_common)
			add_field(json, &context, &record->event, &format->fields.at[i]);
	add_text(objects, record, json);
	if (!record->kind->printed)
		add_symbols(json, &context, &record->event);
	add_arguments(json, &context, &record->event);
	const struct kes_probe_site *site = record->kind->sites[0];
	if (site)
		kes_json_text(json, "site", site->label);
	if (site && site->line[0])
		kes_json_text(json, "line", site->line);
	kes_source_lines_members(capture, record, json);
	if (record->event.call)
		kes_report_syscall_member(objects->reader, record->event.call, json);
}

static void add_allocation(const struct kes_allocation *row, struct kes_json *json)
{
	kes_json_unsigned(json, "heap", row->heap);
	kes_json_unsigned(json, "site", row->site_number);
	kes_json_bool(json, "mapping", row->site->sample.is_mapping);
	kes_json_unsigned(json, "allocated_bytes", row->allocated_bytes);
	kes_json_unsigned(json, "allocations", row->allocations);
	kes_json_unsigned(json, "freed_bytes", row->freed_bytes);
	kes_json_unsigned(json, "live_bytes", row->live_bytes);
	kes_json_unsigned(json, "live_blocks", row->live_blocks);
}

static void add_heap_total(struct kes_report_objects *objects, const struct kes_record *record,
			   struct kes_json *json)
{
	const struct kes_heap_total *total = &record->heap;
	kes_json_unsigned(json, "heap", total->heap);
	kes_json_unsigned(json, "live_bytes", total->live_bytes);
	kes_json_text(json, "method", total->is_by_uprobes ? "uprobes" : "hook");
	kes_json_bool(json, "from_start", total->is_from_start);
	kes_json_bool(json, "ended", total->has_ended);
	kes_json_unsigned(json, "lost_bytes", total->lost_bytes);
	kes_json_unsigned(json, "lost_calls", total->lost_calls);
	add_text(objects, record, json);
}

static void add_sample(struct kes_report_objects *objects, const struct kes_record *record,
		       struct kes_json *json)
{
	struct kes_capture *capture = kes_reader_capture(objects->reader);
	struct kes_stack stack;
	kes_record_stack(capture, record, &stack);
	const struct kes_sample *sample = kes_record_sample(record);
	if (record->type == KES_RECORD_ALLOCATION)
		add_allocation(&record->allocation, json);
	else
		kes_json_text(json, "mode", kes_sample_mode_name(sample->mode));
	kes_json_text(json, "stack_end", kes_stack_end_name(stack.end));
	kes_json_text(json, "method", kes_stack_method_name(stack.method));
	kes_json_unsigned(json, "kernel_depth", stack.kernel_depth);
	if (sample->is_repeated)
		kes_json_bool(json, "repeated", true);
	if (record->type == KES_RECORD_FAULT) {
		kes_json_unsigned(json, "count", sample->value);
		kes_json_bool(json, "major", sample->is_major);
		kes_json_bool(json, "first_touch", sample->is_first_touch);
	}
	kes_json_end_object(json);
	objects->text.size = 0;
	kes_sample_add_heading(record, &stack, &objects->text);
	kes_json_str(json, "text", kes_buf_str(&objects->text));
	kes_stack_json(capture, &stack, json);
}

static void add_log(struct kes_report_objects *objects, const struct kes_record *record,
		    struct kes_json *json)
{
	const struct kes_log_line *line = &record->log;
	kes_json_str(json, "origin", line->origin);
	if (record->type == KES_RECORD_LOG_GAP) {
		kes_json_unsigned_if(json, "lost", line->dropped != 0, line->dropped);
	} else {
		kes_json_text(json, "level", kes_log_level_name(line->level));
		kes_json_str(json, "message", line->message);
		if (line->tag.size)
			kes_json_str(json, "tag", line->tag);
		kes_json_bool(json, "approximate_time", line->is_time_approximate);
	}
	add_text(objects, record, json);
}

static void add_other(struct kes_report_objects *objects, const struct kes_record *record,
		      struct kes_json *json)
{
	if (kes_record_is_gap(record)) {
		kes_json_unsigned(json, "lost", record->gap.lost);
	} else {
		kes_json_str(json, "track", record->item.track);
		kes_json_str(json, record->type == KES_RECORD_COUNTER ? "unit" : "name", record->item.text);
	}
	if (record->type == KES_RECORD_SLICE)
		kes_json_unsigned(json, "duration_ns", record->item.duration_ns);
	if (record->type == KES_RECORD_COUNTER)
		kes_json_real(json, "value", record->item.value);
	add_text(objects, record, json);
}

static void add_named(struct kes_report_objects *objects, const struct kes_record *record,
		      struct kes_json *json)
{
	const struct kes_task *task =
		kes_tasks_find(kes_reader_tasks(objects->reader), record->pid, record->session_ns);
	kes_json_signed(json, "pid", (int32_t)record->pid);
	if (task->tgid)
		kes_json_unsigned(json, "tgid", task->tgid);
	kes_json_text(json, "comm", kes_record_has_task(record) ? task->name : record->kind->group);
	const char *buffer =
		kes_record_buffer_name(kes_capture_facts(kes_reader_capture(objects->reader)), record);
	if (buffer)
		kes_json_text(json, "buffer", buffer);
	if (record->is_copy)
		kes_json_bool(json, "copy", true);
	kes_json_text(json, "system", record->kind->group);
	kes_json_text(json, "event", record->kind->name);
	kes_json_begin_object(json, "fields");
	if (record->type == KES_RECORD_EVENT)
		add_event(objects, record, json);
	else if (kes_record_sample(record))
		add_sample(objects, record, json);
	else if (record->type == KES_RECORD_HEAP_TOTAL)
		add_heap_total(objects, record, json);
	else if (kes_record_is_of_log(record))
		add_log(objects, record, json);
	else
		add_other(objects, record, json);
}

void kes_report_objects_add(struct kes_report_objects *objects, const struct kes_record *record,
			    struct kes_buf *out)
{
	struct kes_json json = { .out = out };
	kes_json_begin_object(&json, NULL);
	kes_json_unsigned(&json, "ts", record->time);
	kes_json_unsigned_if(&json, "cpu", record->cpu != KES_NO_CPU, record->cpu);
	if (record->type == KES_RECORD_GAP) {
		kes_json_unsigned_if(&json, "lost", record->gap.count != KES_GAP_UNKNOWN, record->gap.lost);
		if (record->gap.count == KES_GAP_APPROXIMATE)
			kes_json_bool(&json, "approximate", true);
	} else {
		add_named(objects, record, &json);
	}
	kes_json_end_line(&json);
	out->failed |= objects->text.failed;
}

void kes_report_objects_free(struct kes_report_objects *objects)
{
	kes_buf_free(&objects->text);
	kes_buf_free(&objects->scratch);
}
