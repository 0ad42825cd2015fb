#include "render/info.h"

#include <inttypes.h>

#include "base/escape.h"
#include "config/message_text.h"
#include "render/host_clock.h"
#include "render/session_facts.h"

struct counted_kind {
	const struct kes_kind *kind;
	uint64_t count;
};

struct info {
	const struct kes_reader *reader;
	const struct kes_facts *facts;
	const struct kes_problems *problems;
	const Kestrace__Device *device;  // never null
	struct kes_build_id build_id;
	size_t symbols;
	struct kes_totals totals;
	const struct kes_clock_relation *host_clock;
	struct kes_date started;  // empty if not known
	struct kes_buf config;
	KES_VEC(struct counted_kind) kinds;  // those that occur, the commonest first
};

static const char *sampling_event(const struct kes_facts *facts)
{
	return facts->sampling.event == KESTRACE__CPU_EVENT__CYCLES ? "cycles" : "cpu-clock";
}

static void add_row(struct kes_buf *out, const char *label, const char *text)
{
	kes_buf_printf(out, "%-10s", label);
	kes_escape_terminal(out, kes_str_of(text));
	kes_buf_add_char(out, '\n');
}

static void add_heap(const Kestrace__HeapConfig *config, const struct kes_totals *totals, struct kes_buf *out)
{
	kes_buf_add_text(out, "Heap      ");
	kes_add_heap_counts(out, totals);
	kes_buf_add_text(out, config->interval_bytes == 1 ? "; every call is taken" : "; one sample in ");
	if (config->interval_bytes != 1)
		kes_add_size(out, config->interval_bytes);
	kes_buf_add_char(out, '\n');
}

static void add_overview(const struct info *info, struct kes_buf *out)
{
	const struct kes_facts *facts = info->facts;
	const struct kes_totals *totals = &info->totals;
	const Kestrace__Device *device = info->device;
	KES_AUTO(buf) struct kes_buf line = { 0 };
	kes_buf_printf(out, "File      %s, ", facts->file_kind);
	if (facts->file_version)
		kes_buf_printf(out, "version %u, ", facts->file_version);
	kes_add_size(out, facts->file_bytes);
	kes_buf_add_text(out, info->problems->damage.count ? ", NOT COMPLETE\n" : ", complete\n");
	if (device->kernel_release)
		kes_buf_printf(&line, "%s, Linux %s, %s, %u CPUs", kes_str_of(device->hostname).at,
			       device->kernel_release, kes_str_of(device->machine).at, device->cpus);
	if (line.size || facts->uname[0])
		add_row(out, "Device", line.size ? kes_buf_text(&line) : facts->uname);
	if (info->build_id.size)
		add_row(out, "Build-id", kes_build_id_text(&info->build_id).hex);
	if (info->started.text[0])
		kes_buf_printf(out, "Started   %s, by the device's clock\n", info->started.text);

	line.size = 0;
	kes_buf_printf(&line, "%.3f s%s%s", (double)totals->duration_ns / 1e9,
		       facts->end_reason[0] ? ", until " : "", facts->end_reason);
	add_row(out, "Duration", kes_buf_text(&line));
	kes_session_facts_add_lines(facts, out);
	if (facts->clock[0])
		add_row(out, "Clock", facts->clock);
	line.size = 0;
	kes_add_host_clock(&line, info->host_clock);
	if (facts->session)
		add_row(out, "Host time", kes_buf_text(&line));
	kes_buf_printf(out, "Symbols   %zu\nEvents    %" PRIu64 "\n", info->symbols, totals->events);
	if (facts->sampling.frequency_hz)
		kes_buf_printf(out, "Samples   %" PRIu64 ", of %s at %u Hz; %" PRIu64 " lost\n",
			       totals->samples, sampling_event(facts), facts->sampling.frequency_hz,
			       totals->lost_samples);
	else if (totals->samples)
		kes_buf_printf(out, "Samples   %" PRIu64 "; %" PRIu64 " lost\n", totals->samples,
			       totals->lost_samples);
	if (kes_facts_heap_config(facts))
		add_heap(kes_facts_heap_config(facts), totals, out);
	if (totals->log_lines || totals->dropped_lines)
		kes_buf_printf(out, "Log lines %" PRIu64 "; %s%" PRIu64 " dropped\n", totals->log_lines,
			       totals->uncounted_log_gaps ? "more than " : "", totals->dropped_lines);
	if (totals->missed_readings)
		kes_buf_printf(out, "Missed    %" PRIu64 " readings of the counters\n",
			       totals->missed_readings);
	kes_buf_printf(out, "Lost      %s%" PRIu64 "\n", totals->lost_is_exact ? "" : "at least ",
		       totals->lost);
}

static void add_text(const struct info *info, struct kes_buf *out)
{
	add_overview(info, out);
	if (info->facts->buffers.count)
		kes_buf_printf(out, "\n%12s %12s  CPU  Buffer\n", "Events", "Lost");
	struct kes_stream_totals stream;
	for (size_t i = 0; kes_reader_stream(info->reader, i, &stream); i++) {
		if (!stream.buffer)
			continue;
		kes_buf_printf(out, "%12" PRIu64 " %12" PRIu64 "  %3u  ", stream.events, stream.lost,
			       stream.cpu);
		kes_escape_terminal(out, kes_str_of(stream.buffer->name));
		kes_buf_add_char(out, '\n');
	}
	if (info->kinds.count)
		kes_buf_printf(out, "\n%12s  Kind\n", "Events");
	for (size_t i = 0; i < info->kinds.count; i++) {
		kes_buf_printf(out, "%12" PRIu64 "  ", info->kinds.at[i].count);
		kes_escape_terminal(out, kes_str_of(info->kinds.at[i].kind->group));
		kes_buf_add_char(out, '/');
		kes_escape_terminal(out, kes_str_of(info->kinds.at[i].kind->name));
		kes_buf_add_char(out, '\n');
	}
	kes_buf_add_text(out, info->facts->console.lines.count ? "\nConsole, by the host's clock\n" : "");
	kes_console_add_lines(info->facts, "  ", out);
	kes_buf_add_text(out, info->config.size ? "\nConfig\n" : "");
	for (struct kes_str rest = kes_buf_str(&info->config); rest.size;) {
		const struct kes_str line = kes_str_cut(&rest, '\n');
		kes_buf_printf(out, "  %.*s\n", KES_STR_ARG(line));
	}
}

/* An empty text is null too. */
static void add_known_text(struct kes_json *json, const char *key, const char *text)
{
	kes_json_text(json, key, text && text[0] ? text : NULL);
}

static void add_device_json(const struct info *info, struct kes_json *json)
{
	kes_json_begin_object(json, "device");
	kes_json_unsigned_if(json, "cpus", info->device->has_cpus, info->device->cpus);
	add_known_text(json, "hostname", info->device->hostname);
	add_known_text(json, "kernel", info->device->kernel_release);
	add_known_text(json, "machine", info->device->machine);
	add_known_text(json, "agent_version", info->device->agent_version);
	add_known_text(json, "uname", info->facts->uname);
	add_known_text(json, "build_id", info->build_id.size ? kes_build_id_text(&info->build_id).hex : NULL);
	kes_json_end_object(json);
}

static void add_counts_json(const struct info *info, struct kes_json *json)
{
	kes_json_begin_array(json, "streams");
	struct kes_stream_totals stream;
	for (size_t i = 0; kes_reader_stream(info->reader, i, &stream); i++) {
		if (!stream.buffer)
			continue;
		kes_json_begin_object(json, NULL);
		kes_json_unsigned(json, "cpu", stream.cpu);
		kes_json_unsigned(json, "events", stream.events);
		kes_json_unsigned(json, "lost", stream.lost);
		add_known_text(json, "buffer", stream.buffer->name);
		if (stream.buffer->size_kb)
			kes_json_unsigned(json, "buffer_size_kb", stream.buffer->size_kb);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
	kes_json_begin_array(json, "kinds");
	for (size_t i = 0; i < info->kinds.count; i++) {
		kes_json_begin_object(json, NULL);
		kes_json_unsigned(json, "count", info->kinds.at[i].count);
		add_known_text(json, "system", info->kinds.at[i].kind->group);
		add_known_text(json, "event", info->kinds.at[i].kind->name);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
}

static void add_heap_json(const Kestrace__HeapConfig *config, const struct kes_totals *totals,
			  struct kes_json *json)
{
	kes_json_begin_object(json, "heap");
	kes_json_unsigned(json, "interval_bytes", config->interval_bytes);
	kes_json_unsigned(json, "heaps", totals->heaps);
	kes_json_unsigned(json, "live_bytes", totals->heap_live_bytes);
	kes_json_unsigned(json, "lost_calls", totals->heap_lost_calls);
	kes_json_unsigned(json, "lost_bytes", totals->heap_lost_bytes);
	kes_json_unsigned(json, "first_touches", totals->first_touches);
	kes_json_end_object(json);
}

static void add_json(struct info *info, struct kes_json *json)
{
	const struct kes_facts *facts = info->facts;
	const struct kes_totals *totals = &info->totals;
	kes_json_begin_object(json, NULL);
	kes_json_unsigned(json, "events", totals->events);
	kes_json_unsigned(json, "samples", totals->samples);
	kes_json_unsigned(json, "lost", totals->lost);
	kes_json_bool(json, "lost_exact", totals->lost_is_exact);
	kes_json_unsigned(json, "lost_samples", totals->lost_samples);
	kes_json_unsigned(json, "missed_readings", totals->missed_readings);
	kes_json_unsigned(json, "log_lines", totals->log_lines);
	kes_json_unsigned(json, "dropped_log_lines", totals->dropped_lines);
	if (kes_facts_heap_config(facts))
		add_heap_json(kes_facts_heap_config(facts), totals, json);
	kes_json_bool(json, "complete", !info->problems->damage.count);
	add_known_text(json, "format", facts->file_kind);
	kes_json_unsigned_if(json, "version", facts->file_version, facts->file_version);
	kes_json_unsigned(json, "bytes", facts->file_bytes);
	kes_json_unsigned(json, "from_ns", totals->first_time);
	kes_json_unsigned(json, "duration_ns", totals->duration_ns);
	kes_json_unsigned(json, "symbols", info->symbols);
	add_known_text(json, "clock", facts->clock);
	kes_host_clock_member(info->host_clock, json);
	add_known_text(json, "started", info->started.text);
	add_known_text(json, "end_reason", facts->end_reason);
	kes_session_facts_members(facts, json);
	if (facts->sampling.frequency_hz) {
		kes_json_begin_object(json, "sampling");
		kes_json_text(json, "event", sampling_event(facts));
		kes_json_unsigned(json, "frequency_hz", facts->sampling.frequency_hz);
		kes_json_unsigned(json, "lost", totals->lost_samples);
		kes_json_unsigned(json, "not_unwound", totals->not_unwound);
		kes_json_end_object(json);
	}
	add_device_json(info, json);
	add_counts_json(info, json);
	kes_console_member(facts, json);
	add_known_text(json, "config", kes_buf_text(&info->config));
	kes_json_texts(json, "warnings", &info->problems->warnings.texts);
	kes_json_texts(json, "damage", &info->problems->damage.texts);
	kes_json_end_line(json);
}

static int commonest_first(const void *left, const void *right)
{
	const struct counted_kind *a = left, *b = right;
	return a->count != b->count ? KES_COMPARE(b->count, a->count)
				    : KES_COMPARE(a->kind->index, b->kind->index);
}

int kes_view_info(struct kes_reader *reader, bool json, struct kes_output *output, struct kes_error *err)
{
	static const Kestrace__Device no_device = KESTRACE__DEVICE__INIT;
	KES_TRY(kes_reader_skip(reader, err));
	struct kes_capture *capture = kes_reader_capture(reader);
	const struct kes_facts *facts = kes_capture_facts(capture);
	KES_AUTO(host_time) struct kes_host_time *host_time = NULL;
	KES_TRY(kes_host_time_new(facts, &host_time, err));
	// After a takeover, two tables may have the same symbols.
	KES_AUTO(kallsyms) struct kes_kallsyms symbols = { 0 };
	KES_TRY(kes_kernel_symbols_merge(&kes_capture_resolver(capture)->symbols, &symbols, err));
	struct info info = { .reader = reader,
			     .host_clock = kes_host_time_relation(host_time),
			     .facts = facts,
			     .problems = kes_reader_problems(reader),
			     .device = kes_facts_device(facts) ? kes_facts_device(facts) : &no_device,
			     .build_id = kes_capture_resolver(capture)->files.id,
			     .symbols = facts->is_text ? 0 : symbols.symbols.count,
			     .totals = kes_reader_totals(reader) };
	const Kestrace__SessionBegin *session = facts->session;
	if (session && session->config)
		kes_message_to_text(&session->config->base, &info.config);
	if (session && session->clocks)
		info.started = kes_date_of(session->clocks->realtime_ns);
	const struct kes_kinds *kinds = kes_capture_kinds(capture);
	for (size_t i = 0; i < kinds->all.count; i++) {
		const struct counted_kind counted = { kinds->all.at[i],
						      kes_reader_count_of(reader, kinds->all.at[i]) };
		output->text.failed |= counted.count && !KES_VEC_PUSH(&info.kinds, counted);
	}
	KES_VEC_SORT(&info.kinds, commonest_first);

	if (json)
		add_json(&info, &(struct kes_json){ .out = &output->text });
	else
		add_text(&info, &output->text);
	KES_VEC_FREE(&info.kinds);
	kes_buf_free(&info.config);
	return kes_output_flush(output, err);
}
