/*
 * The real hook, in a second run of this program, against the real reader of its ring. No kernel is traced,
 * so the stacks are left out. Threads here run truly in parallel, which they seldom do on a board.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "../plugins/fake_host.h"
#include "base/clock.h"
#include "heap/hook_file.h"
#include "heap/ring/control_page.h"
#include "heap/ring/hook_calls.h"
#include "support/unit.h"

enum {
	THREADS = 4,
	KEPT_EVERY = 5,
};

static size_t size_of(size_t step)
{
	return step % 1000 ? 1 + step * 37 % 900 : 70000;
}

static void *volatile last;

/* AddressSanitizer would object to the blocks that are kept, so the program leaves by _exit(). */
static void *allocate(void *steps)
{
	for (size_t step = 0; step < (size_t)steps; step++) {
		void *block = last = malloc(size_of(step));
		if (step % KEPT_EVERY != 1)
			free(block);
	}
	return NULL;
}

static void run_workload(size_t steps)
{
	pthread_t threads[THREADS];
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, allocate, (void *)steps);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	_exit(0);
}

struct totals {
	uint64_t allocated, live;
};

static struct totals truth_of(size_t steps)
{
	struct totals truth = { 0 };
	for (size_t step = 0; step < steps; step++) {
		truth.allocated += THREADS * size_of(step);
		truth.live += step % KEPT_EVERY == 1 ? THREADS * size_of(step) : 0;
	}
	return truth;
}

struct rig {
	struct kes_fake_host fake;
	struct kes_tracker tracker;
	struct kes_ring_files files;
	struct kes_ring_reader *reader;
	struct kes_mapped_ranges ranges;
	struct kes_hooked_heap target;
	int fd;
	uint64_t allocated, calls, thinned;
};

static struct rig *new_rig(uint32_t interval_bytes)
{
	struct kes_error err;
	struct rig *rig = calloc(1, sizeof(*rig));
	rig->fake = kes_fake_host();
	rig->fake.is_held_back = true;
	rig->tracker.host = rig->tracker.batch.host = &rig->fake.host;
	assert_ok(kes_ring_files_open(&rig->files, (struct kes_ring_sizes){ interval_bytes, 32, 1024 },
				      CLOCK_MONOTONIC, &err));
	rig->fd = memfd_create("ring", MFD_CLOEXEC);
	assert_ok(kes_ring_reader_open(&rig->files, rig->fd, 7, &rig->reader, &err));
	rig->target =
		(struct kes_hooked_heap){ kes_ledger_new(&rig->tracker), NULL, &rig->ranges, interval_bytes };
	rig->target.heap = kes_ledger_open_heap(rig->target.ledger, (struct kes_heap_origin){ 0 });
	return rig;
}

static void free_rig(struct rig *rig)
{
	kes_mapped_ranges_free(&rig->ranges);
	kes_ring_reader_free(rig->reader);
	kes_ledger_free(rig->target.ledger);
	kes_ring_files_close(&rig->files);
	kes_auto_fake_host(&rig->fake);
	close(rig->fd);
	free(rig);
}

/* The program says that its hook has started by stopping itself. */
static pid_t start_workload(const struct rig *rig, const char *steps)
{
	char variable[100];
	snprintf(variable, sizeof(variable), KES_HOOK_VARIABLE "=/proc/%d/fd/%d /memfd:ring (deleted)",
		 getpid(), rig->fd);
	const pid_t pid = fork();
	if (!pid) {
		execle("/proc/self/exe", "workload", steps, NULL,
		       (char *[]){ variable, "LD_PRELOAD=" HOOK_PATH, "ASAN_OPTIONS=verify_asan_link_order=0",
				   NULL });
		_exit(1);
	}
	assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
	return pid;
}

static void read_calls(struct rig *rig, size_t most)
{
	struct kes_error err;
	for (const struct kes_ring_call *call; most-- && (call = kes_ring_reader_peek(rig->reader));) {
		struct kes_heap_block block = { 0 };
		assert_ok(kes_hook_call_count(rig->target, call, &block, &err));
		rig->allocated += block.bytes;
		rig->thinned += call->slot.thinning > 0;
		rig->calls++;
		kes_ring_reader_finish(rig->reader, block);
	}
	kes_ring_reader_pause(rig->reader);
}

static struct totals totals_of(const struct rig *rig)
{
	return (struct totals){ rig->allocated, kes_heap_totals(rig->target.heap).block_bytes };
}

/* Returns what came after the program's start. */
static struct totals measure(struct rig *rig, const char *steps)
{
	const pid_t pid = start_workload(rig, steps);
	read_calls(rig, SIZE_MAX);
	const struct totals before = totals_of(rig);
	int status;
	kill(pid, SIGCONT);
	while (!waitpid(pid, &status, WNOHANG))
		read_calls(rig, SIZE_MAX);
	assert_int_equal(status, 0);
	read_calls(rig, SIZE_MAX);
	return (struct totals){ totals_of(rig).allocated - before.allocated,
				totals_of(rig).live - before.live };
}

TEST(every_call_of_parallel_threads_is_counted_once)
{
	struct rig *rig = new_rig(1);
	// The C library allocates a little for each thread.
	const struct totals idle = measure(rig, "0"), busy = measure(rig, "30000");
	assert_int_equal(busy.allocated - idle.allocated, truth_of(30000).allocated);
	assert_int_equal(busy.live - idle.live, truth_of(30000).live);
	assert_int_equal(kes_ring_reader_tidy(rig->reader, 1, kes_hook_writer_is_alive).calls, 0);
	free_rig(rig);
}

/* A run has about 250 samples, so the ring cannot fill. */
TEST(samples_add_up_to_the_truth)
{
	struct totals sum = { 0 };
	struct rig *rig = new_rig(32 << 10);
	const uint64_t runs = 100;
	for (uint64_t i = 0; i < runs; i++) {
		const struct totals run = measure(rig, "4000");
		sum = (struct totals){ sum.allocated + run.allocated, sum.live + run.live };
	}
	// The standard deviations of these sums are 0.6% and 1.5%.
	assert_in_range(1000 * sum.allocated / (runs * truth_of(4000).allocated), 967, 1033);
	assert_in_range(1000 * sum.live / (runs * truth_of(4000).live), 920, 1080);
	free_rig(rig);
}

/* The worker asks for an eighth of the samples, as it does when they come too fast. */
TEST(thinned_samples_are_weighed_up)
{
	struct rig *rig = new_rig(4 << 10);
	uint64_t allocated = 0;
	const uint64_t runs = 100;
	for (uint64_t i = 0; i < runs; i++) {
		const pid_t pid = start_workload(rig, "4000");
		read_calls(rig, SIZE_MAX);
		allocated -= rig->allocated;
		kes_ring_reader_file(rig->reader)->ring->thinning = 3;
		kill(pid, SIGCONT);
		waitpid(pid, NULL, 0);
		read_calls(rig, SIZE_MAX);
		allocated += rig->allocated;
	}
	assert_true(rig->thinned > rig->calls / 2);
	assert_in_range(1000 * allocated / (runs * truth_of(4000).allocated), 967, 1033);
	free_rig(rig);
}

TEST(a_program_ends_though_nobody_reads_and_no_free_is_lost)
{
	struct rig *rig = new_rig(64);
	const pid_t pid = start_workload(rig, "-100000");
	read_calls(rig, SIZE_MAX);
	const uint64_t live_before = totals_of(rig).live;
	int status;
	kill(pid, SIGCONT);
	waitpid(pid, &status, 0);
	assert_int_equal(status, 0);
	read_calls(rig, SIZE_MAX);
	assert_true(rig->thinned > 0);
	assert_int_equal(totals_of(rig).live, live_before);
	free_rig(rig);
}

TEST(a_waiting_program_goes_on_when_its_worker_is_killed)
{
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	const pid_t worker = fork();
	if (!worker) {
		struct rig *rig = new_rig(1);
		kill(start_workload(rig, "30000"), SIGCONT);
		while (!__atomic_load_n(&kes_ring_reader_file(rig->reader)->ring->has_waiters,
					__ATOMIC_SEQ_CST))
			kes_sleep_ms(1);
		raise(SIGKILL);
	}
	close(ends[1]);
	int status;
	waitpid(worker, &status, 0);
	assert_int_equal(status, SIGKILL);
	// The program has the pipe's last writing end.
	assert_int_equal(read(ends[0], &status, 1), 0);
}

static bool is_never_alive(uint32_t writer __attribute__((unused)))
{
	return false;
}

TEST(writers_that_are_killed_do_not_block_the_ring)
{
	struct rig *rig = new_rig(1);
	for (size_t i = 0; i < 30; i++) {
		const pid_t pid = start_workload(rig, "1000000");
		kill(pid, SIGCONT);
		for (const uint64_t enough = rig->calls + 100; rig->calls < enough;)
			read_calls(rig, 100);
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		for (size_t flush = 0; flush < 2; flush++) {
			read_calls(rig, SIZE_MAX);
			kes_ring_reader_tidy(rig->reader, 1, is_never_alive);
		}
		const struct kes_hook_ring *ring = kes_ring_reader_file(rig->reader)->ring;
		assert_int_equal(ring->head, ring->tail_slot << 16 | ring->tail_data);
	}
	free_rig(rig);
}

static bool is_always_alive(uint32_t writer __attribute__((unused)))
{
	return true;
}

TEST(a_writer_that_has_stopped_within_its_slot_is_reported_once)
{
	struct rig *rig = new_rig(1);
	struct kes_hook_ring *ring = kes_ring_reader_file(rig->reader)->ring;
	ring->head = 1 << 16;
	ring->slots[0].state = kes_slot_state(KES_SLOT_CLAIMED, 77);
	read_calls(rig, SIZE_MAX);
	assert_int_equal(kes_ring_reader_tidy(rig->reader, 1, is_always_alive).stalled_pid, 0);
	// It holds nobody up until others write.
	assert_int_equal(kes_ring_reader_tidy(rig->reader, 9000, is_always_alive).stalled_pid, 0);
	measure(rig, "-100");
	assert_int_equal(kes_ring_reader_tidy(rig->reader, 9001, is_always_alive).stalled_pid, 77);
	assert_int_equal(kes_ring_reader_tidy(rig->reader, 9002, is_always_alive).stalled_pid, 0);
	free_rig(rig);
}

/* A forked child shares the ring, and may have a wild pointer, or fewer privileges than its parent. */
TEST(wrong_sizes_and_numbers_in_the_ring_do_not_harm_the_program)
{
	for (size_t damage = 0; damage < 3; damage++) {
		struct rig *rig = new_rig(64);
		struct kes_hook_ring *ring = kes_ring_reader_file(rig->reader)->ring;
		const pid_t pid = start_workload(rig, "-100");
		if (damage == 0)
			ring->data_shift = 31;
		ring->block_count = damage == 1 ? UINT32_MAX : ring->block_count;
		// The last of these is in the mapping, but past the file's end.
		for (size_t i = 0; damage && i < KES_HOOK_SLOTS; i++)
			ring->slots[i].block = ring->block_count - 1;
		int status;
		kill(pid, SIGCONT);
		waitpid(pid, &status, 0);
		assert_int_equal(status, 0);
		free_rig(rig);
	}
}

enum {
	PART_BYTES = 1 << 20,
};

static void allocate_once(void)
{
	free(last = malloc(100));
}

/* The coroutine's stack is the first of three parts, and the thread's own is the last. */
static void *run_coroutine_twice(void *parts)
{
	for (size_t turn = 0; turn < 2; turn++) {
		ucontext_t own, coroutine;
		getcontext(&coroutine);
		coroutine.uc_stack = (stack_t){ .ss_sp = parts, .ss_size = PART_BYTES };
		coroutine.uc_link = &own;
		makecontext(&coroutine, allocate_once, 0);
		swapcontext(&own, &coroutine);
		mprotect((char *)parts + PART_BYTES, PART_BYTES, PROT_NONE);
	}
	_exit(0);
}

static void run_on_provided_stack(void)
{
	char *parts = mmap(NULL, (size_t)3 * PART_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, parts + (size_t)2 * PART_BYTES, PART_BYTES);
	if (pthread_create(&thread, &attributes, run_coroutine_twice, parts) == 0)
		pthread_join(thread, NULL);
	_exit(1);
}

TEST(a_coroutine_below_a_stack_with_no_guard_is_not_read_past_its_end)
{
	struct rig *rig = new_rig(1);
	assert_true(measure(rig, "coroutine").allocated >= 200);
	free_rig(rig);
}

TEST(a_hook_that_any_user_could_have_installed_is_not_used)
{
	char top[] = "/tmp/kestrace-hook-test-XXXXXX", folders[3][64], program[80], hook[96];
	assert_non_null(mkdtemp(top));
	static const char *const names[] = { "bin", "lib", "lib/kestrace" };
	for (size_t i = 0; i < KES_COUNT(names); i++) {
		snprintf(folders[i], sizeof(folders[i]), "%s/%s", top, names[i]);
		assert_int_equal(mkdir(folders[i], 0755), 0);
	}
	snprintf(program, sizeof(program), "%s/bin/kestraced", top);
	snprintf(hook, sizeof(hook), "%s/lib/kestrace/" KES_HOOK_FILE_NAME, top);
	assert_true(mknod(program, S_IFREG | 0755, 0) == 0 && mknod(hook, S_IFREG | 0755, 0) == 0);
	KES_AUTO(buf) struct kes_buf path = { 0 };
	assert_true(kes_hook_file_find_installed(program, &path));
	path.size = 0;
	chmod(folders[1], 0777);
	assert_false(kes_hook_file_find_installed(program, &path));
	chmod(folders[1], 0755);
	// Only root can give a folder away.
	if (chown(folders[1], getuid() + 1, (gid_t)-1) == 0)
		assert_false(kes_hook_file_find_installed(program, &path));
	assert_true(!unlink(hook) && !unlink(program) && !rmdir(folders[2]) && !rmdir(folders[1]) &&
		    !rmdir(folders[0]) && !rmdir(top));
}

static void free_everything(size_t steps)
{
	for (size_t step = 0; step < steps; step++)
		free(last = malloc(size_of(step)));
	_exit(0);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		const long steps = strtol(argv[1], NULL, 10);
		raise(SIGSTOP);
		if (strcmp(argv[1], "coroutine") == 0)
			run_on_provided_stack();
		(steps < 0 ? free_everything : run_workload)((size_t)labs(steps));
	}
	const struct CMUnitTest tests[] = {
		T(every_call_of_parallel_threads_is_counted_once),
		T(samples_add_up_to_the_truth),
		T(thinned_samples_are_weighed_up),
		T(a_program_ends_though_nobody_reads_and_no_free_is_lost),
		T(a_waiting_program_goes_on_when_its_worker_is_killed),
		T(writers_that_are_killed_do_not_block_the_ring),
		T(a_writer_that_has_stopped_within_its_slot_is_reported_once),
		T(wrong_sizes_and_numbers_in_the_ring_do_not_harm_the_program),
		T(a_coroutine_below_a_stack_with_no_guard_is_not_read_past_its_end),
		T(a_hook_that_any_user_could_have_installed_is_not_used)
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
