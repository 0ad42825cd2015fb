/*
 * Cuts a real capture, and a made-up one with system calls and user stacks, into small inputs. Usage:
 * fuzz_seeds CAPTURE
 *
 * It writes into the folders formats, pages, packs, frames and trace_dat, below the current one.
 */
#include <fcntl.h>
#include <stdio.h>
#include <zstd.h>

#include "base/file.h"
#include "base/protobuf.h"
#include "format/frame_reader.h"
#include "format/frame_writer.h"
#include "fuzz/fuzz.h"
#include "kernel/page_codec.h"
#include "kernel/page_model.h"
#include "support/heap.h"
#include "support/system_calls.h"

enum {
	CAPTURE_MAX = 16 << 20,
	PACKET_MAX = 4200,
	// Of each kind of packet but formats, which pages cannot be read without.
	PACKETS_KEPT = 2,
	RECORD_BYTES = 96,
	PAGE_BYTES = 4096,
};

struct seeds {
	uint32_t files;
	uint32_t kept[64];
	bool is_made_up;  // so all its packets are kept, as frames alone
	struct kes_buf header_page, page;
	struct kes_test_page formats, unsealed;
	uint32_t format_count;
	struct kes_buf sealed;
	struct kes_frame_writer writer;
	uint64_t sequence;
};

static void save(struct seeds *seeds, const char *folder, struct kes_str bytes,
		 const struct kes_str *after_zero)
{
	char path[64];
	snprintf(path, sizeof(path), "%s/cut-%u", folder, seeds->files++);
	KES_AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	KES_FUZZ_CHECK(kes_fd_write_all(fd, bytes.at, bytes.size) == 0);
	KES_FUZZ_CHECK(!after_zero || (kes_fd_write_all(fd, "", 1) == 0 &&
				       kes_fd_write_all(fd, after_zero->at, after_zero->size) == 0));
}

static void keep_packet(struct seeds *seeds, struct kes_frame frame, const Kestrace__Packet *packet)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	kes_message_pack(&packet->base, &bytes);
	if (bytes.size > PACKET_MAX ||
	    (!seeds->is_made_up && packet->kind_case != KESTRACE__PACKET__KIND_FTRACE_FORMAT &&
	     seeds->kept[packet->kind_case % KES_COUNT(seeds->kept)]++ >= PACKETS_KEPT))
		return;
	kes_frame_writer_add(&seeds->writer, bytes.data, bytes.size);
	kes_test_page_word(&seeds->unsealed, 1, frame.frame_class);
	kes_test_page_word(&seeds->unsealed, 1, frame.source);
	kes_test_page_word(&seeds->unsealed, 8, frame.watermark_ns);
	kes_test_page_sized(&seeds->unsealed, 2, kes_buf_str(&seeds->writer.plain));

	struct kes_error err;
	frame.sequence = ++seeds->sequence;
	KES_FUZZ_CHECK(kes_frame_writer_seal(&seeds->writer, &frame, &err) == 0);
	kes_frame_append(&frame, &seeds->sealed);
}

/* In the three forms that fuzz_packs takes, each after a zero for a little-endian 32-bit kernel. */
static void save_packs(struct seeds *seeds, struct kes_str page)
{
	struct kes_error err;
	struct kes_page_layout layout;
	KES_FUZZ_CHECK(kes_page_layout_parse(kes_buf_str(&seeds->header_page), false, &layout, &err) == 0);
	KES_AUTO(page_encoder) struct kes_page_encoder *encoder = kes_page_encoder_new(&layout);
	KES_AUTO(buf) struct kes_buf pack = { 0 }, plain = { 0 };
	KES_FUZZ_CHECK(encoder && kes_page_encoder_add(encoder, page, &err) == 0 &&
		       kes_page_encoder_finish(encoder, &pack, &err) == 0);

	struct kes_cursor cur = { .at = pack.data, .left = pack.size };
	size_t size = 0;
	for (uint32_t i = 0; i < KES_COLUMN_COUNT; i++)
		size += (size_t)kes_cursor_varint(&cur);
	kes_buf_add(&plain, pack.data, pack.size - cur.left);
	KES_FUZZ_CHECK(ZSTD_decompress(kes_buf_reserve(&plain, size), size, cur.at, cur.left) == size);
	plain.size += size;
	const struct kes_str forms[] = { page, kes_buf_str(&pack), kes_buf_str(&plain) };
	for (size_t i = 0; i < KES_COUNT(forms); i++)
		save(seeds, "packs", kes_str_of(""), &forms[i]);
}

static void take_packet(struct seeds *seeds, const Kestrace__Packet *packet)
{
	if (packet->kind_case == KESTRACE__PACKET__KIND_FTRACE_BUFFER && !seeds->header_page.size)
		kes_buf_add_str(&seeds->header_page, kes_message_str(packet->ftrace_buffer->header_page));
	if (packet->kind_case == KESTRACE__PACKET__KIND_FTRACE_FORMAT) {
		const char record[RECORD_BYTES] = { 0 };
		save(seeds, "formats", kes_message_str(packet->ftrace_format->text),
		     &(struct kes_str){ record, sizeof(record) });
		kes_buf_add(&seeds->formats.bytes, packet->ftrace_format->group,
			    strlen(packet->ftrace_format->group) + 1);
		kes_test_page_word(&seeds->formats, 4, 1);
		kes_test_page_sized(&seeds->formats, 8, kes_message_str(packet->ftrace_format->text));
		seeds->format_count++;
	}
	if (packet->kind_case == KESTRACE__PACKET__KIND_FTRACE_PAGES) {
		const struct kes_str page = kes_message_str(packet->ftrace_pages->pages[0]);
		save(seeds, "pages", kes_buf_str(&seeds->header_page), &page);
		save_packs(seeds, page);
		if (!seeds->page.size)
			kes_buf_add_str(&seeds->page, page);
	}
}

/* Version 6, from a little-endian 32-bit kernel with one CPU. */
static void save_trace_dat(struct seeds *seeds)
{
	static const char start[] = "\027\010\104tracing6\0\0\4\0\020\0\0header_page";
	KES_AUTO(test_page) struct kes_test_page file = { 0 };
	kes_buf_add(&file.bytes, start, sizeof(start));
	kes_test_page_sized(&file, 8, kes_buf_str(&seeds->header_page));
	kes_buf_add(&file.bytes, "header_event", sizeof("header_event"));
	kes_test_page_sized(&file, 8, kes_str_of("# compressed entry header\n"));
	kes_test_page_word(&file, 4, 0);
	kes_test_page_word(&file, 4, seeds->format_count);
	kes_buf_add_str(&file.bytes, kes_buf_str(&seeds->formats.bytes));
	kes_test_page_sized(&file, 4, kes_str_of("c0300000 T _stext\nc0400000 t f\t[m]\n"));
	kes_test_page_sized(&file, 4, kes_str_of("0xc0900000 : \"%d\\n\"\n"));
	kes_test_page_sized(&file, 8, kes_str_of("1 init\n"));
	kes_test_page_word(&file, 4, 1);
	kes_buf_add(&file.bytes, "options  \0\0\0flyrecord", sizeof("options  \0\0\0flyrecord"));
	const size_t offset = (file.bytes.size + 16 + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
	kes_test_page_word(&file, 8, offset);
	kes_test_page_word(&file, 8, PAGE_BYTES);
	kes_buf_fill(&file.bytes, 0, offset - file.bytes.size);
	kes_buf_add_str(&file.bytes, kes_buf_str(&seeds->page));
	kes_buf_fill(&file.bytes, 0, offset + PAGE_BYTES - file.bytes.size);
	save(seeds, "trace_dat", kes_buf_str(&file.bytes), NULL);
}

static void cut(struct seeds *seeds, struct kes_str rest)
{
	struct kes_frame_reader reader = { 0 };
	for (struct kes_frame frame, previous = { 0 }; rest.size; previous = frame) {
		KES_FUZZ_CHECK(kes_frame_header_parse((const uint8_t *)rest.at, &frame));
		frame.body = (const uint8_t *)rest.at + KES_FRAME_HEADER_SIZE;
		rest = kes_str_skip(rest, KES_FRAME_HEADER_SIZE + frame.body_size);
		struct kes_error err;
		KES_AUTO(message) Kestrace__FrameBody *body = NULL;
		KES_FUZZ_CHECK(kes_frame_reader_unpack(&reader, &frame, &body, &err) == 0);
		for (size_t i = 0; frame.body_crc != previous.body_crc && i < body->n_packets; i++) {
			if (!seeds->is_made_up)
				take_packet(seeds, body->packets[i]);
			keep_packet(seeds, frame, body->packets[i]);
		}
	}
	kes_frame_reader_free(&reader);
}

static void save_frames(struct seeds *seeds, struct kes_str capture)
{
	seeds->sealed.size = seeds->unsealed.bytes.size = 0;
	seeds->sequence = 0;
	kes_buf_add(&seeds->sealed, capture.at, KES_CAPTURE_HEADER_SIZE);
	kes_buf_add_char(&seeds->unsealed.bytes, KES_FUZZ_UNSEALED);
	cut(seeds, kes_str_skip(capture, KES_CAPTURE_HEADER_SIZE));
	save(seeds, "frames", kes_buf_str(&seeds->sealed), NULL);
	save(seeds, "frames", kes_buf_str(&seeds->unsealed.bytes), NULL);
}

static void save_heap(struct seeds *seeds)
{
	KES_AUTO(test_recording) struct kes_test_recording recording = { .started_ns = 100, .end_ns = 1000 };
	struct kes_test_heap heap = {
		.recording = &recording, .number = 1, .pid = 7, .since_ns = 100, .lost_calls = 1
	};
	struct kes_test_stack stack = {
		.time = 100, .pid = 7, .frames = (const uint64_t[]){ 64, 128 }, .depth = 2
	};
	kes_test_recording_begin(&recording);
	for (stack.value = 1; stack.value <= 2; stack.value++)
		kes_test_heap_site(&recording, stack);
	kes_test_first_touch(&recording, stack);
	kes_test_allocate(&heap, 2, 9000, 0);
	for (uint64_t time = 200; time < 1000; time += 100) {
		kes_test_allocate(&heap, 1, 100, 1 << 20);
		kes_test_heap_send(&heap, time, time == 300 ? KES_TEST_CONTINUED : KES_TEST_CHANGED);
	}
	kes_test_release(&heap, 2, 9000, 0);
	kes_test_heap_send(&heap, 1000, KES_TEST_ALL_LIVE | KES_TEST_ENDED);
	kes_test_recording_end(&recording);
	seeds->is_made_up = true;
	save_frames(seeds, kes_buf_str(&recording.capture.bytes));
}

static void save_calls(struct seeds *seeds)
{
	KES_AUTO(test_calls) struct kes_test_calls calls = { .io = true };
	kes_test_calls_begin(&calls);
	kes_test_listing(&calls, 7, 1, "/dev/tty");
	kes_test_disk(&calls, 8, "vda");
	kes_test_run(&calls, 7);
	kes_test_open_file(&calls, "/a", 3);
	kes_test_call(&calls, KES_TEST_DUP, 4, 3);
	kes_test_thread_event(&calls, KES_TEST_NEW_TASK, 8, KES_TEST_SHARES_FILES);
	kes_test_user_stack(&calls.recording, (struct kes_test_user_stack){ .time = calls.now,
									    .pid = 7,
									    .event = KES_TEST_CALL_ENTRY,
									    .address = 64 });
	kes_test_call(&calls, KES_TEST_WRITE, 5, 4);
	kes_test_block_event(&calls, KES_TEST_BLOCK_ISSUE, 8, 16, 1, "W");
	kes_test_block_event(&calls, KES_TEST_BLOCK_DONE, 8, 16, 1, "W");
	kes_test_faults(&calls, 3, 2);
	kes_test_enter(&calls, KES_TEST_FUTEX, (uint32_t[6]){ 4096, 0, 2 });
	kes_test_sleep(&calls, 8);
	kes_test_enter(&calls, KES_TEST_FUTEX, (uint32_t[6]){ 4096, 1, 1 });
	kes_test_thread_event(&calls, KES_TEST_WAKING, 7, 0);
	kes_test_thread_event(&calls, KES_TEST_LOCK_WAIT, 8192, 0);
	kes_test_sleep(&calls, 7);
	kes_test_thread_event(&calls, KES_TEST_EXEC, 7, 8);
	kes_test_thread_event(&calls, KES_TEST_TASK_EXIT, 7, 0);
	kes_test_recording_end(&calls.recording);
	seeds->is_made_up = true;
	save_frames(seeds, kes_buf_str(&calls.recording.capture.bytes));
}

int main(int argc, char **argv)
{
	struct kes_error err;
	struct seeds seeds = { 0 };
	KES_AUTO(buf) struct kes_buf capture = { 0 };
	KES_FUZZ_CHECK(argc == 2 && kes_file_read(argv[1], CAPTURE_MAX, &capture, &err) == 0);
	save_frames(&seeds, kes_buf_str(&capture));
	save_trace_dat(&seeds);
	save_calls(&seeds);
	save_heap(&seeds);

	struct kes_buf *const owned[] = { &seeds.header_page, &seeds.page, &seeds.formats.bytes,
					  &seeds.unsealed.bytes, &seeds.sealed };
	for (size_t i = 0; i < KES_COUNT(owned); i++)
		kes_buf_free(owned[i]);
	kes_frame_writer_free(&seeds.writer);
	return 0;
}
