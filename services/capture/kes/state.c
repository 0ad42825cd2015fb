#include "capture/kes/state.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/protobuf.h"
#include "capture/kes/frame_file.h"
#include "capture/kes/frame_notes.h"
#include "capture/kes/last_boot.h"
#include "capture/kes/round_trips.h"
#include "capture/kes/samples.h"
#include "capture/kes/symbol_wait.h"
#include "capture/kes/task_names.h"
#include "capture/merge.h"
#include "capture/probe_kind.h"

enum {
	BUFFERS_MAX = 256
};

/* Makes the kinds that a source may write, so that a filter can name them before any record is read. */
static int declare_kinds(struct kes_kinds *kinds, const struct kes_source_state *source,
			 struct kes_error *err)
{
	static const struct {
		const char *source;
		enum kes_record_type first, last;
	} rows[] = { { "cpu", KES_RECORD_SAMPLE, KES_RECORD_SAMPLE_GAP },
		     { "faults", KES_RECORD_FAULT, KES_RECORD_FAULT_GAP },
		     { "heap", KES_RECORD_COUNTER, KES_RECORD_HEAP_TOTAL },
		     { "stats", KES_RECORD_COUNTER, KES_RECORD_READING_GAP },
		     { "logs", KES_RECORD_LOG, KES_RECORD_LOG_GAP },
		     { "recover", KES_RECORD_LOG, KES_RECORD_LOG },
		     { NULL, KES_RECORD_COUNTER, KES_RECORD_INSTANT } };
	if (strcmp(source->name, "ftrace") == 0 || strcmp(source->name, "kallsyms") == 0)
		return 0;
	size_t row = 0;
	while (rows[row].source && strcmp(rows[row].source, source->name) != 0)
		row++;
	struct kes_kind *kind;
	for (enum kes_record_type type = rows[row].first; type <= rows[row].last; type++)
		KES_TRY(kes_kinds_of_source(kinds, source->id, source->name, type, &kind, err));
	return 0;
}

static int declare_log_kinds(struct kes_kinds *kinds, struct kes_error *err)
{
	return declare_kinds(kinds, &(struct kes_source_state){ .name = "logs" }, err);
}

static int on_begin(struct kes_metadata *metadata, Kestrace__Packet *packet, struct kes_error *err)
{
	if (metadata->facts.session)
		return 0;
	const Kestrace__SessionBegin *begin = metadata->facts.session = KES_TAKE(packet->session_begin);
	packet->kind_case = KESTRACE__PACKET__KIND__NOT_SET;
	struct kes_resolver *resolver = &metadata->resolver;
	const struct kes_str machine = kes_str_of(begin->device ? begin->device->machine : NULL);
	resolver->files.release = begin->device ? begin->device->kernel_release : NULL;
	metadata->facts.linux_version = kes_linux_version(kes_str_of(resolver->files.release));
	resolver->arch = kes_arch_of_uname(machine);
	// A buffer of the kernel's events says so itself, but a session need not have one.
	if (begin->config && kes_str_is(kes_str_of(begin->config->clock), "tai") && begin->clocks &&
	    begin->clocks->has_tai_ns)
		metadata->facts.clock_offset_ns =
			(int64_t)(begin->clocks->tai_ns - begin->clocks->session_ns);
	for (size_t i = 0; i < begin->n_sources; i++) {
		struct kes_source_state *source = kes_metadata_source(metadata, begin->sources[i]->id);
		if (!source)
			return kes_fail_memory(err);
		kes_str_copy(source->name, sizeof(source->name), kes_str_of(begin->sources[i]->name));
		source->has_data = begin->sources[i]->has_data;
		metadata->has_faults_source |= strcmp(source->name, "faults") == 0;
		KES_TRY(declare_kinds(&metadata->kinds, source, err));
	}
	KES_TRY(kes_facts_take_labels(&metadata->facts, err));
	return begin->config && begin->config->command ? declare_log_kinds(&metadata->kinds, err) : 0;
}

static void on_end(struct kes_facts *facts, const Kestrace__SessionEnd *end)
{
	facts->has_ended = true;
	facts->end_ns = end->time_ns;
	facts->started_ns = KES_MAX(end->started_ns, facts->excerpt.whole_since_ns);
	// All of such an excerpt came with the last drain, so only its events tell where it starts.
	if (facts->excerpt.whole_since_ns >= facts->end_ns)
		facts->started_ns = 0;
	// A rotated file may be given one that belongs to the next.
	while (facts->suspends.count && facts->end_ns &&
	       facts->suspends.at[facts->suspends.count - 1].from_ns > facts->end_ns)
		facts->suspends.count--;
	kes_str_copy(facts->end_reason, sizeof(facts->end_reason), kes_str_of(end->reason));
	kes_last_boot_apply_end(facts);
}

static void on_command_end(struct kes_facts *facts, const Kestrace__CommandEnd *end)
{
	facts->command.has_ended = true;
	facts->command.outlasted_session = end->outlasted_session;
	facts->command.pid = end->pid;
	facts->command.status = end->has_status ? (int32_t)(end->status & 0xff) : -1;
	facts->command.signal = end->has_signal ? (int32_t)(end->signal & 0xff) : -1;
}

/* Spans may repeat or overlap, and an excerpt is given those from before its start too. */
static int on_suspend(struct kes_facts *facts, const Kestrace__Suspend *message, struct kes_error *err)
{
	const uint64_t earliest_ns = facts->suspends.count
					     ? facts->suspends.at[facts->suspends.count - 1].to_ns
					     : facts->excerpt.whole_since_ns;
	const struct kes_suspend suspend = { KES_MAX(message->from_ns, earliest_ns), message->to_ns,
					     message->slept_ns };
	return suspend.to_ns <= suspend.from_ns || KES_VEC_PUSH(&facts->suspends, suspend)
		       ? 0
		       : kes_fail_memory(err);
}

/* False if @packet holds no such fact. */
static bool take_fact(struct kes_facts *facts, const Kestrace__Packet *packet)
{
	switch (packet->kind_case) {
	case KESTRACE__PACKET__KIND_SESSION_END:
		on_end(facts, packet->session_end);
		return true;
	case KESTRACE__PACKET__KIND_COMMAND_END:
		on_command_end(facts, packet->command_end);
		return true;
	case KESTRACE__PACKET__KIND_TRIGGER:
		facts->trigger.has_fired = true;
		facts->trigger.time_ns = packet->trigger->time_ns;
		kes_str_copy(facts->trigger.cause, sizeof(facts->trigger.cause),
			     kes_str_of(packet->trigger->cause));
		return true;
	case KESTRACE__PACKET__KIND_EXCERPT:
		facts->excerpt.earlier_bytes =
			KES_MAX(facts->excerpt.earlier_bytes, packet->excerpt->earlier_bytes);
		facts->excerpt.whole_since_ns =
			KES_MAX(facts->excerpt.whole_since_ns, packet->excerpt->whole_since_ns);
		facts->excerpt.numbering = KES_MAX(facts->excerpt.numbering, packet->excerpt->numbering);
		return true;
	case KESTRACE__PACKET__KIND_CPU_SAMPLING:
		facts->sampling.event = packet->cpu_sampling->event;
		facts->sampling.period = packet->cpu_sampling->period;
		facts->sampling.frequency_hz = packet->cpu_sampling->frequency_hz;
		return true;
	default:
		return false;
	}
}

static int on_source_end(struct kes_metadata *metadata, const struct kes_frame *frame,
			 const Kestrace__SourceEnd *end, struct kes_error *err)
{
	struct kes_source_state *source = kes_metadata_source(metadata, end->source);
	if (!source)
		return kes_fail_memory(err);
	source->end_sequence = frame->sequence;
	if (end->failure)
		kes_notes_add(&metadata->problems.damage, "the source %s ended early: %s", source->name,
			      end->failure);
	return 0;
}

static int on_buffer(struct kes_metadata *metadata, const struct kes_frame *frame,
		     const Kestrace__FtraceBuffer *message, struct kes_error *err)
{
	struct kes_facts *facts = &metadata->facts;
	struct kes_source_state *source = kes_metadata_source(metadata, frame->source);
	if (!source)
		return kes_fail_memory(err);
	source->has_pages = true;
	if (kes_facts_buffer(facts, message->buffer))
		return 0;
	if (facts->buffers.count == BUFFERS_MAX || message->buffer >= KES_SOURCE_BUFFER)
		return kes_fail(err, -EBADMSG, "it describes more than %d buffers", BUFFERS_MAX);
	struct kes_trace_buffer buffer = { .number = message->buffer, .size_kb = message->size_kb };
	KES_TRY(kes_page_layout_parse(kes_message_str(message->header_page), message->big_endian,
				      &buffer.layout, err));
	kes_str_copy(buffer.name, sizeof(buffer.name), kes_str_of(message->name));
	kes_str_copy(facts->clock, sizeof(facts->clock), kes_str_of(message->clock));
	facts->clock_offset_ns = message->clock_offset_ns;
	facts->time_scale.offset = message->shift_ns;
	return KES_VEC_PUSH(&facts->buffers, buffer) ? 0 : kes_fail_memory(err);
}

static int on_format(struct kes_metadata *metadata, const Kestrace__FtraceFormat *format, uint64_t from_ns,
		     struct kes_error *err)
{
	const struct kes_facts *facts = &metadata->facts;
	const uint32_t long_size = facts->buffers.count ? facts->buffers.at[0].layout.abi.long_size : 8;
	struct kes_kinds *kinds = &metadata->kinds;
	const size_t old_count = kinds->all.count;
	const struct kes_str text = kes_message_str(format->text);
	metadata->has_probes |= format->probe != NULL;
	metadata->facts.has_user_stacks |= format->has_user_stacks;
	KES_TRY(format->probe
			? kes_probe_kind_add(kinds, format->probe, text, long_size, err)
			: kes_kinds_add(kinds, kes_str_of(format->group), text, long_size, from_ns, err));
	metadata->facts.since_boot |= format->since_boot;
	if (kinds->all.count > old_count) {
		kinds->all.at[old_count]->has_user_stacks = format->has_user_stacks;
		kinds->all.at[old_count]->since_boot = format->since_boot;
	}
	return 0;
}

static int on_totals(struct kes_metadata *metadata, const Kestrace__FtraceTotals *totals,
		     struct kes_error *err)
{
	const struct kes_page_layout *layout;
	struct kes_cpu_buffer *counted;
	KES_TRY(kes_metadata_page_layout(metadata, totals->buffer, &layout, err));
	KES_TRY(kes_metadata_cpu_buffer(metadata, totals->buffer, totals->cpu, &counted, err));
	// They are of the whole session, and so do not apply to an excerpt.
	counted->has_totals = !metadata->facts.excerpt.earlier_bytes;
	counted->has_uncounted_gaps = counted->has_totals && totals->uncounted_gaps;
	counted->total_lost = totals->overrun + totals->commit_overrun + totals->dropped + totals->unread;
	counted->total_read = totals->read;
	return 0;
}

static int on_moves(struct kes_moves *moves, const Kestrace__TaskNames *names, struct kes_error *err)
{
	moves->are_complete |= names->has_all_moves;
	for (size_t i = 0; i < names->n_moves; i++)
		KES_TRY(kes_moves_add(
			moves, names->moves[i]->pid,
			(struct kes_move){ names->moves[i]->from_ns, names->moves[i]->until_ns }, err));
	return 0;
}

static int on_console_line(struct kes_facts *facts, const Kestrace__ConsoleLine *message, uint64_t session_ns,
			   struct kes_error *err)
{
	const struct kes_console_line line = { message->arrival_ns, facts->console.text.size,
					       message->text.len, session_ns };
	kes_buf_add_str(&facts->console.text, kes_message_str(message->text));
	return !facts->console.text.failed && KES_VEC_PUSH(&facts->console.lines, line)
		       ? 0
		       : kes_fail_memory(err);
}

static int on_kernel_image(struct kes_kernel_files *files, const Kestrace__KernelImage *image)
{
	if (image->build_id.len)
		files->id = kes_build_id_of(kes_message_str(image->build_id));
	if (image->has_stext)
		files->stext = image->stext;
	return 0;
}

static int add_heap_site(void *sites, struct kes_record *record, struct kes_error *err)
{
	return kes_heap_sites_add(sites, record, err);
}

static int on_packet(struct kes_metadata *metadata, const struct kes_frame *frame, Kestrace__Packet *packet,
		     struct kes_error *err)
{
	struct kes_resolver *resolver = &metadata->resolver;
	switch (packet->kind_case) {
	case KESTRACE__PACKET__KIND_SESSION_BEGIN:
		return on_begin(metadata, packet, err);
	case KESTRACE__PACKET__KIND_SOURCE_END:
		return on_source_end(metadata, frame, packet->source_end, err);
	case KESTRACE__PACKET__KIND_LAST_BOOT:
		return kes_last_boot_apply(metadata, packet->last_boot, err);
	case KESTRACE__PACKET__KIND_SUSPEND:
		return on_suspend(&metadata->facts, packet->suspend, err);
	case KESTRACE__PACKET__KIND_ROUND_TRIPS:
		return kes_round_trips_unpack(&metadata->facts, packet->round_trips, err);
	case KESTRACE__PACKET__KIND_FTRACE_BUFFER:
		return on_buffer(metadata, frame, packet->ftrace_buffer, err);
	case KESTRACE__PACKET__KIND_FTRACE_FORMAT:
		return on_format(metadata, packet->ftrace_format, frame->first_ns, err);
	case KESTRACE__PACKET__KIND_FTRACE_STRINGS:
		return kes_string_table_add(&metadata->strings, kes_message_str(packet->ftrace_strings->text),
					    err);
	case KESTRACE__PACKET__KIND_FTRACE_PROTOTYPES:
		return kes_prototypes_add(&metadata->prototypes,
					  kes_message_str(packet->ftrace_prototypes->text), err);
	case KESTRACE__PACKET__KIND_FTRACE_TOTALS:
		return on_totals(metadata, packet->ftrace_totals, err);
	case KESTRACE__PACKET__KIND_FTRACE_AGENT:
		return kes_agent_calls_add(&metadata->agent_calls, packet->ftrace_agent, frame->first_ns,
					   err);
	case KESTRACE__PACKET__KIND_OPEN_FILES:
		return kes_open_files_add(&metadata->open_files, packet->open_files, err);
	case KESTRACE__PACKET__KIND_DISKS:
		return kes_open_files_add_disks(&metadata->open_files, packet->disks, err);
	case KESTRACE__PACKET__KIND_CONSOLE_LINE:
		KES_TRY(declare_log_kinds(&metadata->kinds, err));
		return on_console_line(&metadata->facts, packet->console_line, frame->first_ns, err);
	case KESTRACE__PACKET__KIND_TASK_NAMES:
		KES_TRY(on_moves(&metadata->moves, packet->task_names, err));
		// Only the events tell what tasks were called before the session.
		packet->task_names->exact &= !metadata->facts.since_boot;
		return kes_task_names_unpack(&metadata->tasks, packet->task_names, err);
	case KESTRACE__PACKET__KIND_SYMBOL_BATCH:
		return kes_kernel_symbols_add_batch(&resolver->symbols, packet->symbol_batch, err);
	case KESTRACE__PACKET__KIND_MODULE_SPAN:
		return kes_kernel_symbols_add_span(&resolver->symbols, packet->module_span, err);
	case KESTRACE__PACKET__KIND_KERNEL_IMAGE:
		return on_kernel_image(&resolver->files, packet->kernel_image);
	case KESTRACE__PACKET__KIND_MODULE_LOAD:
		return kes_module_loads_add(&resolver->files.loads, packet->module_load, err);
	case KESTRACE__PACKET__KIND_RESOLVED_ADDRESSES:
		return kes_stored_places_unpack(&resolver->stored, packet->resolved_addresses, err);
	case KESTRACE__PACKET__KIND_MAPPED_FILE:
		return kes_spaces_add_file(&metadata->spaces, packet->mapped_file, err);
	case KESTRACE__PACKET__KIND_ADDRESS_SPACE:
		return kes_spaces_add_mappings(&metadata->spaces, packet->address_space, err);
	case KESTRACE__PACKET__KIND_JIT_SYMBOLS:
		return kes_spaces_add_jit(&metadata->spaces, packet->jit_symbols, err);
	case KESTRACE__PACKET__KIND_HEAP_SITES:
		return kes_samples_unpack(packet->heap_sites, KES_RECORD_SAMPLE, add_heap_site,
					  &metadata->heap_sites, err);
	case KESTRACE__PACKET__KIND_FINISHED_STACKS:
		return kes_finished_stacks_unpack(&metadata->finished_stacks, packet->finished_stacks, err);
	default:
		if (!take_fact(&metadata->facts, packet))
			kes_note_other_packet(&metadata->problems, packet);
		return 0;
	}
}

int kes_state_apply(struct kes_metadata *metadata, struct kes_frame_reader *unpacker,
		    const struct kes_frame *frame, struct kes_error *err)
{
	struct kes_problems *problems = &metadata->problems;
	struct kes_source_state *source = kes_metadata_source(metadata, frame->source);
	if (!source)
		return kes_fail_memory(err);
	source->has_warned |= frame->key == KES_STATE_KEY_WARNINGS;
	KES_AUTO(message) Kestrace__FrameBody *body = NULL;
	KES_TRY(kes_note_frame_failure(problems, frame, kes_frame_reader_unpack(unpacker, frame, &body, err),
				       err));
	for (size_t i = 0; body && i < body->n_packets; i++)
		KES_TRY(kes_note_frame_failure(problems, frame,
					       on_packet(metadata, frame, body->packets[i], err), err));
	return 0;
}

void kes_state_end(struct kes_metadata *metadata)
{
	struct kes_notes *damage = &metadata->problems.damage;
	metadata->is_growing &= !metadata->facts.has_ended;
	if (metadata->is_growing)
		return;
	if (!metadata->facts.has_ended)
		kes_notes_add(damage, "the capture is cut short: it lacks the end of its session");
	const size_t missing = kes_kernel_symbols_missing(&metadata->resolver.symbols);
	if (missing)
		kes_notes_add(damage, "%zu kernel symbols are missing from the capture", missing);
	else if (!metadata->facts.has_ended && kes_symbols_are_due(metadata))
		kes_notes_add(damage, "the capture ends before the kernel's symbols had come; give --vmlinux "
				      "for their names");
}

static int read_file_header(struct kes_metadata *metadata, int fd, struct kes_error *err)
{
	struct kes_facts *facts = &metadata->facts;
	uint8_t header[KES_CAPTURE_HEADER_SIZE] = { 0 };
	const int64_t got = kes_fd_read_at(fd, 0, header, sizeof(header));
	if (!kes_capture_header_parse(header, &facts->file_version)) {
		facts->file_version = KES_CAPTURE_VERSION;
		if (got == sizeof(header))
			kes_notes_add(&metadata->problems.damage, "the file's header is damaged");
	} else if (facts->file_version > KES_CAPTURE_VERSION) {
		return kes_fail(err, -ENOTSUP,
				"it is a capture of format version %u, and this kestrace reads up to %u; "
				"update kestrace",
				facts->file_version, KES_CAPTURE_VERSION);
	}
	return 0;
}

static int note_late_frame(struct kes_metadata *metadata, const struct kes_frame *frame, uint64_t end_offset,
			   struct kes_error *err)
{
	struct kes_source_state *source = kes_metadata_source(metadata, frame->source);
	if (!source)
		return kes_fail_memory(err);
	if (!source->late_frames++)
		source->first_late_offset = end_offset - frame->body_size - KES_FRAME_HEADER_SIZE;
	return 0;
}

static int apply_frames(struct kes_metadata *metadata, int fd, struct kes_frame_reader *unpacker,
			struct kes_error *err)
{
	struct kes_facts *facts = &metadata->facts;
	struct kes_notes *damage = &metadata->problems.damage;
	KES_AUTO(frame_file)
	struct kes_frame_file file = { .fd = fd,
				       .size = facts->file_bytes,
				       .offset = KES_CAPTURE_HEADER_SIZE };
	for (;;) {
		struct kes_frame frame;
		const int found = kes_frame_file_next(&file, KES_FRAME_STATE, &frame, err);
		KES_TRY(found);
		// Without the session's end, bytes at the file's end are only where it was cut short.
		if (file.skipped_bytes && (file.found_header || facts->has_ended))
			kes_notes_add(damage, "the %" PRIu64 " bytes at offset %" PRIu64 " are damaged",
				      file.skipped_bytes, file.skipped_from);
		if (!found)
			return 0;
		const uint64_t expected = facts->last_sequence + 1;
		if (frame.sequence <= facts->last_sequence) {
			kes_notes_add(damage,
				      "another capture, or a repeat of this one, follows frame %" PRIu64
				      " and is not read",
				      facts->last_sequence);
			return 0;
		}
		if (frame.sequence != expected && !file.skipped_bytes)
			kes_notes_add(damage, "frames %" PRIu64 " to %" PRIu64 " are missing", expected,
				      frame.sequence - 1);
		metadata->lacks_frames |= frame.sequence != expected;
		facts->last_sequence = frame.sequence;
		facts->whole_bytes = file.offset;
		if (frame.frame_class == KES_FRAME_STATE)
			KES_TRY(kes_state_apply(metadata, unpacker, &frame, err));
		if (frame.frame_class == KES_FRAME_DATA && frame.body_size)
			metadata->last_data_ns = KES_MAX(metadata->last_data_ns, frame.last_ns);
		if (kes_frame_may_be_late(&frame))
			KES_TRY(note_late_frame(metadata, &frame, file.offset, err));
	}
}

int kes_state_load(struct kes_metadata *metadata, int fd, struct kes_error *err)
{
	KES_TRY(read_file_header(metadata, fd, err));
	struct kes_frame_reader unpacker = { 0 };
	const int result = apply_frames(metadata, fd, &unpacker, err);
	kes_frame_reader_free(&unpacker);
	kes_state_end(metadata);
	return result;
}
