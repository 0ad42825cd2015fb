#include "capture/intake.h"

#include "base/clock.h"
#include "capture/kes/state.h"
#include "capture/probe_site.h"

/* Gives each CPU buffer of the metadata a stream, with the kernel's totals. */
static int add_streams(struct kes_intake *intake, struct kes_error *err)
{
	for (size_t i = 0; i < intake->metadata->cpu_buffers.count; i++) {
		const struct kes_cpu_buffer *counted = &intake->metadata->cpu_buffers.at[i];
		const struct kes_page_layout *layout;
		struct kes_stream *stream;
		KES_TRY(kes_metadata_page_layout(intake->metadata, counted->buffer, &layout, err));
		KES_TRY(kes_merge_stream(intake->merge, counted->buffer, counted->cpu, layout, &stream, err));
		stream->has_totals = counted->has_totals;
		stream->has_uncounted_gaps = counted->has_uncounted_gaps;
		stream->total_lost = counted->total_lost;
		stream->total_read = counted->total_read;
	}
	return 0;
}

/* The frames' times are on the session's clock. Any other may drift or step against it. */
static bool frame_times_fit_events(const struct kes_facts *facts)
{
	const struct kes_str clock = kes_str_of(facts->clock);
	return !facts->clock_offset_ns && (kes_str_is(clock, "boot") || kes_str_starts(clock, "mono"));
}

/*
 * Which frames a seek may pass over. Any earlier event may matter if it can be the entry of a call, open a
 * file, or be the only one to show a task's name. A stack needs the event before it, and an event its user
 * stack, so with those a seek starts a little early.
 */
static void choose_spans(const struct kes_intake *intake, struct kes_data_setup *setup)
{
	const struct kes_metadata *metadata = intake->metadata;
	const struct kes_reader_options *options = intake->options;
	const Kestrace__FtraceConfig *config = kes_facts_ftrace_config(&metadata->facts);
	bool has_calls = false, has_stacks = metadata->facts.has_user_stacks;
	for (size_t i = 0; i < metadata->kinds.all.count; i++) {
		const struct kes_kind *kind = metadata->kinds.all.at[i];
		has_calls |= kind->fetched_for && kind->fetched_for->is_latency;
		has_stacks |= kind->role == KES_ROLE_PROBE;
	}
	setup->events = setup->samples = (struct kes_session_span){ 0, UINT64_MAX };
	if (options->never_seeks || has_calls || metadata->facts.clock_offset_ns)
		return;
	setup->samples = (struct kes_session_span){ options->from, options->to };
	if (!options->wants_all_events && !(config && (config->io || config->locks)) &&
	    metadata->tasks.are_exact && frame_times_fit_events(&metadata->facts))
		setup->events = (struct kes_session_span){
			options->from -
				KES_MIN(options->from, has_stacks ? (uint64_t)KES_USER_STACK_LAG_NS : 0),
			options->to
		};
}

static int open_frames(struct kes_intake *intake, int fd, struct kes_error *err)
{
	const struct kes_reader_options *options = intake->options;
	struct kes_data_setup setup = { .metadata = intake->metadata,
					.merge = intake->merge,
					.user_stacks = intake->user_stacks,
					.problems = intake->problems,
					.slack_ns =
						fd >= 0 && !intake->metadata->is_growing ? KES_NS_PER_S : 0,
					.is_of_file = fd >= 0,
					.marks_damage = options->marks_damage,
					.waits_for_symbols = options->waits_for_symbols,
					.on_output = options->on_output,
					.context = options->context };
	choose_spans(intake, &setup);
	intake->file = (struct kes_frame_file){ .fd = fd,
						.size = intake->metadata->facts.whole_bytes,
						.offset = KES_CAPTURE_HEADER_SIZE };
	intake->data = kes_data_decoder_new(&setup);
	if (!intake->data)
		return kes_fail_memory(err);
	if (fd < 0)
		return 0;
	if (options->wants_only_logs) {
		intake->has_all = intake->is_partial = true;
		intake->limit = UINT64_MAX;
	}
	KES_TRY(kes_late_frames_open(&intake->late, intake->metadata, &intake->file, err));
	return kes_data_decoder_add_console(intake->data, err);
}

int kes_intake_open(struct kes_intake *intake, struct kes_capture_storage storage, struct kes_error *err)
{
	KES_TRY(add_streams(intake, err));
	if (!storage.dat)
		return open_frames(intake, storage.fd, err);
	if (storage.frames_fd >= 0) {
		KES_TRY(open_frames(intake, storage.frames_fd, err));
	} else {
		intake->has_all = true;
		intake->limit = UINT64_MAX;
	}
	return kes_dat_pages_open(storage.dat, storage.fd, intake->merge, &intake->problems->damage,
				  &intake->dat, err);
}

void kes_intake_free(struct kes_intake *intake)
{
	if (intake->dat)
		kes_dat_pages_free(intake->dat);
	if (intake->data)
		kes_data_decoder_free(intake->data);
	kes_auto_frame_file(&intake->file);
	kes_late_frames_free(&intake->late);
	kes_frame_reader_free(&intake->live_unpacker);
}

static int take_frame(struct kes_intake *intake, const struct kes_frame *frame, struct kes_error *err)
{
	KES_TRY(kes_data_decoder_take(intake->data, frame, err));
	intake->limit = kes_data_decoder_limit(intake->data);
	return 0;
}

static int end_frames(struct kes_intake *intake, struct kes_error *err)
{
	intake->has_all = true;
	if (intake->metadata->is_growing) {
		intake->is_partial = true;
		return 0;
	}
	intake->limit = UINT64_MAX;
	return kes_data_decoder_end(intake->data, err);
}

int kes_intake_tell_progress(const struct kes_intake *intake, uint64_t bytes, struct kes_error *err)
{
	if (intake->options->on_progress)
		intake->options->on_progress(intake->options->context, bytes);
	const _Atomic bool *is_stopped = intake->options->is_stopped;
	return is_stopped && *is_stopped ? kes_fail(err, -ECANCELED, "reading was stopped") : 0;
}

static int read_frame(struct kes_intake *intake, struct kes_error *err)
{
	struct kes_frame frame;
	const int found = kes_frame_file_next(&intake->file, KES_FRAME_DATA, &frame, err);
	if (found <= 0)
		return found < 0 ? found : end_frames(intake, err);
	KES_TRY(kes_intake_tell_progress(intake, intake->file.offset, err));
	if (frame.sequence != intake->sequence + 1)
		kes_data_decoder_note_hole(intake->data);
	intake->sequence = frame.sequence;
	return take_frame(intake, &frame, err);
}

int kes_intake_read_more(struct kes_intake *intake, struct kes_error *err)
{
	if (kes_late_frames_limit(&intake->late) < intake->limit)
		KES_TRY(kes_late_frames_read(&intake->late, intake->data, err));
	else if (intake->has_all || intake->file.fd < 0)
		return 0;
	else
		KES_TRY(read_frame(intake, err));
	return 1;
}

/* The limit stands for no time once every source has ended, or the order has been given up. */
static void note_completeness(struct kes_intake *intake, const struct kes_frame *frame)
{
	const struct kes_facts *facts = &intake->metadata->facts;
	const uint64_t no_time = INT64_MAX / 2;
	uint64_t time = 0;
	if (intake->limit && intake->limit < no_time)
		time = intake->limit + (uint64_t)facts->time_scale.offset;
	else if (intake->limit && frame->frame_class == KES_FRAME_DATA && frame->watermark_ns < no_time)
		time = kes_facts_record_time(facts, frame->watermark_ns);
	intake->complete_until = KES_MAX(intake->complete_until, time);
}

int kes_intake_feed(struct kes_intake *intake, const struct kes_frame *frame, struct kes_error *err)
{
	struct kes_facts *facts = &intake->metadata->facts;
	facts->file_bytes = KES_MAX(facts->file_bytes, (uint64_t)KES_CAPTURE_HEADER_SIZE) +
			    KES_FRAME_HEADER_SIZE + frame->body_size;
	if (frame->frame_class == KES_FRAME_STATE) {
		KES_TRY(kes_state_apply(intake->metadata, &intake->live_unpacker, frame, err));
		KES_TRY(add_streams(intake, err));
	}
	KES_TRY(take_frame(intake, frame, err));
	note_completeness(intake, frame);
	return 0;
}

int kes_intake_end_feed(struct kes_intake *intake, struct kes_error *err)
{
	kes_state_end(intake->metadata);
	return end_frames(intake, err);
}

struct kes_passed_over kes_intake_passed_over(const struct kes_intake *intake)
{
	return intake->data ? *kes_data_decoder_passed_over(intake->data) : (struct kes_passed_over){ 0 };
}
