#include "render/report/record_text.h"

#include <inttypes.h>

#include "analysis/table.h"
#include "capture/print/event_text.h"
#include "render/output.h"
#include "render/report/source_lines.h"
#include "render/words.h"

const char *kes_sample_mode_name(Kestrace__CpuMode mode)
{
	static const char *const names[] = { "user", "kernel", "hypervisor", "guest kernel", "guest user" };
	return (size_t)mode < KES_COUNT(names) ? names[mode] : "unknown";
}

static void add_allocation(const struct kes_allocation *row, struct kes_buf *out)
{
	kes_add_size(out, row->allocated_bytes);
	kes_buf_printf(out, " %s in %" PRIu64 " call%s, ",
		       row->site->sample.is_mapping ? "mapped" : "allocated", row->allocations,
		       row->allocations == 1 ? "" : "s");
	kes_add_size(out, row->freed_bytes);
	kes_buf_add_text(out, " freed, ");
	kes_add_size(out, row->live_bytes);
	kes_buf_add_text(out, " live");
}

static void add_heap_total(const struct kes_heap_total *total, struct kes_buf *out)
{
	kes_add_size(out, total->live_bytes);
	kes_buf_printf(out, " live in heap %u%s", total->heap, total->has_ended ? ", which ends" : "");
	if (total->lost_calls)
		kes_buf_printf(out, "; %" PRIu64 " calls lost so far", total->lost_calls);
}

void kes_sample_add_heading(const struct kes_record *record, const struct kes_stack *stack,
			    struct kes_buf *out)
{
	if (record->type == KES_RECORD_ALLOCATION) {
		add_allocation(&record->allocation, out);
		kes_stack_add_doubts(stack, out);
		return;
	}
	const struct kes_sample *sample = &record->sample;
	if (record->type == KES_RECORD_FAULT)
		kes_buf_printf(out, "%u %s, %s", sample->value, sample->is_major ? "major" : "minor",
			       sample->is_first_touch ? "first touch, " : "");
	kes_buf_add_text(out, kes_sample_mode_name(sample->mode));
	kes_buf_add_text(out, sample->is_repeated ? ", with the stack of the sample before" : "");
	kes_stack_add_doubts(stack, out);
}

static void add_sample(struct kes_capture *capture, const struct kes_record *record, struct kes_buf *scratch,
		       struct kes_buf *out)
{
	struct kes_stack stack;
	kes_record_stack(capture, record, &stack);
	kes_sample_add_heading(record, &stack, out);
	kes_stack_add_lines(capture, &stack, scratch, out);
}

static void add_sample_gap(uint64_t lost, struct kes_buf *out)
{
	if (lost)
		kes_buf_printf(out, "%" PRIu64 " sample%s lost", lost, lost == 1 ? "" : "s");
	else
		kes_buf_add_text(out, "sampling paused");
}

static void add_track_item(enum kes_record_type type, const struct kes_track_item *item, struct kes_buf *out)
{
	kes_buf_add_str(out, item->track);
	if (type == KES_RECORD_COUNTER) {
		kes_buf_add_text(out, " = ");
		kes_add_real(out, item->value);
		kes_buf_add_text(out, item->text.size ? " " : "");
	} else {
		kes_buf_add_text(out, ": ");
	}
	kes_buf_add_str(out, item->text);
	if (type == KES_RECORD_COUNTER && kes_unit_is_of_bytes(item->text) && item->value >= 1024) {
		kes_buf_add_text(out, " (");
		kes_add_bytes(out, item->value, item->text);
		kes_buf_add_char(out, ')');
	}
	if (type == KES_RECORD_SLICE)
		kes_buf_printf(out, " took %.3f ms", (double)item->duration_ns / 1e6);
}

/* A "~" before the origin says that the time is approximate. */
static void add_log_line(const struct kes_log_line *line, struct kes_buf *out)
{
	kes_buf_add_text(out, line->is_time_approximate ? "~" : "");
	kes_buf_add_str(out, line->origin);
	if (line->level != KES_LEVEL_UNKNOWN)
		kes_buf_printf(out, " <%s>", kes_log_level_name(line->level));
	kes_buf_add_text(out, ": ");
	kes_buf_add_str(out, line->tag);
	kes_buf_add_text(out, line->tag.size ? ": " : "");
	kes_buf_add_str(out, line->message);
}

static void add_log_gap(const struct kes_log_line *gap, struct kes_buf *out)
{
	if (gap->dropped)
		kes_buf_printf(out, "%" PRIu64 " line%s of ", gap->dropped, gap->dropped == 1 ? "" : "s");
	else
		kes_buf_add_text(out, "some lines of ");
	kes_buf_add_str(out, gap->origin);
	kes_buf_add_text(out, " dropped");
}

const char *kes_record_buffer_name(const struct kes_facts *facts, const struct kes_record *record)
{
	// A session's own buffers never hold the same event, and which one has an event tells the user
	// nothing.
	if (facts->session || facts->buffers.count < 2)
		return NULL;
	const struct kes_trace_buffer *buffer = kes_facts_buffer(facts, record->buffer);
	return buffer && strcmp(buffer->name, "top-level") != 0 ? buffer->name : NULL;
}

void kes_record_text(struct kes_capture *capture, const struct kes_record *record, struct kes_buf *scratch,
		     struct kes_buf *out)
{
	if (record->type == KES_RECORD_EVENT) {
		const struct kes_print_context context = kes_capture_print_context(capture, record, scratch);
		kes_event_text(&context, &record->event, out);
	} else if (kes_record_sample(record)) {
		add_sample(capture, record, scratch, out);
	} else if (record->type == KES_RECORD_HEAP_TOTAL) {
		add_heap_total(&record->heap, out);
	} else if (record->type == KES_RECORD_LOG) {
		add_log_line(&record->log, out);
	} else if (record->type == KES_RECORD_LOG_GAP) {
		add_log_gap(&record->log, out);
	} else if (record->type == KES_RECORD_SAMPLE_GAP) {
		add_sample_gap(record->gap.lost, out);
	} else if (record->type == KES_RECORD_FAULT_GAP) {
		kes_buf_printf(out, "%" PRIu64 " without a stack", record->gap.lost);
	} else if (record->type == KES_RECORD_READING_GAP) {
		kes_buf_printf(out, "%" PRIu64 " reading%s missed", record->gap.lost,
			       record->gap.lost == 1 ? "" : "s");
	} else {
		add_track_item(record->type, &record->item, out);
	}
}
