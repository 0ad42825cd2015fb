#include "symbols/search/finder.h"

#include <sys/stat.h>

enum match {
	MATCH_NONE,
	MATCH_STRIPPED,
	MATCH_SYMBOLS_ONLY,
	MATCH_COMPLETE
};

#define FORMAT(buf, fmt)                                                                                     \
	do {                                                                                                 \
		va_list args;                                                                                \
		va_start(args, fmt);                                                                         \
		kes_buf_vprintf(buf, fmt, args);                                                             \
		va_end(args);                                                                                \
	} while (0)

static enum match match_of(const struct kes_finder *finder, const struct kes_elf *elf)
{
	if (!elf)
		return MATCH_NONE;
	const struct kes_section *text = kes_elf_section(elf, ".text");
	if (finder->wants_code)
		return !text || text->type != SHT_NOBITS ? MATCH_COMPLETE : MATCH_NONE;
	// A supplementary file may hold strings alone.
	if (kes_elf_has_dwarf(elf) || kes_elf_debug_section(elf, "str"))
		return MATCH_COMPLETE;
	return kes_elf_section_of_type(elf, SHT_SYMTAB) ? MATCH_SYMBOLS_ONLY : MATCH_STRIPPED;
}

static bool is_done(const struct kes_finder *finder)
{
	return match_of(finder, finder->best) == MATCH_COMPLETE;
}

int kes_finder_check(const struct kes_finder *finder, const struct kes_elf *elf, struct kes_error *err)
{
	if (finder->id.size && !kes_build_id_equal(&finder->id, &elf->id))
		return kes_fail(err, -ESTALE,
				"its build-id is %s, but that of %s is %s; use the file from that very build",
				kes_build_id_text(&elf->id).hex, finder->what,
				kes_build_id_text(&finder->id).hex);
	if (finder->id.size)
		return 0;
	if (finder->machine && elf->machine != finder->machine)
		return kes_fail(err, -ESTALE, "it is for another architecture than %s", finder->what);
	if (finder->has_crc && kes_elf_crc(elf) != finder->crc)
		return kes_fail(
			err, -ESTALE,
			"its CRC is %08x, but %s links to one with %08x; use the file from that very build",
			kes_elf_crc(elf), finder->what, finder->crc);
	if (!finder->has_crc && !finder->accepts_unchecked)
		return kes_fail(err, -ESTALE, "%s has neither a build-id nor a .gnu_debuglink to check it by",
				finder->what);
	return 0;
}

static void try_file(struct kes_finder *finder, const char *path)
{
	static const char *const verdicts[] = { "it has no code", "it is stripped",
						"it has symbols, but no DWARF", "found" };
	struct stat status;
	if (is_done(finder) || kes_strings_has(&finder->tried, path))
		return;
	kes_strings_add(&finder->tried, path);
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode)) {
		kes_search_log(finder->search, KES_SEARCH_DETAIL, "for %s, tried %s: not there", finder->what,
			       path);
		return;
	}
	struct kes_error err;
	KES_AUTO(elf) struct kes_elf *elf = NULL;
	const bool fits = kes_elf_open(path, &elf, &err) == 0 && kes_finder_check(finder, elf, &err) == 0;
	kes_search_log(finder->search, KES_SEARCH_DETAIL, "for %s, tried %s: %s", finder->what, path,
		       fits ? verdicts[match_of(finder, elf)] : err.text);
	if (!fits && !finder->refusal.code && err.code != -ENOEXEC)
		kes_error_set(&finder->refusal, err.code, "refused %s: %s", path, err.text);
	if (fits && match_of(finder, elf) > match_of(finder, finder->best)) {
		struct kes_elf *worse = finder->best;
		finder->best = elf;
		elf = worse;
	}
}

void kes_finder_try_path(struct kes_finder *finder, const char *fmt, ...)
{
	KES_AUTO(buf) struct kes_buf path = { 0 };
	FORMAT(&path, fmt);
	try_file(finder, kes_buf_text(&path));
}

void kes_finder_try_device_path(struct kes_finder *finder, const char *fmt, ...)
{
	const struct kes_search *search = finder->search;
	KES_AUTO(buf) struct kes_buf wanted = { 0 }, path = { 0 };
	FORMAT(&wanted, fmt);
	// A debug folder may be a whole tree, as a debug package unpacks, or only its usr/lib/debug.
	struct kes_str below = kes_buf_str(&wanted);
	const bool is_debug = kes_str_eat(&below, "/usr/lib/debug/");
	for (size_t i = 0; i < search->debug_dirs.count; i++) {
		if (is_debug)
			kes_finder_try_path(finder, "%s/%.*s", search->debug_dirs.at[i], KES_STR_ARG(below));
		kes_path_in_root(search->debug_dirs.at[i], kes_buf_str(&wanted), &path);
		try_file(finder, kes_buf_text(&path));
	}
	if (search->sysroot) {
		kes_path_in_root(search->sysroot, kes_buf_str(&wanted), &path);
		try_file(finder, kes_buf_text(&path));
	}
}

void kes_finder_try_build_id(struct kes_finder *finder)
{
	if (finder->id.size < 2)
		return;
	const struct kes_build_id_text id = kes_build_id_text(&finder->id);
	const char *ending = finder->wants_code ? "" : ".debug";
	kes_finder_try_device_path(finder, "/usr/lib/debug/.build-id/%.2s/%s%s", id.hex, id.hex + 2, ending);
	if (finder->wants_code)
		kes_finder_try_device_path(finder, "/usr/lib/.build-id/%.2s/%s", id.hex, id.hex + 2);
	kes_finder_try_path(finder, "/usr/lib/debug/.build-id/%.2s/%s%s", id.hex, id.hex + 2, ending);
}

void kes_finder_try_name(struct kes_finder *finder, const char *fmt, ...)
{
	KES_AUTO(buf) struct kes_buf name = { 0 };
	FORMAT(&name, fmt);
	const char *path;
	for (size_t cursor = 0;
	     !is_done(finder) &&
	     (path = kes_file_index_next(kes_search_index(finder->search), kes_buf_str(&name), &cursor));)
		try_file(finder, path);
}

void kes_finder_try_other_names(struct kes_finder *finder)
{
	if (is_done(finder) || !finder->id.size || !finder->search->debug_dirs.count)
		return;
	kes_search_index(finder->search);
	const char *path;
	for (size_t cursor = 0;
	     (path = kes_file_index_next_with_id(&finder->search->index, &finder->id, &cursor));)
		try_file(finder, path);
}

void kes_finder_try_debuginfod(struct kes_finder *finder)
{
	if (is_done(finder))
		return;
	KES_AUTO(free)
	char *path = kes_search_download(
		finder->search, finder->wants_code ? KES_DEBUGINFOD_EXECUTABLE : KES_DEBUGINFOD_DEBUG,
		&finder->id, NULL);
	if (path)
		try_file(finder, path);
}

struct kes_elf *kes_finder_finish(struct kes_finder *finder)
{
	if (finder->refusal.code && !is_done(finder))
		kes_search_log(finder->search, KES_SEARCH_WARNING, "%s", finder->refusal.text);
	kes_strings_free(&finder->tried);
	return KES_TAKE(finder->best);
}
