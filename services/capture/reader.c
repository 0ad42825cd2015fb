#include "capture/reader.h"

#include "base/scale.h"
#include "capture/audit.h"
#include "capture/calls.h"
#include "capture/copies.h"
#include "capture/intake.h"
#include "capture/io/syscalls.h"
#include "capture/kes/symbol_wait.h"

enum {
	RECORDS_PER_PROGRESS = 4096,
	// A timestamp is printed to the microsecond.
	PRINTED_PRECISION_NS = 1000,
};

struct kes_reader {
	struct kes_capture *capture;
	struct kes_metadata *metadata;
	struct kes_reader_options options;
	// A file's reader has copies of what reading adds to. A live capture has only this reader, and shares
	// its own.
	struct kes_problems *problems, own_problems;
	struct kes_tasks *tasks, own_tasks;

	struct kes_merge merge;
	struct kes_intake intake;
	bool is_audited;
	bool has_set_limit;  // see kes_reader_set_limit()
	uint64_t set_limit;

	struct kes_record record;
	struct kes_calls calls;
	struct kes_user_stacks user_stacks;
	struct kes_syscalls *syscalls;  // null unless the session has them
	struct kes_breaks breaks;
	struct kes_copies copies;
	struct kes_counts counts;
	struct kes_counts wanted_counts;  // not used if all times are wanted
	size_t losses_passed;
	uint64_t lost_at;  // the end of the last gap
};

static int start(struct kes_reader *reader, struct kes_error *err)
{
	struct kes_metadata *metadata = reader->metadata;
	const struct kes_capture_storage storage = kes_capture_storage(reader->capture);
	if (storage.fd >= 0) {
		reader->problems = &reader->own_problems;
		kes_problems_add_all(reader->problems, &metadata->problems);
	}
	if (storage.fd >= 0 && !metadata->tasks.are_exact) {
		reader->tasks = &reader->own_tasks;
		KES_TRY(kes_tasks_copy(reader->tasks, &metadata->tasks, err));
	}
	KES_TRY(kes_syscalls_new(metadata, &reader->syscalls, err));
	reader->intake = (struct kes_intake){ .metadata = metadata,
					      .options = &reader->options,
					      .problems = reader->problems,
					      .merge = &reader->merge,
					      .user_stacks = &reader->user_stacks };
	return kes_intake_open(&reader->intake, storage, err);
}

int kes_reader_open(struct kes_capture *capture, const struct kes_reader_options *options,
		    struct kes_reader **out, struct kes_error *err)
{
	KES_AUTO(reader) struct kes_reader *reader = calloc(1, sizeof(*reader));
	if (!reader)
		return kes_fail_memory(err);
	reader->capture = capture;
	reader->metadata = kes_capture_metadata(capture);
	reader->options = options ? *options : KES_READER_OPTIONS_INIT;
	reader->problems = &reader->metadata->problems;
	reader->tasks = &reader->metadata->tasks;
	reader->calls.overrides_threshold = reader->options.overrides_threshold;
	reader->calls.slower_than_ns = reader->options.slower_than_ns;
	reader->lost_at = reader->options.no_loss_since;
	reader->counts = reader->wanted_counts = KES_COUNTS_INIT;
	KES_TRY(start(reader, err));
	*out = KES_TAKE(reader);
	return 0;
}

void kes_reader_free(struct kes_reader *reader)
{
	kes_intake_free(&reader->intake);
	kes_merge_free(&reader->merge);
	kes_calls_free(&reader->calls);
	kes_user_stacks_free(&reader->user_stacks);
	if (reader->syscalls)
		kes_syscalls_free(reader->syscalls);
	kes_copies_free(&reader->copies);
	kes_counts_free(&reader->counts);
	kes_counts_free(&reader->wanted_counts);
	kes_problems_free(&reader->own_problems);
	kes_tasks_free(&reader->own_tasks);
	free(reader);
}

int kes_reader_feed(struct kes_reader *reader, const struct kes_frame *frame, struct kes_error *err)
{
	KES_TRY(kes_intake_feed(&reader->intake, frame, err));
	if (frame->frame_class == KES_FRAME_STATE && !reader->syscalls)
		KES_TRY(kes_syscalls_new(reader->metadata, &reader->syscalls, err));
	return 0;
}

int kes_reader_end_feed(struct kes_reader *reader, struct kes_error *err)
{
	return kes_intake_end_feed(&reader->intake, err);
}

static inline uint64_t time_of_stamp(const struct kes_facts *facts, uint64_t stamp)
{
	if (facts->time_scale.multiplier)
		stamp = kes_scale(stamp, facts->time_scale.multiplier, facts->time_scale.shift);
	return stamp + (uint64_t)facts->time_scale.offset;
}

static int decode(struct kes_reader *reader, const struct kes_stream *stream,
		  const struct kes_merge_item *item, struct kes_record *record, struct kes_error *err)
{
	if (item->whole) {
		*record = *item->whole;
		record->stream = stream->index;
		return 0;
	}
	const struct kes_facts *facts = &reader->metadata->facts;
	// One by one, because clearing the whole struct first takes as long as the rest of this function.
	record->time = time_of_stamp(facts, item->time);
	record->session_ns = kes_facts_session_ns(facts, record->time);
	record->cpu = stream->cpu;
	record->buffer = stream->buffer;
	record->stream = stream->index;
	record->is_copy = false;
	if (item->is_gap) {
		record->type = KES_RECORD_GAP;
		record->pid = 0;
		record->kind = NULL;
		record->gap = item->gap;
		return 0;
	}
	struct kes_kind *kind;
	KES_TRY(kes_kinds_find(&reader->metadata->kinds, &item->raw, record->session_ns, &kind, err));
	record->type = KES_RECORD_EVENT;
	record->pid = (uint32_t)kes_field_value(kind->format->pid, &item->raw);
	record->kind = kind;
	record->event = (struct kes_event){ .kind = kind, .raw = item->raw, .ordinal = item->ordinal };
	return 0;
}

static int observe_names(struct kes_reader *reader, const struct kes_record *record, struct kes_error *err)
{
	const struct kes_kind *kind = record->kind;
	for (size_t i = 0; i < KES_COUNT(kind->names) && kind->names[i].pid; i++) {
		const uint32_t pid = (uint32_t)kes_field_value(kind->names[i].pid, &record->event.raw);
		struct kes_str name;
		if (kes_field_bytes(kind->names[i].name, &record->event.raw, &name))
			KES_TRY(kes_tasks_observe(reader->tasks, pid, record->session_ns, name, err));
	}
	return 0;
}

static void audit(struct kes_reader *reader)
{
	const struct kes_facts *facts = &reader->metadata->facts;
	const struct kes_passed_over passed_over = kes_intake_passed_over(&reader->intake);
	const uint64_t end = facts->end_ns ? kes_facts_record_time(facts, facts->end_ns) : 0;
	reader->is_audited = true;
	reader->counts.totals.samples += passed_over.samples.all;
	reader->counts.totals.not_unwound += passed_over.samples.not_unwound;
	kes_audit_streams(&reader->merge, facts->session && !passed_over.has_events, reader->problems);
	kes_audit_kinds(&reader->counts, &reader->metadata->kinds, &reader->problems->warnings);
	kes_calls_audit(&reader->calls, kes_reader_no_loss_since(reader),
			KES_MAX(reader->counts.totals.last_time, end), &reader->problems->warnings);
	kes_audit_counts(&reader->counts, &reader->problems->warnings);
}

/* Takes the losses that have begun by @time, of those that an exported trace.dat lists. */
static void pass_noted_losses(struct kes_reader *reader, uint64_t time)
{
	const struct kes_dat_coverage *dat = &reader->metadata->facts.dat_coverage;
	for (; reader->losses_passed < dat->losses.count; reader->losses_passed++) {
		const struct kes_loss_span *loss = &dat->losses.at[reader->losses_passed];
		if (loss->from > time)
			break;
		reader->lost_at = KES_MAX(reader->lost_at, loss->to);
	}
}

static int give_user_stack(struct kes_reader *reader, struct kes_record *record, struct kes_error *err)
{
	const bool is_exempt =
		record->kind && record->kind->has_user_stacks &&
		(!record->pid || strcmp(kes_tasks_find(reader->tasks, record->pid, record->session_ns)->name,
					KES_AGENT_COMM) == 0);
	reader->user_stacks.arch = reader->metadata->resolver.arch;
	return kes_user_stacks_take(&reader->user_stacks, record, is_exempt, err);
}

static uint64_t limit_of(const struct kes_reader *reader)
{
	return reader->has_set_limit ? reader->set_limit : kes_intake_limit(&reader->intake);
}

/* For when the merge gives no more. */
static bool is_at_end(const struct kes_reader *reader)
{
	return reader->intake.has_all && !reader->merge.heap.count;
}

static int next_merged(struct kes_reader *reader, struct kes_error *err)
{
	struct kes_record *record = &reader->record;
	struct kes_merge_item item;
	struct kes_stream *stream;
	int result;
	while ((result = kes_merge_next(&reader->merge, limit_of(reader), &item, &stream, err)) == 0) {
		const int has_read = kes_intake_read_more(&reader->intake, err);
		if (has_read > 0)
			continue;
		if (!has_read && is_at_end(reader) && !reader->is_audited && !reader->intake.is_partial)
			audit(reader);
		return has_read;
	}
	KES_TRY(result);
	KES_TRY(decode(reader, stream, &item, record, err));
	record->is_untimed =
		kes_breaks_take(&reader->breaks, &reader->metadata->facts, record, stream->read_time);
	if (kes_record_is_gap(record))
		record->gap.from = KES_MIN(stream->read_time, record->time);
	// The device may stamp a gap in the samples while earlier ones still wait in its buffer.
	if (record->type != KES_RECORD_SAMPLE_GAP && !(record->kind && record->kind->is_exported_text))
		stream->read_time = record->time;
	return 1;
}

/* The next record as it was stored, before calls are paired. */
static int next_stored(struct kes_reader *reader, struct kes_error *err)
{
	struct kes_record *record = &reader->record;
	do {
		const int result = next_merged(reader, err);
		if (result <= 0)
			return result;
	} while (kes_agent_calls_has(&reader->metadata->agent_calls, reader->tasks, record));
	if (record->type == KES_RECORD_GAP)
		reader->lost_at = KES_MAX(record->time, reader->lost_at);
	if (reader->metadata->facts.has_user_stacks && kes_record_is_ftrace(record))
		KES_TRY(give_user_stack(reader, record, err));
	if (record->type != KES_RECORD_EVENT)
		return 1;
	if (reader->intake.dat)
		pass_noted_losses(reader, record->time);
	if (reader->intake.dat && reader->metadata->facts.buffers.count > 1)
		KES_TRY(kes_copies_take(&reader->copies, record, err));
	if (reader->intake.dat && reader->counts.totals.events % RECORDS_PER_PROGRESS == 0)
		KES_TRY(kes_intake_tell_progress(&reader->intake,
						 kes_dat_pages_bytes_read(reader->intake.dat), err));
	if (!reader->tasks->are_exact)
		KES_TRY(observe_names(reader, record, err));
	return 1;
}

static bool wants_all_times(const struct kes_reader *reader)
{
	return !reader->options.from && reader->options.to == UINT64_MAX;
}

static int count(struct kes_reader *reader, const struct kes_record *record, struct kes_error *err)
{
	const bool counts_as_wanted = !wants_all_times(reader) &&
				      kes_record_is_within(record, reader->options.from, reader->options.to);
	return kes_counts_add(&reader->counts, record) &&
			       (!counts_as_wanted || kes_counts_add(&reader->wanted_counts, record))
		       ? 0
		       : kes_fail_memory(err);
}

/* A call that is too quick to come out counts all the same, and so does its stack. */
static int count_quick_call(struct kes_reader *reader, struct kes_error *err)
{
	struct kes_record record = reader->record;
	record.kind = reader->calls.done.shown;
	KES_TRY(count(reader, &record, err));
	record.kind = reader->calls.done.stack_kind;
	return record.kind ? count(reader, &record, err) : 0;
}

/* Since when every event of a thread has been seen, as far as the capture tells. */
static uint64_t whole_since(const struct kes_reader *reader, uint32_t pid)
{
	return KES_MAX(kes_reader_no_loss_since(reader),
		       reader->metadata->moves.are_complete ? kes_reader_no_move_since(reader, pid) : 0);
}

static int next_with_probes(struct kes_reader *reader, struct kes_error *err)
{
	struct kes_calls *calls = &reader->calls;
	calls->probe_stacks.arch = reader->metadata->resolver.arch;
	int result = kes_calls_give_stack(calls, &reader->record);
	while (!result && (result = next_stored(reader, err)) > 0) {
		const uint64_t paired = calls->paired;
		result = kes_calls_take(calls, &reader->record, whole_since(reader, reader->record.pid), err);
		if (!result && calls->paired > paired)
			KES_TRY(count_quick_call(reader, err));
	}
	return result;
}

int kes_reader_next(struct kes_reader *reader, const struct kes_record **record, struct kes_error *err)
{
	const int result =
		reader->metadata->has_probes ? next_with_probes(reader, err) : next_stored(reader, err);
	*record = &reader->record;
	if (result > 0)
		KES_TRY(count(reader, &reader->record, err));
	if (!result && is_at_end(reader) && reader->syscalls)
		return kes_syscalls_end(reader->syscalls, kes_reader_no_loss_since(reader), err);
	if (result <= 0 || reader->record.type != KES_RECORD_EVENT)
		return result;
	if (reader->syscalls)
		KES_TRY(kes_syscalls_take(reader->syscalls, &reader->record,
					  whole_since(reader, reader->record.pid),
					  kes_reader_no_loss_since(reader), err));
	// A probe's stack has the probed instruction among its return addresses.
	struct kes_event *event = &reader->record.event;
	struct kes_stream *stream = reader->merge.streams.at[reader->record.stream];
	event->probe_address = event->kind->role == KES_ROLE_KERNEL_STACK ? stream->probe_address : 0;
	stream->probe_address =
		event->kind->probe_ip ? kes_field_value(event->kind->probe_ip, &event->raw) : 0;
	return result;
}

int kes_reader_skip(struct kes_reader *reader, struct kes_error *err)
{
	const struct kes_record *record;
	int result;
	while ((result = kes_reader_next(reader, &record, err)) > 0)
		;
	return result;
}

bool kes_reader_peek(struct kes_reader *reader, const struct kes_record *record, struct kes_record *next)
{
	const struct kes_stream *stream = reader->merge.streams.at[record->stream];
	struct kes_error ignored;
	return stream->has_head && decode(reader, stream, &stream->head, next, &ignored) == 0 &&
	       next->type == KES_RECORD_EVENT;
}

uint64_t kes_reader_no_loss_since(const struct kes_reader *reader)
{
	return reader->merge.losses_ahead ? UINT64_MAX : KES_MAX(reader->lost_at, reader->breaks.last.to);
}

uint64_t kes_reader_no_move_since(const struct kes_reader *reader, uint32_t pid)
{
	const struct kes_metadata *metadata = reader->metadata;
	if (!metadata->moves.are_complete)
		return UINT64_MAX;
	const uint64_t since_ns = kes_moves_none_since(&metadata->moves, pid, reader->record.session_ns);
	return since_ns ? kes_facts_record_time(&metadata->facts, since_ns) : 0;
}

const struct kes_syscall *kes_reader_call_in(const struct kes_reader *reader, uint32_t pid)
{
	const struct kes_syscall *call =
		reader->syscalls ? kes_syscalls_open_in(reader->syscalls, pid) : NULL;
	return call && whole_since(reader, pid) <= call->from ? call : NULL;
}

const struct kes_syscall *kes_reader_next_open_call(const struct kes_reader *reader, size_t *position)
{
	// A damaged capture may lack any exit.
	if (!reader->syscalls || reader->problems->damage.count)
		return NULL;
	const struct kes_syscall *call;
	while ((call = kes_syscalls_next_open(reader->syscalls, position)) &&
	       whole_since(reader, call->pid) > call->from)
		;
	return call;
}

struct kes_file kes_reader_file(const struct kes_reader *reader, uint32_t file)
{
	return kes_syscalls_file(reader->syscalls, file);
}

const struct kes_breaks *kes_reader_breaks(const struct kes_reader *reader)
{
	return &reader->breaks;
}

struct kes_capture *kes_reader_capture(const struct kes_reader *reader)
{
	return reader->capture;
}

struct kes_tasks *kes_reader_tasks(struct kes_reader *reader)
{
	return reader->tasks;
}

const struct kes_problems *kes_reader_problems(const struct kes_reader *reader)
{
	return reader->problems;
}

static void set_times(const struct kes_facts *facts, uint64_t first, uint64_t last, struct kes_totals *totals)
{
	totals->first_time = KES_MIN(first, last);
	totals->last_time = last;
	totals->duration_ns = facts->clock_counts_ticks ? 0 : last - totals->first_time;
}

struct kes_totals kes_reader_totals(const struct kes_reader *reader)
{
	const struct kes_facts *facts = &reader->metadata->facts;
	struct kes_totals totals = reader->counts.totals;
	const bool has_span = facts->started_ns && facts->end_ns >= facts->started_ns;
	set_times(facts,
		  KES_MIN(totals.first_time,
			  has_span ? kes_facts_record_time(facts, facts->started_ns) : UINT64_MAX),
		  KES_MAX(totals.last_time, has_span ? kes_facts_record_time(facts, facts->end_ns) : 0),
		  &totals);
	totals.calls = reader->calls.paired;
	totals.slow_calls = reader->calls.shown;
	totals.slowest_call_ns = reader->calls.slowest_ns;
	// The kernel's own totals are exact where the gaps' sizes are not.
	totals.lost = facts->dat_coverage.unplaced_lost;
	totals.lost_is_exact = true;
	uint64_t uncounted_gaps = 0;
	for (size_t i = 0; i < reader->merge.streams.count; i++) {
		const struct kes_stream *stream = reader->merge.streams.at[i];
		totals.lost += kes_stream_lost(stream);
		uncounted_gaps += stream->uncounted_losses;
		totals.lost_is_exact &=
			(stream->has_totals && stream->total_lost && !stream->has_uncounted_gaps) ||
			(!stream->uncounted_losses && !stream->approximate_losses);
	}
	totals.lost_is_exact |=
		facts->dat_coverage.unplaced_lost && uncounted_gaps == facts->dat_coverage.unplaced_gaps;
	return totals;
}

struct kes_totals kes_reader_wanted_totals(const struct kes_reader *reader)
{
	const struct kes_totals all = kes_reader_totals(reader);
	if (wants_all_times(reader))
		return all;
	const struct kes_passed_over passed_over = kes_intake_passed_over(&reader->intake);
	const uint64_t from = reader->options.from, to = reader->options.to;
	struct kes_totals totals = reader->wanted_counts.totals;
	if (totals.gaps == all.gaps && !passed_over.has_events) {
		totals.lost = all.lost;
		totals.lost_is_exact = all.lost_is_exact;
	}
	// A live session is known to have run at times that have no record.
	const bool has_earlier = passed_over.has_earlier || (from && kes_reader_is_live(reader));
	const bool has_later = passed_over.has_later || to <= reader->intake.complete_until;
	set_times(&reader->metadata->facts, has_earlier ? from : KES_MAX(from, all.first_time),
		  has_later ? to : KES_MIN(to, all.last_time), &totals);
	return totals;
}

uint64_t kes_reader_expected_end(const struct kes_reader *reader)
{
	const struct kes_facts *facts = &reader->metadata->facts;
	const uint64_t end_ns = facts->end_ns ? facts->end_ns : reader->metadata->last_data_ns;
	if (reader->intake.dat && !facts->end_ns) {
		const uint64_t stamp = kes_dat_pages_last_stamp(reader->intake.dat);
		return stamp ? time_of_stamp(facts, stamp) : 0;
	}
	return end_ns ? kes_facts_record_time(facts, end_ns) : 0;
}

uint64_t kes_reader_count_of(const struct kes_reader *reader, const struct kes_kind *kind)
{
	return kes_counts_of(&reader->counts, kind);
}

int kes_capture_totals(struct kes_capture *capture, struct kes_totals *out, struct kes_error *err)
{
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_TRY(kes_reader_open(capture, NULL, &reader, err));
	KES_TRY(kes_reader_skip(reader, err));
	*out = kes_reader_totals(reader);
	return 0;
}

int kes_capture_check_from(struct kes_capture *capture, uint64_t from, struct kes_error *err)
{
	const struct kes_facts *facts = kes_capture_facts(capture);
	uint64_t start = facts->started_ns ? kes_facts_record_time(facts, facts->started_ns) : UINT64_MAX;
	if (!from || from >= start || facts->clock_counts_ticks)
		return 0;
	// A boot's events and a log's lines can be earlier than the session.
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	const struct kes_record *record;
	KES_TRY(kes_reader_open(capture, NULL, &reader, err));
	const int has_record = kes_reader_next(reader, &record, err);
	KES_TRY(has_record);
	start = KES_MIN(start, has_record ? record->time : UINT64_MAX);
	if (start != UINT64_MAX && start - KES_MIN(from, start) > PRINTED_PRECISION_NS)
		kes_notes_add(&kes_capture_metadata(capture)->problems.warnings,
			      "--from leaves nothing out, for the timestamps begin at %.6f. It takes one as "
			      "`report` "
			      "prints it: %g s after that start is %.6f",
			      (double)start / 1e9, (double)from / 1e9, ((double)start + (double)from) / 1e9);
	return 0;
}

bool kes_reader_stream(const struct kes_reader *reader, size_t index, struct kes_stream_totals *out)
{
	if (index >= reader->merge.streams.count)
		return false;
	const struct kes_stream *stream = reader->merge.streams.at[index];
	*out = (struct kes_stream_totals){ kes_facts_buffer(&reader->metadata->facts, stream->buffer),
					   stream->cpu, kes_counts_of_stream(&reader->counts, index),
					   kes_stream_lost(stream) };
	return true;
}

bool kes_reader_has_begun(const struct kes_reader *reader)
{
	return reader->intake.limit != 0;
}

bool kes_reader_has_all(const struct kes_reader *reader)
{
	return reader->intake.has_all;
}

bool kes_reader_lacks_symbols(const struct kes_reader *reader)
{
	return !reader->intake.has_all && kes_symbols_are_due(reader->metadata);
}

bool kes_reader_is_held(const struct kes_reader *reader)
{
	return !reader->intake.has_all && kes_data_decoder_is_held(reader->intake.data);
}

bool kes_reader_is_live(const struct kes_reader *reader)
{
	return !reader->metadata->facts.file_kind;
}

uint64_t kes_reader_complete_until(const struct kes_reader *reader)
{
	return reader->intake.complete_until;
}

uint64_t kes_reader_next_time(const struct kes_reader *reader)
{
	const uint64_t offset = (uint64_t)reader->metadata->facts.time_scale.offset;
	return reader->merge.heap.count ? reader->merge.heap.at[0]->head.time + offset : UINT64_MAX;
}

void kes_reader_set_limit(struct kes_reader *reader, uint64_t time)
{
	const uint64_t offset = (uint64_t)reader->metadata->facts.time_scale.offset;
	reader->has_set_limit = true;
	reader->set_limit = time == UINT64_MAX ? time : time - offset;
}

void kes_reader_want_times(struct kes_reader *reader, uint64_t from, uint64_t to)
{
	if (from != reader->options.from) {
		kes_counts_free(&reader->wanted_counts);
		reader->wanted_counts = KES_COUNTS_INIT;
	}
	reader->options.from = from;
	reader->options.to = to;
}

size_t kes_reader_backlog_bytes(const struct kes_reader *reader)
{
	return reader->merge.queued_bytes;
}
