/*
 * Runs on a board, and makes events whose values the tests know.
 *
 *   workload seek COUNT   stops itself; once continued, calls lseek(77, N, NOISE) for each N
 *   workload count COUNT  the same, at once
 *   workload hop COUNT    the same, on CPU N / 1000 % 2
 *   workload pair COUNT   stops itself; then CPUs 0 and 1 each write the long markers "CPU N ..."
 *   workload log COUNT    writes a marker, a line of the kernel's log and a marker, back to back
 *   workload flood COUNT  writes lines of noise to the kernel's log
 *   workload names        forks, renames, execs, starts a thread, and uses one pid twice
 *   workload threads      stops itself; then a thread from before, a new one and a child each seek
 *   workload starve       fills CPUs 0 and 1 under SCHED_FIFO 99, both at once for 1.5 s
 *   workload bpf          loads a BPF program, and stops itself
 *   workload sockets      talks to itself over TCP and UDP
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"

enum {
	CLOSED_FD = 77,
	BLOCK = 1000,
	MARKER_BYTES = 900,
};

/* Plain lseek() is another system call on 32-bit ARM. */
static void seek(uint64_t number, uint32_t noise)
{
	syscall(SYS_lseek, CLOSED_FD, (long)number, (long)noise);
}

/* From here to _exit(), it makes no system call that the tests do not count. */
static void wait_to_be_continued(void)
{
	syscall(SYS_kill, getpid(), SIGSTOP);
}

static void move_to(uint32_t cpu)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void run_seeks(uint64_t count, bool hops)
{
	for (uint32_t number = 0; number < count; number++) {
		if (hops && number % BLOCK == 0)
			move_to(number / BLOCK % 2);
		seek(number, number * 40503 % 65536);
	}
}

static void run_pair(uint64_t count)
{
	KES_AUTO(fd) int fd = open("/sys/kernel/tracing/trace_marker", O_WRONLY | O_CLOEXEC);
	const uint32_t cpu = fork() == 0;
	move_to(cpu);
	char text[MARKER_BYTES];
	memset(text, '.', sizeof(text));
	for (uint32_t number = 0; number < count; number++) {
		text[snprintf(text, sizeof(text), "%u %u", cpu, number)] = ' ';
		if (write(fd, text, sizeof(text)) < 0)
			break;
	}
	wait(NULL);
}

static void *named_thread(void *unused)
{
	prctl(PR_SET_NAME, "</script>\"\033\n\xff");
	seek(4, 0);
	return unused;
}

static void in_thread(void *(*run)(void *))
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, run, NULL) == 0)
		pthread_join(thread, NULL);
}

static void run_names(void)
{
	prctl(PR_SET_NAME, "first name");
	const pid_t child = fork();
	if (child == 0) {
		seek(1, 0);
		prctl(PR_SET_NAME, "renamed");
		seek(2, 0);
		execl("/proc/self/exe", "workload", "execed", NULL);
		_exit(1);
	}
	waitpid(child, NULL, 0);
	in_thread(named_thread);

	char last_pid[16];
	struct kes_error err;
	snprintf(last_pid, sizeof(last_pid), "%d", child - 1);
	prctl(PR_SET_NAME, "second name");
	if (kes_file_write_at(AT_FDCWD, "/proc/sys/kernel/ns_last_pid", O_TRUNC, last_pid, &err) < 0)
		_exit(1);
	if (fork() == 0) {
		seek(5, 0);
		_exit(0);
	}
	wait(NULL);
}

static void *early_thread(void *barrier)
{
	pthread_barrier_wait(barrier);
	seek(1, 0);
	return NULL;
}

static void *late_thread(void *unused)
{
	seek(2, 0);
	return unused;
}

static void run_threads(void)
{
	pthread_t early;
	pthread_barrier_t barrier;
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&early, NULL, early_thread, &barrier);
	wait_to_be_continued();
	pthread_barrier_wait(&barrier);
	pthread_join(early, NULL);
	in_thread(late_thread);
	if (fork() == 0) {
		seek(3, 0);
		_exit(0);
	}
	wait(NULL);
}

static void fill_cpu(uint32_t cpu, pthread_barrier_t *both)
{
	move_to(cpu);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 }) < 0)
		_exit(1);
	pthread_barrier_wait(both);
	for (const uint64_t end_ms = kes_now_ms() + 1500; kes_now_ms() <= end_ms;)
		;
}

static void *fill_cpu_1(void *both)
{
	fill_cpu(1, both);
	return NULL;
}

static void run_starve(void)
{
	pthread_t other;
	pthread_barrier_t both;
	pthread_barrier_init(&both, NULL, 2);
	pthread_create(&other, NULL, fill_cpu_1, &both);
	fill_cpu(0, &both);
	pthread_join(other, NULL);
}

static bool talk(int type)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *any = (struct sockaddr *)&address;
	KES_AUTO(fd) int server = socket(AF_INET, type, 0), client = socket(AF_INET, type, 0);
	if (bind(server, any, sizeof(address)) < 0 ||
	    getsockname(server, any, &(socklen_t){ sizeof(address) }) < 0 ||
	    (type == SOCK_STREAM && listen(server, 1) < 0) || connect(client, any, sizeof(address)) < 0)
		return false;
	KES_AUTO(fd) int peer = type == SOCK_STREAM ? accept(server, NULL, NULL) : dup(server);
	char byte;
	return write(client, "x", 1) == 1 && read(peer, &byte, 1) == 1;
}

static void run_log(uint64_t count, bool floods)
{
	KES_AUTO(fd) int log = open("/dev/kmsg", O_WRONLY | O_CLOEXEC);
	KES_AUTO(fd) int marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY | O_CLOEXEC);
	for (uint64_t i = 0, noise = 1; i < count; i++) {
		noise = noise * 6364136223846793005U + 1;
		char line[64];
		const int size =
			floods ? snprintf(line, sizeof(line), "<7>noise %016llx\n", (unsigned long long)noise)
			       : snprintf(line, sizeof(line), "<7>kes line\n");
		if ((!floods && write(marker, "kes before\n", 11) < 0) ||
		    write(log, line, (size_t)size) < 0 || (!floods && write(marker, "kes after\n", 10) < 0))
			_exit(1);
	}
}

static void run_bpf(void)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr program;
	memset(&program, 0, sizeof(program));
	program.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	program.insn_cnt = KES_COUNT(code);
	program.insns = (uintptr_t)code;
	program.license = (uintptr_t) "MIT";
	if (syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program)) < 0)
		_exit(1);
	wait_to_be_continued();
}

int main(int argc, char **argv)
{
	const struct kes_str mode = kes_str_of(argc > 1 ? argv[1] : NULL);
	uint64_t count = 0;
	const bool has_count = argc == 3 && kes_str_to_u64(kes_str_of(argv[2]), 10, &count);
	const bool logs = has_count && (kes_str_is(mode, "log") || kes_str_is(mode, "flood"));
	if (has_count && !logs && !kes_str_is(mode, "count"))
		wait_to_be_continued();
	if (logs)
		run_log(count, kes_str_is(mode, "flood"));
	else if (has_count && kes_str_is(mode, "pair"))
		run_pair(count);
	else if (has_count)
		run_seeks(count, kes_str_is(mode, "hop"));
	else if (kes_str_is(mode, "names"))
		run_names();
	else if (kes_str_is(mode, "execed"))
		seek(3, 0);
	else if (kes_str_is(mode, "threads"))
		run_threads();
	else if (kes_str_is(mode, "starve"))
		run_starve();
	else if (kes_str_is(mode, "bpf"))
		run_bpf();
	else if (!kes_str_is(mode, "sockets") || !talk(SOCK_STREAM) || !talk(SOCK_DGRAM))
		return 1;
	_exit(0);
}
