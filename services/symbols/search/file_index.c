#include "symbols/search/file_index.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/elf_identity.h"
#include "base/scope.h"
#include "symbols/search/paths.h"

/* The name without the endings and the dashes that do not count. It is kept in @plain. */
static struct kes_str plain_name(struct kes_str name, char plain[NAME_MAX + 1])
{
	static const char *const endings[] = { ".gz", ".xz", ".zst", ".debug", ".dbg" };
	for (size_t i = 0; i < KES_COUNT(endings); i++)
		name.size -= kes_str_ends(name, endings[i]) ? strlen(endings[i]) : 0;
	kes_module_name_copy(plain, NAME_MAX + 1, name);
	return kes_str_of(plain);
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

static bool add_file(struct kes_file_index *index, struct kes_str name, const char *path)
{
	char plain[NAME_MAX + 1];
	const size_t added = index->paths.count;
	size_t number;
	if (!KES_VEC_RESERVE(&index->chains, index->chains.count + 1) ||
	    !KES_VEC_RESERVE(&index->next_plus_one, added + 1) || !kes_strings_add(&index->paths, path))
		return false;
	index->next_plus_one.at[index->next_plus_one.count++] = 0;
	if (!kes_intern_add(&index->names, plain_name(name, plain), &number))
		return false;
	if (number == index->chains.count)
		return KES_VEC_PUSH(&index->chains, (struct kes_file_chain){ added, added });
	index->next_plus_one.at[index->chains.at[number].last] = added + 1;
	index->chains.at[number].last = added;
	return true;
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
		if (!add_file(index, name, entry->fts_path))
			return false;
	}
	return walk || errno != ENOMEM;
}

/* *@cursor is the last path that was given, plus one. */
const char *kes_file_index_next(const struct kes_file_index *index, struct kes_str name, size_t *cursor)
{
	char plain[NAME_MAX + 1];
	size_t number;
	if (*cursor)
		*cursor = index->next_plus_one.at[*cursor - 1];
	else if (kes_intern_find(&index->names, plain_name(name, plain), &number))
		*cursor = index->chains.at[number].first + 1;
	return *cursor ? index->paths.at[*cursor - 1] : NULL;
}

/* Empty for a file that has none. A tree may hold devices, which are not to be opened. */
static struct kes_build_id id_of(const char *path)
{
	struct stat status;
	struct kes_elf_identity file;
	KES_AUTO(fd)
	int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	return fd >= 0 && kes_elf_identify(fd, &file) ? file.id : (struct kes_build_id){ 0 };
}

const char *kes_file_index_next_with_id(struct kes_file_index *index, const struct kes_build_id *id,
					size_t *cursor)
{
	while (index->paths.count <= KES_FILES_IDENTIFIED_MAX && index->ids.count < index->paths.count) {
		const struct kes_build_id next = id_of(index->paths.at[index->ids.count]);
		if (!KES_VEC_PUSH(&index->ids, next))
			break;
	}
	while (*cursor < index->ids.count)
		if (kes_build_id_equal(&index->ids.at[(*cursor)++], id))
			return index->paths.at[*cursor - 1];
	return NULL;
}

void kes_file_index_free(struct kes_file_index *index)
{
	kes_strings_free(&index->paths);
	KES_VEC_FREE(&index->next_plus_one);
	kes_intern_free(&index->names);
	KES_VEC_FREE(&index->chains);
	KES_VEC_FREE(&index->ids);
}
