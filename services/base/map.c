#include "base/map.h"

#include <stdlib.h>

static bool grow(struct kes_map *map)
{
	struct kes_map larger = { .count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16 };
	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].value_plus_one)
			*kes_map_slot_of(&larger, map->slots[i].key) = map->slots[i];
	free(map->slots);
	*map = larger;
	return true;
}

bool kes_map_put(struct kes_map *map, uint64_t key, size_t value)
{
	if (map->count >= map->capacity / 2 && !grow(map))
		return false;
	struct kes_map_slot *slot = kes_map_slot_of(map, key);
	map->count += !slot->value_plus_one;
	*slot = (struct kes_map_slot){ key, value + 1 };
	return true;
}

void kes_map_remove(struct kes_map *map, uint64_t key)
{
	struct kes_map_slot *slot = map->capacity ? kes_map_slot_of(map, key) : NULL;
	if (!slot || !slot->value_plus_one)
		return;
	slot->value_plus_one = 0;
	map->count--;
	// A search stops at an empty slot, so the keys that follow this one are put in again.
	for (size_t at = (size_t)(slot - map->slots) + 1; map->slots[at &= map->capacity - 1].value_plus_one;
	     at++) {
		const struct kes_map_slot moved = map->slots[at];
		map->slots[at].value_plus_one = 0;
		*kes_map_slot_of(map, moved.key) = moved;
	}
}

void kes_map_clear(struct kes_map *map)
{
	if (map->slots)
		memset(map->slots, 0, map->capacity * sizeof(*map->slots));
	map->count = 0;
}

void kes_map_free(struct kes_map *map)
{
	free(map->slots);
	*map = (struct kes_map){ 0 };
}

uint64_t kes_hash(struct kes_str text)
{
	return kes_hash_more(UINT64_C(0xcbf29ce484222325), text);
}

uint64_t kes_hash_more(uint64_t hash, struct kes_str text)
{
	for (size_t i = 0; i < text.size; i++)
		hash = (hash ^ (uint8_t)text.at[i]) * UINT64_C(0x100000001b3);
	return hash;
}
