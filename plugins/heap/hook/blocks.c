/*
 * A hash table that needs no lock, and never moves an entry. It has levels, each twice the size of the one
 * before, and an address has one bucket in each. It goes into the first that has room. Only the thread that
 * owns a block adds or takes its address.
 */
#include "heap/hook/hook.h"

enum {
	BUCKET_ENTRIES = 8,
	FIRST_LEVEL_BITS = 7,
};

struct kes_hook_bucket {
	uintptr_t addresses[BUCKET_ENTRIES];  // 0 where there is room
	uint32_t blocks[BUCKET_ENTRIES];
};

uint32_t kes_hook_filter[1U << KES_HOOK_FILTER_BITS];

static size_t buckets_of(size_t level)
{
	return (size_t)1 << (FIRST_LEVEL_BITS + level);
}

static size_t index_of(uintptr_t address, size_t level)
{
	const uint64_t hash = ((uint64_t)address ^ (uint64_t)address >> 17) * UINT64_C(0x9e3779b97f4a7c15);
	return (uint32_t)(hash >> 32) >> (32 - FIRST_LEVEL_BITS - level);
}

/* Null when memory is out. */
static struct kes_hook_bucket *need_level(struct kes_hook_session *session, size_t level)
{
	struct kes_hook_bucket *known = __atomic_load_n(&session->levels[level], __ATOMIC_ACQUIRE);
	if (known)
		return known;
	const size_t bytes = buckets_of(level) * sizeof(*known);
	struct kes_hook_bucket *made = kes_hook_map(bytes);
	if (!made)
		return NULL;
	if (__atomic_compare_exchange_n(&session->levels[level], &known, made, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE)) {
		kes_hook_note_own(3 + level, made, bytes);
		return made;
	}
	kes_hook_unmap(made, bytes);
	return known;
}

bool kes_hook_blocks_add(struct kes_hook_session *session, uintptr_t address, uint32_t block)
{
	struct kes_hook_bucket *buckets;
	for (size_t level = 0; level < KES_HOOK_LEVELS && (buckets = need_level(session, level)); level++) {
		struct kes_hook_bucket *bucket = &buckets[index_of(address, level)];
		for (size_t i = 0; i < BUCKET_ENTRIES; i++) {
			uintptr_t none = 0;
			if (__atomic_load_n(&bucket->addresses[i], __ATOMIC_RELAXED) ||
			    !__atomic_compare_exchange_n(&bucket->addresses[i], &none, address, false,
							 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
				continue;
			bucket->blocks[i] = block;
			__atomic_fetch_add(kes_hook_filter_of(address), 1, __ATOMIC_RELAXED);
			return true;
		}
	}
	return false;
}

uint32_t kes_hook_blocks_take(struct kes_hook_session *session, uintptr_t address)
{
	struct kes_hook_bucket *buckets;
	for (size_t level = 0; level < KES_HOOK_LEVELS &&
			       (buckets = __atomic_load_n(&session->levels[level], __ATOMIC_ACQUIRE));
	     level++) {
		struct kes_hook_bucket *bucket = &buckets[index_of(address, level)];
		for (size_t i = 0; i < BUCKET_ENTRIES; i++) {
			if (__atomic_load_n(&bucket->addresses[i], __ATOMIC_RELAXED) != address)
				continue;
			const uint32_t block = bucket->blocks[i];
			__atomic_store_n(&bucket->addresses[i], 0, __ATOMIC_RELEASE);
			__atomic_fetch_sub(kes_hook_filter_of(address), 1, __ATOMIC_RELAXED);
			return block;
		}
	}
	return 0;
}

void kes_hook_blocks_clear(struct kes_hook_session *session)
{
	for (size_t level = 0; level < KES_HOOK_LEVELS && session->levels[level]; level++) {
		struct kes_hook_bucket *buckets = session->levels[level];
		for (size_t i = 0; i < buckets_of(level) * BUCKET_ENTRIES; i++) {
			const uintptr_t address = buckets[i / BUCKET_ENTRIES].addresses[i % BUCKET_ENTRIES];
			if (address)
				__atomic_fetch_sub(kes_hook_filter_of(address), 1, __ATOMIC_RELAXED);
		}
		session->levels[level] = NULL;
		kes_hook_unmap(buckets, buckets_of(level) * sizeof(*buckets));
	}
}
