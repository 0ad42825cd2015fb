/* A hash table from 64-bit keys to array indexes. All zeros is an empty one. */
#pragma once

#include "base/str.h"
#include "base/vec.h"

struct kes_map_slot {
	uint64_t key;
	size_t value_plus_one;
};

struct kes_map {
	struct kes_map_slot *slots;
	size_t count;
	size_t capacity;
};

/** The slot that has @key, or the empty one that would. The map must have slots. */
static inline struct kes_map_slot *kes_map_slot_of(const struct kes_map *map, uint64_t key)
{
	size_t at = (size_t)((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
	for (;; at++) {
		struct kes_map_slot *slot = &map->slots[at & (map->capacity - 1)];
		if (!slot->value_plus_one || slot->key == key)
			return slot;
	}
}

static inline bool kes_map_get(const struct kes_map *map, uint64_t key, size_t *value)
{
	const struct kes_map_slot *slot = map->capacity ? kes_map_slot_of(map, key) : NULL;
	if (!slot || !slot->value_plus_one)
		return false;
	*value = slot->value_plus_one - 1;
	return true;
}

/** Adds or replaces. False when memory is out. */
bool kes_map_put(struct kes_map *map, uint64_t key, size_t value);
void kes_map_free(struct kes_map *map);

static inline void kes_auto_map(struct kes_map *map)
{
	kes_map_free(map);
}

/**
 * The item of @vec that @map has for @key. If there is none, a value is appended. Null when memory is out.
 */
#define KES_MAP_ITEM(map, vec, key, ...)                                                                     \
	({                                                                                                   \
		const uint64_t kes_key = (key);                                                              \
		size_t kes_index = (vec)->count;                                                             \
		kes_map_get(map, kes_key, &kes_index) ||                                                     \
				(KES_VEC_PUSH(vec, __VA_ARGS__) && kes_map_put(map, kes_key, kes_index))     \
			? &(vec)->at[kes_index]                                                              \
			: NULL;                                                                              \
	})

/** Does nothing if @key is not there. */
void kes_map_remove(struct kes_map *map, uint64_t key);

/**
 * Removes the item that the pointer @item leads to from @vec, and its member @key from @map. The last item
 * takes its place. The map then has room to spare, so that needs no memory.
 */
#define KES_MAP_REMOVE_ITEM(map, vec, key, item)                                                             \
	do {                                                                                                 \
		kes_map_remove(map, (item)->key);                                                            \
		if ((item) != &(vec)->at[--(vec)->count]) {                                                  \
			*(item) = (vec)->at[(vec)->count];                                                   \
			kes_map_put(map, (item)->key, (size_t)((item) - (vec)->at));                         \
		}                                                                                            \
	} while (0)

/** Empties the map, and keeps its memory. */
void kes_map_clear(struct kes_map *map);

/**
 * Drops the items of @vec that do not meet @condition, keeps the order of the rest, and has @map lead to
 * them by their member @key. @condition is said of the pointer @item. It needs no memory.
 */
#define KES_MAP_KEEP_IF(map, vec, key, item, condition)                                                      \
	do {                                                                                                 \
		size_t kes_kept = 0;                                                                         \
		kes_map_clear(map);                                                                          \
		for (size_t kes_at = 0; kes_at < (vec)->count; kes_at++) {                                   \
			__typeof__((vec)->at)(item) = &(vec)->at[kes_at];                                    \
			if (!(condition))                                                                    \
				continue;                                                                    \
			kes_map_put(map, (item)->key, kes_kept);                                             \
			(vec)->at[kes_kept++] = *(item);                                                     \
		}                                                                                            \
		(vec)->count = kes_kept;                                                                     \
	} while (0)

/** Different texts can share a hash, so it is no identity. base/intern.h gives one. */
uint64_t kes_hash(struct kes_str text);

/** The hash of an earlier text and @text together, given that of the earlier one. Both are FNV-1a. */
uint64_t kes_hash_more(uint64_t hash, struct kes_str text);
