#include "base/cache_path.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scope.h"

struct entry {
	const char *name;
	uint64_t bytes;
	time_t changed;
};

void kes_cache_path(const char *folder, const char *name, struct kes_buf *path)
{
	static const char *const places[][2] = { { "KESTRACE_CACHE", "" },
						 { "XDG_CACHE_HOME", "/kestrace" },
						 { "HOME", "/.cache/kestrace" } };
	for (size_t i = 0; !path->size && i < KES_COUNT(places); i++)
		if (kes_str_of(getenv(places[i][0])).size)
			kes_buf_printf(path, "%s%s/%s/%s", getenv(places[i][0]), places[i][1], folder, name);
	for (size_t i = 1; i < path->size; i++) {
		if (path->data[i] == '/') {
			path->data[i] = '\0';
			mkdir((const char *)path->data, 0700);
			path->data[i] = '/';
		}
	}
}

static int compare_ages(const void *left, const void *right)
{
	return KES_COMPARE(((const struct entry *)left)->changed, ((const struct entry *)right)->changed);
}

void kes_cache_trim(const char *path, uint64_t bytes)
{
	const char *own_name = strrchr(path, '/') + 1;
	KES_AUTO(free) char *folder = strndup(path, (size_t)(own_name - path));
	KES_AUTO(fd) int dir = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	KES_AUTO(strings) struct kes_strings names = { 0 };
	if (dir < 0 || kes_dir_list(dir, ".", KES_DIR_ALL, &names, &(struct kes_error){ 0 }) < 0)
		return;
	KES_VEC(struct entry) entries = { 0 };
	uint64_t total = 0;
	for (size_t i = 0; i < names.count; i++) {
		struct stat status;
		if (fstatat(dir, names.at[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    KES_VEC_PUSH(&entries,
				 (struct entry){ names.at[i], (uint64_t)status.st_size, status.st_mtime }))
			total += (uint64_t)status.st_size;
	}
	KES_VEC_SORT(&entries, compare_ages);
	for (size_t i = 0; i < entries.count && total > bytes; i++)
		if (strcmp(entries.at[i].name, own_name) != 0 && unlinkat(dir, entries.at[i].name, 0) == 0)
			total -= entries.at[i].bytes;
	KES_VEC_FREE(&entries);
}
