#include "heap/uprobes/placement.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/scope.h"
#include "kernel/proc_text.h"

enum {
	MAPS_MAX = 16 << 20
};

/* False when memory is out. */
static bool add_mapping(struct kes_placement *placement, const struct kes_probed_file *file,
			const struct kes_maps_line *line)
{
	const size_t before = placement->sites.count;
	for (size_t i = 0; i < file->allocator.sites.count; i++) {
		const struct kes_allocator_site *site = &file->allocator.sites.at[i];
		const uint64_t distance = site->offset - line->offset;
		if (distance < line->end - line->start &&
		    !KES_VEC_PUSH(&placement->sites,
				  (struct kes_placed_site){ line->start + distance, site }))
			return false;
	}
	for (size_t i = 0; i < placement->files.count; i++)
		if (placement->files.at[i] == file)
			return true;
	return placement->sites.count == before || KES_VEC_PUSH(&placement->files, file);
}

int kes_placement_find(struct kes_placement *placement, struct kes_probed_files *files, uint32_t pid,
		       struct kes_error *err)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	const int result = kes_file_read(path, MAPS_MAX, &text, err);
	if (result == -ENOENT || (result == 0 && !text.size))
		return kes_fail(err, -ESRCH, "it has ended");
	KES_TRY(result);
	const struct kes_probed_file *first = NULL;
	bool has_libraries = false;
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		struct kes_maps_line line;
		if (!kes_maps_line_parse(kes_str_cut(&rest, '\n'), &line) || !line.is_code ||
		    !kes_str_starts(line.path, "/"))
			continue;
		kes_str_copy(path, sizeof(path), line.path);
		const struct kes_file_origin origin = { path, line.inode, pid, line.start, line.end };
		const struct kes_probed_file *file;
		KES_TRY(kes_probed_files_get(files, &origin, &file, err));
		if (file && !add_mapping(placement, file, &line))
			return kes_fail_memory(err);
		first = first ? first : file;
		has_libraries |= file != first;
	}
	if (placement->files.count)
		return 0;
	if (!first || has_libraries)
		return kes_fail(err, -ENOENT, "none of its files defines malloc");
	return kes_probed_files_ask(files, first, path, err);
}

bool kes_placement_copy(struct kes_placement *copy, const struct kes_placement *placement)
{
	for (size_t i = 0; i < placement->files.count; i++)
		if (!KES_VEC_PUSH(&copy->files, placement->files.at[i]))
			return false;
	for (size_t i = 0; i < placement->sites.count; i++)
		if (!KES_VEC_PUSH(&copy->sites, placement->sites.at[i]))
			return false;
	return true;
}

const struct kes_allocator_site *kes_placement_entry_at(const struct kes_placement *placement,
							uint64_t address)
{
	for (size_t i = 0; i < placement->sites.count; i++)
		if (placement->sites.at[i].address == address &&
		    placement->sites.at[i].site->role == KES_SITE_ENTRY)
			return placement->sites.at[i].site;
	return NULL;
}

const struct kes_allocator_site *kes_placement_missing_probe(const struct kes_placement *placement,
							     uint32_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/mem", pid);
	KES_AUTO(fd) int memory = open(path, O_RDONLY | O_CLOEXEC);
	for (size_t i = 0; memory >= 0 && i < placement->sites.count; i++) {
		const struct kes_placed_site *placed = &placement->sites.at[i];
		uint8_t code[sizeof(placed->site->code)];
		if (kes_fd_read_at(memory, placed->address, code, sizeof(code)) == sizeof(code) &&
		    memcmp(code, placed->site->code, sizeof(code)) == 0)
			return placed->site;
	}
	return NULL;
}

void kes_placement_free(struct kes_placement *placement)
{
	KES_VEC_FREE(&placement->files);
	KES_VEC_FREE(&placement->sites);
}
