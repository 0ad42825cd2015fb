#include "input/capture_paths.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scope.h"

static bool has_ending(struct kes_str name, const char *ending)
{
	static const char *const compressions[] = { "", ".gz", ".xz", ".zst" };
	for (size_t i = 0; i < KES_COUNT(compressions); i++)
		if (kes_str_ends(name, compressions[i]) &&
		    kes_str_ends((struct kes_str){ name.at, name.size - strlen(compressions[i]) }, ending))
			return true;
	return false;
}

/* Links to folders are not followed, since they may form a circle. */
static int add_folder(struct kes_strings *paths, const char *folder, const char *ending,
		      struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings names = { 0 };
	KES_AUTO(buf) struct kes_buf path = { 0 };
	KES_TRY(kes_dir_list(AT_FDCWD, folder, KES_DIR_ALL, &names, err));
	for (size_t i = 0; i < names.count; i++) {
		path.size = 0;
		kes_buf_printf(&path, "%s%s%s", folder, kes_str_ends(kes_str_of(folder), "/") ? "" : "/",
			       names.at[i]);
		KES_TRY(kes_buf_check(&path, err));
		struct stat status;
		if (lstat(kes_buf_text(&path), &status) == 0 && S_ISDIR(status.st_mode))
			KES_TRY(add_folder(paths, kes_buf_text(&path), ending, err));
		else if (has_ending(kes_buf_str(&path), ending) &&
			 !kes_strings_add(paths, kes_buf_text(&path)))
			return kes_fail_memory(err);
	}
	return 0;
}

/* A folder stands for its files with the first of @endings that any has. */
static int add_operand(struct kes_strings *paths, const char *operand, struct kes_str endings,
		       struct kes_error *err)
{
	struct stat status;
	if (strcmp(operand, "-") == 0 || stat(operand, &status) < 0 || !S_ISDIR(status.st_mode))
		return kes_strings_add(paths, operand) ? 0 : kes_fail_memory(err);
	const size_t before = paths->count;
	for (char ending[16]; endings.size && paths->count == before;) {
		kes_str_copy(ending, sizeof(ending), kes_str_word(&endings));
		KES_TRY(add_folder(paths, operand, ending, err));
	}
	return paths->count > before
		       ? 0
		       : kes_fail(err, -ENOENT, "%s is a folder with no capture (NAME.kes) in it", operand);
}

int kes_capture_paths_add(struct kes_strings *paths, const char *operand, struct kes_error *err)
{
	return add_operand(paths, operand, kes_str_of(".kes"), err);
}

int kes_run_paths_add(struct kes_strings *paths, const char *operand, struct kes_error *err)
{
	return add_operand(paths, operand, kes_str_of(".kes .dat .folded"), err);
}
