/* The device's accounts of a heap, against sums that are kept the plain way; and a ring that its writer has
 * garbled. */
#include <sys/mman.h>

#include "fake_host.h"
#include "heap/ring/hook_calls.h"
#include "support/unit.h"

enum {
	SITES = 8,
	PAGES = 64,
};

struct rig {
	struct kes_fake_host fake;
	struct kes_tracker tracker;
	struct kes_ledger *ledger;
	struct kes_heap *heap;
};

static struct rig *new_rig(void)
{
	struct rig *rig = calloc(1, sizeof(*rig));
	struct kes_tracker *tracker = &rig->tracker;
	rig->fake = kes_fake_host();
	tracker->host = tracker->batch.host = tracker->processes.host = &rig->fake.host;
	tracker->processes.label.generation = 1;
	tracker->batch.packet = KESTRACE__PACKET__KIND_HEAP_SITES;
	tracker->batch.label = &tracker->processes.label;
	const struct kes_code_mapping code = { .start = 0x1000, .end = 0x100000 };
	assert_true(kes_processes_map(&tracker->processes, 9, code, kes_str_of("//anon")));
	rig->ledger = kes_ledger_new(tracker);
	rig->heap = kes_ledger_open_heap(rig->ledger,
					 (struct kes_heap_origin){ 9, 0, true, KESTRACE__HEAP_METHOD__HOOK });
	return rig;
}

static void free_rig(struct rig *rig)
{
	kes_ledger_free(rig->ledger);
	kes_sample_batch_free(&rig->tracker.batch);
	kes_processes_free(&rig->tracker.processes);
	kes_auto_fake_host(&rig->fake);
	free(rig);
}

/* A call without registers has its caller as its only frame. */
static struct kes_heap_block allocate(struct rig *rig, size_t caller, uint64_t size, bool is_mapping)
{
	struct kes_error err;
	struct kes_heap_block block;
	const struct kes_heap_call call = {
		.size = size, .chance = 1, .is_mapping = is_mapping, .hooks_caller = 0x2000 + 4 * caller
	};
	assert_ok(kes_ledger_allocate(rig->ledger, rig->heap, &call, &block, &err));
	return block;
}

struct levels {
	uint64_t of_site[SITES + 1], total;
};

/* What a reader of the packets sees: now, and at the highest total that ends a group. */
static void replay(const struct rig *rig, struct levels *now, struct levels *at_peak)
{
	*now = *at_peak = (struct levels){ 0 };
	for (size_t i = 0; i < rig->fake.data.count; i++) {
		const Kestrace__HeapChanges *changes = rig->fake.data.at[i].packet->heap_changes;
		for (size_t row = 0; row < changes->n_site; row++) {
			uint64_t *level = &now->of_site[changes->site[row]];
			*level += changes->allocated_bytes[row] - changes->freed_bytes[row];
			assert_int_equal(*level, changes->live_bytes[row]);
		}
		now->total = changes->total_live_bytes;
		if (!changes->is_continued && now->total > at_peak->total)
			*at_peak = *now;
	}
}

TEST(the_peak_is_exact_though_it_lies_between_flushes)
{
	struct kes_error err;
	for (uint64_t round = 0, seed = 1; round < 50; round++) {
		struct rig *rig = new_rig();
		struct kes_heap_block blocks[40] = { 0 };
		struct levels truth = { 0 }, true_peak = { 0 }, sent, sent_peak;
		for (uint32_t step = 0; step < 500; step++) {
			// The sites are numbered in the order in which they first come.
			const size_t at = step < SITES ? step : kes_test_random(&seed, KES_COUNT(blocks)),
				     site = at % SITES;
			const bool frees = blocks[at].site;
			if (frees)
				kes_ledger_release(&blocks[at]);
			else
				blocks[at] = allocate(rig, site, 1 + kes_test_random(&seed, 1000), false);
			truth.of_site[site + 1] += frees ? -blocks[at].bytes : blocks[at].bytes;
			truth.total += frees ? -blocks[at].bytes : blocks[at].bytes;
			true_peak = truth.total > true_peak.total ? truth : true_peak;
			if (!kes_test_random(&seed, 60))
				assert_ok(kes_ledger_send(rig->ledger, 0, &err));
		}
		assert_ok(kes_ledger_close_heap(rig->ledger, rig->heap, KES_HEAP_EXITED, 0, &err));
		replay(rig, &sent, &sent_peak);
		assert_memory_equal(&sent, &truth, sizeof(truth));
		assert_memory_equal(&sent_peak, &true_peak, sizeof(truth));
		for (size_t i = 0; i < KES_COUNT(blocks); i++)
			if (blocks[i].site)
				kes_ledger_release(&blocks[i]);
		free_rig(rig);
	}
}

static size_t count_state(const struct rig *rig, Kestrace__Packet__KindCase kind, uint32_t generation)
{
	size_t count = 0;
	for (size_t i = 0; i < rig->fake.state.count; i++)
		count += rig->fake.state.at[i].packet->kind_case == kind &&
			 rig->fake.state.at[i].label.generation == generation;
	return count;
}

TEST(a_live_site_is_sent_again_in_a_new_generation_with_code_that_has_gone)
{
	struct kes_error err;
	struct rig *rig = new_rig();
	struct kes_heap_block block = allocate(rig, 0, 100, false);
	assert_ok(kes_ledger_send(rig->ledger, 1, &err));
	assert_ok(kes_ledger_send(rig->ledger, 2, &err));
	assert_int_equal(rig->fake.data.count, 1);
	kes_processes_exec(&rig->tracker.processes, 9);
	rig->tracker.processes.label.generation++;
	assert_ok(kes_ledger_close_heap(rig->ledger, rig->heap, KES_HEAP_LEFT, 3, &err));
	assert_int_equal(count_state(rig, KESTRACE__PACKET__KIND_HEAP_SITES, 2), 1);
	assert_int_equal(count_state(rig, KESTRACE__PACKET__KIND_ADDRESS_SPACE, 2), 1);
	assert_int_equal(rig->fake.data.at[1].packet->heap_changes->live_bytes[0], 100);
	kes_ledger_release(&block);
	free_rig(rig);
}

TEST(an_exec_frees_every_block)
{
	struct kes_error err;
	struct rig *rig = new_rig();
	struct kes_heap_block block = allocate(rig, 0, 100, false);
	struct levels now, at_peak;
	assert_ok(kes_ledger_close_heap(rig->ledger, rig->heap, KES_HEAP_REPLACED, 3, &err));
	replay(rig, &now, &at_peak);
	assert_int_equal(now.of_site[1], 0);
	assert_int_equal(at_peak.of_site[1], 100);
	kes_ledger_release(&block);
	free_rig(rig);
}

TEST(any_part_of_a_mapping_can_be_unmapped)
{
	struct rig *rig = new_rig();
	struct kes_mapped_ranges ranges = { 0 };
	uint64_t seed = 2, pages = 0;
	for (size_t step = 0; step < 5000; step++) {
		const uint32_t start = kes_test_random(&seed, PAGES),
			       count = 1 + kes_test_random(&seed, KES_MIN(PAGES - start, 20U));
		const uint64_t bits = ((UINT64_C(1) << count) - 1) << start;
		const bool maps = kes_test_random(&seed, 2);
		assert_true(kes_mapped_ranges_remove(&ranges, start, start + count));
		if (maps)
			assert_true(kes_mapped_ranges_add(
				&ranges,
				(struct kes_mapped_range){ start, start + count,
							   allocate(rig, step % SITES, count, true) }));
		pages = maps ? pages | bits : pages & ~bits;
		assert_int_equal(kes_heap_totals(rig->heap).mapped_bytes, __builtin_popcountll(pages));
	}
	kes_mapped_ranges_free(&ranges);
	assert_int_equal(kes_heap_totals(rig->heap).mapped_bytes, 0);
	free_rig(rig);
}

TEST(a_mapping_whose_unmapping_was_lost_is_found_to_be_gone)
{
	struct rig *rig = new_rig();
	struct kes_mapped_ranges ranges = { 0 };
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *mapped = mmap(NULL, 5 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const uintptr_t start = (uintptr_t)mapped;
	assert_true(kes_mapped_ranges_add(
		&ranges,
		(struct kes_mapped_range){ start, start + 5 * page, allocate(rig, 0, 5 * page, true) }));
	munmap(mapped + page, page);
	assert_true(kes_mapped_ranges_check(&ranges, (uint32_t)getpid()));
	assert_int_equal(kes_heap_totals(rig->heap).mapped_bytes, 4 * page);
	munmap(mapped, 5 * page);
	kes_mapped_ranges_free(&ranges);
	free_rig(rig);
}

/* In millionths, from a calculator: 1 - exp(-size / 32768). */
TEST(a_blocks_chance_follows_from_its_size)
{
	static const uint32_t chances[][2] = {
		{ 1, 31 }, { 1000, 30057 }, { 32768, 632121 }, { 100000, 952724 }, { 1 << 20, 1000000 }
	};
	for (size_t i = 0; i < KES_COUNT(chances); i++)
		assert_int_equal((uint32_t)(1e6 * kes_sampling_chance(chances[i][0], 32768) + 0.5),
				 chances[i][1]);
}

static bool is_alive(uint32_t writer)
{
	return writer == UINT32_MAX;
}

/* Mostly small numbers, so that many slots and frees look sound. */
static void garble(const struct kes_ring_file *file, uint64_t *seed)
{
	struct kes_hook_ring *ring = file->ring;
	const uint32_t count = kes_test_random(seed, 300);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t words[sizeof(ring->slots[0]) / 4];
		for (size_t j = 0; j < KES_COUNT(words); j++)
			words[j] = kes_test_random(seed, 8) ? kes_test_random(seed, 6)
							    : 2 * kes_test_random(seed, UINT32_MAX);
		struct kes_hook_slot *slot =
			memcpy(&ring->slots[((ring->head >> 16) + i) % KES_HOOK_SLOTS], words, sizeof(words));
		slot->call = (uint8_t)kes_test_random(seed, 7);
		slot->data_offset &= ~7U;
		file->frees[kes_test_random(seed, KES_HOOK_SLOTS)] =
			(struct kes_hook_free){ kes_test_random(seed, 2100), words[1] };
	}
	ring->head += kes_test_random(seed, 50) ? count << 16 : 0;
	ring->last_free = kes_test_random(seed, 2100);
}

TEST(a_garbled_ring_does_the_worker_no_harm)
{
	struct kes_error err;
	struct rig *rig = new_rig();
	struct kes_ring_files files;
	struct kes_ring_reader *reader;
	struct kes_mapped_ranges ranges = { 0 };
	KES_AUTO(fd) int fd = memfd_create("ring", MFD_CLOEXEC);
	assert_true(kes_unwinder_init(&rig->tracker.unwinder, &rig->tracker.processes.files));
	assert_ok(
		kes_ring_files_open(&files, (struct kes_ring_sizes){ 4096, 32, 256 }, CLOCK_MONOTONIC, &err));
	assert_ok(kes_ring_reader_open(&files, fd, 7, &reader, &err));
	uint64_t seed = 3, calls = 0, lost = 0;
	for (size_t round = 0; round < 200; round++) {
		garble(kes_ring_reader_file(reader), &seed);
		for (const struct kes_ring_call *call; (call = kes_ring_reader_peek(reader)); calls++) {
			struct kes_heap_block block = { 0 };
			assert_ok(kes_hook_call_count(
				(struct kes_hooked_heap){ rig->ledger, rig->heap, &ranges, 4096 }, call,
				&block, &err));
			// The host would refuse the whole packet.
			assert_true(block.bytes < UINT64_C(1) << 56);
			kes_ring_reader_finish(reader, block);
		}
		lost += kes_ring_reader_tidy(reader, 1, is_alive).calls;
	}
	assert_true(calls > 1000 && lost > 100);
	kes_mapped_ranges_free(&ranges);
	kes_ring_reader_free(reader);
	kes_ring_files_close(&files);
	kes_unwinder_free(&rig->tracker.unwinder);
	free_rig(rig);
}

RUN_TESTS(T(the_peak_is_exact_though_it_lies_between_flushes),
	  T(a_live_site_is_sent_again_in_a_new_generation_with_code_that_has_gone),
	  T(an_exec_frees_every_block), T(any_part_of_a_mapping_can_be_unmapped),
	  T(a_mapping_whose_unmapping_was_lost_is_found_to_be_gone), T(a_blocks_chance_follows_from_its_size),
	  T(a_garbled_ring_does_the_worker_no_harm))
