#include "viewer/index/item.h"

#include <string.h>

/* An item's bytes start with these and its kes_item_part bits. The usual ones fit in one byte. */
enum {
	FOLLOWS_PAUSE = 8,
	IS_ALL_BUSY = 16,
	HAS_STACK = 32,
	HAS_OTHERS = 64,
	HAS_FLAGS = 256,
	PARTS = KES_ITEM_HAS_PID | KES_ITEM_HAS_CPU | KES_ITEM_HAS_WAKER | KES_ITEM_HAS_VALUE,
};

static uint64_t form_of(const struct kes_item *item, uint64_t base)
{
	return item->parts | (item->from > base ? FOLLOWS_PAUSE : 0U) | (item->stack ? HAS_STACK : 0U) |
	       (item->flags ? HAS_FLAGS : 0U) |
	       (item->others    ? HAS_OTHERS
		: item->busy_ns ? IS_ALL_BUSY
				: 0U);
}

uint8_t *kes_item_encode(uint8_t *at, const struct kes_item *item, uint64_t base)
{
	const uint64_t form = form_of(item, base);
	at = kes_varint_store(at, form);
	if (form & FOLLOWS_PAUSE)
		at = kes_varint_store(at, item->from - base);
	at = kes_varint_store(at, item->to - item->from);
	at = kes_varint_store(at, item->name);
	if (form & HAS_OTHERS) {
		at = kes_varint_store(at, item->others);
		at = kes_varint_store(at, item->busy_ns);
		at = kes_varint_store(at, item->longest_ns);
	}
	if (form & HAS_FLAGS)
		at = kes_varint_store(at, item->flags);
	if (form & KES_ITEM_HAS_PID)
		at = kes_varint_store(at, item->pid);
	if (form & KES_ITEM_HAS_CPU)
		at = kes_varint_store(at, item->cpu);
	if (form & HAS_STACK)
		at = kes_varint_store(at, item->stack);
	if (form & KES_ITEM_HAS_WAKER) {
		at = kes_varint_store(at, item->waker.name);
		at = kes_varint_store(at, item->waker.pid);
		at = kes_varint_store(at, item->waker.cpu);
		at = kes_varint_store(at, item->waker.stack);
		at = kes_varint_store(at, item->to - item->waker.time);
	}
	if (!(form & KES_ITEM_HAS_VALUE))
		return at;
	const size_t size = item->others ? sizeof(item->value) : sizeof(item->value.last);
	memcpy(at, &item->value, size);
	return at + size;
}

const uint8_t *kes_item_decode(const uint8_t *at, uint64_t base, struct kes_item *out)
{
	const uint64_t form = kes_varint_load(&at);
	out->parts = form & PARTS;
	out->from = base + (form & FOLLOWS_PAUSE ? kes_varint_load(&at) : 0);
	out->to = out->from + kes_varint_load(&at);
	out->name = kes_varint_load(&at);
	if (form & HAS_OTHERS) {
		out->others = kes_varint_load(&at);
		out->busy_ns = kes_varint_load(&at);
		out->longest_ns = kes_varint_load(&at);
	} else {
		out->others = 0;
		out->busy_ns = form & IS_ALL_BUSY ? out->to - out->from : 0;
	}
	out->flags = form & HAS_FLAGS ? (uint32_t)kes_varint_load(&at) : 0;
	out->pid = form & KES_ITEM_HAS_PID ? (uint32_t)kes_varint_load(&at) : 0;
	out->cpu = form & KES_ITEM_HAS_CPU ? (uint32_t)kes_varint_load(&at) : 0;
	out->stack = form & HAS_STACK ? (uint32_t)kes_varint_load(&at) : 0;
	if (form & KES_ITEM_HAS_WAKER) {
		out->waker.name = kes_varint_load(&at);
		out->waker.pid = (uint32_t)kes_varint_load(&at);
		out->waker.cpu = (uint32_t)kes_varint_load(&at);
		out->waker.stack = (uint32_t)kes_varint_load(&at);
		out->waker.time = out->to - kes_varint_load(&at);
	}
	if (!(form & KES_ITEM_HAS_VALUE))
		return at;
	if (out->others) {
		memcpy(&out->value, at, sizeof(out->value));
		return at + sizeof(out->value);
	}
	memcpy(&out->value.last, at, sizeof(out->value.last));
	out->value.min = out->value.max = out->value.last;
	return at + sizeof(out->value.last);
}
