#include "capture/dat/pages.h"

#include "base/file.h"

enum {
	PAGES_PER_READ = 16
};

struct cpu_position {
	struct kes_dat_extent left;
	bool started, ended;
	uint32_t chunks_left;
	struct kes_buf chunk;
	size_t chunk_used;
	uint32_t largest_chunk;
};

struct kes_dat_pages {
	const struct kes_dat_layout *layout;
	int fd;
	struct kes_merge *merge;
	struct kes_notes *damage;
	KES_VEC(struct cpu_position) cpus;  // by the stream's index
	uint64_t chunk_bytes;
	uint64_t bytes_read;
	struct kes_buf scratch;
};

/* Replaces @out with up to @size of the CPU's next bytes. */
static int take(struct kes_dat_pages *dat, struct cpu_position *cpu, uint64_t size, struct kes_buf *out,
		struct kes_error *err)
{
	const uint64_t file_bytes = dat->layout->file_bytes;
	const size_t available =
		cpu->left.offset < file_bytes ? (size_t)KES_MIN(size, file_bytes - cpu->left.offset) : 0;
	out->size = 0;
	uint8_t *room = kes_buf_reserve(out, available);
	if (!room)
		return kes_fail_memory(err);
	const int64_t got = kes_fd_read_at(dat->fd, cpu->left.offset, room, available);
	out->size = got > 0 ? (size_t)got : 0;
	cpu->left.offset += out->size;
	dat->bytes_read += out->size;
	return out->size == size ? 0 : kes_fail(err, -EBADMSG, "the file is cut short");
}

static int take_u32(struct kes_dat_pages *dat, struct cpu_position *cpu, uint32_t *out, struct kes_error *err)
{
	KES_TRY(take(dat, cpu, 4, &dat->scratch, err));
	*out = (uint32_t)kes_load(dat->scratch.data, 4, dat->layout->big_endian);
	return 0;
}

/* Replaces the CPU's chunk with its next pages, or sets @ended. */
static int read_chunk(struct kes_dat_pages *dat, struct cpu_position *cpu, uint32_t page_size,
		      struct kes_error *err)
{
	cpu->chunk.size = cpu->chunk_used = 0;
	if (!cpu->left.size && cpu->left.next)
		cpu->left = dat->layout->later_extents.at[cpu->left.next - 1];
	if (cpu->left.is_compressed && cpu->left.size && !cpu->started)
		KES_TRY(take_u32(dat, cpu, &cpu->chunks_left, err));
	cpu->started = true;
	cpu->ended = cpu->left.is_compressed ? !cpu->chunks_left : !cpu->left.size;
	if (cpu->ended)
		return 0;
	if (!cpu->left.is_compressed) {
		const uint64_t size = KES_MIN(cpu->left.size, (uint64_t)page_size * PAGES_PER_READ);
		cpu->left.size -= size;
		return take(dat, cpu, size, &cpu->chunk, err);
	}

	uint32_t packed_size, plain_size;
	cpu->chunks_left--;
	KES_TRY(take_u32(dat, cpu, &packed_size, err));
	KES_TRY(take_u32(dat, cpu, &plain_size, err));
	const uint32_t growth = plain_size - KES_MIN(plain_size, cpu->largest_chunk);
	if (dat->chunk_bytes + growth > KES_DAT_BLOCK_MAX)
		return kes_fail(err, -EBADMSG,
				"the CPUs' compressed blocks claim more than the limit of %u MiB",
				KES_DAT_BLOCK_MAX >> 20);
	dat->chunk_bytes += growth;
	cpu->largest_chunk += growth;
	KES_TRY(take(dat, cpu, packed_size, &dat->scratch, err));
	return kes_dat_decompress(dat->layout->compression, kes_buf_str(&dat->scratch), plain_size,
				  &cpu->chunk, err);
}

static int pull(void *decoder, struct kes_stream *stream, struct kes_error *err)
{
	struct kes_dat_pages *dat = decoder;
	if (stream->index >= dat->cpus.count)
		return 0;
	struct cpu_position *cpu = &dat->cpus.at[stream->index];
	while (!stream->first) {
		if (cpu->chunk_used < cpu->chunk.size) {
			const size_t size =
				KES_MIN(cpu->chunk.size - cpu->chunk_used, stream->layout.page_size);
			KES_TRY(kes_merge_push(dat->merge, stream,
					       kes_str_bytes(cpu->chunk.data + cpu->chunk_used, size), NULL,
					       err));
			cpu->chunk_used += size;
		} else if (cpu->ended) {
			return kes_merge_end_stream(dat->merge, stream, 0, err);
		} else if (read_chunk(dat, cpu, stream->layout.page_size, err) < 0) {
			if (err->code == -ENOMEM)
				return -ENOMEM;
			kes_notes_add(dat->damage, "the later events of CPU %u are missing: %s", stream->cpu,
				      err->text);
			cpu->ended = true;
			// This loss never ends: from here on, any task may be running there unseen.
			dat->merge->losses_ahead++;
		}
	}
	return 0;
}

void kes_dat_pages_free(struct kes_dat_pages *dat)
{
	for (size_t i = 0; i < dat->cpus.count; i++)
		kes_buf_free(&dat->cpus.at[i].chunk);
	KES_VEC_FREE(&dat->cpus);
	kes_buf_free(&dat->scratch);
	free(dat);
}

KES_DEFINE_AUTO(dat_pages, struct kes_dat_pages, kes_dat_pages_free)

int kes_dat_pages_open(const struct kes_dat_layout *layout, int fd, struct kes_merge *merge,
		       struct kes_notes *damage, struct kes_dat_pages **out, struct kes_error *err)
{
	KES_AUTO(dat_pages) struct kes_dat_pages *dat = malloc(sizeof(*dat));
	if (!dat)
		return kes_fail_memory(err);
	*dat = (struct kes_dat_pages){ .layout = layout, .fd = fd, .merge = merge, .damage = damage };
	for (size_t i = 0; i < layout->extents.count; i++)
		if (!KES_VEC_PUSH(&dat->cpus, (struct cpu_position){ .left = layout->extents.at[i] }))
			return kes_fail_memory(err);
	merge->pull = pull;
	merge->decoder = dat;
	for (size_t i = 0; i < merge->streams.count; i++)
		KES_TRY(kes_merge_wake(merge, merge->streams.at[i], err));
	*out = KES_TAKE(dat);
	return 0;
}

uint64_t kes_dat_pages_bytes_read(const struct kes_dat_pages *dat)
{
	return dat->bytes_read;
}

static int read_last_chunk(struct kes_dat_pages *dat, struct cpu_position *cpu, uint32_t page_size,
			   struct kes_error *err)
{
	while (cpu->left.next)
		cpu->left = dat->layout->later_extents.at[cpu->left.next - 1];
	if (!cpu->left.is_compressed) {
		const uint64_t pages = cpu->left.size / page_size;
		const uint64_t skipped = (pages - KES_MIN(pages, (uint64_t)PAGES_PER_READ)) * page_size;
		cpu->left.offset += skipped;
		cpu->left.size -= skipped;
	} else if (cpu->left.size) {
		KES_TRY(take_u32(dat, cpu, &cpu->chunks_left, err));
	}
	cpu->started = true;
	for (uint32_t packed_size; cpu->chunks_left > 1; cpu->chunks_left--) {
		KES_TRY(take_u32(dat, cpu, &packed_size, err));
		cpu->left.offset += sizeof(uint32_t) + (uint64_t)packed_size;
	}
	return read_chunk(dat, cpu, page_size, err);
}

static uint64_t last_stamp_in(const struct kes_buf *pages, const struct kes_page_layout *layout)
{
	uint64_t last = 0;
	for (size_t at = 0; at + layout->page_size <= pages->size; at += layout->page_size) {
		struct kes_page page;
		struct kes_ring_record record;
		if (kes_page_open(layout, pages->data + at, layout->page_size, &page))
			while (kes_page_next(&page, &record) == KES_PAGE_RECORD)
				last = KES_MAX(last, page.time);
	}
	return last;
}

uint64_t kes_dat_pages_last_stamp(const struct kes_dat_pages *dat)
{
	uint64_t last = 0;
	for (size_t i = 0; i < dat->cpus.count; i++) {
		const struct kes_page_layout *layout = &dat->merge->streams.at[i]->layout;
		struct kes_dat_pages own = { .layout = dat->layout, .fd = dat->fd };
		struct cpu_position cpu = { .left = dat->layout->extents.at[i] };
		struct kes_error ignored;
		const uint64_t stamp = read_last_chunk(&own, &cpu, layout->page_size, &ignored) == 0
					       ? last_stamp_in(&cpu.chunk, layout)
					       : 0;
		last = KES_MAX(last, stamp);
		kes_buf_free(&cpu.chunk);
		kes_buf_free(&own.scratch);
	}
	return last;
}
