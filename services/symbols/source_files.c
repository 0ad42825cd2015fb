#include "symbols/source_files.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text_file.h"

static bool is_under(const char *real_path, const char *folder)
{
	KES_AUTO(free) char *real_folder = folder ? realpath(folder, NULL) : NULL;
	struct kes_str rest = kes_str_of(real_path);
	return real_folder && kes_str_eat(&rest, real_folder) &&
	       (kes_str_starts(rest, "/") || strcmp(real_folder, "/") == 0);
}

/* Links and ".." are followed first, for they could lead out of a folder. */
static bool is_in_given_folder(const struct kes_search *search, const char *path)
{
	KES_AUTO(free) char *real_path = realpath(path, NULL);
	bool is_in = real_path && is_under(real_path, search->sysroot);
	for (size_t i = 0; real_path && i < search->source_dirs.count; i++)
		is_in |= is_under(real_path, search->source_dirs.at[i]);
	for (size_t i = 0; real_path && i < search->debug_dirs.count; i++)
		is_in |= is_under(real_path, search->debug_dirs.at[i]);
	return is_in;
}

static void try_file(const struct kes_source_files *files, struct kes_source_file *file, const char *path)
{
	const struct kes_search *search = files->search;
	struct stat status;
	struct kes_error err = { .text = "not there" };
	if (file->is_found)
		return;
	file->is_found = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
			 (!files->stays_in_folders || is_in_given_folder(search, path)) &&
			 kes_file_read(path, KES_SOURCE_FILE_MAX, &file->text, &err) == 0 &&
			 kes_text_decode(&file->text, &err) == 0;
	kes_search_log(search, KES_SEARCH_DETAIL, "for the source, tried %s: %s", path,
		       file->is_found ? "found" : err.text);
}

static void try_under(const struct kes_source_files *files, struct kes_source_file *file, const char *folder,
		      struct kes_str path)
{
	KES_AUTO(buf) struct kes_buf whole = { 0 };
	kes_buf_printf(&whole, "%s/%.*s", folder, KES_STR_ARG(path));
	try_file(files, file, kes_buf_text(&whole));
}

/* debuginfod serves absolute paths alone, though a reproducible build's are relative. */
static void ask_debuginfod(const struct kes_source_files *files, struct kes_source_file *file,
			   const struct kes_binary *binary, const char *path)
{
	KES_AUTO(buf) struct kes_buf absolute = { 0 };
	kes_buf_printf(&absolute, "%s%s", path[0] == '/' ? "" : "/", path);
	KES_AUTO(free)
	char *fetched = kes_search_download(files->search, KES_DEBUGINFOD_SOURCE, &binary->elf->id,
					    kes_buf_text(&absolute));
	if (fetched)
		try_file(files, file, fetched);
}

static void find(const struct kes_source_files *files, struct kes_source_file *file,
		 const struct kes_binary *binary, const char *path)
{
	const struct kes_search *search = files->search;
	// A source folder may stand for any ancestor of the path. The longest tail that exists is the
	// likeliest.
	for (struct kes_str tail = kes_str_of(path); tail.size; kes_str_cut(&tail, '/'))
		for (size_t i = 0; tail.at[0] != '/' && i < search->source_dirs.count; i++)
			try_under(files, file, search->source_dirs.at[i], tail);
	if (search->sysroot)
		try_under(files, file, search->sysroot, kes_str_of(path));
	for (size_t i = 0; i < search->debug_dirs.count; i++)
		try_under(files, file, search->debug_dirs.at[i], kes_str_of(path));
	// A path that comes from a capture, not from a binary, is not trusted enough to open as it stands.
	if (binary)
		try_file(files, file, path);
	if (binary && !file->is_found && !files->stays_in_folders)
		ask_debuginfod(files, file, binary, path);
}

static bool index_lines(struct kes_source_file *file)
{
	const struct kes_str text = kes_buf_str(&file->text);
	for (struct kes_str rest = text; rest.size; kes_str_cut(&rest, '\n'))
		if (!KES_VEC_PUSH(&file->line_starts, text.size - rest.size))
			return false;
	return true;
}

static void free_file(struct kes_source_file *file)
{
	kes_buf_free(&file->text);
	KES_VEC_FREE(&file->line_starts);
	free(file);
}

/* Null if it is not found. */
static struct kes_source_file *load(const struct kes_source_files *files, const struct kes_binary *binary,
				    const char *path)
{
	struct kes_source_file *file = calloc(1, sizeof(*file));
	if (!file)
		return NULL;
	find(files, file, binary, path);
	if (!file->is_found || !index_lines(file))
		free_file(KES_TAKE(file));
	return file;
}

const struct kes_source_file *kes_source_files_get(struct kes_source_files *files,
						   const struct kes_binary *binary, const char *path)
{
	// Two programs may each have a "./main.c".
	KES_AUTO(buf) struct kes_buf key = { 0 };
	kes_key_add_text(&key, kes_str_of(path));
	kes_key_add_text(&key, kes_str_of(binary ? binary->elf->path : NULL));
	size_t index;
	if (key.failed || !KES_VEC_RESERVE(&files->files, files->files.count + 1) ||
	    !kes_intern_add(&files->keys, kes_buf_str(&key), &index))
		return NULL;
	if (index == files->files.count)
		files->files.at[files->files.count++] = load(files, binary, path);
	return files->files.at[index];
}

const char *kes_source_files_advice(const struct kes_source_files *files)
{
	return files->search->source_dirs.count
		       ? "no --source-dir holds it, and -v shows the paths that were tried"
		       : "give --source-dir, the folder that holds it";
}

bool kes_source_file_line(const struct kes_source_file *file, uint64_t number, struct kes_str *out)
{
	if (!number || number > file->line_starts.count)
		return false;
	struct kes_str rest = kes_str_skip(kes_buf_str(&file->text), file->line_starts.at[number - 1]);
	*out = kes_str_cut(&rest, '\n');
	return true;
}

void kes_auto_source_files(struct kes_source_files *files)
{
	for (size_t i = 0; i < files->files.count; i++)
		if (files->files.at[i])
			free_file(files->files.at[i]);
	KES_VEC_FREE(&files->files);
	kes_intern_free(&files->keys);
}
