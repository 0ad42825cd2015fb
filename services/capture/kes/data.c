#include "capture/kes/data.h"

#include <math.h>

#include "base/clock.h"
#include "base/cpu_list.h"
#include "base/protobuf.h"
#include "capture/kes/frame_notes.h"
#include "capture/kes/heap_changes.h"
#include "capture/kes/log_lines.h"
#include "capture/kes/symbol_wait.h"
#include "format/frame_reader.h"
#include "kernel/page_codec.h"

enum {
	// With this much waiting, the slack is given up; and with the second, the watermarks too.
	QUEUE_SOFT_LIMIT = 32 << 20,
	QUEUE_HARD_LIMIT = 1 << 30,
	// A packet names each stack once, so its samples may take far more room than it does.
	FRAME_RECORD_BYTES_MAX = 256 << 20,
	// These stand in for a source's id, which has 16 bits.
	OUTPUT_STREAM = 1 << 16,
	CONSOLE_STREAM,
};

struct source_watermark {
	bool has_data;
	uint64_t watermark_ns;
};

struct kes_data_decoder {
	struct kes_data_setup setup;
	struct kes_frame_reader unpacker;
	struct kes_page_decoder *pages;            // null until some are packed
	KES_VEC(struct source_watermark) sources;  // in the order of the metadata's
	uint64_t limit;
	bool is_lossless;      // by the kernel's totals, so no page reports a gap
	bool data_is_missing;  // a frame that may have held some is damaged or gone
	struct kes_passed_over passed_over;
	size_t suspends_added;
	struct kes_source_state stats;  // that source, once it has given a reading
	uint64_t last_reading_ns;
	struct kes_output_lines output;
	bool awaits_symbols;
	struct kes_symbol_wait symbol_wait;

	// Of the frame at hand.
	struct kes_source_state source;
	uint64_t frame_ns;
	bool wants_events;
	size_t unpacked_bytes, stack_bytes;
};

/* The merge goes by the times as the kernel stamped them. This is those less the session's. */
static int64_t stamp_offset_ns(const struct kes_facts *facts)
{
	return (int64_t)((uint64_t)facts->clock_offset_ns - (uint64_t)facts->time_scale.offset);
}

static bool is_lossless(const struct kes_metadata *metadata)
{
	for (size_t i = 0; i < metadata->cpu_buffers.count; i++)
		if (!metadata->cpu_buffers.at[i].has_totals || metadata->cpu_buffers.at[i].total_lost ||
		    metadata->cpu_buffers.at[i].has_uncounted_gaps)
			return false;
	return metadata->cpu_buffers.count && !metadata->problems.damage.count;
}

struct kes_data_decoder *kes_data_decoder_new(const struct kes_data_setup *setup)
{
	struct kes_data_decoder *decoder = malloc(sizeof(*decoder));
	if (decoder)
		*decoder = (struct kes_data_decoder){ .setup = *setup,
						      .is_lossless = is_lossless(setup->metadata),
						      .data_is_missing = setup->metadata->lacks_frames };
	return decoder;
}

void kes_data_decoder_free(struct kes_data_decoder *decoder)
{
	kes_frame_reader_free(&decoder->unpacker);
	kes_auto_page_decoder(&decoder->pages);
	kes_output_lines_free(&decoder->output);
	kes_map_free(&decoder->symbol_wait.by_kind);
	KES_VEC_FREE(&decoder->sources);
	free(decoder);
}

static int find_stream(const struct kes_data_decoder *decoder, uint32_t buffer, uint32_t cpu,
		       struct kes_stream **out, struct kes_error *err)
{
	const struct kes_page_layout *layout;
	KES_TRY(kes_metadata_page_layout(decoder->setup.metadata, buffer, &layout, err));
	decoder->setup.merge->lacks_start = decoder->setup.metadata->facts.excerpt.earlier_bytes != 0;
	return kes_merge_stream(decoder->setup.merge, buffer, cpu, layout, out, err);
}

static int take_page(struct kes_data_decoder *decoder, struct kes_stream *stream, struct kes_str page,
		     const uint64_t *overrun, struct kes_error *err)
{
	if (decoder->awaits_symbols)
		kes_symbol_wait_note_page(&decoder->symbol_wait, decoder->setup.metadata, &stream->layout,
					  page);
	if (decoder->wants_events)
		return kes_merge_push(decoder->setup.merge, stream, page, overrun, err);
	decoder->passed_over.has_events = true;
	kes_merge_pass_over(decoder->setup.merge, stream, page, overrun);
	return 0;
}

static int on_pages(struct kes_data_decoder *decoder, const Kestrace__FtracePages *message,
		    struct kes_error *err)
{
	struct kes_stream *stream;
	KES_TRY(find_stream(decoder, message->buffer, message->cpu, &stream, err));
	for (size_t i = 0; i < message->n_pages; i++)
		KES_TRY(take_page(decoder, stream, kes_message_str(message->pages[i]),
				  i == 0 && message->has_overrun ? &message->overrun : NULL, err));
	return kes_merge_wake(decoder->setup.merge, stream, err);
}

static int take_run(struct kes_data_decoder *decoder, struct kes_stream *stream,
		    const Kestrace__FtracePackedPages__Run *run, struct kes_error *err)
{
	for (uint32_t i = 0; i < run->pages; i++) {
		struct kes_str page;
		const int got = kes_page_decoder_next(decoder->pages, &page, err);
		if (got <= 0)
			return got ? got
				   : kes_fail(err, -EBADMSG, "it has fewer packed pages than it claims");
		if ((decoder->unpacked_bytes += page.size) > KES_FRAME_BODY_MAX)
			return kes_fail(err, -EBADMSG, "its pages unpack to more than the limit of %u MiB",
					KES_FRAME_BODY_MAX >> 20);
		KES_TRY(take_page(decoder, stream, page, i == 0 && run->has_overrun ? &run->overrun : NULL,
				  err));
	}
	return 0;
}

static int on_packed_pages(struct kes_data_decoder *decoder, const Kestrace__FtracePackedPages *message,
			   struct kes_error *err)
{
	if (!decoder->pages && !(decoder->pages = kes_page_decoder_new()))
		return kes_fail_memory(err);
	bool needs_pages = true;
	for (size_t i = 0; i < message->n_runs; i++) {
		struct kes_stream *stream;
		KES_TRY(find_stream(decoder, message->buffer, message->runs[i]->cpu, &stream, err));
		if (i == 0) {
			KES_TRY(kes_page_decoder_open(decoder->pages, &stream->layout,
						      kes_message_str(message->pack), err));
			// The size of a gap follows from those before it, so even a gap that is not wanted is
			// counted.
			needs_pages = decoder->wants_events || decoder->data_is_missing ||
				      kes_page_decoder_may_follow_loss(decoder->pages);
			decoder->passed_over.has_events |= !needs_pages;
		}
		if (!needs_pages)
			continue;
		const int result = take_run(decoder, stream, message->runs[i], err);
		KES_TRY(kes_merge_wake(decoder->setup.merge, stream, err));
		KES_TRY(result);
	}
	const int more = message->n_runs && needs_pages
				 ? kes_page_decoder_next(decoder->pages, &(struct kes_str){ 0 }, err)
				 : 0;
	return more > 0 ? kes_fail(err, -EBADMSG, "it has more packed pages than it claims") : more;
}

/* Gives a record of the frame's source its kind and its time, and hands it to the merge. */
static int add_record(void *context, struct kes_record *record, struct kes_error *err)
{
	struct kes_data_decoder *decoder = context;
	struct kes_metadata *metadata = decoder->setup.metadata;
	if (record->cpu != KES_NO_CPU && record->cpu >= KES_CPUS_MAX)
		return kes_fail(err, -EBADMSG, "it speaks of CPU %u", record->cpu);
	if (decoder->setup.merge->unflushed_bytes > FRAME_RECORD_BYTES_MAX)
		return kes_fail(err, -EBADMSG, "its events take more than %d MiB",
				FRAME_RECORD_BYTES_MAX >> 20);
	struct kes_kind *kind;
	KES_TRY(kes_kinds_of_source(&metadata->kinds, decoder->source.id, decoder->source.name, record->type,
				    &kind, err));
	record->kind = kind;
	if (!kes_record_is_of_log(record) || !record->time)
		record->time = kes_facts_record_time(&metadata->facts, record->session_ns);
	decoder->setup.merge->shift = (uint64_t)metadata->facts.time_scale.offset;
	if (decoder->awaits_symbols)
		kes_symbol_wait_note_record(&decoder->symbol_wait, record,
					    record->time - decoder->setup.merge->shift);
	return kes_merge_add_record(decoder->setup.merge, decoder->source.id, record, err);
}

static int add_user_stack(void *context, struct kes_record *record, struct kes_error *err)
{
	struct kes_data_decoder *decoder = context;
	decoder->stack_bytes +=
		record->sample.frames.size + record->sample.rest.size + record->sample.arguments.size;
	if (decoder->stack_bytes > FRAME_RECORD_BYTES_MAX)
		return kes_fail(err, -EBADMSG, "its stacks take more than %d MiB",
				FRAME_RECORD_BYTES_MAX >> 20);
	return kes_user_stacks_add(decoder->setup.user_stacks, record, err);
}

static int on_user_stacks(struct kes_data_decoder *decoder, const Kestrace__CpuSamples *message,
			  struct kes_error *err)
{
	const int result = decoder->wants_events ? kes_samples_unpack(message, KES_RECORD_SAMPLE,
								      add_user_stack, decoder, err)
						 : 0;
	if (result < 0)
		kes_user_stacks_note_hole(decoder->setup.user_stacks);
	return result;
}

static int on_sample_gap(struct kes_data_decoder *decoder, enum kes_record_type type,
			 const Kestrace__CpuGap *message, struct kes_error *err)
{
	struct kes_record record = { .type = type,
				     .cpu = message->cpu,
				     .session_ns = message->time_ns,
				     .gap = { .lost = message->lost } };
	return add_record(decoder, &record, err);
}

/* The stats source starts a round at every interval, unless it is starved or the spool is full. */
static int add_missed_readings(struct kes_data_decoder *decoder, uint64_t missed_before_ns, uint64_t time_ns,
			       struct kes_error *err)
{
	const Kestrace__SessionBegin *session = decoder->setup.metadata->facts.session;
	const Kestrace__StatsConfig *config = session && session->config ? session->config->stats : NULL;
	const uint64_t last_ns = decoder->last_reading_ns;
	if (!config || !config->interval_ms || !last_ns || missed_before_ns <= last_ns)
		return 0;
	// The source itself counts a round as on time until it is half an interval late.
	const uint64_t interval_ns = config->interval_ms * KES_NS_PER_MS;
	const uint64_t rounds = (missed_before_ns - last_ns + interval_ns / 2) / interval_ns;
	struct kes_record record = { .type = KES_RECORD_READING_GAP,
				     .cpu = KES_NO_CPU,
				     .session_ns = time_ns,
				     .gap = { .lost = rounds - 1 } };
	return rounds > 1 ? add_record(decoder, &record, err) : 0;
}

static int on_track_event(struct kes_data_decoder *decoder, const Kestrace__TrackEvent *message,
			  struct kes_error *err)
{
	if (!isfinite(message->value) || message->duration_ns > message->time_ns)
		return kes_fail(err, -EBADMSG, "a track's event has an impossible value or duration");
	if (strcmp(decoder->source.name, "stats") == 0) {
		KES_TRY(add_missed_readings(decoder, message->time_ns, message->time_ns, err));
		decoder->stats = decoder->source;
		decoder->last_reading_ns = KES_MAX(decoder->last_reading_ns, message->time_ns);
	}
	const enum kes_record_type type = message->has_value         ? KES_RECORD_COUNTER
					  : message->has_duration_ns ? KES_RECORD_SLICE
								     : KES_RECORD_INSTANT;
	struct kes_record record = { .type = type,
				     .cpu = KES_NO_CPU,
				     .session_ns = message->time_ns,
				     .item = { kes_message_str(message->track),
					       kes_message_str(message->text), message->duration_ns,
					       message->value } };
	return add_record(decoder, &record, err);
}

/* If the session has the source faults too, that has the faults which the source heap takes as first touches.
 */
static bool repeats_faults(const struct kes_data_decoder *decoder)
{
	return decoder->setup.metadata->has_faults_source && strcmp(decoder->source.name, "heap") == 0;
}

static int on_packet(struct kes_data_decoder *decoder, const Kestrace__Packet *packet, struct kes_error *err)
{
	switch (packet->kind_case) {
	case KESTRACE__PACKET__KIND_FTRACE_PAGES:
		return on_pages(decoder, packet->ftrace_pages, err);
	case KESTRACE__PACKET__KIND_FTRACE_PACKED_PAGES:
		return on_packed_pages(decoder, packet->ftrace_packed_pages, err);
	case KESTRACE__PACKET__KIND_CPU_SAMPLES:
		return kes_samples_unpack(packet->cpu_samples, KES_RECORD_SAMPLE, add_record, decoder, err);
	case KESTRACE__PACKET__KIND_PAGE_FAULTS:
		return repeats_faults(decoder) ? 0
					       : kes_samples_unpack(packet->page_faults, KES_RECORD_FAULT,
								    add_record, decoder, err);
	case KESTRACE__PACKET__KIND_HEAP_CHANGES:
		return kes_heap_changes_unpack(packet->heap_changes, &decoder->setup.metadata->heap_sites,
					       add_record, decoder, err);
	case KESTRACE__PACKET__KIND_EVENT_STACKS:
		return on_user_stacks(decoder, packet->event_stacks, err);
	case KESTRACE__PACKET__KIND_FAULT_GAP:
		return repeats_faults(decoder)
			       ? 0
			       : on_sample_gap(decoder, KES_RECORD_FAULT_GAP, packet->fault_gap, err);
	case KESTRACE__PACKET__KIND_CPU_GAP:
		return on_sample_gap(decoder, KES_RECORD_SAMPLE_GAP, packet->cpu_gap, err);
	case KESTRACE__PACKET__KIND_TRACK_EVENT:
		return on_track_event(decoder, packet->track_event, err);
	case KESTRACE__PACKET__KIND_LOG_LINES:
		return kes_log_lines_unpack(packet->log_lines, &decoder->setup.metadata->facts,
					    (struct kes_log_taker){ add_record, decoder }, err);
	case KESTRACE__PACKET__KIND_COMMAND_OUTPUT:
		if (decoder->setup.on_output)
			decoder->setup.on_output(decoder->setup.context, packet->command_output);
		return decoder->setup.is_of_file
			       ? kes_output_lines_unpack(&decoder->output, packet->command_output,
							 decoder->frame_ns,
							 (struct kes_log_taker){ add_record, decoder }, err)
			       : 0;
	default:
		kes_note_other_packet(decoder->setup.problems, packet);
		return 0;
	}
}

static int decode(struct kes_data_decoder *decoder, const struct kes_frame *frame, struct kes_error *err)
{
	struct kes_problems *problems = decoder->setup.problems;
	decoder->unpacked_bytes = decoder->stack_bytes = 0;
	decoder->frame_ns = frame->last_ns;
	KES_AUTO(message) Kestrace__FrameBody *body = NULL;
	KES_TRY(kes_note_frame_failure(problems, frame,
				       kes_frame_reader_unpack(&decoder->unpacker, frame, &body, err), err));
	if (!body && !kes_frame_may_be_late(frame))
		kes_data_decoder_note_hole(decoder);
	for (size_t i = 0; body && i < body->n_packets; i++)
		KES_TRY(kes_note_frame_failure(problems, frame, on_packet(decoder, body->packets[i], err),
					       err));
	return kes_note_frame_failure(problems, frame, kes_merge_flush_records(decoder->setup.merge, err),
				      err);
}

static bool lies_before(const struct kes_frame *frame, struct kes_session_span span)
{
	return frame->last_ns && frame->last_ns < span.from_ns;
}

/*
 * Later frames are skipped only once every record of the span has been returned: function_graph prints an
 * entry together with its exit.
 */
static bool lies_after(const struct kes_data_decoder *decoder, const struct kes_frame *frame,
		       struct kes_session_span span)
{
	return frame->first_ns > span.to_ns &&
	       decoder->limit > kes_facts_record_time(&decoder->setup.metadata->facts, span.to_ns);
}

/*
 * If the kernel lost nothing, pages that are not wanted are not even decompressed. Their checksum is still
 * tested.
 */
static bool pass_over_pages(struct kes_data_decoder *decoder, const struct kes_frame *frame)
{
	if (decoder->wants_events || !decoder->is_lossless || decoder->data_is_missing ||
	    frame->encoding > KES_FRAME_ZSTD || !kes_frame_body_is_intact(frame))
		return false;
	return decoder->passed_over.has_events = true;
}

static bool pass_over_samples(struct kes_data_decoder *decoder, const struct kes_frame *frame)
{
	struct kes_error ignored;
	struct kes_str body;
	return kes_frame_reader_expand(&decoder->unpacker, frame, &body, &ignored) == 0 &&
	       kes_samples_count(body, &decoder->passed_over.samples);
}

static bool is_wanted(const struct kes_data_decoder *decoder, const struct kes_frame *frame,
		      struct kes_session_span span)
{
	// A loss that no page reports is placed after the last record, so where there may be one the end is
	// read.
	const bool has_last_gap = decoder->setup.metadata->facts.buffers.count &&
				  (!decoder->is_lossless || decoder->data_is_missing);
	return !lies_before(frame, span) && (has_last_gap || !lies_after(decoder, frame, span));
}

static int take_data(struct kes_data_decoder *decoder, const struct kes_frame *frame, struct kes_error *err)
{
	decoder->wants_events = is_wanted(decoder, frame, decoder->setup.events);
	const bool is_passed_over = decoder->source.has_pages
					    ? pass_over_pages(decoder, frame)
					    : !is_wanted(decoder, frame, decoder->setup.samples) &&
						      pass_over_samples(decoder, frame);
	if (is_passed_over || (decoder->source.has_pages && !decoder->wants_events)) {
		const bool is_earlier = lies_before(frame, decoder->setup.samples);
		decoder->passed_over.has_earlier |= is_earlier;
		decoder->passed_over.has_later |= !is_earlier;
	}
	return is_passed_over ? 0 : decode(decoder, frame, err);
}

static void raise_limit(struct kes_data_decoder *decoder, uint64_t sequence)
{
	const struct kes_data_setup *setup = &decoder->setup;
	const uint64_t old_limit = decoder->limit;
	uint64_t limit_ns = INT64_MAX;
	for (size_t i = 0; i < decoder->sources.count; i++) {
		const struct kes_source_state *source = &setup->metadata->sources.at[i];
		if (source->end_sequence && source->end_sequence <= sequence)
			continue;
		if (source->has_data || decoder->sources.at[i].has_data)
			limit_ns = KES_MIN(limit_ns, decoder->sources.at[i].watermark_ns);
	}
	if (setup->merge->queued_bytes < QUEUE_SOFT_LIMIT)
		limit_ns -= KES_MIN(limit_ns, setup->slack_ns);
	if (setup->merge->queued_bytes >= QUEUE_HARD_LIMIT)
		decoder->limit = UINT64_MAX;
	else if (!limit_ns ||
		 __builtin_add_overflow(limit_ns, stamp_offset_ns(&setup->metadata->facts), &decoder->limit))
		decoder->limit = 0;
	else if (kes_data_decoder_is_held(decoder))
		// Until the session lists its sources, the old limit stands for no time.
		decoder->limit = KES_MIN(decoder->limit, KES_MAX(decoder->symbol_wait.limit,
								 old_limit < INT64_MAX / 2 ? old_limit : 0));
}

bool kes_data_decoder_is_held(const struct kes_data_decoder *decoder)
{
	return decoder->awaits_symbols && decoder->symbol_wait.has_record;
}

/* A record that no frame holds must not come out before those that already have. */
static uint64_t no_earlier_than_given(const struct kes_data_decoder *decoder, uint64_t time_ns)
{
	const struct kes_facts *facts = &decoder->setup.metadata->facts;
	const uint64_t given = decoder->setup.merge->last_time;
	return given ? KES_MAX(time_ns, given - (uint64_t)stamp_offset_ns(facts)) : time_ns;
}

/* Each suspend is a slice, so that every view shows it. */
static int add_suspends(struct kes_data_decoder *decoder, struct kes_error *err)
{
	const struct kes_facts *facts = &decoder->setup.metadata->facts;
	while (decoder->suspends_added < facts->suspends.count) {
		const struct kes_suspend *suspend = &facts->suspends.at[decoder->suspends_added++];
		const uint64_t end_ns = no_earlier_than_given(decoder, suspend->to_ns);
		struct kes_record record = { .type = KES_RECORD_SLICE,
					     .cpu = KES_NO_CPU,
					     .session_ns = end_ns,
					     .item = { .track = kes_str_of("SUSPEND"),
						       .text = kes_str_of("suspended"),
						       .duration_ns = end_ns - suspend->from_ns } };
		decoder->source = (struct kes_source_state){ .name = "device" };
		KES_TRY(add_record(decoder, &record, err));
		KES_TRY(kes_merge_flush_records(decoder->setup.merge, err));
	}
	return 0;
}

int kes_data_decoder_take(struct kes_data_decoder *decoder, const struct kes_frame *frame,
			  struct kes_error *err)
{
	struct kes_metadata *metadata = decoder->setup.metadata;
	const struct kes_source_state *source = kes_metadata_source(metadata, frame->source);
	if (!source || !KES_VEC_AT_GROWN(&decoder->sources, metadata->sources.count - 1))
		return kes_fail_memory(err);
	decoder->awaits_symbols = decoder->setup.waits_for_symbols && kes_symbols_are_due(metadata);
	if (frame->frame_class == KES_FRAME_DATA) {
		struct source_watermark *progress = &decoder->sources.at[source - metadata->sources.at];
		*progress = (struct source_watermark){ true,
						       KES_MAX(progress->watermark_ns, frame->watermark_ns) };
		decoder->source = *source;
		if (!decoder->setup.is_of_file || !kes_frame_may_be_late(frame))
			KES_TRY(take_data(decoder, frame, err));
	}
	raise_limit(decoder, frame->sequence);
	return add_suspends(decoder, err);
}

int kes_data_decoder_take_late(struct kes_data_decoder *decoder, const struct kes_frame *frame, bool is_last,
			       uint64_t *limit, struct kes_error *err)
{
	const struct kes_source_state *source = kes_metadata_source(decoder->setup.metadata, frame->source);
	if (!source)
		return kes_fail_memory(err);
	decoder->source = *source;
	// Source 0's own stream has the suspends.
	decoder->source.id = frame->source ? frame->source : OUTPUT_STREAM;
	KES_TRY(decode(decoder, frame, err));
	if (is_last && !frame->source)
		KES_TRY(kes_output_lines_end(&decoder->output, (struct kes_log_taker){ add_record, decoder },
					     err));
	// The first lines of a boot are older than the session's clock, and have the time 0 on it.
	const uint64_t last_ns = frame->source ? frame->last_ns : decoder->output.time_ns;
	*limit = last_ns ? last_ns + (uint64_t)stamp_offset_ns(&decoder->setup.metadata->facts) : 0;
	return kes_merge_flush_records(decoder->setup.merge, err);
}

static int add_console_line(void *context, struct kes_record *record, struct kes_error *err)
{
	const struct kes_data_decoder *decoder = context;
	KES_TRY(add_record(context, record, err));
	return kes_merge_flush_records(decoder->setup.merge, err);
}

int kes_data_decoder_add_console(struct kes_data_decoder *decoder, struct kes_error *err)
{
	decoder->source = (struct kes_source_state){ .id = CONSOLE_STREAM };
	return kes_console_lines_unpack(&decoder->setup.metadata->facts,
					(struct kes_log_taker){ add_console_line, decoder }, err);
}

void kes_data_decoder_note_hole(struct kes_data_decoder *decoder)
{
	const struct kes_merge *merge = decoder->setup.merge;
	decoder->data_is_missing = true;
	kes_user_stacks_note_hole(decoder->setup.user_stacks);
	for (size_t i = 0; decoder->setup.marks_damage && i < merge->streams.count; i++)
		merge->streams.at[i]->follows_hole = true;
}

uint64_t kes_data_decoder_limit(const struct kes_data_decoder *decoder)
{
	return decoder->limit;
}

int kes_data_decoder_end(struct kes_data_decoder *decoder, struct kes_error *err)
{
	struct kes_merge *merge = decoder->setup.merge;
	const struct kes_facts *facts = &decoder->setup.metadata->facts;
	const uint64_t end_ns = facts->end_ns;
	const uint64_t stamped_end = end_ns ? end_ns + (uint64_t)stamp_offset_ns(facts) : 0;
	decoder->source = decoder->stats;
	KES_TRY(add_missed_readings(decoder, end_ns, no_earlier_than_given(decoder, end_ns), err));
	KES_TRY(kes_merge_flush_records(merge, err));
	for (size_t i = 0; i < merge->streams.count; i++) {
		// In a damaged capture, the losses that no page shows were in the pages that are gone.
		if (!decoder->data_is_missing)
			KES_TRY(kes_merge_end_stream(merge, merge->streams.at[i], stamped_end, err));
		KES_TRY(kes_merge_wake(merge, merge->streams.at[i], err));
	}
	return 0;
}

const struct kes_passed_over *kes_data_decoder_passed_over(const struct kes_data_decoder *decoder)
{
	return &decoder->passed_over;
}
