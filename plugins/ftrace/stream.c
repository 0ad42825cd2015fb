#include "ftrace/stream.h"

#include "base/clock.h"
#include "ftrace/triggers.h"

enum {
	// Less than this part of a ring is a burst, which says nothing of the rate.
	LEAST_RING_FRACTION = 8,
	TELLING_BYTES_MAX = 256 << 10,
};

enum finding {
	FOUND_NOTHING,
	FOUND_PAGE,
	FOUND_OBSTACLE,  // one that passes; there may be pages behind it
};

/* Returns a finding. A page's bytes are at @room. */
static int read_page(const struct kes_ftrace_stream *stream, const struct kes_page_layout *layout,
		     uint8_t *room, struct kes_page *page, struct kes_error *err)
{
	const ssize_t size = read(stream->fd, room, layout->page_size);
	// ENODEV is a CPU that has not come up yet.
	if (size == 0 || (size < 0 && (errno == EAGAIN || errno == ENODEV)))
		return FOUND_NOTHING;
	if (size < 0 && (errno == EINTR || errno == ENOMEM || errno == EBUSY))
		return FOUND_OBSTACLE;
	if (size < 0)
		return kes_fail_errno(err, "read the buffer of CPU %u", stream->cpu);
	if ((size_t)size != layout->page_size || !kes_page_open(layout, room, (size_t)size, page))
		return kes_fail(err, -EBADMSG,
				"CPU %u gave a page of %zd bytes that header_page does not describe",
				stream->cpu, size);
	return FOUND_PAGE;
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

bool kes_stream_repays_waking(const struct kes_ftrace_buffer *buffer, size_t bytes)
{
	return bytes && bytes / 1024 >= buffer->size_kb / LEAST_RING_FRACTION;
}

static uint64_t telling_bytes(const struct kes_ftrace_buffer *buffer)
{
	return KES_MIN((uint64_t)buffer->size_kb * 1024 / LEAST_RING_FRACTION, (uint64_t)TELLING_BYTES_MAX);
}

static const struct kes_ftrace_buffer *buffer_of(const struct kes_ftrace_stream *stream,
						 const struct kes_page_packets *packets)
{
	return &kes_page_packets_sink(packets)->ftrace->buffers[stream->buffer];
}

static int read_share(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		      uint64_t until_ns, uint64_t share_bytes, struct kes_stream_turn *turn,
		      struct kes_error *err)
{
	const struct kes_ftrace_buffer *buffer = buffer_of(stream, packets);
	*turn = (struct kes_stream_turn){ .complete_until_ns = until_ns };
	uint64_t first_ns = 0, last_ns = 0, began_cpu_ns = 0;
	for (uint64_t share = share_bytes / buffer->layout.page_size + 4;;) {
		struct kes_page page = { 0 };
		const int got =
			read_page(stream, &buffer->layout, kes_page_packets_room(packets), &page, err);
		KES_TRY(got);
		if (got == FOUND_OBSTACLE)
			turn->complete_until_ns = last_ns;
		if (got != FOUND_PAGE)
			break;
		if (!turn->bytes) {
			first_ns = page.time;
			began_cpu_ns = kes_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		}
		KES_TRY(add_page(stream, buffer, packets, &page, err));
		last_ns = page.time;
		turn->follows_loss |= page.follows_loss;
		turn->bytes += page.used_bytes;
		if (page.time >= until_ns)
			break;
		if (--share == 0) {
			turn->more = true;
			turn->complete_until_ns = page.time;
			break;
		}
	}
	// A whole share tells too: pages of large events are far from full.
	if ((turn->more || turn->bytes > telling_bytes(buffer)) && last_ns > first_ns) {
		const uint64_t spent_ns = kes_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns;
		turn->load_percent = (uint32_t)KES_MIN(spent_ns * 100 / (last_ns - first_ns), UINT64_C(100));
	}
	return 0;
}

int kes_stream_read(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		    uint64_t until_ns, struct kes_stream_turn *turn, struct kes_error *err)
{
	return read_share(stream, packets, until_ns, (uint64_t)buffer_of(stream, packets)->size_kb * 1024,
			  turn, err);
}

int kes_stream_taste(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		     uint64_t until_ns, struct kes_stream_turn *turn, struct kes_error *err)
{
	return read_share(stream, packets, until_ns, telling_bytes(buffer_of(stream, packets)), turn, err);
}
