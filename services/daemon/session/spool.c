#include "daemon/session/spool.h"

#include "base/scope.h"

static size_t output_size(const struct kes_held_frame *held)
{
	return !held->frame.source && held->frame.frame_class == KES_FRAME_DATA
		       ? sizeof(*held) + held->frame.body_size
		       : 0;
}

static size_t yielding_size(const struct kes_held_frame *held)
{
	return held->frame.source && kes_frame_may_be_late(&held->frame)
		       ? sizeof(*held) + held->frame.body_size
		       : 0;
}

void kes_spool_append(struct kes_spool *spool, struct kes_held_frame *held)
{
	held->frame.sequence = ++spool->numbered;
	kes_frame_queue_push(&spool->frames, held);
	spool->output_bytes += output_size(held);
	spool->yielding_bytes += yielding_size(held);
	if (!spool->unsent)
		spool->unsent = held;
}

int kes_spool_add(struct kes_spool *spool, const struct kes_frame *frame, struct kes_arrival arrival,
		  struct kes_error *err)
{
	struct kes_held_frame *held = kes_frame_hold(frame, arrival);
	if (!held)
		return kes_fail_memory(err);
	kes_spool_append(spool, held);
	return 0;
}

const struct kes_frame *kes_spool_next(struct kes_spool *spool)
{
	const struct kes_held_frame *held = spool->unsent;
	if (!held)
		return NULL;
	spool->unsent = held->next;
	spool->sent = KES_MAX(spool->sent, held->frame.sequence);
	return &held->frame;
}

uint64_t kes_spool_unsent_bytes(const struct kes_spool *spool)
{
	if (!spool->unsent)
		return 0;
	uint64_t bytes = spool->frames.bytes;
	for (const struct kes_held_frame *held = spool->frames.oldest; held != spool->unsent;
	     held = held->next)
		bytes -= sizeof(*held) + held->frame.body_size;
	const uint64_t count = spool->numbered - spool->unsent->frame.sequence + 1;
	return bytes - count * sizeof(struct kes_held_frame) + count * KES_FRAME_HEADER_SIZE;
}

static void drop_oldest(struct kes_spool *spool)
{
	struct kes_held_frame *held = kes_frame_queue_pop(&spool->frames);
	const uint64_t data_until_ns = held->arrival.data_until_ns;
	if (spool->unsent == held)
		spool->unsent = held->next;
	spool->acknowledged = held->frame.sequence;
	spool->output_bytes -= output_size(held);
	spool->yielding_bytes -= yielding_size(held);
	if (held->frame.frame_class == KES_FRAME_DATA && held->frame.body_size) {
		spool->earlier_bytes += KES_FRAME_HEADER_SIZE + held->frame.body_size;
		spool->whole_since_ns = KES_MAX(spool->whole_since_ns, held->frame.last_ns);
	}
	if (held->frame.frame_class == KES_FRAME_STATE && spool->store.limit_bytes)
		kes_state_store_keep(&spool->store, held);
	else
		free(held);
	kes_state_store_settle(&spool->store, data_until_ns);
}

bool kes_spool_acknowledge(struct kes_spool *spool, uint64_t sequence)
{
	if (sequence > spool->sent)
		return false;
	while (spool->frames.oldest && spool->frames.oldest->frame.sequence <= sequence)
		drop_oldest(spool);
	return true;
}

bool kes_spool_resume(struct kes_spool *spool, uint64_t sequence)
{
	if (sequence < spool->acknowledged || !kes_spool_acknowledge(spool, sequence))
		return false;
	spool->unsent = spool->frames.oldest;
	return true;
}

void kes_spool_trim(struct kes_spool *spool, size_t bytes)
{
	while (spool->frames.bytes > bytes && spool->frames.oldest->next)
		drop_oldest(spool);
}

void kes_spool_restart(struct kes_spool *spool, struct kes_held_frame *first)
{
	struct kes_frame_queue queues[] = { kes_state_store_take(&spool->store), spool->frames };
	spool->frames = (struct kes_frame_queue){ 0 };
	spool->unsent = NULL;
	spool->acknowledged = spool->sent = spool->numbered = 0;
	spool->output_bytes = spool->yielding_bytes = 0;
	if (first)
		kes_spool_append(spool, first);
	for (size_t i = 0; i < KES_COUNT(queues); i++)
		while (queues[i].oldest)
			kes_spool_append(spool, kes_frame_queue_pop(&queues[i]));
}

void kes_spool_drop_store(struct kes_spool *spool)
{
	struct kes_frame_queue kept = kes_state_store_take(&spool->store);
	kes_frame_queue_free(&kept);
	spool->store.limit_bytes = 0;
}

void kes_spool_free(struct kes_spool *spool)
{
	kes_spool_drop_store(spool);
	kes_frame_queue_free(&spool->frames);
	spool->unsent = NULL;
}
