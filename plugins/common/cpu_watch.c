#include "common/cpu_watch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/timerfd.h>

#include "base/cpu_list.h"
#include "base/file.h"
#include "base/scope.h"

#define CPU_FOLDER "/sys/devices/system/cpu"

static void read_online(const struct kes_cpu_watch *watch, char *text, size_t capacity)
{
	const ssize_t size = pread(watch->online_fd, text, capacity - 1, 0);
	text[KES_MAX(size, (ssize_t)0)] = '\0';
	text[strcspn(text, "\n")] = '\0';
}

static void close_files(struct kes_cpu_watch *watch)
{
	for (size_t i = 0; i < watch->files.count; i++)
		kes_close(&watch->files.at[i]);
	KES_VEC_FREE(&watch->files);
}

/* Reading the perf event would tell too, but that interrupts its CPU, which may be an isolated one. */
static void open_files(struct kes_cpu_watch *watch)
{
	struct kes_cpu_list online;
	struct kes_error ignored;
	close_files(watch);
	read_online(watch, watch->online, sizeof(watch->online));
	if (kes_cpu_list_parse(watch->online, &online, &ignored) < 0)
		return;
	for (uint32_t cpu = 0; cpu < KES_CPUS_MAX; cpu++) {
		if (!kes_cpu_list_has(&online, cpu))
			continue;
		char path[64];
		snprintf(path, sizeof(path), CPU_FOLDER "/cpu%u/topology/core_id", cpu);
		int fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd >= 0 && !KES_VEC_PUSH(&watch->files, fd))
			kes_close(&fd);
	}
}

static bool has_changed(const struct kes_cpu_watch *watch)
{
	char text[sizeof(watch->online)];
	for (size_t i = 0; i < watch->files.count; i++)
		if (pread(watch->files.at[i], text, sizeof(text), 0) < 0 && errno == ENODEV)
			return true;
	read_online(watch, text, sizeof(text));
	return strcmp(text, watch->online) != 0;
}

int kes_cpu_watch_open(struct kes_cpu_watch *watch, const struct kes_host *host, kes_callback on_resume,
		       struct kes_error *err)
{
	*watch =
		(struct kes_cpu_watch){ .host = host,
					.resumes = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC),
					.online_fd = open(CPU_FOLDER "/online", O_RDONLY | O_CLOEXEC),
					.checked_ns = host->now_ns(host) };
	open_files(watch);
	// The timer has no time set. The kernel cancels it all the same, each time that the clock jumps.
	if (watch->resumes >= 0 &&
	    timerfd_settime(watch->resumes, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
			    &(struct itimerspec){ 0 }, NULL) == 0 &&
	    host->watch(host, watch->resumes, on_resume) < 0)
		return kes_fail_memory(err);
	return 0;
}

uint64_t kes_cpu_watch_check(struct kes_cpu_watch *watch, bool has_uevent)
{
	const uint64_t previous_ns = watch->checked_ns;
	watch->checked_ns = watch->host->now_ns(watch->host);
	uint64_t ticks;
	const bool has_jumped = read(watch->resumes, &ticks, sizeof(ticks)) < 0 && errno == ECANCELED;
	if (!has_uevent && !(watch->files.count ? has_changed(watch) : has_jumped))
		return 0;
	open_files(watch);
	return previous_ns;
}

void kes_cpu_watch_close(struct kes_cpu_watch *watch)
{
	if (!watch->host)
		return;
	watch->host->watch(watch->host, watch->resumes, NULL);
	kes_close(&watch->resumes);
	kes_close(&watch->online_fd);
	close_files(watch);
	watch->host = NULL;
}
