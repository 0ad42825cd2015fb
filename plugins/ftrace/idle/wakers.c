#include "ftrace/idle/wakers.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "ftrace/buffers.h"

enum {
	PAUSE_AFTER_WRITE_MS = 1000
};

/* A buffer's buffer_percent. */
struct threshold {
	int fd;        // -1 until it is first lowered
	char text[8];  // what it was; empty while it is not lowered
};

struct kes_idle_wakers {
	const struct kes_ftrace *ftrace;
	kes_callback on_write;
	int writes;  // -1 until it is first needed
	bool watches_writes, awaits_first_event;
	uint64_t paused_until_ms;
	struct threshold thresholds[KES_BUFFER_COUNT];
};

struct kes_idle_wakers *kes_idle_wakers_new(const struct kes_ftrace *ftrace, kes_callback on_write)
{
	struct kes_idle_wakers *wakers = malloc(sizeof(*wakers));
	if (!wakers)
		return NULL;
	*wakers = (struct kes_idle_wakers){ .ftrace = ftrace, .on_write = on_write, .writes = -1 };
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		wakers->thresholds[i].fd = -1;
	return wakers;
}

void kes_idle_wakers_free(struct kes_idle_wakers *wakers)
{
	kes_close(&wakers->writes);
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		kes_close(&wakers->thresholds[i].fd);
	free(wakers);
}

static bool watch_file(const struct kes_idle_wakers *wakers, const struct kes_tracefs *folder,
		       const char *file)
{
	char path[sizeof(folder->path) + 16];
	snprintf(path, sizeof(path), "%s/%s", folder->path, file);
	return inotify_add_watch(wakers->writes, path, IN_MODIFY | IN_ONESHOT) >= 0;
}

static bool add_watches(struct kes_idle_wakers *wakers, bool with_markers)
{
	const struct kes_ftrace *ftrace = wakers->ftrace;
	if (wakers->writes < 0 && (wakers->writes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
		return false;
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		const struct kes_tracefs *folder = &ftrace->buffers[i].folder;
		if (ftrace->buffers[i].is_ours &&
		    !(watch_file(wakers, folder, "tracing_on") && watch_file(wakers, folder, "trace_clock") &&
		      watch_file(wakers, folder, "set_event") &&
		      (!with_markers || watch_file(wakers, folder, "trace_marker"))))
			return false;
	}
	return ftrace->host->watch(ftrace->host, wakers->writes, wakers->on_write) == 0;
}

bool kes_idle_wakers_watch_writes(struct kes_idle_wakers *wakers, bool with_markers)
{
	if (!wakers->watches_writes && kes_now_ms() >= wakers->paused_until_ms) {
		wakers->watches_writes = add_watches(wakers, with_markers);
		wakers->paused_until_ms = wakers->watches_writes ? 0 : KES_NEVER;
	}
	return wakers->watches_writes;
}

void kes_idle_wakers_take_writes(struct kes_idle_wakers *wakers)
{
	char events[1024];
	while (read(wakers->writes, events, sizeof(events)) > 0)
		;
	wakers->watches_writes = false;
	wakers->paused_until_ms = kes_now_ms() + PAUSE_AFTER_WRITE_MS;
}

static bool lower(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
		  struct threshold *threshold)
{
	const bool is_first = threshold->fd < 0;
	if (is_first && (threshold->fd = openat(buffer->folder.fd, "buffer_percent", O_RDWR | O_CLOEXEC)) < 0)
		return false;
	char text[sizeof(threshold->text)];
	kes_str_copy(threshold->text, sizeof(text),
		     kes_tracefs_read_again(threshold->fd, text, sizeof(text)));
	if (!is_first)
		return write(threshold->fd, "0", 1) == 1;
	// This notes how to undo it, in a buffer that outlasts the session.
	if (kes_ftrace_set(ftrace, buffer, "buffer_percent", "0", &(struct kes_error){ 0 }) == 0)
		return true;
	kes_close(&threshold->fd);
	return false;
}

bool kes_idle_wakers_watch_first_event(struct kes_idle_wakers *wakers)
{
	const struct kes_ftrace *ftrace = wakers->ftrace;
	wakers->awaits_first_event = true;
	// A kernel without the setting always reports the first event.
	if (!kes_abilities_have(ftrace->abilities, KES_ABILITY_BUFFER_PERCENT))
		return true;
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		if (ftrace->buffers[i].is_ours &&
		    !lower(ftrace, &ftrace->buffers[i], &wakers->thresholds[i])) {
			kes_idle_wakers_watch_filling(wakers);
			return false;
		}
	}
	return true;
}

bool kes_idle_wakers_watch_filling(struct kes_idle_wakers *wakers)
{
	if (!wakers->awaits_first_event)
		return false;
	wakers->awaits_first_event = false;
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		struct threshold *threshold = &wakers->thresholds[i];
		char text[sizeof(threshold->text)];
		// Another tracer may have set its own meanwhile.
		if (threshold->text[0] &&
		    kes_str_starts(kes_tracefs_read_again(threshold->fd, text, sizeof(text)), "0"))
			kes_fd_write_all(threshold->fd, threshold->text, strlen(threshold->text));
		threshold->text[0] = '\0';
	}
	return true;
}
