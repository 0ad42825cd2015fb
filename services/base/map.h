/* A hash table from 64-bit keys to array indexes. All zeros is an empty one. */
#pragma once

#include "base/str.h"

struct kes_map_slot {
	uint64_t key;
	size_t value_plus_one;
};

struct kes_map {
	struct kes_map_slot *slots;
	size_t count;
	size_t capacity;
};

bool kes_map_get(const struct kes_map *map, uint64_t key, size_t *value);

/** Adds or replaces. False when memory is out. */
bool kes_map_put(struct kes_map *map, uint64_t key, size_t value);
void kes_map_free(struct kes_map *map);

/** A key for text. Different texts can share one, though seldom. */
uint64_t kes_hash(struct kes_str text);
