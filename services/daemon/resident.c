#include "daemon/resident.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "base/scope.h"

enum {
	SMAPS_BYTES_MAX = 1 << 20
};

static void release_free_pages(void)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}

void kes_resident_share_heap(void)
{
#ifdef __GLIBC__
	mallopt(M_ARENA_MAX, 1);
#endif
}

void kes_resident_refuse_huge_pages(void)
{
	prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
}

void kes_resident_trim_heap(struct kes_link *link)
{
	kes_link_shrink(link);
	release_free_pages();
}

/* @range and @rest are the first word of a mapping's first line, and the others. */
static bool is_read_only_file(struct kes_str range, struct kes_str rest, uint64_t *start, uint64_t *end)
{
	const struct kes_str access = kes_str_word(&rest);
	for (size_t i = 0; i < 3; i++)
		kes_str_word(&rest);
	return (kes_str_is(access, "r-xp") || kes_str_is(access, "r--p")) &&
	       kes_str_starts(kes_str_word(&rest), "/") &&
	       kes_str_to_u64(kes_str_cut(&range, '-'), 16, start) && kes_str_to_u64(range, 16, end);
}

bool kes_resident_next_clean(struct kes_str *smaps, uint64_t *start, uint64_t *end)
{
	bool is_clean = false, has_anonymous = false;
	while (smaps->size) {
		struct kes_str line = kes_str_cut(smaps, '\n');
		const struct kes_str key = kes_str_word(&line);
		if (!kes_str_ends(key, ":")) {
			is_clean = is_read_only_file(key, line, start, end);
			has_anonymous = false;
		} else if (is_clean && kes_str_is(key, "Anonymous:")) {
			has_anonymous = true;
			is_clean = kes_str_is(kes_str_word(&line), "0");
		} else if (is_clean && has_anonymous && kes_str_is(key, "Swap:") &&
			   kes_str_is(kes_str_word(&line), "0")) {
			return true;
		}
	}
	return false;
}

void kes_resident_shrink(void)
{
	struct {
		uint64_t start, end;
	} clean[32];
	size_t count = 0;
	struct kes_buf text = { 0 };
	if (kes_file_read("/proc/self/smaps", SMAPS_BYTES_MAX, &text, &(struct kes_error){ 0 }) == 0)
		for (struct kes_str rest = kes_buf_str(&text);
		     count < KES_COUNT(clean) &&
		     kes_resident_next_clean(&rest, &clean[count].start, &clean[count].end);)
			count++;
	// Whatever ran after this would be mapped again, so all the parsing and freeing come first.
	kes_buf_free(&text);
	release_free_pages();
	for (size_t i = 0; i < count; i++)
		madvise((void *)(uintptr_t)clean[i].start, (size_t)(clean[i].end - clean[i].start),
			MADV_DONTNEED);
}
