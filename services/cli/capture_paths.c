#include "cli/capture_paths.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scope.h"

static bool is_capture_name(struct kes_str name)
{
	static const char *const endings[] = { ".kes", ".kes.gz", ".kes.xz", ".kes.zst" };
	for (size_t i = 0; i < KES_COUNT(endings); i++)
		if (kes_str_ends(name, endings[i]))
			return true;
	return false;
}

/* Links to folders are not followed, since they may form a circle. */
static int add_folder(struct kes_strings *paths, const char *folder, struct kes_error *err)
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
			KES_TRY(add_folder(paths, kes_buf_text(&path), err));
		else if (is_capture_name(kes_buf_str(&path)) && !kes_strings_add(paths, kes_buf_text(&path)))
			return kes_fail_memory(err);
	}
	return 0;
}

int kes_capture_paths_add(struct kes_strings *paths, const char *operand, struct kes_error *err)
{
	struct stat status;
	if (strcmp(operand, "-") == 0 || stat(operand, &status) < 0 || !S_ISDIR(status.st_mode))
		return kes_strings_add(paths, operand) ? 0 : kes_fail_memory(err);
	const size_t before = paths->count;
	KES_TRY(add_folder(paths, operand, err));
	return paths->count > before
		       ? 0
		       : kes_fail(err, -ENOENT, "%s is a folder with no capture (NAME.kes) in it", operand);
}
