/* Draining every stream to the host: the worker reads them in turn, and lends busy ones to threads. */
#include <sched.h>

#include "base/clock.h"
#include "ftrace/reader_thread.h"
#include "ftrace/stream.h"
#include "ftrace/triggers.h"

enum {
	// On a busy CPU the worker gets half the time at best, and must be back before half a ring has
	// filled.
	WORKER_FULL_PERCENT = 10,
	// A writer that had reserved its place before tracing went off commits it within microseconds.
	LAST_DRAIN_TRIES = 20,
	LAST_DRAIN_WAIT_MS = 5,
};

static int write_packet(const struct kes_page_sink *sink, const struct kes_page_packet *packet,
			struct kes_error *err)
{
	const struct kes_host *host = sink->ftrace->host;
	const bool is_final = sink->ftrace->config->encoding != KESTRACE__FTRACE_CONFIG__ENCODING__ZSTD &&
			      KES_HOST_HAS(host, write_plain_data);
	return kes_emit_result((is_final ? host->write_plain_data : host->write_data)(
				       host, packet->first_ns, packet->last_ns,
				       (const uint8_t *)packet->bytes.at, packet->bytes.size),
			       err);
}

static int raise_marker(const struct kes_page_sink *sink, uint64_t time, const char *cause,
			struct kes_error *err __attribute__((unused)))
{
	kes_triggers_fire(sink->ftrace, time, cause);
	return 0;
}

int kes_ftrace_open_streams(struct kes_ftrace *ftrace, struct kes_error *err)
{
	ftrace->sink = (struct kes_page_sink){ ftrace, write_packet, raise_marker };
	for (uint32_t number = 0; number < KES_BUFFER_COUNT; number++) {
		struct kes_ftrace_buffer *buffer = &ftrace->buffers[number];
		if (buffer->is_ours && !(buffer->packets = kes_page_packets_new(&ftrace->sink, number)))
			return kes_fail_memory(err);
		for (size_t i = 0; buffer->is_ours && i < ftrace->cpus.count; i++) {
			const int fd = kes_tracefs_open_pages(&buffer->folder, ftrace->cpus.at[i], err);
			KES_TRY(fd);
			if (!KES_VEC_PUSH(&ftrace->streams,
					  (struct kes_ftrace_stream){
						  .buffer = number, .cpu = ftrace->cpus.at[i], .fd = fd })) {
				close(fd);
				return kes_fail_memory(err);
			}
		}
	}
	return 0;
}

static void take_back(struct kes_ftrace *ftrace, struct kes_ftrace_stream *stream)
{
	ftrace->host->watch(ftrace->host, kes_reader_thread_fd(stream->thread), NULL);
	kes_reader_thread_free(KES_TAKE(stream->thread));
	ftrace->watching = false;
}

void kes_ftrace_close_streams(struct kes_ftrace *ftrace)
{
	for (size_t i = 0; i < ftrace->streams.count; i++) {
		if (ftrace->streams.at[i].thread)
			take_back(ftrace, &ftrace->streams.at[i]);
		close(ftrace->streams.at[i].fd);
	}
	KES_VEC_FREE(&ftrace->streams);
	for (size_t i = 0; i < KES_BUFFER_COUNT; i++)
		kes_auto_page_packets(&ftrace->buffers[i].packets);
}

static int on_post(void *context, struct kes_error *err)
{
	struct kes_ftrace *ftrace = context;
	kes_triggers_check_events(ftrace);
	for (size_t i = 0; i < ftrace->streams.count; i++) {
		struct kes_ftrace_stream *stream = &ftrace->streams.at[i];
		const int has_ended =
			stream->thread ? kes_reader_thread_collect(stream->thread, &ftrace->sink, err) : 0;
		KES_TRY(has_ended);
		if (has_ended)
			take_back(ftrace, stream);
	}
	return 0;
}

static int thread_count(const struct kes_ftrace *ftrace)
{
	int count = 0;
	for (size_t i = 0; i < ftrace->streams.count; i++)
		count += ftrace->streams.at[i].thread != NULL;
	return count;
}

/* Pages that are not packed gain nothing by a thread: all their bytes would still pass through the worker. */
static bool may_start_thread(const struct kes_ftrace *ftrace)
{
	cpu_set_t allowed;
	return ftrace->config->encoding == KESTRACE__FTRACE_CONFIG__ENCODING__PACKED &&
	       sched_getaffinity(0, sizeof(allowed), &allowed) == 0 &&
	       thread_count(ftrace) + 1 < CPU_COUNT(&allowed);
}

/* Where no thread can be had, the worker reads on, and any loss is counted as ever. */
static int lend(struct kes_ftrace *ftrace, struct kes_ftrace_stream *stream, struct kes_error *err)
{
	// The stream's pages so far must go before the thread's.
	KES_TRY(kes_page_packets_send(ftrace->buffers[stream->buffer].packets, err));
	if (!(stream->thread = kes_reader_thread_start(ftrace, stream)))
		return 0;
	KES_TRY(ftrace->host->watch(ftrace->host, stream->fd, NULL));
	return ftrace->host->watch(ftrace->host, kes_reader_thread_fd(stream->thread), on_post);
}

static int send_pages(struct kes_ftrace *ftrace, struct kes_error *err)
{
	for (size_t i = 0; i < KES_BUFFER_COUNT; i++)
		if (ftrace->buffers[i].packets)
			KES_TRY(kes_page_packets_send(ftrace->buffers[i].packets, err));
	return 0;
}

/* A worker that has its hands full only looks whether the stream is worth a thread. */
static int take_turn(struct kes_ftrace *ftrace, struct kes_ftrace_stream *stream, bool has_hands_full,
		     struct kes_stream_turn *turn, struct kes_error *err)
{
	struct kes_page_packets *packets = ftrace->buffers[stream->buffer].packets;
	if (stream->thread) {
		*turn = (struct kes_stream_turn){ .complete_until_ns =
							  kes_reader_thread_complete_until(stream->thread) };
		return 0;
	}
	if (!has_hands_full || !may_start_thread(ftrace))
		return kes_stream_read(stream, packets, kes_ftrace_now(ftrace), turn, err);
	KES_TRY(kes_stream_taste(stream, packets, kes_ftrace_now(ftrace), turn, err));
	return turn->load_percent >= KES_STREAM_BUSY_PERCENT ? lend(ftrace, stream, err) : 0;
}

int kes_ftrace_drain(struct kes_ftrace *ftrace, struct kes_drain_result *result, struct kes_error *err)
{
	*result = (struct kes_drain_result){ .complete_until_ns = UINT64_MAX };
	// A worker that has others' packets to pass on keeps a single busy stream.
	const uint32_t enough_percent = thread_count(ftrace) ? KES_STREAM_BUSY_PERCENT : WORKER_FULL_PERCENT;
	uint32_t load_percent = 0;
	for (size_t i = 0; i < ftrace->streams.count; i++) {
		struct kes_stream_turn turn;
		KES_TRY(take_turn(ftrace, &ftrace->streams.at[i], load_percent >= enough_percent, &turn,
				  err));
		result->complete_until_ns = KES_MIN(result->complete_until_ns, turn.complete_until_ns);
		result->bytes += turn.bytes;
		result->more |= turn.more;
		if (turn.load_percent >= KES_STREAM_BUSY_PERCENT)
			load_percent += turn.follows_loss ? WORKER_FULL_PERCENT : turn.load_percent;
	}
	return send_pages(ftrace, err);
}

static int send_totals(const struct kes_ftrace *ftrace, const struct kes_ftrace_stream *stream,
		       const struct kes_cpu_stats *stats, struct kes_error *err)
{
	Kestrace__FtraceTotals totals = KESTRACE__FTRACE_TOTALS__INIT;
	KES_SET(&totals, buffer, stream->buffer);
	KES_SET(&totals, cpu, stream->cpu);
	KES_SET(&totals, overrun, stats->overrun);
	KES_SET(&totals, commit_overrun, stats->commit_overrun);
	KES_SET(&totals, dropped, stats->dropped);
	KES_SET(&totals, unread, stats->entries);
	KES_SET(&totals, read, stats->read);
	return kes_emit_state(ftrace->host, (struct kes_state_label){ .key = KES_KEY_TOTALS },
			      KES_PACKET(FTRACE_TOTALS, ftrace_totals, &totals), err);
}

int kes_ftrace_drain_last(struct kes_ftrace *ftrace, struct kes_error *err)
{
	for (size_t i = 0; i < ftrace->streams.count; i++) {
		struct kes_ftrace_stream *stream = &ftrace->streams.at[i];
		const struct kes_ftrace_buffer *buffer = &ftrace->buffers[stream->buffer];
		if (stream->thread) {
			KES_TRY(kes_reader_thread_finish(stream->thread, &ftrace->sink, err));
			take_back(ftrace, stream);
		}
		struct kes_cpu_stats stats;
		for (uint32_t tries = 1;; tries++) {
			struct kes_stream_turn turn;
			KES_TRY(kes_stream_read(stream, buffer->packets, UINT64_MAX, &turn, err));
			KES_TRY(kes_tracefs_stats(&buffer->folder, stream->cpu, &stats, err));
			if (!stats.entries || tries == LAST_DRAIN_TRIES)
				break;
			kes_sleep_ms(turn.more ? 0 : LAST_DRAIN_WAIT_MS);
		}
		KES_TRY(send_pages(ftrace, err));
		KES_TRY(send_totals(ftrace, stream, &stats, err));
	}
	return 0;
}
