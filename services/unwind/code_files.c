#include "unwind/code_files.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/scope.h"
#include "unwind/eh_frame_section.h"

enum {
	BLOCK_BYTES = 512,
	BLOCKS = 512,
	VDSO_MAX = 256 << 10,
};

struct kes_file_block {
	uint32_t file;
	uint64_t number;
	uint8_t bytes[BLOCK_BYTES];
};

static struct kes_file_version version_of(const struct stat *status)
{
	return (struct kes_file_version){ true, status->st_ino, (uint64_t)status->st_size,
					  (uint64_t)status->st_mtim.tv_sec,
					  (uint64_t)status->st_mtim.tv_nsec };
}

static bool may_be_version(const struct kes_file_version *wanted, struct kes_file_version found)
{
	return !wanted->is_known || memcmp(wanted, &found, sizeof(found)) == 0;
}

/* Compares the paths' last parts, which are the same under any root, and after the file is deleted. */
static bool has_name_of(int fd, const char *path)
{
	char text[PATH_MAX];
	return kes_str_equal(
		kes_path_name(kes_path_without_deleted_mark(kes_fd_path(fd, text, sizeof(text)))),
		kes_path_name(kes_path_without_deleted_mark(kes_str_of(path))));
}

/*
 * A file is used if its inode agrees. The device number is not compared, since overlayfs reports two. There
 * the inode may differ too, so for the link in map_files the name is enough. That link alone proves nothing:
 * after an exec, another program may lie at the same addresses. stat() comes first because opening a device
 * could disturb it.
 */
int kes_file_origin_open(const struct kes_file_origin *origin, struct kes_file_version *version)
{
	char paths[3][PATH_MAX + 32];
	snprintf(paths[0], sizeof(paths[0]), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, origin->pid,
		 origin->start, origin->end);
	snprintf(paths[1], sizeof(paths[1]), "/proc/%u/root%s", origin->pid, origin->path);
	snprintf(paths[2], sizeof(paths[2]), "%s", origin->path);
	for (size_t i = 0; origin->path[0] == '/' && i < KES_COUNT(paths); i++) {
		struct stat status;
		if (stat(paths[i], &status) < 0 || !S_ISREG(status.st_mode) ||
		    (i > 0 && status.st_ino != origin->inode))
			continue;
		KES_AUTO(fd) int fd = open(paths[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0 || fstat(fd, &status) < 0 || !may_be_version(version, version_of(&status)))
			continue;
		if (status.st_ino == origin->inode || (i == 0 && has_name_of(fd, origin->path))) {
			*version = version_of(&status);
			return kes_take_fd(&fd);
		}
	}
	return -1;
}

static void add_segment(struct kes_code_file *file, uint32_t type, struct kes_code_segment segment)
{
	const struct kes_arch *arch = kes_code_file_arch(file);
	const bool has_exidx = arch && arch->frames.tables == KES_TABLES_EXIDX;
	if (type == PT_LOAD && file->segment_count < KES_COUNT(file->segments))
		file->segments[file->segment_count++] = segment;
	else if (type == (has_exidx ? PT_ARM_EXIDX : PT_GNU_EH_FRAME))
		file->table = segment;
}

static void read_headers(struct kes_code_file *file, int fd)
{
	if (!kes_elf_identify(fd, &file->identity))
		return;
	struct kes_elf_segment segment;
	for (uint32_t i = 0; kes_elf_segment(fd, &file->identity, i, &segment); i++)
		add_segment(file, segment.type,
			    (struct kes_code_segment){ segment.address, segment.offset, segment.size });
	if (!file->table.size)
		kes_eh_frame_section(fd, &file->identity, &file->eh_frame.address, &file->eh_frame.size);
}

static void copy_vdso(struct kes_code_file *file, uint32_t word_size)
{
	const struct kes_file_origin *origin = &file->origin;
	const bool is_ours = word_size == sizeof(long) && getauxval(AT_SYSINFO_EHDR);
	const size_t size = (size_t)KES_MIN(origin->end - origin->start, (uint64_t)VDSO_MAX);
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/mem", is_ours ? (uint32_t)getpid() : origin->pid);
	KES_AUTO(fd) int memory = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t *room = kes_buf_reserve(&file->image, size);
	const int64_t got =
		room ? kes_fd_read_at(memory, is_ours ? getauxval(AT_SYSINFO_EHDR) : origin->start, room,
				      size)
		     : 0;
	file->image.size = (size_t)KES_MAX(got, 0);
	KES_AUTO(fd) int copy = (int)syscall(SYS_memfd_create, "vdso", 0);
	if (kes_fd_write_all(copy, file->image.data, file->image.size) == 0)
		read_headers(file, copy);
	if (!file->segment_count)
		file->image.size = 0;
}

struct kes_code_file *kes_code_files_get(struct kes_code_files *files, const struct kes_file_origin *origin,
					 uint32_t word_size)
{
	const struct kes_str path = kes_str_of(origin->path);
	const bool is_vdso = kes_str_is(path, "[vdso]");
	struct kes_file_version version = { 0 };
	KES_AUTO(fd) int fd = kes_file_origin_open(origin, &version);
	KES_AUTO(buf) struct kes_buf key = { 0 };
	kes_buf_add(&key, &version, sizeof(version));
	kes_buf_add_varint(&key, is_vdso ? word_size : 0);
	kes_buf_add_str(&key, path);
	size_t index;
	if (key.failed)
		return NULL;
	if (kes_intern_find(&files->keys, kes_buf_str(&key), &index)) {
		files->all.at[index]->origin = *origin;
		return files->all.at[index];
	}
	struct kes_code_file *file = kes_pool_copy(&files->pool, NULL, sizeof(*file));
	if (!file || !KES_VEC_RESERVE(&files->all, files->all.count + 1) ||
	    !kes_intern_add(&files->keys, kes_buf_str(&key), &index))
		return NULL;
	files->all.at[files->all.count++] = file;
	*file = (struct kes_code_file){
		.id = (uint32_t)index + 1, .origin = *origin, .version = version, .fd = -1
	};
	struct kes_str name = path;
	if (is_vdso)
		copy_vdso(file, word_size);
	else if (fd >= 0)
		read_headers(file, fd);
	// The mark keeps the host from trusting a file of that name. A build-id makes it needless.
	if (file->identity.id.size)
		name = kes_path_without_deleted_mark(name);
	file->name = fd < 0 && path.at[0] == '/' && !kes_str_ends(path, KES_DELETED_MARK)
			     ? kes_pool_printf(&files->pool, "%s" KES_DELETED_MARK, origin->path)
			     : kes_pool_text(&files->pool, name);
	return file;
}

static bool load_block(struct kes_code_files *files, struct kes_code_file *file, uint64_t number,
		       struct kes_file_block *block)
{
	*block = (struct kes_file_block){ .number = number };
	const uint64_t offset = number * BLOCK_BYTES;
	if (file->image.size) {
		if (offset < file->image.size)
			memcpy(block->bytes, file->image.data + offset,
			       (size_t)KES_MIN(file->image.size - offset, (uint64_t)BLOCK_BYTES));
	} else {
		if (file->fd < 0) {
			if (files->opened == KES_COUNT(files->open))
				kes_code_files_close_all(files);
			if ((file->fd = kes_file_origin_open(&file->origin, &file->version)) < 0)
				return false;
			files->open[files->opened++] = file;
		}
		if (kes_fd_read_at(file->fd, offset, block->bytes, BLOCK_BYTES) < 0)
			return false;
	}
	block->file = file->id;
	return true;
}

static struct kes_file_block *block_for(const struct kes_code_files *files, const struct kes_code_file *file,
					uint64_t number)
{
	return &files->blocks[((uint32_t)number + file->id * 157U) % BLOCKS];
}

static bool read_at(struct kes_code_files *files, struct kes_code_file *file, uint64_t offset,
		    uint8_t *target, size_t size)
{
	if (!files->blocks && !(files->blocks = calloc(BLOCKS, sizeof(*files->blocks))))
		return false;
	while (size) {
		const uint64_t number = offset / BLOCK_BYTES;
		struct kes_file_block *block = block_for(files, file, number);
		if ((block->file != file->id || block->number != number) &&
		    !load_block(files, file, number, block))
			return false;
		const size_t start = (size_t)(offset % BLOCK_BYTES),
			     part = KES_MIN(size, BLOCK_BYTES - start);
		memcpy(target, block->bytes + start, part);
		target += part;
		offset += part;
		size -= part;
	}
	return true;
}

bool kes_code_file_read(struct kes_code_files *files, struct kes_code_file *file, uint64_t address,
			void *target, size_t size)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct kes_code_segment *segment = &file->segments[i];
		// A whole word may start a little before the segment does.
		if (address + size <= segment->address || address >= segment->address + segment->size)
			continue;
		const bool is_read =
			read_at(files, file, address - segment->address + segment->offset, target, size);
		files->failed_reads += !is_read;
		return is_read;
	}
	return false;
}

uint32_t kes_code_file_word(struct kes_code_files *files, struct kes_code_file *file, uint64_t address)
{
	uint8_t bytes[4];
	return kes_code_file_read(files, file, address, bytes, sizeof(bytes))
		       ? (uint32_t)kes_load(bytes, sizeof(bytes), file->identity.big_endian)
		       : 0;
}

bool kes_code_file_address_of(const struct kes_code_file *file, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		if (offset - file->segments[i].offset < file->segments[i].size) {
			*address = offset - file->segments[i].offset + file->segments[i].address;
			return true;
		}
	}
	return false;
}

void kes_code_files_close_all(struct kes_code_files *files)
{
	while (files->opened)
		kes_close(&files->open[--files->opened]->fd);
}

void kes_code_files_free(struct kes_code_files *files)
{
	kes_code_files_close_all(files);
	for (size_t i = 0; i < files->all.count; i++) {
		kes_buf_free(&files->all.at[i]->image);
		KES_VEC_FREE(&files->all.at[i]->frame_index);
		kes_rule_table_free(&files->all.at[i]->sent_rules);
	}
	KES_VEC_FREE(&files->all);
	kes_intern_free(&files->keys);
	kes_pool_free(&files->pool);
	free(files->blocks);
}
