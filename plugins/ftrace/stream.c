#include "ftrace/stream.h"

#include "base/clock.h"
#include "ftrace/triggers.h"

enum {
	// A stream is busy if it fills its ring in this time. A larger ring only puts the loss off.
	BUSY_FILL_MS = 250,
	BUSY_RING_MAX_KB = 2048,
	// Less than this part of a ring is a burst, which says nothing of the rate.
	LEAST_RING_FRACTION = 8,
};

/* Returns 1 and the page, whose bytes are at @room; or 0 if there is none for now. */
static int read_page(const struct kes_ftrace_stream *stream, const struct kes_page_layout *layout,
		     uint8_t *room, struct kes_page *page, struct kes_error *err)
{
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

static int add_page(const struct kes_ftrace_stream *stream, const struct kes_ftrace_buffer *buffer,
		    struct kes_page_packets *packets, const struct kes_page *page, struct kes_error *err)
{
	const bool lacks_count = page->follows_loss && !page->has_lost_count;
	struct kes_cpu_stats stats;
	// Read it before sending, which may wait while more is lost.
	if (lacks_count)
		KES_TRY(kes_tracefs_stats(&buffer->folder, stream->cpu, &stats, err));
	KES_TRY(kes_triggers_check_markers(kes_page_packets_sink(packets), *page, err));
	return kes_page_packets_add(packets, stream->cpu, page, lacks_count ? &stats.overrun : NULL, err);
}

uint64_t kes_stream_busy_bytes(const struct kes_ftrace_buffer *buffer, uint32_t duration_ms)
{
	return (uint64_t)KES_MIN(buffer->size_kb, (uint32_t)BUSY_RING_MAX_KB) * 1024 * duration_ms /
	       BUSY_FILL_MS;
}

bool kes_stream_repays_waking(const struct kes_ftrace_buffer *buffer, size_t bytes)
{
	return bytes && bytes / 1024 >= buffer->size_kb / LEAST_RING_FRACTION;
}

/* By the pages' own times, so that a backlog behind a slow link is not taken for a high rate. */
static uint32_t load_percent(const struct kes_ftrace_buffer *buffer, size_t bytes, uint64_t span_ns)
{
	const uint64_t ring_bytes = kes_stream_busy_bytes(buffer, BUSY_FILL_MS);
	if (!span_ns || !ring_bytes || bytes < ring_bytes / LEAST_RING_FRACTION)
		return 0;
	const uint64_t busy_ns = (uint64_t)bytes * BUSY_FILL_MS * KES_NS_PER_MS / ring_bytes;
	return (uint32_t)KES_MIN(busy_ns * 100 / span_ns, UINT64_C(100));
}

int kes_stream_read(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		    uint64_t until_ns, struct kes_stream_turn *turn, struct kes_error *err)
{
	const struct kes_ftrace_buffer *buffer =
		&kes_page_packets_sink(packets)->ftrace->buffers[stream->buffer];
	*turn = (struct kes_stream_turn){ .complete_until_ns = until_ns };
	uint64_t first_ns = 0, last_ns = 0;
	size_t bytes_between = 0;
	for (uint64_t share = (uint64_t)buffer->size_kb * 1024 / buffer->layout.page_size + 4;;) {
		struct kes_page page = { 0 };
		const int got =
			read_page(stream, &buffer->layout, kes_page_packets_room(packets), &page, err);
		KES_TRY(got);
		if (!got)
			break;
		KES_TRY(add_page(stream, buffer, packets, &page, err));
		first_ns = turn->bytes ? first_ns : page.time;
		last_ns = page.time;
		bytes_between = turn->bytes;
		turn->bytes += page.used_bytes;
		if (page.time >= until_ns)
			break;
		if (--share == 0) {
			turn->more = true;
			turn->complete_until_ns = page.time;
			break;
		}
	}
	turn->load_percent = load_percent(buffer, bytes_between, last_ns - first_ns);
	return 0;
}
