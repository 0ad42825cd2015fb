/*
 * Items that follow each other without overlap, in a tree that is only appended to.
 *
 * Level 0 has the items. Each entry of a higher level is the merger of a group of entries of the level below,
 * with that group's offset. A window is read from the top, and a group is opened only if it is at least a
 * step long, so the cost follows the steps. Each level is a run of bytes of its own, about 9 for an item.
 * Only its end is in memory; the rest lies in chunks in the store's files.
 */
#pragma once

#include "analysis/path/scratch_file.h"
#include "viewer/index/selection.h"

/** What all lanes share. All zeros is an empty one. */
struct kes_lane_store {
	// One for each of the lowest levels, and one for the rest. What a window reads thus lies close
	// together.
	struct kes_scratch_file files[4];
	size_t bytes_in_memory;  // of the lanes' levels
	bool failed;             // memory ran out
};

/** Fails if anything could not be kept or read back. */
int kes_lane_store_check(const struct kes_lane_store *store, struct kes_error *err);
void kes_lane_store_free(struct kes_lane_store *store);

struct kes_lane_level;

/** All zeros is an empty one. */
struct kes_lane {
	struct kes_lane_level *levels;
	size_t level_count;
	uint64_t end;  // of its last item
};

/** @item is a single one, which starts no earlier than the lane's end. */
void kes_lane_add(struct kes_lane *lane, struct kes_lane_store *store, const struct kes_item *item);

/** Moves the bytes that it has in memory to the files. */
void kes_lane_spill(struct kes_lane *lane, struct kes_lane_store *store);

/** Gives @selection the items that it may want. False if it wants no later ones, or the store has failed. */
bool kes_lane_select(const struct kes_lane *lane, struct kes_lane_store *store,
		     struct kes_selection *selection);

void kes_lane_free(struct kes_lane *lane, struct kes_lane_store *store);
