#include "base/vec.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

void *kes_vec_grow(void *items, size_t *capacity, size_t need, size_t item_size)
{
	size_t wanted = *capacity + *capacity / 2 + 2;
	if (wanted < need)
		wanted = need;
	if (wanted > PTRDIFF_MAX / item_size)
		return items;

	void *moved = realloc(items, wanted * item_size);
	if (!moved)
		return items;
	*capacity = wanted;
	return moved;
}

void *kes_vec_alloc_large(size_t size)
{
	const size_t huge_page = 2 << 20, whole = (size + huge_page - 1) & ~(huge_page - 1);
	void *room = whole >= size ? aligned_alloc(huge_page, whole) : NULL;
	if (room)
		madvise(room, whole, MADV_HUGEPAGE);
	return room;
}

bool kes_strings_add_n(struct kes_strings *strings, const char *text, size_t size)
{
	char *copy = strndup(text, size);
	if (copy && KES_VEC_PUSH(strings, copy))
		return true;
	free(copy);
	return false;
}

bool kes_strings_add(struct kes_strings *strings, const char *text)
{
	return kes_strings_add_n(strings, text, strlen(text));
}

bool kes_strings_has(const struct kes_strings *strings, const char *text)
{
	for (size_t i = 0; i < strings->count; i++)
		if (strcmp(strings->at[i], text) == 0)
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void kes_strings_sort(struct kes_strings *strings)
{
	KES_VEC_SORT(strings, compare_strings);
}

void kes_strings_free(struct kes_strings *strings)
{
	for (size_t i = 0; i < strings->count; i++)
		free(strings->at[i]);
	KES_VEC_FREE(strings);
}
