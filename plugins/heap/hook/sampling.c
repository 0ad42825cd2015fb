/*
 * Chooses the allocations that are sampled. The gaps between sampled bytes are exponential, so a block's
 * chance depends on its size alone, and the worker can weigh it by that.
 */
#include "heap/hook/hook.h"

enum {
	FRACTION_BITS = 16,
	LN_2 = 45426,  // with that many bits of fraction
	// So long may a thread go by what the ring last said of thinning.
	THINNING_NS = 1000000,
};

/* SplitMix64. */
static uint32_t next_random(struct kes_hook_thread *thread)
{
	uint64_t bits = thread->random += UINT64_C(0x9e3779b97f4a7c15);
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return (uint32_t)(bits >> 32);
}

/* -ln(@uniform / 2^32), with FRACTION_BITS. Each squaring gives one more bit of a binary logarithm. */
static uint32_t exponential_of(uint32_t uniform)
{
	const uint32_t zeros = (uint32_t)__builtin_clz(uniform | 1);
	uint32_t mantissa = (uniform | 1) << zeros, fraction = 0;
	for (uint32_t i = 0; i < FRACTION_BITS; i++) {
		const uint32_t square = (uint32_t)((uint64_t)mantissa * mantissa >> 32), bit = square >> 31;
		fraction = fraction << 1 | bit;
		mantissa = square << (1 - bit);
	}
	return (uint32_t)((uint64_t)(((zeros + 1) << FRACTION_BITS) - fraction) * LN_2 >> FRACTION_BITS);
}

static void draw_gap(struct kes_hook_thread *thread)
{
	const uint32_t interval = kes_hook.control->order.interval_bytes;
	const uint64_t gap =
		interval > 1 ? ((uint64_t)exponential_of(next_random(thread)) * interval >> FRACTION_BITS) + 1
			     : 0;
	thread->bytes_left = gap < UINTPTR_MAX ? (uintptr_t)gap : UINTPTR_MAX;
}

static uint64_t now_ns(void)
{
	return kes_hook_now_ns(kes_hook.control->order.clock);
}

/* False if the hook is dormant by now. */
static bool join_session(struct kes_hook_thread *thread)
{
	const uint32_t token = __atomic_load_n(&kes_hook.control->token, __ATOMIC_ACQUIRE);
	if (token && thread->token != token) {
		thread->token = token;
		thread->thinning = 0;
		thread->random ^= now_ns() ^ (uint64_t)(uintptr_t)thread << 16 ^
				  (uint64_t)kes_hook.control->own_pid << 40;
		draw_gap(thread);
	}
	return token;
}

void kes_hook_write_thinned(struct kes_hook_event *event)
{
	struct kes_hook_thread *const thread = &kes_hook_thread;
	if (!join_session(thread))
		return;
	if (thread->thinning && now_ns() - thread->thinning_ns > THINNING_NS) {
		struct kes_hook_visit visit;
		kes_hook_enter(&visit);
		if (visit.session)
			kes_hook_update_thinning(visit.session);
		kes_hook_leave(&visit);
	}
	event->thinning = thread->thinning;
	const uint32_t draw = event->thinning ? next_random(thread) >> (32 - event->thinning) : 0;
	if (!draw || (uint64_t)draw * kes_hook.control->order.interval_bytes < event->size)
		kes_hook_write(event);
}

void kes_hook_sample(uintptr_t address, uintptr_t size, uintptr_t caller)
{
	struct kes_hook_thread *const thread = &kes_hook_thread;
	if (!join_session(thread))
		return;
	if (size < thread->bytes_left) {
		thread->bytes_left -= size;
		return;
	}
	draw_gap(thread);
	kes_hook_write_thinned(&(struct kes_hook_event){ KES_CALL_ALLOCATE, address, size, 0, caller, 0 });
}
