#include "capture/merge.h"

struct kes_queued_page {
	struct kes_queued_page *next;
	struct kes_page page;
	bool follows_gap;  // which is yet to be handed out
	struct kes_gap gap;
	uint64_t gap_until;              // for one that no page follows
	const struct kes_record *whole;  // in @bytes, if this holds no page but one record
	size_t size;
	_Alignas(struct kes_record) uint8_t bytes[];
};

int kes_merge_stream(struct kes_merge *merge, uint32_t buffer, uint32_t cpu,
		     const struct kes_page_layout *layout, struct kes_stream **out, struct kes_error *err)
{
	const uint64_t key = (uint64_t)buffer << 32 | cpu;
	size_t index = merge->streams.count;
	if (!kes_map_get(&merge->stream_index, key, &index)) {
		if (index == KES_STREAMS_MAX)
			return kes_fail(err, -EBADMSG, "there are more than %u buffers and CPUs",
					KES_STREAMS_MAX);
		KES_AUTO(free) struct kes_stream *stream = malloc(sizeof(*stream));
		if (!stream || !KES_VEC_RESERVE(&merge->streams, index + 1) ||
		    !KES_VEC_RESERVE(&merge->heap, index + 1) ||
		    !kes_map_put(&merge->stream_index, key, index))
			return kes_fail_memory(err);
		*stream = (struct kes_stream){
			.buffer = buffer, .cpu = cpu, .index = index, .layout = *layout
		};
		merge->streams.at[merge->streams.count++] = KES_TAKE(stream);
	}
	*out = merge->streams.at[index];
	return 0;
}

static struct kes_queued_page *new_page(size_t size)
{
	struct kes_queued_page *queued = malloc(sizeof(*queued) + size);
	if (queued)
		*queued = (struct kes_queued_page){ .size = sizeof(*queued) + size };
	return queued;
}

static void enqueue(struct kes_merge *merge, struct kes_stream *stream, struct kes_queued_page *queued)
{
	*(stream->first ? &stream->last->next : &stream->first) = queued;
	stream->last = queued;
	merge->queued_bytes += queued->size;
}

/* Returns whether a gap comes before the page. */
static bool count_gap(const struct kes_merge *merge, struct kes_stream *stream, const struct kes_page *page,
		      const uint64_t *overrun, struct kes_gap *out)
{
	const bool follows_gap = page->has_lost_count || page->follows_loss || stream->follows_hole;
	*out = (struct kes_gap){ .count = KES_GAP_UNKNOWN };
	if (page->has_lost_count) {
		*out = (struct kes_gap){ .count = KES_GAP_EXACT, .lost = page->lost_count };
	} else if (page->follows_loss && overrun && merge->lacks_start && !stream->lost_earlier) {
		stream->lost_earlier = *overrun - KES_MIN(*overrun, stream->lost_in_pages);
		stream->uncounted_losses++;
	} else if (page->follows_loss && overrun && *overrun > stream->lost_earlier + stream->lost_in_pages) {
		// The counter was read a moment after the page, so it may hold some of the next loss.
		*out = (struct kes_gap){ .count = KES_GAP_APPROXIMATE,
					 .lost = *overrun - stream->lost_earlier - stream->lost_in_pages };
		stream->approximate_losses++;
	} else if (page->follows_loss) {
		stream->uncounted_losses++;
	}
	stream->follows_hole = false;
	stream->lost_in_pages += out->lost;
	return follows_gap;
}

static bool open_page(struct kes_stream *stream, struct kes_str page, struct kes_page *out)
{
	const bool is_sound = kes_page_open(&stream->layout, (const uint8_t *)page.at, page.size, out);
	stream->bad_pages += !is_sound;
	return is_sound;
}

int kes_merge_push(struct kes_merge *merge, struct kes_stream *stream, struct kes_str page,
		   const uint64_t *overrun, struct kes_error *err)
{
	struct kes_page header;
	if (!open_page(stream, page, &header))
		return 0;
	struct kes_queued_page *queued = new_page(header.used_bytes);
	if (!queued)
		return kes_fail_memory(err);
	memcpy(queued->bytes, page.at, header.used_bytes);
	kes_page_open(&stream->layout, queued->bytes, header.used_bytes, &queued->page);
	queued->follows_gap = count_gap(merge, stream, &header, overrun, &queued->gap);
	enqueue(merge, stream, queued);
	return 0;
}

void kes_merge_pass_over(struct kes_merge *merge, struct kes_stream *stream, struct kes_str page,
			 const uint64_t *overrun)
{
	struct kes_page header;
	if (open_page(stream, page, &header))
		count_gap(merge, stream, &header, overrun, &(struct kes_gap){ 0 });
}

int kes_merge_add_record(struct kes_merge *merge, uint32_t source, const struct kes_record *record,
			 struct kes_error *err)
{
	struct kes_record copy = *record;
	struct kes_str none = { 0 }, *texts[] = { &none, &none, &none };
	if (kes_record_is_sampled(&copy)) {
		texts[0] = &copy.sample.frames;
		texts[1] = &copy.sample.rest;
		copy.sample.arguments = kes_str_of(NULL);
	} else if (kes_record_is_track_item(&copy)) {
		texts[0] = &copy.item.track;
		texts[1] = &copy.item.text;
	} else if (kes_record_is_of_log(&copy)) {
		texts[0] = &copy.log.origin;
		texts[1] = &copy.log.tag;
		texts[2] = &copy.log.message;
	}
	struct kes_queued_page *queued =
		new_page(sizeof(copy) + texts[0]->size + texts[1]->size + texts[2]->size);
	if (!queued || !KES_VEC_PUSH(&merge->unflushed, queued)) {
		free(queued);
		return kes_fail_memory(err);
	}
	uint8_t *room = queued->bytes + sizeof(copy);
	for (size_t i = 0; i < KES_COUNT(texts); room += texts[i++]->size)
		texts[i]->at = texts[i]->size ? memcpy(room, texts[i]->at, texts[i]->size) : "";
	copy.buffer = KES_SOURCE_BUFFER + source;
	copy.stream = merge->unflushed.count;  // keeps the order of records with the same time
	queued->whole = memcpy(queued->bytes, &copy, sizeof(copy));
	merge->unflushed_bytes += queued->size;
	return 0;
}

static int by_cpu_and_time(const void *left, const void *right)
{
	const struct kes_record *a = (*(struct kes_queued_page *const *)left)->whole,
				*b = (*(struct kes_queued_page *const *)right)->whole;
	if (a->cpu != b->cpu)
		return KES_COMPARE(a->cpu, b->cpu);
	return a->time != b->time ? KES_COMPARE(a->time, b->time) : KES_COMPARE(a->stream, b->stream);
}

int kes_merge_flush_records(struct kes_merge *merge, struct kes_error *err)
{
	KES_VEC_SORT(&merge->unflushed, by_cpu_and_time);
	int result = 0;
	for (size_t i = 0; i < merge->unflushed.count; i++) {
		struct kes_queued_page *queued = merge->unflushed.at[i];
		struct kes_stream *stream = NULL;
		if (result == 0)
			result = kes_merge_stream(merge, queued->whole->buffer, queued->whole->cpu,
						  &(struct kes_page_layout){ 0 }, &stream, err);
		if (!stream) {
			free(queued);
			continue;
		}
		enqueue(merge, stream, queued);
		result = kes_merge_wake(merge, stream, err);
	}
	merge->unflushed.count = merge->unflushed_bytes = 0;
	return result;
}

int kes_merge_end_stream(struct kes_merge *merge, struct kes_stream *stream, uint64_t end,
			 struct kes_error *err)
{
	if (!stream->has_totals || stream->uncounted_losses || stream->total_lost <= stream->lost_in_pages)
		return 0;
	struct kes_queued_page *queued = new_page(0);
	if (!queued)
		return kes_fail_memory(err);
	queued->follows_gap = true;
	queued->gap_until = end;
	queued->gap = (struct kes_gap){ .count = KES_GAP_APPROXIMATE,
					.lost = stream->total_lost - stream->lost_in_pages };
	stream->lost_in_pages = stream->total_lost;
	enqueue(merge, stream, queued);
	return 0;
}

/* False when the page has nothing more. */
static bool next_of_page(struct kes_merge *merge, struct kes_stream *stream, struct kes_queued_page *queued)
{
	if (queued->follows_gap) {
		const uint64_t known_time =
			KES_MAX(KES_MAX(stream->last_time, merge->last_time), queued->gap_until);
		stream->head =
			(struct kes_merge_item){ .time = queued->page.time ? queued->page.time : known_time,
						 .is_gap = true,
						 .gap = queued->gap };
		queued->follows_gap = false;
		merge->losses_ahead++;
		return true;
	}
	if (queued->whole) {
		stream->head = (struct kes_merge_item){ .time = queued->whole->time - merge->shift,
							.whole = queued->whole };
		queued->whole = NULL;
		return true;
	}
	struct kes_merge_item *head = &stream->head;
	const enum kes_page_step step = kes_page_next(&queued->page, &head->raw);
	stream->bad_pages += step == KES_PAGE_MALFORMED;
	stream->zero_tails += step == KES_PAGE_ZERO_TAIL;
	if (step != KES_PAGE_RECORD)
		return false;
	head->whole = NULL;
	head->is_gap = false;
	head->ordinal = ++stream->records;
	head->time = stream->last_time = queued->page.time;
	return true;
}

static int advance(struct kes_merge *merge, struct kes_stream *stream, struct kes_error *err)
{
	stream->has_head = false;
	for (bool head_was_here = true;; head_was_here = false) {
		if (!stream->first && merge->pull)
			KES_TRY(merge->pull(merge->decoder, stream, err));
		struct kes_queued_page *queued = stream->first;
		if (!queued)
			return 0;
		if (next_of_page(merge, stream, queued)) {
			stream->has_head = true;
			return 0;
		}
		stream->first = queued->next;
		merge->queued_bytes -= queued->size;
		// The item that is being handed out may lie in the first page.
		if (head_was_here && !merge->spent)
			merge->spent = queued;
		else
			free(queued);
	}
}

static bool comes_before(const struct kes_stream *a, const struct kes_stream *b)
{
	if (a->head.time != b->head.time)
		return a->head.time < b->head.time;
	return a->cpu != b->cpu ? a->cpu < b->cpu : a->buffer < b->buffer;
}

int kes_merge_wake(struct kes_merge *merge, struct kes_stream *stream, struct kes_error *err)
{
	if (stream->has_head)
		return 0;
	KES_TRY(advance(merge, stream, err));
	if (!stream->has_head)
		return 0;
	struct kes_stream **heap = merge->heap.at;
	size_t at = merge->heap.count++;
	for (; at && comes_before(stream, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = stream;
	return 0;
}

static void sink_top(struct kes_merge *merge, struct kes_stream *stream)
{
	struct kes_stream **heap = merge->heap.at;
	size_t at = 0;
	for (size_t child = 1; child < merge->heap.count; at = child, child = 2 * child + 1) {
		child += child + 1 < merge->heap.count && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], stream))
			break;
		heap[at] = heap[child];
	}
	heap[at] = stream;
}

int kes_merge_next(struct kes_merge *merge, uint64_t limit, struct kes_merge_item *item,
		   struct kes_stream **stream, struct kes_error *err)
{
	if (merge->spent)
		free(KES_TAKE(merge->spent));
	if (!merge->heap.count || merge->heap.at[0]->head.time > limit)
		return 0;
	struct kes_stream *top = *stream = merge->heap.at[0];
	*item = top->head;
	merge->last_time = item->time;
	merge->losses_ahead -= item->is_gap;
	const int result = advance(merge, top, err);
	sink_top(merge, top->has_head ? top : merge->heap.at[--merge->heap.count]);
	return result < 0 ? result : 1;
}

void kes_merge_free(struct kes_merge *merge)
{
	for (size_t i = 0; i < merge->streams.count; i++) {
		for (struct kes_queued_page *queued = merge->streams.at[i]->first, *next; queued;
		     queued = next) {
			next = queued->next;
			free(queued);
		}
		free(merge->streams.at[i]);
	}
	for (size_t i = 0; i < merge->unflushed.count; i++)
		free(merge->unflushed.at[i]);
	KES_VEC_FREE(&merge->unflushed);
	free(merge->spent);
	KES_VEC_FREE(&merge->streams);
	KES_VEC_FREE(&merge->heap);
	kes_map_free(&merge->stream_index);
}
