#include "ftrace/kallsyms/idle_read.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"

enum {
	// If this many text symbols are at address zero and none is elsewhere, all are hidden.
	ENOUGH_ZEROS = 64,
	STACK_BYTES = 256 << 10,
	// This counts only once the thread has left SCHED_IDLE.
	NICENESS = 10,
};

struct kes_idle_read {
	int kallsyms;
	int ended, thread_end;  // a pipe, whose second end the thread closes
	pthread_t thread;
	bool is_running;
	atomic_int must_return, thread_id;

	// These are the thread's until it is joined.
	struct kes_kallsyms table;
	int more;  // as kes_kallsyms_read_more() returns
	struct kes_error err;
};

int kes_kallsyms_read_more(int fd, struct kes_kallsyms *table, struct kes_error *err)
{
	if (table->zero_addresses >= ENOUGH_ZEROS && !table->symbols.count)
		return 0;
	char piece[16 << 10];
	const ssize_t size = read(fd, piece, sizeof(piece));
	if (size < 0)
		return kes_fail_errno(err, "read " KES_KALLSYMS_PATH);
	KES_TRY(kes_kallsyms_feed(table, (struct kes_str){ piece, (size_t)size }, err));
	return size > 0;
}

static void read_piece(struct kes_idle_read *reading)
{
	reading->more = kes_kallsyms_read_more(reading->kallsyms, &reading->table, &reading->err);
	if (!reading->more)
		reading->more = kes_kallsyms_finish(&reading->table, &reading->err);
}

static void set_policy(pthread_t thread, int policy)
{
	pthread_setschedparam(thread, policy, &(struct sched_param){ 0 });
}

static void *run(void *context)
{
	struct kes_idle_read *reading = context;
	const int id = (int)syscall(SYS_gettid);
	setpriority(PRIO_PROCESS, (id_t)id, NICENESS);
	atomic_store(&reading->thread_id, id);
	while (reading->more > 0 && !atomic_load(&reading->must_return))
		read_piece(reading);
	kes_close(&reading->thread_end);
	return NULL;
}

struct kes_idle_read *kes_idle_read_start(void)
{
	KES_AUTO(idle_read) struct kes_idle_read *reading = malloc(sizeof(*reading));
	if (!reading)
		return NULL;
	*reading = (struct kes_idle_read){ .kallsyms = open(KES_KALLSYMS_PATH, O_RDONLY | O_CLOEXEC),
					   .ended = -1,
					   .thread_end = -1,
					   .more = 1 };
	if (reading->kallsyms < 0 || kes_pipe_open(&reading->ended, &reading->thread_end, &reading->err) < 0)
		return NULL;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	// Under the real-time policy that agent_priority gives, this thread's creator would not run again.
	pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
	reading->is_running = pthread_create(&reading->thread, &attributes, run, reading) == 0;
	pthread_attr_destroy(&attributes);
	if (!reading->is_running)
		return NULL;
	set_policy(reading->thread, SCHED_IDLE);
	return KES_TAKE(reading);
}

int kes_idle_read_fd(const struct kes_idle_read *reading)
{
	return reading->ended;
}

void kes_idle_read_raise_priority(struct kes_idle_read *reading)
{
	set_policy(reading->thread, SCHED_BATCH);
}

static void end_thread(struct kes_idle_read *reading)
{
	if (!reading->is_running)
		return;
	atomic_store(&reading->must_return, true);
	// The caller waits for it, so it runs as the caller does: perhaps ahead of a real-time task.
	int policy;
	struct sched_param priority;
	if (pthread_getschedparam(pthread_self(), &policy, &priority) == 0)
		pthread_setschedparam(reading->thread, policy, &priority);
	// Once the thread has ended, its id may be another's.
	if (atomic_load(&reading->thread_id) &&
	    poll(&(struct pollfd){ .fd = reading->ended, .events = POLLIN }, 1, 0) == 0)
		setpriority(PRIO_PROCESS, (id_t)atomic_load(&reading->thread_id),
			    getpriority(PRIO_PROCESS, 0));
	pthread_join(reading->thread, NULL);
	reading->is_running = false;
}

int kes_idle_read_finish(struct kes_idle_read *reading, struct kes_kallsyms *out, struct kes_error *err)
{
	end_thread(reading);
	while (reading->more > 0)
		read_piece(reading);
	*out = reading->table;
	reading->table = (struct kes_kallsyms){ 0 };
	*err = reading->err;
	return reading->more;
}

void kes_idle_read_free(struct kes_idle_read *reading)
{
	end_thread(reading);
	kes_kallsyms_free(&reading->table);
	kes_close(&reading->kallsyms);
	kes_close(&reading->ended);
	kes_close(&reading->thread_end);
	free(reading);
}
