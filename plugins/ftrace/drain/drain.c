#include "ftrace/drain/drain.h"

#include <sched.h>

#include "base/clock.h"
#include "ftrace/drain/old_markers.h"
#include "ftrace/drain/read_load.h"
#include "ftrace/drain/reader_thread.h"

enum {
	// A writer that had reserved its place before tracing went off commits it within microseconds.
	LAST_DRAIN_TRIES = 20,
	LAST_DRAIN_WAIT_MS = 5,
};

struct drained_stream {
	struct kes_ftrace_stream stream;
	struct kes_reader_thread *thread;  // null while the worker reads it
};

struct kes_drain {
	struct kes_page_sink sink;  // must be first
	const struct kes_ftrace *ftrace;
	struct kes_triggers *triggers;
	kes_callback on_thread_message;
	struct kes_page_packets *packets[KES_BUFFER_COUNT];  // null for a buffer that is not ours
	struct kes_buffer_audit audits[KES_BUFFER_COUNT];
	uint64_t *old_markers;  // how many each CPU had; null without the top-level buffer
	KES_VEC(struct drained_stream) streams;
	bool is_watched;
};

static int write_packet(const struct kes_page_sink *sink, const struct kes_page_packet *packet,
			struct kes_error *err)
{
	const struct kes_host *host = ((const struct kes_drain *)sink)->ftrace->host;
	return kes_emit_result(host->write_plain_data(host, packet->first_ns, packet->last_ns,
						      (const uint8_t *)packet->bytes.at, packet->bytes.size),
			       err);
}

static int fire_trigger(const struct kes_page_sink *sink, uint64_t time_ns, const char *cause,
			struct kes_error *err __attribute__((unused)))
{
	kes_triggers_fire(((const struct kes_drain *)sink)->triggers, time_ns, cause);
	return 0;
}

struct kes_drain *kes_drain_new(const struct kes_ftrace *ftrace, struct kes_triggers *triggers,
				kes_callback on_thread_message)
{
	struct kes_drain *drain = malloc(sizeof(*drain));
	if (drain)
		*drain = (struct kes_drain){ .sink = { write_packet, fire_trigger },
					     .ftrace = ftrace,
					     .triggers = triggers,
					     .on_thread_message = on_thread_message };
	return drain;
}

int kes_drain_old_markers(struct kes_drain *drain, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = drain->ftrace;
	KES_AUTO(page_packets)
	struct kes_page_packets *packets = kes_page_packets_new(ftrace, KES_BUFFER_TOP, &drain->sink);
	if (!packets || !(drain->old_markers = calloc(ftrace->cpus.count, sizeof(*drain->old_markers))))
		return kes_fail_memory(err);
	KES_TRY(kes_old_markers_send(ftrace, packets, drain->old_markers, err));
	return kes_page_packets_send(packets, err);
}

static int open_stream(struct kes_drain *drain, uint32_t buffer, size_t cpu_index, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = drain->ftrace;
	const struct kes_tracefs *folder = &ftrace->buffers[buffer].folder;
	const struct drained_stream unopened = { .stream = { .ftrace = ftrace,
							     .triggers = drain->triggers,
							     .own_events = ftrace->own_events,
							     .buffer = buffer,
							     .cpu = ftrace->cpus.at[cpu_index],
							     .fd = -1,
							     .stats_fd = -1 } };
	if (!KES_VEC_PUSH(&drain->streams, unopened))
		return kes_fail_memory(err);
	struct kes_ftrace_stream *stream = &drain->streams.at[drain->streams.count - 1].stream;
	KES_TRY(stream->fd = kes_tracefs_open_pages(folder, stream->cpu, err));
	KES_TRY(stream->stats_fd = kes_tracefs_open_stats(folder, stream->cpu, err));
	if (!(stream->audit = calloc(1, sizeof(*stream->audit))) ||
	    (kes_triggers_want_markers(drain->triggers) &&
	     !(stream->held = kes_held_pages_new(&ftrace->buffers[buffer]))))
		return kes_fail_memory(err);
	stream->audit->buffer = &drain->audits[buffer];
	stream->audit->carried.read =
		buffer == KES_BUFFER_TOP && drain->old_markers ? drain->old_markers[cpu_index] : 0;
	return 0;
}

int kes_drain_open_streams(struct kes_drain *drain, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = drain->ftrace;
	for (uint32_t buffer = 0; buffer < KES_BUFFER_COUNT; buffer++) {
		if (!ftrace->buffers[buffer].is_ours)
			continue;
		if (!(drain->packets[buffer] = kes_page_packets_new(ftrace, buffer, &drain->sink)))
			return kes_fail_memory(err);
		for (size_t i = 0; i < ftrace->cpus.count; i++)
			KES_TRY(open_stream(drain, buffer, i, err));
	}
	return 0;
}

struct kes_buffer_audit *kes_drain_audit(struct kes_drain *drain, uint32_t buffer)
{
	return &drain->audits[buffer];
}

static void end_thread(struct kes_drain *drain, struct drained_stream *drained)
{
	drain->ftrace->host->watch(drain->ftrace->host, kes_reader_thread_fd(drained->thread), NULL);
	kes_reader_thread_free(KES_TAKE(drained->thread));
	drain->is_watched = false;
}

static void close_stream(struct kes_drain *drain, struct drained_stream *drained)
{
	if (drained->thread)
		end_thread(drain, drained);
	kes_close(&drained->stream.fd);
	kes_close(&drained->stream.stats_fd);
	kes_auto_held_pages(&drained->stream.held);
	free(drained->stream.audit);
}

void kes_drain_free(struct kes_drain *drain)
{
	for (size_t i = 0; i < drain->streams.count; i++)
		close_stream(drain, &drain->streams.at[i]);
	free(drain->old_markers);
	KES_VEC_FREE(&drain->streams);
	for (size_t i = 0; i < KES_BUFFER_COUNT; i++)
		kes_auto_page_packets(&drain->packets[i]);
	free(drain);
}

int kes_drain_watch(struct kes_drain *drain, kes_callback on_readable)
{
	const struct kes_host *host = drain->ftrace->host;
	for (size_t i = 0; i < drain->streams.count; i++) {
		// A CPU that has never been online has no buffer, and would always poll as failed.
		struct pollfd probe = { .fd = drain->streams.at[i].stream.fd, .events = POLLIN };
		const bool usable = on_readable && !drain->streams.at[i].thread && poll(&probe, 1, 0) >= 0 &&
				    !(probe.revents & POLLERR);
		KES_TRY(host->watch(host, probe.fd, usable ? on_readable : NULL));
	}
	drain->is_watched = on_readable != NULL;
	return 0;
}

bool kes_drain_is_watched(const struct kes_drain *drain)
{
	return drain->is_watched;
}

void kes_drain_cpus_changed(struct kes_drain *drain)
{
	drain->is_watched = false;
}

bool kes_drain_is_readable(const struct kes_drain *drain)
{
	for (size_t i = 0; i < drain->streams.count; i++) {
		struct pollfd probe = { .fd = drain->streams.at[i].stream.fd, .events = POLLIN };
		if (!drain->streams.at[i].thread && poll(&probe, 1, 0) > 0)
			return true;
	}
	return false;
}

int kes_drain_forward_messages(struct kes_drain *drain, struct kes_error *err)
{
	for (size_t i = 0; i < drain->streams.count; i++) {
		struct drained_stream *drained = &drain->streams.at[i];
		const int has_ended =
			drained->thread ? kes_reader_thread_forward(drained->thread, &drain->sink, err) : 0;
		KES_TRY(has_ended);
		if (has_ended)
			end_thread(drain, drained);
	}
	return 0;
}

static int thread_count(const struct kes_drain *drain)
{
	int count = 0;
	for (size_t i = 0; i < drain->streams.count; i++)
		count += drain->streams.at[i].thread != NULL;
	return count;
}

/*
 * A thread does not help with pages that are not packed: all their bytes would
 * still pass through the worker.
 */
static bool may_start_thread(const struct kes_drain *drain)
{
	cpu_set_t allowed;
	return drain->ftrace->config->encoding == KESTRACE__FTRACE_CONFIG__ENCODING__PACKED &&
	       sched_getaffinity(0, sizeof(allowed), &allowed) == 0 &&
	       thread_count(drain) + 1 < CPU_COUNT(&allowed) &&
	       kes_abilities_have(drain->ftrace->abilities, KES_ABILITY_THREADS);
}

/* If the system cannot start a thread, the worker keeps the stream, and any loss is counted as usual. */
static int start_thread(struct kes_drain *drain, struct drained_stream *drained, struct kes_error *err)
{
	const struct kes_host *host = drain->ftrace->host;
	// The pages that the worker has read from this stream must be sent before the thread's.
	KES_TRY(kes_page_packets_send(drain->packets[drained->stream.buffer], err));
	struct kes_ftrace_stream stream = drained->stream;
	stream.own_events = NULL;
	if (!(drained->thread = kes_reader_thread_start(&stream)))
		return 0;
	KES_TRY(host->watch(host, drained->stream.fd, NULL));
	return host->watch(host, kes_reader_thread_fd(drained->thread), drain->on_thread_message);
}

int kes_drain_send(struct kes_drain *drain, struct kes_error *err)
{
	for (size_t i = 0; i < KES_BUFFER_COUNT; i++)
		if (drain->packets[i])
			KES_TRY(kes_page_packets_send(drain->packets[i], err));
	return 0;
}

/*
 * Gives a thread to each busy stream from @first on that the worker has no time for. Reading some of each to
 * find that out would take so long that the last ones overflow, so their counters are compared with @sample.
 */
static int share_out(struct kes_drain *drain, size_t first, const struct kes_ftrace_read *sample,
		     struct kes_error *err)
{
	struct kes_worker_load load = { .has_threads = thread_count(drain) > 0 };
	kes_worker_load_add(&load, sample->load_percent, sample->follows_loss);
	for (size_t i = first; i < drain->streams.count && may_start_thread(drain); i++) {
		struct drained_stream *drained = &drain->streams.at[i];
		if (drained->thread)
			continue;
		struct kes_cpu_stats stats;
		KES_TRY(kes_ftrace_stream_stats(&drained->stream, &stats, err));
		const uint32_t percent = kes_read_load_estimate(
			sample->cost, stats.entries, stats.now_ns - KES_MIN(stats.oldest_ns, stats.now_ns));
		if (kes_read_load_is_busy(percent) && kes_worker_load_is_saturated(&load))
			KES_TRY(start_thread(drain, drained, err));
		else
			kes_worker_load_add(&load, percent,
					    stats.overrun != drained->stream.audit->last.overrun);
	}
	return 0;
}

/* The round's first busy stream shows what an event costs, before the worker spends long on it. */
static int read_stream(struct kes_drain *drain, size_t index, bool *has_shared_out,
		       struct kes_ftrace_read *out, struct kes_error *err)
{
	const struct drained_stream *drained = &drain->streams.at[index];
	if (drained->thread) {
		*out = (struct kes_ftrace_read){ .complete_until_ns =
							 kes_reader_thread_complete_until(drained->thread) };
		return 0;
	}
	struct kes_page_packets *packets = drain->packets[drained->stream.buffer];
	const uint64_t now_ns = kes_trace_clock_now(&drain->ftrace->clock);
	if (*has_shared_out || index + 1 == drain->streams.count)
		return kes_ftrace_stream_read(&drained->stream, packets, now_ns, out, err);
	KES_TRY(kes_ftrace_stream_measure_load(&drained->stream, packets, now_ns, out, err));
	if ((*has_shared_out = kes_read_load_is_busy(out->load_percent)))
		KES_TRY(share_out(drain, index + 1, out, err));
	if (!out->has_more)
		return 0;
	const size_t sample_bytes = out->bytes;
	KES_TRY(kes_ftrace_stream_read(&drained->stream, packets, now_ns, out, err));
	out->bytes += sample_bytes;
	return 0;
}

int kes_drain_read(struct kes_drain *drain, struct kes_drain_result *result, struct kes_error *err)
{
	*result = (struct kes_drain_result){ .complete_until_ns = UINT64_MAX };
	bool has_shared_out = false;
	size_t bytes = 0;
	for (size_t i = 0; i < drain->streams.count; i++) {
		struct kes_ftrace_read outcome;
		KES_TRY(read_stream(drain, i, &has_shared_out, &outcome, err));
		result->complete_until_ns = KES_MIN(result->complete_until_ns, outcome.complete_until_ns);
		result->has_more |= outcome.has_more;
		bytes += outcome.bytes;
		result->most_bytes = KES_MAX(result->most_bytes, outcome.bytes);
	}
	result->was_worth_waking =
		kes_read_load_is_worth_waking(drain->ftrace->buffers[KES_BUFFER_INSTANCE].size_kb, bytes);
	result->has_threads = thread_count(drain) > 0;
	return 0;
}

void kes_drain_look_ahead(struct kes_drain *drain)
{
	const uint64_t now_ns = kes_trace_clock_now(&drain->ftrace->clock);
	struct kes_trigger_hit earliest = { .time_ns = UINT64_MAX }, hit;
	for (size_t i = 0; i < drain->streams.count; i++)
		if (kes_ftrace_stream_look_ahead(&drain->streams.at[i].stream, now_ns, &hit) &&
		    hit.time_ns < earliest.time_ns)
			earliest = hit;
	if (earliest.time_ns != UINT64_MAX)
		kes_triggers_fire(drain->triggers, earliest.time_ns, earliest.cause);
}

static int send_totals(const struct kes_ftrace_stream *stream, struct kes_error *err)
{
	Kestrace__FtraceTotals totals = KESTRACE__FTRACE_TOTALS__INIT;
	KES_SET(&totals, buffer, stream->buffer);
	KES_SET(&totals, cpu, stream->cpu);
	kes_stream_audit_totals(stream->audit, &totals);
	return kes_emit_state(stream->ftrace->host, (struct kes_state_label){ .key = KES_KEY_TOTALS },
			      KES_PACKET(FTRACE_TOTALS, ftrace_totals, &totals), err);
}

static int finish_thread(struct kes_drain *drain, struct drained_stream *drained, struct kes_error *err)
{
	if (!drained->thread)
		return 0;
	KES_TRY(kes_reader_thread_finish(drained->thread, &drain->sink, err));
	end_thread(drain, drained);
	return 0;
}

int kes_drain_leave(struct kes_drain *drain, uint32_t buffer, struct kes_error *err)
{
	for (size_t i = drain->streams.count; i-- > 0;) {
		struct drained_stream *drained = &drain->streams.at[i];
		if (drained->stream.buffer != buffer)
			continue;
		KES_TRY(finish_thread(drain, drained, err));
		KES_TRY(kes_ftrace_stream_add_gap(&drained->stream, drain->packets[buffer],
						  kes_trace_clock_now(&drain->ftrace->clock), err));
		KES_TRY(send_totals(&drained->stream, err));
		drain->ftrace->host->watch(drain->ftrace->host, drained->stream.fd, NULL);
		close_stream(drain, drained);
		*drained = drain->streams.at[--drain->streams.count];
	}
	return kes_drain_send(drain, err);
}

int kes_drain_finish(struct kes_drain *drain, struct kes_error *err)
{
	// What one stream's counters show may concern them all.
	for (size_t i = 0; i < drain->streams.count; i++) {
		KES_TRY(finish_thread(drain, &drain->streams.at[i], err));
		KES_TRY(kes_ftrace_stream_check(&drain->streams.at[i].stream, err));
	}
	for (size_t i = 0; i < drain->streams.count; i++) {
		const struct kes_ftrace_stream *stream = &drain->streams.at[i].stream;
		for (uint32_t tries = 1;; tries++) {
			struct kes_ftrace_read outcome;
			KES_TRY(kes_ftrace_stream_read(stream, drain->packets[stream->buffer], UINT64_MAX,
						       &outcome, err));
			KES_TRY(kes_ftrace_stream_check(stream, err));
			if (!stream->audit->last.entries || tries == LAST_DRAIN_TRIES)
				break;
			kes_sleep_ms(outcome.has_more ? 0 : LAST_DRAIN_WAIT_MS);
		}
		KES_TRY(kes_drain_send(drain, err));
		KES_TRY(send_totals(stream, err));
	}
	return 0;
}
