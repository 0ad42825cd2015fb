#include "ftrace/resets/notes.h"

#include <fcntl.h>
#include <sched.h>

/* A marker is this, its number in 4 bytes, its size in 2, and so many bytes of the stream. In the stream,
 * each packet follows its size, as a varint. */
#define MAGIC "KESN"

enum {
	MAGIC_BYTES = 4,
	HEADER_BYTES = MAGIC_BYTES + 6,
	// Older kernels take raw markers of up to 1 KiB.
	PIECE_BYTES = 980,
	// The fields that all events have end within so many bytes.
	COMMON_BYTES_MAX = 24,
	MARKER_OVERHEAD_BYTES = 32,
	// A page may end with less room than a marker takes.
	USABLE_PERCENT = 70,
};

struct kes_notes_writer {
	struct kes_host host;  // must be first
	const struct kes_ftrace *ftrace;
	int fd;
	uint32_t markers;
	size_t cpu_index;
	uint64_t used_bytes, bytes_for_cpu;
	bool is_full;
};

/*
 * The CPUs' shares of the instance are filled one after another. The kernel would overwrite the first notes,
 * and cannot be told not to: Linux 7.3 oopses if a persistent instance's option `overwrite` is changed.
 */
static bool write_marker(struct kes_notes_writer *writer, const uint8_t *marker, size_t size)
{
	const struct kes_cpu_numbers *cpus = &writer->ftrace->cpus;
	cpu_set_t allowed, one;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return false;
	bool is_written = false;
	for (; writer->cpu_index < cpus->count; writer->cpu_index++, writer->used_bytes = 0) {
		CPU_ZERO(&one);
		CPU_SET(cpus->at[writer->cpu_index], &one);
		writer->used_bytes += size + MARKER_OVERHEAD_BYTES;
		is_written = writer->used_bytes <= writer->bytes_for_cpu &&
			     sched_setaffinity(0, sizeof(one), &one) == 0 &&
			     write(writer->fd, marker, size) > 0;
		if (is_written)
			break;
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
	return is_written;
}

static int write_state(const struct kes_host *host,
		       const struct kes_state_label *label __attribute__((unused)), const uint8_t *packet,
		       size_t size)
{
	struct kes_notes_writer *writer = (struct kes_notes_writer *)host;
	KES_AUTO(buf) struct kes_buf stream = { 0 };
	kes_buf_add_varint(&stream, size);
	kes_buf_add(&stream, packet, size);
	if (stream.failed)
		return -ENOMEM;
	for (size_t done = 0; done < stream.size && !writer->is_full; done += PIECE_BYTES) {
		const size_t piece = KES_MIN(stream.size - done, (size_t)PIECE_BYTES);
		uint8_t marker[HEADER_BYTES + PIECE_BYTES] = MAGIC;
		kes_store(marker + MAGIC_BYTES, 4, false, writer->markers++);
		kes_store(marker + MAGIC_BYTES + 4, 2, false, piece);
		memcpy(marker + HEADER_BYTES, stream.data + done, piece);
		writer->is_full = !write_marker(writer, marker, HEADER_BYTES + piece);
	}
	return 0;
}

static uint64_t now_ns(const struct kes_host *host)
{
	return kes_trace_clock_now(&((const struct kes_notes_writer *)host)->ftrace->clock);
}

static void warn(const struct kes_host *host __attribute__((unused)),
		 const char *text __attribute__((unused)))
{
}

int kes_notes_writer_new(const struct kes_ftrace *ftrace, const struct kes_tracefs *folder,
			 struct kes_notes_writer **out, struct kes_error *err)
{
	KES_AUTO(fd) int fd = openat(folder->fd, "trace_marker_raw", O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return kes_fail_errno(err, "open %s/trace_marker_raw", folder->path);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	uint64_t size_kb = 0;
	KES_TRY(kes_tracefs_setting(folder, "buffer_size_kb", &text, err));
	kes_str_to_u64(kes_buf_str(&text), 10, &size_kb);
	struct kes_notes_writer *writer = malloc(sizeof(*writer));
	if (!writer)
		return kes_fail_memory(err);
	*writer = (struct kes_notes_writer){ .host = { .size = sizeof(writer->host),
						       .now_ns = now_ns,
						       .write_state = write_state,
						       .warn = warn },
					     .ftrace = ftrace,
					     .bytes_for_cpu = size_kb * 1024 * USABLE_PERCENT / 100,
					     .fd = kes_take_fd(&fd) };
	*out = writer;
	return 0;
}

void kes_notes_writer_free(struct kes_notes_writer *writer)
{
	kes_close(&writer->fd);
	free(writer);
}

const struct kes_host *kes_notes_writer_host(const struct kes_notes_writer *writer)
{
	return &writer->host;
}

bool kes_notes_writer_is_full(const struct kes_notes_writer *writer)
{
	return writer->is_full;
}

struct piece {
	uint32_t number;
	struct kes_str bytes;
};

struct pieces {
	struct piece *at;
	size_t count;
	size_t capacity;
};

static void kes_auto_pieces(struct pieces *pieces)
{
	KES_VEC_FREE(pieces);
}

static int by_number(const void *left, const void *right)
{
	return KES_COMPARE(((const struct piece *)left)->number, ((const struct piece *)right)->number);
}

/* The kernel that wrote the record may be another build, so its format is not used. */
static bool read_piece(const struct kes_ring_record *record, struct piece *out)
{
	const uint8_t *start =
		memmem(record->data, KES_MIN(record->size, (uint32_t)COMMON_BYTES_MAX), MAGIC, MAGIC_BYTES);
	if (!start)
		return false;
	struct kes_cursor cur = { .at = start, .left = record->size - (size_t)(start - record->data) };
	kes_cursor_take(&cur, MAGIC_BYTES);
	out->number = kes_cursor_u32(&cur);
	out->bytes = kes_cursor_str(&cur, kes_cursor_u16(&cur));
	return !cur.overrun;
}

static int join_pieces(const struct kes_page_layout *layout, struct kes_str pages, struct kes_buf *stream,
		       struct kes_error *err)
{
	KES_AUTO(pieces) struct pieces pieces = { 0 };
	for (; pages.size >= layout->page_size; pages = kes_str_skip(pages, layout->page_size)) {
		struct kes_page page;
		struct kes_ring_record record;
		struct piece piece;
		if (!kes_page_open(layout, (const uint8_t *)pages.at, layout->page_size, &page))
			continue;
		while (kes_page_next(&page, &record) == KES_PAGE_RECORD)
			if (read_piece(&record, &piece) && !KES_VEC_PUSH(&pieces, piece))
				return kes_fail_memory(err);
	}
	KES_VEC_SORT(&pieces, by_number);
	for (size_t i = 0; i < pieces.count && pieces.at[i].number == i; i++)
		kes_buf_add_str(stream, pieces.at[i].bytes);
	return kes_buf_check(stream, err);
}

int kes_boot_notes_read(const struct kes_page_layout *layout, struct kes_str pages,
			struct kes_boot_notes *out, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf stream = { 0 };
	KES_TRY(join_pieces(layout, pages, &stream, err));
	for (struct kes_cursor cur = { .at = stream.data, .left = stream.size }; cur.left;) {
		const struct kes_str bytes = kes_cursor_str(&cur, kes_cursor_varint(&cur));
		KES_AUTO(message)
		Kestrace__Packet *packet =
			cur.overrun ? NULL
				    : kestrace__packet__unpack(NULL, bytes.size, (const uint8_t *)bytes.at);
		if (!packet)
			break;
		if (!KES_VEC_RESERVE(&out->packets, out->packets.count + 1))
			return kes_fail_memory(err);
		out->packets.at[out->packets.count++] = KES_TAKE(packet);
	}
	return 0;
}

Kestrace__Packet *kes_boot_notes_find(const struct kes_boot_notes *notes, Kestrace__Packet__KindCase kind)
{
	for (size_t i = 0; i < notes->packets.count; i++)
		if (notes->packets.at[i]->kind_case == kind)
			return notes->packets.at[i];
	return NULL;
}

void kes_auto_boot_notes(struct kes_boot_notes *notes)
{
	for (size_t i = 0; i < notes->packets.count; i++)
		kes_auto_message(&notes->packets.at[i]);
	KES_VEC_FREE(&notes->packets);
}
