#include "ftrace/perf_probes.h"

#include "ftrace/drain/page_builder.h"
#include "ftrace/events/agent_filters.h"
#include "ftrace/events/filter_files.h"
#include "kernel/probe_line.h"
#include "sampling/tracker.h"

enum {
	// Of common_flags. The trap has set both, whatever the probed code ran in.
	NMI_FLAGS = 0x40 | 0x08,
	RING_KB_MAX = 256 << 10,
};

struct probe_event {
	bool has_stack;
	uint32_t caller_offset;  // of the field that has the link register; or 0
	uint64_t first_ns;
};

struct cpu_pages {
	struct kes_page_builder writer;
	uint64_t reported;  // samples and losses, since the CPU's events were last opened
};

struct kes_perf_probes {
	struct kes_tracker tracker;  // first, so that it leads to the rest
	const struct kes_ftrace *ftrace;
	struct kes_tracker_calls calls;
	struct probes_sink {
		struct kes_page_sink sink;  // must be first
		const struct kes_host *host;
	} sink;
	bool has_list, has_tracker, lacks_perf;
	struct kes_buf kprobe_events;

	// These two are in the order of the sampler's added events.
	struct kes_strings names;
	KES_VEC(struct probe_event) events;
	struct kes_map event_index;  // by id

	struct kes_format *stack_format;
	const struct kes_field *flags, *stack_size, *stack_frames;  // the first is in every format
	struct kes_page_packets *packets;
	KES_VEC(struct cpu_pages) cpus;  // by number
	struct kes_buf record;
};

static struct cpu_pages *pages_of(struct kes_perf_probes *probes, uint32_t cpu)
{
	struct cpu_pages *pages = KES_VEC_AT_GROWN(&probes->cpus, cpu);
	if (pages && !pages->writer.layout)
		pages->writer =
			(struct kes_page_builder){ .layout = &probes->ftrace->buffers[KES_BUFFER_PERF].layout,
						   .packets = probes->packets,
						   .cpu = cpu };
	return pages;
}

static void add_frame(struct kes_buf *record, uint64_t address, size_t size)
{
	uint8_t bytes[sizeof(address)];
	kes_store(bytes, size, KES_HOST_BIG_ENDIAN, address);
	kes_buf_add(record, bytes, size);
}

/*
 * Turns the event's record into that of its stack. At a function's entry or return, the frame pointers lead
 * past the caller, which is only in the link register.
 */
static void make_stack(struct kes_perf_probes *probes, const struct probe_event *event,
		       const struct kes_perf_sample *sample)
{
	struct kes_buf *record = &probes->record;
	const size_t word = probes->ftrace->buffers[KES_BUFFER_PERF].layout.abi.long_size;
	const bool has_caller = event->caller_offset && event->caller_offset + word <= record->size;
	const uint64_t caller =
		has_caller ? kes_load(record->data + event->caller_offset, word, KES_HOST_BIG_ENDIAN) : 0;
	record->size = KES_MIN(record->size, (size_t)probes->stack_size->offset);
	kes_buf_fill(record, 0, probes->stack_frames->offset - record->size);
	for (size_t i = 0; i < sample->kernel_depth; i++) {
		add_frame(record, sample->kernel_frames[i], word);
		if (!i && caller)
			add_frame(record, caller, word);
	}
	if (record->failed)
		return;
	kes_store(record->data, sizeof(uint16_t), KES_HOST_BIG_ENDIAN, probes->stack_format->id);
	kes_store(record->data + probes->stack_size->offset, probes->stack_size->size, KES_HOST_BIG_ENDIAN,
		  (record->size - probes->stack_frames->offset) / word);
}

/* The tracker is to make no sample of it. */
static int on_sample(struct kes_tracker *tracker, const struct kes_sample_extras *extras,
		     struct kes_perf_sample *sample, bool *is_kept, struct kes_error *err)
{
	struct kes_perf_probes *probes = (struct kes_perf_probes *)tracker;
	struct kes_buf *record = &probes->record;
	struct cpu_pages *pages = pages_of(probes, sample->cpu);
	const bool is_chosen = *is_kept;
	*is_kept = false;
	if (!pages)
		return kes_fail_memory(err);
	pages->reported++;
	size_t index;
	if (!is_chosen || extras->raw.size <= probes->flags->offset ||
	    !kes_map_get(&probes->event_index,
			 kes_load((const uint8_t *)extras->raw.at, sizeof(uint16_t), KES_HOST_BIG_ENDIAN),
			 &index))
		return 0;
	record->size = 0;
	kes_buf_add_str(record, extras->raw);
	KES_TRY(kes_buf_check(record, err));
	uint8_t *flags = &record->data[probes->flags->offset];
	*flags &= (*flags & NMI_FLAGS) == NMI_FLAGS ? (uint8_t)~NMI_FLAGS : UINT8_MAX;
	const uint64_t time_ns = sample->time_ns + (uint64_t)probes->ftrace->clock.offset_ns;
	KES_TRY(kes_page_builder_add(&pages->writer, time_ns, kes_buf_str(record), err));
	probes->events.at[index].first_ns = KES_MIN(probes->events.at[index].first_ns, time_ns);
	if (!probes->events.at[index].has_stack)
		return 0;
	make_stack(probes, &probes->events.at[index], sample);
	KES_TRY(kes_buf_check(record, err));
	return kes_page_builder_add(&pages->writer, time_ns, kes_buf_str(record), err);
}

static int on_gap(struct kes_tracker *tracker, uint32_t cpu, uint64_t time_ns __attribute__((unused)),
		  uint64_t lost, struct kes_error *err)
{
	struct cpu_pages *pages = pages_of((struct kes_perf_probes *)tracker, cpu);
	if (!pages)
		return kes_fail_memory(err);
	pages->reported += lost;
	kes_page_builder_note_loss(&pages->writer, lost);
	return 0;
}

static int on_ring(struct kes_tracker *tracker, uint32_t cpu, uint64_t since_ns __attribute__((unused)),
		   struct kes_error *err)
{
	struct cpu_pages *pages = pages_of((struct kes_perf_probes *)tracker, cpu);
	if (!pages)
		return kes_fail_memory(err);
	pages->reported = 0;
	return 0;
}

static int write_packet(const struct kes_page_sink *sink, const struct kes_page_packet *packet,
			struct kes_error *err)
{
	const struct kes_host *host = ((const struct probes_sink *)sink)->host;
	return kes_emit_result(host->write_plain_data(host, packet->first_ns, packet->last_ns,
						      (const uint8_t *)packet->bytes.at, packet->bytes.size),
			       err);
}

struct kes_perf_probes *kes_perf_probes_new(const struct kes_ftrace *ftrace,
					    struct kes_event_stacks_callbacks callbacks)
{
	// It is large, and its pages cost nothing until they are used.
	struct kes_perf_probes *probes = calloc(1, sizeof(*probes));
	if (!probes)
		return NULL;
	probes->ftrace = ftrace;
	probes->sink = (struct probes_sink){ { write_packet, NULL }, ftrace->host };
	probes->calls = (struct kes_tracker_calls){ .on_sample = on_sample,
						    .on_gap = on_gap,
						    .on_ring = on_ring,
						    .on_filling = callbacks.on_filling,
						    .on_cpu_change = callbacks.on_cpu_change };
	return probes;
}

void kes_perf_probes_free(struct kes_perf_probes *probes)
{
	if (probes->has_tracker)
		kes_tracker_free(&probes->tracker);
	for (size_t i = 0; i < probes->cpus.count; i++)
		kes_page_builder_free(&probes->cpus.at[i].writer);
	KES_VEC_FREE(&probes->cpus);
	kes_auto_page_packets(&probes->packets);
	kes_auto_format(&probes->stack_format);
	kes_map_free(&probes->event_index);
	KES_VEC_FREE(&probes->events);
	kes_strings_free(&probes->names);
	kes_buf_free(&probes->kprobe_events);
	kes_buf_free(&probes->record);
	free(probes);
}

static bool is_kprobe_in_nmi(struct kes_perf_probes *probes, const char *event)
{
	if (!probes->has_list) {
		const struct kes_arch *kernel = kes_arch_of_running_kernel();
		probes->has_list = true;
		if (kernel && kernel->probes.kprobes_are_nmis)
			kes_tracefs_read(kes_ftrace_top(probes->ftrace), "kprobe_events",
					 &probes->kprobe_events, &(struct kes_error){ 0 });
	}
	KES_AUTO(buf) struct kes_buf name = { 0 };
	if (probes->kprobe_events.size)
		kes_buf_printf(&name, ":%s ", event);
	return name.size && kes_str_find(kes_buf_str(&probes->kprobe_events), kes_buf_text(&name), NULL);
}

static int read_stack_format(struct kes_perf_probes *probes, struct kes_error *err)
{
	KES_TRY(kes_events_read_format(&probes->ftrace->buffers[KES_BUFFER_INSTANCE], "ftrace/kernel_stack",
				       &probes->stack_format, err));
	probes->flags = kes_format_field(probes->stack_format, kes_str_of("common_flags"));
	const struct kes_field *size = probes->stack_size =
		kes_format_field(probes->stack_format, kes_str_of("size"));
	probes->stack_frames = kes_format_field(probes->stack_format, kes_str_of("caller"));
	return probes->flags && size && probes->stack_frames && size->shape == KES_FIELD_NUMBER &&
			       size->offset + size->size <= probes->stack_frames->offset
		       ? 0
		       : kes_fail(err, -ENOTSUP, "this kernel's stacks have a format that is not known");
}

/* Every event of a sampler has the same fields, so one that wants a stack decides for all. */
static bool wants_stacks(const Kestrace__FtraceConfig *config)
{
	bool is_wanted = false;
	for (size_t i = 0; i < config->n_event; i++)
		is_wanted |= config->event[i]->stack;
	for (size_t i = 0; i < config->n_probe; i++)
		is_wanted |= config->probe[i]->stack && !config->probe[i]->program;
	return is_wanted;
}

static int open_tracker(struct kes_perf_probes *probes, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = probes->ftrace;
	const Kestrace__FtraceConfig *config = ftrace->config;
	struct kes_sampler *sampler = &probes->tracker.sampler;
	const struct kes_tracker_setup setup = { .source = ftrace->setup,
						 .calls = &probes->calls,
						 .owner = KES_TRACKER_OF_EVENTS,
						 .tasks = KES_TASK_CHOICE_OF(config),
						 .processes_key = KES_KEY_PROCESSES,
						 .packet = KESTRACE__PACKET__KIND_EVENT_STACKS };
	KES_TRY(read_stack_format(probes, err));
	probes->has_tracker = true;
	KES_TRY(kes_tracker_init(&probes->tracker, &setup, err));
	KES_TRY(kes_sampler_configure(sampler, (struct kes_sampler_sizes){ .cpus = config->cpus }, err));
	// The ring is as large as ftrace's, and shrinks if the kernel refuses that.
	while (sampler->ring_bytes <
	       (uint64_t)KES_MIN(ftrace->buffers[KES_BUFFER_INSTANCE].size_kb, (uint32_t)RING_KB_MAX) << 10)
		sampler->ring_bytes *= 2;
	sampler->attributes.mmap = sampler->attributes.mmap2 = 0;
	sampler->attributes.sample_type |=
		PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW | (wants_stacks(config) ? PERF_SAMPLE_CALLCHAIN : 0);
	KES_TRY(kes_event_sampler_open(&probes->tracker, &ftrace->clock, err));
	probes->packets = kes_page_packets_new(ftrace, KES_BUFFER_PERF, &probes->sink.sink);
	return probes->packets ? 0 : kes_fail_memory(err);
}

/* The flags cannot tell an interrupt here, so kestraced's tasks are left out with their interrupts. */
static int open_event(struct kes_perf_probes *probes, const char *event, const struct kes_format *format,
		      struct kes_str own, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = probes->ftrace;
	Kestrace__FtraceConfig config = *ftrace->config;
	config.n_comms = kes_ftrace_chooses_pids(ftrace) ? 0 : config.n_comms;
	KES_AUTO(buf) struct kes_buf filter = { 0 };
	KES_TRY(kes_filter_compose(&config, &(struct kes_filter_parts){ .event = event, .own = own }, format,
				   &filter, err));
	if (kes_filter_hides_agent(&config, event)) {
		kes_filter_and(&filter, kes_str_of("COMM != \"" KES_AGENT_COMM "\""));
		for (struct kes_str rest = kes_agent_filters_servers(ftrace->agent_filters), pid;
		     (pid = kes_str_word(&rest)).size;)
			kes_buf_printf(&filter, " && common_pid != %.*s", KES_STR_ARG(pid));
	}
	KES_TRY(kes_buf_check(&filter, err));
	const int result = kes_sampler_add_event(
		&probes->tracker.sampler,
		(struct kes_added_event){ .type = PERF_TYPE_TRACEPOINT,
					  .config = format->id,
					  .period = 1,
					  .filter = filter.size ? kes_message_text(kes_buf_text(&filter))
								: NULL });
	return result < 0 ? kes_fail(err, result, "perf refuses %s: %s", event, strerror(-result)) : 0;
}

int kes_perf_probes_add(struct kes_perf_probes *probes, const char *event, struct kes_str filter,
			bool has_stack, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = probes->ftrace;
	if (probes->lacks_perf || !is_kprobe_in_nmi(probes, event))
		return 0;
	if (!probes->packets && open_tracker(probes, err) < 0) {
		probes->lacks_perf = true;
		kes_emit_warning(
			ftrace->host,
			"probes in the kernel may record nothing: on RISC-V, ftrace drops their events "
			"from Linux 6.4 to 6.17, and perf cannot stand in: %s",
			err->text);
		return 0;
	}
	// Only ftrace says what is wrong with a filter.
	const struct kes_ftrace_buffer *instance = &ftrace->buffers[KES_BUFFER_INSTANCE];
	KES_TRY(kes_filter_file_set(ftrace, instance,
				    &(struct kes_filter_parts){ .event = event, .own = filter }, err));
	KES_AUTO(format) struct kes_format *format = NULL;
	KES_TRY(kes_events_read_format(instance, event, &format, err));
	KES_TRY(open_event(probes, event, format, filter, err));
	const struct kes_field *caller = kes_format_field(format, kes_str_of(KES_PROBE_RETURN_FIELD));
	return kes_map_put(&probes->event_index, format->id, probes->events.count) &&
			       KES_VEC_PUSH(&probes->events,
					    (struct probe_event){ has_stack, caller ? caller->offset : 0,
								  UINT64_MAX }) &&
			       kes_strings_add(&probes->names, event)
		       ? 1
		       : kes_fail_memory(err);
}

bool kes_perf_probes_has(const struct kes_perf_probes *probes, const char *event)
{
	return kes_strings_has(&probes->names, event);
}

uint64_t kes_perf_probes_first_hit(const struct kes_perf_probes *probes, const char *event)
{
	for (size_t i = 0; i < probes->names.count; i++)
		if (strcmp(probes->names.at[i], event) == 0)
			return probes->events.at[i].first_ns;
	return UINT64_MAX;
}

bool kes_perf_probes_has_any(const struct kes_perf_probes *probes)
{
	return probes->names.count;
}

void kes_perf_probes_disable(struct kes_perf_probes *probes, const char *event)
{
	for (size_t i = 0; i < probes->names.count; i++)
		if (strcmp(probes->names.at[i], event) == 0)
			kes_sampler_end_event(&probes->tracker.sampler, i);
}

static int send_pages(struct kes_perf_probes *probes, struct kes_error *err)
{
	for (size_t i = 0; i < probes->cpus.count; i++)
		if (probes->cpus.at[i].writer.layout)
			KES_TRY(kes_page_builder_flush(&probes->cpus.at[i].writer, err));
	return kes_page_packets_send(probes->packets, err);
}

int kes_perf_probes_start(struct kes_perf_probes *probes, struct kes_error *err)
{
	return probes->names.count ? kes_tracker_start(&probes->tracker, err) : 0;
}

int kes_perf_probes_on_filling(struct kes_perf_probes *probes, struct kes_error *err)
{
	return probes->names.count ? kes_tracker_on_filling(&probes->tracker, err) : 0;
}

int kes_perf_probes_on_cpu_change(struct kes_perf_probes *probes, struct kes_error *err)
{
	if (!probes->names.count)
		return 0;
	KES_TRY(kes_tracker_on_cpu_change(&probes->tracker, err));
	return send_pages(probes, err);
}

int kes_perf_probes_flush(struct kes_perf_probes *probes, struct kes_error *err)
{
	if (!probes->names.count)
		return 0;
	KES_TRY(kes_tracker_flush(&probes->tracker, err));
	return send_pages(probes, err);
}

/* perf reports a loss only with the next record, so one at the end shows only in the events' counts. */
static int send_totals(const struct kes_perf_probes *probes, const struct cpu_pages *pages,
		       struct kes_error *err)
{
	const struct kes_sampler *sampler = &probes->tracker.sampler;
	uint64_t hits = 0;
	for (size_t i = 0; i < sampler->opened.count; i++) {
		uint64_t count;
		if (sampler->opened.at[i].cpu == pages->writer.cpu &&
		    read(sampler->opened.at[i].fd, &count, sizeof(count)) == sizeof(count))
			hits += count;
	}
	Kestrace__FtraceTotals totals = KESTRACE__FTRACE_TOTALS__INIT;
	KES_SET(&totals, buffer, KES_BUFFER_PERF);
	KES_SET(&totals, cpu, pages->writer.cpu);
	KES_SET(&totals, read, pages->writer.written);
	KES_SET(&totals, overrun, pages->writer.lost + hits - KES_MIN(hits, pages->reported));
	return kes_emit_state(probes->ftrace->host, (struct kes_state_label){ .key = KES_KEY_TOTALS },
			      KES_PACKET(FTRACE_TOTALS, ftrace_totals, &totals), err);
}

int kes_perf_probes_stop(struct kes_perf_probes *probes, struct kes_error *err)
{
	if (!probes->names.count)
		return 0;
	KES_TRY(kes_tracker_stop(&probes->tracker, err));
	KES_TRY(send_pages(probes, err));
	for (size_t i = 0; i < probes->cpus.count; i++)
		if (probes->cpus.at[i].writer.layout)
			KES_TRY(send_totals(probes, &probes->cpus.at[i], err));
	return 0;
}

uint64_t kes_perf_probes_watermark(const struct kes_perf_probes *probes)
{
	return probes->names.count ? kes_tracker_watermark(&probes->tracker) : UINT64_MAX;
}
