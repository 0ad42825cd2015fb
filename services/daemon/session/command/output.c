#include "daemon/session/command/output.h"

#include <inttypes.h>
#include <limits.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/protobuf.h"
#include "daemon/session/command/output_queue.h"

enum {
	WAITING_MOST_KB = 64 << 10,
	WAITING_LEAST_KB = 1 << 10,
	SHARE_OF_MEMORY = 8,
	SHARE_OF_RING = 4,
	WAIT_MS = 10000,
	// Of compressed output, only this much is ahead of the events in the spool.
	SPOOLED_BYTES = 128 << 10,
};

struct kes_session_output {
	const struct kes_session_info *info;
	struct kes_backlog *backlog;
	struct kes_host_link *host;
	struct kes_output_queue waiting;
	struct kes_output_queue beside_ring;  // until the ring is saved
	size_t waiting_limit, beside_ring_limit;
	// This clock runs only while the link works, so a link that is down costs nothing but room.
	uint64_t link_time_ms, delivered_ms;
	uint64_t dropped_bytes, told_bytes;
};

struct kes_session_output *kes_session_output_new(const struct kes_session_info *info,
						  struct kes_backlog *backlog, struct kes_host_link *host)
{
	struct kes_session_output *output = malloc(sizeof(*output));
	if (!output)
		return NULL;
	const Kestrace__SessionConfig *config = info->config;
	const uint64_t share_kb = config->command ? kes_memory_available_kb() / SHARE_OF_MEMORY : 0;
	const uint64_t most_kb =
		KES_MAX(KES_MIN(share_kb, (uint64_t)WAITING_MOST_KB), (uint64_t)WAITING_LEAST_KB);
	// A detached session may hold it for days.
	const uint64_t waiting_kb = config->detached && !config->ring_size_kb && !info->writes_files
					    ? config->spool_size_kb
					    : most_kb;
	*output = (struct kes_session_output){
		.info = info,
		.backlog = backlog,
		.host = host,
		.waiting_limit = (size_t)KES_MIN(waiting_kb, most_kb) << 10,
		.beside_ring_limit = (size_t)KES_MIN(config->ring_size_kb / SHARE_OF_RING, most_kb) << 10,
		.link_time_ms = WAIT_MS,
		.delivered_ms = kes_now_ms(),
	};
	return output;
}

void kes_session_output_free(struct kes_session_output *output)
{
	kes_output_queue_free(&output->waiting);
	kes_output_queue_free(&output->beside_ring);
	free(output);
}

void kes_session_output_add(struct kes_session_output *output, bool is_error, struct kes_str text)
{
	const struct kes_output_read read = { kes_clock_ns(output->info->clock), 0 };
	const struct kes_output_piece piece = { .text = text,
						.reads = &read,
						.read_count = 1,
						.is_error = is_error,
						.queued_ms = output->link_time_ms };
	if (!kes_output_queue_add(&output->waiting, piece))
		output->dropped_bytes += text.size;
}

struct pollfd kes_session_output_pollfd(const struct kes_session_output *output)
{
	return (struct pollfd){ .fd = output->info->writes_files && output->waiting.oldest ? STDERR_FILENO
											   : -1,
				.events = POLLOUT };
}

static Kestrace__CommandOutput message_of(struct kes_session_output *output, struct kes_output_piece piece)
{
	Kestrace__CommandOutput message = KESTRACE__COMMAND_OUTPUT__INIT;
	KES_SET(&message, is_error, piece.is_error);
	KES_SET(&message, text, kes_message_bytes(piece.text));
	if (piece.was_shown)
		KES_SET(&message, was_shown, true);
	if (output->dropped_bytes > output->told_bytes)
		KES_SET(&message, dropped_bytes, output->dropped_bytes - output->told_bytes);
	output->told_bytes = output->dropped_bytes;
	return message;
}

static void keep(struct kes_session_output *output, struct kes_output_piece piece)
{
	if (kes_backlog_is_ring(output->backlog)) {
		if (!kes_output_queue_add(&output->beside_ring, piece) && !piece.was_shown)
			output->dropped_bytes += piece.text.size;
		output->dropped_bytes +=
			kes_output_queue_trim(&output->beside_ring, output->beside_ring_limit, 0);
		return;
	}
	Kestrace__CommandOutput message = message_of(output, piece);
	KES_AUTO(free) uint64_t *times_ns = message.read_ns = calloc(piece.read_count + 1, sizeof(*times_ns));
	KES_AUTO(free) uint32_t *sizes = message.read_bytes = calloc(piece.read_count + 1, sizeof(*sizes));
	for (size_t i = 0; times_ns && sizes && i < piece.read_count; i++) {
		times_ns[message.n_read_ns] = piece.reads[i].time_ns;
		sizes[message.n_read_ns] = (uint32_t)kes_output_piece_read_size(&piece, i);
		message.n_read_bytes = message.n_read_ns += sizes[message.n_read_ns] != 0;
	}
	kes_backlog_add_own(
		output->backlog,
		kes_session_frame_data(output->info, KES_PACKET(COMMAND_OUTPUT, command_output, &message)));
}

static void keep_all(struct kes_session_output *output, struct kes_output_queue *queue)
{
	for (struct kes_output_piece piece; kes_output_queue_peek(queue, &piece);) {
		keep(output, piece);
		kes_output_queue_take(queue, piece.text.size);
	}
}

static bool stderr_takes_text(void)
{
	return poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) > 0;
}

/* Returns how much of @text was written, or would have been but for an error. */
static size_t write_to_stderr(struct kes_str text)
{
	size_t done = 0;
	while (done < text.size && stderr_takes_text()) {
		const size_t size = KES_MIN(text.size - done, (size_t)PIPE_BUF);
		kes_fd_write_all(STDERR_FILENO, text.at + done, size);
		done += size;
	}
	return done;
}

/* Shows @piece if its frame will not reach the user soon, and cuts it to what may leave the queue now. */
static void offer(struct kes_session_output *output, struct kes_output_piece *piece)
{
	if (output->info->writes_files) {
		piece->text.size = write_to_stderr(piece->text);
		piece->was_shown = true;
	} else if (!kes_backlog_is_ring(output->backlog)) {
		if (kes_backlog_spool(output->backlog)->output_bytes >= SPOOLED_BYTES)
			piece->text.size = 0;
	} else if (kes_host_link_is_congested(output->host)) {
		piece->text.size = 0;
	} else if (kes_host_link_takes_frames(output->host)) {
		Kestrace__CommandOutput message = message_of(output, *piece);
		Kestrace__Response__Notice notice = KESTRACE__RESPONSE__NOTICE__INIT;
		notice.output = &message;
		kes_host_link_send_notice(output->host, &notice);
		piece->was_shown = true;
	}
}

void kes_session_output_deliver(struct kes_session_output *output)
{
	const uint64_t now_ms = kes_now_ms();
	// A longer step is time in which this process did not run.
	if (output->info->writes_files || kes_host_link_is_heard(output->host))
		output->link_time_ms +=
			KES_MIN(now_ms - output->delivered_ms, (uint64_t)KES_LINK_HEARTBEAT_MS);
	output->delivered_ms = now_ms;
	if (!kes_backlog_is_ring(output->backlog))
		keep_all(output, &output->beside_ring);
	for (struct kes_output_piece piece; kes_output_queue_peek(&output->waiting, &piece);) {
		offer(output, &piece);
		if (!piece.text.size)
			break;
		keep(output, piece);
		kes_output_queue_take(&output->waiting, piece.text.size);
	}
	output->dropped_bytes += kes_output_queue_trim(&output->waiting, output->waiting_limit,
						       output->link_time_ms - WAIT_MS);
}

bool kes_session_output_finish(struct kes_session_output *output, bool hurries)
{
	kes_session_output_deliver(output);
	if (output->waiting.oldest && !hurries)
		return false;
	keep_all(output, &output->waiting);
	if (!output->dropped_bytes)
		return true;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_printf(&text,
		       "some of the command's output was dropped, %" PRIu64
		       " bytes in all, because it came faster than it could be sent or kept; redirect it to "
		       "a file on the device",
		       output->dropped_bytes);
	kes_backlog_warn(output->backlog, kes_buf_text(&text));
	if (output->info->writes_files && stderr_takes_text())
		kes_log("warning: %s", kes_buf_text(&text));
	return true;
}
