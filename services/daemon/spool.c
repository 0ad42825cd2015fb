#include "daemon/spool.h"

#include <stdlib.h>

struct kes_spooled {
	struct kes_spooled *next;
	struct kes_frame frame;
	uint8_t body[];
};

int kes_spool_add(struct kes_spool *spool, const struct kes_frame *frame, struct kes_error *err)
{
	struct kes_spooled *entry = malloc(sizeof(*entry) + frame->body_size);
	if (!entry)
		return kes_fail_memory(err);
	entry->next = NULL;
	entry->frame = *frame;
	entry->frame.sequence = ++spool->numbered;
	entry->frame.body = entry->body;
	if (frame->body_size)
		memcpy(entry->body, frame->body, frame->body_size);

	*(spool->oldest ? &spool->newest->next : &spool->oldest) = entry;
	spool->newest = entry;
	if (!spool->unsent)
		spool->unsent = entry;
	spool->bytes += sizeof(*entry) + frame->body_size;
	return 0;
}

const struct kes_frame *kes_spool_next(struct kes_spool *spool)
{
	const struct kes_spooled *entry = spool->unsent;
	if (!entry)
		return NULL;
	spool->unsent = entry->next;
	if (entry->frame.sequence > spool->sent)
		spool->sent = entry->frame.sequence;
	return &entry->frame;
}

static void drop_through(struct kes_spool *spool, uint64_t sequence)
{
	while (spool->oldest && spool->oldest->frame.sequence <= sequence) {
		struct kes_spooled *entry = spool->oldest;
		spool->oldest = entry->next;
		if (spool->unsent == entry)
			spool->unsent = entry->next;
		spool->acknowledged = entry->frame.sequence;
		spool->bytes -= sizeof(*entry) + entry->frame.body_size;
		free(entry);
	}
}

bool kes_spool_acknowledge(struct kes_spool *spool, uint64_t sequence)
{
	if (sequence > spool->sent)
		return false;
	drop_through(spool, sequence);
	return true;
}

bool kes_spool_resume(struct kes_spool *spool, uint64_t sequence)
{
	if (sequence < spool->acknowledged || !kes_spool_acknowledge(spool, sequence))
		return false;
	spool->unsent = spool->oldest;
	return true;
}

void kes_spool_free(struct kes_spool *spool)
{
	drop_through(spool, UINT64_MAX);
}
