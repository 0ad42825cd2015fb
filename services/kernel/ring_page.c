#include "kernel/ring_page.h"

enum {
	LOW_27_BITS = (1 << KES_DELTA_BITS) - 1,
	STAMP_BITS = 59,
};

int kes_page_layout_parse(struct kes_str header_page, bool big_endian, struct kes_page_layout *out,
			  struct kes_error *err)
{
	struct kes_field time = { 0 }, commit = { 0 }, data = { 0 };
	while (header_page.size) {
		struct kes_str declaration;
		struct kes_field field = { 0 };
		if (!kes_field_line_parse(kes_str_cut(&header_page, '\n'), &declaration, &field))
			continue;
		if (kes_str_ends(declaration, " timestamp"))
			time = field;
		else if (kes_str_ends(declaration, " commit"))
			commit = field;
		else if (kes_str_ends(declaration, " data"))
			data = field;
	}
	if (time.size != 8 || (commit.size != 4 && commit.size != 8) || !data.size ||
	    time.offset + time.size > data.offset || commit.offset + commit.size > data.offset ||
	    data.offset + data.size > KES_PAGE_MAX)
		return kes_fail(
			err, -EBADMSG,
			"header_page does not describe a time, a commit word and up to 1 MiB of data");

	*out = (struct kes_page_layout){
		.abi = { .long_size = (uint8_t)commit.size, .big_endian = big_endian },
		.time_offset = time.offset,
		.commit_offset = commit.offset,
		.data_offset = data.offset,
		.page_size = data.offset + data.size,
	};
	return 0;
}

bool kes_page_open(const struct kes_page_layout *layout, const uint8_t *bytes, size_t size,
		   struct kes_page *page)
{
	if (size < layout->data_offset)
		return false;
	const struct kes_abi abi = layout->abi;
	const uint64_t commit = kes_load(bytes + layout->commit_offset, abi.long_size, abi.big_endian);
	struct kes_cursor rest = { bytes + layout->data_offset, size - layout->data_offset, abi.big_endian,
				   false };

	// 6.1 sign-extends the loss flag, so the upper half of a 64-bit commit word means nothing.
	const size_t length = commit & LOW_27_BITS;
	*page = (struct kes_page){
		.start = bytes,
		.time = kes_load(bytes + layout->time_offset, 8, abi.big_endian),
		.follows_loss = (commit & KES_COMMIT_FOLLOWS_LOSS) != 0,
		.abi = abi,
		.records = { kes_cursor_take(&rest, length), length, abi.big_endian, false },
	};
	page->has_lost_count = page->follows_loss && (commit & KES_COMMIT_HAS_LOST_COUNT);
	if (page->has_lost_count)
		page->lost_count = kes_cursor_uint(&rest, abi.long_size);
	page->used_bytes = (uint32_t)(size - rest.left);
	return !rest.overrun;
}

static uint64_t absolute_time(uint64_t previous, uint64_t stamp)
{
	const uint64_t high = previous >> STAMP_BITS << STAMP_BITS;
	const uint64_t time = high | stamp;
	return high && time < previous ? time + (UINT64_C(1) << STAMP_BITS) : time;
}

static bool only_zeros(const struct kes_cursor *cur)
{
	for (size_t i = 0; i < cur->left; i++)
		if (cur->at[i])
			return false;
	return true;
}

enum kes_page_step kes_page_next(struct kes_page *page, struct kes_ring_record *record)
{
	struct kes_cursor *cur = &page->records;
	while (cur->left) {
		const uint32_t header = kes_cursor_u32(cur);
		const uint32_t type = cur->big_endian ? header >> KES_DELTA_BITS : header & 31;
		const uint32_t delta = cur->big_endian ? header & LOW_27_BITS : header >> 5;
		if (type == KES_RECORD_PADDING && delta == 0)
			return KES_PAGE_END;
		if (header == 0 && !cur->overrun && only_zeros(cur))
			return KES_PAGE_ZERO_TAIL;

		if (type == KES_RECORD_TIME_EXTEND || type == KES_RECORD_TIME_STAMP) {
			const uint64_t time = (uint64_t)kes_cursor_u32(cur) << KES_DELTA_BITS | delta;
			page->time = type == KES_RECORD_TIME_STAMP ? absolute_time(page->time, time)
								   : page->time + time;
			continue;
		}

		// A length word counts itself. One under 4 wraps around, and so overruns.
		const bool has_length = type == KES_RECORD_LONG || type == KES_RECORD_PADDING;
		const uint32_t size = has_length ? kes_cursor_u32(cur) - 4 : type * 4;
		if (type == KES_RECORD_PADDING && !cur->overrun && size >= cur->left && size < KES_PAGE_MAX)
			return KES_PAGE_END;  // filler, which runs to the end of the page
		const uint8_t *data = kes_cursor_take(cur, size);
		if (cur->overrun)
			break;
		page->time += delta;
		if (type != KES_RECORD_PADDING) {
			*record = (struct kes_ring_record){ data, size, page->abi };
			return KES_PAGE_RECORD;
		}
	}
	return cur->overrun ? KES_PAGE_MALFORMED : KES_PAGE_END;
}
