#include "symbols/user/mapped_files.h"

#include "base/file.h"
#include "input/input.h"
#include "kernel/proc_text.h"

static int open_file(struct kes_search *search, const struct kes_mapping *mapping,
		     struct kes_mapped_file *file, struct kes_error *err)
{
	if (mapping->image.size) {
		struct kes_elf *elf;
		const int fd = kes_input_from_bytes(mapping->image, err);
		KES_TRY(fd);
		KES_TRY(kes_elf_adopt(fd, file->path, &elf, err));
		return kes_binary_adopt(search, elf, NULL, &file->binary, err);
	}
	if (file->path[0] != '/')
		return kes_fail(err, -ENOENT,
				"it is in memory that no file backs; a JIT's perf-PID.map would name it");
	const struct kes_str path = kes_str_of(file->path);
	if (!kes_str_ends(path, KES_DELETED_MARK))
		return kes_binary_find(search, file->path, &file->id, &file->binary, err);
	if (!file->id.size)
		return kes_fail(err, -ENOENT, "its file was deleted or replaced after it was mapped");
	KES_AUTO(buf) struct kes_buf former = { 0 };
	kes_buf_add_str(&former, kes_path_without_deleted_mark(path));
	return kes_binary_find(search, kes_buf_text(&former), &file->id, &file->binary, err);
}

const struct kes_mapped_file *kes_mapped_files_get(struct kes_mapped_files *files,
						   const struct kes_mapping *mapping)
{
	files->key.size = 0;
	kes_key_add_text(&files->key, kes_str_of(mapping->path));
	kes_key_add_text(&files->key, kes_build_id_bytes(&mapping->id));
	kes_buf_add_varint(&files->key, mapping->image.size);
	size_t index;
	if (files->key.failed || !KES_VEC_RESERVE(&files->all, files->all.count + 1) ||
	    !kes_intern_add(&files->keys, kes_buf_str(&files->key), &index))
		return NULL;
	if (index < files->all.count)
		return &files->all.at[index];
	files->all.at[files->all.count++] =
		(struct kes_mapped_file){ .path = kes_pool_text(&files->pool, kes_str_of(mapping->path)),
					  .id = mapping->id };
	struct kes_error err;
	struct kes_mapped_file *added = &files->all.at[index];
	if (open_file(files->search, mapping, added, &err) < 0)
		added->why_missing = kes_pool_text(&files->pool, kes_str_of(err.text));
	return added;
}

void kes_mapped_files_place(struct kes_mapped_files *files, const struct kes_mapping *mapping,
			    uint64_t address, struct kes_place *out)
{
	const struct kes_mapped_file *file = kes_mapped_files_get(files, mapping);
	*out = (struct kes_place){ .address = address,
				   .region_offset = address - mapping->start + mapping->offset };
	struct kes_str name = kes_path_name(kes_str_of(mapping->path));
	if (kes_str_ends(name, "]") && kes_str_eat(&name, "["))
		name.size--;
	out->region = name.size ? kes_pool_text(&files->pool, name) : "anonymous";
	if (!file || !file->binary) {
		out->reason = file ? file->why_missing : "out of memory";
		return;
	}
	uint64_t linked;
	if (!kes_elf_address_of_offset(file->binary->elf, out->region_offset, &linked)) {
		out->reason = "it is in a part of the file that is not loaded";
		return;
	}

	if (kes_binary_name(file->binary, linked, out)) {
		out->symbol.module = out->region;
		kes_binary_add_frames(file->binary, linked, out);
	}
}

void kes_mapped_files_free(struct kes_mapped_files *files)
{
	for (size_t i = 0; i < files->all.count; i++)
		kes_auto_binary(&files->all.at[i].binary);
	KES_VEC_FREE(&files->all);
	kes_intern_free(&files->keys);
	kes_buf_free(&files->key);
	kes_pool_free(&files->pool);
}

bool kes_mapping_parse(struct kes_str line, struct kes_mapping *out, struct kes_str *path)
{
	struct kes_maps_line parsed;
	if (!kes_maps_line_parse(line, &parsed))
		return false;
	*out = (struct kes_mapping){
		.start = parsed.start, .end = parsed.end, .offset = parsed.offset, .is_code = parsed.is_code
	};
	*path = parsed.path;
	return true;
}
