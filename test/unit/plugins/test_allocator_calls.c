/* The pairing of an allocator's entries and returns, against a ledger that only adds up. */
#include "heap/uprobes/calls.h"
#include "support/unit.h"

enum {
	SP = 0x7000,
	A = 0x1000,
	B = 0x2000,
};

static struct totals {
	uint64_t allocations, allocated, live, lost_calls, lost_bytes;
} totals;

int kes_ledger_allocate(struct kes_ledger *ledger, struct kes_heap *heap, const struct kes_heap_call *call,
			struct kes_heap_block *out, struct kes_error *err)
{
	(void)ledger, (void)heap, (void)err;
	assert_true(call->chance == 1);
	*out = (struct kes_heap_block){ .bytes = call->size };
	totals.allocations++;
	totals.allocated += call->size;
	totals.live += call->size;
	return 0;
}

void kes_ledger_release(struct kes_heap_block *block)
{
	assert_true(block->bytes <= totals.live);
	totals.live -= block->bytes;
}

void kes_heap_note_loss(struct kes_heap *heap, uint64_t calls, uint64_t bytes)
{
	(void)heap;
	totals.lost_calls += calls;
	totals.lost_bytes += bytes;
}

static struct kes_allocator_calls calls;
static uint64_t stack[4];

/* Each kind of call has a function of its own, unless the hit names one. */
static void enter_with(enum kes_allocator_call call, struct kes_allocator_hit hit)
{
	struct kes_error err;
	hit.function = hit.function ? hit.function : call;
	assert_ok(kes_allocator_calls_enter(&calls, &hit, call, &err));
}

#define enter(thread, sp, call, ...)                                                                         \
	enter_with(KES_CALL_##call, (struct kes_allocator_hit){ thread, 0, sp, { __VA_ARGS__ } })

static void leave_by(enum kes_site_role role, uint32_t thread, uint64_t sp, uint64_t result)
{
	struct kes_error err;
	struct kes_registers registers = { .arch = kes_arch_of_uname(kes_str_of("aarch64")) };
	registers.at[registers.arch->frames.stack_pointer] = sp;
	const struct kes_heap_call state = { .registers = &registers,
					     .stack = { (const char *)stack, sizeof(stack) } };
	assert_ok(kes_allocator_calls_return(&calls, &(struct kes_allocator_hit){ thread, 0, sp, { result } },
					     role, state, &err));
}

static void leave(uint32_t thread, uint64_t sp, uint64_t result)
{
	leave_by(KES_SITE_RETURN, thread, sp, result);
}

static void allocate(uint32_t thread, uint64_t size, uint64_t address)
{
	enter(thread, SP, MALLOC, size);
	leave(thread, SP, address);
}

/* It also shows that freeing the calls releases every block. */
static void end_with(struct totals wanted)
{
	const struct totals got = totals;
	kes_allocator_calls_free(&calls);
	const uint64_t left = totals.live;
	totals = (struct totals){ 0 };
	assert_int_equal(got.allocations, wanted.allocations);
	assert_int_equal(got.allocated, wanted.allocated);
	assert_int_equal(got.live, wanted.live);
	assert_int_equal(got.lost_calls, wanted.lost_calls);
	assert_int_equal(got.lost_bytes, wanted.lost_bytes);
	assert_int_equal(left, 0);
}

#define END(...) end_with((struct totals){ __VA_ARGS__ })

TEST(threads_pair_their_own_calls)
{
	enter(1, SP, CALLOC, 3, 10);
	enter(2, SP, MEMALIGN, 64, 200);
	leave(1, SP, A);
	leave(2, SP, B);
	enter(1, SP, FREE, B);
	enter(1, SP, FREE, 0);
	enter(1, SP, FREE, 0x9999);
	END(.allocations = 2, .allocated = 230, .live = 30);
}

TEST(a_nested_call_and_a_tail_call_count_once)
{
	enter(1, SP, MEMALIGN, 64, 100);
	enter(1, SP - 32, MALLOC, 148);
	leave(1, SP - 32, A);
	leave(1, SP, A + 48);
	enter(1, SP, REALLOC, 0, 7);
	enter(1, SP, MALLOC, 7);
	leave(1, SP, B);
	leave(1, SP, B);
	enter(1, SP, FREE, A + 48);
	END(.allocations = 2, .allocated = 107, .live = 7);
}

TEST(a_call_that_began_before_the_probes_or_fails_is_not_counted)
{
	leave(1, SP, A);
	allocate(1, 1000, 0);
	END(0);
}

TEST(another_thread_may_get_the_old_block_before_realloc_returns)
{
	allocate(1, 10, A);
	enter(1, SP, REALLOC, A, 500);
	enter(1, SP - 16, FREE, A);
	allocate(2, 3, A);
	leave(1, SP, B);
	END(.allocations = 3, .allocated = 513, .live = 503);
}

TEST(realloc_keeps_its_block_when_it_fails_and_frees_it_for_size_0)
{
	allocate(1, 10, A);
	allocate(1, 200, B);
	enter(1, SP, REALLOCARRAY, A, UINT64_C(1) << 32, UINT64_C(1) << 32);
	leave(1, SP, 0);
	enter(1, SP, REALLOC, B, 0);
	leave(1, SP, 0);
	assert_int_equal(totals.live, 10);
	enter(1, SP, FREE, A);
	END(.allocations = 2, .allocated = 210);
}

TEST(posix_memalign_has_its_block_from_the_stack_or_from_its_callee_or_is_lost)
{
	stack[3] = A;
	enter(1, SP, POSIX_MEMALIGN, SP + 24, 64, 1);
	leave(1, SP, UINT64_C(1) << 32);  // the result is an int
	enter(1, SP, POSIX_MEMALIGN, SP + 32, 64, 20);
	leave(1, SP - 48, B);
	leave(1, SP, 0);
	enter(1, SP, POSIX_MEMALIGN, SP - 8, 64, 300);
	leave(1, SP, 0);
	enter(1, SP, POSIX_MEMALIGN, SP + 24, 3, 4000);
	leave(1, SP, EINVAL);
	assert_int_equal(totals.live, 21);
	enter(1, SP, FREE, A);
	enter(1, SP, FREE, B);
	END(.allocations = 2, .allocated = 21, .lost_calls = 1, .lost_bytes = 300);
}

TEST(operator_new_counts_unless_malloc_or_another_new_has)
{
	enter(1, SP, NEW, 1);
	leave_by(KES_SITE_RETURN_INSTRUCTION, 1, SP, A);
	enter(1, SP, NEW, 20);
	enter(1, SP - 16, MALLOC, 20);
	leave(1, SP - 16, B);
	leave_by(KES_SITE_RETURN_INSTRUCTION, 1, SP, B);
	enter(1, SP, NEW, 300);
	enter_with(KES_CALL_NEW, (struct kes_allocator_hit){ 1, 0x500, SP - 16, { 300 } });
	leave_by(KES_SITE_RETURN_INSTRUCTION, 1, SP - 16, B + 64);
	leave_by(KES_SITE_RETURN_INSTRUCTION, 1, SP, B + 64);
	END(.allocations = 3, .allocated = 321, .live = 321);
}

TEST(operator_new_that_returns_unseen_is_lost)
{
	for (int i = 0; i < 3; i++)
		enter(1, SP, NEW, 8);
	leave_by(KES_SITE_RETURN_INSTRUCTION, 1, SP, A);
	END(.allocations = 1, .allocated = 8, .live = 8, .lost_calls = 2, .lost_bytes = 16);
}

TEST(a_call_that_never_returns_is_lost_with_those_that_it_hid)
{
	enter(1, SP - 64, MALLOC, 5);
	enter(1, SP - 128, MALLOC, 60);
	leave(1, SP - 128, B);
	allocate(1, 700, A);
	END(.allocations = 1, .allocated = 700, .live = 700, .lost_calls = 2, .lost_bytes = 5);
}

TEST(no_call_is_paired_across_a_loss_and_a_reused_address_was_freed)
{
	allocate(1, 10, A);
	enter(1, SP, MALLOC, 5000);
	kes_allocator_calls_lose(&calls, 4);
	leave(1, SP, B);
	allocate(1, 3, A);
	END(.allocations = 2, .allocated = 13, .live = 3, .lost_calls = 5);
}

RUN_TESTS(T(threads_pair_their_own_calls), T(a_nested_call_and_a_tail_call_count_once),
	  T(a_call_that_began_before_the_probes_or_fails_is_not_counted),
	  T(another_thread_may_get_the_old_block_before_realloc_returns),
	  T(realloc_keeps_its_block_when_it_fails_and_frees_it_for_size_0),
	  T(posix_memalign_has_its_block_from_the_stack_or_from_its_callee_or_is_lost),
	  T(operator_new_counts_unless_malloc_or_another_new_has),
	  T(operator_new_that_returns_unseen_is_lost),
	  T(a_call_that_never_returns_is_lost_with_those_that_it_hid),
	  T(no_call_is_paired_across_a_loss_and_a_reused_address_was_freed))
