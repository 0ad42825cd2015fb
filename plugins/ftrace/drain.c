/* Reading pages from each CPU's trace_pipe_raw. */
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "ftrace/page_packets.h"
#include "ftrace/triggers.h"

enum {
	// A writer that had reserved its place before tracing went off commits it within microseconds.
	LAST_DRAIN_TRIES = 20,
	LAST_DRAIN_WAIT_MS = 5,
};

int kes_ftrace_open_streams(struct kes_ftrace *ftrace, struct kes_error *err)
{
	for (uint32_t number = 0; number < KES_BUFFER_COUNT; number++) {
		struct kes_ftrace_buffer *buffer = &ftrace->buffers[number];
		if (buffer->is_ours && !(buffer->packets = kes_page_packets_new(ftrace, number)))
			return kes_fail_memory(err);
		for (size_t i = 0; buffer->is_ours && i < ftrace->cpus.count; i++) {
			char file[48];
			snprintf(file, sizeof(file), "per_cpu/cpu%u/trace_pipe_raw", ftrace->cpus.at[i]);
			KES_AUTO(fd)
			int fd = openat(buffer->folder.fd, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
			if (fd < 0)
				return kes_fail_errno(err, "open %s/%s", buffer->folder.path, file);
			if (!KES_VEC_PUSH(&ftrace->streams,
					  (struct kes_ftrace_stream){ number, ftrace->cpus.at[i], fd }))
				return kes_fail_memory(err);
			kes_take_fd(&fd);
		}
	}
	return 0;
}

/* Returns 1 and the page, whose bytes are at @room; or 0 if there is none for now. */
static int read_page(const struct kes_ftrace *ftrace, const struct kes_ftrace_stream *stream, uint8_t *room,
		     struct kes_page *page, struct kes_error *err)
{
	const struct kes_page_layout *layout = &ftrace->buffers[stream->buffer].layout;
	const ssize_t size = read(stream->fd, room, layout->page_size);
	// ENODEV is a CPU that has not come up yet; ENOMEM and EBUSY pass.
	if (size == 0 || (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ENODEV ||
				       errno == ENOMEM || errno == EBUSY)))
		return 0;
	if (size < 0)
		return kes_fail_errno(err, "read the buffer of CPU %u", stream->cpu);
	if ((size_t)size != layout->page_size || !kes_page_open(layout, room, (size_t)size, page))
		return kes_fail(err, -EBADMSG,
				"CPU %u gave a page of %zd bytes that header_page does not describe",
				stream->cpu, size);
	return 1;
}

static int add_page(struct kes_ftrace_buffer *buffer, uint32_t cpu, const struct kes_page *page,
		    struct kes_error *err)
{
	const bool lacks_count = page->follows_loss && !page->has_lost_count;
	struct kes_cpu_stats stats;
	// Read it before sending, which may wait while more is lost.
	if (lacks_count)
		KES_TRY(kes_tracefs_stats(&buffer->folder, cpu, &stats, err));
	return kes_page_packets_add(buffer->packets, cpu, page, lacks_count ? &stats.overrun : NULL, err);
}

/*
 * Reads up to the first page from after @until_ns, rather than chase a busy writer a few events at
 * a time, and at most one ring's worth, so that the other CPUs get their turn.
 */
static int drain_stream(struct kes_ftrace *ftrace, const struct kes_ftrace_stream *stream, uint64_t until_ns,
			struct kes_drain_result *result, struct kes_error *err)
{
	struct kes_ftrace_buffer *buffer = &ftrace->buffers[stream->buffer];
	for (uint64_t share = (uint64_t)buffer->size_kb * 1024 / buffer->layout.page_size + 4;;) {
		struct kes_page page = { 0 };
		const int got = read_page(ftrace, stream, kes_page_packets_room(buffer->packets), &page, err);
		KES_TRY(got);
		if (!got)
			break;
		kes_triggers_check_markers(ftrace, page);
		KES_TRY(add_page(buffer, stream->cpu, &page, err));
		result->bytes += page.used_bytes;
		if (page.time >= until_ns)
			break;
		if (--share == 0) {
			result->more = true;
			result->complete_until_ns = KES_MIN(result->complete_until_ns, page.time);
			break;
		}
	}
	return 0;
}

static int send_pages(struct kes_ftrace *ftrace, struct kes_error *err)
{
	for (size_t i = 0; i < KES_BUFFER_COUNT; i++)
		if (ftrace->buffers[i].packets)
			KES_TRY(kes_page_packets_send(ftrace->buffers[i].packets, err));
	return 0;
}

int kes_ftrace_drain(struct kes_ftrace *ftrace, struct kes_drain_result *result, struct kes_error *err)
{
	const uint64_t began_ns = kes_ftrace_now(ftrace);
	*result = (struct kes_drain_result){ .complete_until_ns = began_ns };
	for (size_t i = 0; i < ftrace->streams.count; i++)
		KES_TRY(drain_stream(ftrace, &ftrace->streams.at[i], began_ns, result, err));
	return send_pages(ftrace, err);
}

int kes_ftrace_drain_last(struct kes_ftrace *ftrace, struct kes_error *err)
{
	for (size_t i = 0; i < ftrace->streams.count; i++) {
		const struct kes_ftrace_stream *stream = &ftrace->streams.at[i];
		struct kes_cpu_stats stats;
		for (uint32_t tries = 1;; tries++) {
			struct kes_drain_result result = { 0 };
			KES_TRY(drain_stream(ftrace, stream, UINT64_MAX, &result, err));
			KES_TRY(kes_tracefs_stats(&ftrace->buffers[stream->buffer].folder, stream->cpu,
						  &stats, err));
			if (!stats.entries || tries == LAST_DRAIN_TRIES)
				break;
			kes_sleep_ms(result.more ? 0 : LAST_DRAIN_WAIT_MS);
		}
		KES_TRY(send_pages(ftrace, err));

		Kestrace__FtraceTotals totals = KESTRACE__FTRACE_TOTALS__INIT;
		KES_SET(&totals, buffer, stream->buffer);
		KES_SET(&totals, cpu, stream->cpu);
		KES_SET(&totals, overrun, stats.overrun);
		KES_SET(&totals, commit_overrun, stats.commit_overrun);
		KES_SET(&totals, dropped, stats.dropped);
		KES_SET(&totals, unread, stats.entries);
		KES_SET(&totals, read, stats.read);
		KES_TRY(kes_emit_state(ftrace->host, (struct kes_state_label){ .key = KES_KEY_TOTALS },
				       KES_PACKET(FTRACE_TOTALS, ftrace_totals, &totals), err));
	}
	return 0;
}
