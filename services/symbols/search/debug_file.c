#include "symbols/search/debug_file.h"

#include <elfutils/libdwelf.h>

#include "symbols/search/finder.h"

/* The folder that the file had on the device: its place under the sysroot, if it lies there. */
static void find_device_folder(const struct kes_search *search, const char *real_path, struct kes_buf *out)
{
	KES_AUTO(free) char *root = search->sysroot ? realpath(search->sysroot, NULL) : NULL;
	struct kes_str folder = kes_path_folder(kes_str_of(real_path)), below = folder;
	if (root && kes_str_eat(&below, root) && (!below.size || below.at[0] == '/'))
		folder = below;
	kes_buf_add_str(out, folder);
}

static void try_named(struct kes_finder *finder, struct kes_str beside, struct kes_str folder,
		      const char *name)
{
	kes_finder_try_path(finder, "%.*s/%s", KES_STR_ARG(beside), name);
	kes_finder_try_path(finder, "%.*s/.debug/%s", KES_STR_ARG(beside), name);
	// Where /lib is a link to /usr/lib, the debug files may be under either name.
	struct kes_str merged = folder;
	const char *const prefixes[] = { "", kes_str_eat(&merged, "/usr/") ? "/" : "/usr" };
	for (size_t i = 0; i < KES_COUNT(prefixes); i++) {
		const struct kes_str rest = i ? merged : folder;
		kes_finder_try_device_path(finder, "/usr/lib/debug%s%.*s/%s", prefixes[i], KES_STR_ARG(rest),
					   name);
		kes_finder_try_device_path(finder, "%s%.*s/.debug/%s", prefixes[i], KES_STR_ARG(rest), name);
	}
}

struct kes_elf *kes_debug_file_find(struct kes_search *search, const struct kes_elf *elf,
				    const char *device_path)
{
	struct kes_finder finder = {
		.search = search, .what = elf->path, .id = elf->id, .machine = elf->machine
	};
	const char *link = dwelf_elf_gnu_debuglink(elf->handle, &finder.crc);
	finder.has_crc = link != NULL;
	KES_AUTO(free) char *real = realpath(elf->path, NULL);
	const struct kes_str path = kes_str_of(real ? real : elf->path);
	KES_AUTO(buf) struct kes_buf folder = { 0 }, usual = { 0 };
	if (device_path)
		kes_buf_add_str(&folder, kes_path_folder(kes_str_of(device_path)));
	else
		find_device_folder(search, path.at, &folder);
	kes_buf_printf(&usual, "%s.debug", kes_path_name(path).at);
	// The file itself must not be taken for its own debug file.
	kes_strings_add(&finder.tried, path.at);
	kes_strings_add(&finder.tried, elf->path);

	kes_finder_try_build_id(&finder);
	const char *const names[] = { link ? kes_path_name(kes_str_of(link)).at : NULL, kes_buf_text(&usual),
				      kes_path_name(path).at };
	// A vDSO's image, or standard input, has no folder.
	for (size_t i = !link; (real || device_path) && i < KES_COUNT(names); i++)
		try_named(&finder, kes_path_folder(path), kes_buf_str(&folder), names[i]);
	for (size_t i = !link; i < KES_COUNT(names); i++)
		kes_finder_try_name(&finder, "%s", names[i]);
	kes_finder_try_other_names(&finder);
	kes_finder_try_debuginfod(&finder);
	struct kes_elf *found = kes_finder_finish(&finder);
	if (found && !kes_elf_has_dwarf(found) &&
	    (!kes_elf_section_of_type(found, SHT_SYMTAB) || kes_elf_section_of_type(elf, SHT_SYMTAB)))
		kes_elf_free(KES_TAKE(found));
	return found;
}

int kes_debug_file_find_supplement(struct kes_search *search, const struct kes_dwarf *dwarf,
				   struct kes_elf **out, struct kes_error *err)
{
	if (kes_elf_debug_section(dwarf->elf, "sup"))
		return kes_fail(
			err, -ENOTSUP,
			"it needs a DWARF 5 supplementary file (.debug_sup), which is not supported; run dwz "
			"without --dwarf-5");
	const char *name;
	const void *id;
	const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf->handle, &name, &id);
	if (id_size <= 0)
		return 0;
	struct kes_finder finder = { .search = search,
				     .what = name,
				     .id = kes_build_id_of(kes_str_bytes(id, (size_t)id_size)) };
	KES_AUTO(free) char *real = realpath(dwarf->elf->path, NULL);
	if (name[0] == '/') {
		kes_finder_try_device_path(&finder, "%s", name);
		kes_finder_try_path(&finder, "%s", name);
	} else {
		kes_finder_try_path(&finder, "%.*s/%s", KES_STR_ARG(kes_path_folder(kes_str_of(real))), name);
	}
	kes_finder_try_build_id(&finder);
	kes_finder_try_name(&finder, "%s", kes_path_name(kes_str_of(name)).at);
	kes_finder_try_debuginfod(&finder);
	*out = kes_finder_finish(&finder);
	if (!*out)
		return kes_fail(
			err, -ENOENT,
			"dwz moved part of its DWARF into %s (build-id %s), which is missing; put that under "
			"--debug-dir",
			name, kes_build_id_text(&finder.id).hex);
	return 0;
}

struct kes_elf *kes_debug_file_find_kernel(struct kes_search *search, const struct kes_build_id *id,
					   const char *release)
{
	struct kes_finder finder = { .search = search, .what = "the device's kernel", .id = *id };
	kes_finder_try_build_id(&finder);
	if (release && !strchr(release, '/')) {
		kes_finder_try_device_path(&finder, "/usr/lib/debug/boot/vmlinux-%s", release);
		kes_finder_try_device_path(&finder, "/usr/lib/debug/lib/modules/%s/vmlinux", release);
		kes_finder_try_device_path(&finder, "/boot/vmlinux-%s", release);
		kes_finder_try_device_path(&finder, "/boot/.debug/vmlinux-%s", release);
		kes_finder_try_device_path(&finder, "/lib/modules/%s/build/vmlinux", release);
		kes_finder_try_name(&finder, "vmlinux-%s", release);
	}
	kes_finder_try_device_path(&finder, "/boot/vmlinux");
	kes_finder_try_name(&finder, "vmlinux");
	kes_finder_try_debuginfod(&finder);
	return kes_finder_finish(&finder);
}

struct kes_elf *kes_debug_file_find_module(struct kes_search *search, const struct kes_build_id *id,
					   const char *name)
{
	KES_AUTO(buf) struct kes_buf what = { 0 };
	kes_buf_printf(&what, "the device's module %s", name);
	struct kes_finder finder = {
		.search = search, .what = kes_buf_text(&what), .id = *id, .accepts_unchecked = true
	};
	kes_finder_try_build_id(&finder);
	kes_finder_try_name(&finder, "%s.ko", name);
	kes_finder_try_debuginfod(&finder);
	return kes_finder_finish(&finder);
}
