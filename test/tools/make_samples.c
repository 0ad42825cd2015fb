/*
 * Usage: make_samples [--heap|--first-touches|--faults-beside-heap] FILE... >CAPTURE. Makes up a capture of a
 * process that has mapped those ELF files. Each line of standard input is "COUNT PID FRAME...", the innermost
 * frame first. A frame is "N:ADDRESS", a link address in the Nth file; or with N as 0, an address of the
 * kernel. The task with pid 7 is "task7". The flags make each line a block of COUNT bytes in one heap, or
 * COUNT page faults.
 */
#include <stdio.h>

#include "base/file.h"
#include "base/protobuf.h"
#include "support/heap.h"
#include "symbols/elf/elf_file.h"

enum {
	FRAMES_MAX = 1024,
	FILE_SPACING = 1 << 26,
	SOURCE_CPU = 2,
	SAMPLING_HZ = 1000,
};

struct maker {
	struct kes_test_recording recording;
	struct kes_test_heap heap;
	uint32_t sites;
	uint64_t time;
	void (*add)(struct maker *maker, struct kes_test_stack stack, uint64_t count);
};

static void kes_auto_maker(struct maker *maker)
{
	kes_auto_test_recording(&maker->recording);
}

/* The file lies at @number times the spacing. */
static int map_file(struct kes_test_recording *recording, uint32_t number, const char *path,
		    struct kes_error *err)
{
	KES_AUTO(elf) struct kes_elf *elf = NULL;
	KES_TRY(kes_elf_open(path, &elf, err));
	KES_AUTO(buf) struct kes_buf device_path = { 0 };
	kes_buf_printf(&device_path, "/opt/%s", strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
	Kestrace__MappedFile file = KESTRACE__MAPPED_FILE__INIT;
	KES_SET(&file, id, number);
	KES_SET(&file, path, kes_message_bytes(kes_buf_str(&device_path)));
	KES_SET(&file, build_id, kes_message_bytes(kes_build_id_bytes(&elf->id)));
	kes_test_state(recording, KES_PACKET(MAPPED_FILE, mapped_file, &file));

	GElf_Phdr segment;
	for (int32_t i = 0; gelf_getphdr(elf->handle, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		Kestrace__AddressSpace__Mapping row = KESTRACE__ADDRESS_SPACE__MAPPING__INIT;
		KES_SET(&row, start, (uint64_t)number * FILE_SPACING + segment.p_vaddr);
		KES_SET(&row, size, segment.p_memsz);
		KES_SET(&row, offset, segment.p_offset);
		KES_SET(&row, file, number);
		Kestrace__AddressSpace space = KESTRACE__ADDRESS_SPACE__INIT;
		KES_SET(&space, id, 1);
		KES_SET(&space, process, 1);
		space.mappings = (Kestrace__AddressSpace__Mapping *[]){ &row };
		space.n_mappings = 1;
		kes_test_state(recording, KES_PACKET(ADDRESS_SPACE, address_space, &space));
	}
	return 0;
}

static void add_samples(struct maker *maker, struct kes_test_stack stack, uint64_t count)
{
	struct kes_test_recording *recording = &maker->recording;
	stack.flags = stack.kernel_depth ? KESTRACE__CPU_MODE__KERNEL : KESTRACE__CPU_MODE__USER;
	while (count--) {
		stack.time = maker->time += 1000000000 / SAMPLING_HZ;
		kes_test_pack_stack(KESTRACE__PACKET__KIND_CPU_SAMPLES, &stack, &recording->capture.packet);
		kes_test_capture_add_frame(&recording->capture,
					   (struct kes_frame){ .frame_class = KES_FRAME_DATA,
							       .source = SOURCE_CPU,
							       .first_ns = stack.time,
							       .last_ns = stack.time });
	}
}

static void add_first_touches(struct maker *maker, struct kes_test_stack stack, uint64_t count)
{
	stack.time = ++maker->time;
	stack.value = (uint32_t)count;
	kes_test_first_touch(&maker->recording, stack);
}

static void add_faults(struct maker *maker, struct kes_test_stack stack, uint64_t count)
{
	stack.time = ++maker->time;
	stack.value = (uint32_t)count;
	kes_test_pack_stack(KESTRACE__PACKET__KIND_PAGE_FAULTS, &stack, &maker->recording.capture.packet);
	kes_test_data(&maker->recording, stack.time, NULL);
}

static void add_block(struct maker *maker, struct kes_test_stack stack, uint64_t bytes)
{
	if (++maker->sites == KES_TEST_SITES)
		abort();
	stack.time = ++maker->time;
	stack.value = maker->sites;
	maker->heap.pid = stack.pid;
	kes_test_heap_site(&maker->recording, stack);
	kes_test_allocate(&maker->heap, stack.value, bytes, 0);
}

static int add_line(struct maker *maker, struct kes_str line, struct kes_error *err)
{
	uint64_t count, pid, frames[FRAMES_MAX];
	if (!kes_str_to_u64(kes_str_word(&line), 10, &count) ||
	    !kes_str_to_u64(kes_str_word(&line), 10, &pid))
		return kes_fail(err, -EINVAL, "a line must start with a count and a pid");
	uint32_t depth = 0, kernel_depth = 0;
	for (struct kes_str word; depth < FRAMES_MAX && (word = kes_str_word(&line)).size; depth++) {
		uint64_t file;
		if (!kes_str_to_u64(kes_str_cut(&word, ':'), 10, &file) ||
		    !kes_str_to_u64(word, 0, &frames[depth]))
			return kes_fail(err, -EINVAL, "frame %u is not N:ADDRESS", depth);
		frames[depth] += file * FILE_SPACING;
		kernel_depth += !file;
	}
	KES_AUTO(buf) struct kes_buf name = { 0 };
	kes_buf_printf(&name, "task%u", (uint32_t)pid);
	kes_test_name(&maker->recording, (uint32_t)pid, 0, kes_buf_text(&name));
	kes_test_recording_flush(&maker->recording, maker->time);
	maker->add(maker,
		   (struct kes_test_stack){ .pid = (uint32_t)pid,
					    .frames = frames,
					    .depth = depth,
					    .kernel_depth = kernel_depth },
		   count);
	return 0;
}

static int run(char *const *paths, uint32_t count, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf input = { 0 };
	KES_TRY(kes_fd_read_all(STDIN_FILENO, "the input", 1 << 26, &input, err));
	const struct kes_str flag = kes_str_of(count ? paths[0] : NULL);
	KES_AUTO(maker)
	struct maker maker = { .time = 1000000000,
			       .add = kes_str_is(flag, "--heap")                 ? add_block
				      : kes_str_is(flag, "--first-touches")      ? add_first_touches
				      : kes_str_is(flag, "--faults-beside-heap") ? add_faults
										 : add_samples };
	const uint32_t first = maker.add != add_samples;
	maker.recording.sampling_hz = maker.add == add_samples ? SAMPLING_HZ : 0;
	maker.heap =
		(struct kes_test_heap){ .recording = &maker.recording, .number = 1, .since_ns = maker.time };
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	config.heap = &(Kestrace__HeapConfig)KESTRACE__HEAP_CONFIG__INIT;
	maker.recording.config = maker.add == add_faults ? &config : NULL;
	kes_test_recording_begin(&maker.recording);
	for (uint32_t i = first; i < count; i++)
		KES_TRY(map_file(&maker.recording, i + 1 - first, paths[i], err));
	for (struct kes_str rest = kes_buf_str(&input); rest.size;)
		KES_TRY(add_line(&maker, kes_str_cut(&rest, '\n'), err));
	if (maker.sites)
		kes_test_heap_send(&maker.heap, maker.time, KES_TEST_ENDED);
	kes_test_recording_end(&maker.recording);
	const struct kes_buf *bytes = &maker.recording.capture.bytes;
	return kes_fd_write_all(STDOUT_FILENO, bytes->data, bytes->size) < 0
		       ? kes_fail(err, -EIO, "write the capture")
		       : 0;
}

int main(int argc, char **argv)
{
	struct kes_error err;
	if (run(argv + 1, (uint32_t)argc - 1, &err) == 0)
		return 0;
	fprintf(stderr, "%s\n", err.text);
	return 2;
}
