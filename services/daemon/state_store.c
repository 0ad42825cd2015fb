#include "daemon/state_store.h"

#include "base/scope.h"

static uint64_t key_of(const struct kes_frame *frame)
{
	return (uint64_t)frame->source << 32 | frame->key;
}

static uint64_t fingerprint_of(const struct kes_frame *frame)
{
	const uint64_t words[] = { key_of(frame), frame->generation, frame->first_ns, frame->body_size,
				   frame->body_crc };
	return kes_hash(kes_str_bytes((const uint8_t *)words, sizeof(words)));
}

/* A label may give no time, or one from before events that only the old generation explains. */
static uint64_t holds_from_ns(const struct kes_held_frame *held)
{
	return KES_MAX(held->frame.first_ns, held->arrival.time_ns);
}

/* True if @frame is the first of a generation above those in @highest. */
static bool raise_generation(struct kes_map *highest, const struct kes_frame *frame)
{
	size_t known = 0;
	kes_map_get(highest, key_of(frame), &known);
	return frame->generation > known && kes_map_put(highest, key_of(frame), frame->generation);
}

static void expect_replacement(struct kes_state_store *store, const struct kes_held_frame *held)
{
	if (!store->replaced_ns || holds_from_ns(held) < store->replaced_ns)
		store->replaced_ns = holds_from_ns(held);
}

/* Without memory for the maps, more is kept than need be, and never less. */
static void add(struct kes_state_store *store, struct kes_held_frame *held, uint64_t settled_ns)
{
	size_t copies = 0;
	kes_map_get(&store->copies, fingerprint_of(&held->frame), &copies);
	if (copies == 2) {
		free(held);
		return;
	}
	kes_map_put(&store->copies, fingerprint_of(&held->frame), copies + 1);
	if (raise_generation(&store->generations, &held->frame) && holds_from_ns(held) > settled_ns)
		expect_replacement(store, held);
	kes_queue_push(&store->frames, held);
}

void kes_state_store_keep(struct kes_state_store *store, struct kes_held_frame *held)
{
	add(store, held, 0);
}

void kes_state_store_settle(struct kes_state_store *store, uint64_t settled_ns)
{
	if (!store->replaced_ns || settled_ns < store->replaced_ns)
		return;
	struct kes_frame_queue all = kes_state_store_take(store);
	struct kes_map in_force = { 0 };
	for (const struct kes_held_frame *held = all.oldest; held; held = held->next)
		if (holds_from_ns(held) <= settled_ns)
			raise_generation(&in_force, &held->frame);
	for (struct kes_held_frame *held; (held = kes_queue_pop(&all));) {
		size_t generation = 0;
		kes_map_get(&in_force, key_of(&held->frame), &generation);
		if (held->frame.generation < generation)
			free(held);
		else
			add(store, held, settled_ns);
	}
	kes_map_free(&in_force);
}

struct kes_frame_queue kes_state_store_take(struct kes_state_store *store)
{
	const struct kes_frame_queue frames = store->frames;
	kes_map_free(&store->copies);
	kes_map_free(&store->generations);
	*store = (struct kes_state_store){ .limit_bytes = store->limit_bytes };
	return frames;
}
