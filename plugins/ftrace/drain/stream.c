#include "ftrace/drain/stream.h"

#include <sys/uio.h>

#include "base/clock.h"

enum {
	// Sending a page may wait for long, and the buffer may be cleared meanwhile.
	CHECK_INTERVAL_MS = 50
};

enum read_outcome {
	READ_NOTHING,
	READ_PAGES,
	READ_TRANSIENT_ERROR,  // there may still be pages to read
};

/* The pages that one system call has read. They lie in the room of the packets. */
struct batch {
	size_t wanted, count;
	struct kes_page pages[KES_ROOM_PAGES_MAX];
};

/* A read of trace_pipe_raw gives one page, whatever its size. readv() repeats that without leaving the
 * kernel. */
static ssize_t read_into(const struct kes_ftrace_stream *stream, uint8_t *room, size_t page_size,
			 size_t count)
{
	if (stream->held)
		return kes_held_pages_read(stream->held, stream->fd, room);
	struct iovec parts[KES_ROOM_PAGES_MAX];
	for (size_t i = 0; i < count; i++)
		parts[i] = (struct iovec){ room + i * page_size, page_size };
	return readv(stream->fd, parts, (int)count);
}

/* Returns a read_outcome, or fails. */
static int read_raw_batch(const struct kes_ftrace_stream *stream, uint8_t *room, struct batch *batch,
			  struct kes_error *err)
{
	const struct kes_page_layout *layout = &kes_ftrace_stream_buffer(stream)->layout;
	const ssize_t size = read_into(stream, room, layout->page_size, batch->wanted);
	// ENODEV is a CPU that has not come up yet.
	if (size == 0 || (size < 0 && (errno == EAGAIN || errno == ENODEV)))
		return READ_NOTHING;
	if (size < 0 && (errno == EINTR || errno == ENOMEM || errno == EBUSY))
		return READ_TRANSIENT_ERROR;
	if (size < 0)
		return kes_fail_errno(err, "read the buffer of CPU %u", stream->cpu);
	for (size_t at = 0; at < (size_t)size; at += layout->page_size) {
		const size_t page_size = KES_MIN((size_t)size - at, (size_t)layout->page_size);
		if (page_size != layout->page_size ||
		    !kes_page_open(layout, room + at, page_size, &batch->pages[batch->count++]))
			return kes_fail(err, -EBADMSG,
					"CPU %u gave a page of %zu bytes that header_page does not describe",
					stream->cpu, page_size);
	}
	return READ_PAGES;
}

/* The same, and it tells the audit where a buffer that keeps its oldest events has dropped some. */
static int read_batch(const struct kes_ftrace_stream *stream, uint8_t *room, struct batch *batch,
		      struct kes_error *err)
{
	if (!stream->audit || !kes_ftrace_stream_buffer(stream)->keeps_oldest)
		return read_raw_batch(stream, room, batch, err);
	struct kes_cpu_stats before, after;
	KES_TRY(kes_ftrace_stream_stats(stream, &before, err));
	batch->wanted = 1;
	const int got = read_raw_batch(stream, room, batch, err);
	if (got != READ_PAGES && got != READ_NOTHING)
		return got;
	KES_TRY(kes_ftrace_stream_stats(stream, &after, err));
	kes_stream_audit_check_drops(stream->audit, &after, before.now_ns);
	kes_stream_audit_place_drops(stream->audit, got == READ_PAGES ? batch->pages[0].time : UINT64_MAX);
	return got;
}

int kes_ftrace_stream_check(const struct kes_ftrace_stream *stream, struct kes_error *err)
{
	if (!stream->audit)
		return 0;
	struct kes_cpu_stats stats;
	KES_TRY(kes_ftrace_stream_stats(stream, &stats, err));
	kes_stream_audit_check(stream->audit, &stats);
	stream->audit->checked_ms = kes_now_ms();
	return 0;
}

int kes_ftrace_stream_add_gap(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
			      uint64_t time_ns, struct kes_error *err)
{
	const struct kes_page_layout *layout = &kes_ftrace_stream_buffer(stream)->layout;
	const struct kes_abi abi = layout->abi;
	uint8_t *room = memset(kes_page_packets_room(packets), 0, layout->data_offset);
	kes_store(room + layout->time_offset, sizeof(time_ns), abi.big_endian, time_ns);
	kes_store(room + layout->commit_offset, abi.long_size, abi.big_endian, KES_COMMIT_FOLLOWS_LOSS);
	struct kes_page page;
	kes_page_open(layout, room, layout->data_offset, &page);
	kes_stream_audit_count_gap(stream->audit);
	return kes_page_packets_add(packets, stream->cpu, &page, NULL, err);
}

/* Tells the audit of a page in the room, and marks it as the kernel would if a gap is due. */
static void audit_page(const struct kes_ftrace_stream *stream, struct kes_page page)
{
	const struct kes_page_layout *layout = &kes_ftrace_stream_buffer(stream)->layout;
	struct kes_stream_audit *audit = stream->audit;
	if (kes_stream_audit_has_gap(audit)) {
		kes_stream_audit_count_gap(audit);
		if (!page.follows_loss)
			kes_store((uint8_t *)page.start + layout->commit_offset, page.abi.long_size,
				  page.abi.big_endian, page.records.left | KES_COMMIT_FOLLOWS_LOSS);
	}
	if (!audit->has_read)
		audit->has_read = kes_page_next(&page, &(struct kes_ring_record){ 0 }) == KES_PAGE_RECORD;
}

/*
 * As read_batch(). If there is no page and a gap is due, the gap gets a page of its own. Its time is taken
 * before a second read, so that no event before that time is still to come.
 */
static int read_or_add_gap(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
			   struct batch *batch, struct kes_error *err)
{
	int got = read_batch(stream, kes_page_packets_room(packets), batch, err);
	if (got != READ_NOTHING || !stream->audit ||
	    !(kes_stream_audit_has_gap(stream->audit) || stream->audit->buffer->lacks_events))
		return got;
	const uint64_t now_ns = kes_trace_clock_now(&stream->ftrace->clock);
	got = read_batch(stream, kes_page_packets_room(packets), batch, err);
	if (got == READ_NOTHING)
		KES_TRY(kes_ftrace_stream_add_gap(stream, packets, now_ns, err));
	return got;
}

static bool lacks_count(const struct kes_page *page)
{
	return page->follows_loss && !page->has_lost_count;
}

static int add_page(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		    const struct kes_page *page, uint64_t overrun, struct kes_error *err)
{
	kes_own_events_take_page(stream->own_events, page);
	kes_triggers_take_page(stream->triggers, page);
	struct kes_trigger_hit hit;
	if (kes_triggers_find_marker(stream->triggers, page, &hit)) {
		const struct kes_page_sink *sink = kes_page_packets_sink(packets);
		KES_TRY(sink->take_marker(sink, hit.time_ns, hit.cause, err));
	}
	return kes_page_packets_add(packets, stream->cpu, page, lacks_count(page) ? &overrun : NULL, err);
}

/* The counter and the audit come before any sending, which may wait while more events are lost. */
static int add_batch(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		     const struct batch *batch, struct kes_ftrace_read *out, struct kes_error *err)
{
	struct kes_cpu_stats stats = { 0 };
	for (const struct kes_page *page = batch->pages; page < batch->pages + batch->count; page++) {
		if (lacks_count(page))
			KES_TRY(kes_ftrace_stream_stats(stream, &stats, err));
		if (stream->audit)
			audit_page(stream, *page);
		out->follows_loss |= page->follows_loss;
		out->bytes += page->used_bytes;
	}
	const uint64_t overrun = stats.overrun + (stream->audit ? stream->audit->carried.overrun : 0);
	for (size_t i = 0; i < batch->count; i++)
		KES_TRY(add_page(stream, packets, &batch->pages[i], overrun, err));
	return 0;
}

/*
 * How many more pages are likely to begin before @until_ns, when @count have begun from @first_ns to
 * @last_ns. It is from 1 to @count.
 */
static uint64_t pages_expected(uint64_t count, uint64_t first_ns, uint64_t last_ns, uint64_t until_ns)
{
	if (count < 2 || last_ns < first_ns)
		return 1;
	const uint64_t page_ns = (last_ns - first_ns) / (count - 1) + 1;
	return KES_MAX(KES_MIN((until_ns - last_ns) / page_ns, count), UINT64_C(1));
}

/* As of the audit's last check. */
static uint64_t events_read(const struct kes_ftrace_stream *stream)
{
	return stream->audit ? stream->audit->carried.read + stream->audit->last.read : 0;
}

static int read_pages(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
		      uint64_t until_ns, uint64_t limit_bytes, struct kes_ftrace_read *out,
		      struct kes_error *err)
{
	const struct kes_ftrace_buffer *buffer = kes_ftrace_stream_buffer(stream);
	*out = (struct kes_ftrace_read){ .complete_until_ns = until_ns };
	const uint64_t limit = limit_bytes / buffer->layout.page_size + 4;
	const uint64_t events_before = events_read(stream);
	uint64_t first_ns = 0, last_ns = 0, began_cpu_ns = 0;
	for (uint64_t count = 0;;) {
		if (stream->audit &&
		    (!count || kes_now_ms() >= stream->audit->checked_ms + CHECK_INTERVAL_MS))
			KES_TRY(kes_ftrace_stream_check(stream, err));
		const uint64_t most = KES_MIN(limit - count, (uint64_t)kes_page_packets_room_pages(packets));
		const uint64_t expected = pages_expected(count, first_ns, last_ns, until_ns);
		struct batch batch = { .wanted = (size_t)KES_MIN(expected, most) };
		const int got = read_or_add_gap(stream, packets, &batch, err);
		KES_TRY(got);
		if (got == READ_TRANSIENT_ERROR)
			out->complete_until_ns = last_ns;
		if (got != READ_PAGES)
			break;
		if (!count) {
			first_ns = batch.pages[0].time;
			began_cpu_ns = kes_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		}
		KES_TRY(add_batch(stream, packets, &batch, out, err));
		last_ns = batch.pages[batch.count - 1].time;
		if (last_ns >= until_ns)
			break;
		if ((count += batch.count) == limit) {
			out->has_more = true;
			out->complete_until_ns = last_ns;
			break;
		}
	}
	// Reaching the limit of pages is enough too, because pages of large events are far from full.
	if ((out->has_more || out->bytes > kes_read_load_sample_bytes(buffer->size_kb)) &&
	    last_ns > first_ns) {
		out->cost.cpu_ns = kes_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns;
		out->load_percent = kes_read_load_percent(out->cost.cpu_ns, last_ns - first_ns);
	}
	if (out->bytes)
		KES_TRY(kes_ftrace_stream_check(stream, err));
	out->cost.events = events_read(stream) - events_before;
	return 0;
}

int kes_ftrace_stream_read(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
			   uint64_t until_ns, struct kes_ftrace_read *out, struct kes_error *err)
{
	const uint64_t ring_bytes = (uint64_t)kes_ftrace_stream_buffer(stream)->size_kb * 1024;
	return read_pages(stream, packets, until_ns, ring_bytes, out, err);
}

int kes_ftrace_stream_measure_load(const struct kes_ftrace_stream *stream, struct kes_page_packets *packets,
				   uint64_t until_ns, struct kes_ftrace_read *out, struct kes_error *err)
{
	const uint64_t sample_bytes = kes_read_load_sample_bytes(kes_ftrace_stream_buffer(stream)->size_kb);
	return read_pages(stream, packets, until_ns, sample_bytes, out, err);
}

bool kes_ftrace_stream_look_ahead(const struct kes_ftrace_stream *stream, uint64_t until_ns,
				  struct kes_trigger_hit *hit)
{
	KES_AUTO(free) uint8_t *room = malloc(kes_ftrace_stream_buffer(stream)->layout.page_size);
	for (struct kes_page page = { 0 }; room && page.time < until_ns &&
					   kes_held_pages_read_ahead(stream->held, stream->fd, room, &page);)
		if (kes_triggers_find_marker(stream->triggers, &page, hit))
			return true;
	return false;
}

int kes_ftrace_stream_stats(const struct kes_ftrace_stream *stream, struct kes_cpu_stats *out,
			    struct kes_error *err)
{
	return stream->held ? kes_held_pages_stats(stream->held, stream->stats_fd, out, err)
			    : kes_tracefs_read_stats(stream->stats_fd, out, err);
}
