#include "viewer/index/lane.h"

#include "base/scope.h"

enum {
	// How many entries a group has: more among the items, where most of the bytes are.
	ITEMS_IN_GROUP = 16,
	MERGERS_IN_GROUP = 8,
	// That is enough for 2^64 items.
	LEVELS_MAX = 22,
	CHUNK_BYTES = 4096,
	// The most that is read ahead at once; and the chunks of the lane that this must hold.
	AHEAD_BYTES = 1 << 20,
	AHEAD_CHUNKS_LEAST = 4,
	ENTRY_BYTES_MAX = KES_ITEM_BYTES_MAX + 10,
};

/* Whole entries of one level. They reach to the next chunk's offset. */
struct chunk {
	uint64_t offset;    // within the level
	uint64_t position;  // in its file
};

struct group {
	uint64_t offset;
	uint64_t from;  // from which its first entry's times count
	uint32_t count;
};

struct kes_lane_level {
	struct kes_item sum;  // of the last group, which is not full and so has no entry above
	uint64_t group_offset;
	uint32_t group_count;
	uint64_t spilled_bytes;
	KES_VEC(uint8_t) rest;
	KES_VEC(struct chunk) chunks;
};

static uint32_t group_size(size_t depth)
{
	return depth ? MERGERS_IN_GROUP : ITEMS_IN_GROUP;
}

int kes_lane_store_check(const struct kes_lane_store *store, struct kes_error *err)
{
	for (size_t i = 0; i < KES_COUNT(store->files); i++)
		KES_TRY(kes_scratch_file_check(&store->files[i], err));
	return store->failed ? kes_fail_memory(err) : 0;
}

void kes_lane_store_free(struct kes_lane_store *store)
{
	for (size_t i = 0; i < KES_COUNT(store->files); i++)
		kes_scratch_file_free(&store->files[i]);
}

static struct kes_scratch_file *file_of(struct kes_lane_store *store, size_t depth)
{
	return &store->files[KES_MIN(depth, KES_COUNT(store->files) - 1)];
}

static void write_chunk(struct kes_lane *lane, size_t depth, struct kes_lane_store *store)
{
	struct kes_lane_level *level = &lane->levels[depth];
	struct kes_scratch_file *file = file_of(store, depth);
	const struct chunk chunk = { level->spilled_bytes, kes_scratch_file_next(file) };
	store->failed |= !KES_VEC_PUSH(&level->chunks, chunk);
	kes_buf_add(&file->tail, level->rest.at, level->rest.count);
	store->bytes_in_memory -= level->rest.count;
	level->spilled_bytes += level->rest.count;
	level->rest.count = 0;
}

static bool add_level(struct kes_lane *lane)
{
	struct kes_lane_level *levels = realloc(lane->levels, (lane->level_count + 1) * sizeof(*levels));
	if (!levels)
		return false;
	levels[lane->level_count++] = (struct kes_lane_level){ 0 };
	lane->levels = levels;
	return true;
}

/* @below is null for an item, or else the offset of the group that @entry stands for. */
static bool add_entry(struct kes_lane_level *level, struct kes_lane_store *store,
		      const struct kes_item *entry, const uint64_t *below)
{
	if (!KES_VEC_RESERVE(&level->rest, level->rest.count + ENTRY_BYTES_MAX))
		return false;
	uint8_t *const start = level->rest.at + level->rest.count;
	uint8_t *end = kes_item_encode(start, entry, level->group_count ? level->sum.to : entry->from);
	if (below)
		end = kes_varint_store(end, *below);
	if (level->group_count++) {
		kes_item_merge(&level->sum, entry);
	} else {
		level->sum = *entry;
		level->group_offset = level->spilled_bytes + level->rest.count;
	}
	level->rest.count += (size_t)(end - start);
	store->bytes_in_memory += (size_t)(end - start);
	return true;
}

void kes_lane_add(struct kes_lane *lane, struct kes_lane_store *store, const struct kes_item *item)
{
	lane->end = item->to;
	for (size_t depth = 0; !store->failed; depth++) {
		if (depth == lane->level_count && !add_level(lane)) {
			store->failed = true;
			return;
		}
		struct kes_lane_level *level = &lane->levels[depth];
		store->failed |= depth ? !add_entry(level, store, &level[-1].sum, &level[-1].group_offset)
				       : !add_entry(level, store, item, NULL);
		if (level->rest.count >= CHUNK_BYTES)
			write_chunk(lane, depth, store);
		if (level->group_count < group_size(depth))
			return;
		level->group_count = 0;
	}
}

void kes_lane_spill(struct kes_lane *lane, struct kes_lane_store *store)
{
	for (size_t depth = 0; depth < lane->level_count; depth++) {
		if (lane->levels[depth].rest.count)
			write_chunk(lane, depth, store);
		KES_VEC_FREE(&lane->levels[depth].rest);
	}
}

/* The bytes of a level that are at hand. */
struct view {
	const uint8_t *bytes;
	uint64_t offset, size;
	struct kes_buf chunk;
};

struct walk {
	const struct kes_lane *lane;
	struct kes_lane_store *store;
	struct kes_selection *selection;
	struct view views[LEVELS_MAX];
	struct {
		uint32_t reads;
		uint64_t ahead_until;  // a position in its file
	} levels[LEVELS_MAX];
};

/*
 * The lanes' chunks take turns in a file, so the kernel does not see that one lane's are read in order, and
 * would wait for the disk at each. The other lanes of the window need those between them.
 */
static void read_ahead(struct walk *walk, size_t depth, size_t index)
{
	const struct kes_lane_level *level = &walk->lane->levels[depth];
	const uint64_t position = level->chunks.at[index].position;
	// A window's two ends each take a chunk of every level.
	if (++walk->levels[depth].reads <= 2 || position < walk->levels[depth].ahead_until ||
	    index + AHEAD_CHUNKS_LEAST >= level->chunks.count ||
	    level->chunks.at[index + AHEAD_CHUNKS_LEAST].position - position > AHEAD_BYTES)
		return;
	kes_scratch_file_read_ahead(file_of(walk->store, depth), position, AHEAD_BYTES);
	walk->levels[depth].ahead_until = position + AHEAD_BYTES;
}

static bool move_view(struct walk *walk, size_t depth, uint64_t offset)
{
	const struct kes_lane_level *level = &walk->lane->levels[depth];
	struct view *view = &walk->views[depth];
	if (offset >= level->spilled_bytes) {
		*view = (struct view){ level->rest.at, level->spilled_bytes, level->rest.count, view->chunk };
		return true;
	}
	const size_t next = KES_VEC_COUNT_LEADING(&level->chunks, i, level->chunks.at[i].offset <= offset);
	const struct chunk *chunk = &level->chunks.at[next - 1];
	const uint64_t size =
		(next < level->chunks.count ? chunk[1].offset : level->spilled_bytes) - chunk->offset;
	read_ahead(walk, depth, next - 1);
	if (!kes_scratch_file_read(file_of(walk->store, depth), chunk->position, (size_t)size, &view->chunk))
		return false;
	*view = (struct view){ view->chunk.data, chunk->offset, size, view->chunk };
	return true;
}

static bool select_group(struct walk *walk, size_t depth, struct group group)
{
	struct kes_selection *selection = walk->selection;
	const struct view *view = &walk->views[depth];
	struct kes_item entry = { .to = group.from };
	for (uint32_t i = 0; i < group.count; i++) {
		if (group.offset - view->offset >= view->size && !move_view(walk, depth, group.offset))
			return false;
		const uint8_t *const start = view->bytes + (group.offset - view->offset);
		const uint8_t *end = kes_item_decode(start, entry.to, &entry);
		const uint64_t below = depth ? kes_varint_load(&end) : 0;
		group.offset += (uint64_t)(end - start);
		const bool is_opened = depth && entry.to >= selection->from && entry.from <= selection->to &&
				       (!kes_selection_is_short(selection, &entry) ||
					entry.from < selection->from || entry.to > selection->to);
		if (is_opened ? !select_group(walk, depth - 1,
					      (struct group){ below, entry.from, group_size(depth - 1) })
			      : !kes_selection_add(selection, &entry))
			return false;
	}
	return true;
}

bool kes_lane_select(const struct kes_lane *lane, struct kes_lane_store *store,
		     struct kes_selection *selection)
{
	struct walk walk = { .lane = lane, .store = store, .selection = selection };
	bool wants_more = !store->failed;
	for (size_t depth = lane->level_count; wants_more && depth--;) {
		const struct kes_lane_level *level = &lane->levels[depth];
		wants_more = select_group(
			&walk, depth,
			(struct group){ level->group_offset, level->sum.from, level->group_count });
	}
	for (size_t depth = 0; depth < lane->level_count; depth++)
		kes_buf_free(&walk.views[depth].chunk);
	return wants_more;
}

void kes_lane_free(struct kes_lane *lane, struct kes_lane_store *store)
{
	for (size_t depth = 0; depth < lane->level_count; depth++) {
		store->bytes_in_memory -= lane->levels[depth].rest.count;
		KES_VEC_FREE(&lane->levels[depth].rest);
		KES_VEC_FREE(&lane->levels[depth].chunks);
	}
	free(lane->levels);
}
