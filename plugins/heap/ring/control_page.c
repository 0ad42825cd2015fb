#include "heap/ring/control_page.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"
#include "kernel/proc_text.h"

/* A thread that is exiting has none, and the kernel then refuses its map_files. */
static bool has_memory(uint32_t thread)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	return kes_maps_read(thread, &text) && text.size;
}

enum kes_control_search kes_control_page_find(uint32_t pid, struct kes_hook_control *out, int *fd)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	enum kes_control_search result = KES_CONTROL_ABSENT;
	// Once the first thread has exited, only the others lead to the memory.
	const uint32_t thread = kes_process_living_thread(pid);
	if (!thread || !kes_maps_read(thread, &text))
		return result;
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		struct kes_maps_line line;
		if (!kes_maps_line_parse(kes_str_cut(&rest, '\n'), &line) || line.offset ||
		    !kes_maps_line_is_shared_anonymous(&line) ||
		    line.end - line.start != (uint64_t)sysconf(_SC_PAGESIZE))
			continue;
		char path[80];
		snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, thread, line.start,
			 line.end);
		KES_AUTO(fd) int file = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (file < 0 && errno != ENOENT && has_memory(thread))
			result = KES_CONTROL_UNREADABLE;
		// The magic number is written last, so the page is read again once that is there.
		if (file < 0 || pread(file, out, sizeof(*out), 0) != sizeof(*out) ||
		    out->magic != KES_HOOK_MAGIC || pread(file, out, sizeof(*out), 0) != sizeof(*out))
			continue;
		result = KES_CONTROL_OF_PARENT;
		if (out->own_pid != kes_process_own_pid(pid))
			continue;
		*fd = kes_take_fd(&file);
		return KES_CONTROL_FOUND;
	}
	return result;
}

bool kes_hook_writer_is_alive(uint32_t writer)
{
	struct kes_hook_control control;
	KES_AUTO(fd) int fd = -1;
	const enum kes_control_search found = kes_control_page_find(kes_hook_pid_of(writer), &control, &fd);
	return found == KES_CONTROL_UNREADABLE ||
	       (found == KES_CONTROL_FOUND && kes_hook_writer_of(&control) == writer);
}
