#include "daemon/session/clock_watch.h"

#include <fcntl.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/protobuf.h"
#include "base/scope.h"
#include "daemon/session/suspends.h"

enum {
	LATE_MS = 250,
	// The kernel's counts take system calls to read, and the clocks as a rule take none.
	COUNT_EVERY_MS = 50,
	LOOK_LEAST_MS = 150,
	LOOK_MOST_MS = 5000,
	LOOK_IDLE_MS = 10000,
	// The kernel logs a suspend, syncs the file systems, and only then freezes the tasks.
	ALERT_AFTER_LOG_MS = 1000,
};

static const char *const count_paths[] = { "/sys/power/suspend_stats/success",
					   "/sys/power/suspend_stats/fail" };

struct kes_clock_watch {
	const struct kes_session_info *info;
	struct kes_backlog *backlog;
	int timer;                           // -1 without timerfd: a resume is then noticed at the next look
	int counts[KES_COUNT(count_paths)];  // -1 before Linux 5.4, or if the kernel cannot suspend
	int log;                             // /dev/kmsg; -1 if it cannot be read
	bool looks_seldom;
	uint64_t looked_ms, counted_ms, alert_until_ms;
	struct kes_suspend_finder finder;
	uint32_t suspends;
	struct kes_clock_offset tai_at_start, tai;  // ahead of CLOCK_BOOTTIME
};

static uint64_t read_count(int fd)
{
	uint8_t text[24];
	const ssize_t size = fd < 0 ? 0 : pread(fd, text, sizeof(text), 0);
	struct kes_str rest = kes_str_bytes(text, size > 0 ? (size_t)size : 0);
	uint64_t count = 0;
	kes_str_to_u64(kes_str_cut(&rest, '\n'), 10, &count);
	return count;
}

static struct kes_clock_reading read_clocks(const struct kes_clock_watch *watch, bool with_count)
{
	struct kes_clock_reading reading = { .began_ns = kes_clock_ns(watch->info->clock),
					     .has_count = with_count };
	for (size_t i = 0; with_count && i < KES_COUNT(watch->counts); i++)
		reading.count += read_count(watch->counts[i]);
	reading.slept = kes_clock_offset_read(CLOCK_BOOTTIME, CLOCK_MONOTONIC);
	reading.ended_ns = kes_clock_ns(watch->info->clock);
	return reading;
}

/* The timer never expires. The kernel cancels it when the real time jumps against the monotonic time. */
static void rearm(struct kes_clock_watch *watch)
{
	const struct itimerspec never = { .it_value.tv_sec =
						  sizeof(time_t) > 4 ? (time_t)UINT32_MAX : INT32_MAX };
	uint64_t expirations;
	const bool has_expired = read(watch->timer, &expirations, sizeof(expirations)) > 0;
	if (has_expired ||
	    (timerfd_settime(watch->timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL) < 0 &&
	     errno != ECANCELED))
		kes_close(&watch->timer);
}

struct kes_clock_watch *kes_clock_watch_new(const struct kes_session_info *info, struct kes_backlog *backlog)
{
	struct kes_clock_watch *watch = malloc(sizeof(*watch));
	if (!watch)
		return NULL;
	*watch =
		(struct kes_clock_watch){ .info = info,
					  .backlog = backlog,
					  .timer = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC),
					  .looked_ms = kes_now_ms() };
	rearm(watch);
	watch->log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	for (size_t i = 0; i < KES_COUNT(count_paths); i++)
		watch->counts[i] = open(count_paths[i], O_RDONLY | O_CLOEXEC);
	const struct kes_clock_reading first = read_clocks(watch, true);
	watch->finder = kes_suspend_finder_start(&first);
	watch->tai = watch->tai_at_start = kes_clock_offset_read(CLOCK_TAI, CLOCK_BOOTTIME);
	return watch;
}

void kes_clock_watch_free(struct kes_clock_watch *watch)
{
	kes_close(&watch->timer);
	kes_close(&watch->log);
	for (size_t i = 0; i < KES_COUNT(watch->counts); i++)
		kes_close(&watch->counts[i]);
	free(watch);
}

/*
 * All that is known of a suspend's start is that it came after the last look, so looks must be frequent. Each
 * flush wakes the session anyway, so this deadline seldom adds a wake-up. An idle session has no such
 * flushes, and looks when the kernel logs anything, as it does before each suspend.
 */
static uint64_t look_due_ms(const struct kes_clock_watch *watch)
{
	if (watch->looks_seldom)
		return watch->looked_ms + (watch->log >= 0 ? LOOK_IDLE_MS : LOOK_MOST_MS);
	const uint64_t interval_ms = (uint64_t)watch->info->config->flush_interval_ms * 3 / 2;
	return watch->looked_ms +
	       KES_MAX(KES_MIN(interval_ms, (uint64_t)LOOK_MOST_MS), (uint64_t)LOOK_LEAST_MS);
}

/* False unless it is the kernel's log: a file in its place, such as /dev/null, would always be readable. */
static bool skip_log(int fd)
{
	char byte;
	return lseek(fd, 0, SEEK_END) >= 0 && read(fd, &byte, 1) < 0;
}

/* Reads one line. Any failure, such as that of a reader who has fallen behind, counts as an announcement. */
static bool announces_suspend(int fd)
{
	char line[1024];
	const ssize_t size = read(fd, line, sizeof(line));
	return size <= 0 || kes_str_find((struct kes_str){ line, (size_t)size }, ";PM: ", NULL);
}

uint64_t kes_clock_watch_poll(struct kes_clock_watch *watch, bool is_idle, struct pollfd *fds)
{
	const bool looks_seldom = is_idle && watch->looked_ms >= watch->alert_until_ms;
	if (looks_seldom && !watch->looks_seldom && !skip_log(watch->log))
		kes_close(&watch->log);
	watch->looks_seldom = looks_seldom;
	fds[0] = (struct pollfd){ .fd = watch->timer, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = looks_seldom ? watch->log : -1, .events = POLLIN };
	return look_due_ms(watch);
}

void kes_clock_watch_serve(struct kes_clock_watch *watch, const struct pollfd *fds)
{
	if (fds[0].revents)
		rearm(watch);
	if (fds[1].revents && announces_suspend(watch->log))
		watch->alert_until_ms = kes_now_ms() + ALERT_AFTER_LOG_MS;
}

static void add_suspend(struct kes_clock_watch *watch, Kestrace__Suspend *suspend)
{
	struct kes_held_frame *held = kes_session_frame_state(watch->info, KES_SESSION_KEY_SUSPEND,
							      KES_PACKET(SUSPEND, suspend, suspend));
	if (held)
		held->frame.generation = ++watch->suspends;
	kes_backlog_add_own(watch->backlog, held);
}

static void look_for_step(struct kes_clock_watch *watch, bool records)
{
	const struct kes_clock_offset tai = kes_clock_offset_read(CLOCK_TAI, CLOCK_BOOTTIME);
	const int64_t step_ns = kes_clock_offset_change(watch->tai, tai);
	watch->tai = tai;
	if (!records)
		watch->tai_at_start = tai;
	if (!records || !step_ns)
		return;
	const int64_t time_ns = (int64_t)kes_clock_ns(CLOCK_BOOTTIME) + watch->tai_at_start.least_ns;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_printf(
		&text,
		"the clock was stepped by %+.3f s at about %.3f; times go on as TAI stood at the start",
		(double)step_ns / 1e9, (double)time_ns / 1e9);
	kes_backlog_warn(watch->backlog, kes_buf_text(&text));
}

uint64_t kes_clock_watch_look(struct kes_clock_watch *watch, bool records)
{
	const uint64_t now_ms = kes_now_ms(), due_ms = look_due_ms(watch);
	struct kes_clock_reading reading = read_clocks(watch, now_ms >= watch->counted_ms + COUNT_EVERY_MS);
	reading.is_late = now_ms >= due_ms + LATE_MS;
	watch->looked_ms = now_ms;
	if (reading.has_count)
		watch->counted_ms = now_ms;
	Kestrace__Suspend suspend;
	if (kes_suspend_finder_next(&watch->finder, &reading, &suspend) && records)
		add_suspend(watch, &suspend);
	if (strcmp(watch->info->config->clock, "tai") == 0)
		look_for_step(watch, records);
	return reading.is_late ? now_ms - due_ms : 0;
}

uint64_t kes_clock_watch_looked_ms(const struct kes_clock_watch *watch)
{
	return watch->looked_ms;
}
