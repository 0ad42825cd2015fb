#include "base/build_id.h"

#include <elf.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"

enum {
	NOTES_READ = 2048,
	NOTES_MAX = 64 << 10,
};

struct kes_build_id kes_build_id_of(struct kes_str bytes)
{
	struct kes_build_id id = { .size = bytes.size <= KES_BUILD_ID_MAX ? bytes.size : 0 };
	memcpy(id.bytes, bytes.at, id.size);
	return id;
}

static struct kes_str take_padded(struct kes_cursor *cur, uint32_t size)
{
	const struct kes_str bytes = kes_cursor_str(cur, size);
	if (cur->left)
		kes_cursor_take(cur, (4 - size % 4) % 4);
	return bytes;
}

struct kes_build_id kes_build_id_in_notes(struct kes_cursor notes)
{
	while (notes.left) {
		const uint32_t name_size = kes_cursor_u32(&notes), size = kes_cursor_u32(&notes);
		const uint32_t type = kes_cursor_u32(&notes);
		const struct kes_str name = take_padded(&notes, name_size), bytes = take_padded(&notes, size);
		if (!notes.overrun && type == NT_GNU_BUILD_ID &&
		    kes_str_equal(name, (struct kes_str){ "GNU", 4 }))
			return kes_build_id_of(bytes);
	}
	return (struct kes_build_id){ 0 };
}

struct kes_build_id kes_build_id_of_running(const char *module)
{
	char path[160] = "/sys/kernel/notes";
	if (module)
		snprintf(path, sizeof(path), "/sys/module/%.64s/notes/.note.gnu.build-id", module);
	KES_AUTO(buf) struct kes_buf notes = { 0 };
	struct kes_error ignored;
	if (kes_file_read(path, NOTES_MAX, &notes, &ignored) < 0)
		return (struct kes_build_id){ 0 };
	return kes_build_id_in_notes((struct kes_cursor){
		.at = notes.data, .left = notes.size, .big_endian = KES_HOST_BIG_ENDIAN });
}

struct kes_build_id_text kes_build_id_text(const struct kes_build_id *id)
{
	struct kes_build_id_text text = { "none" };
	for (size_t i = 0; i < id->size; i++) {
		text.hex[2 * i] = "0123456789abcdef"[id->bytes[i] >> 4];
		text.hex[2 * i + 1] = "0123456789abcdef"[id->bytes[i] & 15];
		text.hex[2 * i + 2] = '\0';
	}
	return text;
}

static struct kes_cursor read_part(int fd, uint64_t offset, uint8_t *bytes, size_t size, bool big_endian)
{
	const int64_t got = kes_fd_read_at(fd, offset, bytes, size);
	return (struct kes_cursor){ .at = bytes,
				    .left = got > 0 ? (size_t)got : 0,
				    .big_endian = big_endian };
}

bool kes_elf_segment(int fd, const struct kes_elf_identity *file, uint32_t index, struct kes_elf_segment *out)
{
	if (index >= file->segment_count)
		return false;
	uint8_t bytes[sizeof(Elf64_Phdr)];
	const size_t word = file->is_64_bit ? 8 : 4;
	struct kes_cursor entry = read_part(fd, file->segment_table + (uint64_t)index * file->segment_size,
					    bytes, sizeof(bytes), file->big_endian);
	out->type = kes_cursor_u32(&entry);
	kes_cursor_take(&entry, word - 4);
	out->offset = kes_cursor_uint(&entry, word);
	out->address = kes_cursor_uint(&entry, word);
	kes_cursor_take(&entry, word);
	out->size = kes_cursor_uint(&entry, word);
	return !entry.overrun;
}

bool kes_elf_identify(int fd, struct kes_elf_identity *out)
{
	uint8_t bytes[NOTES_READ];
	struct kes_cursor header = read_part(fd, 0, bytes, sizeof(Elf64_Ehdr), false);
	if (!kes_str_starts(kes_cursor_str(&header, EI_NIDENT), ELFMAG))
		return false;
	*out = (struct kes_elf_identity){ .is_64_bit = bytes[EI_CLASS] == ELFCLASS64 };
	out->big_endian = header.big_endian = bytes[EI_DATA] == ELFDATA2MSB;
	const size_t word = out->is_64_bit ? 8 : 4;
	kes_cursor_u16(&header);
	out->machine = kes_cursor_u16(&header);
	kes_cursor_u32(&header);
	out->entry = kes_cursor_uint(&header, word);
	out->segment_table = kes_cursor_uint(&header, word);
	kes_cursor_take(&header, word + 6);
	out->segment_size = kes_cursor_u16(&header);
	out->segment_count = kes_cursor_u16(&header);

	struct kes_elf_segment segment;
	for (uint32_t i = 0; !out->id.size && kes_elf_segment(fd, out, i, &segment); i++)
		if (segment.type == PT_NOTE)
			out->id = kes_build_id_in_notes(
				read_part(fd, segment.offset, bytes,
					  (size_t)KES_MIN(segment.size, sizeof(bytes)), header.big_endian));
	return !header.overrun;
}
