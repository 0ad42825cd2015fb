#include "heap/memory/regions.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/elf_identity.h"
#include "base/file.h"
#include "base/scope.h"
#include "kernel/proc_text.h"

enum {
	PAGEMAP_ENTRIES = 512,
	// Of a larger piece of a mapping, the resident pages are estimated and not counted.
	COUNTED_PAGES_MAX = 1 << 20,
	STATUS_BYTES_MAX = 1 << 20,
};

enum mapping_kind {
	ANONYMOUS,
	MAIN_STACK,
	PROGRAM_BREAK,
	FILE_PAGES,
	SHARED_MEMORY,
};

struct mapping {
	struct kes_maps_line line;  // without its path
	enum mapping_kind kind;
	bool is_of_hook;       // the hook's own library
	bool is_marked_stack;  // by MAP_STACK, on kernels that show it
	uint64_t resident_bytes, anonymous_bytes;
};

/* The program or library whose mappings were the last. */
struct image {
	uint64_t start, end, inode;
	bool has_code, is_hook, has_read_end;
};

struct walk {
	const struct kes_regions_job *job;
	struct kes_regions *regions;
	uint64_t page_bytes;
	int memory, pagemap;
	struct mapping previous;
	struct image image;
};

/* A part of a mapping that has one use. */
struct piece {
	enum kes_region_use use;
	uint64_t start, end;
};

KES_DEFINE_AUTO(stream, FILE, fclose)

bool kes_tmpfs_devices_parse(struct kes_str mountinfo, struct kes_tmpfs_devices *out)
{
	// "24 1 0:21 / /run rw - tmpfs tmpfs rw"
	while (mountinfo.size) {
		struct kes_str line = kes_str_cut(&mountinfo, '\n');
		kes_str_word(&line);
		kes_str_word(&line);
		struct kes_str device = kes_str_word(&line);
		uint64_t major, minor;
		if ((kes_str_find(line, " - tmpfs ", NULL) || kes_str_find(line, " - rootfs ", NULL)) &&
		    kes_str_to_u64(kes_str_cut(&device, ':'), 10, &major) &&
		    kes_str_to_u64(device, 10, &minor) && !KES_VEC_PUSH(&out->numbers, major << 32 | minor))
			return false;
	}
	return true;
}

static bool is_shared_memory(const struct kes_maps_line *line, const struct kes_tmpfs_devices *tmpfs)
{
	static const char *const starts[] = { "/dev/zero", "/SYSV",       "/memfd:",
					      "/dev/shm/", "/dev/ashmem", "[anon_shmem:" };
	for (size_t i = 0; i < KES_COUNT(starts); i++)
		if (kes_str_starts(line->path, starts[i]))
			return true;
	for (size_t i = 0; i < tmpfs->numbers.count; i++)
		if (tmpfs->numbers.at[i] == ((uint64_t)line->major << 32 | line->minor))
			return true;
	return false;
}

static enum mapping_kind kind_of(const struct kes_maps_line *line, const struct kes_tmpfs_devices *tmpfs)
{
	if (line->is_shared)
		return is_shared_memory(line, tmpfs) ? SHARED_MEMORY : FILE_PAGES;
	if (kes_str_starts(line->path, "[stack"))
		return MAIN_STACK;
	if (kes_str_is(line->path, "[heap]"))
		return PROGRAM_BREAK;
	return !line->path.size || kes_str_starts(line->path, "[anon:") || kes_str_is(line->path, "/dev/zero")
		       ? ANONYMOUS
		       : FILE_PAGES;
}

/* Where the last image's .bss ends, by its headers in the process's memory. 0 if they cannot be read. */
static uint64_t image_end(const struct walk *walk)
{
	struct kes_elf_identity file;
	if (!kes_elf_identify_at(walk->memory, walk->image.start, &file))
		return 0;
	uint64_t lowest = UINT64_MAX, highest = 0;
	struct kes_elf_segment segment;
	for (uint32_t i = 0; kes_elf_segment(walk->memory, &file, i, &segment); i++) {
		if (segment.type != PT_LOAD)
			continue;
		lowest = KES_MIN(lowest, segment.address & -walk->page_bytes);
		highest = KES_MAX(highest, segment.address + segment.memory_size);
	}
	return highest ? (walk->image.start + highest - lowest + walk->page_bytes - 1) & -walk->page_bytes
		       : 0;
}

/* The .bss or the stack that an anonymous mapping starts with. It may be empty. */
static struct piece first_piece(struct walk *walk, const struct mapping *mapping)
{
	const struct kes_maps_line *line = &mapping->line, *below = &walk->previous.line;
	const bool is_adjacent = below->end == line->start;
	if (mapping->kind == MAIN_STACK)
		return (struct piece){ KES_REGION_STACKS, line->start, line->end };
	if (!line->is_writable)
		return (struct piece){ KES_REGION_OTHER_ANONYMOUS, line->start, line->end };
	struct image *image = &walk->image;
	if (image->has_code && !image->has_read_end) {
		image->has_read_end = true;
		image->end = image_end(walk);
		if (!image->end && is_adjacent && below->is_writable && mapping->kind == ANONYMOUS)
			image->end = line->end;
	}
	if (line->start < image->end)
		return (struct piece){ image->is_hook ? KES_REGION_HOOK : KES_REGION_OTHER_ANONYMOUS,
				       line->start, KES_MIN(image->end, line->end) };
	const bool has_guard = is_adjacent && walk->previous.kind == ANONYMOUS && !below->is_readable;
	const uint64_t stack_bytes =
		mapping->kind == ANONYMOUS
			? kes_thread_stacks_size_in(
				  walk->job->stacks, (struct kes_memory_range){ line->start, line->end },
				  has_guard ? below->end - below->start : 0, mapping->is_marked_stack)
			: 0;
	return (struct piece){ KES_REGION_STACKS, line->start, line->start + stack_bytes };
}

/* Gives @piece the use of the range that it starts in, or ends it at the next. Only whole pages count. */
static void overlay(struct piece *piece, const struct kes_memory_ranges *ranges, enum kes_region_use use,
		    uint64_t page_bytes, uint64_t limit)
{
	// A mapping's length is rounded up by the kernel, while a block shares its last page.
	const uint64_t extra = use == KES_REGION_LARGE_BLOCKS ? 0 : page_bytes - 1;
	const size_t next =
		KES_VEC_COUNT_LEADING(ranges, i, ((ranges->at[i].end + extra) & -page_bytes) <= piece->start);
	if (next == ranges->count)
		return;
	const uint64_t start = (ranges->at[next].start + page_bytes - 1) & -page_bytes;
	if (start > piece->start)
		piece->end = KES_MIN(piece->end, start);
	else
		*piece = (struct piece){ use, piece->start,
					 KES_MIN((ranges->at[next].end + extra) & -page_bytes, limit) };
}

static struct piece piece_at(const struct walk *walk, uint64_t start, uint64_t limit, struct piece first)
{
	const struct kes_memory_process *process = walk->job->process;
	struct piece piece = start < first.end ? (struct piece){ first.use, start, first.end }
					       : (struct piece){ KES_REGION_ALLOCATOR, start, limit };
	overlay(&piece, &process->large_blocks, KES_REGION_LARGE_BLOCKS, walk->page_bytes, limit);
	overlay(&piece, &process->mappings, KES_REGION_OTHER_ANONYMOUS, walk->page_bytes, limit);
	overlay(&piece, &process->hook, KES_REGION_HOOK, walk->page_bytes, limit);
	return piece;
}

/* Where pagemap does not tell, a piece is taken to be as full as its whole mapping. */
static uint64_t resident_bytes_of(const struct walk *walk, const struct mapping *mapping, struct piece piece)
{
	const uint64_t first = piece.start / walk->page_bytes,
		       pages = (piece.end - piece.start) / walk->page_bytes;
	uint64_t entries[PAGEMAP_ENTRIES], present = 0;
	for (uint64_t done = 0; done < pages; done += PAGEMAP_ENTRIES) {
		const size_t count = (size_t)KES_MIN(pages - done, (uint64_t)PAGEMAP_ENTRIES);
		if (pages > COUNTED_PAGES_MAX ||
		    kes_fd_read_at(walk->pagemap, (first + done) * sizeof(*entries), (uint8_t *)entries,
				   count * sizeof(*entries)) != (int64_t)(count * sizeof(*entries)))
			return (uint64_t)((double)pages * (double)mapping->resident_bytes /
					  (double)(mapping->line.end - mapping->line.start)) *
			       walk->page_bytes;
		for (size_t i = 0; i < count; i++)
			present += entries[i] >> 63;
	}
	return present * walk->page_bytes;
}

/* The largest piece is not counted, but gets what the others leave. So the pieces add up to the mapping. */
static void add_anonymous(struct walk *walk, const struct mapping *mapping)
{
	const struct piece first = first_piece(walk, mapping);
	struct piece largest = { 0 };
	uint64_t left = mapping->resident_bytes;
	for (uint64_t at = mapping->line.start; at < mapping->line.end;) {
		struct piece piece = piece_at(walk, at, mapping->line.end, first);
		at = piece.end;
		if (piece.use == KES_REGION_LARGE_BLOCKS)
			walk->regions->large_block_bytes += piece.end - piece.start;
		if (piece.end - piece.start > largest.end - largest.start) {
			const struct piece smaller = largest;
			largest = piece;
			piece = smaller;
		}
		const uint64_t counted = left ? resident_bytes_of(walk, mapping, piece) : 0;
		walk->regions->resident_bytes[piece.use] += KES_MIN(counted, left);
		left -= KES_MIN(counted, left);
	}
	walk->regions->resident_bytes[largest.use] += left;
}

static void add_mapping(struct walk *walk, const struct mapping *mapping)
{
	const struct kes_maps_line *line = &mapping->line;
	uint64_t *resident_bytes = walk->regions->resident_bytes;
	const struct piece whole = { KES_REGION_FILES, line->start, line->end };
	if (mapping->kind != FILE_PAGES && mapping->kind != SHARED_MEMORY) {
		add_anonymous(walk, mapping);
	} else if (mapping->is_of_hook ||
		   piece_at(walk, line->start, line->end, whole).use == KES_REGION_HOOK) {
		resident_bytes[KES_REGION_HOOK] += mapping->resident_bytes;
	} else {
		// The pages of a private mapping that were written to, such as those of .data, are anonymous.
		const uint64_t written = KES_MIN(mapping->anonymous_bytes, mapping->resident_bytes);
		resident_bytes[KES_REGION_OTHER_ANONYMOUS] += written;
		resident_bytes[mapping->kind == FILE_PAGES ? KES_REGION_FILES : KES_REGION_SHARED] +=
			mapping->resident_bytes - written;
	}
	if (mapping->kind == FILE_PAGES &&
	    (line->inode != walk->image.inode || (!line->offset && !walk->image.has_code)))
		walk->image = (struct image){ .start = line->start,
					      .inode = line->inode,
					      .is_hook = mapping->is_of_hook };
	walk->image.has_code |= mapping->kind == FILE_PAGES && line->is_code;
	walk->previous = *mapping;
}

/* "Rss:   12 kB" */
static bool read_size(struct kes_str line, const char *label, uint64_t *bytes)
{
	uint64_t kib;
	if (!kes_str_eat(&line, label) || !kes_str_to_u64(kes_str_word(&line), 10, &kib))
		return false;
	*bytes = kib * 1024;
	return true;
}

static void take_detail(struct kes_str line, struct mapping *mapping, struct kes_regions *regions)
{
	uint64_t swap_bytes;
	read_size(line, "Rss:", &mapping->resident_bytes);
	read_size(line, "Anonymous:", &mapping->anonymous_bytes);
	if (read_size(line, "Swap:", &swap_bytes))
		regions->swap_bytes += swap_bytes;
	if (kes_str_eat(&line, "VmFlags:"))
		mapping->is_marked_stack = kes_str_find(line, " nh", NULL);
}

/* It goes a line at a time, for the text takes a kilobyte for each mapping. */
static int read_smaps(struct walk *walk, FILE *smaps)
{
	KES_AUTO(free) char *text = NULL;
	size_t capacity = 0;
	struct mapping mapping = { 0 };
	for (ssize_t size; (size = getline(&text, &capacity, smaps)) > 0;) {
		const struct kes_str line = { text, (size_t)size };
		struct kes_maps_line next;
		if ((text[0] >= 'A' && text[0] <= 'Z') || !kes_maps_line_parse(line, &next)) {
			take_detail(line, &mapping, walk->regions);
			continue;
		}
		// A mapping that has grown since it was shown may be shown again.
		if (mapping.line.end && next.start >= mapping.line.end)
			add_mapping(walk, &mapping);
		mapping = (struct mapping){ .line = next,
					    .kind = kind_of(&next, walk->job->tmpfs),
					    .is_of_hook = kes_str_find(next.path, "libkestrace-heap", NULL) };
		mapping.line.path = kes_str_of(NULL);
	}
	if (mapping.line.end)
		add_mapping(walk, &mapping);
	return feof(smaps) ? 0 : -errno;
}

/* Before Linux 4.5, shared memory is not told from files. */
static int read_totals(const struct walk *walk)
{
	char sizes[160];
	KES_TRY(kes_file_read_line(walk->job->folder, "statm", sizes, sizeof(sizes)));
	struct kes_str rest = kes_str_of(sizes);
	uint64_t resident, not_anonymous, shared_bytes = 0;
	kes_str_word(&rest);
	if (!kes_str_to_u64(kes_str_word(&rest), 10, &resident) ||
	    !kes_str_to_u64(kes_str_word(&rest), 10, &not_anonymous) || not_anonymous > resident)
		return -EBADMSG;
	KES_AUTO(buf) struct kes_buf status = { 0 };
	KES_TRY(kes_file_read_at(walk->job->folder, "status", STATUS_BYTES_MAX, &status,
				 &(struct kes_error){ 0 }));
	for (rest = kes_buf_str(&status); rest.size;) {
		const struct kes_str line = kes_str_cut(&rest, '\n');
		read_size(line, "RssShmem:", &shared_bytes);
		read_size(line, "VmSwap:", &walk->regions->swap_bytes);
	}
	uint64_t *bytes = walk->regions->resident_bytes;
	bytes[KES_REGION_ALLOCATOR] = (resident - not_anonymous) * walk->page_bytes;
	bytes[KES_REGION_SHARED] = KES_MIN(shared_bytes, not_anonymous * walk->page_bytes);
	bytes[KES_REGION_FILES] = not_anonymous * walk->page_bytes - bytes[KES_REGION_SHARED];
	walk->regions->has_only_totals = true;
	return 0;
}

int kes_regions_read(const struct kes_regions_job *job, struct kes_regions *out)
{
	*out = (struct kes_regions){ 0 };
	struct walk walk = { .job = job, .regions = out, .page_bytes = (uint64_t)sysconf(_SC_PAGESIZE) };
	KES_AUTO(fd) int fd = openat(job->folder, "smaps", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return read_totals(&walk);
	KES_AUTO(stream) FILE *smaps = fdopen(fd, "r");
	if (!smaps)
		return -ENOMEM;
	kes_take_fd(&fd);
	if (!kes_thread_stacks_update(job->stacks, job->folder, job->pid))
		return -ENOMEM;
	KES_AUTO(fd) int memory = walk.memory = openat(job->folder, "mem", O_RDONLY | O_CLOEXEC);
	KES_AUTO(fd) int pagemap = walk.pagemap = openat(job->folder, "pagemap", O_RDONLY | O_CLOEXEC);
	return read_smaps(&walk, smaps);
}
