/* The parts of a process's RSS, from a made-up folder of /proc and from real processes; and the slab caches.
 */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "fake_host.h"
#include "heap/memory/budget.h"
#include "heap/memory/reading.h"
#include "heap/memory/slabs.h"
#include "heap/memory/watch.h"
#include "support/unit.h"

/* Addresses and sizes are in pages. */
#define PAGES(count) ((uint64_t)(count) * (uint64_t)sysconf(_SC_PAGESIZE))
#define RANGES(first, last)                                                                                  \
	{                                                                                                    \
		&(struct kes_memory_range){ PAGES(first), PAGES(last) }, 1                                   \
	}

struct folder {
	char path[32];
	int fd;
	struct kes_memory_process process;
	struct kes_thread_stacks stacks;
	struct kes_buf smaps;
};

static struct folder make_folder(void)
{
	struct folder folder = { .path = "/tmp/kes-memory-XXXXXX" };
	assert_non_null(mkdtemp(folder.path));
	folder.fd = open(folder.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder;
}

static void kes_auto_folder(struct folder *folder)
{
	static const char *const names[] = { "smaps", "pagemap", "mem", "statm", "status" };
	for (size_t i = 0; i < KES_COUNT(names); i++)
		unlinkat(folder->fd, names[i], 0);
	kes_close(&folder->fd);
	rmdir(folder->path);
	kes_thread_stacks_free(&folder->stacks);
	kes_buf_free(&folder->smaps);
}

static void write_at(const struct folder *folder, const char *name, uint64_t offset, const void *bytes,
		     size_t size)
{
	KES_AUTO(fd) int fd = openat(folder->fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_int_equal(pwrite(fd, bytes, size, (off_t)offset), size);
}

/* @rest is the line after its addresses. */
static void add_mapping(struct folder *folder, uint32_t first, uint32_t end, const char *rest,
			uint32_t resident, uint32_t anonymous)
{
	kes_buf_printf(&folder->smaps,
		       "%" PRIx64 "-%" PRIx64 " %s\nRss: %" PRIu64 " kB\nAnonymous: %" PRIu64
		       " kB\nAnonHugePages: 0 kB\nSwap: 0 kB\nSwapPss: 4 kB\nVmFlags: rd wr\n",
		       PAGES(first), PAGES(end), rest, PAGES(resident) / 1024, PAGES(anonymous) / 1024);
}

static void add_anonymous(struct folder *folder, uint32_t first, uint32_t end, uint32_t resident)
{
	add_mapping(folder, first, end, "rw-p 0 00:00 0", resident, resident);
}

static void set_present(const struct folder *folder, uint32_t first, uint32_t end)
{
	const uint64_t present = UINT64_C(1) << 63, absent = 0;
	for (uint32_t page = first; page < end; page++)
		write_at(folder, "pagemap", page * sizeof(present), &present, sizeof(present));
	write_at(folder, "pagemap", 4096 * sizeof(absent), &absent, sizeof(absent));
}

static void set_heap(struct folder *folder, uint32_t live_pages, bool is_from_start)
{
	folder->process.has_heap = true;
	folder->process.heap = (struct kes_heap_totals){ .origin.is_from_start = is_from_start,
							 .block_bytes = PAGES(live_pages) };
}

/* @expected has the known parts that are not 0, in pages. */
static void assert_parts(struct folder *folder, const char *expected)
{
	if (folder->smaps.size)
		write_at(folder, "smaps", 0, folder->smaps.data, folder->smaps.size);
	struct kes_tmpfs_devices tmpfs = { 0 };
	assert_true(kes_tmpfs_devices_parse(
		kes_str_of(
			"1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:21 / /run rw shared:5 - tmpfs tmpfs rw\n"),
		&tmpfs));
	struct kes_regions regions;
	assert_int_equal(kes_regions_read(&(struct kes_regions_job){ folder->fd, 1, &folder->process, &tmpfs,
								     &folder->stacks },
					  &regions),
			 0);
	KES_VEC_FREE(&tmpfs.numbers);
	const struct kes_memory_reading reading = kes_memory_reading_of(&regions, &folder->process);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	for (enum kes_memory_part part = 0; part < KES_MEMORY_PARTS; part++)
		if (reading.bytes[part])
			kes_buf_printf(&text, "%s%s %g", text.size ? " " : "", kes_memory_part_name(part),
				       (double)reading.bytes[part] / (double)PAGES(1));
	assert_string_equal(kes_buf_text(&text), expected);
}

TEST(each_kind_of_mapping_has_its_part)
{
	KES_AUTO(folder) struct folder folder = make_folder();
	add_mapping(&folder, 10, 20, "r-xp 0 00:15 5 /run/program", 7, 0);
	add_mapping(&folder, 20, 24, "rw-p a000 00:15 5 /run/program", 3, 2);
	add_mapping(&folder, 30, 90, "rw-p 0 00:00 0 [heap]", 50, 50);
	add_mapping(&folder, 100, 200, "rw-s 0 00:15 6 /run/shared", 100, 0);
	add_mapping(&folder, 200, 400, "rw-s 0 00:01 7 /dev/zero (deleted)", 200, 0);
	add_mapping(&folder, 400, 900, "rw-s 0 08:01 8 /data/file", 400, 0);
	add_mapping(&folder, 900, 910, "rw-s 0 00:01 9 /memfd:ring (deleted)", 9, 0);
	add_mapping(&folder, 910, 920, "r-xp 0 08:01 10 /lib/kestrace/libkestrace-heap.so", 4, 0);
	add_mapping(&folder, 990, 999, "rw-p 0 00:00 0 [stack]", 5, 5);
	folder.process.hook = (struct kes_memory_ranges)RANGES(900, 910);
	assert_parts(&folder, "stacks 5 other_anonymous 52 files 408 shared 300 hook 13 rss 778");
	set_heap(&folder, 20, true);
	assert_parts(&folder,
		     "live_heap 20 slack 30 stacks 5 other_anonymous 2 files 408 shared 300 hook 13 rss 778");
	set_heap(&folder, 20, false);
	assert_parts(
		&folder,
		"live_heap 20 older_heap 30 stacks 5 other_anonymous 2 files 408 shared 300 hook 13 rss 778");
}

TEST(a_joined_mapping_is_split_by_its_resident_pages_and_an_untouched_block_hides_no_slack)
{
	KES_AUTO(folder) struct folder folder = make_folder();
	add_anonymous(&folder, 100, 1200, 30 + 4 + 60);
	set_present(&folder, 100, 130);
	set_present(&folder, 200, 204);
	set_present(&folder, 1100, 1160);
	folder.process.mappings = (struct kes_memory_ranges)RANGES(100, 200);
	folder.process.large_blocks = (struct kes_memory_ranges)RANGES(200, 1100);
	set_heap(&folder, 900 + 10, true);
	assert_parts(&folder, "live_heap 14 slack 50 other_anonymous 30 live_not_resident 896 rss 94");
}

TEST(the_live_heap_is_no_larger_than_what_is_resident)
{
	KES_AUTO(folder) struct folder folder = make_folder();
	add_anonymous(&folder, 100, 200, 40);
	set_heap(&folder, 45, true);
	assert_parts(&folder, "live_heap 40 live_not_resident 5 rss 40");
}

TEST(a_librarys_bss_ends_where_its_headers_say)
{
	KES_AUTO(folder) struct folder folder = make_folder();
	const struct {
		Elf32_Ehdr header;
		Elf32_Phdr segment;
	} image = { { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS32,
				   __BYTE_ORDER == __BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB },
		      .e_phoff = sizeof(Elf32_Ehdr),
		      .e_phentsize = sizeof(Elf32_Phdr),
		      .e_phnum = 1 },
		    { .p_type = PT_LOAD, .p_memsz = (uint32_t)PAGES(15) - 8 } };
	write_at(&folder, "mem", PAGES(10), &image, sizeof(image));
	add_mapping(&folder, 10, 19, "r-xp 0 08:01 5 /lib/a.so", 0, 0);
	add_mapping(&folder, 19, 20, "rw-p 9000 08:01 5 /lib/a.so", 0, 0);
	// A .bss that is aligned to more than a page starts after a hole.
	add_anonymous(&folder, 21, 22, 1);
	add_anonymous(&folder, 22, 100, 78);
	set_present(&folder, 20, 100);
	set_heap(&folder, 0, true);
	assert_parts(&folder, "slack 75 other_anonymous 4 rss 79");
}

TEST(a_guard_page_marks_a_stack_but_the_rest_of_an_arena_does_not)
{
	KES_AUTO(folder) struct folder folder = make_folder();
	add_mapping(&folder, 100, 101, "---p 0 00:00 0", 0, 0);
	add_anonymous(&folder, 101, 133, 2);
	add_anonymous(&folder, 256, 511, 255);
	add_mapping(&folder, 511, 512, "---p 0 00:00 0", 0, 0);
	add_anonymous(&folder, 512, 520, 8);
	set_heap(&folder, 0, true);
	assert_parts(&folder, "slack 263 stacks 2 rss 265");
}

TEST(without_smaps_the_kernels_totals_are_used)
{
	KES_AUTO(folder) struct folder folder = make_folder();
	static const char sizes[] = "900 100 30 1 0 50 0\n";
	char status[64];
	snprintf(status, sizeof(status), "Name:\tRssShmem: 1\nRssShmem:\t %" PRIu64 " kB\n",
		 PAGES(10) / 1024);
	write_at(&folder, "statm", 0, sizes, strlen(sizes));
	write_at(&folder, "status", 0, status, strlen(status));
	set_heap(&folder, 25, true);
	assert_parts(&folder, "live_heap 25 other_anonymous 45 files 20 shared 10 rss 100");
}

static void *wait_twice(void *barrier)
{
	pthread_barrier_wait(barrier);
	pthread_barrier_wait(barrier);
	return NULL;
}

TEST(a_threads_stack_is_told_from_the_memory_above_it)
{
	const size_t stack_bytes = 1 << 20, all_bytes = 3 * stack_bytes;
	char *start = mmap(NULL, all_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_barrier_t barrier;
	pthread_t thread;
	assert_true(start != MAP_FAILED && !pthread_attr_init(&attributes) &&
		    !pthread_barrier_init(&barrier, NULL, 2) &&
		    !pthread_attr_setstack(&attributes, start, stack_bytes));
	assert_int_equal(pthread_create(&thread, &attributes, wait_twice, &barrier), 0);
	pthread_barrier_wait(&barrier);
	KES_AUTO(fd) int folder = open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct kes_thread_stacks stacks = { 0 };
	assert_true(kes_thread_stacks_update(&stacks, folder, (uint32_t)getpid()));
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	const struct kes_memory_range mapping = { (uintptr_t)start, (uintptr_t)start + all_bytes };
	assert_in_range(kes_thread_stacks_size_in(&stacks, mapping, PAGES(1), false), stack_bytes - PAGES(1),
			stack_bytes + PAGES(1));
	assert_int_equal(kes_thread_stacks_size_in(&stacks, mapping, 0, false), 0);
	kes_thread_stacks_free(&stacks);
	pthread_attr_destroy(&attributes);
	munmap(start, all_bytes);
}

static void assert_slabs(struct kes_slabs *slabs, const char *lines, bool writes_all, const char *expected)
{
	struct kes_error err;
	KES_AUTO(fake_host) struct kes_fake_host fake = kes_fake_host();
	assert_ok(kes_slabs_write(slabs, kes_str_of(lines), writes_all, &fake.host, &err));
	assert_string_equal(kes_buf_text(&fake.counters), expected);
}

#define CACHE(name, pages, slabs) name " 1 2 64 8 " #pages " : tunables 0 0 0 : slabdata 1 " #slabs " 0\n"

TEST(only_the_slab_caches_that_changed_are_written)
{
	struct kes_slabs slabs = { .page_bytes = 1000 };
	assert_slabs(&slabs,
		     "slabinfo - version: 2.1\n# name <active_objs> : slabdata <active_slabs> "
		     "<num_slabs>\ncut 1 2\n" CACHE("a", 2, 3) CACHE("b", 1, 1) CACHE("b", 1, 1)
			     CACHE("empty", 1, 0),
		     false, "slab/a 6000 B\nslab/b 2000 B\n");
	assert_slabs(&slabs, CACHE("a", 2, 3) CACHE("new", 4, 1), false,
		     "slab/new 0 B\nslab/b 0 B\nslab/new 4000 B\n");
	assert_slabs(&slabs, CACHE("a", 2, 3) CACHE("new", 4, 1), false, "");
	assert_slabs(&slabs, CACHE("a", 2, 3) CACHE("new", 4, 1), true, "slab/a 6000 B\nslab/new 4000 B\n");
	kes_slabs_free(&slabs);
}

TEST(work_keeps_to_its_share_after_the_first_second_and_one_burst)
{
	struct kes_budget budget = { 0 };
	const uint64_t start_ns = 1000 * KES_NS_PER_S, work_ns = 5 * KES_NS_PER_MS;
	uint64_t spent_ns = 0;
	for (uint64_t now_ns = start_ns; now_ns < start_ns + 65 * KES_NS_PER_S; spent_ns += work_ns) {
		kes_budget_spend(&budget, now_ns, work_ns);
		now_ns = KES_MAX(now_ns + work_ns, kes_budget_ready_ns(&budget));
	}
	assert_in_range(spent_ns, 3100 * KES_NS_PER_MS - work_ns, 3100 * KES_NS_PER_MS + work_ns);
}

static int describe_nothing(void *context, uint32_t pid, struct kes_memory_process *out,
			    struct kes_error *err)
{
	(void)context, (void)pid, (void)out, (void)err;
	return 0;
}

/* Reads after so many seconds, and gives the value of the RSS that was written, or "" for none. */
static const char *rss_after(struct kes_memory_watch *watch, struct kes_fake_host *fake, uint32_t seconds)
{
	struct kes_error err;
	fake->counters.size = 0;
	fake->now_ns += seconds * KES_NS_PER_S;
	assert_ok(kes_memory_watch_read(watch, &err));
	const char *found = strstr(kes_buf_text(&fake->counters), "/memory/rss ");
	return found ? found + strlen("/memory/rss ") : "";
}

TEST(a_process_is_written_when_it_is_new_again_for_a_ring_and_when_it_has_gone)
{
	KES_AUTO(fake_host) struct kes_fake_host fake = kes_fake_host();
	fake.now_ns = 100 * KES_NS_PER_S;
	const pid_t child = fork();
	if (!child)
		_exit(raise(SIGSTOP));
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	KES_AUTO(memory_watch)
	struct kes_memory_watch *watch = kes_memory_watch_new(&fake.host, describe_nothing, NULL);
	assert_true(watch && kes_memory_watch_follow(watch, (uint32_t)child));
	const uint64_t bytes = strtoull(rss_after(watch, &fake, 0), NULL, 10);
	assert_true(bytes > 0);
	assert_int_not_equal(strtoull(rss_after(watch, &fake, 5), NULL, 10), bytes);
	assert_in_range(rss_after(watch, &fake, 600)[0], '1', '9');
	kill(child, SIGKILL);
	assert_int_equal(waitid(P_PID, (id_t)child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
	assert_int_equal(rss_after(watch, &fake, 600)[0], '0');
	assert_string_equal(rss_after(watch, &fake, 600), "");
	waitpid(child, NULL, 0);
}

RUN_TESTS(T(each_kind_of_mapping_has_its_part),
	  T(a_joined_mapping_is_split_by_its_resident_pages_and_an_untouched_block_hides_no_slack),
	  T(the_live_heap_is_no_larger_than_what_is_resident), T(a_librarys_bss_ends_where_its_headers_say),
	  T(a_guard_page_marks_a_stack_but_the_rest_of_an_arena_does_not),
	  T(without_smaps_the_kernels_totals_are_used), T(a_threads_stack_is_told_from_the_memory_above_it),
	  T(only_the_slab_caches_that_changed_are_written),
	  T(work_keeps_to_its_share_after_the_first_second_and_one_burst),
	  T(a_process_is_written_when_it_is_new_again_for_a_ring_and_when_it_has_gone))
