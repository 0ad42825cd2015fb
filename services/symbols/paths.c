#include "symbols/paths.h"

#include <fts.h>
#include <limits.h>

#include "base/scope.h"

enum {
	LINKS_MAX = 40
};

static void drop_component(struct kes_buf *path, size_t floor)
{
	while (path->size > floor && path->data[--path->size] != '/')
		;
}

void kes_path_in_root(const char *root, struct kes_str path, struct kes_buf *out)
{
	KES_AUTO(buf) struct kes_buf pending = { 0 };
	out->size = 0;
	kes_buf_add_text(out, root);
	const size_t floor = out->size;
	for (uint32_t links = 0; path.size;) {
		const struct kes_str part = kes_str_cut(&path, '/');
		if (kes_str_is(part, ".."))
			drop_component(out, floor);
		if (!part.size || kes_str_is(part, ".") || kes_str_is(part, ".."))
			continue;
		kes_buf_printf(out, "/%.*s", KES_STR_ARG(part));
		char target[PATH_MAX];
		const ssize_t size = readlink(kes_buf_text(out), target, sizeof(target));
		if (size <= 0)
			continue;
		if (links++ == LINKS_MAX) {
			out->size = 0;
			return;
		}
		drop_component(out, floor);
		out->size = target[0] == '/' ? floor : out->size;
		struct kes_buf rest = { 0 };
		kes_buf_printf(&rest, "%.*s/%.*s", (int)size, target, KES_STR_ARG(path));
		kes_buf_free(&pending);
		pending = rest;
		path = kes_buf_str(&pending);
	}
}

struct kes_str kes_path_name(struct kes_str path)
{
	const char *slash = memrchr(path.at, '/', path.size);
	return slash ? kes_str_skip(path, (size_t)(slash + 1 - path.at)) : path;
}

struct kes_str kes_path_folder(struct kes_str path)
{
	const char *slash = memrchr(path.at, '/', path.size);
	return slash ? (struct kes_str){ path.at, (size_t)(slash - path.at) } : kes_str_of(".");
}

/* Takes the last component that is not "." or empty, and that no ".." after it cancels. */
static struct kes_str take_last(struct kes_str *path)
{
	for (size_t cancelled = 0; path->size;) {
		const struct kes_str name = kes_path_name(*path);
		path->size -= KES_MIN(path->size, name.size + 1);
		if (kes_str_is(name, ".."))
			cancelled++;
		else if (name.size && !kes_str_is(name, ".") && cancelled-- == 0)
			return name;
	}
	return *path;
}

bool kes_path_ends_with(struct kes_str path, struct kes_str tail)
{
	size_t matched = 0;
	for (struct kes_str wanted; (wanted = take_last(&tail)).size; matched++)
		if (!kes_str_equal(take_last(&path), wanted))
			return false;
	return matched > 0;
}

void kes_module_name_copy(char *target, size_t capacity, struct kes_str name)
{
	kes_str_copy(target, capacity, name);
	for (char *dash = target; (dash = strchr(dash, '-'));)
		*dash = '_';
}

static uint64_t key_of(struct kes_str name)
{
	static const char *const endings[] = { ".gz", ".xz", ".zst", ".debug", ".dbg" };
	for (size_t i = 0; i < KES_COUNT(endings); i++)
		name.size -= kes_str_ends(name, endings[i]) ? strlen(endings[i]) : 0;
	char plain[NAME_MAX + 1];
	kes_module_name_copy(plain, sizeof(plain), name);
	return kes_hash(kes_str_of(plain));
}

static bool may_be_elf(struct kes_str name)
{
	static const char *const endings[] = { ".c", ".h",   ".o",   ".S",    ".cmd",
					       ".a", ".mod", ".rst", ".yaml", ".dts" };
	for (size_t i = 0; i < KES_COUNT(endings); i++)
		if (kes_str_ends(name, endings[i]))
			return false;
	return true;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

KES_DEFINE_AUTO(fts, FTS, fts_close)

bool kes_file_index_add(struct kes_file_index *index, const char *folder)
{
	KES_AUTO(free) char *top = strdup(folder);
	KES_AUTO(fts)
	FTS *walk = top ? fts_open((char *const[]){ top, NULL },
				   FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, compare_entries)
			: NULL;
	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		const struct kes_str name = kes_str_of(entry->fts_name);
		if (entry->fts_info == FTS_D && (kes_str_is(name, ".git") || kes_str_is(name, ".build-id")))
			fts_set(walk, entry, FTS_SKIP);
		if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP || !may_be_elf(name))
			continue;
		// Files of one name are numbered, and the key 0 steps on holds how many there are.
		size_t count = 0;
		const uint64_t key = key_of(name);
		kes_map_get(&index->by_name, key, &count);
		if (!kes_map_put(&index->by_name, key + count + 1, index->paths.count) ||
		    !kes_strings_add(&index->paths, entry->fts_path) ||
		    !kes_map_put(&index->by_name, key, count + 1))
			return false;
	}
	return walk || errno != ENOMEM;
}

const char *kes_file_index_next(const struct kes_file_index *index, struct kes_str name, uint64_t *cursor)
{
	size_t count, found;
	const uint64_t key = key_of(name);
	return kes_map_get(&index->by_name, key, &count) && *cursor < count &&
			       kes_map_get(&index->by_name, key + ++*cursor, &found) &&
			       found < index->paths.count
		       ? index->paths.at[found]
		       : NULL;
}

void kes_file_index_free(struct kes_file_index *index)
{
	kes_strings_free(&index->paths);
	kes_map_free(&index->by_name);
}
