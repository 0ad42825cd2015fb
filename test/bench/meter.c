/*
 * The meters and workloads of the benchmarks that run on a board.
 *
 *   meter busy                  prints the nanoseconds for which CPU 0 has been busy since the boot
 *   meter run COMMAND...        the same, for the time in which that runs
 *   meter memory COMMAND...     every 10 ms, prints the KiB of PSS that it and its children hold,
 *                               whether a workload of ours is running, and the anonymous part
 *   meter ping-pong ROUNDS      two processes pass a byte to and fro through pipes
 *   meter flood RATE            keeps every CPU busy, and makes up to RATE system calls a second in all.
 *                               Prints how many it made, and in how many nanoseconds
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"

enum {
	// The workload waits this long for its recorder to finish starting.
	SETTLE_MS = 1000,
	FLOOD_SETTLE_MS = 3000,
	FLOOD_MS = 3000,
	FLOOD_BATCH = 64,
};

static bool all_succeed(void)
{
	bool succeeded = true;
	for (int status; wait(&status) > 0;)
		succeeded &= status == 0;
	return succeeded;
}

static void start(char **command)
{
	if (fork() == 0) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(command[0], command);
		_exit(1);
	}
}

/* The time in which the first CPU has not been idle, or 0. */
static uint64_t busy_ns(void)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_str rest;
	uint64_t idle_ns;
	return kes_file_read("/proc/timer_list", 1 << 20, &text, &(struct kes_error){ 0 }) == 0 &&
			       kes_str_find(kes_buf_str(&text), ".idle_sleeptime :", &rest) &&
			       kes_str_to_u64(kes_str_word(&rest), 10, &idle_ns)
		       ? kes_clock_ns(CLOCK_MONOTONIC) - idle_ns
		       : 0;
}

static bool run(char **command)
{
	const uint64_t before_ns = busy_ns();
	start(command);
	return all_succeed() && before_ns &&
	       printf("%llu\n", (unsigned long long)(busy_ns() - before_ns)) > 0;
}

static struct kes_str read_proc(const char *pid, const char *file, struct kes_buf *text)
{
	char path[64];
	struct kes_error ignored;
	snprintf(path, sizeof(path), "/proc/%s/%s", pid, file);
	return kes_file_read(path, 1 << 16, text, &ignored) < 0 ? kes_str_of("") : kes_buf_str(text);
}

static uint64_t find_kb(struct kes_str text, const char *key)
{
	uint64_t kb;
	return kes_str_find(text, key, &text) && kes_str_to_u64(kes_str_word(&text), 10, &kb) ? kb : 0;
}

/* Of every process that is younger than this one, but the workload. */
static void print_memory(void)
{
	KES_AUTO(strings) struct kes_strings pids = { 0 };
	struct kes_error ignored;
	kes_dir_list(AT_FDCWD, "/proc", KES_DIR_ALL, &pids, &ignored);
	unsigned long long sum_kb = 0, anonymous_kb = 0;
	bool has_workload = false;
	for (size_t i = 0; i < pids.count; i++) {
		KES_AUTO(buf) struct kes_buf name = { 0 }, rollup = { 0 };
		uint64_t pid;
		if (!kes_str_to_u64(kes_str_of(pids.at[i]), 10, &pid) || pid <= (uint64_t)getpid())
			continue;
		if (kes_str_is(read_proc(pids.at[i], "comm", &name), "meter\n")) {
			has_workload = true;
			continue;
		}
		const struct kes_str text = read_proc(pids.at[i], "smaps_rollup", &rollup);
		sum_kb += find_kb(text, "\nPss:");
		anonymous_kb += find_kb(text, "\nPss_Anon:");
	}
	printf("%llu %d %llu\n", sum_kb, has_workload, anonymous_kb);
}

static bool watch_memory(char **command)
{
	start(command);
	int status = 1;
	for (; waitpid(-1, &status, WNOHANG) == 0; kes_sleep_ms(10))
		print_memory();
	return status == 0;
}

static bool ping_pong(uint64_t rounds)
{
	kes_sleep_ms(SETTLE_MS);
	int there[2], back[2];
	if (pipe(there) < 0 || pipe(back) < 0)
		return false;
	const bool is_child = fork() == 0;
	char byte = 0;
	for (uint64_t i = 0; i < rounds; i++)
		if (is_child ? read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1
			     : write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			return false;
	return all_succeed();
}

static uint64_t flood_cpu(size_t cpu, uint64_t rate, uint64_t start_ns)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	uint64_t calls = 0;
	for (uint64_t ms; (ms = (kes_clock_ns(CLOCK_MONOTONIC) - start_ns) / KES_NS_PER_MS) < FLOOD_MS;)
		for (uint32_t i = 0; i < FLOOD_BATCH && calls < rate * ms / 1000; i++)
			syscall(SYS_lseek, -1, (long)calls++, SEEK_SET);
	return calls;
}

static bool flood(uint64_t rate)
{
	kes_sleep_ms(FLOOD_SETTLE_MS);
	const size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	_Atomic unsigned long long *calls =
		mmap(NULL, sizeof(*calls), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (calls == MAP_FAILED)
		return false;
	const uint64_t start_ns = kes_clock_ns(CLOCK_MONOTONIC);
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		if (fork() == 0) {
			*calls += flood_cpu(cpu, rate / cpus, start_ns);
			_exit(0);
		}
	}
	return all_succeed() && printf("%llu %llu\n", *calls,
				       (unsigned long long)(kes_clock_ns(CLOCK_MONOTONIC) - start_ns)) > 0;
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "busy") == 0) {
		const unsigned long long ns = busy_ns();
		return !ns || printf("%llu\n", ns) < 0;
	}
	if (argc > 2 && strcmp(argv[1], "run") == 0)
		return !run(argv + 2);
	if (argc > 2 && strcmp(argv[1], "memory") == 0)
		return !watch_memory(argv + 2);
	uint64_t number;
	if (argc != 3 || !kes_str_to_u64(kes_str_of(argv[2]), 10, &number))
		return 2;
	if (strcmp(argv[1], "ping-pong") == 0)
		return !ping_pong(number);
	return strcmp(argv[1], "flood") == 0 ? !flood(number) : 2;
}
